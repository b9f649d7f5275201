//! What differs between hosts as seen from outside. Nothing else in the broker names one.

mod amp;
mod claude;
mod codex;
mod copilot;
mod cursor;
mod gemini;
mod opencode;

use std::path::{Path, PathBuf};

use crate::agents::Sighting;
use crate::processes::{Process, Processes};
use crate::transcripts::Reader;

pub type HostRef = &'static dyn Host;

/// A new host needs an entry here and one in the table of the `hooks` crate.
pub const ALL: &[HostRef] = &[
    &claude::Claude,
    &codex::Codex,
    &gemini::Gemini,
    &opencode::OpenCode,
    &copilot::Copilot,
    &cursor::Cursor,
    &amp::Amp,
];

pub trait Host: Sync {
    fn facts(&self) -> &'static Facts;

    fn id(&self) -> &'static str {
        self.facts().id
    }

    /// What `process` is to this host, if anything.
    fn role(&self, process: &Process) -> Option<Role>;

    /// The folder that `process` was told to work in, if that is not the one it runs in.
    fn chosen_folder<'a>(&self, _process: &'a Process) -> Option<&'a str> {
        None
    }

    /// Reads the host's own records of its sessions.
    fn finder(&self) -> Box<dyn Finder> {
        Box::new(NoRecords)
    }

    /// The file that the host keeps locked while the session `key` lives.
    fn lock(&self, _root: &Path, _key: &str) -> Option<PathBuf> {
        None
    }

    /// Whether a transcript's last words are that its conversation goes on as the session `key`.
    fn continues_as(&self, _transcript: &Path, _key: &str) -> bool {
        false
    }

    /// Whether the session in `process` was launched with Synapse as a channel.
    fn has_channel(&self, _process: &Process) -> bool {
        false
    }

    /// In bytes, the longest tool result of which the model can get all.
    fn longest_result(&self) -> usize {
        32_000
    }

    /// The tool that runs a subagent to its end, if hooks don't tell that subagent's calls from its parent's.
    fn delegating_tool(&self) -> Option<&'static str> {
        None
    }

    /// The folder with the transcripts of a session's subagents, if hooks don't name those.
    fn subagent_folder(&self, _transcript: &Path, _key: &str) -> Option<PathBuf> {
        None
    }

    /// Whether an MCP request shows that a subagent made it, by itself or by its call's id.
    fn mcp_tells_subagents(&self) -> bool {
        true
    }

    /// Whether what a hook says before a tool call reaches the model. If not, it is said after the call.
    fn hears_before_tools(&self) -> bool {
        true
    }

    /// Whether a hook says when the tool calls of one response are over.
    fn reports_batches(&self) -> bool {
        false
    }

    /// Whether a program that is no session of this host, such as its editor, runs the same hooks.
    fn lends_hooks(&self) -> bool {
        false
    }
}

pub struct Facts {
    pub id: &'static str,
    pub title: &'static str,
    /// The command that starts it.
    pub program: &'static str,
    /// The file in a folder from which it takes its instructions.
    pub instructions: &'static str,
    /// The variable that moves its configuration, and where that is under the user's home otherwise.
    pub root: (&'static str, &'static str),
    pub cap: Cap,
    pub transcript: &'static dyn Reader,
    pub waking: Waking,
    /// A hook can have it ask the person about a tool call, whatever its permission mode.
    pub has_dialog: bool,
}

