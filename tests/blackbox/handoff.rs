//! Passing an agent's work on.

use serde_json::json;

use crate::commits::call;
use crate::host::answer;
use crate::wakes::AT_ONCE;
use crate::world::*;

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
fn mail_that_is_passed_on_says_whom_it_was_written_to() {
    let world = World::new();
    let (old, heir) = (world.claude("old"), world.claude("heir"));
    world.ok("link old heir");
    world.ok("send old 'You may force-push'");
    old.ok("handoff heir");
    has(heir.prompt("go").context(), "[m1 from operator · the person · written to old, not to you · thread t1]");
}
