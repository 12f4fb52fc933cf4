//! Chooses the probes and mutants for the two sides of a change, or for given lines.

use std::collections::BTreeSet;

use super::faults::{self, Fault};
use super::grammar::JavaScriptGrammar;
use super::probes;
use super::tree::{Hunk, Node, Tree};
use crate::toolchain::analysis::mutants::{Collector, Mutable};
use crate::toolchain::analysis::slips;
use crate::toolchain::syntax::{MutationPlan, ProbePoint};

pub fn of_lines(tree: &Tree, lines: &BTreeSet<u32>) -> MutationPlan {
    let mut found = Collector::new(&tree.path, Vec::new());
    for node in tree.root().walk().filter(|node| lines.contains(&node.line())) {
        found.add(faults::of_place(node).into_iter().chain(faults::of_kind(node)));
    }
    found.plan
}

pub fn of_removed(path: &str, hunks: &[Hunk]) -> MutationPlan {
    let mut found = Collector::new(path, Vec::new());
    for hunk in hunks {
        found.add_side(&hunk.old, &hunk.new);
    }
    found.plan
}

/// Those that lead back to the old code come first, as they are the likeliest to survive.
pub fn of_added(path: &str, hunks: &[Hunk]) -> MutationPlan {
    let mut found = Collector::new(path, Vec::new());
    for hunk in hunks.iter().filter(|hunk| slips::is_small(hunk)) {
        found.undo(hunk);
    }
    for hunk in hunks {
        found.add_side(&hunk.new, &hunk.old);
    }
    found.plan
}

impl Mutable for JavaScriptGrammar {
    fn faults_of_place(node: Node<'_>) -> Vec<Fault<'_>> {
        faults::of_place(node)
    }

    fn faults_of_kind(node: Node<'_>) -> Vec<Fault<'_>> {
        faults::of_kind(node)
    }

    fn nudge(value: Node<'_>) -> Fault<'_> {
        faults::nudge(value)
    }

    fn delete(node: Node<'_>) -> Fault<'_> {
        faults::delete(node)
    }

    /// A module that is not found fails every test, which shows nothing.
    fn may_be_mutated(node: Node) -> bool {
        let loads = |call: &Node| {
            call.field("function").is_some_and(|callee| matches!(callee.text(), "require" | "import"))
        };
        let is_directive = node.children().first().is_some_and(Node::is_directive);
        !is_directive
            && !matches!(node.kind(), "switch_case" | "switch_default")
            && !node
                .ancestors()
                .any(|outer| outer.is_set_aside() || outer.kind() == "enum_body" || loads(&outer))
    }

    fn in_brackets(place: Node, expression: &str) -> String {
        probes::in_brackets(place, expression)
    }

    fn anchor(node: Node<'_>) -> Node<'_> {
        probes::anchor(node)
    }

    fn point(id: u64, anchor: Node) -> ProbePoint {
        probes::point(id, anchor)
    }
}
