//! Superset, which runs other hosts in terminals of its own and is no agent itself.

use synapse_client::Env;

pub fn label(env: &Env) -> Option<&'static str> {
    env.var("SUPERSET_TERMINAL_ID").or(env.var("SUPERSET_WORKSPACE_ID")).map(|_| "superset")
}
