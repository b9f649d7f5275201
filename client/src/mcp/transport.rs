//! Standard input and output, with mail confirmed only after the response that holds it is flushed.

use std::io;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use rmcp::RoleServer;
use rmcp::model::{JsonRpcMessage, RequestId};
use rmcp::service::{RxJsonRpcMessage, TxJsonRpcMessage};
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::{StdioReader, StdioWriter, Transport, stdio_pipes};
use tokio::sync::OwnedMutexGuard;

use crate::Client;
use crate::wire::Lease;

/// A cancelled request gets no response, and must not hold up the calls after it.
const GIVE_UP: Duration = Duration::from_secs(1);

/// The response on its way out that holds mail.
#[derive(Clone, Default)]
pub struct Unconfirmed(Arc<Mutex<Option<Held>>>);

struct Held {
    request: RequestId,
    client: OwnedMutexGuard<Client>,
    lease: Lease,
}

impl Unconfirmed {
    pub fn hold(&self, request: RequestId, client: OwnedMutexGuard<Client>, lease: Lease) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(Held { request: request.clone(), client, lease });
        let unconfirmed = self.clone();
        tokio::spawn(async move {
            tokio::time::sleep(GIVE_UP).await;
            unconfirmed.take(&request);
        });
    }

    fn take(&self, request: &RequestId) -> Option<Held> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take_if(|held| held.request == *request)
    }
}

pub struct Confirming {
    inner: AsyncRwTransport<RoleServer, StdioReader, StdioWriter>,
    unconfirmed: Unconfirmed,
}

impl Confirming {
    pub fn stdio() -> Self {
        let (input, output) = stdio_pipes();
        Self { inner: AsyncRwTransport::new_server(input, output), unconfirmed: Unconfirmed::default() }
    }

    pub fn unconfirmed(&self) -> Unconfirmed {
        self.unconfirmed.clone()
    }
}

impl Transport<RoleServer> for Confirming {
    type Error = io::Error;

    fn send(&mut self, item: TxJsonRpcMessage<RoleServer>) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let held = match &item {
            JsonRpcMessage::Response(response) => self.unconfirmed.take(&response.id),
            _ => None,
        };
        let written = self.inner.send(item);
        async move {
            written.await?;
            if let Some(Held { client, lease, .. }) = held {
                // Unconfirmed, the mail comes again marked as a repeat, which is all that can be done.
                client.confirm(Some(lease)).await.ok();
            }
            Ok(())
        }
    }

    fn receive(&mut self) -> impl Future<Output = Option<RxJsonRpcMessage<RoleServer>>> + Send {
        self.inner.receive()
    }

    fn close(&mut self) -> impl Future<Output = io::Result<()>> + Send {
        self.inner.close()
    }
}
