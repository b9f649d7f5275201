//! Teams: real brokers with separate homes, and a real `nats-server` over TLS on loopback. Plain `cargo test`
//! leaves these out, since they need that server: run `cargo test --test team`.

#[path = "../blackbox/host.rs"]
#[allow(dead_code, reason = "shared with the black-box tests, which use the rest")]
mod host;
mod links;
mod mail;
mod membership;
mod secrecy;
mod server;
mod team;
#[path = "../blackbox/world.rs"]
#[allow(dead_code, reason = "shared with the black-box tests, which use the rest")]
mod world;
