//! Cursor Agent. Its hooks only report: what else they can do has not been seen on the real host.

mod install;

use std::path::PathBuf;

use anyhow::Result;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use synapse_client::Env;
use synapse_client::wire::{Answer, Mark, Moment, Prompt, Start};

use crate::host::{Event, Host, blank_mark};
use crate::payload::{self, Payload, Text};
use crate::setup::Installer;
use crate::tools::Tools;

pub struct Cursor;

/// Hooks and transcripts name the same arguments differently.
pub const TOOLS: Tools = Tools {
    commands: &[("Shell", "command")],
    edits: &[
        ("Write", "file_path"),
        ("Write", "path"),
        ("StrReplace", "path"),
        ("Delete", "file_path"),
        ("Delete", "path"),
    ],
    patches: &[("ApplyPatch", "input")],
    reads: &[("Read", "file_path"), ("Read", "path")],
    folder: Some("working_directory"),
};

#[derive(Deserialize)]
struct Input<'a> {
    conversation_id: String,
    #[serde(default)]
    workspace_roots: Vec<String>,
    transcript_path: Option<String>,
    tool_name: Option<String>,
    tool_use_id: Option<String>,
    #[serde(borrow)]
    tool_input: Option<&'a RawValue>,
}

impl Host for Cursor {
    fn installer(&self) -> &'static dyn Installer {
        &install::Install
    }

    fn root(&self, env: &Env) -> (&'static str, PathBuf) {
        ("CURSOR_CONFIG_DIR", env.folder("CURSOR_CONFIG_DIR", ".cursor"))
    }

    fn mark(&self, env: &Env, _: Option<&Map<String, Value>>) -> Option<Mark> {
        env.var("CURSOR_AGENT").map(|_| blank_mark(self, env))
    }

    fn translate(&self, payload: &[u8], event: Option<&str>, env: &Env) -> Result<Option<Event>> {
        let input: Input = payload::parse(payload)?;
        let (id, folder) = (input.conversation_id, input.workspace_roots.into_iter().next());
        let transcript = input.transcript_path.or_else(|| Some(usual_transcript(env, folder.as_ref()?, &id)));
        let mut payload = Payload {
            session_id: Some(id),
            transcript_path: transcript,
            cwd: folder.map(Text),
            tool_name: input.tool_name,
            tool_use_id: input.tool_use_id,
            tool_input: input.tool_input,
            ..Payload::default()
        };
        let moment = match event.unwrap_or_default() {
            "sessionStart" => Moment::Start { cause: Start::New, title: None, barred: None },
            "beforeSubmitPrompt" => Moment::Prompt(Prompt::Person),
            "postToolUse" => Moment::AfterTool(payload.listed_tool(&TOOLS)),
            "stop" => Moment::TurnEnd { can_continue: false, barred: None },
            _ => return Ok(None),
        };
        payload.event(event, blank_mark(self, env), moment, env).map(Some)
    }

    fn render(&self, event: &Event, answer: Answer) -> Option<String> {
        let output = match (&event.hook.moment, answer.context) {
            (Moment::Prompt(_), _) => json!({"continue": true}),
            (_, Some(context)) => json!({"additional_context": context}),
            (_, None) => json!({}),
        };
        Some(output.to_string())
    }

    fn sample_prompt(&self, session: &str) -> Value {
        json!({"conversation_id": session, "workspace_roots": ["/"]})
    }
}

/// For events that come before the host has a path to give.
fn usual_transcript(env: &Env, folder: &str, id: &str) -> String {
    let words: Vec<_> = folder.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    format!("{}/.cursor/projects/{}/agent-transcripts/{id}/{id}.jsonl", env.user_home.display(), words.join("-"))
}
