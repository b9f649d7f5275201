// Contested files, drawn as a thread between the two agents that want them.

import { byId, h, mirror, setAttribute, setText, svg } from "../dom.js";
import { model } from "../model.js";
import { curve } from "./geometry.js";
import { figureOf } from "./places.js";

/** @import {Places} from "./layout.js" */

/** Well outside any arrows between the same two. */
const BEND = 0.62;
const LONGEST_NAME = 22;

/** @type {Map<string, {element: Element}>} */
const threads = new Map();
/** @type {Map<string, {element: HTMLElement}>} */
const tags = new Map();

/** @param {Places} places */
export function placeContests(places) {
  /** @type {Map<string, {shape: ReturnType<typeof curve>, paths: Set<string>, holder: string}>} */
  const pairs = new Map();
  for (const { agent, other, path } of model.snapshot?.contested ?? []) {
    const ids = [agent, other].map((name) => model.named.get(name)?.id ?? "");
    const [a, b] = ids.map((id) => figureOf(id, places));
    if (!a || !b) continue;
    // From left to right it bows upwards, away from the labels.
    const shape = a.x <= b.x ? curve(a, b, BEND) : curve(b, a, BEND);
    const key = ids.toSorted().join(" ");
    pairs.set(key, { shape, paths: (pairs.get(key)?.paths ?? new Set()).add(path), holder: ids[1] });
  }
  const thread = () => ({ element: svg("path", { class: "contest" }) });
  mirror(byId("arrows"), threads, pairs, thread, ({ element }, { shape }) => setAttribute(element, "d", shape.line));
  mirror(byId("contests"), tags, pairs, () => ({ element: h("button.contested") }), ({ element }, { shape, paths, holder }) => {
    const name = [...paths][0].split("/").pop() ?? "";
    const words = paths.size > 1 ? `${paths.size} files` : name.length > LONGEST_NAME ? "1 file" : name;
    const { x, y } = shape.beside(0);
    setText(element, words);
    setAttribute(element, "aria-label", `Contested: ${element.textContent}`);
    setAttribute(element, "data-holder", holder);
    element.style.transform = `translate(${x}px, ${y}px)`;
  });
}
