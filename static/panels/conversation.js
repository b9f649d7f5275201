// The end of an agent's conversation with its user, and earlier pages on request.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { nameOf } from "../model.js";
import { markdown } from "./markdown.js";
import { hint, keepLoaded } from "./parts.js";

/** @import {Entry} from "../wire.js" */

const DEEDS = { edit: "edited", command: "ran", failure: "did not go through:" };
/** How many entries show at first, and how many more with each request. */
const AT_A_TIME = 8;

/**
 * @param {AbortSignal} signal
 * @param {string} id
 */
export function conversation(signal, id) {
  const [list, complaint] = [h("div.conversation"), hint("")];
  let wanted = AT_A_TIME;

  const load = async () => {
    const agent = nameOf(id);
    let page = await call("read", { agent });
    const { note } = page;
    /** @type {Entry[]} */
    const all = page.entries;
    while (all.length < wanted && page.earlier) {
      page = await call("read", { agent, before: page.earlier });
      all.unshift(...page.entries);
    }
    const entries = all.slice(-wanted);
    const hasEarlier = all.length > wanted || page.earlier !== null;
    const prose = await markdown(entries.map(({ kind, text }) => (kind in DEEDS ? "" : text)));
    fill(list, [entries, note, hasEarlier], () => [
      hasEarlier && h("button.quiet", { "data-key": "earlier", onclick: showEarlier }, "Show earlier"),
      note && hint(note),
      ...entries.map(({ kind, text }, index) =>
        kind !== "prompt" && kind !== "reply"
          ? h("p.deed", {}, `${DEEDS[kind]} `, h("code", {}, text))
          : h("div", { class: kind }, prose(index)),
      ),
    ]);
  };
  const reload = keepLoaded(signal, complaint, (event) => event.event === "state" && event.agent === nameOf(id), load);
  const showEarlier = () => {
    wanted += AT_A_TIME;
    reload();
  };
  return h("div", {}, list, complaint);
}
