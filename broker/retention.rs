//! Deletes history that is older than `[history] days`. A thread goes whole, and never with unread mail in it.

use anyhow::Result;

use crate::mail;
use crate::state::{DAY, State};
use crate::store::Json;
use crate::transcripts::forwarded;

/// Of each kind in one round, so that no hook waits long for the store.
const BATCH: u32 = 200;

/// Each takes the cutoff and the batch size. Whatever a budget or a link may still need stays.
const OLD_ROWS: &[&str] = &[
    "DELETE FROM wakes WHERE id IN (SELECT id FROM wakes INDEXED BY wakes_by_time WHERE at < ?1 AND outcome <> 'rung' AND chain NOT IN (
       SELECT chain FROM wakes WHERE id IN (SELECT wake FROM agents UNION SELECT parent FROM due)) LIMIT ?2)",
    "DELETE FROM approvals WHERE id IN (SELECT id FROM approvals ORDER BY id LIMIT ?2) AND at < ?1",
    "DELETE FROM commits WHERE rowid IN (SELECT rowid FROM commits WHERE at < ?1 LIMIT ?2)",
    "DELETE FROM collisions WHERE id IN (SELECT id FROM collisions WHERE at < ?1 LIMIT ?2)",
    "DELETE FROM edits WHERE (repository, path, checkout, agent) IN (SELECT repository, path, checkout, agent FROM edits INDEXED BY edits_of_agent
       WHERE agent IN (SELECT id FROM agents) AND done_at < ?1 AND open_since IS NULL LIMIT ?2)",
    // An agent's last session is how a resumed conversation finds it.
    "DELETE FROM sessions WHERE id IN (SELECT id FROM sessions old WHERE ended_at < ?1
       AND EXISTS (SELECT 1 FROM sessions WHERE agent = old.agent AND id > old.id) LIMIT ?2)",
];

/// Says whether there may be more to delete.
pub fn prune(s: &State) -> Result<bool> {
    let Some(days) = s.config.history.days.kept() else { return Ok(false) };
    let cutoff = s.now - days * DAY;
    let old = "SELECT thread FROM members WHERE agent = 1 AND last < ?1 AND last <= (SELECT value FROM meta WHERE key = 'indexed')
               AND NOT EXISTS (SELECT 1 FROM messages JOIN deliveries ON message = id
                               WHERE (id = members.thread OR messages.thread = members.thread) AND state = 'queued') LIMIT ?2";
    let threads: Vec<i64> = s.column(old, (mail::first_since(s, cutoff)?, BATCH))?;
    let mut messages: Vec<i64> = Vec::new();
    for thread in &threads {
        messages.extend(s.column::<i64>("DELETE FROM messages WHERE id = ?1 OR thread = ?1 RETURNING id", [thread])?);
        s.execute("DELETE FROM members WHERE thread = ?", [thread])?;
    }
    // A thread has the number of its first message.
    s.execute(
        "DELETE FROM aliases WHERE kind IN ('m', 't') AND local IN (SELECT value FROM json_each(?))",
        [Json(&messages)],
    )?;
    s.execute(
        "DELETE FROM search WHERE rowid IN (SELECT value FROM json_each(?))",
        [serde_json::to_string(&messages)?],
    )?;
    forwarded::prune(s, cutoff)?;
    let mut most = threads.len();
    for delete in OLD_ROWS {
        most = most.max(s.execute(delete, (cutoff, BATCH))?);
    }
    Ok(most == BATCH as usize)
}
