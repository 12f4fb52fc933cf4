//! A suite that hangs or stops early without the change. The tests that passed in it must pass again.

use std::time::Duration;

use anyhow::Result;

use super::suite;
use crate::base::failure::Failure;
use crate::base::text;
use crate::pipeline::gate::{Case, outcome};
use crate::toolchain::TestRequest;
use crate::work::{CheckResult, Verdict};

pub fn check(case: &Case) -> Result<CheckResult> {
    case.workspace.apply(case.change)?;
    match case.workspace.install() {
        Ok(_) => {}
        Err(error) if error.is_transient() => return Err(error),
        Err(error) => {
            return Ok(CheckResult::new(suite::NAME, Verdict::Reject, format!("with the change, {error:#}")));
        }
    }
    let baseline = &case.baseline.run;
    let seconds: f32 = baseline.passed().map(|id| baseline.tests[id].seconds).sum();
    let request = TestRequest {
        only: Some(baseline.passed().map(str::to_owned).collect()),
        timeout: Some(
            Duration::from_secs_f32(seconds * 10.0 + 120.0).min(case.workspace.settings().timeout()),
        ),
        ..TestRequest::default()
    };
    let run = case.test(Some(case.change), &request)?;
    let lost = baseline.passed().filter(|id| run.passed().all(|still| still != *id));
    let count = text::count(baseline.passed().count(), "test");
    let fine = format!("the suite does not run to its end, and the {count} that passed before still pass");
    Ok(outcome(suite::NAME, Verdict::Draft, lost.map(|id| format!("{id} no longer passes")), fine))
}
