//! Turns a fault in a settings file into a message and a hint.
//!
//! A message may be sent to Telegram, and a faulty value may be a pasted token, so values are not quoted.
//! An unknown key is read from serde's error, because `serde_ignored` does not give the known keys for the hint.

use serde::de::DeserializeOwned;

use crate::base::credentials::is_plain_name;

pub struct Explanation {
    pub message: String,
    pub hint: String,
}

/// `said` is the parser's message about `line`, in a file that should hold a `T`.
pub fn explain<T: DeserializeOwned>(said: &str, line: &str) -> Explanation {
    unknown_name::<T>(said).unwrap_or_else(|| Explanation {
        message: in_plain_words(said.trim()),
        hint: format!("without its values, the line reads: {}", show_invisible(&without_values(line))),
    })
}

/// serde quotes the value that it found, and names Rust's types.
fn in_plain_words(message: &str) -> String {
    let Some((found, expected)) = message.rsplit_once(", expected ") else { return message.to_owned() };
    let found = match found.split_once(['"', '`']) {
        Some((kind, _value)) if found.starts_with("invalid ") => kind.trim_end(),
        _ => found,
    };
    let expected = match expected {
        "u32" | "u64" | "usize" => "a whole number of 0 or more, without quotes",
        "f64" => "a number, without quotes",
        "a sequence" => "a list in square brackets",
        other => other,
    };
    format!("{found}, expected {expected}")
}

/// serde says: unknown field `x`, expected one of `a`, `b`. Only this text tells the known names.
fn unknown_name<T: DeserializeOwned>(said: &str) -> Option<Explanation> {
    let is_key = said.starts_with("unknown field");
    if !is_key && !said.starts_with("unknown variant") {
        return None;
    }
    let (given, expected) = said.split_once('`')?.1.rsplit_once("`, expected ")?;
    // TOML gives a line that is added at the end of a file to the last table.
    if is_key && is_top_level_key::<T>(given) {
        return Some(Explanation {
            message: format!("`{given}` does not belong in this table"),
            hint: "move it to the top of the file, above the first line in square brackets".to_owned(),
        });
    }

    let known: Vec<&str> = expected.split('`').skip(1).step_by(2).collect();
    let likeness = |name: &str| strsim::jaro_winkler(&given.to_lowercase(), name);
    let nearest = known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)))?;
    let guess = if likeness(nearest) > 0.0 { format!("did you mean `{nearest}`? ") } else { String::new() };

    let mut message = if is_key { "unknown key" } else { "unknown value" }.to_owned();
    let is_typo = given.is_empty() || strsim::levenshtein(&given.to_lowercase(), nearest) <= 3;
    if is_typo || (is_key && is_plain_name(given)) {
        message += &format!(" `{}`", show_invisible(given));
    }
    Some(Explanation { message, hint: format!("{guess}Known here: {}", known.join(", ")) })
}

fn is_top_level_key<T: DeserializeOwned>(key: &str) -> bool {
    if key.is_empty() || !key.chars().all(|letter| letter.is_ascii_lowercase() || letter == '_') {
        return false;
    }
    match toml::from_str::<T>(&format!("{key} = 0")) {
        Ok(_) => true,
        Err(error) => !error.message().starts_with("unknown field"),
    }
}

/// Keeps the keys, TOML's punctuation and any character that only looks like it.
fn without_values(line: &str) -> String {
    let is_kept = |c: char| " \t=,[]{}#\"'".contains(c) || (!c.is_ascii() && !c.is_alphanumeric());
    let mut shown = String::new();
    let mut rest = line;
    while let Some(start) = rest.find(|c| !is_kept(c)) {
        let (punctuation, from_word) = rest.split_at(start);
        let (word, after) = from_word.split_at(from_word.find(is_kept).unwrap_or(from_word.len()));
        shown += punctuation;
        let is_key = !shown.trim_end().ends_with(['=', '"', '\'']) && after.trim_start().starts_with('=');
        shown += if is_key && is_plain_name(word) { word } else { "***" };
        rest = after;
    }
    shown + rest
}

/// Curly quotes and no-break spaces look like the real thing, so they are shown by their code.
fn show_invisible(line: &str) -> String {
    let shown = line.trim_matches([' ', '\t']).chars().take(120);
    shown
        .map(|character| match character {
            ' '..='~' => character.to_string(),
            letter if letter.is_alphabetic() => letter.to_string(),
            odd => format!("<U+{:04X}>", odd as u32),
        })
        .collect()
}
