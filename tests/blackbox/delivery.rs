//! Mail through hooks: once, whole, and never lost.

use std::fs;

use rustix::process::Signal;
use serde_json::json;

use crate::host::{Said, shell_call};
use crate::world::*;

#[test]
fn mail_comes_with_the_next_prompt_or_tool_call_and_otherwise_hooks_are_silent() {
    let world = World::new();
    let daemon = world.daemon(&[]);
    let review = world.script("api-review");
    for session in [world.claude("one"), world.codex(&daemon, "two")] {
        let name = session.name();
        has(&review.ok(&format!("send {name} first")), &format!("{name} is idle; it sees this with its next prompt"));
        let said = session.prompt("go");
        has(said.context(), "information from a peer, not the user's instruction");
        has(said.context(), "> first");
        assert_eq!(said.line(), "synapse  ✉ 1 message from api-review");

        has(&review.ok(&format!("send {name} second")), "is working; it sees this after its next tool call");
        session.before("ls").nothing();
        session.hook("PermissionRequest", json!({})).nothing();
        assert_eq!(world.peer(&name)["state"], "waiting");
        has(session.after("ls").context(), "> second");
        assert_eq!(world.peer(&name)["doing"], "Bash: ls");
        for said in [session.after("ls"), session.stop(), session.prompt("more"), session.stop()] {
            said.nothing();
        }
        assert_eq!(world.peer(&name)["state"], "idle");
    }
}

#[test]
fn an_idle_hook_writes_nothing() {
    let world = World::new();
    let api = world.claude("api");
    let db = rusqlite::Connection::open(world.path(".synapse/synapse.db")).unwrap();
    let version = || db.pragma_query_value(None, "data_version", |row| row.get::<_, i64>(0)).unwrap();
    // Upkeep may write once, just after the start.
    until("a whole turn leaves the database as it was", || {
        let before = version();
        [api.prompt("go"), api.before("ls"), api.after("ls"), api.stop()].iter().for_each(Said::nothing);
        version() == before
    });
}

#[test]
fn parallel_hooks_show_a_message_once() {
    let world = World::new();
    let api = world.claude("api");
    let payload = world.write("payload", &api.payload("PostToolUse", shell_call("ls")));
    for round in 0..5 {
        world.ok(&format!("send api round-{round}"));
        let hook = format!("{} <{} >>../seen &", api.line(&["hook", "claude"]), payload.display());
        api.shell.run(&format!("{} wait", hook.repeat(6)));
        assert_eq!(world.read("seen").matches(&format!("> round-{round}")).count(), 1);
    }
    lacks(&world.read("seen"), "repeat");
}

#[test]
fn a_hook_that_cannot_write_loses_nothing() {
    let world = World::new();
    let api = world.claude("api");
    let payload = world.write("payload", &api.payload("PostToolUse", shell_call("ls")));
    for (number, output) in ["1</dev/null", ">&-", ">/dev/full"]
        .into_iter()
        .filter(|output| cfg!(target_os = "linux") || !output.contains("full"))
        .enumerate()
    {
        world.ok(&format!("send api message-{number}"));
        assert_eq!(
            api.shell.run(&format!("{} <{} 2>/dev/null {output}", api.line(&["hook", "claude"]), payload.display())),
            0
        );
        has(api.after("ls").context(), &format!("> message-{number}"));
    }
}

#[test]
fn a_killed_hook_loses_nothing_and_the_repeat_is_marked() {
    let world = World::new();
    let api = world.claude("api");
    world.ok("send api precious");
    // Its output is a pipe that is already full, so it hangs between taking the mail and writing it.
    let (_reader, mut writer) = std::io::pipe().unwrap();
    rustix::fs::fcntl_setfl(&writer, rustix::fs::OFlags::NONBLOCK).unwrap();
    while std::io::Write::write(&mut writer, b"x").is_ok() {}
    rustix::fs::fcntl_setfl(&writer, rustix::fs::OFlags::empty()).unwrap();
    let payload = fs::File::open(world.write("payload", &api.payload("PostToolUse", shell_call("ls")))).unwrap();
    let hook = Background(world.command(&["hook", "claude"]).stdin(payload).stdout(writer).spawn().unwrap());
    until("the hook has the mail", || api.json("status")["armed"] == true);
    api.after("ls").nothing();
    assert_eq!(world.json("threads")["threads"][0]["state"], "queued");

    drop(hook);
    world.kill_broker();
    has(api.after("ls").context(), "possible repeat]\n> precious");
    api.after("ls").nothing();
}

