//! The thread that talks to the server. It exists only in a broker that has joined a team, and reaches the
//! state only through the store, so no request ever waits for the network.

use std::cell::RefCell;
use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use async_nats::jetstream::Message;
use async_nats::jetstream::consumer::PullConsumer;
use tokio::sync::Notify;
use tokio::time::timeout;
use tokio_stream::StreamExt;

use super::arrivals::{self, Arrival};
use super::protocol::Body;
use super::seal::Key;
use super::server::{self, Server};
use super::{Team, membership, outbox, presence, queries};
use crate::state::State;
use crate::store::Durability::{self, Synced, Written};
use crate::store::Store;

/// How often presence and linked conversations are looked at.
const ROUND: Duration = Duration::from_millis(250);
const FIRST_RETRY: Duration = Duration::from_millis(100);
const LAST_RETRY: Duration = Duration::from_secs(5);
/// What was waiting can expire before it is read, so silence also ends the backlog.
const BACKLOG_SILENCE: Duration = Duration::from_secs(2);
const HEARTBEAT: Duration = Duration::from_secs(10);
/// Hooks share the store's thread, so a job is kept short.
const BATCH: usize = 32;

struct Courier {
    store: Store,
    shift: u64,
    nudge: Arc<Notify>,
}

/// Starts a courier in place of any other, if this machine is in a team.
pub async fn start(store: &Store) -> Result<()> {
    let hire = |s: &mut State| {
        Ok(Team::current(s)?.map(|_| {
            dismiss(s);
            (s.team.shift, s.team.nudge.clone())
        }))
    };
    if let Some((shift, nudge)) = store.run(Written, hire).await? {
        let courier = Courier { store: store.clone(), shift, nudge };
        thread::Builder::new().name("courier".into()).spawn(move || courier.work())?;
    }
    Ok(())
}

pub fn dismiss(s: &mut State) {
    s.team.shift += 1;
    std::mem::take(&mut s.team.nudge).notify_one();
    disconnected(s, None);
}

fn disconnected(s: &mut State, problem: Option<String>) {
    if s.team.connected {
        s.team.lost_at = Some(s.now);
    }
    (s.team.connected, s.team.problem) = (false, problem);
    s.team.queries.clear();
    presence::lose_all(s);
}

/// Returns the key and the credential too. They are read each time, so a file that is put right takes effect.
fn prepare(s: &mut State) -> Result<(Team, Key, String)> {
    let (key, credential) = membership::secrets(&s.site.home)?;
    Ok((Team::required(s)?, key, credential))
}

fn connected(s: &mut State) -> Result<()> {
    // The clock keeps stamps growing even in a database that has been put back from a copy.
    s.team.stamp = (s.value("UPDATE team SET epoch = max(epoch + 1, ?) RETURNING epoch", [s.now])?, 0);
    (s.team.connected, s.team.problem) = (true, None);
    outbox::rewind(s)?;
    let team = Team::required(s)?;
    team.invitation.map_or(Ok(()), |secret| outbox::post(s, team.founder, &Body::Join { secret, name: team.name }))
}

impl Courier {
    fn work(self) {
        let mut pause = FIRST_RETRY;
        loop {
            let began = Instant::now();
            let Err(error) = server::apart(self.connection());
            let (shift, problem) = (self.shift, synapse_client::text::line(&format!("{error:#}"), 300));
            let on_duty = self.store.run_blocking(move |s| {
                if s.team.shift == shift && s.team.problem.as_ref() != Some(&problem) {
                    tracing::warn!("team: waiting for the server: {problem}");
                    disconnected(s, Some(problem));
                }
                Ok(s.team.shift == shift)
            });
            // A store that can't be written now may recover.
            if !on_duty.unwrap_or(true) {
                return;
            }
            pause = if began.elapsed() > LAST_RETRY { FIRST_RETRY } else { LAST_RETRY.min(pause * 2) };
            // A whole team loses its server at the same moment, and should not come back at the same moment.
            thread::sleep(pause.mul_f64(rand::random_range(0.5..1.0)));
        }
    }

