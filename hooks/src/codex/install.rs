//! Wires Synapse into Codex's user configuration.

#[path = "install_trust.rs"]
mod trust;

use std::path::PathBuf;

use anyhow::Result;
use serde::de::IgnoredAny;
use serde_json::json;
use synapse_client::Env;
use toml_edit::{Array, InlineTable};

use crate::setup::hook_table::HookTable;
use crate::setup::{
    APPROVED, Document, Fault, Inspection, Installer, Json, MARK, PROMPTED, Plan, Program, SKILL, Toml, on_path, tool,
};

const HOOKS: HookTable = HookTable { host: "codex", positional: true };

/// With each one's timeout in seconds. Codex warns about more than 3 for the last two.
/// Changing a handler makes every user review it again.
const EVENTS: [(&str, u8); 9] = [
    ("SessionStart", 10),
    ("UserPromptSubmit", 10),
    ("PreToolUse", 10),
    ("PostToolUse", 10),
    ("PermissionRequest", 10),
    ("Stop", 10),
    ("SubagentStop", 10),
    ("Interrupt", 3),
    ("SessionEnd", 3),
];

/// Codex starts an MCP server with little more than HOME and PATH.
const FORWARDED: [&str; 5] =
    ["CODEX_HOME", "SYNAPSE_HOME", "SYNAPSE_PORT", "SYNAPSE_AGENT_NAME", "SYNAPSE_PROCESS_ROOT"];

struct Files {
    folder: PathBuf,
    config: PathBuf,
    hooks: PathBuf,
    rules: PathBuf,
    skill: PathBuf,
}

impl Files {
    fn of(env: &Env) -> Self {
        let folder = env.folder("CODEX_HOME", ".codex");
        Self {
            config: folder.join("config.toml"),
            hooks: folder.join("hooks.json"),
            rules: folder.join("rules/synapse.rules"),
            skill: folder.join("skills/synapse/SKILL.md"),
            folder,
        }
    }
}

pub struct Install;

impl Installer for Install {
    fn id(&self) -> &'static str {
        HOOKS.host
    }

    fn title(&self) -> &'static str {
        "Codex"
    }

    fn present(&self, env: &Env) -> bool {
        on_path(env, "codex") || Files::of(env).folder.is_dir()
    }

    fn install(&self, plan: &mut Plan) {
        let (files, program) = (Files::of(plan.env), plan.program);
        let config = plan.read::<Toml>(&files.config);
        if config["mcp_servers"].get("synapse").is_some_and(|entry| program.server(entry).is_none()) {
            plan.fault(Fault::clash(&files.config, "MCP server"));
        } else {
            plan.edit(&files.config, "MCP server", |toml| install_server(toml, program));
        }
        let command = format!("{} hook codex", program.quoted);
        let hooks = EVENTS
            .map(|(event, timeout)| (event, json!({ "type": "command", "command": command, "timeout": timeout })));
        let changed = plan.edit(&files.hooks, "hooks", |json| HOOKS.install(json, &hooks));
        trust::forget(plan, &files, &changed.unwrap_or_default());
        plan.own(&files.rules, "command rules", &rules(program));
        plan.own(&files.skill, "skill", SKILL);
    }

    fn remove(&self, plan: &mut Plan) {
        let (files, program) = (Files::of(plan.env), plan.program);
        let removal = plan.strip(&files.hooks, "hooks", |json| HOOKS.remove(json)).unwrap_or_default();
        trust::forget(plan, &files, &removal.slots);
        trust::explain(plan, &files, &removal);
        plan.strip(&files.config, "MCP server", |toml: &mut Toml| {
            if program.server(&toml.value()["mcp_servers"]["synapse"]).is_some() {
                toml.remove(&["mcp_servers", "synapse"]);
            }
            Ok(())
        });
        plan.disown(&files.rules, "command rules");
        plan.disown(&files.skill, "skill");
    }

    fn check(&self, plan: &mut Plan) -> Inspection {
        let files = Files::of(plan.env);
        let (config, hooks) = (plan.read::<Toml>(&files.config), plan.read::<Json>(&files.hooks));
        let server = &config["mcp_servers"]["synapse"];
        let mcp = plan.program.server(server);
        let mut faults = Vec::new();
        let switches = [
            ("features.hooks", config["features"]["hooks"] == false),
            ("features.codex_hooks", config["features"]["codex_hooks"] == false && config["features"]["hooks"] != true),
            ("mcp_servers.synapse.enabled", mcp.is_some() && server["enabled"] == false),
        ];
        for (key, _) in switches.iter().filter(|(_, off)| *off) {
            let problem = format!("`{key} = false` in {} keeps Synapse from running", files.config.display());
            faults.push(Fault::new(problem, "remove that setting"));
        }
        let plain = |text: String| serde_json::from_str::<IgnoredAny>(&text).is_ok();
        if hooks.is_object() && !plan.text(&files.hooks).is_some_and(plain) {
            let problem = format!("Codex rejects {}, which is not plain JSON", files.hooks.display());
            faults.push(Fault::new(problem, "remove its comments, trailing commas and byte-order mark"));
        }
        faults.extend(trust::check(&config, &files, &HOOKS.find(&hooks)));
        Inspection { faults, hook: HOOKS.argv(&hooks, "UserPromptSubmit"), mcp }
    }
}

/// Adds what the entry lacks. Other keys, and approval modes that the user changed, stay.
fn install_server(toml: &mut Toml, program: &Program) -> Result<()> {
    let old = toml.value()["mcp_servers"]["synapse"].clone();
    if old["command"] != program.path {
        toml.set(&["mcp_servers", "synapse", "command"], &program.path)?;
    }
    if old["args"] != json!(["mcp"]) {
        toml.set(&["mcp_servers", "synapse", "args"], Array::from_iter(["mcp"]))?;
    }
    let forwarded = old["env_vars"].as_array().map_or(&[][..], Vec::as_slice);
    for name in FORWARDED.into_iter().filter(|name| forwarded.iter().all(|old| old != name)) {
        toml.push(&["mcp_servers", "synapse", "env_vars"], name)?;
    }
    // Each mode is spelled out, because Codex otherwise goes by a tool's annotations and may not ask.
    for (verbs, mode) in [(APPROVED, "approve"), (PROMPTED, "prompt")] {
        for name in verbs.iter().map(|verb| tool(verb)) {
            if old["tools"][&name].is_null() {
                let setting = InlineTable::from_iter([("approval_mode", mode)]);
                toml.set(&["mcp_servers", "synapse", "tools", &name], setting)?;
            } else if old["tools"][&name]["approval_mode"].is_null() {
                toml.set(&["mcp_servers", "synapse", "tools", &name, "approval_mode"], mode)?;
            }
        }
    }
    Ok(())
}

/// An allowed command runs outside the sandbox, which it must to reach the broker.
fn rules(program: &Program) -> String {
    let rule = |verbs: &[&str], decision: &str| {
        format!("prefix_rule(pattern={}, decision=\"{decision}\")\n", json!([["synapse", program.path], verbs]))
    };
    format!("# {MARK}, which replaces this file.\n{}{}", rule(APPROVED, "allow"), rule(PROMPTED, "prompt"))
}
