//! What every request must pass before any route sees it.

use std::sync::{Arc, PoisonError};

use axum::extract::{Request, State as With};
use axum::http::{HeaderMap, HeaderName, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use percent_encoding::percent_decode;
use synapse_client::wire::{CALLER_HEADER, Caller, Role};

use super::{App, failure};

pub struct Credentials {
    pub role: Role,
    pub caller: Caller,
}

/// A web page can reach 127.0.0.1 too, directly or under a name of its own that it has pointed here.
pub async fn origin(With(app): With<App>, request: Request, next: Next) -> Response {
    let port = app.site.url.rsplit(':').next().unwrap_or_default();
    let ours = |authority: &str| {
        authority.rsplit_once(':').is_some_and(|(host, given)| {
            given == port && (host == "127.0.0.1" || host.eq_ignore_ascii_case("localhost"))
        })
    };
    let headers = request.headers();
    if !text(headers, header::HOST).is_some_and(ours) {
        return failure(StatusCode::FORBIDDEN, format!("wrong Host; use {}", app.site.url));
    }
    if headers.contains_key(header::ORIGIN)
        && !text(headers, header::ORIGIN).and_then(|origin| origin.strip_prefix("http://")).is_some_and(ours)
    {
        return failure(StatusCode::FORBIDDEN, "requests from other origins are refused");
    }
    next.run(request).await
}

pub async fn token(With(app): With<App>, mut request: Request, next: Next) -> Response {
    let presented = text(request.headers(), header::AUTHORIZATION).and_then(|value| value.split_once(' '));
    let presented = presented.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    let role = presented
        .and_then(|(_, token)| app.tokens.read().unwrap_or_else(PoisonError::into_inner).role_of(token.trim()));
    let Some(role) = role else {
        return failure(
            StatusCode::UNAUTHORIZED,
            "missing or wrong token; send the file `token` of Synapse's home as a Bearer token",
        );
    };
    let evidence =
        request.headers().get(CALLER_HEADER).map(|value| percent_decode(value.as_bytes()).collect::<Vec<u8>>());
    match evidence.map_or_else(|| Ok(Caller::default()), |json| serde_json::from_slice(&json)) {
        Ok(caller) => request.extensions_mut().insert(Arc::new(Credentials { role, caller })),
        Err(error) => return failure(StatusCode::BAD_REQUEST, format!("bad {CALLER_HEADER} header: {error}")),
    };
    next.run(request).await
}

fn text(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}
