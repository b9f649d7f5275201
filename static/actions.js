// Changes that can be asked for in several ways: by pointer, by key, or in a panel.

import { call } from "./api.js";
import { linkId, machineOf, model, nameOf } from "./model.js";
import { attempt, toast } from "./toast.js";

/** @import {Link} from "./wire.js" */

/** @param {{from: string, to: string}} link */
const oneWay = ({ from, to }) => ({ from: nameOf(from), agent: nameOf(to), out: true });

/**
 * Lets `to` read `from`.
 * @param {string} from
 * @param {string} to
 */
export async function link(from, to) {
  if (model.links.has(linkId({ from, to }))) return toast(`${nameOf(to)} reads ${nameOf(from)} already.`);
  const reply = await attempt(call("link", oneWay({ from, to })));
  if (reply) toast(reply.done, { undo: () => attempt(call("unlink", oneWay({ from, to }))) });
}

/** @param {string} id */
export async function unlink(id) {
  const was = model.links.get(id);
  if (!was) return;
  const restore = async () => {
    const { done } = await call("link", oneWay(was));
    // The other machine has to agree again, and until then there is no link to subscribe to.
    if (machineOf(was.from) ?? machineOf(was.to)) toast(was.on.length ? `${done} Its wakes must be set anew.` : done);
    else if (was.on.length) await subscribe(was, was.on, was.paths);
  };
  const reply = await attempt(call("unlink", oneWay(was)));
  if (reply) toast(reply.done, { undo: () => attempt(restore()) });
}

/**
 * With no kinds, the link wakes nobody.
 * @param {Link} link
 * @param {string[]} on
 * @param {string[]} paths
 */
export function subscribe({ from, to }, on, paths) {
  const ends = { agent: nameOf(to), from: nameOf(from) };
  return on.length ? call("subscribe", { ...ends, on, paths }) : call("unsubscribe", ends);
}

/**
 * Resolves to whether the agent now has the name. An empty one restores the generated name.
 * @param {string} id
 * @param {string} name
 */
export async function rename(id, name) {
  if (name.trim() === nameOf(id)) return true;
  // The broker would merge the two, which a slip of the finger must not do.
  const holder = [...model.agents.values()].find((agent) => agent.name.toLowerCase() === name.trim().toLowerCase());
  if (holder?.state === "offline" && holder.id !== id) {
    const question = `${holder.name} is an offline agent. Merge ${nameOf(id)} into it, with its mail and links?`;
    if (!confirm(question)) return false;
  }
  const reply = await attempt(call("rename", { agent: nameOf(id), name }));
  if (reply) toast(`${reply.was} is now ${reply.name}.`);
  return reply !== null;
}
