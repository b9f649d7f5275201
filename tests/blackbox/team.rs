//! What holds of teams without a server. The rest is in `tests/team`.

use crate::world::*;

#[test]
fn team_commands_are_the_operators() {
    let world = World::new();
    let (script, session) = (world.script("ci"), world.claude("api"));
    for verb in
        ["create --url nats://127.0.0.1:1", "invite", "join", "status", "share api", "unshare api", "remove x", "leave"]
    {
        script.run(&format!("team {verb}")).fails("only the operator");
        session.run(&format!("team {verb}")).fails("only the operator");
    }
    for verb in ["invite", "share api", "unshare api", "remove x", "leave"] {
        world.run(&format!("team {verb}")).fails("in no team");
    }
    has(&world.ok("team status"), "in no team");
}

#[cfg(target_os = "linux")]
#[test]
fn a_broker_in_no_team_has_no_courier_and_no_connection() {
    use procfs::process::{FDTarget, Process};

    let world = World::new();
    world.script("reader");
    world.ok("send reader hello");
    let port: u16 = world.authority().rsplit(':').next().unwrap().parse().unwrap();
    let broker = Process::new(world.broker().unwrap().pid.try_into().unwrap()).unwrap();
    assert!(broker.tasks().unwrap().flatten().all(|task| task.stat().is_ok_and(|stat| stat.comm != "courier")));
    let owns =
        |inode| broker.fd().unwrap().flatten().any(|fd| matches!(fd.target, FDTarget::Socket(own) if own == inode));
    let tcp = broker.tcp().unwrap().into_iter().chain(broker.tcp6().unwrap_or_default());
    let ports: Vec<u16> = tcp.filter(|socket| owns(socket.inode)).map(|socket| socket.local_address.port()).collect();
    assert!(ports.iter().all(|own| *own == port), "{ports:?}");
    assert!(!broker.udp().unwrap().iter().any(|socket| owns(socket.inode)));
}
