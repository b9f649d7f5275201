//! Starts a broker on demand, in place of an older one if need be.

use std::ffi::OsString;
use std::fs::TryLockError;
use std::os::fd::OwnedFd;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::time::sleep;

use crate::address::Address;
use crate::wire::StopBroker;
use crate::{Client, Env, Home, Hosts};

/// What a detached broker prints, before closing its output, once a broker is listening.
/// Anything else is the reason why none is.
pub const READY: &str = "ready";

const POLL: Duration = Duration::from_millis(3);

/// The broker outlives its first caller, so it must not keep that caller's keys or identity.
pub(crate) fn scrubbed(env: &Env, home: &Home, hosts: &dyn Hosts) -> Vec<(&'static str, OsString)> {
    let passed = ["PATH", "TZ", "SYNAPSE_PORT", "SYNAPSE_PROCESS_ROOT"];
    let passed = passed.into_iter().filter_map(|name| Some((name, env.var_os(name)?.to_owned())));
    let folders = [("HOME", env.user_home.clone()), ("SYNAPSE_HOME", home.root().to_owned())];
    passed.chain(folders.into_iter().chain(hosts.roots(env)).map(|(name, path)| (name, path.into()))).collect()
}

impl Client {
    pub(crate) async fn launch(&self) -> Result<Address> {
        let current = || Address::find(&self.home).filter(|address| address.version >= crate::version());
        // One client does the work while a crowd of others waits for the address.
        let turn = self.home.lock_file("start.lock")?;
        loop {
            let taken = turn.try_lock();
            if let Some(address) = current() {
                return Ok(address);
            }
            match taken {
                Ok(()) => break,
                Err(TryLockError::WouldBlock) => sleep(POLL).await,
                Err(TryLockError::Error(error)) => return Err(error).context("cannot lock start.lock"),
            }
        }
        // A broker can be killed between saying that it is ready and being looked up.
        for _ in 0..3 {
            if let Some(older) = Address::find(&self.home) {
                self.replace(&older).await?;
            }
            self.spawn().await?;
            if let Some(address) = current() {
                return Ok(address);
            }
        }
        bail!("it exits as soon as it has started. See {}", self.home.log().display())
    }

    async fn replace(&self, older: &Address) -> Result<()> {
        let request = serde_json::to_vec(&StopBroker { successor: Some(crate::version()) })?;
        // A broken connection is what a broker that is already on its way out looks like.
        if let Ok(Err(refusal)) = self.post::<StopBroker>(older, request).await {
            bail!("version {} would not make way: {refusal}", older.version);
        }
        while Address::find(&self.home).as_ref() == Some(older) {
            sleep(POLL).await;
        }
        Ok(())
    }

    async fn spawn(&self) -> Result<()> {
        let installed = self.home.binary();
        let newer = self.home.binary_version().is_some_and(|version| version > crate::version());
        let program = if (newer || !self.exe.exists()) && installed.exists() { &installed } else { &self.exe };
        // A host waits for every copy of a hook's pipes to close, whatever their numbers.
        close_fds::set_fds_cloexec_threadsafe(3, &[]);
        let mut child = Command::new(program)
            .args(["broker", "run", "--detached"])
            .env_clear()
            .envs(self.broker_env.iter().cloned())
            .current_dir("/")
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .with_context(|| format!("cannot run {}", program.display()))?;
        let output = OwnedFd::from(child.stdout.take().context("the broker has no output")?);
        // Reaps the broker if it ends before a long-lived client does.
        std::thread::spawn(move || child.wait());
        let mut said = String::new();
        pipe::Receiver::from_owned_fd(output)?.read_to_string(&mut said).await?;
        match said.trim() {
            // Silence means that it was killed, which the caller notices.
            READY | "" => Ok(()),
            reason => bail!("it could not start: {reason}"),
        }
    }
}
