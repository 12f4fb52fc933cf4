//! The plan issue: one for each finding or batch that is being worked. It is also where a finding is parked.

use std::collections::HashSet;

use anyhow::Result;
use jiff::SignedDuration;

use super::{
    Marker, Member, NEEDS_HUMAN_LABEL, OwnPull, PLAN_LABEL, PlanIssue, Publisher, Submission, body, plan_text,
};
use crate::services::forge::{Thread, text};
use crate::state::{Cause, Event, EventKind, Hold};
use crate::work::{Batch, Finding, Kind, Origin, Remedy, Slot};

pub const REST: SignedDuration = SignedDuration::from_hours(7 * 24);
const PARKS_BEFORE_REST: u32 = 2;
const GONE: &str = "greenkeep no longer finds this problem";

/// What a plan issue is about.
pub struct Topic {
    pub id: String,
    pub kind: Kind,
    pub title: String,
    /// The body of its issue, in Markdown.
    pub description: String,
    pub origin: Option<Origin>,
    /// Empty for a batch of one.
    pub members: Vec<Member>,
}

impl Topic {
    /// `commit` is the one in which the finding was found.
    pub fn of(finding: &Finding, commit: &str) -> Self {
        let title = if finding.title.contains(&finding.rule) {
            finding.title.clone()
        } else {
            format!("{}: {}", finding.rule, finding.title)
        };
        Self {
            id: finding.id.clone(),
            kind: finding.kind,
            title,
            description: plan_text::describe(&Batch::of_one(finding)),
            origin: Some(Origin::of(finding, commit)),
            members: Vec::new(),
        }
    }

    pub fn of_batch(batch: &Batch, commit: &str) -> Self {
        if let Some(finding) = batch.only() {
            return Self::of(finding, commit);
        }
        let member =
            |finding: &Finding| Member { finding: finding.id.clone(), origin: Origin::of(finding, commit) };
        Self {
            id: batch.id.clone(),
            kind: batch.kind,
            title: format!("{}: {}", batch.rules(), batch.title()),
            description: plan_text::describe(batch),
            origin: None,
            members: batch.findings().iter().map(member).collect(),
        }
    }

    pub(super) fn of_pull(own: &OwnPull) -> Self {
        let title = own.pull.title.clone();
        let marker = &own.marker;
        Self {
            id: marker.finding.clone(),
            kind: marker.kind,
            description: plan_text::of_unknown_change(marker.kind),
            title,
            origin: own.origin(),
            members: marker.members.clone(),
        }
    }
}

