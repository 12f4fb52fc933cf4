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
use crate::work::{Finding, Kind, Refusal, Step, Verdict, WhyNot};

const UNCHECKED_BUMP_WAIT: jiff::SignedDuration = jiff::SignedDuration::from_hours(7 * 24);

/// Holds each finding that is ignored, parked, declined or reverted, waits for tests, or has a pull request.
/// The pull requests of the stale findings are to be made again.
pub fn hold(context: &Context, findings: &mut [Finding], published: &Published) -> Result<()> {
    let holds = context.state.holds(Some(context.repo()))?;
    let tests =
        holds.iter().any(|hold| hold.cause == Cause::WeakTests).then(|| tests_stamp(context)).transpose()?;
    let mut reasons = HashMap::new();
    for hold in &holds {
        let reason = hold.reason.clone();
        let why_not = match hold.cause {
            Cause::WeakTests if hold.tests == Some(tree_stamp(context)) => WhyNot::Unproven(reason),
            Cause::WeakTests if hold.tests != tests => {
                context.state.release(&hold.finding, hold.cause)?;
                continue;
            }
            Cause::WeakTests => match hold.step {
                Some(Step::AddTests) | None => WhyNot::WeakTests(reason),
                Some(Step::Wait) => WhyNot::Unchecked(reason),
                Some(_) => WhyNot::Unproven(reason),
            },
            Cause::Parked => WhyNot::Parked { reason, until: hold.last_day() },
            Cause::Ignored | Cause::Declined | Cause::Reverted => WhyNot::Unwanted(hold.refusal()),
        };
        reasons.entry(hold.finding.clone()).or_insert(why_not);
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
        if let (Some(WhyNot::Unwanted(refusal)), Some(diagnostic)) = (&finding.why_not, finding.diagnostic())
        {
            let reason = format!("{} (as {}, which has the same fix)", refusal.reason, finding.id);
            refused.push((diagnostic.clone(), Refusal { reason, ..refusal.clone() }));
        }
    }
    for finding in findings {
        let Some(diagnostic) = finding.diagnostic() else { continue };
        if let Some((_, refusal)) = refused.iter().find(|(other, _)| other.has_same_fix(diagnostic)) {
            finding.hold(WhyNot::Unwanted(refusal.clone()));
        }
    }
}

/// Keeps a fix that its source alone holds from being looked at again until any file changes.
pub fn wait_for_next_commit(context: &Context, finding: &Finding, report: &GateReport) -> Result<()> {
    let hold = Hold::new(context.repo(), &finding.id, Cause::WeakTests, report.reason());
    context.state.hold(&Hold { tests: Some(tree_stamp(context)), step: Some(Step::FixByHand), ..hold })
}

fn tree_stamp(context: &Context) -> String {
    text::short_hash([context.workspace.checkout().tree.as_str(), env!("CARGO_PKG_VERSION")])
}

/// Keeps a finding whose fix got a draft from being tried again until the tests change. Returns why it waits.
pub fn wait_for_tests(context: &Context, finding: &Finding, report: &GateReport) -> Result<WhyNot> {
    let why_not = after_draft(finding.kind, report);
    let step = why_not.remedy(finding).step;
    let hold = Hold::new(context.repo(), &finding.id, Cause::WeakTests, report.reason());
    context.state.hold(&Hold {
        until: (step == Step::Wait).then(|| hold.since + UNCHECKED_BUMP_WAIT),
        tests: Some(tests_stamp(context)?),
        survivors: Some(report.survivors.clone()),
        step: Some(step),
        ..hold
    })?;
    Ok(why_not)
}

fn after_draft(kind: Kind, report: &GateReport) -> WhyNot {
    // No test can mend a check that could not run, such as an audit, and trying a bump again needs no model.
    if kind.is_bump() && report.checks().iter().any(gate::did_not_run) {
        return WhyNot::Unchecked(report.reason());
    }
    let mut holding = report.checks().iter().filter(|check| check.verdict < Verdict::Merge);
    let lacks_only_tests = match kind {
        Kind::Lint => report.tests_could_prove,
        Kind::Vulnerable | Kind::Outdated => holding.all(|check| ["loaded", "tests"].contains(&&*check.name)),
        Kind::Readiness => false,
        Kind::Untested | Kind::Bug | Kind::Ticket | Kind::Agent => true,
    };
    if lacks_only_tests { WhyNot::WeakTests(report.reason()) } else { WhyNot::Unproven(report.reason()) }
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
    use crate::work::{CheckResult, Subject};

    #[test]
    fn tests_are_asked_for_only_where_they_would_have_the_fix_merge() {
        let step = |kind, check, tests_could_prove| {
            let mut report = GateReport::starting_at(Verdict::Merge);
            report.add(check);
            report.tests_could_prove = tests_could_prove;
            after_draft(kind, &report).remedy(&Finding::new("repo", kind, "", &[], Subject::Published)).step
        };
        let draft = |name| CheckResult::new(name, Verdict::Draft, "held");
        assert_eq!(step(Kind::Outdated, gate::could_not_run("advisories", "not audited"), false), Step::Wait);
        assert_eq!(step(Kind::Outdated, draft("loaded"), false), Step::AddTests);
        assert_eq!(step(Kind::Outdated, draft("modules"), false), Step::FixByHand);
        assert_eq!(step(Kind::Lint, draft("mutation"), true), Step::AddTests);
        assert_eq!(step(Kind::Lint, draft("known-safe"), false), Step::FixByHand);
        assert_eq!(step(Kind::Lint, gate::could_not_run("imports", "too large"), false), Step::FixByHand);
    }
}
