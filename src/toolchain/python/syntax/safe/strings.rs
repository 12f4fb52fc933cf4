//! Reads a literal, an f-string, `str.format`, `%` or `+` as the pieces of text that it builds.

use std::sync::LazyLock;

use regex::Regex;

use super::super::pattern::Captures;
use super::super::tree::Node;
use super::Fit;

/// What a rewrite may assume of a value, as the names of captures.
const ASSUMPTIONS: [&str; 7] = ["shown", "integer", "number", "joined", "alone", "reordered", "delayed"];
/// Every value has these attributes.
const CLASS_NAME: [&str; 2] = ["__class__", "__name__"];

#[derive(Clone)]
enum Piece<'t> {
    Letter(char),
    /// What an escape stands for where that is no `char`, as in `\N{BULLET}`.
    Escape(String),
    Field(Field<'t>),
}

#[derive(Clone)]
struct Field<'t> {
    value: Node<'t>,
    /// The attributes that `format` reads from it, as in `{0.name}`.
    members: Vec<String>,
    how: How,
    /// What follows the `:`, or the `%`.
    format: String,
}

/// How a value becomes text.
#[derive(Clone, Copy, PartialEq)]
enum How {
    /// `{x}`
    Format,
    /// `{x!s}`, `%s` or `str(x)`, and likewise `r` and `a`.
    Converted(char),
    /// `%d`, `%.2f` and the like.
    Percent,
    /// `"a" + x`
    Joined,
}

struct Text<'t> {
    is_bytes: bool,
    pieces: Vec<Piece<'t>>,
    /// The arguments, if all are evaluated before any is formatted.
    arguments: Option<Vec<Node<'t>>>,
    /// The `x` of `"%s" % x`, which is taken apart if it is a tuple.
    alone: Option<Node<'t>>,
}

/// Captures the values by what the rewrite assumes of each. The rule's preconditions name the captures.
pub(super) fn same_text<'t>(old: &[Node<'t>], new: &[Node<'t>]) -> Option<Captures<'t>> {
    let (&[old], &[new]) = (old, new) else { return None };
    if !old.is_value() || !new.is_value() {
        return None;
    }
    let old = encoded(old).or_else(|| text(old))?;
    if is_translated_inside(new) {
        return None;
    }
    let mut new = text(new)?;
    let class_names = take_members_off(&old, &mut new)?;
    if old.is_bytes != new.is_bytes || old.pieces.len() != new.pieces.len() {
        return None;
    }
    let mut assumed: Vec<(&str, Node)> = Vec::new();
    for pair in old.pieces.iter().zip(&new.pieces) {
        match pair {
            (Piece::Letter(a), Piece::Letter(b)) if a == b => {}
            (Piece::Escape(a), Piece::Escape(b)) if a == b => {}
            (Piece::Field(a), Piece::Field(b)) if a.value.shape() == b.value.shape() => {
                assumed.extend(assumption(a, b)?.map(|name| (name, a.value)));
            }
            _ => return None,
        }
    }
    if old.alone.map(|value| value.shape()) != new.alone.map(|value| value.shape()) {
        assumed.extend(old.alone.into_iter().chain(new.alone).map(|value| ("alone", value)));
    }
    let before = old.evaluated();
    let after = new.evaluated();
    let shapes = |values: &[Node]| values.iter().map(Node::shape).collect::<Vec<_>>();
    let plain_shapes =
        |values: &[Node]| values.iter().map(|value| unwrapped(*value).0.shape()).collect::<Vec<_>>();
    // Two calls that look alike may give two values.
    let is_same_order = plain_shapes(&before) == plain_shapes(&after)
        && old.shows_in_order()
        && new.shows_in_order()
        && (before.len() == 1 || !old.reads_a_member_that_may_be_missing());
    let is_same_moment = match (&old.arguments, &new.arguments) {
        (None, None) => true,
        (Some(before), Some(after)) => shapes(before) == shapes(after),
        _ => false,
    };
    if !is_same_order {
        assumed.extend(before.iter().chain(&after).map(|value| ("reordered", *value)));
    }
    if !is_same_moment {
        let class_name = |value: &Node| class_names.iter().find(|(of, _)| of == value).map(|(_, name)| *name);
        let shown = before.iter().map(|value| class_name(value).unwrap_or(unwrapped(*value).0));
        assumed.extend(shown.map(|value| ("delayed", value)));
    }
    let mut captures = Captures::default();
    for name in ASSUMPTIONS {
        let values: Vec<Node> = assumed
            .iter()
            .filter(|(assumed_name, _)| *assumed_name == name)
            .map(|(_, value)| *value)
            .collect();
        captures.add(name, &values);
    }
    Some(captures)
}

/// The tools that collect texts to translate do not all look inside an f-string.
fn is_translated_inside(string: Node) -> bool {
    let may_translate = |call: Node| {
        let Some((callee, arguments)) = call.field("function").zip(call.field("arguments")) else {
            return false;
        };
        let is_likely = callee.is_variable()
            || callee.text().ends_with('_')
            || callee.text().contains("gettext")
            || callee.text().ends_with(".tr");
        is_likely && arguments.operands().iter().any(Node::is_string)
    };
    string.is_string() && string.walk().any(may_translate)
}

/// Makes `f"{a.name}"` a field of `a`, as `"{.name}".format(a)` is. Gives each old value of which only the name of
/// its class is shown, with the new code for that.
fn take_members_off<'t>(old: &Text<'t>, new: &mut Text<'t>) -> Option<Vec<(Node<'t>, Node<'t>)>> {
    let mut class_names = Vec::new();
    for pair in old.pieces.iter().zip(&mut new.pieces) {
        let (Piece::Field(old), Piece::Field(new)) = pair else { continue };
        if old.members == new.members {
            continue;
        }
        let is_class_name = old.members == CLASS_NAME;
        // In a class, Python renames a private attribute, and leaves the text alone.
        let is_private = old.members.iter().any(|member| member.starts_with("__") && !member.ends_with("__"));
        if !new.members.is_empty() || is_private {
            return None;
        }
        class_names.extend(is_class_name.then_some((old.value, new.value)));
        for member in old.members.iter().rev() {
            new.value.field("attribute").filter(|name| name.text() == member)?;
            new.value = new.value.field("object")?;
        }
    }
    Some(class_names)
}

