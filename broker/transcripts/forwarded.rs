//! The transcript that Synapse keeps for a host that stores none on this machine.

use std::fs::{self, File};
use std::io::Write;

use anyhow::Result;

use super::{Entry, Format, Kind, Origin, Record, Turn, Usage, entry};
use crate::agents::{Session, sessions};
use crate::state::{State, timestamp};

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
