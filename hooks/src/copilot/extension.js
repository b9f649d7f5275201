import { joinSession } from "@github/copilot-sdk/extension";
import { doorbell, hook } from "../plugin/bridge.js";

// Everything else comes through hooks, which run whether or not extensions do.
const session = await joinSession({});

doorbell("copilot", (prompt) => session.send({ prompt }));

session.on((event) => {
  if (event.type === "abort" && !event.agentId) hook("copilot", "abort", { sessionId: session.sessionId });
});
