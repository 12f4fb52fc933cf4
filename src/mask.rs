//! Hides known secret values in any text that is logged, prompted, stored or posted.

use std::sync::RwLock;

/// Shorter values, such as `1` or `true`, would mangle ordinary text.
const SHORTEST_SECRET: usize = 8;

static SECRETS: RwLock<Vec<String>> = RwLock::new(Vec::new());

pub fn register(value: &str) {
    let mut secrets = SECRETS.write().unwrap_or_else(|poisoned| poisoned.into_inner());
    // A secret of several lines, such as a key, is often printed with its line ends escaped.
    for line in value.lines().map(str::trim).filter(|line| line.len() >= SHORTEST_SECRET) {
        if !secrets.iter().any(|known| known == line) {
            secrets.push(line.to_owned());
        }
    }
    // A secret that contains another must go first, or its ends would show.
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
}

pub fn apply(text: &str) -> String {
    let secrets = SECRETS.read().unwrap_or_else(|poisoned| poisoned.into_inner());
    secrets.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "***"))
}

pub fn holds_secret(text: &str) -> bool {
    apply(text) != text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longer_of_two_nested_secrets_is_hidden_whole() {
        register("nested-secret");
        register("a-nested-secret-too");
        register("short");
        assert_eq!(apply("a-nested-secret-too, nested-secret, short"), "***, ***, short");
    }
}
