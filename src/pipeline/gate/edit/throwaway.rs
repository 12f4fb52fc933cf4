//! Generated inputs stand in for the tests that a changed function lacks.
//!
//! They replace only the tests. The source must still show that the change is known safe, or that it does the same
//! for every input. So a fault is held before anything is run.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{compiles, covered, proven_edit};
use crate::base::failure::Failure;
use crate::base::text;
use crate::pipeline::gate::code::{self, File};
use crate::pipeline::gate::{Case, GateReport, could_not_run, mutation, outcome, passed};
use crate::toolchain::throwaway::{ThrowawayResult, ThrowawayTest, ThrowawayTests};
use crate::toolchain::{Coverage, Reach};
use crate::work::{CheckResult, THROWAWAY_CHECK, Verdict};

/// Says nothing of a change that the tests run, or that cannot have throwaway tests.
pub fn before_tests(case: &Case, files: &[File], report: &mut GateReport) -> Result<()> {
    let Some(language) = &case.workspace.toolchain.language else { return Ok(()) };
    let Some(throwaway) = language.throwaway_tests() else { return Ok(()) };
    let coverage = case.baseline.coverage();
    let is_all_code = files.len() == case.change.files.len();
    let may_serve = |file: &File| {
        file.difference.is_proven_but_for_tests()
            && !case.is_test(file.revision.path)
            && !has_unloaded_insertion(file, coverage)
    };
    if case.policy.require_tests
        || report.verdict() < Verdict::Merge
        || !is_all_code
        || !files.iter().all(may_serve)
    {
        return Ok(());
    }
    let unrun: Vec<String> = files.iter().filter_map(|file| first_unrun_line(file, coverage)).collect();
    if unrun.is_empty() {
        return Ok(());
    }
    let Some(tests) = plan(case, files, throwaway)? else { return Ok(()) };

    let check = run(&tests, throwaway)?;
    if check.verdict == Verdict::Merge {
        let has_rewrites = files.iter().any(|file| !file.difference.rewrites.is_empty());
        report.add_all(has_rewrites.then(|| proven_edit::known_safe(files)));
        report.add_all([check, compiles::with_the_same_names(case)?]);
    } else {
        report.add_all([covered::result(unrun), check]);
        report.is_settled = true;
    }
    Ok(())
}

/// A new import or docstring lies on no old line, and only loading the file tries it.
fn has_unloaded_insertion(File { revision, difference }: &File, coverage: Option<&Coverage>) -> bool {
    let is_loaded = coverage.is_some_and(|coverage| covered::is_loaded(coverage, revision.path));
    !is_loaded && difference.rewrites.iter().any(|rewrite| !rewrite.is_exact && rewrite.statements.is_empty())
}

fn is_unrun(path: &str, line: u32, coverage: Option<&Coverage>) -> bool {
    coverage.is_none_or(|coverage| {
        !covered::is_loaded(coverage, path) || coverage.reach(path, line) == Reach::Never
    })
}

/// The old lines of known-safe rewrites that need a test and have none.
fn unrun_rewrites(File { revision, difference }: &File, coverage: Option<&Coverage>) -> BTreeSet<u32> {
    difference.lines_of_inexact_rewrites().filter(|line| is_unrun(revision.path, *line, coverage)).collect()
}

fn first_unrun_line(file: &File, coverage: Option<&Coverage>) -> Option<String> {
    let path = file.revision.path;
    let removed = file.difference.removed.points.iter().map(|point| point.statement);
    let unrun = removed.filter(|line| is_unrun(path, *line, coverage)).chain(unrun_rewrites(file, coverage));
    Some(format!("no test runs {path}:{}", unrun.min()?))
}

/// `None` unless every part of the change that needs a test gets one.
fn plan(case: &Case, files: &[File], throwaway: &dyn ThrowawayTests) -> Result<Option<Vec<ThrowawayTest>>> {
    let planned = code::each_file(case, |_, revision, sources| {
        let file = files.iter().find(|file| file.revision.path == revision.path);
        let rewritten = file.map(|file| unrun_rewrites(file, case.baseline.coverage())).unwrap_or_default();
        Ok(throwaway.plan(revision, sources, &rewritten))
    })?;
    let Ok(planned) = planned else { return Ok(None) };
    let mut tests = Vec::new();
    for (revision, of_file) in planned {
        match of_file {
            Ok(of_file) => tests.extend(of_file),
            Err(why) => {
                tracing::debug!("{} gets no throwaway test: {why}", revision.path);
                return Ok(None);
            }
        }
    }
    Ok(Some(tests).filter(|tests| !tests.is_empty()))
}

fn run(tests: &[ThrowawayTest], throwaway: &dyn ThrowawayTests) -> Result<CheckResult> {
    let draft = |why: String| Ok(outcome(THROWAWAY_CHECK, Verdict::Draft, [why], ""));
    let (mut all_inputs, mut all_mutants) = (0, 0);
    for test in tests {
        let (name, count) = (&test.name, test.mutant_count());
        if count > mutation::MOST_MUTANTS {
            return draft(format!(
                "`{name}` needs {count} planted faults to prove, and at most {} are tried",
                mutation::MOST_MUTANTS
            ));
        }
        let result = match throwaway.run(test) {
            Err(error) if error.is_transient() => return Err(error),
            Err(error) => ThrowawayResult::Failed(format!("{error:#}")),
            Ok(result) => result,
        };
        match result {
            ThrowawayResult::Alike { mutants: 0, .. } if count > 0 => {
                return draft(format!(
                    "no fault can be planted in `{name}`, so nothing shows that the generated inputs would notice one"
                ));
            }
            ThrowawayResult::Alike { inputs, mutants } => {
                all_inputs += inputs;
                all_mutants += mutants;
            }
            // The input may be one that no caller passes, so this is no proof of harm.
            ThrowawayResult::Differs(how) => return draft(text::one_line(&how, 400)),
            ThrowawayResult::Unreached(code) => return draft(format!("no generated input reaches {code}")),
            ThrowawayResult::Survivor(mutant) => {
                return draft(format!("no generated input notices {mutant}"));
            }
            ThrowawayResult::Failed(why) => {
                return Ok(could_not_run(
                    THROWAWAY_CHECK,
                    &text::one_line(&format!("for `{name}`, {why}"), 300),
                ));
            }
        }
    }
    let (inputs, mutants) = (text::count(all_inputs, "generated input"), text::count(all_mutants, "mutant"));
    let detail = format!(
        "the old and the new code agree on {inputs}, which reach all the changed code and catch its {mutants}"
    );
    Ok(passed(THROWAWAY_CHECK, detail))
}
