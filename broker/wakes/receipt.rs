//! From a ring to the turn that confirms it, and to that turn's end.

use std::path::Path;

use anyhow::Result;
use synapse_client::text;
use synapse_client::wire::{Id, Lease, Outcome, Route, State as Doing, WakeId};

use super::policy::{self, Decision};
use super::{Wake, doorbell, due, ledger, select, spending};
use crate::agents::{AgentId, OPERATOR, Session};
use crate::mail::{self, lease};
use crate::state::{Ms, SECOND, State};
use crate::team::{self, Fate};
use crate::turns::Turn;
use crate::{gates, transcripts};

/// A host that polls for queued prompts can take ten seconds.
const DOORBELL_PATIENCE: Ms = 30 * SECOND;
/// A channel answers at once or has dropped the message.
const CHANNEL_PATIENCE: Ms = 4 * SECOND;

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Finished,
    Failed,
    Interrupted,
    /// The session itself has ended.
    Gone,
}

/// The last check, when a ring has become a prompt. The inner error is why that prompt is to be dropped.
pub fn answer_door(s: &mut State, turn: &Turn, ticket: &str) -> Result<Result<WakeId, String>> {
    let Some(mut wake) = Wake::by_ticket(s, ticket)?.filter(|wake| wake.agent == turn.agent) else {
        return Ok(Err("it is not this agent's".into()));
    };
    match (wake.outcome, wake.route) {
        // The transcript showed it first.
        (Outcome::Running, Some(Route::Channel)) => return Ok(Ok(wake.id)),
        (Outcome::Rung, _) => {}
        _ => return Ok(Err("it is out of date".into())),
    }
    let objection = match policy::decide(&s.config, &ledger::facts(s, &(&wake).into())?) {
        Decision::Hold(hold) => Some(hold.to_string()),
        Decision::Refuse(limit) => Some(limit.to_string()),
        Decision::Wake if wake.route == Some(Route::Channel) => doorbell::objection(s, turn.session)?,
        Decision::Wake if !due::any_due(s, turn.agent)? => Some("no mail is due a wake any more".into()),
        Decision::Wake if !lease::available(s, turn.agent, turn.pid)? => {
            Some("its mail is being delivered already".into())
        }
        Decision::Wake => doorbell::objection(s, turn.session)?,
    };
    if let Some(why) = objection {
        withdraw(s, &mut wake, Outcome::Cancelled, &why)?;
        return Ok(Err(why));
    }
    begin(s, turn.session, &mut wake).map(|()| Ok(wake.id))
}

/// A channel's message may reach the model without a prompt hook, but not without the transcript.
pub fn look_for_receipt(s: &mut State, session: &Session) -> Result<()> {
    if !s.bells.has_channel(session) {
        return Ok(());
    }
    let Some((mut wake, path)) = Wake::outstanding(s, session.agent)?
        .filter(|wake| wake.route == Some(Route::Channel))
        .zip(session.transcript.as_ref())
    else {
        return Ok(());
    };
    let offset: i64 = s.value("SELECT offset FROM wakes WHERE id = ?", [wake.id.0])?;
    // A transcript that can't be read confirms nothing.
    if transcripts::mentions(Path::new(path), offset.unsigned_abs(), &wake.ticket()).unwrap_or(false) {
        begin(s, session, &mut wake)?;
    }
    Ok(())
}

pub(super) fn begin(s: &mut State, session: &Session, wake: &mut Wake) -> Result<()> {
    if let Some(lease) = carried(s, wake)? {
        lease::confirm(s, &lease)?;
    }
    turn_over(s, wake.agent, Ending::Finished)?;
    spending::start(s, session)?;
    gates::woken(s, wake.agent, wake.id)?;
    wake.conclude(s, Outcome::Running, None)
}

/// The lease on the mail that a channel carried.
fn carried(s: &State, wake: &Wake) -> Result<Option<Lease>> {
    Ok(s.find("SELECT lease FROM wakes JOIN leases ON leases.secret = lease WHERE id = ?", [wake.id.0])?.map(Lease))
}

/// Ends a wake that no turn came of. Its mail stays queued.
fn withdraw(s: &mut State, wake: &mut Wake, outcome: Outcome, why: &str) -> Result<()> {
    if carried(s, wake)?.is_some() {
        lease::abandon(s, wake.agent)?;
    }
    s.execute("UPDATE wakes SET shown = NULL WHERE id = ?", [wake.id.0])?;
    wake.conclude(s, outcome, Some(why))
}

