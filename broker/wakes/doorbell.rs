//! Getting an idle session's attention. A ring consumes nothing and types nothing.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Result, bail};
use synapse_client::text;
use synapse_client::wire::{Caller, Pushed, Ring, Route, wake_notice};
use tokio::sync::mpsc::UnboundedSender;

use super::{Wake, due};
use crate::agents::{self, Session, sessions};
use crate::hosts::{self, Waking};
use crate::mail;
use crate::processes::{self, ProcessId};
use crate::refusal::refuse;
use crate::state::{Effect, Ms, SECOND, State, timestamp};
use crate::store::{Durability, Store};
use crate::turns::{Briefing, Wanted};

/// How long streams get to come back after a restart or a new token.
const RECONNECTION: Ms = 4 * SECOND;
const COMMAND_DEADLINE: Duration = Duration::from_secs(20);

/// The doorbell streams, by the host process whose session each can ring.
pub struct Bells {
    streams: HashMap<ProcessId, Bell>,
    all_closed_at: Ms,
}

struct Bell {
    sender: UnboundedSender<Ring>,
    channel: bool,
}

impl Bells {
    pub fn new(now: Ms) -> Self {
        Self { streams: HashMap::new(), all_closed_at: now }
    }

    pub fn expect_reconnection(&mut self, now: Ms) {
        self.all_closed_at = now;
        self.streams.clear();
    }

    fn open(&self, session: &Session) -> Option<&Bell> {
        self.streams.get(&session.process?).filter(|bell| !bell.sender.is_closed())
    }

    /// The flag that makes a channel is the session's own, so it holds even if the stream has gone.
    pub(super) fn has_channel(&self, session: &Session) -> bool {
        session.process.and_then(|process| self.streams.get(&process)).is_some_and(|bell| bell.channel)
    }
}

/// Makes no session: a host also starts its MCP servers just to list their tools.
pub fn hang_bell(s: &mut State, caller: &Caller, host: &str, sender: UnboundedSender<Ring>) -> Result<()> {
    let Some(host) = hosts::named(host) else { refuse!("this broker knows no host {host:?}") };
    let Some(process) = agents::host_process(s, caller, host)? else {
        refuse!("this MCP server was not started by {}", host.facts().title)
    };
    s.bells.streams.retain(|process, bell| !bell.sender.is_closed() || process.is_alive());
    s.bells.streams.insert(process.id, Bell { sender, channel: host.has_channel(&process) });
    if let Some(session) = sessions::live_in(s, process.id)? {
        s.execute("UPDATE sessions SET had_bell = 1 WHERE id = ? AND NOT had_bell", [session.id])?;
        s.activity_of(session.agent).told_of_lost_bell = false;
    }
    due::consider_all(s)
}

/// Whether the session had a stream and no longer has.
pub fn bell_lost(s: &State, session: &Session) -> Result<bool> {
    match session.process.and_then(|process| s.bells.streams.get(&process)) {
        _ if !matches!(session.host.facts().waking, Waking::Stream) => Ok(false),
        Some(bell) => Ok(bell.sender.is_closed()),
        None if s.since(s.bells.all_closed_at) < RECONNECTION => Ok(false),
        None => s.exists("SELECT 1 FROM sessions WHERE id = ? AND had_bell", [session.id]),
    }
}

/// The host neither restarts a dead MCP server nor mentions it.
pub fn tell_of_lost_bell(s: &mut State, session: &Session) -> Result<()> {
    if s.bells.open(session).is_some() {
        // The stream may have come before the session was known.
        if !std::mem::replace(&mut s.activity_of(session.agent).bell_noted, true) {
            s.execute("UPDATE sessions SET had_bell = 1 WHERE id = ? AND NOT had_bell", [session.id])?;
        }
    } else if !s.activity_of(session.agent).told_of_lost_bell && bell_lost(s, session)? {
        s.activity_of(session.agent).told_of_lost_bell = true;
        let news = "This session's Synapse MCP server has stopped, so it can't be woken and the synapse_* tools fail. \
                    The user can reconnect it with /mcp; until then, use the `synapse` command.";
        mail::notify(s, session.agent, news)?;
    }
    Ok(())
}

pub fn hooks_run(s: &State, session: &Session) -> bool {
    session.host.facts().delivers()
        && (session.hooked || s.activity.get(&session.agent).is_some_and(|activity| activity.hooks_run))
}

/// Why the person wouldn't want this session to take a turn by itself.
pub(super) fn objection(s: &State, session: &Session) -> Result<Option<String>> {
    let (halted, registered): (bool, bool) =
        s.one("SELECT halted, registered FROM agents WHERE id = ?", [session.agent])?;
    let reason = if halted {
        Some("the person stopped it, and has not typed since")
    } else if !registered {
        Some("it is unregistered")
    } else {
        s.terminals.deserted(session).then_some("its terminal has gone")
    };
    Ok(reason.map(str::to_owned).or_else(|| s.activity.get(&session.agent)?.barred.clone()))
}

