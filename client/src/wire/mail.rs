use std::time::Duration;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Call, Done, Health, MessageId, ThreadId, Transit, calls, words};

/// The most that `[mail] max_bytes` can be raised to.
pub const MAX_MESSAGE_BYTES: usize = 1 << 20;

/// The size of one part of a long message: small enough that no host cuts a tool result holding it.
pub const PART_BYTES: usize = 8_000;

calls! {
    "send": Send => Sent,
    "reply": Reply => Sent,
    "confirm": Confirm => Done,
    "threads": Threads => ThreadList,
    "search": Search => Found,
}

words! {
    #[derive(Default)]
    Intent {
        #[default]
        Inform = "inform",
        Ask = "ask",
        Warn = "warn",
        Request = "request",
    }
}

impl Intent {
    pub fn wants_answer(self) -> bool {
        matches!(self, Self::Ask | Self::Request)
    }
}

words! {
    #[derive(Default)]
    Priority {
        P0 = "P0",
        #[default]
        P1 = "P1",
        P2 = "P2",
    }
}

words! {
    Delivery {
        /// The recipient's machine did not take it.
        Refused = "refused",
        Queued = "queued",
        Delivered = "delivered",
        Answered = "answered",
    }
}

/// What `send` and `reply` have in common.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct Letter {
    #[arg(allow_hyphen_values = true, help = "The message, or - to read it from standard input")]
    pub text: String,
    /// ask and request expect a reply
    #[arg(long, default_value_t, ignore_case = true)]
    #[serde(default)]
    pub intent: Intent,
    /// P0 is delivered first
    #[arg(long, default_value_t, ignore_case = true)]
    #[serde(default)]
    pub priority: Priority,
    /// Files that this is about, as PATH or PATH:LINES
    #[arg(long = "ref", value_name = "PATH[:LINES]")]
    #[serde(default, rename = "ref", alias = "refs", deserialize_with = "one_or_many")]
    pub refs: Vec<String>,
    /// Start a turn for me when the answer comes
    #[arg(long)]
    #[serde(default)]
    pub wake_on_reply: bool,
    /// Sending again under the same id stores nothing new.
    #[arg(skip)]
    #[schemars(skip)]
    pub request_id: Option<String>,
}

/// Begins with the time, so that the broker's index of these ids grows only at its end.
pub fn request_id() -> String {
    format!("{:011x}{:016x}", Timestamp::now().as_millisecond(), rand::random::<u64>())
}

/// Models pass a bare value for a list of one as often as not.
pub(super) fn one_or_many<'de, D: serde::Deserializer<'de>, T: serde::de::DeserializeOwned>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
    use serde_json::Value;
    let values = match Value::deserialize(deserializer)? {
        Value::Array(values) => values,
        Value::Null => Vec::new(),
        value => vec![value],
    };
    values.into_iter().map(serde_json::from_value).collect::<Result<_, _>>().map_err(serde::de::Error::custom)
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct Send {
    /// A name, several as a,b, @project or @all
    pub to: String,
    #[command(flatten)]
    #[serde(flatten)]
    pub letter: Letter,
    /// Continue this thread
    #[arg(long, value_name = "ID", conflicts_with = "new_thread")]
    pub thread: Option<ThreadId>,
    /// Don't take this as the answer to an open question
    #[arg(long)]
    #[serde(default)]
    pub new_thread: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct Reply {
    /// The id of the message to answer, such as m12
    pub message: MessageId,
    #[command(flatten)]
    #[serde(flatten)]
    pub letter: Letter,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Sent {
    pub message: MessageId,
    pub thread: ThreadId,
    /// The open question that this message answered.
    pub answers: Option<MessageId>,
    pub receipts: Vec<Receipt>,
    /// Group members that were passed over, and anything else that the sender should know.
    pub notes: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Receipt {
    pub to: String,
    pub state: Delivery,
    /// When the recipient will see the message.
    pub outlook: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Message {
    pub id: MessageId,
    pub thread: ThreadId,
    pub from: String,
    pub to: Vec<Recipient>,
    pub intent: Intent,
    pub priority: Priority,
    pub text: String,
    pub refs: Vec<Ref>,
    pub reply_to: Option<MessageId>,
    pub sent_at: Timestamp,
    /// An earlier delivery was never confirmed, so the reader may have seen this before.
    pub repeat: bool,
    /// It was not written to the reader, but came with this agent's handoff.
    pub passed_by: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Recipient {
    pub name: String,
    pub state: Delivery,
    /// Until the recipient's machine, if it is another, has confirmed the message.
    pub transit: Option<Transit>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Ref {
    pub path: String,
    pub lines: Option<String>,
    pub repository: Option<String>,
    pub worktree: Option<String>,
    pub missing: bool,
    /// The path is in a checkout other than the reader's.
    pub other_checkout: bool,
    /// For a ref from another machine: where its repository was cloned from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<String>,
    /// That machine, unless a checkout has been found here. The path is then as it was given there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub machine: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(deny_unknown_fields)]
pub struct Inbox {
    /// Read this one message, even if it was delivered before
    #[arg(conflicts_with_all = ["all", "wait"])]
    pub message: Option<MessageId>,
    /// Read only this part of a long message, from 1
    #[arg(long, requires = "message")]
    pub part: Option<usize>,
    /// Also show the latest mail that was delivered before
    #[arg(long)]
    #[serde(default)]
    pub all: bool,
    /// Wait this long for mail; for scripts outside any host
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    #[schemars(skip)]
    pub wait: Option<f64>,
}

fn seconds(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|seconds| *seconds >= 0.0).ok_or("give a number of seconds, 0 or more")
}

impl Call for Inbox {
    const VERB: &'static str = "inbox";
    type Reply = Mail;

    fn patience(&self) -> Duration {
        const A_YEAR: f64 = 365.0 * 86_400.0;
        Duration::try_from_secs_f64(self.wait.unwrap_or_default().clamp(0.0, A_YEAR)).unwrap_or_default()
    }

    fn lease(reply: &Mail) -> Option<Lease> {
        reply.lease.clone()
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Mail {
    pub name: String,
    pub messages: Vec<Message>,
    /// Synapse's own remarks: a peer left, a link appeared, a limit was hit.
    pub notices: Vec<String>,
    /// With `part`: which one this is, and how many there are.
    pub part: Option<(usize, usize)>,
    /// Unread messages that are not in this reply.
    pub more: u32,
    pub lease: Option<Lease>,
    pub broker: Health,
}

/// Stands for what a reader was handed. Until it is confirmed, all of that counts as unread.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lease(pub String);

#[derive(Debug, Serialize, Deserialize)]
pub struct Confirm {
    pub lease: Lease,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(deny_unknown_fields)]
pub struct Threads {
    /// Show this thread's messages, such as t12
    #[serde(alias = "thread")]
    pub id: Option<ThreadId>,
    /// Only this agent's threads, if you are the operator
    #[arg(long)]
    #[schemars(skip)]
    pub agent: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ThreadList {
    /// Newest first.
    pub threads: Vec<Thread>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Thread {
    pub id: ThreadId,
    pub subject: String,
    pub members: Vec<String>,
    pub count: u32,
    pub last_at: Timestamp,
    /// Of the latest message.
    pub state: Delivery,
    pub open: Vec<Question>,
    /// The latest messages, oldest first; filled when one thread was asked for.
    pub messages: Vec<Message>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Question {
    pub message: MessageId,
    pub from: String,
    pub to: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Search {
    /// All of them must occur
    pub words: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Found {
    /// Newest first, with `text` cut to the place that matched.
    pub messages: Vec<Message>,
    pub more: bool,
}
