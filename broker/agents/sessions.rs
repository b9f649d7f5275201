//! Sessions: each is bound to one agent, and an agent has at most one that is live.

use anyhow::Result;
use rusqlite::Row;
use synapse_client::wire::{Caller, State as Doing, What};

use super::adoption::{self, Origin};
use super::{AgentId, merge};
use crate::hosts::{self, HostRef};
use crate::links::tenure::Tenure;
use crate::processes::{self, ProcessId};
use crate::state::{Ms, State};
use crate::store::Word;
use crate::{gates, mail, wakes};

#[derive(Clone)]
pub struct Session {
    pub id: i64,
    pub agent: AgentId,
    pub host: HostRef,
    pub key: Option<String>,
    pub process: Option<ProcessId>,
    pub shared: bool,
    pub lock: Option<String>,
    pub root: Option<String>,
    pub transcript: Option<String>,
    pub headless: bool,
    pub parent: Option<AgentId>,
    pub launch_name: Option<String>,
    pub title: Option<String>,
    pub origin: Origin,
    pub tenure: Tenure,
    /// One of its hooks has run. Until then all that is known of it is second hand, and may be revised.
    pub hooked: bool,
    pub began_at: Ms,
    pub ended: bool,
}

/// What one source knows of a live session.
#[derive(Clone)]
pub struct Sighting {
    pub source: Source,
    pub host: HostRef,
    pub key: Option<String>,
    pub process: Option<ProcessId>,
    pub shared: bool,
    pub lock: Option<String>,
    pub folder: Option<String>,
    pub root: Option<String>,
    pub transcript: Option<String>,
    pub headless: bool,
    pub fork: bool,
    pub parent: Option<Session>,
    pub launch_name: Option<String>,
    pub title: Option<String>,
    /// What the host says that it is doing, and since when.
    pub state: Option<(Doing, Ms)>,
    pub hooks_run: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Source {
    Discovery,
    Call,
    /// `leads` if the event shows which conversation its process is on now.
    Hook {
        leads: bool,
    },
}

impl Sighting {
    pub fn of(host: HostRef) -> Self {
        Self {
            source: Source::Discovery,
            host,
            key: None,
            process: None,
            shared: false,
            lock: None,
            folder: None,
            root: None,
            transcript: None,
            headless: false,
            fork: false,
            parent: None,
            launch_name: None,
            title: None,
            state: None,
            hooks_run: false,
        }
    }

    pub fn by_hook(&self) -> bool {
        matches!(self.source, Source::Hook { .. })
    }
}

macro_rules! select {
    ($conditions:literal) => {
        concat!(
            "SELECT id, agent, host, key, pid, started, shared, lock, root, transcript, headless, parent, launch_name, title, ",
            "origin, hooked, began_at, ended_at IS NOT NULL, tenure FROM sessions ",
            $conditions
        )
    };
}

impl TryFrom<&Row<'_>> for Session {
    type Error = rusqlite::Error;

    fn try_from(row: &Row) -> rusqlite::Result<Self> {
        let host: String = row.get(2)?;
        Ok(Self {
            id: row.get(0)?,
            agent: row.get(1)?,
            host: hosts::named(&host).ok_or(rusqlite::Error::InvalidColumnName(host))?,
            key: row.get(3)?,
            process: ProcessId::from_columns(row.get(4)?, row.get(5)?),
            shared: row.get(6)?,
            lock: row.get(7)?,
            root: row.get(8)?,
            transcript: row.get(9)?,
            headless: row.get(10)?,
            parent: row.get(11)?,
            launch_name: row.get(12)?,
            title: row.get(13)?,
            origin: row.get::<_, Word<_>>(14)?.0,
            hooked: row.get(15)?,
            began_at: row.get(16)?,
            ended: row.get(17)?,
            tenure: Tenure(row.get(18)?),
        })
    }
}

impl Session {
    pub fn inherited(&self) -> bool {
        self.tenure != Tenure::OWN
    }

