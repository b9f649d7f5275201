//! The files that a message points at.

use std::path::{Component, Path, PathBuf};

use anyhow::Result;
use synapse_client::text;
use synapse_client::wire::Ref;

use crate::projects;
use crate::refusal::refuse;

const MAX_REFS: usize = 50;
const MAX_REF_BYTES: usize = 4_096;

/// Makes each `PATH[:LINES]` absolute, from the sender's folder.
pub fn resolve(given: &[String], folder: Option<&Path>, user_home: &Path) -> Result<Vec<Ref>> {
    if given.len() > MAX_REFS {
        refuse!("a message takes at most {MAX_REFS} refs");
    }
    let resolve = |given: &String| {
        if given.trim().is_empty() || given.len() > MAX_REF_BYTES {
            refuse!("{:?} is not a path", text::line(given, 80));
        }
        let absolute = |path: &str| match (path.strip_prefix("~/"), folder) {
            (Some(rest), _) => Ok(real_as_far_as_it_goes(&user_home.join(rest))),
            (None, _) if path.starts_with('/') => Ok(real_as_far_as_it_goes(Path::new(path))),
            (None, Some(folder)) => Ok(real_as_far_as_it_goes(&folder.join(path))),
            (None, None) => {
                refuse!("give {:?} as an absolute path; you have no folder to start from", text::line(path, 80))
            }
        };
        let whole: Result<PathBuf> = absolute(given);
        // A file's own name may end like a range of lines.
        let (path, lines) = match (whole?, split_lines(given)) {
            (whole, Some((path, lines))) if !whole.exists() => (absolute(path)?, Some(lines.to_owned())),
            (whole, _) => (whole, None),
        };
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let (repository, worktree) =
            projects::checkout(&path).map(|checkout| (text(&checkout.repository), text(&checkout.top))).unzip();
        Ok(Ref { missing: !path.exists(), path: text(&path), lines, repository, worktree, other_checkout: false })
    };
    given.iter().map(resolve).collect()
}

/// Brings the flags up to date for a reader who works in `checkout`. The operator works everywhere.
pub fn inspect(refs: &mut [Ref], checkout: Option<&str>, everywhere: bool) {
    for file in refs {
        file.missing = !Path::new(&file.path).exists();
        file.other_checkout = !everywhere && file.worktree.is_some() && file.worktree.as_deref() != checkout;
    }
}

/// `12`, `12-40`, `12,40` or `12:5` after a colon.
fn split_lines(given: &str) -> Option<(&str, &str)> {
    let is_lines = |text: &str| {
        text.starts_with(|c: char| c.is_ascii_digit()) && text.chars().all(|c| c.is_ascii_digit() || "-,:".contains(c))
    };
    given
        .match_indices(':')
        .map(|(at, _)| (&given[..at], &given[at + 1..]))
        .find(|(path, lines)| !path.is_empty() && is_lines(lines))
}

/// Symlinks are resolved in the part that exists, and `..` in the rest.
fn real_as_far_as_it_goes(path: &Path) -> PathBuf {
    let existing = path.ancestors().find_map(|part| Some((part.canonicalize().ok()?, path.strip_prefix(part).ok()?)));
    let (mut real, rest) = existing.unwrap_or((PathBuf::new(), path));
    for component in rest.components() {
        match component {
            Component::ParentDir => drop(real.pop()),
            Component::CurDir => {}
            other => real.push(other),
        }
    }
    real
}
