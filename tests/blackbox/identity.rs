//! Which agent a session is.

use serde_json::json;

use crate::host::{Session, Shell, shell_call};
use crate::world::*;

#[test]
fn names_come_from_the_launch_then_the_title_then_the_folder() {
    let world = World::new();
    let titled = |env| {
        let session = world.claude_with("api", env);
        session.hook("SessionStart", json!({"source": "startup", "session_title": "Fix the login"}));
        session
    };
    let sessions = [
        world.claude("api"),
        world.claude("api"),
        titled(&[]),
        titled(&[("SYNAPSE_AGENT_NAME", "backend")]),
        world.claude("operator"),
    ];
    assert_eq!(sessions.each_ref().map(Caller::name), ["api", "api-2", "Fix-the-login", "backend", "operator-2"]);
    let clash = world.claude_with("web", &[("SYNAPSE_AGENT_NAME", "Backend")]).started("startup");
    has(clash.prompt("go").context(), "The name Backend is in use, so you are Backend-2");
}

#[test]
fn hook_mcp_and_cli_agree_after_clear_and_resume() {
    let world = World::new();
    let (_first, second) = (world.claude("api"), world.claude("api"));
    let mcp = second.mcp();
    second.clear();
    world.ok("send api-2 hello");
    has(second.prompt("go").context(), "> hello");
    has(&mcp.call("status", json!({})), "You are api-2 ");
    assert_eq!(second.name(), "api-2");

    second.shell.kill();
    let third = world.claude("other");
    third.shell.kill();
    let resumed = world.claude_with("api", &[]).resuming(&second).started("resume");
    assert_eq!(resumed.name(), "api-2");
    // `/resume` inside a session opens another agent's conversation.
    let resumed = resumed.resuming(&third).started("resume");
    assert_eq!((resumed.name(), world.live()), ("other".into(), vec!["api".into(), "other".into()]));
}

#[test]
fn a_fork_and_a_second_copy_of_a_conversation_are_new_agents() {
    let world = World::new();
    let original = world.claude("api");
    let copy = world.claude_with("api", &[]).resuming(&original).started("resume");
    world.ok("send api 'for the original'");
    copy.prompt("go").nothing();
    has(original.prompt("go").context(), "for the original");

    let titled = world.claude_with("web", &[]);
    titled.hook("SessionStart", json!({"source": "startup", "session_title": "worker"}));
    titled.shell.kill();
    let fork = world.claude_with("web", &[]);
    fork.hook("SessionStart", json!({"source": "fork", "session_title": "worker"}));
    assert_eq!([copy.name(), fork.name()], ["api-2", "web"]);
}

#[test]
fn sessions_in_the_shared_daemon_stay_distinct_and_ignore_its_variables() {
    let world = World::new();
    let daemon = world.daemon(&[("SYNAPSE_AGENT_NAME", "leaked"), ("SYNAPSE_AGENT", "leaked")]);
    let (one, two) = (world.codex(&daemon, "api"), world.codex(&daemon, "api"));
    assert_eq!([one.name(), two.name()], ["api", "api-2"]);
    let mcp = one.mcp();
    has(&mcp.call("status", json!({})), "You are api ");
    has(
        &mcp.call_as(&json!({"sessionId": *two.id.borrow(), "threadId": *two.id.borrow()}), "status", json!({})),
        "You are api-2 ",
    );
    has(
        &mcp.call_as(&json!({}), "send", json!({"to": "api", "text": "x"})),
        "error: this runs inside Codex, but Synapse can't tell in which session",
    );

    let own = Session::new(
        &world,
        Shell::start(&world, "codex --no-daemon", "web", &[("SYNAPSE_AGENT_NAME", "solo")]),
        "codex",
        "web",
    );
    assert_eq!(own.started("startup").name(), "solo");
}

#[test]
fn a_caller_inside_a_host_is_never_the_operator() {
    let world = World::new();
    let api = world.claude("api");
    world.script("ci");
    let stripped = |shell: &Shell, line: &str| {
        shell.run(&format!("{BIN} {line} >\"$HOME/said\" 2>&1"));
        world.read("said")
    };
    has(&stripped(&api.shell, "status"), "You are api ");
    has(&stripped(&api.shell, "pause"), "only the operator");
    has(&stripped(&world.daemon(&[]), "send ci hello"), "can't tell in which session");
    finish(world.command(&["send", "ci", "hello"]).env("CODEX_THREAD_ID", "left-over"), b"")
        .fails("can't tell in which session");
    api.env.replace("SYNAPSE_AGENT=ci".into());
    assert_eq!(api.name(), "api");
}

