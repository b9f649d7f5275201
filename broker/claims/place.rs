//! Paths in a form that is the same in every worktree of a repository.

use std::path::{Component, Path, PathBuf};

use anyhow::Result;
use globset::GlobBuilder;

use crate::processes::real;
use crate::projects;
use crate::refusal::refuse;

/// Stands for the repository and the checkout of a path outside git.
pub const NO_REPOSITORY: &str = "/";
const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];
/// A shell glob that matches more is a sweep of the tree, and its first files stand for it.
const MAX_EXPANSION: usize = 200;

#[derive(Debug, Clone, PartialEq)]
pub struct Place {
    pub repository: String,
    pub checkout: String,
    /// From the top of the checkout; empty for the top itself.
    pub path: String,
}

impl Place {
    pub fn of(path: &Path) -> Self {
        let path = real(path);
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let (repository, top) = projects::checkout(&path)
            .map_or((NO_REPOSITORY.into(), PathBuf::from("/")), |checkout| (checkout.repository, checkout.top));
        Self {
            path: text(path.strip_prefix(&top).unwrap_or(&path)),
            repository: text(&repository),
            checkout: text(&top),
        }
    }

    /// The files that a tool call's path stands for. The shell would expand a glob, and so does this.
    pub fn all_of(path: &Path) -> Vec<Self> {
        let pattern = path.to_string_lossy();
        match glob::glob(&pattern.replace("**", "*")).ok().filter(|_| pattern.contains(['*', '?']) && !path.exists()) {
            Some(paths) => paths.flatten().take(MAX_EXPANSION).map(|path| Self::of(&path)).collect(),
            None => vec![Self::of(path)],
        }
    }

    pub fn absolute(&self) -> String {
        joined(&self.checkout, &self.path)
    }

    /// The same path as a claim on a folder above the checkout would see it.
    pub fn outside_git(&self) -> Self {
        Self { repository: NO_REPOSITORY.into(), checkout: "/".into(), path: self.absolute()[1..].to_owned() }
    }

    /// Itself and each folder above it, up to the top of the checkout.
    pub fn ancestors(&self) -> impl Iterator<Item = &str> {
        Path::new(&self.path).ancestors().filter_map(Path::to_str)
    }

    /// The bounds between which the paths below it sort.
    pub fn below(&self) -> (String, String) {
        if self.path.is_empty() {
            (String::new(), char::MAX.into())
        } else {
            (format!("{}/", self.path), format!("{}0", self.path))
        }
    }
}

/// What one claim covers: a file or folder, or what a glob matches below a folder.
pub struct Area {
    pub base: Place,
    pub glob: String,
}

impl Area {
    /// A name such as `[id]` that exists as it is written is taken as written.
    pub fn parse(path: &Path) -> Result<Self> {
        let mut base = PathBuf::new();
        let mut rest = path.components().peekable();
        let is_wild = |base: &Path, part: &Component| {
            part.as_os_str().to_string_lossy().contains(WILDCARDS) && !base.join(part).exists()
        };
        while let Some(part) = rest.next_if(|part| !is_wild(&base, part)) {
            base.push(part);
        }
        let glob = rest.collect::<PathBuf>().to_string_lossy().into_owned();
        if let Err(error) = GlobBuilder::new(&glob).build() {
            refuse!("bad path: {error}");
        }
        Ok(Self { base: Place::of(&base), glob: if glob == "**" || glob == "**/*" { String::new() } else { glob } })
    }

    pub fn absolute(&self) -> String {
        joined(&self.base.absolute(), &self.glob)
    }

    /// The longest stretch of the glob that is plain text, by which most claims are ruled out unread.
    pub fn needle(&self) -> &str {
        let certain = self.glob.split(['[', '{', '\\']).next().unwrap_or_default();
        certain.split(['*', '?', '/']).max_by_key(|piece| piece.len()).unwrap_or_default()
    }

    /// `path` is from the top of a checkout. A folder above the base holds the area, and so counts.
    pub fn covers(&self, path: &str) -> bool {
        let Ok(below) = Path::new(path).strip_prefix(&self.base.path) else {
            return Path::new(&self.base.path).starts_with(path);
        };
        if self.glob.is_empty() || below.as_os_str().is_empty() {
            return true;
        }
        let glob = GlobBuilder::new(&self.glob).literal_separator(true).build().map(|glob| glob.compile_matcher());
        glob.is_ok_and(|glob| below.ancestors().any(|part| !part.as_os_str().is_empty() && glob.is_match(part)))
    }
}

fn joined(folder: &str, rest: &str) -> String {
    if rest.is_empty() { folder.into() } else { format!("{}/{rest}", folder.trim_end_matches('/')) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_area_covers_what_a_shell_user_would_expect() {
        for (claim, path, covered) in [
            ("src", "src/a/b.rs", true),
            ("src/**", "src/a/b.rs", true),
            ("src", "src-old/b.rs", false),
            ("src/a.rs", "src", true),
            ("src/*.rs", "src/b.rs", true),
            ("src/*.rs", "src/a/b.rs", false),
            ("src/**/*.rs", "src/b.rs", true),
            ("src/*/gen", "src/a/gen/x", true),
            ("{api,web}/x", "web/x", true),
            ("a b/日本*.md", "a b/日本語.md", true),
            ("*.md", "src", false),
        ] {
            let area = Area::parse(&Path::new("/nowhere").join(claim)).unwrap();
            let path = format!("nowhere/{path}");
            assert_eq!(area.covers(&path), covered, "{claim} and {path}");
            assert!(!covered || path.contains(area.needle()), "{claim}");
        }
    }
}