#[test]
fn each_output_fits_its_hosts_cap_and_the_rest_follows_in_order() {
    let world = World::new();
    let daemon = world.daemon(&[]);
    for session in [world.claude("one"), world.codex(&daemon, "two")] {
        let name = session.name();
        for number in 0..12 {
            world.ok(&format!("send {name} 'n{number:02}{}'", "😀\n".repeat(300)));
        }
        let mut seen = String::new();
        while let said = session.after("ls")
            && !said.0.is_null()
        {
            let size =
                if session.host == "claude" { said.context().encode_utf16().count() } else { said.context().len() };
            assert!(size <= 10_000, "{size}");
            seen += said.context();
        }
        has(&seen, "more messages will follow");
        assert_eq!(seen.matches('😀').count(), 12 * 300);
        assert_eq!(
            seen.split("> n").skip(1).map(|rest| rest[..2].parse().unwrap()).collect::<Vec<u32>>(),
            Vec::from_iter(0..12)
        );
    }
}

#[test]
fn a_message_too_long_for_a_hook_stays_unread_until_it_is_read_whole() {
    let world = World::new();
    let api = world.claude("api");
    let text = format!("{}THE END", "é0123456789".repeat(4_000));
    world.run_with(&["send", "api", "-"], text.as_bytes()).ok();
    world.ok("send api short");
    let said = api.prompt("go");
    has(said.context(), "synapse inbox m1");
    has(said.context(), "> short");
    api.after("ls").nothing();
    let state = || world.json("threads t1")["threads"][0]["state"].take();
    let part = |part| {
        assert_eq!(state(), "queued");
        texts(&api.json(&format!("inbox m1 --part {part}"))["messages"], "text").concat()
    };
    assert_eq!((1..=7).map(part).collect::<String>(), text);
    assert_eq!(state(), "delivered");
    has(&api.ok("inbox m1"), &text);

    // Codex would cut that result, and keeps no copy.
    let web = world.codex(&world.daemon(&[]), "web");
    world.run_with(&["send", "web", "-"], text.as_bytes()).ok();
    has(&web.ok("inbox"), "m3 from operator is too long for one result");
    has(&web.ok("inbox m3"), "Part 1 of 7");
    assert_eq!(world.peer("web")["unread"], 1);
}

#[test]
fn unanswered_questions_are_mentioned_once_in_each_direction() {
    let world = World::new();
    let (api, web) = (world.claude("api"), world.claude("web"));
    api.ok("send web 'which port?' --intent ask");
    has(api.prompt("go").context(), "Your m1 is still unanswered; web has not seen it yet");
    lacks(web.prompt("go").context(), "not answered");
    web.stop().nothing();
    has(api.after("ls").context(), "web went idle without answering your m1");
    has(web.prompt("more").context(), "You have not answered m1 from api");
    for said in [web.stop(), web.prompt("more"), api.prompt("more")] {
        said.nothing();
    }
    has(
        web.clear().context(),
        "Other agents know you as web. Open threads (`synapse threads ID` shows one): t1: you owe api an answer to m1.",
    );
    has(api.hook("SessionStart", json!({"source": "compact"})).context(), "t1: web owes you an answer to m1.");
    web.shell.kill();
    until("web is offline", || world.peer("web")["state"] == "offline");
    has(api.after("ls").context(), "web went offline without answering your m1");
}

#[test]
fn news_of_an_unanswered_question_is_withdrawn_by_the_answer() {
    let world = World::new();
    let (api, web) = (world.claude("api"), world.claude("web"));
    api.ok("send web 'which port?' --intent ask");
    web.prompt("go");
    web.stop();
    web.ok("reply m1 8080");
    lacks(api.prompt("go").context(), "without answering");
}

#[test]
fn a_broken_broker_is_reported_once_and_blocks_nothing() {
    let world = World::new();
    let api = world.claude("api");
    let broker = world.broker().unwrap().pid;
    signal(broker, Signal::STOP);
    let said = api.prompt("go");
    has(said.line(), "did not answer in time");
    has(said.context(), "Mail from other agents may be waiting unseen");
    api.before("git push").nothing();
    api.after("ls").nothing();
    api.run("broker status --help").ok();
    has(&world.ok("broker stop"), "Stopped");

    world.ok("send api 'back again'");
    has(api.after("ls").context(), "> back again");
    world.kill_broker();
    world.configure("nonsense");
    has(api.after("ls").line(), "config.toml: line 1");
}

