//! Each fault gives a clear message, leaves the agent working and discards no data.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;

use rusqlite::Connection;
use serde_json::json;

use crate::host::shell_call;
use crate::world::*;

#[test]
fn a_full_disk_refuses_sends_and_keeps_what_was_acknowledged() {
    let world = World::new();
    let (api, ci) = (world.claude("api"), world.script("ci"));
    world.ok("broker stop");
    // No file of this broker's can grow past a few megabytes.
    finish(world.program("/bin/sh").args(["-c", "trap '' XFSZ; ulimit -f 4000; exec \"$0\" broker start", BIN]), b"")
        .ok();
    let mut sends = (0..100).map(|_| ci.run_with(&["send", "api", "-"], "x".repeat(100_000).as_bytes())).enumerate();
    let (acknowledged, refused) = sends.find(|(_, send)| send.code != 0).unwrap();
    refused.fails("is the disk full?");
    assert!(acknowledged > 0);
    assert_eq!(api.before("ls").decision(), "");

    world.kill_broker();
    assert_eq!(world.peer("api")["unread"], acknowledged);
    ci.ok("send api 'room again'");
}

#[test]
fn a_home_that_cannot_be_written_is_reported_with_prompts_only() {
    let world = World::new();
    let home = world.write("file", "").join("home");
    let api = world.claude_with("api", &[("SYNAPSE_HOME", home.to_str().unwrap())]);
    has(api.prompt("go").line(), "cannot create");
    api.before("ls").nothing();
    api.after("ls").nothing();
    api.run("peers").fails("Not a directory");
}

#[test]
fn a_damaged_database_is_reported_and_never_replaced() {
    let world = World::new();
    let api = world.claude("api");
    world.ok("send api precious");
    world.ok("broker stop");
    Connection::open(world.path(".synapse/synapse.db"))
        .unwrap()
        .execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")
        .unwrap();
    let mut bytes = fs::read(world.path(".synapse/synapse.db")).unwrap();
    let whole = bytes.clone();
    bytes[8_192..].fill(0xa5);
    fs::write(world.path(".synapse/synapse.db"), &bytes).unwrap();
    world.run("inbox").fails("malformed");
    has(api.prompt("go").line(), "malformed");
    assert_eq!(fs::read(world.path(".synapse/synapse.db")).unwrap(), bytes);

    fs::write(world.path(".synapse/synapse.db"), whole).unwrap();
    has(api.prompt("go").context(), "> precious");
}

#[test]
fn an_older_database_is_backed_up_and_opens_whole() {
    let world = World::new();
    let old = Connection::open(world.path(".synapse/synapse.db")).unwrap();
    old.execute_batch(include_str!("../../migrations/001_mail.sql")).unwrap();
    old.execute_batch(
        "PRAGMA user_version = 1;
         INSERT INTO messages (sender, intent, priority, sent_at, refs, text) VALUES (1, 'inform', 'P1', 0, '[]', 'from before');
         INSERT INTO deliveries (message, recipient, priority) VALUES (1, 1, 'P1')",
    )
    .unwrap();
    assert_eq!(world.mail(), ["from before"]);
    let backup = Connection::open(world.path(".synapse/synapse.db.format-1")).unwrap();
    assert_eq!(backup.query_row("SELECT state FROM deliveries", (), |row| row.get(0)), Ok("queued".to_owned()));
}

#[test]
fn a_server_whose_program_was_deleted_starts_the_installed_one() {
    let world = World::new();
    world.ok("setup --only claude");
    finish(world.program("cp").args([BIN, "moved"]), b"").ok();
    let mut child = start(world.program(world.path("moved")).arg("mcp").env("SYNAPSE_AGENT", "bot"));
    let mcp = crate::host::Mcp::new(
        child.stdin.take().unwrap(),
        Lines::of(child.stdout.take().unwrap()),
        child.id(),
        json!({}),
    )
    .initialized();
    fs::remove_file(world.path("moved")).unwrap();
    has(&mcp.call("status", json!({})), "You are bot");
    fs::remove_file(world.path(".synapse/bin/synapse")).unwrap();
    has(&mcp.call("status", json!({})), "healthy");
    world.kill_broker();
    has(&mcp.call("status", json!({})), "cannot run");
    drop(mcp);
    child.wait().unwrap();
}

#[test]
fn an_upgrade_hands_over_once_with_streams_open_and_mail_queued() {
    let world = World::new();
    let reader = world.script("reader");
    let mut follower = Background(start(&mut reader.command(&["events"])));
    let events = Lines::of(follower.0.stdout.take().unwrap());
    events.with("connected");
    world.ok("send reader before");
    events.with("\"m1\"");

    let old = world.broker().unwrap();
    world.write(".synapse/broker.json", &json!({"url": old.url, "pid": old.pid, "version": "0.0.1"}).to_string());
    let sends: Vec<_> = (0..12).map(|_| start(&mut world.command(&["send", "reader", "during"]))).collect();
    sends.into_iter().for_each(|send| drop(outcome(send).ok()));
    (2..=13).for_each(|id| has(&events.with("\"message\""), &format!("\"m{id}\"")));

    // From here on these clients are the old ones.
    let new = world.broker().unwrap();
    world.write(".synapse/broker.json", &json!({"url": new.url, "pid": new.pid, "version": "99.0.0"}).to_string());
    assert_eq!(reader.mail().len(), 13);
    assert_eq!(world.read(".synapse/broker.log").matches("listens at").count(), 2);
}

