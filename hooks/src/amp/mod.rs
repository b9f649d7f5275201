//! Amp, whose events come from `plugin.js`. It only reports: what else it can do has not been seen on the real host.

mod install;

use std::path::PathBuf;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use synapse_client::Env;
use synapse_client::wire::{Answer, Entry, Mark, Moment, Prompt};

use crate::blocks::Block;
use crate::host::{Event, Host, blank_mark};
use crate::payload::{self, Payload};
use crate::plugin;
use crate::setup::Installer;
use crate::tools::Tools;

pub struct Amp;

pub const TOOLS: Tools = Tools {
    commands: &[("Bash", "cmd"), ("shell_command", "command")],
    edits: &[("edit_file", "path"), ("create_file", "path"), ("undo_edit", "path")],
    patches: &[("apply_patch", "patchText")],
    reads: &[("Read", "path")],
    folder: Some("cwd"),
};

#[derive(Deserialize)]
struct Turn<'a> {
    #[serde(borrow)]
    messages: Vec<Message<'a>>,
}

#[derive(Deserialize)]
struct Message<'a> {
    role: String,
    #[serde(borrow)]
    content: Vec<Block<'a>>,
}

impl Host for Amp {
    fn installer(&self) -> &'static dyn Installer {
        &install::Install
    }

    fn root(&self, env: &Env) -> (&'static str, PathBuf) {
        ("XDG_CONFIG_HOME", env.folder("XDG_CONFIG_HOME", ".config"))
    }

    /// It is not known to leave anything in the environment, so its callers are told by their ancestors.
    fn mark(&self, _: &Env, _: Option<&Map<String, Value>>) -> Option<Mark> {
        None
    }

    fn translate(&self, bytes: &[u8], event: Option<&str>, env: &Env) -> Result<Option<Event>> {
        let mut payload = Payload::parse(bytes)?;
        let moment = match payload.name(event) {
            "prompt" => Moment::Prompt(Prompt::Person),
            "after_tool" => Moment::AfterTool(payload.listed_tool(&TOOLS)),
            "said" => {
                let turn: Turn = payload::parse(bytes)?;
                let said = turn.messages.into_iter().flat_map(|Message { role, content }| {
                    content.into_iter().filter_map(move |block| block.said(&role, &TOOLS))
                });
                Moment::Said { entries: said.map(|(kind, text)| Entry { kind, text, at: None }).collect() }
            }
            "idle" => Moment::TurnEnd { can_continue: false, barred: None },
            _ => return Ok(None),
        };
        payload.event(event, blank_mark(self, env), moment, env).map(Some)
    }

    fn render(&self, _: &Event, answer: Answer) -> Option<String> {
        plugin::render(answer)
    }

    fn sample_prompt(&self, session: &str) -> Value {
        json!({"hook_event_name": "prompt", "session_id": session})
    }
}
