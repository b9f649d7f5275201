// Building elements. Every string becomes a text node, so no agent's text can become markup.

import { harmless } from "./format.js";

/** @typedef {Node | string | number | false | null | undefined} Child */

/**
 * @template Tag
 * @typedef {Tag extends keyof HTMLElementTagNameMap ? HTMLElementTagNameMap[Tag] : never} ElementFor
 */

/**
 * `h("button.quiet", {onclick}, "Save")`. An attribute that is false or null is left out.
 * @template {string} Spec
 * @param {Spec} spec A tag, then any classes.
 * @param {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} [attributes]
 * @param {...(Child | Child[])} children
 * @returns {ElementFor<Spec extends `${infer Tag}.${string}` ? Tag : Spec>}
 */
export function h(spec, attributes = {}, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else setAttribute(element, name, value);
  }
  element.append(...nodes(children.flat()));
  return /** @type {any} */ (element);
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} [attributes]
 * @param {...(Node | string)} children
 */
export function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) setAttribute(element, name, value);
  element.append(...children);
  return element;
}

/** @param {Child[]} children */
function nodes(children) {
  const present = children.filter((child) => child || child === 0);
  return present.map((child) => (child instanceof Node ? child : harmless(String(child))));
}

/** @param {string} id An element that index.html has. */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * @param {Event} event
 * @param {string} selector
 * @returns {HTMLElement | null}
 */
export const within = ({ target }, selector) => (target instanceof Element ? target.closest(selector) : null);

/**
 * Touches the element only if the value differs, which spares the browser a new layout.
 * @param {Element} element
 * @param {string} name
 * @param {string | number | boolean | null | undefined} value
 */
export function setAttribute(element, name, value) {
  const text = value === true ? "" : value || value === 0 || value === "" ? String(value) : null;
  if (element.getAttribute(name) === text) return;
  if (text === null) element.removeAttribute(name);
  else element.setAttribute(name, text);
}

/**
 * Returns whether the text changed.
 * @param {Element} element
 * @param {string} text
 */
export function setText(element, text) {
  const shown = harmless(text);
  if (element.textContent === shown) return false;
  element.textContent = shown;
  return true;
}

/** @type {WeakMap<Element, string>} */
const filledFrom = new WeakMap();

/**
 * Rebuilds the element's children only if `data` has changed. Among children with a `data-key`, what was
 * focused or unfolded stays so.
 * @param {Element} element
 * @param {unknown} data
 * @param {() => Child[]} build
 */
export function fill(element, data, build) {
  const source = JSON.stringify(data);
  if (filledFrom.get(element) === source) return;
  filledFrom.set(element, source);
  const keyed = () => /** @type {HTMLElement[]} */ ([...element.querySelectorAll("[data-key]")]);
  const focused = keyed().find((child) => child === document.activeElement)?.dataset.key;
  const unfolded = keyed().flatMap((child) => (child.hasAttribute("open") ? [child.dataset.key] : []));
  element.replaceChildren(...nodes(build()));
  for (const child of keyed()) {
    if (unfolded.includes(child.dataset.key)) child.setAttribute("open", "");
    if (child.dataset.key === focused) child.focus({ preventScroll: true });
  }
}

/**
 * Gives `views` one entry for each key of `wanted`, and `parent` each one's element.
 * @template Item
 * @template {{element: Element}} View
 * @param {Element} parent
 * @param {Map<string, View>} views
 * @param {Map<string, Item>} wanted
 * @param {(key: string, item: Item) => View} create
 * @param {(view: View, item: Item) => void} update
 */
export function mirror(parent, views, wanted, create, update) {
  for (const [key, view] of views) {
    if (wanted.has(key)) continue;
    view.element.remove();
    views.delete(key);
  }
  for (const [key, item] of wanted) {
    const view = views.get(key) ?? create(key, item);
    if (!views.has(key)) parent.append(view.element);
    views.set(key, view);
    update(view, item);
  }
}
