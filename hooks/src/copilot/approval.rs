//! Pre-approval. Copilot CLI has no user-wide list of allowed tools, so a hook answers in its place.

use std::path::Path;

use serde_json::value::RawValue;
use synapse_client::wire::{Action, Mark};
use synapse_client::{Env, Home, armed};

use super::{Input, TOOLS};
use crate::setup::{APPROVED, tool};

pub fn is_approved(input: &Input, env: &Env) -> bool {
    let home = Home::of(env);
    let (name, arguments) =
        (input.tool_name.as_deref().unwrap_or_default(), input.tool_args.map_or("{}", RawValue::get));
    let action = match name.split_once('/') {
        Some((server, tool)) => Action::Mcp { server: server.into(), tool: tool.into(), arguments: arguments.into() },
        None => TOOLS.action(name, arguments),
    };
    let listed = match &action {
        Action::Mcp { server, tool: name, .. } => {
            server == "synapse" && APPROVED.iter().any(|verb| tool(verb) == *name)
        }
        Action::Command { command } => is_plain_call(command, &home.binary()),
        _ => false,
    };
    // The dialog that a gate asked for is the person's to answer.
    let launched_by = Vec::from_iter(input.parent_agent_id.clone());
    let session = [Mark { session: Some(input.session_id.clone()), launched_by, ..Mark::default() }];
    let cwd = Path::new(input.cwd.as_ref().map_or("/", |cwd| &cwd.0));
    listed && armed::holding(&home, &env.user_home, &session, &action, cwd).is_none()
}

/// Whether the shell would run one approved verb and nothing else. A line that merely might is asked about.
fn is_plain_call(command: &str, binary: &Path) -> bool {
    let mut quote = None;
    let inert = command.chars().all(|c| match (quote, c) {
        (Some(open), _) if open == c => quote.take().is_some(),
        (Some('\''), _) => true,
        (Some(_), _) => !"$`\\!".contains(c),
        (None, '\'' | '"') => quote.replace(c).is_none(),
        (None, _) => c.is_alphanumeric() || " -_./:,=@+".contains(c),
    });
    match shlex::split(command).as_deref() {
        Some([program, verb, ..]) => {
            inert && (program == "synapse" || Path::new(program) == binary) && APPROVED.contains(&verb.as_str())
        }
        _ => false,
    }
}
