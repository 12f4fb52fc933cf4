//! Takes an open pull request to its end: merged, withdrawn, or left to a person.

use anyhow::{Context, Result};

use super::step::{self, Facts, Head, Step};
use super::{HandOver, Marker, OwnPull, Publisher, Topic, body};
use crate::services::forge::{Ci, Commit, Merge, PullState, Squash, Thread};
use crate::state::{self, PullStatus};
use crate::work::Ending;

impl Publisher<'_> {
    /// Reads a pull request anew. `None` once it is closed or no longer greenkeep's to merge.
    pub fn next_step(&mut self, own: &mut OwnPull) -> Result<Option<Step>> {
        self.reload(own)?;
        let Some(gated) = own.to_merge().filter(|_| own.pull.state == PullState::Open) else {
            return Ok(None);
        };
        let base = &self.repository.default_branch;
        let mut required = self.forge.protection(base)?.required_checks;
        let checks = self.forge.checks(&gated.head)?;
        let sees_every_check = self.forge.sees_every_check(&gated.head)?;
        if !sees_every_check {
            // It may have passed unseen. If it has not, the forge blocks the merge.
            required.retain(|name| checks.has_reported(name));
        }
        let ci = checks.summary(&required);
        let on_base =
            matches!(ci, Ci::Failed(_)).then(|| self.forge.checks_of_base(&gated.base)).transpose()?;
        Ok(Some(step::next(&Facts {
            head: self.head_of(own)?,
            is_repurposed: own.pull.is_draft || own.pull.base != *base,
            has_base_moved: self.mirror.head != gated.base,
            is_from_another_gate: gated.is_from_another_gate(),
            is_queued: gated.is_queued,
            has_left_queue: gated.is_queued && self.forge.has_left_queue(own.pull.number)?,
            ci,
            failing_on_base: match on_base.map(|checks| checks.summary(&[])) {
                Some(Ci::Failed(names)) => names,
                _ => Vec::new(),
            },
            has_required_checks: !required.is_empty(),
            missing_jobs: gated.awaited.missing_jobs(&checks),
            missing_usual: gated.awaited.missing_usual(&checks),
            may_have_more: gated.awaited.has_unnamed || checks.has_skipped() || !sees_every_check,
            expected: gated.ci,
            age: state::now().duration_since(own.marker.at),
        })))
    }

    /// Squash-merges the gated commit; update the mirror just before. If the forge will not, returns what to do instead.
    pub fn merge(&mut self, own: &mut OwnPull) -> Result<Option<Step>> {
        let number = own.pull.number;
        let mut gated = own.to_merge().context("greenkeep has no record of checking it")?.clone();
        if self.mirror.head != gated.base {
            return Ok(Some(Step::GateAgain));
        }
        let pushed_at = own.marker.at;
        let wait = |reason: &str| {
            if state::now().duration_since(pushed_at) < step::PATIENCE {
                Step::Wait(reason.to_owned())
            } else {
                Step::HandOver(HandOver::WaitedADay(reason.to_owned()))
            }
        };
        if let Some(plan) = self.history.open_plan(&own.marker.finding)
            && !self.forge.issue(plan.issue.number)?.is_open
        {
            return Ok(Some(Step::HandOver(HandOver::PlanClosed)));
        }
        if self.is_with_reviewer(own)? {
            return Ok(Some(Step::HandOver(HandOver::ChangeAsked)));
        }
        let commits = self.forge.pull_commits(number)?;
        let Some(commit) = commits.iter().find(|commit| commit.sha == gated.head) else {
            return Ok(Some(wait("the forge does not yet show the commit that greenkeep checked")));
        };
        let (subject, body) = commit.message.split_once('\n').unwrap_or((&commit.message, ""));
        self.expect_merge(number)?;
        Ok(Some(
            match self.forge.merge(number, &Squash { sha: &gated.head, subject, body: body.trim() })? {
                Merge::Merged { commit } => {
                    own.pull.state = PullState::Merged;
                    own.pull.merge_commit = Some(commit);
                    own.pull.merged_at = Some(state::now());
                    self.track(own)?;
                    self.tidy_after(own)?;
                    return Ok(None);
                }
                Merge::Queued => {
                    let step = wait("it is in the merge queue");
                    gated.is_queued = true;
                    self.update_marker(own, Marker { gated: Some(gated), ..own.marker.clone() })?;
                    step
                }
                Merge::Behind => Step::GateAgain,
                Merge::NeedsApproval => Step::HandOver(HandOver::NeedsApproval),
                Merge::Refused(why) => Step::HandOver(HandOver::Refused(why)),
                Merge::ChecksPending | Merge::ChecksFailed => wait("the forge still waits for a check"),
                Merge::HiddenCheck => wait("a check that this token may not read has not passed"),
                // Something changed a moment ago, and the next look will show what.
                Merge::HeadMoved | Merge::Conflict | Merge::NotReady | Merge::Draft | Merge::Closed => {
                    wait("the forge is not ready to merge it")
                }
            },
        ))
    }

    pub fn hand_over(&mut self, own: &mut OwnPull, why: &HandOver) -> Result<()> {
        self.update_marker(own, own.marker.clone().handed_over(why))
    }

    /// Counts a failure in CI as a rejected attempt. The ending is `Failed` or `Parked`.
    /// A batch's failure counts against none of its findings. Its marker has later runs try them in halves.
    pub fn fail(&mut self, own: &mut OwnPull, reason: &str) -> Result<Ending> {
        if own.marker.is_batch() {
            self.update_marker(own, Marker { rejections: vec![body::brief(reason)], ..own.marker.clone() })?;
            self.withdraw(own, &format!("its fixes are tried in smaller batches: {reason}"))?;
            return Ok(Ending::Failed);
        }
        let topic = Topic::of_pull(own);
        // The commit's name makes this safe to repeat.
        let rejection = format!("{reason} (commit {:.8})", own.pull.head_sha);
        let mut rejections = self.state.strikes(&topic.id)?.reasons;
        if !rejections.contains(&rejection) {
            rejections.push(rejection);
            self.state.set_strikes(&topic.id, &rejections)?;
        }
        self.note_attempts(&topic)?;
        self.withdraw(own, reason)?;
        if (rejections.len() as u32) < topic.kind.rules().max_attempts {
            return Ok(Ending::Failed);
        }
        self.park(&topic, reason)?;
        Ok(Ending::Parked)
    }

    /// Closes a pull request so that it does not read as a person's no. One with a person's commit or review stays.
    pub fn withdraw(&mut self, own: &mut OwnPull, reason: &str) -> Result<()> {
        self.reload(own)?;
        if own.pull.state != PullState::Open || self.is_with_reviewer(own)? {
            return Ok(());
        }
        if self.head_of(own)? == Head::Persons {
            return self.hand_over(own, &HandOver::PersonPushed);
        }
        self.update_marker(own, Marker { withdrawn: Some(body::brief(reason)), ..own.marker.clone() })?;
        self.forge.close(Thread::Pull(own.pull.number))?;
        own.pull.state = PullState::Closed;
        own.pull.closed_at = Some(state::now());
        self.track(own)?;
        if own.marker.is_batch() { self.tidy_after(own) } else { self.delete_own_branch(own) }
    }

    /// Does what the forge may not have done by itself.
    pub(super) fn tidy_after(&mut self, own: &OwnPull) -> Result<()> {
        match own.status() {
            PullStatus::Merged => self.close_plan(&own.marker.finding, None)?,
            PullStatus::Declined => {
                self.close_plan(&own.marker.finding, Some("its pull request was declined"))?
            }
            // A finding keeps its issue for the next attempt. A batch has none.
            PullStatus::Withdrawn if own.marker.is_batch() => {
                self.close_plan(&own.marker.finding, own.marker.withdrawn.as_deref())?
            }
            _ => return Ok(()),
        }
        self.delete_own_branch(own)
    }

    pub(super) fn reload(&mut self, own: &mut OwnPull) -> Result<()> {
        own.pull = self.forge.pull(own.pull.number)?;
        self.track(own)?;
        self.tidy_after(own)
    }

    fn head_of(&self, own: &OwnPull) -> Result<Head> {
        if own.marker.gated.as_ref().is_some_and(|gated| gated.head == own.pull.head_sha) {
            return Ok(Head::Gated);
        }
        let commits = self.forge.pull_commits(own.pull.number)?;
        let is_ours = commits.iter().all(Commit::is_greenkeeps);
        Ok(if is_ours { Head::Ungated } else { Head::Persons })
    }

    pub(super) fn update_marker(&mut self, own: &mut OwnPull, marker: Marker) -> Result<()> {
        if marker != own.marker {
            own.pull.body = body::restamp(&own.pull.body, &marker);
            own.marker = marker;
            self.forge.edit(Thread::Pull(own.pull.number), &own.pull.title, &own.pull.body)?;
        }
        self.track(own)
    }
}
