//! The order of the stages, and the attempt loop.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{RepoReport, Run};
use crate::baseline::{self, Baseline, Status};
use crate::clone::{Checkout, Mirror, Source};
use crate::config::RepoSettings;
use crate::failure::Failure;
use crate::gate::{self, Case, Ruling};
use crate::job::Job;
use crate::patcher::{self, Patch, Rejected, Task};
use crate::process::Protection;
use crate::toolchain::Site;
use crate::work::{Change, Ending, Finding, Outcome, Verdict, WhyNot};
use crate::workspace::Workspace;
use crate::{finders, model, publisher};

const MAX_TRIED_PER_RUN: usize = 10;

pub fn run(run: &Run, settings: &RepoSettings, report: &mut RepoReport) -> Result<()> {
    let source = Source::resolve(&settings.path)?;
    report.repo.clone_from(&source.name);
    let mirror = Mirror::of_checkout(&run.paths.repo_cache(&source.slug()), &source)?;
    if source.has_uncommitted_work()? {
        report.notes.push("uncommitted work is left out: greenkeep works on the last commit".to_owned());
    }
    let workspace = &open_workspace(run, settings, &source, &mirror, &mut report.notes)?;
    let policy = &workspace.policy()?;
    let mut baseline = Baseline::establish(workspace)?;
    report.baseline = baseline.summary();

    let Run { config, secrets, models, .. } = run;
    let job = Job { config, secrets, models, workspace, policy, baseline: &baseline };
    let found = finders::find(&job, |kind| run.options.wants(kind))?;
    report.notes.extend(found.notes);
    report.findings = found.findings;
    for finding in &mut report.findings {
        if let Some(why_not) = foresee(&job, finding) {
            finding.hold(why_not);
        }
    }

    if !run.options.only_find && report.findings.iter().any(|finding| finding.why_not.is_none()) {
        baseline.confirm(workspace)?;
        report.baseline = baseline.summary();
        work(&Job { config, secrets, models, workspace, policy, baseline: &baseline }, report)?;
    }
    report_waiting_for_a_model(report);
    baseline.problem().or(found.outage.map(Into::into)).map_or(Ok(()), Err)
}

/// The first stage: a clone of the mirror's head, with its toolchain and sandbox.
pub fn open_workspace(
    run: &Run,
    settings: &RepoSettings,
    source: &Source,
    mirror: &Mirror,
    notes: &mut Vec<String>,
) -> Result<Workspace> {
    let checkout = Checkout::create(&run.paths.clones(), source, mirror, run.options.keep)?;
    notes.extend(checkout.notes.iter().cloned());
    notes.extend(
        Protection::here().gap().filter(|_| settings.sandbox && !Protection::here().files).map(str::to_owned),
    );
    let mut site = Site::new(checkout, settings, &run.paths, &run.secrets)?;
    site.is_boosted = run.config.is_boosted();
    Workspace::new(site)
}

fn foresee(job: &Job, finding: &Finding) -> Option<WhyNot> {
    if job.baseline.status() == Status::Red && finding.kind.traits().needs_green_baseline {
        return Some(WhyNot::RedBaseline);
    }
    gate::foresee(job, finding).or_else(|| patcher::foresee(job, finding))
}

/// Tries the workable findings in order, until one has landed in each slot.
fn work(job: &Job, report: &mut RepoReport) -> Result<()> {
    let (mut landed, mut tried, mut model_outage) = (BTreeSet::new(), Vec::new(), None);
    for finding in report.findings.iter().filter(|finding| finding.why_not.is_none()) {
        let slot = finding.kind.traits().slot;
        let is_full =
            landed.contains(&slot) || tried.iter().filter(|&&it| it == slot).count() == MAX_TRIED_PER_RUN;
        if is_full || foresee(job, finding).is_some() {
            continue;
        }
        tried.push(slot);
        let models = &job.models.task();
        let mut outcome = Outcome::new(finding, Ending::Waiting);
        let result = attempts(&Job { models, ..*job }, &mut outcome);
        outcome.cost_usd = models.spent_usd();
        if let Err(error) = &result {
            outcome.reason = Some(format!("{error:#}"));
        }
        if matches!(outcome.result, Ending::Merged | Ending::Proposed | Ending::Drafted | Ending::Shadowed) {
            landed.insert(slot);
        }
        report.outcomes.get_or_insert_default().push(outcome);
        match result {
            Err(error) if error.is_postponed() => {}
            // What needs no model goes on.
            Err(error) if error.outage().is_some_and(|it| it.service == model::SERVICE) => {
                model_outage = Some(error)
            }
            result => result?,
        }
    }
    model_outage.map_or(Ok(()), Err)
}

