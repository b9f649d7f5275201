//! `synapse setup` and `synapse uninstall`, run on scratch homes.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use synapse_client::Env;
use synapse_hooks::setup::{Inspection, Installer, inspect};
use synapse_hooks::{claude, codex};
use tempfile::TempDir;

const SETTINGS: &str = ".claude/settings.json";
const STATE: &str = ".claude.json";
const CONFIG: &str = ".codex/config.toml";
const HOOKS: &str = ".codex/hooks.json";

const LIVED_IN: [(&str, &str); 4] = [
    (
        SETTINGS,
        r#"{
    "model": "opus",
    "permissions": { "allow": ["Bash(ls *)", "Bash(synapse peers *)"], "ask": [] },
    "statusLine": {"type": "command", "command": "echo 'mine' | cat", "padding": 2},
    "hooks": {
        "Stop": [{"hooks": [{"type": "command", "command": "notify done"}]}]
    }
}
"#,
    ),
    (STATE, "{\n  \"numStartups\": 7,\n  \"cut\": \"\\ud83d\",\n  \"mcpServers\": {}\n}"),
    (
        CONFIG,
        "# my config\ntui.theme = 'dark'\nmodel = \"gpt\"  # pinned\ntui.animations = false\n\n\
         [mcp_servers.docs]\ncommand = \"docs\"\n\n# work\n[projects.\"/src/api\"]\ntrust_level = \"trusted\"\n",
    ),
    (HOOKS, r#"{"hooks":{"Stop":[{"hooks":[{"type":"command","command":"notify done"}]}]}}"#),
];

/// A user's home, with both hosts on its PATH.
struct User {
    home: PathBuf,
    vars: BTreeMap<&'static str, PathBuf>,
    _scratch: TempDir,
}

impl User {
    fn new() -> Self {
        let scratch = TempDir::new().unwrap();
        let home = scratch.path().canonicalize().unwrap();
        let vars = [("HOME", home.clone()), ("PATH", home.join("path")), ("SYNAPSE_PORT", "0".into())].into();
        let user = Self { home, vars, _scratch: scratch };
        for host in ["path/claude", "path/codex"] {
            user.write(host, "#!/bin/sh\nexit 1\n");
            user.chmod(host, 0o755);
        }
        user
    }

    fn lived_in() -> Self {
        let user = Self::new();
        LIVED_IN.iter().for_each(|(path, text)| user.write(path, text));
        user
    }

    fn set(&mut self, name: &'static str, folder: &str) {
        self.vars.insert(name, self.home.join(folder));
    }

    fn write(&self, path: &str, text: impl AsRef<[u8]>) {
        let path = self.home.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn chmod(&self, path: &str, mode: u32) {
        fs::set_permissions(self.home.join(path), Permissions::from_mode(mode)).unwrap();
    }

    fn has(&self, path: &str) -> bool {
        self.home.join(path).exists()
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.home.join(path)).unwrap()
    }

    fn json(&self, path: &str) -> Value {
        serde_json::from_str(&self.read(path).replace("\\ud83d", "")).unwrap()
    }

    fn toml(&self, path: &str) -> Value {
        toml_edit::de::from_str(&self.read(path)).unwrap()
    }

    /// Rewrites a whole file, as a host does.
    fn change(&self, path: &str, change: impl FnOnce(&mut Value)) {
        let mut value = self.json(path);
        change(&mut value);
        self.write(path, format!("{value:#}"));
    }

    fn run(&self, args: &[&str], succeeds: bool) -> String {
        let mut command = Command::new(env!("CARGO_BIN_EXE_synapse"));
        let output = command.args(args).env_clear().envs(&self.vars).current_dir(&self.home).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.success(), succeeds, "synapse {args:?} printed:\n{text}");
        text
    }

    fn ok(&self, args: &[&str]) -> String {
        self.run(args, true)
    }

    fn fails(&self, args: &[&str]) -> String {
        self.run(args, false)
    }

    fn env(&self) -> Env {
        let vars = self.vars.iter().map(|(name, value)| (name.into(), value.into())).collect();
        Env { vars, cwd: Some(self.home.clone()), user_home: self.home.clone(), exe: PathBuf::new() }
    }

    fn inspect(&self, installer: &dyn Installer) -> Inspection {
        inspect(installer, &self.env())
    }

    fn problems(&self, installer: &dyn Installer) -> String {
        self.inspect(installer).faults.into_iter().map(|fault| fault.problem + "\n").collect()
    }

    fn binary(&self) -> String {
        let home = self.vars.get("SYNAPSE_HOME").cloned().unwrap_or(self.home.join(".synapse"));
        home.join("bin/synapse").to_str().unwrap().to_owned()
    }

    /// Records trust in every hook, as Codex does once the user accepts.
    fn trust_hooks(&self) {
        let mut config = self.read(CONFIG);
        for (event, groups) in self.json(HOOKS)["hooks"].as_object().unwrap() {
            let snake = event.chars().map(|c| if c.is_uppercase() { format!("_{c}") } else { c.into() });
            let event = snake.collect::<String>()[1..].to_lowercase();
            for group in 0..groups.as_array().unwrap().len() {
                let key = format!("{}:{event}:{group}:0", self.home.join(HOOKS).display());
                config += &format!("\n[hooks.state.\"{key}\"]\ntrusted_hash = \"sha256:0\"\n");
            }
        }
        self.write(CONFIG, config);
    }

    /// Every entry under the home, with its mode and its content or target.
    fn snapshot(&self) -> BTreeMap<PathBuf, String> {
        fn walk(folder: &Path, entries: &mut BTreeMap<PathBuf, String>) {
            for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
                let meta = path.symlink_metadata().unwrap();
                let content = if meta.is_symlink() {
                    format!("-> {:?}", path.read_link().unwrap())
                } else if meta.is_dir() {
                    walk(&path, entries);
                    String::new()
                } else if path.ends_with("bin/synapse") {
                    format!("{:?}", meta.modified().unwrap())
                } else {
                    fs::read(&path).unwrap().escape_ascii().to_string()
                };
                entries.insert(path, format!("{:o} {content}", meta.permissions().mode()));
            }
        }
        let mut entries = BTreeMap::new();
        walk(&self.home, &mut entries);
        entries
    }

    /// Checks that a second setup changes nothing, and that uninstall leaves no trace.
    fn round_trip(&self, while_set_up: impl FnOnce()) {
        let before = self.snapshot();
        self.ok(&["setup"]);
        let after = self.snapshot();
        self.ok(&["setup"]);
        assert_eq!(self.snapshot(), after);
        while_set_up();
        self.ok(&["uninstall", "--purge"]);
        assert_eq!(self.snapshot(), before);
    }
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}

