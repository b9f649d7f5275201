//! Which of this machine's agents the team knows of.

use anyhow::Result;
use synapse_client::wire::{Done, Share, Unshare};

use super::protocol::{Frame, OWNER, ShareId};
use super::remotes::OWNER_NAME;
use super::seal::MachineId;
use super::{Team, crossings, outbox};
use crate::agents::{Agent, AgentId, Asker, OPERATOR};
use crate::mail;
use crate::refusal::refuse;
use crate::state::State;

pub fn share(s: &mut State, asker: &Asker, call: Share) -> Result<Done> {
    asker.as_operator("share an agent")?;
    let (team, agent) = (Team::required(s)?, asker.subject(s, Some(&call.agent), "team share AGENT")?);
    if s.execute("UPDATE shares SET wanted = 1 WHERE id = (SELECT min(id) FROM shares WHERE agent = ?)", [agent.id])?
        == 0
    {
        s.execute("INSERT INTO shares (agent, wanted) VALUES (?, 1)", [agent.id])?;
    }
    reconcile(s)?;
    let name = agent.name;
    if id_of(s, agent.id)?.is_none() {
        refuse!("{name} is unregistered, or has the name by which the team knows you. Rename it first");
    }
    Ok(Done {
        done: format!(
            "The team now sees {name} as {name}@{}, and can message it. Its conversation crosses only links that you approve.",
            team.name
        ),
    })
}

pub fn unshare(s: &mut State, asker: &Asker, call: Unshare) -> Result<Done> {
    asker.as_operator("unshare an agent")?;
    Team::required(s)?;
    let agent = asker.subject(s, Some(&call.agent), "team unshare AGENT")?;
    let was_shared = s.execute("UPDATE shares SET wanted = 0 WHERE agent = ? AND wanted", [agent.id])? > 0;
    reconcile(s)?;
    let outcome = if was_shared { "is no longer shared, and has no links to other machines" } else { "was not shared" };
    Ok(Done { done: format!("{} {outcome}.", agent.name) })
}

/// For an agent that takes over `holder` by itself. Only the operator can show an agent to the team.
pub fn withhold(s: &mut State, taker: &Agent, holder: &Agent) -> Result<()> {
    let unshare = "UPDATE shares SET wanted = 0 WHERE agent = ?1 AND wanted
                   AND NOT EXISTS (SELECT 1 FROM shares WHERE agent = ?2 AND wanted)";
    if s.execute(unshare, (holder.id, taker.id))? > 0 {
        let (was, name) = (&taker.name, &holder.name);
        let news =
            format!("{name} is no longer shared, since {was} took its name. `synapse team share {name}` shares it.");
        mail::notify(s, OPERATOR, &news)?;
    }
    reconcile(s)
}

/// Tells the team of every difference between what it was told and what is so. Agents are renamed, merged,
/// unregistered and retired in many places, none of which then needs to know of teams.
pub fn reconcile(s: &mut State) -> Result<()> {
    let changed = "SELECT * FROM (
                     SELECT id, agent, announced, (
                       SELECT name FROM agents WHERE agents.id = shares.agent AND shares.wanted AND registered AND address <> ?
                       AND shares.id = (SELECT min(id) FROM shares other WHERE other.agent = shares.agent AND other.wanted)
                     ) AS name FROM shares
                   ) WHERE announced IS NOT name ORDER BY name IS NOT NULL";
    for (share, agent, _, name) in
        s.all::<(_, Option<AgentId>, Option<String>, Option<String>)>(changed, [OWNER_NAME])?
    {
        if let (Some(agent), None) = (agent, &name) {
            crossings::end_all(s, agent)?;
        }
        s.execute("UPDATE shares SET announced = ? WHERE id = ?", (&name, share))?;
        outbox::broadcast(s, &Frame::Agent { share, name })?;
        s.team.presence.look_again();
    }
    Ok(())
}

/// To a machine that has just joined.
pub fn introduce(s: &State, machine: MachineId) -> Result<()> {
    let shared = s.all("SELECT id, announced FROM shares WHERE announced IS NOT NULL", ())?;
    shared.into_iter().try_for_each(|(share, name)| outbox::queue(s, machine, &Frame::Agent { share, name }, None))
}

pub fn all(s: &State) -> Result<Vec<(ShareId, AgentId)>> {
    s.all("SELECT id, agent FROM shares WHERE announced IS NOT NULL AND agent IS NOT NULL ORDER BY announced", ())
}

/// The id under which `agent` is shared now.
pub fn id_of(s: &State, agent: AgentId) -> Result<Option<ShareId>> {
    if agent == OPERATOR {
        return Ok(Some(OWNER));
    }
    s.find("SELECT id FROM shares WHERE agent = ? AND announced IS NOT NULL", [agent])
}

/// The same, for one that is about to deal with another machine, and whose name there must be up to date.
pub fn required(s: &mut State, agent: AgentId) -> Result<ShareId> {
    reconcile(s)?;
    match id_of(s, agent)? {
        Some(share) => Ok(share),
        None => refuse!(
            "{0} is not shared, so other machines can't know of it. The person can run `synapse team share {0}`",
            s.name(agent)?
        ),
    }
}

/// Every id under which mail can have come for `agent`, which may since have been unshared, or merged with another.
pub fn ever(s: &State, agent: AgentId) -> Result<Vec<ShareId>> {
    if agent == OPERATOR { Ok(vec![OWNER]) } else { s.column("SELECT id FROM shares WHERE agent = ?", [agent]) }
}

/// The agent that another machine means, if it is shared.
pub fn agent(s: &State, share: ShareId) -> Result<Option<Agent>> {
    let shared = "SELECT agent FROM shares WHERE id = ? AND announced IS NOT NULL AND agent IS NOT NULL";
    let agent = if share == OWNER { Some(OPERATOR) } else { s.find(shared, [share])? };
    agent.map(|agent| s.agent(agent)).transpose()
}