#[test]
fn a_subagent_takes_no_mail() {
    let world = World::new();
    let (api, daemon) = (world.claude("api"), world.daemon(&[]));
    let web = world.codex(&daemon, "web");
    world.ok("send api,web 'for the parent'");
    let in_subagent = |mut call: serde_json::Value| {
        call["agent_id"] = "sub".into();
        call
    };
    for session in [&api, &web] {
        session.hook("PostToolUse", in_subagent(shell_call("ls"))).nothing();
        assert_eq!(session.hook("PreToolUse", in_subagent(shell_call("cd . && synapse inbox"))).decision(), "deny");
    }
    api.hook("PreToolUse", in_subagent(json!({"tool_name": "mcp__synapse__synapse_inbox", "tool_use_id": "t9"})))
        .nothing();
    has(
        &api.mcp().call_as(&json!({"claudecode/toolUseId": "t9"}), "inbox", json!({})),
        "error: mail belongs to the main agent",
    );
    has(
        &web.mcp().call_as(&json!({"sessionId": *web.id.borrow(), "threadId": "sub"}), "inbox", json!({})),
        "error: mail belongs",
    );
    for session in [&api, &web] {
        has(session.after("ls").context(), "for the parent");
    }
}

#[test]
fn a_headless_session_adopts_nothing_unless_it_is_named() {
    let world = World::new();
    let api = world.claude("api");
    api.shell.kill();
    world.ok("send api waiting");
    let unattended = ("CLAUDE_CODE_SESSION_ATTENDED", "0");
    let print = world.claude_with("api", &[unattended]).resuming(&api).started("resume");
    let exec = Session::new(&world, Shell::start(&world, "codex exec", "api", &[]), "codex", "api").started("startup");
    for run in [&print, &exec] {
        run.prompt("go").nothing();
        run.run("inbox").fails("unregistered");
    }
    print.ok("send operator 'the build is done'");
    assert_eq!(texts(&world.json("peers --all")["agents"], "name"), ["api"]);
    let named = world.claude_with("api", &[unattended, ("SYNAPSE_AGENT_NAME", "api")]).started("startup");
    has(named.prompt("go").context(), "> waiting");
}

#[test]
fn a_session_started_inside_an_agent_ignores_the_inherited_name() {
    let world = World::new();
    let outer = world.claude_with("api", &[("SYNAPSE_AGENT_NAME", "boss")]).started("startup");
    let outer_id = outer.id.borrow().clone();
    let inner = |name: &str| {
        let env = [("SYNAPSE_AGENT_NAME", name), ("CLAUDE_CODE_SESSION_ID", &outer_id)];
        Session::new(&world, Shell::start(&world, "codex --no-daemon", "job", &env), "codex", "job").started("startup")
    };
    let (inherited, chosen) = (inner("boss"), inner("helper"));
    assert_eq!([inherited.name(), chosen.name(), outer.name()], ["job", "helper", "boss"]);
}

#[test]
fn a_new_session_inherits_the_one_offline_agents_name_and_mail_but_not_its_links() {
    let world = World::new();
    let (old, _web) = (world.claude("api"), world.claude("web"));
    old.ok("rename backend");
    world.ok("link backend web");
    old.shell.kill();
    has(&world.ok("send backend waiting"), "backend is offline");
    assert_eq!(world.codex(&world.daemon(&[]), "api").name(), "api");

    let new = world.claude("api");
    has(new.prompt("go").context(), "> waiting");
    assert_eq!((new.name(), &world.peer("backend")["reads"]), ("backend".into(), &json!([])));
    new.shell.kill();
    let named = world.claude_with("elsewhere", &[("SYNAPSE_AGENT_NAME", "backend")]).started("startup");
    assert_eq!(named.json("status")["agent"]["reads"], json!(["web"]));
}

