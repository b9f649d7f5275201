// Themes, motion, room and accessibility.

import assert from "node:assert/strict";
import { after, test } from "node:test";

import axe from "axe-core";

import { crowd, heldPush, trio } from "./scenes.js";
import { World, eventually, launch, node, offStage, overlaps, still } from "./world.js";

const browser = await launch();
after(() => browser.close());

async function seriousFindings(page) {
  await still(page);
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() => window.axe.run({ preload: false, resultTypes: ["violations"] }));
  const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  return serious.map(({ id, nodes }) => `${id}: ${nodes.map(({ html }) => html).join(" ")}`);
}

for (const colorScheme of ["light", "dark"]) {
  test(`axe-core finds nothing serious in any view of the ${colorScheme} theme`, async (t) => {
    const world = await World.of(t);
    const page = await world.open(browser, { colorScheme });
    assert.deepEqual(await seriousFindings(page), []);

    const cast = await trio(world);
    cast.api.say("A [link](https://example.com), `code`, and\n\n| a table |\n|---|\n| too |");
    await cast.api.call("send", { to: "operator,web", text: "Hello" });
    await cast.web.hook({ is: "end" });
    await heldPush(world, cast);
    await cast.api.call("claim", { paths: ["src"] });
    await cast.reviewer.edit("src/main.rs");
    const view = (name) => () => page.getByRole("button", { name }).click();
    const views = [
      [() => {}, ".approval"],
      [() => node(page, "api").locator(".disc").click(), ".markdown table"],
      [() => page.locator(".chip").click(), ".subscription"],
      [view("Digest"), ".project"],
      [view("Timeline"), ".wake"],
      [view("Inbox"), ".message"],
      [view("Limits"), ".budgets"],
      [() => page.getByLabel("Find an agent").fill("a"), "#matches strong"],
      [view("Controls"), "#help table"],
    ];
    for (const [open, sign] of views) {
      await open();
      await page.locator(sign).first().waitFor();
      assert.deepEqual(await seriousFindings(page), [], sign);
    }
  });
}

test("the theme follows the system until the button overrules it", async (t) => {
  const world = await World.of(t);
  const page = await world.open(browser, { colorScheme: "light" });
  const paper = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await paper();
  assert.equal(await page.locator("#theme").textContent(), "☾");
  await page.emulateMedia({ colorScheme: "dark" });
  await eventually(async () => (await paper()) !== light);
  await page.getByRole("button", { name: "Switch to the light theme" }).click();
  assert.equal(await paper(), light);
  await page.reload();
  assert.equal(await paper(), light);
});

test("with reduced motion nothing moves, and a working agent still has its tick", async (t) => {
  const world = await World.of(t);
  const { api } = await trio(world);
  const page = await world.open(browser, { reducedMotion: "reduce" });
  await api.prompt();
  await api.call("send", { to: "reviewer", text: "Ready" });
  await node(page, "reviewer").getByText("1").waitFor();
  await node(page, "api").locator(".tick").waitFor();
  assert.equal(await page.evaluate(() => document.getAnimations().length), 0);
});

for (const width of [1440, 800, 360]) {
  test(`40 agents with long names neither overlap nor are cut off, ${width} wide`, async (t) => {
    const world = await World.of(t);
    await crowd(world, 40, 36);
    const page = await world.open(browser, { viewport: { width, height: 800 } });
    assert.deepEqual(await overlaps(page, ".frame"), []);
    assert.deepEqual(await overlaps(page, ".label, .disc, .title, .flag"), []);
    assert.deepEqual(await overlaps(page, "#bar :is(h1, input, button)"), []);
    assert.deepEqual(await offStage(page, ".frame, .label"), []);

    await page.keyboard.type("/as-long-as");
    await page.keyboard.press("Enter");
    await page.getByText("No messages yet").waitFor();
    const spills = (elements) =>
      elements.filter((each) => each.scrollWidth > each.clientWidth + 1).map(({ outerHTML }) => outerHTML);
    assert.deepEqual(await page.locator("body, #bar, #panel, #panel .body, .label").evaluateAll(spills), []);
  });
}

for (const viewport of [
  { width: 1366, height: 680 },
  { width: 360, height: 640 },
]) {
  test(`an approval is whole on screen, and needs its last line in view, ${viewport.width} wide`, async (t) => {
    const world = await World.of(t);
    const cast = await trio(world);
    await heldPush(world, cast, `${"git status\n".repeat(13)}git push --force origin main`);
    for (const branch of "abcde") await cast.reviewer.run(`git push origin ${branch}`);
    const page = await world.open(browser, { viewport });
    const button = (name) => page.getByRole("button", { name });
    await page.getByText("1 of 6 waiting").waitFor();
    await button("Read on").waitFor();
    assert.ok(await button("Approve").isDisabled());
    const { y } = await page.locator("main").boundingBox();
    const bottoms = (all) => all.map((each) => each.getBoundingClientRect().bottom);
    assert.ok(Math.max(...(await page.locator("#attention button").evaluateAll(bottoms))) <= y && y < viewport.height);

    await button("Read on").click();
    await eventually(() => button("Approve").isEnabled());
    await page.keyboard.press("Home");
    await eventually(() => button("Approve").isDisabled());
    await button("Previous approval").click();
    await page.getByText("6 of 6 waiting").waitFor();
    await button("Approve").click();
    await page.getByText("1 of 5 waiting").waitFor();
    assert.equal((await cast.reviewer.run("git push origin e")).verdict, null);
  });
}

test("no badge covers an arrowhead, from whichever side it comes", async (t) => {
  const world = await World.of(t);
  const hub = await world.agent("hub", "wheel");
  const names = Array.from({ length: 16 }, (_, index) => `s${index}`);
  for (const name of names) {
    await world.agent(name, "wheel");
    await world.link(name, "hub");
  }
  await hub.prompt();
  await hub.call("claim", { paths: ["src"] });
  await world.call("send", { to: "hub", text: "Hello" });
  const place = ({ id, name }) => {
    const [radius, angle] = [name === "hub" ? 0 : 320, (names.indexOf(name) * Math.PI) / 8];
    return [id, { x: Math.round(radius * Math.cos(angle)), y: Math.round(radius * Math.sin(angle)) }];
  };
  await world.call("canvas/place", { places: Object.fromEntries((await world.snapshot()).agents.map(place)), by: "" });
  const page = await world.open(browser);
  await hub.hook({ is: "waiting" });
  for (const badge of [".flag", ".unread", ".claimed"]) await node(page, "hub").locator(badge).waitFor();
  await still(page);
  const pairs = await overlaps(page, ".arrow .head, .node :is(.flag, .unread, .claimed)");
  assert.deepEqual(
    pairs.filter((pair) => pair !== " / "),
    [],
  );
});
