//! The tests that fail before any change prove nothing, but one that fails in a new way shows that something changed.

use std::time::Duration;

use anyhow::Result;

use crate::base::text;
use crate::pipeline::gate::checks::Check;
use crate::pipeline::gate::judge::Stage;
use crate::pipeline::gate::{Case, GateReport, outcome};
use crate::toolchain::{RunEnding, TestRequest, TestRun, TestStatus};
use crate::work::Verdict;

const NAME: &str = "set-aside";

pub const CHECK: Check = Check { name: NAME, stage: Stage::WithTests, run: check };

pub fn check(case: &Case, report: &mut GateReport) -> Result<()> {
    let set_aside = &case.baseline.set_aside;
    if set_aside.is_empty() || !case.may_go_somewhere(report) {
        report.does_not_apply(NAME);
        return Ok(());
    }
    let request = TestRequest {
        only: Some(set_aside.tests().map(str::to_owned).collect()),
        with_set_aside: true,
        timeout: Some(set_aside.failures.elapsed * 3 + Duration::from_secs(30)),
        isolated: !case.generated_tests().is_empty(),
        ..TestRequest::default()
    };
    let changed = case.test(Some(case.change), &request)?;
    let mut worse = new_failures(&changed, &set_aside.failures, &set_aside.failures);
    if !worse.is_empty() {
        // They may fail otherwise when they run by themselves, or name a time or a path.
        worse = new_failures(&changed, &case.test(None, &request)?, &case.test(None, &request)?);
    }
    let fine = format!(
        "these tests already failed, so they prove nothing, and the change makes them no worse: {}",
        text::list(set_aside.tests(), 3)
    );
    report.add(outcome(NAME, Verdict::Draft, worse, fine));
    Ok(())
}

/// How the changed tree's run differs from two without the change. Where those two disagree on an error's
/// words, only its type counts.
fn new_failures(changed: &TestRun, first: &TestRun, second: &TestRun) -> Vec<String> {
    let mut worse = Vec::new();
    for id in changed.failed() {
        let now = error_of(changed, id).unwrap_or_default();
        let before = [error_of(first, id), error_of(second, id)];
        let is_same = match before {
            [Some(one), Some(other)] if one == other => now == one,
            _ => before.into_iter().flatten().any(|error| type_of(error) == type_of(now)),
        };
        if !is_same {
            worse.push(format!("{id} fails in a new way: {now}"));
        }
    }
    if changed.ending != RunEnding::Finished
        && [first, second].iter().any(|run| run.ending == RunEnding::Finished)
    {
        worse.push("the tests that are set aside no longer run to the end".to_owned());
    }
    worse
}

fn error_of<'a>(run: &'a TestRun, id: &str) -> Option<&'a str> {
    let failure = run.tests.get(id).filter(|test| test.status == TestStatus::Failed)?;
    Some(failure.message.as_deref().unwrap_or_default())
}

/// `KeyError`, or `assert`.
fn type_of(error: &str) -> &str {
    error.split([':', ' ']).next().unwrap_or(error)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::toolchain::TestResult;

    /// One test, which passes if there is no error.
    fn run(error: &str) -> TestRun {
        let status = if error.is_empty() { TestStatus::Passed } else { TestStatus::Failed };
        let result = TestResult { status, seconds: 0.0, fixtures: None, message: Some(error.to_owned()) };
        TestRun { tests: [("t".to_owned(), result)].into(), ..TestRun::default() }
    }

    fn is_worse(changed: &str, first: &str, second: &str) -> bool {
        !new_failures(&run(changed), &run(first), &run(second)).is_empty()
    }

    #[test]
    fn another_error_or_another_value_is_worse_and_a_pass_is_not() {
        assert!(!is_worse("assert 1 == 2", "assert 1 == 2", "assert 1 == 2"));
        assert!(!is_worse("", "assert 1 == 2", "assert 1 == 2"));
        assert!(is_worse("assert 3 == 2", "assert 1 == 2", "assert 1 == 2"));
        assert!(is_worse("NameError: os", "assert 1 == 2", "assert 1 == 2"));
        assert!(is_worse("NameError: os", "", ""));
    }

    #[test]
    fn of_an_error_that_is_new_in_each_run_only_the_type_counts() {
        assert!(!is_worse("OSError: /tmp/3", "OSError: /tmp/1", "OSError: /tmp/2"));
        assert!(is_worse("NameError: os", "OSError: /tmp/1", "OSError: /tmp/2"));
    }

    #[test]
    fn a_hang_is_worse_than_a_failure() {
        let hung = TestRun { ending: RunEnding::TimedOut, ..TestRun::default() };
        assert_eq!(new_failures(&hung, &run("assert 1"), &run("assert 1")).len(), 1);
        assert_eq!(new_failures(&hung, &hung, &hung).len(), 0);
    }
}
