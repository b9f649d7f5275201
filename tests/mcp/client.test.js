// The official MCP client against `synapse mcp`. Run it with `npm test`.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { test } from "node:test";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const binary = resolve(process.env.SYNAPSE_BIN ?? "target/release/synapse");

/** A scratch home in which Synapse sees no process but this test's. */
function machine() {
  const home = mkdtempSync(join(tmpdir(), "synapse-mcp-"));
  const cwd = join(home, "project");
  mkdirSync(cwd);
  const env = {
    HOME: home,
    PATH: "/usr/bin:/bin",
    SYNAPSE_PORT: "0",
    SYNAPSE_PROCESS_ROOT: String(process.pid),
  };
  const as = (agent) => ({ cwd, env: agent ? { ...env, SYNAPSE_AGENT: agent } : env });
  const cli = (agent) => (...args) => execFileSync(binary, args, { ...as(agent), encoding: "utf8" });
  return { home, cwd, as, cli };
}

test("every tool can be listed and called", { timeout: 120_000 }, async (t) => {
  const { home, cwd, as, cli } = machine();
  const operator = cli();
  const web = cli("web");
  const client = new Client({ name: "synapse-test", version: "1.0.0" });
  t.after(async () => {
    await client.close();
    operator("broker", "stop");
    rmSync(home, { recursive: true });
  });
  web("status");
  await client.connect(new StdioClientTransport({ command: binary, args: ["mcp"], ...as("api") }));

  const { tools } = await client.listTools();
  const called = new Set();
  const attempt = async (verb, parameters = {}) => {
    called.add(`synapse_${verb}`);
    const result = await client.callTool({ name: `synapse_${verb}`, arguments: parameters });
    return { failed: result.isError, text: result.content.map((block) => block.text).join("\n") };
  };
  const call = async (verb, parameters) => {
    const { failed, text } = await attempt(verb, parameters);
    assert.ok(!failed, `synapse_${verb} failed: ${text}`);
    return text;
  };
  const listed = (...flags) =>
    JSON.parse(operator("peers", "--json", ...flags)).agents.map((agent) => agent.name);

  await t.test("the server describes itself and its tools", () => {
    assert.equal(client.getServerVersion().name, "synapse");
    assert.ok(client.getInstructions());
    for (const tool of tools) {
      assert.ok(tool.description, `${tool.name} has no description`);
      assert.ok(tool.annotations, `${tool.name} has no annotations`);
    }
  });

  await t.test("status and peers", async () => {
    assert.match(await call("status"), /\bapi\b/);
    assert.match(await call("peers", { all: true }), /\bweb\b/);
  });

  await t.test("send", async () => {
    await call("send", { to: "web", text: "The schema is frozen." });
    assert.match(web("inbox"), /The schema is frozen\./);

    const misaddressed = await attempt("send", { to: "wbe", text: "Hello?" });
    assert.ok(misaddressed.failed);
    assert.match(misaddressed.text, /wbe/);
  });

  await t.test("inbox, reply, threads and search", async () => {
    const sent = JSON.parse(web("send", "api", "Which port?", "--intent", "ask", "--json"));
    assert.match(await call("inbox"), /Which port\?/);

    await call("reply", { message: sent.message, text: "Port 8443." });
    assert.match(web("inbox"), /Port 8443\./);
    assert.match(await call("threads", { id: sent.thread }), /Which port\?[^]*Port 8443\./);
    assert.match(await call("search", { words: "schema" }), /frozen/);
  });

  await t.test("link, read, subscribe, unsubscribe and unlink", async () => {
    assert.ok((await attempt("read", { agent: "web" })).failed, "reading needs a link");
    assert.match(await call("link", { agent: "web" }), /\bweb\b/);
    assert.match(await call("read", { agent: "web" }), /\bweb\b/);
    assert.match(await call("subscribe", { from: "web", on: ["ask"] }), /\bweb\b/);
    assert.match(await call("unsubscribe", { from: "web" }), /\bweb\b/);
    await call("unlink", { agent: "web" });
    assert.ok((await attempt("read", { agent: "web" })).failed, "the link is gone");
  });

  await t.test("claim, release, handoff and digest", async () => {
    await call("claim", { paths: ["src/**"], reason: "Splitting the router." });
    assert.match(operator("claim"), /Splitting the router\./);
    await call("release");
    assert.match(operator("claim"), /Nothing is claimed/);

    await call("link", { agent: "web", out: true });
    await call("handoff", { to: "web", note: "Only the tests are left." });
    assert.match(web("inbox"), /Only the tests are left\./);
    assert.match(await call("digest"), /api: sent 3 messages/);
  });

  await t.test("create_agent", async () => {
    await call("create_agent", { name: "reviewer", description: "Reviews each change." });
    assert.ok(existsSync(join(cwd, "agents/reviewer/AGENTS.md")));
    assert.ok(listed("--all").includes("reviewer"));
  });

  await t.test("rename and unregister", async () => {
    await call("rename", { name: "backend" });
    assert.ok(listed("--all").includes("backend"));

    await call("unregister");
    assert.ok(!listed().includes("backend"));
  });

  await t.test("no listed tool was left out", () => {
    assert.deepEqual([...called].sort(), tools.map((tool) => tool.name).sort());
  });
});
