//! Wakes, by every route.

use std::io::Read;
use std::os::unix::net::UnixListener;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::host::{Mcp, Session, Shell, answer};
use crate::world::*;

pub const AT_ONCE: &str = "[wakes]\nsettle_seconds = 0\nper_minute = 100\n";

fn log(world: &World, key: &str) -> Vec<String> {
    texts(&world.json("log")["wakes"], key)
}

/// A Claude Code session with its inbox socket and its MCP server.
struct Ringable<'a> {
    session: Session<'a>,
    socket: UnixListener,
    mcp: Mcp,
}

impl<'a> Ringable<'a> {
    fn open(world: &'a World, line: &str) -> Self {
        let path = world.path("inbox.sock");
        let env = [("CLAUDE_CODE_MESSAGING_SOCKET", path.to_str().unwrap()), ("CLAUDE_CODE_MESSAGING_TOKEN", "dummy")];
        let session = Session::new(world, Shell::start(world, line, "api", &env), "claude", "api").started("startup");
        let ringable = Self { socket: UnixListener::bind(&path).unwrap(), mcp: session.mcp(), session };
        ringable.socket.set_nonblocking(true).unwrap();
        until("its stream is up", || world.peer("api")["reach"] == "wake");
        ringable
    }

    /// The text that was posted to the socket.
    fn post(&self) -> String {
        let mut text = String::new();
        until("the doorbell rings", || {
            self.socket.accept().is_ok_and(|(mut post, _)| {
                post.set_nonblocking(false).and_then(|()| post.read_to_string(&mut text)).is_ok()
            })
        });
        let lines: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        assert_eq!(lines[0], json!({"type": "auth", "token": "dummy"}));
        lines[1]["message"]["content"].as_str().unwrap().to_owned()
    }
}

#[test]
fn a_doorbell_carries_no_peer_text_and_the_prompt_hook_is_its_receipt() {
    let world = World::with(AT_ONCE);
    let (api, ci) = (Ringable::open(&world, "claude"), world.script("ci"));
    world.ok("link api ci");
    has(&ci.ok("send api unsubscribed --intent ask --priority P0"), "with its next prompt");
    api.session.ok("subscribe --from ci --on ask,warn");
    ci.ok("send api fyi");
    assert_eq!(log(&world, "id"), [""; 0]);

    has(&ci.ok("send api 'the build broke' --intent warn"), "api is being woken");
    ci.ok("send api 'and again' --intent warn");
    let post = api.post();
    lacks(&post, "build");
    assert_eq!((log(&world, "outcome"), &world.peer("api")["unread"]), (vec!["rung".into()], &json!(4)));
    let said = api.session.prompt(&post);
    has(said.line(), "4 messages from ci");
    api.session.after("sed -i s/a/b/ lib.rs");
    api.session.replied("Fixed.", 1_234);
    api.session.stop().nothing();

    let wake = world.json("log")["wakes"][0].take();
    let expected = json!({
        "agent": "api", "from": "ci", "message": "m3", "chain": "c1", "depth": 1, "rule": "subscription to warn", "outcome": "finished",
        "shown": said.context(), "tools": ["Bash: sed -i s/a/b/ lib.rs"], "files": [world.path("api/lib.rs")], "tokens": 1_234,
    });
    expected.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(&wake[key], value, "{key}"));
    has(&world.ok("log --since 1h --agent api"), "ci → api · finished · depth 1 · 1.2k tokens");
    assert_eq!(texts(&wake["merged"], "message"), ["m1", "m2", "m4"]);
    has(&world.ok("log"), "warn m4 from ci > and again");
    for filter in ["--until 2020-01-01", "--chain c99"] {
        has(&world.ok(&format!("log {filter}")), "No wake matches");
    }
    has(&api.session.ok("status"), "left for api today: 99 of 100 wakes");
    assert_eq!(api.session.prompt(&post).decision(), "block");
}

#[test]
fn the_doorbell_comes_back_after_a_restart_and_its_loss_is_told() {
    let world = World::with(AT_ONCE);
    let (api, ci) = (Ringable::open(&world, "claude"), world.script("ci"));
    world.ok("link api ci --wake");
    world.kill_broker();
    world.ok("token rotate");
    ci.ok("send api one --intent warn");
    has(api.session.prompt(&api.post()).context(), "> one");
    api.session.stop();

    signal(api.mcp.pid, Signal::KILL);
    until("the stream is missed", || world.peer("api")["reach"] == "hooks");
    has(&ci.ok("send api two --intent warn"), "can't be woken");
    has(&world.ok("log"), "rule: its Synapse MCP server is not connected");
    let said = api.session.prompt("go");
    has(said.line(), "MCP server has stopped");
    has(said.context(), "MCP server has stopped");
    api.session.after("ls").nothing();
}

