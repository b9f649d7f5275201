// Every input that the canvas's help lists, by pointer and by keyboard.

import assert from "node:assert/strict";
import { after, test } from "node:test";

import { crowd, trio } from "./scenes.js";
import { World, disc, drag, eventually, frame, launch, middle, node, offStage, overlaps, still } from "./world.js";

const browser = await launch();
after(() => browser.close());

async function begin(t) {
  const world = await World.of(t);
  const cast = await trio(world);
  return { world, ...cast, page: await world.open(browser) };
}

const places = async (world) =>
  Object.fromEntries((await world.snapshot()).agents.map(({ name, place }) => [name, place]));
const names = async (world) => Object.keys(await places(world));
const width = async (page) => (await node(page, "api").locator(".disc").boundingBox()).width;
const near = (a, b) => Math.hypot(a.x - b.x, a.y - b.y) < 3;

async function background(page) {
  const { x, y } = await page.locator("#stage").boundingBox();
  return { x: x + 8, y: y + 8 };
}

function onArrow(page) {
  return page.locator(".arrow .line").evaluate((path) => {
    const { x, y } = path.getPointAtLength(path.getTotalLength() / 2).matrixTransform(path.getScreenCTM());
    return { x, y };
  });
}

async function clickArrow(page) {
  const { x, y } = await onArrow(page);
  await page.mouse.click(x, y);
  await page.getByRole("heading", { name: "api → reviewer" }).waitFor();
}

test("dragging from a node's ring to another node links them, one way", async (t) => {
  const { world, page } = await begin(t);
  const ring = await node(page, "web").locator(".ring").boundingBox();
  const grip = { x: ring.x + 5, y: ring.y + ring.height / 2 };
  const before = await places(world);
  await drag(page, grip, await background(page));
  await drag(page, grip, await disc(page, "api"));
  await eventually(() => world.links(), ["api>reviewer", "web>api"]);
  await eventually(() => page.locator(".arrow").count(), 2);
  assert.deepEqual(await places(world), before);
});

test("a dragged node stays where it is dropped, through a reload and in another tab", async (t) => {
  const { world, page } = await begin(t);
  const [before, start] = [await places(world), await disc(page, "web")];
  const other = await page.context().newPage();
  await other.goto(world.url);
  await node(other, "web").locator(".disc").waitFor();

  await drag(page, start, { x: start.x + 60, y: start.y + 90 });
  assert.ok(near(await disc(page, "web"), { x: start.x + 60, y: start.y + 90 }));
  assert.ok(await page.locator("#panel").isHidden(), "a drag is no click");
  await eventually(async () => (await places(world)).web.y > before.web.y);

  const { x, y } = (await places(world)).web;
  await page.reload();
  for (const tab of [page, other]) {
    await eventually(() => node(tab, "web").evaluate(({ style }) => style.transform), `translate(${x}px, ${y}px)`);
  }
});

test("a dragged frame takes its project along, and other frames step aside", async (t) => {
  const world = await World.of(t);
  await crowd(world, 14, 0);
  const page = await world.open(browser);
  const before = await world.snapshot();
  const [start, goal] = [await middle(frame(page, "acme-api").locator(".title")), await middle(frame(page, "infra"))];
  await page.mouse.move(start.x, start.y);
  await page.mouse.down();
  for (let step = 1; step <= 8; step++) {
    await page.mouse.move(start.x + ((goal.x - start.x) * step) / 8, start.y + ((goal.y - start.y) * step) / 8);
    await still(page);
    assert.deepEqual(await overlaps(page, ".frame"), []);
  }
  await page.mouse.up();

  const shifts = async (project) =>
    (await world.snapshot()).agents.flatMap(({ frame, place }, index) => {
      const was = before.agents[index].place;
      return frame.endsWith(project) ? [`${place.x - was.x} ${place.y - was.y}`] : [];
    });
  await eventually(async () => !(await shifts("acme-api")).includes("0 0"));
  assert.equal(new Set(await shifts("acme-api")).size, 1);
  assert.ok(!(await shifts("infra")).includes("0 0"));
});

