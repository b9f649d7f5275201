//! The layout of `~/.synapse`, and the only ways that files are put there.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use semver::Version;
use tempfile::NamedTempFile;

use crate::Env;
use crate::wire::Role;

const BINARY_VERSION: &str = "bin/synapse.version";

#[derive(Debug, Clone)]
pub struct Home(PathBuf);

impl Home {
    pub fn of(env: &Env) -> Self {
        // The copy that hosts run knows its home by where it lies, so no host config needs a variable.
        let around_exe = || env.exe.parent()?.parent().filter(|root| root.join(BINARY_VERSION).exists());
        match env.var_os("SYNAPSE_HOME").is_none().then(around_exe).flatten() {
            Some(root) => Self(root.to_owned()),
            None => Self(env.folder("SYNAPSE_HOME", ".synapse")),
        }
    }

    pub fn at(root: PathBuf) -> Self {
        Self(root)
    }

    pub fn root(&self) -> &Path {
        &self.0
    }

    pub fn config(&self) -> PathBuf {
        self.0.join("config.toml")
    }

    pub fn database(&self) -> PathBuf {
        self.0.join("synapse.db")
    }

    pub fn log(&self) -> PathBuf {
        self.0.join("broker.log")
    }

    pub fn token(&self, role: Role) -> PathBuf {
        self.0.join(match role {
            Role::Agent => "token",
            Role::Operator => "operator-token",
        })
    }

    /// This machine's secret key in its team.
    pub fn team_key(&self) -> PathBuf {
        self.0.join("team-key")
    }

    /// What the team's server is shown.
    pub fn team_credential(&self) -> PathBuf {
        self.0.join("team-credential")
    }

    /// Present while the broker is stopped on purpose, so that open streams leave it stopped.
    pub fn stopped(&self) -> PathBuf {
        self.0.join("stopped")
    }

    /// The copy of the program that hosts run.
    pub fn binary(&self) -> PathBuf {
        self.0.join("bin/synapse")
    }

    pub fn binary_version(&self) -> Option<Version> {
        fs::read_to_string(self.0.join(BINARY_VERSION)).ok()?.trim().parse().ok()
    }

    /// Makes `exe` the program that hosts run. Running copies keep the file that they started from.
    pub fn install_binary(&self, exe: &Path) -> Result<()> {
        let target = self.binary();
        self.replace(&target, 0o700, |file| io::copy(&mut File::open(exe)?, file).map(drop))?;
        self.write(&self.0.join(BINARY_VERSION), crate::version().to_string().as_bytes())
    }

    pub fn create(&self) -> Result<()> {
        private_folder(&self.0).with_context(|| format!("cannot create {}", self.0.display()))
    }

    /// Replaces a private file in one step, so that no reader sees half of it.
    pub fn write(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        self.replace(path, 0o600, |file| file.write_all(bytes)).map(drop)
    }

    pub(crate) fn replace(
        &self,
        path: &Path,
        mode: u32,
        fill: impl FnOnce(&mut File) -> io::Result<()>,
    ) -> Result<File> {
        self.create()?;
        let write = || {
            let folder = path.parent().unwrap_or(&self.0);
            private_folder(folder)?;
            let mut draft = NamedTempFile::new_in(folder)?;
            draft.as_file().set_permissions(Permissions::from_mode(mode))?;
            fill(draft.as_file_mut())?;
            io::Result::Ok(draft.persist(path)?)
        };
        write().with_context(|| format!("cannot write {}", path.display()))
    }

    /// An empty file whose presence says something about `subject`, which may be any text.
    pub fn marker(&self, folder: &str, subject: &str) -> PathBuf {
        let name = percent_encoding::utf8_percent_encode(subject, percent_encoding::NON_ALPHANUMERIC);
        self.0.join(folder).join(name.flat_map(str::chars).take(200).collect::<String>())
    }

    /// Opens, without taking, the lock called `name`.
    pub fn lock_file(&self, name: &str) -> Result<File> {
        self.create()?;
        let path = self.0.join(name);
        private_file(&path).with_context(|| format!("cannot open {}", path.display()))
    }
}

/// Opens `path` for writing, creating it if needed, with mode 0600 whatever the umask.
pub fn private_file(path: &Path) -> io::Result<File> {
    let file = File::options().create(true).append(true).open(path)?;
    file.set_permissions(Permissions::from_mode(0o600))?;
    Ok(file)
}

pub fn set_marker(path: &Path) -> io::Result<()> {
    private_file(path)
        .or_else(|_| path.parent().map_or(Ok(()), private_folder).and_then(|()| private_file(path)))
        .map(drop)
}

/// Succeeds if the file is gone afterwards.
pub fn remove(path: &Path) -> io::Result<()> {
    fs::remove_file(path).or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

fn private_folder(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)?;
    fs::set_permissions(path, Permissions::from_mode(0o700))
}