    /// Silence and sleep say nothing. With neither process nor lock to watch, only its last hook ends it.
    pub fn still_runs(&self) -> bool {
        self.process.is_none_or(ProcessId::is_alive) && self.lock.as_ref().is_none_or(processes::is_locked)
    }
}

impl State {
    /// The agent's live session.
    pub fn session(&self, agent: AgentId) -> Result<Option<Session>> {
        self.first(select!("INDEXED BY sessions_live WHERE agent = ? AND ended_at IS NULL"), [agent])
    }

    /// The same, but looking now rather than trusting the last round of discovery.
    pub fn running_session(&mut self, agent: AgentId) -> Result<Option<Session>> {
        match self.session(agent)? {
            Some(session) if !session.still_runs() => end(self, &session).and_then(|()| self.session(agent)),
            session => Ok(session),
        }
    }
}

pub fn live(s: &State) -> Result<Vec<Session>> {
    s.all(select!("INDEXED BY sessions_live WHERE ended_at IS NULL"), ())
}

pub fn lately_ended(s: &State, count: u32) -> Result<Vec<Session>> {
    s.all(select!("WHERE ended_at IS NOT NULL AND NOT headless ORDER BY ended_at DESC LIMIT ?"), [count])
}

/// Several if the same conversation was opened in several processes.
pub fn live_by_key(s: &State, host: HostRef, key: Option<&str>) -> Result<Vec<Session>> {
    s.all(select!("INDEXED BY sessions_by_key WHERE key = ? AND host = ? AND ended_at IS NULL"), (key, host.id()))
}

pub fn latest_by_key(s: &State, host: HostRef, key: Option<&str>) -> Result<Option<Session>> {
    s.first(select!("WHERE key = ? AND host = ? ORDER BY ended_at IS NULL DESC, headless, id DESC"), (key, host.id()))
}

/// The same conversation, as `agent` last had it.
pub fn earlier(s: &State, session: &Session, agent: AgentId) -> Result<Option<Session>> {
    s.first(select!("INDEXED BY sessions_by_key WHERE key = ? AND agent = ? ORDER BY id DESC"), (&session.key, agent))
}

/// The latest session of a process that holds one at a time.
pub fn latest_in(s: &State, process: ProcessId) -> Result<Option<Session>> {
    s.first(select!("WHERE pid = ? AND started = ? AND NOT shared ORDER BY id DESC"), (process.pid, process.started))
}

pub fn live_in(s: &State, process: ProcessId) -> Result<Option<Session>> {
    Ok(latest_in(s, process)?.filter(|session| !session.ended))
}

pub fn live_in_folder(s: &State, host: HostRef, folder: Option<&str>) -> Result<Vec<Session>> {
    let here = select!(
        "WHERE ended_at IS NULL AND host = ? AND agent IN (SELECT id FROM agents WHERE folder = ? AND address IS NOT NULL) ORDER BY id"
    );
    s.all(here, (host.id(), folder))
}

/// Newest first.
pub fn recent(s: &State, agent: AgentId, count: u32) -> Result<Vec<Session>> {
    s.all(select!("WHERE agent = ? ORDER BY id DESC LIMIT ?"), (agent, count))
}

