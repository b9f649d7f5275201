//! Passes the broker's rings on to the session whose child this process is.

use std::convert::Infallible;
use std::ops::ControlFlow;

use anyhow::Result;
use rmcp::model::{CustomNotification, ServerNotification};
use rmcp::{Peer, RoleServer};

use crate::wire::{Ring, RingFailed};
use crate::{Client, Doorbell};

pub async fn attend(client: &Client, doorbell: Option<Box<dyn Doorbell>>, peer: Peer<RoleServer>) -> Infallible {
    if let Some(doorbell) = doorbell {
        let each = async |json: String| {
            // A ring that this version can't read goes unconfirmed, and the broker logs that.
            if let Ok(ring) = serde_json::from_str::<Ring>(&json)
                && let Err(error) = pass_on(&*doorbell, &peer, &ring).await
            {
                client.call(&RingFailed { ticket: ring.ticket, reason: format!("{error:#}") }).await.ok();
            }
            ControlFlow::Continue(())
        };
        if let Err(refusal) = client.follow(&format!("doorbell?host={}", doorbell.host()), None, each).await {
            eprintln!("synapse: this session can't be woken: {refusal}");
        }
    }
    std::future::pending().await
}

async fn pass_on(doorbell: &dyn Doorbell, peer: &Peer<RoleServer>, ring: &Ring) -> Result<()> {
    let Some(mail) = &ring.mail else { return doorbell.ring(&ring.ticket) };
    let (method, params) = doorbell.notification(&ring.ticket, mail)?;
    Ok(peer
        .send_notification(ServerNotification::CustomNotification(CustomNotification::new(method, Some(params))))
        .await?)
}
