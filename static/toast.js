// A line that says what has just happened, or why it has not.

import { byId, h } from "./dom.js";
import { reason } from "./format.js";

const SHOWN_FOR = 6000;
let timer = 0;

/**
 * @param {string} text
 * @param {{failed?: boolean, undo?: () => unknown}} [options]
 */
export function toast(text, { failed = false, undo } = {}) {
  const clear = () => byId("toasts").replaceChildren();
  const undoing = undo && h("button", { onclick: () => (clear(), undo()) }, "Undo");
  byId("toasts").replaceChildren(h("p.toast", { "data-failed": failed }, h("span", {}, text), undoing));
  clearTimeout(timer);
  timer = setTimeout(clear, failed ? 2 * SHOWN_FOR : SHOWN_FOR);
}

/**
 * Resolves to null, after saying why, if `work` fails.
 * @template T
 * @param {Promise<T>} work
 */
export function attempt(work) {
  return work.catch((error) => {
    toast(reason(error), { failed: true });
    return null;
  });
}
