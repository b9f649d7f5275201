// An agent's mail, and the box in which the person writes to it.

import { call } from "../api.js";
import { fill, h, setAttribute } from "../dom.js";
import { count, plainly, shortPath, when } from "../format.js";
import { nameOf } from "../model.js";
import { markdown } from "./markdown.js";
import { form, hint, keepDrawn, keepLoaded, mention } from "./parts.js";

/** @import {BrokerEvent, Message, Thread} from "../wire.js" */

const INTENTS = ["inform", "ask", "request", "warn"];
/** More threads than this would push the conversation out of sight. */
const AT_FIRST = 3;

/** @type {Map<string, string>} What has been typed to each agent and not sent. */
const drafts = new Map();

/** @param {string} name */
const called = (name) => (name === "operator" ? "you" : name);

/**
 * Resolves to a function that makes the messages' elements.
 * @param {Message[]} messages
 */
export async function letters(messages) {
  const prose = await markdown(messages.map(({ text }) => text));
  return () =>
    messages.map(({ id, from, to, intent, refs, sent_at }, index) => {
      const recipients = to.map(({ name, state, transit }) => {
        const remark = transit ?? { queued: "unread", refused: "refused" }[state];
        return remark ? `${called(name)} (${remark})` : called(name);
      });
      return h(
        "article.message",
        {},
        h(
          "p.byline",
          {},
          h("span", {}, mention(from), ` → ${recipients.join(", ")}`),
          h("small", {}, `${intent} · ${id} · ${when(sent_at)}`),
        ),
        prose(index),
        refs.map(({ path, lines }) => h("p.deed", {}, h("code", {}, shortPath(path) + (lines ? `:${lines}` : "")))),
      );
    });
}

/**
 * @param {string} id
 * @param {() => unknown} sent
 */
function composer(id, sent) {
  const text = h("textarea", { rows: 2, "aria-label": "Message", required: true });
  const intent = h(
    "select",
    { "aria-label": "Intent" },
    INTENTS.map((word) => h("option", {}, word)),
  );
  text.value = drafts.get(id) ?? "";
  let requestId = crypto.randomUUID();
  const send = async () => {
    const letter = { to: nameOf(id), text: text.value, intent: intent.value, request_id: requestId };
    const { receipts, notes } = await call("send", letter);
    // What was typed while it was on its way stays.
    if (text.value === letter.text) text.value = "";
    edited();
    sent();
    return [...receipts.map(({ to, outlook }) => `Sent to ${to}: ${outlook}`), ...notes].join(" ");
  };
  // Sending the same text again after a lost answer stores it once.
  const edited = () => {
    drafts.set(id, text.value);
    requestId = crypto.randomUUID();
  };
  const element = form(
    "composer",
    async () => (text.value ? send() : "Sent."),
    text,
    h("div.row", {}, intent, h("button.primary", {}, "Send")),
  );
  text.addEventListener("input", edited);
  text.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    element.requestSubmit();
  });
  return { element, text };
}

/**
 * @param {AbortSignal} signal
 * @param {string} id
 */
export function correspondence(signal, id) {
  const [list, complaint] = [h("div.threads"), hint("")];
  /** @type {Set<string>} */
  const unfolded = new Set();
  let showsAll = false;

  /**
   * @param {Thread} thread
   * @param {(() => Node[]) | undefined} messages
   */
  const row = ({ id: key, subject, members, count: length, last_at, open }, messages) => {
    const others = members.filter((name) => name !== nameOf(id)).map(called);
    const facts = [others.join(", "), count(length, "message"), when(last_at), ...(open.length ? ["unanswered"] : [])];
    const toggle = () => (unfolded.delete(key) || unfolded.add(key), reload());
    const summary = { "data-key": key, "aria-expanded": String(Boolean(messages)), onclick: toggle };
    const words = h("span", {}, plainly(subject));
    return h("div.thread", {}, h("button", summary, words, h("small", {}, facts.join(" · "))), messages?.());
  };

  const load = async () => {
    const agent = nameOf(id);
    const { threads } = await call("threads", { agent });
    const shown = threads.filter((thread, index) => showsAll || index < AT_FIRST || unfolded.has(thread.id));
    const contents = await Promise.all(
      shown.map(async (thread) => {
        if (!unfolded.has(thread.id)) return null;
        const [{ messages }] = (await call("threads", { agent, id: thread.id })).threads;
        return { messages, draw: await letters(messages) };
      }),
    );
    const showAll = () => ((showsAll = true), reload());
    fill(list, [shown, contents, threads.length], () => [
      !threads.length && hint("No messages yet"),
      ...shown.map((thread, index) => row(thread, contents[index]?.draw)),
      shown.length < threads.length &&
        h("button.quiet", { onclick: showAll }, `Show ${threads.length - shown.length} more`),
    ]);
  };

  /** @param {BrokerEvent} event */
  const matters = (event) =>
    event.event === "delivered" || (event.event === "message" && [event.from, ...event.to].includes(nameOf(id)));
  const reload = keepLoaded(signal, complaint, matters, load);
  const box = composer(id, reload);
  keepDrawn(signal, () => setAttribute(box.text, "placeholder", `Message ${nameOf(id)}`));
  return { threads: h("div", {}, list, complaint), composer: box.element };
}
