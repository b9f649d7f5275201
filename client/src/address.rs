//! The file that says where the broker listens.
//!
//! The elected broker locks it before putting it in place and holds that lock for life. So a locked
//! file names a port that a broker owns, and a token never goes to whoever has the port after it.

use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::Home;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Address {
    pub url: String,
    pub pid: u32,
    pub version: semver::Version,
}

impl Address {
    /// The running broker's address.
    pub fn find(home: &Home) -> Option<Self> {
        let file = File::open(path(home)).ok()?;
        let held = matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
        serde_json::from_str(&io::read_to_string(held.then_some(file)?).ok()?).ok()
    }

    /// The port of the broker that ran last. Anyone may have it by now, so it is never one to call.
    pub fn last_port(home: &Home) -> Option<u16> {
        let address: Self = serde_json::from_slice(&std::fs::read(path(home)).ok()?).ok()?;
        address.url.rsplit(':').next()?.parse().ok()
    }

    /// The address stands until the returned file is closed.
    pub fn publish(&self, home: &Home) -> Result<File> {
        let json = serde_json::to_vec(self)?;
        home.replace(&path(home), 0o600, |file| file.lock().and_then(|()| file.write_all(&json)))
    }
}

fn path(home: &Home) -> PathBuf {
    home.root().join("broker.json")
}
