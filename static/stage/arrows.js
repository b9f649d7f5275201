// Links, drawn, and the × that removes one.

import { unlink } from "../actions.js";
import { byId, mirror, setAttribute, svg, within } from "../dom.js";
import { emit, linkId, model, nameOf } from "../model.js";
import { camera } from "./camera.js";
import { titleBoxes } from "./frames.js";
import { curve } from "./geometry.js";
import { badgesOf } from "./nodes.js";
import { figureOf, isHeld, places as settled } from "./places.js";
import { routes } from "./routes.js";

/** @import {Link} from "../wire.js" */
/** @import {Figure} from "./geometry.js" */
/** @import {Places} from "./layout.js" */

/** The × lies beside the arrow, so that a click on the arrow itself never removes it. */
const CROSS_ASIDE = 17;
/** Time for the pointer to get from the arrow to its ×. */
const LINGER = 350;
/** With more links than this, each is drawn fainter until one of its ends is pointed at. */
const MANY = 60;

const layer = byId("arrows");
const cross = byId("unlink");

/** @type {Map<string, ReturnType<typeof create>>} */
const views = new Map();
/** @type {{link?: string, agent?: string}} What the pointer is over. */
let hovered = {};

/** @type {Map<string, Figure>} Each stays the same object until its node moves, so few arrows are redrawn. */
const drawn = new Map();
/** @type {Map<string, number>} */
let bends = new Map();
let routedFor = "";

/** Not during a drag, in which arrows would flap from side to side. */
function reroute() {
  if (isHeld()) return;
  const figures = new Map();
  for (const id of settled.keys()) if (figureOf(id)) figures.set(id, figureOf(id));
  if (routedFor !== (routedFor = JSON.stringify([[...figures], [...model.links.keys()]])))
    bends = routes(model.links, figures, titleBoxes());
}

const crossedLink = () => hovered.link ?? (model.selection?.kind === "link" ? model.selection.id : "");

/**
 * @param {string} id
 * @param {Link} link
 */
function create(id, { from, to }) {
  const [line, head, grip] = ["line", "head", "grip"].map((name) => svg("path", { class: name }));
  return {
    element: svg("g", { class: "arrow", "data-id": id }, line, head, grip),
    line,
    head,
    grip,
    from,
    to,
    at: /** @type {unknown[]} */ ([]),
  };
}

export function drawArrows() {
  const { selection, matches } = model;
  const agents = [hovered.agent, selection?.kind === "agent" && selection.id].filter(Boolean);
  setAttribute(layer, "data-many", model.links.size > MANY);
  mirror(layer, views, model.links, create, ({ element }, { from, to, on, live }) => {
    const id = element.dataset.id;
    const touches = agents.includes(from) || agents.includes(to);
    setAttribute(element, "data-wakes", on.length > 0);
    setAttribute(element, "data-live", live);
    setAttribute(element, "data-strong", touches || id === hovered.link);
    setAttribute(element, "data-selected", id === selection?.id);
    setAttribute(
      element,
      "data-dimmed",
      matches ? !(matches.has(from) && matches.has(to)) : agents.length > 0 && !touches,
    );
  });
}

/** @param {Places} places */
export function placeArrows(places) {
  reroute();
  for (const id of drawn.keys()) if (!places.has(id)) drawn.delete(id);
  for (const id of places.keys()) {
    const [was, now] = [drawn.get(id), figureOf(id, places)];
    const same =
      was && now && was.x === now.x && was.y === now.y && was.width === now.width && was.height === now.height;
    if (now && !(same && was.badges === badgesOf(id))) drawn.set(id, { ...now, badges: badgesOf(id) });
  }
  for (const [id, view] of views) {
    const [from, to, bend] = [drawn.get(view.from), drawn.get(view.to), bends.get(id)];
    if (!from || !to || (from === view.at[0] && to === view.at[1] && bend === view.at[2])) continue;
    view.at = [from, to, bend];
    const { line, head } = curve(from, to, bend);
    view.line.setAttribute("d", line);
    view.grip.setAttribute("d", line);
    view.head.setAttribute("d", head);
  }

  const link = model.links.get(crossedLink());
  const place = link && curveBetween(link.from, link.to)?.beside(CROSS_ASIDE / camera.zoom);
  setAttribute(cross, "hidden", !place);
  if (!place) return;
  setAttribute(cross, "aria-label", `Unlink ${nameOf(link.from)} from ${nameOf(link.to)}`);
  cross.style.translate = `${place.x}px ${place.y}px`;
}

/**
 * @param {string} from
 * @param {string} to
 */
export function curveBetween(from, to) {
  const [start, end] = [drawn.get(from), drawn.get(to)];
  return start && end && curve(start, end, bends.get(linkId({ from, to })));
}

export function startArrows() {
  let leaving = 0;
  /** @param {typeof hovered} now */
  const hover = (now) => {
    if (now.link === hovered.link && now.agent === hovered.agent) return;
    hovered = now;
    emit("emphasis");
  };
  document.addEventListener("pointerover", (event) => {
    if (event.buttons) return;
    clearTimeout(leaving);
    if (within(event, "#unlink")) return;
    const now = { link: within(event, ".arrow")?.dataset.id, agent: within(event, ".node")?.dataset.id };
    if (hovered.link && !now.link) leaving = setTimeout(() => hover(now), LINGER);
    else hover(now);
  });
  cross.addEventListener("click", () => unlink(crossedLink()));
}
