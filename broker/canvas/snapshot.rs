//! All that the canvas draws, as it is at one moment.

use std::collections::HashMap;

use anyhow::Result;
use synapse_client::wire::{Arrow, Kind, Node, Peers, Snapshot, TakeSnapshot};

use super::{frames, limits, places, spend};
use crate::agents::{self, AgentId, Asker, OPERATOR};
use crate::claims::collisions;
use crate::state::State;
use crate::store::Json;
use crate::{gates, hosts, mail, wakes};

pub fn snapshot(s: &mut State, asker: &Asker, _: TakeSnapshot) -> Result<Snapshot> {
    asker.as_operator("use the canvas")?;
    let (day, places) = (spend::day(s)?, places::places(s)?);
    let rows: HashMap<String, AgentId> = s.listed()?.into_iter().map(|agent| (agent.name, agent.id)).collect();
    let in_force = "SELECT name, count(*) FROM claims JOIN agents ON agents.id = agent
                    WHERE NOT lapsed AND expires_at > ? GROUP BY agent";
    let claims: HashMap<String, u32> = s.all(in_force, [s.now])?.into_iter().collect();
    let node = |agent: synapse_client::wire::Agent| Node {
        frame: frames::key(&agent),
        place: places.get(&agent.id).copied(),
        claims: claims.get(&agent.name).copied().unwrap_or_default(),
        spent: rows.get(&agent.name).and_then(|row| day.by_agent.get(row)).copied().unwrap_or_default(),
        agent,
    };
    let agents: Vec<Node> = agents::peers(s, asker, Peers { all: true })?.agents.into_iter().map(node).collect();
    let ids = agents.iter().filter_map(|Node { agent, .. }| Some((*rows.get(&agent.name)?, &agent.id))).collect();
    Ok(Snapshot {
        links: arrows(s, &ids, &day)?,
        frames: frames::frames(s, &agents.iter().map(|node| node.frame.as_str()).collect())?,
        approvals: gates::waiting(s, OPERATOR)?,
        contested: collisions::contested(s)?,
        paused: s.value("SELECT value FROM meta WHERE key = 'paused'", ())?,
        held: wakes::held_for_all(s)?,
        limits: limits::limits(&s.config),
        hours: day.hours,
        unread: mail::unread(s, OPERATOR)? + u32::try_from(mail::notices(s, OPERATOR)?.len())?,
        kinds: Kind::ALL.to_vec(),
        hosts: hosts::ALL.iter().map(|host| (host.id().into(), host.facts().title.into())).collect(),
        user_home: s.site.env.user_home.to_string_lossy().into_owned(),
        problems: s.health().problems,
        agents,
    })
}

fn arrows(s: &State, ids: &HashMap<AgentId, &String>, day: &spend::Day) -> Result<Vec<Arrow>> {
    let under_way = "SELECT source, agent FROM wakes INDEXED BY wakes_outstanding WHERE outcome = 'rung'
                     UNION SELECT source, agent FROM agents JOIN wakes ON wakes.id = wake WHERE outcome = 'running'";
    let under_way: Vec<(AgentId, AgentId)> = s.all(under_way, ())?;
    let arrow = |(source, reader, Json(on), Json(paths))| {
        Some(Arrow {
            from: String::clone(ids.get(&source)?),
            to: String::clone(ids.get(&reader)?),
            spent: day.by_link.get(&(source, reader)).copied().unwrap_or_default(),
            live: under_way.contains(&(source, reader)),
            on,
            paths,
        })
    };
    let links = s.all("SELECT source, reader, kinds, paths FROM open_links ORDER BY id", ())?;
    Ok(links.into_iter().filter_map(arrow).collect())
}
