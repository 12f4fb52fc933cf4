//! Collects the mutants of some code, and the probe points that show which tests reach each.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::diff::{Hunk, shapes_in};
use super::tree::{Grammar, Node};
use crate::toolchain::syntax::{Mutant, MutationPlan, ProbePoint, Splice};

/// How a language's code is made wrong, and seen to run.
pub trait Mutable: Grammar {
    /// The faults that suit the place where a node stands, whatever it is.
    fn faults_of_place(node: Node<'_, Self>) -> Vec<Fault<'_, Self>>;
    /// The faults that suit what a node is.
    fn faults_of_kind(node: Node<'_, Self>) -> Vec<Fault<'_, Self>>;
    /// A wrong value that looks right.
    fn nudge(value: Node<'_, Self>) -> Fault<'_, Self>;
    /// For a statement or a block.
    fn delete(node: Node<'_, Self>) -> Fault<'_, Self>;
    /// False where no test could notice a fault.
    fn may_be_mutated(node: Node<Self>) -> bool;
    /// An expression, written so that it can take this node's place whatever its precedence.
    fn in_brackets(place: Node<Self>, expression: &str) -> String;

    /// The nearest thing around `node` that runs whenever `node` does, and only then.
    fn anchor(node: Node<'_, Self>) -> Node<'_, Self>;
    fn point(id: u64, anchor: Node<Self>) -> ProbePoint;
}

/// Text to put in a node's place.
pub struct Fault<'t, G: Grammar> {
    pub node: Node<'t, G>,
    pub text: String,
    pub description: String,
}

impl<'t, G: Mutable> Fault<'t, G> {
    pub fn replace(node: Node<'t, G>, text: impl Into<String>) -> Self {
        let text = text.into();
        let description = format!("{node} → `{}`", crate::base::text::one_line(&text, 50));
        let text = if node.is_value() { G::in_brackets(node, &text) } else { text };
        Self { node, text, description }
    }
}

/// Collects without repeats.
pub struct Collector<'a> {
    path: &'a str,
    pub plan: MutationPlan,
    seen: HashSet<(std::ops::Range<usize>, String)>,
    /// The shapes of code that gets no mutants.
    spared: Vec<u64>,
}

impl<'a> Collector<'a> {
    pub fn new(path: &'a str, spared: Vec<u64>) -> Self {
        Self { path, plan: MutationPlan::default(), seen: HashSet::new(), spared }
    }

    /// Mutates what `other` does not have as well, and returns those nodes.
    pub fn add_side<'t, G: Mutable>(&mut self, side: &[Node<'t, G>], other: &[Node<G>]) -> Vec<Node<'t, G>> {
        let kept = shapes_in(other);
        // A changed operator or name is judged by the value that it is part of.
        for part in side.iter().filter(|node| !node.is_statement() && !node.is_compound()) {
            let mut around = part.ancestors().take_while(|node| !node.is_statement());
            if let Some(value) = around.find(|node| node.is_value() && node.role() != "function") {
                let faults = G::faults_of_place(value);
                let is_used = value.parent_kind() != "expression_statement";
                let fallback =
                    (faults.is_empty() && is_used && !value.is_condition()).then(|| G::nudge(value));
                self.add(faults.into_iter().chain(fallback));
            }
            self.add(
                (part.statement().kind() == "expression_statement").then(|| G::delete(part.statement())),
            );
        }
        let (mut pending, mut changed): (Vec<Node<G>>, _) =
            (side.iter().rev().copied().collect(), Vec::new());
        while let Some(node) = pending.pop() {
            let is_kept = kept.contains(&node.shape()) && node.token().is_none() && !side.contains(&node);
            if !node.is_block() {
                self.point(node);
            }
            self.add(G::faults_of_place(node));
            if is_kept {
                self.add((node.is_block() && !node.children().is_empty()).then(|| G::delete(node)));
            } else {
                self.add(G::faults_of_kind(node));
                pending.extend(node.children().into_iter().rev());
                changed.push(node);
            }
        }
        changed
    }

    /// The mutant that puts the old code back.
    pub fn undo<G: Mutable>(&mut self, hunk: &Hunk<G>) {
        let span = |nodes: &[Node<G>]| nodes[0].bytes().start..nodes[nodes.len() - 1].bytes().end;
        let old_text = &hunk.old[0].tree.source[span(&hunk.old)];
        let text =
            if hunk.old[0].is_value() { G::in_brackets(hunk.new[0], old_text) } else { old_text.to_owned() };
        let description = format!("{} changed back to {}", hunk.new[0], hunk.old[0]);
        self.push(hunk.new[0], description, Splice { bytes: span(&hunk.new), text });
    }

    pub fn add<'t, G: Mutable>(&mut self, faults: impl IntoIterator<Item = Fault<'t, G>>) {
        for Fault { node, text, description } in faults {
            if G::may_be_mutated(node) && !node.ancestors().any(|outer| self.spared.contains(&outer.shape()))
            {
                self.push(node, description, Splice { bytes: node.bytes(), text });
            }
        }
    }

    fn push<G: Mutable>(&mut self, node: Node<G>, description: String, splice: Splice) {
        if self.seen.insert((splice.bytes.clone(), splice.text.clone())) {
            let point = self.point(node);
            self.plan.mutants.push(Mutant { point, line: node.line(), description, splice });
        }
    }

    fn point<G: Mutable>(&mut self, node: Node<G>) -> u64 {
        let anchor = G::anchor(node);
        let id = point_id(self.path, anchor);
        if self.plan.points.iter().rev().all(|known| known.id != id) {
            self.plan.points.push(G::point(id, anchor));
        }
        id
    }
}

pub fn point_id<G: Grammar>(path: &str, anchor: Node<G>) -> u64 {
    let mut hasher = DefaultHasher::new();
    (path, anchor.id).hash(&mut hasher);
    hasher.finish()
}
