//! JavaScript and TypeScript text as a tree: which brackets, commas, spellings and casts are only layout.
//!
//! The three grammars give one shape to the same code. A parameter is always a `parameter` in `parameters`, a class's
//! field is a `field_definition`, and `undefined` is an `identifier`. A cast or a `!` gives way to its value.

use std::ops::Range;

use super::grammar::JavaScriptGrammar;
use super::literals;
use crate::toolchain::analysis::tree::{self, Raw, Reading, line_of, raw_children, raw_nodes};
use crate::toolchain::syntax::Unreadable;

pub type Tree = tree::Tree<JavaScriptGrammar>;
pub type Node<'t> = tree::Node<'t, JavaScriptGrammar>;
pub type Hunk<'t> = crate::toolchain::analysis::diff::Hunk<'t, JavaScriptGrammar>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// With JSX.
    JavaScript,
    TypeScript,
    Tsx,
}

impl Dialect {
    pub fn of(path: &str) -> Option<Self> {
        match path.rsplit_once('.')?.1 {
            "js" | "mjs" | "cjs" | "jsx" => Some(Self::JavaScript),
            "ts" | "mts" | "cts" => Some(Self::TypeScript),
            "tsx" => Some(Self::Tsx),
            _ => None,
        }
    }

    fn parse(self, source: &str) -> tree_sitter::Tree {
        let language = match self {
            Self::JavaScript => tree_sitter_javascript::LANGUAGE,
            Self::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
            Self::Tsx => tree_sitter_typescript::LANGUAGE_TSX,
        };
        tree::parse_raw(&language.into(), source)
    }
}

impl Tree {
    pub fn is_typescript(&self) -> bool {
        matches!(Dialect::of(&self.path), Some(Dialect::TypeScript | Dialect::Tsx))
    }
}

/// The parser's own tree, errors and all. Text with no path is read in the first dialect that fits.
pub fn parse_raw(path: &str, source: &str) -> tree_sitter::Tree {
    if let Some(dialect) = Dialect::of(path) {
        return dialect.parse(source);
    }
    let mut tried =
        [Dialect::JavaScript, Dialect::TypeScript, Dialect::Tsx].into_iter().map(|d| d.parse(source));
    tried.find(|tree| !tree.root_node().has_error()).unwrap_or_else(|| Dialect::TypeScript.parse(source))
}

pub fn parse(path: &str, source: &str) -> Result<tree_sitter::Tree, Unreadable> {
    let raw = tree::without_errors(parse_raw(path, source))?;
    // JavaScript ends a line there and git does not, so lines could not be matched with coverage.
    if let Some(line) = source.lines().position(|line| line.contains(['\r', '\u{2028}', '\u{2029}'])) {
        return Err(Unreadable { line: line as u32 + 1 });
    }
    // These start a comment in a script, and are operators in a module.
    let html_comment = raw_nodes(&raw).find(|node| node.kind() == "html_comment").map(line_of);
    html_comment.map_or(Ok(raw), |line| Err(Unreadable { line }))
}

/// Every comment with its first line and its bytes, `#!` too, even in a file with errors.
pub fn comments(source: &str) -> Vec<(u32, Range<usize>)> {
    let tree = parse_raw("", source);
    let comments = raw_nodes(&tree).filter(|node| matches!(node.kind(), "comment" | "hash_bang_line"));
    comments.map(|node| (line_of(node), node.byte_range())).collect()
}

pub fn read<'r>(raw: Raw<'r>, role: &'r str, outer: Option<&str>, source: &str) -> Reading<'r> {
    let raw = unwrapped(raw, role, outer.unwrap_or_default());
    let around = |kind, role, parts| Reading { raw, kind, role, token: None, parts };
    if outer == Some("arrow_function") && role == "parameter" {
        return around("parameters", "parameters", vec![(raw, "")]);
    }
    if outer == Some("parameters") && !raw.kind().ends_with("_parameter") {
        let parts = match (raw.kind(), raw.child_by_field_name("left"), raw.child_by_field_name("right")) {
            ("assignment_pattern", Some(pattern), Some(value)) => {
                vec![(pattern, "pattern"), (value, "value")]
            }
            _ => vec![(raw, "pattern")],
        };
        return around("parameter", role, parts);
    }
    let kind = kind(raw, role, outer);
    let token = token(raw, kind, outer, source);
    let parts = if token.is_some() { Vec::new() } else { meaningful_children(raw, source) };
    let role = if outer == Some("field_definition") && role == "property" { "name" } else { role };
    Reading { raw, kind, role, token, parts }
}

