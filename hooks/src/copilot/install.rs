//! Wires Synapse into Copilot CLI: files of its own, and one entry in the user's list of MCP servers.

use std::path::PathBuf;

use serde_json::{Map, json};
use synapse_client::Env;

use super::Copilot;
use crate::host::Host;
use crate::plugin;
use crate::setup::{Fault, Inspection, Installer, Json, MARK, Plan, SKILL, ServerList, in_shell, on_path};

const EVENTS: [&str; 7] = [
    "sessionStart",
    "userPromptSubmitted",
    "preToolUse",
    "permissionRequest",
    "postToolUse",
    "notification",
    "agentStop",
];

pub const SERVERS: &str = "mcp-config.json";
const HOOKS: &str = "hooks/synapse.json";
const EXTENSION: &str = "extensions/synapse/extension.mjs";
const SKILL_FILE: &str = "skills/synapse/SKILL.md";

fn folder(env: &Env) -> PathBuf {
    Copilot.root(env).1
}

fn servers(env: &Env) -> ServerList {
    ServerList { path: folder(env).join(SERVERS), key: "mcpServers" }
}

pub struct Install;

impl Installer for Install {
    fn id(&self) -> &'static str {
        "copilot"
    }

    fn title(&self) -> &'static str {
        "Copilot CLI"
    }

    /// Another product's program is called `copilot` too, and setting up for it only leaves unused files.
    fn present(&self, env: &Env) -> bool {
        on_path(env, "copilot") || folder(env).is_dir()
    }

    fn install(&self, plan: &mut Plan) {
        let (folder, program) = (folder(plan.env), plan.program);
        let is_ours = servers(plan.env).install(plan, &[("type", json!("local")), ("tools", json!(["*"]))]);
        // Tools are approved by their server's name, which must not be another product's.
        let hooks = EVENTS.into_iter().filter(|event| is_ours || *event != "permissionRequest").map(|event| {
            let command = program.harmless_hook(self.id(), event);
            (event.to_owned(), json!([{"type": "command", "command": command, "timeoutSec": 10}]))
        });
        let hooks = json!({"version": 1, "description": MARK, "hooks": Map::from_iter(hooks)});
        plan.own(&folder.join(HOOKS), "hooks", &format!("{hooks:#}\n"));
        plan.own(&folder.join(EXTENSION), "extension", &plugin::bundle(include_str!("extension.js"), program));
        plan.own(&folder.join(SKILL_FILE), "skill", SKILL);
        if plan.read::<Json>(&folder.join("settings.json"))["experimental"] != true {
            plan.note(
                "Copilot CLI takes wakes only as a turn ends. With its experimental features on \
                 (`copilot --experimental`), it loads Synapse's extension and idle sessions can be woken too."
                    .into(),
            );
        }
    }

    fn remove(&self, plan: &mut Plan) {
        servers(plan.env).remove(plan);
        for (file, what) in [(HOOKS, "hooks"), (EXTENSION, "extension"), (SKILL_FILE, "skill")] {
            plan.disown(&folder(plan.env).join(file), what);
        }
    }

    fn check(&self, plan: &mut Plan) -> Inspection {
        let folder = folder(plan.env);
        let settings = folder.join("settings.json");
        let off = plan.read::<Json>(&settings)["disableAllHooks"] == true;
        Inspection {
            faults: Vec::from_iter(off.then(|| Fault::switched_off(&settings, "disableAllHooks"))),
            hook: in_shell(&plan.read::<Json>(&folder.join(HOOKS))["hooks"]["userPromptSubmitted"][0]["command"]),
            mcp: servers(plan.env).argv(plan),
        }
    }
}
