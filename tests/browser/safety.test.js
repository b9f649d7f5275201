// Who gets into the canvas, and what an agent's text can do there.

import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { get } from "node:http";
import { after, test } from "node:test";

import { heldPush, trio } from "./scenes.js";
import { World, eventually, launch, node } from "./world.js";

const browser = await launch();
after(() => browser.close());

const LOCKED = "Open this page from a terminal";

/** Puts a program that writes its arguments down in the opener's place. Returns what it has been given. */
function recordOpenings(world, program = "xdg-open") {
  const record = world.path(`${program}.record`);
  mkdirSync(world.path("bin"), { recursive: true });
  writeFileSync(world.path("bin", program), `#!/bin/sh\necho "$1"\necho "$1 $DISPLAY" >> ${record}\n`, { mode: 0o700 });
  return () => (existsSync(record) ? readFileSync(record, "utf8").trim().split("\n") : []);
}

test("a code works once, leaves the address, and a reload or bookmark keeps working", async (t) => {
  const world = await World.of(t);
  const invitation = await world.invitation();
  const [context, stranger] = [await world.context(browser), await (await world.context(browser)).newPage()];
  const page = await context.newPage();
  await page.goto(invitation);
  await page.getByText("No agents yet").waitFor();
  assert.equal(page.url(), `${world.url}/`);
  assert.deepEqual(await context.cookies(), []);
  const stored = await page.evaluate(() => JSON.stringify(localStorage));
  assert.ok(stored.includes("page_") && !stored.includes(world.token()) && !stored.includes(world.token("token")));

  await page.reload();
  await page.getByText("No agents yet").waitFor();
  const bookmark = await context.newPage();
  await bookmark.goto(world.url);
  await bookmark.getByText("No agents yet").waitFor();

  await stranger.goto(invitation);
  await stranger.getByText(LOCKED).waitFor();
  world.expectFailedRequests();
});

test("rotating the tokens locks the page out and spoils open codes, and a new code lets it in again", async (t) => {
  const world = await World.of(t);
  const page = await world.open(browser);
  const unused = await world.invitation();
  await world.cli(["token", "rotate"]);
  await page.getByText(LOCKED).waitFor();

  const entered = await world.post("canvas/enter", { code: unused.split("=")[1] });
  assert.equal((await world.post("status", {}, (await entered.json()).credential)).status, 401);
  await page.goto(await world.invitation());
  await page.locator("body[data-connection=live]").waitFor();
  world.expectFailedRequests();
});

