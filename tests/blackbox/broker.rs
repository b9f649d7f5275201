//! The broker's life, and what guards its routes.

use std::collections::BTreeSet;
use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::world::*;

#[test]
fn fifty_cold_clients_leave_one_broker() {
    let world = World::new();
    let clients: Vec<_> = (0..50).map(|_| start(&mut world.command(&["status", "--json"]))).collect();
    let pids: BTreeSet<u64> =
        clients.into_iter().map(|client| outcome(client).json()["broker"]["pid"].as_u64().unwrap()).collect();
    assert_eq!(pids, BTreeSet::from([world.broker().unwrap().pid.into()]));
    assert_eq!(world.read(".synapse/broker.log").matches("listens at").count(), 1);
    world.run("broker run").fails("running already");
}

#[test]
fn a_cold_hook_closes_every_pipe_that_it_was_given() {
    // The quickest of a few, since the other tests are competing for the machine.
    let quickest = (0..5).map(|_| {
        let world = World::new();
        let payload = json!({"session_id": "s", "cwd": world.home, "hook_event_name": "SessionStart"}).to_string();
        let began = Instant::now();
        // Reading to the end returns only once no process holds the pipe, under any number.
        let run =
            finish(world.program("/bin/sh").args(["-c", "exec \"$0\" hook claude 7>&1 8>&2", BIN]), payload.as_bytes());
        let took = began.elapsed();
        assert_eq!((run.code, run.out.as_str(), world.broker().is_some()), (0, "", true));
        took
    });
    assert!(quickest.min().unwrap() < Duration::from_secs(1));
}

#[cfg(target_os = "linux")]
#[test]
fn the_broker_keeps_nothing_of_its_first_caller() {
    let world = World::new();
    finish(world.command(&["peers"]).env("ANTHROPIC_API_KEY", "dummy").env("SYNAPSE_AGENT", "first"), b"").ok();
    let process = procfs::process::Process::new(world.broker().unwrap().pid as i32).unwrap();
    let names: BTreeSet<_> = process.environ().unwrap().into_keys().map(|name| name.into_string().unwrap()).collect();
    assert_eq!(Vec::from_iter(names), ["HOME", "PATH", "SYNAPSE_HOME", "SYNAPSE_PORT", "SYNAPSE_PROCESS_ROOT", "TZ"]);
    assert_eq!((process.cwd().unwrap(), process.stat().unwrap().session), ("/".into(), process.pid));
}

#[test]
fn its_files_are_private_whatever_the_umask() {
    let mut world = World::new();
    fs::remove_file(world.path(".synapse/config.toml")).unwrap();
    fs::remove_dir(world.path(".synapse")).unwrap();
    // Without a configuration it would scan, so it is given a root below which there is nothing.
    let nobody = crate::host::Shell::start(&world, "sh", "", &[]);
    world.root = nobody.pid.into();
    finish(world.program("/bin/sh").args(["-c", "umask 0; exec \"$0\" broker start", BIN]), b"").ok();
    let mode = |path: &std::path::Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!(mode(&world.path(".synapse")), 0o700);
    for path in fs::read_dir(world.path(".synapse")).unwrap().map(|entry| entry.unwrap().path()) {
        assert_eq!(mode(&path), if path.is_dir() { 0o700 } else { 0o600 }, "{path:?}");
    }
}

#[test]
fn status_shows_the_broker_and_stop_ends_it() {
    let world = World::new();
    world.run("broker status").fails("not running");
    world.script("ci");
    world.ok("send ci hello");
    let status = world.json("broker status");
    let broker = world.broker().unwrap();
    assert_eq!(
        (&status["url"], &status["pid"], &status["agents"][0]["unread"]),
        (&json!(broker.url), &json!(broker.pid), &json!(1))
    );
    let text = world.ok("broker status");
    for part in [broker.url.as_str(), "uptime", env!("CARGO_PKG_VERSION"), "ci "] {
        has(&text, part);
    }
    world.claude("api").run("broker stop").fails("only the operator");
    has(&world.ok("broker stop"), "Stopped");
    assert!(world.broker().is_none());
    has(&world.ok("broker stop"), "not running");
}

#[test]
fn kill_nine_loses_no_acknowledged_message() {
    let world = World::with("[mail]\nmax_unread = 1000");
    let (sender, reader) = (world.script("sender"), world.script("reader"));
    let mut sent = Vec::new();
    for round in 0..6 {
        let texts: Vec<String> = (0..8).map(|n| format!("{round}-{n}")).collect();
        let mut sends = texts
            .iter()
            .map(|text| start(&mut sender.command(&["send", "reader", text])))
            .collect::<Vec<_>>()
            .into_iter();
        outcome(sends.next().unwrap()).ok();
        world.kill_broker();
        // Those that were in flight start another broker and try again.
        sends.for_each(|send| drop(outcome(send).ok()));
        sent.extend(texts);
    }
    let mut received = reader.mail();
    received.sort();
    assert_eq!(received, sent);
}

