//! What setup remembers for uninstall, in `setup.json` in the home.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use synapse_client::Home;

use super::disk;

const FILE: &str = "setup.json";

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Ledger {
    /// Each edited file's text without Synapse, by real path. `None` if setup created the file.
    pub originals: BTreeMap<PathBuf, Option<String>>,
    /// The folders that setup created.
    pub folders: BTreeSet<PathBuf>,
    /// Every path under which the program was wired in.
    pub programs: BTreeSet<String>,
}

impl Ledger {
    pub fn load(home: &Home) -> Result<Self> {
        let path = home.root().join(FILE);
        let read = || anyhow::Ok(disk::read(&path)?.map(|text| serde_json::from_str(&text)).transpose()?);
        let ledger: Option<Self> = read().with_context(|| format!("cannot read {}; delete it", path.display()))?;
        let mut ledger = ledger.unwrap_or_default();
        // A file may since have moved behind a symlink. One that no longer resolves is reported when it is edited.
        let follow = |(path, text): (PathBuf, _)| (disk::resolve(&path).unwrap_or(path), text);
        ledger.originals = ledger.originals.into_iter().map(follow).collect();
        Ok(ledger)
    }

    pub fn save(&self, home: &Home) -> Result<()> {
        let path = home.root().join(FILE);
        if !self.originals.is_empty() {
            home.write(&path, &serde_json::to_vec_pretty(self)?)
        } else if path.exists() {
            fs::remove_file(&path).with_context(|| format!("cannot delete {}", path.display()))
        } else {
            Ok(())
        }
    }
}
