//! What is to go to other machines. A server can lose what it has acknowledged, so a frame stays here until
//! its machine confirms it.

use anyhow::Result;
use synapse_client::wire::MessageId;

use super::protocol::{Body, Frame, MAX_BODY_BYTES, Packet};
use super::seal::MachineId;
use super::{Team, context, machines, presence, shares};
use crate::refusal::refuse;
use crate::state::{Ms, State};
use crate::store::Json;
use crate::upkeep::chore;

pub struct Outgoing {
    /// Its row here. Acknowledgements and presence have none, since the next one says it all again.
    pub row: Option<i64>,
    /// The end of its subject.
    pub slot: String,
    pub packet: Packet,
}

/// Gives `frame` the next number for its machine. `message` is the one that it carries.
pub fn queue(s: &State, to: MachineId, frame: &Frame, message: Option<MessageId>) -> Result<()> {
    match s.find("UPDATE machines SET sent = sent + 1 WHERE id = ? AND member RETURNING sent", [to])? {
        Some(seq) => insert(s, to, Some(seq), message, &Body::Frame { seq, frame: serde_json::to_value(frame)? }),
        None => Ok(()),
    }
}

pub fn broadcast(s: &State, frame: &Frame) -> Result<()> {
    machines::members(s)?.into_iter().try_for_each(|machine| queue(s, machine, frame, None))
}

/// For what needs neither order nor confirmation, and so can go to a machine that is no member.
pub fn post(s: &State, to: MachineId, body: &Body) -> Result<()> {
    insert(s, to, None, None, body)
}

fn insert(s: &State, to: MachineId, seq: Option<i64>, message: Option<MessageId>, body: &Body) -> Result<()> {
    let body = serde_json::to_string(body)?;
    if body.len() > MAX_BODY_BYTES {
        refuse!("that is {} bytes once encoded, and at most {MAX_BODY_BYTES} go to another machine", body.len());
    }
    let insert = "INSERT INTO outbox (machine, seq, message, body) VALUES (?, ?, ?, ?)";
    s.execute(insert, (to, seq, message.map(|message| message.0), body))?;
    // The courier's job comes after this one, and is answered only once both have committed.
    s.team.nudge.notify_one();
    Ok(())
}

/// What to publish now, in order: at most `limit` rows, and once there are no more, what presence has to say.
pub fn collect(s: &mut State, limit: usize) -> Result<Vec<Outgoing>> {
    let team = Team::required(s)?;
    chore(s, "shared agents", shares::reconcile);
    chore(s, "shared context", context::push_all);
    let unstored = "SELECT id, machine, seq, body FROM outbox INDEXED BY outbox_unstored WHERE stored_at IS NULL ORDER BY id LIMIT ?";
    let mut bodies = Vec::new();
    for (row, to, seq, Json(body)) in s.all::<(i64, MachineId, Option<i64>, _)>(unstored, [limit as i64])? {
        bodies.push((Some(row), to, seq.map_or_else(|| format!("once-{row}"), |seq| seq.to_string()), body));
    }
    if bodies.len() < limit && team.invitation.is_none() {
        bodies.extend(presence::due(s)?.into_iter().map(|(to, body)| (None, to, "presence".into(), body)));
    }
    // Any packet confirms what has been received.
    for to in s.team.presence.take_unconfirmed() {
        if bodies.iter().all(|(_, other, ..)| *other != to) {
            bodies.push((None, to, "ack".into(), Body::Ack));
        }
    }
    let mut batch = Vec::new();
    for (row, to, slot, body) in bodies {
        s.team.stamp.1 += 1;
        let received = s.find("SELECT received FROM machines WHERE id = ?", [to])?.unwrap_or(0);
        batch.push(Outgoing {
            row,
            slot,
            packet: Packet { from: team.machine, to, stamp: s.team.stamp, received, body },
        });
    }
    Ok(batch)
}

/// A write, which as a synced job puts all before it on disk. A frame that left first and was then lost in
/// a power cut would pass its number on to another, which the far machine would take for a repeat.
pub fn sync(s: &mut State) -> Result<()> {
    s.execute("UPDATE team SET syncs = syncs + 1", ()).map(drop)
}

pub fn stored(s: &State, rows: &[i64]) -> Result<()> {
    for row in rows {
        s.execute("DELETE FROM outbox WHERE id = ? AND seq IS NULL", [row])?;
        s.execute("UPDATE outbox SET stored_at = ? WHERE id = ?", (s.now, row))?;
    }
    Ok(())
}

/// Whether that was news.
pub fn confirmed(s: &State, by: MachineId, received: i64) -> Result<bool> {
    Ok(s.execute("DELETE FROM outbox WHERE machine = ? AND seq <= ?", (by, received))? > 0)
}

/// On a new connection, since the server may have crashed since the last.
pub fn rewind(s: &State) -> Result<()> {
    s.execute("UPDATE outbox SET stored_at = NULL WHERE stored_at IS NOT NULL", ()).map(drop)
}

/// Sends again what the server has had for at least `age`.
pub fn resend(s: &State, to: MachineId, age: Ms) -> Result<()> {
    let old = "UPDATE outbox SET stored_at = NULL WHERE machine = ? AND abs(? - stored_at) >= ?";
    s.execute(old, (to, s.now, age)).map(drop)
}
