//! Who an address stands for.

use anyhow::Result;

use crate::agents::{Agent, Asker, OPERATOR};
use crate::refusal::{Refusal, refuse};
use crate::state::State;
use crate::{processes, projects};

/// The recipients, and a note for each one that was passed over. A name that is unknown refuses the
/// whole message; among several recipients, one that can't take it does not.
pub fn resolve(s: &mut State, asker: &Asker, address: &str) -> Result<(Vec<Agent>, Vec<String>)> {
    let sender = s.agent(asker.id()?)?;
    let mut wanted: Vec<Agent> = Vec::new();
    for part in address.split(',').map(str::trim).filter(|part| !part.is_empty()) {
        let found = match part.to_lowercase().as_str() {
            "@all" => group(s, &sender, None)?,
            "@project" => group(s, &sender, Some(&project(asker, &sender)?))?,
            _ => vec![s.named(part.strip_prefix('@').unwrap_or(part))?],
        };
        for agent in found {
            if agent.id == sender.id {
                refuse!("{} is your own name. `synapse peers` lists the others", agent.name);
            }
            if wanted.iter().all(|known| known.id != agent.id) {
                wanted.push(agent);
            }
        }
    }
    let (mut recipients, mut passed_over) = (Vec::new(), Vec::new());
    for agent in wanted {
        match check_receives(s, &agent).map_err(anyhow::Error::downcast::<Refusal>) {
            Ok(()) => recipients.push(agent),
            Err(refusal) => passed_over.push((agent.name, refusal?.to_string())),
        }
    }
    match (recipients.is_empty(), passed_over.is_empty()) {
        (true, true) if address.contains('@') => {
            refuse!("no other live agent is in {}; nothing was sent. See `synapse peers`", address.trim())
        }
        (true, true) => refuse!("say who the message is for: a name, a,b, @project or @all"),
        (true, false) => refuse!("{}", passed_over.into_iter().map(|(_, why)| why).collect::<Vec<_>>().join(". ")),
        (false, _) => {
            Ok((recipients, passed_over.into_iter().map(|(name, why)| format!("Not sent to {name}: {why}.")).collect()))
        }
    }
}

pub fn check_receives(s: &State, agent: &Agent) -> Result<()> {
    let (name, limit) = (&agent.name, s.config.mail.max_unread.0);
    if let Some(machine) = agent.machine().filter(|_| !agent.registered) {
        refuse!("{name} is no longer shared, or {machine} is no longer in the team");
    }
    if !agent.registered || !agent.listed {
        refuse!("{name} is unregistered and receives nothing until it is given a name again");
    }
    if super::unread(s, agent.id)? as usize >= limit {
        refuse!(
            "{name}'s inbox is full, at {limit} unread. Wait until it has read them, or raise max_unread under [mail] in config.toml"
        );
    }
    Ok(())
}

fn group(s: &mut State, sender: &Agent, project: Option<&str>) -> Result<Vec<Agent>> {
    let mut members = Vec::new();
    for agent in s.listed()? {
        let belongs = agent.id != sender.id && project.is_none_or(|project| agent.project.as_deref() == Some(project));
        if belongs && (agent.script || s.running_session(agent.id)?.is_some()) {
            members.push(agent);
        }
    }
    Ok(members)
}

/// The operator's project is the one that they are standing in.
fn project(asker: &Asker, sender: &Agent) -> Result<String> {
    let here = || {
        let folder = processes::real(asker.folder.as_ref()?);
        Some(projects::checkout(&folder).map_or(folder, |checkout| checkout.repository).to_string_lossy().into_owned())
    };
    match sender.project.clone().filter(|_| sender.id != OPERATOR).or_else(here) {
        Some(project) => Ok(project),
        None => refuse!("you are in no project; name the recipients, or use @all"),
    }
}
