// Where nodes and frames go. Nothing here touches the page.

import { distance, footprint, frameAround, middleOf, overlap, shifted, sizeOf, union } from "./geometry.js";

/** @import {Point} from "../wire.js" */
/** @import {Box, Size} from "./geometry.js" */

/**
 * One frame's nodes, each with the size of its label.
 * @typedef {{titleWidth: number, members: (Size & {id: string})[]}} Block
 * @typedef {Map<string, Point>} Places
 */

const BETWEEN_FRAMES = 44;
/** Frames that step aside come this close. */
const ELBOW_ROOM = 20;
const UNTANGLING_ROUNDS = 3;

/**
 * The frame around those of the block's members that have a place, if any has.
 * @param {Block} block
 * @param {Places} places
 */
export function frameOf({ members, titleWidth }, places) {
  const figures = members.flatMap(({ id, width, height }) => {
    const place = places.get(id);
    return place ? [{ x: place.x, y: place.y, width, height }] : [];
  });
  return figures.length ? frameAround(figures, titleWidth) : null;
}

/** @param {Block} block */
function cellOf({ members }) {
  return {
    width: Math.max(160, ...members.map(({ width }) => width + 28)),
    height: Math.max(...members.map(({ height }) => height)) + 112,
  };
}

/**
 * Rows of nodes, each row centred, which keeps arrows between rows clear of the labels.
 * @param {Block} block
 * @param {number} widest The most nodes in a row.
 */
function grid(block, widest) {
  const { members } = block;
  const cell = cellOf(block);
  const columns = Math.min(widest, Math.ceil(Math.sqrt(members.length)));
  /** @type {Places} */
  const places = new Map();
  for (let first = 0, y = 0; first < members.length; first += columns) {
    const row = members.slice(first, first + columns);
    row.forEach(({ id }, index) => places.set(id, { x: (index - (row.length - 1) / 2) * cell.width, y }));
    y += cellOf({ ...block, members: row }).height;
  }
  return { places, box: /** @type {Box} */ (frameOf(block, places)) };
}

/**
 * Shelves of blocks, none wider than `width` unless one block is.
 * @param {{places: Places, box: Box}[]} grids
 * @param {number} width
 */
function shelve(grids, width) {
  /** @type {{grids: typeof grids, width: number, height: number}[]} */
  const shelves = [];
  for (const each of grids) {
    const size = sizeOf(each.box);
    const shelf = shelves.find((shelf) => shelf.width + BETWEEN_FRAMES + size.width <= width);
    if (shelf) {
      shelf.grids.push(each);
      shelf.width += BETWEEN_FRAMES + size.width;
    } else {
      shelves.push({ grids: [each], ...size });
    }
  }
  /** @type {Places} */
  const places = new Map();
  let top = 0;
  for (const shelf of shelves) {
    let left = -shelf.width / 2;
    for (const { places: own, box } of shelf.grids) {
      for (const [id, { x, y }] of own) places.set(id, { x: x + left - box.left, y: y + top - box.top });
      left += sizeOf(box).width + BETWEEN_FRAMES;
    }
    top += shelf.height + BETWEEN_FRAMES;
  }
  return { places, width: Math.max(...shelves.map((shelf) => shelf.width)), height: top - BETWEEN_FRAMES };
}

/**
 * One block a project, with linked agents near each other.
 * @param {Block[]} blocks
 * @param {{from: string, to: string}[]} links
 * @param {Size} view
 */
export function arrange(blocks, links, view) {
  const places = pack(blocks, view);
  const at = (/** @type {string} */ id) => places.get(id) ?? { x: 0, y: 0 };
  const peers = Map.groupBy(
    links.flatMap(({ from, to }) => [
      [from, to],
      [to, from],
    ]),
    ([id]) => id,
  );
  const pull = (/** @type {string} */ id) =>
    peers.get(id)?.reduce((sum, [, peer]) => sum + distance(at(id), at(peer)), 0) ?? 0;
  /** @type {(a: string, b: string) => void} */
  const swap = (a, b) => {
    const place = at(a);
    places.set(a, at(b)).set(b, place);
  };
  for (let round = 0; round < UNTANGLING_ROUNDS; round++) {
    for (const { members } of blocks) {
      for (const [index, { id: a }] of members.entries()) {
        for (const { id: b } of members.slice(0, index)) {
          const before = pull(a) + pull(b);
          swap(a, b);
          if (pull(a) + pull(b) > before - 1) swap(a, b);
        }
      }
    }
  }
  // Labels differ in size, so frames are measured again in the new order.
  /** @type {(a: {id: string}, b: {id: string}) => number} */
  const readingOrder = (a, b) => at(a.id).y - at(b.id).y || at(a.id).x - at(b.id).x;
  return pack(
    blocks.map((block) => ({ ...block, members: block.members.toSorted(readingOrder) })),
    view,
  );
}

/**
 * Packs the blocks so that all of them show as large as they can in `view`.
 * @param {Block[]} blocks
 * @param {Size} view
 * @returns {Places}
 */
