use serde::{Deserialize, Serialize};

use super::{Agent, Done, calls};

calls! {
    "broker/status": BrokerStatus => Broker,
    "broker/stop": StopBroker => Done,
    "token/rotate": RotateToken => Done,
    "diagnose": Diagnose => Diagnosis,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Health {
    pub url: String,
    pub pid: u32,
    pub version: semver::Version,
    pub uptime_seconds: u64,
    /// What is wrong with a broker that still runs, each with its fix.
    pub problems: Vec<String>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct BrokerStatus {}

#[derive(Debug, Serialize, Deserialize)]
pub struct Broker {
    #[serde(flatten)]
    pub health: Health,
    pub agents: Vec<Agent>,
}

/// Every version must keep taking this request: it is how a newer program replaces an older broker.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct StopBroker {
    /// The caller is about to start this version, so open streams should come back.
    #[serde(default)]
    pub successor: Option<semver::Version>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct RotateToken {}

/// Asks for the faults that only the broker can see.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Diagnose {}

#[derive(Debug, Serialize, Deserialize)]
pub struct Diagnosis {
    pub broker: Health,
    /// About live sessions, each with its fix.
    pub problems: Vec<String>,
}
