//! Hosts that need an account, played from their documented formats, and what real hosts can't be made to show.

use std::fs::{self, File};
use std::io::Write;
use std::rc::Rc;

use serde_json::{Value, json};

use crate::host::{Shell, fresh_id};
use crate::world::*;

const CURSOR: &str = "agent /opt/cursor-agent/versions/2026.11/index.js";
const GEMINI: &str = "node /usr/bin/gemini";

/// A host that is known by its process alone.
struct Terminal<'a> {
    world: &'a World,
    shell: Rc<Shell>,
}

impl<'a> Terminal<'a> {
    fn open(world: &'a World, line: &str, env: &[(&str, &str)]) -> Self {
        Self { world, shell: Shell::start(world, line, "api", env) }
    }

    fn child(&self, argv: &[&str], input: &[u8]) -> Run {
        let [from, out, err] = ["in", "out", "err"].map(|end| format!("io/{}.{end}", self.shell.pid));
        self.world.folder("io");
        fs::write(self.world.path(&from), input).unwrap();
        let line = shlex::try_join(argv.iter().copied()).unwrap();
        let code = self.shell.run(&format!("{line} <~/{from} >~/{out} 2>~/{err}"));
        Run { code, out: self.world.read(&out), err: self.world.read(&err) }
    }

    /// The last object that the hook printed.
    #[track_caller]
    fn hook(&self, host: &str, event: &str, payload: Value) -> Value {
        let run = self.run_with(&["hook", host, event], payload.to_string().as_bytes());
        assert_eq!((run.code, run.err.as_str()), (0, ""));
        run.out.lines().last().map_or(Value::Null, |line| serde_json::from_str(line).unwrap())
    }
}

impl Caller for Terminal<'_> {
    fn run_with(&self, args: &[&str], input: &[u8]) -> Run {
        self.child(&[&[BIN], args].concat(), input)
    }
}

fn with(mut payload: Value, fields: Value) -> Value {
    payload.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    payload
}

fn append(world: &World, file: &str, ending: &str, lines: &[Value]) {
    let mut file = File::options().append(true).open(world.path(file)).unwrap();
    lines.iter().for_each(|line| write!(file, "{line}{ending}").unwrap());
}

/// Each entry of `api`'s conversation as `KIND TEXT`.
fn conversation(world: &World) -> Vec<String> {
    let entries = world.json("read api")["entries"].take();
    texts(&entries, "kind").iter().zip(texts(&entries, "text")).map(|(kind, text)| format!("{kind} {text}")).collect()
}

/// What holds for every host whose hooks only report. `turn` plays a turn and returns all that the hooks printed.
fn only_its_inbox_delivers(world: &World, api: &Terminal, turn: impl Fn() -> String) {
    let ci = world.script("ci");
    world.ok("link ci api --wake");
    has(&ci.ok("send api 'ship it' --intent request"), "checks its inbox");
    lacks(&turn(), "ship it");
    assert_eq!((&world.peer("api")["reach"], &world.json("log")["wakes"]), (&json!("inbox"), &json!([])));

    let hello =
        json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "any", "version": "0"}});
    let requests = [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "synapse_inbox"}}),
    ];
    world.write("requests", &requests.map(|request| format!("{request}\n")).concat());
    // The server's input stays open until its answer is out.
    let serve = "(cat ~/requests; until grep -qs '\"id\":2' ~/answers; do sleep 0.05; done) | \"$0\" mcp >~/answers";
    api.child(&["sh", "-c", serve, BIN], b"").ok();
    has(&world.read("answers"), "> ship it");

    api.ok("send ci done");
    assert_eq!(texts(&ci.json("inbox")["messages"], "from"), ["api"]);
    assert_eq!(api.json("status")["armed"], false);
    api.shell.kill();
    until("it is offline", || world.peer("api")["state"] == "offline");
}

fn cursor_payload(world: &World, id: &str) -> Value {
    json!({"conversation_id": id, "cursor_version": "2026.11", "workspace_roots": [world.path("api")], "transcript_path": null})
}

