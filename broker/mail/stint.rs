//! What a turn has been handed, for as long as the person can take that turn back.
//!
//! After Esc some hosts drop the prompt, or the whole turn, from the conversation, and with it all
//! that hooks attached. The model then knows none of it, so it is delivered again.

use std::path::Path;

use anyhow::Result;
use synapse_client::wire::MessageId;

use crate::agents::{AgentId, Session};
use crate::hosts::HostRef;
use crate::links::{self, Advance};
use crate::state::{Ms, State, timestamp};

pub struct Stint {
    host: HostRef,
    transcript: String,
    began_at: Ms,
    interrupted: bool,
    pub handed: Handed,
}

#[derive(Default)]
pub struct Handed {
    pub messages: Vec<MessageId>,
    pub notices: Vec<String>,
    /// Where each cursor stood before, oldest first.
    pub cursors: Vec<Advance>,
}

/// A prompt that joins a running turn starts the account anew: what came before it has been answered or reviewed.
pub fn begin(s: &mut State, session: &Session) {
    let (host, began_at) = (session.host, s.now);
    let stint = |transcript| Stint { host, transcript, began_at, interrupted: false, handed: Handed::default() };
    s.activity_of(session.agent).stint = session.transcript.clone().map(stint);
}

pub fn interrupt(s: &mut State, agent: AgentId) {
    s.activity_of(agent).stint.iter_mut().for_each(|stint| stint.interrupted = true);
}

/// At the next prompt, or the session's end, after a turn whose end no hook has reported.
pub fn review(s: &mut State, agent: AgentId) -> Result<()> {
    let Some(stint) = s.activity.get_mut(&agent).and_then(|activity| activity.stint.take()) else { return Ok(()) };
    let Handed { messages, notices, cursors } = stint.handed;
    let (reader, path) = (stint.host.facts().transcript, Path::new(&stint.transcript));
    // A transcript that can't be read is no evidence.
    if messages.is_empty() && notices.is_empty() && cursors.is_empty()
        || !reader.took_back(path, timestamp(stint.began_at), stint.interrupted).unwrap_or(false)
    {
        return Ok(());
    }
    let requeue = "UPDATE deliveries SET state = 'queued', repeat = 1, announced = 0
                   WHERE message = ? AND recipient = ? AND state <> 'answered'";
    for message in messages {
        s.execute(requeue, (message.0, agent))?;
    }
    notices.iter().try_for_each(|notice| super::notify(s, agent, notice))?;
    cursors.iter().rev().try_for_each(|cursor| links::advance(s, cursor))
}