#[test]
fn a_retried_send_is_stored_once() {
    let world = World::new();
    let reader = world.script("reader");
    let send =
        |agent| world.http("POST /v1/send", &world.headers(agent), r#"{"to":"reader","text":"once","request_id":"1"}"#);
    assert_eq!(send("a"), send("a"));
    assert_eq!(send("b").0, 200);
    assert_eq!(texts(&reader.json("inbox")["messages"], "from"), ["a", "b"]);
}

/// Read from the wire types, so that a new route can't be left out.
fn routes() -> Vec<String> {
    let mut routes = vec!["GET /v1/events".to_owned(), "GET /v1/doorbell?host=claude".into()];
    for file in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/client/src/wire")).unwrap() {
        let source = fs::read_to_string(file.unwrap().path()).unwrap();
        let declares = |line: &&str| {
            line.contains("const VERB: &'static str = \"") || line.starts_with("    \"") && line.contains(" => ")
        };
        routes.extend(
            source.lines().filter(declares).map(|line| format!("POST /v1/{}", line.split('"').nth(1).unwrap())),
        );
    }
    routes
}

#[test]
fn every_route_refuses_a_missing_token_a_wrong_host_and_a_foreign_origin() {
    let world = World::new();
    world.ok("broker start");
    let [host, token, _] = <[String; 3]>::try_from(world.headers("a")).unwrap();
    let port = world.authority().replace("127.0.0.1:", "");
    let routes = routes();
    assert!(routes.len() > 25);
    for route in routes {
        for (headers, status) in [
            (vec![host.clone()], 401),
            (vec![host.clone(), "Authorization: Bearer ".into()], 401),
            (vec![host.clone(), format!("{token}0")], 401),
            (vec![token.clone(), format!("Host: rebound.example:{port}")], 403),
            (vec![token.clone(), format!("Host: 127.0.0.1.rebound.example:{port}")], 403),
            (vec![token.clone(), host.clone(), "Origin: https://site.example".into()], 403),
            (vec![token.clone(), host.clone(), "Origin: http://127.0.0.1:1".into()], 403),
            (vec![token.clone(), host.clone(), "Origin: null".into()], 403),
        ] {
            assert_eq!(world.http(&route, &headers, "{}").0, status, "{route} with {:?}", headers.last());
        }
    }
    assert_eq!(world.http("POST /v1/peers", &[token, host, format!("Origin: http://127.0.0.1:{port}")], "").0, 200);
}

