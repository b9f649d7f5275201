// How far each arrow bows, chosen so that it passes the titles and the nodes that it has nothing to do with.

import { BEND, around, curve, footprint, overlap, union } from "./geometry.js";

/** @import {Box, Figure} from "./geometry.js" */

/** In order of preference. */
const BENDS = [BEND, 0.07, -BEND, 0.28, -0.07, -0.28, 0.4, -0.4];
/** Two arrows between the same nodes differ by at least this. */
const APART = 0.14;
const SAMPLE_EVERY = 16;
/** With more links than this, no choice of bends clears the nodes, and the search only costs time. */
const HOPELESS = 150;

/**
 * @param {Map<string, {from: string, to: string}>} links
 * @param {Map<string, Figure>} figures
 * @param {Box[]} titles
 * @returns {Map<string, number>} By link.
 */
export function routes(links, figures, titles) {
  const bends = new Map();
  /** @type {Map<string, number>} By the ends of the link that would come back. */
  const taken = new Map();
  const boxes = [...figures].map(([id, figure]) => ({ id, box: footprint(figure) }));
  boxes.push(...titles.map((box) => ({ id: "", box })));
  for (const [id, { from, to }] of links.size > HOPELESS ? [] : links) {
    const [start, end] = [figures.get(from), figures.get(to)];
    if (!start || !end) continue;
    const opposite = taken.get(`${from} ${to}`);
    let best = { bend: BEND, hits: Infinity };
    for (const bend of BENDS.filter((each) => opposite === undefined || Math.abs(each + opposite) >= APART)) {
      const spots = curve(start, end, bend)
        .points(SAMPLE_EVERY)
        .map((point) => around(point));
      const reach = union(spots);
      const nearby = boxes.filter((other) => other.id !== from && other.id !== to && overlap(other.box, reach));
      const hits = spots.filter((spot) => nearby.some(({ box }) => overlap(box, spot))).length;
      if (hits < best.hits) best = { bend, hits };
      if (hits === 0) break;
    }
    bends.set(id, best.bend);
    taken.set(`${to} ${from}`, best.bend);
  }
  return bends;
}
