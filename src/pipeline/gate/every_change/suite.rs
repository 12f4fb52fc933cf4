//! The whole suite, compared with the baseline test by test.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;

use super::{flaky, isolation};
use crate::base::failure::Failure;
use crate::base::process::Protection;
use crate::base::text;
use crate::pipeline::gate::{Case, GateReport, lines, outcome, passed};
use crate::toolchain::{RunEnding, TestRequest, TestRun, TestStatus};
use crate::work::{CheckResult, Evidence, Verdict};
use crate::workspace::trials::fastest_first;

pub const NAME: &str = "tests";

/// A shorter suite is simply run.
const WORTH_A_FIRST_LOOK: Duration = Duration::from_secs(4);

/// Adds its checks, and keeps the run unless it went wrong.
pub fn check(case: &Case, report: &mut GateReport) -> Result<()> {
    case.workspace.apply(case.change)?;
    if let Err(error) = case.workspace.install() {
        if error.is_transient() {
            return Err(error);
        }
        report.add(CheckResult::new(NAME, Verdict::Reject, format!("with the change, {error:#}")));
        return Ok(());
    }
    if let Some(failure) = first_look(case)? {
        report.add(failure);
        return Ok(());
    }
    let baseline = &case.baseline.run;
    let request = TestRequest {
        coverage: true,
        stop_at_first_failure: baseline.is_green(),
        timeout: Some(
            case.workspace.settings().timeout().min(baseline.elapsed * 10 + Duration::from_secs(120)),
        ),
        ..TestRequest::default()
    };
    let (run, apart) = isolation::test(case, Some(case.change), &request)?;
    let broken = regressions(baseline, &run);
    if !broken.is_empty() || run.ending != RunEnding::Finished {
        report.flaky = flaky::find(case, &request, &run, &broken)?;
        report.add(if report.flaky.is_empty() {
            failure(&run, &broken)
        } else {
            flaky::result(&report.flaky)
        });
        return Ok(());
    }
    let dirtied = run
        .dirtied
        .difference(&baseline.dirtied)
        .map(|path| format!("running the tests now modifies {path}"));
    let count = run.passed().count();
    let stands_alone =
        |evidence: &Evidence| matches!(evidence, Evidence::ReadyPackage | Evidence::AgentReport);
    report.add(if count == 0 && !case.kind.rules().evidence.iter().any(stands_alone) {
        CheckResult::new(
            NAME,
            case.kind.rules().if_untested,
            "no test passes, so nothing shows that the change is safe",
        )
    } else if count == 0 {
        passed(NAME, "there is no passing test that could break")
    } else {
        outcome(
            NAME,
            Verdict::Reject,
            dirtied,
            format!("{} passed, and none was lost", text::count(count, "test")),
        )
    });
    report.add_all(apart);
    report.suite = Some(run);
    Ok(())
}

/// The tests that went worse than in the baseline. A run that stopped at a failure says nothing of the rest.
pub fn regressions(baseline: &TestRun, run: &TestRun) -> Vec<String> {
    let status = |run: &TestRun, id: &str| run.tests.get(id).map(|test| test.status);
    let failed = run.failed().filter(|id| status(baseline, id) != Some(TestStatus::Failed));
    let failed: Vec<String> = failed.map(str::to_owned).collect();
    if !failed.is_empty() || run.ending != RunEnding::Finished {
        return failed;
    }
    baseline.passed().filter(|id| status(run, id) != Some(TestStatus::Passed)).map(str::to_owned).collect()
}

fn failure(run: &TestRun, broken: &[String]) -> CheckResult {
    let describe = |id: &String| match run.tests.get(id) {
        Some(test) if test.status == TestStatus::Failed => {
            format!("{id} fails: {}", test.message.as_deref().unwrap_or("no message"))
        }
        Some(_) => format!("{id} is now skipped"),
        None => format!("{id} no longer runs"),
    };
    let ending = match &run.ending {
        RunEnding::Finished => None,
        RunEnding::TimedOut => Some(format!("the tests did not finish in {} s", run.elapsed.as_secs())),
        RunEnding::Incomplete(why) => Some(format!("the tests do not run to the end: {why}")),
        RunEnding::OverCap(cap) => Some(format!("the tests were stopped for {cap}")),
        RunEnding::Broken(why) => Some(format!("the tests do not run: {why}")),
    };
    let mut check = outcome(NAME, Verdict::Reject, broken.iter().map(describe).chain(ending), "");
    if run.lacks_network {
        check.detail += &format!(" ({})", Protection::here().loopback.advice());
    }
    check
}

/// Runs the quickest tests of the changed lines, so that a bad patch does not cost a whole suite.
fn first_look(case: &Case) -> Result<Option<CheckResult>> {
    let baseline = &case.baseline.run;
    let Some(coverage) = baseline.coverage.as_ref().filter(|_| baseline.elapsed > WORTH_A_FIRST_LOOK) else {
        return Ok(None);
    };
    let removed =
        case.change.files.iter().flat_map(|file| lines::removed(file).into_iter().map(move |n| (file, n)));
    let reaching: BTreeSet<&str> =
        removed.flat_map(|(file, line)| coverage.tests_at(&file.path, line)).collect();
    let mut budget = baseline.elapsed.as_secs_f32() / 10.0;
    let affordable = fastest_first(baseline, reaching).into_iter().take_while(|id| {
        budget -= baseline.tests[id].seconds;
        budget > 0.0
    });
    let only: Vec<String> = affordable.collect();
    if only.is_empty() {
        return Ok(None);
    }
    let timeout = Some(baseline.elapsed * 2 + Duration::from_secs(20));
    let request =
        TestRequest { only: Some(only), stop_at_first_failure: true, timeout, ..TestRequest::default() };
    let run = case.test(Some(case.change), &request)?;
    let failed: Vec<String> = run.failed().map(str::to_owned).collect();
    let is_guilty = !failed.is_empty() && flaky::follows_the_change(case, &failed)?;
    Ok(is_guilty.then(|| failure(&run, &failed)))
}
