//! Invitations. The founder's machine makes them, and is the judge of whether one is still good.

use anyhow::Result;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use serde::{Deserialize, Serialize};
use synapse_client::wire::{self, Invite};

use super::protocol::{Body, Dismissal, Frame};
use super::seal::{self, MachineId};
use super::{Team, machines, outbox};
use crate::agents::Asker;
use crate::refusal::refuse;
use crate::state::{DAY, Ms, SECOND, State, parse_span, timestamp};

const PREFIX: &str = "synapse-invitation-";
const LONGEST: Ms = 30 * DAY;

/// It holds no credential for the server: each person has their own.
#[derive(Serialize, Deserialize)]
pub struct Invitation {
    pub team: String,
    pub url: String,
    pub ca: Option<String>,
    pub founder: MachineId,
    pub founder_name: String,
    pub secret: String,
    pub expires_at: Ms,
}

impl Invitation {
    pub fn parse(text: &str) -> Result<Self> {
        let json = text.trim().strip_prefix(PREFIX).and_then(|encoded| BASE64.decode(encoded).ok());
        // The team's id becomes part of subjects.
        match json.and_then(|json| serde_json::from_slice::<Self>(&json).ok()) {
            Some(invitation) if invitation.team.chars().all(|c| c.is_ascii_hexdigit()) => Ok(invitation),
            _ => refuse!("that is not a whole invitation. It is one word that starts with {PREFIX}"),
        }
    }
}

pub fn invite(s: &mut State, asker: &Asker, call: Invite) -> Result<wire::TeamInvitation> {
    asker.as_operator("invite a machine")?;
    let team = Team::as_founder(s, "invite")?;
    let Some(lasts) = parse_span(&call.expires).filter(|lasts| (SECOND..=LONGEST).contains(lasts)) else {
        refuse!("an invitation lasts from a second to {} days. Give a span such as 30m, 48h or 7d", LONGEST / DAY)
    };
    let (secret, expires_at) = (seal::secret(), s.now + lasts);
    s.execute("DELETE FROM invitations WHERE expires_at < ?", [s.now])?;
    s.execute("INSERT INTO invitations VALUES (?, ?)", (&secret, expires_at))?;
    let Team { id: team, url, ca, machine: founder, name: founder_name, .. } = team;
    let json = serde_json::to_vec(&Invitation { team, url, ca, founder, founder_name, secret, expires_at })?;
    Ok(wire::TeamInvitation {
        invitation: format!("{PREFIX}{}", BASE64.encode(json)),
        expires_at: timestamp(expires_at),
    })
}

/// Answers a stranger who asks to join. A name that is taken doesn't use the invitation up.
pub fn admit(s: &mut State, machine: MachineId, secret: &str, name: &str) -> Result<()> {
    let team = Team::as_founder(s, "let a machine in")?;
    if !s.exists("SELECT 1 FROM invitations WHERE secret = ? AND expires_at >= ?", (secret, s.now))? {
        tracing::warn!("team: turned a machine away, whose invitation is used, expired or unknown");
        return outbox::post(s, machine, &Body::Dismissal(Dismissal::Invitation));
    }
    if !machines::is_free(s, &team, name)? {
        return outbox::post(s, machine, &Body::Dismissal(Dismissal::Name));
    }
    s.execute("DELETE FROM invitations WHERE secret = ?", [secret])?;
    // The others hear first, so that they know the newcomer by the time that it writes to them.
    let others = machines::roll(s)?;
    outbox::broadcast(s, &Frame::Joined { machine, name: name.into() })?;
    machines::add(s, &team, machine, name)?;
    for (other, name) in others {
        outbox::queue(s, machine, &Frame::Joined { machine: other, name }, None)?;
    }
    tracing::info!("team: {name} has joined");
    outbox::queue(s, machine, &Frame::Welcome, None)
}
