//! What the hosts' JavaScript plugins share. They run `synapse hook` as any other host does, with
//! the payload of [`crate::payload`], and get the broker's answer as it is.

use std::io::{self, BufRead};
use std::ops::ControlFlow;
use std::path::Path;

use anyhow::Result;
use serde_json::json;
use synapse_client::wire::{Answer, Ring, RingFailed, wake_notice};
use synapse_client::{Client, Env, cli};
use tokio::sync::mpsc;

use crate::AllHosts;
use crate::setup::{APPROVED, Inspection, MARK, PROMPTED, Plan, Program};

/// The event under which a plugin holds its session's doorbell.
pub const DOORBELL: &str = "doorbell";

const BRIDGE: &str = include_str!("bridge.js");
const SETTINGS: &str = "const settings = ";

/// One file, since a host takes each file in its plugin folder, and each export, for a plugin.
pub fn bundle(plugin: &str, program: &Program) -> String {
    let settings = json!({"program": program.path, "approved": APPROVED, "prompted": PROMPTED});
    let mut text = format!("// {MARK}, which replaces this file.\n");
    for line in BRIDGE.lines().map(|line| line.trim_start_matches("export ")) {
        text += &if line.starts_with(SETTINGS) { format!("{SETTINGS}{settings};\n") } else { format!("{line}\n") };
    }
    text.push('\n');
    text.extend(plugin.split_inclusive('\n').filter(|line| !line.contains("/plugin/bridge.js")));
    text
}

/// The commands that the plugin at `path` runs.
pub fn inspect(plan: &mut Plan, path: &Path, host: &str) -> Inspection {
    let program = plan.text(path).and_then(|text| {
        let settings = text.lines().find_map(|line| line.strip_prefix(SETTINGS))?.trim_end_matches(';');
        Some(serde_json::from_str::<serde_json::Value>(settings).ok()?["program"].as_str()?.to_owned())
    });
    let run = |args: &[&str]| Some(program.iter().cloned().chain(args.iter().map(|arg| (*arg).into())).collect());
    match program {
        Some(_) => Inspection { faults: Vec::new(), hook: run(&["hook", host]), mcp: run(&["mcp"]) },
        None => Inspection::default(),
    }
}

pub fn render(answer: Answer) -> Option<String> {
    let Answer { context, line, verdict, .. } = answer;
    (context.is_some() || line.is_some() || verdict.is_some())
        .then(|| json!({"context": context, "line": line, "verdict": verdict}).to_string())
}

/// Prints a line for each ring, and takes one for each that failed, until the plugin closes standard input.
pub async fn relay(host: &str, env: &Env) -> Result<()> {
    let client = Client::new(env, &AllHosts)?.as_agent();
    let (sender, mut failures) = mpsc::unbounded_channel();
    std::thread::spawn(move || io::stdin().lock().lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
    let report = async {
        while let Some(line) = failures.recv().await {
            // A failure that goes unreported is logged as unconfirmed a little later.
            client.call(&serde_json::from_str::<RingFailed>(&line)?).await.ok();
        }
        anyhow::Ok(())
    };
    let each = async |json: String| {
        let Ok(Ring { ticket, .. }) = serde_json::from_str(&json) else { return ControlFlow::Continue(()) };
        match cli::print(&format!("{}\n", json!({"notice": wake_notice(&ticket), "ticket": ticket}))) {
            Ok(()) => ControlFlow::Continue(()),
            Err(_) => ControlFlow::Break(()),
        }
    };
    let route = format!("doorbell?host={host}");
    tokio::select! {
        ended = report => ended,
        ended = client.follow(&route, None, each) => Ok(ended?),
    }
}
