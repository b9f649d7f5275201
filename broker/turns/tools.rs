//! Before and after a tool call.

use anyhow::Result;
use synapse_client::wire::{Action, Answer, State as Doing, Tool, Verdict};
use synapse_client::{frame, gates::synapse_verbs, text};

use super::{Turn, briefing};
use crate::claims::{collisions, edits};
use crate::state::State;
use crate::work::commits;
use crate::{gates, secrets, wakes};

const SUMMARY_CHARS: usize = 160;
/// More subagent calls than this are never in flight at once.
const SUBAGENT_CALLS: usize = 64;
const MAIL_VERBS: &[&str] = &["inbox", "threads", "search", "log", "digest", "handoff", "rename", "unregister"];
const NOT_A_SUBAGENTS: &str = "Synapse: mail belongs to the main agent; a subagent can send, but not read it.";

pub fn before(s: &mut State, turn: &Turn, tool: &Tool) -> Result<Answer> {
    let block = |reason| Ok(Answer { verdict: Some(Verdict::Block(reason)), ..Answer::default() });
    if turn.hook.session.subagent {
        // A subagent may share its parent's MCP server and environment, so only this hook can tell its calls apart.
        match (&tool.action, &turn.hook.session.call) {
            (Action::Mcp { server, tool, .. }, _)
                if !turn.session.host.mcp_tells_subagents()
                    && server == "synapse"
                    && MAIL_VERBS.contains(&tool.trim_start_matches("synapse_")) =>
            {
                return block(NOT_A_SUBAGENTS.into());
            }
            (Action::Mcp { .. }, Some(call)) => {
                let calls = &mut s.activity_of(turn.agent).subagent_calls;
                calls.truncate(SUBAGENT_CALLS);
                calls.push_front(call.clone());
            }
            (Action::Command { command }, _) => {
                let verbs = synapse_verbs(command);
                if verbs.iter().any(|verb| MAIL_VERBS.contains(&verb.as_str())) {
                    return block(NOT_A_SUBAGENTS.into());
                }
                s.activity_of(turn.agent).subagent_in_shell |= !verbs.is_empty();
            }
            _ => {}
        }
    } else {
        s.activity_of(turn.agent).subagent_in_shell = false;
        s.set_doing(turn.agent, Doing::Working, Some(summary(tool)))?;
    }
    let wake = wakes::meter(s, turn)?;
    let mut context = match wake.map(|wake| wakes::spend_call(s, wake)).transpose()?.flatten() {
        Some(wakes::Overdraft::Refused(reason)) => return block(reason),
        Some(wakes::Overdraft::WrapUp(warning)) => Some(frame::notice(&warning)),
        None => None,
    };
    // Before the gate, so that being stopped doesn't use up an approval.
    let places = edits::places(s, turn, &tool.action);
    let clashes = collisions::find(s, turn.agent, &places)?;
    if let Some(reason) = collisions::stop(s, turn, &clashes)? {
        return block(reason);
    }
    let verdict = gates::check(s, turn, &tool.action)?;
    if !matches!(verdict, Some(Verdict::Block(_))) {
        if let Some(note) = collisions::proceed(s, turn.agent, &clashes)? {
            context.get_or_insert_default().push_str(&note);
        }
        edits::record(s, turn.agent, &places, false)?;
        commits::watch(s, turn, tool);
    }
    if let Some(remark) = context.take_if(|_| !turn.session.host.hears_before_tools()) {
        s.activity_of(turn.agent).deferred += &remark;
    }
    Ok(Answer { verdict, context, ..Answer::default() })
}

pub fn after(s: &mut State, turn: &Turn, tool: &Tool) -> Result<Answer> {
    let mut answer = conclude(s, turn, tool)?;
    let deferred = std::mem::take(&mut s.activity_of(turn.agent).deferred);
    if !deferred.is_empty() {
        answer.context.get_or_insert_default().push_str(&deferred);
    }
    Ok(answer)
}

fn conclude(s: &mut State, turn: &Turn, tool: &Tool) -> Result<Answer> {
    gates::tool_ran(s, turn.agent, &tool.action)?;
    edits::record(s, turn.agent, &edits::places(s, turn, &tool.action), true)?;
    commits::look(s, turn);
    if let Some(wake) = gates::guard(s, turn.agent)?.wake {
        wakes::record_deed(s, wake, &summary(tool), &tool.action, turn.hook.cwd.as_deref())?;
    }
    if turn.hook.session.subagent {
        if matches!(&tool.action, Action::Command { command } if !synapse_verbs(command).is_empty()) {
            s.activity_of(turn.agent).subagent_in_shell = false;
        }
        // It may work on after its parent's turn has ended, so it says nothing of the parent but that a dialog closed.
        if s.doing(turn.agent) == Doing::Waiting {
            s.set_doing(turn.agent, Doing::Working, None)?;
        }
        return Ok(Answer::default());
    }
    s.set_doing(turn.agent, Doing::Working, Some(summary(tool)))?;
    Ok(briefing::for_hook(s, turn, false)?.into_answer())
}

/// One line that other agents may see.
fn summary(tool: &Tool) -> String {
    let name = &tool.name;
    let text = match &tool.action {
        // What follows Synapse's own verbs is for the recipient alone.
        Action::Command { command }
            if command.contains("synapse")
                && let Some(verb) = synapse_verbs(command).first() =>
        {
            format!("{name}: synapse {verb}")
        }
        Action::Command { command } => {
            format!("{name}: {}", secrets::mask(&command[..command.floor_char_boundary(SUMMARY_CHARS * 16)]))
        }
        Action::Edit { paths } => {
            format!("{name}: {}", paths.iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>().join(" "))
        }
        Action::Read { path } => format!("{name}: {}", path.display()),
        Action::Mcp { server, tool, .. } => format!("{server}/{tool}"),
        Action::Other { tool } => tool.clone(),
    };
    text::line(&text, SUMMARY_CHARS)
}
