use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::mail::one_or_many;
use super::{Done, calls, words};

calls! {
    "link": Link => Done,
    "unlink": Unlink => Done,
    "read": Read => Conversation,
    "subscribe": Subscribe => Done,
    "unsubscribe": Unsubscribe => Done,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Link {
    /// The operator names both ends; for an agent this end is itself.
    #[schemars(skip)]
    pub from: Option<String>,
    pub agent: String,
    /// Only read it
    #[serde(default, rename = "in")]
    pub inward: bool,
    /// Only share with it
    #[serde(default, rename = "out")]
    pub outward: bool,
    #[serde(default)]
    #[schemars(skip)]
    pub wake: bool,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Unlink {
    #[schemars(skip)]
    pub from: Option<String>,
    pub agent: String,
    /// Only stop reading it
    #[serde(default, rename = "in")]
    pub inward: bool,
    /// Only stop sharing with it
    #[serde(default, rename = "out")]
    pub outward: bool,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(deny_unknown_fields)]
pub struct Read {
    pub agent: String,
    /// Page back: the value that the last page gave
    #[arg(long, value_name = "PLACE")]
    pub before: Option<String>,
    /// Show its work in progress, as a diff from its working tree
    #[arg(long, conflicts_with = "before")]
    #[serde(default)]
    pub changes: bool,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Conversation {
    pub agent: String,
    /// With `changes`, in place of entries: a summary and then the diff.
    pub changes: Option<String>,
    /// Oldest first.
    pub entries: Vec<Entry>,
    /// Pass as `before` for the page before this one.
    pub earlier: Option<String>,
    /// Why there is nothing to show.
    pub note: Option<String>,
}

/// One thing that an agent said or did, with credentials masked.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub kind: EntryKind,
    pub text: String,
    pub at: Option<Timestamp>,
}

words! {
    EntryKind {
        Prompt = "prompt",
        Reply = "reply",
        Edit = "edit",
        Command = "command",
        /// The edit or command of an earlier entry was refused, stopped or rejected.
        Failure = "failure",
    }
}

words! {
    /// What a subscription can wake for.
    Kind {
        Ask = "ask",
        Request = "request",
        Warn = "warn",
        Reply = "reply",
        Commit = "commit",
    }
}

#[derive(Debug, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(deny_unknown_fields)]
pub struct Subscribe {
    /// The agent to be woken, if you are the operator
    #[schemars(skip)]
    pub agent: Option<String>,
    /// An agent that is linked into the one to be woken
    #[arg(long, value_name = "AGENT")]
    pub from: String,
    /// The kinds of message that wake; reply is the first answer to an ask or request
    #[arg(long, value_name = "KINDS", value_delimiter = ',', required = true, ignore_case = true)]
    #[serde(deserialize_with = "one_or_many")]
    pub on: Vec<Kind>,
    /// Only for messages with a ref that matches one of these globs
    #[arg(long, value_name = "GLOB")]
    #[serde(default, deserialize_with = "one_or_many")]
    pub paths: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(deny_unknown_fields)]
pub struct Unsubscribe {
    /// The agent that is no longer to be woken, if you are the operator
    #[schemars(skip)]
    pub agent: Option<String>,
    #[arg(long, value_name = "AGENT")]
    pub from: String,
}
