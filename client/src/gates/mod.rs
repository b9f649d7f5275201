//! Which actions wait for a person.
//!
//! The broker asks, and so does a hook that can't reach it. The answer therefore depends only on the arguments.

mod catalogue;
mod network;
mod pattern;
mod sql;
mod synapse;
mod tasks;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::shell::{self, program_name};
use crate::wire::Action;
pub use pattern::Pattern;
use synapse::Files;

const PUSH: &str = "push";
const DEPLOY: &str = "deploy";
const PUBLISH: &str = "publish";
const MIGRATE: &str = "migrate";
const NETWORK: &str = "network";
const SYNAPSE: &str = "synapse";

/// How many words count as one command when a line is matched without its syntax.
const LOOSE_WORDS: usize = 16;

/// A gate of the user's own.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub name: String,
    #[serde(default)]
    pub commands: Vec<Pattern>,
    #[serde(default, deserialize_with = "pattern::tools")]
    pub tools: Vec<Pattern>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Gates {
    pub rules: Vec<Rule>,
    pub synapse_home: PathBuf,
    pub user_home: PathBuf,
}

impl Gates {
    /// The name of the gate that holds this action, run from `cwd`.
    pub fn holding(&self, action: &Action, cwd: &Path) -> Option<String> {
        let files = Files::new(&self.synapse_home, &self.user_home);
        let gate = match action {
            Action::Command { command } => self.holding_line(command, cwd, &files),
            Action::Edit { paths } => paths.iter().any(|path| files.holds(cwd, path, true)).then_some(SYNAPSE),
            Action::Read { path } => files.holds(cwd, path, false).then_some(SYNAPSE),
            Action::Mcp { server, tool, .. } if synapse::holds_tool(server, tool) => Some(SYNAPSE),
            Action::Mcp { server, tool, .. } => self.holding_tool(&format!("{server}/{tool}")),
            Action::Other { tool } => self.holding_tool(tool),
        };
        gate.map(str::to_owned)
    }

    fn holding_tool(&self, name: &str) -> Option<&str> {
        let own = self.rules.iter().find(|rule| rule.tools.iter().any(|pattern| pattern.matches_tool(name)));
        own.map(|rule| rule.name.as_str()).or_else(|| catalogue::holding_tool(name))
    }

    fn holding_line(&self, line: &str, cwd: &Path, files: &Files) -> Option<&str> {
        let (home, synapse_home) = (self.user_home.to_string_lossy(), self.synapse_home.to_string_lossy());
        let tilde_user = format!("~{}", self.user_home.file_name().unwrap_or_default().display());
        // Wherever `TMPDIR` is, it is on this machine.
        let variables = [("HOME", &*home), (&tilde_user, &home), ("SYNAPSE_HOME", &synapse_home), ("TMPDIR", "/tmp")];
        let walk = shell::walk(line, cwd, &variables);
        let held = walk.commands.iter().find_map(|command| {
            (files.holds_command(command).then_some(SYNAPSE))
                .or_else(|| self.holding_words(&command.words))
                .or_else(|| sql::is_fed_changes(command).then_some(MIGRATE))
                .or_else(|| network::sends_stream(command).then_some(NETWORK))
        });
        held.or_else(|| walk.partial.then(|| self.holding_loosely(line, cwd, files))?)
    }

    fn holding_words(&self, words: &[String]) -> Option<&str> {
        let (path, args) = words.split_first()?;
        let program = program_name(path);
        let own =
            self.rules.iter().find(|rule| rule.commands.iter().any(|pattern| pattern.matches_command(path, args)));
        (own.map(|rule| rule.name.as_str()))
            .or_else(|| synapse::holds_command(&program, args).then_some(SYNAPSE))
            .or_else(|| catalogue::holding(&program, args))
            .or_else(|| tasks::holding(path, &program, args))
            .or_else(|| sql::changes(&program, args, None).then_some(MIGRATE))
            .or_else(|| network::sends(&program, args).then_some(NETWORK))
    }

    /// For a line that could not be followed to its end: with quotes ignored, any word may begin a command. So an
    /// odd line waits only if it spells out something gated.
    fn holding_loosely(&self, line: &str, cwd: &Path, files: &Files) -> Option<&str> {
        let plain = line.replace("\\\n", "").replace(['\'', '"', '\\', '{', '}'], "");
        plain.split(['\n', ';', '&', '|', '(', ')', '`']).find_map(|clause| {
            let words = clause.split([' ', '\t', '<', '>']).filter(|word| !word.is_empty());
            let words: Vec<String> = words.map(str::to_owned).collect();
            words.iter().enumerate().find_map(|(at, word)| {
                (self.holding_words(&words[at..words.len().min(at + LOOSE_WORDS)]))
                    .or_else(|| files.holds_word(cwd, word, true).then_some(SYNAPSE))
                    .or_else(|| network::is_remote_device(Path::new(word)).then_some(NETWORK))
            })
        })
    }
}

/// The `synapse` verbs that a command line would run, such as `["inbox"]`.
pub fn synapse_verbs(command: &str) -> Vec<String> {
    let walk = shell::walk(command, Path::new("/"), &[]);
    let verbs = walk.commands.iter().filter_map(|command| {
        let (program, args) = command.words.split_first()?;
        synapse::operands(&program_name(program), args).first().map(|verb| (*verb).to_owned())
    });
    verbs.filter(|verb| shell::is_known(verb)).collect()
}

#[cfg(test)]
mod tests;
