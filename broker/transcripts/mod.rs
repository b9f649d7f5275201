//! Reads the JSONL transcripts that hosts keep, from the end or from a cursor, never whole.
//!
//! A host supplies a [`Format`], which says what one line means. Every call here is synchronous,
//! holds at most one line in memory and passes over at most [`SCAN_LIMIT`] bytes.

mod entry;
mod format;
mod history;
mod lines;
mod meter;
#[cfg(test)]
mod tests;
mod turns;

pub use entry::{Entry, Kind, cut};
pub use format::{Format, Origin, Record, Turn, Usage, contains};
pub use history::{Cursor, page, since, understood};
pub use lines::mentions;
pub use meter::Meter;
pub use turns::{origins, start_of_prompt, turn_ended};

/// The most that one call passes over. Ordinary calls stop within a few hundred kilobytes; this
/// leaves room to get past tool output of many megabytes.
const SCAN_LIMIT: u64 = 64 << 20;
