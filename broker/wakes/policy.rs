//! Whether a wake may happen: a pure function of the settings, what has been spent and the time.

use std::fmt;

use jiff::civil::Time;
use synapse_client::text::amount;

use super::QuietHours;
use crate::config::Config;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Spent {
    pub wakes: u64,
    pub tokens: u64,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Scope {
    /// Over its whole life. The others are over the last 24 hours.
    Chain,
    Link,
    Agent,
    All,
}

impl Scope {
    pub const EVERY: [Self; 4] = [Self::Chain, Self::Link, Self::Agent, Self::All];

    pub fn limit(self, config: &Config) -> Spent {
        let (wakes, tokens) = (&config.wakes, &config.tokens);
        let (wakes, tokens) = match self {
            Self::Chain => (wakes.per_chain, tokens.per_chain),
            Self::Link => (wakes.per_link, tokens.per_link),
            Self::Agent => (wakes.per_agent, tokens.per_agent),
            Self::All => (wakes.per_day, tokens.per_day),
        };
        Spent { wakes, tokens }
    }

    fn describe(self) -> (&'static str, &'static str) {
        match self {
            Self::Chain => ("a chain", "per_chain"),
            Self::Link => ("a link in 24 hours", "per_link"),
            Self::Agent => ("an agent in 24 hours", "per_agent"),
            Self::All => ("in all in 24 hours", "per_day"),
        }
    }
}

/// How things stand without the wake in question.
#[derive(Debug, Clone, Copy)]
pub struct Facts {
    /// The depth that it would have, from 1.
    pub depth: u32,
    /// By [`Scope`].
    pub spent: [Spent; 4],
    pub last_minute: u64,
    pub paused: bool,
    pub local_time: Time,
}

#[derive(Debug, PartialEq)]
pub enum Decision {
    Wake,
    /// The message stays due.
    Hold(Hold),
    /// The message becomes ordinary queued mail.
    Refuse(Limit),
}

#[derive(Debug, PartialEq)]
pub enum Hold {
    Paused,
    Quiet(QuietHours),
    Rate(usize),
}

#[derive(Debug, PartialEq)]
pub enum Limit {
    Depth(u32),
    Wakes(Scope, u64),
    Tokens(Scope, u64),
}

pub fn decide(config: &Config, facts: &Facts) -> Decision {
    let rate = config.wakes.per_minute.0;
    let too_many = |scope: Scope| {
        let limit = scope.limit(config).wakes;
        (facts.spent[scope as usize].wakes >= limit).then_some(Limit::Wakes(scope, limit))
    };
    // A hold comes before the daily limits, which may have made room by the time that it ends.
    let hold = hold_for_all(config, facts.paused, facts.local_time)
        .or((facts.last_minute >= rate as u64).then_some(Hold::Rate(rate)));
    let too_deep = (facts.depth > config.wakes.chain_depth).then_some(Limit::Depth(config.wakes.chain_depth));
    match (too_deep.or_else(|| too_many(Scope::Chain)), hold) {
        (Some(limit), _) => Decision::Refuse(limit),
        (None, Some(hold)) => Decision::Hold(hold),
        (None, None) => Scope::EVERY
            .into_iter()
            .find_map(too_many)
            .or_else(|| overspent(config, facts))
            .map_or(Decision::Wake, Decision::Refuse),
    }
}

pub fn hold_for_all(config: &Config, paused: bool, local_time: Time) -> Option<Hold> {
    paused.then_some(Hold::Paused).or(config.wakes.quiet_hours.filter(|hours| hours.cover(local_time)).map(Hold::Quiet))
}

/// The token budget that has been used up, if any.
pub fn overspent(config: &Config, facts: &Facts) -> Option<Limit> {
    Scope::EVERY.into_iter().find_map(|scope| {
        let limit = scope.limit(config).tokens;
        (facts.spent[scope as usize].tokens >= limit).then_some(Limit::Tokens(scope, limit))
    })
}

impl Hold {
    /// Completes "it is woken …".
    pub fn until(&self) -> String {
        match self {
            Self::Paused => "after `synapse resume`, since wakes are paused".into(),
            Self::Quiet(hours) => format!("when quiet hours end, at {}", hours.end()),
            Self::Rate(rate) => format!("within a minute, since the limit is {rate} wakes a minute"),
        }
    }
}

impl fmt::Display for Hold {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Paused => write!(f, "wakes are paused until `synapse resume`"),
            Self::Quiet(hours) => write!(f, "quiet hours last until {}", hours.end()),
            Self::Rate(rate) => write!(f, "the limit of {rate} wakes a minute is reached"),
        }
    }
}

impl Limit {
    pub fn remedy(&self) -> String {
        let (section, key) = match self {
            Self::Depth(_) => ("wakes", "chain_depth"),
            Self::Wakes(scope, _) => ("wakes", scope.describe().1),
            Self::Tokens(scope, _) => ("tokens", scope.describe().1),
        };
        let by_itself = match self {
            Self::Depth(_) | Self::Wakes(Scope::Chain, _) | Self::Tokens(Scope::Chain, _) => {
                "A prompt from the person starts a new chain"
            }
            _ => "It lifts as the day's wakes age out",
        };
        format!("{by_itself}, or the person can raise {key} under [{section}] in config.toml")
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Depth(limit) => write!(f, "the chain depth limit of {limit} is reached"),
            Self::Wakes(scope, limit) => write!(f, "the limit of {limit} wakes {} is reached", scope.describe().0),
            Self::Tokens(scope, limit) => {
                write!(f, "the budget of {} tokens {} is spent", amount(*limit), scope.describe().0)
            }
        }
    }
}
