//! Founding, joining, removing and leaving.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use serde_json::Value;

use crate::server::Server;
use crate::team::*;
use crate::world::*;

#[test]
fn a_server_that_is_unsafe_or_says_no_leaves_nothing_behind() {
    let server = Server::new();
    let laptop = Machine::new(&server, 0, "");
    let ca = server.path("ca.pem").display().to_string();
    laptop.run("team create --url nats://nats.invalid:4222").fails("without TLS is allowed only to loopback");
    let with_password = laptop.run("team create --url tls://first:first-password@localhost:4222");
    lacks(&with_password.err, "first-password");
    with_password.fails("must hold no credential");
    laptop.run(&format!("team create {}", laptop.access())).fails("certificate");
    laptop.write("credential", "first:wrong");
    laptop.run(&format!("team create {} --ca {ca}", laptop.access())).fails("authorization violation");
    assert_eq!(laptop.team()["membership"], "none");
    assert!(!laptop.path(".synapse/team-key").exists() && !laptop.path(".synapse/team-credential").exists());
}

#[test]
fn a_credential_is_kept_private_and_rotated_by_joining_again() {
    let (server, [laptop, build]) = team("");
    let (api, tester) = (laptop.shared_script("api", &[&build]), build.shared_script("tester", &[&laptop]));
    let key = build.key();
    server.kill();
    let config = fs::read_to_string(server.path("team.conf")).unwrap();
    fs::write(server.path("team.conf"), config.replace("second-password", "rotated-password")).unwrap();
    server.start();
    await_text(&*build, "team status", "authorization violation");
    api.ok("send tester@build 'while locked out'");

    build.run_with(&["team", "join", "--credentials", "-"], b"second:wrong").fails("nothing was changed");
    assert_eq!(build.read(".synapse/team-credential"), "second:second-password");
    build.run_with(&["team", "join", "--credentials", "-"], b"second:rotated-password\n").ok();
    assert_eq!(await_mail(&tester, 1)[0]["text"], "while locked out");
    finish(build.command(&["team", "join"]).env("SYNAPSE_TEAM_CREDENTIALS", "third:third-password"), b"").ok();
    assert_eq!((build.read(".synapse/team-credential"), build.key()), ("third:third-password".into(), key));

    for entry in fs::read_dir(build.path(".synapse")).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        if name.starts_with("team-") {
            assert_eq!(entry.metadata().unwrap().permissions().mode() & 0o777, 0o600, "{name}");
        } else if entry.path().is_file() {
            lacks(&String::from_utf8_lossy(&fs::read(entry.path()).unwrap()), "-password");
        }
    }
    lacks(&build.team().to_string(), "-password");
}

#[test]
fn an_invitation_works_once_and_expires() {
    let (server, [laptop]) = team("");
    let [build, container] = [1, 2].map(|index| Machine::new(&server, index, ""));
    let join = |machine: &Machine, invitation: &str, access: &str| {
        // On a busy machine the command may return before the founder's answer has come.
        let run = machine.run(&format!("team join {invitation} {access}"));
        until("the founder has answered", || machine.team()["membership"] != "joining");
        format!("{}{}", run.err, machine.ok("team status"))
    };
    let invitation = laptop.invite();
    has(&join(&build, &invitation, &build.access()), "This machine is build.");
    has(&join(&container, &invitation, &container.access()), "has been used or has expired");
    assert!(!container.path(".synapse/team-key").exists());
    has(&join(&container, &invitation[..60], &container.access()), "not a whole invitation");

    has(&laptop.ok("team invite --expires 7d"), "within 7d");
    for span in ["31d", "0s", "soon"] {
        laptop.run(&format!("team invite --expires {span}")).fails("from a second to 30 days");
    }
    let brief = laptop.json("team invite --expires 1s");
    let expiry: jiff::Timestamp = brief["expires_at"].as_str().unwrap().parse().unwrap();
    until("it has expired", || jiff::Timestamp::now() > expiry);
    let brief = brief["invitation"].as_str().unwrap();
    has(&join(&container, brief, &container.access()), "that invitation has expired");
    // The founder's record decides, not what the invitation says of itself.
    let encoded = brief.strip_prefix("synapse-invitation-").unwrap();
    let mut altered: Value = serde_json::from_slice(&BASE64.decode(encoded).unwrap()).unwrap();
    altered["expires_at"] = i64::MAX.into();
    let altered = brief.replace(encoded, &BASE64.encode(altered.to_string()));
    has(&join(&container, &altered, &container.access()), "has been used or has expired");

    let invitation = laptop.invite();
    has(
        &join(&container, &invitation, &container.access().replace("container", "BUILD")),
        "another machine has that name",
    );
    has(&join(&container, &invitation, &container.access()), "This machine is container.");
    assert_eq!(texts(&laptop.team()["machines"], "name"), ["laptop", "build", "container"]);
    build.run("team invite").fails("only the machine that founded the team, laptop");
}

