//! What is written, and what is left alone.

use std::collections::BTreeMap;
use std::fs::{self};
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};
use synapse_hooks::{claude, codex};

use crate::user::*;

#[test]
fn a_fresh_home_gets_hooks_servers_and_skills() {
    let user = User::new();
    user.round_trip(|| {
        let (binary, settings, hooks) = (user.binary(), user.json(SETTINGS), user.json(HOOKS));
        let handler = json!({"type": "command", "command": binary, "args": ["hook", "claude"], "timeout": 10});
        assert_eq!(settings["hooks"].as_object().unwrap().len(), 12);
        assert_eq!(settings["hooks"]["StopFailure"], json!([{"hooks": [handler]}]));
        assert_eq!(settings["statusLine"], json!({"type": "command", "command": format!("{binary} statusline")}));
        assert_eq!(claude::install::wrapped_status_line(&user.env()), None);
        assert_eq!(hooks["hooks"].as_object().unwrap().len(), 9);
        assert_eq!(hooks["hooks"]["SessionEnd"][0]["hooks"][0]["timeout"], 3);
        assert_eq!(user.toml(CONFIG)["mcp_servers"]["synapse"]["env_vars"][0], "CODEX_HOME");
        assert_eq!(user.toml(CONFIG)["hooks"], Value::Null, "setup must not grant trust");
        assert_eq!(user.read(".claude/skills/synapse/SKILL.md"), user.read(".codex/skills/synapse/SKILL.md"));

        let (claude, codex) = (user.inspect(&claude::install::Install), user.inspect(&codex::install::Install));
        assert_eq!(claude.faults, []);
        assert_eq!(claude.hook.unwrap(), [&binary, "hook", "claude"]);
        assert_eq!(codex.hook.unwrap(), ["sh", "-c", &format!("{binary} hook codex")]);
        assert_eq!([claude.mcp.unwrap(), codex.mcp.unwrap()], [[&binary, "mcp"]; 2]);
    });
}

