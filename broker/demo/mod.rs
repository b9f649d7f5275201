//! `synapse demo`: a broker of its own in a temporary home, and made-up agents that use it as real ones do.

mod cast;
mod player;
mod stand_ins;
mod transcript;

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use synapse_client::address::Address;
use synapse_client::cli::{Terminal, print};
use synapse_client::wire::{Link, Subscribe};
use synapse_client::{Client, Env, Home};
use synapse_hooks::AllHosts;
use tokio::io::AsyncReadExt;
use tokio::process::{Child, Command};
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::{JoinSet, LocalSet};

use self::player::Player;
use crate::canvas::{self, Opening};
use crate::{hosts, processes};

const PORT: &str = "4848";
/// Budgets are small enough for a few minutes' spending to show.
const CONFIG: &str = "[discovery]
scan = false

[wakes]
settle_seconds = 1

[tokens]
per_chain = 500_000
per_link = 1_000_000
per_agent = 1_500_000
per_day = 3_000_000
";
const START_POLL: Duration = Duration::from_millis(10);

pub async fn run(person: &Env, opening: Opening, json: bool) -> Result<()> {
    // Listening comes first, so that no signal can end the demo with its folder left behind.
    let (mut interrupt, mut terminate, mut hangup) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?, signal(SignalKind::hangup())?);
    let folder = tempfile::Builder::new().prefix("synapse-demo-").tempdir().context("cannot make a temporary home")?;
    let env = apart(person, &processes::real(folder.path()));
    stand_ins::install(&env.user_home, person)?;
    let mut broker = start_broker(&env)?;
    let mut sweeper = start_sweeper(&broker, folder.path())?;
    let stage = LocalSet::new();
    let outcome = tokio::select! {
        // Ctrl-C reaches the broker too, whose end is then no failure.
        biased;
        _ = interrupt.recv() => Ok(()),
        _ = terminate.recv() => Ok(()),
        _ = hangup.recv() => Ok(()),
        said = last_words(&mut broker) => said,
        failure = stage.run_until(perform(&env, person, opening, json)) => failure,
    };
    drop(stage);
    // Either may have ended already.
    sweeper.kill().await.ok();
    broker.kill().await.ok();
    folder.close().context("cannot remove the demo's temporary home")?;
    outcome
}

/// An environment in which every folder, and every program but git, is the demo's own, and only its processes are seen.
fn apart(person: &Env, home: &Path) -> Env {
    let mut vars: Vec<(&str, OsString)> = vec![
        ("HOME", home.into()),
        ("PATH", stand_ins::programs(home).into()),
        ("SYNAPSE_HOME", home.join(".synapse").into()),
        ("SYNAPSE_PORT", person.var("SYNAPSE_PORT").filter(|port| *port == "0").unwrap_or(PORT).into()),
        ("SYNAPSE_PROCESS_ROOT", std::process::id().to_string().into()),
    ];
    vars.extend(person.var_os("TZ").map(|zone| ("TZ", zone.into())));
    vars.extend(hosts::ALL.iter().map(|host| host.facts().root).map(|(name, root)| (name, home.join(root).into())));
    Env {
        vars: vars.into_iter().map(|(name, value)| (name.into(), value)).collect(),
        cwd: Some(home.into()),
        user_home: home.into(),
        exe: person.exe.clone(),
    }
}

fn start_broker(env: &Env) -> Result<Child> {
    let home = Home::of(env);
    home.write(&home.config(), CONFIG.as_bytes())?;
    let mut command = Command::new(&env.exe);
    command.args(["broker", "run"]).env_clear().envs(&env.vars).current_dir(&env.user_home).kill_on_drop(true);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
    command.spawn().context("cannot start the demo's broker")
}

/// Cleans up after a demo that is killed outright, which closes this process's input.
fn start_sweeper(broker: &Child, folder: &Path) -> Result<Child> {
    let pid = broker.id().context("the demo's broker has ended")?.to_string();
    let mut command = Command::new("/bin/sh");
    command.args(["-c", r#"read -r _; kill -KILL "$1"; command -p rm -rf -- "$2""#, "sh", &pid]).arg(folder);
    // In a group of its own, it outlives a signal to the demo's.
    command.env_clear().process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    command.spawn().context("cannot run /bin/sh")
}

async fn last_words(broker: &mut Child) -> Result<()> {
    let mut said = String::new();
    broker.stderr.take().context("the broker has no output")?.read_to_string(&mut said).await?;
    if !broker.wait().await?.success() {
        bail!("the demo's broker ended. {}", said.trim());
    }
    Ok(())
}

/// Goes on until a player fails.
async fn perform(env: &Env, person: &Env, opening: Opening, json: bool) -> Result<()> {
    let mut operator = Client::new(env, &AllHosts)?.without_starting();
    // The demo may be run from inside a real agent, which its broker is not to look for.
    operator.caller.pid = None;
    while Address::find(&operator.home).is_none() {
        tokio::time::sleep(START_POLL).await;
    }
    let mut cast = Vec::new();
    for part in cast::PARTS {
        let git = env.user_home.join(part.project).join(".git");
        ["objects", "refs"].iter().try_for_each(|folder| fs::create_dir_all(git.join(folder)))?;
        fs::write(git.join("HEAD"), "ref: refs/heads/main\n")?;
        cast.push(Player::enter(part, &operator, &env.user_home).await?);
    }
    for (source, reader, on) in cast::LINKS {
        let (from, agent) = (source.to_string(), reader.to_string());
        operator
            .call(&Link { from: Some(from.clone()), agent: agent.clone(), outward: true, ..Link::default() })
            .await?;
        if !on.is_empty() {
            operator.call(&Subscribe { agent: Some(agent), from, on: on.to_vec(), paths: Vec::new() }).await?;
        }
    }
    let colleagues: player::Colleagues = cast.iter().map(Player::card).collect();
    let mut players = JoinSet::new();
    for player in cast {
        players.spawn_local(player.play(colleagues.clone()));
    }
    let mut terminal = Terminal::new(env, &AllHosts, json)?;
    terminal.client = operator;
    canvas::open(&terminal, person, opening).await?;
    if !json {
        print("These agents are made up, and nothing of yours is read or changed. Ctrl-C ends the demo.\n")?;
    }
    while let Some(ended) = players.join_next().await {
        ended??;
    }
    Ok(())
}
