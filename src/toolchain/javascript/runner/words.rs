//! Splits a script into commands and words. Each stays as it is written, so that the shell can still expand it.

/// The commands that run one after another. A pipeline is one command.
pub fn commands(line: &str) -> Vec<&str> {
    split(line, &["&&", " & ", ";", "\n"])
}

/// The words of a command, up to where its output is piped or redirected.
pub fn of(command: &str) -> Vec<&str> {
    let first = split(command, &["|", "2>", "&>", ">"]).first().copied().unwrap_or_default();
    split(first, &[" ", "\t"])
}

pub fn unquote(word: &str) -> String {
    shlex::split(word).map_or_else(|| word.to_owned(), |parts| parts.concat())
}

/// `jest` for `node_modules/jest/bin/jest.js`.
pub fn file_name(word: &str) -> String {
    let path = unquote(word);
    let name = path.rsplit('/').next().unwrap_or_default();
    name.trim_end_matches(".js").trim_end_matches(".mjs").to_owned()
}

pub fn is_assignment(word: &str) -> bool {
    let is_name =
        |name: &str| name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_');
    word.split_once('=').is_some_and(|(name, _)| !name.is_empty() && is_name(name))
}

/// At each separator that is outside quotes and brackets.
fn split<'a>(text: &'a str, separators: &[&str]) -> Vec<&'a str> {
    let mut parts = Vec::new();
    let (mut start, mut depth, mut quote, mut is_escaped) = (0, 0_usize, None, false);
    for (at, character) in text.char_indices() {
        match character {
            _ if at < start => {}
            _ if is_escaped => is_escaped = false,
            '\\' if quote != Some('\'') => is_escaped = true,
            _ if quote.is_some() => quote = quote.filter(|quote| *quote != character),
            '\'' | '"' | '`' => quote = Some(character),
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            _ if depth > 0 => {}
            _ => {
                if let Some(separator) =
                    separators.iter().find(|separator| text[at..].starts_with(**separator))
                {
                    parts.push(&text[start..at]);
                    start = at + separator.len();
                }
            }
        }
    }
    parts.push(&text[start..]);
    parts.into_iter().map(str::trim).filter(|part| !part.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_and_brackets_hold_their_text_together() {
        let line = r#"a "b && c" && d $(e; f) 'g\' h\ i | j; k"#;
        assert_eq!(commands(line), [r#"a "b && c""#, r"d $(e; f) 'g\' h\ i | j", "k"]);
        assert_eq!(of(commands(line)[1]), ["d", "$(e; f)", r"'g\'", r"h\ i"]);
    }
}
