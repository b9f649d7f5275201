use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Budget, Done, Health, calls, words};

calls! {
    "peers": Peers => Roster,
    "status": Status => Standing,
    "rename": Rename => Renamed,
    "unregister": Unregister => Done,
    "create-agent": CreateAgent => Created,
}

words! {
    #[derive(Default)]
    State {
        Working = "working",
        #[default]
        Idle = "idle",
        Waiting = "waiting",
        Offline = "offline",
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Agent {
    /// Lasts through renames, and includes the machine's id.
    pub id: String,
    pub name: String,
    /// The team's machine that it is on, if that is not this one. Its name then ends in `@` and this.
    pub machine: Option<String>,
    /// `None` for a script, and for a created agent that was never opened.
    pub host: Option<String>,
    /// The workspace manager in whose terminal its host runs.
    pub label: Option<String>,
    pub state: State,
    pub folder: Option<String>,
    /// The main repository's folder, or the agent's own folder outside git.
    pub project: Option<String>,
    pub branch: Option<String>,
    /// The current tool or file.
    pub doing: Option<String>,
    pub reach: Reach,
    pub unread: u32,
    pub description: Option<String>,
    /// The agents that are linked into this one.
    pub reads: Vec<String>,
    /// The agents that this one is linked into.
    pub shares: Vec<String>,
}

words! {
    /// How mail gets to an agent: by waking it, through its hooks, when it checks its inbox, or once it is back.
    Reach {
        Wake = "wake",
        Hooks = "hooks",
        Inbox = "inbox",
        Later = "later",
    }
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(deny_unknown_fields)]
pub struct Peers {
    /// Include every offline agent
    #[arg(long)]
    #[serde(default)]
    pub all: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Roster {
    pub you: Option<String>,
    pub agents: Vec<Agent>,
    /// How many offline agents were left out.
    pub hidden: usize,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Status {}

#[derive(Debug, Serialize, Deserialize)]
pub struct Standing {
    /// `None` when the caller can't be identified; `note` then says why.
    pub name: Option<String>,
    pub note: Option<String>,
    pub agent: Option<Agent>,
    pub unread: u32,
    pub unread_from: Vec<String>,
    pub notices: u32,
    /// Gated actions wait for a person.
    pub armed: bool,
    pub approvals: u32,
    /// Why no wake happens at the moment.
    pub held: Option<String>,
    /// The caller's own, or for the operator everyone's.
    pub subscriptions: Vec<Subscription>,
    pub budgets: Vec<Budget>,
    pub broker: Health,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Subscription {
    pub agent: String,
    pub from: String,
    pub on: Vec<super::Kind>,
    pub paths: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rename {
    /// The operator names the agent; an agent renames only itself.
    #[schemars(skip)]
    pub agent: Option<String>,
    /// Empty restores the generated name
    pub name: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Renamed {
    pub was: String,
    pub name: String,
    /// An offline agent had the name, and the two are now one.
    pub adopted: bool,
    pub unread: u32,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(deny_unknown_fields)]
pub struct Unregister {
    /// The agent, if you are the operator
    #[schemars(skip)]
    pub agent: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(deny_unknown_fields)]
pub struct CreateAgent {
    pub name: String,
    /// What the agent is for
    pub description: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Created {
    pub name: String,
    pub folder: String,
    pub wrote: Vec<String>,
    /// Files that were there already, and are unchanged.
    pub kept: Vec<String>,
    /// Shell commands that open the agent, one for each host.
    pub open: Vec<String>,
}
