//! Claims and collisions.

use serde_json::json;

use crate::host::answer;
use crate::host::{Said, Session};
use crate::wakes::AT_ONCE;
use crate::world::*;

/// Tries an edit with the host's own tool, and reports it done if it was let through.
pub fn edit(session: &Session, path: &str) -> Said {
    let call = match session.host {
        "claude" => json!({"tool_name": "Edit", "tool_input": {"file_path": session.folder.join(path)}}),
        _ => {
            json!({"tool_name": "apply_patch", "tool_input": {"command": format!("*** Begin Patch\n*** Update File: {path}\n*** End Patch")}})
        }
    };
    let said = session.hook("PreToolUse", call.clone());
    if said.decision().is_empty() {
        session.hook("PostToolUse", call);
    }
    said
}

#[test]
fn an_edit_of_a_claimed_file_is_stopped_once_and_the_retry_tells_the_owner() {
    let world = World::new();
    world.repository("my shop");
    let (api, web) = (world.claude("my shop"), world.codex(&world.daemon(&[]), "my shop/src"));
    has(&api.ok("claim 'src/**/*.rs' 'docs/設計 書.md' --reason 'moving the router' --expires 30m"), "Claimed for 30m");
    edit(&api, "src/a.rs").nothing();
    edit(&web, "style.css").nothing();

    let stopped = edit(&web, "deep/b.rs");
    assert_eq!(stopped.decision(), "deny");
    for part in ["my-shop has claimed", "> moving the router", "synapse_send {to: \"my-shop\""] {
        has(stopped.reason(), part);
    }
    api.after("ls").nothing();
    world.kill_broker();
    edit(&web, "deep/b.rs").nothing();
    has(api.after("ls").context(), "src is editing");
    edit(&web, "deep/b.rs").nothing();
    api.after("ls").nothing();
    has(&world.ok("claim"), "contested: src was stopped, then edited");

    assert_eq!(web.before("sed -i s/a/b/ '../docs/設計 書.md'").decision(), "deny");
    api.run("release elsewhere").fails("no claim is at or under");
    has(&api.ok("release src"), "Released 1 claim");
    edit(&web, "c.rs").nothing();
    api.shell.kill();
    until("the claim has ended with its session", || world.json("claim")["claims"] == json!([]));
}

#[test]
fn a_file_is_contested_while_its_editors_turn_runs() {
    let world = World::new();
    world.write("plain folder/src/a.txt", "");
    let (one, two) = (world.claude("plain folder"), world.claude("plain folder"));
    one.prompt("go");
    one.before("echo x >> src/a.txt && make").nothing();
    for command in ["tee src/a.txt", "rm -r src"] {
        has(two.before(command).reason(), "in a turn that is still running");
    }
    two.before("cat src/a.txt > copy.txt").nothing();
    one.stop();
    one.prompt("again");
    edit(&one, "src/a.txt").nothing();
    assert_eq!(two.before("sed -i s/a/b/ src/*.txt").decision(), "deny");
    one.stop();
    two.before("mv src/a.txt b.txt").nothing();
}

#[test]
fn the_same_file_in_another_worktree_gets_only_a_note() {
    let world = World::new();
    world.repository("shop");
    world.git("shop", "worktree add -q ../fix");
    let (main, fix) = (world.claude("shop"), world.claude("fix"));
    main.ok("claim README");
    let noted = edit(&fix, "README");
    assert_eq!(noted.decision(), "");
    has(noted.context(), "in another worktree");
    edit(&fix, "README").nothing();
    world.repository("other");
    edit(&world.claude("other"), "README").nothing();
}

#[test]
fn a_claim_warns_those_in_the_middle_of_it_and_wakes_those_subscribed_to_its_paths() {
    let world = World::with(AT_ONCE);
    world.repository("shop");
    world.folder("shop/src/db");
    let daemon = world.daemon(&[]);
    let [claimer, busy, db, ui] = ["shop"; 4].map(|folder| world.codex(&daemon, folder));
    for (session, paths) in [(&db, "src/db/**"), (&ui, "ui/**")] {
        session.ok("link shop --in");
        session.ok(&format!("subscribe --from shop --on warn --paths '{paths}'"));
    }
    busy.prompt("go");
    edit(&busy, "src/main.rs");
    has(&claimer.ok("claim src --reason renaming"), "shop-2 is in the middle of");
    has(busy.after("ls").context(), "· warn ·");
    has(answer(&db).context(), "(renaming)");
    assert_eq!(world.peer("shop-4")["unread"], 0);
    lacks(&claimer.ok("claim src"), "Warned");
    has(&ui.ok("claim src/db/pool.rs"), "shop has claimed");
}

#[test]
fn a_claimed_glob_wakes_those_subscribed_to_any_path_in_it() {
    let world = World::with(AT_ONCE);
    world.repository("shop");
    let (claimer, owner) = (world.claude("shop"), world.codex(&world.daemon(&[]), "shop"));
    owner.ok("link shop --in");
    has(&owner.ok("subscribe --from shop --on warn --paths 'docs/*.{md,txt},src/a.rs'"), "docs/*.{md,txt} or src/a.rs");
    lacks(&claimer.ok("claim 'src/*.py'"), "Warned");
    has(&claimer.ok("claim 'src/*.rs'"), "shop-2 is being woken");
}

#[test]
fn a_claim_expires_and_bad_ones_are_refused() {
    let world = World::new();
    let (a, b) = (world.script("a"), world.claude(""));
    a.run("claim 'src/[' ").fails("bad path");
    a.run("claim src --expires soon").fails("not a span");
    a.ok("claim 'app/[id]/page.tsx' --expires 1ms");
    edit(&b, "app/i/page.tsx").nothing();
    world.write("app/[id]/page.tsx", "");
    a.ok("claim 'app/[id]/page.tsx'");
    assert_eq!(edit(&b, "app/[id]/page.tsx").decision(), "deny");
}

#[test]
fn edits_that_were_sent_at_once_are_all_stopped() {
    let world = World::new();
    world.repository("shop");
    let (api, web) = (world.claude("shop"), world.claude("shop/src"));
    api.ok("claim src");
    let write = |file: &str, content: &str| {
        let call =
            json!({"tool_name": "Write", "tool_input": {"file_path": web.folder.join(file), "content": content}});
        web.hook("PreToolUse", call).decision().to_owned()
    };
    assert_eq!([write("a.rs", "one"), write("a.rs", "two"), write("b.rs", "one")], ["deny"; 3]);
    api.after("ls").nothing();
    assert_eq!(write("b.rs", "one"), "");

    web.hook("PostToolBatch", json!({"tool_calls": []}));
    assert_eq!([write("c.rs", "one"), write("a.rs", "three")], ["deny", ""]);
    has(api.after("ls").context(), "src/a.rs");
}