test("from a terminal, ui opens the browser, or says that it could not", async (t) => {
  const world = await World.of(t);
  assert.match(await world.cli(["ui"]), /No browser opened.*\n.*\nhttp:.*#code=/);
  const opened = recordOpenings(world);
  assert.match(await world.cli(["ui", "--no-open"]), /#code=/);
  assert.match(await world.cli(["ui"]), /Opened the canvas/);
  await eventually(() => opened().length, 1);
});

test("from inside a host, ui opens the browser and never shows the code", async (t) => {
  const world = await World.of(t);
  const [opened, hijacked] = [recordOpenings(world), recordOpenings(world, "chosen-by-agent")];
  const api = await world.agent("api", "acme-api", "codex");
  const inside = { CODEX_THREAD_ID: api.mark.session, DISPLAY: ":7", BROWSER: "chosen-by-agent" };
  for (const flags of [["--no-open"], ["--no-open", "--json"], [], ["--json"]]) {
    const output = await world.cli(["ui", ...flags], inside);
    assert.ok(output.includes(world.url) && !/code=|[0-9a-f]{32}/.test(output), output);
  }
  for (const token of [world.token("token"), world.token()]) {
    const reply = await (await world.post("ui", { open: false }, token, api.caller)).json();
    assert.deepEqual([reply.url, reply.admits], [`${world.url}/`, false]);
  }
  await eventually(() => opened().length, 2);
  assert.deepEqual(hijacked(), []);

  const [address, display] = opened()[0].split(" ");
  assert.equal(display, ":7");
  const page = await (await world.context(browser)).newPage();
  await page.goto(address);
  await node(page, "api").locator(".disc").waitFor();
});

test("only the page's files are served without a token, and only to this origin", async (t) => {
  const world = await World.of(t);
  const api = await world.agent("api", "acme-api");
  const fetchRaw = (path, headers) =>
    new Promise((resolve, reject) =>
      get(world.url, { path, headers }, (response) => resolve(response.resume())).on("error", reject),
    );
  for (const path of ["/", "/static/main.js", "/static/inter.ttf"]) {
    const { statusCode, headers } = await fetchRaw(path);
    assert.equal(statusCode, 200);
    assert.match(headers["content-security-policy"], /^default-src 'none'/);
    assert.doesNotMatch(headers["content-security-policy"], /unsafe|\*|http|data:/);
    assert.equal((await fetchRaw(path, { host: "example.test" })).statusCode, 403);
    assert.equal((await fetchRaw(path, { origin: "http://example.test" })).statusCode, 403);
  }
  assert.equal((await fetchRaw("/static/../Cargo.toml")).statusCode, 404);
  for (const path of ["/v1/events", "/v1/peers", "/elsewhere"]) assert.equal((await fetchRaw(path)).statusCode, 401);

  const calls = { snapshot: {}, place: { places: {} }, limits: { limits: {} }, markdown: { texts: [] } };
  for (const [verb, body] of Object.entries(calls)) {
    assert.equal((await world.post(`canvas/${verb}`, body, `page_0.${"0".repeat(64)}`)).status, 401);
    assert.equal((await world.post(`canvas/${verb}`, body, world.token("token"), api.caller)).status, 403);
  }
  assert.equal((await world.post("ui", {}, "none")).status, 401);
  assert.equal((await world.post("canvas/enter", { code: "" })).status, 401);
});

test("hostile text stays text", async (t) => {
  const world = await World.of(t);
  const markup = "<img src=x onerror=window.ran=1><b>bold";
  // A request for this would be a complaint, since it is another origin. It is the test's own broker.
  const elsewhere = world.url.replace("127.0.0.1", "localhost");
  const markdown = `${markup} <script>window.ran=1</script>\n\n![pixel](${elsewhere}/pixel.png) [go](javascript:window.ran=1)`;
  const cast = await trio(world);
  const hostile = await world.agent("hostile", markup);
  await world.link("hostile", "web");
  await world.call("subscribe", { agent: "web", from: "hostile", on: ["warn"], paths: [markup] });
  await hostile.call("claim", { paths: [markup], reason: markup });
  await hostile.run(markup);
  hostile.say(markdown);
  await hostile.call("send", { to: "operator", text: markdown, ref: markup });
  await heldPush(world, cast, `git push origin main # ${markup} \u202egnp.exe`);
  await cast.reviewer.edit(markup);
  const page = await world.open(browser);

  const showsAsText = async (selector) => {
    await page.locator(selector).getByText(markup).first().waitFor();
    assert.equal(await page.locator("body :is(img, b, script, iframe, [onerror], a[href^=javascript])").count(), 0);
  };
  await showsAsText(".frame");
  await showsAsText(".approval");
  assert.ok(!(await page.locator(".approval pre").textContent()).includes("\u202e"));
  await page.keyboard.type("/hostile");
  await showsAsText("#matches");
  await page.keyboard.press("Enter");
  for (const part of [".status", "dl", ".claims", ".conversation", ".threads"]) await showsAsText(part);
  await page.locator(".conversation").getByRole("link", { name: "image: pixel" }).waitFor();
  await page.locator(".thread > button").first().click();
  await showsAsText(".message .markdown");
  await page.locator(".chip").click();
  assert.equal(await page.getByLabel("Only about these paths").inputValue(), markup);
  await page.getByRole("button", { name: "Inbox" }).click();
  await showsAsText(".message .deed");
  await page.getByRole("button", { name: "Digest" }).click();
  await showsAsText(".doer");
  await page.getByRole("button", { name: "Timeline" }).click();
  await page.locator(".wake summary").click();
  await showsAsText(".wake");
  assert.equal(await page.evaluate(() => window.ran), undefined);
});
