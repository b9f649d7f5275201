//! The HTTP API. Each operation is `POST /v1/<verb>` with a JSON request and a JSON reply.
//!
//! The doc comments on the fields of a request are what `--help` and the MCP tool list show.

mod action;
mod agents;
mod broker;
mod caller;
mod canvas;
mod claims;
mod digest;
mod events;
mod hook;
mod ids;
mod links;
mod mail;
mod team;
mod wakes;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use self::action::*;
pub use self::agents::*;
pub use self::broker::*;
pub use self::caller::*;
pub use self::canvas::*;
pub use self::claims::*;
pub use self::digest::*;
pub use self::events::*;
pub use self::hook::*;
pub use self::ids::*;
pub use self::links::*;
pub use self::mail::*;
pub use self::team::*;
pub use self::wakes::*;

/// A request, with the route that takes it and the reply that it gets.
pub trait Call: Serialize + DeserializeOwned + std::marker::Send + Sync + 'static {
    const VERB: &'static str;
    type Reply: Serialize + DeserializeOwned + std::marker::Send + 'static;

    /// How long the broker may hold the request open on purpose.
    fn patience(&self) -> std::time::Duration {
        std::time::Duration::ZERO
    }

    /// The lease to confirm once `reply` has been written out.
    fn lease(_reply: &Self::Reply) -> Option<Lease> {
        None
    }
}

macro_rules! calls {
    ($($verb:literal: $request:ty => $reply:ty,)*) => {
        $(impl $crate::wire::Call for $request {
            const VERB: &'static str = $verb;
            type Reply = $reply;
        })*
    };
}
use calls;

/// An enum whose variants have one spelling in JSON, SQL, the CLI and text.
macro_rules! words {
    ($(#[$meta:meta])* $name:ident { $($(#[$variant_meta:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema, clap::ValueEnum)]
        pub enum $name {
            $($(#[$variant_meta])* #[serde(rename = $word)] #[value(name = $word)] $variant,)*
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn word(self) -> &'static str {
                match self { $(Self::$variant => $word,)* }
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(word: &str) -> Result<Self, String> {
                clap::ValueEnum::from_str(word, true)
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.pad(self.word())
            }
        }
    };
}
use words;

/// The reply to a request that changes something: a sentence that says what changed.
#[derive(Debug, Serialize, Deserialize)]
pub struct Done {
    pub done: String,
}

/// The body of every response that is not a success.
#[derive(Debug, Serialize, Deserialize)]
pub struct Failure {
    pub error: String,
}
