//! Probes, which record that a piece of code ran and in which test.

use std::path::Path;

use super::tree::{self, Node};
use crate::toolchain::analysis::tree::raw_children;
use crate::toolchain::syntax::{ProbePoint, Splice};

const HELPERS: &str = include_str!("helpers.js");

pub fn instrument(source: &str, splices: &[Splice], log: &Path) -> String {
    let raw = tree::parse_raw("", source);
    let parts = raw_children(raw.root_node());
    let first_code = parts.iter().find(|(part, _)| !matches!(part.kind(), "comment" | "hash_bang_line"));
    // It must come before any code, and after any `@ts-check`. Runners that check types would refuse a mutant.
    let unchecked = first_code.map(|(first, _)| Splice::insert(first.start_byte(), "// @ts-nocheck\n"));
    let all: Vec<Splice> = unchecked.into_iter().chain(in_nesting_order(splices)).collect();
    // A JSON string is also a JavaScript string.
    let log = serde_json::Value::from(log.to_string_lossy());
    let code = Splice::apply_all(source, &all);
    format!("{code}\n{HELPERS}function __greenkeepProbe(point) {{ __greenkeepHit(point, {log}); }}\n")
}

/// An expression in brackets, which a line with no semicolon before it would take for a call.
pub fn in_brackets(place: Node, expression: &str) -> String {
    format!("{}{expression})", opening_bracket(place))
}

fn opening_bracket(place: Node) -> &'static str {
    let statement = place.statement();
    let is_in_a_list = statement.parent().is_some_and(|parent| parent.is_block());
    if is_in_a_list && statement.bytes().start == place.bytes().start { ";(" } else { "(" }
}

pub fn anchor(node: Node<'_>) -> Node<'_> {
    let first_statement = node.children().into_iter().find(Node::is_statement).filter(|_| node.is_block());
    let node = first_statement.unwrap_or(node);
    node.ancestors().find(|node| node.is_statement() || may_be_skipped(*node)).unwrap_or(node)
}

fn may_be_skipped(node: Node) -> bool {
    let Some(parent) = node.parent() else { return false };
    let is_optional = match (parent.kind(), node.role()) {
        ("ternary_expression", role) => role != "condition",
        ("binary_expression" | "augmented_assignment_expression", "right") => {
            matches!(parent.operator().trim_end_matches('='), "&&" | "||" | "??")
        }
        ("assignment_pattern" | "object_assignment_pattern", "right") => true,
        ("parameter" | "parameter_property" | "field_definition" | "switch_case", "value") => true,
        ("arrow_function", "body") | ("for_statement", "increment") | ("do_statement", "condition") => true,
        ("subscript_expression", "index") => parent.is_optional_chain(),
        ("arguments", _) => parent.parent().is_some_and(|call| call.is_optional_chain()),
        _ => false,
    };
    is_optional && node.is_value()
}

pub fn point(id: u64, anchor: Node) -> ProbePoint {
    // The id is a string, since a number of that size would be rounded.
    let call = format!("__greenkeepProbe(\"{id}\")");
    let bytes = anchor.bytes();
    let around = |opening: String, closing| {
        vec![Splice::insert(bytes.start, opening), Splice::insert(bytes.end, closing)]
    };
    let is_called_later =
        anchor.ancestors().skip(1).any(|outer| outer.is_function() || outer.kind() == "field_definition");
    let is_directive = anchor.children().first().is_some_and(Node::is_directive);
    let probe = if may_be_skipped(anchor) {
        around(format!("({call}, "), ")")
    } else if !is_called_later || is_directive || !anchor.is_statement() {
        // It runs on import, or is no code.
        Vec::new()
    } else {
        // `continue name` needs its label to stand right before the loop.
        let whole =
            anchor.ancestors().find(|node| node.parent_kind() != "labeled_statement").unwrap_or(anchor);
        let bytes = whole.bytes();
        if whole.parent().is_some_and(|parent| parent.is_block()) {
            vec![Splice::insert(bytes.start, format!("{call}; "))]
        } else {
            vec![Splice::insert(bytes.start, format!("{{ {call}; ")), Splice::insert(bytes.end, " }")]
        }
    };
    ProbePoint { id, line: anchor.line(), code: anchor.to_string(), statement: anchor.recorded_at(), probe }
}

/// Probes that end at one place must close from the inside out, and the splices there keep their order.
fn in_nesting_order(splices: &[Splice]) -> Vec<Splice> {
    let mut ordered = splices.to_vec();
    // An expression lies inside its statement, so a bracket closes before a brace, and a brace opens before a bracket.
    let rank = |splice: &Splice| match splice.text.as_str() {
        ")" => 0,
        " }" => 1,
        text if text.starts_with('(') => 3,
        _ => 2,
    };
    ordered.sort_by_key(rank);
    ordered
}