    async fn job<T: Send + 'static>(
        &self,
        durability: Durability,
        work: impl FnOnce(&mut State) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let shift = self.shift;
        let on_duty = move |s: &mut State| {
            ensure!(s.team.shift == shift, "another courier has taken over");
            work(s)
        };
        self.store.run(durability, on_duty).await
    }

    async fn connection(&self) -> Result<Infallible> {
        let (team, key, credential) = self.job(Written, prepare).await?;
        let server = Server::connect(&team, &credential).await?;
        let (key, caught_up) = (RefCell::new(key), Notify::new());
        if team.founder != team.machine {
            self.hear_founder(&server, &team, &key).await?;
        }
        let (inbox, backlog_end) = server.inbox(team.machine, None).await?;
        self.job(Synced, connected).await?;
        tracing::info!("team: connected to {}", team.url);
        let send = async {
            // The backlog may say that a machine was removed, for which nothing more is to be sealed.
            caught_up.notified().await;
            self.send(&server, &key).await
        };
        tokio::select! {
            ended = self.receive(&inbox, backlog_end, &key, &caught_up) => ended,
            ended = send => ended,
            () = server.lost.notified() => bail!("the connection broke"),
        }
    }

    /// What the founder has said decides who else is heard. The stream's order doesn't put it first, since a frame
    /// that is published again moves to the end.
    async fn hear_founder(&self, server: &Server, team: &Team, key: &RefCell<Key>) -> Result<()> {
        let (inbox, _) = server.inbox(team.machine, Some(team.founder)).await?;
        loop {
            let fetched = inbox.fetch().max_messages(BATCH).messages().await?;
            let mut batch = Vec::new();
            let mut fetched = pin!(fetched.timeout(HEARTBEAT));
            while let Some(message) = fetched.next().await {
                batch.push(message.context("it stopped delivering")?.map_err(|error| anyhow!(error))?);
            }
            let Some((last, others)) = batch.split_last() else { return Ok(()) };
            let arrivals = batch.iter().map(|message| open(&mut key.borrow_mut(), message, false)).collect();
            self.take(arrivals, others).await?;
            // This waits for the server, so that the next consumer doesn't deliver them again.
            last.double_ack().await.map_err(|error| anyhow!(error))?;
        }
    }

    async fn send(&self, server: &Server, key: &RefCell<Key>) -> Result<Infallible> {
        loop {
            let batch = self.job(Written, |s| outbox::collect(s, BATCH)).await?;
            if batch.is_empty() {
                // Whether it is a nudge or the time that ends the wait, the outbox has the answer.
                timeout(ROUND, self.nudge.notified()).await.ok();
                continue;
            }
            if batch.iter().any(|outgoing| matches!(outgoing.packet.body, Body::Frame { .. })) {
                self.job(Synced, outbox::sync).await?;
            }
            let mut acknowledgements = Vec::new();
            for outgoing in &batch {
                let subject = server.subject(outgoing.packet.to, outgoing.packet.from, &outgoing.slot);
                let sealed = key.borrow_mut().seal(&outgoing.packet)?;
                acknowledgements.push(server.jetstream.publish(subject, sealed.into()).await?);
            }
            for acknowledgement in acknowledgements {
                acknowledgement.await.context("it did not store a packet")?;
            }
            let rows: Vec<i64> = batch.iter().filter_map(|outgoing| outgoing.row).collect();
            if !rows.is_empty() {
                self.job(Written, move |s| outbox::stored(s, &rows)).await?;
            }
        }
    }

    async fn receive(
        &self,
        inbox: &PullConsumer,
        backlog_end: u64,
        key: &RefCell<Key>,
        caught_up: &Notify,
    ) -> Result<Infallible> {
        let mut messages = pin!(inbox.stream().heartbeat(HEARTBEAT).expires(3 * HEARTBEAT).messages().await?);
        let mut behind = inbox.cached_info().num_pending > 0;
        loop {
            if !behind {
                caught_up.notify_one();
            }
            let Ok(first) = timeout(BACKLOG_SILENCE, messages.next()).await else {
                behind = false;
                continue;
            };
            let mut batch = vec![first.context("it stopped delivering")??];
            while batch.len() < BATCH {
                tokio::select! {
                    biased;
                    Some(message) = messages.next() => batch.push(message?),
                    () = std::future::ready(()) => break,
                }
            }
            let mut arrivals = Vec::new();
            for message in &batch {
                let info = message.info().map_err(|error| anyhow!(error))?;
                let fresh = info.stream_sequence > backlog_end;
                behind &= !fresh && info.pending > 0;
                arrivals.push(open(&mut key.borrow_mut(), message, fresh));
            }
            self.take(arrivals, &batch).await?;
        }
    }

    /// Applies `arrivals`, and only then lets the server forget `messages`.
    async fn take(&self, arrivals: Vec<Arrival>, messages: &[Message]) -> Result<()> {
        // A frame is confirmed to its sender once this commits.
        let durability = if arrivals.iter().any(Arrival::must_last) { Synced } else { Written };
        for query in self.job(durability, move |s| arrivals::take(s, arrivals)).await? {
            tokio::spawn(queries::answer(self.store.clone(), query));
        }
        for message in messages {
            message.ack().await.map_err(|error| anyhow!(error))?;
        }
        Ok(())
    }
}

fn open(key: &mut Key, message: &Message, fresh: bool) -> Arrival {
    let from = Server::sender(&message.subject);
    let packet = from.context("it names no sender").and_then(|from| key.open(from, &message.payload));
    Arrival { from, packet, fresh }
}
