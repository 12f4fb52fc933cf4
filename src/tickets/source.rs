//! Tickets as a source of work.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};

use anyhow::{Context as _, Result};
use jiff::civil::Date;

use super::evidence::TicketChecks;
use super::{Assignment, TrackerSession, crew, finder, scout};
use crate::base::failure::Postponed;
use crate::pipeline::context::Context;
use crate::pipeline::finders::Found;
use crate::pipeline::gate::SourceChecks;
use crate::pipeline::patcher::{Patch, Revised, Revision, Task};
use crate::pipeline::publish::Publish;
use crate::pipeline::publisher::OwnPull;
use crate::pipeline::source::WorkSource;
use crate::state;
use crate::work::{Batch, Finding, Kind, Outcome, WhyNot};

/// Each claim is a comment that the team is told of, so a long outage must not bring one every hour.
const MOST_CLAIMS_A_DAY: u32 = 2;
const CLAIMS: &str = "claims";

pub struct Tickets<'a> {
    session: TrackerSession<'a>,
    is_scheduled: bool,
    /// By the finding's id.
    assignments: RefCell<HashMap<String, Assignment>>,
}

impl<'a> Tickets<'a> {
    pub fn new(session: TrackerSession<'a>, is_scheduled: bool) -> Self {
        Self { session, is_scheduled, assignments: RefCell::default() }
    }

    fn assignment(&self, finding: &Finding) -> Result<Assignment> {
        self.assignments.borrow().get(&finding.id).cloned().context("there is no ticket for this finding")
    }
}

impl WorkSource for Tickets<'_> {
    fn kinds(&self) -> Vec<Kind> {
        vec![Kind::Ticket]
    }

    /// A ticket names no project, so it is worked in the first that has tests to prove something.
    fn projects<'a>(&self, context: &Context<'a>) -> Vec<Context<'a>> {
        let tested = context.each_project().find(|project| project.baseline.run.passed().next().is_some());
        Vec::from_iter(tested.or(context.each_project().next()))
    }

    fn find(&self, context: &Context, _kind: Kind, found: &mut Found) -> Result<()> {
        finder::find(context, &self.session, &mut self.assignments.borrow_mut(), found)
    }

    /// A ticket that starts again learns from the pull request that a person closed.
    fn catch_up(
        &self,
        context: &Context,
        publish: &mut dyn Publish,
        _findings: &[Finding],
        _notes: &mut Vec<String>,
    ) -> Result<()> {
        let Some(reviews) = publish.reviews() else { return Ok(()) };
        for (id, assignment) in self.assignments.borrow_mut().iter_mut() {
            assignment.declined = reviews.declined(context.workspace.checkout(), id)?;
        }
        Ok(())
    }

    fn batch_of(&self, context: &Context, own: &OwnPull, _findings: &[Finding]) -> Result<Option<Batch>> {
        let Some(project) = self.projects(context).pop() else { return Ok(None) };
        let Some((finding, assignment)) = finder::of_pull(&project, &self.session, own)? else {
            return Ok(None);
        };
        self.assignments.borrow_mut().insert(finding.id.clone(), assignment);
        Ok(Some(Batch::of_one(&finding)))
    }

    fn blocker(&self, context: &Context, _finding: &Finding) -> Option<WhyNot> {
        context.models.unavailable_for_editing().map(WhyNot::NeedsModel)
    }

    fn begin(&self, context: &Context, finding: &Finding) -> Result<()> {
        if self.is_scheduled {
            count_claim(context, finding)?;
        }
        self.session.take(context, &self.assignment(finding)?.ticket)
    }

    fn patch(&self, task: &Task) -> Result<Patch> {
        crew::patch(task, &self.session, &self.assignment(task.finding)?)
    }

    fn revise(&self, task: &Task, revision: &Revision) -> Result<Revised> {
        crew::revise(task, &self.session, &self.assignment(task.finding)?, revision)
    }

    fn checks(&self, finding: &Finding) -> Result<Option<Box<dyn SourceChecks>>> {
        let trust = self.assignment(finding)?.trust;
        Ok(Some(Box::new(TicketChecks { trust, brief: self.session.brief() })))
    }

    fn confirm(&self, context: &Context) -> Result<()> {
        self.session.renew(context)
    }

    fn finish(&self, context: &Context, outcome: &mut Outcome, result: Result<()>) -> Result<()> {
        self.session.finish(context, outcome, result)
    }

    fn propose(&self, context: &Context, notes: &mut Vec<String>) -> Result<()> {
        scout::scout(context, &self.session, notes)
    }
}

fn count_claim(context: &Context, finding: &Finding) -> Result<()> {
    let today = state::today();
    let known: Option<(Date, BTreeMap<String, u32>)> = context.state.recall(context.repo(), CLAIMS)?;
    let mut claims = known.filter(|(day, _)| *day == today).map(|(_, claims)| claims).unwrap_or_default();
    let count = claims.entry(finding.id.clone()).or_default();
    if *count >= MOST_CLAIMS_A_DAY {
        return Err(Postponed(format!(
            "greenkeep started on this ticket {count} times today, and tries again tomorrow"
        ))
        .into());
    }
    *count += 1;
    context.state.remember(context.repo(), CLAIMS, &(today, claims)).map(drop)
}
