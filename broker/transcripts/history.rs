//! A transcript's entries, newest first: since a cursor, or a page at a time.

use std::io;
use std::path::Path;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::lines::{Lines, Mark, Piece, digest};
use super::turns::attributed;
use super::{Entry, Format, Kind, Record, Replay, SCAN_LIMIT, bases, contains};

/// How far past the wanted entries older ones are counted.
const COUNT_LIMIT: u64 = 128 << 10;
/// How many of the last entries a cursor can recognise in another file.
const REMEMBERED: usize = 8;
/// More entries than one response gives.
const MOST_IN_A_RECORD: usize = 128;
/// More lines than a host writes before its first prompt.
const PREAMBLE_LINES: usize = 200;

/// How far a reader has come. The default has never looked.
#[derive(Serialize, Deserialize, Clone, Default, PartialEq, Debug)]
#[serde(default)]
pub struct Cursor {
    mark: Mark,
    /// The file was replaced and has shown nothing new since, so what follows the mark may still be
    /// a copy of what was read.
    replaying: bool,
    newest: Option<Timestamp>,
    /// Digests of the last entries read, newest first.
    last: Vec<u64>,
}

impl Cursor {
    /// For a transcript that is no file, where the time of the last thing read is all there is to know.
    pub fn at(newest: Option<Timestamp>) -> Self {
        Self { newest, ..Self::default() }
    }

    pub fn newest(&self) -> Option<Timestamp> {
        self.newest
    }
}

#[derive(Debug)]
pub struct Recent {
    /// Oldest first.
    pub entries: Vec<Entry>,
    /// Older entries since the cursor that are not returned.
    pub omitted: usize,
    /// Counting stopped at a scan limit, so `omitted` is a lower bound.
    pub omitted_more: bool,
    /// At the end of the last complete line.
    pub cursor: Cursor,
}

#[derive(Debug)]
pub struct Page {
    /// Oldest first.
    pub entries: Vec<Entry>,
    /// The `before` of the page before this one.
    pub earlier: Option<u64>,
}

/// The newest entries after `cursor`, read backwards from the end until they hold at least `want`
/// characters. The file need not be the one that the cursor came from.
pub fn since(format: &dyn Format, path: &Path, cursor: &Cursor, want: usize) -> io::Result<Recent> {
    let mut lines = bases::open(format, path)?;
    let same_file = lines.holds(cursor.mark)?;
    let replaying = cursor.replaying || !same_file;
    let start = if same_file { cursor.mark.offset } else { 0 };
    let end = lines.complete_end(start)?;
    let mut next = Cursor { mark: lines.mark(end)?, replaying, newest: cursor.newest, last: Vec::new() };

    let mut walk = Walk::new(format, lines, end, start);
    let (mut entries, mut chars, mut omitted, mut caught_up) = (Vec::new(), 0, 0, false);
    loop {
        if chars >= want && omitted == 0 {
            walk.floor = walk.floor.max(walk.end.saturating_sub(COUNT_LIMIT));
        }
        let Some(found) = walk.next()? else { break };
        // A revised record repeats what its earlier copy said.
        if walk.replay.is_some() && !replaying && cursor.last.contains(&found.digest()) {
            continue;
        }
        if replaying {
            let older = found.at.is_some() && found.at < cursor.newest;
            // A prompt typed mid-turn is written later than its time, so new entries may precede it.
            if cursor.last.contains(&found.digest()) || (older && found.kind != Kind::Prompt) {
                caught_up = true;
                break;
            } else if older {
                continue;
            }
        }
        next.replaying = false;
        next.newest = next.newest.max(found.at);
        // A record that is revised repeats all that it said, however much that is.
        if next.last.len() < REMEMBERED || found.at.is_some() && found.at == next.newest {
            next.last.push(found.digest());
        }
        if chars < want {
            let entry = found.entry();
            chars += entry.text.chars().count();
            entries.push(entry);
        } else {
            omitted += 1;
        }
    }
    let same_record = next.newest == cursor.newest && next.newest.is_some();
    let room = if same_record { MOST_IN_A_RECORD } else { REMEMBERED };
    next.last.extend(cursor.last.iter().take(room.saturating_sub(next.last.len())));
    next.last.truncate(MOST_IN_A_RECORD);
    entries.reverse();
    Ok(Recent { entries, omitted, omitted_more: !caught_up && walk.end > start, cursor: next })
}

