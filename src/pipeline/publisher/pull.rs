//! Turns a judged change into a branch and a pull request.

use anyhow::Result;

use super::branch::Pushed;
use super::marker::GATE_VERSION;
use super::{Gated, Marker, OwnPull, PERSON_PUSHED, Publisher, Topic, body, branch, ci};
use crate::base::failure::Postponed;
use crate::git::{self, Checkout};
use crate::pipeline::gate::GateReport;
use crate::services::forge::{NewPull, Thread, text};
use crate::state::Cause;
use crate::work::{Batch, Change, Kind, Verdict};

/// A change that the gate did not reject.
pub struct Submission<'a> {
    pub batch: &'a Batch,
    pub change: &'a Change,
    pub report: &'a GateReport,
    pub commit_message: &'a str,
    pub attempts: u32,
}

impl Publisher<'_> {
    /// A person may close a batch while it is gated again. A new pull request for a part would read as their retry.
    fn declined_meanwhile(&self, batch: &Batch) -> Result<Option<String>> {
        if batch.kind != Kind::Lint && !batch.kind.is_bump() {
            return Ok(None);
        }
        let is_member = |id: &str| batch.findings().iter().any(|finding| finding.id == id);
        let mut holds = self.state.holds(Some(&self.repo))?.into_iter();
        Ok(holds
            .find(|hold| hold.cause == Cause::Declined && is_member(&hold.finding))
            .map(|hold| hold.reason))
    }

    /// Opens the pull request, or brings the batch's open one up to date. `None` if a person has its branch.
    pub fn publish(&mut self, checkout: &Checkout, submission: &Submission) -> Result<Option<OwnPull>> {
        let Submission { batch, change, report, commit_message, attempts } = *submission;
        if let Some(reason) = self.declined_meanwhile(batch)? {
            return Err(Postponed(reason).into());
        }
        let verdict = report.verdict();
        let is_draft = verdict <= Verdict::Draft;
        if let Some(mut own) =
            self.history.open_pull(&batch.id).cloned().filter(|own| own.pull.is_draft != is_draft)
        {
            self.withdraw(
                &mut own,
                &format!("checked again on the new base branch, the change gets the verdict {verdict}"),
            )?;
        }
        self.withdraw_overlapping(batch)?;
        let topic = Topic::of_batch(batch, &checkout.head);
        let marker = Marker { attempts, category: change.pull_text.category.clone(), ..self.marker(&topic)? };
        let plan = self.ensure_plan(&topic, &marker)?;

        let head = checkout.commit_as(&self.forge.commit_email()?, change, commit_message)?;
        let on_base = self.forge.checks_of_base(&checkout.head)?;
        let declared =
            ci::declared(checkout, &*self.forge, &self.repository.default_branch, !on_base.0.is_empty())?;
        let awaited = self.awaited(&declared, &on_base)?;
        let ci = awaited.expected(&declared);
        match self.push(checkout, &batch.id, &head) {
            Ok(Pushed::Done) => {}
            Ok(Pushed::BranchIsTaken) => return Ok(None),
            Err(error) if git::refuses_workflows(&format!("{error:#}")) => {
                let reason = self.prepare_fresh_push(checkout, &batch.id)?;
                return Err(reason.map_or(error, |reason| Postponed(reason.to_owned()).into()));
            }
            Err(error) => return Err(error),
        }
        let base = checkout.head.clone();
        let author = change.author.clone();
        let marker = Marker {
            at: crate::state::now(),
            gated: Some(Gated {
                verdict,
                gate_version: GATE_VERSION.to_owned(),
                base,
                head,
                author,
                ci,
                awaited,
                is_queued: false,
                is_untested: report.needs_no_test(),
                proof: report.proof(),
            }),
            ..marker
        };
        let subject = commit_message.lines().next().unwrap_or_default();
        let title = text::title(change.pull_text.title.as_deref().unwrap_or(subject));
        let report_url =
            change.pull_text.report.as_ref().map(|path| self.forge.file_url(&branch::name(&batch.id), path));
        let body = body::pull(submission, &marker, report_url, plan.map(|plan| plan.issue.number));
        let pull = match self.history.open_pull(&batch.id) {
            Some(open) => {
                self.forge.edit(Thread::Pull(open.pull.number), &title, &body)?;
                self.forge.pull(open.pull.number)?
            }
            None => self.forge.create_pull(&NewPull {
                branch: &branch::name(&batch.id),
                base: &self.repository.default_branch,
                title: &title,
                body: &body,
                labels: &[],
                is_draft,
            })?,
        };
        let own = OwnPull { pull, marker };
        self.track(&own)?;
        Ok(Some(own))
    }

    /// GitHub can take the base's own change to a workflow for the token's. Says why a later push will get through, if
    /// one will.
    fn prepare_fresh_push(&mut self, checkout: &Checkout, id: &str) -> Result<Option<&'static str>> {
        if self.forge.branch_head(&self.repository.default_branch)?.as_ref() != Some(&checkout.head) {
            return Ok(Some("the base branch's workflows changed meanwhile, so it must be checked again"));
        }
        let Some(mut own) = self.history.open_pull(id).filter(|own| own.to_merge().is_some()).cloned() else {
            return Ok(None);
        };
        let reason = "the token may not rebase its branch past a change to the workflows, so greenkeep opens a new pull request";
        self.withdraw(&mut own, reason)?;
        Ok(own.marker.withdrawn.is_some().then_some(reason))
    }

    /// No finding is in two open pull requests.
    fn withdraw_overlapping(&mut self, batch: &Batch) -> Result<()> {
        let overlaps = |own: &&OwnPull| {
            own.marker.finding != batch.id
                && batch.findings().iter().any(|finding| own.marker.covers(&finding.id))
        };
        let replaced: Vec<OwnPull> = self.history.open_pulls().filter(overlaps).cloned().collect();
        for mut own in replaced {
            self.withdraw(&mut own, "another pull request takes its place")?;
        }
        Ok(())
    }

    /// Whether even a change that may be merged will wait for a person here.
    pub fn would_need_person(&self) -> Result<bool> {
        // What holds one up will hold the next: a red base, CI that never starts, a token that may not merge.
        let is_held_up = |own: &OwnPull| {
            own.to_merge().is_some()
                && own.marker.needs_person.as_ref().is_some_and(|why| why != PERSON_PUSHED)
        };
        Ok(self.history.open_pulls().any(is_held_up)
            || self.forge.protection(&self.repository.default_branch)?.required_approvals > 0)
    }
}
