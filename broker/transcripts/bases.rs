//! The earlier files of a conversation that was rewound or forked into a new one.

use std::io;
use std::path::{Path, PathBuf};

use super::Format;
use super::lines::Lines;

/// How many rewinds and forks a conversation is followed back through. Each costs a read of one line.
const MOST_BASES: usize = 64;

/// The first `len` bytes of a file, with which a later file's conversation begins.
pub struct Base {
    pub path: PathBuf,
    pub len: u64,
}

/// The whole conversation as if it were one file, so that a place before a rewind keeps its offset.
pub fn open(format: &dyn Format, path: &Path) -> io::Result<Lines> {
    Ok(Lines::open(path)?.preceded_by(bases(format, path)))
}

/// Oldest first. A base that is gone or cut short costs only itself and what came before it.
fn bases(format: &dyn Format, path: &Path) -> Vec<Base> {
    let mut bases = Vec::<Base>::new();
    while bases.len() < MOST_BASES
        && let Some(base) = format.base(bases.last().map_or(path, |later| &later.path))
        && base.path != path
        && bases.iter().all(|later| later.path != base.path)
        && Lines::open(&base.path).is_ok_and(|lines| lines.len >= base.len)
    {
        bases.push(base);
    }
    bases.reverse();
    bases
}
