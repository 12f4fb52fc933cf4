//! Splits the difference between two trees into known-safe rewrites and hunks that tests must prove.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use similar::{Algorithm, DiffTag};

use super::tree::{Grammar, Node};
use crate::toolchain::syntax::{Remark, Rewrite};

/// A language's known-safe rewrites, with all that their preconditions are checked against.
pub trait Rules<'t, G: Grammar>: Copy {
    fn recognise(self, old: &[Node<'t, G>], new: &[Node<'t, G>]) -> Option<Known<'t, G>>;
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Proof {
    /// The two are the same for every value and surrounding, so no test need run them.
    Exact,
    /// The shape and the preconditions are proof enough, on lines that tests run.
    Preconditions,
    /// The preconditions leave room for doubt, so the tests must also catch the mutants.
    Mutants,
    /// A precondition fails, for this reason.
    Refused(String),
}

pub struct Known<'t, G: Grammar> {
    pub name: &'static str,
    pub reason: &'static str,
    pub proof: Proof,
    /// Old and new code inside, which the rewrite says nothing about.
    pub inner: Vec<Sides<'t, G>>,
}

/// Old code, and the new code in its place.
pub type Sides<'t, G> = (Vec<Node<'t, G>>, Vec<Node<'t, G>>);

/// Siblings that were replaced by others. One side may be empty.
pub struct Hunk<'t, G: Grammar> {
    pub old: Vec<Node<'t, G>>,
    pub new: Vec<Node<'t, G>>,
    /// The two sides are a well-known pair, so it is no fault that the tests cannot tell them apart.
    pub is_idiom: bool,
}

pub struct Diff<'t, G: Grammar, R> {
    pub rewrites: Vec<Rewrite>,
    pub hunks: Vec<Hunk<'t, G>>,
    /// Known forms whose preconditions fail. Each is among the hunks too.
    pub refusals: Vec<Remark>,
    rules: R,
}

impl<'t, G: Grammar> Hunk<'t, G> {
    pub fn nodes(&self) -> impl Iterator<Item = Node<'t, G>> {
        self.old.iter().chain(&self.new).copied()
    }
}

impl<'t, G: Grammar, R: Rules<'t, G>> Diff<'t, G, R> {
    pub fn between(old: Node<'t, G>, new: Node<'t, G>, rules: R) -> Self {
        let mut diff = Self { rewrites: Vec::new(), hunks: Vec::new(), refusals: Vec::new(), rules };
        diff.nodes(old, new);
        diff
    }

    fn nodes(&mut self, old: Node<'t, G>, new: Node<'t, G>) {
        if old.shape() == new.shape() {
            return;
        }
        let olds = old.children();
        let news = new.children();
        if old.is_block() && new.is_block() {
            return self.statements(&olds, &news);
        }
        if self.recognise(&[old], &[new]) {
            return;
        }
        let same_frame = old.kind() == new.kind()
            && old.token().is_none()
            && !old.is_string()
            && olds.iter().map(frame).eq(news.iter().map(frame));
        if !same_frame {
            return self.hunk(&[old], &[new]);
        }
        let first = self.hunks.len();
        olds.into_iter().zip(news).for_each(|(old, new)| self.nodes(old, new));
        // `a - b` to `b - a` is one slip, though either half of it alone would be caught.
        let inner = &self.hunks[first..];
        let is_one_slip = inner.len() > 1 && !old.is_compound() && Vocabulary::of(inner).is_slight();
        if is_one_slip && old.kind() != "parameters" {
            self.hunks.truncate(first);
            self.hunk(&[old], &[new]);
        }
    }

    fn statements(&mut self, old: &[Node<'t, G>], new: &[Node<'t, G>]) {
        let shapes = |nodes: &[Node<G>]| nodes.iter().map(Node::shape).collect::<Vec<_>>();
        let before = shapes(old);
        let after = shapes(new);
        // A statement that changed into the twin of its neighbour would otherwise be paired with that one.
        let is_edit_in_place =
            before.len() == after.len() && before.iter().zip(&after).filter(|(a, b)| a != b).count() == 1;
        if is_edit_in_place {
            let at = before.iter().zip(&after).position(|(a, b)| a != b).unwrap_or_default();
            return self.gap(&old[at..=at], &new[at..=at]);
        }
        for step in similar::capture_diff_slices(Algorithm::Myers, &before, &after) {
            let (tag, olds, news) = step.as_tag_tuple();
            if tag != DiffTag::Equal {
                self.gap(&old[olds], &new[news]);
            }
        }
    }

    /// Statements of which none is on both sides.
    fn gap(&mut self, mut old: &[Node<'t, G>], mut new: &[Node<'t, G>]) {
        while !(old.is_empty() && new.is_empty() || self.recognise(old, new)) {
            let in_step = old.iter().map(outline).eq(new.iter().map(outline));
            if let ([a, old_rest @ ..], [b, new_rest @ ..]) = (old, new)
                && self.pair(*a, *b, in_step)
            {
                old = old_rest;
                new = new_rest;
            } else if let ([old_rest @ .., a], [new_rest @ .., b]) = (old, new)
                && self.pair(*a, *b, false)
            {
                old = old_rest;
                new = new_rest;
            } else if !old.is_empty() && self.recognise(&old[..1], &[]) {
                old = &old[1..];
            } else if !new.is_empty() && self.recognise(&[], &new[..1]) {
                new = &new[1..];
            } else {
                return self.hunk(old, new);
            }
        }
    }

    /// Compares two statements if one is evidently the other's new version.
    fn pair(&mut self, old: Node<'t, G>, new: Node<'t, G>, in_step: bool) -> bool {
        let header = |node: Node<'t, G>| {
            let node = node.field("definition").unwrap_or(node);
            let parts = node.children().into_iter().take_while(|part| !part.is_block());
            parts.take_while(|part| part.role() != "parameters").map(|part| part.shape()).collect::<Vec<_>>()
        };
        if in_step || old.is_compound() && header(old) == header(new) {
            self.nodes(old, new);
            return true;
        }
        let mut trial = Self::between(old, new, self.rules);
        let is_known = trial.hunks.iter().filter(|hunk| !hunk.is_idiom).count() == trial.refusals.len();
        if is_known {
            self.rewrites.append(&mut trial.rewrites);
            self.hunks.append(&mut trial.hunks);
            self.refusals.append(&mut trial.refusals);
        }
        is_known
    }

    fn recognise(&mut self, old: &[Node<'t, G>], new: &[Node<'t, G>]) -> bool {
        let Some(known) = self.rules.recognise(old, new) else { return false };
        match known.proof {
            Proof::Refused(why) => {
                let line = new.first().or(old.first()).map_or(1, Node::line);
                let description = format!("the rewrite {} is not safe here: {why}", known.name);
                self.refusals.push(Remark { line, description });
                self.hunk(old, new);
            }
            Proof::Mutants => self.hunks.push(Hunk { old: old.to_vec(), new: new.to_vec(), is_idiom: true }),
            Proof::Exact | Proof::Preconditions => {
                let is_exact = known.proof == Proof::Exact;
                let inner: Vec<Node<G>> = known.inner.iter().flat_map(|(old, _)| old).copied().collect();
                let statements = changed_statements(old, new, &inner);
                self.rewrites.push(Rewrite { name: known.name, reason: known.reason, statements, is_exact });
                known.inner.iter().for_each(|(old, new)| self.statements(old, new));
            }
        }
        true
    }

    fn hunk(&mut self, old: &[Node<'t, G>], new: &[Node<'t, G>]) {
        self.hunks.push(Hunk { old: old.to_vec(), new: new.to_vec(), is_idiom: false });
    }
}

