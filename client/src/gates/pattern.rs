//! The patterns in a user's own gates.

use globset::{Glob, GlobMatcher};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

use crate::shell::{after_subcommand, program_name};

/// Words, each of which may be a glob: `make deploy-*`, or for a tool, `github/merge_*`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Pattern {
    text: String,
    /// The program, or the tool.
    head: Step,
    operands: Vec<Step>,
    options: Vec<Step>,
}

#[derive(Debug, Clone)]
enum Step {
    /// Spares a hook the compiling of a glob.
    Literal(String),
    Glob(GlobMatcher),
}

impl Step {
    fn new(word: &str) -> Result<Self, String> {
        if !word.contains(['*', '?', '[', '{']) {
            return Ok(Self::Literal(word.to_owned()));
        }
        Ok(Self::Glob(Glob::new(word).map_err(|error| error.to_string())?.compile_matcher()))
    }

    fn fits(&self, word: &str) -> bool {
        match self {
            Self::Literal(text) => text == word,
            Self::Glob(glob) => glob.is_match(word),
        }
    }
}

impl Pattern {
    pub(super) fn matches_command(&self, path: &str, args: &[String]) -> bool {
        // Each tail of the path counts, so that `bin/ship` is found in `./bin/ship`.
        let mut tails = path.rmatch_indices('/').take(8).map(|(at, _)| &path[at + 1..]);
        let given = |option: &Step| {
            args.iter().any(|arg| option.fits(arg) || arg.split_once('=').is_some_and(|(name, _)| option.fits(name)))
        };
        (self.head.fits(path) || self.head.fits(&program_name(path)) || tails.any(|tail| self.head.fits(tail)))
            && self.options.iter().all(given)
            && self.has_operands(path, args)
    }

    fn has_operands(&self, path: &str, args: &[String]) -> bool {
        // The targets of `make` come in any order, where a subcommand comes first.
        if super::tasks::takes_many(&program_name(path)) {
            return self.operands.iter().all(|step| args.iter().any(|arg| step.fits(arg)));
        }
        after_subcommand(args, &self.operands, |step, word| step.fits(word)).is_some()
    }

    /// `name` is `server/tool`, or the name of one of the host's own tools.
    pub(super) fn matches_tool(&self, name: &str) -> bool {
        self.head.fits(name) || name.rsplit_once('/').is_some_and(|(_, tool)| self.head.fits(tool))
    }
}

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let words = shlex::split(&text).ok_or_else(|| format!("the pattern `{text}` has an unclosed quote"))?;
        let Some((head, rest)) = words.split_first().filter(|(head, _)| !head.is_empty()) else {
            return Err("a pattern can't be empty: name a program or a tool".into());
        };
        if let Some(operator) = words.iter().find(|word| ["|", "||", "&&", "&", ";", ">", "<"].contains(&word.as_str()))
        {
            return Err(format!("the pattern `{text}` has `{operator}`: give each command a pattern of its own"));
        }
        let steps = |options: bool| -> Result<Vec<Step>, String> {
            rest.iter().filter(|word| word.starts_with('-') == options).map(|word| Step::new(word)).collect()
        };
        Ok(Self {
            head: Step::new(head.trim_start_matches("./"))?,
            operands: steps(false)?,
            options: steps(true)?,
            text,
        })
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.text
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

/// Reads patterns for tools, in which a second word would mean nothing.
pub(super) fn tools<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Pattern>, D::Error> {
    let patterns = Vec::<Pattern>::deserialize(deserializer)?;
    match patterns.iter().find(|pattern| !pattern.operands.is_empty() || !pattern.options.is_empty()) {
        Some(Pattern { text, .. }) => Err(D::Error::custom(format!("write the tool `{text}` as `server/tool`"))),
        None => Ok(patterns),
    }
}
