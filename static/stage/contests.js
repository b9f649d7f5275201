// Contested files, drawn as a thread between the two agents that want them.

import { byId, h, mirror, setAttribute, setText, svg } from "../dom.js";
import { model } from "../model.js";
import { around, curve, footprint, overlap } from "./geometry.js";
import { figureOf } from "./places.js";

/** @import {Figure} from "./geometry.js" */
/** @import {Places} from "./layout.js" */

/** All are well outside any arrows between the same two agents. */
const BENDS = [0.6, -0.6, 0.85, -0.85, 1.1, -1.1];
const LONGEST_NAME = 22;

/** @type {Map<string, {element: Element}>} */
const threads = new Map();
/** @type {Map<string, {element: HTMLElement}>} */
const tags = new Map();

/**
 * The first curve whose middle has room for a file's name.
 * @param {Figure} a
 * @param {Figure} b
 * @param {Places} places
 */
function thread(a, b, places) {
  const taken = [...places.keys()].flatMap((id) => figureOf(id, places) ?? []).map(footprint);
  // From left to right it first tries upwards, away from the labels.
  const shapes = BENDS.map((bend) => (a.x <= b.x ? curve(a, b, bend) : curve(b, a, bend)));
  return shapes.find((shape) => !taken.some((box) => overlap(box, around(shape.beside(0), 44, 10)))) ?? shapes[0];
}

/** @param {Places} places */
export function placeContests(places) {
  /** @type {Map<string, {shape: ReturnType<typeof curve>, paths: Set<string>, holder: string}>} */
  const pairs = new Map();
  for (const { agent, other, path } of model.snapshot?.contested ?? []) {
    const ids = [agent, other].map((name) => model.named.get(name)?.id ?? "");
    const [a, b] = ids.map((id) => figureOf(id, places));
    if (!a || !b) continue;
    const key = ids.toSorted().join(" ");
    const shape = pairs.get(key)?.shape ?? thread(a, b, places);
    pairs.set(key, { shape, paths: (pairs.get(key)?.paths ?? new Set()).add(path), holder: ids[1] });
  }
  const line = () => ({ element: svg("path", { class: "contest" }) });
  mirror(byId("arrows"), threads, pairs, line, ({ element }, { shape }) => setAttribute(element, "d", shape.line));
  mirror(
    byId("contests"),
    tags,
    pairs,
    () => ({ element: h("button.contested") }),
    ({ element }, { shape, paths, holder }) => {
      const name = [...paths][0].split("/").pop() ?? "";
      const words = paths.size > 1 ? `${paths.size} files` : name.length > LONGEST_NAME ? "1 file" : name;
      const { x, y } = shape.beside(0);
      setText(element, words);
      setAttribute(element, "aria-label", `Contested: ${element.textContent}`);
      setAttribute(element, "data-holder", holder);
      element.style.transform = `translate(${x}px, ${y}px)`;
    },
  );
}
