//! Which of an agent's conversations a link was made for.
//!
//! A session that only inherits a name begins a tenure of its own, which lasts through `/clear` and
//! comes back with a resume. A link is open while each end is in the tenure that it had at linking.

use anyhow::Result;
use synapse_client::wire::What;

use crate::agents::AgentId;
use crate::mail;
use crate::state::State;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Tenure(pub i64);

impl Tenure {
    /// That of the session for which the agent was made, and of all that take its name on purpose.
    pub const OWN: Self = Self(0);

    /// Unlike any other agent's too, since agents are merged.
    pub fn fresh() -> Self {
        Self(rand::random_range(1..i64::MAX))
    }
}

/// Opens the links of `tenure`, and sets the agent's others aside.
pub fn enter(s: &mut State, agent: AgentId, tenure: Tenure) -> Result<()> {
    announcing(s, agent, |s| set(s, agent, tenure))
}

/// Gives the agent's session every link of every tenure.
pub fn take_whole(s: &mut State, agent: AgentId) -> Result<()> {
    announcing(s, agent, |s| reassign(s, agent, None, Tenure::OWN))
}

/// For an agent that gives up its name. Whoever takes the new one was never meant to get these links.
pub fn drop_set_aside(s: &State, agent: AgentId) -> Result<()> {
    let delete = "DELETE FROM links WHERE source = ?1 AND source_tenure <> ?2 OR reader = ?1 AND reader_tenure <> ?2";
    s.execute(delete, (agent, current(s, agent)?.0)).map(drop)
}

pub fn has_links(s: &State, agent: AgentId, tenure: Tenure) -> Result<bool> {
    let any = "SELECT 1 FROM links WHERE source = ?1 AND source_tenure = ?2 OR reader = ?1 AND reader_tenure = ?2";
    s.exists(any, (agent, tenure.0))
}

pub fn current(s: &State, agent: AgentId) -> Result<Tenure> {
    s.value("SELECT tenure FROM agents WHERE id = ?", [agent]).map(Tenure)
}

/// For a session that turns out to belong to `tenure`. The links that were made for it meanwhile go along.
pub fn correct(s: &mut State, agent: AgentId, mistaken: Tenure, tenure: Tenure) -> Result<()> {
    announcing(s, agent, |s| reassign(s, agent, Some(mistaken), tenure))
}

fn reassign(s: &State, agent: AgentId, from: Option<Tenure>, to: Tenure) -> Result<()> {
    for update in [
        "UPDATE links SET source_tenure = ?3 WHERE source = ?1 AND source_tenure = coalesce(?2, source_tenure)",
        "UPDATE links SET reader_tenure = ?3 WHERE reader = ?1 AND reader_tenure = coalesce(?2, reader_tenure)",
    ] {
        s.execute(update, (agent, from.map(|from| from.0), to.0))?;
    }
    s.execute("UPDATE sessions SET tenure = ? WHERE agent = ? AND ended_at IS NULL", (to.0, agent))?;
    set(s, agent, to)
}

fn set(s: &State, agent: AgentId, tenure: Tenure) -> Result<()> {
    s.execute("UPDATE agents SET tenure = ? WHERE id = ?", (tenure.0, agent)).map(drop)
}

/// Tells the other end of each link that `change` opens or sets aside.
fn announcing(s: &mut State, agent: AgentId, change: impl FnOnce(&State) -> Result<()>) -> Result<()> {
    type Ends = (AgentId, AgentId, String, String);
    let open = "SELECT source, reader, source_name, reader_name FROM open_links WHERE source = ?1 OR reader = ?1";
    let before: Vec<Ends> = s.all(open, [agent])?;
    change(s)?;
    let after: Vec<Ends> = s.all(open, [agent])?;
    let name = s.name(agent)?;
    let gone = format!("{name} is now a new session, to which your link does not carry over.");
    let back = format!("Your link with {name} is back.");
    let forget = "DELETE FROM notices WHERE agent = ? AND text = ?";
    for (source, reader, from, to) in before.iter().filter(|link| !after.contains(link)).cloned() {
        let other = if source == agent { reader } else { source };
        let [to_source, to_reader] = super::news_of_link(&from, &to);
        for (agent, outdated) in [(source, &to_source), (reader, &to_reader), (other, &back)] {
            s.execute(forget, (agent, outdated))?;
        }
        mail::notify(s, other, &gone)?;
        s.record(&[source, reader], What::Unlinked { from, to })?;
    }
    for (source, reader, from, to) in after.iter().filter(|link| !before.contains(link)).cloned() {
        let other = if source == agent { reader } else { source };
        s.execute(forget, (other, &gone))?;
        mail::notify(s, other, &back)?;
        s.record(&[source, reader], What::Linked { from, to })?;
    }
    Ok(())
}
