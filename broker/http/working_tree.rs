//! The routes that run git, which they do between jobs so that the store never waits for it.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use synapse_client::wire::{Conversation, Handoff, Read, Sent};
use tokio::task::spawn_blocking;

use super::App;
use super::guard::Credentials;
use crate::links;
use crate::refusal::refuse;
use crate::store::Durability::{Synced, Written};
use crate::work::{changes, handoff};

pub async fn read(app: App, credentials: Arc<Credentials>, call: Read) -> Result<Conversation> {
    if !call.changes {
        return app.ask(credentials, Written, move |s, asker| links::read(s, asker, call)).await;
    }
    let source = app.ask(credentials, Written, move |s, asker| links::source(s, asker, &call.agent)).await?;
    match spawn_blocking(move || source.folder.map(|folder| changes::in_folder(Path::new(&folder), changes::BUDGET)))
        .await?
    {
        Some(Ok(changes)) => Ok(Conversation { agent: source.name, changes: Some(changes), ..Conversation::default() }),
        Some(Err(error)) => refuse!("cannot read {}'s working tree: {error:#}", source.name),
        None => refuse!("{} has no folder", source.name),
    }
}

pub async fn handoff(app: App, credentials: Arc<Credentials>, call: Handoff) -> Result<Sent> {
    let prepare = move |s: &mut _, asker: &_| handoff::prepare(s, asker, &call).map(|dossier| (call, dossier));
    let (call, dossier) = app.ask(credentials.clone(), Written, prepare).await?;
    let text = spawn_blocking(move || dossier.gather()).await?;
    app.ask(credentials, Synced, move |s, asker| handoff::finish(s, asker, call, text)).await
}
