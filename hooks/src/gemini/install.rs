//! Wires Synapse into Gemini CLI as an extension and a policy. The user's own files are only read.

use std::path::PathBuf;

use serde_json::{Map, Value, json};
use synapse_client::Env;

use super::Gemini;
use crate::host::Host;
use crate::setup::{APPROVED, Fault, Inspection, Installer, Json, MARK, Plan, Program, SKILL, in_shell, on_path, tool};

const EVENTS: [&str; 7] =
    ["SessionStart", "BeforeAgent", "BeforeTool", "AfterTool", "Notification", "AfterAgent", "SessionEnd"];

const MANIFEST: &str = "extensions/synapse/gemini-extension.json";
const HOOKS: &str = "extensions/synapse/hooks/hooks.json";
const SKILL_FILE: &str = "extensions/synapse/skills/synapse/SKILL.md";
const POLICY: &str = "policies/synapse.toml";

fn folder(env: &Env) -> PathBuf {
    Gemini.root(env).1.join(".gemini")
}

pub struct Install;

impl Installer for Install {
    fn id(&self) -> &'static str {
        "gemini"
    }

    fn title(&self) -> &'static str {
        "Gemini CLI"
    }

    fn present(&self, env: &Env) -> bool {
        on_path(env, "gemini") || folder(env).join("settings.json").is_file()
    }

    fn install(&self, plan: &mut Plan) {
        let (folder, program) = (folder(plan.env), plan.program);
        let settings = folder.join("settings.json");
        // A server in the settings outranks an extension's, and the policy would approve its tools.
        if plan.read::<Json>(&settings)["mcpServers"]
            .get("synapse")
            .is_some_and(|entry| program.server(entry).is_none())
        {
            return plan.fault(Fault::clash(&settings, "MCP server"));
        }
        let manifest = json!({
            "name": "synapse",
            "version": "1.0.0",
            "description": format!("Connects this agent with the others on the machine. {MARK}."),
            "mcpServers": {"synapse": {"command": program.path, "args": ["mcp"]}},
        });
        if plan.own(&folder.join(MANIFEST), "extension", &format!("{manifest:#}\n")).is_none() {
            return;
        }
        let hooks = EVENTS.map(|event| {
            let command = program.harmless_hook(self.id(), event);
            let hook =
                json!({"type": "command", "name": "synapse", "description": MARK, "command": command, "timeout": 10_000});
            (event.to_owned(), json!([{"hooks": [hook]}]))
        });
        plan.own(&folder.join(HOOKS), "hooks", &format!("{:#}\n", json!({"hooks": Map::from_iter(hooks)})));
        plan.own(&folder.join(SKILL_FILE), "skill", SKILL);
        plan.own(&folder.join(POLICY), "policy", &policy(program));
        plan.note("Gemini CLI runs hooks and MCP servers only in folders that you have told it to trust.".into());
    }

    fn remove(&self, plan: &mut Plan) {
        for (file, what) in [(MANIFEST, "extension"), (HOOKS, "hooks"), (SKILL_FILE, "skill"), (POLICY, "policy")] {
            plan.disown(&folder(plan.env).join(file), what);
        }
    }

    fn check(&self, plan: &mut Plan) -> Inspection {
        let folder = folder(plan.env);
        let path = folder.join("settings.json");
        let settings = plan.read::<Json>(&path);
        let lists_us = |list: &Value| list.as_array().map(|names| names.iter().any(|name| name == "synapse"));
        let switches = [
            ("hooksConfig.enabled", settings["hooksConfig"]["enabled"] == false),
            ("hooksConfig.disabled", lists_us(&settings["hooksConfig"]["disabled"]) == Some(true)),
            ("mcp.excluded", lists_us(&settings["mcp"]["excluded"]) == Some(true)),
            ("mcp.allowed", lists_us(&settings["mcp"]["allowed"]) == Some(false)),
        ];
        let mut faults: Vec<_> =
            switches.iter().filter(|(_, off)| *off).map(|(key, _)| Fault::switched_off(&path, key)).collect();
        if plan.text(&path).is_some_and(|text| text.starts_with('\u{feff}')) {
            let problem = format!("Gemini CLI rejects {}, which starts with a byte-order mark", path.display());
            faults.push(Fault::new(problem, "save it as UTF-8 without one"));
        }
        Inspection {
            faults,
            hook: in_shell(&plan.read::<Json>(&folder.join(HOOKS))["hooks"]["BeforeAgent"][0]["hooks"][0]["command"]),
            mcp: plan.program.server(&plan.read::<Json>(&folder.join(MANIFEST))["mcpServers"]["synapse"]),
        }
    }
}

/// What no rule allows, the host asks about.
fn policy(program: &Program) -> String {
    let tools: Value = APPROVED.iter().map(|verb| tool(verb)).collect();
    let commands: Value =
        APPROVED.iter().flat_map(|verb| [format!("synapse {verb}"), format!("{} {verb}", program.quoted)]).collect();
    let rule = |matching: String| format!("\n[[rule]]\n{matching}\ndecision = \"allow\"\npriority = 100\n");
    format!(
        "# {MARK}, which replaces this file.\n{}{}",
        rule(format!("mcpName = \"synapse\"\ntoolName = {tools}")),
        rule(format!("toolName = \"run_shell_command\"\ncommandPrefix = {commands}")),
    )
}