/// The session that `seen` is, made and given an agent if it is new. `None` for one that is on its way out.
pub fn bind(s: &mut State, mut seen: Sighting) -> Result<Option<Session>> {
    let matches =
        |session: &Session| seen.process.is_none() || session.process.is_none() || session.process == seen.process;
    let same = live_by_key(s, seen.host, seen.key.as_deref())?.into_iter().find(matches);
    if let Some(session) = same.as_ref().filter(|session| session.hooked || !tells_more(&seen, session)) {
        return refresh(s, session.clone(), &seen).map(Some);
    }
    // A host's record can outlast its process.
    if seen.source == Source::Discovery && seen.process.is_some_and(|process| !process.is_alive()) {
        return Ok(None);
    }
    // So can a thread that was cleared, while its agent goes on in another. A prompt would show that it is back.
    if seen.source == Source::Discovery
        && seen.shared
        && let Some(cleared) = latest_by_key(s, seen.host, seen.key.as_deref())?.filter(|session| session.ended)
        && s.session(cleared.agent)?.is_some()
    {
        return Ok(None);
    }
    seen.folder = seen.folder.map(|folder| processes::real(folder).to_string_lossy().into_owned());
    let before = match (same, seen.process.filter(|_| !seen.shared)) {
        (Some(same), _) => Some(same),
        (None, Some(process)) => latest_in(s, process)?,
        // The process scan may have found its terminal first.
        (None, None) => live_in_folder(s, seen.host, seen.folder.as_deref())?
            .into_iter()
            .find(|session| session.key.is_none() && seen.key.is_some()),
    };
    match &before {
        Some(before) if before.ended && !seen.by_hook() && seen.lock.is_none() => return Ok(None),
        Some(before) if !before.ended && before.hooked && seen.source != (Source::Hook { leads: true }) => {
            return Ok(Some(before.clone()));
        }
        Some(before) if !before.ended && seen.key.is_none() && !tells_more(&seen, before) => {
            return Ok(Some(before.clone()));
        }
        _ => {}
    }
    if let Some(before) = before.as_ref().filter(|before| !before.ended && !before.hooked) {
        // What only one source can know must not be lost when another revises the rest.
        seen.launch_name = seen.launch_name.or(before.launch_name.clone());
        seen.transcript = seen.transcript.or(before.transcript.clone().filter(|_| before.key == seen.key));
        seen.shared |= before.shared;
    }
    let (agent, origin) = adoption::place(s, &seen, before.as_ref())?;
    let began_at =
        before.as_ref().filter(|before| !before.hooked && !before.ended).map_or(s.now, |before| before.began_at);
    begin(s, agent, origin, began_at, &seen, before.is_some_and(|before| !before.ended && before.agent == agent))
        .map(Some)
}

/// Whether `seen` could change which agent a session without hooks belongs to.
fn tells_more(seen: &Sighting, session: &Session) -> bool {
    seen.fork
        || seen.headless && !session.headless
        || seen.parent.is_some() && session.parent.is_none()
        || !session.shared && seen.launch_name.is_some() && seen.launch_name != session.launch_name
        || seen.title.is_some() && seen.title != session.title
}

fn begin(
    s: &mut State,
    agent: AgentId,
    origin: Origin,
    began_at: Ms,
    seen: &Sighting,
    was_live: bool,
) -> Result<Session> {
    let (pid, started) = seen.process.map(|process| (process.pid, process.started)).unzip();
    let parent = seen.parent.as_ref().map(|parent| parent.agent).filter(|parent| *parent != agent);
    let id = s.insert(
        "INSERT INTO sessions (agent, host, key, pid, started, shared, lock, root, transcript, headless, parent, launch_name,
                               title, origin, hooked, began_at, tenure)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, (SELECT tenure FROM agents WHERE id = ?1))",
        (
            agent, seen.host.id(), &seen.key, pid, started, seen.shared, &seen.lock, &seen.root, &seen.transcript, seen.headless,
            parent, &seen.launch_name, &seen.title, origin.word(), seen.by_hook(), began_at,
        ),
    )?;
    s.execute("UPDATE agents SET host = ?, script = 0, offline_since = NULL WHERE id = ?", (seen.host.id(), agent))?;
    if let Some(folder) = &seen.folder {
        super::settle_in(s, agent, folder)?;
    }
    s.execute("INSERT OR IGNORE INTO roots VALUES (?, ?)", (seen.host.id(), &seen.root))?;
    let session: Session = s.one(select!("WHERE id = ?"), [id])?;
    if !was_live {
        // Esc stopped the session before this one.
        s.execute("UPDATE agents SET halted = 0 WHERE id = ?", [agent])?;
        s.activity.remove(&agent);
        let agent = s.agent(agent)?;
        if agent.registered {
            s.record(&[agent.id], What::Online { agent: agent.name })?;
        }
    }
    gates::leave_markers(s, agent)?;
    Ok(session)
}

