use std::path::PathBuf;

use serde_json::{Value, json};
use tempfile::{NamedTempFile, TempDir};

use super::Transcript;
use crate::transcripts::Kind::{Command, Edit, Prompt, Reply};
use crate::transcripts::Origin::{Machine, Person};
use crate::transcripts::{Cursor, Entry, Meter, Reader, origins, page, turn_ended};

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

/// Made on 4 January 2027.
fn id(number: usize) -> String {
    format!("01a2e1e6-5c2a-78f0-92cb-{number:012}")
}

/// A rollout with a reply at each of `seconds`, and where each ends. `base` is a rollout's number and an offset.
fn filed(
    home: &TempDir,
    folder: &str,
    number: usize,
    base: Option<(usize, u64)>,
    seconds: &[u8],
) -> (PathBuf, Vec<u64>) {
    let base = base.map(|(number, end)| json!({"thread_id": id(number), "end_byte_offset": end}));
    let mut text = format!("{}\n", current("session_meta", json!({"history_base": base})));
    let mut ends = Vec::new();
    for second in seconds {
        let mut line = message("AgentMessage", &second.to_string());
        line["timestamp"] = format!("2027-01-04T00:00:{second:02}Z").into();
        text += &format!("{line}\n");
        ends.push(text.len() as u64);
    }
    let path = home.path().join(folder).join(format!("rollout-{}_{}.jsonl", id(0), id(number)));
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(&path, text).unwrap();
    (path, ends)
}

fn joined(entries: &[Entry]) -> String {
    entries.iter().map(|entry| entry.text.as_str()).collect()
}

#[test]
fn a_rewound_rollout_continues_its_bases() {
    let home = TempDir::new().unwrap();
    let read_to = |seconds| {
        let (path, _) = filed(&home, "sessions/2027/01/03", 1, None, seconds);
        Transcript.since(&path, &Cursor::default(), 99).unwrap().cursor
    };
    let cursors = [Cursor::default(), read_to(&[1]), read_to(&[1, 2]), read_to(&[1, 2, 3])];
    let (first, ends) = filed(&home, "sessions/2027/01/03", 1, None, &[1, 2, 3]);
    let (_, ends) = filed(&home, "archived_sessions", 2, Some((1, ends[1])), &[4, 5]);
    let (last, _) = filed(&home, "sessions/2027/02/01", 3, Some((2, ends[0])), &[6]);

    for (cursor, expected) in cursors.iter().zip(["1246", "246", "46", "46"]) {
        let recent = Transcript.since(&last, cursor, 99).unwrap();
        assert_eq!(joined(&recent.entries), expected);
        assert_eq!(Transcript.since(&last, &recent.cursor, 99).unwrap().entries, []);
    }
    let page = |before| Transcript.page(&last, before, 1).ok();
    let pages = std::iter::successors(page(None), |later| page(Some(later.earlier?)));
    assert_eq!(pages.map(|page| joined(&page.entries)).collect::<Vec<_>>(), ["6", "4", "2", "1"]);

    std::fs::write(&first, "").unwrap();
    assert_eq!(joined(&Transcript.page(&last, None, 99).unwrap().entries), "46");
    std::fs::remove_file(&first).unwrap();
    assert_eq!(joined(&Transcript.page(&last, None, 99).unwrap().entries), "46");
}

#[test]
fn a_rollout_is_not_its_own_base() {
    let home = TempDir::new().unwrap();
    let (path, _) = filed(&home, "sessions/2027/01/04", 1, Some((1, 200)), &[1, 2]);
    assert_eq!(joined(&Transcript.page(&path, None, 99).unwrap().entries), "12");
}
