//! Codex CLI. By default its terminals only show sessions that one shared daemon runs.

mod daemon;
mod threads;
mod transcript;

use std::path::{Path, PathBuf};

use super::{Cap, Facts, Finder, Host, Role, Waking, has_option, option_values, subcommand};
use crate::processes::Process;

pub struct Codex;

const LOCKS: &str = "thread-writer-locks";

const VALUED_OPTIONS: &[&str] = &[
    "-c",
    "--config",
    "--enable",
    "--disable",
    "--remote",
    "--remote-auth-token-env",
    "--env",
    "-i",
    "--image",
    "-m",
    "--model",
    "--local-provider",
    "-p",
    "--profile",
    "-s",
    "--sandbox",
    "-C",
    "--cd",
    "--add-dir",
    "-a",
    "--ask-for-approval",
];

const UTILITIES: &[&str] = &[
    "agents",
    "apply",
    "archive",
    "cloud",
    "completion",
    "debug",
    "delete",
    "doctor",
    "exec-server",
    "features",
    "help",
    "login",
    "logout",
    "mcp",
    "mcp-server",
    "migrate-nfs-db",
    "migrate-rollouts",
    "plugin",
    "queue",
    "remote-control",
    "sandbox",
    "unarchive",
    "update",
];

impl Host for Codex {
    fn facts(&self) -> &'static Facts {
        &Facts {
            id: "codex",
            title: "Codex",
            program: "codex",
            instructions: "AGENTS.md",
            root: ("CODEX_HOME", ".codex"),
            // It counts 2,500 tokens as about 10,000 bytes.
            cap: Cap::Bytes(9_800),
            transcript: &transcript::Transcript,
            waking: Waking::Command(|key, notice| {
                vec!["queue".into(), "--thread".into(), key.into(), "--message".into(), notice.into()]
            }),
            has_dialog: false,
        }
    }

    fn role(&self, process: &Process) -> Option<Role> {
        let args = process.running("codex")?;
        Some(match subcommand(args, VALUED_OPTIONS) {
            Some("app-server") => Role::Daemon,
            Some("exec" | "e" | "review") => Role::Headless,
            Some(command) if UTILITIES.contains(&command) => Role::Utility,
            _ if has_option(args, &["-V", "--version", "-h", "--help", "--remote", "--cloud"]) => Role::Utility,
            _ => Role::Terminal,
        })
    }

    fn chosen_folder<'a>(&self, process: &'a Process) -> Option<&'a str> {
        option_values(&process.args, &["-C", "--cd"]).first().copied()
    }

    fn finder(&self) -> Box<dyn Finder> {
        Box::new(threads::Threads::default())
    }

    fn lock(&self, root: &Path, key: &str) -> Option<PathBuf> {
        Some(root.join(LOCKS).join(format!("{key}.lock")))
    }
}
