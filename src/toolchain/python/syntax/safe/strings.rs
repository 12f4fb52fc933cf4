//! Reads a literal, an f-string, `str.format` or `%` as the pieces of text that it builds.

use std::sync::LazyLock;

use regex::Regex;

use super::super::tree::Node;
use super::Target;

#[derive(PartialEq)]
enum Piece {
    Letter(char),
    /// An escape that is compared as written, such as the `x` of `\x41`.
    Escape(char),
    Value {
        shape: u64,
        conversion: String,
        format: String,
    },
}

pub(super) fn same_text(old: Node, new: Node, target: Target) -> bool {
    let is_text = |node: &Node| node.is_value() && target.is_python_3();
    if !is_text(&old) || !is_text(&new) {
        return false;
    }
    let (old, new) = (encoded(old).or_else(|| plain(old)), plain(new));
    old.is_some() && old == new
}

/// `"a" + b` and `f"a{b}"`.
pub(super) fn same_sum(old: Node, new: Node) -> bool {
    fn sum(node: Node) -> Option<Vec<Piece>> {
        if node.field("operator").is_some_and(|operator| operator.kind() == "+") {
            let parts = node.operands().into_iter().map(sum).collect::<Option<Vec<_>>>()?;
            return Some(parts.into_iter().flatten().collect());
        }
        if node.is_string() { pieces(node) } else { Some(vec![field(node, "", "")]) }
    }
    new.is_string() && sum(old).is_some_and(|old| Some(old) == pieces(new))
}

fn plain(node: Node) -> Option<(bool, Vec<Piece>)> {
    Some((is_bytes(node), pieces(node)?))
}

/// `"abc".encode()` is `b"abc"`.
fn encoded(call: Node) -> Option<(bool, Vec<Piece>)> {
    let (receiver, arguments) = method_call(call, "encode")?;
    let is_utf8 =
        arguments.iter().all(|name| matches!(value(*name).as_deref(), Some("utf-8" | "utf8" | "ascii")));
    let text = value(receiver).filter(|text| text.is_ascii() && is_utf8)?;
    Some((true, text.chars().map(Piece::Letter).collect()))
}

pub(super) fn is_bytes(node: Node) -> bool {
    node.walk()
        .find(|part| part.kind() == "string_start")
        .is_some_and(|start| start.token().is_some_and(|t| t.contains('b')))
}

/// The text of a constant string.
pub(super) fn value(node: Node) -> Option<String> {
    let letter = |piece| if let Piece::Letter(letter) = piece { Some(letter) } else { None };
    pieces(node).filter(|_| node.is_string() && !is_bytes(node))?.into_iter().map(letter).collect()
}

fn pieces(node: Node) -> Option<Vec<Piece>> {
    match node.kind() {
        "string" => literal(node),
        "concatenated_string" => {
            let parts = node.operands().into_iter().map(literal).collect::<Option<Vec<_>>>()?;
            Some(parts.into_iter().flatten().collect())
        }
        "call" => braces(node),
        "binary_operator" if node.field("operator")?.kind() == "%" => percent(node),
        _ => None,
    }
}

fn literal(string: Node) -> Option<Vec<Piece>> {
    let parts = string.children();
    let prefix = parts.first()?.token().filter(|prefix| !prefix.contains('t'))?;
    let mut pieces = Vec::new();
    for part in &parts[1..] {
        match part.token() {
            Some(text) if part.kind() == "string_content" => {
                let text = if prefix.contains('f') {
                    text.replace("{{", "{").replace("}}", "}")
                } else {
                    text.into()
                };
                pieces.extend(unescape(&text, prefix.contains('r')));
            }
            _ => {
                let optional =
                    |role| part.field(role).map_or("", |part| part.text().get(1..).unwrap_or_default());
                pieces.push(field(
                    part.field("expression")?,
                    optional("type_conversion"),
                    optional("format_specifier"),
                ));
            }
        }
    }
    Some(pieces)
}

