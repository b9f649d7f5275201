// An agent's work: the files that it has claimed or that are contested, its changes, and handing it on.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { reason, shortPath, when } from "../format.js";
import { model, nameOf } from "../model.js";
import { attempt } from "../toast.js";
import { form, hint, keepDrawn, keepLoaded, mention, section } from "./parts.js";

/** @import {Claim, Collision} from "../wire.js" */

const CLAIMS_SHOWN = 20;
const OUTCOMES = {
  stopped: " was stopped from editing ",
  overridden: " went on to edit ",
  noted: " edited its own copy of ",
};

/**
 * @param {string} path
 * @param {string | null | undefined} folder
 */
const pathIn = (path, folder) =>
  folder && path.startsWith(`${folder}/`) ? path.slice(folder.length + 1) : shortPath(path);

/** @param {Collision} collision */
export function collision({ agent, other, path, claimed, outcome }) {
  const file = h("code", {}, pathIn(path, model.named.get(other)?.folder));
  const cause = claimed ? " had claimed" : " was editing";
  return h("p.collision", {}, mention(agent), OUTCOMES[outcome], file, ", which ", mention(other), cause);
}

/**
 * @param {AbortSignal} signal
 * @param {string} id
 */
export function files(signal, id) {
  const [contested, list, complaint] = [h("div"), h("ul.claims"), hint("")];
  const element = section("Claims and contested files", contested, list, complaint);

  /** @param {Claim} claim */
  const row = ({ path, reason: why, expires_at }) => {
    const release = () => attempt(call("release", { agent: nameOf(id), paths: [path] }));
    const shown = pathIn(path, model.agents.get(id)?.folder);
    const about = h(
      "span",
      {},
      h("code", {}, shown),
      hint([why, `until ${when(expires_at)}`].filter(Boolean).join(" · ")),
    );
    return h(
      "li.byline",
      {},
      about,
      h("button.quiet", { onclick: release, "aria-label": `Release ${shown}` }, "Release"),
    );
  };
  const load = async () => {
    const held = model.agents.get(id)?.claims ? (await call("claim")).claims : [];
    const own = held.filter(({ agent }) => agent === nameOf(id));
    const more = own.length - CLAIMS_SHOWN;
    fill(list, own, () => [...own.slice(0, CLAIMS_SHOWN).map(row), more > 0 && h("li.hint", {}, `and ${more} more`)]);
  };
  const reload = keepLoaded(signal, complaint, (event) => event.event === "claims" && event.agent === nameOf(id), load);

  let claims = model.agents.get(id)?.claims;
  keepDrawn(signal, () => {
    const own = model.snapshot?.contested.filter(({ agent, other }) => [agent, other].includes(nameOf(id))) ?? [];
    fill(contested, own, () => own.map(collision));
    // A claim that expires makes no event, only a smaller count.
    if (claims !== (claims = model.agents.get(id)?.claims)) reload();
    element.hidden = !own.length && !claims;
  });
  return element;
}

/** @param {string} line */
function diffLine(line) {
  const kind = /^(diff |\+\+\+ |--- )/.test(line) ? "file" : { "+": "added", "-": "removed" }[line[0]];
  return h("span", { class: kind }, `${line}\n`);
}

/**
 * Read only on request, since it runs git.
 * @param {string} id
 */
export function changes(id) {
  const diff = h("pre.diff");
  const load = async () => {
    if (!element.open) return;
    diff.replaceChildren("Reading its working tree…");
    const text = await call("read", { agent: nameOf(id), changes: true }).then(
      (read) => read.changes ?? read.note,
      reason,
    );
    diff.replaceChildren(...(text ?? "").trimEnd().split("\n").map(diffLine));
  };
  const element = h("details.fold", { ontoggle: load }, h("summary", {}, "Changes in its working tree"), diff);
  return element;
}

/**
 * @param {AbortSignal} signal
 * @param {string} id
 */
export function handoff(signal, id) {
  const heir = h("select", { "aria-label": "Hand off to", required: true });
  const note = h("textarea", { rows: 2, "aria-label": "Note", placeholder: "A note, if it needs one" });
  let requestId = crypto.randomUUID();
  const send = async () => {
    if (!heir.value) return "Handed off.";
    const parameters = { from: nameOf(id), to: nameOf(heir.value), note: note.value || null, request_id: requestId };
    const { receipts, notes } = await call("handoff", parameters);
    heir.value = note.value = "";
    return [...receipts.map(({ to, outlook }) => `Handed off to ${to}: ${outlook}`), ...notes].join(" ");
  };
  const about = hint(
    "The other agent gets the task, the latest conversation, the change, open threads and the claims.",
  );
  const editor = form("handoff", send, about, note, h("div.row", {}, heir, h("button", {}, "Hand off")));
  editor.addEventListener("input", () => (requestId = crypto.randomUUID()));
  keepDrawn(signal, () => {
    const others = [...model.agents.keys()].filter((other) => other !== id);
    fill(heir, others.map(nameOf), () => [
      h("option", { value: "" }, "To…"),
      ...others.map((other) => h("option", { value: other, selected: other === heir.value }, nameOf(other))),
    ]);
  });
  return h("details.fold", {}, h("summary", {}, "Hand its work to another agent"), editor);
}
