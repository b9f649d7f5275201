//! Wires Synapse into OpenCode with one plugin, which adds the MCP server itself.

use std::path::PathBuf;

use synapse_client::Env;

use super::OpenCode;
use crate::host::Host;
use crate::plugin;
use crate::setup::{Fault, Inspection, Installer, Json, Plan, SKILL, on_path};

const PLUGIN: &str = "plugins/synapse.js";
const SKILL_FILE: &str = "skills/synapse/SKILL.md";

fn folder(env: &Env) -> PathBuf {
    OpenCode.root(env).1.join("opencode")
}

pub struct Install;

impl Installer for Install {
    fn id(&self) -> &'static str {
        "opencode"
    }

    fn title(&self) -> &'static str {
        "OpenCode"
    }

    fn present(&self, env: &Env) -> bool {
        on_path(env, "opencode") || folder(env).is_dir()
    }

    fn install(&self, plan: &mut Plan) {
        let folder = folder(plan.env);
        plan.own(&folder.join(PLUGIN), "plugin", &plugin::bundle(include_str!("plugin.js"), plan.program));
        plan.own(&folder.join(SKILL_FILE), "skill", SKILL);
        for config in ["opencode.json", "opencode.jsonc"].map(|name| folder.join(name)) {
            let server = &plan.read::<Json>(&config)["mcp"]["synapse"];
            if !server.is_null() && !server["command"][0].as_str().is_some_and(|command| plan.program.is(command)) {
                plan.fault(Fault::clash(&config, "MCP server"));
            }
        }
    }

    fn remove(&self, plan: &mut Plan) {
        plan.disown(&folder(plan.env).join(PLUGIN), "plugin");
        plan.disown(&folder(plan.env).join(SKILL_FILE), "skill");
    }

    fn check(&self, plan: &mut Plan) -> Inspection {
        plugin::inspect(plan, &folder(plan.env).join(PLUGIN), self.id())
    }
}
