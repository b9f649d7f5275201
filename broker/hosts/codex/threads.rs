//! Live threads, by the lock that Codex holds on each from launch.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::daemon::Daemon;
use super::{Codex, LOCKS};
use crate::agents::Sighting;
use crate::hosts::{Finder, Host, Role};
use crate::processes::{self, Process, Processes};

/// What is still unknown about a thread is asked again on every so many rounds.
const ASK_AGAIN_EVERY: u32 = 6;
/// A rollout's first line holds the whole system prompt.
const FIRST_LINE_BYTES: u64 = 1 << 20;

pub const SIDE_CHAT: &str = "tui_side_chat";

#[derive(Default)]
pub struct Threads {
    held: HashMap<PathBuf, Held>,
}

struct Held {
    holder: Option<Process>,
    thread: Option<Thread>,
    in_daemon: bool,
    hooks_run: bool,
    rounds: u32,
}

#[derive(Clone)]
pub struct Thread {
    pub folder: Option<String>,
    pub transcript: Option<String>,
    /// Not a subagent's or a side chat, nor one that only makes up a title.
    pub own: bool,
}

impl Finder for Threads {
    fn find(&mut self, root: &Path, processes: &Processes) -> Vec<Sighting> {
        self.held.retain(|lock, _| processes::is_locked(lock));
        self.notice_new_locks(root, processes);
        let mut daemon = None;
        let mut sightings: Vec<Sighting> = Vec::new();
        for (lock, held) in self.held.iter_mut().filter(|(lock, _)| lock.starts_with(root)) {
            let Some(key) = lock.file_stem().and_then(|stem| stem.to_str()) else { continue };
            held.learn(root, key, &mut daemon);
            sightings.extend(held.sighting(root, lock, key));
        }
        // Ids begin with their time. A terminal that runs its own threads is one session, the newest.
        sightings.sort_by(|a, b| a.key.cmp(&b.key));
        let superseded = |seen: &Sighting| {
            !seen.shared
                && seen.process.is_some()
                && sightings.iter().any(|other| other.process == seen.process && other.key > seen.key)
        };
        sightings.iter().filter(|seen| !superseded(seen)).cloned().collect()
    }
}

impl Threads {
    /// Killed processes leave their files behind, so only the holder tells.
    fn notice_new_locks(&mut self, root: &Path, processes: &Processes) {
        let files = fs::read_dir(root.join(LOCKS)).into_iter().flatten().flatten();
        let is_thread = |name: &str| name.ends_with(".lock") && !name.starts_with('.');
        let unknown: Vec<_> = files
            .filter(|file| file.file_name().to_str().is_some_and(is_thread) && !self.held.contains_key(&file.path()))
            .collect();
        if unknown.is_empty() {
            return;
        }
        let holders = processes::lock_holders();
        for file in unknown {
            let holder = match &holders {
                Some(holders) => match file.metadata().ok().and_then(|file| holders.get(&file.ino())) {
                    Some(&pid) => processes.get(pid),
                    None => continue,
                },
                None => None,
            };
            if processes::is_locked(file.path()) {
                self.held
                    .insert(file.path(), Held { holder, thread: None, in_daemon: false, hooks_run: false, rounds: 0 });
            }
        }
    }
}

impl Held {
    fn role(&self) -> Option<Role> {
        Codex.role(self.holder.as_ref()?)
    }

    /// `daemon` is connected to at most once a round.
    fn learn(&mut self, root: &Path, key: &str, daemon: &mut Option<Option<Daemon>>) {
        let round = self.rounds;
        self.rounds += 1;
        let complete = self.thread.as_ref().is_some_and(|thread| !thread.own || !self.in_daemon || self.hooks_run);
        if complete || round > 3 && !round.is_multiple_of(ASK_AGAIN_EVERY) {
            return;
        }
        // A daemon that can't be asked leaves the rollout, and the hooks speak for themselves.
        if self.role().is_none_or(|role| role == Role::Daemon)
            && let Some(daemon) = daemon.get_or_insert_with(|| Daemon::connect(root).ok())
            && let Ok(thread) = daemon.thread(key)
        {
            self.hooks_run = thread.own && daemon.runs_our_hooks(key).unwrap_or(false);
            (self.thread, self.in_daemon) = (Some(thread), true);
        }
        if self.thread.is_none() {
            // Only a resumed thread can have an old rollout, and it has that from the start.
            self.thread = rollout(root, key, if round == 0 { usize::MAX } else { 2 });
        }
    }

    fn sighting(&self, root: &Path, lock: &Path, key: &str) -> Option<Sighting> {
        let role = self.role();
        let shared = role == Some(Role::Daemon) || self.in_daemon;
        let thread = match (&self.thread, &self.holder) {
            _ if role == Some(Role::Headless) => return None,
            (Some(thread), _) => thread.clone(),
            (None, Some(holder)) if !shared => {
                Thread { folder: crate::discovery::folder_of(&Codex, holder), transcript: None, own: true }
            }
            (None, _) => return None,
        };
        thread.own.then(|| Sighting {
            key: Some(key.into()),
            process: self.holder.as_ref().filter(|_| role.is_some()).map(|holder| holder.id),
            shared,
            lock: Some(lock.to_string_lossy().into_owned()),
            folder: thread.folder,
            root: Some(root.to_string_lossy().into_owned()),
            transcript: thread.transcript,
            hooks_run: self.hooks_run,
            ..Sighting::of(&Codex)
        })
    }
}

/// Looks for `sessions/YYYY/MM/DD/rollout-<time>-<key>….jsonl` in the latest `days` that have any.
fn rollout(root: &Path, key: &str, days: usize) -> Option<Thread> {
    #[derive(Deserialize)]
    struct First {
        payload: Meta,
    }
    #[derive(Deserialize)]
    struct Meta {
        cwd: Option<String>,
        #[serde(default)]
        source: serde_json::Value,
        thread_source: Option<String>,
    }
    let newest_first = |folder: PathBuf| {
        let mut paths: Vec<PathBuf> =
            fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
        paths.sort_by(|a, b| b.cmp(a));
        paths
    };
    let days = newest_first(root.join("sessions")).into_iter().flat_map(newest_first).flat_map(newest_first).take(days);
    let is_its = |name: &str| name.contains(key) && name.ends_with(".jsonl");
    let path =
        days.flat_map(newest_first).find(|path| path.file_name().and_then(|name| name.to_str()).is_some_and(is_its))?;
    let line = BufReader::new(File::open(&path).ok()?.take(FIRST_LINE_BYTES)).lines().next()?.ok()?;
    let meta = serde_json::from_str::<First>(&line).ok()?.payload;
    Some(Thread {
        folder: meta.cwd,
        transcript: Some(path.to_string_lossy().into_owned()),
        own: !meta.source.is_object()
            && meta.source != "exec"
            && meta.thread_source.is_none_or(|source| source != SIDE_CHAT),
    })
}
