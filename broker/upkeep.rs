//! What the broker does without being asked.

use std::path::Path;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::Result;
use synapse_client::wire::{Diagnose, Diagnosis, What};

use crate::agents::{self, Asker, sessions};
use crate::discovery::{self, Surveyor};
use crate::state::{Site, State};
use crate::store::Store;
use crate::{claims, events, gates, mail, processes, retention, wakes};

const ROUND: Duration = Duration::from_millis(500);
const ROUNDS_BETWEEN_SWEEPS: u32 = 120;

/// Returns after the first round, so that the first command already sees the agents that are running.
pub async fn start(store: Store, site: Arc<Site>) -> Result<()> {
    let (report, first) = tokio::sync::oneshot::channel();
    thread::Builder::new().name("upkeep".into()).spawn(move || {
        let mut surveyor = Surveyor::new(site);
        let begun = store.run_blocking(begin);
        round(&store, &mut surveyor, false);
        // If the broker's start was given up, nobody is left to tell.
        report.send(begun).ok();
        let mut unfinished = false;
        for number in (0..ROUNDS_BETWEEN_SWEEPS).cycle() {
            thread::sleep(ROUND);
            unfinished = round(&store, &mut surveyor, unfinished || number == 0);
        }
    })?;
    first.await?
}

fn begin(s: &mut State) -> Result<()> {
    // Nothing outlives a reboot, and after one a pid with its start time may be another process.
    let boot = processes::boot();
    if s.find::<String>("SELECT value FROM meta WHERE key = 'boot'", ())?.as_ref() != Some(&boot) {
        sessions::live(s)?.iter().try_for_each(|session| sessions::end(s, session))?;
        s.execute("UPDATE sessions SET pid = NULL, started = NULL WHERE pid IS NOT NULL", ())?;
        s.execute("INSERT OR REPLACE INTO meta VALUES ('boot', ?)", [boot])?;
    }
    mail::stint::take_up(s)?;
    gates::leave_rules(s)
}

/// Says whether a sweep has left something for the next round.
fn round(store: &Store, surveyor: &mut Surveyor, sweeping: bool) -> bool {
    let done = store.run_blocking(|s| discovery::brief(s)).and_then(|brief| {
        let survey = surveyor.survey(brief);
        store.run_blocking(move |s| {
            chore(s, "discovery", |s| discovery::apply(s, survey));
            chore(s, "wakes", wakes::tick);
            chore(s, "search index", |s| mail::index(s));
            Ok(sweeping && chore(s, "sweep", sweep))
        })
    });
    done.inspect_err(|error| tracing::error!("upkeep: {error:#}")).unwrap_or(false)
}

/// One that fails is tried again later, and holds up no other.
pub fn chore<T: Default>(s: &mut State, name: &str, work: impl FnOnce(&mut State) -> Result<T>) -> T {
    s.attempt(work).inspect_err(|error| tracing::error!("{name}: {error:#}")).unwrap_or_default()
}

fn sweep(s: &mut State) -> Result<bool> {
    agents::retire(s)?;
    mail::questions::expire(s)?;
    gates::expire(s)?;
    claims::expire(s)?;
    Ok(events::prune(s)? | retention::prune(s)?)
}

/// Takes up an edit of `config.toml` before the next job, so that none is decided by the old one.
pub fn follow_config(s: &mut State) {
    if let Some(config) = s.config_file.reload(s.now).filter(|config| *config != s.config) {
        s.config = config;
        chore(s, "configuration", |s| gates::leave_rules(s).and_then(|()| s.record(&[], What::Configured)));
    }
}

pub fn diagnose(s: &mut State, _: &Asker, _: Diagnose) -> Result<Diagnosis> {
    let mut problems = Vec::new();
    for session in sessions::live(s)?.into_iter().filter(|session| !session.headless) {
        let (name, facts) = (s.name(session.agent)?, session.host.facts());
        if let Some(path) = &session.transcript {
            match facts.transcript.understood(Path::new(path)) {
                Ok(true) => {}
                Err(error) if error.kind() == std::io::ErrorKind::NotFound => {}
                Ok(false) => problems.push(format!(
                    "{name}'s transcript, {path}, yields nothing, so its links share no context. {} may have changed its format: upgrade Synapse",
                    facts.title
                )),
                Err(error) => problems.push(format!("{name}'s transcript, {path}, can't be read ({error}), so its links share no context")),
            }
        }
        if wakes::bell_lost(s, &session)? {
            problems.push(format!(
                "{name}'s Synapse MCP server has stopped, so it can't be woken. Reconnect it there with /mcp"
            ));
        }
    }
    Ok(Diagnosis { broker: s.health(), problems })
}
