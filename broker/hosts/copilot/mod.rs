//! GitHub Copilot CLI.

mod locks;
mod transcript;

use super::{Cap, Facts, Finder, Host, Role, Waking, option_values};
use crate::processes::Process;

pub struct Copilot;

/// The second row is those of AWS Copilot, whose program has the same name.
#[rustfmt::skip]
const UTILITIES: &[&str] = &[
    "completion", "help", "init", "login", "logout", "mcp", "plugin", "skill", "update", "version",
    "app", "deploy", "docs", "env", "job", "pipeline", "run", "secret", "storage", "svc", "task",
];

impl Host for Copilot {
    fn facts(&self) -> &'static Facts {
        &Facts {
            id: "copilot",
            title: "Copilot CLI",
            program: "copilot",
            instructions: "AGENTS.md",
            root: ("COPILOT_HOME", ".copilot"),
            // It cuts at 10 KB, some of which may go to a remark from before the tool call.
            cap: Cap::Bytes(9_000),
            transcript: &transcript::Transcript,
            waking: Waking::Plugin("without its experimental extensions, its host takes a wake only as a turn ends"),
            has_dialog: true,
        }
    }

    fn role(&self, process: &Process) -> Option<Role> {
        // Each extension runs in another copy of the program.
        let args = process
            .running("copilot")
            .filter(|args| args.first().is_none_or(|script| !script.ends_with("/extension_bootstrap.mjs")))?;
        Some(super::role_of(
            args,
            &["-p", "--prompt", "--acp", "--headless", "--server"],
            &["--yolo", "--experimental"],
            UTILITIES,
        ))
    }

    fn chosen_folder<'a>(&self, process: &'a Process) -> Option<&'a str> {
        option_values(&process.args, &["-C"]).first().copied()
    }

    fn finder(&self) -> Box<dyn Finder> {
        Box::new(locks::Locks::default())
    }

    fn hears_before_tools(&self) -> bool {
        false
    }

    fn mcp_tells_subagents(&self) -> bool {
        false
    }
}
