// A real broker in a scratch home, made-up agents that speak through its hook route, and a browser on its canvas.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { appendFileSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual, promisify } from "node:util";

import { chromium } from "playwright-core";

export const binary = resolve(process.env.SYNAPSE_BIN ?? "target/release/synapse");

/** Only a failure waits this long. */
export const DEADLINE = 30_000;

export function launch() {
  assert.ok(process.env.SYNAPSE_SANDBOX, "run this under tests/sandbox");
  return chromium.launch({ executablePath: "/usr/bin/chromium", args: ["--disable-gpu"] });
}

/** Resolves once `probe` gives `expected`. */
export async function eventually(probe, expected = true) {
  const end = Date.now() + DEADLINE;
  for (;;) {
    const found = await probe();
    if (isDeepStrictEqual(found, expected)) return;
    if (Date.now() > end) assert.deepEqual(found, expected, `${probe} gave ${JSON.stringify(found)}`);
    await sleep(40);
  }
}

export class World {
  home = realpathSync(mkdtempSync(join(tmpdir(), "synapse-canvas-")));
  /** No host's program is on this PATH, and no browser. */
  env = { HOME: this.home, PATH: join(this.home, "bin"), SYNAPSE_PORT: "0", SYNAPSE_PROCESS_ROOT: String(process.pid) };
  /** What pages have logged as errors, and any request that left the broker's origin. */
  complaints = [];
  #contexts = [];

  static async start() {
    const world = new World();
    world.url = JSON.parse(await world.cli(["broker", "start", "--json"])).url;
    return world;
  }

  /** A world that ends with the test, which fails if a page has complained. */
  static async of(test) {
    const world = await World.start();
    test.after(async () => {
      await world.end();
      assert.deepEqual(world.complaints, []);
    });
    return world;
  }

  async end() {
    await Promise.all(this.#contexts.map((context) => context.close()));
    await this.cli(["broker", "stop"]);
    rmSync(this.home, { recursive: true });
  }

  path = (...parts) => join(this.home, ...parts);

  token = (file = "operator-token") => readFileSync(this.path(".synapse", file), "utf8");

  async cli(args, env = {}) {
    return (await promisify(execFile)(binary, args, { cwd: this.home, env: { ...this.env, ...env } })).stdout;
  }

  post(verb, body, token, caller = {}) {
    const headers = { authorization: `Bearer ${token}`, "synapse-caller": encodeURIComponent(JSON.stringify(caller)) };
    return fetch(`${this.url}/v1/${verb}`, { method: "POST", headers, body: JSON.stringify(body) });
  }

  /** As the operator, unless a caller is given. */
  async call(verb, body = {}, caller = undefined) {
    const response = await this.post(verb, body, this.token(caller ? "token" : "operator-token"), caller);
    const reply = await response.json();
    assert.ok(response.ok, `${verb}: ${reply.error}`);
    return reply;
  }

  snapshot = () => this.call("canvas/snapshot");

  /** Lets `to` read `from`, and be woken by the kinds in `on`. */
  async link(from, to, on = []) {
    await this.call("link", { from, agent: to, out: true });
    if (on.length) await this.call("subscribe", { agent: to, from, on });
  }

  /** Each as `from>to`. */
  async links() {
    const { agents } = await this.call("peers", { all: true });
    return agents.flatMap(({ name, shares }) => shares.map((reader) => `${name}>${reader}`));
  }

  async agent(name, project, host = "claude") {
    const agent = new Agent(this, name, this.path(project), host);
    await agent.hook({ is: "start", cause: "new" });
    return agent;
  }

  async context(browser, options = {}) {
    const context = await browser.newContext({
      viewport: { width: 1280, height: 800 },
      reducedMotion: "reduce",
      ...options,
    });
    this.#contexts.push(context);
    context.setDefaultTimeout(DEADLINE);
    context.on("console", (message) => message.type() === "error" && this.complaints.push(message.text()));
    context.on("weberror", (error) => this.complaints.push(error.error().stack));
    context.on("request", (request) => request.url().startsWith(`${this.url}/`) || this.complaints.push(request.url()));
    return context;
  }

  /** Forgives the browser's own reports of requests that the test has made fail. */
  expectFailedRequests() {
    this.complaints = this.complaints.filter((text) => !text.startsWith("Failed to load resource"));
  }

  invitation = async () => JSON.parse(await this.cli(["ui", "--no-open", "--json"])).url;

  /** A page on the canvas, once it is live and every agent has a place. */
  async open(browser, options) {
    const page = await (await this.context(browser, options)).newPage();
    await page.goto(await this.invitation());
    await page.locator("body[data-connection=live]").waitFor();
    await eventually(async () => (await this.snapshot()).agents.every(({ place }) => place));
    await still(page);
    return page;
  }
}

class Agent {
  constructor(world, name, folder, host) {
    mkdirSync(folder, { recursive: true });
    const mark = { host, session: randomUUID(), folder };
    Object.assign(this, { world, folder, mark, transcript: world.path(`${mark.session}.jsonl`) });
    this.caller = { name, cwd: folder, marks: [mark] };
  }

