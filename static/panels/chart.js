// The last 24 hours' tokens: a bar for each hour, and their running total against the budget.

import { svg } from "../dom.js";
import { amount, count, when } from "../format.js";

/** @import {Hour} from "../wire.js" */

const [WIDTH, HEIGHT] = [360, 112];
const [TOP, BOTTOM] = [18, HEIGHT - 18];

/**
 * @param {Hour[]} hours
 * @param {number} budget
 */
export function chart(hours, budget) {
  const total = hours.reduce((sum, hour) => sum + hour.tokens, 0);
  const step = WIDTH / hours.length;
  /** @param {number} tokens */
  const level = (tokens) => BOTTOM - ((BOTTOM - TOP) * tokens) / Math.max(budget, total, 1);

  let sum = 0;
  const climb = hours.map((hour, index) => `L${(index + 1) * step} ${level((sum += hour.tokens))}`).join("");
  const bars = hours.flatMap((hour, index) => {
    if (!hour.wakes) return [];
    const height = Math.max(2, BOTTOM - level(hour.tokens));
    const title = svg(
      "title",
      {},
      `From ${when(hour.from)}: ${count(hour.wakes, "wake")}, ${count(hour.tokens, "token")}`,
    );
    return svg("rect", { x: index * step + 2, y: BOTTOM - height, width: step - 4, height, rx: 1 }, title);
  });
  /** @type {(x: number, y: number, anchor: string, words: string) => Element} */
  const text = (x, y, anchor, words) => svg("text", { x, y, "text-anchor": anchor }, words);

  const label = `${count(total, "token")} in the last 24 hours, of a budget of ${amount(budget)}`;
  return svg(
    "svg",
    { class: "chart", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": label },
    svg("path", { class: "budget", d: `M0 ${level(budget)}H${WIDTH}` }),
    text(0, level(budget) - 6, "start", `budget, ${count(budget, "token")}`),
    ...bars,
    svg("path", { class: "total", d: `M0 ${BOTTOM}${climb}` }),
    svg("circle", { cx: WIDTH, cy: level(total), r: 3 }),
    text(0, HEIGHT - 3, "start", "24 h ago"),
    text(WIDTH / 2, HEIGHT - 3, "middle", "12 h"),
    text(WIDTH, HEIGHT - 3, "end", "now"),
  );
}