impl Publisher<'_> {
    /// Puts the attempts so far and their cost where a run with no state finds them.
    pub fn note_attempts(&mut self, topic: &Topic) -> Result<()> {
        self.ensure_plan(topic, &self.marker(topic)?).map(drop)
    }

    /// Leaves a finding to a person. Returns the issue's address.
    pub fn park(&mut self, topic: &Topic, reason: &str) -> Result<Option<String>> {
        let marker = self.marker(topic)?;
        // With no failed attempt it is a model's answer, which says nothing of the repository.
        let counts = topic.kind.rules().slot == Slot::Upkeep && !marker.rejections.is_empty();
        self.parks += u32::from(counts);
        let rests = counts && self.parks == PARKS_BEFORE_REST;
        let comment = body::parked(&marker, reason);
        let rests_at = rests.then(|| self.mirror.head.clone());
        let url = self.leave_to_person(topic, Marker { rests_at, ..marker }, reason, &comment)?;
        self.hold(topic, EventKind::Parked, reason, url.as_deref())?;
        if rests {
            self.state.rest(&self.repo, crate::state::now() + REST, &self.mirror.head)?;
            let text = "two findings were parked in one run, so greenkeep starts no new work in this repository for seven days, or until its next commit";
            self.state.log(&Event::new(EventKind::Rested, text).in_repo(&self.repo))?;
        }
        Ok(url)
    }

    /// Posts what would be changed, and changes nothing. Tickets and agents post in places of their own.
    pub fn shadow(&mut self, submission: &Submission, commit: &str) -> Result<Option<String>> {
        let topic = Topic::of_batch(submission.batch, commit);
        let reason = submission.report.reason();
        if topic.kind.rules().slot != Slot::Upkeep {
            return Ok(None);
        }
        let url = self.leave_to_person(&topic, self.marker(&topic)?, &reason, &body::shadowed(submission))?;
        self.hold(&topic, EventKind::Shadowed, &reason, url.as_deref())?;
        Ok(url)
    }

    /// Closes the issues and pull requests of the `searched` kinds that have a finding which is not among `findings`.
    pub fn close_gone(&mut self, findings: &[Finding], searched: &[Kind]) -> Result<()> {
        let present: HashSet<&str> = findings.iter().map(|finding| finding.id.as_str()).collect();
        let is_gone = |marker: &Marker| {
            searched.contains(&marker.kind) && marker.findings().iter().any(|id| !present.contains(id))
        };
        let pulls: Vec<OwnPull> =
            self.history.open_pulls().filter(|own| is_gone(&own.marker)).cloned().collect();
        for mut own in pulls {
            let reason =
                if own.marker.is_batch() { "greenkeep no longer finds one of these problems" } else { GONE };
            self.withdraw(&mut own, reason)?;
        }
        let plans = self.history.plans.iter().filter(|plan| plan.issue.is_open && is_gone(&plan.marker));
        for id in plans.map(|plan| plan.marker.finding.clone()).collect::<Vec<_>>() {
            if self.history.open_pull(&id).is_none() {
                self.close_plan(&id, Some(GONE))?;
                self.state.release(&id, Cause::Parked)?;
            }
        }
        Ok(())
    }

    /// Closes whatever is open for a finding that will not be fixed for now.
    pub fn set_aside(&mut self, finding: &str, reason: &str) -> Result<()> {
        self.withdraw_open(finding, reason)?;
        self.close_plan(finding, Some(reason))
    }

    pub fn withdraw_open(&mut self, finding: &str, reason: &str) -> Result<()> {
        self.history.open_pull(finding).cloned().map_or(Ok(()), |mut own| self.withdraw(&mut own, reason))
    }

    /// With no reason, the plan was carried out.
    pub(super) fn close_plan(&mut self, finding: &str, reason: Option<&str>) -> Result<()> {
        let Some(mut plan) = self.history.open_plan(finding).cloned() else { return Ok(()) };
        if let Some(reason) = reason {
            let cost_usd = self.state.spent_for(finding)?;
            let marker = Marker { withdrawn: Some(body::brief(reason)), cost_usd, ..plan.marker.clone() };
            plan = self.update_plan_marker(plan, marker)?;
        }
        self.forge.close(Thread::Issue(plan.issue.number))?;
        plan.issue.is_open = false;
        self.history.put_plan(plan);
        Ok(())
    }

    pub(super) fn unpark(&mut self, plan: PlanIssue) -> Result<()> {
        self.forge.remove_label(Thread::Issue(plan.issue.number), NEEDS_HUMAN_LABEL)?;
        let cost_usd = plan.marker.cost_usd.clone();
        let marker = Marker {
            cost_usd,
            origin: plan.marker.origin.clone(),
            ..Marker::new(&plan.marker.finding, plan.marker.kind)
        };
        self.update_plan_marker(plan, marker).map(drop)
    }

    /// `None` for tickets and agents, and where issues are turned off.
    pub(super) fn ensure_plan(&mut self, topic: &Topic, marker: &Marker) -> Result<Option<PlanIssue>> {
        if !self.repository.has_issues || topic.kind.rules().slot != Slot::Upkeep {
            return Ok(None);
        }
        if let Some(plan) = self.history.open_plan(&topic.id).cloned() {
            let is_current = Marker { at: marker.at, ..plan.marker.clone() } == *marker;
            return if is_current {
                Ok(Some(plan))
            } else {
                self.update_plan_marker(plan, marker.clone()).map(Some)
            };
        }
        let title = text::title(&topic.title);
        let issue =
            self.forge.create_issue(&title, &body::restamp(&topic.description, marker), &[PLAN_LABEL])?;
        let plan = PlanIssue { issue, marker: marker.clone() };
        self.history.put_plan(plan.clone());
        Ok(Some(plan))
    }

    /// What the state knows of a finding.
    pub(super) fn marker(&self, topic: &Topic) -> Result<Marker> {
        let reasons = self.state.strikes(&topic.id)?.reasons;
        Ok(Marker {
            attempts: reasons.len() as u32,
            rejections: reasons.iter().map(|reason| body::brief(reason)).collect(),
            cost_usd: self.state.spent_for(&topic.id)?,
            origin: topic.origin.clone(),
            members: topic.members.clone(),
            ..Marker::new(&topic.id, topic.kind)
        })
    }

    fn leave_to_person(
        &mut self,
        topic: &Topic,
        marker: Marker,
        reason: &str,
        comment: &str,
    ) -> Result<Option<String>> {
        let unparked = Marker { rests_at: None, ..marker.clone() };
        let Some(plan) = self.ensure_plan(topic, &unparked)? else { return Ok(None) };
        let thread = Thread::Issue(plan.issue.number);
        if !self.forge.comments(thread)?.iter().any(|said| said.body.trim() == comment.trim()) {
            self.forge.comment(thread, comment)?;
        }
        // Before the marker, so that a parked marker with no label is always a person's doing.
        self.forge.add_labels(thread, &[NEEDS_HUMAN_LABEL])?;
        let needs_person = Some(body::brief(reason));
        let remedy = Some(Remedy::for_parked(&topic.id, None).text);
        Ok(Some(self.update_plan_marker(plan, Marker { needs_person, remedy, ..marker })?.issue.url))
    }

    fn hold(&self, topic: &Topic, event: EventKind, reason: &str, url: Option<&str>) -> Result<()> {
        let hold = Hold::new(&self.repo, &topic.id, Cause::Parked, reason);
        self.state.hold(&Hold { url: url.map(str::to_owned), ..hold })?;
        self.state.log(&Event::new(event, &topic.title).in_repo(&self.repo).about(&topic.id, url))
    }

    fn update_plan_marker(&mut self, mut plan: PlanIssue, marker: Marker) -> Result<PlanIssue> {
        let text = plan_text::with_state(&plan.issue.body, marker.needs_person.is_some());
        plan.issue.body = body::restamp(&text, &marker);
        plan.marker = marker;
        self.forge.edit(Thread::Issue(plan.issue.number), &plan.issue.title, &plan.issue.body)?;
        self.history.put_plan(plan.clone());
        Ok(plan)
    }
}
