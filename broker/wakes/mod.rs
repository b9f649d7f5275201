//! Wakes: turns that Synapse starts or prolongs.
//!
//! A message that a rule lets wake its recipient is [`due`]. When that agent can take a turn,
//! [`policy`] decides, and the wake is recorded and charged in the same transaction. The [`doorbell`]
//! carries only a ticket; the prompt hook that brings the ticket back is the [`receipt`], and from then
//! until the person next types, [`spending`] charges the agent's tokens to the wake.

mod audit;
mod doorbell;
mod due;
mod ledger;
mod lineage;
mod policy;
mod quiet;
mod receipt;
#[cfg(test)]
mod simulation;
mod spending;

use anyhow::Result;
use rusqlite::Row;
use synapse_client::wire::{ChainId, Done, Id, MessageId, Outcome, Pause, Resume, Route, WakeId, What};

pub use self::audit::{log, record_deed, record_shown};
pub use self::doorbell::{Bells, bell_lost, hang_bell, hooks_run, obstacle, ring_by_command, tell_of_lost_bell};
pub use self::due::{News, Prospect, forget_wake_on_reply, no_longer_due, on_approval, on_mail, prolong};
pub use self::ledger::{budgets, held_for_all};
pub use self::lineage::{Lineage, is_chain, place_in_chain, reserve_chain};
pub use self::quiet::QuietHours;
pub use self::receipt::{Ending, answer_door, look_for_receipt, overtaken, ring_failed, turn_over};
pub use self::spending::{Overdraft, meter, meter_from_now, read_meters, spend_call};
use crate::agents::{AgentId, Asker};
use crate::state::{Ms, State};
use crate::store::Word;

#[derive(Clone)]
struct Wake {
    id: WakeId,
    agent: AgentId,
    source: AgentId,
    message: MessageId,
    chain: ChainId,
    depth: u32,
    rule: String,
    route: Option<Route>,
    outcome: Outcome,
    secret: String,
    moved_at: Ms,
}

macro_rules! select {
    ($conditions:literal) => {
        concat!(
            "SELECT id, agent, source, message, chain, depth, rule, route, outcome, secret, moved_at FROM wakes ",
            $conditions
        )
    };
}
use select;

impl TryFrom<&Row<'_>> for Wake {
    type Error = rusqlite::Error;

    fn try_from(row: &Row) -> rusqlite::Result<Self> {
        let (id, agent, source, message, chain, depth, rule, route, Word(outcome), secret, moved_at) =
            row.try_into()?;
        let route = Option::map(route, |Word(route)| route);
        Ok(Self {
            id: Id(id),
            agent,
            source,
            message: Id(message),
            chain: Id(chain),
            depth,
            rule,
            route,
            outcome,
            secret,
            moved_at,
        })
    }
}

impl Wake {
    fn load(s: &State, id: WakeId) -> Result<Self> {
        s.one(select!("WHERE id = ?"), [id.0])
    }

    /// The one that has been rung for `agent` and not yet answered.
    fn outstanding(s: &State, agent: AgentId) -> Result<Option<Self>> {
        s.first(select!("INDEXED BY wakes_outstanding WHERE agent = ? AND outcome = 'rung'"), [agent])
    }

    /// What a doorbell carries. The secret keeps any other text from passing for it.
    fn ticket(&self) -> String {
        format!("{}-{}", self.id, self.secret)
    }

    fn by_ticket(s: &State, ticket: &str) -> Result<Option<Self>> {
        let Some((Ok(Id::<'w'>(id)), secret)) = ticket.split_once('-').map(|(id, secret)| (id.parse(), secret)) else {
            return Ok(None);
        };
        s.first(select!("WHERE id = ? AND secret = ?"), (id, secret))
    }

    fn conclude(&mut self, s: &mut State, outcome: Outcome, detail: Option<&str>) -> Result<()> {
        let update = "UPDATE wakes SET outcome = ?, detail = coalesce(?, detail), moved_at = ? WHERE id = ?";
        s.execute(update, (outcome.word(), detail, s.now, self.id.0))?;
        self.outcome = outcome;
        self.publish(s)
    }

    fn publish(&self, s: &mut State) -> Result<()> {
        let (agent, from) = (s.name(self.agent)?, s.name(self.source)?);
        let what = What::Wake {
            id: self.id,
            chain: self.chain,
            depth: self.depth,
            agent,
            from,
            rule: self.rule.clone(),
            outcome: self.outcome,
        };
        s.record(&[self.agent, self.source], what)
    }
}

/// What time alone brings about.
pub fn tick(s: &mut State) -> Result<()> {
    receipt::time_out(s)?;
    spending::read_recent_meters(s)?;
    due::consider_all(s)
}

pub fn pause(s: &mut State, asker: &Asker, _: Pause) -> Result<Done> {
    asker.as_operator("pause wakes")?;
    set_paused(s, true)?;
    Ok(Done { done: "Paused: nothing is woken until `synapse resume`. Turns that are running go on, and mail still arrives with prompts.".into() })
}

pub fn resume(s: &mut State, asker: &Asker, _: Resume) -> Result<Done> {
    asker.as_operator("resume wakes")?;
    set_paused(s, false)?;
    due::consider_all(s)?;
    Ok(Done { done: "Resumed. Each agent with held mail is woken once.".into() })
}

fn set_paused(s: &mut State, paused: bool) -> Result<()> {
    s.execute("UPDATE meta SET value = ? WHERE key = 'paused'", [paused])?;
    s.record(&[], What::Paused { paused })
}