#[test]
fn a_join_waits_for_a_founder_that_is_offline() {
    let (server, [laptop]) = team("");
    let (build, invitation) = (Machine::new(&server, 1, ""), laptop.invite());
    laptop.shared_script("api", &[]);
    laptop.ok("broker stop");
    has(&build.ok(&format!("team join {invitation} {}", build.access())), "waiting for laptop to come online");
    laptop.ok("broker start");
    await_text(&*build, "team status", "This machine is build.");
    await_text(&*build, "peers", "api@laptop");
}

#[test]
fn a_removed_machine_gets_nothing_new_and_is_not_heard() {
    let (server, [laptop, build, container]) = team("");
    let tester = build.shared_script("tester", &[&container]);
    let worker = container.shared_script("worker", &[&laptop, &build]);
    container.cable.cut();
    build.run("team remove container").fails("only the machine that founded");
    tester.ok("send worker@container 'never confirmed'");
    laptop.ok("team remove container");
    await_text(&tester, "inbox", "was not delivered to worker@container");
    for machine in [&laptop, &build] {
        assert!(machine.peer("worker@container").is_null() && machine.view_of("container").is_null());
    }
    tester.run("send worker@container new").fails("no agent is named");

    // Its own broker would learn of the removal and stop, but its key could be used by one that does not.
    let mut rogue = crate::secrecy::Impostor::of(&server, &container);
    rogue.write_to(&build, "still here", Value::Null);
    build.await_log("in the name of container: that machine is no longer in the team");
    assert_eq!(tester.mail(), [""; 0]);

    container.cable.mend();
    await_text(&*container, "team status", "the founder removed it");
    has(&container.ok("status"), "out of its team: the founder removed it");
    worker.run("send tester@build hello").fails("no agent is named");
    assert!(!container.path(".synapse/team-key").exists());
}

#[test]
fn a_machine_that_leaves_is_gone_and_can_come_back() {
    let (_server, [laptop, build]) = team("");
    let (api, tester) = (laptop.shared_script("api", &[&build]), build.shared_script("tester", &[&laptop]));
    api.ok("send tester@build before");
    await_mail(&tester, 1);
    has(&build.ok("team leave"), "Left the team");
    assert!(!build.path(".synapse/team-key").exists() && !build.path(".synapse/team-credential").exists());
    until("it is gone", || laptop.view_of("build").is_null());
    tester.run("reply m1 late").fails("no longer in the team");
    has(&tester.ok("threads t1"), "before");

    build.ok(&format!("team join {} {}", laptop.invite(), build.access()));
    await_text(&*build, "peers", "api@laptop");
    assert!(laptop.peer("tester@build").is_null(), "sharing doesn't outlast a membership");
    build.share("tester", &[&laptop]);
    api.ok("send tester@build after");
    assert_eq!(await_mail(&tester, 1)[0]["text"], "after");
}

