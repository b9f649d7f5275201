//! Whose a commit is, and who hears of it.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::claims::edit;
use crate::host::Session;
use crate::world::*;

/// A tool call that says `shown` and really runs `line`.
pub fn call(session: &Session, shown: &str, line: &str) {
    session.before(shown).nothing();
    assert_eq!(
        session.shell.run(&format!("cd '{}' && ({line}) >/dev/null 2>&1", session.folder.display())),
        0,
        "{line}"
    );
    session.after(shown);
}

pub fn commits(world: &World) -> Vec<String> {
    let projects = world.json("digest")["projects"].take();
    projects.as_array().unwrap().iter().flat_map(|project| texts(&project["commits"], "subject")).collect()
}

#[test]
fn only_a_commit_that_head_really_gained_in_the_call_counts() {
    let world = World::new();
    world.repository("origin");
    world.git("", "clone -q origin shop");
    let (author, bystander) = (world.claude("shop"), world.claude("shop"));
    world.git("origin", "commit --allow-empty -m upstream");
    world.git("shop", "commit --allow-empty -m 'by the person'");
    call(&author, "git commit -m said", "true");
    call(&author, "git pull", "git pull --rebase");
    call(&author, "git checkout", "git checkout --detach HEAD~1");
    call(&author, "git reset", "git reset --hard main");

    bystander.before("sleep 60");
    author.before("git commit");
    world.git("shop", "commit --allow-empty -m detached");
    bystander.after("sleep 60");
    author.after("git commit");
    let line = "mkdir ../new && cd ../new && git init && git commit --allow-empty -m initial";
    call(&author, line, line);
    until("they are known", || commits(&world).len() >= 2);
    assert_eq!(commits(&world), ["detached", "initial"]);
    has(&world.ok("digest"), "by shop on a detached HEAD, 0 files > detached");
}

/// Who made the commit with this subject, once that is known.
fn author_of(world: &World, subject: &str) -> String {
    until("the commit is known", || commits(world).iter().any(|known| known == subject));
    let commits = world.json("digest")["projects"][0]["commits"].take();
    let commit = commits.as_array().unwrap().iter().find(|commit| commit["subject"] == subject).unwrap();
    commit["agent"].as_str().unwrap().into()
}

#[test]
fn a_commit_that_two_calls_saw_goes_to_the_likelier_whichever_ends_first() {
    let world = World::new();
    world.repository("shop");
    let (author, tester) = (world.claude("shop"), world.claude("shop"));
    for (subject, authors, testers) in [
        ("one", "git commit -am one && cargo test", "sleep 20; git log -1 --stat"),
        ("two", "git -C . commit -am two && cargo test", "cargo test; git status --short"),
        ("three", "npm version patch", "cargo test"),
        ("four", "./save", "sleep 20; git log -1"),
        ("edited", "./save", "cargo test"),
    ] {
        if subject == "edited" {
            edit(&author, "README");
        }
        tester.before(testers);
        author.before(authors);
        world.write("shop/README", subject);
        world.git("shop", &format!("commit -am {subject}"));
        tester.after(testers);
        author.after(authors);
        assert_eq!(author_of(&world, subject), "shop", "{subject}");
    }

    // A call that began after a commit didn't make it, however likely it looks.
    tester.before("./save");
    world.git("shop", "commit --allow-empty -m early");
    author.before("git commit");
    world.git("shop", "commit --allow-empty -m late");
    tester.after("./save");
    author.after("git commit");
    assert_eq!([author_of(&world, "early"), author_of(&world, "late")], ["shop-2", "shop"]);
}

#[test]
fn a_subscriber_hears_of_the_projects_commits_as_they_stand_after_the_call() {
    let world = World::new();
    world.repository("origin");
    world.git("", "clone -q origin shop");
    world.git("origin", "commit --allow-empty -m upstream");
    let (author, bystander, reviewer) = (world.claude("shop"), world.claude("shop"), world.script("reviewer"));
    reviewer.ok("link shop --in");
    reviewer.ok("subscribe --from shop --on commit");
    bystander.before("cargo test");
    for line in [
        "git commit --allow-empty -m undone && git reset --soft HEAD~1",
        "mkdir ../scratch && cd ../scratch && git init && git commit --allow-empty -m scratch",
        "echo 1 >>README && git commit -am 'Handle non-fast-forward' && git pull --rebase",
    ] {
        call(&author, line, line);
    }
    until("the last is known", || world.peer("reviewer")["unread"] != 0);
    let mail = reviewer.mail();
    assert_eq!(mail.len(), 1, "{mail:?}");
    has(&mail[0], &format!("Committed {} on main", world.git("shop", "rev-parse HEAD").trim()));

    world.git("origin", "commit --allow-empty -m again");
    world.git("shop", "pull --rebase");
    bystander.after("cargo test");
    call(&author, "git commit", "git commit --allow-empty -m last");
    until("all are known", || commits(&world).contains(&"last".into()));
    assert_eq!(commits(&world), ["scratch", "Handle non-fast-forward", "last"]);
}

#[test]
fn no_git_runs_for_a_call_that_changed_nothing() {
    let world = World::new();
    world.repository("shop");
    let git = world.write("bin/git", "#!/bin/sh\necho ran >>\"$HOME/git-ran\"\n");
    fs::set_permissions(git, fs::Permissions::from_mode(0o755)).unwrap();
    let api = world.claude("shop");
    api.ok("claim src");
    call(&api, "git status && git commit", "true");
    edit(&api, "README");
    world.ok("peers");
    assert_eq!(world.read("git-ran"), "");
    world.run("read shop --changes");
    has(&world.read("git-ran"), "ran");
}

#[test]
fn a_commit_is_its_finders_if_the_likelier_call_never_ends() {
    let world = World::new();
    world.repository("shop");
    let (author, denied) = (world.claude("shop"), world.claude("shop"));
    denied.before("git commit");
    call(&author, "./save", "git commit --allow-empty -m work");
    denied.stop();
    assert_eq!(author_of(&world, "work"), "shop");
}
