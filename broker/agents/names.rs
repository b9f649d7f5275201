//! What an agent may be called, and finding one by what it is called.

use std::path::Path;
use std::str::FromStr;

use anyhow::Result;
use synapse_client::text;
use synapse_client::wire::{self, What};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::{Agent, AgentId, select};
use crate::links;
use crate::refusal::refuse;
use crate::state::State;

const MAX_CHARS: usize = 64;
/// Leaves room for a suffix.
const MAX_GENERATED_CHARS: usize = MAX_CHARS - 8;
const SUGGESTIONS: usize = 5;

/// Where a name came from. A later one outranks an earlier one.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub enum Naming {
    Folder,
    /// The host's own name for the session.
    Title,
    Given,
}

impl Naming {
    pub fn word(self) -> &'static str {
        ["folder", "title", "given"][self as usize]
    }
}

impl FromStr for Naming {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        [Self::Folder, Self::Title, Self::Given]
            .into_iter()
            .find(|naming| naming.word() == word)
            .ok_or_else(|| word.into())
    }
}

/// What is compared: the name without its case, however its accents were typed.
pub fn address(name: &str) -> String {
    name.to_lowercase().nfc().collect()
}

fn allowed(c: char) -> bool {
    c.is_alphanumeric() || is_combining_mark(c) || "-_.".contains(c)
}

/// `name` as a person or an agent chose it, refused if it can't be one.
pub fn checked(name: &str) -> Result<String> {
    let name: String = name.trim().nfc().collect();
    if !name.starts_with(char::is_alphanumeric) || !name.chars().all(allowed) || name.chars().count() > MAX_CHARS {
        let (name, instead) = (text::line(&name, 80), derived(&name));
        refuse!(
            "{name:?} can't be a name: use up to {MAX_CHARS} letters, digits, - _ and ., starting with a letter or digit, as in {instead}"
        );
    }
    if address(&name) == wire::OPERATOR {
        refuse!("{name} is the person's own name in Synapse; choose another");
    }
    Ok(name)
}

/// The nearest thing to `text` that can be a name.
pub fn derived(text: &str) -> String {
    let text: String = text.nfc().collect();
    let words: Vec<&str> = text.split(|c| !allowed(c)).filter(|word| !word.is_empty()).collect();
    let name: String = words.join("-").chars().skip_while(|c| !c.is_alphanumeric()).take(MAX_GENERATED_CHARS).collect();
    if name.is_empty() { "agent".into() } else { name }
}

pub fn of_folder(folder: &str) -> String {
    derived(&Path::new(folder).file_name().unwrap_or_default().to_string_lossy())
}

/// `base`, or `base-2` and so on: the first that no agent but `own` has.
pub fn free(s: &State, base: &str, own: Option<AgentId>) -> Result<String> {
    let mut name = base.to_owned();
    let mut suffix = 1;
    while s.holder(&name)?.is_some_and(|holder| Some(holder.id) != own) {
        suffix += 1;
        name = format!("{base}-{suffix}");
    }
    Ok(name)
}

/// `name` is free or the agent's own. Having a name is being registered.
pub fn give(s: &mut State, agent: &Agent, name: &str, naming: Naming) -> Result<()> {
    let update = "UPDATE agents SET name = ?, address = ?, naming = ?, registered = 1 WHERE id = ?";
    s.execute(update, (name, address(name), naming.word(), agent.id))?;
    if address(name) != address(&agent.name) {
        links::tenure::drop_set_aside(s, agent.id)?;
    }
    if name != agent.name || !agent.registered {
        s.record(&links::circle(s, agent.id)?, What::Renamed { agent: name.into(), was: agent.name.clone() })?;
    }
    Ok(())
}

impl State {
    pub fn holder(&self, name: &str) -> Result<Option<Agent>> {
        self.first(select!("address = ?"), [address(name)])
    }

    /// The agent with this whole name. Anything else is refused, with the names that come near.
    pub fn named(&self, name: &str) -> Result<Agent> {
        let name = name.trim();
        if let Some(agent) = self.holder(name)? {
            return Ok(agent);
        }
        let shown = text::line(name, 80);
        let wanted = address(&shown);
        let nearness = |name: &str| {
            let name = address(name);
            if name.contains(&wanted) { 1.0 } else { strsim::jaro_winkler(&name, &wanted) }
        };
        let mut names: Vec<(f64, String)> =
            self.listed()?.into_iter().map(|agent| (nearness(&agent.name), agent.name)).collect();
        names.sort_by(|a, b| b.0.total_cmp(&a.0));
        let near = names.iter().filter(|(nearness, _)| *nearness >= 0.75).count();
        let list = |count: usize| {
            names.iter().take(count.min(SUGGESTIONS)).map(|(_, name)| name.as_str()).collect::<Vec<_>>().join(", ")
        };
        match (near, names.len()) {
            (_, 0) => {
                refuse!("no agent is named {shown:?}, and there are none yet. Start one, or run `synapse create-agent`")
            }
            (0, all) => {
                refuse!("no agent is named {shown:?}. There are: {}. `synapse peers --all` lists all {all}", list(all))
            }
            _ => refuse!("no agent is named {shown:?}. Did you mean: {}? `synapse peers` lists the agents", list(near)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_folder_gives_a_valid_name() {
        for (folder, name) in
            [("/code/My App (old)", "My-App-old"), ("/x/.dotfiles", "dotfiles"), ("/", "agent"), ("/x/服务", "服务")]
        {
            assert_eq!(of_folder(folder), name);
            assert_eq!(checked(name).unwrap(), name);
        }
    }

    #[test]
    fn an_address_ignores_case_and_composition() {
        assert_eq!(address("CAFE\u{301}"), address("café"));
    }
}
