// `synapse demo`, from its first line to its last file.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { after, test } from "node:test";

import { World, binary, eventually, launch, node } from "./world.js";

const browser = await launch();
after(() => browser.close());

/** The story takes a quarter of a minute to reach its gate. */
const STORY = { timeout: 120_000 };

const isServing = (url) => fetch(url).then(Boolean, () => false);

test("the demo works, links, messages, wakes and hits a gate, apart from all that is the user's", async (t) => {
  const user = await World.of(t);
  await user.agent("mine", "secret-project");
  for (const folder of ["tmp", "bin"]) mkdirSync(user.path(folder));
  for (const host of ["claude", "codex"]) {
    writeFileSync(user.path("bin", host), `#!/bin/sh\n: > ${user.path("host-ran")}\n`, { mode: 0o700 });
  }
  const before = [readdirSync(user.home), await user.call("peers", { all: true })];

  const env = { ...user.env, SYNAPSE_PORT: "", SYNAPSE_HOME: user.path(".synapse"), TMPDIR: user.path("tmp") };
  const demo = spawn(binary, ["demo", "--no-open", "--json"], { env, stdio: ["ignore", "pipe", "inherit"] });
  t.after(() => demo.kill());
  const { url } = JSON.parse((await once(createInterface(demo.stdout), "line"))[0]);
  assert.equal(new URL(url).port, "4848");

  const page = await browser.newPage({ reducedMotion: "reduce" });
  const errors = [];
  page.on("pageerror", (error) => errors.push(error));
  await page.goto(url);
  await page.locator(".node[data-state=working] .disc").first().waitFor(STORY);
  assert.deepEqual(await page.locator(".frame").allTextContents(), ["acme-api", "handbook", "infra", "storefront"]);
  assert.equal(await node(page, "mine").count(), 0);
  await page.getByRole("button", { name: "Timeline" }).click();
  await page.getByRole("button", { name: "Approve" }).click(STORY);
  for (const wake of ["api woke reviewer", "reviewer woke tester", "tester woke release", "you woke release"]) {
    await page
      .locator(".wake", { hasText: new RegExp(`${wake}[1-9]`) })
      .first()
      .waitFor(STORY);
  }
  await node(page, "release").locator(".disc").click();
  await page.locator(".conversation").getByText("Pushed.").first().waitFor(STORY);
  assert.deepEqual(errors, []);
  await page.close();

  demo.kill("SIGINT");
  assert.deepEqual(await once(demo, "exit"), [0, null]);
  assert.deepEqual(readdirSync(user.path("tmp")), []);
  await eventually(() => isServing(url), false);
  assert.ok(!existsSync(user.path("host-ran")));
  assert.deepEqual([readdirSync(user.home), await user.call("peers", { all: true })], before);
});

test("a demo that is killed outright leaves no broker and no folder", async (t) => {
  const user = await World.of(t);
  mkdirSync(user.path("tmp"));
  const env = { ...user.env, TMPDIR: user.path("tmp") };
  const demo = spawn(binary, ["demo", "--no-open", "--json"], { env, stdio: ["ignore", "pipe", "inherit"] });
  const { url } = JSON.parse((await once(createInterface(demo.stdout), "line"))[0]);
  demo.kill("SIGKILL");
  await eventually(() => readdirSync(user.path("tmp")), []);
  await eventually(() => isServing(url), false);
});
