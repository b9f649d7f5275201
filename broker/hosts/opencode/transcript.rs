//! OpenCode's database, which all its sessions share. A transcript's path is the database's, with the
//! session's id below it. A place in one is the time at which a message was made.
//!
//! The same file holds the user's credentials, so only `session`, `message` and `part` are ever queried.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use rusqlite::{Connection, OpenFlags, OptionalExtension};
use synapse_client::wire::WAKE_PREFIX;
use synapse_hooks::opencode::TOOLS;

use crate::state::{Ms, timestamp};
use crate::transcripts::{Cursor, Entry, Kind, Meter, Page, Reader, Recent, entry};

/// The most messages that one call passes over.
const SCAN_LIMIT: usize = 400;
/// How many messages past the wanted ones are counted.
const COUNT_LIMIT: usize = 40;
/// The broker's other work waits meanwhile.
const PATIENCE: Duration = Duration::from_millis(50);

pub struct Database;

impl Reader for Database {
    fn since(&self, path: &Path, cursor: &Cursor, want: usize) -> io::Result<Recent> {
        with_session(path, |session| {
            let messages =
                session.messages(cursor.newest().map_or(0, Timestamp::as_millisecond), session.horizon()?)?;
            let cursor = Cursor::at(messages.first().map(|newest| timestamp(newest.at)).or(cursor.newest()));
            let mut recent =
                Recent { entries: Vec::new(), omitted: 0, omitted_more: messages.len() == SCAN_LIMIT, cursor };
            let (mut chars, mut counted) = (0, 0);
            for message in &messages {
                counted += usize::from(chars >= want);
                if counted > COUNT_LIMIT {
                    recent.omitted_more = true;
                    break;
                }
                for entry in session.entries(message)?.into_iter().rev() {
                    if chars < want {
                        chars += entry.text.chars().count();
                        recent.entries.push(entry);
                    } else {
                        recent.omitted += 1;
                    }
                }
            }
            recent.entries.reverse();
            Ok(recent)
        })
    }

    fn page(&self, path: &Path, before: Option<u64>, want: usize) -> io::Result<Page> {
        with_session(path, |session| {
            let before = before.map_or(Ms::MAX, |before| before.try_into().unwrap_or(Ms::MAX));
            let messages = session.messages(0, before.min(session.horizon()?))?;
            let (mut entries, mut chars, mut oldest) = (Vec::new(), 0, before);
            let mut more = messages.len() == SCAN_LIMIT;
            for message in &messages {
                let said = session.entries(message)?;
                chars += said.iter().map(|entry| entry.text.chars().count()).sum::<usize>();
                // A place can't part two messages of the same millisecond.
                if chars > want && !entries.is_empty() && message.at < oldest {
                    more = true;
                    break;
                }
                entries.splice(..0, said);
                oldest = message.at;
            }
            Ok(Page { entries, earlier: more.then_some(oldest.unsigned_abs()) })
        })
    }

    fn understood(&self, path: &Path) -> io::Result<bool> {
        let answered = with_session(path, |session| {
            Ok(session.messages(0, session.horizon()?)?.iter().any(|message| message.by_model))
        })?;
        Ok(!answered || !self.page(path, None, 1)?.entries.is_empty())
    }

    fn meter(&self, path: &Path) -> Meter {
        let mut meter = Meter::default();
        // A session that can't be read yet counts from its start. Any lasting error recurs in `spent`.
        self.spent(path, &mut meter).ok();
        meter
    }

    fn spent(&self, path: &Path, meter: &mut Meter) -> io::Result<u64> {
        let totals = "SELECT tokens_input + tokens_output + tokens_reasoning + tokens_cache_write, tokens_cache_read
                      FROM session WHERE id = ?";
        let (fresh, cache_reads): (i64, i64) =
            with_session(path, |session| session.db.query_row(totals, [session.id], |row| row.try_into()))?;
        Ok(meter.read_totals(fresh.unsigned_abs(), cache_reads.unsigned_abs()))
    }
}

struct Session<'a> {
    db: Connection,
    id: &'a str,
}