fn push(array: &mut Value, item: Value) {
    array.as_array_mut().unwrap().push(item);
}

#[test]
fn a_fresh_home_gets_hooks_servers_and_skills() {
    let user = User::new();
    user.round_trip(|| {
        let (binary, settings, hooks) = (user.binary(), user.json(SETTINGS), user.json(HOOKS));
        let handler = json!({"type": "command", "command": binary, "args": ["hook", "claude"], "timeout": 10});
        assert_eq!(settings["hooks"].as_object().unwrap().len(), 11);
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
fn purge_waits_for_a_config_folder_that_is_still_set_up() {
    let mut user = User::new();
    user.set("CODEX_HOME", "work");
    user.ok(&["setup"]);
    user.vars.remove("CODEX_HOME");
    assert_has(&user.fails(&["uninstall", "--purge"]), "work/hooks.json is still set up");
    assert!(user.has(".synapse/bin/synapse"));
    user.set("CODEX_HOME", "work");
    user.ok(&["uninstall", "--purge"]);
    assert!(!user.has("work") && !user.has(".synapse"));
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
fn uninstall_keeps_what_changed_since_setup() {
    let user = User::lived_in();
    let (mut settings, mut state) = (user.json(SETTINGS), user.json(STATE));
    user.ok(&["setup"]);
    let edit = |settings: &mut Value| {
        push(&mut settings["permissions"]["allow"], json!("WebFetch"));
        push(&mut settings["hooks"]["Stop"], json!({"hooks": [{"type": "command", "command": "later"}]}));
        settings["statusLine"]["padding"] = json!(0);
    };
    user.change(SETTINGS, edit);
    user.change(STATE, |state| state["numStartups"] = json!(8));
    let config = user.read(CONFIG).replace("[mcp_servers.synapse]\n", "# args = []\n[mcp_servers.synapse]\n");
    user.write(CONFIG, config + "\n[notice]\nseen = true\n");
    user.ok(&["uninstall"]);

    edit(&mut settings);
    state["numStartups"] = json!(8);
    assert_eq!((user.json(SETTINGS), user.json(STATE)), (settings, state));
    let expected = LIVED_IN[2].1.replace("# work", "# args = []\n# work") + "\n[notice]\nseen = true\n";
    assert_eq!(user.read(CONFIG), expected);
    assert!(user.has(".synapse/backups"));
}

#[test]
fn uninstall_works_after_the_synapse_home_was_deleted() {
    let user = User::lived_in();
    let settings = user.json(SETTINGS);
    user.ok(&["setup"]);
    fs::remove_dir_all(user.home.join(".synapse")).unwrap();
    user.ok(&["uninstall"]);
    assert_eq!(user.json(SETTINGS)["statusLine"], settings["statusLine"]);
    LIVED_IN.iter().for_each(|(path, _)| assert!(!user.read(path).contains("synapse"), "{path}"));
}

#[test]
fn uninstall_without_setup_changes_nothing() {
    let user = User::lived_in();
    let before = user.snapshot();
    user.ok(&["uninstall"]);
    assert_eq!(user.snapshot(), before);
}

#[test]
fn a_status_line_chosen_after_setup_is_the_one_restored() {
    let user = User::lived_in();
    user.ok(&["setup"]);
    user.change(SETTINGS, |settings| settings["statusLine"]["command"] = json!("date\nuptime"));
    user.ok(&["setup"]);
    assert_eq!(claude::install::wrapped_status_line(&user.env()).unwrap(), "date\nuptime");
    user.ok(&["uninstall"]);
    assert_eq!(user.json(SETTINGS)["statusLine"]["command"], "date\nuptime");

    user.change(SETTINGS, |settings| settings["statusLine"]["command"] = json!("synapse statusline | head -1"));
    user.ok(&["setup"]);
    assert_eq!(claude::install::wrapped_status_line(&user.env()), None, "wrapping it would recurse");
    assert_has(&user.ok(&["uninstall"]), "calls `synapse statusline`");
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

#[test]
fn purge_spares_other_files_in_a_shared_folder() {
    let mut user = User::lived_in();
    user.set("SYNAPSE_HOME", "shared");
    ["shared/notes.txt", "shared/bin/tool", "shared/backups/photos"].iter().for_each(|path| user.write(path, "mine"));
    ["shared", "shared/bin"].iter().for_each(|path| user.chmod(path, 0o700));
    user.round_trip(|| {
        ["shared/synapse.db-wal", "shared/broker.log", "shared/armed/1"].iter().for_each(|path| user.write(path, ""));
    });
}