/// The value in a cast, a `satisfies`, a `!` or `f<T>`.
pub fn cast_value(raw: Raw<'_>) -> Option<Raw<'_>> {
    let mut parts = named_children(raw);
    match raw.kind() {
        "as_expression" | "satisfies_expression" | "non_null_expression" | "instantiation_expression" => {
            parts.next()
        }
        "type_assertion" => parts.last(),
        _ => None,
    }
}

fn named_children(raw: Raw<'_>) -> impl Iterator<Item = Raw<'_>> {
    raw_children(raw)
        .into_iter()
        .map(|(child, _)| child)
        .filter(|child| child.is_named() && !child.is_extra())
}

fn in_brackets(raw: Raw<'_>) -> Option<Raw<'_>> {
    if raw.kind() == "parenthesized_expression" { named_children(raw).next() } else { None }
}

fn unwrapped<'r>(mut raw: Raw<'r>, role: &str, outer: &str) -> Raw<'r> {
    loop {
        let needless = in_brackets(raw).filter(|inner| !keeps_its_brackets(*inner, role, outer));
        match needless.or_else(|| cast_value(raw)) {
            Some(inner) => raw = inner,
            None => return raw,
        }
    }
}

/// Brackets end an optional chain, and make a plain statement of `"use strict"`.
fn keeps_its_brackets(inner: Raw, role: &str, outer: &str) -> bool {
    let inner = unwrapped(inner, "", "");
    if outer == "expression_statement" {
        return inner.kind() == "string";
    }
    let next_link = |link: &_| {
        let link: Raw = *link;
        cast_value(link).or(link.child_by_field_name("object")).or(link.child_by_field_name("function"))
    };
    let is_optional =
        |link| raw_children(link).iter().any(|(part, _)| matches!(part.kind(), "optional_chain" | "?."));
    matches!(role, "object" | "function" | "constructor")
        && std::iter::successors(Some(inner), next_link).any(is_optional)
}

fn kind<'r>(raw: Raw<'r>, role: &str, outer: Option<&str>) -> &'r str {
    let is_modifier =
        |(part, _): &(Raw, &str)| part.kind().ends_with("_modifier") || part.kind() == "readonly";
    match raw.kind() {
        "formal_parameters" => "parameters",
        // A modifier makes the constructor keep the argument in a field.
        "required_parameter" | "optional_parameter" if raw_children(raw).iter().any(is_modifier) => {
            "parameter_property"
        }
        "required_parameter" | "optional_parameter" => "parameter",
        "public_field_definition" => "field_definition",
        "abstract_class_declaration" => "class_declaration",
        "type_identifier" if role == "name" && matches!(outer, Some("class" | "class_declaration")) => {
            "identifier"
        }
        "undefined" => "identifier",
        // Named nodes have these kinds too.
        "class" if !raw.is_named() => "class keyword",
        "optional_chain" => "?.",
        kind => kind,
    }
}

/// The text of a node that has no parts.
fn token(raw: Raw, kind: &str, outer: Option<&str>, source: &str) -> Option<String> {
    let text = &source[raw.byte_range()];
    match kind {
        _ if !raw.is_named() => Some(raw.kind().to_owned()),
        "program" => None,
        // A directive and an attribute are taken as they are spelled.
        "string" if matches!(outer, Some("expression_statement" | "jsx_attribute")) => {
            Some(format!("'{}'", text[1..text.len() - 1].replace("\r\n", "\n")))
        }
        "string" => Some(match literals::unescape(&text[1..text.len() - 1]) {
            Some(value) => format!("\"{value}\""),
            None => format!("\\{text}"),
        }),
        "number" => Some(literals::number(text)),
        "jsx_text" => Some(literals::jsx_text(text)),
        "string_fragment" | "escape_sequence" => Some(text.replace("\r\n", "\n")),
        "?." | "regex" | "empty_statement" => Some(text.to_owned()),
        _ => (raw.child_count() == 0).then(|| text.to_owned()),
    }
}

fn meaningful_children<'r>(raw: Raw<'r>, source: &str) -> Vec<(Raw<'r>, &'r str)> {
    let mut children = Vec::new();
    let mut previous = "";
    for (child, role) in raw_children(raw) {
        let meaningful = match child.kind() {
            "comment" => continue,
            "(" | ")" | "[" | "]" | "{" | "}" | "${" | "`" | ";" | "." | ":" => false,
            "=" => !raw.kind().ends_with("_parameter"),
            // One that follows nothing leaves a hole in an array.
            "," => matches!(previous, "[" | ","),
            "jsx_text" => !literals::jsx_text(&source[child.byte_range()]).is_empty(),
            _ => true,
        };
        previous = child.kind();
        if meaningful {
            children.push((child, role));
        }
    }
    children
}
