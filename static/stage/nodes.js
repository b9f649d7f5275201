// Agents, drawn.

import { byId, h, mirror, setAttribute, setText } from "../dom.js";
import { count, harmless, hostTitle } from "../format.js";
import { model, stateOf } from "../model.js";
import { labelSizes } from "./places.js";

/** @import {Agent} from "../wire.js" */
/** @import {Places} from "./layout.js" */

/** @type {Map<string, ReturnType<typeof create>>} */
const views = new Map();

/** @param {string} id */
function create(id) {
  const [name, host] = [h("strong"), h("small")];
  const [unread, claims] = [h("span.unread", { "aria-hidden": "true" }), h("span.claimed", { "aria-hidden": "true" })];
  const disc = h("button.disc");
  const label = h("span.label", { "aria-hidden": "true" }, name, host);
  const flag = h("span.flag", { "aria-hidden": "true" }, "needs you");
  const element = h(
    "div.node",
    { "data-id": id },
    h("span.halo"),
    h("span.tick"),
    h("span.ring"),
    disc,
    label,
    unread,
    claims,
    flag,
  );
  // Nodes that all breathed in step would look like one machine.
  element.style.setProperty("--phase", `${-Math.random() * 5}s`);
  return { element, disc, label, name, host, unread, claims, at: "" };
}

/** @param {number} number */
const badge = (number) => (number > 99 ? "99+" : String(number || ""));

/** Also measures the labels that have changed. */
export function drawNodes() {
  /** @type {Map<string, HTMLElement>} */
  const relabelled = new Map();
  // In the order of their frames, which is then the order of the Tab key.
  const ordered = new Map(
    [...model.agents].sort(([, a], [, b]) => (a.frame < b.frame ? -1 : Number(a.frame > b.frame))),
  );
  mirror(byId("nodes"), views, ordered, create, (view, agent) => {
    const texts = [setText(view.name, agent.name), setText(view.host, hostTitle(agent))];
    if (texts.includes(true)) relabelled.set(agent.id, view.label);
    setText(view.unread, badge(agent.unread));
    setText(view.claims, badge(agent.claims));
    setAttribute(view.claims, "title", count(agent.claims, "claim"));
    setAttribute(view.element, "data-dimmed", model.matches?.has(agent.id) === false);
    setAttribute(view.element, "data-selected", model.selection?.id === agent.id);
    setAttribute(view.disc, "data-shading", model.frames.get(agent.frame)?.shading);
  });
  drawStates();
  // Only after every change, so that the browser lays the page out once.
  for (const [id, label] of relabelled) labelSizes.set(id, { width: label.offsetWidth, height: label.offsetHeight });
  for (const id of labelSizes.keys()) if (!views.has(id)) labelSizes.delete(id);
}

export function drawStates() {
  for (const [id, { element, disc }] of views) {
    const agent = model.agents.get(id);
    if (!agent) continue;
    const state = stateOf(agent);
    setAttribute(element, "data-state", state);
    setAttribute(disc, "aria-label", describe(agent, state));
    setAttribute(disc, "title", agent.doing && harmless(agent.doing));
  }
}

/**
 * @param {Agent} agent
 * @param {string} state
 */
function describe(agent, state) {
  const unread = agent.unread ? `, ${agent.unread} unread` : "";
  const claims = agent.claims ? `, ${count(agent.claims, "claim")}` : "";
  return `${agent.name}, ${hostTitle(agent)}, in ${model.frames.get(agent.frame)?.label}, ${state}${unread}${claims}`;
}

/** @param {Places} places */
export function placeNodes(places) {
  for (const [id, view] of views) {
    const place = places.get(id);
    const at = place ? `translate(${place.x}px, ${place.y}px)` : "";
    if (at !== view.at) view.element.style.transform = view.at = at;
  }
}

/** @param {string} id */
export const nodeElement = (id) => views.get(id)?.element;

/** @param {string} id */
export const focusNode = (id) => views.get(id)?.disc.focus({ preventScroll: true });
