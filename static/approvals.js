// Actions that wait for the person: at the top of the page, in the tab's title and as notifications.
// The page shows one at a time, so that none is ever cut off.

import { call } from "./api.js";
import { byId, h, mirror, setAttribute, setText } from "./dom.js";
import { harmless, hostTitle, shortPath } from "./format.js";
import { model, on } from "./model.js";
import { painter } from "./pace.js";
import { attempt, toast } from "./toast.js";

/** @import {Approval} from "./wire.js" */

/** @type {Map<string, {element: HTMLElement, who: HTMLElement}>} */
const rows = new Map();
/** @type {Map<string, Notification | null> | null} Null until the first snapshot, whose approvals are no news. */
let announced = null;
/** The one on show, which stays so for as long as it waits. */
let shown = "";

const waiting = () => new Map(model.snapshot?.approvals.map((approval) => [approval.id, approval]));

/** A button that asks for the browser's permission, while there is something to ask. */
export function notifyButton() {
  if (!("Notification" in window) || Notification.permission !== "default") return null;
  const ask = async () => {
    const granted = (await Notification.requestPermission()) === "granted";
    toast(granted ? "The browser will tell you when an action waits." : "The browser allows no notifications.");
    for (const button of document.querySelectorAll(".notify")) button.remove();
  };
  return h("button.quiet.notify", { onclick: ask }, "Notify me");
}

/**
 * All of an action gets approved, and what a gate holds is often its last line.
 * @param {string} action
 * @param {(inView: boolean) => void} onEnd Told whenever its end comes into view or leaves it.
 */
function actionBox(action, onEnd) {
  const end = h("span.end");
  const text = h("pre", { tabindex: 0 }, action, end);
  const readOn = () => {
    text.scrollBy(0, 0.8 * text.clientHeight);
    text.focus();
  };
  const more = h("button.more", { onclick: readOn, hidden: true }, "Read on ↓");
  const watch = new IntersectionObserver((changes) => {
    more.hidden = changes[changes.length - 1].isIntersecting;
    onEnd(more.hidden);
    if (!end.isConnected) watch.disconnect();
  });
  watch.observe(end);
  return h("div.action", {}, text, more);
}

/**
 * @param {string} id
 * @param {Approval} approval
 */
function row(id, approval) {
  /** @param {"approve" | "deny"} verb */
  const answer = (verb) => async (/** @type {MouseEvent} */ event) => {
    // The second half of a double-click would land on the next approval.
    if (event.detail > 1) return;
    const reply = await attempt(call(verb, { id }));
    if (reply) toast(reply.done);
  };
  const who = h("strong");
  const folder = shortPath(approval.folder);
  const approve = h("button.primary", { onclick: answer("approve"), disabled: true }, "Approve");
  const answers = approval.dialog
    ? [h("p", {}, `Answer in its ${hostTitle(approval)} terminal, in ${folder}`)]
    : [h("button", { onclick: answer("deny") }, "Deny"), approve];
  const element = h(
    "li.approval",
    {},
    h("p.asking", {}, who, " is asking", h("small", {}, `${approval.gate} gate · ${folder}`)),
    actionBox(approval.action, (inView) => (approve.disabled = !inView)),
    h("div.answers", {}, notifyButton(), answers),
  );
  return { element, who };
}

/** @param {Approval} approval */
function notify({ id, agent, action }) {
  if (!("Notification" in window) || Notification.permission !== "granted") return null;
  const notification = new Notification(`${agent} needs your approval`, { body: harmless(action), tag: id });
  notification.addEventListener("click", () => window.focus());
  return notification;
}

/** Not left to the next frame, since it matters most in a hidden tab. */
function announce() {
  const [before, now] = [announced, waiting()];
  for (const [id, notification] of before ?? []) if (!now.has(id)) notification?.close();
  announced = new Map(
    [...now].map(([id, approval]) => [id, before?.has(id) === false ? notify(approval) : (before?.get(id) ?? null)]),
  );
  const title = now.size ? `(${now.size}) Synapse` : "Synapse";
  if (document.title !== title) document.title = title;
}

/** @param {number} step How many places to move along the queue, which has no end. */
function show(step) {
  const all = [...waiting()];
  const current = all.findIndex(([id]) => id === shown);
  const place = (Math.max(current, 0) + step + all.length) % all.length;
  const one = all.slice(place, place + 1);
  shown = one[0]?.[0] ?? "";
  mirror(byId("approvals"), rows, new Map(one), row, ({ who }, { agent }) => setText(who, agent));
  setAttribute(byId("queue"), "hidden", all.length < 2);
  setText(byId("queue-place"), all.length < 2 ? "" : `${place + 1} of ${all.length} waiting for you`);
}

export function startApprovals() {
  const draw = () => show(0);
  on(["snapshot"], painter(draw));
  on(["snapshot"], announce);
  byId("queue-back").addEventListener("click", () => show(-1));
  byId("queue-on").addEventListener("click", () => show(1));
}
