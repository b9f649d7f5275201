//! Handing things to a reader without losing them if it dies.
//!
//! The reader writes them out, flushes, then confirms. Until then nothing has moved, and no other
//! reader gets anything of that agent's, so parallel hooks show a message once and in order.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use synapse_client::wire::{Lease, MessageId, What};

use super::stint;
use crate::agents::AgentId;
use crate::processes::ProcessId;
use crate::state::{Ms, SECOND, State};
use crate::store::Json;
use crate::{gates, links, team, wakes};

/// For a holder that can't be watched, or is frozen.
const TERM: Ms = 30 * SECOND;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Parcel {
    pub messages: Vec<MessageId>,
    /// Messages of which only the beginning was shown. They stay unread.
    pub announced: Vec<MessageId>,
    pub notices: Vec<i64>,
    pub cursors: Vec<links::Advance>,
}

impl Parcel {
    pub fn has_mail(&self) -> bool {
        !self.messages.is_empty() || !self.announced.is_empty()
    }

    pub fn is_empty(&self) -> bool {
        !self.has_mail() && self.notices.is_empty() && self.cursors.is_empty()
    }
}

/// Whether the process `asker` may have a lease on `agent`'s things, once a dead one has been taken back.
pub fn available(s: &mut State, agent: AgentId, asker: Option<u32>) -> Result<bool> {
    let held = s.first("SELECT pid, started, granted_at FROM leases WHERE agent = ?", [agent])?;
    let Some((pid, started, granted_at)) = held else { return Ok(true) };
    // A process reads one thing at a time, so if it asks again it never got the last answer.
    let holder_failed =
        ProcessId::from_columns(pid, started).is_some_and(|holder| Some(holder.pid) == asker || !holder.is_alive());
    let dead = holder_failed || s.since(granted_at) > TERM;
    if dead {
        abandon(s, agent)?;
    }
    Ok(dead)
}

/// Follows a check that one is [`available`].
pub fn grant(s: &mut State, agent: AgentId, holder: Option<u32>, parcel: &Parcel) -> Result<Lease> {
    let (pid, started) = holder.and_then(ProcessId::of).map(|holder| (holder.pid, holder.started)).unzip();
    let secret = format!("{:032x}", rand::random::<u128>());
    s.execute("INSERT INTO leases VALUES (?, ?, ?, ?, ?, ?)", (agent, &secret, pid, started, s.now, Json(parcel)))?;
    if parcel.has_mail() {
        // Before the model can have read it.
        gates::arm(s, agent)?;
    }
    Ok(Lease(secret))
}

/// Confirming twice, or too late, changes nothing.
pub fn confirm(s: &mut State, lease: &Lease) -> Result<()> {
    let ended =
        s.first::<(AgentId, Json<Parcel>)>("DELETE FROM leases WHERE secret = ? RETURNING agent, parcel", [&lease.0])?;
    let Some((agent, Json(parcel))) = ended else { return Ok(()) };
    for message in &parcel.messages {
        deliver(s, *message, agent)?;
    }
    for message in &parcel.announced {
        s.execute("UPDATE deliveries SET announced = 1 WHERE message = ? AND recipient = ?", (message.0, agent))?;
        wakes::no_longer_due(s, agent, *message)?;
    }
    let (mut notices, mut cursors) = (Vec::new(), Vec::new());
    for notice in &parcel.notices {
        notices.extend(s.find::<String>("DELETE FROM notices WHERE id = ? RETURNING text", [notice])?);
    }
    for advance in &parcel.cursors {
        cursors.extend(advance.way_back(s)?);
        links::advance(s, advance)?;
    }
    stint::add(s, agent, &stint::Handed { messages: [parcel.messages, parcel.announced].concat(), notices, cursors })
}

/// Marks a message as seen by `agent`, if it wasn't.
pub fn deliver(s: &mut State, message: MessageId, agent: AgentId) -> Result<()> {
    let update = "UPDATE deliveries SET state = iif(answered_unseen, 'answered', 'delivered') WHERE message = ? AND recipient = ? AND state = 'queued'";
    if s.execute(update, (message.0, agent))? == 0 {
        return Ok(());
    }
    s.execute("UPDATE questions SET seen = 1 WHERE message = ? AND askee = ?", (message.0, agent))?;
    wakes::no_longer_due(s, agent, message)?;
    team::report(s, message, agent, team::Fate::Seen)?;
    let sender = s.value("SELECT sender FROM messages WHERE id = ?", [message.0])?;
    s.record(&[sender, agent], What::Delivered { id: message, to: s.name(agent)? })
}

/// The holder may have written its parcel out before it died, so the messages come again marked.
pub fn abandon(s: &State, agent: AgentId) -> Result<()> {
    let Some(Json::<Parcel>(parcel)) = s.find("DELETE FROM leases WHERE agent = ? RETURNING parcel", [agent])? else {
        return Ok(());
    };
    for message in parcel.messages {
        s.execute("UPDATE deliveries SET repeat = 1 WHERE message = ? AND recipient = ?", (message.0, agent))?;
    }
    Ok(())
}
