//! The evidence for an edit that should change no behaviour.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{behaviour, comments, compiles, covered, exact, frozen, imports, throwaway, unreached};
use crate::pipeline::gate::code::{self, Compared, File, remarks};
use crate::pipeline::gate::mutation::{self, Tally, Trial};
use crate::pipeline::gate::{Case, GateReport, could_not_run, outcome, passed};
use crate::toolchain::TestRun;
use crate::work::{CheckResult, Proof, Verdict};
use crate::workspace::trials::MutantRunner;

const KNOWN_SAFE: &str = "known-safe";

pub fn before_tests(case: &Case, report: &mut GateReport) -> Result<()> {
    let comments = match case.workspace.toolchain.syntax() {
        Some(syntax) => comments::check(case.change, syntax),
        None => could_not_run("comments", "greenkeep cannot analyse this project's language"),
    };
    report.add_all([comments, imports::check(case)?]);
    // Code that cannot be read is not exact, and the checks with tests say why it is held.
    if let Ok(files) = code::compare(case)? {
        exact::before_tests(case, &files, report)?;
        if !report.needs_no_test() {
            throwaway::before_tests(case, &files, report)?;
        }
        if !report.needs_no_test() && !report.is_settled {
            unreached::hold(case, &files, report);
        }
        if !report.needs_no_test() && !report.is_settled {
            report.add(compiles::check(case)?);
        }
        report.compared = Some(Compared::of(case, files));
    }
    Ok(())
}

/// The proof that the change will have if no test gets worse. `None` if it takes more to tell.
pub fn proof_from_source(case: &Case, report: &mut GateReport) -> Result<Option<Proof>> {
    if let Some(proof) = report.proof_without_tests() {
        return Ok(Some(proof));
    }
    let Ok(files) = code::recall(case, report)? else { return Ok(None) };
    if let Some(refusal) = refusal(&files) {
        report.add(refusal);
        return Ok(None);
    }
    if files.iter().any(mutation::needs_mutants) {
        return Ok(None);
    }
    let coverage = case.baseline.coverage();
    let is_covered =
        coverage.is_some_and(|coverage| covered::unrun_lines(&files, coverage, coverage).is_empty());
    Ok(is_covered.then_some(Proof::KnownSafe))
}

pub fn after_tests(case: &Case, run: &TestRun, report: &mut GateReport) -> Result<()> {
    let baseline = &case.baseline.run;
    let (files, before, after) = match (code::recall(case, report)?, &baseline.coverage, &run.coverage) {
        (Ok(files), Some(before), Some(after)) => (files, before, after),
        (files, ..) => {
            let why = files.err().unwrap_or("greenkeep cannot measure this project's coverage".into());
            report.add_all([covered::NAME, mutation::NAME].map(|name| could_not_run(name, &why)));
            return Ok(());
        }
    };
    report.add(frozen::check(case, &files, run));
    let mut unrun = covered::unrun_lines(&files, before, after);
    let unread = case.change.paths().filter(|path| files.iter().all(|file| file.revision.path != *path));
    unrun.extend(unread.map(|path| format!("{path} is a file whose coverage greenkeep cannot measure")));
    let is_held = !unrun.is_empty() || report.verdict() < case.kind.rules().best;
    if let Some(refusal) = refusal(&files) {
        // More tests would not help, so no line and no mutant is named for them to aim at.
        report.add(refusal);
    } else if !files.iter().any(mutation::needs_mutants) {
        report.add_all([covered::result(unrun), known_safe(&files)]);
        report.set_proof(Proof::KnownSafe);
        report.does_not_apply(behaviour::NAME);
        report.does_not_apply(mutation::NAME);
    } else if is_held {
        // Mutants take time, and could not raise the verdict.
        report.add_all((!unrun.is_empty()).then(|| covered::result(unrun)));
    } else {
        by_mutants(case, run, &files, report)?;
    }
    Ok(())
}

/// For rewrites of a known shape whose preconditions fail.
pub fn refusal(files: &[File]) -> Option<CheckResult> {
    let refusals = remarks(files, |difference| &difference.refusals);
    (!refusals.is_empty()).then(|| outcome(KNOWN_SAFE, Verdict::Draft, refusals, ""))
}

pub fn known_safe(files: &[File]) -> CheckResult {
    passed(KNOWN_SAFE, describe_rewrites(files))
}

pub fn describe_rewrites(files: &[File]) -> String {
    let rewrites = files.iter().flat_map(|file| &file.difference.rewrites);
    let reasons: BTreeSet<String> =
        rewrites.map(|rewrite| format!("{} ({})", rewrite.name, rewrite.reason)).collect();
    if reasons.is_empty() {
        return "only layout and comments change".to_owned();
    }
    Vec::from_iter(reasons).join(", ")
}

/// Both sides are tried: tests that pin down the new code may never have reached what the old one did.
fn by_mutants(case: &Case, run: &TestRun, files: &[File], report: &mut GateReport) -> Result<()> {
    const OLD: &str = "the old ";
    let (added, removed) = (mutation::added(files), mutation::removed(files));
    if let Some(refusal) = mutation::too_many(added.iter().chain(&removed)) {
        report.add(refusal);
        return Ok(());
    }
    let runner = |tree, run| MutantRunner::new(case.workspace, tree, run).map_err(anyhow::Error::msg);
    let (mut new, mut old) = (runner(Some(case.change), run)?, runner(None, &case.baseline.run)?);
    let mut unrun = covered::unrun_points(&new.probe(&added)?, "");
    if unrun.is_empty() {
        if let Some(trial) = slips(files) {
            report.add_trial(trial);
            return Ok(());
        }
        unrun = covered::unrun_points(&old.probe(&removed)?, OLD);
    }
    let has_run = unrun.is_empty();
    report.add(covered::result(unrun));
    if has_run {
        match behaviour::check(&new, files)? {
            Some(check) => report.add(check),
            None => report.does_not_apply(behaviour::NAME),
        }
    }
    if report.verdict() == case.kind.rules().best {
        let mut tally = Tally::default();
        tally.until_survivor(&mut new, &added, "")?;
        tally.until_survivor(&mut old, &removed, OLD)?;
        report.add_trial(tally.all_must_be_caught());
        if files.iter().any(|file| !file.difference.rewrites.is_empty()) {
            report.add(known_safe(files));
        } else {
            report.does_not_apply(KNOWN_SAFE);
        }
    }
    Ok(())
}

fn slips(files: &[File]) -> Option<Trial> {
    let survivors = remarks(files, |difference| &difference.slips);
    let detail =
        format!("{}, which is not known to be safe, and the tests pass either way", survivors.first()?);
    Some(Trial { check: CheckResult::new(mutation::NAME, Verdict::Draft, detail), survivors })
}
