//! Chooses the probes and mutants for the two sides of a change, or for given lines.

use std::collections::BTreeSet;

use super::faults::{self, Fault};
use super::grammar::PythonGrammar;
use super::tree::{Hunk, Node, Tree};
use super::{crossover, probes};
use crate::toolchain::analysis::mutants::{Collector, Mutable};
use crate::toolchain::analysis::slips;
use crate::toolchain::syntax::{MutationPlan, ProbePoint};

pub fn of_lines(path: &str, tree: &Tree, lines: &BTreeSet<u32>) -> MutationPlan {
    let mut found = collector(path, &[]);
    for node in tree.root().walk().filter(|node| lines.contains(&node.line())) {
        let statement = node.statement();
        let only_declares = statement.is_import()
            || statement.is_docstring()
            || statement.kind() == "pass_statement"
            || node.kind().ends_with("_definition");
        if !only_declares {
            found.add(faults::of_place(node).into_iter().chain(faults::of_kind(node)));
        }
    }
    found.plan
}

pub fn of_removed(path: &str, hunks: &[Hunk]) -> MutationPlan {
    let mut found = collector(path, hunks);
    for hunk in hunks {
        found.add(crossover::lost_truth_tests(hunk));
        if !hunk.is_idiom {
            found.add(crossover::unshared_arguments(&hunk.old, &hunk.new));
        }
        let changed = found.add_side(&hunk.old, &hunk.new);
        // No test is likely to notice a file left open, so a lost `with` has to be asked about.
        let managers =
            changed.iter().filter(|node| node.kind() == "as_pattern" && node.parent_kind() == "with_item");
        let managers = managers.filter_map(|item| item.operands().first().copied());
        found.add(managers.map(|manager| Fault::through(manager, "never_exit", "never closed")));
    }
    found.plan
}

/// Those that lead back to the old code come first, as they are the likeliest to survive.
pub fn of_added(path: &str, hunks: &[Hunk]) -> MutationPlan {
    let mut found = collector(path, hunks);
    for hunk in hunks.iter().filter(|hunk| slips::is_small(hunk)) {
        found.undo(hunk);
    }
    for hunk in hunks.iter().filter(|hunk| !hunk.is_idiom) {
        found.add(crossover::faults(hunk));
    }
    for hunk in hunks {
        found.add_side(&hunk.new, &hunk.old);
    }
    found.plan
}

/// No test could miss it.
fn is_documentation(node: Node) -> bool {
    node.statement().is_docstring() || node.is_block() && node.children().iter().all(Node::is_docstring)
}

/// Default values that moved into their function are the same code as before, and are spared.
fn collector<'a>(path: &'a str, hunks: &[Hunk]) -> Collector<'a> {
    let replaced = hunks.iter().filter(|hunk| hunk.is_idiom).filter_map(|hunk| hunk.old.first());
    let moved = replaced.filter(|old| old.parent_kind().ends_with("default_parameter")).map(Node::shape);
    Collector::new(path, moved.collect())
}

impl Mutable for PythonGrammar {
    fn faults_of_place(node: Node<'_>) -> Vec<Fault<'_>> {
        faults::of_place(node)
    }

    fn faults_of_kind(node: Node<'_>) -> Vec<Fault<'_>> {
        faults::of_kind(node)
    }

    fn nudge(value: Node<'_>) -> Fault<'_> {
        Fault::nudge(value)
    }

    fn delete(node: Node<'_>) -> Fault<'_> {
        Fault::delete(node)
    }

    fn may_be_mutated(node: Node) -> bool {
        !is_documentation(node)
    }

    /// Brackets also let the text span lines.
    fn in_brackets(_place: Node, expression: &str) -> String {
        format!("({expression})")
    }

    fn anchor(node: Node<'_>) -> Node<'_> {
        probes::anchor(node)
    }

    fn point(id: u64, anchor: Node) -> ProbePoint {
        probes::point(id, anchor)
    }
}

#[cfg(test)]
mod tests {
    use crate::toolchain::python::syntax::tests::compare;

    #[test]
    fn a_docstring_has_no_mutants_and_a_change_to_one_is_held_all_the_same() {
        let added = compare("", "def f(a):\n    'Doubles.'\n    return a * 2").added.mutants;
        assert!(!added.is_empty() && added.iter().all(|mutant| mutant.line != 2));
        for (old, new) in [
            (" 'One.'\n return a", " 'Two.'\n return a"),
            (" 'One.'\n return a", " return a"),
            (" 'One.'\n b = a + 1\n return b", " 'Two words.'\n return a + 1"),
            (" 'One.'\n b = a + 1\n return b", " return a + 1"),
        ] {
            assert!(!compare(old, new).is_proven_but_for_tests(), "{old} to {new}");
        }
    }
}
