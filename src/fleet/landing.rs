//! Moves a repository's open pull requests on, within the budget and the switches.

use anyhow::{Context, Result};

use super::push::Push;
use crate::pipeline::publisher::{HandOver, OwnPull, Step};
use crate::pipeline::report::RepoReport;
use crate::state::{Cause, PullStatus};
use crate::work::{Batch, Delay, Ending, Finding, Origin, Outcome, Refusal, Remedy, Subject, WhyNot};

/// How a repository's open pull requests stand after one look.
#[derive(Clone, Copy, PartialEq)]
pub enum Landing {
    /// A check is still running on one.
    WorthWaiting,
    Settled,
}

/// Where one look left one pull request.
struct Progress {
    ending: Ending,
    reason: Option<String>,
    /// If the ending's usual one would be wrong.
    remedy: Option<Remedy>,
    landing: Landing,
}

impl Progress {
    fn settled(ending: Ending, reason: impl Into<String>) -> Self {
        Self { ending, reason: Some(reason.into()), remedy: None, landing: Landing::Settled }
    }

    fn with_remedy(self, remedy: Remedy) -> Self {
        Self { remedy: Some(remedy), ..self }
    }
}

impl Push<'_> {
    /// Takes one look at each open pull request, the oldest first.
    pub fn land(&mut self, report: &mut RepoReport) -> Result<Landing> {
        // With nothing to land, the next step that may write fetches for itself.
        if self.publisher.history.open_pulls().next().is_none() {
            self.check_switches_as_fetched()?;
        } else {
            self.check_switches()?;
        }
        self.stale.clear();
        let mut landing = Landing::Settled;
        let open = self.publisher.history.open_pulls().filter(|own| own.to_merge().is_some());
        let open: Vec<OwnPull> = open.cloned().collect();
        for mut own in open.into_iter().rev() {
            let old_status = own.status();
            let old_need = own.marker.needs_person.clone();
            let progress = self.advance(&mut own)?;
            if progress.landing == Landing::WorthWaiting {
                landing = Landing::WorthWaiting;
            }
            let has_changed = old_status != own.status() || old_need != own.marker.needs_person;
            if has_changed || old_status == PullStatus::InFlight {
                let outcome = self.outcome_of(&own, report)?;
                outcome.result = progress.ending;
                outcome.reason = progress.reason;
                outcome.remedy = progress.remedy.or(own.remedy());
                if outcome.result == Ending::Parked {
                    let reason = outcome.reason.clone().unwrap_or_default();
                    outcome.hold(WhyNot::Parked { reason, until: None });
                }
                outcome.ensure_remedy();
            }
        }
        Ok(landing)
    }

    /// Frees the budget of pull requests that are stale and that the pipeline could not renew.
    pub fn give_up_on_stale(&mut self, report: &RepoReport) -> Result<()> {
        for id in std::mem::take(&mut self.stale) {
            let Some(mut own) = self.publisher.history.open_pull(&id).cloned() else { continue };
            let members = report.findings.iter().filter(|finding| own.marker.covers(&finding.id));
            let reasons: Vec<&WhyNot> = members.filter_map(|finding| finding.why_not.as_ref()).collect();
            let refusal = reasons.iter().find(|why_not| matches!(why_not, WhyNot::Unwanted(_)));
            let why_not = refusal.or(reasons.first());
            if let Some(WhyNot::Unwanted(refusal)) = why_not {
                self.publisher.withdraw(&mut own, &refusal.reason)?;
                continue;
            }
            let why = why_not.map(|why| format!(": {why}")).unwrap_or_default();
            let why_stale =
                if self.now_needs_tests(&own) { "tests are now required" } else { own.why_stale() };
            let reason = format!("{why_stale}, and it cannot be checked again now{why}");
            let held = report.findings.iter().filter(|finding| own.marker.covers(&finding.id));
            let remedy = held.filter_map(Finding::remedy).map(|remedy| remedy.text).next();
            self.publisher.hand_over(&mut own, &HandOver::Stale { reason, remedy })?;
        }
        Ok(())
    }

    fn advance(&mut self, own: &mut OwnPull) -> Result<Progress> {
        let mut holds = self.run.state.holds(Some(&self.publisher.repo))?.into_iter();
        let is_unwanted = |cause| matches!(cause, Cause::Ignored | Cause::Declined);
        if let Some(hold) = holds.find(|hold| own.marker.covers(&hold.finding) && is_unwanted(hold.cause)) {
            self.publisher.withdraw(own, &hold.reason)?;
            return Ok(Progress::settled(Ending::Failed, &hold.reason).with_remedy(hold.remedy()));
        }
        match self.publisher.next_step(own)? {
            Some(Step::Merge) => self.merge(own),
            step => self.follow(own, step),
        }
    }

    /// A change to the config, unlike one to the policy, does not move the base.
    fn now_needs_tests(&self, own: &OwnPull) -> bool {
        self.run.config.require_tests && own.to_merge().is_some_and(|gated| gated.is_untested)
    }

    fn merge(&mut self, own: &mut OwnPull) -> Result<Progress> {
        if self.now_needs_tests(own) {
            self.stale.push(own.marker.finding.clone());
            return Ok(Progress::settled(
                Ending::Waiting,
                "it must be checked again, since tests are now required",
            ));
        }
        if self.may_be_refused(own)? {
            self.stale.push(own.marker.finding.clone());
            let reason = "it must be checked again, since it may be a finding that you refused";
            return Ok(Progress::settled(Ending::Waiting, reason));
        }
        self.check_switches()?;
        if own.marker.kind.rules().urgent {
            let step = self.publisher.merge(own)?;
            return self.follow(own, step);
        }
        let holds_place = own.status() == PullStatus::InFlight;
        match self.budget.spend(holds_place, || self.publisher.merge(own))? {
            Some(step) => self.follow(own, step),
            None => {
                let delay = Delay::BudgetSpent;
                Ok(Progress::settled(Ending::Waiting, delay.to_string()).with_remedy(delay.remedy()))
            }
        }
    }

    /// There is no step for a pull request that is no longer open.
    fn follow(&mut self, own: &mut OwnPull, step: Option<Step>) -> Result<Progress> {
        let is_in_flight = own.status() == PullStatus::InFlight;
        Ok(match step {
            None if own.status() == PullStatus::Merged => {
                self.has_merged = true;
                Progress { ending: Ending::Merged, reason: None, remedy: None, landing: Landing::Settled }
            }
            None | Some(Step::Merge) => {
                let reason = "its pull request was closed".to_owned();
                let refusal = Refusal { reason, retry: Some(own.marker.finding.clone()) };
                Progress::settled(Ending::Failed, &refusal.reason).with_remedy(refusal.remedy())
            }
            Some(Step::Wait(reason)) if is_in_flight => {
                Progress { landing: Landing::WorthWaiting, ..Progress::settled(Ending::Waiting, reason) }
            }
            Some(Step::Wait(reason)) => Progress::settled(Ending::Waiting, reason),
            Some(Step::GateAgain) => {
                // One that waits for a person is renewed once a day, not at every push to the base.
                if self.takes_new_work || is_in_flight {
                    self.stale.push(own.marker.finding.clone());
                }
                Progress::settled(
                    Ending::Waiting,
                    format!("{}, so it must be checked again", own.why_stale()),
                )
            }
            Some(Step::Fail(reason)) => Progress::settled(self.publisher.fail(own, &reason)?, reason),
            Some(Step::HandOver(why)) => {
                self.publisher.hand_over(own, &why)?;
                Progress::settled(Ending::Proposed, why.to_string())
            }
        })
    }

    /// Whether the owner has refused a finding of its kind that it was not compared with when it was gated.
    fn may_be_refused(&self, own: &OwnPull) -> Result<bool> {
        for hold in self.run.state.holds(Some(&self.publisher.repo))? {
            // A revert moves the base, which has it gated again anyway.
            let is_later = hold.cause != Cause::Reverted && hold.since > own.marker.at;
            let has_origins = own.marker.origin.is_some() || own.marker.is_batch();
            if hold.cause.is_refusal() && (is_later || !has_origins) {
                let refused = self.run.state.finding(&hold.finding)?;
                if refused.is_none_or(|refused| refused.kind == own.marker.kind) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// This run's outcome for a pull request, which an earlier run may have opened.
    fn outcome_of<'r>(&self, own: &OwnPull, report: &'r mut RepoReport) -> Result<&'r mut Outcome> {
        let id = &own.marker.finding;
        let outcomes = report.outcomes.get_or_insert_default();
        if let Some(index) = outcomes.iter().position(|outcome| outcome.batch.id == *id) {
            return Ok(&mut outcomes[index]);
        }
        let findings = own.marker.findings().into_iter().map(|id| self.published_finding(own, id));
        let batch = Batch::new(findings.collect::<Result<_>>()?).context("its marker names no finding")?;
        let attempts = own.marker.attempts;
        let url = Some(own.pull.url.clone());
        Ok(outcomes.push_mut(Outcome { attempts, url, ..Outcome::of_batch(&batch, Ending::Waiting) }))
    }

    /// One finding of a pull request, as far as the state or the marker knows it.
    fn published_finding(&self, own: &OwnPull, id: &str) -> Result<Finding> {
        let mut finding = Finding::new("", own.marker.kind, "", &[], Subject::Published);
        finding.id = id.to_owned();
        if let Some(known) = self.run.state.finding(id)? {
            return Ok(Finding {
                rule: known.rule,
                path: known.path,
                line: known.line,
                title: known.title,
                ..finding
            });
        }
        Ok(match own.marker.origin_of_member(id) {
            Some(Origin { rule, path, line, title, .. }) => Finding { rule, path, line, title, ..finding },
            None => Finding { title: own.pull.title.clone(), ..finding },
        })
    }
}
