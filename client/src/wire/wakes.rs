use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{ApprovalId, ChainId, Done, Intent, MessageId, WakeId, calls, words};

calls! {
    "pause": Pause => Done,
    "resume": Resume => Done,
    "log": Log => WakeLog,
    "approvals": Approvals => ApprovalList,
    "approve": Approve => Done,
    "deny": Deny => Done,
    "doorbell/failed": RingFailed => Done,
}

/// How every wake's prompt begins. The wake's ticket follows.
pub const WAKE_PREFIX: &str = "synapse: wake ";

/// The whole text of a doorbell. It holds no peer text: the prompt hook attaches the mail.
pub fn wake_notice(ticket: &str) -> String {
    format!("{WAKE_PREFIX}{ticket} (mail is attached)")
}

/// The ticket in a prompt that is nothing but a [`wake_notice`]. A person who quotes one types more.
pub fn wake_ticket(prompt: &str) -> Option<&str> {
    let ticket = prompt.trim().strip_prefix(WAKE_PREFIX)?.split(' ').next()?;
    (prompt.trim() == wake_notice(ticket)).then_some(ticket)
}

/// An event on `GET /v1/doorbell`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Ring {
    pub ticket: String,
    /// The framed mail itself, for a session that takes it over a channel.
    pub mail: Option<Pushed>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Pushed {
    pub text: String,
    pub from: String,
    pub sent_at: Timestamp,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct RingFailed {
    pub ticket: String,
    pub reason: String,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Pause {}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Resume {}

/// What has been spent in one scope: in the last 24 hours, or over a chain's life.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Budget {
    pub scope: String,
    pub wakes: u64,
    pub max_wakes: u64,
    pub tokens: u64,
    pub max_tokens: u64,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Log {
    /// Only chains in which this agent woke or was woken.
    pub agent: Option<String>,
    pub chain: Option<ChainId>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct WakeLog {
    /// Oldest first.
    pub wakes: Vec<Wake>,
    /// Older chains match too.
    pub more: bool,
    /// The call had a filter, so there may be wakes that are not here.
    pub filtered: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Wake {
    pub id: WakeId,
    pub at: Timestamp,
    pub agent: String,
    pub from: String,
    pub message: MessageId,
    pub intent: Intent,
    pub excerpt: String,
    /// The other messages that the agent was given with it.
    pub merged: Vec<Merged>,
    pub chain: ChainId,
    /// `c12@machine`, for a chain that began on another.
    pub origin: Option<String>,
    pub depth: u32,
    pub parent: Option<WakeId>,
    /// What allowed the wake, or what stopped it.
    pub rule: String,
    pub route: Option<Route>,
    pub outcome: Outcome,
    /// Why it came out that way, where the outcome doesn't say.
    pub detail: Option<String>,
    /// The exact text that the agent was given.
    pub shown: Option<String>,
    pub tools: Vec<String>,
    pub files: Vec<String>,
    /// The actions that a gate held, each behind the gate's name and the approval's id.
    pub gated: Vec<String>,
    pub tokens: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Merged {
    pub message: MessageId,
    pub from: String,
    pub intent: Intent,
    pub excerpt: String,
}

words! {
    Route {
        Doorbell = "doorbell",
        Channel = "channel",
        TurnEnd = "turn_end",
    }
}

words! {
    Outcome {
        Rung = "rung",
        Running = "running",
        Finished = "finished",
        Failed = "failed",
        Interrupted = "interrupted",
        OverBudget = "over_budget",
        Unconfirmed = "unconfirmed",
        Cancelled = "cancelled",
        Held = "held",
        Refused = "refused",
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Approvals {}

#[derive(Debug, Serialize, Deserialize)]
pub struct ApprovalList {
    pub approvals: Vec<Approval>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Approval {
    pub id: ApprovalId,
    pub at: Timestamp,
    pub agent: String,
    pub host: Option<String>,
    pub gate: String,
    pub action: String,
    pub folder: String,
    /// The host's own dialog is asking, so the answer is given in the agent's terminal.
    pub dialog: bool,
}

#[derive(Debug, Serialize, Deserialize, clap::Args)]
pub struct Approve {
    pub id: ApprovalId,
}

#[derive(Debug, Serialize, Deserialize, clap::Args)]
pub struct Deny {
    pub id: ApprovalId,
}
