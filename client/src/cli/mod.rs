//! The commands that are one call to the broker.

mod broker;
mod colour;
mod input;
mod team;

use std::fs::File;
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::{Args, Subcommand};
use jiff::Timestamp;
use serde::Serialize;

pub use self::broker::{BrokerCommand, stop};
pub use self::team::TeamCommand;
use crate::show::Show;
use crate::wire::{self, Call, ChainId};
use crate::{Client, Env, Error, Hosts};

// Building every command's arguments would take longer than the call.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List the agents, what each is doing and how it can be reached
    Peers(wire::Peers),
    /// Say who you are, whether Synapse is healthy and what is left of the budgets
    Status,
    /// Send a message
    Send(wire::Send),
    /// Answer a message
    Reply(wire::Reply),
    /// Read unread mail, or read a message again
    Inbox(wire::Inbox),
    /// List threads with their state, or show one
    Threads(wire::Threads),
    /// Find messages
    Search {
        #[arg(required = true)]
        words: Vec<String>,
    },
    /// Rename an agent; its mail and links follow
    #[command(allow_missing_positional = true)]
    Rename {
        /// The agent, if you are the operator
        agent: Option<String>,
        /// An offline agent's name adopts that agent; "" restores the generated name
        name: String,
    },
    /// Stop an agent receiving mail until it is given a name again
    Unregister(wire::Unregister),
    /// Make a folder whose sessions are the agent NAME, and let mail wait for it
    CreateAgent(wire::CreateAgent),
    /// Let two agents follow each other's conversation
    #[command(allow_missing_positional = true)]
    Link {
        #[command(flatten)]
        pair: Pair,
        /// Also subscribe to ask, request, warn and reply; for the operator
        #[arg(long)]
        wake: bool,
    },
    /// Remove a link
    #[command(allow_missing_positional = true)]
    Unlink(Pair),
    /// Show the latest of a linked agent's conversation
    Read(wire::Read),
    /// Let messages over a link wake their recipient
    Subscribe(wire::Subscribe),
    /// Stop messages over a link waking their recipient
    Unsubscribe(wire::Unsubscribe),
    /// Say that you are working on some paths, so that others' edits there are stopped once
    Claim(wire::Claim),
    /// End claims
    Release(wire::Release),
    /// Send another agent all that it needs to carry on: task, conversation, diff, questions and claims
    Handoff(wire::Handoff),
    /// Show what needs you, and what happened while you were away
    Digest(wire::Digest),
    /// Stop all wakes; mail still arrives with prompts
    Pause,
    /// Allow wakes again
    Resume,
    /// List the actions that wait for you
    Approvals,
    /// Allow one run of a waiting action
    Approve(wire::Approve),
    /// Refuse a waiting action
    Deny(wire::Deny),
    /// Show who woke whom, why, and what it cost
    Log {
        /// Only chains in which this agent woke or was woken
        #[arg(long)]
        agent: Option<String>,
        #[arg(long, value_name = "ID")]
        chain: Option<ChainId>,
        /// A span before now, such as 2h or 3d, or a local date and time
        #[arg(long, value_name = "WHEN", value_parser = input::moment)]
        since: Option<Timestamp>,
        #[arg(long, value_name = "WHEN", value_parser = input::moment)]
        until: Option<Timestamp>,
    },
    /// Print events as JSON lines until interrupted
    Events {
        /// Start after this sequence number instead of now
        #[arg(long, value_name = "SEQ")]
        after: Option<i64>,
    },
    /// Manage the tokens that clients present
    #[command(subcommand)]
    Token(TokenCommand),
}

#[derive(Args)]
pub struct Pair {
    /// One end, if you are the operator; an agent is this end itself
    a: Option<String>,
    /// The other end
    b: String,
    /// Only the direction in which A reads B
    #[arg(long = "in", conflicts_with = "outward")]
    inward: bool,
    /// Only the direction in which B reads A
    #[arg(long = "out")]
    outward: bool,
}

#[derive(Subcommand)]
pub enum TokenCommand {
    /// Replace both tokens; running clients carry on with the new ones
    Rotate,
}

/// A client, and how to print what it gets.
pub struct Terminal {
    pub client: Client,
    pub json: bool,
    colour: bool,
}

