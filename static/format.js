// Values as people read them.

import { isOwner, model } from "./model.js";

/** Control characters, and the marks that reorder text, with which one command can be made to look like another. */
const DECEPTIVE = /(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

/** @param {string} text */
export const harmless = (text) => text.replaceAll("\r\n", "\n").replace(DECEPTIVE, "\ufffd");

/** @param {string} excerpt The start of some markdown on one line, where marks, tables and code are only noise. */
export const plainly = (excerpt) => excerpt.replace(/ (```|\| [^|]* \| .*\|-).*/, " …").replace(/`|\*\*/g, "");

/** @param {number} number */
export const amount = (number) => compact.format(number).replace("K", "k");

/**
 * @param {number} number
 * @param {string} noun
 */
export const count = (number, noun) => `${amount(number)} ${noun}${number === 1 ? "" : "s"}`;

/**
 * The time of day, with the date unless it is today's.
 * @param {string} timestamp
 */
export function when(timestamp) {
  const date = new Date(timestamp);
  const time = date.toLocaleTimeString([], { hour: "numeric", minute: "2-digit" });
  if (date.toDateString() === new Date().toDateString()) return time;
  return `${date.toLocaleDateString([], { day: "numeric", month: "short" })}, ${time}`;
}

/** @param {string} path */
export function shortPath(path) {
  const home = model.snapshot?.user_home;
  return home && `${path}/`.startsWith(`${home}/`) ? `~${path.slice(home.length)}` : path;
}

/** @param {{host: string | null, state?: string, name?: string}} agent */
export function hostTitle({ host, state, name }) {
  if (isOwner({ name })) return "person";
  if (host) return model.snapshot?.hosts[host] ?? host;
  // Another machine's agent is also offline while that machine is.
  return state === "offline" && !name?.includes("@") ? "not opened yet" : "script";
}

/** @param {unknown} error */
export const reason = (error) => (error instanceof Error ? error.message : String(error));
