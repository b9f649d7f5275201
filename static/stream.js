// The broker's event stream, kept open. EventSource can't send a credential, so it is read with fetch.

import { CREDENTIAL, LockedOut, enter, request } from "./api.js";
import { setConnection } from "./model.js";

/** @import {BrokerEvent} from "./wire.js" */

const FIRST_PAUSE = 100;
const LONGEST_PAUSE = 2000;
/** The broker says something at least every 15 seconds. */
const LONGEST_SILENCE = 40_000;

/**
 * Never returns. Each connection begins with a `connected` event, and what was missed is not replayed.
 * @param {(event: BrokerEvent) => void} each
 */
export async function follow(each) {
  let attempt = new AbortController();
  let isSentry = false;
  let resume = () => {};
  // A browser allows six connections to one address. So of the hidden tabs, only one stays on to notify.
  const wanted = () => isSentry || !document.hidden;
  const reconsider = () => (wanted() ? resume() : attempt.abort());
  navigator.locks.request("synapse.sentry", () => {
    isSentry = true;
    reconsider();
    return new Promise(() => {});
  });
  document.addEventListener("visibilitychange", reconsider);
  addEventListener("storage", ({ key }) => key === CREDENTIAL && reconsider());
  addEventListener("hashchange", () => enter().then(reconsider));

  for (let failures = 0; ; failures++) {
    let lockedOut = false;
    if (wanted()) {
      attempt = new AbortController();
      try {
        for await (const event of events(attempt)) {
          failures = 0;
          each(event);
        }
      } catch (error) {
        lockedOut = error instanceof LockedOut;
      }
      if (wanted()) setConnection(lockedOut ? "locked" : "lost");
    }
    await new Promise((resolve) => {
      resume = () => resolve(null);
      if (wanted() && !lockedOut) setTimeout(resume, Math.min(LONGEST_PAUSE, FIRST_PAUSE * 2 ** failures));
    });
  }
}

/**
 * @param {AbortController} attempt
 * @returns {AsyncGenerator<BrokerEvent>}
 */
async function* events(attempt) {
  const watch = () => setTimeout(() => attempt.abort(), LONGEST_SILENCE);
  let watchdog = watch();
  try {
    const { body } = await request("events", { signal: attempt.signal });
    const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
    let unfinished = "";
    for (let chunk = await reader?.read(); chunk && !chunk.done; chunk = await reader?.read()) {
      clearTimeout(watchdog);
      watchdog = watch();
      const lines = (unfinished + chunk.value).split("\n");
      unfinished = lines.pop() ?? "";
      for (const line of lines) if (line.startsWith("data:")) yield JSON.parse(line.slice("data:".length));
    }
  } finally {
    clearTimeout(watchdog);
    attempt.abort();
  }
}
