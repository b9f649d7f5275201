// The only place where text becomes elements, and only text that the broker has just sanitised.

import { call } from "../api.js";
import { h } from "../dom.js";
import { harmless } from "../format.js";

// Where the browser knows trusted types, the content security policy allows no other way to set HTML.
const policy = /** @type {any} */ (window).trustedTypes?.createPolicy("markdown", { createHTML: String });

/**
 * Resolves to a function that makes the element for the text at an index.
 * @param {string[]} texts
 */
export async function markdown(texts) {
  const { html } = texts.length ? await call("canvas/markdown", { texts: texts.map(harmless) }) : { html: [] };
  return (/** @type {number} */ index) => {
    const element = h("div.markdown");
    element.innerHTML = policy?.createHTML(html[index]) ?? html[index];
    return element;
  };
}
