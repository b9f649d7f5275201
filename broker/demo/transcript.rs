//! The records that a made-up agent leaves, in its host's own format.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;
use serde_json::{Value, json};
use synapse_client::wire::EntryKind;

/// The hosts that the demo can imitate.
#[derive(Clone, Copy)]
pub enum Imitated {
    Claude,
    Codex,
}

impl Imitated {
    pub fn id(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
        }
    }

    /// Its name for the tool that makes an entry of this kind.
    pub fn tool(self, kind: EntryKind) -> &'static str {
        match (self, kind) {
            (Self::Claude, EntryKind::Edit) => "Edit",
            (Self::Codex, EntryKind::Edit) => "apply_patch",
            _ => "Bash",
        }
    }
}

pub struct Transcript {
    pub host: Imitated,
    pub path: PathBuf,
}

impl Transcript {
    /// All but a prompt cost tokens.
    pub fn add(&self, kind: EntryKind, text: &str) -> Result<()> {
        let usage = json!({"input_tokens": rand::random_range(3_000..9_000), "output_tokens": 40 + text.len()});
        let response = format!("r{}", rand::random::<u64>());
        let records = match self.host {
            Imitated::Claude => vec![claude(kind, text, &response, &usage)],
            Imitated::Codex => codex(kind, text, &response, &usage),
        };
        let mut file = File::options().create(true).append(true).open(&self.path)?;
        for fields in records {
            let mut record = json!({"timestamp": Timestamp::now()});
            record
                .as_object_mut()
                .into_iter()
                .for_each(|all| all.extend(fields.as_object().cloned().unwrap_or_default()));
            file.write_all(format!("{record}\n").as_bytes())?;
        }
        Ok(())
    }
}

fn claude(kind: EntryKind, text: &str, response: &str, usage: &Value) -> Value {
    let tool = |input| json!({"type": "tool_use", "name": Imitated::Claude.tool(kind), "input": input});
    let block = match kind {
        EntryKind::Prompt => {
            return json!({"type": "user", "origin": {"kind": "human"}, "message": {"role": "user", "content": text}});
        }
        EntryKind::Reply => json!({"type": "text", "text": text}),
        EntryKind::Edit => tool(json!({"file_path": text})),
        EntryKind::Command | EntryKind::Failure => tool(json!({"command": text})),
    };
    json!({"type": "assistant", "message": {"id": response, "role": "assistant", "content": [block], "usage": usage}})
}

fn codex(kind: EntryKind, text: &str, response: &str, usage: &Value) -> Vec<Value> {
    let message = |kind| json!({"type": kind, "content": [{"type": "text", "text": text}]});
    let item = match kind {
        EntryKind::Prompt => message("UserMessage"),
        EntryKind::Reply => message("AgentMessage"),
        EntryKind::Edit => json!({"type": "FileChange", "changes": {text: {}}}),
        EntryKind::Command | EntryKind::Failure => {
            json!({"type": "CommandExecution", "command": ["/bin/sh", "-lc", text]})
        }
    };
    let record = |kind, payload| json!({"ordinal": 1, "type": kind, "payload": payload});
    let mut records = vec![record("event_msg", json!({"type": "item_completed", "item": item}))];
    if kind != EntryKind::Prompt {
        records.push(record("token_usage_record", json!({"response_id": response, "usage": usage})));
    }
    records
}
