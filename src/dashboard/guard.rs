//! Keeps other sites out. A page elsewhere can make a browser send requests here, under any host name.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http::header::{AUTHORIZATION, HOST, ORIGIN};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use sha2::{Digest, Sha256};

use super::{Dashboard, Ticket};

const REPLY_HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("cross-origin-resource-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub async fn check(State(dashboard): State<Arc<Dashboard>>, request: Request, next: Next) -> Response {
    let mut response = match refusal(&dashboard.ticket, request.method(), request.headers()) {
        Some(refusal) => refusal.into_response(),
        None => next.run(request).await,
    };
    for (name, value) in REPLY_HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

fn refusal(ticket: &Ticket, method: &Method, headers: &HeaderMap) -> Option<(StatusCode, &'static str)> {
    let header = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let host = header(HOST).unwrap_or_default();
    let (name, port) = host.split_once(':').unwrap_or((host, "80"));
    if !["127.0.0.1", "localhost"].contains(&name) || port != ticket.port.to_string() {
        return Some((StatusCode::FORBIDDEN, "This dashboard answers only as 127.0.0.1 or localhost."));
    }
    if header(ORIGIN).is_some_and(|origin| origin != format!("http://{host}")) {
        return Some((StatusCode::FORBIDDEN, "This dashboard takes no requests from other sites."));
    }
    let given = header(AUTHORIZATION).and_then(|it| it.strip_prefix("Bearer ")).unwrap_or_default();
    // The time that a comparison of hashes takes says nothing about the token.
    let has_token = Sha256::digest(given) == Sha256::digest(&ticket.token);
    let only_reads = matches!(*method, Method::GET | Method::HEAD);
    (!only_reads && !has_token).then_some((
        StatusCode::UNAUTHORIZED,
        "To change anything, open the link that `greenkeep ui` prints.",
    ))
}
