//! A host's hook event and the broker's answer, in terms that fit every host.

use serde::{Deserialize, Serialize};

use super::{Action, Call, Entry, Lease, Mark};

/// A session id that starts like this is `doctor` making a round trip; no agent comes of it.
pub const PROBE_PREFIX: &str = "synapse-doctor-";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Hook {
    pub session: Mark,
    pub moment: Moment,
    pub cwd: Option<String>,
    /// The session's own transcript.
    pub transcript: Option<String>,
    /// Where the subagent that caused this event records its usage.
    pub subagent_transcript: Option<String>,
    /// Before a tool call: a digest of its input, by which the same call is known again.
    pub input: Option<u64>,
    /// `SYNAPSE_BUDGET`, as it was set.
    pub budget: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "is", rename_all = "snake_case")]
pub enum Moment {
    Start {
        cause: Start,
        /// The name that the user gave the session in the host.
        title: Option<String>,
        /// The user's setting in the host that forbids wakes.
        barred: Option<String>,
    },
    Prompt(Prompt),
    BeforeTool(Tool),
    AfterTool(Tool),
    /// The tool calls of one response are over, and the model is about to get their results.
    BatchEnd,
    /// More of a conversation of which the host keeps no transcript on this machine.
    Said {
        entries: Vec<Entry>,
    },
    /// The host is asking the person something.
    Waiting,
    TurnEnd {
        /// Whether the host would go on with the turn if asked to.
        can_continue: bool,
        barred: Option<String>,
    },
    /// The turn ended on an error, such as the model's.
    Failure,
    SubagentEnd,
    Interrupt,
    End,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Start {
    New,
    Resume,
    Fork,
    Cleared,
    Compacted,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "by", rename_all = "snake_case")]
pub enum Prompt {
    /// As far as the text tells; the transcript has the last word.
    Person,
    Machine,
    Wake {
        ticket: String,
    },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Tool {
    pub name: String,
    pub action: Action,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Answer {
    /// For the model.
    pub context: Option<String>,
    /// For the terminal.
    pub line: Option<String>,
    pub verdict: Option<Verdict>,
    pub lease: Option<Lease>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// Stops the prompt or the tool call, for this reason.
    Block(String),
    /// Has the host ask the person, with this reason.
    Ask(String),
    /// Goes on with the turn that was about to end, with `context`.
    Continue,
}

impl Call for Hook {
    const VERB: &'static str = "hook";
    type Reply = Answer;

    fn lease(reply: &Answer) -> Option<Lease> {
        reply.lease.clone()
    }
}
