//! Claude Code.

pub mod band;
mod doorbell;
pub mod install;
pub mod statusline;

use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Map, Value};
use synapse_client::wire::{Action, Answer, Mark, Moment, Prompt, wake_ticket};
use synapse_client::{Doorbell, Env};

use crate::host::{Event, Host, blank_mark};
use crate::payload::{self, Payload, ToolInput};
use crate::setup::Installer;

pub struct Claude;

/// How the prompts begin that Claude Code makes itself.
const MACHINE_PROMPTS: &[&str] =
    &["<task-notification", "<cross-session-message", "<channel", "<teammate-message", "<system-reminder"];

impl Host for Claude {
    fn installer(&self) -> &'static dyn Installer {
        &install::Install
    }

    fn root(&self, env: &Env) -> (&'static str, PathBuf) {
        ("CLAUDE_CONFIG_DIR", env.folder("CLAUDE_CONFIG_DIR", ".claude"))
    }

    fn mark(&self, env: &Env, meta: Option<&Map<String, Value>>) -> Option<Mark> {
        let text = |name| env.var(name).map(str::to_owned);
        let mark = Mark {
            session: text("CLAUDE_CODE_SESSION_ID"),
            pid: env.var("CLAUDE_PID").and_then(|pid| pid.parse().ok()),
            folder: text("CLAUDE_PROJECT_DIR"),
            launched_by: env
                .var("CLAUDE_CODE_LAUNCHED_BY_SESSION_IDS")
                .iter()
                .flat_map(|ids| ids.split([',', ' ']))
                .map(str::to_owned)
                .collect(),
            call: meta.and_then(|meta| meta.get("claudecode/toolUseId")?.as_str()).map(str::to_owned),
            headless: match env.var("CLAUDE_CODE_SESSION_ATTENDED") {
                Some(attended) => attended == "0",
                None => env.var("CLAUDE_CODE_ENTRYPOINT").is_some_and(|entry| entry.starts_with("sdk")),
            },
            ..blank_mark(self, env)
        };
        (mark.session.is_some() || mark.pid.is_some()).then_some(mark)
    }

    fn translate(&self, payload: &[u8], event: Option<&str>, env: &Env) -> Result<Option<Event>> {
        let mut payload = Payload::parse(payload)?;
        let moment = match payload.name(event) {
            _ if payload.cursor_version.is_some() => return Ok(None),
            "SessionStart" => {
                let title = payload.session_title.as_ref().map(|title| title.0.clone());
                Moment::Start { cause: payload.start(), title, barred: doorbell::barred(env) }
            }
            "UserPromptSubmit" => Moment::Prompt(prompt(payload.prompt())),
            "PreToolUse" => Moment::BeforeTool(payload.tool(builtin)),
            "PostToolUse" | "PostToolUseFailure" => Moment::AfterTool(payload.tool(builtin)),
            "PostToolBatch" => Moment::BatchEnd,
            "PermissionRequest" => Moment::Waiting,
            "Stop" => Moment::TurnEnd { can_continue: true, barred: doorbell::barred(env) },
            "StopFailure" => Moment::Failure,
            "SubagentStop" => Moment::SubagentEnd,
            "Interrupt" => Moment::Interrupt,
            // The process goes on with another conversation, whose start follows.
            "SessionEnd" if payload.reason.as_ref().is_some_and(|reason| matches!(&*reason.0, "clear" | "resume")) => {
                return Ok(None);
            }
            "SessionEnd" => Moment::End,
            _ => return Ok(None),
        };
        if let (None, Some(id), Some(path)) =
            (&payload.agent_transcript_path, &payload.agent_id, &payload.transcript_path)
        {
            payload.agent_transcript_path =
                Some(format!("{}/subagents/agent-{id}.jsonl", path.trim_end_matches(".jsonl")));
        }
        let mark = self.mark(env, None).unwrap_or_else(|| blank_mark(self, env));
        payload.event(event, mark, moment, env).map(Some)
    }

    fn render(&self, event: &Event, answer: Answer) -> Option<String> {
        // Context from Stop continues the turn by itself, without the error that a block would show.
        payload::render(event, answer)
    }

    fn sample_prompt(&self, session: &str) -> Value {
        payload::sample_prompt(session)
    }

    fn doorbell(&self, env: &Env) -> Option<Box<dyn Doorbell>> {
        Some(Box::new(doorbell::Socket::of(env)?))
    }

    fn capability(&self) -> Option<&'static str> {
        Some("claude/channel")
    }
}

fn prompt(text: &str) -> Prompt {
    match wake_ticket(text).or_else(|| doorbell::ticket(text)) {
        Some(ticket) => Prompt::Wake { ticket: ticket.into() },
        None if MACHINE_PROMPTS.iter().any(|start| text.trim_start().starts_with(start)) => Prompt::Machine,
        None => Prompt::Person,
    }
}

fn builtin(tool: &str, input: &ToolInput) -> Option<Action> {
    let path = PathBuf::from(&input.file_path.as_ref().or(input.path.as_ref())?.0);
    match tool {
        "Edit" | "Write" | "MultiEdit" | "NotebookEdit" => Some(Action::Edit { paths: vec![path] }),
        "Read" | "Grep" => Some(Action::Read { path }),
        _ => None,
    }
}
