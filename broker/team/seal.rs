//! Each machine's key, and sealing from one machine to another with NaCl's `crypto_box`.

use std::collections::HashMap;
use std::fmt;

use anyhow::{Context, Result, anyhow, ensure};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use crypto_box::aead::Aead;
use crypto_box::{KEY_SIZE, PublicKey, SalsaBox, SecretKey};
use rusqlite::ToSql;
use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ToSqlOutput, ValueRef};
use serde::{Deserialize, Serialize};

use super::protocol::{MAX_PAYLOAD_BYTES, Packet};

const NONCE_BYTES: usize = 24;
/// Anyone on the server can make up senders, and each would take a place.
const MAX_SHARED_KEYS: usize = 4_096;

/// A machine's public key, so that whoever can open a packet from it knows who sealed that.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct MachineId([u8; KEY_SIZE]);

fn decode(text: &str) -> Result<[u8; KEY_SIZE]> {
    BASE64.decode(text).ok().and_then(|bytes| bytes.try_into().ok()).context("not a key")
}

impl TryFrom<String> for MachineId {
    type Error = anyhow::Error;

    fn try_from(text: String) -> Result<Self> {
        decode(&text).map(Self)
    }
}

impl From<MachineId> for String {
    fn from(id: MachineId) -> Self {
        id.to_string()
    }
}

impl fmt::Display for MachineId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&BASE64.encode(self.0))
    }
}

impl ToSql for MachineId {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        Ok(self.to_string().into())
    }
}

impl FromSql for MachineId {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        decode(value.as_str()?).map(Self).map_err(|error| FromSqlError::Other(error.into()))
    }
}

pub struct Key {
    secret: SecretKey,
    pub machine: MachineId,
    /// Agreeing on a key costs far more than using it.
    shared: HashMap<MachineId, SalsaBox>,
}

impl Key {
    fn of(bytes: [u8; KEY_SIZE]) -> Self {
        let secret = SecretKey::from_bytes(bytes);
        Self { machine: MachineId(secret.public_key().to_bytes()), secret, shared: HashMap::new() }
    }

    pub fn generate() -> Self {
        Self::of(rand::random())
    }

    pub fn parse(text: &str) -> Result<Self> {
        decode(text.trim()).map(Self::of)
    }

    pub fn secret(&self) -> String {
        BASE64.encode(self.secret.to_bytes())
    }

    fn with(&mut self, other: MachineId) -> &SalsaBox {
        if self.shared.len() > MAX_SHARED_KEYS {
            self.shared.clear();
        }
        self.shared.entry(other).or_insert_with(|| SalsaBox::new(&PublicKey::from_bytes(other.0), &self.secret))
    }

    pub fn seal(&mut self, packet: &Packet) -> Result<Vec<u8>> {
        let nonce: [u8; NONCE_BYTES] = rand::random();
        let sealed = self.with(packet.to).encrypt(&nonce.into(), serde_json::to_vec(packet)?.as_slice());
        Ok([&nonce[..], &sealed.map_err(|_| anyhow!("cannot seal a packet"))?].concat())
    }

    /// The error completes "dropped a payload: …", and holds nothing of the payload.
    pub fn open(&mut self, from: MachineId, payload: &[u8]) -> Result<Packet> {
        ensure!(payload.len() <= MAX_PAYLOAD_BYTES, "it is oversized, at {} bytes", payload.len());
        let opened = payload.split_first_chunk::<NONCE_BYTES>();
        let opened = opened.and_then(|(nonce, sealed)| self.with(from).decrypt(nonce.into(), sealed).ok());
        let packet: Packet = serde_json::from_slice(&opened.context("it is forged or damaged")?)
            .map_err(|_| anyhow!("it is malformed, or from a later version of Synapse"))?;
        ensure!((packet.from, packet.to) == (from, self.machine), "it is forged: it was sealed for another route");
        Ok(packet)
    }
}

/// Text that nobody can guess.
pub fn secret() -> String {
    format!("{:032x}", rand::random::<u128>())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::team::protocol::Body;

    #[test]
    fn only_the_recipient_opens_a_packet_and_only_as_its_senders() {
        let [mut a, mut b, mut c] = [(); 3].map(|()| Key::generate());
        let packet = Packet { from: a.machine, to: b.machine, stamp: (1, 1), received: 7, body: Body::Ack };
        let mut sealed = a.seal(&packet).unwrap();
        assert_eq!(Key::parse(&b.secret()).unwrap().open(a.machine, &sealed).unwrap().received, 7);
        assert!(c.open(a.machine, &sealed).is_err());
        assert!(b.open(c.machine, &sealed).is_err());
        assert!(a.open(b.machine, &sealed).is_err(), "sent back to its sender");
        assert!(b.open(c.machine, &c.seal(&packet).unwrap()).is_err(), "sealed by one member in another's name");
        *sealed.last_mut().unwrap() ^= 1;
        assert!(b.open(a.machine, &sealed).is_err());
    }
}
