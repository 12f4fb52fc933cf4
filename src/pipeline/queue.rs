//! The order and the limits of a visit's work. It goes on past what cannot merge, until a change has landed in
//! each slot.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use anyhow::Result;

use super::batches::{self, Job};
use super::bump_batches::{self, Split};
use super::context::Context;
use super::gate::GateReport;
use super::publish::Publish;
use super::publisher::History;
use super::report::RepoReport;
use super::source::Sources;
use super::{attempts, ending, recall, survey};
use crate::base::failure::Failure;
use crate::services::model;
use crate::work::{Batch, Ending, Finding, Kind, Outcome, Slot, Step, Verdict, WhyNot};

/// How many fixes one visit judges by their source alone.
const MOST_PREVIEWS: usize = 200;
/// Enough to halve the largest batch down to one finding, so that every visit gets somewhere.
const BATCHES_PER_RULE: usize = 8;
/// How many lint findings one visit hands to the owner: as a fix that cannot be proven, or with no fix.
const MOST_FOR_THE_OWNER: usize = 3;

struct Queue<'a> {
    context: &'a Context<'a>,
    sources: &'a Sources<'a>,
    publish: &'a mut dyn Publish,
    report: &'a mut RepoReport,
    history: History,
    jobs: VecDeque<Job>,
    landed: BTreeSet<Slot>,
    findings_tried: BTreeMap<Slot, usize>,
    /// By rule. Batches cost no model, and are counted apart so that nothing else can crowd them out.
    batches_tried: BTreeMap<String, usize>,
    previews_left: usize,
    model_outage: Option<anyhow::Error>,
}

pub fn work(
    context: &Context,
    sources: &Sources,
    publish: &mut dyn Publish,
    report: &mut RepoReport,
) -> Result<()> {
    let published = publish.published();
    let mut queue = Queue {
        jobs: batches::jobs(context, &report.findings, &published)?,
        history: published.history,
        context,
        sources,
        publish,
        report,
        landed: BTreeSet::new(),
        findings_tried: BTreeMap::new(),
        batches_tried: BTreeMap::new(),
        previews_left: MOST_PREVIEWS,
        model_outage: None,
    };
    while let Some(job) = queue.jobs.pop_front() {
        match job {
            Job::Alone(finding) => queue.try_alone(&finding)?,
            Job::Gather(fixes) => queue.gather(fixes)?,
            Job::Batch(batch) => queue.try_batch(&batch)?,
        }
    }
    queue.model_outage.map_or(Ok(()), Err)
}

