use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{ApprovalId, ChainId, Intent, Kind, MessageId, Outcome, State, ThreadId, WakeId};

/// An event on `GET /v1/events`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Event {
    /// Resume after this with `Last-Event-ID`. Passing states are not stored and have none.
    pub seq: Option<i64>,
    pub at: Timestamp,
    #[serde(flatten)]
    pub what: What,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum What {
    /// First on every stream, with the place from which it goes on. With `missed`, events after the
    /// place that was asked for are no longer stored.
    Connected {
        missed: bool,
    },
    Online {
        agent: String,
    },
    Offline {
        agent: String,
    },
    Created {
        agent: String,
    },
    Renamed {
        agent: String,
        was: String,
    },
    Unregistered {
        agent: String,
    },
    /// The agent has left the lists.
    Gone {
        agent: String,
    },
    State {
        agent: String,
        state: State,
        doing: Option<String>,
    },
    Message {
        id: MessageId,
        thread: ThreadId,
        from: String,
        to: Vec<String>,
        intent: Intent,
    },
    Delivered {
        id: MessageId,
        to: String,
    },
    Notice {
        agent: String,
        text: String,
    },
    Linked {
        from: String,
        to: String,
    },
    Unlinked {
        from: String,
        to: String,
    },
    Subscribed {
        from: String,
        to: String,
        on: Vec<Kind>,
    },
    Wake {
        id: WakeId,
        chain: ChainId,
        depth: u32,
        agent: String,
        from: String,
        rule: String,
        outcome: Outcome,
    },
    Approval {
        id: ApprovalId,
        agent: String,
        gate: String,
        state: String,
    },
    /// The agent's claims have changed.
    Claims {
        agent: String,
    },
    Collision {
        agent: String,
        other: String,
        path: String,
        outcome: super::CollisionOutcome,
    },
    Commit {
        agent: String,
        hash: String,
        branch: Option<String>,
        subject: String,
    },
    Paused {
        paused: bool,
    },
    Configured,
    /// Agents have new places on the canvas.
    Moved {
        places: super::Places,
        by: Option<String>,
    },
}
