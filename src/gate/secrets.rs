//! Recognises a secret that a change adds. The secret itself is never quoted.

use std::sync::LazyLock;

use regex::Regex;

use super::lines;
use crate::mask;
use crate::work::FileChange;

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

/// The first line that adds one, and what it is.
pub fn added(file: &FileChange) -> Option<(u32, &'static str)> {
    static PATTERNS: LazyLock<Vec<(&str, Regex)>> = LazyLock::new(|| {
        // ASCII classes compile far faster, and no token is anything else.
        let ascii = |pattern: &str| pattern.replace(r"\w", "[0-9A-Za-z_]").replace(r"\b", r"(?-u:\b)");
        SHAPES
            .iter()
            .map(|(what, pattern)| (*what, Regex::new(&ascii(pattern)).expect("a valid pattern")))
            .collect()
    });
    let (before, _) = lines::texts(file);
    lines::added(file).into_iter().find_map(|(number, line)| {
        if mask::holds_secret(line) && !mask::holds_secret(before) {
            return Some((number, "one of the configured secrets"));
        }
        let is_new = |found: regex::Captures| match found.name("value") {
            Some(value) => looks_random(value.as_str()) && !before.contains(value.as_str()),
            None => !before.contains(&found[0]),
        };
        PATTERNS
            .iter()
            .find(|(_, pattern)| pattern.captures_iter(line).any(is_new))
            .map(|(what, _)| (number, *what))
    })
}

/// Words and placeholders seldom switch between letters and digits this often.
fn looks_random(value: &str) -> bool {
    let digits: Vec<bool> = value.chars().map(|c| c.is_ascii_digit()).collect();
    digits.windows(2).filter(|pair| pair[0] != pair[1]).count() >= 3
}

#[cfg(test)]
mod tests {
    use super::super::tests::change;
    use super::*;

    fn found(before: &str, after: &str) -> Option<&'static str> {
        added(&change(&[("a.py", before, after)]).files[0]).map(|(_, what)| what)
    }

    #[test]
    fn a_new_secret_is_found_but_not_an_old_one_or_a_placeholder() {
        let token = format!("x = 'ghp_{}'\n", "a1".repeat(18));
        assert_eq!(found("", &token), Some("a forge token"));
        assert_eq!(found(&token, &token.replace("x =", "y =")), None);
        assert_eq!(found("", "API_KEY = 'q8Zr2Lm0Xc7Vb4Nn1s'\n"), Some("a hard-coded credential"));
        assert_eq!(found("", "url = 'postgres://app:x9Kq2mP7w@db/app'\n"), Some("a password in a URL"));
        assert_eq!(
            found("", "token_env = 'GREENKEEP_FORGE_TOKEN'\nurl = 'https://user:password@host'\n"),
            None
        );
    }
}