#[test]
fn cursor_agent_is_listed_and_read_and_gets_mail_from_its_inbox() {
    let world = World::new();
    let api = Terminal::open(&world, CURSOR, &[]);
    let hook = |event, fields| api.hook("cursor", event, with(cursor_payload(&world, "c1"), fields));
    hook("sessionStart", json!({}));
    assert_eq!(world.peer("api")["host"], "cursor");

    let slug = world.path("api").to_str().unwrap().replace("/.", "/").replace('/', "-");
    let file = format!(".cursor/projects/{}/agent-transcripts/c1/c1.jsonl", &slug[1..]);
    world.write(&file, "");
    let message = |role, content| json!({"role": role, "message": {"content": content}});
    let edit = json!({"type": "tool_use", "name": "StrReplace", "input": {"path": "a.rs"}});
    let lines = [
        message("user", json!([{"type": "text", "text": "<rules>x</rules>\n<user_query>\nfix it\n</user_query>"}])),
        message("assistant", json!([{"type": "text", "text": "On it."}, edit])),
        json!({"type": "turn_ended"}),
    ];
    append(&world, &file, "\n", &lines);
    assert_eq!(conversation(&world), ["prompt fix it", "reply On it.", "edit a.rs"]);

    only_its_inbox_delivers(&world, &api, || {
        assert_eq!(hook("beforeSubmitPrompt", json!({"prompt": "go"})), json!({"continue": true}));
        let after = hook("postToolUse", json!({"tool_name": "Shell", "tool_input": {"command": "make"}}));
        assert_eq!(world.peer("api")["doing"], "Shell: make");
        format!("{after}{}", hook("stop", json!({"status": "completed"})))
    });
}

#[test]
fn cursors_editor_makes_no_agent() {
    let world = World::new();
    let editor = Terminal::open(&world, "cursor", &[]);
    editor.hook("cursor", "sessionStart", cursor_payload(&world, "c1"));
    assert!(world.live().is_empty());
}

#[test]
fn hosts_that_run_claude_codes_hooks_stay_one_agent_and_lose_no_mail() {
    for (line, own_fields) in [(CURSOR, json!({"cursor_version": "2026.11"})), ("copilot", json!({}))] {
        let world = World::new();
        let api = Terminal::open(&world, line, &[]);
        assert_eq!(api.name(), "api");
        world.ok("send api once");
        for event in ["SessionStart", "UserPromptSubmit", "PostToolUse", "Stop"] {
            let payload =
                json!({"hook_event_name": event, "session_id": "s1", "cwd": world.path("api"), "prompt": "go"});
            assert_eq!(api.hook("claude", event, with(payload, own_fields.clone())), Value::Null);
        }
        assert_eq!((world.live(), api.mail()), (vec!["api".to_owned()], vec!["once".to_owned()]));
    }
}

#[test]
#[ignore = "needs Node.js; .ci/run includes it"]
fn amps_plugin_forwards_its_turns_and_its_mail_waits_in_the_inbox() {
    let world = World::new();
    world.ok("setup --only amp");
    fs::copy(world.path(".config/amp/plugins/synapse.ts"), world.path("plugin.mjs")).unwrap();
    let host = r#"
        import plugin from "./plugin.mjs";
        const on = {};
        plugin({ on: (name, handler) => (on[name] = handler) });
        for (const [name, event] of JSON.parse(process.argv[2])) console.log(await on[name]({ thread: { id: "T-1" }, ...event }));"#;
    let host = world.write("host.mjs", host);
    let paths = std::env::var_os("PATH").unwrap();
    let node = std::env::split_paths(&paths).map(|folder| folder.join("node")).find(|node| node.is_file());
    let node = node.expect("this test needs Node.js");

    let api = Terminal::open(&world, "amp", &[]);
    let secret = format!("ghp_{}", "a1B2".repeat(9));
    let call = json!({"type": "tool_use", "name": "Bash", "input": {"cmd": "make"}});
    let messages = json!([
        {"role": "user", "content": [{"type": "text", "text": "build it"}]},
        {"role": "assistant", "content": [{"type": "thinking", "thinking": "hm"}, call]},
        {"role": "user", "content": [{"type": "tool_result", "output": "ok"}]},
        {"role": "assistant", "content": [{"type": "text", "text": format!("Built with {secret}")}]},
    ]);
    let events = json!([
        ["agent.start", {"message": "build it"}],
        ["tool.result", {"tool": "Bash", "toolUseID": "t1", "input": {"cmd": "make"}}],
        ["agent.end", {"status": "done", "messages": messages}],
    ]);
    let turn = || api.child(&[node.to_str().unwrap(), host.to_str().unwrap(), &events.to_string()], b"").ok();

    turn();
    assert_eq!(world.peer("api")["host"], "amp");
    let said = conversation(&world);
    assert_eq!(said[..2], ["prompt build it", "command make"]);
    has(&said[2], "reply Built with");
    for kept in fs::read_dir(world.path(".synapse/transcripts")).unwrap() {
        lacks(&fs::read_to_string(kept.unwrap().path()).unwrap(), &secret);
    }
    only_its_inbox_delivers(&world, &api, turn);

    world.ok("broker stop");
    let kept = fs::read_dir(world.path(".synapse/transcripts")).unwrap().next().unwrap().unwrap().path();
    fs::File::open(&kept).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    world.ok("broker start");
    until("the old conversation has been deleted", || !kept.exists());
}

