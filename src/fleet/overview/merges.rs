//! What merged lately, and why it was safe.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use crate::state::{KnownPull, State};
use crate::work::{Proof, Verdict};

pub const RECENT_DAYS: i64 = 7;

#[derive(Debug, Serialize)]
pub struct Merge {
    /// The finding's, or the batch's.
    pub id: String,
    pub repo: String,
    pub title: String,
    pub url: String,
    pub at: Timestamp,
    /// How many findings it fixed.
    pub findings: usize,
    pub proof: Option<Proof>,
    /// The commit that took it back.
    pub reverted_by: Option<String>,
    #[serde(skip)]
    verdict: Verdict,
}

/// Newest first. An older merge stays until a digest has named it.
pub fn recent(state: &State) -> Result<Vec<Merge>> {
    let since = Timestamp::now() - SignedDuration::from_hours(RECENT_DAYS * 24);
    Ok(state.merged_since_or_untold(since)?.iter().map(Merge::of).collect())
}

impl Merge {
    pub fn of(pull: &KnownPull) -> Self {
        Self {
            id: pull.finding.clone(),
            repo: pull.repo.clone(),
            title: pull.title.clone(),
            url: pull.url.clone(),
            at: pull.closed_at.unwrap_or(pull.opened_at),
            findings: pull.findings().len(),
            proof: pull.proof,
            reverted_by: pull.reverted_by.clone(),
            verdict: pull.verdict,
        }
    }

    /// One line on why the merge can be trusted, or no longer can.
    pub fn evidence(&self) -> String {
        match (&self.reverted_by, self.proof) {
            (Some(commit), _) => format!("reverted by commit {commit:.8}"),
            (None, _) if self.verdict != Verdict::Merge => "merged by a person".to_owned(),
            (None, Some(proof)) => format!("proof: {}", proof.in_brief()),
            (None, None) => "proof: see the pull request".to_owned(),
        }
    }
}
