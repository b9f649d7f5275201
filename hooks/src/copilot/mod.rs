//! GitHub Copilot CLI.

mod approval;
mod install;

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use synapse_client::Env;
use synapse_client::wire::{Action, Answer, Mark, Moment, Tool, Verdict};

use crate::host::{Event, Host, blank_mark};
use crate::payload::{self, Payload, Text};
use crate::setup::{Document, Installer, Json};
use crate::tools::Tools;

pub struct Copilot;

pub const TOOLS: Tools = Tools {
    commands: &[("bash", "command"), ("write_bash", "input")],
    edits: &[("create", "path"), ("edit", "path"), ("str_replace_editor", "path")],
    patches: &[("apply_patch", "input")],
    reads: &[("view", "path"), ("grep", "path")],
    folder: None,
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Input<'a> {
    /// A subagent's own id, for a subagent.
    session_id: String,
    parent_agent_id: Option<String>,
    cwd: Option<Text>,
    source: Option<String>,
    prompt: Option<Text>,
    tool_name: Option<String>,
    tool_call_id: Option<String>,
    #[serde(borrow, alias = "toolInput")]
    tool_args: Option<&'a RawValue>,
    #[serde(rename = "notification_type")]
    notification: Option<String>,
}

impl Host for Copilot {
    fn installer(&self) -> &'static dyn Installer {
        &install::Install
    }

    fn root(&self, env: &Env) -> (&'static str, PathBuf) {
        ("COPILOT_HOME", env.folder("COPILOT_HOME", ".copilot"))
    }

    fn mark(&self, env: &Env, _: Option<&Map<String, Value>>) -> Option<Mark> {
        Some(Mark { session: Some(env.var("COPILOT_AGENT_SESSION_ID")?.into()), ..blank_mark(self, env) })
    }

    fn reflex(&self, payload: &[u8], event: Option<&str>, env: &Env) -> Option<String> {
        let input = serde_json::from_slice((event == Some("permissionRequest")).then_some(payload)?).ok()?;
        approval::is_approved(&input, env).then(|| json!({"behavior": "allow"}).to_string())
    }

    fn translate(&self, payload: &[u8], event: Option<&str>, env: &Env) -> Result<Option<Event>> {
        let input: Input = payload::parse(payload)?;
        let events = self.root(env).1.join("session-state").join(&input.session_id).join("events.jsonl");
        let by_subagent = input.parent_agent_id.is_some();
        let mut payload = Payload {
            agent_id: by_subagent.then(|| input.session_id.clone()),
            session_id: input.parent_agent_id.or(Some(input.session_id)),
            transcript_path: (!by_subagent).then(|| events.to_string_lossy().into_owned()),
            cwd: input.cwd,
            source: input.source,
            prompt: input.prompt,
            tool_name: input.tool_name,
            tool_use_id: input.tool_call_id,
            tool_input: input.tool_args,
            ..Payload::default()
        };
        let moment = match event.unwrap_or_default() {
            // The parent that a nested subagent names is no session, and must not be taken for a new one.
            "sessionStart" | "userPromptSubmitted" if by_subagent => return Ok(None),
            "sessionStart" => Moment::Start { cause: payload.start(), title: None, barred: None },
            // The host drops what a hook adds to one of its own notifications, and mail would be lost with it.
            "userPromptSubmitted" if payload.prompt().trim_start().starts_with("<system_notification") => {
                return Ok(None);
            }
            "userPromptSubmitted" if payload::is_continuation(payload.prompt()) => return Ok(None),
            "userPromptSubmitted" => Moment::Prompt(payload::typed_or_rung(payload.prompt())),
            "preToolUse" => Moment::BeforeTool(tool(&mut payload, env)),
            "postToolUse" => Moment::AfterTool(tool(&mut payload, env)),
            "notification"
                if matches!(input.notification.as_deref(), Some("permission_prompt" | "elicitation_dialog")) =>
            {
                Moment::Waiting
            }
            "agentStop" => Moment::TurnEnd { can_continue: true, barred: None },
            "abort" => Moment::Interrupt,
            // `sessionEnd` reads the same for `/clear` as for leaving, so only the process's end counts.
            _ => return Ok(None),
        };
        payload.event(event, blank_mark(self, env), moment, env).map(Some)
    }

    fn render(&self, event: &Event, answer: Answer) -> Option<String> {
        let decide = |decision, reason| json!({"permissionDecision": decision, "permissionDecisionReason": reason});
        let result = match (answer.verdict, &event.hook.moment) {
            (Some(Verdict::Block(reason)), Moment::BeforeTool(_)) => Some(decide("deny", reason)),
            (Some(Verdict::Block(reason)), _) => Some(json!({"handled": true, "responseContent": reason})),
            (Some(Verdict::Ask(reason)), _) => Some(decide("ask", reason)),
            (Some(Verdict::Continue), _) => {
                Some(json!({"decision": "block", "reason": payload::continuation(answer.context)}))
            }
            (None, _) => answer.context.map(|context| json!({"additionalContext": context})),
        };
        let line = answer.line.map(|line| json!({"type": "progress", "message": line}));
        line.into_iter().chain(result).map(|object| object.to_string()).reduce(|line, result| line + "\n" + &result)
    }

    fn sample_prompt(&self, session: &str) -> Value {
        json!({"sessionId": session, "cwd": "/", "prompt": ""})
    }
}

/// An MCP tool is `SERVER-TOOL`, and either part may hold dashes. None of the host's own tools does.
fn tool(payload: &mut Payload, env: &Env) -> Tool {
    let mut tool = payload.listed_tool(&TOOLS);
    let Some((before_last_dash, _)) = tool.name.rsplit_once('-') else { return tool };
    let configured = || {
        let text = fs::read_to_string(Copilot.root(env).1.join(install::SERVERS)).ok()?;
        let config = Json::parse(&text, None).ok()?.value();
        let names = config["mcpServers"].as_object()?.keys();
        names.filter(|name| tool.name.starts_with(&format!("{name}-"))).map(String::len).max()
    };
    let length = before_last_dash.contains('-').then(configured).flatten().unwrap_or(before_last_dash.len());
    let (server, name) = (&tool.name[..length], &tool.name[length + 1..]);
    tool.action = Action::Mcp { server: server.into(), tool: name.into(), arguments: payload.arguments().into() };
    tool
}
