//! What is taken out again, and what is kept.

use std::fs::{self};

use serde_json::{Value, json};
use synapse_hooks::claude;

use crate::user::*;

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
fn purge_spares_other_files_in_a_shared_folder() {
    let mut user = User::lived_in();
    user.set("SYNAPSE_HOME", "shared");
    ["shared/notes.txt", "shared/bin/tool", "shared/backups/photos"].iter().for_each(|path| user.write(path, "mine"));
    ["shared", "shared/bin"].iter().for_each(|path| user.chmod(path, 0o700));
    user.round_trip(|| {
        ["shared/synapse.db-wal", "shared/broker.log", "shared/armed/1"].iter().for_each(|path| user.write(path, ""));
    });
}
