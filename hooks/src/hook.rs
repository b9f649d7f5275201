//! `synapse hook HOST`: one event in, one call to the broker, one answer out.
//!
//! Whatever goes wrong, the agent carries on: the caller catches panics and exits 0.

use std::io::{self, Read};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rustix::fs::{FileType, OFlags, fcntl_getfl, fstat};
use synapse_client::wire::{Answer, Hook, Moment, Prompt, Verdict};
use synapse_client::{Client, Env, Error, armed, cli, frame, home};

use crate::{AllHosts, HOSTS, plugin};

/// Long enough for a cold start on a busy machine.
const DEADLINE: Duration = Duration::from_secs(3);
/// Once a session knows that the broker is in trouble, its tool calls shouldn't keep waiting for it.
const DEADLINE_IN_OUTAGE: Duration = Duration::from_millis(700);

pub async fn run(host: &str, event: Option<&str>, env: &Env) -> Result<()> {
    let known = || HOSTS.iter().map(|host| host.id()).collect::<Vec<_>>().join(", ");
    let host = HOSTS
        .iter()
        .find(|known| known.id() == host)
        .with_context(|| format!("unknown host {host:?}; there are {}", known()))?;
    if event == Some(plugin::DOORBELL) {
        return plugin::relay(host.id(), env).await;
    }
    let mut payload = Vec::new();
    io::stdin().read_to_end(&mut payload)?;
    if let Some(output) = host.reflex(&payload, event, env) {
        return Ok(cli::print(&(output + "\n"))?);
    }
    let Some(event) = host.translate(&payload, event, env)? else { return Ok(()) };
    ensure!(!output_was_closed(), "standard output is closed");

    let client = Client::new(env, &AllHosts)?.as_agent();
    let told = client.home.marker("outage", event.hook.session.session.as_deref().unwrap_or_default());
    let in_outage = told.exists();
    let client = client.with_deadline(if in_outage { DEADLINE_IN_OUTAGE } else { DEADLINE });
    let mut answer = match client.call(&event.hook).await {
        Ok(answer) => {
            if in_outage {
                // At worst the next outage goes unannounced to this one session.
                home::remove(&told).ok();
            }
            answer
        }
        Err(error) => alone(&client, env, &event.hook, &error, (!in_outage).then_some(&told)),
    };
    let lease = answer.lease.take();
    if let Some(output) = host.render(&event, answer) {
        cli::print(&(output + "\n"))?;
    }
    Ok(client.confirm(lease).await?)
}

/// What each host would make of `payload`, without a broker.
pub fn translations(payload: &[u8], event: Option<&str>, env: &Env) -> Vec<Hook> {
    HOSTS.iter().filter_map(|host| Some(host.translate(payload, event, env).ok()??.hook)).collect()
}

/// Rust's runtime opens `/dev/null` for reading and writing in place of a closed standard stream,
/// where every write would succeed and mail would count as delivered.
fn output_was_closed() -> bool {
    let device =
        fstat(io::stdout()).is_ok_and(|stat| FileType::from_raw_mode(stat.st_mode) == FileType::CharacterDevice);
    device
        && fcntl_getfl(io::stdout()).is_ok_and(|flags| flags.contains(OFlags::RDWR))
        && !io::IsTerminal::is_terminal(&io::stdout())
}

/// The answer when the broker gave none. `untold` is the marker to leave once the session has been told.
fn alone(client: &Client, env: &Env, hook: &Hook, error: &Error, untold: Option<&Path>) -> Answer {
    let why = frame::inline(&error.to_string(), 600);
    let block = |reason| Answer { verdict: Some(Verdict::Block(reason)), ..Answer::default() };
    match &hook.moment {
        Moment::Prompt(Prompt::Wake { .. }) => {
            block(format!("synapse: this wake is dropped and its mail stays queued, because {why}"))
        }
        Moment::BeforeTool(tool) => {
            let marks = [client.caller.marks.as_slice(), std::slice::from_ref(&hook.session)].concat();
            let cwd = Path::new(hook.cwd.as_deref().unwrap_or("/"));
            armed::holding(&client.home, &env.user_home, &marks, &tool.action, cwd).map_or_else(Answer::default, |gate| {
                block(format!("Synapse's gate \"{gate}\" holds this for the person, and can't ask them: {why}. Don't work around it; tell them."))
            })
        }
        Moment::Start { .. } | Moment::Prompt(_) | Moment::AfterTool(_) if !hook.session.subagent => {
            let Some(marker) = untold else { return Answer::default() };
            // With nowhere to remember it, say it with each prompt rather than after every tool.
            if home::set_marker(marker).is_err() && !matches!(hook.moment, Moment::Prompt(_)) {
                return Answer::default();
            }
            Answer {
                context: Some(frame::notice(&format!("Mail from other agents may be waiting unseen, because {why}"))),
                line: Some(format!("synapse  ⚠ {why}")),
                ..Answer::default()
            }
        }
        _ => Answer::default(),
    }
}