/// One literal for another, with the same fields. A string that stands alone may be read as documentation.
pub(super) fn is_respelled(fit: &Fit) -> bool {
    let is_literal = |node: Node| node.is_string() && node.parent_kind() != "expression_statement";
    is_literal(fit.old[0])
        && is_literal(fit.new[0])
        && ASSUMPTIONS.iter().all(|name| fit.each(name).is_empty())
}

/// `format` and an f-string ask each value the same. Only those before the last are asked sooner, and these are names.
pub(super) fn only_shows_names_sooner(fit: &Fit) -> bool {
    let is_name = |value: &Node| value.text().ends_with(".__name__");
    fit.old[0].kind() == "call"
        && fit.each("delayed").iter().rev().skip(1).all(is_name)
        && fit.old[0].parent_kind() != "expression_statement"
        && fit.new[0].string_prefix().is_some_and(|prefix| prefix.contains('f'))
        && ASSUMPTIONS.iter().all(|name| *name == "delayed" || fit.each(name).is_empty())
}

/// What must be true of the value for two fields to show it alike. `None` if they are different fields.
fn assumption(old: &Field, new: &Field) -> Option<Option<&'static str>> {
    let is_plain =
        |field: &Field| field.format.is_empty() && matches!(field.how, How::Format | How::Converted('s'));
    let is_same_format = old.format == new.format && !old.format.contains('\\');
    match (old.how, new.how) {
        (How::Joined, How::Joined) => Some(Some("joined")),
        (before, after) if before == after && is_same_format => Some(None),
        _ if is_plain(old) && is_plain(new) => Some(Some("shown")),
        (How::Joined, _) if is_plain(new) => Some(Some("joined")),
        (How::Percent, _) if old.format == "d" && is_plain(new) => Some(Some("integer")),
        (How::Percent, How::Format) if is_same_format && old.format.ends_with('f') => Some(Some("number")),
        (How::Percent, How::Format) if is_same_format => Some(Some("integer")),
        _ => None,
    }
}

impl<'t> Text<'t> {
    fn of(pieces: Vec<Piece<'t>>) -> Self {
        Self { is_bytes: false, pieces, arguments: None, alone: None }
    }

    fn evaluated(&self) -> Vec<Node<'t>> {
        self.arguments.clone().unwrap_or_else(|| self.shown().collect())
    }

    fn shown(&self) -> impl Iterator<Item = Node<'t>> {
        self.pieces.iter().filter_map(|piece| match piece {
            Piece::Field(field) => Some(field.value),
            _ => None,
        })
    }

    fn reads_a_member_that_may_be_missing(&self) -> bool {
        self.pieces.iter().any(|piece| {
            matches!(piece, Piece::Field(field) if !field.members.is_empty() && field.members != CLASS_NAME)
        })
    }

    /// Whether each field shows a later value than the one before it.
    fn shows_in_order(&self) -> bool {
        self.shown().is_sorted_by(|earlier, later| earlier.id < later.id)
    }
}

