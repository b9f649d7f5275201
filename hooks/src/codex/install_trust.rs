//! Codex's record of which hooks the user has reviewed. Synapse reads and withdraws trust, and never grants it.
//!
//! The records are in `config.toml`, as `[hooks.state."<file>:<event>:<group>:<handler>"]`.

use std::path::Path;

use serde_json::Value;

use super::Files;
use crate::setup::hook_table::{Removal, Slot};
use crate::setup::{Fault, Plan, Toml, same_file};

/// Drops the records at `slots`, whose handlers are changing. How Codex hashes a handler is private to it, so
/// a record that stayed would pass for trust in [`check`].
pub fn forget(plan: &mut Plan, files: &Files, slots: &[Slot]) {
    let config = plan.read::<Toml>(&files.config);
    for (key, _) in slots.iter().flat_map(|slot| records(&config, files, slot)) {
        plan.edit(&files.config, "old hook trust", |toml: &mut Toml| {
            toml.remove(&["hooks", "state", key]);
            Ok(())
        });
    }
}

pub fn explain(plan: &mut Plan, files: &Files, removal: &Removal) {
    let path = files.hooks.display();
    if !removal.padded.is_empty() {
        let events = removal.padded.join(", ");
        plan.note(format!(
            "{path} keeps an empty group under {events}, because Codex trusts your later hooks by their position. \
             If you delete it, Codex asks you to review them again."
        ));
    }
    if !removal.shifted.is_empty() {
        let events = removal.shifted.join(", ");
        plan.note(format!("Your hooks under {events} in {path} have moved up: start `codex` and trust them again."));
    }
}

pub fn check(config: &Value, files: &Files, slots: &[Slot]) -> Vec<Fault> {
    let any = |slot, test: fn(&Value) -> bool| records(config, files, slot).iter().any(|(_, record)| test(record));
    let mut faults = Vec::new();
    if !slots.iter().all(|slot| any(slot, |record| record["trusted_hash"].is_string())) {
        faults.push(Fault::new(
            "Codex runs Synapse's hooks only once you trust them",
            "start `codex` and accept them under \"Hooks need review\"",
        ));
    }
    for slot in slots.iter().filter(|slot| any(slot, |record| record["enabled"] == false)) {
        let problem = format!("Synapse's {} hook is switched off in Codex", slot.event);
        faults.push(Fault::new(problem, "start `codex` and switch it on under /hooks"));
    }
    faults
}

fn records<'a>(config: &'a Value, files: &Files, slot: &Slot) -> Vec<(&'a String, &'a Value)> {
    let event = slot.event.chars().fold(String::new(), |mut snake, letter| {
        if letter.is_ascii_uppercase() && !snake.is_empty() {
            snake.push('_');
        }
        snake.push(letter.to_ascii_lowercase());
        snake
    });
    let position = format!(":{event}:{}:{}", slot.group, slot.handler);
    // Codex resolves symlinks in CODEX_HOME, but not in the default folder.
    let matches = |key: &str| key.strip_suffix(&position).is_some_and(|file| same_file(Path::new(file), &files.hooks));
    config["hooks"]["state"].as_object().into_iter().flatten().filter(|(key, _)| matches(key)).collect()
}
