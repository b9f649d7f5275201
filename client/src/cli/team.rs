//! `synapse team`. Credentials are read here, since the broker has neither the caller's input nor its environment.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};

use super::Terminal;
use crate::{Env, wire};

const CREDENTIAL_VARIABLE: &str = "SYNAPSE_TEAM_CREDENTIALS";
/// More than any credential, invitation or chain of certificates.
const MAX_INPUT_BYTES: u64 = 64 << 10;
/// Joining waits for the server twice and then for the founder, and after a removal does it all again.
const DEADLINE: Duration = Duration::from_secs(120);

#[derive(Subcommand)]
pub enum TeamCommand {
    /// Found a team on a NATS server; this machine then invites and removes the others
    #[command(mut_arg("url", |url| url.required(true)))]
    Create(Access),
    /// Print an invitation that lets one machine join
    Invite(wire::Invite),
    /// Join a team, or as a member change the credential or the server's address
    Join {
        /// What `team invite` printed, or - to read it from standard input
        invitation: Option<String>,
        #[command(flatten)]
        access: Access,
    },
    /// Show the connection, the machines, what they share and what waits for them
    Status,
    /// Let the team see and message an agent
    Share(wire::Share),
    /// Hide an agent from the team again, and end its links to other machines
    Unshare(wire::Unshare),
    /// Take a machine out of the team; for the founder's machine
    Remove(wire::RemoveMachine),
    /// Leave the team, and delete this machine's key and credential
    Leave,
}

#[derive(Args)]
pub struct Access {
    /// The server, as tls://HOST:PORT
    #[arg(long)]
    url: Option<String>,
    /// A file that holds USER:PASSWORD or a token, or - for standard input [default: $SYNAPSE_TEAM_CREDENTIALS]
    #[arg(long, value_name = "FILE")]
    credentials: Option<PathBuf>,
    /// PEM certificates to trust instead of the system's
    #[arg(long, value_name = "FILE")]
    ca: Option<PathBuf>,
    /// What the team calls this machine [default: its host name]
    #[arg(long)]
    name: Option<String>,
}

impl Access {
    fn read(self, env: &Env) -> Result<wire::Access> {
        let credential = self.credentials.as_deref().map(text_of).transpose()?;
        Ok(wire::Access {
            credential: credential.or_else(|| env.var(CREDENTIAL_VARIABLE).map(str::to_owned)),
            ca: self.ca.as_deref().map(text_of).transpose()?,
            url: self.url,
            name: self.name,
        })
    }
}

/// The error leaves the path out, in case what was given for it is the secret itself.
fn text_of(path: &Path) -> Result<String> {
    let source: Box<dyn Read> = match path.to_str() {
        Some("-") => Box::new(io::stdin()),
        _ => Box::new(File::open(path).context("cannot open the file given to --credentials or --ca")?),
    };
    let text = io::read_to_string(source.take(MAX_INPUT_BYTES + 1)).context("cannot read the input as text")?;
    ensure!(text.len() as u64 <= MAX_INPUT_BYTES, "the input is over {} KiB", MAX_INPUT_BYTES >> 10);
    ensure!(!text.trim().is_empty(), "the input is empty. Standard input can carry only one thing");
    Ok(text.trim().to_owned())
}

impl Terminal {
    pub async fn team(mut self, command: TeamCommand, env: &Env) -> Result<()> {
        self.client = self.client.with_deadline(DEADLINE);
        match command {
            TeamCommand::Create(access) => self.report(wire::CreateTeam { access: access.read(env)? }).await,
            TeamCommand::Invite(call) => self.report(call).await,
            TeamCommand::Join { invitation, access } => {
                let invitation = match invitation.as_deref() {
                    Some("-") => Some(text_of(Path::new("-"))?),
                    _ => invitation,
                };
                self.report(wire::JoinTeam { invitation, access: access.read(env)? }).await
            }
            TeamCommand::Status => self.report(wire::TeamStatus {}).await,
            TeamCommand::Share(call) => self.report(call).await,
            TeamCommand::Unshare(call) => self.report(call).await,
            TeamCommand::Remove(call) => self.report(call).await,
            TeamCommand::Leave => self.report(wire::LeaveTeam {}).await,
        }
    }
}
