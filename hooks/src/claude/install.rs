//! Wires Synapse into Claude Code's user settings.

#[path = "install_band.rs"]
mod band;
#[path = "install_rules.rs"]
mod rules;
#[path = "install_status_line.rs"]
mod status_line;

use std::path::PathBuf;

use serde::de::IgnoredAny;
use serde_json::json;
use synapse_client::Env;

use crate::setup::hook_table::HookTable;
use crate::setup::{Document, Fault, Inspection, Installer, Json, Plan, SKILL, on_path};

const HOOKS: HookTable = HookTable { host: "claude", positional: false };
const EVENTS: [&str; 12] = [
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PostToolUse",
    "PostToolUseFailure",
    "PostToolBatch",
    "PermissionRequest",
    "Stop",
    "StopFailure",
    "SubagentStop",
    "Interrupt",
    "SessionEnd",
];
const SERVER: [&str; 2] = ["mcpServers", "synapse"];

struct Files {
    folder: PathBuf,
    /// Claude Code's own state, which holds the MCP servers.
    state: PathBuf,
    settings: PathBuf,
    skill: PathBuf,
    /// A plugin in the skills folder loads with no entry in any settings.
    band: PathBuf,
    /// The user's status line command. It lives beside the settings, so it survives the loss of the Synapse home.
    status_line: PathBuf,
}

impl Files {
    fn of(env: &Env) -> Self {
        let folder = env.folder("CLAUDE_CONFIG_DIR", ".claude");
        Self {
            state: env.folder("CLAUDE_CONFIG_DIR", "").join(".claude.json"),
            settings: folder.join("settings.json"),
            skill: folder.join("skills/synapse/SKILL.md"),
            band: folder.join("skills/synapse-band"),
            status_line: folder.join("synapse-statusline.sh"),
            folder,
        }
    }
}

/// The user's own status line command, which `synapse statusline` runs.
pub fn wrapped_status_line(env: &Env) -> Option<String> {
    // The file exists only if the user had a status line.
    let saved = std::fs::read_to_string(Files::of(env).status_line).ok()?;
    status_line::saved_command(&saved).filter(|command| !command.trim().is_empty()).map(str::to_owned)
}

pub struct Install;

impl Installer for Install {
    fn id(&self) -> &'static str {
        HOOKS.host
    }

    fn title(&self) -> &'static str {
        "Claude Code"
    }

    fn present(&self, env: &Env) -> bool {
        let files = Files::of(env);
        on_path(env, "claude") || files.folder.is_dir() || files.state.is_file()
    }

    fn install(&self, plan: &mut Plan) {
        let (files, program) = (Files::of(plan.env), plan.program);
        let tools = install_server(plan, &files);
        let wired = !HOOKS.find(&plan.read::<Json>(&files.settings)).is_empty();
        let handler = json!({ "type": "command", "command": program.path, "args": ["hook", "claude"], "timeout": 10 });
        let hooks = EVENTS.map(|event| (event, handler.clone()));
        plan.edit(&files.settings, "hooks", |json| HOOKS.install(json, &hooks));
        plan.edit(&files.settings, "approvals", |json| rules::install(json, program, wired, tools));
        status_line::install(plan, &files);
        plan.own(&files.skill, "skill", SKILL);
        band::install(plan, &files.band);
    }

    fn remove(&self, plan: &mut Plan) {
        let (files, program) = (Files::of(plan.env), plan.program);
        plan.strip(&files.state, "MCP server", |json: &mut Json| {
            if program.server(&json.value()["mcpServers"]["synapse"]).is_some() {
                json.remove(&SERVER)?;
                json.prune(&SERVER)?;
            }
            Ok(())
        });
        let removal = plan.strip(&files.settings, "hooks", |json| HOOKS.remove(json));
        let wired = removal.is_some_and(|removal| !removal.slots.is_empty());
        plan.strip(&files.settings, "approvals", |json| rules::remove(json, program, wired));
        status_line::remove(plan, &files);
        plan.disown(&files.skill, "skill");
        band::remove(plan, &files.band);
    }

    fn check(&self, plan: &mut Plan) -> Inspection {
        let files = Files::of(plan.env);
        let settings = plan.read::<Json>(&files.settings);
        let mut faults = Vec::new();
        if settings["disableAllHooks"] == true {
            faults.push(Fault::new(
                format!("`disableAllHooks` in {} keeps Synapse's hooks from running", files.settings.display()),
                "remove that setting",
            ));
        }
        let plain = |text: String| serde_json::from_str::<IgnoredAny>(text.trim_start_matches('\u{feff}')).is_ok();
        for path in [&files.settings, &files.state] {
            if plan.read::<Json>(path).is_object() && !plan.text(path).is_some_and(plain) {
                let problem = format!("Claude Code rejects {}, which is not plain JSON", path.display());
                faults.push(Fault::new(problem, "remove its comments and trailing commas"));
            }
        }
        let mcp = plan.program.server(&plan.read::<Json>(&files.state)["mcpServers"]["synapse"]);
        Inspection { faults, hook: HOOKS.argv(&settings, "UserPromptSubmit"), mcp }
    }
}

/// Tells whether the name `synapse` now means this server everywhere. Approvals go by that name alone.
fn install_server(plan: &mut Plan, files: &Files) -> bool {
    let program = plan.program;
    let state = plan.read::<Json>(&files.state);
    let taken = |scope: &serde_json::Value| {
        scope["mcpServers"].get("synapse").is_some_and(|entry| program.server(entry).is_none())
    };
    if taken(&state) {
        plan.fault(Fault::clash(&files.state, "MCP server"));
        return false;
    }
    let installed = plan.edit(&files.state, "MCP server", |json: &mut Json| {
        let entry = [("type", json!("stdio")), ("command", json!(program.path)), ("args", json!(["mcp"]))];
        entry.iter().try_for_each(|(key, value)| json.set(&["mcpServers", "synapse", key], value))
    });
    let shadowed: Vec<_> = state["projects"].as_object().into_iter().flatten().filter(|(_, p)| taken(p)).collect();
    for (project, _) in &shadowed {
        plan.fault(Fault::clash(&files.state, &format!("MCP server for {project}")));
    }
    installed.is_some() && shadowed.is_empty()
}
