//! An agent's work in progress, from its working tree.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::Result;
use synapse_client::text::count;
use synapse_client::wire::Conversation;
use tokio::task::spawn_blocking;

use super::git;
use super::selection::{self, Private, Scope};
use crate::agents::Agent;
use crate::refusal::refuse;
use crate::secrets;
use crate::state::State;

/// What a host passes on whole as one tool result.
const BUDGET: usize = 14_000;
/// With less than this, a file's diff is left out rather than begun.
const SMALLEST_SHARE: usize = 500;
/// Of one file's diff; a secret that begins within what is shown must be read to its end to be masked.
const FILE_BYTES: usize = 64 << 10;
/// Of a list of files, which may have all of a project's dependencies in it.
const LIST_BYTES: usize = 64 << 20;

const DIFF: [&str; 6] =
    ["diff", "--no-ext-diff", "--no-textconv", "--find-renames", "--no-relative", "--submodule=short"];

struct Change {
    path: String,
    renamed_from: Option<String>,
    /// How many lines it adds and removes, in words. `None` if it is untracked.
    extent: Option<String>,
}

/// The answer to `read --changes`, to be awaited off the store's thread.
pub fn of_agent(s: &State, source: Agent) -> impl Future<Output = Result<Conversation>> + use<> {
    let (private, folder) = (Private::of(&s.site.env), source.workplace().map(PathBuf::from));
    async move {
        match spawn_blocking(move || folder.map(|folder| in_folder(&folder, &private, BUDGET))).await? {
            Some(Ok(changes)) => {
                Ok(Conversation { agent: source.name, changes: Some(changes), ..Conversation::default() })
            }
            Some(Err(error)) => refuse!("cannot read {}'s working tree: {error:#}", source.name),
            None => refuse!("{} has no folder", source.name),
        }
    }
}

/// A summary and then the diff, masked, in at most `budget` bytes once each line is quoted.
pub fn in_folder(folder: &Path, private: &Private, budget: usize) -> Result<String> {
    let Some((checkout, _)) = crate::projects::git_folder_above(folder) else {
        return Ok(format!(
            "{} is not in a git repository, so there is no working tree to compare.\n",
            folder.display()
        ));
    };
    let checkout = checkout.as_path();
    let (base, against) = base(checkout)?;
    let scope = private.scope(checkout, folder);
    let mut files = list(checkout, &base, &scope)?;
    let left_out = if scope.untracked { "" } else { ", without the home folder's untracked files" };
    let mut text = format!("From the working tree {}, against {against}{left_out}: ", checkout.display());
    if files.is_empty() {
        return Ok(text + "no changes.\n");
    }
    let untracked = files.iter().filter(|file| file.extent.is_none()).count();
    text += &format!("{} changed, {untracked} untracked.\n", count(files.len() - untracked, "file"));
    if files.len() > budget / 2 / SMALLEST_SHARE {
        files = selection::fairly(files, |file| &file.path);
    }
    let mut listing = secrets::mask(&files.iter().map(Change::line).collect::<String>()).into_owned();
    cut(&mut listing, budget / 4, "files");
    text += &listing;

    let mut room = budget.saturating_sub(size(&text) + 100);
    let patches = files.iter().take(room / SMALLEST_SHARE).map(|file| file.patch(checkout, &base));
    let mut patches = patches.collect::<Result<Vec<_>>>()?;

    // Small diffs come whole, and the large ones share what is left.
    let mut by_size: Vec<&mut String> = patches.iter_mut().collect();
    by_size.sort_by_key(|patch| patch.len());
    let shown = by_size.len();
    for (served, patch) in by_size.into_iter().enumerate() {
        cut(patch, room / (shown - served), "lines of this file");
        room = room.saturating_sub(size(patch));
    }
    text += &patches.concat();
    text.extend(
        (files.len() > shown).then(|| format!("… the diffs of {} left out\n", count(files.len() - shown, "more file"))),
    );
    Ok(text)
}