function pack(blocks, view) {
  let best = { places: new Map(), scale: 0 };
  for (const widest of [Infinity, 3, 2]) {
    // A shelf is as tall as its first block, so the tallest go first.
    const grids = blocks
      .map((block) => grid(block, widest))
      .sort((a, b) => sizeOf(b.box).height - sizeOf(a.box).height);
    const inOneRow = grids.reduce((sum, { box }) => sum + sizeOf(box).width + BETWEEN_FRAMES, 0);
    for (let width = inOneRow; width > 150; width *= 0.94) {
      const packed = shelve(grids, width);
      const scale = Math.min(view.width / packed.width, view.height / packed.height);
      if (scale > best.scale * 1.02) best = { places: packed.places, scale };
    }
  }
  return best.places;
}

/**
 * Places for the nodes that have none, found without moving any other.
 * @param {Block[]} blocks
 * @param {Places} known
 * @param {Size} view
 * @returns {Places}
 */
export function admit(blocks, known, view) {
  const places = new Map(known);
  for (const block of blocks) {
    const newcomers = block.members.filter(({ id }) => !places.has(id));
    if (!newcomers.length) continue;
    const others = blocks.flatMap((other) => (other !== block && frameOf(other, places)) || []);
    if (newcomers.length === block.members.length) {
      const { places: own, box } = grid(block, Infinity);
      const by = vacantLot(box, others, view);
      for (const [id, { x, y }] of own) places.set(id, { x: x + by.x, y: y + by.y });
    } else {
      for (const newcomer of newcomers) places.set(newcomer.id, vacantCell(newcomer, block, places, others));
    }
  }
  return new Map([...places].filter(([id]) => !known.has(id)));
}

/**
 * How far to shift `box` to lie beside another frame, and keep the whole closest to the view's shape.
 * @param {Box} box
 * @param {Box[]} others
 * @param {Size} view
 */
function vacantLot(box, others, view) {
  const shifts = others.flatMap((other) => [
    { x: other.right + BETWEEN_FRAMES - box.left, y: other.top - box.top },
    { x: other.left - box.left, y: other.bottom + BETWEEN_FRAMES - box.top },
  ]);
  const free = shifts.filter((by) => !others.some((other) => overlap(shifted(box, by), other, ELBOW_ROOM)));
  const sprawl = (/** @type {Point} */ by) => {
    const { width, height } = sizeOf(union([...others, shifted(box, by)]));
    return Math.max(width / view.width, height / view.height);
  };
  return least(free, sprawl) ?? { x: 0, y: 0 };
}

/**
 * The free cell next to one of the block's nodes that grows its frame least, and into no other if that can be.
 * @param {Size & {id: string}} newcomer
 * @param {Block} block
 * @param {Places} places
 * @param {Box[]} others
 */
function vacantCell(newcomer, block, places, others) {
  const cell = cellOf(block);
  const figures = block.members.flatMap((member) => {
    const place = places.get(member.id);
    return place ? [{ ...member, ...place }] : [];
  });
  const steps = [
    [1, 0],
    [0, 1],
    [-1, 0],
    [0, -1],
  ];
  const cells = figures.flatMap(({ x, y }) =>
    steps.map(([dx, dy]) => ({ x: x + dx * cell.width, y: y + dy * cell.height })),
  );
  const taken = figures.map(footprint);
  const free = cells.filter((place) => !taken.some((box) => overlap(box, footprint({ ...newcomer, ...place }), 12)));
  const cost = (/** @type {Point} */ place) => {
    const frame = frameAround([...figures, { ...newcomer, ...place }], block.titleWidth);
    const { width, height } = sizeOf(frame);
    return (
      width + 1.4 * Math.max(height, width / 2) + (others.some((other) => overlap(frame, other, ELBOW_ROOM)) ? 1e6 : 0)
    );
  };
  return least(free, cost) ?? cells[0];
}

/**
 * @template T
 * @param {T[]} items
 * @param {(item: T) => number} cost
 * @returns {T | undefined}
 */
function least(items, cost) {
  const costs = items.map(cost);
  return items[costs.indexOf(Math.min(...costs))];
}

/** @param {Box[]} frames */
export const anyOverlap = (frames) => frames.some((a, index) => frames.slice(0, index).some((b) => overlap(a, b)));

/**
 * How far each of `others` must go to be clear of `fixed`, and then of each other.
 * @param {Box} fixed
 * @param {Box[]} others
 * @returns {Point[]}
 */
export function stepAside(fixed, others) {
  const shifts = others.map(() => ({ x: 0, y: 0 }));
  const nearness = others.map((box) => distance(middleOf(box), middleOf(fixed)));
  const settled = [fixed];
  for (const index of [...others.keys()].sort((a, b) => nearness[a] - nearness[b])) {
    let box = others[index];
    let way = -1;
    // It keeps to the way that it first took, so it passes each obstacle once and the loop ends.
    for (let obstacle; (obstacle = settled.find((other) => overlap(box, other, ELBOW_ROOM - 1)));) {
      const ways = [
        { x: obstacle.right + ELBOW_ROOM - box.left, y: 0 },
        { x: obstacle.left - ELBOW_ROOM - box.right, y: 0 },
        { x: 0, y: obstacle.bottom + ELBOW_ROOM - box.top },
        { x: 0, y: obstacle.top - ELBOW_ROOM - box.bottom },
      ];
      if (way < 0) way = least([...ways.keys()], (each) => Math.abs(ways[each].x + ways[each].y)) ?? 0;
      box = shifted(box, ways[way]);
    }
    settled.push(box);
    shifts[index] = { x: box.left - others[index].left, y: box.top - others[index].top };
  }
  return shifts;
}
