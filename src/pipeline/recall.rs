//! What earlier runs and the owner decided about a repository's findings.

use std::collections::HashMap;

use anyhow::Result;

use super::context::Context;
use super::gate::{self, GateReport};
use super::publish::Published;
use super::refusals;
use crate::base::text;
use crate::git;
use crate::state::{Cause, Hold};
use crate::work::{Finding, Kind, WhyNot};

const UNCHECKED_BUMP_WAIT: jiff::SignedDuration = jiff::SignedDuration::from_hours(7 * 24);

/// Holds each finding that is ignored, parked, declined or reverted, waits for tests, or has a pull request.
/// The pull requests of the stale findings are to be made again.
pub fn hold(context: &Context, findings: &mut [Finding], published: &Published) -> Result<()> {
    let holds = context.state.holds(Some(context.repo()))?;
    let tests =
        holds.iter().any(|hold| hold.cause == Cause::WeakTests).then(|| tests_stamp(context)).transpose()?;
    let mut reasons = HashMap::new();
    for Hold { finding, cause, reason, tests: weak_tests, .. } in holds.iter().cloned() {
        let why_not = match cause {
            Cause::WeakTests if weak_tests == Some(tree_stamp(context)) => WhyNot::Unproven(reason),
            Cause::WeakTests if weak_tests != tests => {
                context.state.release(&finding, cause)?;
                continue;
            }
            Cause::WeakTests => match findings.iter().find(|found| found.id == finding) {
                Some(found) => WhyNot::after_draft(found.kind, reason),
                None => continue,
            },
            Cause::Parked => WhyNot::Parked(reason),
            Cause::Ignored | Cause::Declined | Cause::Reverted => WhyNot::Unwanted(reason),
        };
        reasons.entry(finding).or_insert(why_not);
    }
    let mut open = context.state.open_pulls()?;
    open.retain(|pull| !published.stale.contains(&pull.finding));
    for pull in &open {
        for finding in pull.findings() {
            reasons.entry(finding.clone()).or_insert(WhyNot::Published(pull.url.clone()));
        }
    }
    for finding in findings.iter_mut() {
        finding.why_not = reasons.remove(&finding.id).or(finding.why_not.take());
    }
    for pull in open.iter().filter(|pull| pull.repo == context.repo()) {
        refusals::hold_successors_of_pull(context, &published.history, pull, findings)?;
    }
    refusals::hold_successors(context, &published.history, &holds, findings)?;
    hold_shared_fixes(findings);
    Ok(())
}

/// Where one fix answers several findings, it would undo a person's no to any of them.
fn hold_shared_fixes(findings: &mut [Finding]) {
    let mut refused = Vec::new();
    for finding in findings.iter() {
        if let (Some(WhyNot::Unwanted(reason)), Some(diagnostic)) = (&finding.why_not, finding.diagnostic()) {
            refused
                .push((diagnostic.clone(), format!("{reason} (as {}, which has the same fix)", finding.id)));
        }
    }
    for finding in findings {
        let Some(diagnostic) = finding.diagnostic() else { continue };
        if let Some((_, reason)) = refused.iter().find(|(other, _)| other.has_same_fix(diagnostic)) {
            finding.hold(WhyNot::Unwanted(reason.clone()));
        }
    }
}

/// Keeps a fix that its source alone holds from being looked at again until any file changes.
pub fn wait_for_next_commit(context: &Context, finding: &Finding, report: &GateReport) -> Result<()> {
    let hold = Hold::new(context.repo(), &finding.id, Cause::WeakTests, report.reason());
    context.state.hold(&Hold { tests: Some(tree_stamp(context)), ..hold })
}

fn tree_stamp(context: &Context) -> String {
    text::short_hash([context.workspace.checkout().tree.as_str(), env!("CARGO_PKG_VERSION")])
}

/// Keeps a finding from being tried again until the tests change.
pub fn wait_for_tests(context: &Context, finding: &Finding, report: &GateReport) -> Result<()> {
    let hold = Hold::new(context.repo(), &finding.id, Cause::WeakTests, report.reason());
    let until = comes_back_by_itself(finding.kind, report).then(|| hold.since + UNCHECKED_BUMP_WAIT);
    context.state.hold(&Hold {
        until,
        tests: Some(tests_stamp(context)?),
        survivors: Some(report.survivors.clone()),
        ..hold
    })
}

/// No test can mend a check that could not run, such as an audit, and trying a bump again needs no model.
fn comes_back_by_itself(kind: Kind, report: &GateReport) -> bool {
    kind.is_bump() && report.checks().iter().any(gate::did_not_run)
}

/// A newer greenkeep may prove more with the same tests.
fn tests_stamp(context: &Context) -> Result<String> {
    let checkout = context.workspace.checkout();
    let entries = git::entries(&checkout.git.local(["ls-tree", "-r", "-z", &checkout.head]).succeed()?);
    let is_test = |path: &str| context.projects.may_be_test(path);
    let tests = entries.iter().filter(|entry| entry.split_once('\t').is_some_and(|(_, path)| is_test(path)));
    Ok(text::short_hash(tests.map(String::as_str).chain([env!("CARGO_PKG_VERSION")])))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::work::{CheckResult, Verdict};

    #[test]
    fn a_bump_that_was_not_audited_does_not_wait_for_tests() {
        let judged = |check| {
            let mut report = GateReport::starting_at(Verdict::Merge);
            report.add(check);
            report
        };
        let unaudited = judged(gate::could_not_run("advisories", "a 2 was not audited"));
        assert!(comes_back_by_itself(Kind::Outdated, &unaudited));
        assert_eq!(
            WhyNot::after_draft(Kind::Outdated, unaudited.reason()).to_string(),
            "not proven safe: advisories: could not run: a 2 was not audited"
        );

        let unloaded = judged(CheckResult::new("loaded", Verdict::Draft, "no test loads a 2"));
        assert!(!comes_back_by_itself(Kind::Outdated, &unloaded));
        assert!(!comes_back_by_itself(Kind::Lint, &judged(gate::could_not_run("imports", "too large"))));
    }
}