/// Another prompt came first, and has taken the mail.
pub fn overtaken(s: &mut State, agent: AgentId) -> Result<()> {
    match Wake::outstanding(s, agent)?.filter(|wake| wake.route == Some(Route::Doorbell)) {
        Some(mut wake) => withdraw(s, &mut wake, Outcome::Cancelled, "another prompt came first"),
        None => Ok(()),
    }
}

pub fn ring_failed(s: &mut State, ticket: &str, reason: &str) -> Result<()> {
    match Wake::by_ticket(s, ticket)?.filter(|wake| wake.outcome == Outcome::Rung) {
        Some(mut wake) => unconfirmed(s, &mut wake, &text::line(reason, 400)),
        None => Ok(()),
    }
}

/// The same mail doesn't ring again, or a session that never answers would be rung all night.
fn unconfirmed(s: &mut State, wake: &mut Wake, why: &str) -> Result<()> {
    withdraw(s, wake, Outcome::Unconfirmed, why)?;
    let name = s.name(wake.agent)?;
    let given_up =
        "DELETE FROM due WHERE recipient = ? RETURNING message, (SELECT sender FROM messages WHERE id = message)";
    for (message, sender) in s.all::<(i64, AgentId)>(given_up, [wake.agent])? {
        team::report(s, Id(message), wake.agent, Fate::NotWoken)?;
        mail::notify(s, sender, &format!("Your m{message} did not wake {name} and stays queued: {why}."))?;
    }
    Ok(())
}

pub(super) fn time_out(s: &mut State) -> Result<()> {
    for wake in s.all::<Wake>(select!("INDEXED BY wakes_outstanding WHERE outcome = 'rung'"), ())? {
        let session = s.session(wake.agent)?;
        session.iter().try_for_each(|session| look_for_receipt(s, session))?;
        let mut wake = Wake::load(s, wake.id)?;
        let waited = s.since(wake.moved_at);
        let idle_for = s
            .activity
            .get(&wake.agent)
            .map_or(waited, |activity| if activity.state == Doing::Idle { s.since(activity.since) } else { 0 });
        match (wake.outcome, wake.route, session) {
            (Outcome::Rung, Some(Route::Channel), Some(session)) if waited > CHANNEL_PATIENCE => {
                withdraw(s, &mut wake, Outcome::Rung, "the channel did not confirm it, so the socket followed")?;
                s.execute("UPDATE wakes SET route = ? WHERE id = ?", (Route::Doorbell.word(), wake.id.0))?;
                doorbell::ring(s, &session, &Wake { route: Some(Route::Doorbell), ..wake })?;
            }
            // A turn or a dialog keeps the ring waiting until it is over.
            (Outcome::Rung, ..) if waited.min(idle_for) > DOORBELL_PATIENCE => {
                unconfirmed(s, &mut wake, "no turn followed the doorbell")?;
            }
            _ => {}
        }
    }
    Ok(())
}

pub fn turn_over(s: &mut State, agent: AgentId, ending: Ending) -> Result<()> {
    due::hold_commits(s, agent, 0)?;
    let running = select!("WHERE id = (SELECT wake FROM agents WHERE id = ?) AND outcome = 'running'");
    if let Some(mut wake) = s.first::<Wake>(running, [agent])? {
        let overdrawn = s.exists("SELECT 1 FROM wakes WHERE id = ? AND overdrawn IS NOT NULL", [wake.id.0])?;
        let outcome = match ending {
            Ending::Finished if overdrawn => Outcome::OverBudget,
            Ending::Finished => Outcome::Finished,
            Ending::Failed => Outcome::Failed,
            Ending::Interrupted | Ending::Gone => Outcome::Interrupted,
        };
        let detail = match ending {
            Ending::Failed => Some("its turn broke off; its terminal shows why"),
            Ending::Gone => Some("its session ended"),
            Ending::Finished | Ending::Interrupted => None,
        };
        wake.conclude(s, outcome, detail)?;
        if ending == Ending::Failed {
            let news =
                format!("{}'s woken turn broke off, as on a model error. Its terminal shows why.", s.name(agent)?);
            [OPERATOR, wake.source].into_iter().try_for_each(|told| mail::notify(s, told, &news))?;
        }
    }
    match Wake::outstanding(s, agent)?.filter(|_| ending == Ending::Gone) {
        Some(mut wake) => unconfirmed(s, &mut wake, "its session ended"),
        None => Ok(()),
    }
}
