//! Readers for single values of the settings. None of their errors quotes the value.

use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use url::Url;

use crate::base::{credentials, mask};

/// A TOML date or time, quoted or not. Without an offset it is local time.
pub fn moment<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<jiff::Timestamp>, D::Error> {
    let text = match toml::Value::deserialize(deserializer)? {
        toml::Value::String(text) => text,
        other => other.to_string(),
    };
    let local = || text.parse::<jiff::civil::DateTime>()?.to_zoned_datetime(jiff::tz::TimeZone::system());
    let moment = text.parse().or_else(|_| local().map(|zoned| zoned.timestamp()));
    moment
        .map(Some)
        .map_err(|_| D::Error::custom("expected a date such as 2026-10-30 or 2026-10-30T03:00:00+05:00"))
}

/// A date or time for another program to read, quoted or not.
pub fn date<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    match toml::Value::deserialize(deserializer)? {
        toml::Value::String(text) => Ok(Some(text.trim().to_owned())),
        toml::Value::Datetime(date) => Ok(Some(date.to_string())),
        _ => Err(D::Error::custom("expected a date such as 2026-06-01")),
    }
}

/// The name of a variable. A token that was pasted in its place must not show in any message.
pub fn variable<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    let given = String::deserialize(deserializer)?;
    let name = given.trim().trim_start_matches('$');
    let is_name = !name.is_empty()
        && name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_');
    if is_name && (name.len() < 32 || name == name.to_uppercase()) && !credentials::holds_token(name) {
        return Ok(Some(name.to_owned()));
    }
    mask::register(&given);
    Err(D::Error::custom(
        "expected a variable's name, such as MY_TOKEN; the token itself goes in the env file",
    ))
}

/// `localhost:3000` is a valid URL too, with the scheme `localhost`.
pub fn address<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Url, D::Error> {
    let url = Url::parse(&String::deserialize(deserializer)?).ok();
    url.filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or_else(|| D::Error::custom("expected a web address that starts with https:// or http://"))
}

/// The address of a forge's web pages. greenkeep adds the path of its API.
pub fn forge_address<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Url, D::Error> {
    let url = address(deserializer)?;
    let path = url.path().trim_end_matches('/');
    match ["/api/v1", "/api/v3", "/api/v4"].iter().find(|api| path.ends_with(**api)) {
        Some(api) => Err(D::Error::custom(format!("expected the forge's front page, without {api}"))),
        None => Ok(url),
    }
}

pub fn optional_address<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Url>, D::Error> {
    address(deserializer).map(Some)
}

pub fn share<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    let share = f64::deserialize(deserializer)?;
    if (0.0..=1.0).contains(&share) {
        Ok(share)
    } else {
        Err(D::Error::custom("expected a share from 0 to 1"))
    }
}

pub fn dollars<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    let dollars = f64::deserialize(deserializer)?;
    if dollars >= 0.0 { Ok(dollars) } else { Err(D::Error::custom("expected an amount of 0 or more")) }
}
