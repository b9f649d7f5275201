//! Paging back through a linked agent's conversation. It moves no cursor.

use std::io::ErrorKind;
use std::path::Path;

use anyhow::Result;
use synapse_client::wire::{Conversation, Read};

use crate::agents::{Agent, AgentId, Asker, Session, sessions};
use crate::refusal::{disallow, refuse};
use crate::state::State;

const PAGE_CHARS: usize = 8_000;
/// How far back through clears and restarts the pages go.
const CONVERSATIONS: u32 = 20;

/// The agent called `name`, if the asker may read it.
pub fn source(s: &State, asker: &Asker, name: &str) -> Result<Agent> {
    let (reader, source) = (asker.id()?, s.named(name)?);
    let name = &source.name;
    if !asker.is_operator() && reader != source.id && !super::is_open(s, source.id, reader)? {
        disallow!("{name} is not linked into you, so you can't read it. `synapse link {name} --in` makes that link");
    }
    Ok(source)
}

/// One session for each of the agent's latest conversations, newest first.
pub fn readable(s: &State, agent: AgentId, by_operator: bool) -> Result<Vec<Session>> {
    let (mut readable, tenure) = (Vec::<Session>::new(), super::tenure::current(s, agent)?);
    for session in sessions::recent(s, agent, CONVERSATIONS)? {
        // A session that only inherited the name shares nothing with those that had it before or after.
        if !by_operator && session.tenure != tenure {
            continue;
        }
        if readable.iter().all(|later| later.key != session.key) {
            readable.push(session);
        }
    }
    Ok(readable)
}

/// A place is `SESSION.OFFSET`, or `SESSION` for the end of that session's transcript.
pub fn read(s: &mut State, asker: &Asker, call: Read) -> Result<Conversation> {
    let source = source(s, asker, &call.agent)?;
    let name = source.name;
    let place = call.before.as_deref().map(|place| {
        let (session, offset) =
            place.split_once('.').map_or((place, None), |(session, offset)| (session, Some(offset)));
        Ok::<_, std::num::ParseIntError>((session.parse::<i64>()?, offset.map(str::parse::<u64>).transpose()?))
    });
    let Ok(place) = place.transpose() else { refuse!("--before takes the value that the last page gave") };

    let mut readable = readable(s, source.id, asker.is_operator())?;
    readable.retain(|session| session.transcript.is_some() && place.is_none_or(|(from, _)| session.id <= from));

    let mut conversation = Conversation { agent: name.clone(), ..Conversation::default() };
    for (index, session) in readable.iter().enumerate() {
        let before = place.filter(|(from, _)| *from == session.id).and_then(|(_, offset)| offset);
        let (transcript, path) =
            (session.host.facts().transcript, Path::new(session.transcript.as_deref().unwrap_or_default()));
        match transcript.page(path, before, PAGE_CHARS) {
            Ok(page) if page.entries.is_empty() && page.earlier.is_none() => {
                if before.is_none() && !transcript.understood(path).unwrap_or(true) {
                    conversation.note = Some(format!(
                        "{name}'s transcript is in a format that this Synapse can't read. Run `synapse doctor`."
                    ));
                    return Ok(conversation);
                }
            }
            Ok(page) => {
                let older = || readable.get(index + 1).map(|older| older.id.to_string());
                let earlier = page.earlier.map(|offset| format!("{}.{offset}", session.id)).or_else(older);
                return Ok(Conversation { entries: page.entries, earlier, ..conversation });
            }
            // A host writes its transcript only from the first prompt.
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => refuse!("cannot read {name}'s transcript, {}: {error}", path.display()),
        }
    }
    conversation.note = Some(if place.is_some() {
        "There is nothing earlier.".into()
    } else {
        format!("{name} has no conversation to read yet.")
    });
    Ok(conversation)
}