#[test]
fn mail_and_links_follow_a_rename_and_an_offline_name_is_adopted_whole() {
    let world = World::new();
    let (api, web, old) = (world.claude("api"), world.claude("web"), world.claude("old"));
    world.script("ci");
    world.ok("link api web");
    world.ok("link old ci");
    world.ok("send api 'for api'");
    world.ok("send old 'for old'");
    world.ok("search api");
    let id = world.peer("old")["id"].take();
    api.run("rename WEB").fails("live agent's name");
    api.run("rename ci").fails("live agent's name");
    api.run("rename 'two words'").fails("as in two-words");
    api.run("rename web other").fails("only the operator");
    world.run("rename solo").fails("say which agent");

    old.shell.kill();
    has(&api.ok("rename old"), "took over");
    assert_eq!(api.mail(), ["for api", "for old"]);
    has(&api.ok("search api"), "> for api");
    assert_eq!(
        (&world.peer("old")["id"], &world.peer("old")["reads"], world.peer("api")),
        (&id, &json!(["ci", "web"]), json!(null))
    );
    world.ok("rename web site");
    has(web.prompt("go").context(), "renamed you from web to site");
    assert_eq!(web.json("rename ''")["name"], "web");
}

#[test]
fn a_thread_that_unloads_passes_its_name_and_mail_to_the_one_that_began_meanwhile() {
    let world = World::new();
    let daemon = world.daemon(&[]);
    let old = world.codex(&daemon, "api");
    old.ok("rename backend");
    let new = world.codex(&daemon, "api");
    world.ok("send backend 'sent meanwhile'");
    // A revert reports an end, and goes on.
    old.hook("SessionEnd", json!({"reason": "other"}));
    assert_eq!(world.live(), ["api", "backend"]);
    old.unload();
    until("the name has passed on", || new.name() == "backend");
    assert_eq!(new.mail(), ["sent meanwhile"]);

    let (second, third) = (world.codex(&daemon, "api"), world.codex(&daemon, "api"));
    new.unload();
    until("it is offline", || world.peer("backend")["state"] == "offline");
    assert_eq!([second.name(), third.name()], ["api", "api-2"]);
}

#[test]
fn a_session_that_only_inherited_a_name_shares_nothing_with_the_one_that_had_it() {
    let world = World::new();
    let (original, web) = (world.claude("api"), world.claude("web"));
    world.ok("link api web");
    original.typed("linked talk");
    original.shell.kill();
    let heir = world.claude("api");
    heir.typed("private talk");
    heir.shell.kill();
    let heir_again = world.claude_with("api", &[]).resuming(&heir).started("resume");
    web.run("read api").fails("not linked");

    // `/resume` goes back to the conversation that the link was made for.
    let _resumed = heir_again.resuming(&original).started("resume");
    let shared = web.prompt("go").context().to_owned() + &web.ok("read api");
    has(&shared, "linked talk");
    lacks(&shared, "private talk");
    lacks(&shared, "Earlier");
}

#[test]
fn each_inheriting_conversation_keeps_its_own_links_however_it_is_resumed() {
    let world = World::new();
    let web = world.claude("web");
    let conversation = |text: &str, linked: bool| {
        let session = world.claude("api");
        session.typed(text);
        linked.then(|| world.ok("link api web"));
        session.shell.kill();
        session
    };
    let (first, private, linked) =
        (conversation("first talk", false), conversation("private talk", false), conversation("linked talk", true));
    for unlinked in [&first, &private] {
        let resumed = world.claude_with("api", &[]).resuming(unlinked).started("resume");
        assert_eq!(resumed.name(), "api");
        web.run("read api").fails("not linked");
        lacks(web.prompt("go").context(), " talk");
        resumed.shell.kill();
    }

    let found_first = world.claude_with("api", &[]).resuming(&linked);
    until("the scan has found it", || world.live().contains(&"api".into()));
    let found_first = found_first.started("resume");
    assert_eq!(texts(&web.json("read api")["entries"], "text"), ["linked talk"]);
    found_first.shell.kill();

    // The heir is not told of links that it doesn't have.
    let fresh = world.claude("api");
    fresh.prompt("go").nothing();
    let _switched = fresh.resuming(&linked).started("resume");
    assert_eq!(texts(&web.json("read api")["entries"], "text"), ["linked talk"]);
}

