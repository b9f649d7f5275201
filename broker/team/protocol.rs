//! What one broker says to another. All of it is sealed, and none of it is trusted.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use synapse_client::wire::{Conversation, Entry, Intent, Kind, Priority, Reach, State as Doing};

use super::seal::MachineId;
use crate::state::Ms;

/// With a subject, this stays under a NATS server's default limit of 1 MB.
pub const MAX_PAYLOAD_BYTES: usize = 768 << 10;
/// Leaves room for the packet's other fields and its seal.
pub const MAX_BODY_BYTES: usize = MAX_PAYLOAD_BYTES - 1_024;

/// How a machine knows one of its agents before the team.
pub type ShareId = i64;
/// Stands for a machine's operator.
pub const OWNER: ShareId = 0;

/// The sender's connection, and a count within it. Stamps only grow, so a packet that is replayed is known by its own.
pub type Stamp = (i64, i64);

#[derive(Serialize, Deserialize)]
pub struct Packet {
    /// Both directions between two machines share a key, so this keeps a packet from being sent back to its sender.
    pub from: MachineId,
    pub to: MachineId,
    pub stamp: Stamp,
    /// Confirms the recipient's frames up to this one.
    pub received: i64,
    pub body: Body,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Body {
    /// A [`Frame`], left unparsed so that one from a later version takes its turn instead of holding up the rest.
    Frame {
        seq: i64,
        frame: Value,
    },
    Ack,
    Presence {
        /// The sender has not heard from the recipient lately, and would like to.
        hello: bool,
        cards: Vec<Card>,
    },
    /// To the founder, and the only thing that is taken from a stranger.
    Join {
        secret: String,
        name: String,
    },
    /// From the founder: the recipient is not, or no longer, in the team.
    Dismissal(Dismissal),
    Left,
    Query(Query),
    Answer {
        id: u64,
        result: Result<Conversation, String>,
    },
}

/// What is applied in order and once.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Frame {
    Joined {
        machine: MachineId,
        name: String,
    },
    Removed {
        machine: MachineId,
    },
    Welcome,
    /// An agent is shared under this name, or no longer shared.
    Agent {
        share: ShareId,
        name: Option<String>,
    },
    Letter(Letter),
    Receipt {
        /// By the number that it has on the recipient's machine, where it was written.
        message: i64,
        agent: ShareId,
        fate: Fate,
    },
    /// The sender agrees to one direction of a link, or takes that back.
    Link {
        ends: Ends,
        /// The sender's agent is the source.
        outward: bool,
        wanted: bool,
    },
    /// What the sender's agent is woken by. Commits and claims are reported only to those who want them.
    Subscribed {
        ends: Ends,
        kinds: Vec<Kind>,
        paths: Vec<String>,
    },
    Context {
        ends: Ends,
        /// Something before these was left out.
        gap: bool,
        entries: Vec<Entry>,
    },
}

/// An agent of the sender's, and one of the recipient's.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Ends {
    pub mine: ShareId,
    pub yours: ShareId,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Dismissal {
    Invitation,
    Name,
    Removed,
}

/// All that the team sees of a shared agent, beside its name.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Card {
    pub share: ShareId,
    pub host: Option<String>,
    pub state: Doing,
    pub reach: Reach,
    pub branch: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Letter {
    pub id: i64,
    pub from: ShareId,
    pub to: Vec<ShareId>,
    pub thread: Alias,
    pub reply_to: Option<Alias>,
    pub intent: Intent,
    pub priority: Priority,
    /// The sender waits for an answer, whatever the intent.
    pub awaits: bool,
    /// It reports a commit.
    pub of_commit: bool,
    pub sent_at: Ms,
    pub text: String,
    pub refs: Vec<FarRef>,
    /// The chain and depth of the wake in whose turn it was written.
    pub chain: Option<(Alias, u32)>,
}

/// A message, thread or chain, by the machine on which it began and its number there.
#[derive(Clone, Serialize, Deserialize)]
pub struct Alias {
    pub machine: MachineId,
    pub id: i64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct FarRef {
    pub origin: Option<String>,
    /// From the top of the checkout. Outside any repository it is absolute.
    pub path: String,
    pub lines: Option<String>,
    /// On the sender's machine.
    pub missing: bool,
}

/// What became of a message. It is no free text, since its sender hears of it in Synapse's own words.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    Seen,
    NotWoken,
    Unshared,
    Full,
    TooLong,
    MachineGone,
}

/// `read`, by `ends.mine` of `ends.yours`.
#[derive(Serialize, Deserialize)]
pub struct Query {
    pub id: u64,
    pub ends: Ends,
    pub before: Option<String>,
    pub changes: bool,
}
