//! The copy of Synapse that hosts run.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;
use synapse_client::Home;

use super::ledger::Ledger;

pub struct Program {
    pub path: String,
    /// The path as one word of a shell command.
    pub quoted: String,
    /// Where it was before the home moved.
    former: BTreeSet<String>,
}

impl Program {
    pub(super) fn new(home: &Home, ledger: &Ledger) -> Result<Self> {
        let binary = home.binary();
        let unfit = || format!("a host's config cannot name {}; set SYNAPSE_HOME to a UTF-8 path", binary.display());
        let path = binary.to_str().with_context(unfit)?;
        let quoted = shlex::try_quote(path).with_context(unfit)?.into_owned();
        Ok(Self { path: path.to_owned(), quoted, former: ledger.programs.clone() })
    }

    /// Whether some setup put `path` there. The name alone proves nothing: other products are called `synapse` too.
    pub fn is(&self, path: &str) -> bool {
        let in_a_home = |root: &str| root.ends_with("/.synapse") || Home::at(root.into()).binary_version().is_some();
        path == self.path || self.former.contains(path) || path.strip_suffix("/bin/synapse").is_some_and(in_a_home)
    }

    /// A hook's shell command, for hosts that take a failure, such as a missing program, for a refusal.
    pub fn harmless_hook(&self, host: &str, event: &str) -> String {
        format!("{} hook {host} {event} || true", self.quoted)
    }

    /// The command line of an MCP server entry with `command` and `args`, if it is Synapse's.
    pub fn server(&self, entry: &Value) -> Option<Vec<String>> {
        let command = entry["command"].as_str().filter(|command| self.is(command))?;
        let args = entry["args"].as_array().into_iter().flatten().filter_map(Value::as_str);
        Some([command].into_iter().chain(args).map(str::to_owned).collect())
    }
}

/// Whether the home lacks `exe`, and holds nothing newer.
pub(super) fn outdated(home: &Home, exe: &Path) -> bool {
    let binary = home.binary();
    match home.binary_version().filter(|_| binary.is_file()) {
        // Two builds may share a version. An unreadable one counts as different, and copying reports why.
        Some(version) if version == synapse_client::version() => {
            !matches!((fs::read(exe), fs::read(binary)), (Ok(new), Ok(old)) if new == old)
        }
        Some(version) => version < synapse_client::version(),
        None => true,
    }
}
