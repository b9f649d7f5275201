// Usage: tests/sandbox node tests/browser/bench.js [--quick]
//
// The canvas with 100 agents and 300 links: what a drag and a load cost, and how soon a change is on screen.

import { setTimeout as sleep } from "node:timers/promises";

import { crowd } from "./scenes.js";
import { World, disc, frame, launch, middle } from "./world.js";

const SAMPLES = process.argv.includes("--quick") ? 5 : 60;

const browser = await launch();
const world = await World.start();
const agents = await crowd(world, 100, 300);
const page = await world.open(browser, { viewport: { width: 1440, height: 860 }, reducedMotion: "no-preference" });
const devtools = await page.context().newCDPSession(page);
await devtools.send("Performance.enable", { timeDomain: "threadTicks" });

const nextFrame = () => page.evaluate(() => new Promise(requestAnimationFrame));

async function scriptTime() {
  const { metrics } = await devtools.send("Performance.getMetrics");
  return 1000 * metrics.find(({ name }) => name === "ScriptDuration").value;
}

/** The browser's own count of time in script, for each move of the pointer and the frame that draws it. */
async function dragging({ x, y }) {
  const times = [];
  await page.mouse.move(x, y);
  await page.mouse.down();
  for (let step = 1; step <= SAMPLES; step++) {
    const before = await scriptTime();
    await page.mouse.move(x + 8 * step, y + 4 * step);
    await nextFrame();
    times.push((await scriptTime()) - before);
  }
  await page.keyboard.press("Escape");
  await page.mouse.up();
  await sleep(500);
  return times;
}

/** From just before the request to the broker, until the page has painted the frame that shows the change. */
async function showing(change) {
  const times = [];
  for (let sample = 0; sample < SAMPLES; sample++) {
    const { act, selector, count } = change(sample);
    await page.evaluate(
      ([selector, count]) => {
        window.shown = new Promise((resolve) => {
          const observer = new MutationObserver(() => {
            if (document.querySelectorAll(selector).length !== count) return;
            observer.disconnect();
            // Drawing happens within a frame, so the next task begins once that frame is painted.
            setTimeout(() => resolve(Date.now()));
          });
          observer.observe(document.body, { subtree: true, childList: true, attributes: true });
        });
      },
      [selector, count],
    );
    const began = Date.now();
    await act();
    times.push((await page.evaluate(() => window.shown)) - began);
    await sleep(150);
  }
  return times;
}

/** From the start of a reload, by the page's own clock, until every link is in the page. */
async function loading() {
  const times = [];
  for (let sample = 0; sample < SAMPLES / 5; sample++) {
    await page.reload({ waitUntil: "commit" });
    const drawn = await page.waitForFunction(
      () => document.querySelectorAll(".arrow").length >= 300 && performance.now(),
    );
    times.push(await drawn.jsonValue());
  }
  return times;
}

const [first, far] = [agents[0], agents[50]];
const stateChange = (sample) => ({
  act: () => first.hook({ is: "before_tool", name: "Bash", action: { kind: "command", command: `step ${sample}` } }),
  selector: `.disc[title="Bash: step ${sample}"]`,
  count: 1,
});
const linkChange = (sample) => ({
  act: () => world.call(sample % 2 ? "unlink" : "link", { from: first.name, agent: far.name, out: true }),
  selector: ".arrow",
  count: sample % 2 ? 300 : 301,
});

const rows = [
  ["Script a frame, dragging a node", 8, await dragging(await disc(page, first.name))],
  ["Script a frame, dragging a project", 8, await dragging(await middle(frame(page, "acme-api").locator(".title")))],
  ["A change of state on screen", 100, await showing(stateChange)],
  ["A new or removed link on screen", 100, await showing(linkChange)],
  ["Loading the page", null, await loading()],
];
console.log("| 100 agents, 300 links | Median | 95th percentile | Goal |\n|---|---|---|---|");
for (const [name, goal, times] of rows) {
  const at = (part) => `${times.toSorted((a, b) => a - b)[Math.floor(part * times.length)].toFixed(1)} ms`;
  console.log(`| ${name} | ${at(0.5)} | ${at(0.95)} | ${goal ? `${goal} ms` : ""} |`);
}
await world.end();
await browser.close();
