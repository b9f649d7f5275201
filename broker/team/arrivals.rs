//! What other machines have sent: who may say what, and applying their frames in order and once.

use anyhow::{Result, anyhow};
use rusqlite::ErrorCode;
use serde_json::Value;
use synapse_client::text;

use super::protocol::{Body, Dismissal, Frame, Packet, Query, Stamp};
use super::seal::MachineId;
use super::{Team, context, crossings, invitations, letters, machines, membership, outbox, presence, queries, remotes};
use crate::refusal::refuse;
use crate::state::State;
use crate::store::Json;

/// How far ahead of its turn a frame is kept. One that is further is sent again.
const MAX_EARLY: i64 = 1_024;

pub struct Arrival {
    /// Who its subject says that it is from.
    pub from: Option<MachineId>,
    pub packet: Result<Packet>,
    /// It was sent while this machine was connected, so its sender is there now.
    pub fresh: bool,
}

impl Arrival {
    pub fn must_last(&self) -> bool {
        let passing =
            |body: &Body| matches!(body, Body::Ack | Body::Presence { .. } | Body::Query(_) | Body::Answer { .. });
        self.packet.as_ref().is_ok_and(|packet| !passing(&packet.body))
    }
}

/// Returns the queries, which are answered off the store's thread.
pub fn take(s: &mut State, arrivals: Vec<Arrival>) -> Result<Vec<(MachineId, Query)>> {
    let mut queries = Vec::new();
    for Arrival { from, packet, fresh } in arrivals {
        let query = guarded(s, from, |s| accept(s, packet?, fresh))?.flatten();
        queries.extend(from.zip(query));
    }
    Ok(queries)
}

/// What fails is undone, logged and passed over, unless the fault is this machine's and may pass.
fn guarded<T>(s: &mut State, from: Option<MachineId>, work: impl FnOnce(&mut State) -> Result<T>) -> Result<Option<T>> {
    let error = match s.attempt(work) {
        Ok(done) => return Ok(Some(done)),
        Err(error) => error,
    };
    let code = error.downcast_ref().and_then(rusqlite::Error::sqlite_error_code);
    if code.is_some_and(|code| code != ErrorCode::ConstraintViolation) {
        return Err(error);
    }
    let name = s.find::<String>("SELECT name FROM machines WHERE id = ?", [from])?;
    let why = text::line(&format!("{error:#}"), 200);
    tracing::warn!("team: dropped a payload in the name of {}: {why}", name.as_deref().unwrap_or("a stranger"));
    s.team.dropped += 1;
    Ok(None)
}

fn accept(s: &mut State, packet: Packet, fresh: bool) -> Result<Option<Query>> {
    let (team, from) = (Team::required(s)?, packet.from);
    let known: Option<(bool, i64, i64)> =
        s.first("SELECT member, epoch, counter FROM machines WHERE id = ?", [from])?;
    let latest: Stamp = match (known, &packet.body) {
        (Some((true, epoch, counter)), _) => (epoch, counter),
        // It has not heard that it is out: the server may have lost that.
        (Some(_), Body::Presence { hello: true, .. } | Body::Join { .. }) if team.founder == team.machine => {
            return outbox::post(s, from, &Body::Dismissal(Dismissal::Removed)).map(|()| None);
        }
        // Any machine that goes leaves these behind, so they are no sign of trouble.
        (Some(_), Body::Ack | Body::Presence { .. } | Body::Left) => return Ok(None),
        (Some(_), _) => refuse!("that machine is no longer in the team"),
        (None, Body::Join { secret, name }) => return invitations::admit(s, from, secret, name).map(|()| None),
        (None, _) => refuse!("that machine is not in the team"),
    };
    if packet.stamp <= latest {
        refuse!("it is replayed");
    }
    s.execute("UPDATE machines SET epoch = ?, counter = ? WHERE id = ?", (packet.stamp.0, packet.stamp.1, from))?;
    let progress = outbox::confirmed(s, from, packet.received)?;
    presence::heard(s, from, fresh, progress);
    match packet.body {
        Body::Frame { seq, frame } => in_turn(s, &team, from, seq, frame)?,
        // A member's own request to join comes again if it reconnected before it had the answer.
        Body::Ack | Body::Join { .. } => {}
        Body::Presence { hello, cards } => presence::take(s, from, fresh, hello, cards)?,
        Body::Dismissal(why) if from == team.founder => membership::dismissed(s, why)?,
        Body::Dismissal(_) => refuse!("only the founder can dismiss a machine"),
        Body::Left => machines::expel(s, &team, from)?,
        // Whoever asked before this machine was connected has given up.
        Body::Query(query) => return Ok(fresh.then_some(query)),
        Body::Answer { id, result } => queries::answered(s, from, id, result),
    }
    Ok(None)
}

fn in_turn(s: &mut State, team: &Team, from: MachineId, seq: i64, frame: Value) -> Result<()> {
    let mut received: i64 = s.value("SELECT received FROM machines WHERE id = ?", [from])?;
    // Also for a frame that is not new: its sender has missed the confirmation.
    s.team.presence.confirm_to(from);
    s.team.nudge.notify_one();
    if seq != received + 1 {
        if (received + 1..received + MAX_EARLY).contains(&seq) {
            s.execute("INSERT OR IGNORE INTO early VALUES (?, ?, ?)", (from, seq, Json(frame)))?;
        }
        return Ok(());
    }
    let mut next = Some(Json(frame));
    while let Some(Json(frame)) = next {
        guarded(s, Some(from), |s| apply(s, team, from, frame))?;
        received += 1;
        next = s.find("DELETE FROM early WHERE machine = ? AND seq = ? RETURNING frame", (from, received + 1))?;
    }
    s.execute("UPDATE machines SET received = ? WHERE id = ?", (received, from)).map(drop)
}

fn apply(s: &mut State, team: &Team, from: MachineId, frame: Value) -> Result<()> {
    let frame =
        serde_json::from_value(frame).map_err(|_| anyhow!("it is malformed, or from a later version of Synapse"))?;
    match frame {
        Frame::Joined { .. } | Frame::Removed { .. } | Frame::Welcome if from != team.founder => {
            refuse!("only the founder says who is in the team")
        }
        Frame::Joined { machine, name } => machines::add(s, team, machine, &name),
        Frame::Removed { machine } => machines::retire(s, machine),
        Frame::Welcome => s.execute("UPDATE team SET invitation = NULL", ()).map(drop),
        Frame::Agent { share, name } => remotes::announced(s, from, share, name.as_deref()),
        Frame::Letter(letter) => letters::receive(s, team, from, letter),
        Frame::Receipt { message, agent, fate } => letters::receipt(s, from, message, agent, fate),
        Frame::Link { ends, outward, wanted } => crossings::heard(s, from, ends, !outward, wanted),
        Frame::Subscribed { ends, kinds, paths } => crossings::far_subscription(s, from, ends, &kinds, &paths),
        Frame::Context { ends, gap, entries } => context::receive(s, from, ends, gap, &entries),
    }
}
