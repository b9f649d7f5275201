//! Everything that talks to the broker.
//!
//! - [`wire`]: the requests and replies of the HTTP API.
//! - [`Client`]: calls and event streams; [`address`] and `launch` find or start the broker.
//! - [`cli`] and [`mcp`]: the two front ends, which share the text in [`show`].
//! - [`frame`] and [`text`]: how untrusted text is put before a model or on a terminal.
//! - [`gates`] and [`armed`]: which actions wait for a person. They are here because a hook must
//!   still hold those actions when the broker is unreachable.

pub mod address;
pub mod armed;
pub mod cli;
mod connection;
pub mod edits;
mod env;
pub mod frame;
pub mod gates;
pub mod home;
mod inside;
mod launch;
pub mod mcp;
pub mod shell;
pub mod show;
mod stream;
pub mod text;
pub mod wire;

pub use connection::{Client, Error};
pub use env::Env;
pub use home::Home;
pub use inside::{Doorbell, Hosts};
pub use launch::READY;

pub fn version() -> semver::Version {
    env!("CARGO_PKG_VERSION").parse().expect("Cargo checks the package version")
}
