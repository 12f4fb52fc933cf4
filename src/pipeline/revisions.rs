//! Revises the pull requests that people have asked to change. Each revision goes through the whole gate.

use anyhow::Result;

use super::context::Context;
use super::gate::{self, GateReport};
use super::patcher::{Rejected, Revised, Revision, Task};
use super::publisher::{self, CHANGE_ASKED, OwnPull, Reply, Submission};
use super::report::RepoReport;
use super::source::{Sources, WorkSource};
use super::survey::Survey;
use super::{attempts, ending};
use crate::base::failure::Failure;
use crate::git::Checkout;
use crate::services::model::{self, Unanswered};
use crate::state::pause::Halted;
use crate::work::{Change, CheckResult, Ending, Outcome, Remedy, Verdict, WhyNot};

/// In one round. The second is told why the first failed.
const ATTEMPTS: u32 = 2;

/// The reviews on the forge.
pub trait Reviews {
    /// The pull requests that have remarks to answer, and a round left.
    fn waiting(&self) -> Vec<OwnPull>;
    /// Counts a start of the round. `None` if there is nothing to revise after all.
    fn begin(&mut self, checkout: &Checkout, own: &mut OwnPull) -> Result<Option<Revision>>;
    /// Takes that start back.
    fn cancel(&mut self, own: &mut OwnPull) -> Result<()>;
    /// Tells the reviewers why it is not revised now.
    fn put_off(&mut self, own: &mut OwnPull, reason: &str) -> Result<()>;
    /// Returns false if a person has taken the pull request out of greenkeep's hands meanwhile.
    fn answer(
        &mut self,
        checkout: &Checkout,
        own: &mut OwnPull,
        to: &Revision,
        reply: &Reply,
    ) -> Result<bool>;
    /// The finding's newest pull request, if a person closed it.
    fn declined(&self, checkout: &Checkout, finding: &str) -> Result<Option<Revision>>;
}

/// How a round's attempts ended.
enum Round {
    Passed { change: Box<Change>, report: Box<GateReport>, reply: String },
    Unchanged { reply: String },
    Failed(String),
}

/// One pull request's trouble does not stop the other work. It is added to the survey.
pub fn work(
    context: &Context,
    sources: &Sources,
    reviews: &mut dyn Reviews,
    survey: &mut Survey,
    report: &mut RepoReport,
) -> Result<()> {
    for mut own in reviews.waiting() {
        if !survey.wanted.contains(&own.marker.kind) {
            continue;
        }
        let Err(error) = revise(context, sources.of(own.marker.kind)?, reviews, &mut own, report) else {
            continue;
        };
        let is_forge_down = error.outage().is_some_and(|outage| outage.service != model::SERVICE);
        if is_forge_down || error.is_interruption() || error.is::<Halted>() {
            return Err(error);
        }
        put_off(reviews, &mut own, &format!("{error:#}"), report)?;
        match error.outage() {
            Some(outage) => survey.outage = survey.outage.take().or(Some(outage.clone())),
            None if error.is_postponed() => {}
            None => survey.problems.push(error.context(format!("revising {}", own.pull.url))),
        }
    }
    Ok(())
}

