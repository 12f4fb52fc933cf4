//! The evidence for new tests: they leave the old ones alone, check something, are stable, and notice more.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::base::text;
use crate::pipeline::gate::{Case, GateReport, could_not_run, mutation, outcome, passed};
use crate::toolchain::{Reach, TestRequest, TestRun};
use crate::work::{CheckResult, FileChange, Placement, Subject, UncoveredCode, Verdict};
use crate::workspace::trials::{Contest, MutatedVersion, NewTests};

const COVERAGE: &str = "coverage";
const OLD_TESTS: &str = "old-tests";

/// New tests may join an old file. Nothing that they bring may reach the tests that it has.
fn old_tests(case: &Case, tests: NewTests) -> CheckResult {
    let others = case.change.files.iter().filter(|file| file.path != tests.path && !is_manifest(case, file));
    let mut faults: Vec<String> = others.map(|file| format!("{} is a second test file", file.path)).collect();
    let disturbances = tests.disturbances(text_of(case, tests));
    faults.extend(disturbances.iter().map(|(line, why)| format!("{}:{line}: {why}", tests.path)));
    outcome(OLD_TESTS, Verdict::Reject, faults, "no existing test is changed, nor anything that one uses")
}

/// Whether the finding lets this file change, other than by new lines of tests.
pub fn is_placed(case: &Case, file: &FileChange) -> bool {
    let home = uncovered(case).and_then(|uncovered| uncovered.placement.home.as_ref());
    is_manifest(case, file) || home == Some(&file.path) && file.after.is_some()
}

/// Whether it is exactly the edit that declares the test runner.
fn is_manifest(case: &Case, file: &FileChange) -> bool {
    let manifest = uncovered(case).and_then(|uncovered| uncovered.placement.manifest.as_ref());
    manifest.is_some_and(|(path, text)| *path == file.path && file.after.as_ref() == Some(text))
}

fn uncovered<'a>(case: &Case<'a>) -> Option<&'a UncoveredCode> {
    if let Subject::Untested(uncovered) = &case.finding()?.subject { Some(uncovered) } else { None }
}

/// In the file that the change has put the tests in.
fn placement(case: &Case, uncovered: &UncoveredCode) -> Result<Placement> {
    let file = case.change.files.iter().find(|file| !is_manifest(case, file));
    let path = file.map_or(&uncovered.placement.path, |file| &file.path);
    uncovered.placement.moved_to(path, case.workspace, &case.baseline.run)
}

pub fn after_tests(case: &Case, run: &TestRun, report: &mut GateReport) -> Result<()> {
    let (Some(uncovered), Some(before), Some(after)) =
        (uncovered(case), case.baseline.coverage(), &run.coverage)
    else {
        report.add(could_not_run(COVERAGE, "there is no coverage to compare"));
        return Ok(());
    };
    let placement = placement(case, uncovered)?;
    let tests = NewTests::at(case.workspace, &placement)?.whole_file();
    let ids = tests.ids(text_of(case, tests), run);
    report.add_all([old_tests(case, tests), soundness(case, tests, &ids)?]);
    if report.verdict() == Verdict::Reject {
        return Ok(());
    }
    if let Some(check) = with_the_fix(case, tests, uncovered, &ids)? {
        report.is_final |= uncovered.goes_with_the_fix && check.verdict == Verdict::Reject;
        report.add(check);
        report.does_not_apply(COVERAGE);
        return Ok(());
    }
    let unrun =
        uncovered.lines.iter().copied().filter(|&line| before.reach(&uncovered.module, line) == Reach::Never);
    let gained: BTreeSet<u32> =
        unrun.clone().filter(|&line| after.reach(&uncovered.module, line) == Reach::InTests).collect();
    if gained.is_empty() {
        let missed = text::ranges(&unrun.collect());
        let detail = format!(
            "the new tests run no further line of {}; these lines are still missed: {missed}",
            uncovered.module
        );
        report.add(CheckResult::new(COVERAGE, Verdict::Reject, detail));
        return Ok(());
    }
    let [from, to] =
        [before, after].map(|coverage| coverage.percent([uncovered.module.as_str()]).unwrap_or_default());
    report.coverage_gain = Some([from, to]);
    report.add(passed(COVERAGE, format!("{} went from {from}% to {to}%", uncovered.module)));
    report.add_trial(reject_if_weak(mutation::of_lines(case, run, &uncovered.module, &gained, &ids)?));
    Ok(())
}

/// A draft waits for better tests. A change that brings its own tests should try again instead.
pub fn reject_if_weak(mut trial: mutation::Trial) -> mutation::Trial {
    if trial.check.verdict < Verdict::Merge && !trial.survivors.is_empty() {
        trial.check.verdict = Verdict::Reject;
    }
    trial
}

pub fn text_of<'a>(case: &Case<'a>, tests: NewTests) -> &'a str {
    case.change.file(tests.path).and_then(|file| file.after.as_deref()).unwrap_or_default()
}

/// Each new test asserts something, and passes in any order and surroundings.
pub fn soundness(case: &Case, tests: NewTests, ids: &[String]) -> Result<CheckResult> {
    let text = text_of(case, tests);
    let idle = tests.written(text).into_iter().filter(|test| !test.asserts);
    let mut faults: Vec<String> = idle.map(|test| format!("{} asserts nothing", test.name)).collect();
    faults.extend(
        tests.machine_paths(text).iter().map(|line| format!("line {line} holds a path of this machine")),
    );
    faults.extend(ids.is_empty().then(|| format!("no test of {} ran", tests.path)));
    if faults.is_empty() {
        let unsteady = tests.steadiness(case.change, ids)?.unsteady;
        faults.extend(unsteady.iter().map(|(id, why)| format!("{id} does not always pass: {why}")));
    }
    if faults.is_empty() {
        let fault = tests.fault_when_started_plainly(case.change, ids)?;
        faults.extend(fault.map(|fault| format!("{} {fault}", tests.path)));
    }
    let fine = format!(
        "{} passed in both orders, and with another {}",
        text::count(ids.len(), "new test"),
        tests.kit.what_varies()
    );
    Ok(outcome("stable", Verdict::Reject, faults, fine))
}

/// Tests for a fix that waits must pass with it. They need no new line if they catch a mutant that held it back.
fn with_the_fix(
    case: &Case,
    tests: NewTests,
    uncovered: &UncoveredCode,
    new: &[String],
) -> Result<Option<CheckResult>> {
    let Some(fixed) = &uncovered.fixed else { return Ok(None) };
    let text = text_of(case, tests);
    let run = tests.run(&tests.tree_with(text, &uncovered.module, fixed)?, TestRequest::default())?;
    if let Some((id, why)) = new.iter().find_map(|id| Some((id, tests.fault(&run, id)?))) {
        return Ok(Some(CheckResult::new(
            "stable",
            Verdict::Reject,
            format!("{id} fails with the fix: {why}"),
        )));
    }
    let contest = Contest {
        tests,
        text,
        module: &uncovered.module,
        known: &uncovered.known_tests(&case.baseline.run),
        new,
    };
    let survivors = contest.survivors(&MutatedVersion::fix(tests, uncovered)?, |found| {
        found.iter().any(|survivor| survivor.caught_by.is_some())
    })?;
    let caught = survivors.iter().find(|survivor| survivor.caught_by.is_some());
    Ok(caught.map(|survivor| {
        passed(mutation::NAME, format!("the new tests notice what the old ones missed: {}", survivor.name))
    }))
}