/// Why this session can't be rung, whatever the budgets say.
pub fn obstacle(s: &State, session: &Session) -> Option<String> {
    let reason = match session.host.facts().waking {
        Waking::Never => "its host has no gates",
        Waking::TurnEnd => "its host takes a wake only as a turn ends",
        _ if !hooks_run(s, session) => "its hooks are not known to run, and the gates depend on them",
        _ if session.headless => "it has no terminal",
        Waking::Stream if s.bells.open(session).is_none() => "its Synapse MCP server is not connected",
        Waking::Plugin(why) if s.bells.open(session).is_none() => why,
        Waking::Command(_) if session.key.is_none() => "its session id is not known",
        _ => return objection(s, session).unwrap_or_else(|error| Some(format!("{error:#}"))),
    };
    Some(reason.into())
}

pub(super) fn ring(s: &mut State, session: &Session, wake: &Wake) -> Result<()> {
    let ticket = wake.ticket();
    let effect = match (session.host.facts().waking, s.bells.open(session).map(|bell| bell.sender.clone())) {
        (Waking::Stream | Waking::Plugin(_), Some(bell)) => {
            let mail = (wake.route == Some(Route::Channel)).then(|| push(s, session, wake)).transpose()?;
            Effect::Ring(bell, Ring { ticket, mail })
        }
        // The wake runs out of time, and is logged as unconfirmed.
        (Waking::Stream | Waking::Plugin(_), None) | (Waking::TurnEnd | Waking::Never, _) => return Ok(()),
        (Waking::Command(arguments), _) => {
            let arguments = arguments(session.key.as_deref().unwrap_or_default(), &wake_notice(&ticket));
            // The broker's PATH is that of whoever started it, and may not have the host on it.
            let programs = [
                Some(PathBuf::from(session.host.facts().program)),
                session.process.and_then(|process| processes::exe(process.pid)),
            ];
            let command = |program| {
                let mut command = Command::new(program);
                command.args(&arguments).envs(session.root.iter().map(|root| (session.host.facts().root.0, root)));
                command
            };
            Effect::Run { commands: programs.into_iter().flatten().map(command).collect(), ticket }
        }
    };
    s.effects.push(effect);
    Ok(())
}

/// A channel carries the mail itself, under a lease that the wake's ticket confirms.
fn push(s: &mut State, session: &Session, wake: &Wake) -> Result<Pushed> {
    let briefing = Briefing::compose(s, session, &Wanted { holder: None, context: 0 })?;
    let length =
        session.transcript.as_ref().and_then(|path| Path::new(path).metadata().ok()).map_or(0, |file| file.len());
    let update = "UPDATE wakes SET lease = ?, offset = ?, shown = ? WHERE id = ?";
    s.execute(update, (briefing.lease.map(|lease| lease.0), i64::try_from(length)?, &briefing.text, wake.id.0))?;
    let sent_at = timestamp(s.value("SELECT sent_at FROM messages WHERE id = ?", [wake.message.0])?);
    Ok(Pushed { text: briefing.text, from: s.name(wake.source)?, sent_at })
}

pub fn ring_by_command(store: Store, commands: Vec<Command>, ticket: String) {
    let ring = async move {
        if let Err(error) = run_first(commands).await {
            store.run(Durability::Written, move |s| super::ring_failed(s, &ticket, &format!("{error:#}"))).await?;
        }
        anyhow::Ok(())
    };
    std::thread::spawn(move || {
        let rung =
            tokio::runtime::Builder::new_current_thread().enable_all().build().map(|runtime| runtime.block_on(ring));
        if let Err(error) = rung.map_err(Into::into).flatten() {
            tracing::error!("ringing: {error:#}");
        }
    });
}

async fn run_first(commands: Vec<Command>) -> Result<()> {
    for command in commands {
        let program = command.get_program().to_string_lossy().into_owned();
        let mut command = tokio::process::Command::from(command);
        match tokio::time::timeout(COMMAND_DEADLINE, command.stdin(Stdio::null()).kill_on_drop(true).output()).await {
            Ok(Ok(output)) if output.status.success() => return Ok(()),
            // 127 is a launcher script whose interpreter is not on the PATH.
            Ok(Ok(output)) if output.status.code() == Some(127) => {}
            Ok(Ok(output)) => bail!("{program} failed: {}", text::line(&String::from_utf8_lossy(&output.stderr), 300)),
            Ok(Err(error)) if error.kind() == ErrorKind::NotFound => {}
            Ok(Err(error)) => bail!("cannot run {program}: {error}"),
            Err(_) => bail!("{program} did not finish"),
        }
    }
    bail!(
        "the host's program is not on the broker's PATH; run `synapse broker stop`, then `synapse broker start` from a terminal"
    )
}
