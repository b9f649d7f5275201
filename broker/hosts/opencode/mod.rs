//! OpenCode. A terminal is one agent, whose conversation is the session that was last prompted in it.

mod transcript;

use super::{Cap, Facts, Host, Role, Waking, has_option, subcommand};
use crate::processes::Process;

pub struct OpenCode;

const VALUED_OPTIONS: &[&str] =
    &["-m", "--model", "-s", "--session", "--prompt", "--agent", "--port", "--hostname", "--log-level"];

const UTILITIES: &[&str] = &[
    "agent",
    "attach",
    "auth",
    "completion",
    "db",
    "debug",
    "export",
    "github",
    "import",
    "mcp",
    "models",
    "plugin",
    "pr",
    "providers",
    "session",
    "stats",
    "uninstall",
    "upgrade",
];

impl Host for OpenCode {
    fn facts(&self) -> &'static Facts {
        &Facts {
            id: "opencode",
            title: "OpenCode",
            program: "opencode",
            instructions: "AGENTS.md",
            root: ("XDG_CONFIG_HOME", ".config"),
            // It cuts nothing, so this only keeps a prompt from being swamped.
            cap: Cap::Utf16(10_000),
            transcript: &transcript::Database,
            waking: Waking::Plugin("its Synapse plugin is not connected"),
            // Its own dialog is answered by `--auto`, and by any earlier "always".
            has_dialog: false,
        }
    }

    fn role(&self, process: &Process) -> Option<Role> {
        let args = process.running("opencode")?;
        Some(match subcommand(args, VALUED_OPTIONS) {
            Some("run" | "serve" | "web" | "acp") => Role::Headless,
            Some(command) if UTILITIES.contains(&command) => Role::Utility,
            _ if has_option(args, &["-v", "--version", "-h", "--help"]) => Role::Utility,
            _ => Role::Terminal,
        })
    }

    fn reports_batches(&self) -> bool {
        true
    }

    fn hears_before_tools(&self) -> bool {
        false
    }

    fn mcp_tells_subagents(&self) -> bool {
        false
    }
}
