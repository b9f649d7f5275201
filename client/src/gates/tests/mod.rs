use std::time::{Duration, Instant};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;

fn gates() -> Gates {
    let commands = ["systemctl restart", "make ship-*", "bin/wipe", "rm --no-preserve-root"];
    let rule = json!({ "name": "restart", "commands": commands, "tools": ["github/merge_*", "WebFetch"] });
    let rules = vec![serde_json::from_value(rule).unwrap()];
    Gates { rules, synapse_home: "/home/dev/.synapse".into(), user_home: "/home/dev".into() }
}

fn holding(gates: &Gates, line: &str) -> Option<String> {
    gates.holding(&Action::Command { command: line.into() }, Path::new("/home/dev/repo"))
}

#[test]
fn each_line_meets_its_gate() {
    let (gates, mut expected, mut wrong) = (gates(), "", Vec::new());
    for line in include_str!("lines.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        if let Some(heading) = line.strip_prefix('[').filter(|rest| !rest.contains(' ')) {
            expected = heading.trim_end_matches(']');
            continue;
        }
        let found = holding(&gates, &line.replace('⏎', "\n")).unwrap_or("runs".into());
        if found != expected {
            wrong.push(format!("{line}: {found}, not {expected}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn files_and_tools_meet_their_gates() {
    let edit = |path: &str| Action::Edit { paths: vec!["a.rs".into(), path.into()] };
    let read = |path: &str| Action::Read { path: path.into() };
    let mcp =
        |server: &str, tool: &str| Action::Mcp { server: server.into(), tool: tool.into(), arguments: "{}".into() };
    for (action, expected) in [
        (edit("../.synapse/config.toml"), Some("synapse")),
        (edit(".synapse/config.toml"), None),
        (read("~/.synapse/operator-token"), Some("synapse")),
        (read("/home/dev/.synapse/synapse.db-wal"), Some("synapse")),
        (read("/home/dev/.synapse/config.toml"), None),
        (mcp("synapse", "synapse_subscribe"), Some("synapse")),
        (mcp("synapse", "synapse_send"), None),
        (mcp("github", "merge_pull_request"), Some("restart")),
        (mcp("github", "push_files"), Some("push")),
        (mcp("plugin_GitHub", "merge_pull_request"), Some("push")),
        (mcp("github", "add_issue_comment"), Some("network")),
        (mcp("github", "get_pull_request"), None),
        (mcp("files", "delete_file"), None),
        (Action::Other { tool: "github_push_files".into() }, Some("push")),
        (mcp("gitlab", "merge_request"), None),
        (Action::Other { tool: "WebFetch".into() }, Some("restart")),
        (Action::Other { tool: "Task".into() }, None),
    ] {
        assert_eq!(gates().holding(&action, Path::new("/home/dev/repo")).as_deref(), expected, "{action:?}");
    }
}

#[test]
fn bad_patterns_fail_when_read() {
    for (field, pattern, reason) in [
        ("commands", " ", "empty"),
        ("commands", "make [a", "unclosed character class"),
        ("commands", "make 'a", "unclosed quote"),
        ("commands", "a && b", "of its own"),
        ("tools", "github merge", "server/tool"),
    ] {
        let error = serde_json::from_value::<Rule>(json!({ "name": "x", field: [pattern] })).unwrap_err();
        assert!(error.to_string().contains(reason), "{pattern}: {error}");
    }
}

#[test]
fn gates_survive_the_trip_to_a_hook() {
    assert_eq!(serde_json::from_value::<Gates>(json!(gates())).unwrap(), gates());
}

#[test]
fn verbs_are_those_that_would_run() {
    assert_eq!(synapse_verbs("~/.synapse/bin/synapse inbox --wait 5 | sh -c 'synapse send a b'"), ["inbox", "send"]);
    assert!(synapse_verbs("echo synapse inbox; synapse inbox --help").is_empty());
}

/// Each shape is repeated thousands of times, and must neither exhaust a small stack nor hide the line after it.
#[test]
fn deep_and_long_lines_are_bounded_and_fail_safe() {
    let shapes = [
        "(",
        "$(",
        "\"$(",
        "${a:-",
        "${a[",
        "$((",
        "{ ",
        "<(",
        "a=(",
        "`",
        "eval ",
        "sudo ",
        "sh -c ",
        "a=x$a$a;",
        "cd a;",
        ">a ",
        "cat <<A\n$(",
        "case a in a) ",
        "echo a|",
        "xargs ",
        "find -exec ",
        "-a ",
        "a",
        "$(a)",
        "{a,b}",
        "x{a,",
        "for a in b c d; do ",
        "for a in b c; do a; done;",
        "psql <<<select;",
    ];
    let check = move || {
        let gates = gates();
        for shape in shapes {
            let line = shape.repeat(20_000 / shape.len());
            let start = Instant::now();
            assert_eq!(holding(&gates, &line), None, "{shape}");
            assert_eq!(holding(&gates, &(line + "\ngit push")).as_deref(), Some("push"), "{shape}");
            assert!(start.elapsed() < Duration::from_secs(20), "{shape}");
        }
        assert_eq!(holding(&gates, &("a".repeat(300_000) + ";git push")).as_deref(), Some("push"));
    };
    std::thread::Builder::new().stack_size(1 << 20).spawn(check).unwrap().join().unwrap();
}

const FRAGMENTS: &str = "( ) (( )) { } $( ${ $' ' \" ` \\ \n ; ;; & | < > << <<- <<< <( # ~ = @ * [[ ]] - -- -é -c -I \
    é a a= $a \\x case in esac for do done , function git curl http sh env eval xargs find cd printf synapse vercel make scp +o";

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 3000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn nothing_panics_or_hides_an_earlier_push(
        parts in prop::collection::vec((prop::sample::select(Vec::from_iter(FRAGMENTS.split(' '))), " ?|."), 0..30),
    ) {
        let gates = Gates { rules: Vec::new(), synapse_home: "/s".into(), user_home: "/h".into() };
        let noise: String = parts.iter().flat_map(|(fragment, gap)| [*fragment, gap]).collect();
        holding(&gates, &noise);
        let held = holding(&gates, &format!("git push\n{noise}"));
        prop_assert_eq!(held.as_deref(), Some("push"));
    }
}
