//! All that runs inside, or is installed into, a host.
//!
//! [`hook`] runs one hook event, [`setup`] wires Synapse in and takes it out, and [`doctor`] tries
//! the wiring. Each host's folder only translates: what to do is the broker's decision.

pub mod amp;
mod blocks;
pub mod claude;
pub mod codex;
pub mod copilot;
pub mod cursor;
pub mod doctor;
pub mod gemini;
pub mod hook;
mod host;
pub mod opencode;
mod payload;
mod plugin;
pub mod setup;
mod superset;
mod tools;

pub use blocks::Block;
pub use claude::{band, statusline};
pub use host::{AllHosts, installers};
pub use payload::Text;
pub use tools::Tools;

/// A new host needs an entry here and one in the broker's table.
const HOSTS: &[&dyn host::Host] = &[
    &claude::Claude,
    &codex::Codex,
    &gemini::Gemini,
    &opencode::OpenCode,
    &copilot::Copilot,
    &cursor::Cursor,
    &amp::Amp,
];

/// Programs that run hosts in their own terminals. Each gives its label if the environment is one of those.
const WORKSPACE_MANAGERS: &[fn(&synapse_client::Env) -> Option<&'static str>] = &[superset::label];
