//! The team's routes that wait for the network, which they do between jobs.

use std::sync::Arc;

use anyhow::Result;
use synapse_client::wire::{CreateTeam, Done, JoinTeam, LeaveTeam};

use super::App;
use super::guard::Credentials;
use crate::store::Durability::Written;
use crate::team;

pub async fn create(app: App, credentials: Arc<Credentials>, call: CreateTeam) -> Result<Done> {
    app.ask(credentials, Written, |_, asker| asker.as_operator("found a team")).await?;
    team::create(&app.store, call).await
}

pub async fn join(app: App, credentials: Arc<Credentials>, call: JoinTeam) -> Result<Done> {
    app.ask(credentials, Written, |_, asker| asker.as_operator("join a team")).await?;
    team::join(&app.store, call).await
}

pub async fn leave(app: App, credentials: Arc<Credentials>, _: LeaveTeam) -> Result<Done> {
    app.ask(credentials, Written, |_, asker| asker.as_operator("leave the team")).await?;
    team::leave(&app.store).await
}
