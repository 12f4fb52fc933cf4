//! Rewrites that are known to keep behaviour, recognised by their shape and never by who made them.
//!
//! A form has a shape and preconditions. Code of another shape is simply not that form. Code that has the
//! shape and fails a precondition is known to differ for some value, so no test can prove it.

mod branches;
#[cfg(test)]
mod differential;
mod functions;
mod objects;
mod operators;
mod preconditions;
mod regexes;
mod renames;
mod rules;
mod statements;
mod strings;
#[cfg(test)]
mod tests;
mod variables;

use std::sync::LazyLock;

use self::preconditions::Need;
use super::grammar::JavaScriptGrammar;
use super::pattern::{Captures, Pattern};
use super::repository::Repository;
use super::tree::{Node, Tree};
use crate::toolchain::analysis::diff::{Known, Proof, Rules};

/// What a change to one file is judged in.
#[derive(Clone, Copy)]
pub struct Setting<'t> {
    pub old: &'t Tree,
    pub new: &'t Tree,
    pub repository: Repository<'t>,
}

/// A family of rewrites with one reason.
struct Rule {
    name: &'static str,
    reason: &'static str,
    forms: &'static [Form],
}

struct Form {
    shape: Shape,
    needs: &'static [Need],
    /// Whether it is the same for every value, so that no test need run it.
    is_exact: bool,
}

/// These look at this file's syntax alone, and capture what the preconditions speak of.
enum Shape {
    /// For the old and the new code.
    Patterns(&'static str, &'static str),
    /// For one node in place of another.
    Node(for<'t> fn(Node<'t>, Node<'t>) -> Option<Captures<'t>>),
    /// For any run of siblings in place of another. One may be empty.
    Run(for<'t> fn(&[Node<'t>], &[Node<'t>]) -> Option<Captures<'t>>),
}

impl Form {
    const fn of(shape: Shape) -> Self {
        Self { shape, needs: &[], is_exact: false }
    }

    const fn needs(self, needs: &'static [Need]) -> Self {
        Self { needs, ..self }
    }

    const fn exact(self) -> Self {
        Self { is_exact: true, ..self }
    }
}

struct Compiled {
    rule: &'static Rule,
    form: &'static Form,
    patterns: Option<(Pattern, Pattern)>,
}

static FORMS: LazyLock<Vec<Compiled>> = LazyLock::new(|| {
    let mut forms = Vec::new();
    for rule in rules::RULES {
        for form in rule.forms {
            let patterns = match form.shape {
                Shape::Patterns(old, new) => Some((Pattern::new(old), Pattern::new(new))),
                Shape::Node(_) | Shape::Run(_) => None,
            };
            forms.push(Compiled { rule, form, patterns });
        }
    }
    forms
});

impl Compiled {
    fn fit<'t>(&self, old: &[Node<'t>], new: &[Node<'t>]) -> Option<Captures<'t>> {
        match (&self.form.shape, old, new) {
            (Shape::Run(matcher), ..) => matcher(old, new),
            (Shape::Node(matcher), [old], [new]) => matcher(*old, *new),
            _ => {
                let (before, after) = self.patterns.as_ref()?;
                before
                    .fits(old, &Captures::default())
                    .iter()
                    .find_map(|captures| after.fits(new, captures).pop())
            }
        }
    }
}

impl<'t> Rules<'t, JavaScriptGrammar> for Setting<'t> {
    /// The first form whose preconditions hold. Failing that, the last one of this shape, as refused.
    fn recognise(self, old: &[Node<'t>], new: &[Node<'t>]) -> Option<Known<'t, JavaScriptGrammar>> {
        // A string is a directive only while no other statement comes before it.
        if old.last().into_iter().chain(new.last()).any(|last| is_followed_by_a_directive(*last)) {
            return None;
        }
        let mut refused = None;
        for compiled @ Compiled { rule, form, .. } in FORMS.iter() {
            let Some(captures) = compiled.fit(old, new) else { continue };
            let known =
                |proof| Known { name: rule.name, reason: rule.reason, proof, inner: captures.compared() };
            match preconditions::first_unmet(form.needs, &captures, self) {
                Some(why) => refused = Some(known(Proof::Refused(why))),
                None if form.is_exact => return Some(known(Proof::Exact)),
                None => return Some(known(Proof::Preconditions)),
            }
        }
        refused
    }
}

fn is_followed_by_a_directive(node: Node) -> bool {
    let siblings = node.parent().map(|parent| parent.children()).unwrap_or_default();
    let mut later = siblings.into_iter().skip_while(|sibling| *sibling != node).skip(1);
    later.any(|statement| statement.children().first().is_some_and(Node::is_directive))
}

/// Captures nothing, if the code has the shape.
fn fits<'t>(has_the_shape: bool) -> Option<Captures<'t>> {
    has_the_shape.then(Captures::default)
}

/// Captures old and new code inside a rewrite, which is then compared like any other.
fn compare<'t>(captures: &mut Captures<'t>, old: &[Node<'t>], new: &[Node<'t>]) {
    captures.add("_BODY", old);
    captures.add("_BODY", new);
}

fn comparing<'t>(old: Node<'t>, new: Node<'t>) -> Captures<'t> {
    let mut captures = Captures::default();
    compare(&mut captures, &[old], &[new]);
    captures
}

fn shapes(nodes: &[Node]) -> Vec<u64> {
    nodes.iter().map(Node::shape).collect()
}
