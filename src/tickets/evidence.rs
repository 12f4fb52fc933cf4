//! A ticket's evidence: the tests that its category requires, a sample of mutants, and the category's trust.

use std::collections::BTreeSet;

use anyhow::Result;

use super::trust::Standing;
use super::{Brief, review};
use crate::base::text;
use crate::pipeline::gate::{
    Case, GateReport, SourceChecks, could_not_run, lines, mutation, outcome, passed,
};
use crate::toolchain::{RunEnding, TestRequest, TestRun};
use crate::work::{CheckResult, FileChange, Verdict};

const REPRODUCTION: &str = "reproduction";

pub struct TicketChecks {
    pub trust: Vec<Standing>,
    /// `None` for a change that the crew did not make in this run.
    pub brief: Option<Brief>,
}

impl SourceChecks for TicketChecks {
    fn after_tests(&self, case: &Case, run: &TestRun, report: &mut GateReport) -> Result<()> {
        check(case, self, run, report)
    }

    fn review(&self, case: &Case, report: &mut GateReport) -> Result<()> {
        review::check(case, self.brief.as_ref(), report)
    }
}

fn check(case: &Case, ticket: &TicketChecks, run: &TestRun, report: &mut GateReport) -> Result<()> {
    let Some(brief) = &ticket.brief else {
        report.add(CheckResult::new("plan", Verdict::Reject, "the change comes with no ticket or no plan"));
        return Ok(());
    };
    let category = brief.plan.category;
    report.add(match ticket.trust.iter().find(|standing| standing.category == category) {
        Some(standing) => {
            CheckResult::new("trust", standing.level, format!("{category}: {}", standing.reason))
        }
        None => {
            CheckResult::new("trust", Verdict::Reject, format!("{category} is not a category of tickets"))
        }
    });
    report.add(old_tests(case));
    if case.policy.requires_repro_test(category) {
        report.add(reproduction(case, run)?);
    } else {
        report.does_not_apply(REPRODUCTION);
    }
    if report.verdict() > Verdict::Reject {
        mutants(case, run, report)?;
    }
    Ok(())
}

fn mutants(case: &Case, run: &TestRun, report: &mut GateReport) -> Result<()> {
    let syntax = case.workspace.toolchain.syntax();
    let source = case.change.paths().filter(|path| !is_prose(path) && !case.is_test(path));
    let (readable, other): (Vec<_>, Vec<_>) =
        source.partition(|path| syntax.is_some_and(|syntax| syntax.reads(path)));
    if !readable.is_empty() {
        report.add_trial(mutation::sampled(case, run)?);
    }
    if !other.is_empty() {
        let why = format!("greenkeep cannot plant faults in {} to check the tests", text::list(other, 3));
        report.add(could_not_run(mutation::NAME, &why));
    } else if readable.is_empty() {
        report.add(passed(mutation::NAME, "only documentation or tests change"));
    }
    Ok(())
}

fn is_prose(path: &str) -> bool {
    [".md", ".rst", ".adoc"].iter().any(|ending| path.ends_with(ending))
}

/// A test may have pinned the bug, so rewriting one is allowed. But then the suite proves less.
fn old_tests(case: &Case) -> CheckResult {
    let doubts = case.change.files.iter().filter_map(|file| {
        if case.workspace.toolchain.tests.as_ref().is_some_and(|tests| tests.is_defined_by(&file.path)) {
            return Some(format!("{} is edited, and it decides what the test command runs", file.path));
        }
        let line = first_rewritten(file).filter(|_| case.is_test(&file.path))?;
        Some(format!("{}:{line} rewrites an existing test", file.path))
    });
    outcome("old-tests", Verdict::Draft, doubts, "no existing test is rewritten")
}

/// A new test often needs one more name in an import, or a line end after the file's last line.
fn first_rewritten(file: &FileChange) -> Option<u32> {
    let (before, after) = lines::texts(file);
    let is_import = |line: &str| ["import ", "from ", "use "].iter().any(|start| line.starts_with(start));
    let is_appended = after.strip_prefix(before).is_some_and(|rest| rest.starts_with(['\r', '\n']));
    let mut removed = lines::removed(file).into_iter().filter(|_| !is_appended);
    removed.find(|number| !before.lines().nth(*number as usize - 1).is_some_and(is_import))
}

/// Some test must fail on the old code and pass on the new, run in the same way both times.
fn reproduction(case: &Case, run: &TestRun) -> Result<CheckResult> {
    let files = case.change.files.iter().filter(|file| case.is_test(&file.path));
    let texts: Vec<(&str, &str)> =
        files.filter_map(|file| Some((file.path.as_str(), file.after.as_deref()?))).collect();
    if texts.is_empty() {
        return Ok(CheckResult::new(REPRODUCTION, Verdict::Reject, "the change adds no test"));
    }
    let files_run = run.passed().filter_map(|id| id.split("::").next());
    let only: BTreeSet<&str> = files_run.filter(|path| case.change.file(path).is_some()).collect();
    let only = (!only.is_empty()).then(|| only.into_iter().map(str::to_owned).collect());
    let request = TestRequest { only, isolated: true, ..TestRequest::default() };
    let tests_alone = case.workspace.checkout().change_from_texts(&texts, case.change.author.clone())?;
    let old = case.test(Some(&tests_alone), &request)?;
    let new = case.test(Some(case.change), &request)?;
    let proofs = text::list(old.failed().filter(|id| new.passed().any(|passed| passed == *id)), 3);
    Ok(if let RunEnding::Incomplete(why) = &new.ending {
        could_not_run(REPRODUCTION, &format!("without the network and the repository's variables, {why}"))
    } else if !proofs.is_empty() {
        let how = if run.is_opaque { "with the new tests, " } else { "" };
        passed(REPRODUCTION, format!("{how}{proofs} fails on the old code and passes on the new"))
    } else if !new.is_green() {
        could_not_run(REPRODUCTION, "the tests fail without the network and the repository's variables")
    } else {
        CheckResult::new(REPRODUCTION, Verdict::Reject, "no test fails on the old code and passes on the new")
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pipeline::gate::tests::change;

    #[test]
    fn adding_a_test_rewrites_none_and_changing_an_assertion_does() {
        let rewritten = |before, after| first_rewritten(&change(&[("test_a.py", before, after)]).files[0]);
        assert_eq!(
            rewritten("from a import b\nassert b\n", "from a import b, c\nassert b\nassert c\n"),
            None
        );
        assert_eq!(rewritten("assert b", "assert b\nassert c\n"), None);
        assert_eq!(rewritten("import a\nassert b", "import a\nassert b or True\n"), Some(2));
    }
}
