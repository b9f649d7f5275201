//! What each hook event means for its agent, and what the hook is to say.

mod briefing;
mod delegation;
mod tools;

use anyhow::Result;
use synapse_client::frame;
use synapse_client::text::count;
use synapse_client::wire::{Answer, Caller, Hook, Moment, PROBE_PREFIX, Prompt, Start, State as Doing, Verdict};

pub use self::briefing::{Briefing, Wanted};
use crate::agents::{self, AgentId, Session, sessions};
use crate::mail::stint;
use crate::refusal::refuse;
use crate::state::State;
use crate::transcripts::forwarded;
use crate::work::commits;
use crate::{claims, gates, hosts, links, mail, team, wakes};

/// One hook event, with the session that it is about.
pub struct Turn<'a> {
    pub session: &'a Session,
    pub agent: AgentId,
    pub hook: &'a Hook,
    /// The hook's own process, which holds any lease.
    pub pid: Option<u32>,
}

pub fn hook(s: &mut State, caller: &Caller, mut hook: Hook) -> Result<Answer> {
    let Some(host) = hosts::named(&hook.session.host) else {
        refuse!("this broker knows no host {:?}; upgrade Synapse", hook.session.host)
    };
    if let Some(probe) = hook.session.session.as_ref().filter(|key| key.starts_with(PROBE_PREFIX)) {
        // A write, so that the round trip includes the disk.
        s.execute("INSERT OR REPLACE INTO meta VALUES ('probed', ?)", [s.now])?;
        return Ok(Answer { context: Some(probe.clone()), ..Answer::default() });
    }
    let Some(session) = agents::session_of_hook(s, caller, host, &hook)? else { return Ok(Answer::default()) };
    sessions::note_label(s, &session, caller)?;
    delegation::attribute(s, &session, &mut hook);
    if let Some(cwd) = hook.cwd.as_ref().filter(|_| !hook.session.subagent) {
        agents::follow(s, session.agent, cwd)?;
    }
    let turn = Turn { session: &session, agent: session.agent, hook: &hook, pid: caller.pid };
    gates::settle_doubt(s, &session)?;
    wakes::look_for_receipt(s, &session)?;
    match &hook.moment {
        Moment::Start { cause, barred, .. } => {
            s.activity_of(turn.agent).barred.clone_from(barred);
            start(s, &turn, *cause)
        }
        Moment::Prompt(_) if hook.session.subagent => Ok(Answer::default()),
        Moment::Prompt(prompt) => self::prompt(s, &turn, prompt),
        Moment::BeforeTool(tool) => tools::before(s, &turn, tool),
        Moment::AfterTool(tool) => tools::after(s, &turn, tool),
        Moment::BatchEnd => {
            s.activity_of(turn.agent).unread_stops = None;
            Ok(Answer::default())
        }
        Moment::Said { entries } => forwarded::append(s, &session, entries).map(|()| Answer::default()),
        Moment::Waiting => {
            let doing = s.activity_of(turn.agent).doing.clone();
            s.set_doing(turn.agent, Doing::Waiting, doing).map(|()| Answer::default())
        }
        Moment::TurnEnd { can_continue, barred } if !hook.session.subagent => {
            s.activity_of(turn.agent).barred.clone_from(barred);
            turn_end(s, &turn, *can_continue)
        }
        Moment::Failure if !hook.session.subagent => {
            wakes::meter(s, &turn)?;
            ended_badly(s, turn.agent).map(|()| Answer::default())
        }
        Moment::TurnEnd { .. } | Moment::Failure | Moment::SubagentEnd => {
            gates::close_subagent_dialogs(s, &turn)?;
            wakes::meter(s, &turn).map(|_| Answer::default())
        }
        Moment::Interrupt if hook.session.subagent => Ok(Answer::default()),
        Moment::Interrupt => {
            stint::cut_short(s, turn.agent, true)?;
            gates::halt(s, turn.agent)?;
            wakes::turn_over(s, turn.agent, wakes::Ending::Interrupted)?;
            gates::close_dialogs(s, turn.agent)?;
            rest(s, turn.agent).map(|()| Answer::default())
        }
        // A thread can report its end and go on under the same id, so where there is a lock, that decides.
        Moment::End if session.lock.is_some() && !session.headless && session.still_runs() => Ok(Answer::default()),
        Moment::End => sessions::end(s, &session).map(|()| Answer::default()),
    }
}

