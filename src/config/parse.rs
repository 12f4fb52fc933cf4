//! Reads settings files, and turns their faults into messages with a line and a hint.

use std::io::ErrorKind;
use std::path::Path;

use anyhow::Result;
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};

use crate::failure::usage;

const MAX_SETTINGS_BYTES: u64 = 1 << 20;

/// The text of a settings file, or `None` if there is no such file.
pub fn read_settings(path: &Path) -> Result<Option<String>> {
    let name = path.display();
    if path.metadata().is_ok_and(|file| file.len() > MAX_SETTINGS_BYTES) {
        return Err(usage(format!("{name} is larger than 1 MiB"), "is it the right file?"));
    }
    match std::fs::read_to_string(path) {
        Ok(text) => Ok(Some(text.trim_start_matches('\u{feff}').to_owned())),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => {
            Err(usage(format!("cannot read {name}: {error}"), "it must be a readable file, saved as UTF-8"))
        }
    }
}

pub fn parse<T: DeserializeOwned>(name: &str, text: &str) -> Result<T> {
    toml::from_str(text).map_err(|error| {
        let line = error.span().map_or(1, |span| text[..span.start].matches('\n').count() + 1);
        let (message, hint) = unknown_name(error.message()).unwrap_or_else(|| {
            let shown = text.lines().nth(line - 1).unwrap_or_default();
            (error.message().trim().to_owned(), format!("the line reads: {}", show_oddities(shown)))
        });
        usage(format!("{name}:{line}: {message}"), hint)
    })
}

/// serde says: unknown field `x`, expected one of `a`, `b`.
fn unknown_name(message: &str) -> Option<(String, String)> {
    let what = [("unknown field", "key"), ("unknown variant", "value")]
        .into_iter()
        .find_map(|(start, what)| message.starts_with(start).then_some(what))?;
    let mut names = message.split('`').skip(1).step_by(2);
    let given = names.next()?;
    let known: Vec<&str> = names.collect();
    let likeness = |name: &str| strsim::jaro_winkler(&given.to_lowercase(), name);
    let nearest = known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)))?;
    let hint = format!("did you mean `{nearest}`? Known here: {}", known.join(", "));
    Some((format!("unknown {what} `{}`", show_oddities(given)), hint))
}

/// Curly quotes and no-break spaces look like the real thing, so they are shown by their code.
fn show_oddities(line: &str) -> String {
    let shown = line.trim_matches([' ', '\t']).chars().take(120);
    shown
        .map(|character| match character {
            ' '..='~' => character.to_string(),
            letter if letter.is_alphabetic() => letter.to_string(),
            odd => format!("<U+{:04X}>", odd as u32),
        })
        .collect()
}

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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::{Config, Policy};
    use crate::failure::Failure;

    fn complaint<T: DeserializeOwned + std::fmt::Debug>(text: &str) -> String {
        let error = parse::<T>("f.toml", text).unwrap_err();
        assert!(error.is_usage());
        format!("{error}; {}", error.hint().unwrap())
    }

    #[test]
    fn an_unknown_key_names_its_line_and_the_nearest_key() {
        let said = complaint::<Policy>("[limits]\n\nmax_diff_line = 3\n");
        assert!(
            said.starts_with("f.toml:3: unknown key `max_diff_line`; did you mean `max_diff_lines`?"),
            "{said}"
        );
        let said = complaint::<Config>("repos = [\n\"a/b\",\n{ path = \"x\", hnut = true }]");
        assert!(said.starts_with("f.toml:3: unknown key `hnut`; did you mean `hunt`?"), "{said}");
    }

    #[test]
    fn curly_quotes_are_shown_by_their_code() {
        assert!(complaint::<Config>("focus = [“a”]").contains("focus = [<U+201C>a<U+201D>]"));
    }

    #[test]
    fn a_share_written_as_a_percentage_is_refused() {
        assert!(complaint::<Policy>("[mutation]\nmin_score = 50").contains(":2: expected a share"));
    }

    #[test]
    fn a_moment_may_be_quoted_or_a_plain_date() {
        let until = |text| parse::<Config>("f", text).unwrap().boost_until.unwrap();
        assert_eq!(until("boost_until = 2026-10-30T03:00:00+05:00").to_string(), "2026-10-29T22:00:00Z");
        assert_eq!(until("boost_until = 2026-10-30"), until("boost_until = \"2026-10-30T00:00\""));
    }
}
