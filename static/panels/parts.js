// What several views are made of.

import { h, setText } from "../dom.js";
import { amount, reason } from "../format.js";
import { model, on, onEvent, select } from "../model.js";
import { paced, painter } from "../pace.js";

/** @import {Child} from "../dom.js" */
/** @import {BrokerEvent, Spend} from "../wire.js" */

const BETWEEN_LOADS = 400;

/**
 * @param {string} title
 * @param {...Child} children
 */
export const section = (title, ...children) => h("section", {}, h("h3", {}, title), ...children);

/** @param {string} text */
export const hint = (text) => h("p.hint", {}, text);

/**
 * A name that leads to its agent, if that is on the canvas.
 * @param {string} name
 */
export function mention(name) {
  const id = model.named.get(name)?.id;
  if (!id) return h("strong", {}, name === "operator" ? "you" : name);
  return h("button.mention", { onclick: () => select({ kind: "agent", id }) }, name);
}

/**
 * @param {Spend} spent
 * @param {Spend} budget
 */
export function meters(spent, budget) {
  return /** @type {const} */ (["wakes", "tokens"]).map((unit) => {
    const bar = h("span");
    bar.style.width = `${budget[unit] ? Math.min(100, (100 * spent[unit]) / budget[unit]) : 100}%`;
    const figure = h("p", {}, h("strong", {}, amount(spent[unit])), ` of ${amount(budget[unit])} ${unit}`);
    return h("div.meter", {}, figure, h("div.gauge", {}, bar));
  });
}

/**
 * Draws now, and again whenever the model has changed.
 * @param {AbortSignal} signal
 * @param {() => void} draw
 */
export function keepDrawn(signal, draw) {
  on(["snapshot", "state"], painter(draw, signal), signal);
  draw();
}

/**
 * Loads now, and again after each event that `matters`. A failure is shown in `complaint`.
 * @param {AbortSignal} signal
 * @param {HTMLElement} complaint
 * @param {(event: BrokerEvent) => boolean} matters
 * @param {() => Promise<void>} load
 */
export function keepLoaded(signal, complaint, matters, load) {
  const reload = paced(BETWEEN_LOADS, async () => {
    if (signal.aborted) return;
    const failure = await load().then(() => "", reason);
    setText(complaint, failure);
  });
  const soon = painter(reload, signal);
  // A new name can be asked about only once the snapshot that has it is here.
  let renamed = false;
  on(["snapshot"], () => renamed && ((renamed = false), soon()), signal);
  onEvent((event) => {
    if (event.event === "renamed") renamed = true;
    else if (event.event === "connected" || matters(event)) soon();
  }, signal);
  reload();
  return reload;
}

/**
 * A form whose outcome, good or bad, is said under it.
 * @param {string} kind Its class.
 * @param {() => Promise<string>} submit
 * @param {...Child} children
 */
export function form(kind, submit, ...children) {
  const outcome = h("p.outcome", { role: "status" });
  let sending = Promise.resolve();
  /** @param {SubmitEvent} event */
  const onsubmit = (event) => {
    event.preventDefault();
    sending = sending.then(async () => {
      const [text, failed] = await submit().then(
        (done) => [done, ""],
        (error) => [reason(error), "failed"],
      );
      setText(outcome, text);
      outcome.toggleAttribute("data-failed", Boolean(failed));
    });
  };
  return h("form", { class: kind, onsubmit }, ...children, outcome);
}
