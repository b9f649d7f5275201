//! The routes that stay open.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use axum::Extension;
use axum::extract::{Query, State as With};
use axum::http::HeaderMap;
use axum::response::sse::{self, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use synapse_client::wire::{Call, Event, Inbox, Mail, What};
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout_at};
use tokio_stream::wrappers::ReceiverStream;

use super::guard::Credentials;
use super::{App, respond};
use crate::agents::AgentId;
use crate::events::{self, Posted};
use crate::store::Durability::Written;
use crate::{mail, wakes};

/// How long `inbox` waits for another reader to confirm or die before it says that there is one.
const OTHER_READER: Duration = Duration::from_secs(1);
const OTHER_READER_POLL: Duration = Duration::from_millis(20);

type Outlet = mpsc::Sender<Result<sse::Event, axum::Error>>;

pub async fn inbox(app: App, credentials: Arc<Credentials>, call: Inbox) -> Result<Mail> {
    let began = Instant::now();
    let mut news = app.store.subscribe();
    loop {
        let request = call.clone();
        let read = move |s: &mut _, asker: &_| mail::inbox(s, asker, &request);
        let (agent, mail) = app.ask(credentials.clone(), Written, read).await?;
        let busy = mail.lease.is_none() && mail.more > 0 && call.message.is_none();
        let end = began + if busy { call.patience().max(OTHER_READER) } else { call.patience() };
        if mail.lease.is_some() || Instant::now() >= end {
            return Ok(mail);
        }
        let mine = async { while news.recv().await.is_ok_and(|posted| !posted.concerns(agent)) {} };
        // Whether it is news or the time that ends the wait, the inbox has the answer.
        timeout_at(if busy { Instant::now() + OTHER_READER_POLL } else { end }, mine).await.ok();
    }
}

/// Runs `feed` until it ends, the client leaves or the tokens change.
fn stream<F: Future<Output = Result<()>> + Send + 'static>(app: &App, feed: impl FnOnce(Outlet) -> F) -> Response {
    let (outlet, inlet) = mpsc::channel(16);
    let (mut rotated, feeding) = (app.rotated.subscribe(), feed(outlet.clone()));
    tokio::spawn(async move {
        tokio::select! {
            // However it ends, the client reconnects and resumes.
            _ = feeding => {}
            _ = rotated.changed() => {}
            () = outlet.closed() => {}
        }
    });
    Sse::new(ReceiverStream::new(inlet)).keep_alive(KeepAlive::default()).into_response()
}

async fn put(outlet: &Outlet, seq: Option<i64>, data: &(impl Serialize + Sync)) -> Result<()> {
    let event = seq.iter().fold(sse::Event::default(), |event, seq| event.id(seq.to_string()));
    outlet.send(event.json_data(data)).await.map_err(|_| anyhow::anyhow!("the client has left"))
}

#[derive(Deserialize)]
pub struct Place {
    after: Option<i64>,
}

pub async fn events(
    With(app): With<App>,
    Extension(credentials): Extension<Arc<Credentials>>,
    Query(place): Query<Place>,
    headers: HeaderMap,
) -> Response {
    let after = headers.get("last-event-id").and_then(|id| id.to_str().ok()?.parse().ok()).or(place.after);
    match app.ask(credentials, Written, move |s, asker| Ok((asker.as_reader()?, events::resume(s, after)?))).await {
        Ok((agent, (seq, missed))) => stream(&app.clone(), move |outlet| feed_events(app, outlet, agent, seq, missed)),
        Err(error) => respond(error),
    }
}

async fn feed_events(app: App, outlet: Outlet, agent: AgentId, mut seq: i64, missed: bool) -> Result<()> {
    let mut news = app.store.subscribe();
    put(&outlet, Some(seq), &Event { seq: None, at: jiff::Timestamp::now(), what: What::Connected { missed } }).await?;
    let mut behind = true;
    loop {
        let batch: Vec<Posted> = match behind {
            true => app.store.run(Written, move |s| events::page(s, seq)).await?,
            false => match news.recv().await {
                Ok(posted) => vec![posted],
                Err(RecvError::Lagged(_)) => {
                    behind = true;
                    continue;
                }
                Err(RecvError::Closed) => return Ok(()),
            },
        };
        behind &= !batch.is_empty();
        for posted in batch {
            let event = posted.event();
            if event.seq.is_some_and(|next| next <= seq) {
                continue;
            }
            // Events were pruned while this reader lagged; reconnecting tells it so.
            anyhow::ensure!(event.seq.is_none_or(|next| next == seq + 1), "the stream has a gap");
            seq = event.seq.unwrap_or(seq);
            if posted.visible_to(agent) {
                put(&outlet, event.seq, event).await?;
            }
            // The agent was merged into another, as which the client comes back.
            anyhow::ensure!(!(matches!(event.what, What::Gone { .. }) && posted.concerns(agent)), "the agent has gone");
        }
    }
}

#[derive(Deserialize)]
pub struct Door {
    host: String,
}

pub async fn doorbell(
    With(app): With<App>,
    Extension(credentials): Extension<Arc<Credentials>>,
    Query(door): Query<Door>,
) -> Response {
    let (bell, mut rings) = mpsc::unbounded_channel();
    match app.store.run(Written, move |s| wakes::hang_bell(s, &credentials.caller, &door.host, bell)).await {
        Ok(()) => stream(&app, move |outlet| async move {
            while let Some(ring) = rings.recv().await {
                put(&outlet, None, &ring).await?;
            }
            // Another server of the same session has taken over. Ending would only bring this one back.
            std::future::pending().await
        }),
        Err(error) => respond(error),
    }
}