#[test]
fn verbs_that_widen_an_agents_reach_are_prompted() {
    let user = User::new();
    user.write(SETTINGS, r#"{"permissions": {"allow": ["Bash(synapse link *)"]}}"#);
    user.ok(&["setup"]);
    let permissions = &user.json(SETTINGS)["permissions"];
    let listed = |list: &str, rule: &str| permissions[list].as_array().unwrap().contains(&rule.into());
    let tools = &user.toml(CONFIG)["mcp_servers"]["synapse"]["tools"];
    assert_eq!(permissions["allow"].as_array().unwrap().len(), 1 + 16 * 3);
    assert!(listed("allow", "mcp__synapse__synapse_send") && listed("allow", "Bash(synapse send *)"));
    assert!(listed("allow", &format!("Bash({} send *)", user.binary())));
    assert!(listed("ask", "Bash(synapse create-agent *)") && !listed("ask", "Bash(synapse link *)"));
    assert_eq!(tools["synapse_send"]["approval_mode"], "approve");
    for tool in ["synapse_link", "synapse_subscribe", "synapse_create_agent"] {
        let rule = format!("mcp__synapse__{tool}");
        assert!(listed("ask", &rule) && !listed("allow", &rule));
        assert_eq!(tools[tool]["approval_mode"], "prompt");
    }
    assert_has(&user.read(".codex/rules/synapse.rules"), r#"["link","subscribe","create-agent"]], decision="prompt""#);
}

#[test]
fn a_lived_in_config_is_backed_up_and_comes_back_byte_for_byte() {
    let user = User::lived_in();
    user.chmod(SETTINGS, 0o664);
    user.chmod(CONFIG, 0o640);
    user.round_trip(|| {
        assert_eq!(user.json(SETTINGS)["statusLine"]["padding"], 2);
        assert_eq!(claude::install::wrapped_status_line(&user.env()).unwrap(), "echo 'mine' | cat");
        assert_has(&user.read(SETTINGS), "\n        \"SessionStart\": [");
        assert_eq!(user.json(HOOKS)["hooks"]["Stop"][0]["hooks"][0]["command"], "notify done");
        assert!(user.read(CONFIG).starts_with(LIVED_IN[2].1.split("# work").next().unwrap()));
        let backups = fs::read_dir(user.home.join(".synapse/backups")).unwrap().next().unwrap().unwrap().path();
        for (path, text) in LIVED_IN {
            let backup = backups.join(user.home.strip_prefix("/").unwrap()).join(path);
            assert_eq!(fs::read_to_string(backup).unwrap(), text);
        }
    });
}

#[test]
fn files_keep_the_form_they_were_saved_in() {
    let forms: [fn(&str) -> String; 5] = [
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")),
        |text| text.trim_end().to_owned(),
        |text| text.replace("    ", "\t"),
        |_| String::new(),
        |_| "\n".to_owned(),
    ];
    for form in forms {
        let user = User::new();
        LIVED_IN.iter().for_each(|(path, text)| user.write(path, form(text)));
        user.round_trip(|| {
            for (path, text) in &LIVED_IN[..3] {
                let (old, new) = (form(text), user.read(path));
                assert_has(&new, "synapse");
                assert_eq!(new.starts_with('\u{feff}'), old.starts_with('\u{feff}'));
                assert!(old.is_empty() || new.ends_with('\n') == old.ends_with('\n'), "{new}");
                assert!(!old.contains('\r') || !new.replace("\r\n", "").contains('\n'), "{new}");
                assert!(!old.contains('\t') || !new.contains("\n "), "{new}");
            }
        });
    }
}

#[test]
fn comments_and_inline_tables_survive() {
    let user = User::new();
    user.write(SETTINGS, "// top\n{\n  \"permissions\": {\"allow\": [\n    \"Read\", // safe\n  ]}, /* end */\n}\n");
    user.write(CONFIG, "mcp_servers = { docs = { command = \"docs\" } } # few\n");
    user.round_trip(|| {
        ["// top", "\"Read\", // safe", "/* end */"].iter().for_each(|part| assert_has(&user.read(SETTINGS), part));
        assert_has(&user.problems(&claude::install::Install), "not plain JSON");
        assert_eq!(user.toml(CONFIG)["mcp_servers"]["synapse"]["args"], json!(["mcp"]));
    });
}

#[test]
fn symlinks_stay_symlinks() {
    let user = User::new();
    user.write("dotfiles/claude/real.json", LIVED_IN[0].1);
    for (target, link) in [
        ("dotfiles/claude", ".claude"),
        ("real.json", "dotfiles/claude/settings.json"),
        ("dotfiles/missing/state.json", STATE),
        ("dotfiles/no-codex-yet", ".codex"),
    ] {
        symlink(target, user.home.join(link)).unwrap();
    }
    user.round_trip(|| {
        for path in ["dotfiles/claude/real.json", "dotfiles/missing/state.json", "dotfiles/no-codex-yet/hooks.json"] {
            assert_has(&user.read(path), "bin/synapse");
        }
    });
}

#[test]
fn a_dry_run_writes_nothing() {
    let user = User::lived_in();
    let before = user.snapshot();
    let report = user.ok(&["setup", "--dry-run"]);
    assert_has(&report, &format!("would update {}", user.home.join(SETTINGS).display()));
    assert_has(&report, "not on your PATH");
    assert_has(&report, "Hooks need review");
    assert_eq!(user.snapshot(), before);
}

#[test]
fn only_named_or_present_hosts_are_touched() {
    let user = User::new();
    assert_has(&user.fails(&["setup", "--only", "codex,emacs"]), "unknown host `emacs`; --only takes claude, codex");
    assert!(!user.has(".codex") && !user.has(".synapse"));
    user.ok(&["setup", "--only", "codex"]);
    fs::remove_file(user.home.join("path/claude")).unwrap();
    user.ok(&["setup"]);
    assert!(user.has(HOOKS) && !user.has(".claude") && !user.has(STATE));
}

#[test]
fn folders_can_move_and_have_awkward_names() {
    let mut user = User::new();
    user.set("CLAUDE_CONFIG_DIR", "work/claude");
    user.set("CODEX_HOME", "work/codex");
    user.set("SYNAPSE_HOME", "it's a \"$home\" (é)");
    user.round_trip(|| {
        assert!(user.has("work/claude/.claude.json") && !user.has(STATE) && !user.has(".codex"));
        fs::remove_file(user.binary()).unwrap();
        symlink("/bin/echo", user.binary()).unwrap();
        let hook = user.inspect(&codex::install::Install).hook.unwrap();
        assert_eq!(Command::new("/bin/sh").args(&hook[1..]).env_clear().output().unwrap().stdout, b"hook codex\n");
    });
}

#[test]
fn another_products_server_and_skill_are_kept_and_not_approved() {
    let user = User::new();
    user.write(STATE, r#"{"mcpServers": {"synapse": {"command": "/usr/local/bin/synapse", "args": ["mcp"]}}}"#);
    user.write(CONFIG, "[mcp_servers.synapse]\nurl = \"https://example.com/mcp\"\n");
    user.write(".codex/skills/synapse/SKILL.md", "theirs");
    let (before, state, config) = (user.snapshot(), user.read(STATE), user.read(CONFIG));
    assert_eq!(user.fails(&["setup"]).matches("name clash").count(), 3);
    assert_eq!((user.read(STATE), user.read(CONFIG)), (state, config));
    assert!(!user.read(SETTINGS).contains("mcp__synapse"));
    assert_eq!(user.inspect(&claude::install::Install).mcp, None);
    user.ok(&["uninstall", "--purge"]);
    assert_eq!(user.snapshot(), before);
}

#[test]
fn a_clash_in_one_project_withdraws_tool_approvals() {
    let user = User::new();
    user.ok(&["setup"]);
    user.change(STATE, |state| state["projects"]["/src/api"]["mcpServers"]["synapse"] = json!({"command": "npx"}));
    assert_has(&user.fails(&["setup"]), "MCP server for /src/api");
    assert!(!user.read(SETTINGS).contains("mcp__synapse"));
}

#[test]
fn a_file_that_cannot_be_edited_is_untouched_and_the_cause_named() {
    let cases: [(&str, &[u8], &str); 9] = [
        (SETTINGS, b"{\n\"a\": 1\n\"b\": 2}", "not valid JSON"),
        (SETTINGS, b"[]", "should hold a JSON object"),
        (SETTINGS, br#"{"permissions": {"allow": "all"}}"#, "`permissions.allow` should be an array"),
        (SETTINGS, br#"{"statusLine": "date"}"#, "`statusLine` should be an object"),
        (SETTINGS, br#"{"hooks": {}, "hooks": {}}"#, "`hooks` appears twice"),
        (STATE, b"\xff\xfe{\0}\0", "UTF-8"),
        (HOOKS, br#"{"hooks": []}"#, "`hooks` should be an object"),
        (CONFIG, b"a = 1\nb = \n", "on line 2"),
        (CONFIG, b"mcp_servers = 3\n", "`mcp_servers` should be a table"),
    ];
    for (path, bytes, cause) in cases {
        let user = User::new();
        user.write(path, bytes);
        let before = user.snapshot();
        assert_has(&user.fails(&["setup"]), cause);
        assert_eq!(fs::read(user.home.join(path)).unwrap(), bytes);
        assert!(user.has(".codex/rules/synapse.rules"), "the other files are still set up");
        user.ok(&["uninstall", "--purge"]);
        assert_eq!(user.snapshot(), before);
    }
}

#[test]
fn codex_hooks_keep_their_positions_and_so_their_trust() {
    let user = User::lived_in();
    user.ok(&["setup"]);
    let later = json!({"hooks": [{"type": "command", "command": "later"}]});
    user.change(HOOKS, |hooks| push(&mut hooks["hooks"]["Stop"], later.clone()));
    assert_has(&user.problems(&codex::install::Install), "only once you trust them");
    user.trust_hooks();
    assert_eq!(user.problems(&codex::install::Install), "");
    let trusted = user.snapshot();
    assert!(!user.ok(&["setup"]).contains("review"));
    assert_eq!(user.snapshot(), trusted);

    assert_has(&user.ok(&["uninstall"]), "keeps an empty group under Stop");
    assert_eq!(user.json(HOOKS)["hooks"]["Stop"][2], later);
    let records = user.toml(CONFIG)["hooks"]["state"].as_object().unwrap().clone();
    let positions: Vec<_> = records.keys().map(|key| key.split_once("hooks.json:").unwrap().1).collect();
    assert_eq!(positions, ["stop:0:0", "stop:2:0"]);
}

#[test]
fn a_moved_home_is_rewired_in_place_and_needs_trust_again() {
    let mut user = User::lived_in();
    let before = user.snapshot();
    user.ok(&["setup"]);
    let rules = user.json(SETTINGS)["permissions"]["allow"].as_array().unwrap().len();
    user.trust_hooks();
    fs::rename(user.home.join(".synapse"), user.home.join("moved")).unwrap();
    user.set("SYNAPSE_HOME", "moved");
    assert_has(&user.problems(&claude::install::Install), "hooks, approvals, status line");

    assert_has(&user.ok(&["setup"]), "Hooks need review");
    LIVED_IN.iter().for_each(|(path, _)| assert!(!user.read(path).contains(".synapse/"), "{path}"));
    assert_eq!(user.json(HOOKS)["hooks"]["Stop"].as_array().unwrap().len(), 2);
    assert_eq!(user.json(SETTINGS)["permissions"]["allow"].as_array().unwrap().len(), rules);
    user.ok(&["uninstall", "--purge"]);
    let others = |mut entries: BTreeMap<PathBuf, String>| entries.remove(&user.home.join(CONFIG)).map(|_| entries);
    assert_eq!(others(user.snapshot()), others(before));
}

#[test]
fn switched_off_hooks_are_reported_and_left_off() {
    let user = User::new();
    user.write(SETTINGS, r#"{"disableAllHooks": true}"#);
    user.write(CONFIG, "[features]\nhooks = false\n");
    assert_has(&user.ok(&["setup"]), "disableAllHooks");
    assert_has(&user.problems(&claude::install::Install), "disableAllHooks");
    assert_has(&user.problems(&codex::install::Install), "features.hooks = false");
}

#[test]
fn a_newer_program_is_never_replaced() {
    let user = User::new();
    user.write(".synapse/bin/synapse", "installed");
    for (version, kept) in [("999.0.0", true), ("0.0.1", false)] {
        user.write(".synapse/bin/synapse.version", version);
        user.ok(&["setup"]);
        assert_eq!(fs::read(user.binary()).unwrap() == b"installed", kept);
    }
}
