//! Finds the changes that are mutants themselves.
//!
//! The suite passes on the old code and on the new. So where the two differ by no more than a mutant does,
//! the tests have been shown not to notice, however many other mutants they catch.

use super::diff::{Hunk, Vocabulary, shapes_in};
use super::tree::{Grammar, Node};
use crate::toolchain::syntax::Remark;

pub fn find<G: Grammar>(hunks: &[Hunk<G>]) -> Option<Remark> {
    let unexplained: Vec<&Hunk<G>> = hunks.iter().filter(|hunk| !hunk.is_idiom).collect();
    let is_slip = match unexplained[..] {
        [only] if hunks.len() == 1 => only.old.is_empty() || only.new.is_empty() || is_small(only),
        _ => Vocabulary::of(unexplained.iter().copied()).is_slight(),
    };
    match unexplained.first() {
        Some(first) if is_slip => Some(describe(first)),
        _ => moved_statement(&unexplained),
    }
}

/// Whether the hunk, undone by itself, is a fair mutant.
pub fn is_small<G: Grammar>(hunk: &Hunk<G>) -> bool {
    let (Some(old), Some(new)) = (hunk.old.first(), hunk.new.first()) else { return false };
    if hunk.is_idiom {
        return false;
    }
    let vocabulary = Vocabulary::of([hunk]);
    let only_adds_or_drops = vocabulary.added.is_empty() || vocabulary.removed.is_empty();
    let is_part_of_a_statement = !old.is_statement() && !old.is_compound();
    let both = |test: fn(&Node<G>) -> bool| test(old) && test(new);
    vocabulary.is_slight()
        || is_part_of_a_statement && only_adds_or_drops
        || both(|node| node.is_constant())
        || both(|node| node.is_string() || node.kind() == "type")
}

/// Deleting a statement may well be caught wherever it stands, which says nothing about where it belongs.
fn moved_statement<G: Grammar>(hunks: &[&Hunk<G>]) -> Option<Remark> {
    let slip = |node: &Node<G>| Remark { line: node.line(), description: format!("{node} is moved") };
    for (index, hunk) in hunks.iter().enumerate() {
        let others = hunks.iter().enumerate().filter(|(other, _)| *other != index);
        let taken: Vec<u64> = others.flat_map(|(_, other)| &other.old).map(Node::shape).collect();
        if let Some(moved) = hunk.new.iter().find(|node| node.is_statement() && taken.contains(&node.shape()))
        {
            return Some(slip(moved));
        }
        let old = kept_statements(&hunk.old, &hunk.new);
        let new = kept_statements(&hunk.new, &hunk.old);
        let loops = |node: &Node<G>| {
            node.ancestors()
                .filter(|a| matches!(a.kind(), "for_statement" | "for_in_statement" | "while_statement"))
                .count()
        };
        let mut pairs = old.iter().zip(&new).filter(|_| old.len() == new.len());
        if let Some((_, moved)) = pairs.find(|(a, b)| a.shape() != b.shape() || loops(a) != loops(b)) {
            return Some(slip(moved));
        }
    }
    None
}

fn kept_statements<'t, G: Grammar>(side: &[Node<'t, G>], other: &[Node<G>]) -> Vec<Node<'t, G>> {
    let kept = shapes_in(other);
    let simple = side.iter().flat_map(Node::walk).filter(|node| node.kind() == "expression_statement");
    simple.filter(|node| kept.contains(&node.shape())).collect()
}

fn describe<G: Grammar>(hunk: &Hunk<G>) -> Remark {
    let (line, description) = match (hunk.old.first(), hunk.new.first()) {
        (Some(old), Some(new)) => (new.line(), format!("{old} becomes {new}")),
        (Some(old), None) => (old.line(), format!("{old} is removed")),
        (None, Some(new)) => (new.line(), format!("{new} is added")),
        (None, None) => unreachable!("a hunk has at least one side"),
    };
    Remark { line, description }
}
