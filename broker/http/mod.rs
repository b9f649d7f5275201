//! The routes. Each only carries a request to its operation and the result back.

mod guard;
mod page;
mod server;
mod streams;
mod team;
mod working_tree;

use std::sync::{Arc, PoisonError, RwLock};

use anyhow::Result;
use axum::body::Body;
use axum::extract::State as With;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};

use axum::{Extension, Json, Router, middleware};
use synapse_client::home;
use synapse_client::wire::{self, Call, Done, Failure, Role};
use tokio::net::TcpListener;
use tokio::sync::{Notify, watch};

use self::guard::Credentials;
use crate::agents::{self, Asker};
use crate::canvas;
use crate::life::Tokens;
use crate::refusal::Refusal;
use crate::state::{Site, State};
use crate::store::Durability::{self, Synced, Written};
use crate::store::Store;
use crate::{claims, gates, links, mail, turns, upkeep, wakes, work};

#[derive(Clone)]
pub struct App {
    pub store: Store,
    pub site: Arc<Site>,
    pub stopping: Arc<Notify>,
    tokens: Arc<RwLock<Tokens>>,
    /// Changes with the tokens, which ends the streams that were opened with the old ones.
    rotated: watch::Sender<()>,
    codes: canvas::Codes,
}

impl App {
    pub fn new(store: Store, site: Arc<Site>, tokens: Tokens) -> Self {
        Self {
            store,
            site,
            stopping: Arc::default(),
            tokens: Arc::new(RwLock::new(tokens)),
            rotated: watch::Sender::new(()),
            codes: canvas::Codes::default(),
        }
    }

    /// An operation that fails is undone, but the caller stays known.
    async fn ask<T: Send + 'static>(
        &self,
        credentials: Arc<Credentials>,
        durability: Durability,
        operation: impl FnOnce(&mut State, &Asker) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let job = move |s: &mut State| {
            let asker = agents::identify(s, credentials.role, &credentials.caller)?;
            Ok(s.attempt(|s| operation(s, &asker)))
        };
        self.store.run(durability, job).await?
    }
}

pub async fn serve(listener: TcpListener, app: App) {
    let api = Api(Router::new())
        .operation(Written, agents::peers)
        .operation(Written, agents::status)
        .operation(Written, agents::broker_status)
        .operation(Synced, agents::rename)
        .operation(Synced, agents::unregister)
        .operation(Synced, agents::create)
        .operation(Synced, mail::send)
        .operation(Synced, mail::reply)
        .operation(Written, mail::threads)
        .operation(Synced, links::link)
        .operation(Synced, links::unlink)
        .operation(Synced, claims::claim)
        .operation(Synced, claims::release)
        .operation(Written, work::digest)
        .operation(Synced, crate::team::invite)
        .operation(Written, crate::team::status)
        .operation(Synced, crate::team::share)
        .operation(Synced, crate::team::unshare)
        .operation(Synced, crate::team::remove)
        .call(team::create)
        .call(team::join)
        .call(team::leave)
        .call(working_tree::read)
        .call(working_tree::handoff)
        .operation(Synced, links::subscribe)
        .operation(Synced, links::unsubscribe)
        .operation(Synced, wakes::pause)
        .operation(Synced, wakes::resume)
        .operation(Written, wakes::log)
        .operation(Written, gates::approvals)
        .operation(Synced, gates::approve)
        .operation(Synced, gates::deny)
        .operation(Written, upkeep::diagnose)
        .operation(Written, canvas::snapshot)
        .operation(Written, canvas::place)
        .operation(Synced, canvas::set_limits)
        .call(page::markdown)
        .call(page::ui)
        .call(streams::inbox)
        .call(search)
        .call(hook)
        .call(confirm)
        .call(ring_failed)
        .call(stop)
        .call(rotate);
    let router = api
        .0
        .route("/v1/events", get(streams::events))
        .route("/v1/doorbell", get(streams::doorbell))
        .fallback(async || {
            failure(StatusCode::NOT_FOUND, "there is no such route; is this program newer than the broker?")
        })
        .layer(middleware::from_fn_with_state(app.clone(), guard::token))
        .merge(page::without_token())
        .layer(middleware::from_fn_with_state(app.clone(), guard::origin))
        .with_state(app);
    server::serve(listener, router).await;
}