#[test]
fn a_member_that_was_offline_hears_the_founder_before_a_removed_machine() {
    let (server, [laptop, build, container]) = team("");
    let tester = build.shared_script("tester", &[&container]);
    let worker = container.shared_script("worker", &[&build]);
    container.ok("broker stop");
    build.ok("broker stop");
    laptop.ok("team remove build");
    laptop.await_server();
    laptop.ok("broker stop");
    // With the notice of its removal lost, the machine carries on as a member.
    server.kill_and_lose_everything();
    server.start();
    tester.ok("send worker@container 'after the removal'");
    build.await_server();
    laptop.restart();

    await_text(&*container, "team status", "Connected");
    container.await_log("in the name of build: that machine is no longer in the team");
    assert_eq!(worker.mail(), [""; 0]);
}

#[test]
fn a_member_that_was_offline_hears_the_founder_before_a_newcomer() {
    let (server, [laptop, build]) = team("");
    let container = Machine::new(&server, 2, "");
    build.ok("broker stop");
    // More than one batch of the founder's comes before the news.
    (0..40).for_each(|number| _ = laptop.ok(&format!("send owner@build {number}")));
    container.ok(&format!("team join {} {}", laptop.invite(), container.access()));
    container.shared_script("worker", &[&laptop]);
    container.await_server();
    container.ok("broker stop");
    laptop.restart();

    await_text(&*build, "peers", "worker@container");
    assert_eq!(build.team()["dropped"], 0);
}

#[test]
fn a_machine_that_missed_its_removal_joins_again_with_an_invitation() {
    let (server, [laptop, build]) = team("");
    let join = || build.run(&format!("team join {}", laptop.invite()));
    let key = build.key();
    has(&join().ok(), "This machine stays build");
    assert_eq!(build.key(), key);

    for notice_is_lost in [false, true] {
        let key = build.key();
        build.ok("broker stop");
        laptop.ok("team remove build");
        laptop.await_server();
        if notice_is_lost {
            server.kill_and_lose_everything();
            await_text(&*laptop, "team status", "Waiting for the server");
            server.start();
            await_text(&*laptop, "team status", "Connected");
        }
        has(&join().ok(), "Joined as build");
        assert_ne!(build.key(), key);
        assert_eq!(laptop.view_of("build")["key"], build.key());
    }

    let invitation = laptop.invite();
    laptop.ok("broker stop");
    build.run(&format!("team join {invitation}")).fails("has not said whether this one is in the team");
}

#[test]
fn an_invitation_holds_only_the_certificates_of_the_ca_file() {
    let server = Server::new();
    let laptop = Machine::new(&server, 0, "");
    let [key, certificate] = ["ca.key", "ca.pem"].map(|name| fs::read_to_string(server.path(name)).unwrap());
    laptop.write("key.pem", &key);
    laptop.write("both.pem", &format!("a private remark\n{key}{certificate}{key}"));
    for verb in ["create", "join"] {
        for file in ["key.pem", "credential"] {
            laptop.run(&format!("team {verb} {} --ca {file}", laptop.access())).fails("holds no PEM certificate");
        }
        laptop.ok(&format!("team {verb} {} --ca both.pem", laptop.access()));
        let json = BASE64.decode(laptop.invite().strip_prefix("synapse-invitation-").unwrap()).unwrap();
        let invitation: Value = serde_json::from_slice(&json).unwrap();
        assert_eq!(invitation["ca"].as_str().unwrap().replace('\n', ""), certificate.replace('\n', ""));
    }
}

#[test]
fn a_connection_that_stays_broken_is_a_problem_of_the_brokers() {
    let (_server, [laptop]) = team("");
    let problem = "waits for the team's server";
    laptop.cable.cut();
    await_text(&*laptop, "team status", "Waiting for the server");
    lacks(&laptop.ok("status"), problem);
    await_text(&*laptop, "status", problem);
    has(&laptop.run("doctor").out, problem);
    has(&laptop.http("POST /v1/canvas/snapshot", &laptop.operator_headers(), "").1, problem);
    laptop.cable.mend();
    until("the problem is gone", || !laptop.ok("status").contains(problem));
}

#[test]
fn a_member_must_leave_before_it_is_purged() {
    let (_server, [laptop]) = team("");
    laptop.run("uninstall --purge").fails("synapse team leave");
    laptop.ok("team leave");
    laptop.ok("uninstall --purge");
    assert!(!laptop.path(".synapse").exists());
}
