//! Who is behind a request, and what that lets them do.

use std::path::PathBuf;

use anyhow::Result;
use synapse_client::text;

use super::{Agent, AgentId, OPERATOR};
use crate::processes;
use crate::refusal::{disallow, refuse};
use crate::state::State;

pub const MAX_PATH_BYTES: usize = 4_096;

pub struct Asker {
    /// Otherwise, why the caller can't be identified and what to do about it.
    pub who: Result<AgentId, String>,
    pub inside_host: bool,
    pub subagent: bool,
    pub pid: Option<u32>,
    /// What its relative paths start from.
    pub folder: Option<PathBuf>,
}

impl Asker {
    /// For what Synapse does in an agent's name.
    pub fn on_behalf_of(agent: AgentId) -> Self {
        Self { who: Ok(agent), inside_host: false, subagent: false, pid: None, folder: None }
    }

    /// Who has the answer to go by, and so needs no notice. That is nobody if a subagent acts in an agent's name.
    pub fn informed(&self) -> Option<AgentId> {
        self.who.clone().ok().filter(|_| !self.subagent)
    }

    /// The agent, or the operator, in whose name the caller acts.
    pub fn id(&self) -> Result<AgentId> {
        match &self.who {
            Ok(id) => Ok(*id),
            Err(why) => disallow!("{why}"),
        }
    }

    pub fn is_operator(&self) -> bool {
        self.who == Ok(OPERATOR)
    }

    /// Whose mail the caller may see.
    pub fn as_reader(&self) -> Result<AgentId> {
        if self.subagent {
            disallow!("mail belongs to the main agent; a subagent can send, but not read it");
        }
        self.id()
    }

    pub fn as_operator(&self, deed: &str) -> Result<()> {
        if !self.is_operator() {
            disallow!("only the operator can {deed}: ask the person to do it from a plain terminal, outside any agent");
        }
        Ok(())
    }

    /// A path as the caller gave it, made absolute and real.
    pub fn absolute(&self, s: &State, path: &str) -> Result<PathBuf> {
        if path.trim().is_empty() || path.len() > MAX_PATH_BYTES {
            refuse!("{:?} is not a path", text::line(path, 80));
        }
        Ok(processes::real(match (path.strip_prefix("~/"), &self.folder) {
            (Some(rest), _) => s.site.env.user_home.join(rest),
            (None, _) if path.starts_with('/') => path.into(),
            (None, Some(folder)) => folder.join(path),
            (None, None) => {
                refuse!("give {:?} as an absolute path; you have no folder to start from", text::line(path, 80))
            }
        }))
    }

    /// The agent to act on. An agent acts only on itself; the operator says which, as in `usage`.
    pub fn subject(&self, s: &State, named: Option<&str>, usage: &str) -> Result<Agent> {
        let own = self.id()?;
        let agent = match named {
            Some(name) => s.named(name)?,
            None => s.agent(own)?,
        };
        if agent.id == OPERATOR {
            refuse!("say which agent: synapse {usage}");
        }
        if let Some(machine) = agent.machine() {
            refuse!("{} is on {machine}, and only its operator there can do this for it", agent.name);
        }
        if agent.id != own {
            self.as_operator("do this for another agent")?;
        }
        Ok(agent)
    }
}
