// The panel beside the canvas, which shows whatever is selected.

import { byId, h } from "../dom.js";
import { model, on, select } from "../model.js";
import { agentView } from "./agent.js";
import { digestView } from "./digest.js";
import { inboxView } from "./inbox.js";
import { limitsView } from "./limits.js";
import { linkView } from "./link.js";
import { timelineView } from "./timeline.js";

/** @import {Selection} from "../model.js" */

/**
 * A view is built once and then keeps itself up to date, so nothing that is being typed is lost.
 * It stops when the signal is aborted.
 * @typedef {{title: Node | string, body: Node[], foot?: Node}} View
 */

/** @type {Record<Selection["kind"], (signal: AbortSignal, id: string) => View>} */
const VIEWS = {
  agent: agentView,
  link: linkView,
  digest: digestView,
  timeline: timelineView,
  inbox: inboxView,
  limits: limitsView,
};

const panel = byId("panel");
let shown = new AbortController();
/** @type {Element | null} Where the focus goes back to. */
let opener = null;

function show() {
  const { selection } = model;
  const hadFocus = panel.contains(document.activeElement);
  if (!hadFocus) opener = document.activeElement;
  shown.abort();
  shown = new AbortController();
  panel.hidden = !selection;
  if (!selection) {
    panel.replaceChildren();
    if (hadFocus && opener instanceof HTMLElement) opener.focus({ preventScroll: true });
    return;
  }
  const { title, body, foot } = VIEWS[selection.kind](shown.signal, selection.id ?? "");
  const close = h("button.icon", { "aria-label": "Close", onclick: () => select(null) }, "×");
  panel.replaceChildren(
    h("div.head", {}, h("h2", { id: "panel-title" }, title), close),
    h("div.body", { tabindex: 0, role: "group", "aria-label": "Details" }, body),
    foot ?? "",
  );
  if (hadFocus || !selection.id) focusInPanel();
}

/** @param {string} [selector] */
export function focusInPanel(selector) {
  const target = selector ? panel.querySelector(selector) : panel;
  if (!panel.contains(document.activeElement)) opener = document.activeElement;
  if (target instanceof HTMLElement) target.focus();
}

export function startPanel() {
  on(["selection"], show);
}
