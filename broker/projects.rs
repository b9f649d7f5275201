//! Which repository a folder belongs to, read from git's own files without running git.

use std::fs;
use std::path::{Path, PathBuf};

use crate::processes::real;

#[derive(Debug, Clone, PartialEq)]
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

/// Where the repository at `top` was cloned from, in a form that is the same for all its clones.
pub fn origin(top: &Path) -> Option<String> {
    let git = git_folder(top)?;
    let common = fs::read_to_string(git.join("commondir")).map_or(git.clone(), |common| git.join(common.trim()));
    let config = fs::read_to_string(common.join("config")).ok()?;
    let section = config.lines().map(str::trim).skip_while(|line| *line != r#"[remote "origin"]"#).skip(1);
    let mut settings = section.take_while(|line| !line.starts_with('[')).filter_map(|line| line.split_once('='));
    settings.find(|(key, _)| key.trim() == "url").map(|(_, url)| bare_url(url.trim().trim_matches('"')))
}

/// The host and path, without the scheme, port and credentials, which differ from one person to the next.
fn bare_url(url: &str) -> String {
    let split = match url.split_once("://") {
        Some((_, rest)) => rest.split_once('/'),
        None => url.split_once(':'),
    };
    let (authority, path) = split.unwrap_or(("", url));
    let host = authority.rsplit('@').next().and_then(|host| host.split(':').next()).unwrap_or_default();
    let path = path.split('?').next().unwrap_or_default().trim_matches('/');
    format!("{}/{}", host.to_lowercase(), path.strip_suffix(".git").unwrap_or(path))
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

#[cfg(test)]
mod tests {
    #[test]
    fn every_way_to_clone_a_repository_gives_one_origin() {
        for url in [
            "git@git.example:team/api.git",
            "ssh://git@Git.Example:2222/team/api",
            "https://user:secret@git.example/team/api.git/",
            "https://git.example/team/api?token=secret",
        ] {
            assert_eq!(super::bare_url(url), "git.example/team/api", "{url}");
        }
    }
}
