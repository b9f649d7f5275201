//! The routes by which the canvas gets into a browser, and gets its credential.

use std::sync::{Arc, PoisonError};

use anyhow::Result;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, State as With};
use axum::http::{HeaderName, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use synapse_client::wire::{Enter, Entered, Invitation, Markdown, Rendered, Ui};

use super::guard::Credentials;
use super::{App, failure};
use crate::canvas::{self, Browser};
use crate::state::clock;
use crate::store::Durability::Written;

const MAX_ENTER_BYTES: usize = 1_024;

/// Only `static/panels/markdown.js` may turn text into elements, and nothing comes from elsewhere.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types markdown";

/// The page's own files hold nothing of the user's, and a code is its own proof.
pub fn without_token() -> Router<App> {
    Router::new()
        .route("/", get(async || file("index.html")))
        .route("/static/{*path}", get(async |uri: Uri| file(uri.path().strip_prefix("/static/").unwrap_or_default())))
        .route("/v1/canvas/enter", post(enter).layer(DefaultBodyLimit::max(MAX_ENTER_BYTES)))
}

fn file(path: &str) -> Response {
    let Some((media_type, bytes)) = canvas::file(path) else {
        return failure(StatusCode::NOT_FOUND, "the canvas has no such file");
    };
    let headers = [
        (header::CONTENT_TYPE, media_type),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-cache"),
        (HeaderName::from_static("cross-origin-opener-policy"), "same-origin"),
        (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
    ];
    (headers, bytes).into_response()
}

async fn enter(With(app): With<App>, body: Bytes) -> Response {
    match serde_json::from_slice(&body).ok().and_then(|Enter { code }| app.codes.redeem(&code, clock())) {
        Some(credential) => ([(header::CACHE_CONTROL, "no-store")], Json(Entered { credential })).into_response(),
        None => failure(StatusCode::UNAUTHORIZED, "this address has been used or has expired; run `synapse ui` again"),
    }
}

/// Whoever has a code can become the operator. So for anyone else it goes straight to the browser.
pub async fn ui(app: App, credentials: Arc<Credentials>, call: Ui) -> Result<Invitation> {
    let is_operator = app.ask(credentials, Written, |_, asker| Ok(asker.is_operator())).await?;
    let plain = Invitation { url: format!("{}/", app.site.url), admits: false, opened: false, problem: None };
    let with_code = || {
        let credential = app.tokens.read().unwrap_or_else(PoisonError::into_inner).for_page();
        format!("{}#code={}", plain.url, app.codes.issue(credential, clock()))
    };
    if is_operator {
        return Ok(Invitation { url: with_code(), admits: true, ..plain });
    }
    if !call.open {
        return Ok(plain);
    }
    let problem = Browser::of_desktop(&call.desktop).open(&with_code()).await.err().map(|error| format!("{error:#}"));
    Ok(Invitation { opened: problem.is_none(), problem, ..plain })
}

pub async fn markdown(app: App, credentials: Arc<Credentials>, call: Markdown) -> Result<Rendered> {
    app.ask(credentials, Written, |_, asker| asker.as_operator("use the canvas")).await?;
    let render = move || Rendered { html: call.texts.iter().map(|text| canvas::render(text)).collect() };
    Ok(tokio::task::spawn_blocking(render).await?)
}
