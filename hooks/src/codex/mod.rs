//! Codex CLI.

mod aside;
pub mod install;

use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Map, Value};
use synapse_client::Env;
use synapse_client::wire::{Action, Answer, Mark, Moment, Verdict};

use crate::host::{Event, Host, blank_mark};
use crate::payload::{self, Payload, ToolInput};
use crate::setup::Installer;

pub struct Codex;

impl Host for Codex {
    fn installer(&self) -> &'static dyn Installer {
        &install::Install
    }

    fn root(&self, env: &Env) -> (&'static str, PathBuf) {
        ("CODEX_HOME", env.folder("CODEX_HOME", ".codex"))
    }

    fn mark(&self, env: &Env, meta: Option<&Map<String, Value>>) -> Option<Mark> {
        let in_meta = |key| meta?.get(key)?.as_str();
        let fresh = in_meta("threadId").or(in_meta("sessionId")).is_some();
        let (session, thread) = match fresh {
            true => (in_meta("sessionId"), in_meta("threadId")),
            false => (env.var("CODEX_SESSION_ID"), env.var("CODEX_THREAD_ID")),
        };
        let session = session.or(thread)?;
        let subagent = thread.is_some_and(|thread| thread != session);
        Some(Mark { session: Some(session.into()), subagent, fresh, ..blank_mark(self, env) })
    }

    fn translate(&self, payload: &[u8], event: Option<&str>, env: &Env) -> Result<Option<Event>> {
        let mut payload = Payload::parse(payload)?;
        let moment = match payload.name(event) {
            "SessionStart" => Moment::Start { cause: payload.start(), title: None, barred: None },
            "UserPromptSubmit" => Moment::Prompt(payload::typed_or_rung(payload.prompt())),
            "PreToolUse" => Moment::BeforeTool(payload.tool(builtin)),
            "PostToolUse" => Moment::AfterTool(payload.tool(builtin)),
            "PermissionRequest" => Moment::Waiting,
            "Stop" => Moment::TurnEnd { can_continue: true, barred: None },
            "SubagentStop" => Moment::SubagentEnd,
            "Interrupt" => Moment::Interrupt,
            "SessionEnd" => Moment::End,
            _ => return Ok(None),
        };
        if payload.agent_id.is_none()
            && let Some(aside) = payload.transcript_path.as_deref().and_then(aside::of)
        {
            if matches!(moment, Moment::Start { .. } | Moment::End) {
                return Ok(None);
            }
            payload.agent_id = Some(aside.id);
            payload.session_id = aside.of.or(payload.session_id);
        }
        // A rollout's name holds the id of the thread that writes it.
        if let Some(id) = &payload.agent_id {
            let own = payload.transcript_path.take_if(|path| path.contains(id));
            payload.agent_transcript_path = payload.agent_transcript_path.or(own);
        }
        // Ids in a hook's environment are those of an outer session, if any.
        payload.event(event, blank_mark(self, env), moment, env).map(Some)
    }

    fn render(&self, event: &Event, mut answer: Answer) -> Option<String> {
        // Stop takes no context; the reason for a block becomes the next prompt.
        if answer.verdict == Some(Verdict::Continue) {
            answer.verdict = answer.context.take().map(Verdict::Block);
        }
        payload::render(event, answer)
    }

    fn sample_prompt(&self, session: &str) -> Value {
        payload::sample_prompt(session)
    }

    fn confinement(&self, env: &Env) -> Option<&'static str> {
        env.var("CODEX_SANDBOX_NETWORK_DISABLED").map(|_| {
            "Codex's sandbox keeps this command from reaching it. Use the synapse_* MCP tools, or run `synapse` \
             as a command of its own, with no pipe, redirection or variable"
        })
    }
}

fn builtin(tool: &str, input: &ToolInput) -> Option<Action> {
    let patch = &input.command.as_ref().filter(|_| tool == "apply_patch")?.0;
    Some(Action::Edit { paths: synapse_client::edits::in_envelope(patch) })
}
