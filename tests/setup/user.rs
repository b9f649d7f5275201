//! A scratch home, and the configs that its user has lived in.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use synapse_client::Env;
use synapse_hooks::setup::{Inspection, Installer, inspect};
use tempfile::TempDir;

pub const SETTINGS: &str = ".claude/settings.json";
pub const STATE: &str = ".claude.json";
pub const CONFIG: &str = ".codex/config.toml";
pub const HOOKS: &str = ".codex/hooks.json";

pub const LIVED_IN: [(&str, &str); 4] = [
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
pub struct User {
    pub home: PathBuf,
    pub vars: BTreeMap<&'static str, PathBuf>,
    _scratch: TempDir,
}

impl User {
    pub fn new() -> Self {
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

    pub fn lived_in() -> Self {
        let user = Self::new();
        LIVED_IN.iter().for_each(|(path, text)| user.write(path, text));
        user
    }

    pub fn set(&mut self, name: &'static str, folder: &str) {
        self.vars.insert(name, self.home.join(folder));
    }

    pub fn write(&self, path: &str, text: impl AsRef<[u8]>) {
        let path = self.home.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn chmod(&self, path: &str, mode: u32) {
        fs::set_permissions(self.home.join(path), Permissions::from_mode(mode)).unwrap();
    }

    pub fn has(&self, path: &str) -> bool {
        self.home.join(path).exists()
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.home.join(path)).unwrap()
    }

    pub fn json(&self, path: &str) -> Value {
        serde_json::from_str(&self.read(path).replace("\\ud83d", "")).unwrap()
    }

    pub fn toml(&self, path: &str) -> Value {
        toml_edit::de::from_str(&self.read(path)).unwrap()
    }

    /// Rewrites a whole file, as a host does.
    pub fn change(&self, path: &str, change: impl FnOnce(&mut Value)) {
        let mut value = self.json(path);
        change(&mut value);
        self.write(path, format!("{value:#}"));
    }

    pub fn run(&self, args: &[&str], succeeds: bool) -> String {
        let mut command = Command::new(env!("CARGO_BIN_EXE_synapse"));
        let output = command.args(args).env_clear().envs(&self.vars).current_dir(&self.home).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.success(), succeeds, "synapse {args:?} printed:\n{text}");
        text
    }

    pub fn ok(&self, args: &[&str]) -> String {
        self.run(args, true)
    }

    pub fn fails(&self, args: &[&str]) -> String {
        self.run(args, false)
    }

    pub fn env(&self) -> Env {
        let vars = self.vars.iter().map(|(name, value)| (name.into(), value.into())).collect();
        Env { vars, cwd: Some(self.home.clone()), user_home: self.home.clone(), exe: PathBuf::new() }
    }

    pub fn inspect(&self, installer: &dyn Installer) -> Inspection {
        inspect(installer, &self.env())
    }

    pub fn problems(&self, installer: &dyn Installer) -> String {
        self.inspect(installer).faults.into_iter().map(|fault| fault.problem + "\n").collect()
    }

    pub fn binary(&self) -> String {
        let home = self.vars.get("SYNAPSE_HOME").cloned().unwrap_or(self.home.join(".synapse"));
        home.join("bin/synapse").to_str().unwrap().to_owned()
    }

    /// Records trust in every hook, as Codex does once the user accepts.
    pub fn trust_hooks(&self) {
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
    pub fn snapshot(&self) -> BTreeMap<PathBuf, String> {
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
    pub fn round_trip(&self, while_set_up: impl FnOnce()) {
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
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}

pub fn push(array: &mut Value, item: Value) {
    array.as_array_mut().unwrap().push(item);
}
