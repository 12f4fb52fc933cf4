//! Where one finding stands. A hold or a pull request can be newer than the reason that its last run stored.

use std::collections::HashMap;

use anyhow::Result;

use super::{Item, Merge};
use crate::state::{Cause, Hold, KnownFinding, KnownPull, State};
use crate::work::Remedy;

/// In the order in which findings are listed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Parked,
    PullOpen,
    Workable,
    Waiting,
    Declined,
    Ignored,
    Reverted,
    Merged,
    Gone,
}

pub struct Standing {
    pub phase: Phase,
    pub reason: String,
    pub remedy: Option<Remedy>,
    /// Whether `greenkeep retry` would lift something that holds it.
    pub can_retry: bool,
}

/// The holds and the open pull requests of every repository, read once.
pub struct Standings {
    holds: HashMap<String, Hold>,
    open_pulls: HashMap<String, KnownPull>,
    /// By the reason that a finding is given when it may be the refused one under a new id.
    refusals: HashMap<String, Cause>,
}

impl Standings {
    pub fn read(state: &State) -> Result<Self> {
        let mut all = Self { holds: HashMap::new(), open_pulls: HashMap::new(), refusals: HashMap::new() };
        for hold in state.holds(None)? {
            if hold.cause.is_refusal() {
                all.refusals.insert(hold.reason_for_successor(), hold.cause);
            }
            all.holds.entry(hold.finding.clone()).or_insert(hold);
        }
        for pull in state.open_pulls()? {
            for id in pull.findings().iter().chain([&pull.finding]) {
                all.open_pulls.insert(id.clone(), pull.clone());
            }
        }
        Ok(all)
    }

    /// Of a finding or a batch.
    pub fn open_pull(&self, id: &str) -> Option<&KnownPull> {
        self.open_pulls.get(id)
    }

    /// For a finding that the last run still found.
    pub fn of(&self, finding: &KnownFinding) -> Standing {
        if let Some(hold) = self.holds.get(&finding.id) {
            return Standing::held(finding, hold);
        }
        if let Some(pull) = self.open_pull(&finding.id) {
            let Item { reason, remedy, .. } = Item::of_pull(pull);
            return Standing { phase: Phase::PullOpen, reason, remedy, can_retry: false };
        }
        let Some(reason) = finding.why_not.clone() else {
            return Standing::plain(Phase::Workable, "a run tries to fix it when its turn comes");
        };
        let refusal = self.refusals.get(&reason);
        let phase = if refusal == Some(&Cause::Ignored) { Phase::Ignored } else { Phase::Waiting };
        Standing { phase, reason, remedy: finding.remedy.clone(), can_retry: refusal.is_some() }
    }
}

impl Standing {
    /// For a finding that is no longer found. `merged` is oldest first, and may hold other findings' fixes.
    pub fn of_gone(finding: &KnownFinding, merged: &[KnownPull]) -> Self {
        match merged.iter().rfind(|pull| pull.findings().contains(&finding.id)) {
            Some(pull) if pull.reverted_by.is_some() => {
                Self::plain(Phase::Reverted, Merge::of(pull).evidence())
            }
            Some(pull) => Self::plain(Phase::Merged, Merge::of(pull).evidence()),
            None => Self::plain(Phase::Gone, "the last run no longer found it"),
        }
    }

    fn plain(phase: Phase, reason: impl Into<String>) -> Self {
        Self { phase, reason: reason.into(), remedy: None, can_retry: false }
    }

    fn held(finding: &KnownFinding, hold: &Hold) -> Self {
        let phase = match hold.cause {
            Cause::Ignored => Phase::Ignored,
            Cause::Reverted => Phase::Reverted,
            Cause::Declined => Phase::Declined,
            Cause::Parked if hold.until.is_none() => Phase::Parked,
            Cause::Parked | Cause::WeakTests => Phase::Waiting,
        };
        // For a fix that the gate held, the finding has the fuller words.
        let (reason, remedy) = match (hold.cause, &finding.why_not, &finding.remedy) {
            (Cause::WeakTests, Some(reason), Some(remedy)) => (reason.clone(), remedy.clone()),
            _ => (hold.reason.clone(), hold.remedy()),
        };
        Self { phase, reason, remedy: Some(remedy), can_retry: phase != Phase::Reverted }
    }

    /// Whether nothing happens to it until the owner acts.
    pub fn is_blocked(&self) -> bool {
        self.remedy.as_ref().is_some_and(|remedy| remedy.step.needs_owner())
    }
}

impl Phase {
    pub fn words(self) -> &'static str {
        match self {
            Self::Parked => "parked",
            Self::PullOpen => "pull request",
            Self::Workable => "workable",
            Self::Waiting => "waiting",
            Self::Declined => "declined",
            Self::Ignored => "ignored",
            Self::Reverted => "reverted",
            Self::Merged => "merged",
            Self::Gone => "gone",
        }
    }
}
