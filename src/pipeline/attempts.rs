//! The last three stages, in a loop: patch a finding, judge the change, and publish it or try again.

use anyhow::Result;

use super::context::Context;
use super::gate::{Case, GateReport, SourceChecks};
use super::patcher::{self, Patch, Rejected, Task};
use super::publish::Publish;
use super::source::WorkSource;
use super::{ending, follow_up, held_fix, proving};
use crate::base::failure::Postponed;
use crate::services::model::Unanswered;
use crate::work::{Batch, Change, Ending, Kind, Outcome, Proof, Verdict};

/// One try at a batch of several findings. Returns false if the gate holds it, which counts against none of them.
pub fn together(
    context: &Context,
    source: &dyn WorkSource,
    publish: &mut dyn Publish,
    outcome: &mut Outcome,
) -> Result<bool> {
    let batch = &outcome.batch.clone();
    let workspace = context.workspace;
    let name = &workspace.checkout().source.name;
    publish.begin(context, batch)?;
    tracing::info!("{name}: {} in {} places", batch.first().rule, batch.findings().len());
    workspace.trail.enter(&format!("{}-1", batch.id));
    workspace.reset()?;
    let change = patcher::patch_batch(context, batch)?;
    let report = judge(context, source, batch, &change)?;
    if report.verdict() < Verdict::Merge {
        tracing::info!(
            "{name}: the fixes do not pass together, so each half is tried alone: {}",
            report.reason()
        );
        publish.set_aside(batch, &format!("its fixes are tried in smaller batches: {}", report.reason()))?;
        return Ok(false);
    }
    ending::pass(context, publish, &change, report, outcome)?;
    Ok(true)
}

/// Tries one finding until a change passes, or its attempts are spent.
pub fn alone(
    context: &Context,
    source: &dyn WorkSource,
    publish: &mut dyn Publish,
    outcome: &mut Outcome,
) -> Result<()> {
    let finding = &outcome.finding.clone();
    let workspace = context.workspace;
    let strikes = context.state.strikes(&finding.id)?.reasons;
    outcome.attempts = strikes.len() as u32;
    outcome.reason = strikes.last().cloned();
    let mut earlier: Vec<_> = strikes.into_iter().map(|reason| Rejected { reason, change: None }).collect();
    let batch = &outcome.batch.clone();
    let mut kept = publish.begin(context, batch)?.or(held_fix::recall(context, finding)?);
    if kept.is_none()
        && let Some(obstacle) = proving::obstacle(context, finding)?
    {
        return ending::set_aside(context, obstacle, outcome);
    }
    source.begin(context, finding)?;
    while outcome.attempts < patcher::most_attempts(context, finding, &earlier) {
        if outcome.attempts > 0
            && let Some(cap) = context.models.spent_task_cap()
        {
            if let Some(reason) = outcome.reason.as_mut().filter(|reason| !reason.contains(&cap)) {
                *reason += &format!("; {cap}");
            }
            outcome.result = Ending::Failed;
            return Ok(());
        }
        let number = outcome.attempts + 1;
        tracing::info!(
            "{}: {} {}, attempt {number}",
            workspace.checkout().source.name,
            finding.rule,
            finding.location()
        );
        workspace.trail.enter(&format!("{}-{number}", finding.id));
        workspace.reset()?;
        let patch = match kept.take() {
            Some(change) => Patch::Made(change),
            None => patch(source, &Task { context: *context, finding, earlier: &earlier })?,
        };
        let mut is_final = matches!(patch, Patch::Refused(_));
        let (rejected, checks) = match patch {
            Patch::Made(change) => {
                let (change, report) = judge_and_pursue(context, source, batch, change)?;
                if report.verdict() > Verdict::Reject {
                    source.confirm(context)?;
                    if report.proof() == Some(Proof::Unprovable) {
                        held_fix::keep_for_the_owner(context, finding, &change)?;
                    }
                    ending::pass(context, publish, &change, report, outcome)?;
                    let is_held = outcome.commit_message.is_none();
                    return if is_held { Ok(()) } else { held_fix::forget(context, finding) };
                }
                is_final = report.is_final;
                let checks = report.checks().to_vec();
                (Rejected { reason: report.reason(), change: Some(change) }, checks)
            }
            Patch::Planned(reason) => return ending::shadow(context, reason, outcome),
            Patch::Declined(reason) => return ending::decline(context, publish, reason, outcome),
            Patch::Blocked(reason) => return ending::set_aside(context, reason, outcome),
            Patch::Unfit(change, reason) => (Rejected { reason, change: Some(change) }, Vec::new()),
            Patch::Failed(reason) | Patch::Refused(reason) => (Rejected { reason, change: None }, Vec::new()),
        };
        held_fix::forget(context, finding)?;
        ending::reject(context, publish, &rejected, checks, outcome)?;
        earlier.push(rejected);
        if is_final {
            break;
        }
    }
    ending::park(publish, outcome)
}

/// A model that gives no usable answer costs an attempt.
fn patch(source: &dyn WorkSource, task: &Task) -> Result<Patch> {
    let patch =
        source.patch(task).or_else(|error| error.downcast().map(|Unanswered(why)| Patch::Failed(why)))?;
    follow_up::take_noticed_bugs(task, patch)
}

pub fn judge(
    context: &Context,
    source: &dyn WorkSource,
    batch: &Batch,
    change: &Change,
) -> Result<GateReport> {
    context.workspace.trail.record("change.diff", &change.diff);
    let source_checks = source.checks(batch.first())?;
    let report = proving::judge(context, &case(context, batch, change, source_checks.as_deref()))?;
    conclude(context, report)
}

/// A lint fix that is held may come back with tests, or as a pull request for the owner.
fn judge_and_pursue(
    context: &Context,
    source: &dyn WorkSource,
    batch: &Batch,
    change: Change,
) -> Result<(Change, GateReport)> {
    let report = judge(context, source, batch, &change)?;
    if batch.kind != Kind::Lint || report.verdict() != Verdict::Draft || change.files.len() > 1 {
        return Ok((change, report));
    }
    let (change, report) =
        proving::pursue(context, &case(context, batch, &change, None), batch.first(), report)?;
    context.workspace.trail.record("change.diff", &change.diff);
    Ok((change, conclude(context, report)?))
}

fn case<'a>(
    context: &Context<'a>,
    batch: &'a Batch,
    change: &'a Change,
    source_checks: Option<&'a dyn SourceChecks>,
) -> Case<'a> {
    let Context { workspace, baseline, projects, policy, models, .. } = *context;
    let (kind, findings) = (batch.kind, batch.findings());
    Case { workspace, baseline, projects, policy, models, kind, findings, change, source_checks }
}

/// Puts a judgement on record. A flaky test is not held against the change.
fn conclude(context: &Context, report: GateReport) -> Result<GateReport> {
    context.workspace.trail.record("verdict.json", &serde_json::to_string_pretty(&report)?);
    if report.flaky.is_empty() { Ok(report) } else { Err(Postponed(report.reason()).into()) }
}
