// The keyboard, and the buttons that do what its keys do.

import { unlink } from "./actions.js";
import { byId, within } from "./dom.js";
import { model, select, toggleView } from "./model.js";
import { focusInPanel } from "./panels/panel.js";
import { clearSearch, openSearch } from "./search.js";
import { panBy, zoomBy } from "./stage/camera.js";
import { beginMove } from "./stage/places.js";
import { cancelGesture } from "./stage/pointer.js";
import { renameInPlace } from "./stage/rename.js";
import { arrangeAll, fitAll, reveal } from "./stage/scene.js";

const ZOOM_STEP = 1.25;
const STRIDE = 20;
/** @type {Record<string, [number, number]>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const help = /** @type {HTMLDialogElement} */ (byId("help"));

/**
 * Moves the focused agent or project, or else the view.
 * @param {KeyboardEvent} event
 */
function nudge(event) {
  const [x, y] = ARROWS[event.key].map((unit) => unit * STRIDE * (event.shiftKey ? 5 : 1));
  const [agent, frame] = [within(event, ".node")?.dataset.id, within(event, ".frame")?.dataset.frame];
  const ids = agent ? [agent] : frame === undefined ? null : model.frames.get(frame)?.members;
  if (!ids) return panBy(-3 * x, -3 * y);
  const move = beginMove(ids);
  move.to({ x, y });
  move.drop();
  reveal(ids[0]);
}

/**
 * @param {KeyboardEvent} event
 * @returns {(() => unknown) | false | undefined}
 */
function command(event) {
  const { selection } = model;
  const agent = within(event, ".node")?.dataset.id ?? (selection?.kind === "agent" ? selection.id : undefined);
  if (event.key in ARROWS) return !within(event, "#panel, #attention") && (() => nudge(event));
  switch (event.key.toLowerCase()) {
    case "/":
      return openSearch;
    case "?":
      return () => help.showModal();
    case "f":
      return fitAll;
    case "a":
      return arrangeAll;
    case "d":
      return () => toggleView("digest");
    case "t":
      return () => toggleView("timeline");
    case "+":
    case "=":
      return () => zoomBy(ZOOM_STEP);
    case "-":
      return () => zoomBy(1 / ZOOM_STEP);
    case "r":
    case "f2":
      return agent !== undefined && (() => renameInPlace(agent));
    case "l":
      return agent !== undefined && (() => (select({ kind: "agent", id: agent }), focusInPanel(".share")));
    case "backspace":
    case "delete":
      return selection?.kind === "link" && !event.repeat && (() => unlink(selection.id));
  }
}

/** @param {KeyboardEvent} event */
function press(event) {
  if (event.defaultPrevented || event.isComposing || help.open || model.connection === "locked") return;
  const typing = within(event, "textarea, select, input:not([type=checkbox])");
  let run;
  if (event.metaKey || event.ctrlKey || event.altKey) {
    run = event.key === "f" && !event.altKey && openSearch;
  } else if (event.key === "Escape") {
    // A draft survives the first press, which only leaves its box.
    run = () => cancelGesture() || (typing ? byId("panel").focus() : model.matches ? clearSearch() : select(null));
  } else {
    run = !typing && command(event);
  }
  if (!run) return;
  event.preventDefault();
  run();
}

export function startKeys() {
  addEventListener("keydown", press);
  const buttons = {
    arrange: arrangeAll,
    fit: fitAll,
    "zoom-in": () => zoomBy(ZOOM_STEP),
    "zoom-out": () => zoomBy(1 / ZOOM_STEP),
    "show-help": () => help.showModal(),
    "close-help": () => help.close(),
  };
  for (const [id, run] of Object.entries(buttons)) byId(id).addEventListener("click", () => run());
  help.addEventListener("click", (event) => event.target === help && help.close());
}