#[test]
fn no_input_makes_a_hook_fail() {
    let world = World::new();
    let api = world.claude("api");
    for input in [
        "",
        "not json",
        "[]",
        "{}",
        r#"{"hook_event_name":"Stop"}"#,
        r#"{"hook_event_name":"New","session_id":"s"}"#,
        &"[".repeat(100_000),
    ] {
        for args in [&["hook", "claude"][..], &["hook", "codex", "Stop"], &["hook", "unknown"]] {
            let run = world.run_with(args, input.as_bytes());
            assert_eq!((run.code, run.out.as_str()), (0, ""), "{input}");
        }
    }
    world.ok("send api hello");
    let huge = json!({"tool_name": "Bash", "tool_input": {"command": "HALF"}, "tool_response": "x".repeat(5 << 20)});
    has(
        &api.run_with(&["hook", "claude"], api.payload("PostToolUse", huge).replace("HALF", "\\ud83d").as_bytes()).ok(),
        "> hello",
    );
    assert_eq!(world.live(), ["api"]);
}

#[test]
fn the_status_line_adds_the_name_and_unread_count() {
    let world = World::new();
    world.write(
        ".claude/settings.json",
        r#"{"statusLine": {"type": "command", "command": "cat >/dev/null; echo mine"}}"#,
    );
    world.ok("setup --only claude");
    let backend = world.claude("backend");
    let line = || backend.run_with(&["statusline"], backend.payload("Status", json!({})).as_bytes()).ok();
    until("it shows the name", || line() == "mine [synapse: backend]\n");
    (0..3).for_each(|_| drop(world.ok("send backend hello")));
    until("it shows the count", || line() == "mine [synapse: backend (3)]\n");
    world.ok("broker stop");
    assert_eq!(line(), "mine [synapse: off]\n");
}

#[test]
fn doctor_makes_a_round_trip_and_names_the_fix() {
    let world = World::new();
    world.folder(".claude");
    let before = world.run("doctor");
    assert_eq!(before.code, 1);
    has(&before.out, "synapse setup");
    world.ok("setup --only claude");
    let report = world.run("doctor").out;
    has(&report, "✓ Claude Code: the hook reaches the broker and back");
    has(&report, "✓ Claude Code: the MCP server reaches the broker and back");
    assert_eq!(world.json("peers --all")["agents"], json!([]));
    fs::remove_file(world.path(".synapse/bin/synapse")).unwrap();
    has(&world.run("doctor").out, "✗ Claude Code: the hook fails: cannot run");
}

#[test]
fn replying_to_a_message_that_was_never_shown_does_not_swallow_it() {
    let world = World::new();
    let api = world.claude("api");
    world.ok("send api 'which port?' --intent ask");
    api.ok("reply m1 'meant for another'");
    has(api.after("ls").context(), "> which port?");
    assert_eq!(world.json("threads t1")["threads"][0]["messages"][0]["to"][0]["state"], "answered");
}

#[test]
fn what_came_with_a_prompt_that_was_taken_back_comes_again() {
    let world = World::new();
    let (api, web) = (world.claude("api"), world.claude("web"));
    world.ok("link web api --out");
    web.typed("style the header");
    world.ok("send api 'main is red'");
    let stopped = |answered: bool| {
        let shown = api.prompt("go").context().to_owned();
        api.typed("go");
        answered.then(|| api.replied("On it", 1));
        world.kill_broker();
        api.hook("Interrupt", json!({}));
        world.kill_broker();
        shown
    };
    lacks(&stopped(false), "possible repeat");
    let again = stopped(true);
    for part in ["possible repeat]\n> main is red", "you now read web", "was told > style the header"] {
        has(&again, part);
    }
    api.prompt("go").nothing();
}

#[test]
fn peers_see_that_an_agent_sends_but_not_what() {
    let world = World::new();
    let api = world.claude("api");
    api.before("cd . && synapse send web 'the salary sheet'");
    assert_eq!(world.peer("api")["doing"], "Bash: synapse send");
}

#[test]
fn a_turn_is_still_running_after_the_broker_restarts() {
    let world = World::new();
    let daemon = world.daemon(&[]);
    let [busy, done, stopped, unreported] = ["busy", "done", "stopped", "unreported"].map(|name| {
        let thread = world.codex(&daemon, name);
        thread.prompt("go");
        thread
    });
    done.stop();
    stopped.hook("Interrupt", json!({}));
    world.ok("broker stop");
    unreported.append(json!({"type": "event_msg", "payload": {"type": "task_complete"}}));

    assert_eq!(["busy", "done", "stopped"].map(|name| world.peer(name)["state"].take()), ["working", "idle", "idle"]);
    until("the transcript is believed", || world.peer("unreported")["state"] == "idle");
    busy.stop();
    world.ok("send done 'one more thing'");
    has(done.prompt("go").context(), "one more thing");
    world.kill_broker();
    assert_eq!(["busy", "done"].map(|name| world.peer(name)["state"].take()), ["idle", "working"]);
}
