use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::mail::one_or_many;
use super::{Done, Sent, calls, words};

calls! {
    "claim": Claim => Claims,
    "release": Release => Done,
    "handoff": Handoff => Sent,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(deny_unknown_fields)]
pub struct Claim {
    /// Files, folders or globs; with none, lists the claims
    #[arg(value_name = "PATH")]
    #[serde(default, deserialize_with = "one_or_many")]
    pub paths: Vec<String>,
    /// What you are doing there
    #[arg(long)]
    pub reason: Option<String>,
    /// How long it lasts, such as 30m; 2h by default
    #[arg(long, alias = "for", value_name = "SPAN")]
    pub expires: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Claims {
    /// The ones that were just made; or all that are in force, if none was.
    pub claims: Vec<Claimed>,
    pub made: bool,
    /// The collisions whose cause still stands.
    pub contested: Vec<Collision>,
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Claimed {
    pub agent: String,
    /// Absolute; a glob if it has a wildcard.
    pub path: String,
    pub reason: Option<String>,
    pub expires_at: Timestamp,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Collision {
    pub at: Timestamp,
    /// The one that was about to edit.
    pub agent: String,
    /// The one that was there first.
    pub other: String,
    pub path: String,
    /// The other had claimed the file, rather than only edited it.
    pub claimed: bool,
    pub outcome: CollisionOutcome,
}

words! {
    /// The edit was stopped; or tried again and let through; or only remarked on, being in another worktree.
    CollisionOutcome {
        Stopped = "stopped",
        Overridden = "overridden",
        Noted = "noted",
    }
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(deny_unknown_fields)]
pub struct Release {
    /// Claims at or under these paths; with none, all of yours
    #[arg(value_name = "PATH")]
    #[serde(default, deserialize_with = "one_or_many")]
    pub paths: Vec<String>,
    /// Whose claims, if you are the operator
    #[arg(long)]
    #[schemars(skip)]
    pub agent: Option<String>,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(deny_unknown_fields)]
pub struct Handoff {
    /// The agent that is to carry on
    pub to: String,
    /// What it should know beyond the conversation and the diff
    #[arg(allow_hyphen_values = true)]
    pub note: Option<String>,
    /// The agent whose work it is, if you are the operator
    #[arg(long, value_name = "AGENT")]
    #[schemars(skip)]
    pub from: Option<String>,
    /// Handing off again under the same id sends nothing new.
    #[arg(skip)]
    #[schemars(skip)]
    pub request_id: Option<String>,
}
