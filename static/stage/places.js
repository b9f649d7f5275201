// Where each node stands, and the moves that change it. The broker remembers them.

import { call } from "../api.js";
import { model } from "../model.js";
import { glide } from "../pace.js";
import { attempt } from "../toast.js";
import { between } from "./geometry.js";
import { admit, anyOverlap, arrange, frameOf, stepAside } from "./layout.js";

/** @import {BrokerEvent, Point} from "../wire.js" */
/** @import {Size} from "./geometry.js" */
/** @import {Block, Places} from "./layout.js" */

const THIS_PAGE = crypto.randomUUID();

/** @type {Places} Where nodes belong. */
export const places = new Map();
/** @type {Places} Where those that are on their way there are drawn. */
const passing = new Map();
/** @type {Map<string, Size>} Of nodes' labels, by id. */
export const labelSizes = new Map();
/** @type {Map<string, number>} Of frames' titles, by key. */
export const titleWidths = new Map();

let changed = () => {};
let stopGliding = () => {};
let held = false;
/** Moves come as events. Only a page that may have missed some takes a snapshot's places over its own. */
let outdated = true;
/** @type {unknown} The snapshot from before it missed them. */
let stale = null;
/** Saves go one by one, so that the last move is the one that stays. */
let saving = Promise.resolve();

/** @param {() => void} listener */
export function onMove(listener) {
  changed = listener;
}

export const isHeld = () => held;

/** @returns {Places} */
export const drawnPlaces = () => (passing.size ? new Map([...places, ...passing]) : places);

/**
 * @param {string} id
 * @param {Places} [among]
 */
export function figureOf(id, among = places) {
  const [place, size] = [among.get(id), labelSizes.get(id)];
  return place && size ? { x: place.x, y: place.y, width: size.width, height: size.height } : null;
}

/** @returns {Map<string, Block>} By frame. */
export function blocks() {
  const member = (/** @type {string} */ id) => ({ id, width: 0, height: 0, ...labelSizes.get(id) });
  const frames = [...model.frames.values()];
  return new Map(
    frames.map(({ key, members }) => [key, { titleWidth: titleWidths.get(key) ?? 0, members: members.map(member) }]),
  );
}

export const frameBoxes = () => [...blocks().values()].flatMap((block) => frameOf(block, places) ?? []);

function distrust() {
  [outdated, stale] = [true, model.snapshot];
}

/** @param {Iterable<string>} ids */
function save(ids) {
  const body = Object.fromEntries([...ids].map((id) => [id, places.get(id)]));
  saving = saving.then(async () => {
    if (!(await attempt(call("canvas/place", { places: body, by: THIS_PAGE })))) distrust();
  });
}

/**
 * @param {string} id
 * @param {Point} place
 */
const put = (id, { x, y }) => places.set(id, { x: Math.round(x), y: Math.round(y) });

/** @param {Places} targets */
function glideTo(targets) {
  const from = new Map(drawnPlaces());
  stopGliding();
  targets.forEach((place, id) => put(id, place));
  stopGliding = glide((progress) => {
    passing.clear();
    for (const [id, place] of progress < 1 ? places : [])
      passing.set(id, between(from.get(id) ?? place, place, progress));
    changed();
  });
}

/** @param {BrokerEvent} event */
export function followMoves(event) {
  if (event.event === "connected") distrust();
  if (event.event === "moved" && event.by !== THIS_PAGE) glideTo(new Map(Object.entries(event.places)));
}

/** @param {Size} view */
export function rearrange(view) {
  if (held || !model.agents.size) return;
  glideTo(arrange([...blocks().values()], [...model.links.values()], view));
  save(model.agents.keys());
}

/**
 * Gives every agent a place, and arranges them all if frames overlap. Returns whether it did that.
 * @param {Size} view
 */
export function settle(view) {
  const trustSnapshot = outdated && model.snapshot !== stale;
  if (trustSnapshot) outdated = false;
  for (const id of places.keys()) if (!model.agents.has(id)) places.delete(id);
  for (const { id, place } of model.agents.values()) if (place && (trustSnapshot || !places.has(id))) put(id, place);

  const all = [...blocks().values()];
  const found = places.size ? admit(all, places, view) : arrange(all, [...model.links.values()], view);
  found.forEach((place, id) => put(id, place));
  const crowded = !held && anyOverlap(frameBoxes());
  if (crowded) rearrange(view);
  else if (found.size) save(found.keys());
  return crowded;
}

/**
 * Starts moving some nodes of one frame. Other frames step aside, and come back if it moves away again.
 * @param {string[]} ids
 */
export function beginMove(ids) {
  stopGliding();
  passing.clear();
  held = true;
  const origins = new Map(places);
  const all = [...blocks().values()];
  const own = all.find((block) => block.members.some(({ id }) => id === ids[0]));
  const others = all.flatMap((block) => {
    const box = block !== own && frameOf(block, origins);
    return box ? [{ box, ids: block.members.map(({ id }) => id) }] : [];
  });

  /** @type {(some: string[], by: Point) => void} */
  const shift = (some, by) => {
    for (const id of some) {
      const origin = origins.get(id);
      if (origin) put(id, { x: origin.x + by.x, y: origin.y + by.y });
    }
  };
  return {
    /** @param {Point} by How far from where they began. */
    to(by) {
      shift(ids, by);
      const frame = own && frameOf(own, places);
      const shifts = frame
        ? stepAside(
            frame,
            others.map(({ box }) => box),
          )
        : [];
      shifts.forEach((step, index) => shift(others[index].ids, step));
      changed();
    },
    drop() {
      held = false;
      const moved = [...places].filter(([id, { x, y }]) => x !== origins.get(id)?.x || y !== origins.get(id)?.y);
      if (moved.length) save(moved.map(([id]) => id));
      changed();
    },
    cancel() {
      held = false;
      glideTo(origins);
    },
  };
}
