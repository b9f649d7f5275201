// Boxes and curves, in the canvas's own units. Nothing here touches the page.

/** @import {Point} from "../wire.js" */

/**
 * @typedef {{left: number, top: number, right: number, bottom: number}} Box
 * @typedef {{width: number, height: number}} Size
 * @typedef {Point & Size & {badges?: Box[]}} Figure A node's middle, the size of the label under it, and what else
 *   sticks out of it, measured from that middle.
 */

/** These two are in `styles/nodes.css` too. */
export const RING = 36;
const LABEL_TOP = 36;
/** Arrows stop this far from a node's middle. */
const CLEARANCE = 32;
/** How far an arrow bows unless it has a reason, as a part of its length. */
export const BEND = 0.17;

/**
 * @param {Figure} figure
 * @returns {Box}
 */
export function footprint({ x, y, width, height }) {
  const half = Math.max(RING, width / 2);
  return { left: x - half, right: x + half, top: y - RING, bottom: y + LABEL_TOP + height };
}

/** @param {Box[]} boxes */
export function union(boxes) {
  const all = { left: Infinity, top: Infinity, right: -Infinity, bottom: -Infinity };
  for (const box of boxes) {
    all.left = Math.min(all.left, box.left);
    all.top = Math.min(all.top, box.top);
    all.right = Math.max(all.right, box.right);
    all.bottom = Math.max(all.bottom, box.bottom);
  }
  return all;
}

/**
 * The frame around some nodes, with room for its title.
 * @param {Figure[]} figures
 * @param {number} titleWidth
 * @returns {Box}
 */
export function frameAround(figures, titleWidth) {
  const { left, top, right, bottom } = union(figures.map(footprint));
  const side = Math.max(32, (Math.max(titleWidth + 32, 176) - (right - left)) / 2);
  return { left: left - side, right: right + side, top: top - 54, bottom: bottom + 24 };
}

/**
 * @param {Point} point
 * @returns {Box}
 */
export const around = ({ x, y }, across = 0, down = across) => ({
  left: x - across,
  right: x + across,
  top: y - down,
  bottom: y + down,
});

/** @param {Box} box */
export const sizeOf = (box) => ({ width: box.right - box.left, height: box.bottom - box.top });

/** @param {Box} box */
export const middleOf = (box) => ({ x: (box.left + box.right) / 2, y: (box.top + box.bottom) / 2 });

/**
 * @param {Point} a
 * @param {Point} b
 */
export const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);

/**
 * @param {Point} a
 * @param {Point} b
 * @param {number} part
 */
export const between = (a, b, part) => ({ x: a.x + (b.x - a.x) * part, y: a.y + (b.y - a.y) * part });

/**
 * @param {Box} box
 * @param {Point} by
 */
export const shifted = ({ left, top, right, bottom }, { x, y }) => ({
  left: left + x,
  right: right + x,
  top: top + y,
  bottom: bottom + y,
});

/**
 * Whether the boxes come closer than `gap`.
 * @param {Box} a
 * @param {Box} b
 */
export const overlap = (a, b, gap = 0) =>
  a.left < b.right + gap && b.left < a.right + gap && a.top < b.bottom + gap && b.top < a.bottom + gap;

/**
 * Where a line from the node towards `aim` has left its ring, its label and its badges.
 * @param {Figure} figure
 * @param {Point} aim
 */
function exit(figure, aim) {
  const length = distance(figure, aim) || 1;
  const [across, down] = [(aim.x - figure.x) / length, (aim.y - figure.y) / length];
  /** @param {Box} box */
  const past = ({ left, right, top, bottom }) => {
    const enters = Math.max(Math.min(left / across, right / across), Math.min(top / down, bottom / down));
    const leaves = Math.min(Math.max(left / across, right / across), Math.max(top / down, bottom / down));
    return enters < leaves ? leaves : 0;
  };
  const half = figure.width / 2 + 5;
  const label = { left: -half, right: half, top: LABEL_TOP, bottom: LABEL_TOP + figure.height + 5 };
  const reach = Math.max(CLEARANCE, figure.width ? past(label) : 0, ...(figure.badges ?? []).map(past));
  return between(figure, aim, Math.min(reach / length, 0.9));
}

/** @param {Point} point */
const pair = ({ x, y }) => `${x.toFixed(1)} ${y.toFixed(1)}`;

/**
 * An arrow that bows to its own left, so that the one coming back takes another way.
 * @param {Figure} from
 * @param {Figure} to
 */
export function curve(from, to, bend = BEND) {
  const length = distance(from, to) || 1;
  const left = { x: (to.y - from.y) / length, y: (from.x - to.x) / length };
  /** @type {(point: Point, by: number) => Point} */
  const aside = (point, by) => ({ x: point.x + left.x * by, y: point.y + left.y * by });
  const bow = bend * Math.min(length, 760);
  const aim = aside(between(from, to, 0.5), bow);
  const [start, end] = [exit(from, aim), exit(to, aim)];
  const control = aside(between(start, end, 0.5), (bow * distance(start, end) ** 2) / length ** 2);

  const heading = Math.atan2(end.y - control.y, end.x - control.x);
  /** @param {number} turn */
  const barb = (turn) => pair({ x: end.x - 9 * Math.cos(heading + turn), y: end.y - 9 * Math.sin(heading + turn) });
  return {
    line: `M${pair(start)}Q${pair(control)} ${pair(end)}`,
    head: `M${barb(0.42)}L${pair(end)}L${barb(-0.42)}`,
    /** @param {number} by How far to the outside of the curve's middle. */
    beside: (by) => aside(between(between(start, end, 0.5), control, 0.5), by * Math.sign(bend)),
    /** @param {number} spacing */
    points(spacing) {
      const steps = Math.ceil(length / spacing);
      const at = (/** @type {number} */ part) =>
        between(between(start, control, part), between(control, end, part), part);
      return Array.from({ length: steps + 1 }, (_, step) => at(step / steps));
    },
  };
}
