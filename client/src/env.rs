//! The process environment, read once in `main` and passed down.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use anyhow::{Context, Result};

#[derive(Debug, Clone, Default)]
pub struct Env {
    pub vars: HashMap<OsString, OsString>,
    /// `None` once the folder has been deleted.
    pub cwd: Option<PathBuf>,
    pub user_home: PathBuf,
    /// Resolved at start, because an upgrade may replace the file under a long-lived process.
    pub exe: PathBuf,
}

impl Env {
    pub fn read() -> Result<Self> {
        let dirs = directories::BaseDirs::new().context("cannot find your home folder; set HOME")?;
        Ok(Self {
            vars: std::env::vars_os().collect(),
            cwd: std::env::current_dir().ok(),
            user_home: dirs.home_dir().to_owned(),
            exe: std::env::current_exe().context("cannot find the synapse program itself")?,
        })
    }

    /// An empty variable counts as unset.
    pub fn var(&self, name: &str) -> Option<&str> {
        self.var_os(name)?.to_str()
    }

    pub fn var_os(&self, name: &str) -> Option<&OsStr> {
        self.vars.get(OsStr::new(name)).map(OsString::as_os_str).filter(|value| !value.is_empty())
    }

    /// The absolute folder that `name` points at, or `default` under the user's home.
    pub fn folder(&self, name: &str, default: &str) -> PathBuf {
        match (self.var_os(name), &self.cwd) {
            (Some(path), Some(cwd)) => cwd.join(path).components().collect(),
            (Some(path), None) => path.into(),
            (None, _) => self.user_home.join(default),
        }
    }
}