impl Facts {
    /// Whether its hooks can put text before the model and hold a tool call.
    pub fn delivers(&self) -> bool {
        !matches!(self.waking, Waking::Never)
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Role {
    /// Has a person at it.
    Terminal,
    Headless,
    /// Runs the sessions of many terminals.
    Daemon,
    /// Started ahead of need by a service of the host's, whose ancestors and variables it has. It is a session
    /// once it is given work, and a person can attach to it.
    Pooled,
    /// A subcommand that is no session.
    Utility,
}

/// The most context that one hook may return before the host cuts it.
#[derive(Debug, Clone, Copy)]
pub enum Cap {
    Bytes(usize),
    Utf16(usize),
}

impl Cap {
    pub fn limit(self) -> usize {
        let (Self::Bytes(limit) | Self::Utf16(limit)) = self;
        limit
    }

    pub fn measure(self, text: &str) -> usize {
        match self {
            Self::Bytes(_) => text.len(),
            Self::Utf16(_) => text.encode_utf16().count(),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Waking {
    /// A process inside the session holds a doorbell stream.
    Stream,
    /// The host's program, with the arguments for a session's key and a notice.
    Command(fn(key: &str, notice: &str) -> Vec<String>),
    /// A plugin holds a doorbell stream. Without it, for the reason given, turns can only be prolonged.
    Plugin(&'static str),
    /// Only by prolonging a turn that is about to end.
    TurnEnd,
    /// Its hooks only report, so it has no gates, and mail waits for its inbox tool.
    Never,
}

pub trait Finder: Send {
    /// The live sessions with a person at them, under one of the host's configuration folders.
    fn find(&mut self, root: &Path, processes: &Processes) -> Vec<Sighting>;
}

struct NoRecords;

impl Finder for NoRecords {
    fn find(&mut self, _root: &Path, _processes: &Processes) -> Vec<Sighting> {
        Vec::new()
    }
}

pub fn named(id: &str) -> Option<HostRef> {
    ALL.iter().copied().find(|host| host.id() == id)
}

pub fn classify(process: &Process) -> Option<(HostRef, Role)> {
    ALL.iter().find_map(|host| Some((*host, host.role(process)?)))
}

/// Whether this process runs inside a session that was launched with Synapse as a channel.
pub fn inside_channel() -> bool {
    let processes = Processes::below(None);
    let nearest = processes.ancestors(std::process::id()).find_map(|process| Some((classify(&process)?.0, process)));
    nearest.is_some_and(|(host, process)| host.has_channel(&process))
}

fn parent(process: &Process) -> Option<Process> {
    Processes::below(None).get(process.parent)
}

/// The script that an interpreter runs, after its own options, and the script's arguments.
fn script(process: &Process) -> Option<(&str, &[String])> {
    let at = process.args.iter().skip(1).position(|arg| !arg.starts_with('-'))? + 1;
    Some((&process.args[at], &process.args[at + 1..]))
}

/// The first argument that is neither an option nor the value of one of `valued`.
fn subcommand<'a>(args: &'a [String], valued: &[&str]) -> Option<&'a str> {
    let mut args = args.iter().map(String::as_str);
    while let Some(arg) = args.next() {
        if !arg.starts_with('-') {
            return Some(arg);
        }
        if valued.contains(&arg) {
            args.next();
        }
    }
    None
}

/// For a host that is headless by an option, and no session under one of its `utilities`, which are subcommands
/// and options. Only `switches` may precede a subcommand: after another option the same word may be a folder's name.
fn role_of(args: &[String], headless: &[&str], switches: &[&str], utilities: &[&str]) -> Role {
    let first = args.iter().find(|arg| !switches.contains(&arg.as_str()));
    let mut telling = first.into_iter().chain(args.iter().filter(|arg| arg.starts_with('-')));
    if has_option(args, headless) {
        Role::Headless
    } else if telling.any(|arg| utilities.contains(&arg.as_str()))
        || has_option(args, &["-v", "--version", "-h", "--help"])
    {
        Role::Utility
    } else {
        Role::Terminal
    }
}

fn has_option(args: &[String], options: &[&str]) -> bool {
    args.iter().take_while(|arg| *arg != "--").any(|arg| options.contains(&arg.split('=').next().unwrap_or_default()))
}

/// The values that follow any of `options`, up to the next option.
fn option_values<'a>(args: &'a [String], options: &[&str]) -> Vec<&'a str> {
    let mut values = Vec::new();
    let mut taking = false;
    for arg in args {
        match arg.split_once('=').filter(|_| arg.starts_with('-')) {
            Some((option, value)) => {
                taking = false;
                values.extend(options.contains(&option).then_some(value));
            }
            None if arg.starts_with('-') => taking = options.contains(&arg.as_str()),
            None => values.extend(taking.then_some(arg.as_str())),
        }
    }
    values
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::processes::ProcessId;

    fn process(name: &str, line: &str) -> Process {
        Process {
            id: ProcessId { pid: 9, started: 9 },
            parent: 1,
            name: name.into(),
            args: shlex::split(line).unwrap(),
        }
    }

    #[test]
    fn processes_are_told_apart() {
        for (name, line, expected) in [
            ("claude", "claude --resume", Some(("claude", Role::Terminal))),
            ("2.1.358", "/opt/bin/claude 'fix the mcp server'", Some(("claude", Role::Terminal))),
            ("node", "node /lib/@anthropic-ai/claude-code/cli.js", Some(("claude", Role::Terminal))),
            ("claude", "claude --model opus -p hello", Some(("claude", Role::Headless))),
            ("claude", "claude mcp get synapse", Some(("claude", Role::Utility))),
            ("claude", "claude --name doctor", Some(("claude", Role::Terminal))),
            ("claude", "claude --add-dir src config", Some(("claude", Role::Terminal))),
            ("claude", "claude --dangerously-skip-permissions mcp list", Some(("claude", Role::Utility))),
            ("claude", "claude --chrome-native-host", Some(("claude", Role::Utility))),
            ("node", "node /usr/bin/gemini --include-directories hooks", Some(("gemini", Role::Terminal))),
            ("node", "node /usr/bin/gemini -m flash --list-sessions", Some(("gemini", Role::Utility))),
            ("MainThread", "/lib/copilot --plugin-dir docs", Some(("copilot", Role::Terminal))),
            ("codex", "codex --add-dir review", Some(("codex", Role::Terminal))),
            ("codex", "/vendor/codex resume --last", Some(("codex", Role::Terminal))),
            ("codex", "codex -p exec", Some(("codex", Role::Terminal))),
            ("codex", "codex -c a=b exec hello", Some(("codex", Role::Headless))),
            ("codex", "codex app-server --listen unix://", Some(("codex", Role::Daemon))),
            ("codex", "codex queue --thread 1 --message hi", Some(("codex", Role::Utility))),
            ("node", "node /usr/bin/codex", None),
            ("node", "node --max-old-space-size=9 /usr/bin/gemini -m mcp", Some(("gemini", Role::Terminal))),
            ("node", "node /usr/bin/gemini --prompt=hello", Some(("gemini", Role::Headless))),
            ("node", "node /usr/bin/gemini extensions list", Some(("gemini", Role::Utility))),
            ("vim", "vim gemini", None),
            ("opencode", "opencode --agent run ../api", Some(("opencode", Role::Terminal))),
            ("opencode", "/bin/opencode.exe run hello", Some(("opencode", Role::Headless))),
            ("opencode", "opencode attach http://localhost:1", Some(("opencode", Role::Utility))),
            ("MainThread", "/lib/copilot --yolo", Some(("copilot", Role::Terminal))),
            ("MainThread", "/lib/copilot -p hello", Some(("copilot", Role::Headless))),
            ("MainThread", "/lib/copilot /pkg/preloads/extension_bootstrap.mjs", None),
            ("node", "node /usr/bin/copilot", None),
            ("node", "agent --use-system-ca /u/cursor-agent/versions/1/index.js", Some(("cursor", Role::Terminal))),
            ("node", "node /u/cursor-agent/versions/1/index.js worker-server", Some(("cursor", Role::Utility))),
            ("agent", "agent", None),
            ("amp", "amp threads continue T-1", Some(("amp", Role::Terminal))),
            ("amp", "/bin/amp.exe -x hello", Some(("amp", Role::Headless))),
            ("amp", "amp threads list", Some(("amp", Role::Utility))),
            ("superset", "superset terminals list", None),
            ("vim", "vim claude", None),
        ] {
            assert_eq!(classify(&process(name, line)).map(|(host, role)| (host.id(), role)), expected, "{line}");
        }
    }

    #[test]
    fn a_channel_counts_only_if_the_flag_names_synapse() {
        for (line, expected) in [
            ("claude --dangerously-load-development-channels server:synapse", true),
            ("claude --channels server:chat server:synapse --model opus", true),
            ("claude --channels=server:chat,server:synapse", true),
            ("claude --channels server:synapse-other", false),
            ("claude --channels server:chat --name server:synapse", false),
            ("claude server:synapse", false),
        ] {
            assert_eq!(claude::Claude.has_channel(&process("claude", line)), expected, "{line}");
        }
    }
}
