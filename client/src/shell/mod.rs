//! From a command line to the simple commands that it would run. Nothing here runs one, or looks at a file.
//!
//! `syntax` reads the line, `walk` expands its words and follows `cd` and variables, and `wrappers` knows the
//! programs that start other programs. Every branch, loop and function body counts as run, once,
//! but a `for` loop's for each of its values.

mod args;
mod braces;
mod syntax;
mod walk;
mod wrappers;

use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

pub use args::{Args, after_subcommand, is_switch, listed, program_name};
pub use walk::{MAX_FOLDER_BYTES, walk};
pub use wrappers::{CONTAINER_OPTIONS, SSH_OPTIONS, git_options};

/// Stands in a word for a value that the line doesn't give. Unicode keeps this code point out of real text, and a
/// mark within the text survives being assigned, piped or handed to another shell.
pub const UNKNOWN: char = '\u{FDD0}';
/// Stands in a word for the output of a command.
pub const OUTPUT: char = '\u{FDD1}';

/// How deep groups, substitutions, shells and wrappers may nest. It bounds the stack.
const MAX_DEPTH: usize = 32;

#[derive(Debug, Default)]
pub struct Walk {
    /// In the order in which they start: a substitution before its user, a wrapper before what it wraps.
    pub commands: Vec<Command>,
    /// The line is malformed or past a limit, so it may run more than `commands`.
    pub partial: bool,
}

#[derive(Debug)]
pub struct Command {
    /// The program and its arguments, expanded. Empty for a bare redirection.
    pub words: Vec<String>,
    pub redirects: Vec<Redirect>,
    pub cwd: Rc<Path>,
    /// Whether a pipe or a redirection gives it standard input.
    pub fed: bool,
    /// That input, for the programs that take SQL or a patch from it.
    pub input: Option<String>,
    /// Where the words of a wrapped command begin.
    own: usize,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Redirect {
    pub path: PathBuf,
    pub writes: bool,
}

impl Command {
    /// The arguments, without those that belong to a command which this one wraps.
    pub fn own_arguments(&self) -> &[String] {
        self.words.get(1..self.own).unwrap_or_default()
    }
}

/// Whether all of `word` is given by the line itself.
pub fn is_known(word: &str) -> bool {
    !word.contains([UNKNOWN, OUTPUT])
}

/// `path` as seen from `cwd`, with `.` and `..` removed and symbolic links not followed.
pub fn resolve(cwd: &Path, path: impl AsRef<Path>) -> PathBuf {
    let mut resolved = cwd.to_owned();
    for component in path.as_ref().components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = resolved.pop(),
            other => resolved.push(other),
        }
    }
    resolved
}

#[cfg(test)]
mod tests;
