//! What differs between hosts on the inside.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Map, Value};
use synapse_client::wire::{Answer, Hook, Mark};
use synapse_client::{Doorbell, Env, Hosts};

use crate::setup::Installer;
use crate::{HOSTS, WORKSPACE_MANAGERS};

pub trait Host: Sync {
    fn installer(&self) -> &'static dyn Installer;

    fn id(&self) -> &'static str {
        self.installer().id()
    }

    /// The variable that moves the host's configuration, and the folder that is in force.
    fn root(&self, env: &Env) -> (&'static str, PathBuf);

    /// What this host has left in the environment, or put in the `_meta` of an MCP request.
    fn mark(&self, env: &Env, meta: Option<&Map<String, Value>>) -> Option<Mark>;

    /// What the hook prints for an event that is no business of the broker's.
    fn reflex(&self, _payload: &[u8], _event: Option<&str>, _env: &Env) -> Option<String> {
        None
    }

    /// `None` for an event that is of no interest.
    fn translate(&self, payload: &[u8], event: Option<&str>, env: &Env) -> Result<Option<Event>>;

    /// What the hook prints.
    fn render(&self, event: &Event, answer: Answer) -> Option<String>;

    /// What the host would give its prompt hook in the session with this id.
    fn sample_prompt(&self, session: &str) -> Value;

    fn doorbell(&self, _env: &Env) -> Option<Box<dyn Doorbell>> {
        None
    }

    fn capability(&self) -> Option<&'static str> {
        None
    }

    fn confinement(&self, _env: &Env) -> Option<&'static str> {
        None
    }
}

pub struct Event {
    /// The host's own name for it.
    pub name: String,
    pub hook: Hook,
}

pub fn installers() -> Vec<&'static dyn Installer> {
    HOSTS.iter().map(|host| host.installer()).collect()
}

pub struct AllHosts;

impl Hosts for AllHosts {
    fn marks(&self, env: &Env, meta: Option<&Map<String, Value>>) -> Vec<Mark> {
        HOSTS.iter().filter_map(|host| host.mark(env, meta)).collect()
    }

    fn label(&self, env: &Env) -> Option<&'static str> {
        WORKSPACE_MANAGERS.iter().find_map(|label| label(env))
    }

    fn roots(&self, env: &Env) -> Vec<(&'static str, PathBuf)> {
        HOSTS.iter().map(|host| host.root(env)).filter(|(variable, _)| env.var_os(variable).is_some()).collect()
    }

    fn doorbell(&self, env: &Env) -> Option<Box<dyn Doorbell>> {
        HOSTS.iter().find_map(|host| host.doorbell(env))
    }

    fn capabilities(&self) -> Vec<&'static str> {
        HOSTS.iter().filter_map(|host| host.capability()).collect()
    }

    fn confinement(&self, env: &Env) -> Option<&'static str> {
        HOSTS.iter().find_map(|host| host.confinement(env))
    }
}

/// A mark with nothing but what every mark of `host` has.
pub fn blank_mark(host: &dyn Host, env: &Env) -> Mark {
    Mark { host: host.id().into(), root: Some(host.root(env).1.to_string_lossy().into_owned()), ..Mark::default() }
}