#[test]
fn an_agent_in_superset_is_labelled_and_is_otherwise_as_its_host() {
    let world = World::new();
    let api = world.claude_with("api", &[("SUPERSET_TERMINAL_ID", "t1")]).started("startup");
    let _web = world.claude("web");
    // A daemon's variables are those of whichever terminal started it.
    let _docs = world.codex(&world.daemon(&[("SUPERSET_TERMINAL_ID", "t2")]), "docs");
    world.kill_broker();

    let labels = ["api", "web", "docs"].map(|name| world.peer(name)["label"].take());
    assert_eq!(labels, [json!("superset"), Value::Null, Value::Null]);
    has(&world.ok("peers"), "claude in superset");
    world.ok("send api hello");
    has(api.prompt("go").context(), "> hello");
    assert_eq!(api.name(), "api");
}

fn gemini<'a>(world: &'a World, log: &str) -> (Terminal<'a>, Value) {
    let (api, log) = (Terminal::open(world, GEMINI, &[]), world.write("chat.jsonl", log));
    let payload = json!({"session_id": fresh_id(), "cwd": world.path("api"), "transcript_path": log});
    api.hook("gemini", "SessionStart", payload.clone());
    (api, payload)
}

fn logged(id: &str, kind: &str, content: Value) -> Value {
    json!({"id": id, "timestamp": "2027-01-02T10:00:00Z", "type": kind, "content": content})
}

#[test]
fn geminis_log_reads_as_the_host_replays_it() {
    let world = World::new();
    let (_api, _) = gemini(&world, "\u{feff}{\"sessionId\":\"s\"}\r\n// a stray comment\r\n");
    let web = world.claude("web");
    world.ok("link api web");
    let log = |lines: &[Value]| append(&world, "chat.jsonl", "\r\n", lines);
    let running = |status| {
        let calls = json!([{"name": "run_shell_command", "args": {"command": "make"}, "status": status}]);
        with(logged("2", "gemini", json!("Building.")), json!({"toolCalls": calls}))
    };

    log(&[
        logged("1", "user", json!([{"text": "build"}, {"text": "<hook_context>mail</hook_context>"}])),
        running("scheduled"),
    ]);
    has(web.prompt("go").context(), "was told > build\nsaid > Building.\n");
    log(&[running("success"), logged("3", "user", json!([{"functionResponse": {}}]))]);
    has(web.prompt("go").context(), "[context from api]\nran > make\n");

    log(&[
        logged("4", "user", json!("regretted")),
        logged("5", "gemini", json!("Undone.")),
        json!({"$rewindTo": "4"}),
        logged("6", "user", json!("removed")),
        logged("7", "gemini", json!("Draft.")),
        json!({"$patch": {"updates": [{"id": "7", "content": [{"text": "Final."}]}], "removeIds": ["6"]}}),
    ]);
    assert_eq!(conversation(&world), ["prompt build", "reply Building.", "command make", "reply Final."]);
    log(&[json!({"$set": {"messages": [logged("8", "user", json!("afresh"))]}})]);
    assert_eq!(conversation(&world), ["prompt afresh"]);
    log(&[json!({"$rewindTo": "unknown"})]);
    assert!(conversation(&world).is_empty());
}

#[test]
fn an_earlier_page_of_geminis_log_heeds_later_lines() {
    let world = World::new();
    let (_api, _) = gemini(&world, "");
    let long = |id: &str| logged(id, "gemini", json!(format!("{id} {}", "word ".repeat(1_000))));
    append(&world, "chat.jsonl", "\n", &[long("a"), long("b"), long("c"), json!({"$patch": {"removeIds": ["b"]}})]);

    let last = world.json("read api");
    let earlier = world.json(&format!("read api --before {}", last["earlier"]));
    let starts = |page: &Value| texts(&page["entries"], "text").iter().map(|text| &text[..1]).collect::<String>();
    assert_eq!((starts(&earlier), starts(&last), &earlier["earlier"]), ("a".into(), "c".into(), &Value::Null));
}

#[test]
fn a_remark_that_gemini_cant_take_before_a_call_follows_the_call() {
    let world = World::new();
    world.repository("api");
    let (api, payload) = gemini(&world, "");
    world.git("api", "worktree add -q ../feature");
    let other = world.claude("feature");
    other.prompt("go");
    let edit = json!({"tool_name": "Edit", "tool_input": {"file_path": world.path("feature/README")}});
    other.hook("PreToolUse", edit.clone());
    other.hook("PostToolUse", edit);

    let edit = with(payload, json!({"tool_name": "replace", "tool_input": {"file_path": "README"}}));
    assert_eq!(api.hook("gemini", "BeforeTool", edit.clone()), Value::Null);
    has(&api.hook("gemini", "AfterTool", edit).to_string(), "another worktree");
}

