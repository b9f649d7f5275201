//! Which agents share a frame, what it is called and how it is shaded.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use synapse_client::wire::{Agent, Frame};

use crate::state::State;

/// As many as `static/styles/shadings.css` draws.
const SHADINGS: u8 = 10;

/// The page treats a key as opaque, so a new kind of frame needs only a case here and one in [`label`].
pub fn key(agent: &Agent) -> String {
    agent.machine.as_ref().map(|machine| format!("@{machine}")).or(agent.project.clone()).unwrap_or_default()
}

/// As much of the end of a project's path as tells it from the others.
fn label(key: &str, all: &BTreeSet<&str>) -> String {
    if key.is_empty() {
        return "no project".into();
    }
    if let Some(machine) = key.strip_prefix('@') {
        return format!("on {machine}");
    }
    let tails = key.rmatch_indices('/').map(|(slash, _)| &key[slash + 1..]).filter(|tail| !tail.is_empty());
    let is_shared = |tail: &&str| all.iter().any(|other| *other != key && Path::new(other).ends_with(tail));
    tails.into_iter().find(|tail| !is_shared(tail)).unwrap_or(key).into()
}

/// A frame that is seen for the first time gets the shading that is rarest among those on show.
pub fn frames(s: &State, keys: &BTreeSet<&str>) -> Result<Vec<Frame>> {
    let mut shadings = BTreeMap::new();
    for key in keys {
        shadings.extend(s.find::<u8>("SELECT shading FROM frames WHERE key = ?", [key])?.map(|known| (*key, known)));
    }
    for key in keys {
        if !shadings.contains_key(key) {
            let uses = |shading: &u8| shadings.values().filter(|used| *used == shading).count();
            let rarest = (0..SHADINGS).min_by_key(uses).unwrap_or_default();
            s.execute("INSERT INTO frames VALUES (?, ?)", (key, rarest))?;
            shadings.insert(key, rarest);
        }
    }
    Ok(shadings.into_iter().map(|(key, shading)| Frame { key: key.into(), label: label(key, keys), shading }).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_are_as_short_as_can_be_told_apart() {
        let all = BTreeSet::from(["", "/", "/api", "/a/web", "/work/a/api", "/work/b/api", "@build"]);
        let labels: Vec<String> = all.iter().map(|key| label(key, &all)).collect();
        assert_eq!(labels, ["no project", "/", "web", "/api", "a/api", "b/api", "on build"]);
    }
}
