//! Tells a test that the change broke from one that fails by itself.

use std::time::Duration;

use anyhow::Result;

use super::suite;
use crate::base::text;
use crate::pipeline::gate::Case;
use crate::toolchain::{RunEnding, TestRequest, TestRun, TestStatus};
use crate::work::{Change, CheckResult, Verdict};

/// The flaky tests, given a `run` that went wrong. If there is none, the change is to blame.
pub fn find(case: &Case, request: &TestRequest, run: &TestRun, broken: &[String]) -> Result<Vec<String>> {
    if broken.iter().any(|id| !case.baseline.run.tests.contains_key(id) && id.contains("::")) {
        return Ok(Vec::new());
    }
    if !broken.is_empty() && follows_the_change(case, broken)? {
        return Ok(Vec::new());
    }
    // It may depend on the tests before it, so only the whole suite can tell.
    let went_wrong = |tree| -> Result<Vec<String>> {
        let again = case.test(tree, request)?;
        let ending = (again.ending != RunEnding::Finished).then(|| "the suite as a whole".to_owned());
        Ok(suite::regressions(&case.baseline.run, &again).into_iter().chain(ending).collect())
    };
    let without_change = went_wrong(None)?;
    if !without_change.is_empty() || run.ending != RunEnding::Finished {
        return Ok(without_change);
    }
    let fails_again = went_wrong(Some(case.change))?.iter().any(|id| broken.contains(id));
    if !fails_again {
        return Ok(broken.to_vec());
    }
    // A test that fails every other time would pass for guilty without two runs in a row.
    let first = went_wrong(None)?;
    if first.is_empty() { went_wrong(None) } else { Ok(first) }
}

/// Whether these tests, by themselves, fail again with the change and pass twice without it.
pub fn follows_the_change(case: &Case, tests: &[String]) -> Result<bool> {
    let baseline = &case.baseline.run;
    let request = TestRequest {
        only: Some(tests.to_vec()),
        stop_at_first_failure: true,
        timeout: Some(baseline.elapsed * 3 + Duration::from_secs(30)),
        ..TestRequest::default()
    };
    let pass = |tree: Option<&Change>| -> Result<bool> {
        let run = case.test(tree, &request)?;
        let has_passed =
            |id: &String| run.tests.get(id).is_some_and(|test| test.status == TestStatus::Passed);
        Ok(run.is_green() && tests.iter().all(|id| has_passed(id) || !baseline.tests.contains_key(id)))
    };
    Ok(!pass(Some(case.change))? && pass(None)? && pass(None)?)
}

pub fn result(flaky: &[String]) -> CheckResult {
    let detail = format!(
        "{} seems flaky: it fails with no clear link to the change, and nothing merges while it does",
        text::list(flaky, 3)
    );
    CheckResult::new("flaky", Verdict::Draft, detail)
}
