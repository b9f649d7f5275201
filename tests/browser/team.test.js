// Another machine's agents on the canvas, with a real server between two brokers.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { after, test } from "node:test";

import { World, eventually, launch, node } from "./world.js";

const browser = await launch();
after(() => browser.close());

/** `api` on laptop and `tester` on build, both shared. */
async function team(t) {
  const [laptop, build] = [await World.start(), await World.start()];
  const server = spawn("tests/nats-server", [laptop.path("server")], { stdio: ["ignore", "ignore", "pipe"] });
  t.after(async () => {
    server.kill();
    await once(server, "exit");
    await Promise.all([laptop.end(), build.end()]);
    assert.deepEqual(laptop.complaints, []);
  });
  let log = "";
  server.stderr.on("data", (text) => (log += text));
  await eventually(() => log.includes("Server is ready"));
  const url = `tls://localhost:${/client connections on 127.0.0.1:(\d+)/.exec(log)[1]}`;
  const env = { SYNAPSE_TEAM_CREDENTIALS: "first:first-password" };
  await laptop.cli(["team", "create", "--url", url, "--ca", "server/ca.pem", "--name", "laptop"], env);
  const { invitation } = await laptop.call("team-invite", { expires: "1h" });
  await build.cli(["team", "join", invitation, "--name", "build"], env);
  await laptop.agent("api", "acme-api");
  const tester = await build.agent("tester", "checks");
  await laptop.call("team-share", { agent: "api" });
  await build.call("team-share", { agent: "tester" });
  for (const world of [laptop, build]) {
    await eventually(async () => (await world.call("peers")).agents.filter(({ state }) => state === "idle").length, 2);
  }
  return { laptop, build, tester };
}

test("another machine asks in its own name, and its agent's panel offers only what can be done here", async (t) => {
  const { laptop, build, tester } = await team(t);
  const page = await laptop.open(browser);
  const panel = page.locator("#panel");
  await node(page, "tester@build").locator(".disc").click();
  await panel.getByText("over a link that the owner of build has approved").waitFor();
  assert.doesNotMatch(await panel.innerText(), /budget|rename|hand its work/i);

  tester.say("All green.");
  await tester.prompt();
  await build.link("tester", "api@laptop");
  await page.getByText("tester@build is asking").waitFor();
  await page.getByRole("button", { name: "Approve" }).click();
  await panel.getByText("All green.").waitFor();

  await laptop.call("subscribe", { agent: "api", from: "tester@build", on: ["ask"] });
  await panel.locator(".chip[data-wakes]").click();
  await panel.getByRole("button", { name: "Unlink" }).click();
  await page.getByRole("button", { name: "Undo" }).click();
  await page.getByText("once the owner of build approves. Its wakes must be set anew.").waitFor();

  await node(page, "owner@build").locator(".disc").click();
  await panel.getByText("The person at build.").waitFor();
});
