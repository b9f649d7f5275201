//! Sessions that carry on from another under a new id, where no process ties the two together.

use std::path::Path;

use anyhow::Result;

use super::adoption::Origin;
use super::merge::merge;
use super::{Naming, Session, Sighting, sessions};
use crate::links::tenure::{self, Tenure};
use crate::state::State;
use crate::wakes;

/// How many of the sessions that have ended are asked whether the conversation was theirs.
const LATELY_ENDED: u32 = 20;

/// For a fork in the host's background service, which is how a conversation is moved there, even in mid-turn.
pub fn bind_moved(s: &mut State, seen: Sighting) -> Result<Option<Session>> {
    let Some(key) = &seen.key else { return sessions::bind(s, seen) };
    let is_origin = |session: &Session| {
        let transcript = session.transcript.as_ref().filter(|_| session.host.id() == seen.host.id());
        transcript.is_some_and(|path| seen.host.continues_as(Path::new(path), key))
    };
    let mut candidates = sessions::live(s)?.into_iter().chain(sessions::lately_ended(s, LATELY_ENDED)?);
    let Some(origin) = candidates.find(is_origin) else { return sessions::bind(s, seen) };
    if !origin.ended {
        sessions::close(s, &origin, true)?;
    }
    // The new transcript begins with a copy of the old, so it is the same conversation, resumed.
    s.execute("UPDATE sessions SET key = ? WHERE key = ? AND agent = ?", (key, &origin.key, origin.agent))?;
    let cursors = "UPDATE OR REPLACE cursors SET conversation = ?1 WHERE conversation = ?2
                   AND link IN (SELECT id FROM links WHERE source = ?3)";
    s.execute(cursors, (key, &origin.key, origin.agent))?;
    let Some(session) = sessions::bind(s, Sighting { fork: false, ..seen })? else { return Ok(None) };
    wakes::meter_from_now(s, &session)?;
    // The copy is written only with the next turn, whose hooks name it.
    sessions::note_transcript(s, session, origin.transcript.as_deref()).map(Some)
}

/// For `/clear` under a daemon, which keeps the old thread for a while. Its agent is known if one thread has lost its terminal.
pub fn bind_cleared(s: &mut State, seen: Sighting) -> Result<Option<Session>> {
    let Some(session) = sessions::bind(s, seen)? else { return Ok(None) };
    let agent = s.agent(session.agent)?;
    let mut left = sessions::live_in_folder(s, session.host, agent.folder.as_deref())?;
    left.retain(|other| other.id < session.id && s.terminals.deserted(other));
    match (session.origin, left.as_slice()) {
        (Origin::New, [cleared]) if agent.naming == Naming::Folder => {
            sessions::close(s, cleared, true)?;
            tenure::correct(s, agent.id, session.tenure, cleared.tenure)?;
            merge(s, agent.id, cleared.agent)?;
            s.session(cleared.agent)
        }
        // The old thread unloaded before this one's first prompt, and passed on only its name.
        (Origin::Inherited, _) => {
            let overlapping = "SELECT tenure FROM sessions WHERE agent = ? AND ended_at > ? ORDER BY id DESC";
            if let Some(cleared) = s.find(overlapping, (agent.id, session.began_at))? {
                tenure::correct(s, agent.id, session.tenure, Tenure(cleared))?;
            }
            s.session(agent.id)
        }
        _ => Ok(Some(session)),
    }
}
