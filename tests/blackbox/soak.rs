//! 32 agents send and read while the broker and clients are killed, frozen and thawed at random.
//! `SOAK_MESSAGES` and `SOAK_SEED` make it the long run; the seed fixes the choices, not the timing.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Read, Write};
use std::process::Command;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::thread::{scope, sleep};
use std::time::Duration;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::host::Said;
use crate::world::*;

const AGENTS: usize = 32;
const MAX_UNREAD: u64 = 12;
const WAKES_AN_AGENT: i64 = 3;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// Runs `command`, and now and then kills it or freezes it for a while.
fn unlucky(rng: &mut StdRng, command: &mut Command, input: &str) -> Run {
    let mut child = start(command);
    // A child that has failed already reads nothing.
    child.stdin.take().unwrap().write_all(input.as_bytes()).ok();
    if rng.random_ratio(1, 6) {
        sleep(Duration::from_micros(rng.random_range(0..40_000)));
        if rng.random() {
            child.kill().unwrap();
        } else {
            signal(child.id(), Signal::STOP);
            sleep(Duration::from_millis(rng.random_range(0..300)));
            signal(child.id(), Signal::CONT);
        }
    }
    outcome(child)
}

fn hook(world: &World, agent: usize, event: &str) -> (Command, String) {
    let mut command = world.command(&["hook", "claude"]);
    command.env("SYNAPSE_AGENT_NAME", format!("a{agent}"));
    (
        command,
        json!({"session_id": format!("s{agent}"), "cwd": world.home, "hook_event_name": event, "tool_name": "Glob"})
            .to_string(),
    )
}

/// A message, as (sender, recipient, the sender's count).
type Key = (usize, usize, usize);

/// The messages in a hook's output, and whether each is marked as a repeat.
fn shown(output: &str) -> Vec<(Key, bool)> {
    let said = Said(serde_json::from_str(output).unwrap_or(Value::Null));
    let lines: Vec<&str> = said.context().lines().collect();
    let message = |pair: &[&str]| {
        let numbers: Vec<usize> =
            pair[1].strip_prefix("> soak ")?.split(' ').map(|number| number.parse().unwrap()).collect();
        Some(((numbers[0], numbers[1], numbers[2]), pair[0].contains("possible repeat")))
    };
    lines.windows(2).filter_map(message).collect()
}

