//! What a tool call does, whatever the host.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Action {
    Command {
        command: String,
    },
    Edit {
        paths: Vec<PathBuf>,
    },
    Read {
        path: PathBuf,
    },
    Mcp {
        server: String,
        tool: String,
        /// JSON text.
        arguments: String,
    },
    Other {
        tool: String,
    },
}
