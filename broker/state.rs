//! All that an operation works on. Only the store's thread has it.

use std::collections::HashMap;
use std::process::Command;
use std::sync::Arc;

use jiff::tz::TimeZone;
use jiff::{Span, SpanRelativeTo, Timestamp};
use rusqlite::Connection;
use synapse_client::wire::{Health, Ring};
use synapse_client::{Env, Home};
use tokio::sync::mpsc::UnboundedSender;

use crate::agents::{Activity, AgentId};
use crate::config::{Config, ConfigFile};
use crate::discovery::Terminals;
use crate::events::Posted;
use crate::processes::Processes;
use crate::team;
use crate::wakes::Bells;

/// Milliseconds since 1970, or a span of them.
pub type Ms = i64;

pub const SECOND: Ms = 1_000;
pub const MINUTE: Ms = 60 * SECOND;
pub const DAY: Ms = 24 * 60 * MINUTE;

pub struct State {
    pub db: Connection,
    /// Supplied with each job, so that no operation reads a clock.
    pub now: Ms,
    pub config: Config,
    pub config_file: ConfigFile,
    pub site: Arc<Site>,
    /// What changes with every tool call lives in memory, so that an idle hook writes nothing to disk.
    pub activity: HashMap<AgentId, Activity>,
    pub bells: Bells,
    pub terminals: Terminals,
    pub team: team::Live,
    /// Carried out once the job's transaction has committed.
    pub effects: Vec<Effect>,
}

/// What stays the same for a broker's life.
pub struct Site {
    pub env: Env,
    pub home: Home,
    pub url: String,
    pub started_at: Ms,
    /// Unless a test fixes it, the zone is whatever the system has at the moment.
    pub zone: Option<TimeZone>,
    pub processes: Processes,
}

pub type Background = Box<dyn FnOnce(&crate::store::Store) -> anyhow::Result<()> + Send>;

pub enum Effect {
    Publish(Posted),
    Ring(UnboundedSender<Ring>, Ring),
    /// Slow work, for a thread on which each piece waits for the one before.
    Background(Background),
    /// Rings by running the first of these that exists. A failure is reported against the ticket.
    Run {
        commands: Vec<Command>,
        ticket: String,
    },
}

impl State {
    pub fn new(db: Connection, config: Config, config_file: ConfigFile, site: Arc<Site>) -> Self {
        let now = site.started_at;
        let (team, activity, terminals, effects) = Default::default();
        Self { db, now, config, config_file, site, activity, bells: Bells::new(now), terminals, team, effects }
    }

    /// How far `then` is from now. A clock that was set back ends a wait early rather than never.
    pub fn since(&self, then: Ms) -> Ms {
        (self.now - then).abs()
    }

    pub fn health(&self) -> Health {
        Health {
            url: self.site.url.clone(),
            pid: std::process::id(),
            version: synapse_client::version(),
            uptime_seconds: (self.since(self.site.started_at) / SECOND).unsigned_abs(),
            problems: self.config_file.problem().into_iter().chain(team::problem(self)).collect(),
        }
    }
}

#[cfg(test)]
impl State {
    /// In memory, in UTC, and blind to the machine's processes.
    pub fn for_test(home: &std::path::Path, config: Config, now: Ms) -> Self {
        let (home, processes) = (Home::at(home.into()), Processes::below(Some(std::process::id())));
        let site = Site {
            env: Env::default(),
            home,
            url: String::new(),
            started_at: now,
            zone: Some(TimeZone::UTC),
            processes,
        };
        let config_file = ConfigFile::open(site.home.config()).unwrap().0;
        Self::new(crate::store::open_in_memory().unwrap(), config, config_file, Arc::new(site))
    }
}

pub fn clock() -> Ms {
    Timestamp::now().as_millisecond()
}

/// A length of time as people give it: `30m`, `2h` or `7d`.
pub fn parse_span(text: &str) -> Option<Ms> {
    let span = text.parse::<Span>().and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    span.ok()?.as_millis().try_into().ok()
}

pub fn timestamp(at: Ms) -> Timestamp {
    Timestamp::from_millisecond(at).unwrap_or_default()
}
