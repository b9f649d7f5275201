// While you were away: what needs the person, and then what happened in each project.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { count, hostTitle, plainly, shortPath, when } from "../format.js";
import { model, select } from "../model.js";
import { hint, keepLoaded, mention, section } from "./parts.js";
import { collision } from "./work.js";

/** @import {AgentStory, BrokerEvent, ProjectStory, Story} from "../wire.js" */
/** @import {View} from "./panel.js" */

const PERIODS = {
  "2h": "The last 2 hours",
  "8h": "The last 8 hours",
  "24h": "The last 24 hours",
  "7d": "The last 7 days",
};

let period = "24h";

/** @param {number} times */
const often = (times) => (times > 1 ? `, ${times} times` : "");

/** @param {Story} story */
function needs({ approvals, waiting, paused, stranded, limits, unanswered, unanswered_count, unread }) {
  const inbox = h("button.mention", { onclick: () => select({ kind: "inbox" }) }, count(unread, "unread message"));
  const rest = unanswered_count - unanswered.length;
  const lines = [
    ...approvals.map(({ agent, gate, action }) => [
      mention(agent),
      " waits for approval of ",
      h("code", {}, action),
      ` (gate ${gate})`,
    ]),
    ...waiting.map((agent) => [mention(agent), " waits for you in its terminal"]),
    ...(paused ? [["Wakes are paused"]] : []),
    ...stranded.map(({ agent, why }) => [mention(agent), ` has mail and can't be woken: ${why}`]),
    ...limits.map(({ agent, limit, times }) => [mention(agent), ` hit a limit${often(times)}: ${limit}`]),
    ...unanswered.map(({ from, to, excerpt }) => [
      "No answer from ",
      mention(to),
      " to ",
      mention(from),
      `: ${plainly(excerpt)}`,
    ]),
    ...(rest > 0 ? [[`${count(rest, "older question")} without an answer`]] : []),
    ...(unread ? [[inbox, " for you"]] : []),
  ];
  return section(
    "Needs you",
    lines.length
      ? h(
          "ul.needs",
          {},
          lines.map((line) => h("li", {}, line)),
        )
      : hint("Nothing"),
  );
}

/** @param {AgentStory} agent */
function deeds({ name, host, messages, commits, files, file_count, tokens, last_said }) {
  const tallies = Object.entries({ message: messages, commit: commits, file: file_count, token: tokens });
  const summary = [hostTitle({ host }), ...tallies.flatMap(([noun, number]) => (number ? count(number, noun) : []))];
  const more = file_count - files.length;
  return h(
    "div.doer",
    {},
    h("p", {}, mention(name), " ", h("small", {}, summary.join(" · "))),
    last_said && h("p", {}, plainly(last_said)),
    files.length > 0 && h("p.deed", {}, "edited ", h("code", {}, files.join(", ")), more > 0 && ` and ${more} more`),
  );
}

/** @param {ProjectStory} story */
function project({ project: key, agents, wakes, commits, collisions, tokens }) {
  const frame = model.frames.get(key);
  const title = h(
    "span.row",
    {},
    frame && h("span.swatch", { "data-shading": frame.shading }),
    frame?.label ?? shortPath(key),
  );
  return h(
    "section.project",
    {},
    h("h3.byline", {}, title, tokens > 0 && h("small", {}, count(tokens, "token"))),
    agents.map(deeds),
    wakes.map(({ from, to, rule, times }) =>
      h("p", {}, mention(from), " woke ", mention(to), often(times), " ", h("small", {}, rule)),
    ),
    commits.map(({ agent, hash, subject, at }) =>
      h(
        "p",
        {},
        mention(agent),
        " committed ",
        h("code", {}, hash.slice(0, 7)),
        ` ${subject} `,
        h("small", {}, when(at)),
      ),
    ),
    collisions.map(collision),
  );
}

/**
 * @param {AbortSignal} signal
 * @returns {View}
 */
export function digestView(signal) {
  const [content, complaint] = [h("div"), hint("")];
  const load = async () => {
    const story = await call("digest", { since: period });
    fill(content, { ...story, since: null }, () => [
      needs(story),
      ...story.projects.map(project),
      !story.projects.length && h("section", {}, hint("Nothing happened in this time.")),
    ]);
  };
  /** @param {BrokerEvent} event A digest is costly, and a tool call alone adds little to it. */
  const matters = (event) => event.event !== "moved" && !(event.event === "state" && event.state === "working");
  const reload = keepLoaded(signal, complaint, matters, load);

  const options = Object.entries(PERIODS).map(([value, words]) =>
    h("option", { value, selected: value === period }, words),
  );
  const picker = h("select", { "aria-label": "Period" }, options);
  picker.addEventListener("change", () => {
    period = picker.value;
    reload();
  });
  return { title: "While you were away", body: [h("section", {}, picker), content, complaint] };
}