/// The entries before `before`, or the last ones: at most `want` characters, but at least one entry.
/// A page is empty only if the file, or as much of it as one call may scan, holds none.
pub fn page(format: &dyn Format, path: &Path, before: Option<u64>, want: usize) -> io::Result<Page> {
    let lines = bases::open(format, path)?;
    let end = before.map_or(lines.len, |before| before.min(lines.len));
    // What a page of a revised log holds depends on the lines after it.
    let from = if format.replay().is_some() { lines.len } else { end };
    let mut walk = Walk::new(format, lines, from, 0);
    walk.resume_within_line()?;
    let (mut entries, mut chars, mut oldest) = (Vec::new(), 0, end);
    let earlier = loop {
        let Some(found) = walk.next()? else { break (walk.end > 0 && walk.end < end).then_some(walk.end) };
        if found.position >= end {
            continue;
        }
        let entry = found.entry();
        chars += entry.text.chars().count();
        if chars > want && !entries.is_empty() {
            break Some(oldest);
        }
        oldest = found.position;
        entries.push(entry);
    };
    entries.reverse();
    Ok(Page { entries, earlier })
}

/// False if the transcript clearly holds a conversation and the format finds no entry in it.
pub fn understood(format: &dyn Format, path: &Path) -> io::Result<bool> {
    let mut lines = Lines::open(path)?;
    let (mut end, floor) = (lines.len, lines.len.saturating_sub(SCAN_LIMIT));
    let (mut count, mut answered) = (0, false);
    while end > floor {
        let piece = lines.before(end)?;
        if attributed(format, &mut lines, &piece)?.is_some_and(|record| !record.said.is_empty()) {
            return Ok(true);
        }
        // The role's name comes from the model APIs, so it tends to outlast a host's own layout.
        answered |= lines.line(&piece)?.is_some_and(|line| contains(line, "\"assistant\""));
        count += 1;
        end = piece.start;
    }
    Ok(!answered && count <= PREAMBLE_LINES)
}

/// An entry not yet masked, which is wasted on those that are only counted.
struct Found {
    kind: Kind,
    text: String,
    at: Option<Timestamp>,
    /// Its line's offset plus its index in that line, so that a page can end between two entries of
    /// one line. A line has more bytes than entries.
    position: u64,
}

impl Found {
    fn entry(&self) -> Entry {
        super::entry::entry(self.kind, &self.text, self.at)
    }

    fn digest(&self) -> u64 {
        digest(self.text.as_bytes()) ^ self.at.map_or(0, |at| at.as_millisecond().cast_unsigned())
    }
}

/// Yields entries backwards, from the lines that end after `floor`.
struct Walk<'a> {
    format: &'a dyn Format,
    replay: Option<Box<dyn Replay>>,
    lines: Lines,
    /// Everything from here on has been parsed.
    end: u64,
    floor: u64,
    /// What is left of the line at `end`, oldest first.
    pending: Vec<(Kind, String)>,
    at: Option<Timestamp>,
}

impl<'a> Walk<'a> {
    fn new(format: &'a dyn Format, lines: Lines, end: u64, floor: u64) -> Walk<'a> {
        let floor = floor.max(end.saturating_sub(SCAN_LIMIT));
        Walk { format, replay: format.replay(), lines, end, floor, pending: Vec::new(), at: None }
    }

    fn record(&mut self, piece: &Piece) -> io::Result<Option<Record>> {
        match &mut self.replay {
            Some(replay) => Ok(self.lines.line(piece)?.and_then(|line| replay.record(line))),
            None => attributed(self.format, &mut self.lines, piece),
        }
    }

    /// Takes `end` for a [`Found::position`], and picks up the earlier entries of its line.
    fn resume_within_line(&mut self) -> io::Result<()> {
        if self.end == 0 {
            return Ok(());
        }
        let head = self.lines.before(self.end)?;
        if !head.ends_line {
            let piece = self.lines.after(head.start)?;
            if let Some(record) = self.record(&piece)? {
                (self.pending, self.at) = (record.said, record.at);
                self.pending.truncate((head.end - head.start) as usize);
            }
            self.end = head.start;
        }
        Ok(())
    }

    fn next(&mut self) -> io::Result<Option<Found>> {
        loop {
            if let Some((kind, text)) = self.pending.pop() {
                return Ok(Some(Found { kind, text, at: self.at, position: self.end + self.pending.len() as u64 }));
            }
            if self.end <= self.floor {
                return Ok(None);
            }
            let piece = self.lines.before(self.end)?;
            self.end = piece.start;
            if let Some(record) = self.record(&piece)? {
                (self.pending, self.at) = (record.said, record.at);
            }
        }
    }
}
