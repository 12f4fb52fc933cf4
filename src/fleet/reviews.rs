//! The reviews on a repository's open pull requests, within the caps and the switches.

use anyhow::Result;

use super::push::Push;
use crate::base::failure::Postponed;
use crate::git::Checkout;
use crate::pipeline::patcher::Revision;
use crate::pipeline::publisher::{MOST_ROUNDS, OwnPull, Reply};
use crate::pipeline::report::RepoReport;
use crate::pipeline::revisions::{Reviews, why_not_revised};
use crate::services::forge::{PullState, Remark};
use crate::state::PullStatus;
use crate::work::WhyNot;

/// Of one round, so that a revision which always kills its run is not paid for without end.
const MOST_STARTS: u32 = 3;

impl Push<'_> {
    /// Reads each open pull request's reviews, and does all that needs no model. The rest is left in `to_revise`.
    pub fn listen(&mut self, report: &mut RepoReport) -> Result<()> {
        let open: Vec<OwnPull> = self.publisher.history.open_pulls().cloned().collect();
        if !open.is_empty() {
            self.check_switches()?;
        }
        for mut own in open.into_iter().rev() {
            self.publisher.finish_answer(&mut own)?;
            let remarks = self.publisher.hear(&mut own)?.new;
            if remarks.is_empty() || own.pull.state != PullState::Open {
                continue;
            }
            let reviewed = own.reviewed();
            if reviewed.rounds >= MOST_ROUNDS {
                let reason =
                    format!("greenkeep has answered {MOST_ROUNDS} reviews of it, which is its limit");
                self.publisher.turn_down(&mut own, &remarks, &reason)?;
            } else if reviewed.starts >= MOST_STARTS {
                let reason = format!("greenkeep began to revise it {MOST_STARTS} times, and never finished");
                self.publisher.turn_down(&mut own, &remarks, &reason)?;
            } else if let Some(why) = self.run.models.unavailable() {
                let reason = WhyNot::NeedsModel(why).to_string();
                report.note(&why_not_revised(&own, &reason));
                self.publisher.put_off_revision(&mut own, &reason)?;
            } else {
                self.to_revise.push(own.pull.number);
            }
        }
        Ok(())
    }

    fn revision(
        &self,
        checkout: &Checkout,
        own: &OwnPull,
        remarks: Vec<Remark>,
        answered: Vec<Remark>,
    ) -> Result<Revision> {
        let patch = self.publisher.own_patch(checkout, own)?.unwrap_or_default();
        let author = own.marker.gated.as_ref().map(|gated| gated.author.clone());
        let change = author.and_then(|author| checkout.change_from_patch(&patch, author).ok());
        Ok(Revision { remarks, answered, diff: String::from_utf8_lossy(&patch).into_owned(), change })
    }
}

impl Reviews for Push<'_> {
    fn waiting(&self) -> Vec<OwnPull> {
        let open = self.publisher.history.open_pulls();
        open.filter(|own| self.to_revise.contains(&own.pull.number)).cloned().collect()
    }

    fn begin(&mut self, checkout: &Checkout, own: &mut OwnPull) -> Result<Option<Revision>> {
        self.to_revise.retain(|number| *number != own.pull.number);
        self.check_switches()?;
        self.publisher.ensure_rights()?;
        if self.publisher.is_branch_taken(checkout, &own.marker.finding)? {
            return Err(Postponed("a person has pushed to its branch".to_owned()).into());
        }
        let requests = self.publisher.hear(own)?;
        if requests.new.is_empty() {
            return Ok(None);
        }
        let revision = self.revision(checkout, own, requests.new, requests.answered)?;
        let starts = own.reviewed().starts + 1;
        self.publisher.count_starts(own, starts)?;
        Ok((own.pull.state == PullState::Open).then_some(revision))
    }

    fn cancel(&mut self, own: &mut OwnPull) -> Result<()> {
        let starts = own.reviewed().starts.saturating_sub(1);
        self.publisher.count_starts(own, starts)
    }

    fn put_off(&mut self, own: &mut OwnPull, reason: &str) -> Result<()> {
        self.to_revise.retain(|number| *number != own.pull.number);
        self.publisher.put_off_revision(own, reason)
    }

    fn answer(
        &mut self,
        checkout: &Checkout,
        own: &mut OwnPull,
        to: &Revision,
        reply: &Reply,
    ) -> Result<bool> {
        self.check_switches()?;
        self.publisher.answer(checkout, own, &to.remarks, reply)
    }

    fn declined(&self, checkout: &Checkout, finding: &str) -> Result<Option<Revision>> {
        let newest = self.publisher.history.pulls.iter().find(|own| own.marker.finding == finding);
        let Some(own) = newest.filter(|own| own.status() == PullStatus::Declined) else { return Ok(None) };
        let remarks = self.publisher.remarks_of_maintainers(own)?;
        self.revision(checkout, own, remarks, Vec::new()).map(Some)
    }
}
