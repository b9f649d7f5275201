//! Tokens, from the hosts' own usage records, and what happens to a turn that spends too many.

use std::fs::{self, DirEntry};
use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;
use synapse_client::wire::{Id, WakeId};

use super::{Wake, ledger, policy};
use crate::agents::{AgentId, OPERATOR, Session};
use crate::state::{Ms, SECOND, State, timestamp};
use crate::store::Json;
use crate::transcripts::Meter;
use crate::turns::Turn;
use crate::{gates, hosts, mail};

/// Enough to save its work and say where it stopped.
const CALLS_TO_WRAP_UP: u32 = 3;
/// A turn's last usage record reaches the disk after its last hook.
const AFTERMATH: Ms = 10 * SECOND;

pub enum Overdraft {
    WrapUp(String),
    Refused(String),
}

/// Closes the account of the agent's last wake, so that what follows is charged to the next.
pub(super) fn start(s: &State, session: &Session) -> Result<()> {
    if s.exists("SELECT 1 FROM agents WHERE id = ? AND wake IS NOT NULL", [session.agent])? {
        read_meters(s, session.agent)?;
    } else {
        // What the person's own turns cost is nobody's budget.
        s.execute("DELETE FROM meters WHERE agent = ?", [session.agent])?;
    }
    meter_from_now(s, session)
}

/// Leaves out what the session's transcript holds already.
pub fn meter_from_now(s: &State, session: &Session) -> Result<()> {
    let from_now = |path: &Path| session.host.facts().transcript.meter(path);
    session.transcript.iter().try_for_each(|path| watch(s, session.agent, session, path, from_now))
}

/// Brings the charge up to date at a hook event. Returns the wake that the turn belongs to, if any.
pub fn meter(s: &State, turn: &Turn) -> Result<Option<WakeId>> {
    let guard = gates::guard(s, turn.agent)?;
    if let Some(wake) = guard.wake {
        let unnamed = subagent_transcripts(s, turn.session, wake)?;
        // A transcript that appears during a wake holds only what that wake has caused.
        for path in turn.session.transcript.iter().chain(&turn.hook.subagent_transcript).chain(&unnamed) {
            watch(s, guard.payer, turn.session, path, |_| Meter::default())?;
        }
        read_meters(s, guard.payer)?;
    }
    Ok(guard.wake)
}

/// Those that no hook names, and that have been written since the wake.
fn subagent_transcripts(s: &State, session: &Session, wake: WakeId) -> Result<Vec<String>> {
    let own = session.transcript.as_ref().zip(session.key.as_ref());
    let folder = own.and_then(|(path, key)| session.host.subagent_folder(Path::new(path), key));
    // It appears with the first subagent.
    let Some(Ok(files)) = folder.map(fs::read_dir) else { return Ok(Vec::new()) };
    let woken = timestamp(s.value("SELECT at FROM wakes WHERE id = ?", [wake.0])?);
    let recent = |file: &DirEntry| Some(Timestamp::try_from(file.metadata().ok()?.modified().ok()?).ok()? >= woken);
    Ok(files
        .flatten()
        .filter(|file| recent(file) == Some(true))
        .filter_map(|file| file.path().into_os_string().into_string().ok())
        .collect())
}

fn watch(s: &State, payer: AgentId, session: &Session, path: &str, meter: impl FnOnce(&Path) -> Meter) -> Result<()> {
    if !s.exists("SELECT 1 FROM meters WHERE agent = ? AND path = ?", (payer, path))? {
        s.execute(
            "INSERT INTO meters VALUES (?, ?, ?, ?)",
            (payer, path, session.host.id(), Json(meter(Path::new(path)))),
        )?;
    }
    Ok(())
}

pub fn read_meters(s: &State, payer: AgentId) -> Result<()> {
    let Some(Id::<'w'>(wake)) = s.value::<Option<i64>>("SELECT wake FROM agents WHERE id = ?", [payer])?.map(Id) else {
        return Ok(());
    };
    for (path, host, Json(before)) in
        s.all::<(String, String, Json<Meter>)>("SELECT path, host, meter FROM meters WHERE agent = ?", [payer])?
    {
        let mut meter = before.clone();
        // A transcript that is not there yet, or not any more, has cost nothing further.
        let tokens = hosts::named(&host)
            .and_then(|host| host.facts().transcript.spent(Path::new(&path), &mut meter).ok())
            .unwrap_or(0);
        if meter != before {
            s.execute("UPDATE meters SET meter = ? WHERE agent = ? AND path = ?", (Json(meter), payer, path))?;
            s.execute("UPDATE wakes SET tokens = tokens + ? WHERE id = ?", (tokens.min(u32::MAX.into()) as i64, wake))?;
        }
    }
    Ok(())
}

pub(super) fn read_recent_meters(s: &State) -> Result<()> {
    let recent = "SELECT sessions.agent FROM sessions INDEXED BY sessions_live JOIN agents ON agents.id = sessions.agent JOIN wakes ON wakes.id = wake
                  WHERE ended_at IS NULL AND (outcome = 'running' OR moved_at > ?)";
    s.column(recent, [s.now - AFTERMATH])?.into_iter().try_for_each(|payer| read_meters(s, payer))
}

/// Before a tool call in a woken turn.
pub fn spend_call(s: &mut State, id: WakeId) -> Result<Option<Overdraft>> {
    let wake = Wake::load(s, id)?;
    let Some(limit) = policy::overspent(&s.config, &ledger::facts(s, &(&wake).into())?) else { return Ok(None) };
    let count = "UPDATE wakes SET overdrawn = coalesce(overdrawn, 0) + 1, detail = ? WHERE id = ? RETURNING overdrawn";
    let calls: u32 = s.value(count, (limit.to_string(), id.0))?;
    if calls == 1 {
        let news = format!("{} was told to wrap up its woken turn: {limit}. {}.", s.name(wake.agent)?, limit.remedy());
        mail::notify(s, OPERATOR, &news)?;
    }
    Ok(Some(match CALLS_TO_WRAP_UP.checked_sub(calls) {
        Some(left) => Overdraft::WrapUp(format!(
            "Wrap up now: {limit}. After this one you have {left} tool calls left; say where you stopped and end your turn."
        )),
        None => Overdraft::Refused(format!(
            "Synapse refuses further tools in this woken turn: {limit}. End your turn now. {}.",
            limit.remedy()
        )),
    }))
}