  call = (verb, body) => this.world.call(verb, body, this.caller);

  async hook(moment) {
    const session = { ...this.mark, fresh: true };
    const answer = await this.call("hook", { session, moment, cwd: this.folder, transcript: this.transcript });
    if (answer.lease) await this.call("confirm", { lease: answer.lease });
    return answer;
  }

  prompt = () => this.hook({ is: "prompt", by: "person" });

  /** Mail that is due a wake prolongs the turn. */
  endTurn = () => this.hook({ is: "turn_end", can_continue: true });

  async use(name, action) {
    const answer = await this.hook({ is: "before_tool", name, action });
    if (!answer.verdict) await this.hook({ is: "after_tool", name, action });
    return answer;
  }

  run = (command) => this.use("Bash", { kind: "command", command });

  edit = (path) => this.use("Edit", { kind: "edit", paths: [path] });

  /** Adds a reply to its transcript, in Claude Code's format. */
  say(text, tokens = 0) {
    const message = { id: randomUUID(), content: [{ type: "text", text }], usage: { output_tokens: tokens } };
    appendFileSync(this.transcript, `${JSON.stringify({ type: "assistant", timestamp: new Date(), message })}\n`);
  }
}

export const node = (page, name) => page.locator(".node").filter({ has: page.getByText(name, { exact: true }) });

export const frame = (page, label) => page.locator(".frame").filter({ has: page.getByText(label, { exact: true }) });

export async function middle(locator) {
  const { x, y, width, height } = await locator.boundingBox();
  return { x: x + width / 2, y: y + height / 2 };
}

export const disc = (page, name) => middle(node(page, name).locator(".disc"));

export async function drag(page, from, to) {
  await page.mouse.move(from.x, from.y);
  await page.mouse.down();
  await page.mouse.move(to.x, to.y, { steps: 6 });
  await page.mouse.up();
  await still(page);
}

/** Resolves once the stage has stayed as it is for some frames. */
export function still(page) {
  return page.locator("#world").evaluate(async (world) => {
    const look = () => [world, ...world.querySelectorAll(".node")].map(({ style }) => style.transform).join();
    for (let calm = 0, last; calm < 4;) {
      await new Promise(world.ownerDocument.defaultView.requestAnimationFrame);
      calm = last === (last = look()) ? calm + 1 : 0;
    }
  });
}

/** The texts of those pairs of the elements that overlap on screen. */
export function overlaps(page, selector) {
  return page.locator(selector).evaluateAll((elements) =>
    elements.flatMap((first, index) =>
      elements.slice(0, index).flatMap((second) => {
        const [a, b] = [first.getBoundingClientRect(), second.getBoundingClientRect()];
        const meet = a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
        return meet ? [`${first.textContent} / ${second.textContent}`] : [];
      }),
    ),
  );
}

/** The texts of those of the elements that are not wholly on the stage. */
export function offStage(page, selector) {
  return page.locator(selector).evaluateAll((elements) =>
    elements.flatMap((element) => {
      const [box, stage] = [element, element.closest("#stage")].map((each) => each.getBoundingClientRect());
      const inside =
        box.left >= stage.left && box.right <= stage.right && box.top >= stage.top && box.bottom <= stage.bottom;
      return inside ? [] : [element.textContent];
    }),
  );
}
