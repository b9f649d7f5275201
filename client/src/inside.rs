//! What a client needs to know about the hosts that it may be running inside.

use anyhow::Result;
use serde_json::{Map, Value};

use crate::Env;
use crate::wire::{Mark, Pushed};

pub trait Hosts: Send + Sync {
    /// What hosts have left in the environment, or put in the `_meta` of an MCP request.
    fn marks(&self, env: &Env, meta: Option<&Map<String, Value>>) -> Vec<Mark>;

    /// The workspace manager whose terminal has this environment.
    fn label(&self, env: &Env) -> Option<&'static str>;

    /// The variables that move a host's configuration, each with the folder that it means here.
    /// The broker needs them to find sessions.
    fn roots(&self, env: &Env) -> Vec<(&'static str, std::path::PathBuf)>;

    /// How an MCP server in this environment can wake its own session.
    fn doorbell(&self, env: &Env) -> Option<Box<dyn Doorbell>>;

    /// The experimental MCP capabilities to declare.
    fn capabilities(&self) -> Vec<&'static str>;

    /// Why this environment can't reach the broker, if a host's sandbox explains it.
    fn confinement(&self, env: &Env) -> Option<&'static str>;
}

pub trait Doorbell: Send + Sync {
    /// The host whose sessions this rings.
    fn host(&self) -> &'static str;

    /// Starts a turn whose prompt is the wake notice for `ticket`.
    fn ring(&self, ticket: &str) -> Result<()>;

    /// The method and parameters of the MCP notification that carries `mail` into the session.
    fn notification(&self, ticket: &str, mail: &Pushed) -> Result<(&'static str, Value)>;
}
