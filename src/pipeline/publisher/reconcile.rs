//! Matches the state to the forge, and finishes what a run that was cut short left half done.

use std::collections::HashSet;

use anyhow::Result;
use jiff::Timestamp;

use super::plan::REST;
use super::{Marker, NEEDS_HUMAN_LABEL, OwnPull, PlanIssue, Publisher};
use crate::state::{self, Cause, Event, EventKind, Hold, KnownPull, PullStatus};
use crate::work::{Slot, Verdict};

impl Publisher<'_> {
    pub(super) fn reconcile(&mut self) -> Result<()> {
        let pulls = self.history.pulls.clone();
        let plans = self.history.plans.clone();
        let markers = pulls.iter().map(|own| &own.marker).chain(plans.iter().map(|plan| &plan.marker));
        for (marker, (day, usd)) in
            markers.flat_map(|marker| marker.cost_usd.iter().map(move |cost| (marker, cost)))
        {
            self.state.spent_at_least(*day, &self.repo, &marker.finding, *usd)?;
        }
        for known in self.state.open_pulls()?.iter().filter(|known| known.repo == self.repo) {
            if !pulls.iter().any(|own| own.pull.number == known.number) {
                self.state.drop_pull(&self.repo, known.number)?;
            }
        }
        for own in pulls.iter().rev() {
            self.track(own)?;
        }
        // Only a finding's newest pull request and newest issue say where it stands.
        let mut seen = HashSet::new();
        for own in pulls.iter().filter(|own| seen.insert(&own.marker.finding)) {
            self.reconcile_pull(own.clone())?;
        }
        let mut seen = HashSet::new();
        for plan in
            self.history.plans.clone().into_iter().filter(|plan| seen.insert(plan.marker.finding.clone()))
        {
            self.reconcile_plan(plan)?;
        }
        self.sweep_branches()
    }

    /// Records where a pull request stands, and logs it if that is news.
    pub(super) fn track(&mut self, own: &OwnPull) -> Result<()> {
        self.history.put_pull(own.clone());
        let OwnPull { pull, marker } = own;
        let known = self.state.pull(&self.repo, pull.number)?;
        let current = KnownPull {
            repo: self.repo.clone(),
            number: pull.number,
            finding: marker.finding.clone(),
            kind: marker.kind,
            category: marker.category.clone(),
            title: pull.title.clone(),
            url: pull.url.clone(),
            verdict: own.verdict(),
            proof: own.to_merge().filter(|gated| gated.head == pull.head_sha).and_then(|gated| gated.proof),
            status: own.status(),
            reason: marker.withdrawn.clone().or(marker.needs_person.clone()),
            remedy: own.remedy(),
            is_budgeted: own.verdict() == Verdict::Merge && !marker.kind.rules().urgent,
            opened_at: pull.created_at,
            closed_at: pull.merged_at.or(pull.closed_at),
            reverted_by: known.as_ref().and_then(|known| known.reverted_by.clone()),
            members: marker.members.iter().map(|member| member.finding.clone()).collect(),
        };
        if known.as_ref() == Some(&current) {
            return Ok(());
        }
        self.state.save_pull(&current)?;
        // What is merely recovered from the forge is no news.
        if known.map_or(current.closed_at.is_some(), |known| known.status == current.status) {
            return Ok(());
        }
        let kind = match current.status {
            PullStatus::InFlight => EventKind::Opened,
            PullStatus::NeedsPerson => EventKind::Proposed,
            PullStatus::Merged => EventKind::Merged,
            PullStatus::Declined => EventKind::Declined,
            PullStatus::Withdrawn => EventKind::Withdrawn,
        };
        tracing::info!("{kind:?} {}: {}", pull.url, pull.title);
        let text = match (kind, marker.kind.rules().slot) {
            (EventKind::Declined, Slot::Agent) => {
                format!("the agent skips this target until its list of targets changes: {}", pull.title)
            }
            _ => pull.title.clone(),
        };
        self.state
            .log(&Event::new(kind, text).in_repo(&self.repo).about(&marker.finding, Some(&pull.url)))?;
        match current.status {
            PullStatus::Merged => {
                for finding in marker.findings() {
                    self.state.set_strikes(finding, &[])?;
                    self.state.mark_gone(finding)?;
                }
                Ok(())
            }
            PullStatus::Declined => self.decline(marker, &pull.url, current.closed_at),
            _ => self.lift_declines(marker, &pull.url, pull.created_at),
        }
    }

    fn reconcile_pull(&mut self, mut own: OwnPull) -> Result<()> {
        let finding = own.marker.finding.clone();
        let has_plan =
            self.history.open_plan(&finding).is_some_and(|plan| plan.issue.created_at <= own.pull.created_at);
        match (own.status(), own.marker.withdrawn.clone()) {
            (PullStatus::InFlight | PullStatus::NeedsPerson, Some(reason)) => {
                return self.withdraw(&mut own, &reason);
            }
            (PullStatus::Declined, _) => self.decline(&own.marker, &own.pull.url, own.pull.closed_at)?,
            _ => {}
        }
        if has_plan { self.tidy_after(&own) } else { Ok(()) }
    }

    fn reconcile_plan(&mut self, plan: PlanIssue) -> Result<()> {
        let PlanIssue { issue, marker } = &plan;
        let id = marker.finding.as_str();
        if let Some(reason) = &marker.withdrawn {
            return self.close_plan(id, Some(reason));
        }
        if !issue.is_open {
            let is_settled = |own: &OwnPull| {
                let is_its_own = own.marker.finding == id && own.pull.created_at >= issue.created_at;
                is_its_own && matches!(own.status(), PullStatus::Merged | PullStatus::Declined)
            };
            if self.history.pulls.iter().any(is_settled) {
                return Ok(());
            }
            self.state.release(id, Cause::Parked)?;
            return self.decline(marker, &issue.url, issue.closed_at);
        }
        self.lift_declines(marker, &issue.url, issue.created_at)?;
        if marker.is_batch() {
            return Ok(());
        }
        let strikes = self.state.strikes(id)?;
        let is_unlabelled = marker.needs_person.is_some() && !issue.has_label(NEEDS_HUMAN_LABEL);
        if is_unlabelled && !strikes.forgives(marker.at) {
            self.state.forgive(&self.repo, id)?;
        }
        if is_unlabelled || strikes.forgives(marker.at) {
            let is_clean = marker.needs_person.is_none() && marker.rejections.is_empty();
            return if is_clean { Ok(()) } else { self.unpark(plan) };
        }
        if marker.rejections.len() > strikes.reasons.len() {
            self.state.set_strikes(id, &marker.rejections)?;
        }
        if let Some(head) = marker.rests_at.as_ref().filter(|head| **head == self.mirror.head) {
            self.state.rest(&self.repo, marker.at + REST, head)?;
        }
        let Some(reason) = &marker.needs_person else { return Ok(()) };
        let hold = Hold::new(&self.repo, id, Cause::Parked, reason);
        self.state.hold(&Hold { since: marker.at, url: Some(issue.url.clone()), ..hold })
    }

    /// Holds each finding of a pull request or an issue that a person closed.
    fn decline(&self, marker: &Marker, url: &str, at: Option<Timestamp>) -> Result<()> {
        let since = at.unwrap_or_else(state::now);
        for finding in marker.findings() {
            // A machine with no state learns of a `retry` only by what was opened after it.
            let is_retried = self.state.strikes(finding)?.forgives(since)
                || self.history.is_taken_up_again(finding, &marker.finding, since);
            if !is_retried {
                let hold = Hold::new(&self.repo, finding, Cause::Declined, format!("a person closed {url}"));
                self.state.hold(&Hold { since, url: Some(url.to_owned()), ..hold })?;
            }
        }
        Ok(())
    }

    /// For a pull request or an issue that is not declined. A no that was said elsewhere since it was opened stands.
    fn lift_declines(&self, marker: &Marker, url: &str, opened_at: Timestamp) -> Result<()> {
        for hold in self.state.holds(Some(&self.repo))? {
            let is_outdated = hold.url.as_deref() == Some(url) || hold.since < opened_at;
            if hold.cause == Cause::Declined && marker.covers(&hold.finding) && is_outdated {
                self.state.release(&hold.finding, Cause::Declined)?;
            }
        }
        Ok(())
    }
}
