//! Cursor Agent.

mod transcript;

use super::{Cap, Facts, Host, Role, Waking, option_values};
use crate::processes::Process;

pub struct Cursor;

/// `worker-server` outlives the session that started it.
const UTILITIES: &[&str] =
    &["about", "create-chat", "login", "logout", "ls", "mcp", "models", "status", "update", "whoami", "worker-server"];

impl Host for Cursor {
    fn facts(&self) -> &'static Facts {
        &Facts {
            id: "cursor",
            title: "Cursor Agent",
            program: "cursor-agent",
            instructions: "AGENTS.md",
            root: ("CURSOR_CONFIG_DIR", ".cursor"),
            cap: Cap::Utf16(10_000),
            transcript: &transcript::Transcript,
            waking: Waking::Never,
            has_dialog: false,
        }
    }

    /// By its script alone: its launchers give the process their own names, and one of those is `agent`.
    fn role(&self, process: &Process) -> Option<Role> {
        let (_, args) = super::script(process)
            .filter(|(script, _)| script.contains("/cursor-agent/versions/") && script.ends_with("/index.js"))?;
        Some(super::role_of(args, &["-p", "--print"], &["-f", "--force"], UTILITIES))
    }

    fn chosen_folder<'a>(&self, process: &'a Process) -> Option<&'a str> {
        option_values(&process.args, &["--workspace"]).first().copied()
    }

    fn lends_hooks(&self) -> bool {
        true
    }
}
