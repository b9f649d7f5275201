//! What the broker leaves on disk so that hooks can hold gated actions while it is unreachable.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::gates::Gates;
use crate::wire::{Action, Mark};
use crate::{Home, home};

const FOLDER: &str = "armed";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Standing {
    pub gates: Gates,
    /// Every session is armed in every turn.
    pub always: bool,
}

impl Standing {
    pub fn save(&self, home: &Home) -> Result<()> {
        home.write(&standing_path(home), &serde_json::to_vec(self)?)
    }
}

fn standing_path(home: &Home) -> PathBuf {
    home.root().join(FOLDER).join("gates.json")
}

/// A session is marked by its id and by its process, since `/clear` changes the id without the broker.
fn markers<'a>(home: &'a Home, ids: impl Iterator<Item = &'a str>, pid: Option<u32>) -> impl Iterator<Item = PathBuf> {
    let by_id = ids.map(|id| format!("session{id}"));
    by_id.chain(pid.map(|pid| format!("process{pid}"))).map(|subject| home.marker(FOLDER, &subject))
}

pub fn mark(home: &Home, session: Option<&str>, pid: Option<u32>, armed: bool) -> io::Result<()> {
    markers(home, session.into_iter(), pid)
        .try_for_each(|path| if armed { home::set_marker(&path) } else { home::remove(&path) })
}

/// The gate that holds `action` for a caller inside any of the sessions in `marks`.
pub fn holding(home: &Home, user_home: &Path, marks: &[Mark], action: &Action, cwd: &Path) -> Option<String> {
    // Without the broker's copy of the rules, the built-in ones still hold.
    let saved = fs::read(standing_path(home)).ok().and_then(|json| serde_json::from_slice(&json).ok());
    let Standing { gates, always } = saved.unwrap_or_else(|| Standing {
        gates: Gates { rules: Vec::new(), synapse_home: home.root().to_owned(), user_home: user_home.to_owned() },
        always: false,
    });
    let marked = |mark: &Mark| {
        let ids = mark.session.iter().chain(&mark.launched_by).map(String::as_str);
        markers(home, ids, mark.pid).any(|path| path.exists())
    };
    (always || marks.iter().any(marked)).then(|| gates.holding(action, cwd)).flatten()
}
