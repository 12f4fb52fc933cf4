//! Rewrites that are known to keep behaviour, recognised by their shape and never by who made them.

pub mod annotations;
mod conditions;
mod expressions;
mod shapes;
mod statements;
mod strings;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::pattern::{COMPARED, Captures, Pattern};
use super::tree::Node;
use crate::toolchain::syntax::Sources;

/// The oldest Python 3 that the project supports, by its minor version.
#[derive(Clone, Copy)]
pub struct Target(Option<u32>);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Proof {
    /// The shape is proof enough.
    Shape,
    /// The same for ordinary values, but a class can make it differ, so the tests must still catch its mutants.
    Mutants,
}

pub struct Known<'t> {
    pub name: &'static str,
    pub reason: &'static str,
    pub proof: Proof,
    /// Old and new code inside, which the rewrite says nothing about.
    pub inner: Vec<(Vec<Node<'t>>, Vec<Node<'t>>)>,
}

/// A family of rewrites with one reason.
struct Rule {
    name: &'static str,
    reason: &'static str,
    forms: &'static [Form],
}

enum Form {
    /// Patterns for the old and the new code, and what else must hold.
    Safe(&'static str, &'static str, fn(&Fit) -> bool),
    Idiom(&'static str, &'static str),
    IdiomIf(&'static str, &'static str, fn(&Fit) -> bool),
    /// For one node in place of another, where patterns cannot say it.
    Custom(fn(Node, Node, Target) -> bool),
}

/// Old and new code that fit a form's patterns.
struct Fit<'a, 't> {
    captures: &'a Captures<'t>,
    old: &'a [Node<'t>],
    new: &'a [Node<'t>],
    target: Target,
}

impl<'t> Fit<'_, 't> {
    fn get(&self, name: &str) -> Node<'t> {
        self.captures.one(name)
    }

    fn many(&self, name: &str) -> &[Node<'t>] {
        self.captures.many(name)
    }
}

fn rules() -> impl Iterator<Item = &'static Rule> {
    expressions::RULES.iter().chain(statements::RULES)
}

pub fn recognise<'t>(old: &[Node<'t>], new: &[Node<'t>], target: Target) -> Option<Known<'t>> {
    type Compiled = (&'static Rule, &'static Form, Option<(Pattern, Pattern)>);
    static FORMS: LazyLock<Vec<Compiled>> = LazyLock::new(|| {
        let patterns = |form: &Form| match form {
            Form::Safe(old, new, _) | Form::Idiom(old, new) | Form::IdiomIf(old, new, _) => {
                Some((Pattern::new(old), Pattern::new(new)))
            }
            Form::Custom(_) => None,
        };
        rules().flat_map(|rule| rule.forms.iter().map(move |form| (rule, form, patterns(form)))).collect()
    });
    FORMS.iter().find_map(|(rule, form, patterns)| {
        let known = |proof, inner| Known { name: rule.name, reason: rule.reason, proof, inner };
        let Some((before, after)) = patterns else {
            let holds =
                matches!((form, old, new), (Form::Custom(test), [old], [new]) if test(*old, *new, target));
            return holds.then(|| known(Proof::Shape, Vec::new()));
        };
        let fits = before.fits(old, &Captures::default());
        let captures =
            fits.iter().flat_map(|captures| after.fits(new, captures)).find(|captures| match form {
                Form::Safe(_, _, holds) | Form::IdiomIf(_, _, holds) => {
                    holds(&Fit { captures, old, new, target })
                }
                _ => true,
            })?;
        let sides = COMPARED.iter().map(|name| captures.all(name).map(<[Node]>::to_vec));
        let inner = sides.filter_map(|mut sides| sides.next().zip(sides.next())).collect();
        Some(known(if matches!(form, Form::Safe(..)) { Proof::Shape } else { Proof::Mutants }, inner))
    })
}

impl Target {
    /// From the packaging files nearest to `path`.
    pub fn of(path: &str, sources: &Sources) -> Self {
        static FLOOR: LazyLock<Regex> = LazyLock::new(|| {
            let pattern = r#"(?m)(?:requires-python|python_requires|^python)\s*=[^\n]*?(?:>=?|[~=]=|[\^~])\s*(\d)\.(\d+)"#;
            Regex::new(pattern).expect("a valid pattern")
        });
        let folders = Path::new(path).ancestors().skip(1);
        let files = folders
            .flat_map(|folder| ["pyproject.toml", "setup.cfg", "setup.py"].map(|name| folder.join(name)));
        let mut texts = files.filter_map(|file| (sources.read)(&file.to_string_lossy()));
        Self(texts.find_map(|text| {
            let version = FLOOR.captures(&text)?;
            if &version[1] == "3" { version[2].parse().ok() } else { Some(0) }
        }))
    }

    /// A project that names no version is taken to mean the one its tests run on.
    pub fn has(self, minor: u32) -> bool {
        self.0.is_none_or(|oldest| oldest >= minor)
    }

    /// Python 2 needs much of what Python 3 makes redundant.
    pub fn is_python_3(self) -> bool {
        self.has(1)
    }
}
