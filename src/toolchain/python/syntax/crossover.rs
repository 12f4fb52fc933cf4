//! Mutants that bring one detail of the old code back into the new.
//!
//! A rewrite can hide a slip: `read` becomes `readline` while the file gains a `with`. If the tests pass
//! with the old detail put back, they cannot tell which of the two is right.

use super::faults::{self, Fault};
use super::tree::{Hunk, Node};
use crate::toolchain::analysis::diff::shapes_in;

pub fn faults<'t>(hunk: &Hunk<'t>) -> Vec<Fault<'t>> {
    let old: Vec<Node> = hunk.old.iter().flat_map(Node::walk).collect();
    let new: Vec<Node> = hunk.new.iter().flat_map(Node::walk).collect();
    let old_shapes = shapes_in(&hunk.old);
    let new_shapes = shapes_in(&hunk.new);
    let lost: Vec<Node> = old.iter().copied().filter(|node| !new_shapes.contains(&node.shape())).collect();
    let mut faults = unshared_arguments(&hunk.new, &hunk.old);
    for &node in &new {
        let is_new = !old_shapes.contains(&node.shape());
        let parent_is_new = node.parent().is_some_and(|parent| !old_shapes.contains(&parent.shape()));
        if let Some(class) = class(node, &new).filter(|_| is_new || parent_is_new) {
            let alike = lost.iter().filter(|other| self::class(**other, &old) == Some(class));
            faults.extend(alike.map(|other| Fault::replace(node, other.text())));
        }
        if is_new {
            faults.extend(old_order(node, &old));
        }
        if parent_is_new {
            faults.extend(none_instead_of_false(node, &old));
        }
    }
    faults
}

/// The other way round: the old code took every false value for missing, and the new takes only `None`.
pub fn lost_truth_tests<'t>(hunk: &Hunk<'t>) -> Vec<Fault<'t>> {
    let (new, kept): (Vec<Node>, _) = (hunk.new.iter().flat_map(Node::walk).collect(), shapes_in(&hunk.new));
    let changed = |node: &Node| node.parent().is_some_and(|parent| !kept.contains(&parent.shape()));
    let old = hunk.old.iter().flat_map(Node::walk).filter(|node| asks_for_presence(&new) && changed(node));
    old.filter_map(|node| none_instead_of_false(node, &new)).collect()
}

/// `split("\n")` to `split()`: each call without a last constant that the other side's call lacks.
pub fn unshared_arguments<'t>(side: &[Node<'t>], other: &[Node]) -> Vec<Fault<'t>> {
    let callee = |call: &Node| {
        let function = call.field("function")?;
        Some((
            function.field("attribute").unwrap_or(function).shape(),
            call.field("arguments")?.operands().len(),
        ))
    };
    let others: Vec<_> = other.iter().flat_map(Node::walk).filter_map(|call| callee(&call)).collect();
    let fault = |call: Node<'t>| {
        let (name, count) = callee(&call)?;
        let list = call.field("arguments")?;
        let last = list.operands().pop().filter(|last| last.is_constant())?;
        let is_default =
            last.kind() == "none" || call.calls(&["open"]) && last.text().trim_matches(['"', '\'']) == "r";
        (!is_default && others.contains(&(name, count - 1))).then(|| faults::without(list, last))
    };
    side.iter().flat_map(Node::walk).filter_map(fault).collect()
}

fn asks_for_presence(side: &[Node]) -> bool {
    let asks = |node: &Node| {
        node.parent_kind() == "comparison_operator" && matches!(node.kind(), "none" | "in" | "not in")
    };
    side.iter().any(|node| asks(node) || node.kind() == "except_clause")
}

/// Tokens of one class can stand in for each other. Variables that the hunk itself makes are in none.
fn class(node: Node, side: &[Node]) -> Option<&'static str> {
    match node.kind() {
        "integer" | "float" => Some("number"),
        "string" if node.is_constant() && node.is_value() => Some("string"),
        "true" | "false" | "none" if node.parent_kind() != "comparison_operator" => Some("constant"),
        "identifier" if node.role() == "attribute" => Some("attribute"),
        "identifier" if node.role() == "function" => Some("function"),
        "identifier" if node.is_value() && node.role() != "object" => {
            let is_own = side.iter().any(|other| other.shape() == node.shape() && other.is_bound_here());
            (!is_own).then_some("variable")
        }
        _ if node.role().starts_with("operator") => match node.parent_kind() {
            "comparison_operator" => Some("comparison"),
            "binary_operator" => Some("arithmetic"),
            "boolean_operator" => Some("logic"),
            _ => None,
        },
        _ => None,
    }
}

/// Swaps two neighbours that the old code had the other way round.
fn old_order<'t>(node: Node<'t>, old: &[Node]) -> Vec<Fault<'t>> {
    let keeps_order = |node: &Node| {
        matches!(node.kind(), "argument_list" | "binary_operator" | "boolean_operator" | "tuple" | "list")
    };
    if !keeps_order(&node) {
        return Vec::new();
    }
    let was_before = |a: Node, b: Node| {
        old.iter().filter(|other| keeps_order(other)).any(|other| {
            let place =
                |part: Node| other.operands().iter().position(|operand| operand.shape() == part.shape());
            matches!((place(a), place(b)), (Some(a), Some(b)) if a < b)
        })
    };
    let operands = node.operands();
    let swapped = operands.windows(2).filter(|pair| pair[0].is_value() && was_before(pair[1], pair[0]));
    swapped
        .map(|pair| {
            let source = &node.tree.source;
            let whole = node.bytes();
            let a = pair[0].bytes();
            let b = pair[1].bytes();
            let head = whole.start..a.start;
            let middle = a.end..b.start;
            let tail = b.end..whole.end;
            let text = format!(
                "{}({}){}({}){}",
                &source[head], &source[b], &source[middle], &source[a], &source[tail]
            );
            Fault { node, text, description: format!("{} and {} swapped", pair[0], pair[1]) }
        })
        .collect()
}

/// `if x` and `x or y` treat 0, `""` and `[]` as missing. Tests must show that this is meant.
fn none_instead_of_false<'t>(node: Node<'t>, other: &[Node]) -> Option<Fault<'t>> {
    if node.kind() == "boolean_operator" && !node.is_condition() && node.field("operator")?.kind() == "or" {
        let left = node.field("left").filter(|left| !left.is_boolean())?.text();
        let right = node.field("right")?.text();
        return Some(Fault::replace(node, format!("({right}) if ({left}) is None else ({left})")));
    }
    let defaults_to_none = || {
        let parameters = node.lookup(node.text()).into_iter().filter(Node::is_parameter);
        parameters.filter_map(|name| name.parent()?.field("value")).any(|default| default.kind() == "none")
    };
    let is_truth_test = node.is_condition() && !node.is_boolean() && node.kind() != "boolean_operator";
    (is_truth_test && (asks_for_presence(other) || defaults_to_none()))
        .then(|| Fault::replace(node, format!("({}) is not None", node.text())))
}
