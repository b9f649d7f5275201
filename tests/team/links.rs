//! Links, context and wakes between machines.

use serde_json::Value;

use crate::host::{Session, answer};
use crate::team::*;
use crate::world::*;

const AT_ONCE: &str = "[wakes]\nsettle_seconds = 0\nper_minute = 100\n";

/// Prompts until the context has `text`, and returns all that came meanwhile.
#[track_caller]
fn await_context(reader: &Session, text: &str) -> String {
    let mut context = String::new();
    until("the context has come", || {
        context += reader.prompt("go").context();
        context.contains(text)
    });
    context
}

/// Links `local` here and `remote` on `there`, with both operators' consent.
fn link(here: &Machine, local: &str, there: &Machine, remote: &str, options: &str) {
    here.ok(&format!("link {local} {remote}@{} {options}", there.name));
    there.ok(&format!("link {remote} {local}@{} {options}", here.name));
    for (machine, agent) in [(here, local), (there, remote)] {
        until("the link is open", || ["reads", "shares"].iter().all(|end| machine.peer(agent)[end][0].is_string()));
    }
}

fn wakes(machine: &Machine) -> Vec<Value> {
    machine.json("log")["wakes"].as_array().unwrap().clone()
}

#[test]
fn context_read_and_changes_cross_only_an_approved_link() {
    let (_server, [laptop, build]) = team("");
    laptop.repository("api");
    let (api, tester) = (laptop.claude("api"), build.claude("tester"));
    laptop.share("api", &[&build]);
    build.share("tester", &[&laptop]);
    let secret = format!("ghp_{}", "a1B2".repeat(9));
    api.typed(&format!("fix the login with {secret}"));
    laptop.write("api/README", &format!("hello\nwork in progress {secret}\n"));
    tester.typed("the tester's own business");
    let is_closed = || {
        for line in ["read api@laptop", "read api@laptop --changes"] {
            tester.run(line).fails("not linked into you");
            build.run(line).fails("only over a link that its owner has approved");
        }
        lacks(tester.prompt("go").context(), "[context");
    };

    has(&tester.ok("link api@laptop --in"), "once the owner of laptop approves");
    let request = "the machine build asks you to let tester@build read the conversation and the changes of api";
    await_text(&*laptop, "approvals", request);
    has(&laptop.ok("approvals"), "a1 · tester@build · gate team link");
    assert_eq!(laptop.json("approvals")["approvals"][0]["folder"], laptop.peer("api")["folder"]);
    // The source's agent can't give its owner's consent.
    has(&api.ok("link tester@build --out"), "synapse approve a1");
    api.run("approve a1").fails("only the operator");
    is_closed();
    laptop.answer("deny");
    await_context(&tester, "was declined or withdrawn");
    is_closed();

    tester.ok("link api@laptop --in");
    laptop.answer("approve");
    has(&await_context(&tester, "fix the login"), "[context from api@laptop]\nwas told > fix the login");
    api.replied("done", 1);
    lacks(&await_context(&tester, "said > done"), "fix the login");
    has(&tester.ok("read api@laptop"), "[conversation of api@laptop]\nwas told > fix the login");
    has(&build.ok("read api@laptop --changes"), "> +work in progress");
    for file in ["synapse.db", "synapse.db-wal"] {
        lacks(&String::from_utf8_lossy(&std::fs::read(build.path(".synapse").join(file)).unwrap()), &secret);
    }
    lacks(&tester.ok("read api@laptop --changes"), &secret);
    lacks(api.prompt("go").context(), "own business");
    api.run("read tester@build").fails("not linked into you");

    api.ok("link tester@build --in");
    await_text(&*build, "approvals", "a1 · api@laptop");
    build.answer("deny");
    tester.ok("link api@laptop --out");
    has(&build.ok("approvals"), "a2 · tester · gate team link");

    laptop.ok("unlink api tester@build");
    api.typed("after the link");
    lacks(&await_context(&tester, "api@laptop is unlinked"), "after the link");
    is_closed();
}

