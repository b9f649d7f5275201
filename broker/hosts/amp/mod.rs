//! Amp. A terminal is one agent, whose conversation is the thread that was last prompted in it.

use super::{Cap, Facts, Host, Role, Waking, has_option, parent, subcommand};
use crate::processes::Process;
use crate::transcripts::forwarded::Forwarded;

pub struct Amp;

const VALUED_OPTIONS: &[&str] =
    &["-m", "--mode", "--settings-file", "--mcp-config", "--log-level", "--log-file", "--visibility"];

impl Host for Amp {
    fn facts(&self) -> &'static Facts {
        &Facts {
            id: "amp",
            title: "Amp",
            program: "amp",
            instructions: "AGENTS.md",
            root: ("XDG_CONFIG_HOME", ".config"),
            cap: Cap::Utf16(10_000),
            transcript: &Forwarded,
            waking: Waking::Never,
            has_dialog: false,
        }
    }

    fn role(&self, process: &Process) -> Option<Role> {
        let args = process.running("amp")?;
        if has_option(args, &["-x", "--execute", "--no-tui"]) {
            return Some(Role::Headless);
        }
        // Plugins run in copies of the program.
        if parent(process).is_some_and(|parent| parent.running("amp").is_some()) {
            return None;
        }
        Some(match subcommand(args, VALUED_OPTIONS) {
            _ if has_option(args, &["-V", "--version", "-h", "--help"]) => Role::Utility,
            Some("threads" | "t") if has_option(args, &["continue", "c"]) => Role::Terminal,
            None | Some("last") => Role::Terminal,
            Some(_) => Role::Utility,
        })
    }
}
