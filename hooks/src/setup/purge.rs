//! Deletes the Synapse home.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use anyhow::{Context, Result};
use synapse_client::{Env, Home};

const NAMES: &[&str] = &[
    "token",
    "operator-token",
    "team-key",
    "team-credential",
    "config.toml",
    "start.lock",
    "stopped",
    "armed",
    "outage",
    "setup.json",
];
const PREFIXES: &[&str] = &["synapse.db", "broker."];

/// Returns a sentence for the report.
pub fn purge(home: &Home, env: &Env) -> Result<String> {
    let root = home.root();
    let delete = || {
        if root == env.user_home.join(".synapse") && root.is_dir() && !root.is_symlink() {
            return fs::remove_dir_all(root);
        }
        // Any other folder may be shared, down to its `bin` and `backups`.
        sweep(&root.join("bin"), |name| matches!(name, "synapse" | "synapse.version"))?;
        sweep(&root.join("backups"), |name| name.starts_with("synapse"))?;
        sweep(root, |name| NAMES.contains(&name) || PREFIXES.iter().any(|prefix| name.starts_with(prefix)))
    };
    delete().with_context(|| format!("cannot delete {}; delete it by hand", root.display()))?;
    Ok(match root.exists() {
        true => format!("Deleted Synapse's files from {}, and kept the rest.", root.display()),
        false => format!("Deleted {}", root.display()),
    })
}

/// Deletes the entries of `folder` that are `ours`, and then the folder if that empties it.
fn sweep(folder: &Path, ours: impl Fn(&str) -> bool) -> io::Result<()> {
    if !folder.is_dir() {
        return Ok(());
    }
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_name().to_str().is_some_and(&ours) {
            if entry.file_type()?.is_dir() { fs::remove_dir_all(entry.path()) } else { fs::remove_file(entry.path()) }?;
        }
    }
    match fs::remove_dir(folder) {
        Err(error) if matches!(error.kind(), ErrorKind::DirectoryNotEmpty | ErrorKind::NotADirectory) => Ok(()),
        removed => removed,
    }
}