/// What a model would have been asked to do next.
fn report_waiting_for_a_model(report: &mut RepoReport) {
    let Some(outcomes) = &mut report.outcomes else { return };
    let waiting = report.findings.iter().filter(|it| matches!(it.why_not, Some(WhyNot::NeedsModel(_))));
    outcomes.extend(waiting.take(MAX_TRIED_PER_RUN).map(|finding| Outcome {
        reason: finding.why_not.as_ref().map(WhyNot::to_string),
        ..Outcome::new(finding, Ending::Waiting)
    }));
}

fn attempts(job: &Job, outcome: &mut Outcome) -> Result<()> {
    let (finding, workspace) = (&outcome.finding.clone(), job.workspace);
    let mut earlier = Vec::new();
    while outcome.attempts < finding.kind.traits().max_attempts {
        if outcome.attempts > 0 && job.models.task_cap_is_spent() {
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
        let rejected = match patcher::patch(&Task { job: *job, finding, earlier: &earlier })? {
            Patch::Made(change) => {
                let ruling = judge(job, finding, &change)?;
                outcome.diff = Some(change.diff.clone());
                outcome.checks = ruling.judgement.checks().to_vec();
                if ruling.judgement.verdict() > Verdict::Reject {
                    outcome.attempts = number;
                    return publish(job, &change, ruling, outcome);
                }
                Rejected { reason: ruling.judgement.reason(), change: Some(change) }
            }
            Patch::Failed(reason) => Rejected { reason, change: None },
            Patch::Refused(reason) => {
                (outcome.attempts, outcome.reason) = (number, Some(reason));
                break;
            }
        };
        (outcome.attempts, outcome.reason) = (number, Some(rejected.reason.clone()));
        earlier.push(rejected);
    }
    outcome.result = Ending::Parked;
    Ok(())
}

fn judge(job: &Job, finding: &Finding, change: &Change) -> Result<Ruling> {
    let Job { workspace, baseline, policy, models, .. } = *job;
    workspace.trail.record("change.diff", &change.diff);
    let case =
        Case { workspace, baseline, policy, models, kind: finding.kind, finding: Some(finding), change };
    let ruling = gate::judge(&case)?;
    workspace.trail.record("verdict.json", &serde_json::to_string_pretty(&ruling.judgement)?);
    Ok(ruling)
}

/// A dry run merges in the throwaway clone alone.
fn publish(job: &Job, change: &Change, ruling: Ruling, outcome: &mut Outcome) -> Result<()> {
    let Ruling { judgement, suite, .. } = ruling;
    outcome.reason = (judgement.verdict() < Verdict::Merge).then(|| judgement.reason());
    outcome.result = match judgement.verdict() {
        Verdict::Merge => Ending::Merged,
        Verdict::Propose => Ending::Proposed,
        Verdict::Draft if outcome.finding.kind.traits().opens_drafts => Ending::Drafted,
        Verdict::Shadow => Ending::Shadowed,
        Verdict::Draft | Verdict::Reject => return Ok(()),
    };
    let message = publisher::commit_message(&outcome.finding, change, &judgement);
    let checkout = job.workspace.checkout();
    let branch = format!("greenkeep/{}", outcome.finding.id);
    checkout.git.local(["branch", "--force", &branch, &checkout.commit(change, &message)?]).succeed()?;
    outcome.commit_message = Some(message);
    match suite.filter(|_| outcome.result == Ending::Merged) {
        Some(run) => baseline::remember_merged(job.workspace, job.baseline, change, run),
        None => Ok(()),
    }
}
