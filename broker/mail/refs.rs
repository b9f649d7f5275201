//! The files that a message points at.

use std::path::Path;

use anyhow::Result;

use synapse_client::wire::Ref;

use crate::agents::Asker;
use crate::projects;
use crate::refusal::refuse;
use crate::state::State;

pub const MAX_REFS: usize = 50;

/// Makes each `PATH[:LINES]` absolute, from the sender's folder.
pub fn resolve(s: &State, asker: &Asker, given: &[String]) -> Result<Vec<Ref>> {
    if given.len() > MAX_REFS {
        refuse!("a message takes at most {MAX_REFS} refs");
    }
    let resolve = |given: &String| {
        // A file's own name may end like a range of lines.
        let (path, lines) = match (asker.absolute(s, given)?, split_lines(given)) {
            (whole, Some((path, lines))) if !whole.exists() => (asker.absolute(s, path)?, Some(lines.to_owned())),
            (whole, _) => (whole, None),
        };
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let (repository, worktree) =
            projects::checkout(&path).map(|checkout| (text(&checkout.repository), text(&checkout.top))).unzip();
        Ok(Ref { missing: is_missing(&text(&path)), path: text(&path), lines, repository, worktree, ..Ref::default() })
    };
    given.iter().map(resolve).collect()
}

/// Brings the flags up to date for a reader who works in `checkout`. The operator works everywhere.
pub fn inspect(refs: &mut [Ref], checkout: Option<&str>, everywhere: bool) {
    for file in refs.iter_mut().filter(|file| file.machine.is_none()) {
        file.missing = is_missing(&file.path);
        file.other_checkout = !everywhere && file.worktree.is_some() && file.worktree.as_deref() != checkout;
    }
}

/// `12`, `12-40`, `12,40` or `12:5` after a colon.
fn split_lines(given: &str) -> Option<(&str, &str)> {
    given
        .match_indices(':')
        .map(|(at, _)| (&given[..at], &given[at + 1..]))
        .find(|(path, lines)| !path.is_empty() && is_lines(lines))
}

pub fn is_lines(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit()) && text.chars().all(|c| c.is_ascii_digit() || "-,:".contains(c))
}

/// A glob stands for whatever matches it, now or later.
fn is_missing(path: &str) -> bool {
    !path.contains('*') && !Path::new(path).exists()
}
