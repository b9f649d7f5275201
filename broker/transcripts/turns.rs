//! Who began a turn, and whether it is over.

use std::io;
use std::path::Path;

use jiff::Timestamp;

use super::entry::REWOUND;
use super::lines::{Lines, Piece};
use super::{Exchange, Format, Kind, Origin, Record, Retraction, SCAN_LIMIT, Turn, contains};

/// How far back the last word on turns is looked for.
const LOOKBACK: u64 = 8 << 20;
/// A call and its result are apart by the results of the calls made with it.
const CALL_LOOKBACK: u64 = 1 << 20;

/// Who started each turn, or queued each prompt, recorded at or after byte `from`, in order.
pub fn origins(format: &dyn Format, path: &Path, from: u64) -> io::Result<Vec<Origin>> {
    let mut lines = Lines::open(path)?;
    let mut position = from.max(lines.len.saturating_sub(SCAN_LIMIT));
    let mut origins = Vec::new();
    let mut just_opened = false;
    while position < lines.len {
        let piece = lines.after(position)?;
        position = piece.end;
        let Some(record) = attributed(format, &mut lines, &piece)? else { continue };
        match record.turn {
            Turn::Opened(origin) => origins.push(origin),
            Turn::Prompted(origin) => {
                // An opening and its prompt are one event, of which the prompt knows more.
                if just_opened {
                    origins.pop();
                }
                origins.extend(origin);
            }
            Turn::Aside => continue,
            Turn::Working | Turn::Ended => {}
        }
        just_opened = matches!(record.turn, Turn::Opened(_));
    }
    Ok(origins)
}

/// When the last turn ended, if the transcript's last word on turns is that one ended.
pub fn turn_ended(format: &dyn Format, path: &Path) -> io::Result<Option<Timestamp>> {
    let mut lines = Lines::open(path)?;
    let end = lines.len;
    Ok(previous(format, &mut lines, end)?
        .filter(|(_, record)| record.turn == Turn::Ended)
        .and_then(|(_, record)| record.at))
}

pub fn took_back(format: &dyn Format, path: &Path, began: Timestamp, interrupted: bool) -> io::Result<bool> {
    let mut lines = Lines::open(path)?;
    let (mut end, floor) = (lines.len, lines.len.saturating_sub(LOOKBACK));
    match format.retraction() {
        Retraction::Never => Ok(false),
        Retraction::Unanswered => Ok(interrupted
            && previous(format, &mut lines, end)?.is_some_and(|(_, last)| matches!(last.turn, Turn::Prompted(_)))),
        // A file that has not been written since says nothing of the turn.
        Retraction::Erased if Timestamp::try_from(path.metadata()?.modified()?).is_ok_and(|at| at <= began) => {
            Ok(false)
        }
        Retraction::Erased => {
            let mut replay = format.replay();
            while end > floor {
                let piece = lines.before(end)?;
                let record = |line| replay.as_mut().map_or_else(|| format.record(line), |replay| replay.record(line));
                if let Some(last) = lines.line(&piece)?.and_then(record) {
                    return Ok(last.at.is_some_and(|at| at < began));
                }
                end = piece.start;
            }
            Ok(floor == 0)
        }
    }
}

/// The record in `piece`, with a prompt's origin settled and nothing left in it that shouldn't be
/// shown. The answer depends on the file alone, and not on where a reader began.
pub(super) fn attributed(format: &dyn Format, lines: &mut Lines, piece: &Piece) -> io::Result<Option<Record>> {
    let Some(line) = lines.line(piece)? else { return Ok(None) };
    let Some(mut record) = format.record(line) else {
        let Some((call, at)) = format.failed_call(line) else { return Ok(None) };
        let said = deed_of(format, lines, piece.start, &call)?.map(|deed| (Kind::Failure, deed));
        return Ok(Some(Record { at, turn: Turn::Aside, said: Vec::from_iter(said) }));
    };
    let parent = matches!(record.turn, Turn::Prompted(_)).then(|| format.parent_of_prompt(line)).flatten();
    if record.turn == Turn::Prompted(None) {
        let origin = match previous(format, lines, piece.start)? {
            Some((_, Record { turn: Turn::Opened(origin), .. })) => origin,
            _ => Origin::Person,
        };
        record.turn = Turn::Prompted(Some(origin));
    }
    let machine_made = record.turn == Turn::Prompted(Some(Origin::Machine));
    record.said.retain(|(_, text)| !machine_made && !text.trim().is_empty());
    // What was rewound stays, since a link may have carried it already and its edits may still be on disk.
    if let Some(parent) = parent {
        let replaced = match earlier_child(format, lines, piece.start, &parent)? {
            None => unanswered(format, lines, piece.start)?,
            rewound => rewound,
        };
        record.said.splice(..0, replaced.map(|prompt| (Kind::Failure, format!("{REWOUND}{prompt}"))));
    }
    Ok(Some(record))
}