struct Api(Router<App>);

impl Api {
    fn call<C: Call, F: Future<Output = Result<C::Reply>> + Send + 'static>(
        self,
        handler: impl Fn(App, Arc<Credentials>, C) -> F + Clone + Send + Sync + 'static,
    ) -> Self {
        let route = move |With(app): With<App>, Extension(credentials), body: Body| async move {
            let (call, _share) = match server::read(body).await {
                Ok((body, share)) => (serde_json::from_slice(if body.is_empty() { b"{}" } else { &body }), share),
                Err(refusal) => return *refusal,
            };
            match call {
                Ok(call) => {
                    handler(app, credentials, call).await.map_or_else(respond, |reply| Json(reply).into_response())
                }
                Err(error) => failure(StatusCode::BAD_REQUEST, format!("bad request: {error}")),
            }
        };
        Self(self.0.route(&format!("/v1/{}", C::VERB), post(route)))
    }

    fn operation<C: Call>(
        self,
        durability: Durability,
        operation: fn(&mut State, &Asker, C) -> Result<C::Reply>,
    ) -> Self {
        self.call(move |app: App, credentials, call: C| async move {
            app.ask(credentials, durability, move |s, asker| operation(s, asker, call)).await
        })
    }
}

fn failure(status: StatusCode, error: impl Into<String>) -> Response {
    (status, Json(Failure { error: error.into() })).into_response()
}

fn respond(error: anyhow::Error) -> Response {
    match error.downcast() {
        Ok(Refusal::Invalid(why)) => failure(StatusCode::BAD_REQUEST, why),
        Ok(Refusal::Forbidden(why)) => failure(StatusCode::FORBIDDEN, why),
        Err(error) => {
            tracing::error!("{error:#}");
            failure(StatusCode::INTERNAL_SERVER_ERROR, format!("{error:#}"))
        }
    }
}

/// The index catches up in jobs of its own, so that a backlog holds up no hook.
async fn search(app: App, credentials: Arc<Credentials>, call: wire::Search) -> Result<wire::Found> {
    while app.store.run(Written, |s| mail::index(s)).await? {}
    app.ask(credentials, Written, |s, asker| mail::search(s, asker, call)).await
}

async fn hook(app: App, credentials: Arc<Credentials>, hook: wire::Hook) -> Result<wire::Answer> {
    app.store.run(Written, move |s| turns::hook(s, &credentials.caller, hook)).await
}

/// Leases and tickets are secrets, so whoever has one needs no other identity.
async fn confirm(app: App, _: Arc<Credentials>, call: wire::Confirm) -> Result<Done> {
    app.store.run(Written, move |s| mail::lease::confirm(s, &call.lease)).await?;
    Ok(Done { done: "Confirmed.".into() })
}

async fn ring_failed(app: App, _: Arc<Credentials>, call: wire::RingFailed) -> Result<Done> {
    app.store.run(Written, move |s| wakes::ring_failed(s, &call.ticket, &call.reason)).await?;
    Ok(Done { done: "Logged.".into() })
}

async fn stop(app: App, credentials: Arc<Credentials>, call: wire::StopBroker) -> Result<Done> {
    // Any newer client takes over, a hook included. Only the person stops the broker for good.
    if call.successor.is_none_or(|successor| successor < synapse_client::version()) {
        app.ask(credentials, Written, |_, asker| asker.as_operator("stop the broker")).await?;
        home::set_marker(&app.site.home.stopped())?;
    }
    app.stopping.notify_one();
    Ok(Done { done: "Stopping.".into() })
}

async fn rotate(app: App, credentials: Arc<Credentials>, _: wire::RotateToken) -> Result<Done> {
    let reconnecting = |s: &mut State, asker: &Asker| {
        asker.as_operator("rotate the tokens").map(|()| s.bells.expect_reconnection(s.now))
    };
    app.ask(credentials, Written, reconnecting).await?;
    app.tokens.write().unwrap_or_else(PoisonError::into_inner).rotate(&app.site.home)?;
    app.rotated.send_replace(());
    Ok(Done {
        done: format!(
            "Rotated both tokens. Running clients read the new one from {}.",
            app.site.home.token(Role::Agent).display()
        ),
    })
}
