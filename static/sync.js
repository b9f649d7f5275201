// Keeps the model in step with the broker.
//
// States change with every tool call, and are applied as they come. Any other event is answered with a
// new snapshot, so the page never has to work out what the broker would have concluded.

import { call } from "./api.js";
import { emit, emitEvent, load, model, setConnection } from "./model.js";
import { paced } from "./pace.js";
import { follow } from "./stream.js";

/** @import {StateEvent} from "./wire.js" */

const BETWEEN_SNAPSHOTS = 40;
/** Quiet hours begin, and spending ages out, without any event. */
const WITHOUT_EVENTS = 20_000;
const AFTER_FAILURE = 1000;

/** @type {StateEvent[] | null} Those that came while a snapshot was on its way, and may be newer than it. */
let overtaking = null;

export const refresh = paced(BETWEEN_SNAPSHOTS, async () => {
  overtaking = [];
  try {
    load(await call("canvas/snapshot"));
    overtaking.forEach(applyState);
    setConnection("live");
  } catch {
    // A broken stream reports itself, and asks again once it is back. This is for a stream that held.
    if (model.connection !== "locked") setConnection("lost");
    setTimeout(() => model.connection === "lost" && !document.hidden && refresh(), AFTER_FAILURE);
  } finally {
    overtaking = null;
  }
});

/** @param {StateEvent} event */
function applyState({ agent: name, state, doing }) {
  const agent = model.named.get(name);
  if (!agent || agent.state === "offline") return;
  Object.assign(agent, { state, doing });
  emit("state");
}

export function startSync() {
  setInterval(() => model.connection === "live" && !document.hidden && refresh(), WITHOUT_EVENTS);
  follow((event) => {
    if (event.event === "state") {
      overtaking?.push(event);
      applyState(event);
      // A file that was contested by an edit is free once that turn ends.
      if (event.state === "idle" && model.snapshot?.contested.length) refresh();
    } else if (event.event !== "moved") {
      refresh();
    }
    emitEvent(event);
  });
}
