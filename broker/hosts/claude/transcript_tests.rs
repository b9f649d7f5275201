use serde_json::{Value, json};

use super::Transcript;
use crate::transcripts::Kind::{Command, Edit, Prompt, Reply};
use crate::transcripts::{Format, Kind, Origin, Turn, Usage, page};

const PERSON: Turn = Turn::Prompted(Some(Origin::Person));
const MACHINE: Turn = Turn::Prompted(Some(Origin::Machine));

fn user(content: impl Into<Value>, mut fields: Value) -> Value {
    fields["message"] = json!({"role": "user", "content": content.into()});
    fields["type"] = "user".into();
    fields
}

fn from(kind: &str) -> Value {
    json!({"origin": {"kind": kind}, "promptSource": if kind == "human" { "typed" } else { "system" }})
}

fn queued(prompt: &str, kind: &str) -> Value {
    json!({"attachment": {"type": "queued_command", "prompt": prompt, "origin": {"kind": kind}}, "type": "attachment"})
}

fn assistant(block: Value) -> Value {
    json!({"message": {"role": "assistant", "content": [block], "stop_reason": null}, "type": "assistant"})
}

fn tool(name: &str, input: Value) -> Value {
    assistant(json!({"type": "tool_use", "name": name, "input": input}))
}

fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn read(line: &Value) -> Option<(Turn, Vec<(Kind, String)>)> {
    Transcript.record(format!("{line}\r\n").as_bytes()).map(|record| (record.turn, record.said))
}

#[test]
fn what_was_said_and_done() {
    let skill =
        "<command-message>x</command-message><command-name>/review</command-name><command-args>a</command-args>";
    let blocks = json!([text("<ide_opened_file>a"), {"type": "image"}, text("look")]);
    for (line, turn, kind, said) in [
        (user("a \"tool_result\" b", from("human")), PERSON, Prompt, "a \"tool_result\" b"),
        (user("headless", json!({"promptSource": "sdk"})), PERSON, Prompt, "headless"),
        (user("older version", json!({})), PERSON, Prompt, "older version"),
        (user(blocks, from("human")), PERSON, Prompt, "look"),
        (user(skill, from("human")), PERSON, Prompt, "/review a"),
        (queued("mid-turn", "human"), PERSON, Prompt, "mid-turn"),
        (assistant(text("done")), Turn::Working, Reply, "done"),
        (tool("Write", json!({"file_path": "/a", "content": "b"})), Turn::Working, Edit, "/a"),
        (tool("NotebookEdit", json!({"notebook_path": "/n"})), Turn::Working, Edit, "/n"),
        (tool("Bash", json!({"command": "ls"})), Turn::Working, Command, "ls"),
    ] {
        assert_eq!(read(&line), Some((turn, vec![(kind, said.to_owned())])), "{line}");
    }
}

#[test]
fn what_only_moves_the_turn() {
    for (line, turn) in [
        (user("hello", from("peer")), MACHINE),
        (user("finished", from("task-notification")), MACHINE),
        (user("go on", from("plugin")), MACHINE),
        (user("tick", json!({"promptSource": "scheduled"})), MACHINE),
        (user("synapse: wake w_1", from("human")), MACHINE),
        (queued("hello", "peer"), MACHINE),
        (user("Stop hook feedback:\nmail", json!({"isMeta": true})), Turn::Working),
        (assistant(json!({"type": "thinking", "thinking": "hm"})), Turn::Working),
        (tool("mcp__synapse__synapse_send", json!({"command": "x"})), Turn::Working),
        (tool("Read", json!({"file_path": "/a"})), Turn::Working),
        (user(json!([text("[Request interrupted by user]")]), json!({})), Turn::Ended),
        (json!({"type": "system", "subtype": "turn_duration"}), Turn::Ended),
        (json!({"type": "assistant", "isApiErrorMessage": true, "message": {"content": "500"}}), Turn::Ended),
    ] {
        assert_eq!(read(&line), Some((turn, vec![])), "{line}");
    }
}

