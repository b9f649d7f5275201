//! The team as this machine sees it.

use anyhow::Result;
use synapse_client::wire::{self, Machine, Membership, TeamStatus};

use super::{Team, machines, remotes, shares};
use crate::agents::Asker;
use crate::state::{Ms, SECOND, State};

/// Time for a server to restart, or for a laptop to find its network again.
const GRACE: Ms = 15 * SECOND;

pub fn status(s: &mut State, asker: &Asker, _: TeamStatus) -> Result<wire::Team> {
    asker.as_operator("look at the team")?;
    let team = Team::stored(s)?;
    let (membership, machines) = match &team {
        None => (Membership::None, Vec::new()),
        Some(team) if team.ended.is_some() => (Membership::Ended, Vec::new()),
        Some(team) if team.invitation.is_some() => (Membership::Joining, list(s, team)?),
        Some(team) => (Membership::Member, list(s, team)?),
    };
    let (name, url, ended) = team.map(|team| (Some(team.name), Some(team.url), team.ended)).unwrap_or_default();
    let problem = ended.or(s.team.problem.clone());
    Ok(wire::Team { membership, name, url, connected: s.team.connected, problem, machines, dropped: s.team.dropped })
}

/// What cuts this machine off from its team, for the broker's health.
pub fn problem(s: &State) -> Option<String> {
    // Health is also what is asked for when the database can't be read.
    if let Some(why) = Team::stored(s).ok()??.ended {
        return Some(format!(
            "This machine is out of its team: {why}. Join with a new invitation, or run `synapse team leave`"
        ));
    }
    let why = s.team.problem.as_ref().filter(|_| s.team.lost_at.is_none_or(|at| s.since(at) >= GRACE))?;
    Some(format!("Mail to and from other machines waits for the team's server: {why}. See `synapse team status`"))
}

fn list(s: &State, team: &Team) -> Result<Vec<Machine>> {
    let waiting =
        "SELECT count(*) - count(stored_at), count(stored_at) FROM outbox WHERE machine = ? AND message IS NOT NULL";
    let view = |(id, name)| {
        let (waiting_for_server, waiting_for_machine) = s.one(waiting, [id])?;
        let (online, agents) = match id == team.machine {
            true => (s.team.connected, shares::all(s)?.into_iter().map(|(_, agent)| agent).collect()),
            false => (s.team.presence.is_online(id), remotes::shared_by(s, id)?),
        };
        let agents = agents.into_iter().map(|agent| s.name(agent)).collect::<Result<_>>()?;
        let (key, founder) = (id.to_string(), id == team.founder);
        Ok(Machine { name, key, founder, online, agents, waiting_for_server, waiting_for_machine })
    };
    std::iter::once((team.machine, team.name.clone())).chain(machines::roll(s)?).map(view).collect()
}