/// Operators may differ within a frame; keywords and the roles of the parts may not.
fn frame<'t, G: Grammar>(node: &Node<'t, G>) -> (&'t str, &'t str) {
    let is_fixed = node.is_compound() || !node.is_named() && !node.role().starts_with("operator");
    (node.role(), if is_fixed { node.kind() } else { "" })
}

fn outline<'t, G: Grammar>(statement: &Node<'t, G>) -> (&'t str, bool) {
    (statement.kind(), statement.children().first().is_some_and(|first| first.kind().contains("assignment")))
}

pub fn shapes_in<G: Grammar>(nodes: &[Node<G>]) -> HashSet<u64> {
    nodes.iter().flat_map(Node::walk).map(|node| node.shape()).collect()
}

fn changed_statements<G: Grammar>(old: &[Node<G>], new: &[Node<G>], body: &[Node<G>]) -> Vec<u32> {
    let kept = shapes_in(new);
    let mut pending = old.to_vec();
    let mut lines = Vec::new();
    while let Some(node) = pending.pop() {
        if old.contains(&node) || !kept.contains(&node.shape()) && !body.contains(&node) {
            lines.extend((!node.is_block()).then(|| node.recorded_at()));
            let parts = node.children().into_iter();
            pending.extend(parts.filter(|part| part.is_block() || part.is_statement() || part.is_compound()));
        }
    }
    lines
}

/// The names that the hunks no longer mention.
pub fn dropped_names<G: Grammar>(hunks: &[Hunk<G>]) -> Vec<String> {
    let names = |nodes: &[Node<G>]| -> BTreeSet<String> {
        let identifiers = nodes.iter().flat_map(Node::walk).filter(|node| node.kind() == "identifier");
        identifiers.map(|node| node.text().to_owned()).collect()
    };
    let old: Vec<Node<G>> = hunks.iter().flat_map(|hunk| hunk.old.clone()).collect();
    let new: Vec<Node<G>> = hunks.iter().flat_map(|hunk| hunk.new.clone()).collect();
    names(&old).difference(&names(&new)).cloned().collect()
}

/// The tokens that some hunks take away and put in, once those that only move are set aside.
pub struct Vocabulary<'t> {
    pub removed: Vec<&'t str>,
    pub added: Vec<&'t str>,
}

impl<'t> Vocabulary<'t> {
    pub fn of<'h, G: Grammar>(hunks: impl IntoIterator<Item = &'h Hunk<'t, G>>) -> Self
    where
        't: 'h,
    {
        let mut balance: BTreeMap<&str, i32> = BTreeMap::new();
        for hunk in hunks {
            for (nodes, step) in [(&hunk.old, -1), (&hunk.new, 1)] {
                let tokens = nodes.iter().flat_map(Node::walk).filter_map(|node| node.token());
                tokens
                    .filter(|token| !["", ","].contains(token))
                    .for_each(|t| *balance.entry(t).or_default() += step);
            }
        }
        let with_sign = |sign| balance.iter().filter(|(_, n)| n.signum() == sign).map(|(t, _)| *t).collect();
        Self { removed: with_sign(-1), added: with_sign(1) }
    }

    /// At most one token becomes another. The rest is the same, though perhaps in another order.
    pub fn is_slight(&self) -> bool {
        self.removed.len() <= 1 && self.added.len() <= 1
    }
}
