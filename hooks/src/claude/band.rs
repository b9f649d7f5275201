//! `synapse band`: what the mod in `band/` is to draw, as JSON lines, for as long as its session lives.

use std::ops::ControlFlow;
use std::os::unix::process::parent_id;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;
use synapse_client::text::{self, count};
use synapse_client::wire::{Event, Intent, Standing, Status, What};
use synapse_client::{Client, Env, cli};
use tokio::time::sleep;

use super::Claude;
use crate::AllHosts;
use crate::host::blank_mark;

/// Before asking again which agent the session is.
const RETRY: Duration = Duration::from_secs(1);
/// A host that is killed leaves its children running.
const ORPHAN_CHECK: Duration = Duration::from_secs(5);
const NAMES_SHOWN: usize = 3;
const LONGEST_LINE: usize = 400;

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Update<'a> {
    Band(&'a str),
    Toast(&'a str),
}

#[derive(Default)]
struct Screen {
    band: String,
    /// The two directions of one link are two events with the same time.
    last_toast: Option<(Timestamp, String)>,
}

pub async fn run(env: &Env) -> Result<()> {
    let mut client = Client::new(env, &AllHosts)?.as_agent();
    // With no session id to go stale, the broker goes by the process, which `/clear` keeps.
    client.caller.marks = vec![blank_mark(&Claude, env)];
    let host = parent_id();
    let orphaned = async {
        while parent_id() == host {
            sleep(ORPHAN_CHECK).await;
        }
    };
    tokio::select! {
        failure = follow(&client) => failure,
        () = orphaned => Ok(()),
    }
}

async fn follow(client: &Client) -> Result<()> {
    let asking = client.clone().without_starting();
    let mut screen = Screen::default();
    loop {
        let mut printed = Ok(());
        let each = async |json: String| {
            // A newer broker may have events that this version doesn't know.
            let Ok(event) = serde_json::from_str::<Event>(&json) else { return ControlFlow::Continue(()) };
            match event.what {
                // After `/resume` the session may be another agent, whose events are on another stream.
                What::Offline { .. } => return ControlFlow::Break(()),
                What::State { doing: Some(_), .. } | What::Wake { .. } | What::Notice { .. } => {}
                // A broker that is going away is followed by a new stream, whose first event asks again.
                _ => {
                    if let Ok(standing) = asking.call(&Status {}).await {
                        printed = screen.show(&event, &standing);
                    }
                }
            }
            if printed.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        // A refusal means that the session has no agent at the moment.
        client.follow("events", None, each).await.ok();
        printed?;
        screen.set_band(String::new())?;
        sleep(RETRY).await;
    }
}

impl Screen {
    fn show(&mut self, event: &Event, standing: &Standing) -> Result<()> {
        let toast = standing.name.as_ref().and_then(|name| toast(&event.what, name)).map(|text| (event.at, text));
        if let Some((_, text)) = toast.as_ref().filter(|_| toast != self.last_toast) {
            print(&Update::Toast(&text::line(text, LONGEST_LINE)))?;
            self.last_toast = toast;
        }
        self.set_band(band(standing))
    }

    fn set_band(&mut self, band: String) -> Result<()> {
        if band != self.band {
            print(&Update::Band(&band))?;
            self.band = band;
        }
        Ok(())
    }
}

fn print(update: &Update) -> Result<()> {
    Ok(cli::print(&(serde_json::to_string(update)? + "\n"))?)
}

/// Mail comes first, since a narrow terminal cuts the end.
fn band(standing: &Standing) -> String {
    let Some(agent) = &standing.agent else { return String::new() };
    let mail = format!("✉ {} from", count(standing.unread, "message"));
    let parts = [(mail.as_str(), &standing.unread_from), ("⇠ reads", &agent.reads), ("⇢ shares with", &agent.shares)];
    let parts: Vec<String> =
        parts.iter().filter(|(_, who)| !who.is_empty()).map(|(label, who)| format!("{label} {}", names(who))).collect();
    if parts.is_empty() { String::new() } else { text::harmless(&format!("synapse  {}", parts.join("  ·  "))).into() }
}

fn names(names: &[String]) -> String {
    match names.split_at_checked(NAMES_SHOWN) {
        Some((shown, rest)) if !rest.is_empty() => format!("{} and {} more", shown.join(", "), rest.len()),
        _ => names.join(", "),
    }
}

fn toast(what: &What, own: &str) -> Option<String> {
    let other = |from: &'_ str, to: &'_ str| if from == own { to.to_owned() } else { from.to_owned() };
    match what {
        What::Linked { from, to } => Some(format!("{} linked", other(from, to))),
        What::Unlinked { from, to } => Some(format!("{} unlinked", other(from, to))),
        What::Message { from, to, intent, .. } if to.iter().any(|name| name == own) => {
            let kind = match intent {
                Intent::Inform => "message",
                Intent::Ask => "question",
                Intent::Warn => "warning",
                Intent::Request => "request",
            };
            Some(format!("✉ {kind} from {from}"))
        }
        _ => None,
    }
}
