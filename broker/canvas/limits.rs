//! Quiet hours and budgets, edited in `config.toml` as a careful person would.

use std::fs;
use std::io::{ErrorKind, Write};

use anyhow::{Context, Result};
use serde_json::Value as Json;
use synapse_client::wire::{Done, Limits, SetLimits};
use tempfile::NamedTempFile;
use toml_edit::{Document, DocumentMut, Item, Value};

use crate::agents::Asker;
use crate::config::Config;
use crate::refusal::refuse;
use crate::state::State;
use crate::{processes, upkeep};

const EDITABLE: [(&str, &[&str]); 2] = [
    ("wakes", &["quiet_hours", "chain_depth", "per_minute", "per_chain", "per_link", "per_agent", "per_day"]),
    ("tokens", &["per_chain", "per_link", "per_agent", "per_day"]),
];

fn editable() -> impl Iterator<Item = (&'static str, &'static str)> {
    EDITABLE.into_iter().flat_map(|(section, keys)| keys.iter().map(move |key| (section, *key)))
}

pub fn limits(config: &Config) -> Limits {
    let sections = serde_json::json!({"wakes": config.wakes, "tokens": config.tokens});
    editable().map(|(section, key)| (format!("{section}.{key}"), sections[section][key].clone())).collect()
}

pub fn set_limits(s: &mut State, asker: &Asker, call: SetLimits) -> Result<Done> {
    asker.as_operator("change limits")?;
    // A file that is a link into someone's dotfiles stays one.
    let path = processes::real(s.site.home.config());
    let before = match fs::read_to_string(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound && !path.is_symlink() => String::new(),
        text => text.with_context(|| format!("cannot read {}", path.display()))?,
    };
    if let Err(fault) = Config::parse(&before) {
        refuse!("fix {} first: {fault}", path.display());
    }
    let after = edited(before, &call.limits)?;
    let write = || {
        let mut draft = NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
        if let Ok(file) = fs::metadata(&path) {
            draft.as_file().set_permissions(file.permissions())?;
        }
        draft.write_all(after.as_bytes())?;
        draft.as_file().sync_all()?;
        anyhow::Ok(draft.persist(&path)?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))?;
    upkeep::follow_config(s);
    Ok(Done { done: "Saved in config.toml, and in force.".into() })
}

fn edited(mut text: String, changes: &Limits) -> Result<String> {
    for (name, value) in changes {
        let Some((section, key)) = editable().find(|setting| name.split_once('.') == Some(*setting)) else {
            refuse!("{name} can't be set from here; edit config.toml");
        };
        text = match (value, value.as_i64()) {
            (Json::Null, _) => without(text, section, key)?,
            (Json::String(words), _) => with(&text, section, key, words.into())?,
            (_, Some(number)) => with(&text, section, key, number.into())?,
            _ => refuse!("{name} can't be {value}: give a whole number"),
        };
        if let Err(fault) = Config::parse(&text) {
            refuse!("{name} can't be {value}: {fault}");
        }
    }
    Ok(text)
}

fn with(text: &str, section: &str, key: &str, mut value: Value) -> Result<String> {
    let mut document: DocumentMut = text.parse()?;
    if !document.contains_key(section) {
        // A new table would go above the comments that end the file, away from which they may make no sense.
        let gap = if text.is_empty() { "" } else { "\n" };
        return Ok(format!("{text}{gap}[{section}]\n{key} = {value}\n"));
    }
    let table = document[section].as_table_like_mut().context("a section is not a table")?;
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        None => drop(table.insert(key, value.into())),
    }
    Ok(document.to_string())
}

/// A setting on a line of its own is commented out, since removing it would take its comments along.
fn without(mut text: String, section: &str, key: &str) -> Result<String> {
    let document = Document::parse(text.clone())?;
    let Some(table) = document.get(section) else { return Ok(text) };
    let Some(span) = table.get(key).and_then(Item::span) else { return Ok(text) };
    if table.is_table() {
        text.insert_str(text[..span.start].rfind('\n').map_or(0, |end| end + 1), "# ");
        return Ok(text);
    }
    let mut document = document.into_mut();
    document[section].as_table_like_mut().context("a section is not a table")?.remove(key);
    Ok(document.to_string())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn edit(text: &str, changes: Json) -> Result<String> {
        edited(text.into(), &serde_json::from_value(changes).unwrap())
    }

    #[test]
    fn comments_and_layout_stay() {
        for (before, changes, after) in [
            ("", json!({"wakes.per_day": 5}), "[wakes]\nper_day = 5\n"),
            ("# mine\n", json!({"tokens.per_day": 5}), "# mine\n\n[tokens]\nper_day = 5\n"),
            (
                "[wakes]\n# why\nper_day  = 9 # low\n",
                json!({"wakes.per_day": 5}),
                "[wakes]\n# why\nper_day  = 5 # low\n",
            ),
            ("wakes.per_day = 9\n", json!({"wakes.per_link": 5}), "wakes.per_day = 9\nwakes.per_link = 5\n"),
            ("wakes = { per_day = 9 }\n", json!({"wakes.per_day": 5}), "wakes = { per_day = 5 }\n"),
            ("wakes = { per_day = 9 }\n", json!({"wakes.per_day": null}), "wakes = {}\n"),
            ("[mail]\n", json!({"wakes.quiet_hours": null}), "[mail]\n"),
            (
                "[wakes]\n# sleep\nquiet_hours = \"22:00-07:00\" # local\n",
                json!({"wakes.quiet_hours": null}),
                "[wakes]\n# sleep\n# quiet_hours = \"22:00-07:00\" # local\n",
            ),
        ] {
            assert_eq!(edit(before, changes).unwrap(), after);
        }
    }

    #[test]
    fn a_value_that_the_broker_would_not_read_is_refused() {
        for changes in [
            json!({"wakes.per_day": -1}),
            json!({"wakes.per_day": 1.5}),
            json!({"wakes.per_day": "9"}),
            json!({"wakes.per_minute": 0}),
            json!({"wakes.quiet_hours": "late"}),
            json!({"gates.always": 1}),
        ] {
            let error = edit("", changes.clone()).unwrap_err();
            assert!(error.is::<crate::refusal::Refusal>(), "{changes}: {error}");
        }
    }
}
