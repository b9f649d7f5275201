//! Steps through a file's lines in either direction, in bounded memory.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use memchr::{memchr, memmem, memrchr};
use rustix::fs::{Mode, OFlags};
use serde::{Deserialize, Serialize};

use super::{Base, SCAN_LIMIT};

/// A longer line is passed over in pieces of this size, and never held.
pub const LINE_LIMIT: u64 = 2 << 20;
const WINDOW: u64 = 32 << 10;
/// Enough to reach past the fields that every record repeats, to an id or a time.
const FINGERPRINT: u64 = 1024;

/// An open transcript, as long as it was when opened.
pub struct Lines {
    /// What comes before `file`, oldest first. Offsets count from the start of these.
    bases: Vec<Base>,
    file: File,
    pub len: u64,
    window: Vec<u8>,
    window_start: u64,
}

/// A line with its newline, or part of one that is too long, unfinished or entered midway.
pub struct Piece {
    pub start: u64,
    pub end: u64,
    starts_line: bool,
    pub ends_line: bool,
}

/// An offset that can tell whether a file is still the one it was taken in.
#[derive(Serialize, Deserialize, Clone, Copy, Default, PartialEq, Debug)]
pub struct Mark {
    pub offset: u64,
    fingerprint: u64,
}

impl Lines {
    pub fn open(path: &Path) -> io::Result<Lines> {
        // Opening a FIFO would otherwise wait for a writer.
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            let message = format!("{} is not a regular file", path.display());
            return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
        }
        Ok(Lines { bases: Vec::new(), file, len: metadata.len(), window: Vec::new(), window_start: 0 })
    }

    pub fn preceded_by(self, bases: Vec<Base>) -> Lines {
        let len = self.len + bases.iter().map(|base| base.len).sum::<u64>();
        Lines { bases, file: self.file, len, window: Vec::new(), window_start: 0 }
    }

    /// The piece that ends at `end`, which must be above zero.
    pub fn before(&mut self, end: u64) -> io::Result<Piece> {
        let floor = end.saturating_sub(LINE_LIMIT);
        let ends_line = self.bytes_before(end)?.ends_with(b"\n");
        let mut position = end - 1;
        while position > floor {
            let bytes = self.bytes_before(position)?;
            let bytes = &bytes[bytes.len().saturating_sub((position - floor) as usize)..];
            position -= bytes.len() as u64;
            if let Some(index) = memrchr(b'\n', bytes) {
                return Ok(Piece { start: position + index as u64 + 1, end, starts_line: true, ends_line });
            }
        }
        Ok(Piece { start: floor, end, starts_line: self.starts_line(floor)?, ends_line })
    }

    /// The piece that begins at `start`, which must be below the length.
    pub fn after(&mut self, start: u64) -> io::Result<Piece> {
        let ceiling = self.len.min(start + LINE_LIMIT);
        let starts_line = self.starts_line(start)?;
        let mut position = start;
        while position < ceiling {
            let bytes = self.bytes_after(position)?;
            let bytes = &bytes[..bytes.len().min((ceiling - position) as usize)];
            if let Some(index) = memchr(b'\n', bytes) {
                return Ok(Piece { start, end: position + index as u64 + 1, starts_line, ends_line: true });
            }
            position += bytes.len() as u64;
        }
        Ok(Piece { start, end: ceiling, starts_line, ends_line: false })
    }

    /// The piece's bytes, if it is a whole line.
    pub fn line(&mut self, piece: &Piece) -> io::Result<Option<&[u8]>> {
        if piece.starts_line && piece.ends_line { self.bytes(piece.start..piece.end).map(Some) } else { Ok(None) }
    }

    /// Where the last complete line ends, or `floor` if none ends after it.
    pub fn complete_end(&mut self, floor: u64) -> io::Result<u64> {
        let floor = floor.max(self.len.saturating_sub(SCAN_LIMIT));
        let mut position = self.len;
        while position > floor {
            let bytes = self.bytes_before(position)?;
            position -= bytes.len() as u64;
            if let Some(index) = memrchr(b'\n', bytes) {
                return Ok(floor.max(position + index as u64 + 1));
            }
        }
        Ok(floor)
    }

    pub fn mark(&mut self, offset: u64) -> io::Result<Mark> {
        if offset == 0 {
            return Ok(Mark::default());
        }
        Ok(Mark { offset, fingerprint: digest(self.bytes(offset.saturating_sub(FINGERPRINT)..offset)?) })
    }

    pub fn holds(&mut self, mark: Mark) -> io::Result<bool> {
        Ok(mark.offset <= self.len && self.mark(mark.offset)? == mark)
    }

    fn starts_line(&mut self, offset: u64) -> io::Result<bool> {
        Ok(offset == 0 || self.bytes(offset - 1..offset)? == b"\n")
    }

    /// At least one byte, and as many as are at hand, up to `end`.
    fn bytes_before(&mut self, end: u64) -> io::Result<&[u8]> {
        let start = if self.held().contains(&(end - 1)) { self.window_start } else { end.saturating_sub(WINDOW) };
        self.bytes(start..end)
    }

    /// At least one byte, and as many as are at hand, from `start`.
    fn bytes_after(&mut self, start: u64) -> io::Result<&[u8]> {
        let end = if self.held().contains(&start) { self.held().end } else { self.len.min(start + WINDOW) };
        self.bytes(start..end)
    }

    fn held(&self) -> Range<u64> {
        self.window_start..self.window_start + self.window.len() as u64
    }

    fn bytes(&mut self, range: Range<u64>) -> io::Result<&[u8]> {
        let length = (range.end - range.start) as usize;
        if range.start < self.held().start || range.end > self.held().end {
            self.window.resize(length, 0);
            self.window_start = range.start;
            self.fill_window()?;
        }
        Ok(&self.window[(range.start - self.window_start) as usize..][..length])
    }

    fn fill_window(&mut self) -> io::Result<()> {
        let (mut rest, mut offset) = (self.window.as_mut_slice(), self.window_start);
        for base in &self.bases {
            let length = base.len.saturating_sub(offset).min(rest.len() as u64);
            let (part, later) = rest.split_at_mut(length as usize);
            if !part.is_empty() {
                Lines::open(&base.path)?.file.read_exact_at(part, offset)?;
            }
            (rest, offset) = (later, offset.saturating_sub(base.len));
        }
        self.file.read_exact_at(rest, offset)
    }
}

/// None if the file can't be read or has no whole line yet.
pub fn first_line(path: &Path) -> Option<Vec<u8>> {
    let mut lines = Lines::open(path).ok().filter(|lines| lines.len > 0)?;
    let piece = lines.after(0).ok()?;
    lines.line(&piece).ok()?.map(<[u8]>::to_vec)
}

/// Whether `needle` occurs at or after byte `from`.
pub fn mentions(path: &Path, from: u64, needle: &str) -> io::Result<bool> {
    let mut lines = Lines::open(path)?;
    let finder = memmem::Finder::new(needle);
    for start in (from.max(lines.len.saturating_sub(SCAN_LIMIT))..lines.len).step_by(WINDOW as usize) {
        let end = lines.len.min(start + WINDOW + needle.len() as u64);
        if finder.find(lines.bytes(start..end)?).is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// FNV-1a. Digests are stored, and the standard library's hasher may change between releases.
pub fn digest(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0xcbf2_9ce4_8422_2325, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3))
}
