//! A session's latest turn and what it has been handed, for as long as the person can take that turn back.
//!
//! After Esc some hosts drop the prompt, or the whole turn, from the conversation, and with it all
//! that hooks attached. The model then knows none of it, so it is delivered again.

use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use synapse_client::wire::{MessageId, State as Doing};

use crate::agents::{AgentId, Session};
use crate::links::{self, Advance};
use crate::state::{Ms, State, timestamp};
use crate::store::Json;

/// What one lease delivered.
#[derive(Serialize, Deserialize)]
pub struct Handed {
    pub messages: Vec<MessageId>,
    pub notices: Vec<String>,
    /// Where each cursor stood before.
    pub cursors: Vec<Advance>,
}

/// A turn is stored only once there is a reason, so that an idle hook writes nothing.
pub struct Begun {
    transcript: Option<String>,
    at: Ms,
}

/// Follows [`review`] or [`finish`] of the one before, even for a prompt that joins a running turn.
pub fn begin(s: &mut State, session: &Session) {
    s.activity_of(session.agent).begun = Some(Begun { transcript: session.transcript.clone(), at: s.now });
}

fn store(s: &State, agent: AgentId) -> Result<()> {
    if let Some(begun) = s.activity.get(&agent).and_then(|activity| activity.begun.as_ref()) {
        let insert = "INSERT OR IGNORE INTO stints (agent, transcript, began_at) VALUES (?, ?, ?)";
        s.execute(insert, (agent, &begun.transcript, begun.at))?;
    }
    Ok(())
}

pub fn add(s: &State, agent: AgentId, handed: &Handed) -> Result<()> {
    store(s, agent)?;
    s.execute("INSERT INTO handed (agent, what) SELECT agent, ? FROM stints WHERE agent = ?", (Json(handed), agent))
        .map(drop)
}

/// The turn is over, but not by its ordinary end. `interrupted` if a hook has said that the person stopped it.
pub fn cut_short(s: &State, agent: AgentId, interrupted: bool) -> Result<()> {
    store(s, agent)?;
    let update = "UPDATE stints SET running = 0, interrupted = interrupted OR ? WHERE agent = ?";
    s.execute(update, (interrupted, agent)).map(drop)
}

pub fn finish(s: &mut State, agent: AgentId) -> Result<()> {
    s.activity.entry(agent).and_modify(|activity| activity.begun = None);
    s.execute("DELETE FROM stints WHERE agent = ?", [agent]).map(drop)
}

/// For a broker that is about to stop.
pub fn store_all(s: &State) -> Result<()> {
    s.activity.keys().try_for_each(|agent| store(s, *agent))
}

/// For a new broker: the turns that were running still are, until a hook or the host's records say otherwise.
pub fn take_up(s: &mut State) -> Result<()> {
    for (agent, began_at) in s.all::<(AgentId, Ms)>("SELECT agent, began_at FROM stints WHERE running", ())? {
        let activity = s.activity_of(agent);
        (activity.state, activity.since) = (Doing::Working, began_at);
    }
    Ok(())
}

/// At the next prompt, or the session's end, after a turn whose end no hook has reported.
pub fn review(s: &mut State, session: &Session) -> Result<()> {
    let agent = session.agent;
    let stint = s.first("SELECT transcript, began_at, interrupted FROM stints WHERE agent = ?", [agent])?;
    let Some::<(Option<String>, _, _)>((transcript, began_at, interrupted)) = stint else { return finish(s, agent) };
    let handed: Vec<Json<Handed>> = s.column("SELECT what FROM handed WHERE agent = ? ORDER BY id", [agent])?;
    finish(s, agent)?;
    let reader = session.host.facts().transcript;
    // A transcript that can't be read is no evidence.
    let took_back =
        |path: String| reader.took_back(Path::new(&path), timestamp(began_at), interrupted).unwrap_or(false);
    if handed.is_empty() || !transcript.is_some_and(took_back) {
        return Ok(());
    }
    let requeue = "UPDATE deliveries SET state = 'queued', repeat = 1, announced = 0
                   WHERE message = ? AND recipient = ? AND state <> 'answered'";
    for Json(Handed { messages, notices, .. }) in &handed {
        messages.iter().try_for_each(|message| s.execute(requeue, (message.0, agent)).map(drop))?;
        notices.iter().try_for_each(|notice| super::notify(s, agent, notice))?;
    }
    handed.iter().flat_map(|Json(handed)| &handed.cursors).rev().try_for_each(|cursor| links::advance(s, cursor))
}
