//! All that runs inside, or is installed into, a host.
//!
//! [`hook`] runs one hook event, [`setup`] wires Synapse in and takes it out, and [`doctor`] tries
//! the wiring. Each host's folder only translates: what to do is the broker's decision.

pub mod claude;
pub mod codex;
pub mod doctor;
pub mod hook;
mod host;
mod payload;
pub mod setup;

pub use claude::{band, statusline};
pub use host::{AllHosts, installers};

/// A new host needs an entry here and one in the broker's table.
const HOSTS: &[&dyn host::Host] = &[&claude::Claude, &codex::Codex];
