//! Connections, and the bounds that keep a flood of them from taking the broker's memory.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, Bytes, HttpBody};
use axum::http::StatusCode;
use axum::response::Response;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use synapse_client::wire::MAX_MESSAGE_BYTES;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpListener;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{sleep, timeout};

use super::failure;

/// Each session holds one or two, for its streams.
const MAX_CONNECTIONS: u64 = 2_048;
/// Descriptors for the database, transcripts and the like.
const SPARE_FILES: u64 = 128;
/// For a request's head, for its body, and between two requests.
const PATIENCE: Duration = Duration::from_secs(5);
const MAX_HEAD_BYTES: usize = 32 << 10;
/// Room for the largest message that can be allowed, with every byte of it escaped.
const MAX_BODY_BYTES: usize = 7 * MAX_MESSAGE_BYTES;
/// Of all large bodies together. Hooks' bodies are small, and never wait for room.
static BODY_BYTES: Semaphore = Semaphore::const_new(3 * MAX_BODY_BYTES);
const SMALL_BODY_BYTES: usize = 16 << 10;

const BUSY: &[u8] = b"HTTP/1.1 503 Service Unavailable\r\nconnection: close\r\ncontent-length: 32\r\n\r\n{\"error\":\"too many connections\"}";

pub async fn serve(listener: TcpListener, router: Router) {
    let places = Arc::new(Semaphore::new(room_for_connections()));
    loop {
        let mut socket = match listener.accept().await {
            Ok((socket, _)) => socket,
            Err(error) => {
                tracing::warn!("cannot accept a connection: {error}");
                sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        let (place, service) = (places.clone().try_acquire_owned(), TowerToHyperService::new(router.clone()));
        // Whatever fails below, the client has gone or has been told.
        tokio::spawn(async move {
            let Ok(_place) = place else { return drop(socket.write_all(BUSY).await) };
            // Without it each event waits some 40 ms for the last one's acknowledgement.
            socket.set_nodelay(true).ok();
            let mut http = http1::Builder::new();
            http.timer(TokioTimer::new()).header_read_timeout(PATIENCE).max_buf_size(MAX_HEAD_BYTES);
            http.serve_connection(TokioIo::new(socket), service).await.ok();
        });
    }
}

/// Shells start with a limit of 1,024 or even 256 open files, which any process may raise.
fn room_for_connections() -> usize {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = (MAX_CONNECTIONS + SPARE_FILES).min(maximum.unwrap_or(u64::MAX));
    let raised =
        |current| current >= wanted || setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum }).is_ok();
    current.filter(|current| !raised(*current)).unwrap_or(wanted).saturating_sub(SPARE_FILES).max(1) as usize
}

/// The whole body, and its share of the memory for bodies. One that says that it is too large is not read.
pub async fn read(body: Body) -> Result<(Bytes, Option<SemaphorePermit<'static>>), Box<Response>> {
    let refusal = |status, why: &str| Box::new(failure(status, why));
    let too_large =
        || refusal(StatusCode::PAYLOAD_TOO_LARGE, &format!("the request is cut short or over {MAX_BODY_BYTES} bytes"));
    let size = body.size_hint().exact().map_or(MAX_BODY_BYTES, |size| usize::try_from(size).unwrap_or(usize::MAX));
    if size > MAX_BODY_BYTES {
        return Err(too_large());
    }
    let share = (size > SMALL_BODY_BYTES).then(|| BODY_BYTES.try_acquire_many(size as u32)).transpose();
    let share =
        share.map_err(|_| refusal(StatusCode::SERVICE_UNAVAILABLE, "too many large requests at once; try again"))?;
    match timeout(PATIENCE, axum::body::to_bytes(body, size)).await {
        Ok(bytes) => Ok((bytes.map_err(|_| too_large())?, share)),
        // A client that was frozen half way takes this for a reason to try again.
        Err(_) => Err(refusal(StatusCode::SERVICE_UNAVAILABLE, "the request did not arrive in time")),
    }
}
