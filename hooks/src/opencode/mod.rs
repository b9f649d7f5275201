//! OpenCode, whose events come from `plugin.js`.

mod install;

use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Map, Value, json};
use synapse_client::Env;
use synapse_client::wire::{Answer, Mark, Moment, Prompt};

use crate::host::{Event, Host, blank_mark};
use crate::payload::{self, Payload};
use crate::plugin;
use crate::setup::Installer;
use crate::tools::Tools;

pub struct OpenCode;

pub const TOOLS: Tools = Tools {
    commands: &[("bash", "command")],
    edits: &[("edit", "filePath"), ("write", "filePath"), ("multiedit", "filePath")],
    patches: &[("apply_patch", "patchText")],
    reads: &[("read", "filePath"), ("grep", "path")],
    folder: Some("workdir"),
};

impl Host for OpenCode {
    fn installer(&self) -> &'static dyn Installer {
        &install::Install
    }

    fn root(&self, env: &Env) -> (&'static str, PathBuf) {
        ("XDG_CONFIG_HOME", env.folder("XDG_CONFIG_HOME", ".config"))
    }

    fn mark(&self, env: &Env, _: Option<&Map<String, Value>>) -> Option<Mark> {
        Some(Mark { pid: Some(env.var("OPENCODE_PID")?.parse().ok()?), ..blank_mark(self, env) })
    }

    fn translate(&self, payload: &[u8], event: Option<&str>, env: &Env) -> Result<Option<Event>> {
        let mut payload = Payload::parse(payload)?;
        let moment = match payload.name(event) {
            "start" => Moment::Start { cause: payload.start(), title: None, barred: None },
            "prompt" => Moment::Prompt(payload::typed_or_rung(payload.prompt())),
            "machine_prompt" => Moment::Prompt(Prompt::Machine),
            "before_tool" => Moment::BeforeTool(payload.listed_tool(&TOOLS)),
            "after_tool" => Moment::AfterTool(payload.listed_tool(&TOOLS)),
            "batch_end" => Moment::BatchEnd,
            "waiting" => Moment::Waiting,
            "idle" => Moment::TurnEnd { can_continue: false, barred: None },
            "abort" => Moment::Interrupt,
            _ => return Ok(None),
        };
        payload.transcript_path = payload.session_id.as_deref().map(|id| transcript(env, id));
        payload.agent_transcript_path = payload.agent_id.as_deref().map(|id| transcript(env, id));
        payload.event(event, self.mark(env, None).unwrap_or_else(|| blank_mark(self, env)), moment, env).map(Some)
    }

    fn render(&self, _: &Event, answer: Answer) -> Option<String> {
        plugin::render(answer)
    }

    fn sample_prompt(&self, session: &str) -> Value {
        json!({"hook_event_name": "prompt", "session_id": session, "cwd": "/", "prompt": ""})
    }
}

/// All sessions share a database, so a transcript's path is the database's with the session's id below it.
fn transcript(env: &Env, session: &str) -> String {
    let data = env.folder("XDG_DATA_HOME", ".local/share").join("opencode");
    data.join(env.var("OPENCODE_DB").unwrap_or("opencode.db")).join(session).to_string_lossy().into_owned()
}
