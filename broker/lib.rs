//! The Synapse broker: it owns all state and makes every decision.
//!
//! A request passes `http`, which checks its token, and becomes a job for the one thread in `store`.
//! There `agents::identity` says who is asking, and an operation works on the [`state::State`].
//!
//! | Module | Concept |
//! |---|---|
//! | `agents`, `discovery`, `projects` | who exists, under which name, and where |
//! | `mail` | messages, threads, and the leases by which they are delivered |
//! | `links`, `transcripts`, `secrets` | shared context |
//! | `turns` | what each hook event means, and what it is answered with |
//! | `wakes`, `gates` | starting turns, within budgets and with a person's say |
//! | `canvas`, `demo` | the page, and made-up agents to show on it |
//! | `claims`, `work` | collisions, commits, handoffs and the digest |
//! | `team` | agents on other machines |
//! | `hosts`, `processes` | what differs between agent CLIs, and between systems |
//! | `life`, `config`, `events`, `upkeep`, `retention` | the broker itself |

mod agents;
mod canvas;
mod claims;
pub mod command_line;
mod config;
mod demo;
mod discovery;
mod events;
#[cfg(test)]
mod fuzz;
mod gates;
mod help;
mod hosts;
mod http;
mod life;
mod links;
mod mail;
mod processes;
mod projects;
mod refusal;
mod retention;
mod secrets;
mod state;
mod store;
mod team;
mod transcripts;
mod turns;
mod upkeep;
mod wakes;
mod work;
