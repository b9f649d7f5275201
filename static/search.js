// The search box. What it doesn't find is dimmed on the canvas.

import { byId, fill, h, setAttribute } from "./dom.js";
import { hostTitle, shortPath } from "./format.js";
import { score } from "./fuzzy.js";
import { emit, model, on, select } from "./model.js";
import { painter } from "./pace.js";
import { focusNode } from "./stage/nodes.js";
import { jumpTo } from "./stage/scene.js";

/** @import {Agent} from "./wire.js" */

const input = /** @type {HTMLInputElement} */ (byId("search"));
const list = byId("matches");

/** @type {Agent[]} Best first. */
let found = [];
let picked = 0;

/** @param {Agent} agent */
const project = (agent) => model.frames.get(agent.frame)?.label ?? "";

function search() {
  /** @param {Agent} agent */
  const fields = (agent) => [
    agent.name,
    project(agent),
    agent.host ?? "",
    hostTitle(agent),
    shortPath(agent.folder ?? ""),
  ];
  const scored = [...model.agents.values()].map((agent) => ({ agent, fit: score(input.value, fields(agent)) }));
  found = scored
    .filter(({ fit }) => fit > 0)
    .sort((a, b) => b.fit - a.fit)
    .map(({ agent }) => agent);
  picked = Math.max(0, Math.min(picked, found.length - 1));
  model.matches = input.value.trim() ? new Set(found.map((agent) => agent.id)) : null;
  emit("emphasis");
  redraw();
}

/**
 * @param {Agent} agent
 * @param {number} index
 */
function option(agent, index) {
  return h(
    "li",
    { id: `match-${index}`, role: "option", "aria-selected": String(index === picked), onclick: () => jump(agent) },
    h("span.swatch", { "data-shading": model.frames.get(agent.frame)?.shading }),
    h("span", {}, h("strong", {}, agent.name), h("small", {}, `${hostTitle(agent)} · ${project(agent)}`)),
  );
}

const redraw = painter(() => {
  const open = model.matches !== null && document.activeElement === input;
  setAttribute(list, "hidden", !open);
  setAttribute(input, "aria-expanded", String(open));
  setAttribute(input, "aria-activedescendant", open && found.length > 0 && `match-${picked}`);
  fill(list, [found.map((agent) => [agent.id, agent.name]), picked], () =>
    found.length ? found.map(option) : [h("li", { role: "option", "aria-disabled": "true" }, "No agent matches")],
  );
  if (open) list.children[picked]?.scrollIntoView({ block: "nearest" });
});

/** @param {Agent} agent */
function jump({ id }) {
  clearSearch();
  select({ kind: "agent", id });
  focusNode(id);
  jumpTo(id);
}

export function openSearch() {
  input.focus();
  input.select();
}

export function clearSearch() {
  input.value = "";
  search();
}

export function startSearch() {
  on(["snapshot"], () => model.matches && search());
  input.addEventListener("input", () => {
    picked = 0;
    search();
  });
  input.addEventListener("focus", redraw);
  input.addEventListener("blur", redraw);
  // The box keeps the focus, or the list would close before the click lands.
  list.addEventListener("mousedown", (event) => event.preventDefault());
  input.addEventListener("keydown", (event) => {
    if (event.isComposing) return;
    if (event.key === "Escape") {
      clearSearch();
      byId("stage").focus();
    } else if (event.key === "Enter" && found.length) {
      jump(found[picked]);
    } else if ((event.key === "ArrowDown" || event.key === "ArrowUp") && found.length) {
      picked = (picked + found.length + (event.key === "ArrowDown" ? 1 : -1)) % found.length;
      redraw();
    } else {
      return;
    }
    event.preventDefault();
  });
}
