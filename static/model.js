// What the page knows. Views read it, and hear of changes by topic.

/** @import {Agent, BrokerEvent, Frame, Link, Snapshot} from "./wire.js" */

/**
 * @typedef {"connecting" | "live" | "lost" | "locked"} Connection
 * @typedef {"digest" | "timeline" | "inbox" | "limits"} ViewName
 * @typedef {{kind: "agent" | "link", id: string} | {kind: ViewName, id?: undefined}} Selection
 * @typedef {"snapshot" | "state" | "selection" | "connection" | "emphasis"} Topic
 */

export const model = {
  /** @type {Snapshot | null} */
  snapshot: null,
  /** @type {Map<string, Agent>} By id, which lasts through renames. */
  agents: new Map(),
  /** @type {Map<string, Agent>} By name, which is what events and verbs use. */
  named: new Map(),
  /** @type {Map<string, Link>} By `linkId`. */
  links: new Map(),
  /** @type {Map<string, Frame & {members: string[]}>} */
  frames: new Map(),
  /** @type {Connection} */
  connection: "connecting",
  /** @type {Selection | null} What the panel shows. */
  selection: null,
  /** @type {Set<string> | null} The agents that a search has found. */
  matches: null,
};

const topics = new EventTarget();

/**
 * @param {Topic[]} some
 * @param {() => void} listener
 * @param {AbortSignal} [signal]
 */
export function on(some, listener, signal) {
  for (const topic of some) topics.addEventListener(topic, () => listener(), { signal });
}

/** @param {Topic} topic */
export function emit(topic) {
  topics.dispatchEvent(new Event(topic));
}

/**
 * @param {(event: BrokerEvent) => void} listener
 * @param {AbortSignal} [signal]
 */
export function onEvent(listener, signal) {
  topics.addEventListener("event", (event) => listener(/** @type {CustomEvent} */ (event).detail), { signal });
}

/** @param {BrokerEvent} detail */
export function emitEvent(detail) {
  topics.dispatchEvent(new CustomEvent("event", { detail }));
}

/** @param {{from: string, to: string}} link */
export const linkId = ({ from, to }) => `${from}>${to}`;

/** @param {string} id */
export const nameOf = (id) => model.agents.get(id)?.name ?? "";

/**
 * The other machine that an agent is on. No name on this one can hold an `@`.
 * @param {string} id
 * @returns {string | undefined}
 */
export const machineOf = (id) => nameOf(id).split("@")[1];

/**
 * Whether it stands for another machine's operator, who can be written to and nothing else.
 * @param {{name?: string}} agent
 */
export const isOwner = ({ name }) => name?.startsWith("owner@") ?? false;

/**
 * One whose action waits at a gate needs the person, whatever its host says that it is doing. One that waits on
 * another machine needs the person there.
 * @param {Agent} agent
 */
export function stateOf({ id, name, state }) {
  if (state !== "offline" && model.snapshot?.approvals.some(({ agent }) => agent === name)) return "waiting";
  return state === "waiting" && machineOf(id) ? "idle" : state;
}

/** @param {string} name A setting's name in config.toml. */
export const limit = (name) => Number(model.snapshot?.limits[name] ?? 0);

/** @param {Snapshot} snapshot */
export function load(snapshot) {
  model.snapshot = snapshot;
  model.agents = new Map(snapshot.agents.map((agent) => [agent.id, agent]));
  model.named = new Map(snapshot.agents.map((agent) => [agent.name, agent]));
  model.links = new Map(snapshot.links.map((link) => [linkId(link), link]));
  model.frames = new Map(snapshot.frames.map((frame) => [frame.key, { ...frame, members: [] }]));
  for (const agent of snapshot.agents) model.frames.get(agent.frame)?.members.push(agent.id);

  const chosen = model.selection;
  if (chosen?.id && !(chosen.kind === "agent" ? model.agents : model.links).has(chosen.id)) select(null);
  emit("snapshot");
}

/** @param {Selection | null} selection */
export function select(selection) {
  if (selection?.kind === model.selection?.kind && selection?.id === model.selection?.id) return;
  model.selection = selection;
  emit("selection");
}

/** @param {ViewName} kind */
export function toggleView(kind) {
  select(model.selection?.kind === kind ? null : { kind });
}

/** @param {Connection} connection */
export function setConnection(connection) {
  if (connection === model.connection) return;
  model.connection = connection;
  emit("connection");
}
