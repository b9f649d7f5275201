// The bar at the top, and the notices about the page as a whole.

import { call } from "./api.js";
import { byId, fill, h, setAttribute, setText } from "./dom.js";
import { count } from "./format.js";
import { model, on, stateOf, toggleView } from "./model.js";
import { painter } from "./pace.js";
import { attempt } from "./toast.js";

/** @import {ViewName} from "./model.js" */

const viewButtons = /** @type {HTMLElement[]} */ ([...document.querySelectorAll("[data-view]")]);

function census() {
  const agents = [...model.agents.values()];
  const tallies = ["working", "waiting"].flatMap((state) => {
    const number = agents.filter((agent) => stateOf(agent) === state).length;
    return number ? [`${number} ${state}`] : [];
  });
  return model.snapshot ? [count(agents.length, "agent"), ...tallies].join(" · ") : "";
}

function notices() {
  const { connection, snapshot } = model;
  if (connection === "lost") {
    return ["Connection lost. Trying again… If the broker was stopped, any synapse command starts it."];
  }
  if (connection !== "live" || !snapshot) return [];
  const held = snapshot.held ? [`Nothing is woken for now: ${snapshot.held}.`] : [];
  return [...held, ...snapshot.problems];
}

function draw() {
  const { connection, snapshot, selection } = model;
  setAttribute(document.body, "data-connection", connection);
  setAttribute(byId("locked"), "hidden", connection !== "locked");
  setAttribute(byId("empty"), "hidden", !snapshot || model.agents.size > 0);
  setText(byId("census"), census());
  setText(byId("unread"), String(snapshot?.unread ?? 0));
  setAttribute(byId("unread"), "hidden", !snapshot?.unread);
  setAttribute(byId("pause"), "aria-checked", String(snapshot?.paused ?? false));
  for (const button of viewButtons) {
    setAttribute(button, "aria-pressed", String(button.dataset.view === selection?.kind));
  }
  fill(byId("notices"), notices(), () => notices().map((text) => h("p", {}, text)));
}

export function startBar() {
  on(["snapshot", "state", "connection", "selection"], painter(draw));
  byId("pause").addEventListener("click", () => attempt(call(model.snapshot?.paused ? "resume" : "pause")));
  for (const button of viewButtons) {
    button.addEventListener("click", () => toggleView(/** @type {ViewName} */ (button.dataset.view)));
  }
}
