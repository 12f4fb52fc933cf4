//! Python text as a tree: which brackets, commas and spellings are only layout.

use super::grammar::PythonGrammar;
use crate::toolchain::analysis::tree::{self, Raw, Reading, line_of, raw_children, raw_nodes};
use crate::toolchain::syntax::Unreadable;

pub type Tree = tree::Tree<PythonGrammar>;
pub type Node<'t> = tree::Node<'t, PythonGrammar>;
pub type Hunk<'t> = crate::toolchain::analysis::diff::Hunk<'t, PythonGrammar>;

fn parse_raw(source: &str) -> tree_sitter::Tree {
    tree::parse_raw(&tree_sitter_python::LANGUAGE.into(), source)
}

/// Every comment with its line, even in a file with errors.
pub fn comments(source: &str) -> Vec<(u32, &str)> {
    let tree = parse_raw(source);
    let comments = raw_nodes(&tree).filter(|node| node.kind() == "comment");
    comments.map(|node| (line_of(node), source[node.byte_range()].trim_end())).collect()
}

pub fn parse(source: &str) -> Result<tree_sitter::Tree, Unreadable> {
    let raw = tree::without_errors(parse_raw(source))?;
    // Python ends a line there and the grammar does not, so code could hide in a comment.
    if let Some(line) = source.lines().position(|line| line.contains('\r')) {
        return Err(Unreadable { line: line as u32 + 1 });
    }
    Ok(raw)
}

pub fn read<'r>(mut raw: Raw<'r>, role: &'r str, outer: Option<&str>, source: &str) -> Reading<'r> {
    while raw.kind() == "parenthesized_expression"
        && let Some(inner) = raw.named_children(&mut raw.walk()).find(|child| !child.is_extra())
        && !keeps_its_brackets(inner, outer)
    {
        raw = inner;
    }
    // In `f(x for x in y)`, one pair of brackets serves both the call and the generator.
    let bare_generator = role == "arguments" && raw.kind() == "generator_expression";
    let kind = match raw.kind() {
        _ if bare_generator => "argument_list",
        "expression_list" => "tuple",
        "pattern_list" => "tuple_pattern",
        kind => kind,
    };
    let token = token(raw, source);
    let parts = match token {
        Some(_) => Vec::new(),
        None if bare_generator => vec![(raw, "")],
        None => meaningful_children(raw),
    };
    Reading { raw, kind, role, token, parts }
}

/// The grammar binds some operators differently from Python, so that brackets which it finds needless matter.
fn keeps_its_brackets(inner: Raw, outer: Option<&str>) -> bool {
    let operator = inner.child_by_field_name("operator").map(|operator| operator.kind());
    let is_operand =
        outer.is_some_and(|kind| kind.ends_with("_operator") || kind == "conditional_expression");
    match inner.kind() {
        "named_expression" | "lambda" => is_operand || outer == Some("interpolation"),
        "await" => outer == Some("binary_operator"),
        "binary_operator" => {
            outer == Some("binary_operator") && matches!(operator, Some("^" | "&" | "|"))
                || outer == Some("await")
        }
        "conditional_expression" => outer == Some("named_expression"),
        _ => false,
    }
}

/// The text of a node that has no parts.
fn token(raw: Raw, source: &str) -> Option<String> {
    let text = &source[raw.byte_range()];
    match raw.kind() {
        "module" | "block" => None,
        kind if !raw.is_named() => Some(kind.to_owned()),
        "integer" | "float" => Some(text.to_lowercase().replace('_', "")),
        "string_start" => Some(text.to_lowercase().replace(['u', '"', '\''], "")),
        "string_content" | "format_specifier" | "import_prefix" => Some(text.replace("\r\n", "\n")),
        // `f"{x = }"` prints its own source text.
        "interpolation" if raw.children(&mut raw.walk()).any(|child| child.kind() == "=") => {
            Some(text.into())
        }
        // The grammar reads the format of `f"{x:= 4}"` as an assignment.
        "interpolation" if text.contains(":=") => Some(text.into()),
        _ => (raw.child_count() == 0).then(|| text.to_owned()),
    }
}

fn meaningful_children(raw: Raw<'_>) -> Vec<(Raw<'_>, &str)> {
    let comma_makes_a_tuple = matches!(
        raw.kind(),
        "subscript" | "tuple_pattern" | "pattern_list" | "match_statement" | "case_clause" | "type_parameter"
    );
    let mut children = Vec::new();
    for (child, role) in raw_children(raw) {
        let meaningful = match child.kind() {
            "comment" | "line_continuation" | "string_end" => false,
            "(" | ")" | "[" | "]" | "{" | "}" | ";" | "." => false,
            ":" => raw.kind() == "slice",
            "," => comma_makes_a_tuple && children.iter().all(|(c, _): &(Raw, _)| c.kind() != ","),
            _ => true,
        };
        if meaningful {
            children.push((child, role));
        }
    }
    children
}
