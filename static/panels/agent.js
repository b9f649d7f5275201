// One agent: where it works, whom it is linked with, what it has spent, and what it has said.

import { link, rename } from "../actions.js";
import { fill, h, setAttribute, setText } from "../dom.js";
import { hostTitle, shortPath } from "../format.js";
import { isOwner, limit, linkId, machineOf, model, nameOf, select, stateOf } from "../model.js";
import { conversation } from "./conversation.js";
import { hint, keepDrawn, meters, section } from "./parts.js";
import { correspondence } from "./threads.js";
import { changes, files, handoff } from "./work.js";

/** @import {Agent, Link} from "../wire.js" */
/** @import {View} from "./panel.js" */

const STATES = { working: "Working", idle: "Idle", waiting: "Waiting for you in its terminal", offline: "Offline" };
const FAR_STATES = { ...STATES, waiting: "Waiting for its own person" };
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
    Machine: machineOf(agent.id),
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
  const button = h("button.quiet", { onclick: () => edit(true), hidden: Boolean(machineOf(id)) }, "Rename");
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
 * @param {string} id
 * @param {string} other
 */
const canLink = (id, other) =>
  other !== id && !(machineOf(id) && machineOf(other)) && !isOwner({ name: nameOf(other) });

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
      (other) => canLink(id, other) && !links.some((each) => each[far] === other),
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
 * What another machine shows of its agent, which it does only while it is online, and over a link.
 * @param {AbortSignal} signal
 * @param {string} id
 */
function farConversation(signal, id) {
  const element = h("div");
  let reading = new AbortController();
  keepDrawn(signal, () => {
    const linked = [...model.links.values()].some(({ from }) => from === id);
    const online = model.agents.get(id)?.state !== "offline";
    fill(element, [linked, online], () => {
      reading.abort();
      reading = new AbortController();
      if (!linked) return [hint(`It can be read over a link that the owner of ${machineOf(id)} has approved.`)];
      if (!online) return [hint("It is offline.")];
      return [changes(id), conversation(AbortSignal.any([signal, reading.signal]), id)];
    });
  });
  return element;
}

/**
 * @param {AbortSignal} signal
 * @param {string} id
 * @returns {View}
 */
export function agentView(signal, id) {
  const isFar = Boolean(machineOf(id));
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
    setAttribute(status, "data-state", asking ? "waiting" : stateOf(agent));
    setText(state, asking ? "Waiting for your approval" : (isFar ? FAR_STATES : STATES)[agent.state]);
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

  const [links, threads] = [h("div.pair", {}, reads.element, shares.element), section("Threads", mail.threads)];
  const body = () => {
    if (isOwner({ name: nameOf(id) })) return [h("section", {}, hint(`The person at ${machineOf(id)}.`)), threads];
    if (isFar) {
      const said = section("Latest conversation", farConversation(signal, id));
      return [h("section", {}, status, about), links, threads, said];
    }
    return [
      h("section", {}, status, about, changes(id), handoff(signal, id)),
      links,
      files(signal, id),
      section("Budget, last 24 hours", budget),
      threads,
      section("Latest conversation", conversation(signal, id)),
    ];
  };
  return { title: heading.element, body: body(), foot: mail.composer };
}
