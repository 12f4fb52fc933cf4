//! greenkeep's pull requests, as the forge last showed them.

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::State;
use crate::work::{Kind, Proof, Remedy, Verdict};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PullStatus {
    /// Open, and greenkeep will merge it once its checks pass.
    InFlight,
    NeedsPerson,
    Merged,
    /// A person closed it.
    Declined,
    /// greenkeep closed it.
    Withdrawn,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct KnownPull {
    pub repo: String,
    pub number: u64,
    /// The id of its finding, or of its batch.
    pub finding: String,
    pub kind: Kind,
    pub category: Option<String>,
    pub title: String,
    pub url: String,
    pub verdict: Verdict,
    /// Why the gate let it merge. `None` if only a person may merge it, or has pushed to it.
    pub proof: Option<Proof>,
    pub status: PullStatus,
    /// Why it needs a person, or was withdrawn.
    pub reason: Option<String>,
    /// What that person can do.
    pub remedy: Option<Remedy>,
    /// Whether its merge spends the budget.
    pub is_budgeted: bool,
    pub opened_at: Timestamp,
    pub closed_at: Option<Timestamp>,
    pub reverted_by: Option<String>,
    /// The ids of a batch's findings. Empty for a batch of one.
    #[serde(default)]
    pub members: Vec<String>,
}

impl KnownPull {
    /// The ids of the findings that it fixes.
    pub fn findings(&self) -> &[String] {
        if self.members.is_empty() { std::slice::from_ref(&self.finding) } else { &self.members }
    }

    /// What the owner should know before ignoring one of the findings of an open pull request.
    pub fn fate_if_ignored(&self) -> String {
        match self.verdict {
            Verdict::Merge => format!(
                "The next run closes its pull request, unless you have reviewed it or pushed to it: {}",
                self.url
            ),
            _ => format!("Its pull request stays open until you close it: {}", self.url),
        }
    }
}

impl State {
    pub fn save_pull(&self, pull: &KnownPull) -> Result<()> {
        self.execute(include_str!("sql/save_pull.sql"), pull).map(drop)
    }

    /// For one that the forge no longer has.
    pub fn drop_pull(&self, repo: &str, number: u64) -> Result<()> {
        let sql = "DELETE FROM pulls WHERE repo = :repo AND number = :number";
        self.execute(sql, json!({"repo": repo, "number": number})).map(drop)
    }

    pub fn pull(&self, repo: &str, number: u64) -> Result<Option<KnownPull>> {
        let sql = "SELECT * FROM pulls WHERE repo = :repo AND number = :number";
        Ok(self.select(sql, json!({"repo": repo, "number": number}))?.pop())
    }

    /// The pull request of the one batch of several findings whose id starts with what a person typed.
    pub(super) fn batch(&self, typed: &str) -> Result<Option<KnownPull>> {
        let start = typed.trim().trim_start_matches("greenkeep/").to_lowercase();
        let sql = "SELECT * FROM pulls WHERE finding >= :start AND finding < :start || '~' AND :start != ''";
        let mut pulls: Vec<KnownPull> = self.select(sql, json!({"start": start}))?;
        let is_one_batch =
            pulls.iter().all(|pull| !pull.members.is_empty() && pull.finding == pulls[0].finding);
        if !is_one_batch || pulls.is_empty() || self.finding(typed)?.is_some() {
            return Ok(None);
        }
        Ok(pulls.pop())
    }

    /// Of every repository, oldest first.
    pub fn open_pulls(&self) -> Result<Vec<KnownPull>> {
        self.select(
            "SELECT * FROM pulls WHERE status IN ('in-flight', 'needs-person') ORDER BY opened_at",
            (),
        )
    }

    /// Of a finding or a batch.
    pub fn open_pull_for(&self, id: &str) -> Result<Option<KnownPull>> {
        Ok(self.pulls_for(id)?.into_iter().find(|pull| pull.closed_at.is_none()))
    }

    /// Of every repository, oldest first.
    pub fn merged_since(&self, since: Timestamp) -> Result<Vec<KnownPull>> {
        let sql = "SELECT * FROM pulls WHERE status = 'merged' AND unixepoch(closed_at) >= :since ORDER BY closed_at";
        self.select(sql, json!({"since": since.as_second()}))
    }
}