/// The text of a constant string.
pub fn value(node: Node) -> Option<String> {
    let text = text(Some(node).filter(Node::is_string)?).filter(|text| !text.is_bytes)?;
    let letter = |piece| if let Piece::Letter(letter) = piece { Some(letter) } else { None };
    text.pieces.into_iter().map(letter).collect()
}

fn text(node: Node<'_>) -> Option<Text<'_>> {
    match (node.kind(), node.field("operator").map(|operator| operator.kind())) {
        ("string" | "concatenated_string", _) => {
            let parts = if node.kind() == "string" { vec![node] } else { node.operands() };
            let pieces = parts.into_iter().map(literal).collect::<Option<Vec<_>>>()?.concat();
            Some(Text { is_bytes: node.string_prefix()?.contains('b'), ..Text::of(pieces) })
        }
        ("call", _) => braces(node),
        ("binary_operator", Some("%")) => percent(node),
        ("binary_operator", Some("+")) => {
            let pieces = sum(node)?;
            pieces.iter().any(|piece| matches!(piece, Piece::Letter(_))).then(|| Text::of(pieces))
        }
        _ => None,
    }
}

/// `"abc".encode()` is `b"abc"`.
fn encoded(call: Node<'_>) -> Option<Text<'_>> {
    let (receiver, arguments) = method_call(call, "encode")?;
    let is_utf8 =
        arguments.iter().all(|name| matches!(value(*name).as_deref(), Some("utf-8" | "utf8" | "ascii")));
    let text = value(receiver).filter(|text| text.is_ascii() && is_utf8)?;
    Some(Text { is_bytes: true, ..Text::of(text.chars().map(Piece::Letter).collect()) })
}

fn sum(node: Node<'_>) -> Option<Vec<Piece<'_>>> {
    if node.kind() == "binary_operator" && node.field("operator")?.kind() == "+" {
        return Some(node.operands().into_iter().map(sum).collect::<Option<Vec<_>>>()?.concat());
    }
    if node.is_string() {
        return text(node).filter(|text| !text.is_bytes).map(|text| text.pieces);
    }
    Some(vec![field(node, How::Joined, "")])
}

fn literal(string: Node<'_>) -> Option<Vec<Piece<'_>>> {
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
                pieces.extend(unescape(&text, prefix));
            }
            _ => {
                let optional =
                    |role| part.field(role).map_or("", |part| part.text().get(1..).unwrap_or_default());
                let how = optional("type_conversion").chars().next().map_or(How::Format, How::Converted);
                pieces.push(field(part.field("expression")?, how, optional("format_specifier")));
            }
        }
    }
    Some(pieces)
}

fn unescape(text: &str, prefix: &str) -> Vec<Piece<'static>> {
    static PIECE: LazyLock<Regex> = LazyLock::new(|| {
        let pattern =
            r"(?s)\\(?:[0-7]{1,3}|x[[:xdigit:]]{2}|u[[:xdigit:]]{4}|U[[:xdigit:]]{8}|N\{[^}]*\}|.)|.";
        Regex::new(pattern).expect("a valid pattern")
    });
    let mut pieces = Vec::new();
    for written in PIECE.find_iter(text).map(|found| found.as_str()) {
        let escape = written.strip_prefix('\\').filter(|_| !prefix.contains('r'));
        let code = |digits, base| u32::from_str_radix(digits, base).ok().and_then(char::from_u32);
        let letter = match escape.and_then(|escape| escape.chars().next()) {
            Some('\n') => continue,
            Some(quoted @ ('\\' | '\'' | '"')) => Some(quoted),
            Some('0'..='7') => code(&written[1..], 8),
            Some('x') => code(&written[2..], 16),
            Some('u' | 'U') if !prefix.contains('b') => code(&written[2..], 16),
            Some('N') if !prefix.contains('b') => None,
            Some(short) if let Some(at) = "abfnrtv".find(short) => "\x07\x08\x0c\n\r\t\x0b".chars().nth(at),
            _ => {
                pieces.extend(written.chars().map(Piece::Letter));
                continue;
            }
        };
        pieces.push(letter.map_or_else(|| Piece::Escape(written.to_owned()), Piece::Letter));
    }
    pieces
}

