//! `config.toml`. A file with any fault in it is never half applied.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Serialize};
use synapse_client::gates::Rule;
use synapse_client::wire::MAX_MESSAGE_BYTES;

use crate::state::Ms;
use crate::wakes::QuietHours;

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub mail: Mail,
    pub context: ContextSharing,
    pub discovery: Discovery,
    pub wakes: Wakes,
    pub tokens: Tokens,
    pub gates: Gates,
    pub history: History,
}

macro_rules! section {
    ($name:ident { $($key:ident: $kind:ty = $default:expr),* $(,)? }) => {
        #[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct $name {
            $(pub $key: $kind,)*
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $($key: $default,)* }
            }
        }
    };
}

section!(Mail {
    max_bytes: Within<1, MAX_MESSAGE_BYTES> = Within(102_400),
    max_unread: Within<1, 1_000_000> = Within(100),
});

section!(ContextSharing {
    budget: Within<0, 1_000_000> = Within(8_000),
});

section!(Discovery { scan: bool = true });

section!(Wakes {
    chain_depth: u32 = 12,
    per_chain: u64 = 24,
    per_minute: Within<1, 1_000_000> = Within(6),
    per_link: u64 = 60,
    per_agent: u64 = 100,
    per_day: u64 = 300,
    settle_seconds: Seconds = Seconds(2.0),
    commit_seconds: Seconds = Seconds(8.0),
    quiet_hours: Option<QuietHours> = None,
    self_subscribe: bool = true,
});

section!(Tokens {
    per_chain: u64 = 2_000_000,
    per_link: u64 = 4_000_000,
    per_agent: u64 = 6_000_000,
    per_day: u64 = 10_000_000,
});

section!(Gates {
    always: bool = false,
    rules: Vec<Rule> = Vec::new(),
});

section!(History { days: Days = Days(90) });

/// 0 is for ever. Budgets are sums over the last day, so a history must be longer than that.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "u16")]
pub struct Days(u16);

impl Days {
    pub fn kept(self) -> Option<i64> {
        (self.0 > 0).then_some(self.0.into())
    }
}

impl TryFrom<u16> for Days {
    type Error = &'static str;

    fn try_from(days: u16) -> Result<Self, Self::Error> {
        if days == 1 { Err("keep at least 2 days, or 0 for all") } else { Ok(Self(days)) }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "i64")]
pub struct Within<const MIN: usize, const MAX: usize>(pub usize);

impl<const MIN: usize, const MAX: usize> TryFrom<i64> for Within<MIN, MAX> {
    type Error = String;

    fn try_from(value: i64) -> Result<Self, String> {
        let allowed = usize::try_from(value).ok().filter(|value| (MIN..=MAX).contains(value));
        allowed.map(Self).ok_or_else(|| format!("{value} is not between {MIN} and {MAX}"))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "f64")]
pub struct Seconds(pub f64);

impl Seconds {
    pub fn ms(self) -> Ms {
        (self.0 * 1e3) as Ms
    }
}

impl TryFrom<f64> for Seconds {
    type Error = String;

    fn try_from(value: f64) -> Result<Self, String> {
        (0.0..=3_600.0)
            .contains(&value)
            .then_some(Self(value))
            .ok_or_else(|| format!("{value} is not between 0 and 3600"))
    }
}

impl Config {
    pub fn parse(text: &str) -> Result<Self> {
        toml_edit::de::from_str(text).map_err(|error| {
            let line =
                error.span().map_or(1, |span| text.bytes().take(span.start).filter(|&byte| byte == b'\n').count() + 1);
            anyhow!("line {line} (`{}`): {}", text.lines().nth(line - 1).unwrap_or_default().trim(), error.message())
        })
    }
}

pub struct ConfigFile {
    path: PathBuf,
    /// Identifies the contents that were last read, good or bad.
    seen: Option<(u64, u64, i64, i64)>,
    fault: Option<String>,
}

impl ConfigFile {
    pub fn open(path: PathBuf) -> Result<(Self, Config)> {
        let mut file = Self { path, seen: None, fault: None };
        file.seen = file.stamp();
        let config = file.read()?;
        Ok((file, config))
    }

    /// The new settings, if the file has changed and is good.
    pub fn reload(&mut self) -> Option<Config> {
        let stamp = self.stamp();
        if std::mem::replace(&mut self.seen, stamp) == stamp {
            return None;
        }
        let config = self.read();
        self.fault = config.as_ref().err().map(|error| format!("{error:#}"));
        config.ok()
    }

    pub fn problem(&self) -> Option<String> {
        self.fault.as_ref().map(|fault| format!("{fault}. The settings from before that edit stay in force"))
    }

    fn stamp(&self) -> Option<(u64, u64, i64, i64)> {
        fs::metadata(&self.path).ok().map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
    }

    fn read(&self) -> Result<Config> {
        match fs::read_to_string(&self.path) {
            // A link that leads nowhere is a configuration that has gone missing, not the absence of one.
            Err(error) if error.kind() == ErrorKind::NotFound && !self.path.is_symlink() => Ok(Config::default()),
            text => text.map_err(Into::into).and_then(|text| Config::parse(&text)),
        }
        .with_context(|| format!("fix {}", self.path.display()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fault_is_reported_with_its_line() {
        for (text, expected) in [
            ("[mail]\n\nmax_unraed = 5", "line 3 (`max_unraed = 5`): unknown field `max_unraed`"),
            ("# limits\n[wake]", "line 2 (`[wake]`): unknown field `wake`"),
            ("[mail]\r\nmax_bytes = 0\r\n", "line 2 (`max_bytes = 0`): 0 is not between 1 and 1048576"),
            ("[wakes]\nper_day = -1", "line 2 (`per_day = -1`)"),
            ("[wakes]\nper_day = \"9\"", "line 2 (`per_day = \"9\"`)"),
            ("[wakes]\nsettle_seconds = nan", "line 2"),
            ("[wakes]\nquiet_hours = \"22-7\"", "line 2"),
            ("[mail\n", "line 1"),
        ] {
            let error = Config::parse(text).unwrap_err().to_string();
            assert!(error.starts_with(expected), "{error}");
        }
    }

    #[test]
    fn a_file_saved_on_windows_reads_the_same() {
        let config = Config::parse("\u{feff}[wakes]\r\nsettle_seconds = 1 # short\r\n").unwrap();
        assert_eq!(config.wakes, Wakes { settle_seconds: Seconds(1.0), ..Wakes::default() });
    }
}
