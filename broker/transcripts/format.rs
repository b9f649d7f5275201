//! What a host must say about one line of its transcript.

use std::path::Path;

use jiff::Timestamp;
use synapse_client::wire::WAKE_PREFIX;

use super::{Base, Kind};

/// A host's transcript format. Lines come singly and in any order, and need not be valid JSON or
/// UTF-8. Most are of no interest, so rule them out with [`contains`] before parsing.
pub trait Format: Sync {
    /// What the line adds to the conversation.
    fn record(&self, line: &[u8]) -> Option<Record>;

    /// What the line says that a response cost.
    fn usage(&self, line: &[u8]) -> Option<Usage>;

    /// For a log in which later lines revise earlier ones. Entries then come from this, not from `record`.
    fn replay(&self) -> Option<Box<dyn Replay>> {
        None
    }

    /// For a host that records a tool call before its outcome: the call's id, if the line says that it didn't go through.
    fn failed_call(&self, _line: &[u8]) -> Option<(String, Option<Timestamp>)> {
        None
    }

    /// For a host that goes on in a new file without copying the old: what the file at `path` continues.
    fn base(&self, _path: &Path) -> Option<Base> {
        None
    }

    /// For a host that keeps what was rewound: the id of the record that the prompt in the line follows, which is
    /// empty at the start of a conversation. A prompt replaces an earlier one that has the same parent.
    fn parent_of_prompt(&self, _line: &[u8]) -> Option<String> {
        None
    }

    /// Whether the line is the record that [`Self::parent_of_prompt`] calls `id`.
    fn has_id(&self, _line: &[u8], _id: &str) -> bool {
        false
    }

    /// For a host that keeps a prompt which it dropped unanswered: the part that the line has in a call to the model.
    fn exchange(&self, _line: &[u8]) -> Option<Exchange> {
        None
    }

    fn retraction(&self) -> Retraction {
        Retraction::Never
    }
}

pub enum Exchange {
    Request,
    /// Also one that the host made up.
    Answer,
}

/// How a transcript shows that a turn which the person stopped has left the conversation.
pub enum Retraction {
    Never,
    /// Nothing follows its prompt, not even word of the interruption.
    Unanswered,
    /// Its records are removed.
    Erased,
}

/// Is given every line from the end of the file backwards.
pub trait Replay {
    /// What the line adds to the conversation, as the lines after it have left it.
    fn record(&mut self, line: &[u8]) -> Option<Record>;
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Origin {
    Person,
    Machine,
}

/// Where a record leaves the turn.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Turn {
    /// A turn began. Its prompt, if it has one, is the next record.
    Opened(Origin),
    /// A prompt arrived, to begin a turn or join one. Without an origin, it has that of an `Opened`
    /// directly before it, and is otherwise the person's.
    Prompted(Option<Origin>),
    Working,
    /// Something that may be recorded during a turn or after it.
    Aside,
    /// The turn completed, was aborted or failed.
    Ended,
}

#[derive(Debug)]
pub struct Record {
    pub at: Option<Timestamp>,
    pub turn: Turn,
    /// Oldest first, neither masked nor cut.
    pub said: Vec<(Kind, String)>,
}

impl Record {
    /// A record that only tells how the turn stands.
    pub fn silent(at: Option<Timestamp>, turn: Turn) -> Record {
        Record { at, turn, said: Vec::new() }
    }

    /// A prompt. A wake notice is a machine's, whoever the host takes it to be from.
    pub fn prompt(at: Option<Timestamp>, origin: Option<Origin>, text: String) -> Record {
        if origin == Some(Origin::Machine) || text.trim_start().starts_with(WAKE_PREFIX) {
            return Record::silent(at, Turn::Prompted(Some(Origin::Machine)));
        }
        Record { at, turn: Turn::Prompted(origin), said: vec![(Kind::Prompt, text)] }
    }
}

/// The cost of one response. Several lines may report the same response, with growing counts.
#[derive(PartialEq, Debug)]
pub struct Usage {
    pub at: Option<Timestamp>,
    pub response: Option<String>,
    /// Input, output and cache writes.
    pub fresh: u64,
    pub cache_reads: u64,
}

/// A test far cheaper than parsing. Quotes inside JSON strings are escaped, so a needle in quotes
/// finds keys and whole values, and not talk about them.
pub fn contains(line: &[u8], needle: &str) -> bool {
    memchr::memmem::find(line, needle.as_bytes()).is_some()
}
