//! Known-safe rewrites that patterns cannot express.

use std::collections::BTreeSet;

use super::super::tree::Node;
use super::conditions::{is_unread, owner};
use super::{Fit, Target, strings};

/// The name that an old alias stands for.
fn modern_name(node: Node) -> Option<String> {
    let name = node.full_name()?;
    Some(match name.as_str() {
        "IOError" | "EnvironmentError" | "os.error" | "socket.error" | "select.error" | "mmap.error" => {
            "OSError".into()
        }
        "io.open" => "open".into(),
        "typing.Text" => "str".into(),
        "logging.warn" => "logging.warning".into(),
        _ => name,
    })
}

pub(super) fn alias(old: Node, new: Node, target: Target) -> bool {
    let same = match (old.full_name().as_deref(), new.full_name().as_deref()) {
        (Some("datetime.timezone.utc"), Some("datetime.UTC")) => target.has(11),
        (Some("socket.timeout"), Some("TimeoutError")) => target.has(10),
        (Some("asyncio.TimeoutError"), Some("TimeoutError")) => target.has(11),
        (Some(_), Some(_)) => modern_name(old) == modern_name(new),
        _ => matches!(
            (old.text(), new.text()),
            ("self.assertEquals", "self.assertEqual")
                | ("self.assertNotEquals", "self.assertNotEqual")
                | ("self.assertRaisesRegexp", "self.assertRaisesRegex")
        ),
    };
    same && old.is_value() && new.is_value() && target.is_python_3()
}

pub(super) fn same_exceptions(old: Node, new: Node, target: Target) -> bool {
    let caught = |node: Node| -> BTreeSet<String> {
        let types = if node.kind() == "tuple" { node.operands() } else { vec![node] };
        types.into_iter().map(|one| modern_name(one).unwrap_or_else(|| one.text().to_owned())).collect()
    };
    let clause = old.ancestors().skip(1).find(|node| node.kind() != "as_pattern");
    let is_handled_type = old.is_value() && clause.is_some_and(|clause| clause.kind() == "except_clause");
    is_handled_type && target.is_python_3() && caught(old) == caught(new)
}

/// `dict(a=1)` or `dict([("a", 1)])`, and `{"a": 1}`.
pub(super) fn dict_literal(old: Node, new: Node, _: Target) -> bool {
    if !old.calls(&["dict"]) || new.kind() != "dictionary" {
        return false;
    }
    let arguments = old.field("arguments").map(|list| list.operands()).unwrap_or_default();
    let (entries, entry_kind) = match arguments[..] {
        [only] if matches!(only.kind(), "list" | "tuple") => (only.operands(), "tuple"),
        _ => (arguments, "keyword_argument"),
    };
    let same = |(entry, pair): (&Node, Node)| match (&entry.operands()[..], &pair.operands()[..]) {
        ([key, value], [new_key, new_value]) if entry.kind() == entry_kind => {
            let same_key = match entry_kind {
                "tuple" => key.shape() == new_key.shape(),
                _ => strings::value(*new_key).as_deref() == Some(key.text()),
            };
            same_key && value.shape() == new_value.shape()
        }
        _ => false,
    };
    entries.len() == new.operands().len() && entries.iter().zip(new.operands()).all(same)
}

/// Two `if` statements that differ only in how their tests are grouped by `elif`, `else: if` and `or`.
pub(super) fn same_branches(old: Node, new: Node, _: Target) -> bool {
    let has_imports = |node: Node| node.walk().any(|part| part.is_import());
    [old, new].iter().all(|node| node.kind() == "if_statement" && !has_imports(*node))
        && arms(old) == arms(new)
}

/// Each test in order, with the code that it leads to.
fn arms(branch: Node) -> Vec<(Option<u64>, u64)> {
    if let Some(body) = branch.field("body") {
        return match body.children()[..] {
            [only] if only.kind() == "if_statement" => arms(only),
            _ => vec![(None, body.shape())],
        };
    }
    let body = branch.field("consequence").map_or(0, |body| body.shape());
    let tests = branch.field("condition").map(|test| joined_by("or", test)).unwrap_or_default();
    let later = branch.all_children().filter(|clause| clause.role() == "alternative").flat_map(arms);
    tests.into_iter().map(|test| (Some(test), body)).chain(later).collect()
}

pub(super) fn joins_the_tests(fit: &Fit) -> bool {
    let [outer, inner, joined] = ["_A", "_B", "_C"].map(|name| joined_by("and", fit.get(name)));
    [outer, inner].concat() == joined
}

/// The parts of a chain of `and` or of `or`, however it is bracketed.
fn joined_by(word: &str, test: Node) -> Vec<u64> {
    match test.field("operator") {
        Some(operator) if operator.kind() == word => {
            test.operands().into_iter().flat_map(|part| joined_by(word, part)).collect()
        }
        _ => vec![test.shape()],
    }
}

pub(super) fn renamed_variable(old: Node, new: Node, _: Target) -> bool {
    let (Some(before), Some(after)) = (owner(old), owner(new)) else { return false };
    let count = |function: Node, name: Node| function.mentions(name.text()).len();
    // Of two variables that are renamed together, neither may take one of the other's places.
    let places = |function: Node, other: Node, name: Node| -> Vec<usize> {
        let is_renamed =
            |node: &Node| node.is_variable() && count(other, *node) == 0 && owner(*node).is_some();
        let renamed = function.walk().filter(is_renamed).enumerate();
        renamed.filter(|(_, node)| node.text() == name.text()).map(|(place, _)| place).collect()
    };
    let is_rename = count(before, new) == 0
        && count(after, old) == 0
        && count(before, old) == count(after, new)
        && places(before, after, old) == places(after, before, new);
    let reads_before = before.mentions(new.text()).iter().any(|mention| !mention.is_bound_here());
    is_rename || is_unread_here(old, before) && is_unread(new) && !reads_before
}

/// Unread in the whole function, or a loop variable that only other loops over the same name read.
fn is_unread_here(name: Node, function: Node) -> bool {
    fn loop_over<'t>(node: Node<'t>, name: &str) -> Option<Node<'t>> {
        let binds = |outer: &Node| outer.field("left").is_some_and(|left| !left.mentions(name).is_empty());
        node.ancestors().find(|outer| outer.kind() == "for_statement" && binds(outer))
    }
    let own_loop = loop_over(name, name.text()).filter(|_| name.is_bound_here());
    let in_another_loop = |mention: &Node, own: Node| {
        let other =
            loop_over(*mention, name.text()).filter(|other| !other.contains(own) && !own.contains(*other));
        other.and_then(|other| other.field("body")).is_some_and(|body| body.contains(*mention))
    };
    let mut reads = function.mentions(name.text()).into_iter().filter(|mention| !mention.is_bound_here());
    is_unread(name) || own_loop.is_some_and(|own| reads.all(|read| in_another_loop(&read, own)))
}
