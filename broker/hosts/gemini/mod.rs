//! Gemini CLI.

mod transcript;

use super::{Cap, Facts, Host, Role, Waking, has_option, parent, subcommand};
use crate::processes::Process;

pub struct Gemini;

const VALUED_OPTIONS: &[&str] =
    &["-m", "--model", "-i", "--prompt-interactive", "-r", "--resume", "-e", "--extensions"];
const UTILITIES: &[&str] = &["mcp", "extensions", "extension", "skills", "skill", "hooks", "hook", "gemma"];
const REPORTS: &[&str] =
    &["-v", "--version", "-h", "--help", "-l", "--list-extensions", "--list-sessions", "--delete-session"];

impl Host for Gemini {
    fn facts(&self) -> &'static Facts {
        &Facts {
            id: "gemini",
            title: "Gemini CLI",
            program: "gemini",
            instructions: "GEMINI.md",
            root: ("GEMINI_CLI_HOME", ""),
            // It cuts nothing, so this only keeps a prompt from being swamped.
            cap: Cap::Utf16(10_000),
            transcript: &transcript::Transcript,
            waking: Waking::TurnEnd,
            has_dialog: true,
        }
    }

    fn role(&self, process: &Process) -> Option<Role> {
        let args = arguments(process)?;
        // It starts a copy of itself to do the work, and again on a restart. The first one is the session.
        if parent(process).is_some_and(|parent| arguments(&parent) == Some(args)) {
            return None;
        }
        Some(if has_option(args, &["-p", "--prompt", "--acp", "--experimental-acp"]) {
            Role::Headless
        } else if has_option(args, REPORTS)
            || subcommand(args, VALUED_OPTIONS).is_some_and(|command| UTILITIES.contains(&command))
        {
            Role::Utility
        } else {
            Role::Terminal
        })
    }

    fn delegating_tool(&self) -> Option<&'static str> {
        Some("invoke_agent")
    }

    fn hears_before_tools(&self) -> bool {
        false
    }

    fn mcp_tells_subagents(&self) -> bool {
        false
    }
}

fn arguments(process: &Process) -> Option<&[String]> {
    let (script, args) = process.running("node").and(super::script(process))?;
    let is_gemini = script.rsplit('/').next() == Some("gemini")
        || script.ends_with("/gemini-cli/bundle/gemini.js")
        || script.ends_with("/gemini-cli/dist/index.js");
    is_gemini.then_some(args)
}
