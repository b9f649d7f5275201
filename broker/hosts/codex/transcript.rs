//! Codex's rollouts. A current one is read through its `item_completed` events, because its
//! `response_item` records repeat them and add injected text. A legacy one has events for messages
//! only, so its commands and edits come from the model's tool calls.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use jiff::Timestamp;
use regex::bytes::Regex;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use crate::transcripts::{Base, Format, Kind, Origin, Record, Turn, Usage, contains};

#[path = "transcript_base.rs"]
mod base;

/// A record's own fields come before its payload, within this many bytes.
const HEAD: usize = 160;
const PATCH_HEADERS: [&str; 4] = ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];

/// The string literal that a code-mode script passes as a command, or that holds a patch.
static SCRIPT_LITERAL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r#"(?sx-u)
        \bcmd["']?\s*:\s*(?<command> "(?:[^"\\]|\\.)*" | '(?:[^'\\]|\\.)*' | `(?:[^`\\]|\\.)*` )
        | "\*\*\*\ Begin\ Patch(?:[^"\\]|\\.)*" | `\*\*\*\ Begin\ Patch(?:[^`\\]|\\.)*`"#,
    )
    .expect("the pattern is valid")
});

pub struct Transcript;

impl Format for Transcript {
    fn record(&self, line: &[u8]) -> Option<Record> {
        let head = &line[..line.len().min(HEAD)];
        let repeats_an_item = contains(head, "\"ordinal\"") && contains(head, "\"response_item\"");
        if repeats_an_item || contains(head, "\"token_count\"") {
            return None;
        }
        if contains(line, "\"event_msg\"") {
            let line: Line<Event> = serde_json::from_slice(line).ok()?;
            line.payload.record(line.timestamp).filter(|_| line.r#type == "event_msg")
        } else if contains(line, "_call\"") {
            let line: Line<Call> = serde_json::from_slice(line).ok()?;
            let legacy = line.r#type == "response_item" && line.ordinal.is_none();
            Some(Record { at: line.timestamp, turn: Turn::Working, said: legacy.then_some(line.payload)?.said()? })
        } else {
            None
        }
    }

    fn base(&self, path: &Path) -> Option<Base> {
        base::of(path)
    }

    fn usage(&self, line: &[u8]) -> Option<Usage> {
        if !contains(line, "\"token_usage_record\"") {
            return None;
        }
        let line: Line<Response> = serde_json::from_slice(line).ok()?;
        let tokens = line.payload.usage;
        let cache_reads = tokens.cached_input_tokens.unwrap_or(0);
        // The input count includes what was read from the cache and what was written to it.
        let fresh = tokens.input_tokens.saturating_sub(cache_reads).saturating_add(tokens.output_tokens);
        Some(Usage { at: line.timestamp, response: line.payload.response_id, fresh, cache_reads })
    }
}

#[derive(Deserialize)]
struct Line<'a, Payload> {
    r#type: &'a str,
    timestamp: Option<Timestamp>,
    /// Absent from legacy rollouts.
    ordinal: Option<IgnoredAny>,
    payload: Payload,
}

#[derive(Deserialize)]
struct Response {
    response_id: Option<String>,
    usage: Tokens,
}

#[derive(Deserialize)]
struct Tokens {
    input_tokens: u64,
    cached_input_tokens: Option<u64>,
    output_tokens: u64,
}

#[derive(Deserialize)]
struct Event<'a> {
    r#type: &'a str,
    turn_attribution: Option<Attribution<'a>>,
    item: Option<Item<'a>>,
    message: Option<String>,
}

#[derive(Deserialize)]
struct Attribution<'a> {
    turn_trigger: Option<&'a str>,
}

#[derive(Deserialize)]
struct Item<'a> {
    r#type: &'a str,
    status: Option<&'a str>,
    content: Option<&'a RawValue>,
    command: Option<Command>,
    changes: Option<BTreeMap<String, IgnoredAny>>,
}

#[derive(Deserialize)]
struct Part {
    text: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Command {
    Script(String),
    Words(Vec<String>),
}

#[derive(Deserialize)]
struct Call<'a> {
    r#type: &'a str,
    name: Option<&'a str>,
    /// JSON, inside a string.
    arguments: Option<String>,
    input: Option<String>,
    action: Option<Arguments>,
}

#[derive(Deserialize)]
struct Arguments {
    #[serde(alias = "cmd", alias = "input")]
    command: Command,
}

