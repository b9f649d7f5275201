//! What takes a host's place where the broker rings it, so that wakes are real and no host's program runs.

use std::fs::{self, Permissions};
use std::ops::ControlFlow;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result};
use synapse_client::wire::{Ring, WAKE_PREFIX};
use synapse_client::{Client, Env};
use tokio::process::{Child, Command};
use tokio::sync::mpsc::UnboundedSender;

use crate::hosts::{self, HostRef, Waking};

const RINGS: &str = "rings";
const RINGS_POLL: Duration = Duration::from_millis(200);

/// The only folder on the PATH of the demo's broker.
pub fn programs(home: &Path) -> PathBuf {
    home.join("bin")
}

/// A host that is rung by a command gets a script that only writes its arguments down.
pub fn install(home: &Path, person: &Env) -> Result<()> {
    fs::create_dir_all(programs(home))?;
    fs::write(home.join(RINGS), "")?;
    // Without git, all works but the view of an agent's changes.
    let path = std::env::split_paths(person.var_os("PATH").unwrap_or_default());
    if let Some(git) = path.map(|folder| folder.join("git")).find(|git| git.is_absolute() && git.is_file()) {
        std::os::unix::fs::symlink(git, programs(home).join("git"))?;
    }
    for host in hosts::ALL.iter().filter(|host| matches!(host.facts().waking, Waking::Command(_))) {
        let script = programs(home).join(host.facts().program);
        fs::write(&script, format!("#!/bin/sh\necho \"$*\" >> \"$HOME/{RINGS}\"\n"))?;
        fs::set_permissions(&script, Permissions::from_mode(0o700))?;
    }
    Ok(())
}

/// A doorbell stream belongs to a process. This one does nothing, and ends when the demo's end closes its input.
pub fn process(host: HostRef) -> Result<Option<Child>> {
    let spawn = || {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", "read -r _"]).env_clear().stdin(Stdio::piped()).kill_on_drop(true).spawn()
    };
    matches!(host.facts().waking, Waking::Stream).then(spawn).transpose().context("cannot run /bin/sh")
}

/// Passes on the ticket of each ring for the session `key`.
pub async fn listen(
    host: HostRef,
    key: &str,
    client: &Client,
    home: &Path,
    bell: UnboundedSender<String>,
) -> Result<()> {
    if matches!(host.facts().waking, Waking::Stream) {
        let each = async |data: String| match serde_json::from_str(&data).map(|ring: Ring| bell.send(ring.ticket)) {
            Ok(Ok(())) => ControlFlow::Continue(()),
            _ => ControlFlow::Break(()),
        };
        return Ok(client.follow(&format!("doorbell?host={}", host.id()), None, each).await?);
    }
    let mut heard = 0;
    loop {
        tokio::time::sleep(RINGS_POLL).await;
        let rings = fs::read_to_string(home.join(RINGS))?;
        for ring in rings.lines().filter(|ring| ring.contains(key)).skip(heard) {
            heard += 1;
            let ticket = ring.split_once(WAKE_PREFIX).and_then(|(_, rest)| rest.split(' ').next());
            bell.send(ticket.context("a ring has no ticket")?.into())?;
        }
    }
}
