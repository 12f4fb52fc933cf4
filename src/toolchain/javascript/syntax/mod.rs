//! JavaScript and TypeScript source, as the gate needs to see it.

#[cfg(test)]
mod case_tests;
mod comments;
mod erasure;
mod faults;
mod grammar;
mod imports;
mod literals;
mod mutants;
mod names;
mod pattern;
mod probes;
mod read_as_text;
mod repository;
mod safe;
#[cfg(test)]
mod tests;
mod tree;
mod values;
mod whole_file;

use std::collections::BTreeSet;
use std::path::Path;

pub use self::imports::lines_importing;
use self::repository::Repository;
use self::safe::Setting;
pub use self::tree::parse_raw;
use self::tree::{Dialect, Hunk, Node, Tree};
use crate::toolchain::analysis::diff::{self, Diff};
use crate::toolchain::analysis::slips;
use crate::toolchain::syntax::{
    Comment, Difference, MutationPlan, Remark, Revision, Sources, Splice, Syntax, Unreadable,
};

pub struct JavaScriptSyntax;

impl Syntax for JavaScriptSyntax {
    fn reads(&self, path: &str) -> bool {
        Dialect::of(path).is_some()
    }

    fn compare(&self, file: &Revision, sources: &Sources) -> Result<Difference, Unreadable> {
        difference(file, sources, read_as_text::refusal)
    }

    fn compare_reprints(&self, file: &Revision, sources: &Sources) -> Result<Difference, Unreadable> {
        difference(file, sources, |_| None)
    }

    fn import_hazards(&self, file: &Revision, sources: &Sources) -> Result<Vec<String>, Unreadable> {
        let old = Tree::of_file(file.path, file.before)?;
        let new = Tree::of_file(file.path, file.after)?;
        Ok(imports::hazards(&old, &new, sources))
    }

    fn mutants(&self, path: &str, source: &str, lines: &BTreeSet<u32>) -> Result<MutationPlan, Unreadable> {
        Ok(mutants::of_lines(&Tree::of_file(path, source)?, lines))
    }

    fn instrument(&self, source: &str, splices: &[Splice], log: &Path) -> String {
        probes::instrument(source, splices, log)
    }

    fn comments(&self, source: &str) -> Vec<Comment> {
        comments::read(source)
    }

    /// Vitest runs the tests in an `if (import.meta.vitest)`.
    fn embedded_tests(&self, source: &str) -> Vec<String> {
        let Ok(tree) = Tree::parse(source) else { return Vec::new() };
        let holds_tests =
            |node: &Node| node.field("condition").is_some_and(|test| test.text() == "import.meta.vitest");
        tree.root()
            .walk()
            .filter(holds_tests)
            .map(|tests| tests.text().split_whitespace().collect())
            .collect()
    }
}

fn difference(
    file: &Revision,
    sources: &Sources,
    refusal_by_readers: fn(Setting) -> Option<String>,
) -> Result<Difference, Unreadable> {
    let old = Tree::of_file(file.path, file.before)?;
    let new = Tree::of_file(file.path, file.after)?;
    let setting = Setting { old: &old, new: &new, repository: Repository::new(sources) };
    let Diff { mut rewrites, hunks, mut refusals, .. } = Diff::between(old.root(), new.root(), setting);
    rewrites.extend(imports::rewrite(&old, &new));
    let mut objections = Vec::from_iter(refusal_by_readers(setting));
    objections.extend(whole_file::too_new_layout(setting));
    objections.extend(whole_file::page_that_loads_it(setting).filter(|_| !rewrites.is_empty()));
    match whole_file::changed_types(setting) {
        Some(Ok(rewrite)) => rewrites.push(rewrite),
        Some(Err(why)) => objections.push(why),
        None => {}
    }
    // A change with other parts is held for those, which tells its author more.
    objections.extend(whole_file::loads_differently(setting).filter(|_| hunks.is_empty()));
    refusals.extend(objections.into_iter().map(|description| Remark { line: 1, description }));
    Ok(Difference {
        rewrites,
        refusals,
        removed: mutants::of_removed(file.path, &hunks),
        added: mutants::of_added(file.path, &hunks),
        comparisons: Vec::new(),
        hazards: Vec::from_iter(unproven(&hunks)),
        slips: Vec::from_iter(slips::find(&hunks)),
        changed_assertion: changed_assertion(&hunks),
        dropped_names: diff::dropped_names(&hunks),
        has_other_parts: !hunks.is_empty(),
    })
}

/// Mutants show that the tests are sensitive, and not that two versions agree. So a change of no known form is held.
fn unproven(hunks: &[Hunk]) -> Option<Remark> {
    let hunk = hunks.first()?;
    let node = hunk.new.first().or(hunk.old.first())?;
    let description = format!(
        "the change at {node} is not known to be safe, and no test can show that it does the same for every value"
    );
    Some(Remark { line: node.line(), description })
}

/// The line of an assertion that the hunks touch and do not keep. An inline snapshot is part of one.
fn changed_assertion(hunks: &[Hunk]) -> Option<u32> {
    let asserts = |node: &Node| {
        let Some(callee) = node.field("function") else { return false };
        let chain =
            std::iter::successors(Some(callee), |link| link.field("object").or(link.field("function")));
        let mut names = chain.map(|link| link.field("property").unwrap_or(link).text());
        names.any(|name| name.starts_with("assert") || name.starts_with("expect") || name == "should")
    };
    hunks.iter().find_map(|hunk| {
        let kept = diff::shapes_in(&hunk.new);
        let mut touched = hunk.old.iter().flat_map(|node| node.ancestors().chain(node.walk()));
        touched.find(|node| asserts(node) && !kept.contains(&node.shape())).map(|node| node.line())
    })
}