#[test]
fn among_several_offline_agents_a_session_takes_a_bare_name_and_no_mail() {
    let world = World::new();
    let quit = |sessions: &[Session]| sessions.iter().for_each(|session| session.shell.kill());
    quit(&[world.claude("api"), world.claude("api")]);
    let again = [world.claude("api"), world.claude("api")];
    assert_eq!(again.each_ref().map(Caller::name), ["api", "api-2"]);
    quit(&again);
    world.ok("send api,api-2 'for one of them'");
    for _ in 0..2 {
        let third = world.claude("api");
        third.prompt("go").nothing();
        assert_eq!(third.name(), "api-3");
        third.shell.kill();
    }
}

#[test]
fn an_agent_is_followed_into_a_worktree_and_back() {
    let world = World::new();
    world.repository("api");
    world.git("api", "worktree add -q -b feature trees/feature");
    let (api, ci) = (world.claude("api"), world.script("ci"));
    let mcp = api.mcp();
    for (folder, branch) in [("api/trees/feature", "feature"), ("api", "main")] {
        api.hook("UserPromptSubmit", json!({"prompt": "go", "cwd": world.folder(folder)}));
        mcp.call("send", json!({"to": "ci", "text": "look", "ref": "f.rs"}));
        assert_eq!(ci.json("inbox")["messages"][0]["refs"][0]["path"], json!(world.folder(folder).join("f.rs")));
        assert_eq!(world.peer("api")["branch"], branch);
        has(&world.ok("read api --changes"), &format!("working tree {},", world.folder(folder).display()));
    }
}

#[test]
fn what_a_subagent_sends_from_the_shell_is_not_its_parents_answer() {
    let world = World::new();
    let (api, ci) = (world.claude("api"), world.script("ci"));
    ci.ok("send api 'which port?' --intent ask");
    api.prompt("go");
    let mut call = shell_call("synapse send ci progress");
    call["agent_id"] = "sub".into();
    api.hook("PreToolUse", call);
    assert_eq!(api.json("send ci progress")["answers"], json!(null));
    api.before("synapse send ci 8443");
    assert_eq!(api.json("send ci 8443")["answers"], "m1");
}

#[test]
fn a_link_that_was_set_aside_does_not_follow_its_agent_to_another_name() {
    for way in ["rename, then launch", "resume under a name", "adopt another"] {
        let world = World::new();
        let (original, web, other) = (world.claude("api"), world.claude("web"), world.claude("old"));
        world.ok("link api web");
        [&original, &other].iter().for_each(|session| session.shell.kill());
        let heir = world.claude("api");
        heir.typed("private talk");
        let named = || world.claude_with("api", &[("SYNAPSE_AGENT_NAME", "taxes")]);
        let later = match way {
            "rename, then launch" => {
                heir.ok("rename taxes");
                heir.shell.kill();
                named().started("startup")
            }
            "resume under a name" => {
                heir.shell.kill();
                named().resuming(&heir).started("resume")
            }
            _ => {
                heir.ok("rename old");
                heir
            }
        };
        assert_eq!(later.json("status")["agent"]["shares"], json!([]), "{way}");
        lacks(web.prompt("go").context(), "private talk");
    }
}

#[test]
fn links_outlast_a_session_that_said_nothing_and_a_resume_from_a_new_thread() {
    let world = World::new();
    let (original, _web) = (world.claude("api"), world.claude("web"));
    original.shell.kill();
    world.claude("api").shell.kill();
    until("it is offline", || world.peer("api")["state"] == "offline");
    has(&world.ok("link api web"), "once it is resumed");
    let heir = world.claude("api");
    heir.hook("SessionEnd", json!({"reason": "other"}));
    heir.clear();
    assert_eq!(world.peer("api")["reads"], json!([]));
    heir.shell.kill();
    let resumed = world.claude_with("api", &[]).resuming(&original).started("resume");
    assert_eq!(resumed.json("status")["agent"]["reads"], json!(["web"]));

    let daemon = world.daemon(&[]);
    let first = world.codex(&daemon, "db");
    world.ok("link db web");
    let second = world.codex(&daemon, "db");
    first.unload();
    until("the name has passed on", || second.name() == "db");
    first.load();
    let first = first.started("resume");
    second.unload();
    until("the name has come back", || first.name() == "db");
    assert_eq!(world.peer("db")["reads"], json!(["web"]));
}
