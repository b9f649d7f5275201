//! Teams: agents on other machines, reached through a NATS server that stores and forwards what it can't read.
//!
//! Another machine's agent is a row of `agents` called `name@machine`, so mail, links and wakes treat it
//! like any other. What is meant for it goes into the [`outbox`] in the same transaction. The [`courier`],
//! the only part that touches the network, takes it from there and brings back [`arrivals`].
//!
//! | Module | Concept |
//! |---|---|
//! | `protocol`, `seal`, `server` | what travels, how it is sealed, and where it waits |
//! | `courier`, `outbox`, `arrivals` | moving it, in order and once |
//! | `membership`, `invitations`, `machines`, `status` | who is in the team |
//! | `shares`, `remotes`, `presence` | which agents the machines show each other |
//! | `letters`, `aliases`, `refs` | mail |
//! | `crossings`, `context`, `queries` | links |

mod aliases;
mod arrivals;
mod context;
mod courier;
mod crossings;
mod invitations;
mod letters;
mod machines;
mod membership;
mod outbox;
mod presence;
mod protocol;
mod queries;
mod refs;
mod remotes;
mod seal;
mod server;
mod shares;
mod status;

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use rusqlite::Row;
use tokio::sync::Notify;

pub use self::aliases::chain_origin;
pub use self::context::{pushed, taken};
pub use self::courier::start;
pub use self::crossings::{answer, end_outward, end_set_aside, link, subscribed, unlink};
pub use self::invitations::invite;
pub use self::letters::{forward, outlook, report, transit};
pub use self::machines::remove;
pub use self::membership::{create, join, leave};
pub use self::protocol::Fate;
pub use self::queries::ask;
pub use self::refs::locate;
pub use self::remotes::is_owner;
use self::seal::MachineId;
pub use self::shares::{share, unshare, withhold};
pub use self::status::{problem, status};
use crate::refusal::refuse;
use crate::state::{Ms, State};

/// This machine's place in its team.
#[derive(Clone)]
struct Team {
    id: String,
    url: String,
    ca: Option<String>,
    machine: MachineId,
    name: String,
    founder: MachineId,
    /// The invitation's secret, until the founder has let this machine in.
    invitation: Option<String>,
    /// Why this machine is no longer in the team.
    ended: Option<String>,
}

impl TryFrom<&Row<'_>> for Team {
    type Error = rusqlite::Error;

    fn try_from(row: &Row) -> rusqlite::Result<Self> {
        let (id, url, ca, machine, name, founder, invitation, ended) = row.try_into()?;
        Ok(Self { id, url, ca, machine, name, founder, invitation, ended })
    }
}

impl Team {
    fn stored(s: &State) -> Result<Option<Self>> {
        s.first("SELECT id, url, ca, machine, name, founder, invitation, ended FROM team", ())
    }

    fn current(s: &State) -> Result<Option<Self>> {
        Ok(Self::stored(s)?.filter(|team| team.ended.is_none()))
    }

    fn required(s: &State) -> Result<Self> {
        match Self::current(s)? {
            Some(team) => Ok(team),
            None => refuse!("this machine is in no team. See `synapse team create` and `synapse team join`"),
        }
    }

    /// One machine decides who is in the team, so the others never have two lists to reconcile.
    fn as_founder(s: &State, deed: &str) -> Result<Self> {
        let team = Self::required(s)?;
        if team.founder != team.machine {
            refuse!("only the machine that founded the team, {}, can {deed}", machines::name(s, &team.founder)?);
        }
        Ok(team)
    }
}

/// What is known only while the broker runs.
#[derive(Default)]
pub struct Live {
    /// Which courier is on duty. Any other ends at its next job.
    shift: u64,
    /// Tells the courier that there is something to send.
    nudge: Arc<Notify>,
    connected: bool,
    /// Why the last connection failed.
    problem: Option<String>,
    /// When a connection that worked last ended.
    lost_at: Option<Ms>,
    /// Of the last packet that was sent.
    stamp: protocol::Stamp,
    pub presence: presence::Presence,
    queries: HashMap<u64, queries::Pending>,
    dropped: u64,
}

/// The part of an agent's name that says which machine it is on. No name on this machine can hold an `@`.
pub fn machine_in(name: &str) -> Option<&str> {
    name.split_once('@').map(|(_, machine)| machine)
}