impl Queue<'_> {
    fn try_alone(&mut self, finding: &Finding) -> Result<()> {
        let slot = finding.kind.rules().slot;
        let tried = self.findings_tried.get(&slot).copied().unwrap_or_default();
        if tried == slot.tries() || self.is_left_for_later(finding) || !self.may_start(finding)? {
            return Ok(());
        }
        self.findings_tried.insert(slot, tried + 1);
        self.attempt(&Batch::of_one(finding))
    }

    /// By what came of this visit so far, in an earlier pass too.
    fn is_left_for_later(&self, finding: &Finding) -> bool {
        let outcomes = || self.report.outcomes.iter().flatten();
        // Its task's cap is spent. One that failed in CI has a pull request, and is tried again.
        let has_failed = |outcome: &Outcome| {
            outcome.batch.id == finding.id && outcome.result == Ending::Failed && outcome.url.is_none()
        };
        let for_the_owner = outcomes().filter(|outcome| {
            outcome.finding.lacks_linter_fix() && matches!(outcome.result, Ending::Proposed | Ending::Parked)
        });
        outcomes().any(has_failed)
            || finding.may_go_to_the_owner() && for_the_owner.count() >= MOST_FOR_THE_OWNER
    }

    fn try_batch(&mut self, batch: &Batch) -> Result<()> {
        if !self.may_start_batch(batch.first())? {
            return Ok(());
        }
        *self.batches_tried.entry(batches::topic(batch.first()).to_owned()).or_default() += 1;
        self.attempt(batch)
    }

    fn gather(&mut self, fixes: Vec<Finding>) -> Result<()> {
        if self.previews_left == 0 || !self.may_start_batch(&fixes[0])? {
            return Ok(());
        }
        let context = &self.context.of(&fixes[0]);
        let gathered = batches::gather(context, &self.history, fixes, &mut self.previews_left)?;
        let mut next = Vec::from_iter(gathered.batch.map(Job::Batch));
        if !gathered.rest.is_empty() {
            next.push(Job::Gather(gathered.rest));
        }
        next.extend(gathered.alone.into_iter().map(|finding| Job::Alone(Box::new(finding))));
        for (finding, report) in gathered.held {
            if report.verdict() == Verdict::Reject && self.context.models.unavailable().is_none() {
                // A model may find a better fix than the tool's.
                next.push(Job::Alone(Box::new(finding)));
            } else {
                self.leave_out(&finding, &report)?;
            }
        }
        self.put_first(next);
        Ok(())
    }

    /// For a fix that its source alone holds. That costs no attempt, and asks nothing of the owner.
    fn leave_out(&mut self, finding: &Finding, report: &GateReport) -> Result<()> {
        // A rejected fix gets no hold, so that a model can take it up as soon as there is one.
        if report.verdict() > Verdict::Reject {
            recall::wait_for_next_commit(self.context, finding, report)?;
        }
        let why_not = WhyNot::Unproven(report.reason());
        self.publish.set_aside(&Batch::of_one(finding), &format!("it is {why_not}"))?;
        if let Some(listed) = self.report.findings.iter_mut().find(|listed| listed.id == finding.id) {
            listed.hold(why_not);
        }
        Ok(())
    }

    fn attempt(&mut self, batch: &Batch) -> Result<()> {
        let source = self.sources.of(batch.kind)?;
        let context = &Context { models: &self.context.models.task(), ..self.context.of(batch.first()) };
        let mut outcome = Outcome::of_batch(batch, Ending::Waiting);
        let result = match batch.halves() {
            None => attempts::alone(context, source, self.publish, &mut outcome),
            Some(_) if batch.kind.is_bump() => {
                match bump_batches::attempt(context, source, self.publish, &mut outcome) {
                    Ok(Some(split)) => return self.follow(context, split),
                    result => result.map(drop),
                }
            }
            Some(halves) => match attempts::together(context, source, self.publish, &mut outcome) {
                Ok(false) => {
                    self.put_first(halves.map(Job::from).into());
                    return Ok(());
                }
                result => result.map(drop),
            },
        };
        let result = source.finish(context, &mut outcome, result);
        ending::charge(context, &batch.id)?;
        outcome.cost_usd = context.models.spent_usd();
        if let Err(error) = &result {
            outcome.reason = Some(format!("{error:#}"));
            let step = if error.is_postponed() { Step::Review } else { Step::FixSetup };
            outcome.remedy = error.hint().map(|hint| step.remedy(hint)).or(outcome.remedy);
        }
        outcome.ensure_remedy();
        // It takes no place in the budget, and is no base for the next change.
        let is_for_the_owner = batch.kind == Kind::Lint && outcome.result == Ending::Proposed;
        if outcome.commit_message.is_some() && !is_for_the_owner {
            self.landed.insert(batch.kind.rules().slot);
        }
        let outcomes = self.report.outcomes.get_or_insert_default();
        outcomes.retain(|earlier| earlier.batch.id != batch.id);
        outcomes.push(outcome);
        match result {
            Err(error) if error.is_postponed() => Ok(()),
            // What needs no model goes on.
            Err(error) if error.outage().is_some_and(|outage| outage.service == model::SERVICE) => {
                self.model_outage = Some(error);
                Ok(())
            }
            result => result,
        }
    }

    fn follow(&mut self, context: &Context, split: Split) -> Result<()> {
        for (finding, report) in &split.waiting {
            let why_not = recall::wait_for_tests(context, finding, report)?;
            if let Some(listed) = self.report.findings.iter_mut().find(|listed| listed.id == finding.id) {
                listed.hold(why_not);
            }
        }
        self.put_first(split.jobs);
        Ok(())
    }

    fn may_start(&mut self, finding: &Finding) -> Result<bool> {
        if self.landed.contains(&finding.kind.rules().slot) {
            return Ok(false);
        }
        let source = self.sources.of(finding.kind)?;
        Ok(survey::blocker(self.context, source, self.publish, finding)?.is_none())
    }

    fn may_start_batch(&mut self, first: &Finding) -> Result<bool> {
        let tried = self.batches_tried.get(batches::topic(first)).copied().unwrap_or_default();
        Ok(tried < BATCHES_PER_RULE && self.may_start(first)?)
    }

    fn put_first(&mut self, jobs: Vec<Job>) {
        for job in jobs.into_iter().rev() {
            self.jobs.push_front(job);
        }
    }
}
