// Draws the stage, doing in each frame only the work that has been asked for.

import { byId, within } from "../dom.js";
import { model, on, onEvent } from "../model.js";
import { painter } from "../pace.js";
import { drawArrows, placeArrows, startArrows } from "./arrows.js";
import { bringIntoView, camera, centreOn, fit, fittingZoom, holdCamera, viewSize } from "./camera.js";
import { placeContests } from "./contests.js";
import { drawFrames, placeFrames } from "./frames.js";
import { footprint, union } from "./geometry.js";
import { drawNodes, drawStates, placeNodes } from "./nodes.js";
import { drawnPlaces, figureOf, followMoves, frameBoxes, onMove, places, rearrange, settle } from "./places.js";

/** Too far away to read a name, which is what a selected agent needs. */
const ILLEGIBLE = 0.5;
const CLOSE_UP = 0.85;

const owed = { nodes: false, arrows: false, layout: false, camera: false };
/** @type {string | null} The agent to bring to the middle. */
let destination = null;
let firstView = true;

const redraw = painter(() => {
  if (!model.snapshot) return;
  if (owed.nodes) {
    drawNodes();
    drawFrames();
  }
  if (owed.arrows) drawArrows();
  if (owed.layout && settle(viewSize())) camera.fitted = true;
  const drawn = drawnPlaces();
  placeNodes(drawn);
  placeFrames(drawn);
  placeArrows(drawn);
  placeContests(drawn);
  if (places.size && (owed.camera || (owed.layout && camera.fitted))) aim();
  owed.nodes = owed.arrows = owed.layout = owed.camera = false;
});

/** @param {(keyof typeof owed)[]} parts */
const owe =
  (...parts) =>
  () => {
    for (const part of parts) owed[part] = true;
    redraw();
  };

function aim() {
  const chosen = model.selection?.kind === "agent" ? model.selection.id : null;
  const [place, all] = [chosen && places.get(chosen), union(frameBoxes())];
  const goal = destination && places.get(destination);
  if (goal) centreOn(goal, Math.max(camera.zoom, 1));
  else if (camera.fitted && place && fittingZoom(all) < ILLEGIBLE) centreOn({ x: place.x, y: place.y + 20 }, CLOSE_UP);
  else if (camera.fitted) fit(all, firstView);
  else if (chosen) reveal(chosen);
  destination = null;
  firstView = false;
}

export function fitAll() {
  if (places.size) fit(union(frameBoxes()));
}

export function arrangeAll() {
  rearrange(viewSize());
  fitAll();
}

/** @param {string} id */
export function jumpTo(id) {
  holdCamera();
  destination = id;
  owe("camera")();
}

/** @param {string} id */
export function reveal(id) {
  const figure = figureOf(id);
  if (figure && !camera.fitted) bringIntoView(footprint(figure));
}

export function startScene() {
  const stage = byId("stage");
  on(["snapshot"], owe("nodes", "arrows", "layout"));
  // States change with every tool call, and move nothing but the ends of arrows.
  const restate = () => drawStates() && placeArrows(drawnPlaces());
  on(["state"], painter(restate));
  on(["selection", "emphasis"], owe("nodes", "arrows"));
  on(["selection"], owe("camera"));
  onMove(redraw);
  onEvent((event) => {
    followMoves(event);
    if (event.event === "moved") owe("layout")();
  });
  startArrows();

  // The stage changes size as a panel opens, in the same frame in which a jump may have begun.
  let size = "";
  const resized = () => size !== (size = `${stage.clientWidth} ${stage.clientHeight}`);
  on(["selection"], () => queueMicrotask(resized));
  new ResizeObserver(() => resized() && owe("camera")()).observe(stage);
  stage.addEventListener("focusin", (event) => {
    const id = within(event, ".node:has(:focus-visible)")?.dataset.id;
    if (id) reveal(id);
  });
}
