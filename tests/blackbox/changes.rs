//! `read --changes`: an agent's working tree.

use std::fs;
use std::os::unix::fs::MetadataExt;

use crate::world::*;

#[test]
fn changes_come_from_the_working_tree_and_leave_it_alone() {
    let world = World::new();
    world.write("origin/same.txt", "same\n");
    world.write("origin/.gitignore", ".env\n");
    world.repository("origin");
    world.git("", "clone -q origin shop");
    world.git("origin", "commit --allow-empty -m later");
    world.git("shop", "fetch -q");
    world.write("shop/committed.rs", "on the branch\n");
    world.git("shop", "add .");
    world.git("shop", "commit -m local");
    let key = ["ghp", &"aB3d".repeat(9)].join("_");
    world.write("shop/README", &format!("hello\ntoken {key}\n"));
    world.write("shop/same.txt", "same\n");
    world.write("shop/新 file.txt", "untracked text\n");
    world.write("shop/huge.txt", &"a long line of text\n".repeat(100_000));
    world.write("shop/.env", "ignored text");
    std::os::unix::fs::symlink(".env", world.path("shop/link")).unwrap();

    let (_shop, reader) = (world.claude("shop"), world.script("reader"));
    reader.run("read shop --changes").fails("not linked into you");
    reader.ok("link shop --in");
    let index = || fs::metadata(world.path("shop/.git/index")).map(|file| (file.ino(), file.mtime_nsec())).unwrap();
    let before = index();
    let text = reader.ok("read shop --changes");
    assert_eq!(index(), before);
    for part in [
        "From the working tree",
        "left origin/main: 2 files changed, 3 untracked",
        "README +1 -0",
        "+on the branch",
        "+token [masked]",
        "+untracked text",
        "more lines of this file",
    ] {
        has(&text, part);
    }
    assert!(
        !text.contains("ignored text") && !text.contains("same.txt") && (10_000..14_500).contains(&text.len()),
        "{text}"
    );
}

#[test]
fn changes_work_without_commits_an_upstream_a_branch_or_a_repository() {
    let world = World::new();
    let _sessions = [world.claude("plain"), world.claude("shop")];
    has(&world.ok("read plain --changes"), "not in a git repository");
    world.write("plain/a.txt", "staged\n");
    world.git("plain", "init -q");
    world.git("plain", "add .");
    has(&world.ok("read plain --changes"), "no commit yet: 1 file changed");
    world.repository("shop");
    has(&world.ok("read shop --changes"), "no changes");
    world.git("shop", "checkout -q --detach");
    world.write("shop/README", "changed\n");
    has(&world.ok("read shop --changes"), "> -hello\n> +changed\n");
}

#[test]
fn changes_leave_out_a_home_that_is_a_repository_and_synapses_own_files() {
    let world = World::new();
    world.repository(".");
    world.write("README", "a changed dotfile\n");
    world.write(".netrc", "machine example.invalid\n");
    world.write("scratch/notes.txt", "real work\n");
    let (_scratch, home, heir) = (world.claude("scratch"), world.claude(""), world.script("heir"));
    world.ok("handoff heir --from scratch");
    for text in [world.ok("read scratch --changes"), heir.mail().concat()] {
        has(&text, "0 files changed, 1 untracked");
        has(&text, "+real work");
    }
    world.git("", "add .synapse/config.toml .synapse/token");
    let text = world.ok(&format!("read {} --changes", home.name()));
    has(&text, "1 file changed, 0 untracked");
    has(&text, "+a changed dotfile");
}

#[test]
fn bulk_hides_no_real_work_in_the_changes() {
    let world = World::new();
    world.write("shop/old.rs", &(0..200).map(|line| format!("moved {line}\n")).collect::<String>());
    world.write("shop/src/a.rs", "");
    world.repository("shop");
    let _shop = world.claude("shop");
    world.git("shop", "mv old.rs moved.rs");
    world.write("shop/data.txt", &"a long line of data\n".repeat(250_000));
    world.git("shop", "add .");
    for number in 0..400 {
        world.write(&format!("shop/.venv/{number}.py"), "x\n");
        world.write(&format!("shop/tool/build/{number}.o"), "x\n");
    }
    for path in ["src/a.rs", "src/new.rs", "tool/main.py"] {
        world.write(&format!("shop/{path}"), &format!("work in {path}\n"));
    }
    let text = world.ok("read shop --changes");
    for part in [
        "src/new.rs (untracked)",
        "+work in src/new.rs",
        "+work in src/a.rs",
        "+work in tool/main.py",
        "old.rs → moved.rs +0 -0",
    ] {
        has(&text, part);
    }
    lacks(&text, "moved 1");
}