fn unescape(text: &str, raw: bool) -> Vec<Piece> {
    let (mut letters, mut pieces) = (text.chars(), Vec::new());
    while let Some(letter) = letters.next() {
        match if letter == '\\' && !raw { letters.next() } else { None } {
            None => pieces.push(Piece::Letter(letter)),
            Some('\n') => {}
            Some('n') => pieces.push(Piece::Letter('\n')),
            Some('t') => pieces.push(Piece::Letter('\t')),
            Some('r') => pieces.push(Piece::Letter('\r')),
            Some(quoted @ ('\\' | '\'' | '"')) => pieces.push(Piece::Letter(quoted)),
            Some(code @ ('a' | 'b' | 'f' | 'v' | 'x' | 'u' | 'U' | 'N' | '0'..='7')) => {
                pieces.push(Piece::Escape(code))
            }
            Some(other) => pieces.extend([Piece::Letter('\\'), Piece::Letter(other)]),
        }
    }
    pieces
}

/// `{repr(x)}` is `{x!r}`. With no format, `{x}` is taken for `{x!s}`.
fn field(value: Node, conversion: &str, format: &str) -> Piece {
    if conversion.is_empty()
        && value.calls(&["str", "repr", "ascii"])
        && let [only] = value.field("arguments").map(|list| list.operands()).unwrap_or_default()[..]
        && only.is_value()
    {
        return field(only, &value.text()[..1], format);
    }
    let conversion = if conversion == "s" && format.is_empty() { "" } else { conversion };
    Piece::Value { shape: value.shape(), conversion: conversion.into(), format: format.into() }
}

fn method_call<'t>(call: Node<'t>, name: &str) -> Option<(Node<'t>, Vec<Node<'t>>)> {
    let method = call
        .field("function")
        .filter(|method| method.field("attribute").is_some_and(|a| a.text() == name))?;
    Some((method.field("object")?, call.field("arguments")?.operands()))
}

/// Splits a template at each match of `fields`.
fn fill(
    template: &str,
    fields: &Regex,
    mut piece: impl FnMut(&regex::Captures) -> Option<Piece>,
) -> Option<Vec<Piece>> {
    let (mut pieces, mut done) = (Vec::new(), 0);
    for found in fields.captures_iter(template) {
        let whole = found.get(0)?;
        pieces.extend(template[done..whole.start()].chars().map(Piece::Letter));
        pieces.push(piece(&found)?);
        done = whole.end();
    }
    pieces.extend(template[done..].chars().map(Piece::Letter));
    Some(pieces)
}

fn braces(call: Node) -> Option<Vec<Piece>> {
    static FIELDS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\{\{|\}\}|\{(\w*)(?:!([rsa]))?(?::([^{}]*))?\}|[{}]").expect("a valid pattern")
    });
    let (template, arguments) = method_call(call, "format")?;
    let (mut next, mut used) = (0, Vec::new());
    let pieces = fill(&value(template)?, &FIELDS, |found| {
        if matches!(&found[0], "{{" | "}}") {
            return found[0].chars().next().map(Piece::Letter);
        }
        let name = found.get(1)?.as_str();
        next += usize::from(name.is_empty());
        let by_keyword = || arguments.iter().position(|a| a.field("name").is_some_and(|n| n.text() == name));
        let index = if name.is_empty() { next - 1 } else { name.parse().ok().or_else(by_keyword)? };
        used.push(index);
        let optional = |group| found.get(group).map_or("", |text| text.as_str());
        Some(field(argument_value(*arguments.get(index)?), optional(2), optional(3)))
    })?;
    // An f-string evaluates each field where it stands.
    let has_no_calls = |argument: &Node| argument.walk().all(|part| !matches!(part.kind(), "call" | "await"));
    let same_effects = used.into_iter().eq(0..arguments.len()) || arguments.iter().all(has_no_calls);
    (same_effects && arguments.iter().all(|argument| argument_value(*argument).is_value())).then_some(pieces)
}

fn argument_value(argument: Node<'_>) -> Node<'_> {
    if argument.kind() == "keyword_argument" { argument.field("value").unwrap_or(argument) } else { argument }
}

/// Only with a tuple written out: a single value might itself be one.
fn percent(operation: Node) -> Option<Vec<Piece>> {
    static FIELDS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"%(\.\d+f|.?)").expect("a valid pattern"));
    let values = operation.field("right").filter(|right| right.kind() == "tuple")?.operands();
    let mut values = values.into_iter();
    let pieces = fill(&value(operation.field("left")?)?, &FIELDS, |found| match &found[1] {
        "%" => Some(Piece::Letter('%')),
        "s" | "r" | "a" => Some(field(values.next().filter(Node::is_value)?, &found[1], "")),
        format if format.starts_with('.') && format.len() > 1 => Some(field(values.next()?, "", format)),
        _ => None,
    })?;
    values.next().is_none().then_some(pieces)
}
