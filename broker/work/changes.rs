//! An agent's work in progress, from its working tree.

use std::fs;
use std::io::Read;
use std::path::Path;

use anyhow::Result;
use synapse_client::text::count;
use synapse_client::wire::Conversation;
use tokio::task::spawn_blocking;

use super::git;
use crate::agents::Agent;
use crate::refusal::refuse;
use crate::secrets;

/// What a host passes on whole as one tool result.
const BUDGET: usize = 14_000;
/// With less than this, a file's diff is left out rather than begun.
const SMALLEST_SHARE: usize = 500;
/// Of a new file; a secret that begins within what is shown must be read to its end to be masked.
const NEW_FILE_BYTES: u64 = 64 << 10;

const DIFF: [&str; 6] =
    ["diff", "--no-ext-diff", "--no-textconv", "--no-renames", "--no-relative", "--submodule=short"];

/// The answer to `read --changes`.
pub async fn of_agent(source: Agent) -> Result<Conversation> {
    match spawn_blocking(move || source.folder.map(|folder| in_folder(Path::new(&folder), BUDGET))).await? {
        Some(Ok(changes)) => Ok(Conversation { agent: source.name, changes: Some(changes), ..Conversation::default() }),
        Some(Err(error)) => refuse!("cannot read {}'s working tree: {error:#}", source.name),
        None => refuse!("{} has no folder", source.name),
    }
}

/// A summary and then the diff, masked, in at most `budget` bytes once each line is quoted.
pub fn in_folder(folder: &Path, budget: usize) -> Result<String> {
    let Some((checkout, _)) = crate::projects::git_folder_above(folder) else {
        return Ok(format!(
            "{} is not in a git repository, so there is no working tree to compare.\n",
            folder.display()
        ));
    };
    let checkout = checkout.as_path();
    let (base, against) = base(checkout)?;
    let diff = |options: &[&str]| git::run(checkout, &[&DIFF[..], options, &[&base, "--"]].concat());
    let (stats, untracked) =
        (diff(&["--numstat", "-z"])?, git::run(checkout, &["ls-files", "--others", "--exclude-standard", "-z"])?);
    let changed = stats.split_terminator('\0').filter_map(|line| match line.splitn(3, '\t').collect::<Vec<_>>()[..] {
        ["-", "-", path] => Some(format!("  {path} (binary)\n")),
        [added, removed, path] => Some(format!("  {path} +{added} -{removed}\n")),
        _ => None,
    });
    let untracked: Vec<&str> = untracked.split_terminator('\0').collect();
    let files: Vec<String> = changed.chain(untracked.iter().map(|path| format!("  {path} (untracked)\n"))).collect();

    let mut text = format!("From the working tree {}, against {against}: ", checkout.display());
    if files.is_empty() {
        return Ok(text + "no changes.\n");
    }
    text += &format!("{} changed, {} untracked.\n", count(files.len() - untracked.len(), "file"), untracked.len());
    let mut listing = secrets::mask(&files.concat()).into_owned();
    cut(&mut listing, budget / 4, "files");
    text += &listing;

    let mut room = budget.saturating_sub(size(&text) + 100);
    let most = room / SMALLEST_SHARE;
    let patch = format!("\n{}", diff(&["--patch"])?);
    let tracked =
        patch.split("\ndiff --git ").skip(1).map(|rest| format!("diff --git {}\n", rest.trim_end_matches('\n')));
    let patches = tracked.chain(untracked.iter().map(|path| new_file(checkout, path))).take(most);
    let mut patches: Vec<String> = patches.map(|patch| secrets::mask(&patch).into_owned()).collect();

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
        fs::File::open(&path).ok()?.take(NEW_FILE_BYTES).read_to_end(&mut bytes).ok()?;
        (!bytes.contains(&0)).then(|| String::from_utf8_lossy(&bytes).into_owned())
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
