//! Which repository a folder belongs to, read from git's own files without running git.

use std::fs;
use std::path::{Path, PathBuf};

use crate::processes::real;

#[derive(Debug, PartialEq)]
pub struct Checkout {
    /// The top of the working tree.
    pub top: PathBuf,
    /// The same for every worktree of one repository.
    pub repository: PathBuf,
}

/// The checkout that holds `path`, which has had its symlinks resolved.
pub fn checkout(path: &Path) -> Option<Checkout> {
    let (top, git) = git_folder_above(path)?;
    let repository = match fs::read_to_string(git.join("commondir")) {
        Ok(common) => {
            let common = real(git.join(common.trim()));
            common.parent().filter(|_| common.ends_with(".git")).unwrap_or(&common).to_owned()
        }
        Err(_) => top.clone(),
    };
    Some(Checkout { top, repository })
}

/// The top of the checkout that holds `path`, and that checkout's own git folder.
pub fn git_folder_above(path: &Path) -> Option<(PathBuf, PathBuf)> {
    path.ancestors().find_map(|folder| Some((folder.to_owned(), git_folder(folder)?)))
}

/// The branch that is checked out at `top`, or the start of a detached HEAD's hash.
pub fn branch(top: &Path) -> Option<String> {
    let head = fs::read_to_string(git_folder(top)?.join("HEAD")).ok()?;
    match head.trim().strip_prefix("ref: refs/heads/") {
        // A repository that keeps its refs in a table has only this placeholder in the file.
        Some(".invalid") => None,
        Some(branch) => Some(branch.to_owned()),
        None => Some(head.trim().chars().take(8).collect()),
    }
}

/// In a worktree or a submodule, `.git` is a file that says where the real folder is.
fn git_folder(top: &Path) -> Option<PathBuf> {
    let dot_git = top.join(".git");
    if fs::metadata(&dot_git).ok()?.is_dir() {
        return Some(dot_git);
    }
    Some(top.join(fs::read_to_string(dot_git).ok()?.strip_prefix("gitdir:")?.trim()))
}
