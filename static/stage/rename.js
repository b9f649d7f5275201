// Renaming an agent where it stands.

import { rename } from "../actions.js";
import { h } from "../dom.js";
import { machineOf, nameOf } from "../model.js";
import { focusNode, nodeElement } from "./nodes.js";
import { reveal } from "./scene.js";

/** @param {string} id */
export function renameInPlace(id) {
  const node = nodeElement(id);
  if (!node || machineOf(id) || node.querySelector("input")) return;
  const input = h("input.rename", {
    value: nameOf(id),
    "aria-label": "New name",
    placeholder: "generated name",
    spellcheck: "false",
  });
  input.addEventListener("blur", () => setTimeout(() => document.activeElement !== input && input.remove()));
  input.addEventListener("keydown", async (event) => {
    if (event.isComposing || (event.key !== "Enter" && event.key !== "Escape")) return;
    event.preventDefault();
    // A name that is refused stays in the box, to be corrected.
    if ((event.key === "Escape" || (await rename(id, input.value))) && input.isConnected) focusNode(id);
  });
  node.append(input);
  input.focus({ preventScroll: true });
  input.select();
  reveal(id);
}
