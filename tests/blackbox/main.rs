//! Black-box tests of the real binary. Each has a scratch home, a cleared environment and port 0, and
//! sees only the processes that the tests started. Hosts are played by shells under the hosts' names.

mod broker;
mod changes;
mod claims;
mod commits;
mod delivery;
mod digest;
mod discovery;
mod faults;
mod gates;
mod handoff;
mod host;
mod identity;
mod links;
mod mail;
mod mcp;
mod other_hosts;
mod other_setup;
mod soak;
mod team;
mod wakes;
mod world;
