//! The transcript that Synapse keeps for a host that stores none on this machine.

use std::fs::{self, File};
use std::io::Write;

use anyhow::Result;
use jiff::Timestamp;

use super::{Entry, Format, Kind, Origin, Record, Turn, Usage, entry};
use crate::agents::{Session, sessions};
use crate::state::{Ms, State, timestamp};

const FOLDER: &str = "transcripts";

/// One [`Entry`] a line.
pub struct Forwarded;

impl Format for Forwarded {
    fn record(&self, line: &[u8]) -> Option<Record> {
        let Entry { kind, text, at } = serde_json::from_slice(line).ok()?;
        Some(match kind {
            Kind::Prompt => Record::prompt(at, Some(Origin::Person), text),
            _ => Record { at, turn: Turn::Working, said: vec![(kind, text)] },
        })
    }

    fn usage(&self, _line: &[u8]) -> Option<Usage> {
        None
    }
}

/// Entries are masked on the way in, so that Synapse's home gains no copy of a credential.
pub fn append(s: &State, session: &Session, entries: &[Entry]) -> Result<()> {
    let subject = format!("{}{}", session.host.id(), session.key.as_deref().unwrap_or_default());
    let path = s.site.home.marker(FOLDER, &subject);
    let mut lines = String::new();
    for said in entries {
        lines += &(serde_json::to_string(&entry(said.kind, &said.text, Some(timestamp(s.now))))? + "\n");
    }
    fs::create_dir_all(s.site.home.root().join(FOLDER))?;
    File::options().create(true).append(true).open(&path)?.write_all(lines.as_bytes())?;
    sessions::note_transcript(s, session.clone(), path.to_str()).map(drop)
}

/// Deletes the conversations to which nothing has been added since `cutoff`.
pub fn prune(s: &State, cutoff: Ms) -> Result<()> {
    // The folder appears with the first of them.
    for file in fs::read_dir(s.site.home.root().join(FOLDER)).into_iter().flatten() {
        let path = file?.path();
        let is_old = Timestamp::try_from(path.metadata()?.modified()?)? < timestamp(cutoff);
        // A home that was chosen may hold other files.
        if is_old && s.exists("SELECT 1 FROM sessions WHERE transcript = ?", [path.to_str()])? {
            fs::remove_file(path)?;
        }
    }
    Ok(())
}