#[test]
fn opencodes_database_gives_only_its_own_sessions_finished_messages() {
    let world = World::new();
    let db = rusqlite::Connection::open(world.folder(".local/share/opencode").join("opencode.db")).unwrap();
    db.execute_batch(
        "PRAGMA journal_mode = WAL; CREATE TABLE session (id, revert); INSERT INTO session VALUES ('s1', NULL);
         CREATE TABLE message (id, session_id, time_created, data); CREATE TABLE part (id, message_id, data)",
    )
    .unwrap();
    let put = |session: &str, at: i64, data: Value, parts: &[Value]| {
        db.execute("DELETE FROM message WHERE time_created = ?", [at]).unwrap();
        db.execute("INSERT INTO message VALUES ('m' || ?2, ?1, ?2, ?3)", (session, at, data)).unwrap();
        for (index, part) in (0..).zip(parts) {
            db.execute("INSERT INTO part VALUES (?, 'm' || ?, ?)", (index, at, part)).unwrap();
        }
    };
    let text = |text: &str| json!({"type": "text", "text": text});
    let (user, done) = (json!({"role": "user"}), json!({"role": "assistant", "time": {"completed": 1}}));
    let api = Terminal::open(&world, "opencode", &[]);
    api.hook("opencode", "prompt", json!({"session_id": "s1", "cwd": world.path("api")}));
    let web = world.claude("web");
    world.ok("link api web");

    put("s1", 1, user.clone(), &[text("build"), with(text("mail"), json!({"synthetic": true}))]);
    put("s2", 2, user.clone(), &[text("another session's")]);
    let call = json!({"type": "tool", "tool": "bash", "state": {"status": "completed", "input": {"command": "make"}}});
    put("s1", 3, json!({"role": "assistant"}), &[text(&format!("Key ghp_{}", "a1B2".repeat(9))), call]);
    put("s1", 4, user, &[text("queued")]);
    assert!(web.prompt("go").context().ends_with("[context from api]\nwas told > build\n"));

    put("s1", 3, done.clone(), &[]);
    let pulled = web.prompt("go");
    has(pulled.context(), "[context from api]\nsaid > Key ");
    has(pulled.context(), "ran > make\nwas told > queued\n");
    lacks(pulled.context(), "a1B2a1B2");
    web.prompt("go").nothing();

    put("s1", 5, done, &[text(&"word ".repeat(1_700))]);
    let earlier = world.json(&format!("read api --before {}", world.json("read api")["earlier"]));
    assert_eq!(texts(&earlier["entries"], "kind"), ["prompt", "reply", "command", "prompt"]);
    db.execute("UPDATE session SET revert = ?", [json!({"messageID": "m3"})]).unwrap();
    assert_eq!(conversation(&world), ["prompt build"]);
}

#[test]
fn copilot_is_told_to_allow_only_plain_approved_calls_that_no_gate_holds() {
    let world = World::new();
    let api = Terminal::open(&world, "copilot", &[]);
    let payload = json!({"sessionId": "s1", "cwd": world.path("api")});
    let allowed = |tool: &str, command: &str| {
        let call = json!({"toolName": tool, "toolInput": {"command": command}});
        api.hook("copilot", "permissionRequest", with(payload.clone(), call))["behavior"] == "allow"
    };
    for (tool, command, expected) in [
        ("synapse/synapse_send", "", true),
        ("synapse/synapse_unlink", "", true),
        ("synapse/synapse_link", "", false),
        ("other/synapse_send", "", false),
        ("bash", "synapse send web 'a; $(b)' --ref \"c d\"", true),
        ("bash", "synapse link web", false),
        ("bash", "synapse peers; touch a", false),
        ("bash", "synapse peers\ntouch a", false),
        ("bash", "synapse peers > a", false),
        ("bash", "synapse send web \"$(cat a)\"", false),
        ("bash", "./synapse peers", false),
    ] {
        assert_eq!(allowed(tool, command), expected, "{tool} {command}");
    }

    api.hook("copilot", "sessionStart", payload.clone());
    world.ok("send api hello");
    // The host would drop what is added to its own notification.
    let notification = with(payload.clone(), json!({"prompt": "<system_notification>done</system_notification>"}));
    assert_eq!(api.hook("copilot", "userPromptSubmitted", notification), Value::Null);
    assert_eq!(api.mail(), ["hello"]);
    assert!(!allowed("synapse/synapse_unlink", ""));
}
