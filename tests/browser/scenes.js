// Casts of agents that several tests, the screenshots and the benchmark share.

/** `api` and `reviewer` in acme-api, and `web` in storefront. `api` is linked into `reviewer`. */
export async function trio(world) {
  const api = await world.agent("api", "acme-api");
  const reviewer = await world.agent("reviewer", "acme-api", "codex");
  const web = await world.agent("web", "storefront");
  await world.link("api", "reviewer");
  return { api, reviewer, web };
}

/** Has `api` wake `reviewer`, which then tries a push and is held. */
export async function heldPush(world, { api, reviewer }, command = "git push origin main") {
  await world.call("subscribe", { agent: "reviewer", from: "api", on: ["request"] });
  await reviewer.prompt();
  await api.call("send", { to: "reviewer", text: "Please review and ship the limiter.", intent: "request" });
  await reviewer.endTurn();
  await reviewer.edit("src/limiter.rs");
  return reviewer.run(command);
}

const PROJECTS = [
  "acme-api",
  "storefront",
  "payments-reconciliation-service-legacy",
  "infra",
  "handbook",
  "mobile",
  "δεδομένα",
];
const ROLES = ["api", "reviewer", "integration-tests-for-the-checkout-flow", "docs", "migrations", "release"];
const LONGEST = "an-agent-whose-name-is-as-long-as-the-broker-allows-any-to-be-";

/** `size` agents in uneven projects and every state, some with long names, and `links` links. */
export async function crowd(world, size, links) {
  const agents = [];
  for (let index = 0; index < size; index++) {
    const name = index === 11 ? LONGEST + index : `${ROLES[index % ROLES.length]}-${index}`;
    const project = PROJECTS[Math.floor(PROJECTS.length * (index / size) ** 1.4)];
    const agent = await world.agent(name, project, index % 3 ? "claude" : "codex");
    if (index % 4 === 0) await agent.prompt();
    if (index % 17 === 5) await agent.hook({ is: "waiting" });
    if (index % 9 === 7) await agent.hook({ is: "end" });
    if (index % 7 === 3) await world.call("send", { to: name, text: "When you have a moment." });
    agents.push(Object.assign(agent, { name }));
  }
  for (let index = 0; index < links; index++) {
    const [from, stride] = [index % size, [1, 3, 17][Math.floor(index / size)]];
    await world.link(agents[from].name, agents[(from + stride) % size].name, index % 3 ? [] : ["ask"]);
  }
  return agents;
}