test("a click shows an agent's links, threads, conversation and budget, and can message it", async (t) => {
  const { world, page, api, web } = await begin(t);
  await world.link("web", "api", ["ask"]);
  await web.call("send", { to: "api", text: "Is `/orders` paged?", intent: "ask" });
  api.say("The limiter is **done**.");
  await node(page, "api").locator(".disc").click();

  const part = (title) => page.locator("#panel section").filter({ has: page.getByRole("heading", { name: title }) });
  await eventually(() => part("Reads").locator(".chip").allTextContents(), ["web wakes"]);
  assert.deepEqual(await part("Shares with").locator(".chip").allTextContents(), ["reviewer"]);
  assert.match(await part("Budget").textContent(), /0 of 100 wakes.*0 of 6M tokens/);
  assert.equal(await part("Latest conversation").locator(".markdown strong").textContent(), "done");
  await part("Threads").getByRole("button", { name: "Is /orders paged?" }).click();
  assert.equal(await part("Threads").locator(".message code").textContent(), "/orders");

  await page.getByLabel("Message", { exact: true }).fill("Thanks, ship it");
  await api.run("cargo test");
  await page.locator(".status").getByText("cargo test").waitFor();
  await page.getByRole("button", { name: "Send" }).click();
  await page.getByText("Sent to api").waitFor();
  const { messages } = await api.call("inbox", {});
  assert.deepEqual(
    messages.map(({ from, text }) => [from, text]),
    [["operator", "Thanks, ship it"]],
  );
});

test("a double-click or the panel renames, and an empty name restores the generated one", async (t) => {
  const { world, page } = await begin(t);
  const before = (await places(world)).web;
  const { x, y } = await disc(page, "web");
  await page.mouse.dblclick(x, y, { delay: 60 });
  await page.locator(".node input").fill("not a name");
  await page.keyboard.press("Enter");
  await page.getByText("can't be a name").waitFor();
  world.expectFailedRequests();
  await page.locator(".node input").fill("shop");
  await page.keyboard.press("Enter");
  await node(page, "shop").locator(".disc").waitFor();
  assert.deepEqual((await places(world)).shop, before);

  await page.getByRole("button", { name: "Rename" }).click();
  await page.locator("#panel").getByLabel("New name").fill("");
  await page.keyboard.press("Enter");
  await eventually(() => names(world), ["api", "reviewer", "storefront"]);
  await page.getByRole("heading", { name: /^storefront/ }).waitFor();
});

test("a link is removed by its × or by Backspace, and Undo brings back its subscription", async (t) => {
  const { world, page } = await begin(t);
  await world.call("subscribe", { agent: "reviewer", from: "api", on: ["warn"], paths: ["src/**"] });
  await page.locator(".arrow[data-wakes]").waitFor();
  const { x, y } = await onArrow(page);
  await page.mouse.move(x, y);
  await page.getByRole("button", { name: "Unlink api from reviewer" }).click();
  await eventually(() => world.links(), []);

  await page.getByRole("button", { name: "Undo" }).click();
  await eventually(
    async () => (await world.snapshot()).links.map(({ on, paths }) => [on, paths]),
    [[["warn"], ["src/**"]]],
  );
  await page.locator(".arrow[data-wakes]").waitFor();
  await clickArrow(page);
  await page.keyboard.press("Backspace");
  await eventually(() => world.links(), []);
  await page.locator("#panel").waitFor({ state: "hidden" });
});

test("a click on a link edits its subscription and shows its spend", async (t) => {
  const { world, page, api, reviewer } = await begin(t);
  await clickArrow(page);
  await page.getByRole("checkbox", { name: /^warn/ }).check();
  await page.getByLabel("Only about these paths").fill("src/**\n*.{md,txt}x");
  await page.keyboard.press("Backspace");
  await page.getByRole("button", { name: "Save" }).click();
  await page.locator(".arrow[data-wakes]").waitFor();
  const [{ on, paths }] = (await world.snapshot()).links;
  assert.deepEqual([on, paths], [["warn"], ["src/**", "*.{md,txt}"]]);

  await reviewer.prompt();
  await api.call("send", { to: "reviewer", text: "Careful", intent: "warn", ref: "src/a.rs" });
  await reviewer.endTurn();
  await page.locator(".arrow[data-live]").waitFor();
  await page.getByText("1 of 60 wakes").waitFor();

  await page.getByRole("checkbox", { name: /^warn/ }).uncheck();
  await page.getByLabel("Only about these paths").clear();
  await page.getByRole("button", { name: "Save" }).click();
  await eventually(async () => (await world.snapshot()).links[0].on, []);
});

