// Quiet hours and budgets, which the broker keeps in config.toml.

import { call } from "../api.js";
import { notifyButton } from "../approvals.js";
import { h } from "../dom.js";
import { model } from "../model.js";
import { form, hint, keepDrawn, section } from "./parts.js";

/** @import {View} from "./panel.js" */

const QUIET = "wakes.quiet_hours";
const SCOPES = {
  per_day: "All agents, a day",
  per_agent: "An agent, a day",
  per_link: "A link, a day",
  per_chain: "A chain",
};

/** @typedef {{name: string, read(): number | string | null, write(value: number | string | null): void}} Field */

/**
 * @param {string} name
 * @param {string} label
 */
function number(name, label) {
  const input = h("input", {
    inputmode: "numeric",
    required: true,
    pattern: "[\\d,_ ]*\\d[\\d,_ ]*",
    "aria-label": label,
  });
  /** @type {Field} */
  const field = {
    name,
    read: () => Number(input.value.replace(/\D/g, "")),
    write: (value) => (input.value = Number(value).toLocaleString("en")),
  };
  return { input, field };
}

function quietHours() {
  const enabled = h("input", { type: "checkbox" });
  const from = h("input", { type: "time", value: "22:00", required: true, "aria-label": "Quiet from" });
  const until = h("input", { type: "time", value: "07:00", required: true, "aria-label": "Quiet until" });
  const follow = () => (from.disabled = until.disabled = !enabled.checked);
  enabled.addEventListener("change", follow);
  /** @type {Field} */
  const field = {
    name: QUIET,
    read: () => (enabled.checked ? `${from.value}-${until.value}` : null),
    write(value) {
      enabled.checked = value !== null;
      if (value !== null) [from.value, until.value] = String(value).split("-");
      follow();
    },
  };
  const element = section(
    "Quiet hours",
    h("label.choice", {}, enabled, h("strong", {}, "Wake nobody"), h("small", {}, "mail waits, and wakes afterwards")),
    h("div.row.hours", {}, from, "to", until),
  );
  return { element, field };
}

/**
 * @param {AbortSignal} signal
 * @returns {View}
 */
export function limitsView(signal) {
  const quiet = quietHours();
  const fields = [quiet.field];
  /** @type {(name: string, label: string) => HTMLElement} */
  const cell = (name, label) => {
    const { input, field } = number(name, label);
    fields.push(field);
    return h("td", {}, input);
  };
  /** @type {(label: string, ...cells: HTMLElement[]) => HTMLElement} */
  const row = (label, ...cells) => h("tr", {}, h("th", { scope: "row" }, label), cells);
  const budgets = h(
    "table.budgets",
    {},
    h("tr", {}, h("td"), h("th", { scope: "col" }, "Wakes"), h("th", { scope: "col" }, "Tokens")),
    Object.entries(SCOPES).map(([key, label]) =>
      row(label, cell(`wakes.${key}`, `Wakes: ${label}`), cell(`tokens.${key}`, `Tokens: ${label}`)),
    ),
    row("An agent, a minute", cell("wakes.per_minute", "Wakes: An agent, a minute"), h("td")),
    row("Depth of a chain", cell("wakes.chain_depth", "Depth of a chain"), h("td")),
  );

  /** @type {Map<string, number | string | null>} */
  const stored = new Map();
  keepDrawn(signal, () => {
    for (const { name, write } of fields) {
      const value = model.snapshot?.limits[name];
      if (value === undefined || value === stored.get(name)) continue;
      stored.set(name, value);
      write(value);
    }
  });
  // Only what was changed is written, so the rest goes on following Synapse's defaults.
  const save = async () => {
    const changes = fields
      .filter(({ name, read }) => read() !== stored.get(name))
      .map(({ name, read }) => [name, read()]);
    return changes.length
      ? (await call("canvas/limits", { limits: Object.fromEntries(changes) })).done
      : "Nothing has changed.";
  };

  const days = hint("A day is the last 24 hours. Only turns that Synapse starts count, never your own.");
  const editor = form(
    "limits",
    save,
    quiet.element,
    section("Budgets", budgets, days),
    h("div.row", {}, h("button.primary", {}, "Save"), notifyButton()),
  );
  return { title: "Limits", body: [editor] };
}
