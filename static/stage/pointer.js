// The mouse, the pen and fingers on the stage.

import { link } from "../actions.js";
import { byId, setAttribute, within } from "../dom.js";
import { model, select } from "../model.js";
import { focusInPanel } from "../panels/panel.js";
import { holdCamera, onCanvas, onStage, panBy, zoomBy } from "./camera.js";
import { RING, around, between, curve, distance, footprint, overlap } from "./geometry.js";
import { nodeElement } from "./nodes.js";
import { beginMove, figureOf, places } from "./places.js";
import { renameInPlace } from "./rename.js";
import { fitAll } from "./scene.js";

/** @import {Point} from "../wire.js" */

/** @typedef {{to(point: Point): void, drop(): void, cancel(): void}} Gesture Its points are on the stage. */

/** A press that wanders less than this is a click. */
const SLOP = 4;
const OWN_CONTROLS = "input, #unlink";

const stage = byId("stage");

/** @type {Map<number, Point>} */
const pointers = new Map();
/** @type {{event: PointerEvent, at: Point} | null} A press that has not become a drag. */
let pressed = null;
/** @type {Gesture | null} */
let gesture = null;
let dragged = false;

/**
 * @param {Point} start
 * @returns {Gesture}
 */
function panning(start) {
  let last = start;
  const to = (/** @type {Point} */ point) => {
    panBy(point.x - last.x, point.y - last.y);
    last = point;
  };
  return { to, drop() {}, cancel: () => to(start) };
}

/**
 * @param {string[]} ids
 * @param {Point} start
 * @returns {Gesture}
 */
function moving(ids, start) {
  holdCamera();
  const [move, grabbed] = [beginMove(ids), onCanvas(start)];
  return { ...move, to: (point) => move.to({ x: onCanvas(point).x - grabbed.x, y: onCanvas(point).y - grabbed.y }) };
}

/**
 * @param {string} from
 * @returns {Gesture}
 */
function linking(from) {
  /** @type {string | undefined} */
  let target;
  /** @param {string | undefined} id */
  const aimAt = (id) => {
    if (target) nodeElement(target)?.removeAttribute("data-target");
    target = id;
    if (target) nodeElement(target)?.setAttribute("data-target", "");
  };
  const cancel = () => {
    aimAt(undefined);
    byId("draft").removeAttribute("d");
  };
  return {
    to(point) {
      const tip = onCanvas(point);
      const isUnder = (/** @type {string} */ id) => {
        const figure = id !== from && figureOf(id);
        return figure && overlap(footprint(figure), around(tip, RING / 4));
      };
      aimAt([...places.keys()].find(isUnder));
      const [start, end] = [figureOf(from), (target && figureOf(target)) || { ...tip, width: 0, height: 0 }];
      const arrow = start && curve(start, end);
      setAttribute(byId("draft"), "d", arrow && arrow.line + arrow.head);
    },
    drop() {
      if (target) link(from, target);
      cancel();
    },
    cancel,
  };
}

/** @param {{event: PointerEvent, at: Point}} press */
function begin({ event, at }) {
  const [agent, frame] = [within(event, ".node")?.dataset.id, within(event, ".frame")?.dataset.frame];
  // On a touch screen frames may fill the view, so there a frame is moved only by its title.
  const grabsFrame = frame !== undefined && (event.pointerType !== "touch" || within(event, ".title"));
  if (event.button === 1) return panning(at);
  if (agent) return within(event, ".ring") ? linking(agent) : moving([agent], at);
  return grabsFrame ? moving(model.frames.get(frame)?.members ?? [], at) : panning(at);
}

/** @param {"drop" | "cancel"} how */
function finish(how) {
  const ending = gesture;
  gesture = pressed = null;
  ending?.[how]();
  stage.removeAttribute("data-dragging");
  return ending !== null;
}

/** Returns whether there was one. */
export const cancelGesture = () => finish("cancel");

/** @param {PointerEvent} event */
function press(event) {
  if (event.button > 1 || within(event, OWN_CONTROLS)) return;
  const at = onStage(event);
  if (event.isPrimary) pointers.clear();
  pointers.set(event.pointerId, at);
  dragged = pointers.size > 1;
  finish("drop");
  if (pointers.size === 1) pressed = { event, at };
}

/** @param {PointerEvent} event */
function move(event) {
  const before = pointers.get(event.pointerId);
  if (!before) return;
  const at = onStage(event);
  pointers.set(event.pointerId, at);
  const other = [...pointers.values()].find((point) => point !== at);
  if (other) {
    panBy((at.x - before.x) / 2, (at.y - before.y) / 2);
    return zoomBy(distance(at, other) / (distance(before, other) || 1), between(at, other, 0.5));
  }
  if (pressed && distance(pressed.at, at) > SLOP) {
    gesture = begin(pressed);
    pressed = null;
    dragged = true;
    stage.setAttribute("data-dragging", "");
    stage.setPointerCapture(event.pointerId);
  }
  gesture?.to(at);
}

/** @param {PointerEvent} event */
function release(event) {
  if (pointers.delete(event.pointerId)) finish(event.type === "pointerup" ? "drop" : "cancel");
}

/** @param {WheelEvent} event */
function scroll(event) {
  event.preventDefault();
  const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
  // A pinch on a trackpad comes as a scroll with Ctrl, in much smaller steps.
  const step = Math.max(-0.4, Math.min(0.4, pixels * (event.ctrlKey ? 0.01 : 0.0018)));
  zoomBy(Math.exp(-step), onStage(event));
}

/** @type {(() => void) | null} What a second click would do. */
let secondClick = null;

/** @param {MouseEvent} event */
function click(event) {
  const byKeyboard = event.detail === 0;
  if ((dragged && !byKeyboard) || within(event, OWN_CONTROLS)) return;
  const agent = within(event, ".node")?.dataset.id ?? within(event, ".contested")?.dataset.holder;
  const arrow = within(event, ".arrow")?.dataset.id;
  select(agent ? { kind: "agent", id: agent } : arrow ? { kind: "link", id: arrow } : null);
  if (!byKeyboard)
    secondClick = arrow || within(event, ".contested") ? null : agent ? () => renameInPlace(agent) : fitAll;
  else if (agent) focusInPanel();
}

/**
 * A first click opens or closes the panel, which moves what was clicked. So the second belongs to the
 * first one's target, wherever it lands.
 * @param {MouseEvent} event
 */
function catchSecondClick(event) {
  if (event.detail !== 2) secondClick = null;
  if (!secondClick) return;
  event.preventDefault();
  event.stopPropagation();
  if (event.type === "click") secondClick();
}

export function startPointer() {
  stage.addEventListener("pointerdown", press);
  stage.addEventListener("wheel", scroll, { passive: false });
  stage.addEventListener("click", click);
  addEventListener("pointermove", move);
  addEventListener("pointerup", release);
  addEventListener("pointercancel", release);
  addEventListener("mousedown", catchSecondClick, true);
  addEventListener("click", catchSecondClick, true);
}
