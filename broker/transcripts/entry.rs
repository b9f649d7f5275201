//! One thing said or done, in the form in which another agent may see it.

use jiff::Timestamp;
pub use synapse_client::wire::{Entry, EntryKind as Kind};

use crate::secrets;

const TEXT_LIMIT: usize = 16_000;
const COMMAND_LIMIT: usize = 200;
/// Set aside for the mark that says how much was cut.
const MARK_ROOM: usize = 32;

/// Masking comes first, because a credential that was cut no longer has its shape.
/// An edit becomes its paths and a command its text, each on one line.
pub fn entry(kind: Kind, text: &str, at: Option<Timestamp>) -> Entry {
    let text = secrets::mask(text.trim());
    let text = match kind {
        Kind::Prompt | Kind::Reply => cut(&text, TEXT_LIMIT),
        Kind::Edit => cut(&one_line(&text), TEXT_LIMIT),
        Kind::Command => cut(&one_line(&text), COMMAND_LIMIT),
    };
    Entry { kind, text, at }
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// At most `limit` characters, with a mark that says how many more there were.
pub fn cut(text: &str, limit: usize) -> String {
    let length = text.chars().count();
    if length <= limit {
        return text.to_owned();
    }
    let kept = limit.saturating_sub(MARK_ROOM);
    format!("{}… [{} more chars]", text.chars().take(kept).collect::<String>(), length - kept)
}