#[test]
fn the_agent_token_is_never_the_operator() {
    let world = World::new();
    world.ok("broker start");
    for (route, body) in [("pause", "{}"), ("token/rotate", "{}"), ("broker/stop", "{}"), ("approve", r#"{"id":"a1"}"#)]
    {
        for headers in [&world.headers("a")[..], &world.headers("a")[..2]] {
            assert_eq!(world.http(&format!("POST /v1/{route}"), headers, body).0, 403, "{route}");
        }
    }
    assert_eq!(world.http("POST /v1/inbox", &world.headers("a")[..2], "{}").0, 403);
    assert_eq!(world.http("POST /v1/inbox", &world.headers("Operator"), "{}").0, 400);
}

#[test]
fn a_bad_request_gets_a_reason() {
    let world = World::new();
    world.ok("broker start");
    let post = |body: &str| world.http("POST /v1/send", &world.headers("a"), body);
    has(&post("{\"to\":\"b\"}").1, "missing field `text`");
    assert_eq!(post(&format!("{{\"to\":\"b\",\"text\":\"x\",\"more\":{}", "[".repeat(100_000))).0, 400);
    assert_eq!(post(&" ".repeat(8 << 20)).0, 413);
}

#[test]
fn no_token_goes_to_a_proxy_or_to_a_stranger_on_the_old_port() {
    let world = World::new();
    world.ok("broker start");
    let old = world.authority();
    world.kill_broker();
    let mut stranger = None;
    until("the old port is free", || {
        stranger = TcpListener::bind(&old).ok();
        stranger.is_some()
    });
    let stranger = stranger.unwrap();
    let mut command = world.command(&["peers"]);
    for name in ["http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY", "https_proxy"] {
        command.env(name, format!("http://{old}"));
    }
    finish(command.env("SYNAPSE_PORT", stranger.local_addr().unwrap().port().to_string()), b"").ok();
    assert_ne!(world.authority(), old);
    stranger.set_nonblocking(true).unwrap();
    assert!(stranger.accept().is_err());
}

#[test]
fn an_event_stream_resumes_through_a_restart_and_a_new_token() {
    let world = World::new();
    let (a, b) = (world.script("a"), world.script("b"));
    world.script("c");
    let mut follower = Background(start(&mut b.command(&["events"])));
    let events = Lines::of(follower.0.stdout.take().unwrap());
    events.with("connected");
    let next = || serde_json::from_str::<Value>(&events.with("\"message\"")).unwrap();

    a.ok("send c 'not for b'");
    a.ok("send b one");
    let first = next();
    assert_eq!(first["id"], "m2");
    signal(follower.0.id(), rustix::process::Signal::STOP);
    world.kill_broker();
    a.ok("send b two");
    signal(follower.0.id(), rustix::process::Signal::CONT);
    assert_eq!(next()["id"], "m3");

    let old = world.headers("a");
    world.ok("token rotate");
    assert_eq!(world.http("POST /v1/peers", &old, "").0, 401);
    a.ok("send b three");
    assert_eq!(next()["id"], "m4");

    let resumed = [world.headers("b"), vec![format!("Last-Event-ID: {}", first["seq"])]].concat();
    has(&Lines::of(world.request("GET /v1/events", &resumed, "")).with("\"message\""), "m3");
}

#[test]
fn open_streams_restart_a_crashed_broker_but_not_a_stopped_one() {
    let world = World::new();
    let mut follower = Background(start(&mut world.command(&["events"])));
    let events = Lines::of(follower.0.stdout.take().unwrap());
    events.with("connected");
    world.kill_broker();
    events.with("connected");

    let waiter = world.script("waiter");
    let waiting = start(&mut waiter.command(&["inbox", "--wait", "2"]));
    std::thread::sleep(Duration::from_millis(700));
    world.ok("broker stop");
    let waited = outcome(waiting);
    // On a slow machine the wait may only have begun after the stop, as a new command.
    assert_eq!(world.broker().is_none(), waited.code != 0, "{waited:?}");
    world.ok("peers");
    events.with("connected");
}

#[test]
fn a_newer_client_replaces_an_older_broker_and_never_the_reverse() {
    let world = World::new();
    let reader = world.script("reader");
    world.ok("send reader kept");
    world.write(".synapse/bin/synapse", "old program");
    world.write(".synapse/bin/synapse.version", "0.0.1");
    let pose_as = |version: &str| {
        let broker = world.broker().unwrap();
        world.write(
            ".synapse/broker.json",
            &json!({"url": broker.url, "pid": broker.pid, "version": version}).to_string(),
        );
        broker.pid
    };
    let newer = pose_as("99.0.0");
    world.ok("peers");
    assert_eq!(world.broker().unwrap().pid, newer);

    let older = pose_as("0.0.1");
    assert_eq!(reader.mail(), ["kept"]);
    assert_ne!(world.broker().unwrap().pid, older);
    assert_eq!(fs::read(world.path(".synapse/bin/synapse")).unwrap(), fs::read(BIN).unwrap());
}

#[test]
fn a_bad_configuration_is_reported_and_loosens_nothing() {
    let world = World::with("[mail]\nmax_unread = 1\nmax_byts = 5");
    world.run("peers").fails("config.toml: line 3 (`max_byts = 5`): unknown field");

    world.configure("[mail]\nmax_unread = 1");
    let api = world.claude("api");
    world.ok("send api one");
    world.configure("[mail]\nmax_unread = \"many\"");
    world.run("send api two").fails("full");
    has(&world.ok("status"), "line 2");
    has(api.prompt("go").line(), "line 2");
    api.after("ls").nothing();
}

#[test]
fn a_database_that_cannot_be_used_is_left_alone() {
    let world = World::new();
    world.write(".synapse/synapse.db", &"not a database ".repeat(100));
    world.run("peers").fails("which is left as it is");
    assert_eq!(world.read(".synapse/synapse.db"), "not a database ".repeat(100));

    fs::remove_file(world.path(".synapse/synapse.db")).unwrap();
    rusqlite::Connection::open(world.path(".synapse/synapse.db"))
        .unwrap()
        .pragma_update(None, "user_version", 999)
        .unwrap();
    world.run("peers").fails("a newer Synapse wrote it");
}

#[test]
fn the_log_is_capped() {
    let world = World::new();
    world.write(".synapse/broker.log", &"old line\n".repeat(200_000));
    world.write(".synapse/broker.log.1", "older");
    world.ok("broker start");
    assert!(world.read(".synapse/broker.log").len() < 1_000);
    assert!(
        world.read(".synapse/broker.log.1").starts_with("old line") && !world.path(".synapse/broker.log.2").exists()
    );
}
