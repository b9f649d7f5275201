use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Done, calls, words};

calls! {
    "team-create": CreateTeam => Done,
    "team-invite": Invite => TeamInvitation,
    "team-join": JoinTeam => Done,
    "team-status": TeamStatus => Team,
    "team-share": Share => Done,
    "team-unshare": Unshare => Done,
    "team-remove": RemoveMachine => Done,
    "team-leave": LeaveTeam => Done,
}

/// How this machine reaches the server, and what it is called. It has no `Debug`, which would print the credential.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Access {
    pub url: Option<String>,
    /// `USER:PASSWORD`, or a token.
    pub credential: Option<String>,
    /// PEM certificates to trust instead of the system's.
    pub ca: Option<String>,
    pub name: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct CreateTeam {
    pub access: Access,
}

#[derive(Debug, Serialize, Deserialize, clap::Args)]
pub struct Invite {
    /// How long it lasts, such as 30m, 48h or 7d
    #[arg(long, value_name = "SPAN", default_value = "24h")]
    pub expires: String,
}

#[derive(Serialize, Deserialize)]
pub struct TeamInvitation {
    pub invitation: String,
    pub expires_at: Timestamp,
}

#[derive(Serialize, Deserialize)]
pub struct JoinTeam {
    /// A member needs none to change its access.
    pub invitation: Option<String>,
    pub access: Access,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct TeamStatus {}

words! {
    Membership {
        None = "none",
        /// The founder's machine has not answered the invitation yet.
        Joining = "joining",
        Member = "member",
        Ended = "ended",
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Team {
    pub membership: Membership,
    /// This machine's.
    pub name: Option<String>,
    pub url: Option<String>,
    pub connected: bool,
    /// Why it is not connected, or no longer a member.
    pub problem: Option<String>,
    /// This machine first.
    pub machines: Vec<Machine>,
    /// Payloads that failed a check since the broker started. Its log says why.
    pub dropped: u64,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Machine {
    pub name: String,
    /// Its public key.
    pub key: String,
    pub founder: bool,
    pub online: bool,
    /// The agents that it shares.
    pub agents: Vec<String>,
    /// Messages for it that the server doesn't have yet.
    pub waiting_for_server: u32,
    /// Messages that the server has, and that it has not confirmed.
    pub waiting_for_machine: u32,
}

words! {
    /// What holds up a message to another machine.
    Transit {
        Server = "waiting for the server",
        Machine = "waiting for that machine",
    }
}

#[derive(Debug, Serialize, Deserialize, clap::Args)]
pub struct Share {
    pub agent: String,
}

#[derive(Debug, Serialize, Deserialize, clap::Args)]
pub struct Unshare {
    pub agent: String,
}

#[derive(Debug, Serialize, Deserialize, clap::Args)]
pub struct RemoveMachine {
    pub machine: String,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct LeaveTeam {}
