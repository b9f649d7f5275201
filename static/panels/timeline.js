// Chains of wakes: who woke whom, why, what each did and what it cost.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { count, plainly, shortPath, when } from "../format.js";
import { limit, model } from "../model.js";
import { chart } from "./chart.js";
import { hint, keepDrawn, keepLoaded, meters, section } from "./parts.js";

/** @import {BrokerEvent, Wake} from "../wire.js" */
/** @import {View} from "./panel.js" */

/** Deeper wakes than this are indented no further. */
const DEEPEST = 4;
/** @type {Record<string, string | undefined>} */
const VERBS = {
  held: "waits to wake",
  refused: "could not wake",
  rung: "is waking",
  unconfirmed: "rang",
  cancelled: "rang",
};

/**
 * Each wake followed by those that it led to.
 * @param {Wake[]} wakes
 * @returns {Wake[]}
 */
function inOrderOfCause(wakes) {
  const ids = new Set(wakes.map(({ id }) => id));
  const byCause = Map.groupBy(wakes, ({ parent }) => (parent && ids.has(parent) ? parent : null));
  /** @type {(cause: string | null) => Wake[]} */
  const after = (cause) => (byCause.get(cause) ?? []).flatMap((wake) => [wake, ...after(wake.id)]);
  return after(null);
}

/** @param {Wake} wake */
function deeds({ id, tools, files, shown }) {
  if (!tools.length && !shown) return null;
  const summary = [
    count(tools.length, "tool call"),
    ...(files.length ? [`${count(files.length, "file")} changed`] : []),
  ];
  return h(
    "details",
    { "data-key": id },
    h("summary", { "data-key": `${id} summary` }, summary.join(", ")),
    tools.map((tool) => h("p.deed", {}, h("code", {}, tool))),
    files.map((file) => h("p.deed", {}, "changed ", h("code", {}, shortPath(file)))),
    shown && [hint("What it was shown"), h("pre", {}, shown)],
  );
}

/** @param {Wake} wake */
function step(wake) {
  const { from, agent, outcome, rule, detail, excerpt, merged, gated, depth, tokens } = wake;
  const who = [
    h("strong", {}, from === "operator" ? "you" : from),
    ` ${VERBS[outcome] ?? "woke"} `,
    h("strong", {}, agent),
  ];
  const why = [rule, outcome !== "finished" && outcome.replace("_", " "), detail].filter(Boolean).join(" · ");
  const element = h(
    "li.wake",
    { "data-outcome": outcome },
    h("p.byline", {}, h("span", {}, who), wake.route && h("small", {}, count(tokens, "token"))),
    excerpt && h("p.excerpt", {}, plainly(excerpt)),
    merged.map((also) => h("p.excerpt", {}, `${also.from}: ${plainly(also.excerpt)}`)),
    hint(why),
    gated.map((action) => h("p.deed", {}, "held by gate ", h("code", {}, action))),
    deeds(wake),
  );
  element.style.setProperty("--depth", String(Math.min(depth - 1, DEEPEST)));
  return element;
}

/** @param {Wake[]} wakes */
function chain(wakes) {
  const charged = wakes.filter(({ route }) => route);
  const cost = `${count(charged.length, "wake")} · ${count(
    charged.reduce((sum, { tokens }) => sum + tokens, 0),
    "token",
  )}`;
  const heading = h(
    "h3.byline",
    {},
    h("span", {}, `Chain ${wakes[0].chain} · ${when(wakes[0].at)}`),
    h("span", {}, cost),
  );
  return h("section.chain", {}, heading, h("ol", {}, inOrderOfCause(wakes).map(step)));
}

/**
 * @param {AbortSignal} signal
 * @returns {View}
 */
export function timelineView(signal) {
  const [plot, spend, chains, complaint] = [h("div"), h("div.meters"), h("div"), hint("")];
  keepDrawn(signal, () => {
    const hours = model.snapshot?.hours ?? [];
    const total = (/** @type {"wakes" | "tokens"} */ unit) => hours.reduce((sum, hour) => sum + hour[unit], 0);
    const most = { wakes: limit("wakes.per_day"), tokens: limit("tokens.per_day") };
    fill(plot, [hours, most], () => [hours.length > 0 && chart(hours, most.tokens)]);
    fill(spend, [hours, most], () => meters({ wakes: total("wakes"), tokens: total("tokens") }, most));
  });

  let pages = 1;
  /** @type {Set<string>} Agents in a woken turn, whose every tool call adds to it. */
  let running = new Set();
  const load = async () => {
    /** @type {Map<string, Wake>} */
    const wakes = new Map();
    let [until, more] = [/** @type {string | undefined} */ (undefined), true];
    for (let page = 0; page < pages && more; page++) {
      const log = await call("log", { until });
      for (const wake of log.wakes) wakes.set(wake.id, wake);
      // A page ends with the chain whose latest wake is oldest.
      const latest = new Map(log.wakes.map(({ chain, at }) => [chain, Date.parse(at)]));
      more = log.more;
      if (more) until = new Date(Math.min(...latest.values())).toISOString();
    }
    const all = [...Map.groupBy(wakes.values(), (wake) => wake.chain).values()];
    all.sort((a, b) => Date.parse(b[0].at) - Date.parse(a[0].at));
    running = new Set([...wakes.values()].filter(({ outcome }) => outcome === "running").map(({ agent }) => agent));
    fill(chains, [all, more], () => [
      ...all.map(chain),
      !all.length &&
        h("section", {}, hint("Nobody has been woken yet. Click a link to choose what may wake its reader.")),
      more && h("button.quiet", { "data-key": "earlier", onclick: () => (pages++, reload()) }, "Show earlier chains"),
    ]);
  };
  /** @param {BrokerEvent} event */
  const matters = (event) => event.event === "wake" || (event.event === "state" && running.has(event.agent));
  const reload = keepLoaded(signal, complaint, matters, load);

  return { title: "Timeline", body: [section("Last 24 hours", spend, plot), chains, complaint] };
}
