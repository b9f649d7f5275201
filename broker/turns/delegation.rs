//! Subagents on hosts that don't say which calls are theirs.

use synapse_client::wire::{Hook, Moment};

use crate::agents::Session;
use crate::state::State;

/// While the host's delegating tool runs, other calls count as the subagent's. One that the main
/// agent made in parallel then merely leaves its mail for the next.
pub fn attribute(s: &mut State, session: &Session, hook: &mut Hook) {
    let Some(delegating) = session.host.delegating_tool() else { return };
    let activity = s.activity_of(session.agent);
    let running = &mut activity.delegations;
    match &hook.moment {
        Moment::BeforeTool(tool) if tool.name == delegating => *running += 1,
        Moment::AfterTool(tool) if tool.name == delegating => {
            *running = running.saturating_sub(1);
            hook.session.subagent |= *running > 0;
        }
        Moment::BeforeTool(_) | Moment::AfterTool(_) => hook.session.subagent |= *running > 0,
        // A call that was refused or cancelled reports no end, but no such subagent outlasts the turn.
        Moment::Prompt(_) | Moment::TurnEnd { .. } => {
            *running = 0;
            activity.subagent_dialogs.clear();
        }
        _ => {}
    }
}
