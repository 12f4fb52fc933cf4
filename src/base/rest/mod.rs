//! JSON over HTTP for the forges and the trackers: what is retried, and what each failure means.
//!
//! A read is retried briefly. A write never is, because a lost reply may hide a write that happened.
//! Only routes under the service's own address are ever requested: no redirect or link is followed.

mod pages;
mod rate_limit;
mod reply;
mod transport;

use std::time::Duration;

use anyhow::Result;
use http::Method;
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

pub use pages::Paging;
pub use reply::Reply;
pub use transport::{Direct, Response, TIMEOUT, Transport, checked_token};

use super::failure::{Outage, problem};
use super::process;

/// The pauses before a read is tried again.
const RETRIES: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(1)];
/// A rate limit that ends later than this is not waited for.
const LONGEST_WAIT: Duration = Duration::from_secs(5);

pub struct Api {
    /// What messages call it: a host, or `Linear`.
    service: String,
    base: String,
    transport: Box<dyn Transport>,
    /// What to do when the token is refused.
    token_hint: String,
}

impl Api {
    pub fn new(service: &str, base: &str, transport: impl Transport + 'static, token_hint: String) -> Self {
        let base = base.trim_end_matches('/').to_owned();
        Self { service: service.to_owned(), base, transport: Box::new(transport), token_hint }
    }

    pub fn get<T: DeserializeOwned>(&self, route: &str) -> Result<T> {
        self.read(route)?.json()
    }

    /// `None` if there is no such thing.
    pub fn find<T: DeserializeOwned>(&self, route: &str) -> Result<Option<T>> {
        let reply = self.read(route)?;
        if reply.status == 404 { Ok(None) } else { reply.json().map(Some) }
    }

    pub fn post(&self, route: &str, body: Value) -> Result<Reply<'_>> {
        self.send(Method::POST, route, Some(&body), &[])
    }

    pub fn put(&self, route: &str, body: Value) -> Result<Reply<'_>> {
        self.send(Method::PUT, route, Some(&body), &[])
    }

    pub fn patch(&self, route: &str, body: Value) -> Result<Reply<'_>> {
        self.send(Method::PATCH, route, Some(&body), &[])
    }

    /// Deleting what is already gone succeeds.
    pub fn delete(&self, route: &str) -> Result<()> {
        let reply = self.try_delete(route)?;
        if reply.status == 404 { Ok(()) } else { reply.done() }
    }

    pub fn try_delete(&self, route: &str) -> Result<Reply<'_>> {
        self.send(Method::DELETE, route, None, &[])
    }

    pub fn read(&self, route: &str) -> Result<Reply<'_>> {
        self.send(Method::GET, route, None, &RETRIES)
    }

    /// A read that travels as a POST.
    pub fn query(&self, route: &str, body: Value) -> Result<Reply<'_>> {
        self.send(Method::POST, route, Some(&body), &RETRIES)
    }

    pub fn outage(&self, detail: impl Into<String>) -> anyhow::Error {
        Outage::error(&self.service, detail)
    }

    pub fn token_refused(&self, detail: &str) -> anyhow::Error {
        problem(format!("{} refused the token: {detail}", self.service), &self.token_hint)
    }

    /// Every outage is an error here. Any other status is for the caller to read.
    fn send(
        &self,
        method: Method,
        route: &str,
        body: Option<&Value>,
        retries: &[Duration],
    ) -> Result<Reply<'_>> {
        let url = Url::parse(&format!("{}{route}", self.base))?;
        let request = format!("{method} {}", url.path());
        if let Some(wait) = rate_limit::remaining(&self.base) {
            return Err(self.outage(rate_limit::describe(wait)));
        }
        let mut retries = retries.iter().copied();
        loop {
            let send = || super::http::block_on(self.transport.send(method.clone(), &url, body));
            let response = super::silence::unless_silent(&self.base, send);
            let reply = response.map(|response| Reply::new(self, request.clone(), response));
            let (detail, wait) = match reply {
                Err(error) => (format!("{request}: {}", error.root_cause()), Duration::ZERO),
                Ok(reply) => match rate_limit::asked_by(&reply) {
                    Some(wait) => (rate_limit::describe(wait), wait),
                    None if reply.status >= 500 || reply.status == 408 => (reply.describe(), Duration::ZERO),
                    None => {
                        tracing::debug!("{}: {request}: {}", self.service, reply.status);
                        return Ok(reply);
                    }
                },
            };
            tracing::debug!("{}: {detail}", self.service);
            match retries.next() {
                Some(pause) if wait <= LONGEST_WAIT => process::sleep(pause.max(wait))?,
                _ => {
                    rate_limit::remember(&self.base, wait);
                    return Err(self.outage(detail));
                }
            }
        }
    }
}

/// Makes any text one path segment or one query value.
pub fn encode(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>().replace('+', "%20")
}

/// Like [`encode`], but keeps the slashes of a branch or a file.
pub fn encode_path(text: &str) -> String {
    text.split('/').map(encode).collect::<Vec<_>>().join("/")
}

/// For a field that a service sends as null where it means empty.
pub fn or_default<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: serde::Deserializer<'de>,
    T: serde::Deserialize<'de> + Default,
{
    Ok(<Option<T> as serde::Deserialize>::deserialize(deserializer)?.unwrap_or_default())
}
