// Actions that wait for the person: at the top of the page, in the tab's title and as notifications.

import { call } from "./api.js";
import { byId, h, mirror, setText } from "./dom.js";
import { harmless, hostTitle, shortPath } from "./format.js";
import { model, on } from "./model.js";
import { painter } from "./pace.js";
import { attempt, toast } from "./toast.js";

/** @import {Approval} from "./wire.js" */

/** @type {Map<string, {element: HTMLElement, who: HTMLElement}>} */
const rows = new Map();
/** @type {Map<string, Notification | null> | null} Null until the first snapshot, whose approvals are no news. */
let announced = null;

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
 * @param {string} id
 * @param {Approval} approval
 */
function row(id, approval) {
  /** @param {"approve" | "deny"} verb */
  const answer = (verb) => async () => {
    const reply = await attempt(call(verb, { id }));
    if (reply) toast(reply.done);
  };
  const who = h("strong");
  const folder = shortPath(approval.folder);
  const answers = approval.dialog
    ? [h("p", {}, `Answer in its ${hostTitle(approval)} terminal, in ${folder}`)]
    : [
        h("button", { onclick: answer("deny") }, "Deny"),
        h("button.primary", { onclick: answer("approve") }, "Approve"),
      ];
  const element = h(
    "li.approval",
    {},
    h("p.asking", {}, who, " is asking", h("small", {}, `${approval.gate} gate · ${folder}`)),
    h("pre", { tabindex: 0 }, approval.action),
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

export function startApprovals() {
  const draw = () => mirror(byId("approvals"), rows, waiting(), row, ({ who }, { agent }) => setText(who, agent));
  on(["snapshot"], painter(draw));
  on(["snapshot"], announce);
}
