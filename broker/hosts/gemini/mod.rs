//! Gemini CLI.

mod transcript;

use std::path::{Path, PathBuf};

use super::{Cap, Facts, Host, Role, Waking, parent, role_of};
use crate::processes::Process;

pub struct Gemini;

#[rustfmt::skip]
const UTILITIES: &[&str] = &[
    "mcp", "extensions", "extension", "skills", "skill", "hooks", "hook", "gemma",
    "-l", "--list-extensions", "--list-sessions", "--delete-session",
];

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
        Some(role_of(
            args,
            &["-p", "--prompt", "--acp", "--experimental-acp"],
            &["-d", "--debug", "-y", "--yolo"],
            UTILITIES,
        ))
    }

    fn delegating_tool(&self) -> Option<&'static str> {
        Some("invoke_agent")
    }

    fn subagent_folder(&self, transcript: &Path, key: &str) -> Option<PathBuf> {
        Some(transcript.with_file_name(key))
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
