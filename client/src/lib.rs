//! Everything that talks to the broker.

mod env;
pub mod home;

pub use env::Env;
pub use home::Home;

pub fn version() -> semver::Version {
    env!("CARGO_PKG_VERSION").parse().expect("Cargo checks the package version")
}
