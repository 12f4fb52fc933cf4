//! Rewrites that are known to keep behaviour, recognised by their shape and never by who made them.
//!
//! A form has a shape and preconditions. Code of another shape is simply not that form. Code that has the
//! shape and fails a precondition is known to differ for some value, so no test can prove it.

pub mod annotations;
mod branches;
pub mod defaults;
#[cfg(test)]
mod differential;
mod expressions;
mod handlers;
mod loops;
mod preconditions;
mod shapes;
mod statements;
pub mod strings;
#[cfg(test)]
mod tests;
pub mod variables;

use std::sync::LazyLock;

use self::preconditions::Need;
use super::grammar::PythonGrammar;
use super::pattern::{Captures, Pattern};
use super::repository::Repository;
use super::target::OldestPython;
use super::tree::{Node, Tree};
use crate::toolchain::analysis::diff::{Known, Proof, Rules};

/// What a change to one file is judged in.
#[derive(Clone, Copy)]
pub struct Setting<'t> {
    pub old: &'t Tree,
    pub new: &'t Tree,
    pub repository: &'t Repository<'t>,
    pub target: OldestPython<'t>,
}

impl<'t> Rules<'t, PythonGrammar> for Setting<'t> {
    fn recognise(self, old: &[Node<'t>], new: &[Node<'t>]) -> Option<Known<'t, PythonGrammar>> {
        recognise(old, new, self)
    }
}

/// A family of rewrites with one reason.
struct Rule {
    name: &'static str,
    reason: &'static str,
    forms: &'static [Form],
}

struct Form {
    shape: Shape,
    /// The part of the shape that patterns cannot express. It looks at this file's syntax alone.
    when: fn(&Fit) -> bool,
    needs: &'static [Need],
    needs_mutants: bool,
    reach: Reach,
}

/// In which repositories a form's preconditions say all that matters.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    /// In plain Python, as `repository/plain.rs` defines it.
    Plain,
    Anywhere,
    /// In any, and with no test.
    Exact,
}

type Matcher = for<'t> fn(&[Node<'t>], &[Node<'t>]) -> Option<Captures<'t>>;

enum Shape {
    /// For the old and the new code.
    Patterns(&'static str, &'static str),
    Matcher(Matcher),
}

const fn form(old: &'static str, new: &'static str) -> Form {
    Form {
        shape: Shape::Patterns(old, new),
        when: |_| true,
        needs: &[],
        needs_mutants: false,
        reach: Reach::Plain,
    }
}

const fn matched_by(matcher: Matcher) -> Form {
    Form {
        shape: Shape::Matcher(matcher),
        when: |_| true,
        needs: &[],
        needs_mutants: false,
        reach: Reach::Plain,
    }
}

impl Form {
    const fn when(self, when: fn(&Fit) -> bool) -> Self {
        Self { when, ..self }
    }

    const fn needs(self, needs: &'static [Need]) -> Self {
        Self { needs, ..self }
    }

    const fn and_mutants(self) -> Self {
        Self { needs_mutants: true, ..self }
    }

    const fn anywhere(self) -> Self {
        Self { reach: Reach::Anywhere, ..self }
    }

    const fn exact(self) -> Self {
        Self { reach: Reach::Exact, ..self }
    }
}

/// The names under which a precondition finds the whole of the old and of the new code.
const OLD: &str = "old";
const NEW: &str = "new";

/// Old and new code that have a form's shape.
struct Fit<'a, 't> {
    captures: &'a Captures<'t>,
    old: &'a [Node<'t>],
    new: &'a [Node<'t>],
    setting: Setting<'t>,
}

impl<'t> Fit<'_, 't> {
    fn get(&self, name: &str) -> Node<'t> {
        self.captures.one(name)
    }

    fn many(&self, name: &str) -> &[Node<'t>] {
        self.captures.many(name)
    }

    /// All that goes by this name, which may be nothing.
    fn each(&self, name: &str) -> Vec<Node<'t>> {
        match name {
            OLD => self.old.to_vec(),
            NEW => self.new.to_vec(),
            _ => self.captures.all(name).next().unwrap_or_default().to_vec(),
        }
    }
}

fn rules() -> impl Iterator<Item = &'static Rule> {
    expressions::RULES.iter().chain(statements::RULES).chain(loops::RULES)
}

struct Compiled {
    rule: &'static Rule,
    form: &'static Form,
    patterns: Option<(Pattern, Pattern)>,
}

static FORMS: LazyLock<Vec<Compiled>> = LazyLock::new(|| {
    let mut forms = Vec::new();
    for rule in rules() {
        for form in rule.forms {
            let patterns = match form.shape {
                Shape::Patterns(old, new) => Some((Pattern::new(old), Pattern::new(new))),
                Shape::Matcher(_) => None,
            };
            forms.push(Compiled { rule, form, patterns });
        }
    }
    forms
});

impl Compiled {
    /// Every way in which the code has this shape.
    fn fits<'t>(&self, old: &[Node<'t>], new: &[Node<'t>]) -> Vec<Captures<'t>> {
        if let Shape::Matcher(matcher) = self.form.shape {
            return Vec::from_iter(matcher(old, new));
        }
        let Some((before, after)) = &self.patterns else { return Vec::new() };
        before.fits(old, &Captures::default()).iter().flat_map(|captures| after.fits(new, captures)).collect()
    }
}

/// The first form whose preconditions hold. Failing that, the last one of this shape, as refused.
fn recognise<'t>(
    old: &[Node<'t>],
    new: &[Node<'t>],
    setting: Setting<'t>,
) -> Option<Known<'t, PythonGrammar>> {
    // The grammar reads `x := a if b else c` as `(x := a) if b else c`, so no pattern can be trusted there.
    let is_misread =
        |part: Node| part.kind() == "named_expression" && part.parent_kind() == "conditional_expression";
    if old.iter().chain(new).flat_map(Node::walk).any(is_misread) {
        return None;
    }
    // In `a = b = value`, what holds for `b` does not hold for `a`.
    if old.iter().chain(new).any(|node| node.kind() == "assignment" && node.parent_kind() == "assignment") {
        return None;
    }
    // Shapes leave imports out, so a form that regroups statements could move one unseen.
    let keeps_its_body = |node: &Node| node.kind().ends_with("_definition") || node.kind() == "except_clause";
    if old
        .iter()
        .chain(new)
        .filter(|node| !keeps_its_body(node))
        .flat_map(Node::walk)
        .any(|part| part.is_import())
    {
        return None;
    }
    let mut refused = None;
    for compiled @ Compiled { rule, form, .. } in FORMS.iter() {
        for captures in compiled.fits(old, new) {
            let fit = Fit { captures: &captures, old, new, setting };
            if !(form.when)(&fit) {
                continue;
            }
            let inner = captures.compared();
            let known = |proof| Known { name: rule.name, reason: rule.reason, proof, inner };
            match preconditions::first_unmet(form, &fit) {
                Some(why) => refused = Some(known(Proof::Refused(why))),
                None if form.needs_mutants => return Some(known(Proof::Mutants)),
                None if form.reach == Reach::Exact => return Some(known(Proof::Exact)),
                None => return Some(known(Proof::Preconditions)),
            }
        }
    }
    refused
}

/// For a matcher of one node in place of another that captures nothing.
fn one_for_one<'t>(
    old: &[Node<'t>],
    new: &[Node<'t>],
    fits: impl Fn(Node<'t>, Node<'t>) -> bool,
) -> Option<Captures<'t>> {
    matches!((old, new), ([old], [new]) if fits(*old, *new)).then(Captures::default)
}
