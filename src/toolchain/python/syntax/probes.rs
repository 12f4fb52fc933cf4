//! Probes, which record that a piece of code ran and in which test.

use std::path::Path;

use super::tree::{Node, Tree};
use crate::toolchain::syntax::{ProbePoint, Splice};

pub const HELPERS: &str = include_str!("helpers.py");
pub const NEIGHBOURS: &str = include_str!("neighbours.py");
pub const TWINS: &str = include_str!("twins.py");

/// A JSON string is also a Python string.
pub fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

pub fn instrument(source: &str, splices: &[Splice], log: &Path) -> String {
    let log = quote(&log.to_string_lossy());
    let compares = splices.iter().any(|splice| splice.text.starts_with("_greenkeep_compare"));
    let scripts: &[&str] = if compares { &[NEIGHBOURS, TWINS] } else { &[HELPERS] };
    let scripts: String = scripts.iter().map(|script| quote(script) + ", ").collect();
    let helpers = format!(
        "(lambda shared: [__import__('builtins').exec(script, shared) for script in ({scripts})])({{'LOG': {log}}})\n"
    );
    let tree = Tree::parse(source).ok();
    let first = tree.as_ref().and_then(|tree| first_code(tree.root()));
    let prelude = first.map(|first| Splice::insert(first.bytes().start, helpers));
    Splice::apply_all(source, &prelude.into_iter().chain(splices.iter().cloned()).collect::<Vec<_>>())
}

/// The first statement before which another may stand.
pub fn first_code(block: Node<'_>) -> Option<Node<'_>> {
    block.all_children().find(|node| !node.is_docstring() && node.kind() != "future_import_statement")
}

pub fn anchor(node: Node<'_>) -> Node<'_> {
    let node = if node.is_block() { node.children().first().copied().unwrap_or(node) } else { node };
    node.ancestors().find(|node| node.is_statement() || may_be_skipped(*node)).unwrap_or(node)
}

fn may_be_skipped(node: Node) -> bool {
    let Some(parent) = node.parent() else { return false };
    let is_optional = match parent.kind() {
        "conditional_expression" => !node.is_condition(),
        "boolean_operator" => node.role() == "right",
        "comparison_operator" => parent.operands().iter().skip(2).any(|operand| *operand == node),
        "assert_statement" => !node.is_condition(),
        "elif_clause" | "if_clause" | "except_clause" => true,
        "default_parameter" | "typed_default_parameter" => parent.parent_kind() == "parameters",
        "pair" => parent.role() == "body",
        _ => node.role() == "body",
    };
    is_optional && node.is_value()
}

pub fn point(id: u64, anchor: Node) -> ProbePoint {
    let mut point = ProbePoint {
        id,
        line: anchor.line(),
        code: anchor.to_string(),
        statement: anchor.recorded_at(),
        probe: Vec::new(),
    };
    let around = |call: String| {
        vec![Splice::insert(anchor.bytes().start, call), Splice::insert(anchor.bytes().end, "))")]
    };
    let is_declaration = matches!(anchor.kind(), "global_statement" | "nonlocal_statement");
    if let Some((parameter, first)) = default_of(anchor) {
        point.code = format!("the default {}", point.code);
        point.statement = first.recorded_at();
        point.probe = around(format!("_greenkeep_default({id}, ("));
        point.probe.push(before_statement(first, &format!("_greenkeep_given({id}, {parameter})")));
    } else if anchor.function().is_none() || anchor.is_docstring() || is_declaration {
        // It runs on import, or not at all.
    } else if anchor.is_statement() {
        point.probe = vec![before_statement(anchor, &format!("_greenkeep_hit({id})"))];
    } else {
        point.probe = around(format!("(_greenkeep_hit({id}) or ("));
    }
    point
}

/// For a default value: its parameter, and the first statement of its function.
fn default_of(value: Node<'_>) -> Option<(&str, Node<'_>)> {
    let parameter = value.parent().filter(|parent| parent.kind().ends_with("default_parameter"))?;
    let body = parameter.parent()?.parent()?.field("body")?;
    Some((parameter.field("name")?.text(), first_code(body)?))
}

pub fn before_statement(statement: Node, call: &str) -> Splice {
    let start = statement.bytes().start;
    let indent = statement.tree.source[..start].rsplit('\n').next().unwrap_or_default();
    let text = if statement.is_compound() { format!("{call}\n{indent}") } else { format!("{call}; ") };
    Splice::insert(start, text)
}