struct Message {
    id: String,
    at: Ms,
    by_model: bool,
}

fn with_session<T>(path: &Path, read: impl FnOnce(&Session) -> rusqlite::Result<T>) -> io::Result<T> {
    let (file, id) = path.parent().zip(path.file_name().and_then(|id| id.to_str())).ok_or(ErrorKind::InvalidInput)?;
    if !file.metadata()?.is_file() {
        return Err(io::Error::other(format!("{} is not a regular file", file.display())));
    }
    let open_and_read = || {
        let db = Connection::open_with_flags(file, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        db.busy_timeout(PATIENCE)?;
        // One snapshot for all queries.
        db.execute_batch("BEGIN")?;
        read(&Session { db, id })
    };
    open_and_read().map_err(io::Error::other)
}

impl Session<'_> {
    /// The time from which messages are not to be read: they are still being written, or have been undone.
    fn horizon(&self) -> rusqlite::Result<Ms> {
        // An answer that a crash left unfinished stops counting once there is a later one.
        let answering = "SELECT iif(data ->> '$.time.completed' IS NULL, time_created, NULL)
                         FROM (SELECT * FROM message WHERE session_id = ? ORDER BY time_created DESC LIMIT 32)
                         WHERE data ->> 'role' = 'assistant' ORDER BY time_created DESC LIMIT 1";
        // A prompt's row comes a moment before its parts.
        let bare = "SELECT time_created
                    FROM (SELECT * FROM message WHERE session_id = ? ORDER BY time_created DESC LIMIT 1) AS newest
                    WHERE NOT EXISTS (SELECT 1 FROM part WHERE message_id = newest.id)";
        let undone =
            "SELECT time_created FROM message WHERE id = (SELECT revert ->> 'messageID' FROM session WHERE id = ?)";
        [answering, bare, undone].into_iter().try_fold(Ms::MAX, |horizon, query| {
            let time: Option<Option<Ms>> = self.db.query_row(query, [self.id], |row| row.get(0)).optional()?;
            Ok(time.flatten().map_or(horizon, |time| time.min(horizon)))
        })
    }

    /// Newest first, without the summaries that compaction writes.
    fn messages(&self, after: Ms, before: Ms) -> rusqlite::Result<Vec<Message>> {
        let mut query = self.db.prepare(
            "SELECT id, time_created, data ->> 'role' IS 'assistant' FROM message
             WHERE session_id = ? AND time_created > ? AND time_created < ? AND data ->> 'summary' IS NOT 1
             ORDER BY time_created DESC, id DESC LIMIT ?",
        )?;
        let message = |row: &rusqlite::Row| row.try_into().map(|(id, at, by_model)| Message { id, at, by_model });
        query.query_map((self.id, after, before, SCAN_LIMIT as i64), message)?.collect()
    }

    /// Oldest first.
    fn entries(&self, message: &Message) -> rusqlite::Result<Vec<Entry>> {
        let mut query = self.db.prepare_cached(
            "SELECT data ->> 'tool', CAST(coalesce(data ->> 'text', data -> '$.state.input', '') AS BLOB) FROM part
             WHERE message_id = ? AND CASE data ->> 'type'
                 WHEN 'text' THEN data ->> 'synthetic' IS NOT 1 AND data ->> 'ignored' IS NOT 1
                 WHEN 'tool' THEN data ->> '$.state.status' = 'completed' END
             ORDER BY id",
        )?;
        let mut entries = Vec::new();
        for part in query.query_map([&message.id], |row| <(Option<String>, Vec<u8>)>::try_from(row))? {
            let (tool, bytes) = part?;
            let text = String::from_utf8_lossy_owned(bytes);
            let said = match tool {
                Some(tool) => TOOLS.deed(&tool, &text),
                None if text.trim().is_empty() => None,
                None if message.by_model => Some((Kind::Reply, text)),
                None => (!text.starts_with(WAKE_PREFIX)).then_some((Kind::Prompt, text)),
            };
            entries.extend(said.map(|(kind, text)| entry(kind, &text, Some(timestamp(message.at)))));
        }
        Ok(entries)
    }
}
