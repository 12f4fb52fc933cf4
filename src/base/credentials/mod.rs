//! Recognises a secret by its shape. The secret itself is never quoted.

mod logins;
mod pasted;

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::mask;
pub use logins::{has_login, hide_logins, mask_unknown_logins};
pub use pasted::{hide_in_settings, hide_in_variable, holds_token, is_network_variable, may_hold_login};

const SHAPES: &[(&str, &str)] = &[
    ("a private key", r"-----BEGIN [A-Z ]*PRIVATE KEY"),
    ("an AWS key", r"\b(?:AKIA|ASIA)[0-9A-Z]{16}\b"),
    ("a forge token", r"\b(?:gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,}|glpat-[-\w]{20,})"),
    ("an API key", r"\b(?:sk-(?:ant-|proj-)[-\w]{20,}|sk-[A-Za-z0-9]{32,}|[sr]k_live_\w{16,}|AIza[-\w]{35})"),
    (
        "a service token",
        r"\b(?:xox[abprs]-[-\w]{20,}|pypi-AgE[-\w]{30,}|npm_\w{36}|lin_api_\w{30,}|hf_\w{30,})",
    ),
    ("a signed token", r"\beyJ[-\w]{10,}\.eyJ[-\w]{10,}\.[-\w]{10,}"),
    ("a password in a URL", r"://[^\s/:@]+:(?<value>[^\s/@{}$<>%]{8,})@"),
    ("a token in a URL", r"https?://(?<value>[^\s/:@{}$<>%]{16,})@"),
    (
        "a hard-coded credential",
        r#"(?i)(?:secret|token|passw(?:or)?d|api_?key|access_?key)\w*["']?\s*[:=]\s*["'](?<value>[^\s"'{}]{16,})["']"#,
    ),
];

fn patterns() -> &'static [(&'static str, Regex)] {
    static PATTERNS: LazyLock<Vec<(&str, Regex)>> = LazyLock::new(|| {
        // ASCII classes compile far faster, and no token is anything else.
        let ascii = |pattern: &str| pattern.replace(r"\w", "[0-9A-Za-z_]").replace(r"\b", r"(?-u:\b)");
        SHAPES
            .iter()
            .map(|(what, pattern)| (*what, Regex::new(&ascii(pattern)).expect("a valid pattern")))
            .collect()
    });
    &PATTERNS
}

/// What kind of secret a line holds, unless the text `before` had it too.
pub fn in_line(line: &str, before: &str) -> Option<&'static str> {
    if mask::holds_secret(line) && !mask::holds_secret(before) {
        return Some("one of the configured secrets");
    }
    let is_new = |found: Captures| match found.name("value") {
        Some(value) => looks_random(value.as_str()) && !before.contains(value.as_str()),
        None => !before.contains(&found[0]),
    };
    patterns().iter().find(|(_, pattern)| pattern.captures_iter(line).any(is_new)).map(|(what, _)| *what)
}

/// Hides whatever has the shape of a secret. Every line keeps its number.
pub fn mask_by_shape(text: &str) -> String {
    static KEY: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY.*?(-----END|\z)").expect("a valid pattern")
    });
    static ENCODED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[0-9A-Za-z+/=]{40,}").expect("a valid pattern"));
    let hide_key = |key: &Captures| ENCODED.replace_all(&key[0], "***").into_owned();
    let hide = |found: &Captures| match found.name("value") {
        Some(value) if looks_random(value.as_str()) => found[0].replace(value.as_str(), "***"),
        Some(_) => found[0].to_owned(),
        // A key's heading is no secret, and its body is hidden by now.
        None if found[0].starts_with("-----") => found[0].to_owned(),
        None => "***".to_owned(),
    };
    let mut text = KEY.replace_all(text, hide_key).into_owned();
    for (_, pattern) in patterns() {
        text = pattern.replace_all(&text, hide).into_owned();
    }
    text
}

/// Whether this reads as a name that a person chose, such as `max_diff_line` or `S3_BUCKET`, and so may be quoted.
pub fn is_plain_name(name: &str) -> bool {
    let is_word = |word: &str| {
        let is_abbreviation =
            word.len() <= 4 && word.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit());
        is_abbreviation || (word.chars().count() <= 14 && word.chars().all(char::is_alphabetic))
    };
    name.len() <= 48 && name.split(['_', '-', '.']).all(is_word) && !mask::holds_secret(name)
}

/// The runs of ASCII letters, digits and `joiners`.
fn split_into_words<'a>(text: &'a str, joiners: &'static str) -> impl Iterator<Item = &'a str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && !joiners.contains(c))
}

/// Words and placeholders seldom switch between letters and digits this often.
fn looks_random(value: &str) -> bool {
    let digits: Vec<bool> = value.chars().map(|c| c.is_ascii_digit()).collect();
    digits.windows(2).filter(|pair| pair[0] != pair[1]).count() >= 3
}
