//! `synapse broker start|stop|status`.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use clap::Subcommand;
use rustix::process::{Pid, Signal, kill_process};

use super::Terminal;
use crate::address::Address;
use crate::wire::{BrokerStatus, Done, StopBroker};
use crate::{Client, Error, home};

const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Subcommand)]
pub enum BrokerCommand {
    /// Start the broker in the background; any other command does so too
    Start,
    /// Stop the broker until the next hook or command
    Stop,
    /// Show its address, pid, version and uptime, and the agents with their unread mail
    Status,
}

impl Terminal {
    pub async fn broker(self, command: BrokerCommand) -> Result<()> {
        match command {
            BrokerCommand::Start => self.report(BrokerStatus {}).await,
            BrokerCommand::Status => {
                Self { client: self.client.without_starting(), ..self }.report(BrokerStatus {}).await
            }
            BrokerCommand::Stop => {
                let done = if stop(&self.client).await? { "Stopped the broker." } else { "The broker is not running." };
                self.show(&Done { done: done.into() })
            }
        }
    }
}

/// Returns once the broker has gone, and says whether there was one.
pub async fn stop(client: &Client) -> Result<bool> {
    let Some(address) = Address::find(&client.home) else { return Ok(false) };
    let asked = client.clone().without_starting().with_deadline(PATIENCE).call(&StopBroker::default()).await;
    if let Err(refusal @ Error::Refused(_)) = asked {
        return Err(refusal.into());
    }
    if asked.is_ok() && gone(client, &address).await {
        return Ok(true);
    }
    // It hangs. The pid is still its own, since its lock is held, and all that it acknowledged is on disk.
    if Address::find(&client.home).as_ref() == Some(&address) {
        home::set_marker(&client.home.stopped())?;
        let pid = Pid::from_raw(address.pid.try_into()?).context("the broker's address names no process")?;
        kill_process(pid, Signal::KILL).with_context(|| format!("cannot end the broker, process {}", address.pid))?;
    }
    if !gone(client, &address).await {
        bail!("the broker, process {}, does not end", address.pid);
    }
    Ok(true)
}

async fn gone(client: &Client, address: &Address) -> bool {
    let began = Instant::now();
    while Address::find(&client.home).as_ref() == Some(address) {
        if began.elapsed() > PATIENCE {
            return false;
        }
        tokio::time::sleep(Duration::from_millis(3)).await;
    }
    true
}