test("scrolling zooms about the pointer, the background pans, and F or a double-click fits", async (t) => {
  const { page } = await begin(t);
  const [home, size, corner] = [await disc(page, "api"), await width(page), await background(page)];
  await page.mouse.move(home.x, home.y);
  await page.mouse.wheel(0, -200);
  await eventually(async () => (await width(page)) > size * 1.2);
  assert.ok(near(await disc(page, "api"), home));
  await page.keyboard.press("f");
  await eventually(async () => Math.abs((await width(page)) - size) < 0.1);

  await drag(page, corner, { x: corner.x + 700, y: corner.y + 300 });
  assert.ok(near(await disc(page, "api"), { x: home.x + 700, y: home.y + 300 }));
  assert.notDeepEqual(await offStage(page, ".frame"), []);
  await page.mouse.dblclick(corner.x, corner.y);
  await eventually(async () => near(await disc(page, "api"), home));
});

test("A arranges, and so does an overlap of frames", async (t) => {
  const { world, page } = await begin(t);
  const [arranged, start] = [await places(world), await disc(page, "api")];
  await drag(page, start, { x: start.x - 50, y: start.y + 200 });
  await eventually(async () => (await places(world)).api.y > arranged.api.y);
  await page.keyboard.press("a");
  await eventually(() => places(world), arranged);

  const web = (await world.snapshot()).agents.find(({ name }) => name === "web");
  await world.call("canvas/place", { places: { [web.id]: arranged.api } });
  await eventually(() => places(world), arranged);
  await eventually(() => overlaps(page, ".frame"), []);
});

test("search matches each word on its own, dims the rest, and jumps", async (t) => {
  const { page } = await begin(t);
  const options = () => page.locator("#matches strong").allTextContents();
  const bright = () => page.locator(".node:not([data-dimmed]) strong").allTextContents();
  for (const key of ["/", "Control+f", "Meta+f"]) {
    await page.keyboard.press(key);
    await page.keyboard.type("cdx api");
    await eventually(options, ["reviewer"]);
    await eventually(bright, ["reviewer"]);
    await page.keyboard.press("Escape");
    await eventually(bright, ["api", "reviewer", "web"]);
  }
  await page.keyboard.type("/zzz");
  await page.getByText("No agent matches").waitFor();
  await page.getByLabel("Find an agent").fill("acme");
  await eventually(options, ["api", "reviewer"]);
  for (const key of ["ArrowDown", "ArrowDown", "ArrowUp", "Enter"]) await page.keyboard.press(key);
  await page.getByRole("heading", { name: /^reviewer/ }).waitFor();
  await eventually(
    async () => Math.abs((await disc(page, "reviewer")).x - (await middle(page.locator("#stage"))).x) < 2,
  );
});

test("? shows the controls", async (t) => {
  const { page } = await begin(t);
  await page.keyboard.press("?");
  await page.getByRole("dialog", { name: "Controls" }).getByText("Drag from its ring").waitFor();
  await page.keyboard.press("Escape");
  await page.getByRole("dialog").waitFor({ state: "hidden" });
});

test("the keyboard alone moves, renames, links, subscribes, unlinks, pans and zooms", async (t) => {
  const { world, page } = await begin(t);
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  const tabTo = async (locator) => {
    await locator.waitFor();
    for (let tabs = 0; !(await locator.evaluate((element) => element === document.activeElement)); tabs++) {
      assert.ok(tabs < 60, `Tab never reaches ${locator}`);
      await press("Tab");
    }
  };
  const [before, home, size] = [await places(world), await disc(page, "api"), await width(page)];
  await press("ArrowLeft");
  await eventually(async () => (await disc(page, "api")).x > home.x);
  await press("-");
  await eventually(async () => (await width(page)) < size);

  await tabTo(frame(page, "acme-api").locator(".title"));
  await press("ArrowUp");
  await eventually(async () => (await places(world)).reviewer.y, before.reviewer.y - 20);
  await tabTo(node(page, "web").locator(".disc"));
  await press("Shift+ArrowDown");
  await eventually(async () => (await places(world)).web.y, before.web.y + 100);
  await press("F2", "w", "w", "w", "Enter");
  await node(page, "www").locator(".disc:focus").waitFor();

  await press("l", "ArrowDown", "Tab", "Enter");
  await eventually(() => world.links(), ["api>reviewer", "www>api"]);
  await tabTo(page.locator(".chip"));
  await press("Enter");
  await tabTo(page.getByRole("checkbox", { name: /^ask/ }));
  await press("Space");
  await tabTo(page.getByRole("button", { name: "Save" }));
  await press("Enter");
  await page.locator(".arrow[data-wakes]").waitFor();
  await press("Delete");
  await eventually(() => world.links(), ["api>reviewer"]);
});
