//! `session-state/<id>/inuse.<pid>.lock`, which ties a process to its session from launch.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::Copilot;
use crate::agents::Sighting;
use crate::discovery;
use crate::hosts::{Finder, Host, Role};
use crate::processes::Processes;

/// A lock follows its folder within this time.
const FRESH: Duration = Duration::from_secs(3);

/// There is a folder for every session there ever was, so they are listed only at first and when one
/// is added. A session that is resumed later is known from its first hook.
#[derive(Default)]
pub struct Locks(HashMap<PathBuf, Listing>);

#[derive(Default)]
struct Listing {
    modified: Option<SystemTime>,
    /// Each session's folder, its lock and the pid in that.
    locks: Vec<(PathBuf, PathBuf, u32)>,
}

impl Finder for Locks {
    fn find(&mut self, root: &Path, processes: &Processes) -> Vec<Sighting> {
        let sessions = root.join("session-state");
        let modified = sessions.metadata().and_then(|folder| folder.modified()).ok();
        let listing = self.0.entry(root.to_owned()).or_default();
        if listing.modified != modified || modified.and_then(|at| at.elapsed().ok()).is_some_and(|age| age < FRESH) {
            let locks = entries(&sessions).flat_map(|session| {
                entries(&session).filter_map(move |lock| Some((session.clone(), lock.clone(), holder(&lock)?)))
            });
            *listing = Listing { modified, locks: locks.collect() };
        }
        // One that a crash left behind must not be taken up by a later process with its pid.
        listing.locks.retain(|(_, lock, pid)| lock.exists() && processes.get(*pid).is_some());
        let sighting = |(session, _, pid): &(PathBuf, PathBuf, u32)| {
            // With several sessions in one process, only a hook can say which is in front.
            let alone = listing.locks.iter().filter(|(_, _, other)| other == pid).count() == 1;
            let process =
                processes.get(*pid).filter(|process| alone && Copilot.role(process) == Some(Role::Terminal))?;
            Some(Sighting {
                key: Some(session.file_name()?.to_str()?.into()),
                process: Some(process.id),
                folder: discovery::folder_of(&Copilot, &process),
                root: Some(root.to_string_lossy().into_owned()),
                transcript: Some(session.join("events.jsonl").to_string_lossy().into_owned()),
                ..Sighting::of(&Copilot)
            })
        };
        listing.locks.iter().filter_map(sighting).collect()
    }
}

/// A folder that can't be listed holds nothing.
fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn holder(lock: &Path) -> Option<u32> {
    lock.file_name()?.to_str()?.strip_circumfix("inuse.", ".lock")?.parse().ok()
}
