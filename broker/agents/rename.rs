//! Taking a name, and giving it up.

use anyhow::Result;
use synapse_client::wire::{Done, Rename, Renamed, Unregister, What};

use super::merge::merge;
use super::{Asker, Naming, names};
use crate::refusal::{disallow, refuse};
use crate::state::State;
use crate::{gates, links, mail, team};

pub fn rename(s: &mut State, asker: &Asker, call: Rename) -> Result<Renamed> {
    let mut agent = asker.subject(s, call.agent.as_deref(), "rename AGENT NAME")?;
    asker.as_reader()?;
    let was = agent.name.clone();
    let (name, naming) = match call.name.trim() {
        "" => (
            names::free(s, &agent.generated, Some(agent.id))?,
            if agent.home.is_some() || agent.script { Naming::Given } else { Naming::Folder },
        ),
        name => (names::checked(name)?, Naming::Given),
    };
    let on_a_peers_word = asker.inside_host && gates::guard(s, agent.id)?.armed;
    let holder = s.holder(&name)?.filter(|holder| holder.id != agent.id);
    if let Some(holder) = &holder {
        if s.running_session(holder.id)?.is_some() || s.is_live(holder)? {
            refuse!("{} is a live agent's name; choose another, such as {}", holder.name, names::free(s, &name, None)?);
        }
        if on_a_peers_word {
            disallow!(
                "taking the name {name} would take that agent's mail and links too, and a peer has a part in this turn. The person can ask for it"
            );
        }
        if !asker.is_operator() {
            team::end_outward(s, [agent.id, holder.id])?;
            team::withhold(s, &agent, holder)?;
        }
        merge(s, agent.id, holder.id)?;
        agent = s.agent(holder.id)?;
    }
    // Taking the name on purpose makes the agent whole, also for a session that had only inherited it.
    if !on_a_peers_word && naming == Naming::Given && names::address(&name) == names::address(&agent.name) {
        // The person approved no link to another machine for this conversation.
        if !asker.is_operator() && s.session(agent.id)?.is_some_and(|session| session.inherited()) {
            team::end_outward(s, [agent.id; 2])?;
        }
        s.execute(
            "UPDATE sessions SET origin = 'own' WHERE agent = ? AND ended_at IS NULL AND origin <> 'own'",
            [agent.id],
        )?;
        links::tenure::take_whole(s, agent.id)?;
    }
    names::give(s, &agent, &name, naming)?;
    if asker.is_operator() && name != was && !agent.script {
        mail::notify(s, agent.id, &format!("The operator renamed you from {was} to {name}."))?;
    }
    Ok(Renamed { was, name, adopted: holder.is_some(), unread: mail::unread(s, agent.id)? })
}

/// Unread mail stays, and arrives if the agent is given a name again.
pub fn unregister(s: &mut State, asker: &Asker, call: Unregister) -> Result<Done> {
    let agent = asker.subject(s, call.agent.as_deref(), "unregister AGENT")?;
    asker.as_reader()?;
    let name = &agent.name;
    let way_back =
        if asker.is_operator() { format!("`synapse rename {name} NAME`") } else { "`synapse rename NAME`".into() };
    if !agent.registered {
        return Ok(Done { done: format!("{name} is not registered. {way_back} registers it.") });
    }
    s.execute("UPDATE agents SET registered = 0 WHERE id = ?", [agent.id])?;
    let mut told = Vec::new();
    for (sender, messages) in mail::unread_by_sender(s, agent.id)? {
        let ids: Vec<String> = messages.iter().map(ToString::to_string).collect();
        mail::notify(s, sender, &format!("{name} unregistered with your {} unread.", ids.join(", ")))?;
        told.push(s.name(sender)?);
    }
    mail::questions::askee_unregistered(s, &agent)?;
    crate::claims::lapse(s, agent.id)?;
    s.record(&[agent.id], What::Unregistered { agent: name.clone() })?;
    let told = if told.is_empty() {
        String::new()
    } else {
        format!(" Told the senders of its unread mail: {}.", told.join(", "))
    };
    Ok(Done { done: format!("{name} is unregistered and receives nothing until {way_back}.{told}") })
}
