//! The one thread that owns the database.
//!
//! Jobs that arrive together share a transaction, and so one write to disk. Each has a savepoint of
//! its own, and none is answered before that transaction has committed.

mod schema;
mod sql;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;
use std::thread;

use anyhow::{Context, Result, anyhow};
use tokio::sync::{broadcast, oneshot};

#[cfg(test)]
pub use self::schema::open_in_memory;
pub use self::schema::{open, settle};
pub use self::sql::{Json, Word};
use crate::events::Posted;
use crate::state::{Background, Effect, State, clock};
use crate::{upkeep, wakes};

const LARGEST_BATCH: usize = 128;
/// A stream that falls further behind than this catches up from the database.
const EVENT_BACKLOG: usize = 1_024;

#[derive(Clone, Copy, PartialEq)]
pub enum Durability {
    /// On disk before it is acknowledged.
    Synced,
    /// Survives the broker's death at once, and the machine's after the next checkpoint.
    Written,
}

/// Given whether the commit worked, answers the job's caller.
type Answer = Box<dyn FnOnce(&Result<()>)>;
type Work = Box<dyn FnOnce(&mut State) -> Answer + Send>;

#[derive(Clone)]
pub struct Store {
    jobs: mpsc::Sender<(Durability, Work)>,
    events: broadcast::Sender<Posted>,
    background: mpsc::Sender<Background>,
}

impl Store {
    pub fn start(state: State) -> Result<Self> {
        let (jobs, queue) = mpsc::channel();
        let (background, slow) = mpsc::channel::<Background>();
        let store = Self { jobs, background, events: broadcast::Sender::new(EVENT_BACKLOG) };
        let handle = store.clone();
        thread::Builder::new().name("store".into()).spawn(move || handle.serve(state, &queue))?;
        let handle = store.clone();
        let failures =
            move || slow.iter().filter_map(|work| work(&handle).err()).for_each(|error| tracing::warn!("{error:#}"));
        thread::Builder::new().name("background".into()).spawn(failures)?;
        Ok(store)
    }

    /// `work` is undone if it fails.
    pub async fn run<T: Send + 'static>(
        &self,
        durability: Durability,
        work: impl FnOnce(&mut State) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.submit(durability, work).await.context("the store has stopped")?
    }

    /// For the threads that are not the runtime's.
    pub fn run_blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut State) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.submit(Durability::Written, work).blocking_recv().context("the store has stopped")?
    }

    pub fn subscribe(&self) -> broadcast::Receiver<Posted> {
        self.events.subscribe()
    }

    fn submit<T: Send + 'static>(
        &self,
        durability: Durability,
        work: impl FnOnce(&mut State) -> Result<T> + Send + 'static,
    ) -> oneshot::Receiver<Result<T>> {
        let (reply, answer) = oneshot::channel();
        let work: Work = Box::new(move |state| {
            let outcome = state.attempt(work);
            Box::new(move |committed| {
                let committed = committed.as_ref().map_err(|error| anyhow!("{error:#}"));
                // A caller that has gone away needs no answer.
                reply.send(committed.and(outcome)).ok();
            })
        });
        // If the thread has ended, dropping the job tells the caller.
        self.jobs.send((durability, work)).ok();
        answer
    }

    fn serve(&self, mut state: State, queue: &mpsc::Receiver<(Durability, Work)>) {
        let mut disk = schema::Disk::default();
        loop {
            let first = match queue.recv_timeout(disk.patience()) {
                Ok(job) => job,
                Err(mpsc::RecvTimeoutError::Timeout) => {
                    disk.checkpoint(&state.db);
                    continue;
                }
                Err(mpsc::RecvTimeoutError::Disconnected) => return,
            };
            let batch: Vec<_> = std::iter::once(first).chain(queue.try_iter()).take(LARGEST_BATCH).collect();
            let begun = disk.begin(&state, batch.iter().any(|(durability, _)| *durability == Durability::Synced));
            state.now = clock();
            upkeep::follow_config(&mut state);
            let answers: Vec<Answer> = batch.into_iter().map(|(_, work)| work(&mut state)).collect();
            let committed = begun.and_then(|()| disk.commit(&state));
            let effects = std::mem::take(&mut state.effects);
            match &committed {
                Ok(()) => effects.into_iter().for_each(|effect| self.carry_out(effect)),
                Err(error) => tracing::error!("{error:#}"),
            }
            answers.into_iter().for_each(|answer| answer(&committed));
        }
    }

    fn carry_out(&self, effect: Effect) {
        // Nobody may be listening. An unheard ring is logged as unconfirmed when its time runs out.
        match effect {
            Effect::Publish(posted) => drop(self.events.send(posted)),
            Effect::Ring(bell, ring) => drop(bell.send(ring)),
            Effect::Background(work) => drop(self.background.send(work)),
            Effect::Run { commands, ticket } => wakes::ring_by_command(self.clone(), commands, ticket),
        }
    }
}

impl State {
    /// Runs `work` so that an error or a panic undoes its writes and its effects.
    pub fn attempt<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        // A full disk can make SQLite give up the whole transaction, after which nothing more may be written.
        anyhow::ensure!(!self.db.is_autocommit(), "the database could not be written");
        let effects = self.effects.len();
        self.execute("SAVEPOINT job", ())?;
        let outcome = catch_unwind(AssertUnwindSafe(|| work(self)))
            .unwrap_or_else(|_| Err(anyhow!("the broker hit a bug; see its log")));
        if outcome.is_err() {
            self.effects.truncate(effects);
            if self.db.is_autocommit() {
                return outcome;
            }
            self.execute("ROLLBACK TO job", ())?;
        }
        self.execute("RELEASE job", ())?;
        outcome
    }
}
