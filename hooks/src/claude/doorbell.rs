//! Waking Claude Code: its inbox socket, which takes posts from the session's own children, and channels.

use std::fs;
use std::io::Write;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde_json::{Value, json};
use synapse_client::wire::{Pushed, wake_notice, wake_ticket};
use synapse_client::{Doorbell, Env};

use super::Claude;
use crate::host::Host;

/// Wrapped like this, a post is one line in the terminal rather than a page of preamble.
const OPEN: &str = "<cross-session-message from-name=\"synapse\">";
const CLOSE: &str = "</cross-session-message>";

const MANAGED_SETTINGS: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode/managed-settings.json"
} else {
    "/etc/claude-code/managed-settings.json"
};

pub struct Socket {
    path: PathBuf,
    env: Env,
}

impl Socket {
    pub fn of(env: &Env) -> Option<Self> {
        Some(Self { path: env.var_os("CLAUDE_CODE_MESSAGING_SOCKET")?.into(), env: env.clone() })
    }

    fn check_allowed(&self) -> Result<()> {
        barred(&self.env).map_or(Ok(()), |why| bail!(why))
    }
}

impl Doorbell for Socket {
    fn host(&self) -> &'static str {
        Claude.id()
    }

    fn ring(&self, ticket: &str) -> Result<()> {
        self.check_allowed()?;
        let auth = json!({"type": "auth", "token": self.env.var("CLAUDE_CODE_MESSAGING_TOKEN")});
        let content = format!("{OPEN}\n{}\n{CLOSE}", wake_notice(ticket));
        let post = json!({"type": "user", "message": {"role": "user", "content": content}});
        let mut socket = UnixStream::connect(&self.path).context("cannot reach the session's inbox socket")?;
        socket.set_write_timeout(Some(Duration::from_secs(1)))?;
        socket.write_all(format!("{auth}\n{post}\n").as_bytes()).context("cannot write to the session's inbox socket")
    }

    fn notification(&self, ticket: &str, mail: &Pushed) -> Result<(&'static str, Value)> {
        self.check_allowed()?;
        let meta = json!({"from": mail.from, "sent_at": mail.sent_at, "wake": ticket});
        Ok((
            "notifications/claude/channel",
            json!({"content": format!("{}\n{}", wake_notice(ticket), mail.text), "meta": meta}),
        ))
    }
}

/// The ticket in a prompt that came over the socket or a channel: the notice is the first line inside the tag.
pub fn ticket(prompt: &str) -> Option<&str> {
    let prompt = prompt.trim_start();
    let wrapped = prompt.starts_with("<cross-session-message") || prompt.starts_with("<channel");
    let inside = if wrapped { prompt.split_once('>')?.1 } else { prompt };
    let (first, rest) = inside.trim_start().split_once('\n')?;
    wake_ticket(first).filter(|_| wrapped || rest.starts_with(synapse_client::frame::PREAMBLE))
}

/// The user's setting, if it is to hold or refuse what other sessions send.
pub fn barred(env: &Env) -> Option<String> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Settings {
        cross_session_inbound: Option<String>,
    }
    let project = env.var_os("CLAUDE_PROJECT_DIR").map(|folder| PathBuf::from(folder).join(".claude"));
    let in_project =
        project.iter().flat_map(|folder| [folder.join("settings.local.json"), folder.join("settings.json")]);
    let files = [MANAGED_SETTINGS.into(), Claude.root(env).1.join("settings.json")].into_iter().chain(in_project);
    // Any of them can bar wakes, so that a checked-in file never overrules the user.
    files
        .filter_map(|path| fs::read_to_string(path).ok().filter(|text| text.contains("crossSessionInbound")))
        .filter_map(|text| {
            jsonc_parser::parse_to_serde_value::<Settings>(text.trim_start_matches('\u{feff}'), &Default::default())
                .ok()
        })
        .filter_map(|settings| settings.cross_session_inbound)
        .find(|setting| matches!(setting.as_str(), "hold" | "refuse"))
        .map(|setting| format!("its user set crossSessionInbound to \"{setting}\""))
}
