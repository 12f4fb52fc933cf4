//! What the gate would say to any fix of a finding, so that no work is spent on one that cannot pass.

use crate::config::Policy;
use crate::pipeline::baseline::{Baseline, Status};
use crate::toolchain::Reach;
use crate::work::{Evidence, Finding, Kind, Scope, WhyNot};

/// It only looks things up: it reads no file and starts no process.
pub fn blocker(baseline: &Baseline, policy: &Policy, finding: &Finding) -> Option<WhyNot> {
    let rules = finding.kind.rules();
    if let Some(why_not) = of_baseline(baseline, finding.kind).filter(|_| !finding.needs_no_test) {
        return Some(why_not);
    }
    let changes_its_file = !matches!(rules.scope, Scope::NewTests | Scope::Policy | Scope::Brief);
    if let Some(path) = finding.path.as_ref().filter(|path| changes_its_file && policy.forbids(path)) {
        return Some(WhyNot::ForbiddenPath(path.clone()));
    }
    if let Some(doubt) = baseline.installed.doubt_about_pins().filter(|_| finding.bump().is_some()) {
        return Some(WhyNot::NotAsDeclared(doubt));
    }
    if !rules.evidence.contains(&Evidence::ProvenEdit) || finding.needs_no_test {
        return None;
    }
    if baseline.run.passed().next().is_none() {
        return Some(WhyNot::NoTests);
    }
    let diagnostic = finding.diagnostic()?;
    let (path, line) = (diagnostic.path.as_str(), diagnostic.line);
    let Some(coverage) = baseline.coverage() else { return Some(WhyNot::NotCovered(line)) };
    let never_runs = |line: &u32| coverage.reach(path, *line) == Reach::Never;
    if never_runs(&line) {
        return Some(WhyNot::NotCovered(line));
    }
    // A model that mends a function's header will have to touch its body.
    let body = coverage.line_after_header(path, line).filter(|_| diagnostic.fix.is_none());
    body.filter(never_runs).map(WhyNot::NotCovered)
}

/// What holds every change of a kind that needs tests.
pub fn of_baseline(baseline: &Baseline, kind: Kind) -> Option<WhyNot> {
    match baseline.status() {
        Status::Red if kind.rules().needs_green_baseline => Some(WhyNot::RedBaseline),
        Status::Error => Some(WhyNot::NoBaseline),
        Status::Red | Status::Green | Status::NoTests => None,
    }
}
