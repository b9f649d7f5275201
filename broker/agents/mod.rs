//! Agents: lasting identities, and the sessions that are bound to them.

mod activity;
mod adoption;
mod asker;
mod create;
mod identity;
mod merge;
pub mod names;
mod rename;
mod roster;
pub mod sessions;
mod succession;

use std::path::Path;

use anyhow::Result;
use rusqlite::types::{FromSql, FromSqlResult, ToSqlOutput, ValueRef};
use rusqlite::{Row, ToSql};
use synapse_client::wire::What;

pub use self::activity::Activity;
#[cfg(test)]
pub use self::adoption::Origin;
pub use self::asker::{Asker, MAX_PATH_BYTES};
pub use self::create::create;
pub use self::identity::{host_process, identify, session_of_hook};
pub use self::names::Naming;
pub use self::rename::{rename, unregister};
pub use self::roster::{broker_status, peers, state_of, status};
pub use self::sessions::{Session, Sighting};
use crate::processes;
use crate::projects::{self, Checkout};
use crate::state::{DAY, State};
use crate::store::Word;

pub const OPERATOR: AgentId = AgentId(1);

const LISTED_WHILE_OFFLINE: i64 = 7 * DAY;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
pub struct AgentId(pub i64);

impl ToSql for AgentId {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        self.0.to_sql()
    }
}

impl FromSql for AgentId {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        value.as_i64().map(Self)
    }
}

#[derive(Debug, Clone)]
pub struct Agent {
    pub id: AgentId,
    pub name: String,
    /// Its name is still its own: it has not left the lists.
    pub listed: bool,
    pub generated: String,
    pub naming: Naming,
    pub host: Option<String>,
    pub folder: Option<String>,
    pub project: Option<String>,
    pub checkout: Option<String>,
    /// Another worktree of its project, in which its session works for now.
    pub visiting: Option<String>,
    pub home: Option<String>,
    pub description: Option<String>,
    pub script: bool,
    /// It receives. A headless session without a name does not, nor does an agent that has unregistered.
    pub registered: bool,
}

impl Agent {
    /// The team's machine that it is on, if that is not this one.
    pub fn machine(&self) -> Option<&str> {
        crate::team::machine_in(&self.name)
    }

    /// The folder whose files it means.
    pub fn workplace(&self) -> Option<&str> {
        self.visiting.as_deref().or(self.folder.as_deref())
    }
}

/// Selects [`Agent`]s, with the given conditions.
macro_rules! select {
    ($conditions:literal) => {
        concat!(
            "SELECT id, name, address IS NOT NULL, generated, naming, host, folder, project, checkout, home, description, ",
            "script, registered, visiting FROM agents WHERE ",
            $conditions
        )
    };
}
use select;

impl TryFrom<&Row<'_>> for Agent {
    type Error = rusqlite::Error;

    fn try_from(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            id: row.get(0)?,
            name: row.get(1)?,
            listed: row.get(2)?,
            generated: row.get(3)?,
            naming: row.get::<_, Word<_>>(4)?.0,
            host: row.get(5)?,
            folder: row.get(6)?,
            project: row.get(7)?,
            checkout: row.get(8)?,
            home: row.get(9)?,
            description: row.get(10)?,
            script: row.get(11)?,
            registered: row.get(12)?,
            visiting: row.get(13)?,
        })
    }
}

impl State {
    pub fn agent(&self, id: AgentId) -> Result<Agent> {
        self.one(select!("id = ?"), [id])
    }

    pub fn name(&self, id: AgentId) -> Result<String> {
        self.value("SELECT name FROM agents WHERE id = ?", [id])
    }

    /// Every agent that can be written to, by name.
    pub fn listed(&self) -> Result<Vec<Agent>> {
        self.all(select!("address > '' AND registered AND id <> 1 ORDER BY address"), ())
    }

    /// A script has no process that could end, so it is live until it unregisters.
    pub fn is_live(&self, agent: &Agent) -> Result<bool> {
        Ok(agent.script && agent.registered || self.session(agent.id)?.is_some())
    }
}

/// Adds an agent called `name`, which is free.
pub fn add(s: &State, name: &str, generated: &str, naming: Naming) -> Result<AgentId> {
    let insert = "INSERT INTO agents (name, address, generated, naming) VALUES (?, ?, ?, ?)";
    s.insert(insert, (name, names::address(name), generated, naming.word())).map(AgentId)
}

/// `folder` has had its symlinks resolved.
fn settle_in(s: &State, agent: AgentId, folder: &str) -> Result<()> {
    let checkout = projects::checkout(Path::new(folder));
    let (project, top) = checkout
        .as_ref()
        .map(|checkout| (checkout.repository.to_string_lossy(), checkout.top.to_string_lossy()))
        .unzip();
    let update = "UPDATE agents SET folder = ?2, project = ?3, checkout = ?4, visiting = NULL
                  WHERE id = ?1 AND (folder, project, checkout, visiting) IS NOT (?2, ?3, ?4, NULL)";
    s.execute(update, (agent, folder, project.as_deref().unwrap_or(folder), top.as_deref())).map(drop)
}

/// Follows a session among its project's worktrees. Its folder stays, since the next session there inherits by it.
pub fn follow(s: &mut State, agent: AgentId, cwd: &str) -> Result<()> {
    if s.activity_of(agent).cwd == cwd {
        return Ok(());
    }
    cwd.clone_into(&mut s.activity_of(agent).cwd);
    let agent = s.agent(agent)?;
    let in_project = |checkout: &Checkout| checkout.repository.to_str() == agent.project.as_deref();
    let Some(Checkout { top, .. }) = projects::checkout(&processes::real(cwd)).filter(in_project) else {
        return Ok(());
    };
    let started_in = agent.folder.as_ref().and_then(|folder| projects::checkout(Path::new(folder)));
    let (away, top) = (started_in.is_some_and(|checkout| checkout.top != top), top.to_string_lossy());
    let update = "UPDATE agents SET checkout = ?2, visiting = ?3 WHERE id = ?1 AND checkout IS NOT ?2";
    s.execute(update, (agent.id, &top, away.then_some(&top))).map(drop)
}

/// Takes off the lists the agents that have long been offline with nothing to keep them there.
pub fn retire(s: &mut State) -> Result<()> {
    let stale = "SELECT id, name FROM agents WHERE address > '' AND naming = 'folder' AND offline_since < ?
                 AND NOT EXISTS (SELECT 1 FROM deliveries INDEXED BY queue WHERE recipient = agents.id AND state = 'queued')";
    for (id, agent) in s.all::<(AgentId, String)>(stale, [s.now - LISTED_WHILE_OFFLINE])? {
        s.execute("UPDATE agents SET address = NULL WHERE id = ?", [id])?;
        s.execute("DELETE FROM links WHERE source = ?1 OR reader = ?1", [id])?;
        s.execute("DELETE FROM notices WHERE agent = ?", [id])?;
        s.record(&[], What::Gone { agent })?;
    }
    Ok(())
}
