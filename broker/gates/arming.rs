//! Whether an agent is acting on its person's word or on a peer's.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use synapse_client::armed;
use synapse_client::gates::Gates;
use synapse_client::wire::{Id, WakeId};

use crate::agents::{AgentId, Session};
use crate::state::State;
use crate::transcripts::Origin;
use crate::wakes;

/// Sessions are never nested this deep, and a loop in the data must not hang the store.
const MAX_NESTING: usize = 16;
/// A host writes a prompt to its transcript about a tenth of a second after the hook.
const TRANSCRIPT_LAG: Duration = Duration::from_secs(1);

/// What binds an agent, from itself and from the agents inside which it was started.
pub struct Guard {
    pub armed: bool,
    pub wake: Option<WakeId>,
    /// The agent whose wake that is.
    pub payer: AgentId,
    /// The outermost agent, which is the one that a person can reach.
    pub root: AgentId,
}

/// A prompt was taken for the person's by its text. This is what to go back to if the transcript says otherwise.
#[derive(Debug)]
pub struct Doubt {
    since: Instant,
    offset: u64,
    armed: bool,
    halted: bool,
    wake: Option<i64>,
}

pub fn guard(s: &State, agent: AgentId) -> Result<Guard> {
    let mut guard = Guard { armed: s.config.gates.always, wake: None, payer: agent, root: agent };
    let own = "SELECT armed, wake, (SELECT parent FROM sessions INDEXED BY sessions_live WHERE agent = agents.id AND ended_at IS NULL) FROM agents WHERE id = ?";
    for _ in 0..MAX_NESTING {
        let (armed, wake, parent): (bool, Option<i64>, Option<AgentId>) = s.one(own, [guard.root])?;
        guard.armed |= armed;
        if let (None, Some(wake)) = (guard.wake, wake) {
            (guard.wake, guard.payer) = (Some(Id(wake)), guard.root);
        }
        let Some(parent) = parent else { break };
        guard.root = parent;
    }
    Ok(guard)
}

pub fn arm(s: &mut State, agent: AgentId) -> Result<()> {
    if s.execute("UPDATE agents SET armed = 1 WHERE id = ? AND NOT armed AND NOT script", [agent])? > 0 {
        leave_markers(s, agent)?;
    }
    Ok(())
}

pub fn woken(s: &mut State, agent: AgentId, wake: WakeId) -> Result<()> {
    s.execute("UPDATE agents SET wake = ? WHERE id = ?", (wake.0, agent))?;
    s.activity_of(agent).doubt = None;
    arm(s, agent)
}

pub fn halt(s: &mut State, agent: AgentId) -> Result<()> {
    s.activity_of(agent).doubt = None;
    s.execute("UPDATE agents SET halted = 1 WHERE id = ?", [agent]).map(drop)
}

/// Ends the agent's part in any chain, disarms it, and lets it be woken again.
pub fn person_typed(s: &mut State, session: &Session) -> Result<()> {
    let agent = session.agent;
    // Nobody can type to a parent that has gone, so its chain and gates would bind this session for ever.
    if let Some(parent) = session.parent
        && s.session(parent)?.is_none()
    {
        s.execute("UPDATE sessions SET parent = NULL WHERE id = ?", [session.id])?;
        leave_markers(s, agent)?;
    }
    let (armed, halted, wake): (bool, bool, Option<i64>) =
        s.one("SELECT armed, halted, wake FROM agents WHERE id = ?", [agent])?;
    if !(armed || halted || wake.is_some()) {
        return Ok(());
    }
    wakes::read_meters(s, agent)?;
    wakes::turn_over(s, agent, wakes::Ending::Finished)?;
    s.execute("UPDATE agents SET armed = 0, halted = 0, wake = NULL WHERE id = ?", [agent])?;
    let offset = |path: &String| session.host.facts().transcript.start_of_prompt(Path::new(path)).unwrap_or(0);
    s.activity_of(agent).doubt = session.transcript.as_ref().map(|path| Doubt {
        since: Instant::now(),
        offset: offset(path),
        armed,
        halted,
        wake,
    });
    leave_markers(s, agent)
}

/// A prompt hook also fires for other sessions' posts, plugins and schedules, which read like typed text.
pub fn settle_doubt(s: &mut State, session: &Session) -> Result<()> {
    let Some((doubt, path)) = s.activity_of(session.agent).doubt.take().zip(session.transcript.as_ref()) else {
        return Ok(());
    };
    // While the transcript says nothing, the prompt stays the person's.
    match session.host.facts().transcript.origins(Path::new(path), doubt.offset).unwrap_or_default().as_slice() {
        [] => s.activity_of(session.agent).doubt = Some(doubt),
        origins if origins.contains(&Origin::Person) => {}
        _ => {
            let restore =
                "UPDATE agents SET armed = armed OR ?, halted = halted OR ?, wake = coalesce(wake, ?) WHERE id = ?";
            s.execute(restore, (doubt.armed, doubt.halted, doubt.wake, session.agent))?;
            leave_markers(s, session.agent)?;
        }
    }
    Ok(())
}

/// Gives the transcript time to catch up if a prompt has only just disarmed the session and `gated` says that it
/// matters. This holds up the store, but only a model that answers faster than its host writes gets here.
pub(super) fn await_transcript(s: &mut State, session: &Session, gated: impl FnOnce(&State) -> bool) -> Result<()> {
    let lagging = |s: &State| {
        let doubt = s.activity.get(&session.agent).and_then(|activity| activity.doubt.as_ref());
        doubt.is_some_and(|doubt| doubt.armed && doubt.since.elapsed() < TRANSCRIPT_LAG)
    };
    if lagging(s) && gated(s) {
        while lagging(s) {
            std::thread::sleep(TRANSCRIPT_LAG / 50);
            settle_doubt(s, session)?;
        }
    }
    Ok(())
}

pub(super) fn rules(s: &State) -> Gates {
    Gates {
        rules: s.config.gates.rules.clone(),
        synapse_home: s.site.home.root().to_owned(),
        user_home: s.site.env.user_home.clone(),
    }
}

/// For hooks that can't reach the broker.
pub fn leave_rules(s: &State) -> Result<()> {
    armed::Standing { gates: rules(s), always: s.config.gates.always }.save(&s.site.home)
}

/// Marks on disk whether the agent's session, and those started from inside it, are armed.
pub fn leave_markers(s: &State, agent: AgentId) -> Result<()> {
    let family = "WITH RECURSIVE family (agent) AS (VALUES (?) UNION SELECT sessions.agent FROM sessions INDEXED BY sessions_of_parent
                    JOIN family ON parent = family.agent WHERE ended_at IS NULL) SELECT agent FROM family";
    for agent in s.column(family, [agent])? {
        if let Some(session) = s.session(agent)? {
            mark(
                s,
                &session,
                guard(s, agent)?.armed && !s.config.gates.always
                    || s.exists("SELECT 1 FROM agents WHERE id = ? AND armed", [agent])?,
            )?;
        }
    }
    Ok(())
}

pub fn remove_markers(s: &State, session: &Session) -> Result<()> {
    mark(s, session, false)
}

fn mark(s: &State, session: &Session, armed: bool) -> Result<()> {
    let pid = session.process.filter(|_| !session.shared).map(|process| process.pid);
    Ok(armed::mark(&s.site.home, session.key.as_deref(), pid, armed)?)
}
