//! The broker's start and end.

mod tokens;

use std::fs::{self, File, TryLockError};
use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use file_rotate::compression::Compression;
use file_rotate::suffix::AppendCount;
use file_rotate::{ContentLimit, FileRotate};
use rustix::fs::Mode;
use synapse_client::address::Address;
use synapse_client::cli::print;
use synapse_client::{Env, Home, READY, home};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

pub use self::tokens::Tokens;
use crate::config::ConfigFile;
use crate::processes::Processes;
use crate::state::{Site, State, clock};
use crate::store::{self, Durability, Store};
use crate::{http, team, upkeep};

const PREFERRED_PORT: u16 = 4747;
/// One older file of this size is kept beside the log.
const LOG_BYTES: usize = 1 << 20;
/// How long another broker may hold the lock without publishing an address: it is starting or ending.
const ELECTION: Duration = Duration::from_secs(10);
/// Lets the answer to a stop request leave.
const FAREWELL: Duration = Duration::from_millis(10);

struct Running {
    app: http::App,
    listener: TcpListener,
    /// The address goes before the election's lock does, so fields are in that order.
    _address: File,
    _elected: File,
}

pub async fn run(env: &Env, detached: bool) -> Result<()> {
    rustix::process::umask(Mode::from_raw_mode(0o077));
    let home = Home::of(env);
    let running = if detached { start_detached(env, &home).await? } else { start(env, &home).await? };
    let Some(running) = running else {
        return if detached { Ok(()) } else { bail!("a broker is running already; `synapse broker stop` ends it") };
    };
    if !detached {
        print(&format!("The broker listens at {}. Ctrl-C stops it.\n", running.app.site.url))?;
    }
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let app = running.app.clone();
    tokio::spawn(http::serve(running.listener, running.app));
    tokio::select! {
        () = app.stopping.notified() => tokio::time::sleep(FAREWELL).await,
        _ = terminate.recv() => home::set_marker(&home.stopped())?,
        _ = interrupt.recv() => home::set_marker(&home.stopped())?,
    }
    tracing::info!("stopping");
    // Also waits for the jobs in progress. Without it, running turns show as idle until their next hook.
    let stored = app.store.run(Durability::Written, |s| crate::mail::stint::store_all(s)).await;
    stored.unwrap_or_else(|error| tracing::warn!("running turns: {error:#}"));
    // Failing that, the next broker recovers the log as it would after a crash.
    store::settle(&home).unwrap_or_else(|error| tracing::warn!("checkpoint: {error:#}"));
    // Ending here gives up the port and both locks at once, with no thread left to write.
    std::process::exit(0)
}

/// Tells the client that started it how that went, then lets go of the client's pipe.
async fn start_detached(env: &Env, home: &Home) -> Result<Option<Running>> {
    rustix::process::setsid().context("cannot leave the caller's session")?;
    let running = start(env, home).await;
    // The client may have run out of time, which is no reason to stop.
    print(&running.as_ref().map_or_else(|error| format!("{error:#}"), |_| READY.into())).ok();
    rustix::stdio::dup2_stdout(File::options().write(true).open("/dev/null")?)?;
    running
}

/// `None` if another broker is running.
async fn start(env: &Env, home: &Home) -> Result<Option<Running>> {
    let Some(elected) = elect(home).await? else { return Ok(None) };
    open_log(home)?;
    let (config_file, config) = ConfigFile::open(home.config())?;
    // Hosts must not go on running a program that is older than the database.
    if home.binary_version().is_some_and(|installed| installed < synapse_client::version()) {
        home.install_binary(&env.exe)?;
    }
    let db = store::open(home)?;
    let tokens = Tokens::load(home)?;
    let listener = listen(env, home).await?;
    let url = format!("http://{}", listener.local_addr()?);
    let root = env
        .var("SYNAPSE_PROCESS_ROOT")
        .map(str::parse)
        .transpose()
        .context("SYNAPSE_PROCESS_ROOT is not a process id")?;
    let (processes, zone) = (Processes::below(root), None);
    let site =
        Arc::new(Site { env: env.clone(), home: home.clone(), url: url.clone(), started_at: clock(), zone, processes });
    let store = Store::start(State::new(db, config, config_file, site.clone()))?;
    upkeep::start(store.clone(), site.clone()).await?;
    team::start(&store).await?;

    home::remove(&home.stopped())?;
    // Sessions that were told of an outage should be told of the next one too. There may be none.
    fs::remove_dir_all(home.root().join("outage")).ok();
    let address = Address { url, pid: std::process::id(), version: synapse_client::version() };
    tracing::info!("version {} listens at {}", address.version, address.url);
    Ok(Some(Running {
        _address: address.publish(home)?,
        _elected: elected,
        app: http::App::new(store, site, tokens),
        listener,
    }))
}

async fn elect(home: &Home) -> Result<Option<File>> {
    let lock = home.lock_file("broker.lock")?;
    let began = Instant::now();
    loop {
        match lock.try_lock() {
            Ok(()) => return Ok(Some(lock)),
            Err(TryLockError::Error(error)) => return Err(error).context("cannot lock broker.lock"),
            Err(TryLockError::WouldBlock) if Address::find(home).is_some() => return Ok(None),
            Err(TryLockError::WouldBlock) if began.elapsed() > ELECTION => {
                bail!("another process holds {} but doesn't answer; end it", home.root().join("broker.lock").display())
            }
            Err(TryLockError::WouldBlock) => tokio::time::sleep(Duration::from_millis(3)).await,
        }
    }
}

async fn listen(env: &Env, home: &Home) -> Result<TcpListener> {
    let port = match env.var("SYNAPSE_PORT") {
        Some(port) => port.trim().parse().with_context(|| format!("SYNAPSE_PORT is {port:?}, not a port number"))?,
        None => PREFERRED_PORT,
    };
    // Where any port will do, the last one is best: an open canvas and its credential belong to it.
    for port in [Some(port), Address::last_port(home)].into_iter().flatten().filter(|port| *port != 0) {
        match TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await {
            Ok(listener) => return Ok(listener),
            Err(error) => tracing::info!("port {port} is not available ({error}); taking another"),
        }
    }
    TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.context("cannot listen on 127.0.0.1")
}

fn open_log(home: &Home) -> Result<()> {
    home::private_file(&home.log()).with_context(|| format!("cannot write {}", home.log().display()))?;
    let log = FileRotate::new(
        home.log(),
        AppendCount::new(1),
        ContentLimit::BytesSurpassed(LOG_BYTES),
        Compression::None,
        None,
    );
    // The NATS client would log every attempt to connect. The courier says once what is wrong.
    let targets = Targets::new().with_default(LevelFilter::INFO).with_target("async_nats", LevelFilter::OFF);
    tracing_subscriber::fmt().with_target(false).with_writer(Mutex::new(log)).finish().with(targets).init();
    std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
    Ok(())
}
