//! Reads the transcripts that hosts keep, from the end or from a cursor, never whole.
//!
//! The broker asks a host's [`Reader`]. A host that writes JSONL gets one by supplying a [`Format`],
//! which says what one line means. Every call on such a file is synchronous,
//! holds at most one line in memory and passes over at most [`SCAN_LIMIT`] bytes.

mod bases;
mod entry;
mod format;
pub mod forwarded;
mod history;
mod lines;
mod meter;
mod reader;
#[cfg(test)]
mod tests;
mod turns;

pub use bases::Base;
pub use entry::{Entry, Kind, cut, entry, standing_prompts};
pub use format::{Exchange, Format, Origin, Record, Replay, Retraction, Turn, Usage, contains};
pub use history::{Cursor, Page, Recent};
#[cfg(test)]
pub use history::{page, since, understood};
pub use lines::{first_line, mentions};
pub use meter::Meter;
pub use reader::Reader;
#[cfg(test)]
pub use turns::{origins, turn_ended};

/// The most that one call passes over. Ordinary calls stop within a few hundred kilobytes; this
/// leaves room to get past tool output of many megabytes.
const SCAN_LIMIT: u64 = 64 << 20;
