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
mod superset;

pub use claude::statusline;
pub use host::{AllHosts, installers};

/// A new host needs an entry here and one in the broker's table.
const HOSTS: &[&dyn host::Host] = &[&claude::Claude, &codex::Codex];

/// Programs that run hosts in their own terminals. Each gives its label if the environment is one of those.
const WORKSPACE_MANAGERS: &[fn(&synapse_client::Env) -> Option<&'static str>] = &[superset::label];
