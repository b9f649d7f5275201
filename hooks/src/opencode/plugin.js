import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { doorbell, hook, settings } from "../plugin/bridge.js";

/** A toast that comes while a new session's view opens is drawn empty, and so are those that replace it. */
const VIEW_OPENS_MS = 1_500;

/** @type {import("./api.js").Plugin} */
export const Synapse = async ({ client, directory }) => {
  /** The person's latest prompt. A wake goes to its session, with its agent and model. */
  let latest = /** @type {import("./api.js").UserMessage | undefined} */ (undefined);
  /** Context from events that can carry none, for the next one that can. */
  let held = "";
  /** Sessions in which a call has been refused since their model was last asked. */
  const refused = new Set();
  /** @type {string[]} */
  let servers = [];
  /** @type {Promise<unknown>} */
  let queue = Promise.resolve();

  let viewOpen = Promise.resolve();

  /** @param {string} message */
  const toast = (message) =>
    viewOpen.then(() => client.tui.showToast({ body: { message, variant: "info" } })).catch(() => {});

  /**
   * The host doesn't wait for event handlers, so calls are queued to keep their order.
   * Any session but the latest, be it a subagent's or one left running, is gated and gets no mail.
   * @param {string} event
   * @param {string} session
   * @param {object} [fields]
   */
  const report = (event, session, fields) => {
    const own = latest?.sessionID ?? session;
    const payload = { session_id: own, agent_id: own === session ? undefined : session, cwd: directory, ...fields };
    const answered = queue.then(async () => {
      const answer = await hook("opencode", event, payload);
      const shown = answer.verdict?.block ?? answer.line;
      if (shown) toast(shown);
      return answer;
    });
    queue = answered;
    return answered;
  };

  /** @param {string} session @param {string | null | undefined} context */
  const withHeld = (session, context) => {
    if (session !== latest?.sessionID) return context;
    const text = held + (context ?? "");
    held = "";
    return text;
  };

  /** @param {import("./api.js").ToolCall} call @param {unknown} args */
  const describe = ({ tool, callID }, args) => {
    const server = servers.find((name) => tool.startsWith(`${name.replace(/[^\w-]/g, "_")}_`));
    const name = server ? `mcp__${server}__${tool.slice(server.length + 1)}` : tool;
    return { tool_name: name, tool_use_id: callID, tool_input: args };
  };

  const stop = doorbell("opencode", async (text) => {
    if (!latest) throw new Error("nobody has prompted it yet, so its mode is not known");
    const { sessionID, agent, model, tools } = latest;
    await client.tui.publish({ body: { type: "tui.session.select", properties: { sessionID } } });
    const body = { agent, model, variant: model.variant, tools, parts: [{ type: "text", text }] };
    const { error } = await client.session.promptAsync({ path: { id: sessionID }, body });
    if (error) throw new Error(JSON.stringify(error));
  });

  return {
    dispose: async () => stop(),

    config: async (config) => {
      config.mcp ??= {};
      if (!config.mcp.synapse) {
        config.mcp.synapse = { type: "local", command: [settings.program, "mcp"] };
        config.permission = permissions(config.permission);
      }
      servers = Object.keys(config.mcp).sort((a, b) => b.length - a.length);
    },

    "chat.message": async ({ sessionID }, { message, parts }) => {
      // Such a message is only displayed.
      if (parts.every((part) => part.ignored)) return;
      if (sessionID !== latest?.sessionID) {
        const { data } = await client.session.get({ path: { id: sessionID } });
        if (data?.parentID) return;
        const source = latest ? "clear" : "startup";
        latest = message;
        viewOpen = sleep(VIEW_OPENS_MS, undefined, { ref: false });
        held = (await report("start", sessionID, { source })).context ?? "";
      }
      const typed = parts.filter((part) => !part.synthetic);
      if (typed.length) latest = message;
      const prompt = typed.map((part) => part.text ?? "").join("\n");
      const answer = await report(typed.length ? "prompt" : "machine_prompt", sessionID, { prompt });
      if (answer.verdict?.block) throw new Error(answer.verdict.block);
      const text = withHeld(sessionID, answer.context);
      if (text) parts.push({ id: lastPartId(), sessionID, messageID: message.id, type: "text", text, synthetic: true });
    },

    "tool.execute.before": async (call, { args }) => {
      const answer = await report("before_tool", call.sessionID, describe(call, args));
      if (!answer.verdict?.block) return;
      refused.add(call.sessionID);
      throw new Error(answer.verdict.block);
    },

    "chat.params": async ({ sessionID }) => {
      if (refused.delete(sessionID)) await report("batch_end", sessionID);
    },

    "tool.execute.after": async (call, result) => {
      if (!result) return;
      const answer = await report("after_tool", call.sessionID, describe(call, call.args));
      const text = withHeld(call.sessionID, answer.context);
      if (!text) return;
      if (result.content) result.content.push({ type: "text", text });
      else result.output += `\n\n${text}`;
    },

    event: async ({ event: { type, properties } }) => {
      const session = properties.sessionID;
      if (!session || !latest) return;
      if (type === "session.idle") report("idle", session);
      else if (type === "permission.asked" || type === "question.asked") report("waiting", session);
      else if (type === "session.error" && properties.error?.name === "MessageAbortedError") report("abort", session);
      else if (type === "session.compacted" && session === latest.sessionID) {
        held = (await report("start", session, { source: "compact" })).context ?? "";
      }
    },
  };
};

/** Parts are ordered by id, which starts with 48 bits of the time and a counter. */
function lastPartId() {
  const time = BigInt.asUintN(48, BigInt(Date.now()) * 4096n + 4095n);
  return `prt_${time.toString(16).padStart(12, "0")}${randomBytes(7).toString("hex")}`;
}

/**
 * The last rule that matches wins. So Synapse's go straight after the user's catch-all, where the
 * user's other rules still outrank them, and none is added where the catch-all denies.
 * @param {import("./api.js").Rules | string | undefined} configured
 */
function permissions(configured = {}) {
  /**
   * @param {import("./api.js").Rules | string} rules
   * @param {(verb: string) => string} pattern
   * @param {unknown} inherited
   * @returns {import("./api.js").Rules}
   */
  const extend = (rules, pattern, inherited) => {
    const theirs = typeof rules === "string" ? { "*": rules } : rules;
    const general = theirs["*"] ?? inherited;
    const [verbs, action] = general === "ask" ? [settings.approved, "allow"] : [settings.prompted, "ask"];
    const ours = general === "deny" ? [] : verbs.map((verb) => [pattern(verb), action]);
    const entries = Object.entries(theirs);
    const at = entries.findIndex(([key]) => key === "*") + 1;
    return Object.fromEntries([...entries.slice(0, at), ...ours.filter(([key]) => !(key in theirs)), ...entries.slice(at)]);
  };
  const rules = extend(configured, (verb) => `synapse_synapse_${verb.replace("-", "_")}`, "allow");
  rules.bash = extend(rules.bash ?? {}, (verb) => `synapse ${verb} *`, rules["*"]);
  return rules;
}
