//! Gated actions that wait for a person, and the person's answers.

use std::path::Path;

use anyhow::Result;
use synapse_client::text;
use synapse_client::wire::{
    Action, Approval, ApprovalId, ApprovalList, Approvals, Approve, Deny, Done, Id, Verdict, What,
};

use super::arming::{await_transcript, guard, rules};
use crate::agents::{AgentId, Asker};
use crate::refusal::refuse;
use crate::state::{DAY, Ms, State, timestamp};
use crate::store::Json;
use crate::turns::Turn;
use crate::{mail, secrets, team, wakes};

/// An approval that is neither answered nor used in this time no longer fits what the agent is doing.
const OPEN_FOR: Ms = DAY;
const LOGGED_CHARS: usize = 200;

/// Lets SQLite use the index of open approvals.
macro_rules! open {
    () => {
        "approvals INDEXED BY approvals_open WHERE state IN ('waiting', 'dialog', 'approved')"
    };
}

/// Before a tool call: what stands in its way.
pub fn check(s: &mut State, turn: &Turn, action: &Action) -> Result<Option<Verdict>> {
    let folder = turn.hook.cwd.as_deref().unwrap_or("/");
    await_transcript(s, turn.session, |s| rules(s).holding(action, Path::new(folder)).is_some())?;
    let guard = guard(s, turn.agent)?;
    let Some(gate) = guard.armed.then(|| rules(s).holding(action, Path::new(folder))).flatten() else {
        return Ok(None);
    };
    // A headless session is gone by the time that the answer comes, and the agent that started it tries again.
    let agent = if turn.session.headless { guard.root } else { turn.agent };
    let same = concat!("SELECT id, state FROM ", open!(), " AND agent = ? AND folder = ? AND action = ?");
    let dialog = turn.session.host.facts().has_dialog && !turn.session.headless;
    let id = match s.first::<(i64, String)>(same, (agent, folder, Json(action)))? {
        Some((id, state)) if state == "approved" => return set_state(s, Id(id), "used").map(|()| None),
        Some((id, _)) => Id(id),
        None => add(s, agent, &gate, folder, action, if dialog { "dialog" } else { "waiting" })?,
    };
    if let Some(wake) = guard.wake {
        let deed = text::line(&format!("{gate} ({id}) > {}", secrets::mask(&describe(action.clone()))), LOGGED_CHARS);
        let insert = "INSERT INTO deeds (wake, kind, text) SELECT ?1, 'gated', ?2
                      WHERE NOT EXISTS (SELECT 1 FROM deeds WHERE wake = ?1 AND kind = 'gated' AND text = ?2)";
        s.execute(insert, (wake.0, deed))?;
    }
    if dialog && turn.hook.session.subagent {
        s.activity_of(agent).subagent_dialogs.push((id, turn.hook.subagent_transcript.clone()));
    }
    let cause = if s.config.gates.always {
        "It applies in every turn"
    } else {
        "Another agent's message has a part in this turn"
    };
    Ok(Some(match dialog {
        true => Verdict::Ask(format!("Synapse gate \"{gate}\": this needs your approval. {cause}.")),
        false => Verdict::Block(format!(
            "Synapse gate \"{gate}\": this waits for the person, who can allow it with `synapse approve {id}` in a terminal of their own. \
             {cause}. You will be told when to retry. Don't work around it; go on with other work, or end your turn"
        )),
    }))
}

/// After a tool call: a dialog about it was answered with yes, or the person has since asked for it themselves.
pub fn tool_ran(s: &mut State, agent: AgentId, action: &Action) -> Result<()> {
    let dialogs = concat!("SELECT id, action FROM ", open!(), " AND agent = ?");
    let ran = s.all::<(i64, Json<Action>)>(dialogs, [agent])?.into_iter().find(|(_, Json(asked))| asked == action);
    ran.map_or(Ok(()), |(id, _)| set_state(s, Id(id), "used"))
}

/// The session has moved on, so any dialog that was open was answered with no.
pub fn close_dialogs(s: &mut State, agent: AgentId) -> Result<()> {
    s.activity_of(agent).subagent_dialogs.clear();
    close_own_dialogs(s, agent).map(drop)
}

/// The same for the end of a turn, after which subagents work on. Tells whether one of them has a dialog open.
pub fn close_own_dialogs(s: &mut State, agent: AgentId) -> Result<bool> {
    let dialogs = s.column(concat!("SELECT id FROM ", open!(), " AND agent = ? AND state = 'dialog'"), [agent])?;
    let of_subagents = &s.activity_of(agent).subagent_dialogs;
    let (open, own): (Vec<_>, Vec<_>) =
        dialogs.into_iter().map(Id).partition(|id| of_subagents.iter().any(|(theirs, _)| theirs == id));
    own.into_iter().try_for_each(|id| set_state(s, id, "denied")).map(|()| !open.is_empty())
}

/// A subagent has ended, so a dialog of its that is still open was answered with no.
pub fn close_subagent_dialogs(s: &mut State, turn: &Turn) -> Result<()> {
    let dialogs = &mut s.activity_of(turn.agent).subagent_dialogs;
    let its: Vec<_> = dialogs.extract_if(.., |(_, transcript)| *transcript == turn.hook.subagent_transcript).collect();
    for (id, _) in its {
        if s.exists("SELECT 1 FROM approvals WHERE id = ? AND state = 'dialog'", [id.0])? {
            set_state(s, id, "denied")?;
        }
    }
    Ok(())
}