#[test]
fn old_history_goes_but_never_unread_mail() {
    let world = World::with("[history]\ndays = 0");
    let (a, b) = (world.script("a"), world.script("b"));
    a.ok("send b 'old and read'");
    a.ok("send b 'old, with a late reply'");
    b.mail();
    a.ok("send b 'old and unread'");
    b.ok("reply m2 recent");
    a.mail();
    world.ok("search old");
    world.ok("broker stop");
    let db = Connection::open(world.path(".synapse/synapse.db")).unwrap();
    db.execute("UPDATE messages SET sent_at = sent_at - 40 * 86400000 WHERE id < 4", ()).unwrap();
    world.configure("[history]\ndays = 30");
    until("the old thread has gone", || texts(&world.json("threads")["threads"], "id") == ["t2", "t3"]);
    assert_eq!(texts(&world.json("search old")["messages"], "id"), ["m3", "m2"]);
    assert_eq!(b.mail(), ["old and unread"]);
}

#[test]
fn idle_connections_and_oversized_requests_are_turned_away_while_hooks_go_on() {
    let world = World::new();
    let api = world.claude("api");
    let mut idle: Vec<TcpStream> = (0..100).map(|_| TcpStream::connect(world.authority()).unwrap()).collect();
    let announce = |length: usize| {
        let mut socket = TcpStream::connect(world.authority()).unwrap();
        write!(
            socket,
            "POST /v1/send HTTP/1.1\r\n{}\r\nContent-Length: {length}\r\n\r\n",
            world.headers("a").join("\r\n")
        )
        .unwrap();
        socket
    };
    let status = |socket: &mut TcpStream| {
        let mut start = [0; 12];
        socket.set_read_timeout(Some(DEADLINE)).unwrap();
        socket.read_exact(&mut start).unwrap();
        String::from_utf8_lossy(&start[9..]).into_owned()
    };
    assert_eq!(status(&mut announce(1 << 40)), "413");
    let mut stalled: Vec<TcpStream> = (0..20).map(|_| announce(7_000_000)).collect();
    assert_eq!(world.http("POST /v1/peers", &[format!("Padding: {}", "x".repeat(100_000))], "").0, 431);
    world.ok("send api hello");
    has(api.hook("PostToolUse", shell_call("ls")).context(), "> hello");

    stalled.iter_mut().for_each(|socket| assert_eq!(status(socket), "503"));
    for socket in &mut idle {
        socket.set_read_timeout(Some(DEADLINE)).unwrap();
        socket.read_to_end(&mut Vec::new()).unwrap();
    }
}

#[test]
fn a_flood_of_connections_is_refused_and_loses_nothing() {
    let world = World::new();
    let api = world.claude("api");
    world.ok("send api kept");
    world.ok("broker stop");
    // With so few descriptors, it has room for 32 connections.
    finish(world.program("/bin/sh").args(["-c", "ulimit -n 160; exec \"$0\" broker start", BIN]), b"").ok();
    let mut flood: Vec<TcpStream> = (0..64).map(|_| TcpStream::connect(world.authority()).unwrap()).collect();
    for socket in &mut flood[32..] {
        let mut answer = String::new();
        socket.set_read_timeout(Some(DEADLINE)).unwrap();
        socket.read_to_string(&mut answer).unwrap();
        has(&answer, "503 Service Unavailable");
        has(&answer, "too many connections");
    }
    drop(flood);
    until("the mail arrives", || api.after("ls").context().contains("> kept"));
}

#[test]
fn output_is_quiet_on_a_closed_pipe_and_plain_off_a_terminal() {
    let world = World::new();
    let reader = world.script("reader");
    world.ok("send reader kept");
    for args in [&["--help"][..], &["peers"], &["inbox"], &["completions", "bash"]] {
        let (gone, pipe) = std::io::pipe().unwrap();
        drop(gone);
        assert_eq!(reader.command(args).stdout(pipe).output().unwrap().stderr, b"", "{args:?}");
    }
    lacks(&world.ok("peers"), "\x1b");
    for shell in ["bash", "zsh", "fish"] {
        has(&world.ok(&format!("completions {shell}")), "create-agent");
    }
    has(&reader.ok("inbox --all"), "> kept");
}

#[test]
fn a_stopped_broker_leaves_one_file_and_an_emptied_database_is_not_taken_for_a_new_one() {
    let world = World::new();
    let ci = world.script("ci");
    let file = |name: &str| world.folder(".synapse").join(name);
    world.ok("send ci kept");
    world.ok("broker stop");
    let copy = std::fs::read(file("synapse.db")).unwrap();
    world.ok("send ci 'after the copy'");
    world.ok("broker stop");

    std::fs::write(file("synapse.db"), "").unwrap();
    std::fs::write(file("synapse.db-wal"), "a log").unwrap();
    world.run("status").fails("it is empty, but its log");
    std::fs::write(file("synapse.db"), copy).unwrap();
    assert_eq!(ci.mail(), ["kept"]);
}
