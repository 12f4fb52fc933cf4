//! Recognises a secret by its shape. The secret itself is never quoted.

use std::sync::LazyLock;

use regex::Regex;

use crate::mask;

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
    (
        "a hard-coded credential",
        r#"(?i)(?:secret|token|passw(?:or)?d|api_?key|access_?key)\w*["']?\s*[:=]\s*["'](?<value>[^\s"'{}]{16,})["']"#,
    ),
];

/// What kind of secret a line holds, unless the text `before` had it too.
pub fn in_line(line: &str, before: &str) -> Option<&'static str> {
    static PATTERNS: LazyLock<Vec<(&str, Regex)>> = LazyLock::new(|| {
        // ASCII classes compile far faster, and no token is anything else.
        let ascii = |pattern: &str| pattern.replace(r"\w", "[0-9A-Za-z_]").replace(r"\b", r"(?-u:\b)");
        SHAPES
            .iter()
            .map(|(what, pattern)| (*what, Regex::new(&ascii(pattern)).expect("a valid pattern")))
            .collect()
    });
    if mask::holds_secret(line) && !mask::holds_secret(before) {
        return Some("one of the configured secrets");
    }
    let is_new = |found: regex::Captures| match found.name("value") {
        Some(value) => looks_random(value.as_str()) && !before.contains(value.as_str()),
        None => !before.contains(&found[0]),
    };
    PATTERNS.iter().find(|(_, pattern)| pattern.captures_iter(line).any(is_new)).map(|(what, _)| *what)
}

/// Words and placeholders seldom switch between letters and digits this often.
fn looks_random(value: &str) -> bool {
    let digits: Vec<bool> = value.chars().map(|c| c.is_ascii_digit()).collect();
    digits.windows(2).filter(|pair| pair[0] != pair[1]).count() >= 3
}
