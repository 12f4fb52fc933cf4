//! greenkeep's own pull requests and plan issues in one repository, as the forge has them.

use anyhow::Result;
use jiff::Timestamp;

use super::{BRANCH_PREFIX, Gated, Marker, PLAN_LABEL, body};
use crate::services::forge::{Filter, Forge, Issue, MAX_SCANNED, Pull, PullState};
use crate::state::PullStatus;
use crate::work::{Origin, Remedy, Step, Verdict};

#[derive(Debug, Clone)]
pub struct OwnPull {
    pub pull: Pull,
    pub marker: Marker,
}

#[derive(Debug, Clone)]
pub struct PlanIssue {
    pub issue: Issue,
    pub marker: Marker,
}

/// Both lists are newest first, open and closed alike.
#[derive(Debug, Clone, Default)]
pub struct History {
    pub pulls: Vec<OwnPull>,
    pub plans: Vec<PlanIssue>,
}

impl History {
    /// Anyone can type a marker, so only those of the token's own user count.
    pub fn read(forge: &dyn Forge, has_issues: bool) -> Result<Self> {
        let user = forge.user()?;
        let marker = |author: &str, body: &str| Marker::read(body).filter(|_| author == user);
        let pulls = forge.pulls(BRANCH_PREFIX, Filter::All, MAX_SCANNED)?.into_iter();
        let issues =
            if has_issues { forge.issues(PLAN_LABEL, Filter::All, MAX_SCANNED)? } else { Vec::new() };
        Ok(Self {
            pulls: pulls
                .filter_map(|pull| Some(OwnPull { marker: marker(&pull.author, &pull.body)?, pull }))
                .collect(),
            plans: (issues.into_iter())
                .filter_map(|issue| Some(PlanIssue { marker: marker(&issue.author, &issue.body)?, issue }))
                .collect(),
        })
    }

    pub fn open_pulls(&self) -> impl Iterator<Item = &OwnPull> {
        self.pulls.iter().filter(|own| own.pull.state == PullState::Open)
    }

    pub fn open_pull(&self, finding: &str) -> Option<&OwnPull> {
        self.open_pulls().find(|own| own.marker.finding == finding)
    }

    pub fn open_plan(&self, finding: &str) -> Option<&PlanIssue> {
        self.plans.iter().find(|plan| plan.issue.is_open && plan.marker.finding == finding)
    }

    /// Half the size of the smallest batch with this finding that failed in CI, if any did.
    pub fn most_members_with(&self, finding: &str) -> Option<usize> {
        let markers = self.pulls.iter().map(|own| &own.marker);
        let failed = markers.filter(|marker| marker.is_batch() && !marker.rejections.is_empty());
        failed.filter(|marker| marker.covers(finding)).map(|marker| marker.members.len().div_ceil(2)).min()
    }

    /// Whether a pull request or a plan issue for this finding was opened later, under another id than `batch`.
    pub fn is_taken_up_again(&self, finding: &str, batch: &str, since: Timestamp) -> bool {
        let pulls = self.pulls.iter().map(|own| (&own.marker, own.pull.created_at));
        let plans = self.plans.iter().map(|plan| (&plan.marker, plan.issue.created_at));
        pulls.chain(plans).any(|(marker, at)| at > since && marker.finding != batch && marker.covers(finding))
    }

    /// What the pull request or the plan issue at this address says of one of its findings.
    pub fn origin_at(&self, url: &str, finding: &str) -> Option<Origin> {
        if let Some(own) = self.pulls.iter().find(|own| own.pull.url == url) {
            return own.marker.origin_of_member(finding).or_else(|| own.origin());
        }
        let PlanIssue { issue, marker } = self.plans.iter().find(|plan| plan.issue.url == url)?;
        if marker.is_batch() {
            return marker.origin_of_member(finding);
        }
        let of_its_pull = || self.pulls.iter().find(|own| own.marker.finding == marker.finding)?.origin();
        marker.origin.clone().or_else(of_its_pull).or_else(|| body::read_finding(&issue.body, marker.kind))
    }

    pub(super) fn put_pull(&mut self, own: OwnPull) {
        match self.pulls.iter_mut().find(|known| known.pull.number == own.pull.number) {
            Some(known) => *known = own,
            None => self.pulls.insert(0, own),
        }
    }

    pub(super) fn put_plan(&mut self, plan: PlanIssue) {
        match self.plans.iter_mut().find(|known| known.issue.number == plan.issue.number) {
            Some(known) => *known = plan,
            None => self.plans.insert(0, plan),
        }
    }
}

impl OwnPull {
    pub fn origin(&self) -> Option<Origin> {
        let commit = self.marker.gated.as_ref().map(|gated| gated.base.clone());
        let described = || Some(Origin { commit, ..body::read_finding(&self.pull.body, self.marker.kind)? });
        self.marker.origin.clone().or_else(described)
    }

    /// No marker can raise a change above what its kind allows.
    pub fn verdict(&self) -> Verdict {
        let gated = self.marker.gated.as_ref().map_or(Verdict::Draft, |gated| gated.verdict);
        gated.min(self.marker.kind.rules().best)
    }

    /// What the gate judged, if this is greenkeep's to merge.
    pub fn to_merge(&self) -> Option<&Gated> {
        self.marker.gated.as_ref().filter(|_| self.verdict() == Verdict::Merge)
    }

    /// Why it must be gated again, given that it must.
    pub fn why_stale(&self) -> &'static str {
        if self.marker.gated.as_ref().is_some_and(Gated::is_from_another_gate) {
            "another version of greenkeep checked it"
        } else {
            "the base branch has new commits"
        }
    }

    /// What the person can do, if it waits for one.
    pub fn remedy(&self) -> Option<Remedy> {
        let own = self.marker.remedy.as_ref().map(|text| Step::Review.remedy(text));
        let remedy = own.unwrap_or_else(|| Remedy::for_pull(self.verdict()));
        (self.status() == PullStatus::NeedsPerson).then_some(remedy)
    }

    pub fn status(&self) -> PullStatus {
        match self.pull.state {
            PullState::Merged => PullStatus::Merged,
            PullState::Closed if self.marker.withdrawn.is_some() => PullStatus::Withdrawn,
            PullState::Closed => PullStatus::Declined,
            PullState::Open if self.to_merge().is_some() && self.marker.needs_person.is_none() => {
                PullStatus::InFlight
            }
            PullState::Open => PullStatus::NeedsPerson,
        }
    }
}
