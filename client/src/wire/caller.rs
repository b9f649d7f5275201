//! The evidence from which the broker decides who is calling.

use serde::{Deserialize, Serialize};

/// The header that carries a [`Caller`] as JSON, percent-encoded where a header needs it.
pub const CALLER_HEADER: &str = "synapse-caller";

/// The name under which the person sends and receives.
pub const OPERATOR: &str = "operator";

/// Which token a request carries.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Agent,
    Operator,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Caller {
    pub pid: Option<u32>,
    pub cwd: Option<String>,
    /// `SYNAPSE_AGENT`: who to be outside any host.
    pub agent: Option<String>,
    /// `SYNAPSE_AGENT_NAME`: what a new session would like to be called.
    pub name: Option<String>,
    /// Several when hosts are nested, since the inner one inherits the outer one's variables.
    pub marks: Vec<Mark>,
    /// The workspace manager in whose terminal this runs.
    pub label: Option<String>,
    /// An MCP server, whose own folder says nothing about its agent's.
    pub mcp: bool,
}

/// What one host has left in a process's environment, or said in a request.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Mark {
    pub host: String,
    pub session: Option<String>,
    pub pid: Option<u32>,
    /// Where the session was started.
    pub folder: Option<String>,
    /// The host's own configuration folder.
    pub root: Option<String>,
    /// Sessions of the same host from inside which this one was started.
    pub launched_by: Vec<String>,
    /// The host's id for the tool call in progress.
    pub call: Option<String>,
    pub subagent: bool,
    pub headless: bool,
    /// The session id came with this very request, so it can't be a leftover.
    pub fresh: bool,
}
