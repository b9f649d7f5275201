//! `synapse statusline`: the user's own status line, with `[synapse: backend (3)]` added.

use std::io::{self, Read};
use std::process::Stdio;
use std::time::Duration;

use anyhow::Result;
use synapse_client::wire::{Mark, Status};
use synapse_client::{Client, Env, cli};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::{Claude, install};
use crate::AllHosts;
use crate::host::{Host, blank_mark};
use crate::payload::Payload;

const DEADLINE: Duration = Duration::from_millis(500);

pub async fn run(env: &Env) -> Result<()> {
    let mut input = Vec::new();
    io::stdin().read_to_end(&mut input)?;
    let (theirs, ours) = tokio::join!(theirs(env, &input), ours(env, &input));
    // Neither part may cost the user the other.
    let (theirs, ours) = (theirs.unwrap_or_default(), ours.unwrap_or_else(|_| "[synapse: off]".into()));
    let parts: Vec<&str> = [theirs.trim_end(), &ours].into_iter().filter(|part| !part.is_empty()).collect();
    Ok(cli::print(&(parts.join(" ") + "\n"))?)
}

async fn theirs(env: &Env, input: &[u8]) -> Result<String> {
    let Some(command) = install::wrapped_status_line(env) else { return Ok(String::new()) };
    let mut child =
        Command::new("/bin/sh").arg("-c").arg(command).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    if let Some(mut stdin) = child.stdin.take() {
        // A command that doesn't read its input may have ended already.
        stdin.write_all(input).await.ok();
    }
    Ok(String::from_utf8_lossy_owned(child.wait_with_output().await?.stdout))
}

async fn ours(env: &Env, input: &[u8]) -> Result<String> {
    let mut client = Client::new(env, &AllHosts)?.as_agent().without_starting().with_deadline(DEADLINE);
    let mark = Claude.mark(env, None).unwrap_or_else(|| blank_mark(&Claude, env));
    let session = Payload::parse(input).ok().and_then(|payload| payload.session_id).or(mark.session.clone());
    client.caller.marks = vec![Mark { session, ..mark }];
    let standing = client.call(&Status {}).await?;
    Ok(match (standing.agent, standing.unread) {
        (None, _) => String::new(),
        (Some(agent), 0) => format!("[synapse: {}]", agent.name),
        (Some(agent), unread) => format!("[synapse: {} ({unread})]", agent.name),
    })
}
