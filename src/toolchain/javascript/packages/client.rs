//! Requests to an npm registry, with the owner's login there.

use std::sync::LazyLock;

use reqwest::header::{AUTHORIZATION, ETAG};
use reqwest::{Client, RequestBuilder, StatusCode};

use super::super::registries::Registries;
use super::addresses::PUBLIC_REGISTRY;
use crate::base::failure::Outage;
use crate::base::{http, silence};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Server {
    /// With no slash at its end.
    pub address: String,
    authorization: Option<String>,
}

pub struct Reply {
    pub status: StatusCode,
    pub etag: Option<String>,
    pub body: Vec<u8>,
}

impl Server {
    /// The one that is configured for a package.
    pub fn of(registries: &Registries, package: &str) -> Self {
        Self::at(registries, registries.address_for(package).unwrap_or(PUBLIC_REGISTRY))
    }

    pub fn at(registries: &Registries, address: &str) -> Self {
        Self {
            address: address.trim_end_matches('/').to_owned(),
            authorization: registries.authorization(address),
        }
    }

    /// Names a question, so that a repository with no login never gets the answer to another's.
    pub fn key(&self, question: &str) -> String {
        crate::base::text::short_hash([
            &self.address,
            self.authorization.as_deref().unwrap_or_default(),
            question,
        ])
    }

    /// Tries twice, since neither kind of request changes anything. `service` is its name in an outage.
    pub fn ask(&self, service: &str, request: impl Fn(&Client) -> RequestBuilder) -> Result<Reply, Outage> {
        // reqwest drops a login when a redirect leads to another server.
        static CLIENT: LazyLock<reqwest::Result<Client>> = LazyLock::new(|| {
            http::builder(silence::LONGEST).redirect(reqwest::redirect::Policy::limited(5)).build()
        });
        let down = |detail: String| Outage { service: service.to_owned(), detail };
        let client = CLIENT.as_ref().map_err(|error| down(error.to_string()))?;
        let once = || {
            let reply = silence::unless_silent(&self.address, || http::block_on(self.send(request(client))))
                .map_err(|error| down(error.root_cause().to_string()))?;
            // 501 says that it has no such route.
            let is_down = reply.status.is_server_error() && reply.status != StatusCode::NOT_IMPLEMENTED
                || [StatusCode::REQUEST_TIMEOUT, StatusCode::TOO_MANY_REQUESTS].contains(&reply.status);
            if is_down { Err(down(format!("the npm registry answered {}", reply.status))) } else { Ok(reply) }
        };
        once().or_else(|_| once())
    }

    async fn send(&self, mut request: RequestBuilder) -> anyhow::Result<Reply> {
        if let Some(authorization) = &self.authorization {
            request = request.header(AUTHORIZATION, authorization);
        }
        let response = request.send().await?;
        let etag = response.headers().get(ETAG).and_then(|etag| etag.to_str().ok()).map(str::to_owned);
        Ok(Reply { status: response.status(), etag, body: response.bytes().await?.into() })
    }
}

impl Reply {
    /// Why it has no answer, if it has none.
    pub fn refusal(&self) -> Option<String> {
        match self.status {
            status if status.is_success() => None,
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
                Some(format!("the registry answered {}; `index_logins` gives it a login", self.status))
            }
            status => Some(format!("the registry answered {status}")),
        }
    }
}