impl Event<'_> {
    fn record(self, at: Option<Timestamp>) -> Option<Record> {
        match self.r#type {
            "item_completed" => self.item?.record(at),
            "user_message" => Some(prompt(at, self.message?)),
            "agent_message" => Some(Record { at, turn: Turn::Working, said: vec![(Kind::Reply, self.message?)] }),
            "task_started" | "turn_started" => {
                let origin = match self.turn_attribution.and_then(|attribution| attribution.turn_trigger) {
                    None | Some("user" | "exec") => Origin::Person,
                    Some(_) => Origin::Machine,
                };
                Some(Record::silent(at, Turn::Opened(origin)))
            }
            "task_complete" | "turn_complete" | "turn_aborted" => Some(Record::silent(at, Turn::Ended)),
            _ => None,
        }
    }
}

impl Item<'_> {
    fn record(self, at: Option<Timestamp>) -> Option<Record> {
        let text = || {
            let parts: Vec<Part> = serde_json::from_str(self.content?.get()).ok()?;
            Some(parts.into_iter().filter_map(|part| part.text).collect::<Vec<_>>().join("\n"))
        };
        let said = match (self.r#type, self.status) {
            ("UserMessage", _) => return Some(prompt(at, text()?)),
            ("AgentMessage", _) => vec![(Kind::Reply, text()?)],
            ("CommandExecution" | "FileChange", Some("declined")) | ("FileChange", Some("failed")) => Vec::new(),
            ("CommandExecution", _) => vec![self.command?.said()],
            ("FileChange", _) => vec![(Kind::Edit, self.changes?.into_keys().collect::<Vec<_>>().join(", "))],
            ("Reasoning" | "McpToolCall" | "FunctionCallOutput" | "HookPrompt", _) => Vec::new(),
            // Compaction, for one, may come between a turn's start and its prompt.
            _ => return None,
        };
        // A command left running completes after its turn has, and so says nothing of the turn.
        let turn = if self.r#type == "CommandExecution" { Turn::Aside } else { Turn::Working };
        Some(Record { at, turn, said })
    }
}

impl Call<'_> {
    fn said(self) -> Option<Vec<(Kind, String)>> {
        let arguments = match (self.r#type, self.name) {
            ("custom_tool_call", Some("exec")) => return Some(script_calls(&self.input?)),
            ("custom_tool_call", Some("apply_patch")) => return Some(vec![edit(&self.input?)]),
            ("function_call", Some("shell" | "shell_command" | "exec_command" | "apply_patch")) => {
                serde_json::from_str(&self.arguments?).ok()?
            }
            ("local_shell_call", _) => self.action?,
            _ => return None,
        };
        Some(vec![arguments.command.said()])
    }
}

impl Command {
    fn said(self) -> (Kind, String) {
        let script = match self {
            Command::Script(script) => script,
            Command::Words(words) => match words.as_slice() {
                [shell, flag, script] if shell.ends_with("sh") && matches!(flag.as_str(), "-c" | "-lc") => {
                    script.clone()
                }
                _ => words.join(" "),
            },
        };
        let is_patch = script.starts_with("apply_patch") || script.starts_with("*** Begin Patch");
        if is_patch { edit(&script) } else { (Kind::Command, script) }
    }
}

/// Typed and queued text look the same, so the origin is left to the turn's opening.
fn prompt(at: Option<Timestamp>, text: String) -> Record {
    if text.starts_with("<hook_prompt") { Record::silent(at, Turn::Working) } else { Record::prompt(at, None, text) }
}

fn edit(patch: &str) -> (Kind, String) {
    let paths = patch.lines().filter_map(|line| PATCH_HEADERS.iter().find_map(|header| line.strip_prefix(header)));
    (Kind::Edit, paths.collect::<Vec<_>>().join(", "))
}

/// The commands and patches that a code-mode script spells out. Those that it computes are missed.
fn script_calls(script: &str) -> Vec<(Kind, String)> {
    let calls = SCRIPT_LITERAL.captures_iter(script.as_bytes()).map(|captures| {
        let literal = &script[captures.name("command").unwrap_or(captures.get_match()).range()];
        // JavaScript has more ways to quote than JSON. Those are shown as they were written.
        let text = serde_json::from_str(literal).unwrap_or_else(|_| literal[1..literal.len() - 1].to_owned());
        Command::Script(text).said()
    });
    calls.collect()
}

#[cfg(test)]
#[path = "transcript_tests.rs"]
mod tests;
