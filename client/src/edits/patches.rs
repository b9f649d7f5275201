//! The files that a patch names.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

/// How much of its patch files is read for one command line, while the tool call waits.
const MAX_BYTES: u64 = 1 << 20;
const ENVELOPE: [&str; 4] = ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];

/// Reads the patch files of one command line.
#[derive(Default)]
pub struct Reader {
    bytes_read: u64,
}

impl Reader {
    /// Nothing for a file that can't be read, which the command will fail on too, or for a pipe, which would block.
    pub fn read(&mut self, path: &Path) -> Option<String> {
        let file = path.is_file().then(|| File::open(path))?.ok()?;
        let mut bytes = Vec::new();
        self.bytes_read += file.take(MAX_BYTES - self.bytes_read).read_to_end(&mut bytes).ok()? as u64;
        Some(String::from_utf8_lossy_owned(bytes))
    }
}

/// Those of a patch in the format of `apply_patch`.
pub fn in_envelope(patch: &str) -> Vec<PathBuf> {
    let paths = patch.lines().filter_map(|line| ENVELOPE.iter().find_map(|start| line.strip_prefix(start)));
    paths.map(|path| path.trim().into()).collect()
}

/// Those of a unified diff, without their first `strip` folders, or else without any.
pub fn in_diff(diff: &str, strip: Option<usize>) -> Vec<PathBuf> {
    let stripped = |header: &str| {
        let name = header.split('\t').next().filter(|name| *name != "/dev/null")?.trim_matches('"');
        match strip {
            Some(folders) => name.splitn(folders.saturating_add(1), '/').nth(folders).map(PathBuf::from),
            None => name.rsplit('/').next().map(PathBuf::from),
        }
    };
    let mut paths = Vec::new();
    for (line, next) in diff.lines().zip(diff.lines().skip(1)) {
        let pair = |old, new| line.strip_prefix(old).zip(next.strip_prefix(new));
        if let Some((old, new)) = pair("--- ", "+++ ") {
            paths.extend(stripped(new).or_else(|| stripped(old)));
        } else if let Some((old, new)) = pair("rename from ", "rename to ") {
            paths.extend([old, new].map(PathBuf::from));
        }
    }
    paths
}
