//! `sessions/<pid>.json`, which Claude Code writes at launch and leaves behind when it is killed.

use std::fs;
use std::path::Path;

use serde::Deserialize;
use synapse_client::wire::State as Doing;

use super::Claude;
use crate::agents::Sighting;
use crate::hosts::{Finder, Host, Role};
use crate::processes::Processes;
use crate::state::Ms;

pub struct Registry;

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
        let files = fs::read_dir(root.join("sessions")).into_iter().flatten().flatten().map(|entry| entry.path());
        // A file that is being written is read whole on the next round.
        let read = |path| serde_json::from_slice::<Record>(&fs::read(path).ok()?).ok();
        let records =
            files.filter(|path| path.extension().is_some_and(|extension| extension == "json")).filter_map(read);
        records.filter_map(|record| record.sighting(root, processes)).collect()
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
