//! Hears the reviews on greenkeep's pull requests. One that a person has asked to change is theirs from then on:
//! greenkeep neither merges, renews nor closes it.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::answer::{self, Answer};
use super::{Gated, HandOver, Marker, OwnPull, Publisher, body};
use crate::services::forge::{PullState, Remark};
use crate::services::tracker::visible;
use crate::work::{Batch, Verdict};

/// The rest waits for the next round.
const MOST_REMARKS_A_ROUND: usize = 50;

/// In the marker of a pull request that a person has asked to change.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reviewed {
    /// How many answers were given.
    pub rounds: u32,
    /// The ids of the remarks that they were to.
    pub answered: BTreeSet<String>,
    /// How often a model was set to work on the present round.
    pub starts: u32,
    /// Recorded before it is pushed and posted, so that a later run can finish it.
    pub unsent: Option<Answer>,
}

/// The remarks of people who may push, as far as they have words.
pub struct Requests {
    pub new: Vec<Remark>,
    pub answered: Vec<Remark>,
}

/// To push.
enum Right {
    Shown,
    Unknown,
    Lacking,
}

impl Publisher<'_> {
    /// What people have asked of an open pull request. The first request makes it theirs to merge.
    pub fn hear(&mut self, own: &mut OwnPull) -> Result<Requests> {
        let remarks = self.remarks_of_maintainers(own)?;
        if !remarks.is_empty() && own.marker.reviewed.is_none() {
            self.leave_to_reviewer(own)?;
        }
        let is_answered = |remark: &Remark| own.reviewed().answered.contains(&remark.id);
        let worded = remarks.into_iter().filter(|remark| !remark.body.is_empty());
        let (answered, mut new): (Vec<_>, Vec<_>) = worded.partition(is_answered);
        new.truncate(MOST_REMARKS_A_ROUND);
        Ok(Requests { new, answered })
    }

    /// Asks the forge, since a review may have come since the last look.
    pub(super) fn is_with_reviewer(&mut self, own: &mut OwnPull) -> Result<bool> {
        if own.marker.reviewed.is_none() {
            self.hear(own)?;
        }
        Ok(own.marker.reviewed.is_some())
    }

    /// Whether a person has asked to change an open pull request that holds one of these findings.
    pub fn has_reviewed_pull(&mut self, batch: &Batch) -> Result<bool> {
        let overlaps = |own: &&OwnPull| batch.findings().iter().any(|finding| own.marker.covers(&finding.id));
        let overlapping: Vec<OwnPull> = self.history.open_pulls().filter(overlaps).cloned().collect();
        for mut own in overlapping {
            if self.is_with_reviewer(&mut own)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Records how often the present round was started, and what it has cost.
    pub fn count_starts(&mut self, own: &mut OwnPull, starts: u32) -> Result<()> {
        self.reload(own)?;
        let marker = Marker {
            reviewed: Some(Reviewed { starts, ..own.reviewed() }),
            cost_usd: self.state.spent_for(&own.marker.finding)?,
            ..own.marker.clone()
        };
        self.update_marker(own, marker)
    }

    /// Says at the top of the pull request why it is not revised now. Its remarks wait for a later run.
    pub fn put_off_revision(&mut self, own: &mut OwnPull, reason: &str) -> Result<()> {
        self.reload(own)?;
        self.hand_over(own, &HandOver::RevisionPutOff(reason.to_owned()))
    }

    /// Each holds only what its readers can see. One whose author's right is unknown has no words, so it stops the
    /// merge and starts nothing.
    pub fn remarks_of_maintainers(&self, own: &OwnPull) -> Result<Vec<Remark>> {
        let mut rights = HashMap::from([(String::new(), Right::Lacking)]);
        let mut kept = Vec::new();
        for remark in self.forge.remarks(own.pull.number)? {
            // The token is often the owner's own, so the author alone does not tell greenkeep from a person.
            if remark.author == own.pull.author && answer::is_answer(&remark.body) {
                continue;
            }
            if !rights.contains_key(&remark.author) {
                rights.insert(remark.author.clone(), self.right_of(&remark.author)?);
            }
            match rights[&remark.author] {
                Right::Shown => kept.push(Remark { body: visible::markdown(&remark.body), ..remark }),
                Right::Unknown => kept.push(Remark { body: String::new(), place: None, ..remark }),
                Right::Lacking => {}
            }
        }
        Ok(kept)
    }

    fn right_of(&self, login: &str) -> Result<Right> {
        if self.forge.is_maintainer(login)? {
            return Ok(Right::Shown);
        }
        Ok(if self.forge.is_right_unknown(login)? { Right::Unknown } else { Right::Lacking })
    }

    fn leave_to_reviewer(&mut self, own: &mut OwnPull) -> Result<()> {
        self.reload(own)?;
        if own.pull.state != PullState::Open {
            return Ok(());
        }
        own.pull.body = body::without_promise_to_merge(&own.pull.body);
        // In the verdict, so that an older greenkeep does not merge it either.
        let lowered = |gated: Gated| Gated { verdict: gated.verdict.min(Verdict::Propose), ..gated };
        let marker = Marker {
            reviewed: Some(Reviewed::default()),
            gated: own.marker.gated.clone().map(lowered),
            withdrawn: None,
            ..own.marker.clone().handed_over(&HandOver::ChangeAsked)
        };
        self.update_marker(own, marker)
    }
}

impl OwnPull {
    pub fn reviewed(&self) -> Reviewed {
        self.marker.reviewed.clone().unwrap_or_default()
    }
}
