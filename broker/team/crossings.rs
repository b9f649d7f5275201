//! Links between machines. Each direction opens only once both machines have agreed to it.
//!
//! On the source's machine only the operator can agree, since the conversation leaves it. On the reader's the
//! agent can too, as it can to any link. But somebody must: context arms no gate, so it is never taken unasked.

use anyhow::Result;
use rusqlite::Row;
use synapse_client::wire::{ApprovalId, Done, Id, Kind};

use super::protocol::{Ends, Frame};
use super::seal::MachineId;
use super::{outbox, remotes, shares};
use crate::agents::{Agent, AgentId, Asker, OPERATOR};
use crate::refusal::refuse;
use crate::state::State;
use crate::{gates, links, mail};

const GATE: &str = "team link";

struct Crossing {
    id: i64,
    local: AgentId,
    remote: AgentId,
    outward: bool,
    here: bool,
    there: bool,
    wake: bool,
    /// While it waits for this machine's operator.
    approval: Option<ApprovalId>,
}

macro_rules! select {
    ($conditions:literal) => {
        concat!(
            "SELECT id, local, remote, outward, here, there, wake, ",
            "(SELECT id FROM approvals WHERE id = approval AND state = 'waiting') FROM crossings WHERE ",
            $conditions
        )
    };
}

impl TryFrom<&Row<'_>> for Crossing {
    type Error = rusqlite::Error;

    fn try_from(row: &Row) -> rusqlite::Result<Self> {
        let (id, local, remote, outward, here, there, wake, approval) = row.try_into()?;
        Ok(Self { id, local, remote, outward, here, there, wake, approval: Option::map(approval, Id) })
    }
}

impl Crossing {
    fn find(s: &State, local: AgentId, remote: AgentId, outward: bool) -> Result<Option<Self>> {
        s.first(select!("local = ? AND remote = ? AND outward = ?"), (local, remote, outward))
    }

    fn find_or_add(s: &State, local: AgentId, remote: AgentId, outward: bool) -> Result<Self> {
        s.execute(
            "INSERT OR IGNORE INTO crossings (local, remote, outward) VALUES (?, ?, ?)",
            (local, remote, outward),
        )?;
        s.one(select!("local = ? AND remote = ? AND outward = ?"), (local, remote, outward))
    }

    /// The source and the reader.
    fn ends(&self, s: &State) -> Result<(Agent, Agent)> {
        let (local, remote) = (s.agent(self.local)?, s.agent(self.remote)?);
        Ok(if self.outward { (local, remote) } else { (remote, local) })
    }

    fn tell_other_machine(&self, s: &State, wanted: bool) -> Result<()> {
        tell(s, self.local, self.remote, |ends| Frame::Link { ends, outward: self.outward, wanted })
    }

    fn agree(&mut self, s: &mut State) -> Result<()> {
        self.here = true;
        self.approval.take().map_or(Ok(()), |approval| gates::set_state(s, approval, "used"))?;
        self.tell_other_machine(s, true)
    }

    /// Asks the operator, in the name of the end that wants the link.
    fn request(&self, s: &mut State, from: &str, to: &str) -> Result<ApprovalId> {
        let asker = s.agent(if self.there { self.remote } else { self.local })?;
        let who = asker.machine().map(|machine| format!("the machine {machine} asks you to ")).unwrap_or_default();
        let action = format!("{who}let {to} read the conversation and the changes of {from}");
        let approval = gates::request(s, asker.id, GATE, action)?;
        // Whoever asks, the folder at stake is the one on this machine.
        let folder = s.agent(self.local)?.folder;
        s.execute("UPDATE approvals SET folder = coalesce(?, folder) WHERE id = ?", (folder, approval.0))?;
        Ok(approval)
    }

