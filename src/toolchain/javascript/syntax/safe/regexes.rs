//! Recognises two spellings of one regular expression.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::super::pattern::Captures;
use super::super::tree::Node;
use super::fits;

/// These mean themselves with or without a backslash, wherever they stand.
const NEVER_SPECIAL: &str = "\"#%&'/;@`~ ";
/// These do so in a class.
const PLAIN_IN_A_CLASS: &str = "!$()*+,.:<=>?[_{|}";
/// These do so outside one, unless they follow `(?`, or the pattern has braces or named groups.
const PLAIN_OUTSIDE: &str = "!,-:<=>_";

pub(super) fn same_pattern<'t>(old: Node<'t>, new: Node<'t>) -> Option<Captures<'t>> {
    let mut captures = fits(new.kind() == "regex" && meaning(old)? == meaning(new)?)?;
    captures.add("new literal", (old.kind() != "regex").then_some(new).as_slice());
    Some(captures)
}

/// Code that tests for a feature calls `RegExp` on purpose, because that error can be caught.
pub(super) fn doubt_of_validity(literal: Node) -> Option<String> {
    let (pattern, flags) = literal.text().rsplit_once('/')?;
    let has_newer_group = pattern.split("(?").skip(1).any(|rest| !rest.starts_with([':', '=', '!']));
    let is_newer = has_newer_group || flags.contains(|flag: char| !"gim".contains(flag));
    let is_guarded = literal.ancestors().any(|outer| outer.kind() == "try_statement");
    (is_newer || is_guarded)
        .then(|| format!("an engine that refuses {literal} would no longer load the file"))
}

/// Of a literal, or of `RegExp` called with literals.
fn meaning(node: Node) -> Option<(String, BTreeSet<char>)> {
    let callee = node.field("constructor").or(node.field("function"));
    let (pattern, flags) = match node.arguments()[..] {
        _ if node.kind() == "regex" => node.text()[1..].rsplit_once('/')?,
        _ if !callee?.is_global("RegExp") => return None,
        [pattern] => (pattern.string_value()?, ""),
        [pattern, flags] => (pattern.string_value()?, flags.string_value()?),
        _ => return None,
    };
    let mut flags: BTreeSet<char> = flags.chars().collect();
    if !flags.contains(&'i') && matches_only_ascii(pattern) {
        flags.remove(&'u');
    }
    // These flags make most needless escapes an error, and `v` gives a class another grammar.
    let is_strict = flags.contains(&'u') || flags.contains(&'v') || pattern.contains("\\c");
    Some((if is_strict { pattern.to_owned() } else { plainly_spelled(pattern)? }, flags))
}

/// Whether the flag `u` accepts the pattern and changes nothing: it can match neither half of a surrogate pair, nor the
/// empty text between the two.
fn matches_only_ascii(pattern: &str) -> bool {
    static PLAIN: LazyLock<Regex> = LazyLock::new(|| {
        let letter = r#"[A-Za-z0-9_ !"\#%\&',:;<=>@`\~]|\\[dnrstw$()*+./?\[\\\]^{|}]"#;
        let class = format!(r"\[(?:a-z|A-Z|0-9|{letter}|[$()*+.?|])+\]");
        Regex::new(&format!(r"^\^?(?:(?:{letter}|-|{class})\+?)+\$?$")).unwrap()
    });
    PLAIN.is_match(pattern)
}

/// Without needless escapes, and with a counted space written out.
fn plainly_spelled(pattern: &str) -> Option<String> {
    let mut plain = String::new();
    let mut class_start = None;
    let mut rest = pattern;
    while let Some(next) = rest.chars().next() {
        rest = &rest[next.len_utf8()..];
        if next == '\\' {
            let escaped = rest.chars().next()?;
            rest = &rest[escaped.len_utf8()..];
            let is_needless = NEVER_SPECIAL.contains(escaped)
                || match class_start {
                    Some(start) if escaped == '-' => {
                        (plain.len() == start || rest.starts_with(']'))
                            && !rest.starts_with('-')
                            && !plain.ends_with('-')
                    }
                    Some(start) if escaped == '^' => plain.len() > start,
                    Some(_) => PLAIN_IN_A_CLASS.contains(escaped),
                    None => {
                        let may_be_syntax = plain.ends_with('?')
                            || pattern.contains("(?<")
                            || escaped == ',' && pattern.contains('{');
                        PLAIN_OUTSIDE.contains(escaped) && !may_be_syntax
                    }
                };
            plain.extend((!is_needless).then_some('\\'));
            plain.push(escaped);
        } else if class_start.is_some() {
            plain.push(next);
            class_start = class_start.filter(|_| next != ']');
        } else if let Some(after) = rest.strip_prefix("=]").filter(|_| next == '[' && plain.is_empty()) {
            plain.push('=');
            rest = after;
        } else if let Some((count, after)) = counted(rest).filter(|_| next == ' ') {
            plain.push_str(&" ".repeat(count));
            rest = after;
        } else {
            plain.push(next);
            class_start = (next == '[').then_some(plain.len());
        }
    }
    Some(plain)
}

/// The count in a leading `{3}` that no other quantifier follows, and the text after it.
fn counted(text: &str) -> Option<(usize, &str)> {
    let (digits, after) = text.strip_prefix('{')?.split_once('}')?;
    let count = digits.parse::<u8>().ok().filter(|count| *count > 0 && !digits.starts_with('+'))?;
    (!after.starts_with(['?', '*', '+', '{'])).then_some((count.into(), after))
}
