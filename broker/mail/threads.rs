//! Threads as lists. Looking at one delivers nothing.

use anyhow::Result;
use synapse_client::text;
use synapse_client::wire::{Delivery, Id, Message, PART_BYTES, Question, Thread, ThreadId, ThreadList, Threads};

use super::visible;
use crate::agents::{AgentId, Asker};
use crate::refusal::refuse;
use crate::state::{State, timestamp};
use crate::store::Word;

const LISTED: u32 = 30;
const SHOWN: u32 = 100;
const SUBJECT_CHARS: usize = 60;
const BYTES_OUTSIDE: usize = 1 << 20;
/// What is left of a message once the room has run out.
const STUB_BYTES: usize = 200;

pub fn threads(s: &mut State, asker: &Asker, call: Threads) -> Result<ThreadList> {
    let reader = match &call.agent {
        Some(name) if asker.is_operator() => s.named(name)?.id,
        Some(name) => asker.as_reader().and(asker.subject(s, Some(name), "threads --agent AGENT"))?.id,
        None => asker.as_reader()?,
    };
    let Some(id) = call.id else {
        let latest =
            s.all("SELECT thread, last FROM members WHERE agent = ? ORDER BY last DESC LIMIT ?", (reader, LISTED))?;
        return Ok(ThreadList {
            threads: latest.into_iter().map(|(id, last)| summary(s, reader, Id(id), last)).collect::<Result<_>>()?,
        });
    };
    let Some(last) = s.find("SELECT last FROM members WHERE thread = ? AND agent = ?", (id.0, reader))? else {
        refuse!("you have no thread {id}. `synapse threads` lists yours");
    };
    let mut thread = summary(s, reader, id, last)?;
    let mut room = if asker.inside_host { 2 * PART_BYTES } else { BYTES_OUTSIDE };
    let latest = concat!(
        "SELECT id FROM messages WHERE (id = ?2 OR thread = ?2) AND ",
        visible!(),
        " ORDER BY id DESC LIMIT ?3"
    );
    for message in s.column(latest, (reader, id.0, SHOWN))? {
        let mut message = super::message(s, Id(message), reader)?;
        shorten(&mut message, &mut room);
        thread.messages.push(message);
    }
    thread.messages.reverse();
    super::arm_if_unread(s, asker.id()?, &thread.messages)?;
    Ok(ThreadList { threads: vec![thread] })
}

/// Cuts a message that is shown again to what is left of `room`, and says how to read all of it.
pub(super) fn shorten(message: &mut Message, room: &mut usize) {
    if message.text.len() > (*room).max(STUB_BYTES) {
        message.text.truncate(message.text.floor_char_boundary(STUB_BYTES));
        message.text += &format!("… (all of it: synapse inbox {})", message.id);
    }
    *room = room.saturating_sub(message.text.len());
}

fn summary(s: &State, reader: AgentId, id: ThreadId, last: i64) -> Result<Thread> {
    let extent = concat!("SELECT count(*), min(id) FROM messages WHERE (id = ?2 OR thread = ?2) AND ", visible!());
    let (count, first): (u32, i64) = s.one(extent, (reader, id.0))?;
    let subject: String = s.value("SELECT substr(text, 1, 400) FROM messages WHERE id = ?", [first])?;
    let states = s.column::<Word<Delivery>>("SELECT state FROM deliveries WHERE message = ?", [last])?;
    let open =
        "SELECT message, a.name, b.name FROM questions JOIN agents a ON a.id = asker JOIN agents b ON b.id = askee
                WHERE thread = ?2 AND ?1 IN (1, asker, askee) ORDER BY message";
    // The operator has a row for every thread, and so is listed only where it has written or been written to.
    let members = "SELECT name FROM members JOIN agents ON id = agent WHERE thread = ?1 AND (agent <> 1 OR EXISTS (
                     SELECT 1 FROM messages m WHERE (m.id = ?1 OR m.thread = ?1)
                     AND (sender = 1 OR EXISTS (SELECT 1 FROM deliveries WHERE message = m.id AND recipient = 1)))) ORDER BY name";
    Ok(Thread {
        id,
        subject: text::line(&subject, SUBJECT_CHARS),
        members: s.column(members, [id.0])?,
        count,
        last_at: timestamp(s.value("SELECT sent_at FROM messages WHERE id = ?", [last])?),
        state: states.into_iter().map(|Word(state)| state).min().unwrap_or(Delivery::Delivered),
        open: s
            .all(open, (reader, id.0))?
            .into_iter()
            .map(|(message, from, to)| Question { message: Id(message), from, to })
            .collect(),
        messages: Vec::new(),
    })
}

/// One sentence for each of the latest questions that `agent` owes or is owed an answer to.
pub fn open_threads(s: &State, agent: AgentId) -> Result<Vec<String>> {
    let open = "SELECT thread, message, askee = ?1, name FROM questions JOIN agents ON agents.id = iif(askee = ?1, asker, askee)
                WHERE asker = ?1 OR askee = ?1 AND seen ORDER BY message DESC LIMIT 8";
    let describe = |(thread, message, owes, other): (i64, i64, bool, String)| match owes {
        true => format!("t{thread}: you owe {other} an answer to m{message}."),
        false => format!("t{thread}: {other} owes you an answer to m{message}."),
    };
    Ok(s.all(open, [agent])?.into_iter().map(describe).collect())
}
