import { hook } from "../plugin/bridge.js";

/**
 * Amp keeps its threads on its server, so each turn's words are forwarded as it ends.
 * @param {import("./api.js").Amp} amp
 */
export default function synapse(amp) {
  /** @param {string} event @param {{ id: string }} thread @param {object} [fields] */
  const report = (event, thread, fields) => hook("amp", event, { session_id: thread.id, ...fields });

  amp.on("agent.start", async ({ thread }) => {
    await report("prompt", thread);
    return {};
  });

  amp.on("tool.result", async ({ thread, tool, toolUseID, input }) => {
    await report("after_tool", thread, { tool_name: tool, tool_use_id: toolUseID, tool_input: input });
  });

  amp.on("agent.end", async ({ thread, messages }) => {
    await report("said", thread, { messages });
    await report("idle", thread);
  });
}
