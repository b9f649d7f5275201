//! Gates: from a wake or a delivered message until the person next types, named actions wait for a person.
//! Which actions those are is `synapse_client::gates`' to say.

mod approvals;
mod arming;

pub use self::approvals::{
    approvals, approve, check, close_dialogs, close_own_dialogs, close_subagent_dialogs, deny, expire, request,
    set_state, tool_ran, waiting, withdraw,
};
pub use self::arming::{
    Doubt, arm, guard, halt, leave_markers, leave_rules, person_typed, remove_markers, settle_doubt, woken,
};
