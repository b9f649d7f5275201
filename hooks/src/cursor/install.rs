//! Wires Synapse into the files that Cursor Agent shares with Cursor's editor.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};
use synapse_client::Env;

use crate::setup::{Document, Inspection, Installer, Json, Plan, Program, ServerList, in_shell, on_path};

/// One name that the host doesn't know switches off the whole file, the user's own hooks included.
const EVENTS: [&str; 4] = ["sessionStart", "beforeSubmitPrompt", "postToolUse", "stop"];

fn hooks(env: &Env) -> PathBuf {
    env.user_home.join(".cursor/hooks.json")
}

fn servers(env: &Env) -> ServerList {
    ServerList { path: env.user_home.join(".cursor/mcp.json"), key: "mcpServers" }
}

pub struct Install;

impl Installer for Install {
    fn id(&self) -> &'static str {
        "cursor"
    }

    fn title(&self) -> &'static str {
        "Cursor Agent"
    }

    /// `~/.cursor` may be the editor's alone.
    fn present(&self, env: &Env) -> bool {
        on_path(env, "cursor-agent") || env.user_home.join(".local/share/cursor-agent").is_dir()
    }

    fn install(&self, plan: &mut Plan) {
        let program = plan.program;
        servers(plan.env).install(plan, &[]);
        plan.edit(&hooks(plan.env), "hooks", |json: &mut Json| {
            if json.value()["version"].is_null() {
                json.set(&["version"], &json!(1))?;
            }
            for event in EVENTS {
                let command = json!(program.harmless_hook(self.id(), event));
                match ours(&json.value(), event, program).first() {
                    Some(index) => json.set(&["hooks", event, &index.to_string(), "command"], &command)?,
                    None => drop(json.push(&["hooks", event], &json!({"command": command, "timeout": 10}))?),
                }
            }
            Ok(())
        });
        plan.note(
            "Cursor Agent sees mail only when it calls synapse_inbox, and asks you about each of Synapse's tools."
                .into(),
        );
    }

    fn remove(&self, plan: &mut Plan) {
        let program = plan.program;
        servers(plan.env).remove(plan);
        plan.strip(&hooks(plan.env), "hooks", |json| remove_hooks(json, program));
    }

    fn check(&self, plan: &mut Plan) -> Inspection {
        let config = plan.read::<Json>(&hooks(plan.env));
        let first = ours(&config, "sessionStart", plan.program).first().copied();
        let hook = first.and_then(|index| in_shell(&config["hooks"]["sessionStart"][index]["command"]));
        Inspection { faults: Vec::new(), hook, mcp: servers(plan.env).argv(plan) }
    }
}

fn remove_hooks(json: &mut Json, program: &Program) -> Result<()> {
    for event in EVENTS {
        for index in ours(&json.value(), event, program).into_iter().rev() {
            json.remove(&["hooks", event, &index.to_string()])?;
            json.prune(&["hooks", event])?;
        }
    }
    // Anybody else's hooks need the version.
    if json.value() == json!({"version": 1}) && json.original().is_some_and(|original| original["version"].is_null()) {
        json.remove(&["version"])?;
    }
    Ok(())
}

/// Where Synapse's handlers stand in the event's list.
fn ours(config: &Value, event: &str, program: &Program) -> Vec<usize> {
    let is_ours = |handler: &Value| match handler["command"].as_str().and_then(shlex::split).as_deref() {
        Some([path, verb, ..]) => program.is(path) && verb == "hook",
        _ => false,
    };
    let handlers = config["hooks"][event].as_array().into_iter().flatten().enumerate();
    handlers.filter(|(_, handler)| is_ours(handler)).map(|(index, _)| index).collect()
}
