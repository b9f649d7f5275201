//! Agents as others see them.

use std::path::Path;

use anyhow::Result;
use synapse_client::wire::{self, Broker, BrokerStatus, Peers, Reach, Roster, Standing, State as Doing, Status};

use super::{Agent, Asker, OPERATOR, Session};
use crate::state::State;
use crate::{gates, links, mail, projects, team, wakes};

pub fn peers(s: &mut State, asker: &Asker, call: Peers) -> Result<Roster> {
    let listed = s.listed()?;
    let total = listed.len();
    let mut agents = Vec::new();
    for agent in listed {
        let shared = agent.machine().is_some() && !team::is_owner(&agent);
        if call.all || shared || agent.home.is_some() || s.is_live(&agent)? || mail::unread(s, agent.id)? > 0 {
            agents.push(view(s, agent)?);
        }
    }
    let you = asker.who.as_ref().ok().map(|id| s.name(*id)).transpose()?;
    Ok(Roster { you, hidden: total - agents.len(), agents })
}

pub fn broker_status(s: &mut State, asker: &Asker, _: BrokerStatus) -> Result<Broker> {
    Ok(Broker { agents: peers(s, asker, Peers { all: true })?.agents, health: s.health() })
}

pub fn status(s: &mut State, asker: &Asker, _: Status) -> Result<Standing> {
    let mut standing = Standing {
        name: None,
        note: asker.who.clone().err(),
        agent: None,
        unread: 0,
        unread_from: Vec::new(),
        notices: 0,
        armed: false,
        approvals: 0,
        held: wakes::held_for_all(s)?,
        subscriptions: Vec::new(),
        budgets: Vec::new(),
        broker: s.health(),
    };
    let Ok(id) = asker.who else { return Ok(standing) };
    let agent = s.agent(id)?;
    standing.name = Some(agent.name.clone());
    let gated = s.session(id)?.is_none_or(|session| session.host.facts().delivers());
    standing.armed = !agent.script && gated && gates::guard(s, id)?.armed;
    standing.approvals = gates::waiting(s, id)?.len().try_into()?;
    standing.subscriptions = links::subscriptions_of(s, id)?;
    standing.budgets = wakes::budgets(s, id)?;
    if !agent.registered {
        standing.note = Some(format!(
            "You are {}, unregistered: you can send, but receive nothing until `synapse rename NAME`.",
            agent.name
        ));
        return Ok(standing);
    }
    for (sender, messages) in mail::unread_by_sender(s, id)? {
        standing.unread += u32::try_from(messages.len())?;
        standing.unread_from.push(s.name(sender)?);
    }
    standing.notices = mail::notices(s, id)?.len().try_into()?;
    standing.agent = (id != OPERATOR).then(|| view(s, agent)).transpose()?;
    Ok(standing)
}

pub fn state_of(s: &State, agent: &Agent, session: Option<&Session>) -> (Doing, Reach) {
    match session {
        None if agent.machine().is_some() => s.team.presence.state_of(agent.id),
        None if agent.script => (Doing::Idle, Reach::Inbox),
        None => (Doing::Offline, Reach::Later),
        Some(session) if !wakes::hooks_run(s, session) => (s.doing(agent.id), Reach::Inbox),
        Some(session) if wakes::obstacle(s, session).is_some() => (s.doing(agent.id), Reach::Hooks),
        Some(_) => (s.doing(agent.id), Reach::Wake),
    }
}

fn view(s: &State, agent: Agent) -> Result<wire::Agent> {
    let session = s.session(agent.id)?;
    let (state, reach) = state_of(s, &agent, session.as_ref());
    let label = session.map(|session| s.value("SELECT label FROM sessions WHERE id = ?", [session.id]));
    let (reads, shares) = links::neighbours(s, agent.id)?;
    let id = "SELECT coalesce((SELECT machine || '.' || share FROM remotes WHERE agent = ?1), value || '.' || ?1) FROM meta WHERE key = 'machine'";
    Ok(wire::Agent {
        id: s.value(id, [agent.id])?,
        machine: agent.machine().map(str::to_owned),
        branch: match agent.checkout {
            Some(top) => projects::branch(Path::new(&top)),
            None => s.team.presence.branch_of(agent.id),
        }
        .filter(|_| state != Doing::Offline),
        doing: s.activity.get(&agent.id).and_then(|activity| activity.doing.clone()),
        unread: mail::unread(s, agent.id)?,
        name: agent.name,
        host: agent.host,
        label: label.transpose()?.flatten(),
        folder: agent.folder,
        project: agent.project,
        description: agent.description,
        state,
        reach,
        reads,
        shares,
    })
}
