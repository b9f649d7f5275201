// The person's own mail: what agents write to `operator`, and what Synapse has to say.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { refresh } from "../sync.js";
import { hint, keepLoaded } from "./parts.js";
import { letters } from "./threads.js";

/** @import {View} from "./panel.js" */

/**
 * @param {AbortSignal} signal
 * @returns {View}
 */
export function inboxView(signal) {
  const [list, complaint] = [h("section"), hint("")];
  /** @type {Set<string>} The broker forgets a notice once it is read, so they are kept while the view is open. */
  const notices = new Set();

  const load = async () => {
    const mail = await call("inbox", { all: true });
    for (const notice of mail.notices) notices.add(notice);
    const messages = mail.messages.sort((a, b) => Date.parse(b.sent_at) - Date.parse(a.sent_at));
    const draw = await letters(messages);
    fill(list, [messages, [...notices]], () => [
      ...[...notices].reverse().map((notice) => h("p.notice", {}, notice)),
      ...draw(),
      !messages.length && !notices.size && hint("Nothing here. Agents reach you by writing to “operator”."),
    ]);
    // Mail counts as read only once it has been shown.
    if (mail.lease && !signal.aborted) await call("confirm", { lease: mail.lease });
    refresh();
  };
  keepLoaded(
    signal,
    complaint,
    (event) => event.event === "notice" || (event.event === "message" && event.to.includes("operator")),
    load,
  );
  return { title: "Inbox", body: [list, complaint] };
}