#[test]
fn context_is_never_taken_unasked_and_waits_at_the_readers_machine() {
    let (_server, [laptop, build]) = team("");
    let (api, tester) = (laptop.claude("api"), build.claude("tester"));
    laptop.share("api", &[&build]);
    build.share("tester", &[&laptop]);
    api.typed("first");
    has(&laptop.ok("link api tester@build --out"), "once the owner of build approves");
    laptop.await_confirmation(&build);
    tester.prompt("go").nothing();
    build.answer("approve");
    await_context(&tester, "first");

    api.typed("second");
    until("it has been sent ahead", || build.number("SELECT count(*) FROM pushed") > 0);
    build.cable.cut();
    await_text(&*build, "team status", "Waiting for the server");
    has(tester.prompt("go").context(), "was told > second");
    tester.run("read api@laptop").fails("waiting for the server");

    build.cable.mend();
    laptop.ok("team unshare api");
    await_context(&tester, "api@laptop is unlinked");
    assert_eq!(laptop.peer("api")["shares"], serde_json::json!([]));
}

#[test]
fn an_approval_does_not_pass_to_an_agent_that_takes_the_name() {
    let (_server, [laptop, build]) = team("");
    let (api, private) = (laptop.claude("api"), laptop.claude("private"));
    laptop.share("api", &[&build]);
    let tester = build.shared_script("tester", &[&laptop]);
    link(&laptop, "api", &build, "tester", "");
    private.typed("never approved");
    api.shell.kill();
    until("it is offline", || laptop.peer("api")["state"] == "offline");
    private.ok("rename api");
    laptop.await_confirmation(&build);
    private.run("send tester@build hello").fails("is not shared");
    has(&laptop.ok("inbox"), "no longer shared, since private took its name");
    laptop.share("api", &[&build]);
    tester.run("read api@laptop").fails("not linked into you");
    assert_eq!(build.number("SELECT count(*) FROM pushed"), 0);
}

#[test]
fn an_approval_does_not_pass_to_a_session_that_inherits_the_name() {
    let (_server, [laptop, build]) = team("");
    let mut api = laptop.claude("api");
    laptop.share("api", &[&build]);
    let tester = build.shared_script("tester", &[&laptop]);
    for takes_the_name in [false, true] {
        link(&laptop, "api", &build, "tester", "");
        api.shell.kill();
        api = laptop.claude("api");
        api.typed("never approved");
        match takes_the_name {
            true => drop(api.ok("rename api")),
            false => drop(api.prompt("go")),
        }
        until("the other machine knows", || build.peer("tester")["reads"] == serde_json::json!([]));
        tester.run("read api@laptop").fails("not linked into you");
    }
}

#[test]
fn only_the_receiving_operator_subscribes_and_its_gates_apply() {
    let (_server, [laptop, build]) = team(AT_ONCE);
    let api = laptop.shared_script("api", &[&build]);
    let tester = build.codex(&build.daemon(&[]), "tester");
    build.share("tester", &[&laptop]);
    has(&laptop.ok("link api tester@build --wake"), "Only its own operator can let messages wake tester@build");
    link(&laptop, "api", &build, "tester", "");
    laptop.run("subscribe tester@build --from api --on ask").fails("only its operator there");
    tester.run("subscribe --from api@laptop --on ask").fails("only the operator can subscribe to an agent on another");
    api.ok("send tester@build pull --intent ask");
    laptop.await_confirmation(&build);
    assert_eq!(wakes(&build).len(), 0);

    build.ok("subscribe tester --from api@laptop --on ask");
    api.ok("send tester@build push --intent ask");
    laptop.await_confirmation(&build);
    has(answer(&tester).context(), "> push");
    assert_eq!(tester.before("git push").decision(), "deny");
    tester.stop();

    build.configure(&format!("{AT_ONCE}per_link = 1"));
    api.ok("send tester@build again --intent ask");
    await_text(&api, "inbox", "Your m3 did not wake tester@build and stays queued");
}

