//! Rewrites of comparisons, assignments and `new`.

use super::super::pattern::Captures;
use super::super::tree::Node;
use super::{comparing, fits, shapes};

/// These do the same with and without `new`.
const SELF_CONSTRUCTING: [&str; 8] =
    ["Array", "Error", "EvalError", "RangeError", "ReferenceError", "SyntaxError", "TypeError", "URIError"];

/// `1 < a` and `a > 1`.
pub(super) fn mirrored<'t>(old: Node<'t>, new: Node<'t>) -> Option<Captures<'t>> {
    let mirror = match old.operator() {
        "<" => ">",
        "<=" => ">=",
        ">" => "<",
        ">=" => "<=",
        same @ ("==" | "!=" | "===" | "!==") => same,
        _ => return None,
    };
    let (&[a, b], &[c, d]) = (&old.operands()[..], &new.operands()[..]) else { return None };
    fits(
        new.operator() == mirror
            && a.shape() == d.shape()
            && b.shape() == c.shape()
            && (a.is_constant() || b.is_constant()),
    )
}

/// For `a = a + b` and `a += b`: `a`, `+` and `b`.
fn update(assignment: Node<'_>) -> Option<(Node<'_>, &str, Node<'_>)> {
    let (target, value) = (assignment.field("left")?, assignment.field("right")?);
    match assignment.kind() {
        "augmented_assignment_expression" => Some((target, assignment.operator().strip_suffix('=')?, value)),
        "assignment_expression"
            if value.kind() == "binary_expression" && value.field("left")?.shape() == target.shape() =>
        {
            Some((target, value.operator(), value.field("right")?))
        }
        _ => None,
    }
}

fn same_update<'t>(old: Node<'t>, new: Node<'t>, is_logical: bool) -> Option<(Node<'t>, Captures<'t>)> {
    let ((target, operator, before), (new_target, new_operator, after)) = (update(old)?, update(new)?);
    let is_same =
        old.kind() != new.kind() && target.shape() == new_target.shape() && operator == new_operator;
    (is_same && matches!(operator, "&&" | "||" | "??") == is_logical)
        .then(|| (target, comparing(before, after)))
}

/// Captures as `owner` what is evaluated twice in one version and once in the other.
pub(super) fn arithmetic_assignment<'t>(old: Node<'t>, new: Node<'t>) -> Option<Captures<'t>> {
    let (target, mut captures) = same_update(old, new, false)?;
    let has_fixed_key = target.field("index").is_none_or(|index| index.is_constant());
    captures.add("owner", &[target.field("object").filter(|_| has_fixed_key).unwrap_or(target)]);
    Some(captures)
}

pub(super) fn logical_assignment<'t>(old: Node<'t>, new: Node<'t>) -> Option<Captures<'t>> {
    let (target, mut captures) = same_update(old, new, true)?;
    captures.add("target", &[target]);
    Some(captures)
}

/// `new A` and `new A()`, or `Error(a)` and `new Error(a)`.
pub(super) fn same_construction<'t>(old: Node<'t>, new: Node<'t>) -> Option<Captures<'t>> {
    let meaning = |node: Node| {
        let made = match node.kind() {
            "new_expression" => node.field("constructor")?,
            "call_expression" if node.field("arguments")?.kind() == "arguments" && !node.has("?.") => node
                .field("function")
                .filter(|callee| SELF_CONSTRUCTING.iter().any(|name| callee.is_global(name)))?,
            _ => return None,
        };
        Some((made.shape(), shapes(&node.arguments())))
    };
    fits(meaning(old)? == meaning(new)?)
}
