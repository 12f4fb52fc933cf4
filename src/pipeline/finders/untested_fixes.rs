//! Marks the findings that can be worked with no test: the linter's fix is exact, or throwaway tests can stand in.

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
    for finding in findings {
        let Some(diagnostic) = finding.diagnostic() else { continue };
        let path = diagnostic.path.as_str();
        // What the tests run is workable anyway.
        if context.baseline.coverage().is_some_and(|coverage| is_run(diagnostic, coverage)) {
            continue;
        }
        let Some(before) = read(path) else { continue };
        let may_get_throwaway_tests = !context.baseline.is_test(path);
        finding.needs_no_test = match diagnostic.fixed(&before) {
            Some(after) => {
                let revision = Revision { path, before: &before, after: &after };
                tool_fix_needs_no_test(language, &revision, &sources, may_get_throwaway_tests)
            }
            None => may_get_throwaway_tests && has_known_inputs(language, diagnostic, &before),
        };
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
fn has_known_inputs(language: &dyn Language, diagnostic: &Diagnostic, source: &str) -> bool {
    let parameters = language
        .throwaway_tests()
        .and_then(|tests| tests.parameters_at(&diagnostic.path, source, diagnostic.line));
    parameters.is_some_and(|all| {
        all.iter().all(|parameter| !parameter.types.is_empty() || !parameter.examples.is_empty())
    })
}