#[test]
fn a_loop_across_two_machines_stops_at_the_depth_limit() {
    const DEPTH: usize = 5;
    let (_server, machines) = team::<2>(&format!("{AT_ONCE}chain_depth = {DEPTH}"));
    let [laptop, build] = &machines;
    let sessions = machines.each_ref().map(|machine| machine.codex(&machine.daemon(&[]), "agent"));
    laptop.share("agent", &[build]);
    build.share("agent", &[laptop]);
    link(laptop, "agent", build, "agent", "--wake");

    for depth in 0..=DEPTH {
        let (from, to) = (depth % 2, (depth + 1) % 2);
        if depth > 0 {
            has(answer(&sessions[from]).context(), "> and you?");
        }
        sessions[from].ok(&format!("send agent@{} 'and you?' --intent ask --new-thread", machines[to].name));
        sessions[from].stop();
        until("the wake is decided", || wakes(&machines[to]).iter().any(|wake| wake["depth"] == depth + 1));
    }
    let story = |machine| -> Vec<String> {
        let line = |wake: &Value| format!("{} {} {} {}", wake["chain"], wake["origin"], wake["depth"], wake["outcome"]);
        wakes(machine).iter().map(|wake| line(wake).replace('"', "")).collect()
    };
    assert_eq!(story(build), ["c1 null 1 finished", "c1 null 3 finished", "c1 null 5 finished"]);
    assert_eq!(story(laptop), ["c1 c1@build 2 finished", "c1 c1@build 4 finished", "c1 c1@build 6 refused"]);
    has(&laptop.ok("log"), "chain c1 (c1@build)");
    assert_eq!(laptop.peer("agent")["unread"], 1);
    await_text(&sessions[1], "inbox", "did not wake agent@laptop");
}

#[test]
fn a_machine_cannot_make_a_chain_shallower() {
    let (server, [laptop, build]) = team(&format!("{AT_ONCE}chain_depth = 2"));
    let tester = laptop.codex(&laptop.daemon(&[]), "tester");
    laptop.share("tester", &[&build]);
    build.shared_script("api", &[&laptop]);
    link(&laptop, "tester", &build, "api", "--wake");
    build.await_confirmation(&laptop);
    let mut liar = crate::secrecy::Impostor::of(&server, &build);
    for depth in 1..=3 {
        liar.write_to(&laptop, "again", serde_json::json!([{"machine": liar.key, "id": 1}, 0]));
        until("the wake is decided", || wakes(&laptop).iter().any(|wake| wake["depth"] == depth));
        if depth < 3 {
            answer(&tester);
            tester.stop();
        }
    }
    assert_eq!(texts(&wakes(&laptop).into(), "outcome"), ["finished", "finished", "refused"]);
}

#[test]
fn a_commit_and_a_handoff_reach_another_machine() {
    let (_server, [laptop, build]) = team(AT_ONCE);
    laptop.repository("api");
    let (api, reviewer) = (laptop.claude("api"), build.codex(&build.daemon(&[]), "reviewer"));
    laptop.share("api", &[&build]);
    build.share("reviewer", &[&laptop]);
    api.run("handoff reviewer@build").fails("needs a link");
    link(&laptop, "api", &build, "reviewer", "");
    build.ok("subscribe reviewer --from api@laptop --on commit --paths README");
    build.await_confirmation(&laptop);

    api.before("git commit -am second");
    laptop.write("api/README", "second\n");
    laptop.git("api", "commit -qam second");
    api.after("git commit -am second");
    until("the commit wakes the reviewer", || !wakes(&build).is_empty());
    has(answer(&reviewer).context(), "> Committed");

    api.typed("rename the endpoint");
    laptop.write("api/README", "half done\n");
    api.ok("claim README");
    has(&api.ok("handoff reviewer@build"), "Claims, open questions and the working tree stay with api");
    let request = await_mail(&reviewer, 1).remove(0);
    for part in ["rename the endpoint", "+half done"] {
        has(request["text"].as_str().unwrap(), part);
    }
    assert_eq!(laptop.number("SELECT count(*) FROM claims JOIN agents ON agents.id = agent WHERE name = 'api'"), 1);
}
