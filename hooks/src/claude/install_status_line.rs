//! Wraps the user's status line in `synapse statusline`, and unwraps it.

use anyhow::bail;
use serde_json::{Value, json};

use super::Files;
use crate::setup::{Document, Json, MARK, Plan, Program};

const WHAT: &str = "status line";
const SAVED: &str = "saved status line";
const COMMAND: [&str; 2] = ["statusLine", "command"];

/// The command in the saved file: all that follows its first line.
pub fn saved_command(saved: &str) -> Option<&str> {
    let (_, command) = saved.split_once('\n').filter(|(header, _)| header.contains(MARK))?;
    Some(command.strip_suffix('\n').unwrap_or(command))
}

pub fn install(plan: &mut Plan, files: &Files) {
    let program = plan.program;
    let wrapper = json!(format!("{} statusline", program.quoted));
    let found = plan.edit(&files.settings, WHAT, |json: &mut Json| match json.value().get("statusLine") {
        None => Ok(None),
        Some(line) if let Some(command) = line["command"].as_str() => Ok(Some(command.to_owned())),
        Some(_) => bail!("`statusLine` should be an object with a `command` string"),
    });
    let ready = match &found {
        None => false,
        Some(None) => {
            plan.disown(&files.status_line, SAVED);
            plan.edit(&files.settings, WHAT, |json: &mut Json| {
                json.set(&["statusLine"], &json!({ "type": "command", "command": wrapper }))
            });
            false
        }
        Some(Some(command)) if is_wrapper(command, program) => true,
        // The user's own pipeline around `synapse statusline` would, once wrapped, run itself without end.
        Some(Some(command)) if calls_synapse(command) => false,
        Some(Some(command)) => {
            let saved = format!("# {MARK}. `synapse statusline` runs what follows; edit it freely.\n{command}\n");
            plan.own(&files.status_line, SAVED, &saved).is_some()
        }
    };
    if ready {
        plan.edit(&files.settings, WHAT, |json: &mut Json| json.set(&COMMAND, &wrapper));
    }
}

pub fn remove(plan: &mut Plan, files: &Files) {
    let program = plan.program;
    let saved = plan.text(&files.status_line);
    let restored = plan.strip(&files.settings, WHAT, |json: &mut Json| {
        if !json.value()["statusLine"]["command"].as_str().is_some_and(|command| is_wrapper(command, program)) {
            return Ok(());
        }
        let recorded = || json.original()?["statusLine"]["command"].as_str();
        match saved.as_deref().and_then(saved_command).or_else(recorded).map(Value::from) {
            Some(command) => json.set(&COMMAND, &command),
            None => json.remove(&["statusLine"]),
        }
    });
    if plan.read::<Json>(&files.settings)["statusLine"]["command"].as_str().is_some_and(calls_synapse) {
        plan.note(format!("Your status line in {} calls `synapse statusline`: edit it.", files.settings.display()));
    }
    if restored.is_some() {
        plan.disown(&files.status_line, SAVED);
    }
}

fn is_wrapper(command: &str, program: &Program) -> bool {
    matches!(shlex::split(command).as_deref(), Some([path, verb]) if program.is(path) && verb == "statusline")
}

fn calls_synapse(command: &str) -> bool {
    command.replace(['\'', '"'], "").contains("synapse statusline")
}
