//! Spares the test run for a change that its source already holds, on lines that no passing test runs.

use crate::pipeline::gate::code::{File, remarks};
use crate::pipeline::gate::{Case, GateReport, lines, mutation, outcome};
use crate::toolchain::Reach;
use crate::work::{CheckResult, FileChange, Verdict};

use super::proven_edit::refusal;
use super::{behaviour, covered};

/// Where a test does run the change, it may show harm, which tells the author more than a draft does.
pub fn hold(case: &Case, files: &[File], report: &mut GateReport) {
    let places: Option<Vec<String>> = case.change.files.iter().map(|file| unreached(case, file)).collect();
    let Some(places) = places else { return };
    let slips = remarks(files, |difference| &difference.slips);
    let hazards = remarks(files, |difference| &difference.hazards);
    let is_held = report.verdict() <= Verdict::Draft;
    if let Some(refusal) = refusal(files) {
        report.add(refusal);
    } else if is_held || !slips.is_empty() {
        report.add(covered::result(places));
        let detail = |slip| format!("{slip}, which is not known to be safe");
        report.add_all(
            slips.first().map(|slip| CheckResult::new(mutation::NAME, Verdict::Draft, detail(slip))),
        );
    } else if !hazards.is_empty() {
        report.add_all([covered::result(places), outcome(behaviour::NAME, Verdict::Draft, hazards, "")]);
    } else {
        return;
    }
    report.is_settled = true;
}

/// Says so if no passing test runs any line that the change takes from this file.
fn unreached(case: &Case, file: &FileChange) -> Option<String> {
    let path = &file.path;
    if case.baseline.run.passed().next().is_none() {
        return Some(format!("no test runs {path}"));
    }
    let coverage = case.baseline.coverage()?;
    let removed = lines::removed(file);
    if removed.iter().any(|&line| coverage.reach(path, line) > Reach::Never) {
        return None;
    }
    let first = removed.into_iter().find(|&line| coverage.reach(path, line) == Reach::Never)?;
    if covered::is_loaded(coverage, path) {
        Some(format!("no test runs {path}:{first}"))
    } else {
        Some(format!("no test loads {path}"))
    }
}
