//! Wires Synapse into Amp: a plugin of its own, and one entry in the user's settings.

use std::path::PathBuf;

use synapse_client::Env;

use super::Amp;
use crate::host::Host;
use crate::plugin;
use crate::setup::{Inspection, Installer, Plan, ServerList, on_path};

/// Amp looks for TypeScript, of which JavaScript is a part.
const PLUGIN: &str = "plugins/synapse.ts";

fn folder(env: &Env) -> PathBuf {
    Amp.root(env).1.join("amp")
}

fn servers(env: &Env) -> ServerList {
    let [plain, commented] = ["settings.json", "settings.jsonc"].map(|name| folder(env).join(name));
    ServerList { path: if commented.exists() && !plain.exists() { commented } else { plain }, key: "amp.mcpServers" }
}

pub struct Install;

impl Installer for Install {
    fn id(&self) -> &'static str {
        "amp"
    }

    fn title(&self) -> &'static str {
        "Amp"
    }

    fn present(&self, env: &Env) -> bool {
        on_path(env, "amp") || folder(env).is_dir()
    }

    fn install(&self, plan: &mut Plan) {
        servers(plan.env).install(plan, &[]);
        plan.own(&folder(plan.env).join(PLUGIN), "plugin", &plugin::bundle(include_str!("plugin.js"), plan.program));
        plan.note("Amp sees mail only when it calls synapse_inbox.".into());
    }

    fn remove(&self, plan: &mut Plan) {
        servers(plan.env).remove(plan);
        plan.disown(&folder(plan.env).join(PLUGIN), "plugin");
    }

    fn check(&self, plan: &mut Plan) -> Inspection {
        let mcp = servers(plan.env).argv(plan);
        Inspection { mcp, ..plugin::inspect(plan, &folder(plan.env).join(PLUGIN), self.id()) }
    }
}