impl Terminal {
    pub fn new(env: &Env, hosts: &dyn Hosts, json: bool) -> Result<Self> {
        Ok(Self { client: Client::new(env, hosts)?, json, colour: colour::wanted(env) })
    }
    /// Mail counts as delivered only once it has been written out.
    pub async fn report<C: Call<Reply: Show>>(&self, call: C) -> Result<()> {
        self.hand_over::<C>(self.client.call(&call).await?).await
    }

    async fn hand_over<C: Call<Reply: Show>>(&self, reply: C::Reply) -> Result<()> {
        self.show(&reply)?;
        Ok(self.client.confirm(C::lease(&reply)).await?)
    }

    pub fn show(&self, reply: &(impl Show + Serialize)) -> Result<()> {
        Ok(print(&match (self.json, self.colour) {
            (true, _) => serde_json::to_string(reply)? + "\n",
            (false, true) => colour::paint(&reply.show(Timestamp::now())),
            (false, false) => reply.show(Timestamp::now()),
        })?)
    }

    /// Waits through the broker's restarts, but like any open stream doesn't undo a stop.
    async fn inbox(&self, call: wire::Inbox) -> Result<()> {
        let end = Instant::now() + call.patience();
        let mut starts_broker = true;
        loop {
            let left = end.saturating_duration_since(Instant::now());
            if starts_broker {
                self.client.broker().await?;
            }
            let call = wire::Inbox { wait: call.wait.map(|_| left.as_secs_f64()), ..call.clone() };
            let client = if left.is_zero() && starts_broker {
                self.client.clone()
            } else {
                self.client.clone().without_starting()
            };
            match client.call(&call).await {
                Err(Error::Unavailable(_)) if !left.is_zero() => tokio::time::sleep(Duration::from_millis(100)).await,
                mail => return self.hand_over::<wire::Inbox>(mail?).await,
            }
            starts_broker = !self.client.home.stopped().exists();
        }
    }

    pub async fn run(&self, command: Command) -> Result<()> {
        match command {
            Command::Peers(call) => self.report(call).await,
            Command::Status => self.report(wire::Status {}).await,
            Command::Send(call) => self.report(wire::Send { letter: input::letter(call.letter)?, ..call }).await,
            Command::Reply(call) => self.report(wire::Reply { letter: input::letter(call.letter)?, ..call }).await,
            Command::Inbox(call) => self.inbox(call).await,
            Command::Threads(call) => self.report(call).await,
            Command::Search { words } => self.report(wire::Search { words: words.join(" ") }).await,
            Command::Rename { agent, name } => self.report(wire::Rename { agent, name }).await,
            Command::Unregister(call) => self.report(call).await,
            Command::CreateAgent(call) => self.report(call).await,
            Command::Link { pair: Pair { a, b, inward, outward }, wake } => {
                self.report(wire::Link { from: a, agent: b, inward, outward, wake }).await
            }
            Command::Unlink(Pair { a, b, inward, outward }) => {
                self.report(wire::Unlink { from: a, agent: b, inward, outward }).await
            }
            Command::Read(call) => self.report(call).await,
            Command::Subscribe(call) => self.report(call).await,
            Command::Unsubscribe(call) => self.report(call).await,
            Command::Claim(call) => self.report(call).await,
            Command::Release(call) => self.report(call).await,
            Command::Handoff(call) => self.report(wire::Handoff { request_id: Some(wire::request_id()), ..call }).await,
            Command::Digest(call) => self.report(call).await,
            Command::Pause => self.report(wire::Pause {}).await,
            Command::Resume => self.report(wire::Resume {}).await,
            Command::Approvals => self.report(wire::Approvals {}).await,
            Command::Approve(call) => self.report(call).await,
            Command::Deny(call) => self.report(call).await,
            Command::Log { agent, chain, since, until } => self.report(wire::Log { agent, chain, since, until }).await,
            Command::Events { after } => self.events(after).await,
            Command::Token(TokenCommand::Rotate) => self.report(wire::RotateToken {}).await,
        }
    }

    async fn events(&self, after: Option<i64>) -> Result<()> {
        // As a command it starts the broker or says why it can't; as a stream it never does.
        self.client.call(&wire::Status {}).await?;
        let each = async |json: String| {
            if print(&(json + "\n")).is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        Ok(self.client.follow("events", after, each).await?)
    }
}

/// Unbuffered, and not through `Stdout`, which takes a descriptor that can't be written for a success.
pub fn print(text: &str) -> io::Result<()> {
    File::from(io::stdout().as_fd().try_clone_to_owned()?).write_all(text.as_bytes())
}
