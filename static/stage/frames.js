// Projects, drawn.

import { byId, h, mirror, setAttribute, setText } from "../dom.js";
import { harmless, shortPath } from "../format.js";
import { model } from "../model.js";
import { sizeOf } from "./geometry.js";
import { frameOf } from "./layout.js";
import { blocks, places as settled, titleWidths } from "./places.js";

/** @import {Frame} from "../wire.js" */
/** @import {Places} from "./layout.js" */

const TITLE_INSET = 16;
const TITLE_BOTTOM = 40;

/** @type {Map<string, ReturnType<typeof create>>} */
const views = new Map();

/**
 * @param {string} key
 * @param {Frame} frame
 */
function create(key, { shading }) {
  const label = h("span");
  const title = h(
    "button.title",
    { title: harmless(shortPath(key)) },
    h("span.swatch", { "data-shading": shading }),
    label,
  );
  return { element: h("div.frame", { "data-frame": key }, title), title, label, at: "" };
}

export function drawFrames() {
  mirror(byId("frames"), views, model.frames, create, (view, frame) => {
    if (setText(view.label, frame.label)) titleWidths.set(frame.key, view.title.offsetWidth);
    setAttribute(view.title, "aria-label", `${harmless(frame.label)}: a project, which the arrow keys move`);
    setAttribute(view.element, "data-dimmed", model.matches && !frame.members.some((id) => model.matches?.has(id)));
  });
}

/** @param {Places} places */
export function placeFrames(places) {
  for (const [key, block] of blocks()) {
    const [view, box] = [views.get(key), frameOf(block, places)];
    if (!view || !box || view.at === (view.at = JSON.stringify(box))) continue;
    const { width, height } = sizeOf(box);
    const { style } = view.element;
    // A transform would keep the title under the arrows.
    style.left = `${box.left}px`;
    style.top = `${box.top}px`;
    style.width = `${width}px`;
    style.height = `${height}px`;
    // From afar the title grows, as far as this.
    style.setProperty("--room", String((width - 2 * TITLE_INSET) / (block.titleWidth || 1)));
  }
}

export function titleBoxes() {
  return [...blocks().values()].flatMap((block) => {
    const box = frameOf(block, settled);
    return box ? [{ ...box, right: box.left + TITLE_INSET + block.titleWidth, bottom: box.top + TITLE_BOTTOM }] : [];
  });
}
