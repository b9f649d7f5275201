//! The dialect of hook input and output that several hosts share: `hook_event_name` in,
//! `hookSpecificOutput` out.

use std::fmt;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Deserializer, de};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use synapse_client::Env;
use synapse_client::wire::{
    Action, Answer, Hook, Mark, Moment, Prompt, Start, Tool, Verdict, WAKE_PREFIX, wake_ticket,
};

use crate::host::Event;
use crate::tools::{self, Tools};

/// Follows the wake prefix in a prompt that prolongs a turn.
const CONTINUED: &str = "(this turn goes on)\n";

/// Only these fields are built. The rest, such as a tool response of many megabytes, is skipped over.
#[derive(Default, Deserialize)]
pub struct Payload<'a> {
    pub hook_event_name: Option<String>,
    pub session_id: Option<String>,
    pub session_title: Option<Text>,
    pub transcript_path: Option<String>,
    pub cwd: Option<Text>,
    pub source: Option<String>,
    pub reason: Option<Text>,
    pub prompt: Option<Text>,
    pub agent_id: Option<String>,
    pub agent_transcript_path: Option<String>,
    pub tool_name: Option<String>,
    pub tool_use_id: Option<String>,
    #[serde(borrow)]
    pub tool_input: Option<&'a RawValue>,
    pub mcp_context: Option<McpContext>,
    /// The folder in which the tool call runs, from `cwd`.
    #[serde(skip)]
    pub tool_folder: Option<String>,
    /// Set by another host that runs this host's hooks as well as its own.
    pub cursor_version: Option<de::IgnoredAny>,
}

#[derive(Deserialize)]
pub struct McpContext {
    pub server_name: String,
    pub tool_name: String,
}

/// A string that may hold half of a surrogate pair, as JavaScript writes after cutting one.
#[derive(Default)]
pub struct Text(pub String);

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Lossy;
        impl de::Visitor<'_> for Lossy {
            type Value = Text;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a string")
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Text, E> {
                Ok(Text(String::from_utf8_lossy(bytes).into_owned()))
            }
        }
        deserializer.deserialize_bytes(Lossy)
    }
}

#[derive(Default, Deserialize)]
pub struct ToolInput {
    pub command: Option<Text>,
    #[serde(alias = "notebook_path")]
    pub file_path: Option<Text>,
    /// Where a search looks.
    pub path: Option<Text>,
}

pub fn parse<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T> {
    serde_json::from_slice(bytes).context("the hook's input is not what the host should send")
}

