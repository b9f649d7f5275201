//! Which machines are there, and what their shared agents are doing. None of it is stored, and no machine's
//! clock is compared with another's.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::Result;
use synapse_client::wire::{Reach, State as Doing, What};

use super::protocol::{Body, Card};
use super::seal::MachineId;
use super::{machines, outbox, remotes, shares};
use crate::agents::{self, AgentId};
use crate::mail::questions;
use crate::projects;
use crate::state::{Ms, SECOND, State};

/// Presence goes to each machine under its own seal, so in a large team both of these slow down with its size.
const HEARTBEAT: Pace = Pace { least: 15 * SECOND, per_machine: 500 };
const CHANGES: Pace = Pace { least: 200, per_machine: 50 };
const MISSED_HEARTBEATS: Ms = 3;
/// A machine that is there and has confirmed nothing for this long has not got what it was sent.
const STALLED: Ms = 5 * SECOND;
const MAX_WORD_CHARS: usize = 100;

struct Pace {
    least: Ms,
    per_machine: Ms,
}

impl Pace {
    fn among(&self, machines: usize) -> Ms {
        self.least.max(self.per_machine * machines as Ms)
    }
}

#[derive(Default)]
pub struct Presence {
    contacts: HashMap<MachineId, Contact>,
    /// Machines whose frames have not been confirmed to them.
    unconfirmed: HashSet<MachineId>,
    /// This machine's, and when they were last looked at.
    cards: Vec<Card>,
    looked_at: Option<Ms>,
}

#[derive(Default)]
struct Contact {
    /// `None` while it counts as offline.
    heard_at: Option<Ms>,
    told_at: Option<Ms>,
    /// When it last confirmed something new.
    progress_at: Ms,
    /// With each agent's name here.
    cards: HashMap<AgentId, (String, Card)>,
}

impl Presence {
    pub(super) fn is_online(&self, machine: MachineId) -> bool {
        self.contacts.get(&machine).is_some_and(|contact| contact.heard_at.is_some())
    }

    fn card(&self, agent: AgentId) -> Option<&Card> {
        self.contacts.values().find_map(|contact| contact.cards.get(&agent)).map(|(_, card)| card)
    }

    pub fn state_of(&self, agent: AgentId) -> (Doing, Reach) {
        self.card(agent).map_or((Doing::Offline, Reach::Later), |card| (card.state, card.reach))
    }

    pub fn branch_of(&self, agent: AgentId) -> Option<String> {
        self.card(agent)?.branch.clone()
    }

    pub(super) fn confirm_to(&mut self, machine: MachineId) {
        self.unconfirmed.insert(machine);
    }

    pub(super) fn take_unconfirmed(&mut self) -> HashSet<MachineId> {
        std::mem::take(&mut self.unconfirmed)
    }

    /// The shared agents have changed, which doesn't wait for the usual pace.
    pub(super) fn look_again(&mut self) {
        self.looked_at = None;
    }
}

/// The machines to be told of this one now.
pub fn due(s: &mut State) -> Result<Vec<(MachineId, Body)>> {
    let members = machines::members(s)?;
    let (heartbeat, mut changed) = (HEARTBEAT.among(members.len()), false);
    if s.team.presence.looked_at.is_none_or(|at| s.since(at) >= CHANGES.among(members.len())) {
        let cards = own_cards(s)?;
        changed = cards != s.team.presence.cards;
        (s.team.presence.cards, s.team.presence.looked_at) = (cards, Some(s.now));
    }
    let (now, mut due) = (s.now, Vec::new());
    let older = |at: Ms, than: Ms| (now - at).abs() >= than;
    for machine in members {
        if contact(s, machine).heard_at.is_some_and(|at| older(at, MISSED_HEARTBEATS * heartbeat)) {
            lose(s, machine);
        }
        let contact = contact(s, machine);
        if changed || contact.told_at.is_none_or(|at| older(at, heartbeat)) {
            contact.told_at = Some(now);
            let hello = contact.heard_at.is_none();
            due.push((machine, Body::Presence { hello, cards: s.team.presence.cards.clone() }));
        }
    }
    Ok(due)
}

fn contact(s: &mut State, machine: MachineId) -> &mut Contact {
    s.team.presence.contacts.entry(machine).or_default()
}

fn own_cards(s: &State) -> Result<Vec<Card>> {
    let card = |(share, agent)| {
        let agent = s.agent(agent)?;
        let (state, reach) = agents::state_of(s, &agent, s.session(agent.id)?.as_ref());
        let branch = agent.checkout.and_then(|top| projects::branch(Path::new(&top)));
        Ok(Card { share, host: agent.host, state, reach, branch })
    };
    shares::all(s)?.into_iter().map(card).collect()
}

pub fn heard(s: &mut State, from: MachineId, fresh: bool, progress: bool) {
    let now = s.now;
    let contact = contact(s, from);
    if fresh {
        contact.heard_at = Some(now);
    }
    if progress {
        contact.progress_at = now;
    }
}

pub fn take(s: &mut State, from: MachineId, fresh: bool, hello: bool, cards: Vec<Card>) -> Result<()> {
    let mut known = HashMap::new();
    for card in cards {
        if let Some(agent) = remotes::listed(s, from, card.share)? {
            let card = Card { host: word(card.host), branch: word(card.branch), ..card };
            s.execute("UPDATE agents SET host = ?2 WHERE id = ?1 AND host IS NOT ?2", (agent.id, &card.host))?;
            known.insert(agent.id, (agent.name, card));
        }
    }
    if !fresh {
        return Ok(());
    }
    // A machine says hello only once it has read all that was waiting for it, so what it still lacks is lost.
    if hello {
        contact(s, from).told_at = None;
        outbox::resend(s, from, 0)?;
    } else if (s.now - contact(s, from).progress_at).abs() >= STALLED {
        outbox::resend(s, from, STALLED)?;
    }
    s.team.nudge.notify_one();
    let before = std::mem::replace(&mut contact(s, from).cards, known.clone());
    for (id, (agent, card)) in known {
        let was = before.get(&id).map(|(_, card)| card.state);
        match (was, card.state) {
            (was, state) if was == Some(state) => continue,
            (Some(_), Doing::Offline) => questions::askee_left(s, &s.agent(id)?)?,
            (Some(Doing::Working), Doing::Idle) => questions::askee_went_idle(s, &s.agent(id)?)?,
            _ => {}
        }
        s.announce(&[id], What::State { agent, state: card.state, doing: None });
    }
    Ok(())
}

/// These are shown unquoted, so they get no room for a sentence.
fn word(text: Option<String>) -> Option<String> {
    let allowed = |c: char| c.is_alphanumeric() || "-_./+".contains(c);
    text.filter(|text| text.chars().count() <= MAX_WORD_CHARS && text.chars().all(allowed))
}

/// Forgets all about `machine`, which is therefore greeted anew.
pub fn lose(s: &mut State, machine: MachineId) {
    for (id, (agent, _)) in s.team.presence.contacts.remove(&machine).unwrap_or_default().cards {
        s.announce(&[id], What::State { agent, state: Doing::Offline, doing: None });
    }
    s.team.presence.unconfirmed.remove(&machine);
}

pub fn lose_all(s: &mut State) {
    let machines: Vec<MachineId> = s.team.presence.contacts.keys().copied().collect();
    machines.into_iter().for_each(|machine| lose(s, machine));
}
