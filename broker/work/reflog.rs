//! Commits that HEAD really gained, read from its reflog.
//!
//! One `stat` says whether HEAD moved. The reflog's own words then say how, which tells a commit from a
//! checkout, a pull or a reset.

use std::fs;
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use synapse_client::text;

use super::git;
use crate::state::{Ms, SECOND};
use crate::{projects, secrets};

const MAX_ENTRIES: usize = 50;

/// How a checkout's reflog stood at one moment.
#[derive(Debug, Clone, PartialEq)]
pub struct Reflog {
    pub checkout: PathBuf,
    /// `None` where refs are kept in a table, of which only a change can be seen.
    file: Option<PathBuf>,
    /// The inode and length of the file, or of the table's list.
    stamp: (u64, u64),
}

/// The entries that came during one tool call.
#[derive(Clone, Copy)]
pub enum Stretch {
    /// Counting lines is exact.
    Last(usize),
    /// An entry's own time is only to the second, and can be set by its author.
    Since(Ms),
}

pub struct Commit {
    pub hash: String,
    /// Its hash before any rebase.
    pub made_as: String,
    pub branch: Option<String>,
    pub subject: String,
    pub files: Vec<String>,
    /// How many entries followed its own, and when that was written.
    entry: (usize, Ms),
}

struct Entry<'a> {
    hash: &'a str,
    at: Ms,
    how: &'a str,
    /// A rebase keeps these two.
    authored: &'a str,
    subject: &'a str,
}

impl Stretch {
    pub fn holds(self, commit: &Commit) -> bool {
        self.reaches(commit.entry)
    }

    fn reaches(self, (followers, at): (usize, Ms)) -> bool {
        match self {
            Self::Last(entries) => followers < entries,
            Self::Since(began_at) => at / SECOND >= began_at / SECOND,
        }
    }
}

impl Reflog {
    pub fn of(folder: &Path) -> Option<Self> {
        let (checkout, git) = projects::git_folder_above(folder)?;
        let stamp = |path: &Path| fs::metadata(path).ok().map(|file| (file.ino(), file.len()));
        let file = git.join("logs/HEAD");
        match stamp(&file) {
            Some(stamp) => Some(Self { checkout, file: Some(file), stamp }),
            None => stamp(&git.join("reftable/tables.list")).map(|stamp| Self { checkout, file: None, stamp }),
        }
    }

    pub fn since(&self, before: Option<&Self>, began_at: Ms) -> Result<Stretch> {
        Ok(match before.filter(|before| self.file.is_some() && before.stamp.0 == self.stamp.0) {
            Some(before) => Stretch::Last(self.lines(before.stamp.1, self.stamp.1)?),
            None => Stretch::Since(began_at),
        })
    }

    /// How many lie between two lengths of the file.
    fn lines(&self, from: u64, to: u64) -> Result<usize> {
        let Some(path) = &self.file else { return Ok(0) };
        let (mut file, mut bytes) = (fs::File::open(path)?, Vec::new());
        file.seek(SeekFrom::Start(from))?;
        file.take(to.saturating_sub(from).min(git::MAX_OUTPUT as u64)).read_to_end(&mut bytes)?;
        Ok(memchr::memchr_iter(b'\n', &bytes).count())
    }

    /// The commits that were made in `stretch` and still stand, oldest first.
    pub fn gained(&self, stretch: Stretch) -> Result<Vec<Commit>> {
        let later = self.lines(self.stamp.1, u64::MAX)?;
        let (format, limit) = ("--format=%H%x00%gd%x00%gs%x00%at%x00%s", format!("-n{}", MAX_ENTRIES + later));
        let log = git::run(&self.checkout, &["log", "-g", "--date=unix", format, &limit, "HEAD", "--"])?;
        let entries: Vec<Entry> = log.lines().filter_map(Entry::parse).collect();
        let mut branch = git::ask(&self.checkout, &["symbolic-ref", "--short", "-q", "HEAD"]);
        let mut commits = Vec::new();
        for (index, entry) in entries.iter().enumerate() {
            if let Some((left, _)) =
                entry.how.strip_prefix("checkout: moving from ").and_then(|rest| rest.split_once(' '))
            {
                let is_hash = left.len() >= 40 && left.chars().all(|c| c.is_ascii_hexdigit());
                branch = (!is_hash).then(|| left.to_owned());
            } else if index >= later
                && stretch.reaches((index - later, entry.at))
                && entry.makes_a_commit()
                && let Some(hash) = self.survivor(entry, &entries[..index])
            {
                let show =
                    ["show", "--format=", "--name-only", "--no-renames", "--first-parent", "-m", "-z", hash, "--"];
                commits.push(Commit {
                    hash: hash.into(),
                    made_as: entry.hash.into(),
                    branch: branch.clone(),
                    subject: text::line(&secrets::mask(entry.subject), 200),
                    files: git::run(&self.checkout, &show)?.split_terminator('\0').map(str::to_owned).collect(),
                    entry: (index - later, entry.at),
                });
            }
        }
        commits.reverse();
        Ok(commits)
    }

    /// The commit itself, or what a rebase has made of it. `None` if it was undone.
    fn survivor<'a>(&self, made: &Entry<'a>, newer: &[Entry<'a>]) -> Option<&'a str> {
        let copies = newer.iter().filter(|copy| (copy.authored, copy.subject) == (made.authored, made.subject));
        let stands = |hash: &&str| {
            git::ask(&self.checkout, &["rev-list", "-n1", hash, "--not", "HEAD", "--branches", "--remotes", "--"])
                .is_none()
        };
        [made].into_iter().chain(copies).map(|entry| entry.hash).find(stands)
    }
}

impl<'a> Entry<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let [hash, selector, how, authored, subject] = line.splitn(5, '\0').collect::<Vec<_>>()[..] else {
            return None;
        };
        let seconds: Ms = selector.trim_matches(|c: char| !c.is_ascii_digit()).parse().unwrap_or_default();
        Some(Self { hash, at: seconds.saturating_mul(SECOND), how, authored, subject })
    }

    /// A rebase only rewrites commits, and a pull or a fast-forward brings other people's.
    fn makes_a_commit(&self) -> bool {
        match self.how.split([' ', ':']).next().unwrap_or_default() {
            "commit" | "revert" | "am" => true,
            "cherry-pick" => self.how != "cherry-pick: fast-forward",
            "merge" => self.how.contains("Merge made by"),
            _ => false,
        }
    }
}