impl<'a> Payload<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        parse(bytes)
    }

    pub fn name<'s>(&'s self, given: Option<&'s str>) -> &'s str {
        self.hook_event_name.as_deref().or(given).unwrap_or_default()
    }

    pub fn prompt(&self) -> &str {
        self.prompt.as_ref().map_or("", |prompt| &prompt.0)
    }

    pub fn start(&self) -> Start {
        match self.source.as_deref() {
            Some("resume") => Start::Resume,
            Some("fork") => Start::Fork,
            Some("clear") => Start::Cleared,
            Some("compact") => Start::Compacted,
            _ => Start::New,
        }
    }

    pub fn arguments(&self) -> &'a str {
        self.tool_input.map_or("{}", RawValue::get)
    }

    /// For a host whose own tools are all in a table.
    pub fn listed_tool(&mut self, tools: &Tools) -> Tool {
        let name = self.tool_name.clone().unwrap_or_default();
        let action = tools.action(&name, self.arguments());
        if matches!(action, Action::Command { .. }) {
            self.tool_folder = tools.folder(self.arguments());
        }
        Tool { name, action }
    }

    /// `builtin` says what one of the host's own tools does; any other with a `command` runs a shell.
    pub fn tool(&self, builtin: impl FnOnce(&str, &ToolInput) -> Option<Action>) -> Tool {
        let name = self.tool_name.clone().unwrap_or_default();
        let arguments = self.arguments();
        let action = match tools::mcp(&name, arguments) {
            Some(action) => action,
            None => {
                // Input of another shape belongs to a tool that neither runs a command nor names a file.
                let input: ToolInput = serde_json::from_str(arguments).unwrap_or_default();
                builtin(&name, &input)
                    .or_else(|| input.command.map(|command| Action::Command { command: command.0 }))
                    .unwrap_or_else(|| Action::Other { tool: name.clone() })
            }
        };
        Tool { name, action }
    }

    /// `mark` is what the environment says of the session; the payload is more recent.
    pub fn event(self, given: Option<&str>, mark: Mark, moment: Moment, env: &Env) -> Result<Event> {
        let name = self.name(given).to_owned();
        let cwd = self.cwd.map(|cwd| cwd.0);
        let session = Mark {
            session: Some(self.session_id.filter(|id| !id.is_empty()).context("the hook's input has no session_id")?),
            folder: mark.folder.or_else(|| cwd.clone()),
            call: self.tool_use_id,
            subagent: self.agent_id.is_some(),
            fresh: true,
            ..mark
        };
        let within = |folder| Path::new(cwd.as_deref().unwrap_or("/")).join(folder).to_string_lossy().into_owned();
        let cwd = self.tool_folder.map(within).or(cwd);
        let digest = |input: &RawValue| BuildHasherDefault::<DefaultHasher>::new().hash_one(input.get());
        let hook = Hook {
            input: self.tool_input.filter(|_| matches!(moment, Moment::BeforeTool(_))).map(digest),
            session,
            moment,
            cwd,
            transcript: self.transcript_path,
            subagent_transcript: self.agent_transcript_path,
            budget: env.var("SYNAPSE_BUDGET").map(str::to_owned),
        };
        Ok(Event { name, hook })
    }
}

pub fn typed_or_rung(prompt: &str) -> Prompt {
    wake_ticket(prompt).map_or(Prompt::Person, |ticket| Prompt::Wake { ticket: ticket.into() })
}

/// For hosts that prolong a turn with a prompt which neither their hooks nor their transcripts tell from the person's.
pub fn continuation(context: Option<String>) -> String {
    format!("{WAKE_PREFIX}{CONTINUED}{}", context.unwrap_or_default())
}

pub fn is_continuation(prompt: &str) -> bool {
    prompt.strip_prefix(WAKE_PREFIX).is_some_and(|rest| rest.starts_with(CONTINUED.trim_end()))
}

pub fn sample_prompt(session: &str) -> Value {
    json!({"hook_event_name": "UserPromptSubmit", "session_id": session, "cwd": "/", "prompt": ""})
}

/// Holds no field beyond those that the event takes, since one unknown field can void the whole output.
pub fn render(event: &Event, answer: Answer) -> Option<String> {
    let mut output = Map::new();
    let mut specific = Map::new();
    let mut decide = |decision: &str, reason: String| {
        specific.insert("permissionDecision".into(), decision.into());
        specific.insert("permissionDecisionReason".into(), reason.into());
    };
    match (answer.verdict, &event.hook.moment) {
        (Some(Verdict::Block(reason)), Moment::BeforeTool(_)) => decide("deny", reason),
        (Some(Verdict::Ask(reason)), _) => decide("ask", reason),
        (Some(Verdict::Block(reason)), _) => {
            output.extend([("decision".into(), "block".into()), ("reason".into(), reason.into())])
        }
        (Some(Verdict::Continue) | None, _) => {}
    }
    specific.extend(answer.context.map(|context| ("additionalContext".into(), context.into())));
    output.extend(answer.line.map(|line| ("systemMessage".into(), line.into())));
    if !specific.is_empty() {
        specific.insert("hookEventName".into(), event.name.clone().into());
        output.insert("hookSpecificOutput".into(), specific.into());
    }
    (!output.is_empty()).then(|| Value::from(output).to_string())
}
