//! The NATS server: connecting to it, and the one stream in which a team's packets wait.
//!
//! A subject is `synapse.TEAM.TO.FROM.SLOT`, and holds one message until that is taken. So a frame that is
//! sent again, or a newer presence, replaces what waits there instead of piling up behind it.

use std::io::Write;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use async_nats::jetstream::consumer::{PullConsumer, pull};
use async_nats::jetstream::{self, stream};
use async_nats::rustls::pki_types::CertificateDer;
use async_nats::rustls::pki_types::pem::PemObject;
use async_nats::{ConnectOptions, Event, ServerAddr};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use synapse_client::text;
use tokio::sync::Notify;

use super::Team;
use super::protocol::MAX_PAYLOAD_BYTES;
use super::seal::MachineId;
use crate::refusal::refuse;

const PATIENCE: Duration = Duration::from_secs(10);
/// A few unanswered pings end a connection that has gone silent.
const PING: Duration = Duration::from_secs(10);
/// What expires unconfirmed is still in its sender's outbox.
const KEPT_FOR: Duration = Duration::from_secs(30 * 86_400);
const CONSUMER_KEPT_FOR: Duration = Duration::from_secs(3_600);

pub struct Server {
    pub jetstream: jetstream::Context,
    /// Notified when the connection breaks.
    pub lost: Arc<Notify>,
    stream: stream::Stream,
    team: String,
}

pub fn address(url: &str) -> Result<ServerAddr> {
    // The URL is not repeated, since it may hold a password.
    let parsed = url.parse::<ServerAddr>().ok().filter(|address| matches!(address.scheme(), "tls" | "nats"));
    let Some(address) = parsed else { refuse!("give the server as tls://HOST:PORT") };
    if address.username().is_some() || address.password().is_some() {
        refuse!("the URL must hold no credential, since command lines are public. Pass it with --credentials FILE");
    }
    let host = address.host();
    let loopback = host.eq_ignore_ascii_case("localhost") || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback());
    if address.scheme() != "tls" && !loopback {
        refuse!("a connection without TLS is allowed only to loopback. Use tls://{}", text::line(host, 80));
    }
    Ok(address)
}

/// Only the certificates in `pem`. They go into every invitation, and such a file often holds a private key too.
pub fn certificates(pem: &str) -> Result<String> {
    // The parser's error may quote the file.
    let found: Vec<_> = CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<Result<_, _>>().unwrap_or_default();
    if found.is_empty() {
        refuse!("the file given to --ca holds no PEM certificate, or is damaged");
    }
    let block =
        |der| format!("-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n", BASE64_STANDARD.encode(der));
    Ok(found.iter().map(block).collect())
}

/// Runs `work` on a runtime of its own, so that nothing of a connection outlives it.
pub fn apart<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(work);
    // A name lookup may still hang.
    runtime.shutdown_background();
    outcome
}

impl Server {
    /// Makes the team's stream if the server doesn't have it, or has lost it.
    pub async fn connect(team: &Team, credential: &str) -> Result<Self> {
        let lost = Arc::new(Notify::new());
        let alarm = lost.clone();
        let mut options = match credential.split_once(':') {
            Some((user, password)) => ConnectOptions::with_user_and_password(user.into(), password.into()),
            None if credential.is_empty() => ConnectOptions::new(),
            None => ConnectOptions::with_token(credential.into()),
        };
        options = options.ignore_discovered_servers().connection_timeout(PATIENCE).ping_interval(PING);
        options = options.event_callback(move |event| {
            if matches!(event, Event::Disconnected | Event::Closed) {
                alarm.notify_one();
            }
            std::future::ready(())
        });
        // The library takes certificates only from a file, or else loads the system's as well.
        let ca = team.ca.as_deref().map(file_with).transpose()?;
        if let Some(ca) = &ca {
            options = options.add_root_certificates(ca.path().into());
        }
        // Its errors include their causes already.
        let client = options.connect(address(&team.url)?).await.map_err(|error| anyhow!("{error}"))?;
        ensure!(client.server_info().max_payload >= MAX_PAYLOAD_BYTES, "its max_payload is under the default of 1 MB");
        let jetstream = jetstream::ContextBuilder::new().timeout(PATIENCE).build(client);
        let config = stream::Config {
            name: format!("synapse-{}", team.id),
            subjects: vec![format!("synapse.{}.>", team.id)],
            retention: stream::RetentionPolicy::WorkQueue,
            max_messages_per_subject: 1,
            max_age: KEPT_FOR,
            ..stream::Config::default()
        };
        let stream = jetstream.get_or_create_stream(config).await.context("cannot use JetStream there")?;
        Ok(Self { jetstream, lost, stream, team: team.id.clone() })
    }

    pub fn subject(&self, to: MachineId, from: MachineId, slot: &str) -> String {
        format!("synapse.{}.{to}.{from}.{slot}", self.team)
    }

    /// Who a subject says that its message is from.
    pub fn sender(subject: &str) -> Option<MachineId> {
        subject.split('.').nth(3)?.to_owned().try_into().ok()
    }

    /// What waits for `machine`, from one other or from all, and the stream's last sequence number before it is read.
    ///
    /// The consumer is made anew. An old one would hold back what it had handed to a broker that then died,
    /// and after a crash of the server it may be ahead of the stream.
    pub async fn inbox(&self, machine: MachineId, from: Option<MachineId>) -> Result<(PullConsumer, u64)> {
        let name = format!("to-{machine}");
        // There may be none. If there is and it stays, what it holds back is sent again.
        self.stream.delete_consumer(&name).await.ok();
        let all = format!("synapse.{}.{machine}.>", self.team);
        let config = pull::Config {
            durable_name: Some(name),
            filter_subject: from.map_or(all, |from| self.subject(machine, from, ">")),
            inactive_threshold: CONSUMER_KEPT_FOR,
            memory_storage: true,
            ..pull::Config::default()
        };
        let consumer = self.stream.create_consumer(config).await.context("cannot read the team's stream")?;
        Ok((consumer, self.stream.cached_info().state.last_sequence))
    }
}

fn file_with(text: &str) -> Result<tempfile::NamedTempFile> {
    let mut file = tempfile::NamedTempFile::new()?;
    file.write_all(text.as_bytes())?;
    Ok(file)
}

#[cfg(test)]
mod tests {
    use super::address;

    #[test]
    fn only_loopback_may_go_without_tls() {
        for url in ["tls://nats.example:4222", "nats://127.0.0.1:4222", "nats://[::1]:4222", "localhost:4222"] {
            assert!(address(url).is_ok(), "{url}");
        }
        for url in [
            "nats://nats.example",
            "nats.example:4222",
            "nats://192.0.2.1",
            "nats://localhost.example",
            "nats://127.0.0.1.example",
            "ws://localhost",
            "tls://user:password@nats.example",
        ] {
            assert!(address(url).is_err(), "{url}");
        }
    }
}
