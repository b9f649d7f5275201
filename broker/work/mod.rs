//! What agents have done to their repositories, and passing that on.
//!
//! Git runs only off the store's thread, and never for a tool call that left HEAD alone.

pub mod changes;
pub mod commits;
mod digest;
mod git;
pub mod handoff;
mod odds;
mod reflog;
mod selection;

pub use self::digest::digest;
