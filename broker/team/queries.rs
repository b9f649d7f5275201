//! `read` of an agent on another machine. It is the one thing that needs both machines online, and the
//! source's checks the link again before it answers.

use std::time::Duration;

use anyhow::Result;
use synapse_client::frame;
use synapse_client::wire::{Conversation, Read, Transit};
use tokio::sync::oneshot;

use super::protocol::{Body, Ends, Query};
use super::seal::MachineId;
use super::{crossings, outbox, remotes, shares};
use crate::agents::{Agent, AgentId, Asker};
use crate::links;
use crate::refusal::{Refusal, disallow, refuse};
use crate::state::State;
use crate::store::Durability::Written;
use crate::store::Store;
use crate::work::changes;

/// Within the time that a client waits for the broker.
const PATIENCE: Duration = Duration::from_secs(12);
const MAX_PLACE_BYTES: usize = 48;

type Answer = Result<Conversation, String>;

pub struct Pending {
    machine: MachineId,
    reply: oneshot::Sender<Answer>,
}

/// Sends the question, and returns the wait for its answer.
pub fn ask(s: &mut State, asker: &Asker, call: Read) -> Result<impl Future<Output = Result<Conversation>> + use<>> {
    let source = links::source(s, asker, &call.agent)?;
    let (name, machine_name) = (source.name.clone(), source.machine().unwrap_or_default().to_owned());
    // The operator reads over the link of any agent here, but has no right of their own on another machine.
    let linked = "SELECT reader FROM open_links WHERE source = ?1 AND ?2 IN (1, reader)";
    let reader = s.find::<AgentId>(linked, (source.id, asker.id()?))?;
    let Some((reader, (machine, yours))) = reader.zip(remotes::place(s, source.id)?) else {
        disallow!("{name} can be read only over a link that its owner has approved: synapse link AGENT {name} --in");
    };
    if !s.team.presence.is_online(machine) {
        let transit = if s.team.connected { Transit::Machine } else { Transit::Server };
        refuse!("{name} can't be read now: {transit}. Context that it sent earlier still comes with prompts");
    }
    let (id, (reply, answer)) = (rand::random(), oneshot::channel());
    let ends = Ends { mine: shares::required(s, reader)?, yours };
    outbox::post(s, machine, &Body::Query(Query { id, ends, before: call.before, changes: call.changes }))?;
    s.team.queries.retain(|_, pending| !pending.reply.is_closed());
    s.team.queries.insert(id, Pending { machine, reply });
    Ok(async move {
        // What the other machine says of itself is a peer's text, also inside a remark of Synapse's.
        let quoted = |text: &str| format!("{machine_name} says > {}", frame::inline(text, 300));
        match tokio::time::timeout(PATIENCE, answer).await {
            Ok(Ok(Ok(page))) => Ok(Conversation {
                agent: name,
                note: page.note.as_deref().map(quoted),
                earlier: page.earlier.filter(|place| is_place(place)),
                ..page
            }),
            Ok(Ok(Err(why))) => refuse!("cannot read {name}: {}", quoted(&why)),
            Ok(Err(_)) | Err(_) => refuse!("{machine_name} did not answer. See `synapse team status`, and try again"),
        }
    })
}

fn is_place(text: &str) -> bool {
    text.len() <= MAX_PLACE_BYTES && text.chars().all(|c| c.is_ascii_digit() || c == '.')
}

pub fn answered(s: &mut State, from: MachineId, id: u64, answer: Answer) {
    if s.team.queries.get(&id).is_some_and(|pending| pending.machine == from)
        && let Some(pending) = s.team.queries.remove(&id)
    {
        // The asker may have given up.
        pending.reply.send(answer).ok();
    }
}

/// Off the store's thread, since it may run git.
pub async fn answer(store: Store, (machine, query): (MachineId, Query)) {
    let Query { id, ends, before, changes } = query;
    let look = async {
        if changes {
            let look = move |s: &mut State| parties(s, machine, ends).map(|(_, source)| changes::of_agent(s, source));
            return store.run(Written, look).await?.await;
        }
        let read = move |s: &mut State| {
            let (reader, source) = parties(s, machine, ends)?;
            links::read(s, &reader, Read { agent: source.name, before, changes })
        };
        store.run(Written, read).await
    };
    let result = look.await.map_err(|error| match error.downcast::<Refusal>() {
        Ok(refusal) => refusal.to_string(),
        Err(error) => {
            tracing::error!("team: {error:#}");
            "it failed there; that machine's broker.log says why".into()
        }
    });
    // The link may have ended while git ran.
    let send = move |s: &mut State| {
        let result = parties(s, machine, ends).map_err(|error| error.to_string()).and(result);
        outbox::post(s, machine, &Body::Answer { id, result })
    };
    if let Err(error) = store.run(Written, send).await {
        tracing::error!("team: cannot answer a read: {error:#}");
    }
}

/// The reader and the source, if a link joins them. The refusal doesn't say whether the source exists.
fn parties(s: &State, machine: MachineId, ends: Ends) -> Result<(Asker, Agent)> {
    match crossings::meant(s, machine, ends)? {
        Some((source, reader)) if links::is_open(s, source.id, reader.id)? => {
            Ok((Asker::on_behalf_of(reader.id), source))
        }
        _ => disallow!("there is no such link here"),
    }
}
