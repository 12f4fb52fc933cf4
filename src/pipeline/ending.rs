//! The ways that an attempt ends. Each is recorded in the outcome, then the state, then on the forge.

use anyhow::Result;

use super::context::Context;
use super::gate::GateReport;
use super::patcher::Rejected;
use super::publish::Publish;
use super::publisher::{self, Submission};
use super::{baseline, recall};
use crate::services::model::Cost;
use crate::state::{self, Attempt, Cause, Hold};
use crate::work::{Change, CheckResult, Ending, Outcome, Remedy, Verdict, WhyNot};

const SET_ASIDE_FOR: jiff::SignedDuration = jiff::SignedDuration::from_hours(14 * 24);

/// A dry run merges in the throwaway clone alone.
pub fn pass(
    context: &Context,
    publish: &mut dyn Publish,
    change: &Change,
    mut report: GateReport,
    outcome: &mut Outcome,
) -> Result<()> {
    let suite = report.suite.take();
    let batch = &outcome.batch.clone();
    let verdict = report.verdict();
    outcome.reason = Some(report.reason()).filter(|why| verdict < Verdict::Merge && !why.is_empty());
    record(context, verdict, Some(change), report.checks().to_vec(), outcome)?;
    let result = match verdict {
        Verdict::Merge if publish.is_dry_run() => Ending::Merged,
        Verdict::Merge => Ending::Waiting,
        Verdict::Propose => Ending::Proposed,
        Verdict::Draft if batch.kind.rules().opens_drafts => Ending::Drafted,
        Verdict::Shadow => Ending::Shadowed,
        Verdict::Draft | Verdict::Reject => {
            let why_not = recall::wait_for_tests(context, batch.first(), &report)?;
            let reason = format!("it is {why_not}");
            outcome.hold(why_not);
            return publish.set_aside(batch, &reason);
        }
    };
    let commit_message = &publisher::commit_message(batch, change, &report);
    let checkout = context.workspace.checkout();
    let branch = format!("greenkeep/{}", batch.id);
    checkout
        .git
        .local(["branch", "--force", &branch, &checkout.commit(change, commit_message)?])
        .succeed()?;
    let attempts = outcome.attempts;
    outcome.url =
        publish.publish(context, &Submission { batch, change, report: &report, commit_message, attempts })?;
    outcome.result = result;
    if matches!(result, Ending::Proposed | Ending::Drafted) && !publish.is_dry_run() {
        outcome.remedy = Some(Remedy::for_pull(verdict));
    }
    outcome.commit_message = Some(commit_message.clone());
    match suite.filter(|_| verdict == Verdict::Merge) {
        Some(run) => baseline::remember_merged(context.workspace, context.baseline, change, run),
        None => Ok(()),
    }
}

pub fn reject(
    context: &Context,
    publish: &mut dyn Publish,
    rejected: &Rejected,
    checks: Vec<CheckResult>,
    outcome: &mut Outcome,
) -> Result<()> {
    let Rejected { change, reason } = rejected;
    outcome.reason = Some(reason.clone());
    record(context, Verdict::Reject, change.as_ref(), checks, outcome)?;
    let mut reasons = context.state.strikes(&outcome.finding.id)?.reasons;
    reasons.push(reason.clone());
    context.state.set_strikes(&outcome.finding.id, &reasons)?;
    publish.reject(&outcome.finding, change.as_ref(), reason)
}

pub fn shadow(context: &Context, reason: String, outcome: &mut Outcome) -> Result<()> {
    outcome.result = Ending::Shadowed;
    outcome.reason = Some(reason);
    record(context, Verdict::Shadow, None, Vec::new(), outcome)
}

pub fn park(publish: &mut dyn Publish, outcome: &mut Outcome) -> Result<()> {
    let reason = outcome.reason.clone().unwrap_or_default();
    outcome.url = publish.park(&outcome.finding, &reason)?;
    outcome.result = Ending::Parked;
    outcome.hold(WhyNot::Parked { reason, until: None });
    Ok(())
}

/// A model's answer that there is no safe fix. Nothing failed, so nothing counts against the finding.
pub fn decline(
    context: &Context,
    publish: &mut dyn Publish,
    reason: String,
    outcome: &mut Outcome,
) -> Result<()> {
    outcome.reason = Some(reason);
    record(context, Verdict::Reject, None, Vec::new(), outcome)?;
    park(publish, outcome)
}

/// Parks a finding for a while, and opens no issue: the owner need do nothing.
pub fn set_aside(context: &Context, reason: String, outcome: &mut Outcome) -> Result<()> {
    let hold = Hold::new(context.repo(), &outcome.finding.id, Cause::Parked, &reason);
    let hold = Hold { until: Some(hold.since + SET_ASIDE_FOR), ..hold };
    outcome.result = Ending::Parked;
    outcome.reason = Some(reason.clone());
    outcome.hold(WhyNot::Parked { reason, until: hold.last_day() });
    context.state.hold(&hold)
}

/// Records what models have cost in this repository since the last call. `finding` is empty for finders.
pub fn charge(context: &Context, finding: &str) -> Result<f64> {
    let Cost { usd, unpriced_tokens } = context.models.take_unrecorded_cost();
    if unpriced_tokens > 0 {
        context.state.spend_tokens(state::today(), context.repo(), unpriced_tokens)?;
    }
    if usd > 0.0 {
        context.state.spend(state::today(), context.repo(), finding, usd)?;
    }
    Ok(usd)
}

pub fn record(
    context: &Context,
    verdict: Verdict,
    change: Option<&Change>,
    checks: Vec<CheckResult>,
    outcome: &mut Outcome,
) -> Result<()> {
    outcome.attempts += 1;
    if let Some(change) = change {
        outcome.diff = Some(change.diff.clone());
        outcome.checks = checks.clone();
    }
    context.state.save_attempt(&Attempt {
        repo: context.repo().to_owned(),
        finding: outcome.batch.id.clone(),
        at: state::now(),
        number: outcome.attempts,
        verdict,
        reason: outcome.reason.clone(),
        author: change.map(|change| change.author.to_string()),
        cost_usd: charge(context, &outcome.batch.id)?,
        diff: change.map(|change| change.diff.clone()),
        checks,
    })
}
