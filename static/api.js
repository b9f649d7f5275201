// Calls to the broker. The credential is in localStorage, which unlike a cookie no other port can see.

/** @import {Replies} from "./wire.js" */

export const CREDENTIAL = "synapse.credential";

/** The broker doesn't know this browser. */
export class LockedOut extends Error {}

/** Trades the address's one-time code for a credential, and takes it out of the address. */
export async function enter() {
  const code = new URLSearchParams(location.hash.slice(1)).get("code");
  if (!code) return;
  history.replaceState(null, "", location.pathname);
  // If it fails, an earlier credential may still do, and otherwise the page says how to get another code.
  const response = await fetch("/v1/canvas/enter", { method: "POST", body: JSON.stringify({ code }) }).catch(
    () => null,
  );
  if (response?.ok) localStorage.setItem(CREDENTIAL, (await response.json()).credential);
}

/**
 * @param {string} route
 * @param {RequestInit} options
 */
export async function request(route, options) {
  const credential = localStorage.getItem(CREDENTIAL);
  if (!credential) throw new LockedOut("Run `synapse ui` to let this browser in.");
  const headers = { authorization: `Bearer ${credential}`, "content-type": "application/json" };
  const response = await fetch(`/v1/${route}`, { ...options, headers, cache: "no-store" }).catch((cause) => {
    throw new Error("The broker can't be reached.", { cause });
  });
  if (response.status === 401) throw new LockedOut("Run `synapse ui` to let this browser in again.");
  if (!response.ok) throw new Error((await response.json()).error);
  return response;
}

/**
 * @template {keyof Replies} Verb
 * @param {Verb} verb
 * @param {object} [parameters]
 * @returns {Promise<Replies[Verb]>}
 */
export async function call(verb, parameters = {}) {
  return (await request(verb, { method: "POST", body: JSON.stringify(parameters) })).json();
}
