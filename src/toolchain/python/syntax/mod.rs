//! Python source, as the gate needs to see it.

#[cfg(test)]
mod case_tests;
mod comments;
mod crossover;
mod equivalence;
mod faults;
mod grammar;
mod hazards;
mod importers;
mod imports;
mod mutants;
mod names;
mod pattern;
mod probes;
mod read_as_text;
mod repository;
mod safe;
mod slips;
mod standalone;
mod target;
#[cfg(test)]
mod tests;
pub mod throwaway;
mod tree;
mod twins;

use std::collections::BTreeSet;
use std::path::Path;

pub use self::importers::lines_importing;
use self::repository::Repository;
use self::safe::Setting;
use self::target::OldestPython;
use self::tree::{Hunk, Node, Tree};
use crate::toolchain::analysis::diff::{self, Diff};
use crate::toolchain::syntax::{
    Comment, Difference, MutationPlan, Remark, Revision, Sources, Splice, Syntax, Unreadable,
};

pub struct PythonSyntax;

impl Syntax for PythonSyntax {
    fn reads(&self, path: &str) -> bool {
        path.ends_with(".py")
    }

    fn compare(&self, file: &Revision, sources: &Sources) -> Result<Difference, Unreadable> {
        difference(file, sources, read_as_text::refusal)
    }

    fn compare_reprints(&self, file: &Revision, sources: &Sources) -> Result<Difference, Unreadable> {
        difference(file, sources, read_as_text::read_docstring)
    }

    fn import_hazards(&self, file: &Revision, sources: &Sources) -> Result<Vec<String>, Unreadable> {
        let old = Tree::of_file(file.path, file.before)?;
        let new = Tree::of_file(file.path, file.after)?;
        Ok(imports::hazards(&old, &new, &Repository::new(sources)))
    }

    fn mutants(&self, path: &str, source: &str, lines: &BTreeSet<u32>) -> Result<MutationPlan, Unreadable> {
        Ok(mutants::of_lines(path, &Tree::parse(source)?, lines))
    }

    fn instrument(&self, source: &str, splices: &[Splice], log: &Path) -> String {
        probes::instrument(source, splices, log)
    }

    fn comments(&self, source: &str) -> Vec<Comment> {
        comments::read(source)
    }

    fn embedded_tests(&self, source: &str) -> Vec<String> {
        Tree::parse(source).map(|tree| comments::doctests(&tree)).unwrap_or_default()
    }
}

fn difference(
    file: &Revision,
    sources: &Sources,
    refusal_by_readers: fn(Setting) -> Option<Remark>,
) -> Result<Difference, Unreadable> {
    let old = Tree::of_file(file.path, file.before)?;
    let new = Tree::of_file(file.path, file.after)?;
    let repository = &Repository::new(sources);
    let setting = Setting { old: &old, new: &new, repository, target: OldestPython::of(&old, repository) };
    let Diff { mut rewrites, hunks, mut refusals, .. } = Diff::between(old.root(), new.root(), setting);
    rewrites.extend(imports::rewrite(&old, &new));
    refusals.extend(refusal_by_readers(setting));
    refusals.extend(target::new_brackets_in_with(setting));
    Ok(Difference {
        rewrites,
        refusals,
        removed: mutants::of_removed(file.path, &hunks),
        added: mutants::of_added(file.path, &hunks),
        comparisons: twins::comparisons(&hunks, setting),
        hazards: hazards::find(&hunks, setting),
        slips: slips::find(&hunks),
        changed_assertion: changed_assertion(&hunks),
        dropped_names: diff::dropped_names(&hunks),
        has_other_parts: !hunks.is_empty(),
    })
}

/// The line of an assertion, an expected exception or a decorator that the hunks touch and do not keep.
fn changed_assertion(hunks: &[Hunk]) -> Option<u32> {
    let asserts = |node: &Node| {
        let callee = node.field("function").map_or("", |function| function.text());
        let name = callee.rsplit('.').next().unwrap_or_default();
        matches!(node.kind(), "assert_statement" | "decorator")
            || name.starts_with("assert")
            || matches!(name, "raises" | "warns" | "fail")
    };
    hunks.iter().filter(|hunk| !hunk.is_idiom).find_map(|hunk| {
        let kept = diff::shapes_in(&hunk.new);
        let mut touched = hunk.old.iter().flat_map(|node| node.ancestors().chain(node.walk()));
        touched.find(|node| asserts(node) && !kept.contains(&node.shape())).map(|node| node.line())
    })
}
