//! Messages. The database is the only queue: a message is unread while its delivery is `queued`.

mod inbox;
pub mod lease;
pub mod questions;
mod recipients;
pub mod refs;
mod search;
mod send;
pub mod stint;
mod threads;

use std::collections::BTreeMap;

use anyhow::Result;
use synapse_client::wire::{Id, Message, MessageId, Recipient, What};

pub use self::inbox::inbox;
pub use self::recipients::check_receives;
pub use self::search::{index, indexed_with, reindex, search};
pub use self::send::{Occasion, Place, file, reply, report, send, send_as_operator, sent_before};
pub use self::threads::{open_threads, threads};
use crate::agents::{AgentId, OPERATOR};
use crate::refusal::refuse;
use crate::state::{Ms, State, timestamp};
use crate::store::{Json, Word};
use crate::team;

/// An agent that never reads its notices keeps only the latest.
const MAX_NOTICES: u32 = 50;

/// An unread message.
pub struct Queued {
    pub message: MessageId,
    /// A hook has said that it is too long, and how to read it.
    pub announced: bool,
}

/// In the order of delivery: by priority, then as sent.
pub fn queue(s: &State, agent: AgentId, limit: u32) -> Result<Vec<Queued>> {
    let queued = "SELECT message, announced FROM deliveries INDEXED BY queue WHERE recipient = ? AND state = 'queued'
                  ORDER BY priority, message LIMIT ?";
    Ok(s.all(queued, (agent, limit))?
        .into_iter()
        .map(|(id, announced)| Queued { message: Id(id), announced })
        .collect())
}

pub fn unread(s: &State, agent: AgentId) -> Result<u32> {
    s.value("SELECT count(*) FROM deliveries INDEXED BY queue WHERE recipient = ? AND state = 'queued'", [agent])
}

pub fn unread_by_sender(s: &State, agent: AgentId) -> Result<BTreeMap<AgentId, Vec<MessageId>>> {
    let queued = "SELECT sender, id FROM deliveries INDEXED BY queue JOIN messages ON id = message
                  WHERE recipient = ? AND state = 'queued' ORDER BY id";
    let mut senders: BTreeMap<AgentId, Vec<MessageId>> = BTreeMap::new();
    for (sender, id) in s.all(queued, [agent])? {
        senders.entry(sender).or_default().push(Id(id));
    }
    Ok(senders)
}

/// The lowest id that a message sent at or after `at` can have. Ids rise with time, so it needs no index.
pub fn first_since(s: &State, at: Ms) -> Result<i64> {
    let (mut low, mut high) = (1, s.value::<i64>("SELECT coalesce(max(id), 0) + 1 FROM messages", ())?);
    while low < high {
        let middle = i64::midpoint(low, high);
        match s.value::<Ms>("SELECT sent_at FROM messages WHERE id >= ? ORDER BY id LIMIT 1", [middle])? < at {
            true => low = middle + 1,
            false => high = middle,
        }
    }
    Ok(low)
}

/// The message as `reader` sees it now.
pub fn message(s: &State, id: MessageId, reader: AgentId) -> Result<Message> {
    let select = "SELECT coalesce(thread, messages.id), name, intent, priority, reply_to, coalesce(written_at, sent_at), refs, text
                  FROM messages JOIN agents ON agents.id = sender WHERE messages.id = ?";
    let (thread, from, Word(intent), Word(priority), reply_to, sent_at, Json(mut refs), text): (
        _,
        _,
        _,
        _,
        Option<i64>,
        _,
        Json<Vec<_>>,
        _,
    ) = s.one(select, [id.0])?;
    if !refs.is_empty() {
        team::locate(s, reader, &mut refs)?;
        refs::inspect(
            &mut refs,
            s.agent(reader)?.checkout.as_deref().filter(|_| reader != OPERATOR),
            reader == OPERATOR,
        );
    }
    let deliveries =
        "SELECT name, state, recipient = ?2 AND repeat AND state = 'queued', iif(recipient = ?2, passed_by, NULL)
                      FROM deliveries JOIN agents ON id = recipient WHERE message = ?1";
    let deliveries: Vec<(String, Word<_>, bool, Option<String>)> = s.all(deliveries, (id.0, reader))?;
    let recipient = |(name, Word(state), ..): (String, _, _, _)| {
        Ok(Recipient { transit: team::transit(s, id, &name)?, name, state })
    };
    Ok(Message {
        repeat: deliveries.iter().any(|(_, _, repeat, _)| *repeat),
        passed_by: deliveries.iter().find_map(|(.., passed_by)| passed_by.clone()),
        to: deliveries.into_iter().map(recipient).collect::<Result<_>>()?,
        thread: Id(thread),
        reply_to: reply_to.map(Id),
        sent_at: timestamp(sent_at),
        id,
        from,
        intent,
        priority,
        text,
        refs,
    })
}

/// An agent sees what it sent and what it received, and the operator sees everything. The condition
/// is on `messages`, with the reader as `?1`.
macro_rules! visible {
    () => {
        "(?1 = 1 OR messages.sender = ?1 OR EXISTS (SELECT 1 FROM deliveries WHERE message = messages.id AND recipient = ?1))"
    };
}
use visible;

pub fn is_visible(s: &State, id: MessageId, reader: AgentId) -> Result<bool> {
    s.exists(concat!("SELECT 1 FROM messages WHERE id = ?2 AND ", visible!()), (reader, id.0))
}

fn check_visible(s: &State, id: MessageId, reader: AgentId) -> Result<()> {
    if !is_visible(s, id, reader)? {
        refuse!("you have no message {id}. `synapse inbox --all` and `synapse threads` list yours");
    }
    Ok(())
}

/// Unread text that an agent has looked up has a part in its turn, as if it had been delivered.
fn arm_if_unread(s: &mut State, reader: AgentId, shown: &[Message]) -> Result<()> {
    let unread = "SELECT 1 FROM deliveries WHERE message = ? AND recipient = ? AND state = 'queued'";
    for message in shown {
        if s.exists(unread, (message.id.0, reader))? {
            return crate::gates::arm(s, reader);
        }
    }
    Ok(())
}

/// Queues one of Synapse's own remarks for `agent`. It is delivered like mail, and wakes nobody.
pub fn notify(s: &mut State, agent: AgentId, text: &str) -> Result<()> {
    notify_about(s, agent, text, None)
}

/// A notice about a question is withdrawn once that is answered.
fn notify_about(s: &mut State, agent: AgentId, text: &str, question: Option<i64>) -> Result<()> {
    // Said again, it moves to the end: of "linked", "unlinked" and "linked", the last must come last.
    let again = s.execute("DELETE FROM notices WHERE agent = ? AND text = ?", (agent, text))? > 0;
    s.execute("INSERT INTO notices (agent, text, question) VALUES (?, ?, ?)", (agent, text, question))?;
    if again {
        return Ok(());
    }
    let oldest =
        "DELETE FROM notices WHERE id IN (SELECT id FROM notices WHERE agent = ? ORDER BY id DESC LIMIT -1 OFFSET ?)";
    s.execute(oldest, (agent, MAX_NOTICES))?;
    s.record(&[agent], What::Notice { agent: s.name(agent)?, text: text.into() })
}

/// Each with its id, oldest first.
pub fn notices(s: &State, agent: AgentId) -> Result<Vec<(i64, String)>> {
    s.all("SELECT id, text FROM notices WHERE agent = ? ORDER BY id", [agent])
}