fn revise(
    context: &Context,
    source: &dyn WorkSource,
    reviews: &mut dyn Reviews,
    own: &mut OwnPull,
    report: &mut RepoReport,
) -> Result<()> {
    let Some(batch) = source.batch_of(context, own, &report.findings)? else {
        return put_off(reviews, own, "this run did not find the problem that it fixes", report);
    };
    let finding = batch.first();
    let context = &Context { models: &context.models.task(), ..context.of(finding) };
    // What only keeps a fix from being proven, or from being worth a model, does not outweigh a person's request.
    let stops_it = |why_not: &WhyNot| {
        matches!(why_not, WhyNot::RedBaseline | WhyNot::NoBaseline | WhyNot::NeedsModel(_))
    };
    let blockers = [
        context.models.unavailable().map(WhyNot::NeedsModel),
        gate::blocker(context.baseline, context.policy, finding),
        source.blocker(context, finding),
    ];
    if let Some(why_not) = blockers.into_iter().flatten().find(stops_it) {
        return put_off(reviews, own, &why_not.to_string(), report);
    }
    let checkout = context.workspace.checkout();
    let Some(revision) = reviews.begin(checkout, own)? else { return Ok(()) };
    tracing::info!("{}: revising {}", checkout.source.name, own.pull.url);

    let mut outcome =
        Outcome { url: Some(own.pull.url.clone()), ..Outcome::of_batch(&batch, Ending::Waiting) };
    let round = attempt(context, source, &revision, own.reviewed().rounds + 1, &mut outcome);
    ending::charge(context, &batch.id)?;
    outcome.cost_usd = context.models.spent_usd();
    if round.as_ref().is_err_and(|error| error.outage().is_some() || error.is_postponed()) {
        reviews.cancel(own)?;
    }
    let (is_answered, ending) = match round? {
        Round::Passed { change, report, reply } => {
            let commit_message = &publisher::commit_message(&batch, &change, &report);
            let attempts = outcome.attempts;
            let submission =
                Submission { batch: &batch, change: &change, report: &report, commit_message, attempts };
            outcome.commit_message = Some(commit_message.clone());
            let ending = if report.verdict() == Verdict::Draft { Ending::Drafted } else { Ending::Proposed };
            (reviews.answer(checkout, own, &revision, &Reply::Revised(&submission, &reply))?, ending)
        }
        Round::Unchanged { reply } => {
            outcome.reason = Some("its review was answered with no change".to_owned());
            let ending = if own.verdict() == Verdict::Draft { Ending::Drafted } else { Ending::Proposed };
            (reviews.answer(checkout, own, &revision, &Reply::Unchanged(&reply))?, ending)
        }
        Round::Failed(reason) => {
            let reason = format!("no revision passed: {reason}");
            outcome.reason = Some(reason.clone());
            (reviews.answer(checkout, own, &revision, &Reply::Failed(&reason))?, Ending::Failed)
        }
    };
    if is_answered {
        outcome.result = ending;
    } else {
        outcome.reason = Some("a person closed it or pushed to it while it was revised".to_owned());
    }
    outcome.remedy = Some(Remedy::for_pull(own.verdict()));
    let outcomes = report.outcomes.get_or_insert_default();
    outcomes.retain(|earlier| earlier.batch.id != batch.id);
    outcomes.push(outcome);
    Ok(())
}

/// A rejection is no strike against the finding, whose pull request stays as it is.
fn attempt(
    context: &Context,
    source: &dyn WorkSource,
    revision: &Revision,
    round: u32,
    outcome: &mut Outcome,
) -> Result<Round> {
    let batch = &outcome.batch.clone();
    let workspace = context.workspace;
    let mut earlier: Vec<Rejected> = Vec::new();
    for number in 1..=ATTEMPTS {
        workspace.trail.enter(&format!("{}-review-{round}-{number}", batch.id));
        workspace.reset()?;
        let task = Task { context: *context, finding: batch.first(), earlier: &earlier };
        let revised = source.revise(&task, revision);
        let revised =
            revised.or_else(|error| error.downcast().map(|Unanswered(why)| Revised::Failed(why)))?;
        workspace.reset()?;
        let is_as_reviewed =
            |change: &Change| revision.change.as_ref().is_some_and(|old| old.tree == change.tree);
        let (rejected, is_final) = match revised {
            Revised::Unchanged { reply } => return Ok(Round::Unchanged { reply }),
            Revised::Changed { change, reply } if is_as_reviewed(&change) => {
                return Ok(Round::Unchanged { reply });
            }
            Revised::Changed { change, reply } => {
                let mut report = attempts::judge(context, source, batch, &as_asked(&change, revision))?;
                report.add(CheckResult::new("reviewed", Verdict::Propose, CHANGE_ASKED));
                outcome.reason = Some(report.reason());
                ending::record(context, report.verdict(), Some(&change), report.checks().to_vec(), outcome)?;
                if report.verdict() >= Verdict::Draft {
                    return Ok(Round::Passed { change, report: Box::new(report), reply });
                }
                (Rejected { reason: report.reason(), change: Some(*change) }, report.is_final)
            }
            Revised::Failed(reason) => {
                outcome.reason = Some(reason.clone());
                ending::record(context, Verdict::Reject, None, Vec::new(), outcome)?;
                (Rejected { reason, change: None }, false)
            }
        };
        earlier.push(rejected);
        if is_final || context.models.spent_task_cap().is_some() {
            break;
        }
    }
    Ok(Round::Failed(outcome.reason.clone().unwrap_or_default()))
}

/// The gate's reviewer refuses what the task does not need, so it must know what people asked for.
fn as_asked(change: &Change, revision: &Revision) -> Change {
    let mut change = change.clone();
    change.pull_text.is_revision = true;
    change.pull_text.section +=
        "\n\nThe repository's maintainers reviewed it. What they ask is part of the task:\n\n";
    change.pull_text.section += &revision.quoted_remarks();
    change
}

fn put_off(
    reviews: &mut dyn Reviews,
    own: &mut OwnPull,
    reason: &str,
    report: &mut RepoReport,
) -> Result<()> {
    report.note(&why_not_revised(own, reason));
    reviews.put_off(own, reason)
}

pub fn why_not_revised(own: &OwnPull, reason: &str) -> String {
    format!("{} has a review, and cannot be revised now: {reason}", own.pull.url)
}