#[test]
fn nothing_acknowledged_is_lost_repeated_unmarked_or_reordered() {
    let (messages, seed) = (setting("SOAK_MESSAGES", 600) as usize, setting("SOAK_SEED", 1));
    let world = World::with(&format!("[mail]\nmax_unread = {MAX_UNREAD}\n[wakes]\nper_agent = {WAKES_AN_AGENT}"));
    for agent in 0..AGENTS {
        let (mut command, input) = hook(&world, agent, "SessionStart");
        finish(&mut command, input.as_bytes()).ok();
    }
    (0..AGENTS).for_each(|agent| drop(world.ok(&format!("link a{agent} a{} --wake", (agent + 1) % AGENTS))));
    let (count, over, kills) = (AtomicUsize::new(0), AtomicBool::new(false), AtomicUsize::new(0));
    let (acknowledged, seen) = (Mutex::new(BTreeSet::<Key>::new()), Mutex::new(Vec::new()));
    let rng = |stream: usize| StdRng::seed_from_u64(seed * 1_000 + stream as u64);

    let sender = |agent: usize| {
        let mut rng = rng(agent);
        for number in (0..).take_while(|_| count.load(Relaxed) < messages) {
            let to = (agent + rng.random_range(1..4)) % AGENTS;
            let mut send =
                world.command(&["send", &format!("a{to}"), &format!("soak {agent} {to} {number}"), "--intent", "warn"]);
            if unlucky(&mut rng, send.env("SYNAPSE_AGENT", format!("a{agent}")), "").code == 0 {
                acknowledged.lock().unwrap().insert((agent, to, number));
                count.fetch_add(1, Relaxed);
            }
        }
    };
    let reader = |agent: usize| {
        let mut rng = rng(AGENTS + agent);
        while !over.load(Relaxed) {
            let (mut command, input) = hook(&world, agent, if rng.random_ratio(1, 4) { "Stop" } else { "PostToolUse" });
            let output = unlucky(&mut rng, &mut command, &input).out;
            seen.lock().unwrap().extend(shown(&output));
            sleep(Duration::from_millis(rng.random_range(0..400)));
        }
    };
    // It reads its stream a little at a time, far behind, and must still get every number once.
    let slow_reader = || {
        let mut follower = Background(start(&mut world.command(&["events", "--after", "0"])));
        let (mut output, mut text) = (follower.0.stdout.take().unwrap(), Vec::new());
        while !over.load(Relaxed) {
            assert_ne!(output.by_ref().take(200).read_to_end(&mut text).unwrap(), 0);
            sleep(Duration::from_millis(20));
        }
        let events = String::from_utf8_lossy(&text)
            .lines()
            .filter_map(|line| serde_json::from_str::<Value>(line).ok())
            .collect::<Vec<_>>();
        let numbers: Vec<u64> = events.iter().filter_map(|event| event["seq"].as_u64()).collect();
        let missed = events.iter().filter(|event| event["missed"] == true).count();
        assert!(
            numbers.is_sorted_by(|a, b| a < b)
                && numbers.windows(2).filter(|pair| pair[1] != pair[0] + 1).count() <= missed
        );
    };
    scope(|threads| {
        let senders: Vec<_> = (0..AGENTS).map(|agent| threads.spawn(move || sender(agent))).collect();
        (0..AGENTS).for_each(|agent| drop(threads.spawn(move || reader(agent))));
        threads.spawn(slow_reader);
        let (mut rng, mut fullest) = (rng(2 * AGENTS), 0);
        while !senders.iter().all(|sender| sender.is_finished()) {
            sleep(Duration::from_millis(rng.random_range(200..1_500)));
            let listed: Value = serde_json::from_str(&world.run("peers --json").out).unwrap_or_default();
            fullest = listed["agents"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(|agent| agent["unread"].as_u64())
                .fold(fullest, u64::max);
            if let Some(broker) = world.broker() {
                signal(broker.pid, Signal::KILL);
                kills.fetch_add(1, Relaxed);
            }
        }
        over.store(true, Relaxed);
        // The slow reader may be waiting for more to read.
        (0..4).for_each(|_| drop(world.run("pause")));
        assert!(fullest <= MAX_UNREAD);
    });
    let (acknowledged, mut seen) = (acknowledged.into_inner().unwrap(), seen.into_inner().unwrap());
    for agent in 0..AGENTS {
        until("its inbox is empty", || {
            let (mut command, input) = hook(&world, agent, "PostToolUse");
            seen.extend(shown(&finish(&mut command, input.as_bytes()).out));
            world.peer(&format!("a{agent}"))["unread"] == 0
        });
    }

    let (mut first_seen, mut latest, mut repeats) = (BTreeSet::new(), BTreeMap::new(), 0);
    for (key @ (from, to, number), marked) in seen {
        if !first_seen.insert(key) {
            assert!(marked, "{key:?} came again unmarked");
            repeats += 1;
        } else if acknowledged.contains(&key) {
            assert!(
                latest.insert((from, to), number).is_none_or(|before| before < number),
                "{key:?} came out of order"
            );
        }
    }
    assert_eq!(acknowledged.difference(&first_seen).next(), None);
    let db = rusqlite::Connection::open(world.path(".synapse/synapse.db")).unwrap();
    assert_eq!(db.query_row("PRAGMA integrity_check", (), |row| row.get(0)), Ok("ok".to_owned()));
    let most = "SELECT max(n) FROM (SELECT count(*) n FROM wakes WHERE route IS NOT NULL GROUP BY agent)";
    assert!((1..=WAKES_AN_AGENT).contains(&db.query_row(most, (), |row| row.get(0)).unwrap()));
    assert!(kills.load(Relaxed) > 0);
    println!(
        "{} acknowledged, {repeats} marked repeats, the broker killed {} times",
        acknowledged.len(),
        kills.load(Relaxed)
    );
}
