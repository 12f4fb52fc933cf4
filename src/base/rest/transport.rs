//! What carries one request, with its login.

use std::pin::Pin;
use std::time::Duration;

use anyhow::Result;
use http::header::{ACCEPT, AUTHORIZATION};
use http::{HeaderMap, HeaderValue, Method};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use url::Url;

use crate::base::failure::problem;
use crate::base::{mask, silence};

pub const TIMEOUT: Duration = silence::LONGEST;

pub type Response<'a> = Pin<Box<dyn Future<Output = Result<(u16, HeaderMap, String)>> + 'a>>;

pub trait Transport: Send + Sync {
    fn send<'a>(&'a self, method: Method, url: &'a Url, body: Option<&'a Value>) -> Response<'a>;
}

/// For a service with no client library.
pub struct Direct {
    client: reqwest::Client,
    authorization: HeaderValue,
}

impl Direct {
    pub fn new(authorization: &str) -> Result<Self> {
        let mut authorization = HeaderValue::from_str(authorization)?;
        authorization.set_sensitive(true);
        Ok(Self { client: crate::base::http::client(TIMEOUT)?, authorization })
    }
}

impl Transport for Direct {
    fn send<'a>(&'a self, method: Method, url: &'a Url, body: Option<&'a Value>) -> Response<'a> {
        Box::pin(async move {
            let mut request = self.client.request(method, url.clone());
            request = request.header(AUTHORIZATION, &self.authorization).header(ACCEPT, "application/json");
            if let Some(body) = body {
                request = request.json(body);
            }
            let response = request.send().await?;
            Ok((response.status().as_u16(), response.headers().clone(), response.text().await?))
        })
    }
}

/// A token without the spacing of a careless paste, fit for a header and hidden from every log.
pub fn checked_token(token: &SecretString, source: &str) -> Result<SecretString> {
    let token = token.expose_secret().trim();
    mask::register(token);
    if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(problem(
            format!("{source} is empty, or holds a space or a character that no token has"),
            "copy the token again, with nothing before or after it",
        ));
    }
    Ok(token.into())
}