    /// Stores it, and takes whichever step is next. Returns a sentence on how it stands.
    fn settle(&mut self, s: &mut State, knows: Option<AgentId>) -> Result<String> {
        let (source, reader) = self.ends(s)?;
        let (from, to) = (&source.name, &reader.name);
        let standing = match (self.here, self.there) {
            (false, _) => {
                let approval = self.approval.map_or_else(|| self.request(s, from, to), Ok)?;
                self.approval = Some(approval);
                format!("{to} reads {from} once the person here has run `synapse approve {approval}`.")
            }
            (true, false) => {
                let remote = if self.outward { &reader } else { &source };
                format!("{to} reads {from} once the owner of {} approves.", remote.machine().unwrap_or_default())
            }
            (true, true) => {
                // One that has been set aside stays so.
                if !links::exists(s, source.id, reader.id)? {
                    links::connect(s, &source, &reader, knows)?;
                }
                if std::mem::take(&mut self.wake) {
                    links::widen(s, &source, &reader, links::WAKE_KINDS)?;
                }
                format!("Linked: {to} reads {from}.")
            }
        };
        s.execute(
            "UPDATE crossings SET here = ?, there = ?, wake = ?, approval = ? WHERE id = ?",
            (self.here, self.there, self.wake, self.approval.map(|approval| approval.0), self.id),
        )?;
        Ok(standing)
    }

    fn end(&self, s: &mut State, knows: Option<AgentId>) -> Result<()> {
        s.execute("DELETE FROM crossings WHERE id = ?", [self.id])?;
        self.approval.map_or(Ok(()), |approval| gates::set_state(s, approval, "lapsed"))?;
        let (source, reader) = self.ends(s)?;
        if !links::disconnect(s, &source, &reader, knows)? && self.here && knows != Some(self.local) {
            let text =
                format!("The link by which {} would read {} was declined or withdrawn.", reader.name, source.name);
            mail::notify(s, self.local, &text)?;
        }
        Ok(())
    }
}

/// Sends a frame about two agents, unless one of them is not shared.
pub fn tell(s: &State, local: AgentId, remote: AgentId, frame: impl FnOnce(Ends) -> Frame) -> Result<()> {
    let Some((mine, (machine, yours))) = shares::id_of(s, local)?.zip(remotes::place(s, remote)?) else {
        return Ok(());
    };
    outbox::queue(s, machine, &frame(Ends { mine, yours }), None)
}

/// The local and the remote agent that another machine means, if both are shared.
pub fn meant(s: &State, machine: MachineId, ends: Ends) -> Result<Option<(Agent, Agent)>> {
    let local = shares::agent(s, ends.yours)?.filter(|agent| agent.id != OPERATOR);
    Ok(local.zip(remotes::listed(s, machine, ends.mine)?.filter(|agent| !remotes::is_owner(agent))))
}

/// As (local, remote, outward).
fn sides(source: &Agent, reader: &Agent) -> (AgentId, AgentId, bool) {
    if source.machine().is_none() { (source.id, reader.id, true) } else { (reader.id, source.id, false) }
}

/// `link`, for directions (source, reader) that have an end on another machine.
pub fn link(s: &mut State, asker: &Asker, directions: &[(&Agent, &Agent)], wake: bool) -> Result<Done> {
    let mut sentences = Vec::new();
    for (source, reader) in directions {
        if source.machine().is_some() && reader.machine().is_some()
            || [source, reader].into_iter().any(|end| remotes::is_owner(end))
        {
            refuse!("a link between machines joins an agent of this one and an agent of another");
        }
        let (local, remote, outward) = sides(source, reader);
        shares::required(s, local)?;
        let mut crossing = Crossing::find_or_add(s, local, remote, outward)?;
        // What was agreed for an earlier session doesn't carry over to one that only inherited its name.
        if links::exists(s, source.id, reader.id)? && !links::is_open(s, source.id, reader.id)? {
            s.execute("DELETE FROM links WHERE source = ? AND reader = ?", (source.id, reader.id))?;
            crossing.here = false;
        }
        if crossing.here || !outward || asker.is_operator() {
            crossing.agree(s)?;
        }
        crossing.wake |= wake && !outward;
        sentences.push(crossing.settle(s, asker.informed())?);
        sentences.extend(wake.then(|| match outward {
            true => format!("Only its own operator can let messages wake {}.", reader.name),
            false => format!("Asks, requests, warnings and answers over it wake {}.", reader.name),
        }));
    }
    Ok(Done { done: sentences.join(" ") })
}

