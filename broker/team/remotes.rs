//! The agents that stand here for those of other machines. Each is `name@machine`, and the machine's part is
//! the founder's word, so no machine can name an agent as another's or as this one's.

use anyhow::Result;
use synapse_client::wire::What;

use super::protocol::{OWNER, ShareId};
use super::seal::MachineId;
use super::{crossings, machines};
use crate::agents::{self, Agent, AgentId, Naming, names};
use crate::mail::questions;
use crate::refusal::refuse;
use crate::state::State;

/// What another machine's operator is called here, where it is a peer like any other.
pub const OWNER_NAME: &str = "owner";
const MAX_AGENTS: usize = 1_000;

pub fn is_owner(agent: &Agent) -> bool {
    agent.name.split_once('@').is_some_and(|(name, _)| name == OWNER_NAME)
}

/// Whether or not it is still shared.
pub fn known(s: &State, machine: MachineId, share: ShareId) -> Result<Option<Agent>> {
    let agent = s.find("SELECT agent FROM remotes WHERE machine = ? AND share = ?", (machine, share))?;
    agent.map(|agent| s.agent(agent)).transpose()
}

pub fn listed(s: &State, machine: MachineId, share: ShareId) -> Result<Option<Agent>> {
    Ok(known(s, machine, share)?.filter(|agent| agent.registered))
}

/// Where `agent` really is. `None` for one of this machine's.
pub fn place(s: &State, agent: AgentId) -> Result<Option<(MachineId, ShareId)>> {
    s.first("SELECT machine, share FROM remotes WHERE agent = ?", [agent])
}

pub fn shared_by(s: &State, machine: MachineId) -> Result<Vec<AgentId>> {
    let shared = "SELECT agent FROM remotes JOIN agents ON id = agent WHERE machine = ? AND share <> ? AND registered ORDER BY address";
    s.column(shared, (machine, OWNER))
}

/// A machine's operator can be written to for as long as the machine is a member.
pub fn add_owner(s: &mut State, machine: MachineId) -> Result<()> {
    enrol(s, machine, OWNER, OWNER_NAME)
}

pub fn announced(s: &mut State, machine: MachineId, share: ShareId, name: Option<&str>) -> Result<()> {
    match name.map(names::checked).transpose()? {
        _ if share == OWNER => refuse!("a machine's operator is no agent"),
        Some(name) if names::address(&name) == OWNER_NAME => refuse!("no shared agent can be called {name}"),
        Some(name) => enrol(s, machine, share, &name),
        None => listed(s, machine, share)?.map_or(Ok(()), |agent| withdraw(s, &agent)),
    }
}

fn enrol(s: &mut State, machine: MachineId, share: ShareId, name: &str) -> Result<()> {
    let name = format!("{name}@{}", machines::name(s, &machine)?);
    let known = known(s, machine, share)?;
    // Two agents there can swap names, and then the other's new one is in the next frame.
    if let Some(holder) = s.holder(&name)?.filter(|holder| known.as_ref().is_none_or(|agent| agent.id != holder.id)) {
        s.execute("UPDATE agents SET address = NULL WHERE id = ?", [holder.id])?;
    }
    if let Some(agent) = known {
        return names::give(s, &agent, &name, Naming::Given);
    }
    if shared_by(s, machine)?.len() >= MAX_AGENTS {
        refuse!("that machine shares over {MAX_AGENTS} agents");
    }
    let agent = agents::add(s, &name, &name, Naming::Given)?;
    s.execute("INSERT INTO remotes VALUES (?, ?, ?)", (agent, machine, share))?;
    s.record(&[], What::Created { agent: name })
}

/// Its row stays for the sake of the threads that it had a part in.
fn withdraw(s: &mut State, agent: &Agent) -> Result<()> {
    crossings::end_all(s, agent.id)?;
    questions::askee_unregistered(s, agent)?;
    s.execute("UPDATE agents SET registered = 0, address = NULL WHERE id = ?", [agent.id])?;
    s.record(&[], What::Gone { agent: agent.name.clone() })
}

pub fn withdraw_all(s: &mut State, machine: MachineId) -> Result<()> {
    let listed = "SELECT agent FROM remotes JOIN agents ON id = agent WHERE machine = ? AND registered";
    s.column(listed, [machine])?.into_iter().try_for_each(|agent| withdraw(s, &s.agent(agent)?))
}
