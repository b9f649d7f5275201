//! Asks and requests that are still owed an answer. Nobody blocks on one; instead each side hears of
//! it, and hears each thing once.

use anyhow::Result;
use synapse_client::text;
use synapse_client::wire::{Id, MessageId, ThreadId};

use super::{lease, notify_about};
use crate::agents::{Agent, AgentId};
use crate::state::{DAY, Ms, State};
use crate::{secrets, wakes};

/// After this a later message is unlikely to be the answer.
const OPEN_FOR: Ms = 7 * DAY;

/// What an asker has heard of its question, as stored in `asker_told`.
#[derive(Clone, Copy)]
enum Told {
    StillOpen = 1,
    WentIdle = 2,
    Left = 3,
}

pub struct Answered {
    /// The asker wanted to be woken by the answer.
    pub wakes: bool,
}

pub fn open(
    s: &State,
    message: MessageId,
    thread: ThreadId,
    asker: AgentId,
    askee: AgentId,
    wakes: bool,
) -> Result<()> {
    let insert = "INSERT INTO questions (message, thread, asker, askee, wakes) VALUES (?, ?, ?, ?, ?)";
    s.execute(insert, (message.0, thread.0, asker, askee, wakes)).map(drop)
}

/// The first few that `askee` has seen and not answered. A message that crossed a question is no answer to it.
pub fn owed(s: &State, askee: AgentId, asker: AgentId, thread: Option<ThreadId>) -> Result<Vec<(MessageId, ThreadId)>> {
    let owed = "SELECT message, thread FROM questions INDEXED BY questions_owed
                WHERE askee = ?1 AND askee_told IN (0, 1) AND seen = 1 AND asker = ?2 AND (?3 IS NULL OR thread = ?3) LIMIT 5";
    Ok(s.all(owed, (askee, asker, thread.map(|thread| thread.0)))?
        .into_iter()
        .map(|(message, thread)| (Id(message), Id(thread)))
        .collect())
}

/// Records that `answer` replies to `message`. `Some` if that was an open question of `asker`'s.
pub fn answer(
    s: &mut State,
    message: MessageId,
    askee: AgentId,
    asker: AgentId,
    answer: MessageId,
    by_model: bool,
) -> Result<Option<Answered>> {
    // A message that a model has not been shown is still to come.
    let unseen = "UPDATE deliveries SET answered_unseen = 1 WHERE message = ? AND recipient = ? AND state = 'queued' AND NOT announced";
    if !by_model || s.execute(unseen, (message.0, askee))? == 0 {
        lease::deliver(s, message, askee)?;
        s.execute("UPDATE deliveries SET state = 'answered' WHERE message = ? AND recipient = ?", (message.0, askee))?;
    }
    let closed = "DELETE FROM questions WHERE message = ? AND askee = ? AND asker = ? RETURNING wakes";
    let Some(wakes) = s.find(closed, (message.0, askee, asker))? else { return Ok(None) };
    s.execute("UPDATE deliveries SET answers = ? WHERE message = ? AND recipient = ?", (message.0, answer.0, asker))?;
    Ok(Some(Answered { wakes }))
}

/// Puts `to` in `from`'s place in its open questions, and passes its unread mail on. Returns lines that tell `to` so.
pub fn transfer(s: &mut State, from: &Agent, to: &Agent) -> Result<Vec<String>> {
    let open = "SELECT questions.id, message, asker, askee, seen, sender, substr(text, 1, 4000) FROM questions JOIN messages ON messages.id = message
                WHERE ? IN (asker, askee) ORDER BY message DESC";
    let mut lines = Vec::new();
    for (question, message, asker, askee, seen, author, text) in
        s.all::<(i64, i64, AgentId, AgentId, bool, AgentId, String)>(open, [from.id])?
    {
        let text = text::line(&secrets::mask(&text), 100);
        let other = s.agent(if askee == from.id { asker } else { askee })?;
        // Another machine sends its answer to the agent that it knows.
        if other.id == to.id || asker == from.id && other.machine().is_some() {
            lines
                .extend((asker == from.id).then(|| format!("{} awaits {}'s answer to: {text}", from.name, other.name)));
            continue;
        }
        if author != to.id {
            share(s, message, from, to.id, seen || asker == from.id)?;
        }
        s.execute("DELETE FROM notices WHERE question = ?", [question])?;
        let part = if asker == from.id {
            s.execute("UPDATE questions SET asker = ?, asker_told = 1 WHERE id = ?", (to.id, question))?;
            s.execute("UPDATE deliveries SET inherited = (recipient = ?) WHERE message = ?", (to.id, message))?;
            lines.push(format!("{} now owes you the answer to m{message}: {text}", other.name));
            "awaits your"
        } else {
            s.execute(
                "UPDATE OR REPLACE questions SET askee = ?, askee_told = 0, asker_told = 1 WHERE id = ?",
                (to.id, question),
            )?;
            lines.insert(0, format!("You now owe {} an answer to m{message}: {text}", other.name));
            "owes you the"
        };
        let news = format!("{} handed its work to {}, which now {part} answer to m{message}.", from.name, to.name);
        notify_about(s, other.id, &news, Some(question))?;
    }
    Ok(pass_unread(s, from, to)?.into_iter().chain(lines).collect())
}

