//! Whether a repository may start on a kind of work now, in a run with `--push`.

use anyhow::Result;
use jiff::ZonedDateTime;

use super::push::Push;
use super::schedule;
use crate::pipeline::context::Context;
use crate::pipeline::publisher::OwnPull;
use crate::state::PullStatus;
use crate::work::{Delay, Kind, Slot, Verdict};

impl Push<'_> {
    /// Why work of this kind must wait, if it must.
    pub(super) fn obstacle(&self, context: &Context, kind: Kind) -> Result<Option<Delay>> {
        let rules = kind.rules();
        let is_upkeep = rules.slot == Slot::Upkeep;
        if !self.takes_new_work || is_upkeep && self.has_merged {
            return Ok(Some(Delay::HadItsTurn));
        }
        if let Some(own) = self.pull_ahead_of(kind) {
            return Ok(Some(Delay::Behind(own.pull.url.clone())));
        }
        if rules.urgent {
            return Ok(None);
        }
        if self.is_scheduled && !self.is_going_on && self.has_recent_pull(context, rules.slot) {
            return Ok(Some(Delay::HadItsTurn));
        }
        if is_upkeep && let Some(reason) = resting(context)? {
            return Ok(Some(reason));
        }
        if let Some(reason) = self.crowding(context)?
            && (rules.best < Verdict::Merge || self.publisher.would_need_person()?)
        {
            return Ok(Some(reason));
        }
        // Last, since it may wait for the repositories ahead of this one.
        if is_upkeep && !self.has_budget()? {
            return Ok(Some(Delay::BudgetSpent));
        }
        Ok(None)
    }

    /// Says so if too many pull requests wait for a person.
    pub(super) fn crowding(&self, context: &Context) -> Result<Option<Delay>> {
        let how_many = self.budget.crowding(context.repo(), context.policy.limits.max_open_prs)?;
        Ok(how_many.map(Delay::Crowded))
    }

    fn pulls_in(&self, slot: Slot) -> impl Iterator<Item = &OwnPull> {
        self.publisher.history.pulls.iter().filter(move |own| own.marker.kind.rules().slot == slot)
    }

    /// One in flight in the same slot. Urgent work waits only for other urgent work.
    fn pull_ahead_of(&self, kind: Kind) -> Option<&OwnPull> {
        let rules = kind.rules();
        let mut in_flight = self.pulls_in(rules.slot).filter(|own| own.status() == PullStatus::InFlight);
        in_flight.find(|own| !rules.urgent || own.marker.kind.rules().urgent)
    }

    /// Then a run that was cut short, or one with no state, has been here.
    fn has_recent_pull(&self, context: &Context, slot: Slot) -> bool {
        let now = ZonedDateTime::now();
        self.pulls_in(slot).any(|own| {
            let is_for_the_owner = own.marker.kind == Kind::Lint && own.verdict() == Verdict::Propose;
            own.marker.withdrawn.is_none()
                && !is_for_the_owner
                && !schedule::is_due(context.config, Some(own.pull.created_at), &now)
        })
    }

    fn has_budget(&self) -> Result<bool> {
        match &self.turn {
            Some(turn) => turn.is_granted(),
            None => Ok(false),
        }
    }
}

/// Says so if the repository rests after two parked findings.
fn resting(context: &Context) -> Result<Option<Delay>> {
    let known = context.state.repo(context.repo())?;
    let Some(until) = known.rests_until else { return Ok(None) };
    let now = ZonedDateTime::now();
    let has_new_commit = known.rests_at.as_ref() != Some(&context.workspace.checkout().head);
    if has_new_commit || until <= now.timestamp() {
        return Ok(None);
    }
    let day = until.to_zoned_datetime(now.time_zone().clone()).date();
    Ok(Some(Delay::Resting(day)))
}
