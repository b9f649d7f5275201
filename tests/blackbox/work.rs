//! Commits, changes, handoffs and the digest.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use serde_json::json;

use crate::claims::edit;
use crate::host::Session;
use crate::host::answer;
use crate::wakes::AT_ONCE;
use crate::world::*;

/// A tool call that says `shown` and really runs `line`.
fn call(session: &Session, shown: &str, line: &str) {
    session.before(shown).nothing();
    assert_eq!(
        session.shell.run(&format!("cd '{}' && ({line}) >/dev/null 2>&1", session.folder.display())),
        0,
        "{line}"
    );
    session.after(shown);
}

fn commits(world: &World) -> Vec<String> {
    let projects = world.json("digest")["projects"].take();
    projects.as_array().unwrap().iter().flat_map(|project| texts(&project["commits"], "subject")).collect()
}

#[test]
fn commits_in_a_row_make_one_wake_of_those_subscribed_to_their_paths() {
    let world = World::with(&format!("{AT_ONCE}commit_seconds = 3600"));
    world.repository("shop");
    let daemon = world.daemon(&[]);
    let (author, reviewer, docs) = (world.claude("shop"), world.codex(&daemon, "shop"), world.codex(&daemon, "shop"));
    for (session, paths) in [(&reviewer, "src/**"), (&docs, "*.md")] {
        session.ok("link shop --in");
        session.ok(&format!("subscribe --from shop --on commit --paths '{paths}'"));
    }
    author.prompt("go");
    call(&author, "./save", "mkdir src; echo 1 >'src/日本 a.rs'; git add .; git commit -m 'Add a'");
    call(
        &author,
        "./save",
        "git checkout -b topic; echo 2 >src/b.rs; git add .; git commit -m 'Add b'; git checkout main",
    );
    until("both are known", || world.peer("shop-2")["unread"] == 2);
    assert_eq!(world.json("log")["wakes"], json!([]));
    author.stop();
    until("the reviewer is rung", || world.json("log")["wakes"][0]["rule"] == "subscription to commit");
    let said = answer(&reviewer);
    has(said.context(), &format!("Committed {} on main in", world.git("shop", "rev-parse main").trim()));
    has(said.context(), ": Add a\n> 1 file:\n>   src/日本 a.rs\n");
    has(said.context(), "on topic in");
    assert_eq!((world.json("log")["wakes"].as_array().unwrap().len(), &world.peer("shop-3")["unread"]), (1, &json!(0)));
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

#[test]
fn an_heir_gets_the_answers_and_the_unread_mail_of_the_agent_that_it_follows() {
    let world = World::new();
    let (old, heir, db) = (world.claude("old"), world.script("heir"), world.script("db"));
    old.ok(&format!("send db 'which schema for {}?' --intent ask", ["ghp", &"aB3d".repeat(9)].join("_")));
    db.ok("send old 'the disk is full' --intent warn");
    old.shell.kill();
    world.ok("handoff heir --from old");
    let mail = heir.mail();
    assert_eq!(mail[0], "the disk is full");
    has(&mail[1], "db now owes you the answer to m1: which schema for [masked]");
    has(&db.ok("inbox"), "heir, which now awaits your answer to m1");

    has(&heir.ok("reply m1 'for orders'"), "db sees this");
    assert_eq!(db.json("reply m1 v2")["answers"], "m1");
    db.ok("reply m1 'or v3'");
    assert_eq!(heir.mail(), ["v2", "or v3"]);
    has(&heir.ok("threads t1"), "which schema");
    assert_eq!(world.peer("old")["unread"], 1);
}

#[test]
fn a_handoff_to_an_offline_agent_leaves_no_claim_in_force() {
    let world = World::new();
    let (old, heir) = (world.claude("old"), world.claude("heir"));
    old.ok("claim src");
    heir.shell.kill();
    has(&world.ok("handoff heir --from old"), "nobody holds the claims");
    assert_eq!(world.json("claim")["claims"], json!([]));
    has(world.claude("heir").prompt("go").context(), "Claims to make again");
}

#[test]
fn a_sender_that_cannot_receive_opens_no_question() {
    let world = World::new();
    let api = world.claude("api");
    let headless = world.claude_with("job", &[("CLAUDE_CODE_SESSION_ATTENDED", "0")]).started("startup");
    has(&headless.ok("send api why? --intent ask"), "No answer can reach you");
    let said = api.prompt("go");
    has(said.context(), "> why?");
    lacks(said.context(), "reply");
    api.prompt("again").nothing();

    let leaver = world.script("leaver");
    leaver.ok("send api why? --intent ask");
    api.after("ls");
    leaver.ok("unregister");
    api.prompt("once more").nothing();
}

#[test]
fn the_digest_offers_to_approve_only_what_it_shows_whole() {
    let world = World::with("[gates]\nalways = true");
    let web = world.codex(&world.daemon(&[]), "web");
    web.before(&format!("echo {}; git push", "x".repeat(200)));
    web.before("echo done\ngit push");
    let digest = world.ok("digest");
    assert_eq!(digest.matches("web, gate push (see all of it: synapse approvals)").count(), 2, "{digest}");
}

#[test]
fn a_handoff_from_a_killed_session_arrives_whole_with_its_claims_and_questions() {
    let world = World::with(AT_ONCE);
    world.repository("shop");
    let (stuck, heir, ci) = (world.claude("shop"), world.codex(&world.daemon(&[]), "shop"), world.script("ci"));
    stuck.typed("Add rate limiting to the login route");
    (0..300).for_each(|step| stuck.replied(&format!("step {step} {}", "détail\n".repeat(60)), 0));
    stuck.typed("use a token bucket");
    stuck.replied("The bucket is half done.", 0);
    world.write("shop/README", "hello\nlimits\n");
    world.write("shop/big.rs", &"let x = 1;\n".repeat(5_000));
    stuck.ok("claim README");
    ci.ok("send shop 'which limit?' --intent ask");
    stuck.prompt("go");
    ci.ok("send shop 'and the burst?' --intent ask");
    stuck.run("handoff shop-2").fails("needs a link");
    heir.run("handoff ci --from shop").fails("only the operator");
    stuck.shell.kill();

    has(&world.ok("handoff shop-2 'mind the tests' --from shop"), "shop-2 is being woken");
    let said = answer(&heir);
    for part in [
        "from shop · request",
        "> and the burst?",
        "mind the tests",
        "Add rate limiting",
        "use a token bucket",
        "The bucket is half done.",
        "+limits",
        "You now owe ci an answer to m1: which limit?",
        "README",
    ] {
        has(said.context(), part);
    }
    lacks(said.context(), "only the beginning");
    assert_eq!(texts(&world.json("claim")["claims"], "agent"), ["shop-2"]);
    assert_eq!(heir.json("reply m1 '10 a minute'")["answers"], "m1");

    heir.ok("link ci --out");
    has(&heir.mcp().call("handoff", json!({"to": "ci"})), "ci now has the claims");
}

#[test]
fn the_digest_puts_what_needs_the_person_first() {
    let world = World::with(&format!("{AT_ONCE}per_link = 1"));
    world.repository("shop");
    let (api, web, lone) = (world.claude("shop"), world.codex(&world.daemon(&[]), "shop"), world.claude("elsewhere"));
    has(&world.ok("digest"), "Nothing needs you.\nNo agent");
    world.ok("link shop shop-2 --wake");
    api.prompt("go");
    edit(&api, "README");
    call(&api, "git commit", "git commit --allow-empty -m 'Add limits'");
    api.ok("send shop-2 'please review' --intent request");
    answer(&web);
    edit(&web, "README");
    web.before("git push");
    web.replied("Found one bug.", 2_500);
    web.stop();
    api.ok("send shop-2 again --intent warn");
    lone.hook("PermissionRequest", json!({}));

    until("the commit is known", || commits(&world).len() == 1);
    let digest = world.ok("digest --since 2h");
    let mut rest = digest.as_str();
    for part in [
        "approval   shop-2, gate push (synapse approve a1) > git push",
        "waiting    elsewhere, in its terminal",
        "limit      shop-2: the limit of 1 wakes a link",
        "unanswered m1 shop → shop-2",
        "shop · last 2h · 2.5k tokens",
        "shop: edited 1 file (README) · 1 commit · sent 2 messages",
        "shop-2: 2.5k tokens · last said > Found one bug.",
        "shop woke shop-2 1 time (subscription to request)",
        "by shop on main, 0 files > Add limits",
        "shop-2 was stopped from editing README, which shop was editing",
    ] {
        has(rest, part);
        rest = rest.split_once(part).unwrap().1;
    }
    assert!(digest.lines().count() <= 24);
    assert_eq!(world.json("digest --since 2999-01-01")["projects"], json!([]));
    lacks(&lone.ok("digest"), "shop");
}
