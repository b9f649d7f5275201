//! Claude Code.

mod registry;
mod transcript;

use std::path::Path;

use super::{Cap, Facts, Finder, Host, Role, Waking, option_values, parent, role_of};
use crate::processes::Process;
use crate::transcripts;

pub struct Claude;

/// In bytes. Some bookkeeping may follow them.
const LAST_WORDS: u64 = 256 << 10;

const UTILITIES: &[&str] = &[
    "--chrome-native-host",
    "accept-program",
    "agents",
    "attach",
    "auth",
    "auto-mode",
    "config",
    "daemon",
    "doctor",
    "gateway",
    "import",
    "install",
    "kill",
    "logs",
    "mcp",
    "plugin",
    "plugins",
    "purge",
    "respawn",
    "rm",
    "setup-token",
    "stop",
    "ultrareview",
    "update",
    "upgrade",
];

impl Host for Claude {
    fn facts(&self) -> &'static Facts {
        &Facts {
            id: "claude",
            title: "Claude Code",
            program: "claude",
            instructions: "CLAUDE.md",
            root: ("CLAUDE_CONFIG_DIR", ".claude"),
            cap: Cap::Utf16(10_000),
            transcript: &transcript::Transcript,
            waking: Waking::Stream,
            has_dialog: true,
        }
    }

    fn role(&self, process: &Process) -> Option<Role> {
        // Its background service gives its processes titles such as `claude bg-spare`.
        let hosts_a_job = |process: &Process| process.args.iter().take(2).any(|arg| arg.ends_with("bg-pty-host"));
        let is_titled = process.args.first().is_some_and(|title| title.starts_with("claude "));
        if is_titled || process.running("claude").is_some() {
            if hosts_a_job(process) {
                return Some(Role::Utility);
            } else if parent(process).is_some_and(|parent| hosts_a_job(&parent)) {
                return Some(Role::Pooled);
            }
        }
        let under_node = || process.args.get(1).filter(|script| script.ends_with("@anthropic-ai/claude-code/cli.js"));
        let args = process.running("claude").or_else(|| under_node().map(|_| &process.args[2..]))?;
        Some(role_of(args, &["-p", "--print"], &["--verbose", "--dangerously-skip-permissions"], UTILITIES))
    }

    fn continues_as(&self, transcript: &Path, key: &str) -> bool {
        let from = transcript.metadata().map_or(0, |file| file.len().saturating_sub(LAST_WORDS));
        transcripts::mentions(transcript, from, &format!(r#""continuedInSessionId":"{key}""#)).unwrap_or(false)
    }

    fn finder(&self) -> Box<dyn Finder> {
        Box::new(registry::Registry::default())
    }

    /// It saves a long one to a file, and gives the model the path.
    fn longest_result(&self) -> usize {
        usize::MAX
    }

    fn reports_batches(&self) -> bool {
        true
    }

    fn has_channel(&self, process: &Process) -> bool {
        let named = option_values(&process.args, &["--channels", "--dangerously-load-development-channels"]);
        named.iter().flat_map(|value| value.split([',', ' '])).any(|channel| channel == "server:synapse")
    }
}