/// No mail is handed over here: the session may be closed again without a prompt.
fn start(s: &mut State, turn: &Turn, cause: Start) -> Result<Answer> {
    let agent = s.agent(turn.agent)?;
    if !agent.registered {
        return Ok(Answer::default());
    }
    let (reads, shares) = links::neighbours(s, agent.id)?;
    let mut parts = Vec::new();
    parts.extend((!reads.is_empty()).then(|| format!("⇠ reads {}", briefing::names(&reads))));
    parts.extend((!shares.is_empty()).then(|| format!("⇢ shares with {}", briefing::names(&shares))));
    let mut facts = vec![format!("Other agents know you as {}.", agent.name)];
    facts.extend((!reads.is_empty()).then(|| format!("You get the conversation of {}.", briefing::names(&reads))));
    facts.extend((!shares.is_empty()).then(|| format!("Yours is shared with {}.", briefing::names(&shares))));
    facts.extend(claims::held_by(s, agent.id)?.map(|paths| format!("You have claimed {paths}.")));
    let open = mail::open_threads(s, agent.id)?;
    if !open.is_empty() {
        facts.push(format!("Open threads (`synapse threads ID` shows one): {}", open.join(" ")));
    }
    let unread = mail::unread(s, agent.id)?;
    parts.extend((unread > 0).then(|| format!("✉ {} waiting for {}", count(unread, "message"), agent.name)));
    let context = (matches!(cause, Start::Cleared | Start::Compacted) || facts.len() > 1)
        .then(|| frame::notice(&facts.join(" ")));
    Ok(Answer { context, line: briefing::line(parts), ..Answer::default() })
}

fn prompt(s: &mut State, turn: &Turn, prompt: &Prompt) -> Result<Answer> {
    stint::review(s, turn.session)?;
    let mut woken = None;
    match prompt {
        Prompt::Wake { ticket } => match wakes::answer_door(s, turn, ticket)? {
            Ok(wake) => woken = Some(wake),
            Err(why) => {
                return Ok(Answer {
                    verdict: Some(Verdict::Block(format!("synapse: wake dropped, since {why}"))),
                    ..Answer::default()
                });
            }
        },
        // Nobody types to a session that another agent started without a terminal.
        Prompt::Person if !(turn.session.headless && turn.session.parent.is_some()) => {
            s.activity_of(turn.agent).typed_at = s.now;
            gates::person_typed(s, turn.session)?
        }
        Prompt::Person | Prompt::Machine => {}
    }
    // Until its first prompt, an heir may still turn out to be a resumed conversation.
    if turn.session.inherited() {
        team::end_set_aside(s, turn.agent)?;
    }
    gates::close_dialogs(s, turn.agent)?;
    s.set_doing(turn.agent, Doing::Working, None)?;
    s.activity_of(turn.agent).continued = 0;
    wakes::meter(s, turn)?;
    if woken.is_none() {
        mail::questions::remind(s, turn.agent)?;
    }
    stint::begin(s, turn.session);
    let briefing = briefing::for_hook(s, turn, true)?;
    match woken {
        Some(wake) => wakes::record_shown(s, wake, &briefing.text)?,
        None => wakes::overtaken(s, turn.agent)?,
    }
    Ok(briefing.into_answer())
}

fn turn_end(s: &mut State, turn: &Turn, can_continue: bool) -> Result<Answer> {
    stint::finish(s, turn.agent)?;
    wakes::meter(s, turn)?;
    wakes::turn_over(s, turn.agent, wakes::Ending::Finished)?;
    if can_continue && let Some(wake) = wakes::prolong(s, turn)? {
        stint::begin(s, turn.session);
        s.set_doing(turn.agent, Doing::Working, None)?;
        let briefing = briefing::for_hook(s, turn, true)?;
        wakes::record_shown(s, wake, &briefing.text)?;
        return Ok(Answer { verdict: Some(Verdict::Continue), ..briefing.into_answer() });
    }
    rest(s, turn.agent).map(|()| Answer::default())
}

/// For a turn that failed, or whose end no hook reported, which on most hosts is the only sign of that.
pub fn ended_badly(s: &mut State, agent: AgentId) -> Result<()> {
    stint::cut_short(s, agent, false)?;
    wakes::turn_over(s, agent, wakes::Ending::Failed)?;
    gates::close_dialogs(s, agent)?;
    rest(s, agent)
}

fn rest(s: &mut State, agent: AgentId) -> Result<()> {
    claims::edits::close(s, agent)?;
    commits::stop_watching(s, agent);
    let state = if gates::close_own_dialogs(s, agent)? { Doing::Waiting } else { Doing::Idle };
    s.set_doing(agent, state, None)?;
    s.activity_of(agent).deferred.clear();
    s.activity_of(agent).unread_stops = None;
    s.activity_of(agent).rested_at = Some(s.now);
    let agent = s.agent(agent)?;
    mail::questions::askee_went_idle(s, &agent)
}
