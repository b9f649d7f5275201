// Working together, as the canvas shows it: claims, collisions, commits, changes, handoffs and the digest.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { after, test } from "node:test";

import { heldPush, trio } from "./scenes.js";
import { World, eventually, launch, node } from "./world.js";

const browser = await launch();
after(() => browser.close());

/** The trio, with acme-api a repository that has one commit. */
async function begin(t) {
  const world = await World.of(t);
  for (const folder of ["bin", "acme-api"]) mkdirSync(world.path(folder));
  symlinkSync("/usr/bin/git", world.path("bin/git"));
  const identity = ["-c", "user.name=test", "-c", "user.email=test@example.test"];
  const git = (...args) => execFileSync("git", [...identity, ...args], { cwd: world.path("acme-api"), env: world.env });
  const write = (text) => writeFileSync(world.path("acme-api/limiter.rs"), text);
  git("init", "--quiet");
  write("let rate = 10;\n");
  git("add", ".");
  git("commit", "--message", "Begin");
  const cast = await trio(world);
  return { world, git, write, ...cast, page: await world.open(browser) };
}

test("claims and contested files show on the canvas and in the panel, until they are released", async (t) => {
  const { world, page, api, reviewer } = await begin(t);
  await api.call("claim", { paths: ["limiter.rs"], reason: "adding limits" });
  await eventually(() => node(page, "api").locator(".claimed").textContent(), "1");
  await reviewer.prompt();
  assert.ok((await reviewer.edit("limiter.rs")).verdict.block);

  await page.getByRole("button", { name: "Contested: limiter.rs" }).click();
  await page.getByText("reviewer was stopped from editing limiter.rs, which api had claimed").waitFor();
  await page.locator(".claims").getByText("adding limits").waitFor();
  await page.getByRole("button", { name: "Release limiter.rs" }).click();
  await page.locator(".contested").waitFor({ state: "detached" });
  await node(page, "api").locator(".claimed").waitFor({ state: "hidden" });
  assert.deepEqual((await world.call("claim")).claims, []);
});

test("a file that was contested by an edit is free when that turn ends", async (t) => {
  const { page, api, reviewer } = await begin(t);
  await Promise.all([api.prompt(), reviewer.prompt()]);
  await api.edit("limiter.rs");
  await reviewer.edit("limiter.rs");
  await page.locator(".contested").waitFor();
  await api.endTurn();
  await page.locator(".contested").waitFor({ state: "detached", timeout: 15_000 });
});

test("the panel shows an agent's changes, and hands its work off", async (t) => {
  const { page, write, api, reviewer } = await begin(t);
  write("let rate = 100;\n");
  await api.call("claim", { paths: ["limiter.rs"] });
  await node(page, "api").locator(".disc").click();
  await page.getByText("Changes in its working tree").click();
  await eventually(
    () => page.locator(".diff :is(.added, .removed)").allTextContents(),
    ["-let rate = 10;\n", "+let rate = 100;\n"],
  );

  await page.getByText("Hand its work to another agent").click();
  await page.getByLabel("Hand off to").selectOption({ label: "reviewer" });
  await page.getByLabel("Note").fill("It ran out of quota");
  await page.getByRole("button", { name: "Hand off" }).click();
  await page.getByText("Handed off to reviewer").waitFor();
  await eventually(() => node(page, "reviewer").locator(".claimed").textContent(), "1");
  const { messages } = await reviewer.call("inbox", {});
  assert.match(messages[0].text, /It ran out of quota[^]*let rate = 100/);
});

test("a link can wake on commits, and the digest tells what needs the person and what happened", async (t) => {
  const { world, page, git, write, api, reviewer, web } = await begin(t);
  await node(page, "api").locator(".disc").click();
  await page.locator(".chip").click();
  await page.getByRole("checkbox", { name: /^commit/ }).check();
  await page.getByRole("button", { name: "Save" }).click();
  await eventually(async () => (await world.snapshot()).links[0].on, ["commit"]);

  const tool = { name: "Bash", action: { kind: "command", command: "git commit -am 'Raise the rate'" } };
  await api.prompt();
  await api.hook({ is: "before_tool", ...tool });
  write("let rate = 100;\n");
  git("commit", "-am", "Raise the rate");
  await api.hook({ is: "after_tool", ...tool });
  await heldPush(world, { api, reviewer });
  await web.call("send", { to: "api", text: "Is it paged?", intent: "ask" });

  await page.getByRole("button", { name: "Digest" }).click();
  for (const line of [
    "reviewer waits for approval of git push origin main",
    "No answer from api to web: Is it paged?",
  ]) {
    await page.locator(".needs").getByText(line).waitFor();
  }
  const project = page.locator(".project", { hasText: "acme-api" });
  await project.getByText(/api committed \w{7} Raise the rate/).waitFor();
  await project.getByText("api woke reviewer").waitFor();
  await page.getByRole("button", { name: "Deny" }).click();
  await page.getByText("waits for approval").waitFor({ state: "detached" });
});