/// Adds what `seen` knows to a session whose agent is settled.
fn refresh(s: &mut State, mut session: Session, seen: &Sighting) -> Result<Session> {
    let (process, lock) = (session.process.or(seen.process), session.lock.clone().or(seen.lock.clone()));
    let (hooked, shared) = (session.hooked || seen.by_hook(), session.shared || seen.shared);
    if (process, &lock, hooked, shared) != (session.process, &session.lock, session.hooked, session.shared) {
        let (pid, started) = process.map(|process| (process.pid, process.started)).unzip();
        let update = "UPDATE sessions SET pid = ?, started = ?, lock = ?, hooked = ?, shared = ? WHERE id = ?";
        s.execute(update, (pid, started, &lock, hooked, shared, session.id))?;
        session = Session { process, lock, hooked, shared, ..session };
    }
    if let Some(title) = seen.title.as_ref().filter(|_| seen.title != session.title) {
        s.execute("UPDATE sessions SET title = ? WHERE id = ?", (title, session.id))?;
        session.agent = adoption::retitle(s, session.agent, title)?;
    }
    // Discovery only guesses the path.
    let transcript = seen.transcript.as_deref().filter(|_| seen.by_hook() || session.transcript.is_none());
    note_transcript(s, session, transcript)
}

pub fn note_transcript(s: &State, mut session: Session, path: Option<&str>) -> Result<Session> {
    if path.is_some() && path != session.transcript.as_deref() {
        s.execute("UPDATE sessions SET transcript = ? WHERE id = ?", (path, session.id))?;
        session.transcript = path.map(str::to_owned);
    }
    Ok(session)
}

/// A shared daemon has the environment of whichever terminal started it, which says nothing of this session's.
pub fn note_label(s: &State, session: &Session, caller: &Caller) -> Result<()> {
    if let Some(label) = caller.label.as_ref().filter(|_| !session.shared) {
        let label = synapse_client::text::line(label, 40);
        s.execute("UPDATE sessions SET label = ?1 WHERE id = ?2 AND label IS NOT ?1", (label, session.id))?;
    }
    Ok(())
}

/// Closes the session without a word, for an agent that goes straight on in another.
/// A session that no hook has confirmed leaves no trace.
pub fn close(s: &mut State, session: &Session, keep: bool) -> Result<()> {
    gates::remove_markers(s, session)?;
    mail::stint::review(s, session)?;
    match keep {
        true => s.execute("UPDATE sessions SET ended_at = ? WHERE id = ?", (s.now, session.id))?,
        false => s.execute("DELETE FROM sessions WHERE id = ?", [session.id])?,
    };
    Ok(())
}

pub fn end(s: &mut State, session: &Session) -> Result<()> {
    // Discovery reports on sessions as they were a moment ago.
    let Some(session) = s.first::<Session>(select!("WHERE id = ? AND ended_at IS NULL"), [session.id])? else {
        return Ok(());
    };
    close(s, &session, true)?;
    wakes::turn_over(s, session.agent, wakes::Ending::Gone)?;
    gates::close_dialogs(s, session.agent)?;
    if session.shared && adoption::bequeath(s, &session)? {
        return Ok(());
    }
    go_offline(s, session.agent)?;
    if session.headless && !s.agent(session.agent)?.registered {
        merge::forget_if_blank(s, session.agent)?;
    }
    Ok(())
}

pub fn go_offline(s: &mut State, agent: AgentId) -> Result<()> {
    s.execute("UPDATE agents SET offline_since = ? WHERE id = ?", (s.now, agent))?;
    crate::work::commits::stop_watching(s, agent);
    s.activity.remove(&agent);
    adoption::fall_back(s, agent)?;
    let agent = s.agent(agent)?;
    mail::questions::askee_left(s, &agent)?;
    crate::claims::lapse(s, agent.id)?;
    if agent.registered {
        s.record(&[agent.id], What::Offline { agent: agent.name })?;
    }
    Ok(())
}