#[test]
fn the_users_hold_setting_is_respected() {
    let world = World::with(AT_ONCE);
    let (api, ci) = (Ringable::open(&world, "claude"), world.script("ci"));
    world.ok("link api ci --wake");
    world.write(".claude/settings.json", r#"{"crossSessionInbound": "hold"}"#);
    ci.ok("send api one --intent warn");
    until("the wake is given up", || log(&world, "outcome") == ["unconfirmed"]);
    has(&ci.ok("inbox"), "did not wake api and stays queued: its user set crossSessionInbound");
    assert!(api.socket.accept().is_err());
    has(&world.ok("digest"), "api has mail and can't be woken: its user set crossSessionInbound");

    has(api.session.prompt("go").context(), "> one");
    ci.ok("send api two --intent warn");
    api.session.stop().nothing();
    has(&ci.ok("send api three --intent warn"), "crossSessionInbound");
}

#[test]
fn a_channel_carries_the_message_and_the_socket_follows_if_it_is_dropped() {
    let world = World::with(AT_ONCE);
    let (api, ci) =
        (Ringable::open(&world, "claude --dangerously-load-development-channels server:synapse"), world.script("ci"));
    let push = |text: &str| {
        ci.ok(&format!("send api {text}"));
        let pushed =
            serde_json::from_str::<Value>(&api.mcp.output.with("notifications/claude/channel")).unwrap()["params"]
                .take();
        has(pushed["content"].as_str().unwrap(), &format!("> {text}"));
        assert!(pushed["meta"]["from"] == "ci" && pushed["meta"]["sent_at"].is_string());
        assert_eq!(world.peer("api")["unread"], 1);
        format!(
            "<channel source=\"synapse\" wake=\"{}\">\n{}\n</channel>",
            pushed["meta"]["wake"].as_str().unwrap(),
            pushed["content"].as_str().unwrap()
        )
    };
    api.session.prompt(&push("seen-by-a-hook")).nothing();
    assert_eq!((&world.peer("api")["unread"], api.session.before("git push").decision()), (&json!(0), "ask"));
    api.session.stop();

    api.session.append(json!({"type": "user", "isMeta": true, "message": {"content": push("seen-in-the-transcript")}}));
    until("the transcript confirms it", || world.peer("api")["unread"] == 0);
    api.session.stop();

    push("dropped");
    has(api.session.prompt(&api.post()).context(), "> dropped");
    assert_eq!(log(&world, "route"), ["channel", "channel", "doorbell"]);
}

#[test]
fn mail_for_a_busy_agent_becomes_one_continuation_of_its_turn() {
    let world = World::with("[wakes]\nsettle_seconds = 3600");
    let (api, web, ci) = (world.claude("api"), world.codex(&world.daemon(&[]), "web"), world.script("ci"));
    for (session, name) in [(&api, "api"), (&web, "web")] {
        world.ok(&format!("link {name} ci --wake"));
        session.prompt("go");
        (1..=3).for_each(|number| drop(ci.ok(&format!("send {name} note-{number} --intent warn"))));
        let said = session.stop();
        has(if name == "web" { said.reason() } else { said.context() }, "> note-3");
        assert_eq!(
            (said.line(), said.decision()),
            ("synapse  ✉ 3 messages from ci", if name == "web" { "block" } else { "" })
        );
        session.stop().nothing();
    }
    has(&ci.ok("send web settling --intent warn"), "woken in a moment");
    ci.ok("send web merged --intent warn");
    assert_eq!(log(&world, "route"), ["turn_end", "turn_end"]);
    world.configure(AT_ONCE);
    until("it has settled", || log(&world, "id").len() == 3);
    has(answer(&web).line(), "2 messages");
}

#[test]
fn a_chain_stops_at_its_depth_and_only_the_person_starts_another() {
    let world = World::with(&format!("{AT_ONCE}chain_depth = 3"));
    let daemon = world.daemon(&[]);
    let (a, b) = (world.codex(&daemon, "a"), world.codex(&daemon, "b"));
    world.ok("link a b --wake");
    a.ok("send b why? --intent ask");
    for (woken, other) in [(&b, "a"), (&a, "b")] {
        answer(woken);
        woken.ok(&format!("send {other} why? --intent ask --new-thread"));
        woken.stop();
    }
    answer(&b);
    b.ok("rename c");
    world.kill_broker();
    let refused = b.ok("send a why? --intent ask --new-thread");
    has(&refused, "the chain depth limit of 3 is reached");
    has(&refused, "raise chain_depth under [wakes]");
    has(&world.ok("inbox"), "c could not wake a: the chain depth limit");
    assert_eq!(log(&world, "chain"), ["c1"; 4]);
    has(&world.ok("log --chain c1"), "\n      └ w4 ");
    assert_eq!(world.peer("a")["unread"], 1);

    b.prompt("carry on");
    has(&b.ok("send a why? --intent ask --new-thread"), "being woken");
}

#[test]
fn only_the_first_answer_and_only_matching_refs_wake() {
    let world = World::with(AT_ONCE);
    world.repository("web");
    let (web, ci) = (world.codex(&world.daemon(&[]), "web"), world.script_in("ci", "web"));
    web.run("subscribe --from ci --on warn").fails("not linked");
    web.ok("link ci --in");
    web.ok("subscribe --from ci --on warn --paths 'src/ui/**'");
    for line in
        ["plain --intent warn", "elsewhere --intent warn --ref src/db/a.rs", "asked --intent ask --ref src/ui/a.rs"]
    {
        has(&ci.ok(&format!("send web {line}")), "next prompt");
    }
    has(&ci.ok("send web matching --intent warn --ref src/ui/deep/a.rs:3"), "being woken");
    answer(&web);
    has(&web.ok("send ci q --intent ask --wake-on-reply --new-thread"), "won't wake you");
    web.stop();
    has(&ci.ok("reply m5 a"), "next prompt");

    web.prompt("typed");
    web.ok("send ci q --intent ask --wake-on-reply --new-thread");
    web.stop();
    has(&ci.ok("reply m7 a"), "being woken");
    answer(&web);
    web.stop();
    web.ok("subscribe --from ci --on reply");
    has(&ci.ok("reply m7 'one more thing'"), "next prompt");
    assert_eq!(log(&world, "rule"), ["subscription to warn", "wake-on-reply"]);

    ci.run("subscribe web --from ci --on ask").fails("only the operator");
    world.configure("[wakes]\nself_subscribe = false");
    web.run("subscribe --from ci --on ask").fails("only the operator subscribe");
}

#[test]
fn pause_quiet_hours_and_esc_hold_wakes() {
    let world = World::with(&format!("{AT_ONCE}quiet_hours = \"00:00-24:00\""));
    let (web, ci) = (world.codex(&world.daemon(&[]), "web"), world.script("ci"));
    world.ok("link web ci --wake");
    has(&ci.ok("send web one --intent warn"), "when quiet hours end");
    world.ok("pause");
    world.configure(AT_ONCE);
    world.kill_broker();
    has(&ci.ok("send web two --intent warn"), "wakes are paused");
    has(&world.ok("digest"), "Needs you\n  paused ");
    assert_eq!((log(&world, "outcome"), world.read("queued")), (vec!["held".into()], String::new()));

    // A ring that is already on its way is stopped at the door.
    world.ok("resume");
    world.ok("pause");
    has(answer(&web).reason(), "paused");
    world.ok("resume");
    has(answer(&web).line(), "2 messages");

    web.hook("Interrupt", json!({}));
    has(&ci.ok("send web three --intent warn"), "the person stopped it");
    has(web.prompt("go on").context(), "> three");
    web.stop();
    has(&ci.ok("send web four --intent warn"), "being woken");
}

#[test]
fn a_wake_that_fails_is_logged_and_its_mail_stays() {
    let world = World::with(AT_ONCE);
    let (web, ci) = (world.codex(&world.daemon(&[]), "web"), world.script("ci"));
    world.write("bin/codex", "#!/bin/sh\necho no such thread >&2; exit 1\n");
    world.ok("link web ci --wake");
    ci.ok("send web hello --intent warn");
    until("it is logged", || log(&world, "outcome") == ["unconfirmed"]);
    has(&world.ok("log"), "no such thread");
    has(web.prompt("go").context(), "> hello");
}

#[test]
fn a_woken_turn_that_crosses_a_token_budget_is_told_to_wrap_up_and_then_refused() {
    let world = World::with(&format!("{AT_ONCE}[tokens]\nper_link = 1000"));
    let (web, ci) = (world.codex(&world.daemon(&[]), "web"), world.script("ci"));
    world.ok("link web ci --wake");
    web.replied("The person's own turn is free.", 50_000);
    ci.ok("send web go --intent request");
    answer(&web);
    web.replied("Working.", 999);
    web.before("ls").nothing();
    web.replied("Still working.", 1);
    for _ in 0..3 {
        has(web.before("ls").context(), "Wrap up now: the budget of 1k tokens a link");
    }
    assert_eq!(web.before("ls").decision(), "deny");
    web.stop();
    world.ok("unlink web ci");
    world.ok("link web ci --wake");
    has(&ci.ok("send web more --intent request"), "raise per_link under [tokens]");
    assert_eq!(log(&world, "outcome"), ["over_budget", "refused"]);
    web.prompt("typed");
    web.before("ls").nothing();
}

#[test]
fn a_scripts_answer_stays_in_the_chain_that_asked() {
    let world = World::with(&format!("{AT_ONCE}chain_depth = 1"));
    let (web, bot) = (world.codex(&world.daemon(&[]), "web"), world.script("bot"));
    world.ok("link web bot --wake");
    bot.ok("send web why? --intent ask");
    answer(&web);
    web.ok("reply m1 why? --intent ask");
    web.stop();
    has(&bot.ok("reply m2 why? --intent ask"), "chain depth limit");
}

#[test]
fn a_wake_that_cannot_ring_is_logged_once_and_needs_the_person() {
    let world = World::with(AT_ONCE);
    let (web, gone, ci) = (world.codex(&world.daemon(&[]), "web"), world.claude("gone"), world.script("ci"));
    world.ok("link web ci --wake");
    world.ok("link gone ci --wake");
    web.ok("send ci 'a script is never woken' --intent warn");
    web.hook("Interrupt", json!({}));
    gone.shell.kill();
    for to in ["web", "web", "gone", "gone"] {
        ci.ok(&format!("send {to} hello --intent warn"));
    }
    assert_eq!(log(&world, "outcome"), ["held", "held"]);
    assert_eq!(log(&world, "rule"), ["the person stopped it, and has not typed since", "it is offline"]);
    has(&world.ok("digest"), "stranded   web has mail and can't be woken: the person stopped it");
    web.prompt("go on");
    assert_eq!(world.json("digest")["stranded"], json!([{"agent": "gone", "why": "it is offline"}]));
}

#[test]
fn the_log_has_what_a_gate_held_and_shows_a_sender_only_its_own_mail() {
    let world = World::with(AT_ONCE);
    let (web, ci, bot) = (world.codex(&world.daemon(&[]), "web"), world.script("ci"), world.script("bot"));
    world.ok("link web ci --wake");
    bot.ok("send web private");
    ci.ok("send web ship --intent request");
    answer(&web);
    web.before("git push");
    web.before("git push");
    assert_eq!(world.ok("log").matches("held by gate push (a1) > git push").count(), 1);
    has(&web.ok("log"), "private");
    lacks(&ci.ok("log"), "private");
}

#[test]
fn link_with_wake_adds_to_a_subscription() {
    let world = World::new();
    let _agents = [world.script("a"), world.script("b")];
    world.ok("link a b");
    world.ok("subscribe b --from a --on commit --paths 'src/**'");
    let said = world.ok("link a b --wake");
    has(&said, "b is now woken by a's ask, request, warn, reply, commit, with a ref that matches src/**.");
    has(&said, "a is now woken by b's ask, request, warn, reply.");
}

#[test]
fn status_shows_an_agent_its_subscriptions_and_the_operator_all() {
    let world = World::new();
    let (api, web) = (world.claude("api"), world.claude("web"));
    world.ok("link api web");
    world.ok("subscribe web --from api --on ask,commit --paths 'src/**'");
    for status in [web.ok("status"), world.ok("status")] {
        has(&status, "api wakes web on ask, commit, for src/**.");
    }
    lacks(&api.ok("status"), "wakes web");
}

#[test]
fn an_answer_wakes_no_heir_of_the_session_that_asked() {
    let world = World::with(AT_ONCE);
    let (daemon, ci) = (world.daemon(&[]), world.script("ci"));
    let asker = world.codex(&daemon, "web");
    asker.ok("send ci q --intent ask --wake-on-reply");
    asker.unload();
    until("it is offline", || world.peer("web")["state"] == "offline");
    let _heir = world.codex(&daemon, "web");
    has(&ci.ok("reply m1 a"), "web is idle; it sees this with its next prompt");
}

#[test]
fn the_settling_time_does_not_delay_the_first_wake_of_a_long_idle_agent() {
    let world = World::with("[wakes]\nsettle_seconds = 1");
    let (web, ci) = (world.codex(&world.daemon(&[]), "web"), world.script("ci"));
    world.ok("link web ci --wake");
    web.prompt("go");
    web.stop();
    std::thread::sleep(std::time::Duration::from_millis(1_100));

    lacks(&ci.ok("send web red --intent warn"), "in a moment");
    let sent_at = world.json("threads t1")["threads"][0]["messages"][0]["sent_at"].take();
    let wakes = world.json("log")["wakes"].take();
    assert!(sent_at.is_string());
    // The store reads its clock once a transaction, so this wake was rung by the send itself.
    assert_eq!((&wakes[0]["route"], &wakes[0]["at"]), (&json!("doorbell"), &sent_at));
}
