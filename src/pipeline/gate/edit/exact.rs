//! A change that is the same for every value and surrounding needs no test. Its code is compiled, and never started.

use anyhow::Result;

use super::proven_edit::describe_rewrites;
use super::{compiles, frozen};
use crate::pipeline::baseline::Status;
use crate::pipeline::gate::code::{self, File};
use crate::pipeline::gate::every_change::{suite, unfinished_suite};
use crate::pipeline::gate::{Case, GateReport, could_not_run, passed};
use crate::toolchain::RunEnding;
use crate::work::{EXACT_CHECK, Verdict};

/// Says nothing of any other change, which must then bring the proof that its kind usually needs.
pub fn before_tests(case: &Case, files: &[File], report: &mut GateReport) -> Result<()> {
    let is_all_code = !files.is_empty() && files.len() == case.change.files.len();
    let is_exact = is_all_code && files.iter().all(|file| file.difference.is_exact());
    if case.policy.require_tests || !is_exact || report.verdict() < Verdict::Merge {
        return Ok(());
    }
    report.add(passed(EXACT_CHECK, describe_rewrites(files)));
    report.add(compiles::with_the_same_names(case)?);
    Ok(())
}

/// The tests are no part of the proof, but those that pass must go on passing.
pub fn with_tests(case: &Case, report: &mut GateReport) -> Result<()> {
    let baseline = &case.baseline.run;
    if baseline.passed().next().is_none() {
        let state = match case.baseline.status() {
            Status::Error => "the tests cannot be run",
            Status::Red => "no test passes without the change",
            Status::NoTests | Status::Green => "there is no test that could break",
        };
        report.add(passed(suite::NAME, format!("{state}, and this change needs none")));
        report.does_not_apply(frozen::NAME);
    } else if baseline.ending != RunEnding::Finished {
        report.add(unfinished_suite::check(case)?);
        report.does_not_apply(frozen::NAME);
    } else {
        suite::check(case, report)?;
        let files = code::recall(case, report)?;
        if let Some(run) = &report.suite {
            let check = match files {
                Ok(files) => frozen::check(case, &files, run),
                Err(why) => could_not_run(frozen::NAME, &why),
            };
            report.add(check);
        }
    }
    Ok(())
}
