//! Calls, stage by stage, the checks that the table of kinds names as a change's evidence and review.

use anyhow::Result;

use super::bump::{exercised, lock};
use super::edit::{compiles, exact, proven_edit, tests_first};
use super::every_change::{review, suite};
use super::judge::Stage;
use super::new_tests::{reproduction, stronger_tests};
use super::{Case, GateReport, blocker, ready_package};
use crate::work::{Author, CheckResult, Evidence, Review, Verdict};

pub fn run(stage: Stage, case: &Case, report: &mut GateReport) -> Result<()> {
    match stage {
        Stage::Rules => Ok(()),
        Stage::BeforeTests => before_tests(case, report),
        Stage::WithTests => with_tests(case, report),
        Stage::Review => reviews(case, report),
    }
}

/// The evidence that needs no run of the changed tree.
fn before_tests(case: &Case, report: &mut GateReport) -> Result<()> {
    for evidence in case.kind.rules().evidence {
        match evidence {
            Evidence::ProvenEdit => proven_edit::before_tests(case, report)?,
            Evidence::LockComparison => lock::check(case, report)?,
            Evidence::Reproduction => {
                report.add(compiles::check(case)?);
                report.add_all(reproduction::before_tests(case)?);
            }
            Evidence::StrongerTests => report.add(compiles::check(case)?),
            Evidence::ReadyPackage => report.add_all(ready_package::before_tests(case)?),
            Evidence::CategoryTests | Evidence::AgentReport => {}
        }
    }
    if let Some(why_not) = blocker::of_baseline(case.baseline, case.kind).filter(|_| !report.needs_no_test())
    {
        report.add(CheckResult::new("baseline", Verdict::Draft, why_not.to_string()));
        // With no test that passes, a run could show nothing.
        report.is_settled |= case.baseline.run.passed().next().is_none();
    }
    if let Some(checks) = case.source_checks {
        checks.before_tests(case, report)?;
    }
    // A run cannot prove it, but may still show that it breaks something.
    if case.change.pull_text.is_revision && case.baseline.run.passed().next().is_some() {
        report.is_settled = false;
    }
    Ok(())
}

fn with_tests(case: &Case, report: &mut GateReport) -> Result<()> {
    fn tests(case: &Case, report: &mut GateReport) -> Result<()> {
        suite::check(case, report)?;
        if report.verdict() == Verdict::Reject { Ok(()) } else { after_tests(case, report) }
    }
    if report.needs_no_test() {
        return exact::with_tests(case, report);
    }
    if case.kind.rules().evidence.contains(&Evidence::LockComparison) {
        return exercised::with_the_moved_packages(case, report, tests);
    }
    tests(case, report)
}

/// The evidence that builds on a suite in which nothing broke. Each kind of it finds the change applied.
fn after_tests(case: &Case, report: &mut GateReport) -> Result<()> {
    let Some(run) = report.suite.take() else { return Ok(()) };
    for evidence in case.kind.rules().evidence {
        case.workspace.apply(case.change)?;
        match evidence {
            Evidence::ProvenEdit => {
                proven_edit::after_tests(case, &run, report)?;
                tests_first::name_proof(case, report)?;
            }
            Evidence::LockComparison => exercised::check(case, &run, report)?,
            Evidence::StrongerTests => stronger_tests::after_tests(case, &run, report)?,
            Evidence::Reproduction => reproduction::after_tests(case, &run, report)?,
            Evidence::ReadyPackage => {}
            Evidence::CategoryTests | Evidence::AgentReport => {
                if let Some(checks) = case.source_checks {
                    checks.after_tests(case, &run, report)?;
                }
            }
        }
    }
    // An isolated run may cover other lines than the usual one.
    report.suite = case.generated_tests().is_empty().then_some(run);
    Ok(())
}

/// Leaves the change applied in the work tree.
fn reviews(case: &Case, report: &mut GateReport) -> Result<()> {
    case.workspace.apply(case.change)?;
    match case.kind.rules().review {
        Review::Never => {}
        Review::IfModelWritten if !matches!(case.change.author, Author::Model { .. }) => {
            report.does_not_apply(review::NAME);
        }
        Review::IfModelWritten | Review::Always => {
            // Only a revision brings a model's edit into a batch, whose findings are all alike.
            let findings = case.findings.get(..1).unwrap_or_default();
            report.add_all(review::check(&Case { findings, ..*case }, report)?);
        }
        Review::Crew => {
            if let Some(checks) = case.source_checks {
                checks.review(case, report)?;
            }
        }
    }
    Ok(())
}
