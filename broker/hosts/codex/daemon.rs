//! Read-only questions to the daemon's control socket: JSON-RPC over a WebSocket.
//! It alone knows the folder of a thread that has had no prompt, and whether our hooks are trusted.

use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use serde_json::{Value, json};
use tungstenite::{Message, WebSocket};

use super::threads::{SIDE_CHAT, Thread};

const TIMEOUT: Duration = Duration::from_millis(700);
/// Notifications that may come before an answer.
const MAX_SKIPPED: usize = 200;
/// Without all of these a wake would be neither confirmed nor gated.
const NEEDED_HOOKS: [&str; 3] = ["userPromptSubmit", "preToolUse", "stop"];

pub struct Daemon {
    socket: WebSocket<UnixStream>,
    requests: u32,
}

impl Daemon {
    pub fn connect(root: &Path) -> Result<Self> {
        // The link's own path may be too long for a socket address.
        let stream = UnixStream::connect(root.join("app-server-control/app-server-control.sock").canonicalize()?)?;
        stream.set_read_timeout(Some(TIMEOUT))?;
        stream.set_write_timeout(Some(TIMEOUT))?;
        let (socket, _) = tungstenite::client("ws://localhost/", stream).map_err(|error| anyhow!("{error}"))?;
        let mut daemon = Self { socket, requests: 0 };
        daemon.call("initialize", json!({"clientInfo": {"name": "synapse", "version": env!("CARGO_PKG_VERSION")}}))?;
        daemon.socket.send(Message::text(json!({"method": "initialized"}).to_string()))?;
        Ok(daemon)
    }

    pub fn thread(&mut self, id: &str) -> Result<Thread> {
        let thread = &self.call("thread/read", json!({"threadId": id}))?["thread"];
        Ok(Thread {
            folder: thread["cwd"].as_str().map(str::to_owned),
            transcript: thread["path"].as_str().map(str::to_owned),
            own: thread["ephemeral"] != true
                && thread["threadSource"] != SIDE_CHAT
                && thread["parentThreadId"].is_null()
                && !thread["source"].is_object(),
        })
    }

    pub fn runs_our_hooks(&mut self, id: &str) -> Result<bool> {
        let listed = self.call("hooks/list", json!({"threadId": id}))?;
        let hooks = listed["data"][0]["hooks"].as_array().context("no hooks are listed")?;
        let ours = |hook: &&Value| {
            hook["command"]
                .as_str()
                .is_some_and(|command| command.contains("synapse") && command.ends_with(" hook codex"))
        };
        let running = |hook: &&Value| {
            hook["enabled"] == true && (hook["trustStatus"] == "trusted" || hook["trustStatus"] == "managed")
        };
        Ok(NEEDED_HOOKS
            .iter()
            .all(|event| hooks.iter().filter(ours).filter(running).any(|hook| hook["eventName"] == *event)))
    }

    fn call(&mut self, method: &str, params: Value) -> Result<Value> {
        self.requests += 1;
        self.socket
            .send(Message::text(json!({"id": self.requests, "method": method, "params": params}).to_string()))?;
        for _ in 0..MAX_SKIPPED {
            let Message::Text(text) = self.socket.read()? else { continue };
            let mut message: Value = serde_json::from_str(&text)?;
            if message["id"] == self.requests && message["method"].is_null() {
                return message.get_mut("result").map(Value::take).with_context(|| format!("{method}: {text}"));
            }
        }
        Err(anyhow!("{method} got no answer"))
    }
}