/// The last prompt before `end` that follows `parent`. Ordinarily the parent itself comes first, within a few lines.
fn earlier_child(format: &dyn Format, lines: &mut Lines, mut end: u64, parent: &str) -> io::Result<Option<String>> {
    let floor = end.saturating_sub(LOOKBACK);
    while end > floor {
        let piece = lines.before(end)?;
        end = piece.start;
        let Some(line) = lines.line(&piece)? else { continue };
        if format.has_id(line, parent) {
            break;
        }
        if contains(line, parent)
            && format.parent_of_prompt(line).is_some_and(|other| other == parent)
            && let Some(Record { turn: Turn::Prompted(_), mut said, .. }) = format.record(line)
        {
            return Ok(said.pop().map(|(_, prompt)| prompt));
        }
    }
    Ok(None)
}

/// The last prompt before `end`, if the model was called with it and nothing came of that.
fn unanswered(format: &dyn Format, lines: &mut Lines, mut end: u64) -> io::Result<Option<String>> {
    let (floor, mut requested) = (end.saturating_sub(LOOKBACK), false);
    while end > floor {
        let piece = lines.before(end)?;
        end = piece.start;
        let Some(line) = lines.line(&piece)? else { continue };
        match (format.exchange(line), format.record(line)) {
            (Some(Exchange::Request), _) => requested = true,
            (None, None) => {}
            (None, Some(Record { turn: Turn::Prompted(_), mut said, .. }))
                if requested && format.parent_of_prompt(line).is_some() =>
            {
                return Ok(said.pop().map(|(_, prompt)| prompt));
            }
            _ => break,
        }
    }
    Ok(None)
}

/// The edit or command of the tool call with the id `call`, which was recorded before `end`.
fn deed_of(format: &dyn Format, lines: &mut Lines, mut end: u64, call: &str) -> io::Result<Option<String>> {
    let (floor, call) = (end.saturating_sub(CALL_LOOKBACK), format!("\"{call}\""));
    while end > floor {
        let piece = lines.before(end)?;
        if let Some(record) =
            lines.line(&piece)?.filter(|line| contains(line, &call)).and_then(|line| format.record(line))
        {
            let is_deed = |(kind, _): &(Kind, String)| matches!(kind, Kind::Edit | Kind::Command);
            return Ok(record.said.into_iter().rfind(is_deed).map(|(_, deed)| deed));
        }
        end = piece.start;
    }
    Ok(None)
}

/// The last word on turns before `end`, and where its line starts.
fn previous(format: &dyn Format, lines: &mut Lines, mut end: u64) -> io::Result<Option<(u64, Record)>> {
    let floor = end.saturating_sub(LOOKBACK);
    while end > floor {
        let piece = lines.before(end)?;
        if let Some(record) = lines.line(&piece)?.and_then(|line| format.record(line))
            && record.turn != Turn::Aside
        {
            return Ok(Some((piece.start, record)));
        }
        end = piece.start;
    }
    Ok(None)
}

/// Where the records begin that say whose the prompt now being submitted is. Some hosts have opened
/// its turn before their prompt hook runs; the rest have written nothing of it yet.
pub fn start_of_prompt(format: &dyn Format, path: &Path) -> io::Result<u64> {
    let mut lines = Lines::open(path)?;
    let end = lines.len;
    let opened = previous(format, &mut lines, end)?.filter(|(_, record)| matches!(record.turn, Turn::Opened(_)));
    Ok(opened.map_or(end, |(start, _)| start))
}