#[test]
fn what_is_left_out() {
    for line in [
        user(json!([{"type": "tool_result", "content": "output"}]), json!({})),
        user("subagent", json!({"isSidechain": true})),
        user("summary", json!({"isCompactSummary": true})),
        user("reminder", json!({"isMeta": true})),
        user("<command-name>/compact</command-name>", json!({})),
        user("<local-command-stdout>ok", json!({})),
        user("<bash-input>ls", json!({})),
        user(7, json!({})),
        json!({"type": "assistant", "message": {"model": "<synthetic>", "content": "No response requested."}}),
        json!({"attachment": {"type": "hook_additional_context", "content": ["user"]}, "type": "attachment"}),
        json!({"type": "api-request-blob", "message": {"role": "user", "content": "again"}}),
        json!({"type": "novel", "message": {"role": "user", "content": "again"}}),
        json!(["user"]),
    ] {
        assert_eq!(read(&line), None, "{line}");
    }
}

#[test]
fn broken_text_spoils_no_more_than_itself() {
    let line =
        br#"{"type":"assistant","timestamp":"2027-01-01T00:00:00Z","message":{"id":"m","content":"\ud83d","usage":
        {"input_tokens":1,"output_tokens":2,"cache_creation_input_tokens":4,"cache_read_input_tokens":80}}}"#;
    let usage =
        Usage { at: "2027-01-01T00:00:00Z".parse().ok(), response: Some("m".into()), fresh: 7, cache_reads: 80 };
    assert_eq!(Transcript.usage(line), Some(usage));
    assert!(Transcript.record(line).is_none());
    assert!(Transcript.record(b"{\"type\":\"user\",\"message\":{\"content\":\"\xff\"}}").is_none());
}

#[test]
fn a_prompt_that_replaces_another_says_so() {
    let typed = |text| user(text, from("human"));
    let result = || user(json!([{"type": "tool_result", "content": "output"}]), json!({}));
    let records = [
        (None, "a", typed("escaped")),
        (None, "b", typed("task")),
        (Some("b"), "c", tool("Bash", json!({"command": "ls"}))),
        (Some("c"), "d", result()),
        (Some("c"), "e", queued("mid-turn", "human")),
        (Some("c"), "f", result()),
        (None, "g", json!({"type": "system", "subtype": "compact_boundary"})),
        (Some("g"), "h", user("summary", json!({"isCompactSummary": true}))),
        (Some("h"), "i", typed("wrong")),
        (Some("i"), "j", assistant(text("ok"))),
        (Some("j"), "k", typed("worse")),
        (Some("h"), "l", user("mail", from("peer"))),
        (Some("l"), "m", typed("better")),
    ];
    let mut lines = records
        .map(|(parent, id, mut line)| {
            (line["parentUuid"], line["uuid"]) = (json!(parent), json!(id));
            line
        })
        .to_vec();
    lines.extend([typed("no id"), typed("no id")]);
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, lines.iter().map(|line| format!("{line}\n")).collect::<String>()).unwrap();

    let page = |before| page(&Transcript, file.path(), before, 1).ok();
    let pages = std::iter::successors(page(None), |later| page(Some(later.earlier?)));
    let mut shown: Vec<_> = pages
        .flat_map(|page| page.entries)
        .map(|entry| match entry.kind {
            Kind::Failure => format!("not{}", entry.text.rsplit(':').next().unwrap()),
            _ => entry.text,
        })
        .collect();
    shown.reverse();
    assert_eq!(
        shown.join(", "),
        "escaped, not escaped, task, ls, mid-turn, wrong, ok, worse, not wrong, better, no id, no id"
    );
}

#[test]
fn a_first_prompt_that_was_stopped_before_any_answer_is_taken_back() {
    let typed = |text, parent: Option<&str>| {
        user(text, json!({"origin": {"kind": "human"}, "uuid": text, "parentUuid": parent})).to_string()
    };
    let taken_back = |between: &[&str]| {
        let file = tempfile::NamedTempFile::new().unwrap();
        let lines = [typed("first", None), between.join("\n"), typed("second", Some("first")), String::new()];
        std::fs::write(&file, lines.join("\n")).unwrap();
        page(&Transcript, file.path(), None, 1_000).unwrap().entries.iter().any(|entry| entry.kind == Kind::Failure)
    };
    let request = r#"{"type":"api-request","querySource":"repl_main_thread"}"#;
    let on_resuming = r#"{"message":{"model":"<synthetic>","content":[]},"type":"assistant"}"#;
    assert!(taken_back(&[request]));
    assert!(!taken_back(&[request, on_resuming]));
    assert!(!taken_back(&[&request.replace("repl_main_thread", "another")]));
    assert!(!taken_back(&[]));
}
