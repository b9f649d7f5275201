//! Commits that HEAD really gained during an agent's tool call.
//!
//! Before and after the call, one `stat` of HEAD's reflog says whether HEAD moved. The reflog's own
//! words then say how, which tells a commit from a checkout, a pull or a reset.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use synapse_client::wire::{Action, Kind, Letter, Tool, What};
use synapse_client::{shell, text};

use super::git;
use crate::agents::AgentId;
use crate::state::{Effect, Ms, SECOND, State};
use crate::turns::Turn;
use crate::{links, mail, projects, secrets};

/// A call that is refused never reports its end, so the oldest watches are dropped.
const MAX_WATCHES: usize = 32;
const MAX_FOLDERS: usize = 8;
const MAX_COMMITS: usize = 50;
const FILES_NAMED: usize = 30;
const REFS: usize = 5;

/// A tool call in progress, and how the repositories that it may commit in stood before it.
#[derive(Debug)]
pub struct Watch {
    call: Option<String>,
    began_at: Ms,
    /// It runs git itself, which makes it the likelier author of a commit that two calls saw.
    runs_git: bool,
    folders: Vec<(PathBuf, Option<Reflog>)>,
}

#[derive(Debug, Clone, PartialEq)]
struct Reflog {
    checkout: PathBuf,
    /// `None` where refs are kept in a table, of which only a change can be seen.
    file: Option<PathBuf>,
    /// The inode and length of the file, or of the table's list.
    stamp: (u64, u64),
}

struct Commit {
    hash: String,
    branch: Option<String>,
    subject: String,
    files: Vec<String>,
}

fn reflog(folder: &Path) -> Option<Reflog> {
    let (checkout, git) = projects::git_folder_above(folder)?;
    let stamp = |path: &Path| fs::metadata(path).ok().map(|file| (file.ino(), file.len()));
    let file = git.join("logs/HEAD");
    match stamp(&file) {
        Some(stamp) => Some(Reflog { checkout, file: Some(file), stamp }),
        None => stamp(&git.join("reftable/tables.list")).map(|stamp| Reflog { checkout, file: None, stamp }),
    }
}

pub fn watch(s: &mut State, turn: &Turn, tool: &Tool) {
    let Some(cwd) = turn.hook.cwd.as_deref().map(Path::new) else { return };
    let mut folders = vec![cwd.to_owned()];
    let mut runs_git = false;
    match &tool.action {
        Action::Edit { .. } | Action::Read { .. } => return,
        Action::Command { command } if command.contains("git") || command.contains("cd ") => {
            for command in shell::walk(command, cwd, &[("HOME", &s.site.env.user_home.to_string_lossy())]).commands {
                let is_git = command.words.first().is_some_and(|program| shell::program_name(program) == "git");
                let chosen = command.words.windows(2).filter(|pair| is_git && pair[0] == "-C");
                let folder = chosen.fold(command.cwd.to_path_buf(), |folder, pair| shell::resolve(&folder, &pair[1]));
                runs_git |= is_git;
                if !folders.contains(&folder) && folders.len() < MAX_FOLDERS {
                    folders.push(folder);
                }
            }
        }
        _ => {}
    }
    let folders =
        folders.into_iter().map(|folder| (reflog(&folder), folder)).map(|(reflog, folder)| (folder, reflog)).collect();
    let watch = Watch { call: turn.hook.session.call.clone(), began_at: s.now, runs_git, folders };
    let watches = &mut s.activity_of(turn.agent).watches;
    watches.retain(|earlier| earlier.call != watch.call);
    watches.truncate(MAX_WATCHES);
    watches.insert(0, watch);
}

/// After the call. Any commit is looked into off this thread, so the hook doesn't wait for git.
pub fn look(s: &mut State, turn: &Turn) {
    let (agent, watches) = (turn.agent, &mut s.activity_of(turn.agent).watches);
    let Some(watch) =
        watches.iter().position(|watch| watch.call == turn.hook.session.call).map(|at| watches.remove(at))
    else {
        return;
    };
    let mut moved: Vec<(Reflog, u64)> = Vec::new();
    for (folder, before) in &watch.folders {
        let Some(now) =
            reflog(folder).filter(|now| Some(now) != before.as_ref() && moved.iter().all(|(seen, _)| seen != now))
        else {
            continue;
        };
        let likelier = |other: &Watch| {
            other.runs_git
                && other
                    .folders
                    .iter()
                    .any(|(_, then)| then.as_ref().is_some_and(|then| then.checkout == now.checkout && *then != now))
        };
        if watch.runs_git || !s.activity.values().flat_map(|activity| &activity.watches).any(likelier) {
            let from =
                before.as_ref().filter(|before| before.stamp.0 == now.stamp.0).map_or(0, |before| before.stamp.1);
            moved.push((now, from));
        }
    }
    for (reflog, from) in moved {
        s.effects.push(Effect::Background(Box::new(move |store| {
            let commits = gained(&reflog, from, watch.began_at)?;
            store.run_blocking(move |s| {
                commits.into_iter().try_for_each(|commit| record(s, agent, &reflog.checkout, commit))
            })
        })));
    }
}

