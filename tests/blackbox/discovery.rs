//! Agents that no hook has reported.

use std::fs;

use serde_json::{Value, json};

use crate::host::{Session, Shell};
use crate::world::*;

/// Writes Claude Code's registry entry for `session`.
fn register(session: &Session, fields: Value) {
    let pid = session.shell.pid;
    let mut record = json!({"pid": pid, "sessionId": *session.id.borrow(), "cwd": session.folder, "kind": "interactive", "entrypoint": "cli"});
    record.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    session.world.write(&format!(".claude/sessions/{pid}.json"), &record.to_string());
}

#[test]
fn a_registered_session_shows_before_any_hook_and_merges_with_what_hooks_report() {
    let world = World::new();
    world.repository("api");
    let api = world.claude_with("api", &[("SYNAPSE_AGENT_NAME", "backend")]);
    register(&api, json!({"status": "busy", "statusUpdatedAt": 1}));
    let found = world.peer("api");
    assert_eq!(
        (&found["host"], &found["state"], &found["reach"], &found["branch"]),
        (&json!("claude"), &json!("working"), &json!("inbox"), &json!("main"))
    );
    world.ok("send api early");

    has(api.prompt("go").context(), "> early");
    assert_eq!((world.live(), &world.peer("backend")["id"]), (vec!["backend".into()], &found["id"]));
    register(&api, json!({"status": "idle", "statusUpdatedAt": jiff::Timestamp::now().as_millisecond()}));
    until("the registry's word counts", || world.peer("backend")["state"] == "idle");
    api.shell.kill();
    until("it is offline, though its file is left", || world.live().is_empty());
}

#[test]
fn a_guess_at_an_offline_agent_is_undone_by_better_evidence() {
    let world = World::new();
    let (old, _web) = (world.claude("api"), world.claude("web"));
    world.ok("link api web");
    old.shell.kill();
    world.ok("send api waiting");
    let new = world.claude_with("api", &[("SYNAPSE_AGENT_NAME", "other")]);
    register(&new, json!({}));
    until("it has inherited the name", || world.live() == ["api", "web"]);
    new.prompt("go").nothing();
    let api = world.peer("api");
    assert_eq!(
        (new.name(), &api["state"], &api["unread"], &api["reads"]),
        ("other".into(), &json!("offline"), &json!(1), &json!(["web"]))
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_reused_pid_and_a_headless_run_are_not_agents() {
    let world = World::new();
    let (reused, headless, real) =
        (world.claude_with("reused", &[]), world.claude_with("headless", &[]), world.claude_with("real", &[]));
    register(&reused, json!({"procStart": "1"}));
    register(&headless, json!({"entrypoint": "sdk-cli"}));
    let started = procfs::process::Process::new(real.shell.pid as i32).unwrap().stat().unwrap().starttime;
    register(&real, json!({"procStart": started.to_string()}));
    world.write(".claude/sessions/7.json", "{\"pid\":");
    assert_eq!(world.live(), ["real"]);
}

#[test]
fn a_locked_thread_is_an_agent_unless_it_is_a_subagents() {
    let world = World::new();
    let daemon = world.daemon(&[]);
    let thread = |folder, source: Value| {
        let thread = Session::new(&world, daemon.clone(), "codex", folder);
        let meta = json!({"type": "session_meta", "payload": {"cwd": thread.folder, "source": source}});
        world.write(
            &format!(".codex/sessions/2027/01/02/rollout-2027-01-02T00-00-00-{}.jsonl", thread.id.borrow()),
            &format!("{meta}\n"),
        );
        thread.load();
        thread
    };
    let (api, _subagent, stale) =
        (thread("api", json!("vscode")), thread("sub", json!({"subagent": {}})), thread("stale", json!("vscode")));
    stale.unload();
    assert_eq!(world.live(), ["api"]);
    api.prompt("go").nothing();
    assert_eq!((world.live(), &world.peer("api")["reach"]), (vec!["api".into()], &json!("wake")));
    api.unload();
    until("it is offline", || world.live().is_empty());
}

#[test]
fn the_scan_finds_each_terminal_once_and_can_be_turned_off() {
    let mut world = World::new();
    let root = Shell::start(&world, "sh", "", &[]);
    world.root = root.pid.into();
    let _outside_the_root = world.claude_with("elsewhere", &[]);
    root.run("mkdir hosts; cp /bin/sh hosts/claude; cp /bin/sh hosts/codex; PATH=$HOME/hosts:$PATH");
    // Each waits on a pipe that the root holds open, and so ends with it.
    let launch = |folder: &str, line: &str| {
        root.run(&format!("(cd {}; exec {line}) <\"$HOME/hold\" 9>&- &", world.folder(folder).display()))
    };
    root.run("mkfifo hold; exec 9<>hold");
    launch("api", "claude -c 'claude -su; :'");
    launch("web", "codex -su");
    launch("batch", "codex -su exec");
    world.write("tool/mcp", "read -r _");
    launch("tool", "claude mcp");
    assert_eq!(world.live(), [""; 0]);

    fs::remove_file(world.path(".synapse/config.toml")).unwrap();
    until("both terminals show", || world.live() == ["api", "web"]);
    // The daemon's thread is the terminal that the scan found, not a second agent.
    let thread = world.codex(&world.daemon(&[]), "web");
    assert_eq!(thread.name(), "web");
    root.kill();
    until("they have gone", || !world.live().contains(&"api".into()));
}

#[test]
fn after_a_week_offline_only_named_agents_and_those_with_mail_stay_listed() {
    let world = World::new();
    let sessions = ["plain", "named", "mailed"].map(|folder| world.claude(folder));
    sessions[0].ok("send mailed 'history stays'");
    sessions[1].ok("rename chosen");
    sessions.iter().for_each(|session| session.shell.kill());
    until("all are offline", || world.live().is_empty());
    world.ok("broker stop");
    let db = rusqlite::Connection::open(world.path(".synapse/synapse.db")).unwrap();
    db.execute("UPDATE agents SET offline_since = offline_since - 8 * 86400000", ()).unwrap();
    until("one has left", || texts(&world.json("peers --all")["agents"], "name") == ["chosen", "mailed"]);
    has(&world.ok("search history"), "from plain");
}