/// The `x` and the `r` of `repr(x)`.
fn unwrapped(value: Node<'_>) -> (Node<'_>, Option<char>) {
    match value.field("arguments").map(|list| list.operands()).unwrap_or_default()[..] {
        [only] if only.is_value() && value.calls(&["str", "repr", "ascii"]) => {
            (only, value.text().chars().next())
        }
        _ => (value, None),
    }
}

/// `{repr(x)}` is `{x!r}`.
fn field<'t>(value: Node<'t>, how: How, format: &str) -> Piece<'t> {
    let (value, how) = match (unwrapped(value), how) {
        ((inner, Some(letter)), How::Format | How::Joined | How::Converted('s')) => {
            (inner, How::Converted(letter))
        }
        _ => (value, how),
    };
    Piece::Field(Field { value, members: Vec::new(), how, format: format.into() })
}

fn method_call<'t>(call: Node<'t>, name: &str) -> Option<(Node<'t>, Vec<Node<'t>>)> {
    let method = call
        .field("function")
        .filter(|method| method.field("attribute").is_some_and(|a| a.text() == name))?;
    Some((method.field("object")?, call.field("arguments")?.operands()))
}

/// Splits a template at each match of `fields`.
fn fill<'t>(
    template: &str,
    fields: &Regex,
    mut piece: impl FnMut(&regex::Captures) -> Option<Piece<'t>>,
) -> Option<Vec<Piece<'t>>> {
    let mut pieces = Vec::new();
    let mut done = 0;
    for found in fields.captures_iter(template) {
        let whole = found.get(0)?;
        pieces.extend(template[done..whole.start()].chars().map(Piece::Letter));
        pieces.push(piece(&found)?);
        done = whole.end();
    }
    pieces.extend(template[done..].chars().map(Piece::Letter));
    Some(pieces)
}

fn braces(call: Node<'_>) -> Option<Text<'_>> {
    static FIELDS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\{\{|\}\}|\{(\w*)((?:\.\w+)*)(?:!([rsa]))?(?::([^{}]*))?\}|[{}]")
            .expect("a valid pattern")
    });
    let (template, arguments) = method_call(call, "format")?;
    let values: Vec<Node> = arguments.iter().map(|argument| argument_value(*argument)).collect();
    let mut next = 0;
    let pieces = fill(&value(template)?, &FIELDS, |found| {
        if matches!(&found[0], "{{" | "}}") {
            return found[0].chars().next().map(Piece::Letter);
        }
        let name = found.get(1)?.as_str();
        next += usize::from(name.is_empty());
        let by_keyword = || arguments.iter().position(|argument| argument.is_named_as(name));
        let index = if name.is_empty() { next - 1 } else { name.parse().ok().or_else(by_keyword)? };
        let optional = |group| found.get(group).map_or("", |text| text.as_str());
        let how = optional(3).chars().next().map_or(How::Format, How::Converted);
        let value = *values.get(index)?;
        let members: Vec<String> = optional(2).split('.').skip(1).map(str::to_owned).collect();
        if members.is_empty() {
            return Some(field(value, how, optional(4)));
        }
        Some(Piece::Field(Field { value, members, how, format: optional(4).into() }))
    })?;
    values.iter().all(Node::is_value).then(|| Text { arguments: Some(values), ..Text::of(pieces) })
}

fn argument_value(argument: Node<'_>) -> Node<'_> {
    if argument.kind() == "keyword_argument" { argument.field("value").unwrap_or(argument) } else { argument }
}

/// Only the fields that `format` spells the same way. It pads text on the other side, for one.
fn percent(operation: Node<'_>) -> Option<Text<'_>> {
    static FIELDS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"%(\d*(?:\.\d+)?f|\d*[dxX]|.?)").expect("a valid pattern"));
    let right = operation.field("right")?;
    let alone = Some(right).filter(|right| right.kind() != "tuple");
    let arguments = alone.map_or_else(|| right.operands(), |alone| vec![alone]);
    let mut values = arguments.iter().copied();
    let pieces = fill(&value(operation.field("left")?)?, &FIELDS, |found| match &found[1] {
        "%" => Some(Piece::Letter('%')),
        letter @ ("s" | "r" | "a") => Some(field(values.next()?, How::Converted(letter.chars().next()?), "")),
        format if format.ends_with(['f', 'd', 'x', 'X']) => Some(field(values.next()?, How::Percent, format)),
        _ => None,
    })?;
    let fits = values.next().is_none() && arguments.iter().all(Node::is_value);
    fits.then(|| Text { arguments: Some(arguments), alone, ..Text::of(pieces) })
}
