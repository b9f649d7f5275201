// What the canvas shows as things happen, and how the person stays in control.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { after, test } from "node:test";

import { heldPush, trio } from "./scenes.js";
import { World, eventually, frame, launch, node, offStage, overlaps, still } from "./world.js";

const browser = await launch();
after(() => browser.close());

const stateOf = (page, name) => node(page, name).getAttribute("data-state");
const motions = (page, name) =>
  node(page, name).evaluate((element) =>
    element
      .getAnimations({ subtree: true })
      .flatMap((each) => each.animationName ?? [])
      .sort(),
  );

test("an empty canvas says what to do, and then shows agents, states, mail and links as they come", async (t) => {
  const world = await World.of(t);
  const page = await world.open(browser, { reducedMotion: "no-preference" });
  await page.locator("#empty").getByText("synapse setup").waitFor();

  const { api, web } = await trio(world);
  await page.locator("#empty").waitFor({ state: "hidden" });
  await eventually(
    () => page.locator(".label").allTextContents(),
    ["apiClaude Code", "reviewerCodex", "webClaude Code"],
  );
  await eventually(() => motions(page, "api"), ["breathe"]);
  await api.prompt();
  await eventually(() => motions(page, "api"), ["orbit", "pulse"]);
  await api.hook({ is: "waiting" });
  await node(page, "api").getByText("needs you").waitFor();
  await web.hook({ is: "end" });
  await eventually(() => stateOf(page, "web"), "offline");

  // A packet lasts a second, which a busy machine could miss.
  await page.locator("#packets").evaluate((layer) => {
    new MutationObserver(([{ addedNodes }]) => (window.packet ??= addedNodes[0].style.offsetPath)).observe(layer, {
      childList: true,
    });
  });
  await api.call("send", { to: "reviewer", text: "Ready" });
  await eventually(() => node(page, "reviewer").locator(".unread").textContent(), "1");
  assert.match(await page.evaluate(() => window.packet), /^path\(/);
  await page.locator(".packet").waitFor({ state: "detached" });

  const dashes = () => page.locator(".arrow .line").evaluate((line) => getComputedStyle(line).strokeDasharray);
  assert.notEqual(await dashes(), "none");
  await world.call("subscribe", { agent: "reviewer", from: "api", on: ["ask"] });
  await eventually(dashes, "none");
});

test("agents that arrive one by one never overlap, and a project keeps its shading", async (t) => {
  const world = await World.of(t);
  const page = await world.open(browser);
  const shading = (label) => frame(page, label).locator(".swatch").getAttribute("data-shading");
  const projects = ["m", "z", "m", "a", "z", "m", "m", "b", "a", "m"];
  const first = {};
  for (const [index, project] of projects.entries()) {
    await world.agent(`agent-with-a-long-name-${index}`, project);
    await eventually(() => page.locator(".node").count(), index + 1);
    await still(page);
    first[project] ??= await shading(project);
    assert.deepEqual(
      [...(await overlaps(page, ".frame")), ...(await overlaps(page, ".label")), ...(await offStage(page, ".frame"))],
      [],
    );
  }
  assert.equal(new Set(Object.values(first)).size, 4);
  await world.call("unregister", { agent: "agent-with-a-long-name-7" });
  await frame(page, "b").waitFor({ state: "detached" });
  await world.agent("newcomer", "c");
  await frame(page, "c").waitFor();
  await world.agent("returner", "b");
  for (const [project, was] of Object.entries(first)) assert.equal(await shading(project), was);
});

test("a gated action is denied, then approved, from the top of the page, with a notification", async (t) => {
  const world = await World.of(t);
  const cast = await trio(world);
  const page = await world.open(browser);
  await page.evaluate(() => {
    window.notified = [];
    window.Notification = class extends EventTarget {
      static permission = "granted";
      constructor(title, { body }) {
        super();
        window.notified.push(`${title}: ${body}`);
      }
      close() {}
    };
  });
  assert.ok((await heldPush(world, cast)).verdict.block);
  await page.locator(".approval").getByText("git push origin main").waitFor();
  assert.deepEqual(await page.evaluate(() => window.notified), ["reviewer needs your approval: git push origin main"]);
  assert.equal(await page.title(), "(1) Synapse");
  await eventually(() => stateOf(page, "reviewer"), "waiting");

  await page.getByRole("button", { name: "Deny" }).click();
  await page.locator(".approval").waitFor({ state: "detached" });
  assert.ok((await cast.reviewer.run("git push origin main")).verdict.block);
  await page.getByRole("button", { name: "Approve" }).click();
  await page.locator(".approval").waitFor({ state: "detached" });
  assert.equal((await cast.reviewer.run("git push origin main")).verdict, null);
});

test("a host's own dialog names the terminal to go to", async (t) => {
  const world = await World.of(t);
  const { api, web } = await trio(world);
  const page = await world.open(browser);
  await api.call("send", { to: "web", text: "Push it", intent: "request" });
  await web.hook({ is: "prompt", by: "machine" });
  assert.ok((await web.run("git push")).verdict.ask);
  await page.getByText("Answer in its Claude Code terminal, in ~/storefront").waitFor();
  assert.equal(await page.getByRole("button", { name: "Approve" }).count(), 0);
});

test("the timeline says who woke whom, why, what each did and what it cost", async (t) => {
  const world = await World.of(t);
  const { api, web, reviewer } = await trio(world);
  await world.link("api", "web", ["request"]);
  await world.link("web", "reviewer", ["ask"]);
  const page = await world.open(browser);
  await page.getByRole("button", { name: "Timeline" }).click();
  await page.getByText("Nobody has been woken yet").waitFor();

  await Promise.all([web.prompt(), reviewer.prompt()]);
  await api.call("send", { to: "web", text: "Honour Retry-After", intent: "request" });
  await web.endTurn();
  await web.edit("client.ts");
  web.say("Done", 12_000);
  await web.call("send", { to: "reviewer", text: "Is this right?", intent: "ask" });
  await web.endTurn();
  await reviewer.endTurn();

  await eventually(
    () => page.locator(".wake > .byline").allTextContents(),
    ["api woke web12k tokens", "web woke reviewer0 tokens"],
  );
  assert.match(await page.locator(".chain h3").textContent(), /2 wakes · 12k tokens/);
  const first = page.locator(".wake").first();
  assert.match(await first.textContent(), /Honour Retry-After.*subscription to request/);
  await first.getByText("1 tool call, 1 file changed").click();
  await first.getByText("~/storefront/client.ts").waitFor();
  await page.getByRole("img", { name: "12k tokens in the last 24 hours, of a budget of 10M" }).waitFor();
});

test("the pause switch holds every wake, and follows the CLI", async (t) => {
  const world = await World.of(t);
  const page = await world.open(browser);
  await page.getByRole("switch", { name: "Pause all" }).click();
  await page.getByText("Nothing is woken for now").waitFor();
  assert.match((await world.call("status")).held, /pause/);
  await world.cli(["resume"]);
  await page.getByRole("switch", { checked: false }).waitFor();
});

test("quiet hours and budgets are saved in config.toml, checked first and with its comments kept", async (t) => {
  const world = await World.of(t);
  const config = world.path(".synapse/config.toml");
  const original = "# mine\n[wakes]\nper_day = 50 # careful\n";
  writeFileSync(config, original);
  const page = await world.open(browser);
  await page.getByRole("button", { name: "Limits" }).click();
  assert.equal(await page.getByLabel("Wakes: All agents").inputValue(), "50");

  await page.getByLabel("Wakes: All agents").fill("70");
  await page.getByLabel("Wakes: An agent, a minute").fill("0");
  await page.getByRole("button", { name: "Save" }).click();
  await page.getByText("0 is not between 1 and").waitFor();
  world.expectFailedRequests();
  assert.equal(readFileSync(config, "utf8"), original);

  await page.getByLabel("Wakes: An agent, a minute").fill("6");
  await page.getByLabel("Wake nobody").check();
  await page.getByLabel("Quiet until").fill("22:00");
  await page.getByRole("button", { name: "Save" }).click();
  await page.getByText(/Nothing is woken for now.*quiet/).waitFor();
  assert.equal(readFileSync(config, "utf8"), '# mine\n[wakes]\nper_day = 70 # careful\nquiet_hours = "22:00-22:00"\n');

  await page.getByLabel("Wake nobody").uncheck();
  await page.getByRole("button", { name: "Save" }).click();
  await eventually(async () => (await world.call("status")).held, null);
});

test("mail to the operator is counted, and read in the inbox", async (t) => {
  const world = await World.of(t);
  const { api } = await trio(world);
  const page = await world.open(browser);
  await api.call("send", { to: "operator", text: "The build is green" });
  await page.getByRole("button", { name: "Inbox 1" }).click();
  await page.locator("#panel").getByText("The build is green").waitFor();
  await page.locator("#unread").waitFor({ state: "hidden" });
});

test("a lost connection is shown, and the page recovers when the broker is back", async (t) => {
  const world = await World.of(t);
  const { api } = await trio(world);
  const page = await world.open(browser);
  const kill = async () => process.kill((await world.call("broker/status")).pid, "SIGKILL");
  for (const [name, end] of Object.entries({ stopped: () => world.cli(["broker", "stop"]), killed: kill })) {
    await end();
    await page.getByText("Connection lost").waitFor();
    await world.cli(["status"], { SYNAPSE_AGENT: name });
    await node(page, name).locator(".disc").waitFor();
    await page.getByText("Connection lost").waitFor({ state: "detached" });
  }
  await api.prompt();
  await eventually(() => stateOf(page, "api"), "working");
  world.expectFailedRequests();
});

test("changes of state cost no request", async (t) => {
  const world = await World.of(t);
  const { api } = await trio(world);
  const page = await world.open(browser);
  let requests = 0;
  page.on("request", () => requests++);
  for (let call = 0; call < 40; call++) await api.run(`step ${call}`);
  await node(page, "api").getByTitle("Bash: step 39").waitFor();
  // The page also looks by the clock, three times a minute.
  assert.ok(requests <= 3, `${requests} requests`);
});

test("a hidden tab draws nothing, and catches up when it is shown", async (t) => {
  const world = await World.of(t);
  const cast = await trio(world);
  const page = await world.open(browser, { reducedMotion: "no-preference" });
  await page.keyboard.press("t");
  await page.getByText("Nobody has been woken yet").waitFor();
  await still(page);
  // A headless browser never hides a tab, so the page is told that it has.
  const setHidden = (value) => {
    Object.defineProperty(document, "hidden", { value, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
  };
  await page.evaluate(setHidden, true);
  await still(page);
  await page.evaluate(() => {
    const request = window.requestAnimationFrame;
    window.drawn = 0;
    window.requestAnimationFrame = (draw) => (window.drawn++, request(draw));
    const everything = { subtree: true, childList: true, attributes: true, characterData: true };
    new MutationObserver(() => window.drawn++).observe(document.body, everything);
  });
  await world.agent("latecomer", "infra");
  await heldPush(world, cast);
  await eventually(() => page.title(), "(1) Synapse");
  assert.equal(await page.evaluate(() => window.drawn), 0);

  await page.evaluate(setHidden, false);
  await node(page, "latecomer").locator(".disc").waitFor();
  await page.locator(".wake").waitFor();
});