/// `from` keeps its copies, but they no longer wake it. An approval is of use to nobody else.
fn pass_unread(s: &State, from: &Agent, to: &Agent) -> Result<Option<String>> {
    let unread = "SELECT id FROM deliveries INDEXED BY queue JOIN messages ON id = message WHERE recipient = ?1 AND state = 'queued' AND sender <> ?2
                  AND id NOT IN (SELECT message FROM due WHERE recipient = ?1 AND rule = 'approval') ORDER BY id DESC";
    let unread: Vec<i64> = s.column(unread, (from.id, to.id))?;
    // The handoff itself must still fit.
    let room = s.config.mail.max_unread.0.saturating_sub(super::unread(s, to.id)? as usize + 1);
    for &message in unread.iter().take(room) {
        share(s, message, from, to.id, false)?;
        wakes::no_longer_due(s, from.id, Id(message))?;
    }
    let which = if unread.len() > room { format!("the latest {room}") } else { "them".into() };
    let count = text::count(unread.len(), "unread message");
    Ok((!unread.is_empty()).then(|| format!("{} has {count}. You get {which} too.", from.name)))
}

/// Lets `reader` see a message and its thread, and have it delivered unless it counts as `seen`.
fn share(s: &State, message: i64, from: &Agent, reader: AgentId, seen: bool) -> Result<()> {
    let delivery = "INSERT OR IGNORE INTO deliveries (message, recipient, priority, state, passed_by)
                    SELECT id, ?, priority, iif(?, 'delivered', 'queued'), ? FROM messages WHERE id = ?";
    s.execute(delivery, (reader, seen, &from.name, message))?;
    let member = "INSERT INTO members SELECT coalesce(thread, id), ?, id FROM messages WHERE id = ?
                  ON CONFLICT DO UPDATE SET last = max(last, excluded.last)";
    s.execute(member, (reader, message))?;
    super::reindex(s, &[message])
}

/// Who has taken the place of the author of `message`, as far as a reply by `replier` goes.
pub fn heir(s: &State, message: MessageId, replier: AgentId) -> Result<Option<AgentId>> {
    let heir = "SELECT coalesce((SELECT asker FROM questions WHERE message = ?1 AND askee = ?2),
                                (SELECT recipient FROM deliveries WHERE message = ?1 AND inherited))";
    s.value(heir, (message.0, replier))
}

/// With a prompt: what `agent` still owes, and what it is still owed.
pub fn remind(s: &mut State, agent: AgentId) -> Result<()> {
    let owes =
        "UPDATE questions INDEXED BY questions_owed SET askee_told = 1 WHERE askee = ? AND askee_told = 0 AND seen = 1
                AND (SELECT registered FROM agents WHERE id = asker) RETURNING id, message, asker";
    for (question, message, asker) in s.all::<(i64, i64, AgentId)>(owes, [agent])? {
        notify_about(s, agent, &format!("You have not answered m{message} from {}.", s.name(asker)?), Some(question))?;
    }
    let awaits = "UPDATE questions INDEXED BY questions_from SET asker_told = ? WHERE asker = ? AND asker_told = 0 RETURNING id, message, askee, seen";
    for (question, message, askee, seen) in
        s.all::<(i64, i64, AgentId, bool)>(awaits, (Told::StillOpen as i64, agent))?
    {
        let text = format!(
            "Your m{message} is still unanswered; {} has {}.",
            s.name(askee)?,
            if seen { "seen it" } else { "not seen it yet" }
        );
        notify_about(s, agent, &text, Some(question))?;
    }
    Ok(())
}

pub fn askee_went_idle(s: &mut State, askee: &Agent) -> Result<()> {
    tell_askers(s, askee, Told::WentIdle, "went idle")
}

pub fn askee_left(s: &mut State, askee: &Agent) -> Result<()> {
    tell_askers(s, askee, Told::Left, "went offline")
}

pub fn askee_unregistered(s: &mut State, askee: &Agent) -> Result<()> {
    tell_askers(s, askee, Told::Left, if askee.machine().is_some() { "stopped being shared" } else { "unregistered" })
}

fn tell_askers(s: &mut State, askee: &Agent, news: Told, what: &str) -> Result<()> {
    let untold = "UPDATE questions INDEXED BY questions_to SET asker_told = ?1 WHERE askee = ?2 AND asker_told < ?1 AND (seen OR ?3)
                  RETURNING id, message, asker";
    for (question, message, asker) in
        s.all::<(i64, i64, AgentId)>(untold, (news as i64, askee.id, matches!(news, Told::Left)))?
    {
        // The latest news replaces any that has not been delivered.
        s.execute("DELETE FROM notices WHERE question = ? AND agent = ?", (question, asker))?;
        notify_about(s, asker, &format!("{} {what} without answering your m{message}.", askee.name), Some(question))?;
    }
    Ok(())
}

/// A question that has not been seen stays open, however long its recipient is away.
pub fn expire(s: &State) -> Result<()> {
    s.execute(
        "DELETE FROM questions WHERE seen AND (SELECT sent_at FROM messages WHERE id = message) < ?",
        [s.now - OPEN_FOR],
    )
    .map(drop)
}
