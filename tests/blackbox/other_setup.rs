//! Setup, doctor and uninstall for Gemini CLI, OpenCode, Copilot CLI, Cursor Agent and Amp.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::world::*;

const SUPERSETS_HOOKS: &str = r#"{"version":1,"hooks":{"stop":[{"command":"/u/.superset/hooks/notify.sh"}]}}"#;
const SERVERS: &str = "{ // mine\r\n  \"mcpServers\": {\"docs\": {\"command\": \"docs\"}}\r\n}\r\n";

type Files = &'static [(&'static str, &'static str)];

/// Each host, its program, and files as its user has them.
const HOSTS: [(&str, &str, Files); 5] = [
    ("gemini", "gemini", &[(".gemini/settings.json", SERVERS)]),
    ("opencode", "opencode", &[(".config/opencode/opencode.jsonc", "{\"mcp\": {},} // mine")]),
    ("copilot", "copilot", &[(".copilot/mcp-config.json", SERVERS), (".copilot/settings.json", "{}")]),
    ("cursor", "cursor-agent", &[(".cursor/mcp.json", "{}"), (".cursor/hooks.json", SUPERSETS_HOOKS)]),
    ("amp", "amp", &[(".config/amp/settings.json", "\u{feff}{\n\t\"amp.notifications.enabled\": false\n}")]),
];

fn with_program(program: &str) -> World {
    let world = World::new();
    fs::set_permissions(world.write(&format!("bin/{program}"), ""), fs::Permissions::from_mode(0o755)).unwrap();
    world
}

/// Every file and folder but Synapse's own.
fn tree(folder: &Path) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let below = |path: &Path| if path.is_dir() { tree(path) } else { BTreeMap::new() };
    let theirs = paths.filter(|path| !path.ends_with(".synapse"));
    theirs.flat_map(|path| below(&path).into_iter().chain([(path.clone(), fs::read(path).ok())])).collect()
}

#[test]
fn each_host_is_found_passes_doctor_and_is_left_as_it_was() {
    for ((host, program, files), lived_in) in HOSTS.into_iter().flat_map(|host| [(host, false), (host, true)]) {
        let world = with_program(program);
        files.iter().filter(|_| lived_in).for_each(|(path, text)| drop(world.write(path, text)));
        let before = tree(&world.home);
        world.ok("setup --dry-run");
        assert_eq!(tree(&world.home), before, "{host}");

        world.ok("setup");
        let installed = tree(&world.home);
        assert_ne!(installed, before, "{host}");
        has(&world.ok("setup"), "already set up");
        let checkup = world.ok("doctor");
        has(&checkup, "the hook reaches the broker and back");
        has(&checkup, "the MCP server reaches the broker and back");
        assert_eq!((tree(&world.home), world.live()), (installed, Vec::new()), "{host}");

        world.ok("uninstall");
        assert_eq!(tree(&world.home), before, "{host}");
    }
}

#[test]
fn supersets_hooks_stay_and_their_file_stays_strict_json() {
    let world = World::new();
    let hooks = || serde_json::from_str::<Value>(&world.read(".cursor/hooks.json")).unwrap();
    world.ok("setup --only cursor");
    let mut merged = hooks();
    merged["hooks"]["stop"]
        .as_array_mut()
        .unwrap()
        .push(serde_json::json!({"command": "/u/.superset/hooks/notify.sh"}));
    world.write(".cursor/hooks.json", &merged.to_string());

    world.ok("setup --only cursor");
    assert_eq!(hooks(), merged);
    world.ok("uninstall");
    assert_eq!(hooks(), serde_json::from_str::<Value>(SUPERSETS_HOOKS).unwrap());
}

#[test]
fn another_products_server_is_kept_and_its_tools_are_not_approved() {
    let theirs = r#"{"mcpServers": {"synapse": {"command": "/opt/theirs"}}}"#;
    for (host, path, text) in [
        ("gemini", ".gemini/settings.json", theirs),
        ("copilot", ".copilot/mcp-config.json", theirs),
        ("cursor", ".cursor/mcp.json", theirs),
        ("opencode", ".config/opencode/opencode.json", r#"{"mcp": {"synapse": {"command": ["/opt/theirs"]}}}"#),
        ("amp", ".config/amp/settings.json", r#"{"amp.mcpServers": {"synapse": {"command": "/opt/theirs"}}}"#),
    ] {
        let world = World::new();
        world.write(path, text);
        has(&world.run(&format!("setup --only {host}")).out, "name clash");
        assert_eq!(world.read(".gemini/policies/synapse.toml"), "");
        lacks(&world.read(".copilot/hooks/synapse.json"), "permissionRequest");
        world.ok("uninstall");
        assert_eq!(world.read(path), text);
    }
}

#[test]
fn settings_that_only_the_user_may_change_are_named_and_left() {
    for (host, text, finding) in [
        ("gemini", "// off\r\n{\"hooksConfig\": {\"enabled\": /* for now */ false}}\r\n", "hooksConfig.enabled"),
        ("gemini", "{\"mcp\": {\"allowed\": [\"docs\"]}}", "mcp.allowed"),
        ("gemini", "\u{feff}{}", "byte-order mark"),
        ("copilot", "{\"disableAllHooks\": true}", "disableAllHooks"),
    ] {
        let (world, path) = (with_program(host), format!(".{host}/settings.json"));
        world.write(&path, text);
        let report = world.ok("setup");
        has(&report, finding);
        has(&report, if host == "gemini" { "told it to trust" } else { "copilot --experimental" });
        let checkup = world.run("doctor");
        assert_eq!((checkup.code, world.read(&path).as_str()), (1, text));
        has(&checkup.out, finding);
    }
}

#[test]
fn no_configured_hook_fails_when_the_program_is_missing_or_crashes() {
    fn commands(value: &Value) -> Vec<String> {
        match value {
            Value::Array(items) => items.iter().flat_map(commands).collect(),
            Value::Object(map) => match map.get("command") {
                Some(command) => vec![command.as_str().unwrap().into()],
                None => map.values().flat_map(commands).collect(),
            },
            _ => Vec::new(),
        }
    }
    let world = World::new();
    world.ok("setup --only gemini,copilot,cursor");
    let files = [".gemini/extensions/synapse/hooks/hooks.json", ".copilot/hooks/synapse.json", ".cursor/hooks.json"];
    let hooks = files.map(|file| commands(&serde_json::from_str(&world.read(file)).unwrap()));
    let run_all = || {
        for command in hooks.iter().inspect(|hooks| assert!(!hooks.is_empty())).flatten() {
            assert_eq!(finish(world.program("sh").args(["-c", command]), b"{}").ok(), "");
        }
    };

    fs::remove_file(world.path(".synapse/bin/synapse")).unwrap();
    run_all();
    let crashing = world.write(".synapse/bin/synapse", "#!/bin/sh\nexit 101\n");
    fs::set_permissions(crashing, fs::Permissions::from_mode(0o755)).unwrap();
    run_all();
}
