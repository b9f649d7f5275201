use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Approval, Collision, MessageId, calls};

calls! {
    "digest": Digest => Story,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(deny_unknown_fields)]
pub struct Digest {
    /// A span before now, such as 2h, or a local date and time; 24h by default
    #[arg(long, value_name = "WHEN")]
    pub since: Option<String>,
}

/// What needs the person, however old it is, and then what happened in the period.
#[derive(Debug, Serialize, Deserialize)]
pub struct Story {
    pub since: Timestamp,
    pub approvals: Vec<Approval>,
    /// Agents that are waiting on the person in their own terminal.
    pub waiting: Vec<String>,
    pub paused: bool,
    pub stranded: Vec<Stranded>,
    pub limits: Vec<LimitHit>,
    /// The latest, out of `unanswered_count`.
    pub unanswered: Vec<Unanswered>,
    pub unanswered_count: u32,
    /// The reader's own unread mail.
    pub unread: u32,
    /// The busiest first.
    pub projects: Vec<ProjectStory>,
}

/// An agent that has mail which should wake it, and can't be woken.
#[derive(Debug, Serialize, Deserialize)]
pub struct Stranded {
    pub agent: String,
    pub why: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct LimitHit {
    pub agent: String,
    pub limit: String,
    pub times: u32,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Unanswered {
    pub message: MessageId,
    pub from: String,
    pub to: String,
    pub excerpt: String,
    pub sent_at: Timestamp,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct ProjectStory {
    /// The repository's folder.
    pub project: String,
    pub agents: Vec<AgentStory>,
    pub wakes: Vec<Waking>,
    /// The latest, oldest first. Each agent's `commits` has the full count.
    pub commits: Vec<Commit>,
    pub collisions: Vec<Collision>,
    /// Spent in woken turns.
    pub tokens: u64,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct AgentStory {
    pub name: String,
    pub host: Option<String>,
    pub messages: u32,
    pub commits: u32,
    /// The latest, out of `file_count`, from the top of their checkout.
    pub files: Vec<String>,
    pub file_count: u32,
    pub tokens: u64,
    /// The beginning of its last reply, for a reader that may read it.
    pub last_said: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Waking {
    pub from: String,
    pub to: String,
    pub rule: String,
    pub times: u32,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Commit {
    pub at: Timestamp,
    pub agent: String,
    pub hash: String,
    pub branch: Option<String>,
    pub subject: String,
    pub files: u32,
}
