// Agents, drawn.

import { byId, h, mirror, setAttribute, setText } from "../dom.js";
import { count, harmless, hostTitle } from "../format.js";
import { model, stateOf } from "../model.js";
import { labelSizes } from "./places.js";

/** @import {Agent} from "../wire.js" */
/** @import {Box} from "./geometry.js" */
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
  return { element, disc, label, name, host, unread, claims, at: "", wears: "", badges: /** @type {Box[]} */ ([]) };
}

/** @param {number} number */
const badge = (number) => (number > 99 ? "99+" : String(number || ""));

/**
 * Where `styles/nodes.css` puts a node's badges, with room for an arrowhead's barbs.
 * @param {boolean} flagged
 * @param {number} unread The length of that badge's text, as is `claims`.
 * @param {number} claims
 */
const badgeBoxes = (flagged, unread, claims) => [
  ...(flagged ? [{ left: -41, right: 41, top: 13, bottom: 40 }] : []),
  ...(unread ? [{ left: 3, right: 27 + 7 * unread, top: -39, bottom: -8 }] : []),
  ...(claims ? [{ left: -30 - 7 * claims, right: -1, top: -40, bottom: -13 }] : []),
];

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

/** Returns whether any node's badges take other room than they did. */
export function drawStates() {
  let reshaped = false;
  for (const [id, view] of views) {
    const { element, disc } = view;
    const agent = model.agents.get(id);
    if (!agent) continue;
    const state = stateOf(agent);
    setAttribute(element, "data-state", state);
    setAttribute(disc, "aria-label", describe(agent, state));
    setAttribute(disc, "title", agent.doing && harmless(agent.doing));
    const worn = /** @type {const} */ ([state === "waiting", badge(agent.unread).length, badge(agent.claims).length]);
    if (view.wears === (view.wears = worn.join())) continue;
    view.badges = badgeBoxes(...worn);
    reshaped = true;
  }
  return reshaped;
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

/** @param {string} id The list stays the same object until they change. */
export const badgesOf = (id) => views.get(id)?.badges;

/** @param {string} id */
export const nodeElement = (id) => views.get(id)?.element;

/** @param {string} id */
export const focusNode = (id) => views.get(id)?.disc.focus({ preventScroll: true });