fn list(checkout: &Path, base: &str, scope: &Scope) -> Result<Vec<Change>> {
    let pathspecs: Vec<&str> = scope.pathspecs.iter().map(String::as_str).collect();
    let ask = |command: &[&str]| git::run_up_to(LIST_BYTES, checkout, &[command, &["-z", "--"], &pathspecs].concat());
    let stats = ask(&[&DIFF[..], &["--numstat", base]].concat())?;
    let (mut fields, mut files) = (stats.split_terminator('\0'), Vec::new());
    while let Some(line) = fields.next() {
        let [added, removed, path] = line.splitn(3, '\t').collect::<Vec<_>>()[..] else { continue };
        // A rename has its two paths in the fields that follow.
        let (from, path) =
            if path.is_empty() { (fields.next(), fields.next().unwrap_or_default()) } else { (None, path) };
        let extent = if added == "-" { "(binary)".into() } else { format!("+{added} -{removed}") };
        files.push(Change { path: path.into(), renamed_from: from.map(Into::into), extent: Some(extent) });
    }
    if scope.untracked {
        let untracked = ask(&["ls-files", "--others", "--exclude-standard"])?;
        files.extend(untracked.split_terminator('\0').map(|path| Change {
            path: path.into(),
            renamed_from: None,
            extent: None,
        }));
    }
    Ok(files)
}

impl Change {
    fn line(&self) -> String {
        let from = self.renamed_from.as_ref().map(|from| format!("{from} → ")).unwrap_or_default();
        format!("  {from}{} {}\n", self.path, self.extent.as_deref().unwrap_or("(untracked)"))
    }

    /// Masked. Each file is asked for by itself, so that a huge one hides no other.
    fn patch(&self, checkout: &Path, base: &str) -> Result<String> {
        if self.extent.is_none() {
            return Ok(secrets::mask(&new_file(checkout, &self.path)).into_owned());
        }
        let paths: Vec<String> =
            self.renamed_from.iter().chain([&self.path]).map(|path| format!(":(literal){path}")).collect();
        let diff: Vec<&str> =
            DIFF.into_iter().chain(["--patch", base, "--"]).chain(paths.iter().map(String::as_str)).collect();
        Ok(secrets::mask(&git::run_up_to(FILE_BYTES, checkout, &diff)?).into_owned())
    }
}

/// Where the branch left its upstream; else HEAD; else, before the first commit, nothing.
fn base(checkout: &Path) -> Result<(String, String)> {
    let short = |hash: &str| hash.chars().take(8).collect::<String>();
    let upstream = git::ask(checkout, &["rev-parse", "--abbrev-ref", "@{upstream}"]);
    if let Some((fork, upstream)) =
        upstream.and_then(|upstream| Some((git::ask(checkout, &["merge-base", "HEAD", "@{upstream}"])?, upstream)))
    {
        return Ok((fork.clone(), format!("{}, where its branch left {upstream}", short(&fork))));
    }
    Ok(match git::ask(checkout, &["rev-parse", "--verify", "-q", "HEAD"]) {
        Some(head) => (head.clone(), format!("HEAD ({})", short(&head))),
        None => (
            git::run(checkout, &["hash-object", "-t", "tree", "/dev/null"])?.trim().into(),
            "nothing, as there is no commit yet".into(),
        ),
    })
}

/// A symlink is not followed: it may lead out of the tree, or to a file that is ignored.
fn new_file(checkout: &Path, name: &str) -> String {
    let path = checkout.join(name);
    let read = || {
        fs::symlink_metadata(&path).ok().filter(fs::Metadata::is_file)?;
        let mut bytes = Vec::new();
        fs::File::open(&path).ok()?.take(FILE_BYTES as u64).read_to_end(&mut bytes).ok()?;
        (!bytes.contains(&0)).then(|| String::from_utf8_lossy_owned(bytes))
    };
    match read() {
        Some(text) => secrets::mask(&text)
            .lines()
            .fold(format!("+++ {name} (untracked)\n"), |patch, line| patch + "+" + line + "\n"),
        None => format!("+++ {name} (untracked, not a text file)\n"),
    }
}

/// In bytes, once each line is quoted.
pub fn size(text: &str) -> usize {
    text.len() + 2 * text.lines().count()
}

/// Keeps the whole lines that fit in `room`, and says how many more there were.
fn cut(text: &mut String, room: usize, lines_are: &str) {
    if size(text) <= room {
        return;
    }
    let mut left = room.saturating_sub(lines_are.len() + 24);
    let kept: usize = text
        .split_inclusive('\n')
        .map_while(|line| left.checked_sub(size(line)).map(|rest| (left = rest, line.len()).1))
        .sum();
    let dropped = text[kept..].lines().count();
    text.truncate(kept);
    *text += &format!("… {dropped} more {lines_are}\n");
}