/// Ends all of the agent's open approvals.
pub fn withdraw(s: &mut State, agent: AgentId) -> Result<()> {
    let open = s.column(concat!("SELECT id FROM ", open!(), " AND agent = ?"), [agent])?;
    open.into_iter().try_for_each(|id| set_state(s, Id(id), "lapsed"))
}

pub fn expire(s: &mut State) -> Result<()> {
    let stale =
        s.column(concat!("SELECT id FROM ", open!(), " AND state <> 'dialog' AND at < ?"), [s.now - OPEN_FOR])?;
    stale.into_iter().try_for_each(|id| set_state(s, Id(id), "lapsed"))
}

/// Asks the person about something that is no tool call, and that the caller carries out if they agree.
pub fn request(s: &mut State, agent: AgentId, gate: &str, action: String) -> Result<ApprovalId> {
    let folder = s.agent(agent)?.folder.unwrap_or_else(|| "/".into());
    add(s, agent, gate, &folder, &Action::Other { tool: action }, "waiting")
}

fn add(s: &mut State, agent: AgentId, gate: &str, folder: &str, action: &Action, state: &str) -> Result<ApprovalId> {
    let insert = "INSERT INTO approvals (at, agent, gate, folder, state, action) VALUES (?, ?, ?, ?, 'waiting', ?)";
    let id = Id(s.insert(insert, (s.now, agent, gate, folder, Json(action)))?);
    set_state(s, id, state).map(|()| id)
}

pub fn set_state(s: &mut State, id: ApprovalId, state: &str) -> Result<()> {
    let (agent, gate) = s.one("UPDATE approvals SET state = ? WHERE id = ? RETURNING agent, gate", (state, id.0))?;
    s.record(&[agent], What::Approval { id, agent: s.name(agent)?, gate, state: state.into() })
}

pub fn approvals(s: &mut State, asker: &Asker, _: Approvals) -> Result<ApprovalList> {
    Ok(ApprovalList { approvals: waiting(s, asker.id()?)? })
}

/// The reader's own, or for the operator everyone's.
pub fn waiting(s: &State, reader: AgentId) -> Result<Vec<Approval>> {
    let select = concat!(
        "SELECT id, at, agent, gate, action, folder, state = 'dialog' FROM ",
        open!(),
        " AND state <> 'approved' AND ? IN (1, agent) ORDER BY id"
    );
    let view = |(id, at, agent, gate, Json(action), folder, dialog)| {
        let agent = s.agent(agent)?;
        Ok(Approval {
            id: Id(id),
            at: timestamp(at),
            agent: agent.name,
            host: agent.host,
            gate,
            action: describe(action),
            folder,
            dialog,
        })
    };
    s.all(select, [reader])?.into_iter().map(view).collect()
}

fn describe(action: Action) -> String {
    match action {
        Action::Command { command } => command,
        Action::Edit { paths } => {
            format!("edit {}", paths.iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>().join(", "))
        }
        Action::Read { path } => format!("read {}", path.display()),
        Action::Mcp { server, tool, arguments } => format!("{server}/{tool} {arguments}"),
        Action::Other { tool } => tool,
    }
}

pub fn approve(s: &mut State, asker: &Asker, call: Approve) -> Result<Done> {
    asker.as_operator("approve")?;
    if let Some(done) = team::answer(s, call.id, true)? {
        return Ok(done);
    }
    let (id, (agent, gate)) = (call.id, answer(s, call.id, "approved")?);
    s.execute("UPDATE approvals SET at = ? WHERE id = ?", (s.now, id.0))?;
    // The action is the agent's own text, which must not come back to it in the person's name.
    let text = format!(
        "Approved {id}, which gate \"{gate}\" held. Retry exactly the same action, in the same folder. It is allowed once."
    );
    let message = mail::send_as_operator(s, agent, text)?;
    let name = s.name(agent)?;
    let outlook = match wakes::on_approval(s, agent, message)? {
        wakes::Prospect::Now => format!("{name} is being woken to retry"),
        wakes::Prospect::Later(when) => format!("{name} is woken to retry {when}"),
        wakes::Prospect::No(why) => {
            format!("{name} is told to retry with its next prompt, as it can't be woken: {why}")
        }
        wakes::Prospect::NotDue => format!("{name} is told to retry as soon as it can take mail"),
    };
    Ok(Done { done: format!("Approved {id} for one run. {outlook}.") })
}

pub fn deny(s: &mut State, asker: &Asker, call: Deny) -> Result<Done> {
    asker.as_operator("deny")?;
    if let Some(done) = team::answer(s, call.id, false)? {
        return Ok(done);
    }
    let (id, (agent, gate)) = (call.id, answer(s, call.id, "denied")?);
    mail::notify(
        s,
        agent,
        &format!("The person denied {id}, which gate \"{gate}\" held. Don't retry it or work around it."),
    )?;
    Ok(Done { done: format!("Denied {id}. {} is told.", s.name(agent)?) })
}

/// Returns whose approval it is, and for which gate. One that was given can be taken back until it is used.
fn answer(s: &mut State, id: ApprovalId, verdict: &str) -> Result<(AgentId, String)> {
    let Some((agent, gate, state)) =
        s.first::<(AgentId, String, String)>("SELECT agent, gate, state FROM approvals WHERE id = ?", [id.0])?
    else {
        refuse!("there is no approval {id}. `synapse approvals` lists what waits");
    };
    match state.as_str() {
        "dialog" => refuse!("{id} is a dialog of the host's own. Answer it in {}'s terminal", s.name(agent)?),
        "waiting" | "approved" if state != verdict => set_state(s, id, verdict).map(|()| (agent, gate)),
        _ => refuse!("{id} is {state} already. `synapse approvals` lists what waits"),
    }
}
