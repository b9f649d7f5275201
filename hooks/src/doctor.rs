//! `synapse doctor`: runs what each host's configuration runs, all the way to the broker and back.

use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde_json::{Value, json};
use synapse_client::show::Show;
use synapse_client::text::harmless;
use synapse_client::wire::{Diagnose, PROBE_PREFIX};
use synapse_client::{Client, Env};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, Command};

use crate::HOSTS;
use crate::host::Host;
use crate::setup::inspect;

const DEADLINE: Duration = Duration::from_secs(10);

#[derive(Serialize)]
pub struct Checkup {
    pub healthy: bool,
    pub checks: Vec<Check>,
}

#[derive(Serialize)]
pub struct Check {
    pub part: &'static str,
    pub ok: bool,
    pub finding: String,
    pub fix: Option<String>,
}

impl Check {
    fn pass(part: &'static str, finding: impl Into<String>) -> Self {
        Self { part, ok: true, finding: finding.into(), fix: None }
    }

    fn fail(part: &'static str, finding: String, fix: Option<String>) -> Self {
        Self { part, ok: false, finding, fix }
    }
}

impl Show for Checkup {
    fn show(&self, _: jiff::Timestamp) -> String {
        let lines = self.checks.iter().map(|check| {
            let fix = check.fix.as_ref().map(|fix| format!("    fix: {fix}\n")).unwrap_or_default();
            format!("{} {}: {}\n{fix}", if check.ok { '✓' } else { '✗' }, check.part, check.finding)
        });
        harmless(&lines.collect::<String>()).into_owned()
    }
}

pub async fn run(client: &Client, env: &Env) -> Checkup {
    let mut checks = Vec::new();
    match client.call(&Diagnose {}).await {
        Ok(diagnosis) => {
            checks.push(Check::pass(
                "broker",
                format!("version {} answers at {}", diagnosis.broker.version, diagnosis.broker.url),
            ));
            let problems = diagnosis.broker.problems.into_iter().chain(diagnosis.problems);
            checks.extend(problems.map(|problem| Check::fail("broker", problem, None)));
        }
        Err(error) => checks.push(Check::fail("broker", error.to_string(), None)),
    }
    let present: Vec<_> = HOSTS.iter().filter(|host| host.installer().present(env)).collect();
    if present.is_empty() {
        let fix = "install an agent CLI, then run `synapse setup`";
        checks.push(Check::fail("hosts", "none was found on this machine".into(), Some(fix.into())));
    }
    for host in present {
        check_host(*host, env, &mut checks).await;
    }
    Checkup { healthy: checks.iter().all(|check| check.ok), checks }
}

async fn check_host(host: &dyn Host, env: &Env, checks: &mut Vec<Check>) {
    let part = host.installer().title();
    let inspection = inspect(host.installer(), env);
    checks.extend(inspection.faults.into_iter().map(|fault| Check::fail(part, fault.problem, Some(fault.fix))));
    let mut note = |what: &str, outcome: Result<Result<()>, _>| {
        checks.push(match outcome.context("it gave no answer in time").flatten() {
            Ok(()) => Check::pass(part, format!("the {what} reaches the broker and back")),
            Err(error) => Check::fail(
                part,
                format!("the {what} fails: {error:#}"),
                Some("run `synapse setup`, then this again".into()),
            ),
        });
    };
    if let Some(argv) = inspection.hook {
        note("hook", tokio::time::timeout(DEADLINE, try_hook(host, &argv)).await);
    }
    if let Some(argv) = inspection.mcp {
        note("MCP server", tokio::time::timeout(DEADLINE, try_mcp(&argv)).await);
    }
}

fn spawn(argv: &[String]) -> Result<Child> {
    let (program, args) = argv.split_first().context("its command is empty")?;
    let mut command = Command::new(program);
    // A script's name would make an agent of the trial.
    command.args(args).env_remove("SYNAPSE_AGENT").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command.kill_on_drop(true).spawn().with_context(|| format!("cannot run {program}"))
}

async fn try_hook(host: &dyn Host, argv: &[String]) -> Result<()> {
    let session = format!("{PROBE_PREFIX}{:016x}", rand::random::<u64>());
    let mut child = spawn(argv)?;
    let mut input = child.stdin.take().context("it has no input")?;
    // A hook that ends without reading is reported below, with what it said.
    input.write_all(host.sample_prompt(&session).to_string().as_bytes()).await.ok();
    drop(input);
    let output = child.wait_with_output().await?;
    let said = String::from_utf8_lossy(&output.stdout);
    ensure!(
        said.contains(&session),
        "it printed {:?}",
        format!("{said}{}", String::from_utf8_lossy(&output.stderr)).trim()
    );
    Ok(())
}

async fn try_mcp(argv: &[String]) -> Result<()> {
    let mut child = spawn(argv)?;
    let (mut input, output) = child.stdin.take().zip(child.stdout.take()).context("it has no pipes")?;
    let client = json!({"name": "synapse-doctor", "version": env!("CARGO_PKG_VERSION")});
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    for request in [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "synapse_status", "arguments": {}}}),
    ] {
        input.write_all(format!("{request}\n").as_bytes()).await?;
    }
    let mut lines = BufReader::new(output).lines();
    loop {
        let line = lines.next_line().await?.context("it ended without answering")?;
        let response: Value = serde_json::from_str(&line).context("it doesn't speak MCP")?;
        if response["id"] == 2 {
            ensure!(response["result"].is_object() && response["result"]["isError"] != true, "it answered {line}");
            return Ok(());
        }
    }
}