/// Oldest first. `from` is how long the reflog's file was.
fn gained(reflog: &Reflog, from: u64, began_at: Ms) -> Result<Vec<Commit>> {
    // Counting lines is exact. An entry's own time is only to the second, and can be set by its author.
    let appended =
        reflog.file.as_ref().filter(|_| from > 0).map(|file| lines_between(file, from, reflog.stamp.1)).transpose()?;
    let (new, later) = appended.unwrap_or((MAX_COMMITS, 0));
    let entries = git::run(
        &reflog.checkout,
        &[
            "log",
            "-g",
            "--date=unix",
            "--format=%H%x00%gd%x00%gs%x00%s",
            &format!("-n{}", new.min(MAX_COMMITS) + later),
            "HEAD",
            "--",
        ],
    )?;
    let mut branch = git::ask(&reflog.checkout, &["symbolic-ref", "--short", "-q", "HEAD"]);
    let mut commits = Vec::new();
    for (index, entry) in entries.lines().enumerate() {
        let [hash, selector, how, subject] = entry.splitn(4, '\0').collect::<Vec<_>>()[..] else { continue };
        let at = selector.trim_matches(|c: char| !c.is_ascii_digit()).parse::<Ms>().unwrap_or_default();
        if let Some((left, _)) = how.strip_prefix("checkout: moving from ").and_then(|rest| rest.split_once(' ')) {
            branch =
                Some(left.to_owned()).filter(|left| left.len() < 40 || !left.chars().all(|c| c.is_ascii_hexdigit()));
        } else if index >= later && makes_a_commit(how) && (appended.is_some() || at >= began_at / SECOND) {
            let files = git::run(
                &reflog.checkout,
                &["show", "--format=", "--name-only", "--no-renames", "--first-parent", "-m", "-z", hash, "--"],
            )?;
            let files = files.split_terminator('\0').map(str::to_owned).collect();
            commits.push(Commit {
                hash: hash.into(),
                branch: branch.clone(),
                subject: text::line(&secrets::mask(subject), 200),
                files,
            });
        }
    }
    commits.reverse();
    Ok(commits)
}

/// How many lines lie between two lengths of a file, and how many have come after.
fn lines_between(path: &Path, from: u64, to: u64) -> Result<(usize, usize)> {
    use std::io::{Read, Seek, SeekFrom};
    let mut file = fs::File::open(path)?;
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(from))?;
    file.take(git::MAX_OUTPUT as u64).read_to_end(&mut bytes)?;
    let (between, after) = bytes.split_at(bytes.len().min(usize::try_from(to.saturating_sub(from))?));
    Ok((memchr::memchr_iter(b'\n', between).count(), memchr::memchr_iter(b'\n', after).count()))
}

/// A rebase only rewrites commits, and a pull or a fast-forward brings other people's.
fn makes_a_commit(how: &str) -> bool {
    let verb = how.split([' ', ':']).next().unwrap_or_default();
    matches!(verb, "commit" | "cherry-pick" | "revert" | "am") && !how.ends_with("fast-forward")
        || verb == "merge" && how.contains("Merge made by")
}

fn record(s: &mut State, agent: AgentId, checkout: &Path, commit: Commit) -> Result<()> {
    let Commit { hash, branch, subject, files } = commit;
    let checkout = projects::checkout(&crate::processes::real(checkout));
    let Some(checkout) = checkout.filter(|_| s.agent(agent).is_ok()) else { return Ok(()) };
    let insert = "INSERT OR IGNORE INTO commits VALUES (?, ?, ?, ?, ?, ?, ?)";
    if s.execute(
        insert,
        (checkout.repository.to_string_lossy(), &hash, s.now, agent, &branch, &subject, i64::try_from(files.len())?),
    )? == 0
    {
        return Ok(());
    }
    let mut text = format!(
        "Committed {hash} on {} in {}: {subject}\n{}:",
        branch.as_deref().unwrap_or("a detached HEAD"),
        checkout.top.display(),
        text::count(files.len(), "file")
    );
    text.extend(files.iter().take(FILES_NAMED).map(|file| format!("\n  {file}")));
    text.extend((files.len() > FILES_NAMED).then(|| format!("\n  and {} more", files.len() - FILES_NAMED)));
    let paths: Vec<String> = files.iter().map(|file| checkout.top.join(file).to_string_lossy().into_owned()).collect();
    s.record(&[agent], What::Commit { agent: s.name(agent)?, hash, branch, subject })?;
    for (reader, mut refs) in links::subscribers(s, agent, Kind::Commit, &paths)? {
        refs.truncate(REFS);
        if let Err(why) = mail::report(
            s,
            agent,
            reader,
            Letter { text: text.clone(), refs, ..Letter::default() },
            mail::Occasion::Commit,
        )? {
            mail::notify(s, agent, &format!("A subscriber did not hear of your commit: {why}."))?;
        }
    }
    Ok(())
}
