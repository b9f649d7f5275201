//! What an agent is doing at this moment. None of it is stored.

use std::collections::VecDeque;

use anyhow::Result;
use synapse_client::wire::{ApprovalId, State as Doing, What};

use super::AgentId;
use crate::claims::collisions::Unread;
use crate::gates::Doubt;
use crate::mail::stint::Begun;
use crate::state::{Ms, State};
use crate::work::commits::{Conceded, Watch};

#[derive(Default)]
pub struct Activity {
    pub state: Doing,
    /// When `state` was last reported.
    pub since: Ms,
    /// The current tool or file.
    pub doing: Option<String>,
    /// The folder that its last hook named.
    pub cwd: String,
    pub begun: Option<Begun>,
    pub unread_stops: Option<Unread>,
    /// When the person last prompted it.
    pub typed_at: Ms,
    /// When its last turn ended.
    pub rested_at: Option<Ms>,
    /// The host says that our hooks will run, though none has yet.
    pub hooks_run: bool,
    /// The user's setting in the host that forbids wakes.
    pub barred: Option<String>,
    /// How often the current turn has been prolonged.
    pub continued: u32,
    /// The ids of its subagents' latest calls to Synapse's tools.
    pub subagent_calls: VecDeque<String>,
    /// A subagent is running a `synapse` command, which looks just like one of its parent's.
    pub subagent_in_shell: bool,
    /// The gate dialogs that its subagents have open, each with that subagent's transcript. They outlast its turn.
    pub subagent_dialogs: Vec<(ApprovalId, Option<String>)>,
    /// How many calls of the host's delegating tool are running.
    pub delegations: u32,
    /// What its host could not take before a tool call, for the end of that call.
    pub deferred: String,
    pub doubt: Option<Doubt>,
    /// Its tool calls in progress that may commit.
    pub watches: Vec<Watch>,
    pub conceded: Vec<Conceded>,
    /// The problem with the configuration that its user has been shown.
    pub warned_of: Option<String>,
    /// The database knows that its session has had a doorbell stream.
    pub bell_noted: bool,
    pub told_of_lost_bell: bool,
}

impl State {
    pub fn activity_of(&mut self, agent: AgentId) -> &mut Activity {
        self.activity.entry(agent).or_default()
    }

    /// Whether an agent that is live is working, idle or waiting.
    pub fn doing(&self, agent: AgentId) -> Doing {
        self.activity.get(&agent).map_or(Doing::Idle, |activity| activity.state)
    }

    pub fn set_doing(&mut self, agent: AgentId, state: Doing, doing: Option<String>) -> Result<()> {
        let now = self.now;
        let activity = self.activity_of(agent);
        activity.since = now;
        if (activity.state, &activity.doing) == (state, &doing) {
            return Ok(());
        }
        (activity.state, activity.doing) = (state, doing.clone());
        self.announce(&[agent], What::State { agent: self.name(agent)?, state, doing });
        Ok(())
    }
}
