//! What the canvas needs beyond the verbs that it shares with the CLI. `static/wire.js` mirrors these.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Agent, Approval, Collision, Done, Kind, calls};

calls! {
    "ui": Ui => Invitation,
    "canvas/snapshot": TakeSnapshot => Snapshot,
    "canvas/place": PlaceAgents => Done,
    "canvas/limits": SetLimits => Done,
    "canvas/markdown": Markdown => Rendered,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Ui {
    /// For a caller that may not have a code, the broker is to open the browser itself.
    pub open: bool,
    /// The caller's variables that say which screen to open it on.
    pub desktop: BTreeMap<String, String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Invitation {
    pub url: String,
    /// `url` carries a one-time code. Only the operator gets one.
    pub admits: bool,
    pub opened: bool,
    /// Why no browser opened.
    pub problem: Option<String>,
}

/// The body of `POST /v1/canvas/enter`, where the code stands in for a token.
#[derive(Debug, Serialize, Deserialize)]
pub struct Enter {
    pub code: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Entered {
    pub credential: String,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct TakeSnapshot {}

#[derive(Debug, Serialize, Deserialize)]
pub struct Snapshot {
    pub agents: Vec<Node>,
    pub links: Vec<Arrow>,
    pub frames: Vec<Frame>,
    pub approvals: Vec<Approval>,
    pub contested: Vec<Collision>,
    pub paused: bool,
    /// Why no wake happens at the moment.
    pub held: Option<String>,
    /// The settings that can be edited, by their names in `config.toml`, such as `wakes.per_day`.
    pub limits: Limits,
    /// The last 24 hours, oldest first.
    pub hours: Vec<Hour>,
    /// Messages and notices that wait for the operator.
    pub unread: u32,
    /// The kinds that a subscription can have.
    pub kinds: Vec<Kind>,
    /// What each host is called in full.
    pub hosts: BTreeMap<String, String>,
    pub user_home: String,
    pub problems: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Node {
    #[serde(flatten)]
    pub agent: Agent,
    /// The key of its frame.
    pub frame: String,
    /// `None` until a page has given it one.
    pub place: Option<Place>,
    /// How many claims it holds.
    pub claims: u32,
    pub spent: Spend,
}

/// A link. Its ends are agents' ids.
#[derive(Debug, Serialize, Deserialize)]
pub struct Arrow {
    pub from: String,
    pub to: String,
    pub on: Vec<Kind>,
    pub paths: Vec<String>,
    pub spent: Spend,
    /// A wake over it is under way.
    pub live: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Frame {
    pub key: String,
    pub label: String,
    pub shading: u8,
}

/// Over the last 24 hours, unless it is an [`Hour`]'s.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Spend {
    pub wakes: u64,
    pub tokens: u64,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Hour {
    pub from: Timestamp,
    #[serde(flatten)]
    pub spent: Spend,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub x: i32,
    pub y: i32,
}

/// By agent id.
pub type Places = BTreeMap<String, Place>;

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PlaceAgents {
    pub places: Places,
    /// A page's name for itself, by which it knows its own moves when they come back as events.
    #[serde(default)]
    pub by: Option<String>,
}

/// `null` is a setting that is absent, and so has its default.
pub type Limits = BTreeMap<String, serde_json::Value>;

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SetLimits {
    /// Only those that are to change.
    pub limits: Limits,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Markdown {
    pub texts: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Rendered {
    /// One for each text. It can run nothing and load nothing.
    pub html: Vec<String>,
}
