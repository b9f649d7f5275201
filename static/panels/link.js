// One link: what may wake its reader, and what that has cost.

import { link as addLink, subscribe, unlink } from "../actions.js";
import { fill, h } from "../dom.js";
import { limit, linkId, machineOf, model, nameOf, select } from "../model.js";
import { form, hint, keepDrawn, mention, meters, section } from "./parts.js";

/** @import {Link} from "../wire.js" */
/** @import {View} from "./panel.js" */

/** @type {Record<string, string | undefined>} */
const KINDS = {
  ask: "a question",
  request: "a task to do",
  warn: "a warning",
  commit: "a new commit",
  reply: "the first answer to its own ask or request",
};

/** @param {string} id */
function subscription(id) {
  const boxes = (model.snapshot?.kinds ?? []).map((kind) => h("input", { type: "checkbox", value: kind }));
  const paths = h("textarea", { rows: 2, placeholder: "src/api/**", spellcheck: "false" });
  const save = async () => {
    const link = model.links.get(id);
    const on = boxes.filter((box) => box.checked).map((box) => box.value);
    const globs = paths.value
      .split("\n")
      .map((line) => line.trim())
      .filter(Boolean);
    if (!on.length && globs.length)
      throw new Error("Paths narrow a subscription, so choose a kind too, or clear them.");
    return link ? (await subscribe(link, on, globs)).done : "";
  };
  const element = form(
    "subscription",
    save,
    ...boxes.map((box) => h("label.choice", {}, box, h("strong", {}, box.value), h("small", {}, KINDS[box.value]))),
    h(
      "label.field",
      {},
      h("span", {}, "Only about these paths ", h("small", {}, "one glob a line; none means any")),
      paths,
    ),
    h("button.primary", {}, "Save"),
  );

  let stored = "";
  /** @param {Link} link An edit in progress gives way only to a change in the broker. */
  const draw = (link) => {
    if (stored === (stored = JSON.stringify([link.on, link.paths]))) return;
    for (const box of boxes) box.checked = link.on.includes(box.value);
    paths.value = link.paths.join("\n");
  };
  return { element, draw };
}

/**
 * @param {AbortSignal} signal
 * @param {string} id
 * @returns {View}
 */
export function linkView(signal, id) {
  const [title, meaning, spend, actions] = [h("span"), h("section"), h("div.meters"), h("section.row")];
  const editor = subscription(id);

  keepDrawn(signal, () => {
    const link = model.links.get(id);
    if (!link) return;
    const [from, to] = [nameOf(link.from), nameOf(link.to)];
    const back = linkId({ from: link.to, to: link.from });
    const most = { wakes: limit("wakes.per_link"), tokens: limit("tokens.per_link") };
    fill(title, [from, to], () => [`${from} → ${to}`]);
    fill(meaning, [from, to, link.on], () => [
      h("p", {}, mention(to), " gets the conversation of ", mention(from), " with each prompt."),
      !link.on.length && hint("Nothing over this link starts a turn."),
    ]);
    fill(spend, [link.spent, most], () => meters(link.spent, most));
    fill(actions, model.links.has(back), () => [
      model.links.has(back)
        ? h(
            "button",
            { "data-key": "back", onclick: () => select({ kind: "link", id: back }) },
            "See the other direction",
          )
        : h("button", { "data-key": "back", onclick: () => addLink(link.to, link.from) }, "Link the other way too"),
      h("button", { onclick: () => unlink(id) }, "Unlink"),
    ]);
    editor.draw(link);
  });

  const machine = machineOf(model.links.get(id)?.to ?? "");
  const wakes = machine
    ? [section("Wakes on", hint(`The owner of ${machine} decides that, and the spend is counted there.`))]
    : [section("Wakes on", editor.element), section("Spend, last 24 hours", spend)];
  return { title, body: [meaning, ...wakes, actions] };
}
