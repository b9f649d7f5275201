// Which part of the canvas is on screen, and how large.

import { byId, setAttribute } from "../dom.js";
import { glide, painter } from "../pace.js";
import { middleOf, sizeOf } from "./geometry.js";

/** @import {Point} from "../wire.js" */
/** @import {Box} from "./geometry.js" */

const FARTHEST = 0.08;
const NEAREST = 2.5;
const NEAREST_FIT = 1.25;
/** Below this zoom, small print is left out. */
const FAR = 0.5;
const MARGIN = 24;
/** The legend and the tools lie over the bottom of the stage. */
const FOOT = 40;

const stage = byId("stage");

/** The canvas's origin on the stage, and its scale. While it is `fitted`, it keeps everything in view. */
export const camera = { x: 0, y: 0, zoom: 1, fitted: true };

let stopGliding = () => {};

const redraw = painter(() => {
  byId("world").style.transform = `translate(${camera.x}px, ${camera.y}px) scale(${camera.zoom})`;
  for (const id of ["frames", "unlink"]) byId(id).style.setProperty("--zoom", String(camera.zoom));
  setAttribute(stage, "data-far", camera.zoom < FAR);
});

/** The room that there is for the canvas. */
export function viewSize() {
  const [width, height] = [stage.clientWidth - 2 * MARGIN, stage.clientHeight - 2 * MARGIN - FOOT];
  return { width: Math.max(100, width), height: Math.max(100, height) };
}

/** @param {{clientX: number, clientY: number}} pointer */
export function onStage({ clientX, clientY }) {
  const { left, top } = stage.getBoundingClientRect();
  return { x: clientX - left, y: clientY - top };
}

/** @param {Point} point On the stage. */
export const onCanvas = ({ x, y }) => ({ x: (x - camera.x) / camera.zoom, y: (y - camera.y) / camera.zoom });

/** The person has taken over. */
export function holdCamera() {
  stopGliding();
  camera.fitted = false;
}

/**
 * @param {number} x
 * @param {number} y
 */
export function panBy(x, y) {
  holdCamera();
  camera.x += x;
  camera.y += y;
  redraw();
}

/**
 * @param {number} factor
 * @param {Point} [pivot] The point of the stage that stays still.
 */
export function zoomBy(factor, pivot = { x: stage.clientWidth / 2, y: stage.clientHeight / 2 }) {
  const under = onCanvas(pivot);
  camera.zoom = Math.max(Math.min(FARTHEST, camera.zoom), Math.min(NEAREST, camera.zoom * factor));
  panBy(pivot.x - under.x * camera.zoom - camera.x, pivot.y - under.y * camera.zoom - camera.y);
}

/**
 * @param {{x: number, y: number, zoom: number}} target
 * @param {boolean} [atOnce]
 */
function travel(target, atOnce = false) {
  stopGliding();
  if (target.x === camera.x && target.y === camera.y && target.zoom === camera.zoom) return;
  const from = { ...camera };
  const step = (/** @type {number} */ progress) => {
    for (const key of /** @type {const} */ (["x", "y", "zoom"])) {
      camera[key] = target[key] * progress + from[key] * (1 - progress);
    }
    redraw();
  };
  if (atOnce) step(1);
  else stopGliding = glide(step);
}

/**
 * @param {Point} point
 * @param {number} zoom
 * @param {boolean} [atOnce]
 */
export function centreOn(point, zoom, atOnce) {
  const [x, y] = [stage.clientWidth / 2 - point.x * zoom, (stage.clientHeight - FOOT) / 2 - point.y * zoom];
  travel({ x, y, zoom }, atOnce);
}

/**
 * @param {Box} box
 * @param {boolean} [atOnce]
 */
export function fit(box, atOnce) {
  camera.fitted = true;
  centreOn(middleOf(box), fittingZoom(box), atOnce);
}

/** @param {Box} box */
export function fittingZoom(box) {
  const [view, size] = [viewSize(), sizeOf(box)];
  return Math.min(NEAREST_FIT, view.width / size.width, view.height / size.height);
}

/**
 * Pans no further than it takes to show `box`.
 * @param {Box} box
 */
export function bringIntoView({ left, top, right, bottom }) {
  const { x, y, zoom } = camera;
  const view = viewSize();
  const target = {
    x: Math.max(MARGIN - left * zoom, Math.min(x, MARGIN + view.width - right * zoom)),
    y: Math.max(MARGIN - top * zoom, Math.min(y, MARGIN + view.height - bottom * zoom)),
    zoom,
  };
  if (target.x !== x || target.y !== y) travel(target);
}
