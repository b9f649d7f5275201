//! The routes that run git, which they do between jobs so that the store never waits for it.

use std::sync::Arc;

use anyhow::Result;
use synapse_client::wire::{Conversation, Handoff, Read, Sent};
use tokio::task::spawn_blocking;

use super::App;
use super::guard::Credentials;
use crate::store::Durability::{Synced, Written};
use crate::work::{changes, handoff};
use crate::{links, team};

pub async fn read(app: App, credentials: Arc<Credentials>, call: Read) -> Result<Conversation> {
    if team::machine_in(&call.agent).is_some() {
        return app.ask(credentials, Written, move |s, asker| team::ask(s, asker, call)).await?.await;
    }
    if !call.changes {
        return app.ask(credentials, Written, move |s, asker| links::read(s, asker, call)).await;
    }
    let look = move |s: &mut _, asker: &_| Ok(changes::of_agent(s, links::source(s, asker, &call.agent)?));
    app.ask(credentials, Written, look).await?.await
}

pub async fn handoff(app: App, credentials: Arc<Credentials>, call: Handoff) -> Result<Sent> {
    let prepare = move |s: &mut _, asker: &_| handoff::prepare(s, asker, &call).map(|dossier| (call, dossier));
    let (call, dossier) = app.ask(credentials.clone(), Written, prepare).await?;
    let text = spawn_blocking(move || dossier.gather()).await?;
    app.ask(credentials, Synced, move |s, asker| handoff::finish(s, asker, call, text)).await
}
