use serde_json::{Value, json};
use tempfile::NamedTempFile;

use super::Transcript;
use crate::transcripts::Kind::{Command, Edit, Prompt, Reply};
use crate::transcripts::Origin::{Machine, Person};
use crate::transcripts::{Meter, origins, page, turn_ended};

const AT: &str = "2027-01-01T00:00:00Z";
const PATCH: &str = "*** Begin Patch\n*** Add File: a\n+x\n*** Update File: b\n*** End Patch";

fn current(kind: &str, payload: Value) -> Value {
    json!({"timestamp": AT, "ordinal": 1, "type": kind, "payload": payload})
}

fn legacy(kind: &str, payload: Value) -> Value {
    json!({"timestamp": AT, "type": kind, "payload": payload})
}

fn item(item: Value) -> Value {
    current("event_msg", json!({"type": "item_completed", "item": item}))
}

fn message(kind: &str, text: &str) -> Value {
    item(json!({"type": kind, "content": [{"type": "image"}, {"type": "text", "text": text}]}))
}

fn started(trigger: Option<&str>) -> Value {
    current("event_msg", json!({"type": "task_started", "turn_attribution": {"turn_trigger": trigger}}))
}

fn command() -> Value {
    item(json!({"type": "CommandExecution", "command": ["/bin/bash", "-lc", "ls\npwd"], "aggregated_output": "out"}))
}

fn custom(name: &str, input: &str) -> Value {
    json!({"type": "custom_tool_call", "name": name, "input": input})
}

fn function(name: &str, arguments: Value) -> Value {
    legacy("response_item", json!({"type": "function_call", "name": name, "arguments": arguments.to_string()}))
}

fn rollout(lines: &[Value]) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, lines.iter().map(|line| format!("{line}\n")).collect::<String>()).unwrap();
    file
}

#[test]
fn entries_of_current_and_legacy_rollouts() {
    let script = format!("await tools.exec_command({{cmd: 'ls'}}); await tools.apply_patch({})", json!(PATCH));
    for (line, expected) in [
        (message("UserMessage", "hi"), vec![(Prompt, "hi")]),
        (message("AgentMessage", "ok"), vec![(Reply, "ok")]),
        (command(), vec![(Command, "ls pwd")]),
        (item(json!({"type": "FileChange", "changes": {"/a": {}, "/b": {}}})), vec![(Edit, "/a, /b")]),
        (item(json!({"type": "FileChange", "changes": {"/a": {}}, "status": "declined"})), vec![]),
        (message("UserMessage", "synapse: wake w_1"), vec![]),
        (message("Reasoning", "hm"), vec![]),
        (message("HookPrompt", "mail"), vec![]),
        (message("Novel", "x"), vec![]),
        (item(json!({"type": "McpToolCall", "server": "synapse"})), vec![]),
        (current("response_item", custom("exec", &script)), vec![]),
        (legacy("response_item", custom("exec", &script)), vec![(Command, "ls"), (Edit, "a, b")]),
        (legacy("response_item", custom("apply_patch", PATCH)), vec![(Edit, "a, b")]),
        (function("shell", json!({"command": ["git", "status"]})), vec![(Command, "git status")]),
        (function("shell", json!({"command": ["apply_patch", PATCH]})), vec![(Edit, "a, b")]),
        (function("exec_command", json!({"cmd": "ls"})), vec![(Command, "ls")]),
        (function("mcp__synapse__synapse_send", json!({"command": "x"})), vec![]),
        (legacy("event_msg", json!({"type": "user_message", "message": "hi"})), vec![(Prompt, "hi")]),
        (legacy("event_msg", json!({"type": "user_message", "message": "<hook_prompt id>x"})), vec![]),
        (legacy("event_msg", json!({"type": "agent_message", "message": "ok"})), vec![(Reply, "ok")]),
        (legacy("response_item", json!({"type": "message", "role": "user", "content": [{"text": "x"}]})), vec![]),
    ] {
        let entries = page(&Transcript, rollout(std::slice::from_ref(&line)).path(), None, 99).unwrap().entries;
        let entries: Vec<_> = entries.iter().map(|entry| (entry.kind, entry.text.as_str())).collect();
        assert_eq!(entries, expected, "{line}");
    }
}

#[test]
fn queued_text_is_told_from_typed_text_by_its_turn() {
    let file = rollout(&[
        started(Some("user")),
        message("UserMessage", "typed"),
        started(Some("queue")),
        item(json!({"type": "ContextCompaction"})),
        message("UserMessage", "queued"),
        started(Some("synapse")),
        item(json!({"type": "FunctionCallOutput"})),
        message("UserMessage", "steered"),
        started(None),
        message("UserMessage", "synapse: wake w_1"),
    ]);
    assert_eq!(origins(&Transcript, file.path(), 0).unwrap(), [Person, Machine, Machine, Person, Machine]);
    let entries = page(&Transcript, file.path(), None, 99).unwrap().entries;
    assert_eq!(entries.iter().map(|entry| &entry.text).collect::<Vec<_>>(), ["typed", "steered"]);
}

#[test]
fn a_late_command_does_not_reopen_a_turn() {
    for end in ["task_complete", "turn_aborted"] {
        let lines = [current("event_msg", json!({"type": end})), command(), started(Some("user"))];
        assert_eq!(turn_ended(&Transcript, rollout(&lines[..2]).path()).unwrap(), AT.parse().ok());
        assert_eq!(turn_ended(&Transcript, rollout(&lines).path()).unwrap(), None);
    }
}

#[test]
fn cached_input_counts_a_tenth() {
    let usage = json!({"input_tokens": 1200, "cached_input_tokens": 1000, "output_tokens": 34});
    let file = rollout(&[
        current("token_usage_record", json!({"response_id": "r", "usage": usage})),
        current("event_msg", json!({"type": "token_count", "info": {"last_token_usage": usage}})),
    ]);
    assert_eq!(Meter::default().read(&Transcript, file.path()).unwrap(), 200 + 34 + 100);
}