/// Whether there was such a link between machines, open or asked for.
pub fn unlink(s: &mut State, source: &Agent, reader: &Agent, knows: Option<AgentId>) -> Result<bool> {
    let (local, remote, outward) = sides(source, reader);
    let Some(crossing) = Crossing::find(s, local, remote, outward)? else { return Ok(false) };
    crossing.tell_other_machine(s, false)?;
    crossing.end(s, knows).map(|()| true)
}

/// The operator's answer, if `approval` is one that a link waits for.
pub fn answer(s: &mut State, approval: ApprovalId, approved: bool) -> Result<Option<Done>> {
    let waiting = s.first::<Crossing>(select!("approval = ?"), [approval.0])?;
    let Some(mut crossing) = waiting.filter(|crossing| crossing.approval.is_some()) else { return Ok(None) };
    if approved {
        crossing.agree(s)?;
        return Ok(Some(Done { done: format!("Approved {approval}. {}", crossing.settle(s, None)?) }));
    }
    gates::set_state(s, approval, "denied")?;
    crossing.tell_other_machine(s, false)?;
    // An agent that asked to share is waiting to hear, as one that has agreed is.
    Crossing { approval: None, here: !crossing.there, ..crossing }.end(s, None)?;
    Ok(Some(Done { done: format!("Denied {approval}. There is no such link, and whoever asked for it is told.") }))
}

/// The other machine's word. `outward` is as seen from here.
pub fn heard(s: &mut State, machine: MachineId, ends: Ends, outward: bool, wanted: bool) -> Result<()> {
    // The news that an agent is no longer shared is on its way, and ends the link there.
    let Some((local, remote)) = meant(s, machine, ends)? else { return Ok(()) };
    if !wanted {
        return Crossing::find(s, local.id, remote.id, outward)?.map_or(Ok(()), |crossing| crossing.end(s, None));
    }
    let mut crossing = Crossing::find_or_add(s, local.id, remote.id, outward)?;
    crossing.there = true;
    crossing.settle(s, None).map(drop)
}

/// Tells the source's machine, if that is another.
pub fn subscribed(s: &State, source: &Agent, reader: &Agent, kinds: &[Kind], paths: &[String]) -> Result<()> {
    tell(s, reader.id, source.id, |ends| Frame::Subscribed { ends, kinds: kinds.to_vec(), paths: paths.to_vec() })
}

/// It changes only a link that leaves this machine, and so wakes nobody here.
pub fn far_subscription(s: &mut State, machine: MachineId, ends: Ends, kinds: &[Kind], paths: &[String]) -> Result<()> {
    links::check_paths(paths)?;
    match meant(s, machine, ends)? {
        Some((source, reader)) if links::exists(s, source.id, reader.id)? => {
            links::set_subscription(s, &source, &reader, kinds, paths)
        }
        _ => Ok(()),
    }
}

/// For an agent, here or there, that is no longer shared.
pub fn end_all(s: &mut State, agent: AgentId) -> Result<()> {
    withdraw(s, s.all(select!("?1 IN (local, remote)"), [agent])?)
}

/// For two agents that become one without the operator, who approved no link for the other's conversations.
pub fn end_outward(s: &mut State, agents: [AgentId; 2]) -> Result<()> {
    withdraw(s, s.all(select!("outward AND local IN (?, ?)"), agents)?)
}

/// Ends the links that were agreed for the agent's earlier conversations, so that the other machines know.
pub fn end_set_aside(s: &mut State, agent: AgentId) -> Result<()> {
    let set_aside = select!(
        "local = ?1 AND here AND there AND NOT EXISTS (
           SELECT 1 FROM open_links WHERE reader = iif(outward, remote, ?1) AND source = iif(outward, ?1, remote))"
    );
    withdraw(s, s.all(set_aside, [agent])?)
}

fn withdraw(s: &mut State, crossings: Vec<Crossing>) -> Result<()> {
    for crossing in crossings {
        crossing.tell_other_machine(s, false)?;
        crossing.end(s, None)?;
    }
    Ok(())
}
