// One agent: where it works, whom it is linked with, what it has spent, and what it has said.

import { link, rename } from "../actions.js";
import { fill, h, setAttribute, setText } from "../dom.js";
import { hostTitle, shortPath } from "../format.js";
import { limit, linkId, model, nameOf, select } from "../model.js";
import { conversation } from "./conversation.js";
import { hint, keepDrawn, meters, section } from "./parts.js";
import { correspondence } from "./threads.js";
import { changes, files, handoff } from "./work.js";

/** @import {Agent, Link} from "../wire.js" */
/** @import {View} from "./panel.js" */

const STATES = { working: "Working", idle: "Idle", waiting: "Waiting for you in its terminal", offline: "Offline" };
const REACH = {
  wake: "can wake it, over a link that allows that",
  hooks: "arrives with its next prompt or tool call",
  inbox: "arrives when it checks its inbox",
  later: "waits until it is back",
};

/** @param {Agent} agent */
function facts(agent) {
  const rows = {
    Host: hostTitle(agent) + (agent.label ? `, in ${agent.label}` : ""),
    Folder: agent.folder && shortPath(agent.folder),
    Branch: agent.branch,
    About: agent.description,
    Mail: `${agent.unread ? `${agent.unread} unread; ` : ""}${REACH[agent.reach]}`,
  };
  return Object.entries(rows).flatMap(([term, value]) => (value ? [h("dt", {}, term), h("dd", {}, value)] : []));
}

/** @param {string} id */
function title(id) {
  const name = h("span");
  const input = h("input", {
    "aria-label": "New name",
    placeholder: "generated name",
    spellcheck: "false",
    hidden: true,
  });
  const button = h("button.quiet", { onclick: () => edit(true) }, "Rename");
  /** @param {boolean} editing */
  const edit = (editing) => {
    name.hidden = button.hidden = editing;
    input.hidden = !editing;
    input.value = nameOf(id);
    if (editing) input.select();
    (editing ? input : button).focus();
  };
  input.addEventListener("keydown", async (event) => {
    if (event.isComposing || (event.key !== "Enter" && event.key !== "Escape")) return;
    event.preventDefault();
    if (event.key === "Escape" || (await rename(id, input.value))) edit(false);
  });
  return { element: h("span.naming", {}, name, input, button), name };
}

/**
 * The agents at the far end of this one's links in one direction, and a way to add another.
 * @param {string} id
 * @param {"from" | "to"} far
 */
function neighbours(id, far) {
  const [near, words] =
    far === "from" ? /** @type {const} */ (["to", "Read"]) : /** @type {const} */ (["from", "Share with"]);
  const list = h("div.chips");
  const picker = h("select", { class: far === "to" ? "share" : "read", "aria-label": `${words} another agent` });
  // Arrow keys change a closed list's value at each press, so a choice takes effect only with the button.
  const add = () => picker.value && (far === "to" ? link(id, picker.value) : link(picker.value, id));
  const adding = h(
    "div.adding",
    {},
    picker,
    h("button", { onclick: add, "aria-label": `Link: ${words.toLowerCase()} it` }, "Link"),
  );

  /** @param {Link} each */
  const chip = (each) => {
    const open = () => select({ kind: "link", id: linkId(each) });
    const waking = each.on.length > 0 && h("small", {}, " wakes");
    return h(
      "button.chip",
      { "data-key": each[far], "data-wakes": each.on.length > 0, onclick: open },
      nameOf(each[far]),
      waking,
    );
  };
  const draw = () => {
    const links = [...model.links.values()].filter((each) => each[near] === id);
    const others = [...model.agents.keys()].filter(
      (other) => other !== id && !links.some((each) => each[far] === other),
    );
    fill(
      list,
      links.map((each) => [nameOf(each[far]), each.on]),
      () => (links.length ? links.map(chip) : [hint("Nobody")]),
    );
    fill(picker, others.map(nameOf), () => [
      h("option", { value: "" }, `${words}…`),
      ...others.map((other) => h("option", { value: other, selected: other === picker.value }, nameOf(other))),
    ]);
    adding.hidden = !others.length;
  };
  return { element: section(far === "from" ? "Reads" : "Shares with", list, adding), draw };
}

/**
 * @param {AbortSignal} signal
 * @param {string} id
 * @returns {View}
 */
export function agentView(signal, id) {
  const heading = title(id);
  const [state, doing, about, budget] = [h("strong"), h("code"), h("dl"), h("div.meters")];
  const status = h("p.status", {}, state, doing);
  const [reads, shares] = [neighbours(id, "from"), neighbours(id, "to")];
  const mail = correspondence(signal, id);

  keepDrawn(signal, () => {
    const agent = model.agents.get(id);
    if (!agent) return;
    const asking = model.snapshot?.approvals.some((approval) => approval.agent === agent.name);
    setText(heading.name, agent.name);
    setAttribute(status, "data-state", asking ? "waiting" : agent.state);
    setText(state, asking ? "Waiting for your approval" : STATES[agent.state]);
    setText(doing, agent.doing ?? "");
    fill(
      about,
      [agent.host, agent.label, agent.folder, agent.branch, agent.description, agent.unread, agent.reach],
      () => facts(agent),
    );
    const most = { wakes: limit("wakes.per_agent"), tokens: limit("tokens.per_agent") };
    fill(budget, [agent.spent, most], () => meters(agent.spent, most));
    reads.draw();
    shares.draw();
  });

  return {
    title: heading.element,
    body: [
      h("section", {}, status, about, changes(id), handoff(signal, id)),
      h("div.pair", {}, reads.element, shares.element),
      files(signal, id),
      section("Budget, last 24 hours", budget),
      section("Threads", mail.threads),
      section("Latest conversation", conversation(signal, id)),
    ],
    foot: mail.composer,
  };
}
