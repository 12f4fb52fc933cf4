//! Marks the findings that can be worked with no test: the linter's fix is exact, or throwaway tests can stand in.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::pipeline::context::Context;
use crate::toolchain::syntax::{Revision, Sources};
use crate::toolchain::{Coverage, Language, Reach};
use crate::work::{Diagnostic, Finding};

/// A first look, with one index of the base commit for all the fixes. The gate decides on the real change.
pub fn mark(context: &Context, findings: &mut [Finding]) -> Result<()> {
    let language = context.workspace.toolchain.language.as_deref();
    let Some(language) = language.filter(|_| !context.policy.require_tests) else { return Ok(()) };
    let checkout = context.workspace.checkout();
    let paths = Vec::from_iter(checkout.files()?.iter().cloned());
    let read = |path: &str| checkout.read_lossy(path).ok().flatten();
    let sources = Sources::new(&paths, &read);
    // By file, since parsing it is most of the work.
    let mut for_a_model = BTreeMap::<String, Vec<(u32, &mut Finding)>>::new();
    for finding in findings {
        let Some(diagnostic) = finding.diagnostic() else { continue };
        let path = diagnostic.path.as_str();
        // What the tests run is workable anyway.
        if context.baseline.coverage().is_some_and(|coverage| is_run(diagnostic, coverage)) {
            continue;
        }
        let Some(before) = read(path) else { continue };
        let may_get_throwaway_tests = !context.baseline.is_test(path);
        if let Some(after) = diagnostic.fixed(&before) {
            let revision = Revision { path, before: &before, after: &after };
            finding.needs_no_test =
                tool_fix_needs_no_test(language, &revision, &sources, may_get_throwaway_tests);
        } else if may_get_throwaway_tests {
            for_a_model.entry(path.to_owned()).or_default().push((diagnostic.line, finding));
        }
    }
    for (path, findings) in for_a_model {
        mark_known_inputs(language, &path, &read(&path).unwrap_or_default(), findings);
    }
    Ok(())
}

/// Tests load a function's header without calling the function, and a model that mends it must touch the body.
fn is_run(Diagnostic { path, line, fix, .. }: &Diagnostic, coverage: &Coverage) -> bool {
    let body = coverage.line_after_header(path, *line).filter(|_| fix.is_none());
    coverage.reach(path, body.unwrap_or(*line)) > Reach::Never
}

fn tool_fix_needs_no_test(
    language: &dyn Language,
    revision: &Revision,
    sources: &Sources,
    may_get_throwaway_tests: bool,
) -> bool {
    let Ok(difference) = language.syntax().compare(revision, sources) else { return false };
    if difference.is_exact() {
        return true;
    }
    let rewritten = difference.lines_of_inexact_rewrites().collect();
    may_get_throwaway_tests
        && difference.is_proven_but_for_tests()
        && language.throwaway_tests().is_some_and(|throwaway| {
            throwaway.plan(revision, sources, &rewritten).is_ok_and(|tests| !tests.is_empty())
        })
}

/// A model's fix costs money, so none is asked for where the inputs could only be guessed.
fn mark_known_inputs(language: &dyn Language, path: &str, source: &str, findings: Vec<(u32, &mut Finding)>) {
    let Some(tests) = language.throwaway_tests() else { return };
    let lines = Vec::from_iter(findings.iter().map(|(line, _)| *line));
    let parameters = tests.parameters_at(path, source, &lines);
    for (line, finding) in findings {
        finding.needs_no_test = parameters.get(&line).is_some_and(|all| {
            all.iter().all(|parameter| !parameter.types.is_empty() || !parameter.examples.is_empty())
        });
    }
}
