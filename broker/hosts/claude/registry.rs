//! `sessions/<pid>.json`, which Claude Code writes at launch and leaves behind when it is killed.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use synapse_client::wire::State as Doing;

use super::Claude;
use crate::agents::Sighting;
use crate::hosts::{Finder, Host, Role};
use crate::processes::Processes;
use crate::state::Ms;

/// What each file said when it was last written. Whether a session still runs is checked elsewhere.
#[derive(Default)]
pub struct Registry(HashMap<PathBuf, (Stamp, Option<Sighting>)>);

type Stamp = (u64, u64, i64, i64);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Record {
    pid: u32,
    proc_start: Option<String>,
    session_id: String,
    cwd: String,
    kind: Option<String>,
    entrypoint: Option<String>,
    name: Option<String>,
    name_source: Option<String>,
    status: Option<String>,
    status_updated_at: Option<Ms>,
}

impl Finder for Registry {
    fn find(&mut self, root: &Path, processes: &Processes) -> Vec<Sighting> {
        let folder = root.join("sessions");
        let mut before: HashMap<_, _> = self.0.extract_if(|path, _| path.starts_with(&folder)).collect();
        let mut sightings = Vec::new();
        for path in fs::read_dir(&folder).into_iter().flatten().flatten().map(|entry| entry.path()) {
            let is_record = path.extension().is_some_and(|extension| extension == "json");
            let Some(Ok(file)) = is_record.then(|| fs::metadata(&path)) else { continue };
            let stamp = (file.ino(), file.len(), file.ctime(), file.ctime_nsec());
            let sighting = match before.remove(&path) {
                Some((known, sighting)) if known == stamp => sighting,
                // A file that is half written changes again, and is read whole then.
                _ => fs::read(&path)
                    .ok()
                    .and_then(|json| serde_json::from_slice::<Record>(&json).ok()?.sighting(root, processes)),
            };
            sightings.extend(sighting.clone());
            self.0.insert(path, (stamp, sighting));
        }
        sightings
    }
}

impl Record {
    fn sighting(self, root: &Path, processes: &Processes) -> Option<Sighting> {
        let process = processes.get(self.pid)?;
        let role = Claude.role(&process);
        // On Linux the record has the start time in the kernel's ticks. Elsewhere the name must do.
        let same_process = match self.proc_start.and_then(|ticks| ticks.parse::<i64>().ok()) {
            Some(ticks) if cfg!(target_os = "linux") => ticks == process.id.started,
            _ => role.is_some(),
        };
        let attended = self.kind.is_none_or(|kind| kind == "interactive")
            && self.entrypoint.is_none_or(|entry| !entry.starts_with("sdk"))
            && role.is_none_or(|role| role == Role::Terminal);
        if !(same_process && attended) {
            return None;
        }
        let state = match self.status.as_deref() {
            Some("busy") => Some(Doing::Working),
            Some("waiting") => Some(Doing::Waiting),
            Some("idle" | "shell") => Some(Doing::Idle),
            _ => None,
        };
        let project = self.cwd.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        Some(Sighting {
            transcript: Some(format!("{}/projects/{project}/{}.jsonl", root.display(), self.session_id)),
            key: Some(self.session_id),
            process: Some(process.id),
            folder: Some(self.cwd),
            root: Some(root.to_string_lossy().into_owned()),
            title: self.name.filter(|_| self.name_source.as_deref() == Some("user")),
            state: state.map(|state| (state, self.status_updated_at.unwrap_or_default())),
            ..Sighting::of(&Claude)
        })
    }
}
