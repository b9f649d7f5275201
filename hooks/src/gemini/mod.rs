//! Gemini CLI.

mod install;

use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Map, Value, json};
use synapse_client::Env;
use synapse_client::wire::{Action, Answer, Mark, Moment, Prompt, Verdict};

use crate::host::{Event, Host, blank_mark};
use crate::payload::{self, Payload};
use crate::setup::Installer;
use crate::tools::Tools;

pub struct Gemini;

pub const TOOLS: Tools = Tools {
    commands: &[("run_shell_command", "command")],
    edits: &[("write_file", "file_path"), ("replace", "file_path")],
    patches: &[],
    reads: &[("read_file", "file_path"), ("grep_search", "dir_path")],
    folder: Some("dir_path"),
};

/// How the prompt begins with which the host reports a background command.
pub const STEERING: &str = "User steering update:";

impl Host for Gemini {
    fn installer(&self) -> &'static dyn Installer {
        &install::Install
    }

    fn root(&self, env: &Env) -> (&'static str, PathBuf) {
        ("GEMINI_CLI_HOME", env.folder("GEMINI_CLI_HOME", ""))
    }

    fn mark(&self, env: &Env, _: Option<&Map<String, Value>>) -> Option<Mark> {
        env.var("GEMINI_CLI").map(|_| blank_mark(self, env))
    }

    fn translate(&self, payload: &[u8], event: Option<&str>, env: &Env) -> Result<Option<Event>> {
        let mut payload = Payload::parse(payload)?;
        let mut tool = || {
            let mut tool = payload.listed_tool(&TOOLS);
            if let Some(mcp) = payload.mcp_context.take() {
                let arguments = payload.arguments().into();
                tool.action = Action::Mcp { server: mcp.server_name, tool: mcp.tool_name, arguments };
            }
            tool
        };
        let moment = match event.unwrap_or_default() {
            "BeforeTool" => Moment::BeforeTool(tool()),
            "AfterTool" => Moment::AfterTool(tool()),
            "SessionStart" => Moment::Start { cause: payload.start(), title: None, barred: None },
            "BeforeAgent" if payload::is_continuation(payload.prompt()) => return Ok(None),
            "BeforeAgent" if payload.prompt().starts_with(STEERING) => Moment::Prompt(Prompt::Machine),
            "BeforeAgent" => Moment::Prompt(Prompt::Person),
            "Notification" => Moment::Waiting,
            "AfterAgent" => Moment::TurnEnd { can_continue: true, barred: None },
            // Otherwise the process goes on with another conversation, whose start follows.
            "SessionEnd" if payload.reason.as_ref().is_some_and(|reason| reason.0 == "exit") => Moment::End,
            _ => return Ok(None),
        };
        payload.transcript_path.take_if(|path| path.is_empty());
        payload.event(event, blank_mark(self, env), moment, env).map(Some)
    }

    fn render(&self, event: &Event, answer: Answer) -> Option<String> {
        let output = match answer.verdict {
            Some(Verdict::Block(reason)) => json!({"decision": "deny", "reason": reason}),
            // The dialog shows the message and not the reason.
            Some(Verdict::Ask(reason)) => json!({"decision": "ask", "systemMessage": reason}),
            Some(Verdict::Continue) => {
                let reason = payload::continuation(answer.context);
                json!({"decision": "block", "reason": reason, "systemMessage": answer.line})
            }
            None => return payload::render(event, answer),
        };
        Some(output.to_string())
    }

    fn sample_prompt(&self, session: &str) -> Value {
        json!({"hook_event_name": "BeforeAgent", "session_id": session, "cwd": "/", "prompt": ""})
    }
}
