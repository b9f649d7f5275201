//! Installs the mod that draws the band and the toasts.

use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::json;
use synapse_client::Env;

use crate::setup::Plan;

const WHAT: &str = "band";
const FIRST_WITH_MODS: [u32; 3] = [2, 1, 287];
const PROGRAM: &str = "const PROGRAM = \"synapse\";";

/// The manifest comes last, so that a running host never finds half a plugin.
const FILES: [(&str, &str); 3] = [
    ("hooks/register.ts", include_str!("band/hooks/register.ts")),
    ("hooks/hooks.json", include_str!("band/hooks/hooks.json")),
    (".claude-plugin/plugin.json", include_str!("band/.claude-plugin/plugin.json")),
];

pub fn install(plan: &mut Plan, folder: &Path) {
    if version(plan.env).is_some_and(|version| version.as_slice() < FIRST_WITH_MODS.as_slice()) {
        return remove(plan, folder);
    }
    let program = format!("const PROGRAM = {};", json!(plan.program.path));
    for (path, text) in FILES {
        plan.own(&folder.join(path), WHAT, &text.replace(PROGRAM, &program));
    }
}

pub fn remove(plan: &mut Plan, folder: &Path) {
    for (path, _) in FILES {
        plan.disown(&folder.join(path), WHAT);
    }
}

/// `None` if Claude Code is not on the `PATH` or doesn't say. It updates itself, so it then counts as recent.
fn version(env: &Env) -> Option<Vec<u32>> {
    let mut claude = Command::new("claude");
    let output = claude.arg("--version").env("PATH", env.var_os("PATH")?).stdin(Stdio::null()).output().ok()?;
    let said = String::from_utf8(output.stdout).ok()?;
    said.split_whitespace().next()?.split('.').map(|number| number.parse().ok()).collect()
}
