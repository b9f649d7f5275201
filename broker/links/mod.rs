//! Links: the reader gets the source's context, and may subscribe to be woken by its messages.

mod context;
mod read;
mod subscriptions;
pub mod tenure;

use anyhow::Result;
use synapse_client::wire::{Done, Kind, Link, Unlink, What};

pub use self::context::{Advance, News, advance, gather, pull};
pub use self::read::{read, readable, source};
pub use self::subscriptions::{
    check_paths, matching, set as set_subscription, subscribe, subscribers, subscriptions_of, unsubscribe, widen,
};
use crate::agents::{Agent, AgentId, Asker, OPERATOR};
use crate::refusal::refuse;
use crate::state::State;
use crate::{mail, team};

/// What `link --wake` subscribes to.
pub const WAKE_KINDS: &[Kind] = &[Kind::Ask, Kind::Request, Kind::Warn, Kind::Reply];

pub fn link(s: &mut State, asker: &Asker, call: Link) -> Result<Done> {
    if call.wake {
        asker.as_operator("link with --wake")?;
    }
    let (a, b) = ends(s, asker, call.from.as_deref(), &call.agent, "link A B")?;
    if let Some(absent) = [&a, &b].into_iter().find(|agent| !agent.registered) {
        refuse!("{} is unregistered; give it a name first with `synapse rename`", absent.name);
    }
    let directions = directions(&a, &b, call.inward, call.outward);
    if a.machine().or(b.machine()).is_some() {
        return team::link(s, asker, &directions, call.wake);
    }
    let mut remarks = String::new();
    for (source, reader) in &directions {
        if !is_open(s, source.id, reader.id)? {
            connect(s, source, reader, asker.informed())?;
        }
        if call.wake {
            remarks += &format!(" {}", widen(s, source, reader, WAKE_KINDS)?);
        }
    }
    for agent in [&a, &b] {
        if agent.home.is_none() && !s.is_live(agent)? {
            let name = &agent.name;
            remarks += &format!(" {name} is offline: this holds once it is resumed or started under its name.");
        }
    }
    Ok(Done { done: format!("Linked: {}.{remarks}", describe(&directions, "reads")) })
}

pub fn unlink(s: &mut State, asker: &Asker, call: Unlink) -> Result<Done> {
    let (a, b) = ends(s, asker, call.from.as_deref(), &call.agent, "unlink A B")?;
    let mut removed = Vec::new();
    for (source, reader) in directions(&a, &b, call.inward, call.outward) {
        if team::unlink(s, source, reader, asker.informed())? || disconnect(s, source, reader, asker.informed())? {
            removed.push((source, reader));
        }
    }
    let done = match removed.is_empty() {
        true if call.inward != call.outward => {
            format!("Nothing changed: {}.", describe(&directions(&a, &b, call.inward, call.outward), "did not read"))
        }
        true => format!("{} and {} were not linked.", a.name, b.name),
        false => format!("Unlinked: {}.", describe(&removed, "no longer reads")),
    };
    Ok(Done { done })
}

/// An agent may name its own end first or second.
fn ends(s: &State, asker: &Asker, a: Option<&str>, b: &str, usage: &str) -> Result<(Agent, Agent)> {
    let b = s.named(b)?;
    let a = match a {
        Some(a) if asker.id()? == b.id || asker.is_operator() => s.named(a)?,
        a => asker.subject(s, a, usage)?,
    };
    if a.id == b.id || a.id == OPERATOR || b.id == OPERATOR {
        refuse!("a link joins two different agents. `synapse peers` lists them");
    }
    Ok((a, b))
}

/// As (source, reader). `inward` is towards `a`; neither flag means both.
fn directions<'a>(a: &'a Agent, b: &'a Agent, inward: bool, outward: bool) -> Vec<(&'a Agent, &'a Agent)> {
    [(inward || !outward).then_some((b, a)), (outward || !inward).then_some((a, b))].into_iter().flatten().collect()
}

fn describe(directions: &[(&Agent, &Agent)], verb: &str) -> String {
    directions
        .iter()
        .map(|(source, reader)| format!("{} {verb} {}", reader.name, source.name))
        .collect::<Vec<_>>()
        .join(", and ")
}

/// `knows` made the change, and needs no notice of it.
pub fn connect(s: &mut State, source: &Agent, reader: &Agent, knows: Option<AgentId>) -> Result<()> {
    // One that was set aside was another session's; its subscription and its place don't carry over.
    s.execute(
        "INSERT OR REPLACE INTO links (source, reader, created_at, source_tenure, reader_tenure)
         SELECT s.id, r.id, ?3, s.tenure, r.tenure FROM agents s, agents r WHERE s.id = ?1 AND r.id = ?2",
        (source.id, reader.id, s.now),
    )?;
    s.record(&[source.id, reader.id], What::Linked { from: source.name.clone(), to: reader.name.clone() })?;
    let [to_source, to_reader] = news_of_link(&source.name, &reader.name);
    tell(s, knows, source, &to_source)?;
    tell(s, knows, reader, &to_reader)
}

fn news_of_link(source: &str, reader: &str) -> [String; 2] {
    [format!("linked: {reader} now reads your conversation."), format!("linked: you now read {source}.")]
}

/// Whether they were linked.
pub fn disconnect(s: &mut State, source: &Agent, reader: &Agent, knows: Option<AgentId>) -> Result<bool> {
    if s.execute("DELETE FROM links WHERE source = ? AND reader = ?", (source.id, reader.id))? == 0 {
        return Ok(false);
    }
    s.record(&[source.id, reader.id], What::Unlinked { from: source.name.clone(), to: reader.name.clone() })?;
    tell(s, knows, source, &format!("{} no longer reads your conversation: it is unlinked.", reader.name))?;
    tell(s, knows, reader, &format!("{} is unlinked: you no longer get its conversation.", source.name))?;
    Ok(true)
}

fn tell(s: &mut State, knows: Option<AgentId>, agent: &Agent, text: &str) -> Result<()> {
    if knows == Some(agent.id) { Ok(()) } else { mail::notify(s, agent.id, text) }
}

/// Open, or set aside.
pub fn exists(s: &State, source: AgentId, reader: AgentId) -> Result<bool> {
    s.exists("SELECT 1 FROM links WHERE reader = ? AND source = ?", (reader, source))
}

pub fn is_open(s: &State, source: AgentId, reader: AgentId) -> Result<bool> {
    s.exists("SELECT 1 FROM open_links WHERE reader = ? AND source = ?", (reader, source))
}

/// The names of those that `agent` reads, and of those that it shares with.
pub fn neighbours(s: &State, agent: AgentId) -> Result<(Vec<String>, Vec<String>)> {
    Ok((
        s.column("SELECT source_name FROM open_links WHERE reader = ? ORDER BY 1", [agent])?,
        s.column("SELECT reader_name FROM open_links WHERE source = ? ORDER BY 1", [agent])?,
    ))
}

/// `agent` and those that are linked with it either way.
pub fn circle(s: &State, agent: AgentId) -> Result<Vec<AgentId>> {
    let ends = "SELECT ?1 UNION SELECT source FROM open_links WHERE reader = ?1 UNION SELECT reader FROM open_links WHERE source = ?1";
    s.column(ends, [agent])
}
