//! A ticket's evidence: the tests that its category requires, a sample of mutants, and the category's trust.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{Case, Ruling, could_not_run, lines, mutation, outcome, passed};
use crate::text;
use crate::toolchain::{TestRequest, TestRun};
use crate::work::{CheckResult, Subject, Verdict};

const REPRODUCTION: &str = "reproduction";

pub fn check(case: &Case, run: &TestRun, ruling: &mut Ruling) -> Result<()> {
    let (Some(brief), Some(Subject::Ticket(assignment))) =
        (&case.change.pitch.brief, case.finding.map(|it| &it.subject))
    else {
        ruling.add_all([CheckResult::new(
            "plan",
            Verdict::Reject,
            "the change comes with no ticket or no plan",
        )]);
        return Ok(());
    };
    let category = brief.plan.category;
    ruling.add_all([match assignment.trust.iter().find(|standing| standing.category == category) {
        Some(standing) => {
            CheckResult::new("trust", standing.level, format!("{category}: {}", standing.reason))
        }
        None => CheckResult::new("trust", Verdict::Reject, format!("{category} is no category of tickets")),
    }]);
    ruling.add_all([old_tests(case)]);
    if case.policy.requires_repro_test(category) {
        ruling.add_all([reproduction(case, run)?]);
    }
    if ruling.judgement.verdict() > Verdict::Reject {
        ruling.add_trial(match case.change.paths().all(is_prose) {
            true => passed(mutation::NAME, "only documentation changes").into(),
            false => mutation::sampled(case, run)?,
        });
    }
    Ok(())
}

fn is_prose(path: &str) -> bool {
    [".md", ".rst", ".adoc"].iter().any(|ending| path.ends_with(ending))
}

/// A test may have pinned the bug, so rewriting one is allowed. But then the suite proves less.
fn old_tests(case: &Case) -> CheckResult {
    let doubts = case.change.files.iter().filter_map(|file| {
        if case.workspace.toolchain.defines_commands(&file.path) {
            return Some(format!("{} is edited, and it says what the test command does", file.path));
        }
        let (before, _) = lines::texts(file);
        let is_import = |line: &u32| before.lines().nth(*line as usize - 1).is_some_and(is_import);
        let rewritten = lines::removed(file).into_iter().find(|line| !is_import(line))?;
        case.is_test(&file.path).then(|| format!("{}:{rewritten} rewrites an existing test", file.path))
    });
    outcome("old-tests", Verdict::Draft, doubts, "no existing test is rewritten")
}

/// A new test often needs one more name on such a line.
fn is_import(line: &str) -> bool {
    ["import ", "from ", "use "].iter().any(|start| line.starts_with(start))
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
    let (old, new) = (case.test(Some(&tests_alone), &request)?, case.test(Some(case.change), &request)?);
    let proofs = text::list(old.failed().filter(|id| new.passed().any(|passed| passed == *id)), 3);
    Ok(if !proofs.is_empty() {
        let how = if run.is_opaque { "with the new tests, " } else { "" };
        passed(REPRODUCTION, format!("{how}{proofs} fails on the old code and passes on the new"))
    } else if !new.is_green() {
        could_not_run(REPRODUCTION, "the tests fail without the network and the repository's variables")
    } else {
        CheckResult::new(REPRODUCTION, Verdict::Reject, "no test fails on the old code and passes on the new")
    })
}
