//! Which of a working tree's changed files a peer is shown.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use synapse_client::{Env, Home};

use crate::processes::real;

/// A folder with more changed files than this is likely to be generated.
const CROWD: usize = 50;

/// The folders whose files are nobody's work in progress.
pub struct Private {
    user: PathBuf,
    synapse: PathBuf,
}

pub struct Scope {
    pub pathspecs: Vec<String>,
    pub untracked: bool,
}

impl Private {
    pub fn of(env: &Env) -> Self {
        Self { user: real(&env.user_home), synapse: real(Home::of(env).root()) }
    }

    /// A repository of dotfiles makes the whole home its working tree, with every credential in it untracked.
    pub fn scope(&self, checkout: &Path, folder: &Path) -> Scope {
        let pathspec =
            |magic: &str, path: &Path| Some(format!(":({magic})./{}", path.strip_prefix(checkout).ok()?.display()));
        let shown = if self.user.starts_with(checkout) { folder } else { checkout };
        Scope {
            pathspecs: pathspec("literal", shown)
                .into_iter()
                .chain(pathspec("literal,exclude", &self.synapse))
                .collect(),
            untracked: !self.user.starts_with(shown),
        }
    }
}

/// Folders take turns, and crowded ones come last, so that none can push the others out of a list that is cut.
pub fn fairly<T>(files: Vec<T>, path: fn(&T) -> &str) -> Vec<T> {
    below(0, files, path)
}

/// The paths all begin with the same `skip` bytes.
fn below<T>(skip: usize, files: Vec<T>, path: fn(&T) -> &str) -> Vec<T> {
    let mut folders: BTreeMap<Option<String>, Vec<T>> = BTreeMap::new();
    for file in files {
        folders.entry(path(&file)[skip..].split_once('/').map(|(folder, _)| folder.into())).or_default().push(file);
    }
    let mut turns = Vec::new();
    for (folder, files) in folders {
        let crowded = files.len() > CROWD;
        let files = match folder {
            Some(folder) if files.len() > 1 => below(skip + folder.len() + 1, files, path),
            _ => files,
        };
        turns.extend(files.into_iter().enumerate().map(|(turn, file)| ((crowded, turn), file)));
    }
    turns.sort_by_key(|(turn, _)| *turn);
    turns.into_iter().map(|(_, file)| file).collect()
}
