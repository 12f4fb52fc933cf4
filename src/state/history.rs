//! The past, as the dashboard shows it. Where `repo` is `None`, every repository counts.

use anyhow::Result;
use jiff::Timestamp;
use jiff::civil::Date;
use serde::Deserialize;
use serde_json::json;

use super::{Attempt, Event, KnownFinding, KnownPull, State};
use crate::work::Kind;

#[derive(Debug, Clone, Deserialize)]
pub struct Spent {
    pub day: Date,
    pub usd: f64,
}

#[derive(Debug, Clone, Deserialize)]
pub struct Measured {
    pub repo: String,
    pub at: Timestamp,
    pub coverage: f64,
}

impl State {
    pub fn present_findings(&self, repo: Option<&str>) -> Result<Vec<KnownFinding>> {
        let sql = "SELECT * FROM findings WHERE gone_at IS NULL AND (:repo IS NULL OR repo = :repo)
                   ORDER BY repo, path, line";
        self.select(sql, json!({"repo": repo}))
    }

    /// Those that are no longer found, of every repository, newest first.
    pub fn gone_findings(&self) -> Result<Vec<KnownFinding>> {
        self.select("SELECT * FROM findings WHERE gone_at IS NOT NULL ORDER BY gone_at DESC", ())
    }

    /// Of every repository, oldest first.
    pub fn present_findings_of(&self, kind: Kind) -> Result<Vec<KnownFinding>> {
        let sql =
            "SELECT * FROM findings WHERE gone_at IS NULL AND kind = :kind ORDER BY first_seen, repo, title";
        self.select(sql, json!({"kind": kind}))
    }

    /// Newest first, with those of the batches that it was published in.
    pub fn attempts_at(&self, finding: &str) -> Result<Vec<Attempt>> {
        let mut ids: Vec<String> = self.pulls_for(finding)?.into_iter().map(|pull| pull.finding).collect();
        ids.push(finding.to_owned());
        let sql = "SELECT * FROM attempts WHERE finding IN (SELECT value FROM json_each(:ids))
                   ORDER BY id DESC LIMIT 50";
        self.select(sql, json!({"ids": serde_json::to_string(&ids)?}))
    }

    /// Those of a finding or a batch, newest first.
    pub fn pulls_for(&self, id: &str) -> Result<Vec<KnownPull>> {
        let sql =
            "SELECT * FROM pulls WHERE finding = :id OR repo IN (SELECT repo FROM findings WHERE id = :id)
                   ORDER BY number DESC";
        let mut pulls: Vec<KnownPull> = self.select(sql, json!({"id": id}))?;
        pulls.retain(|pull| pull.finding == id || pull.members.iter().any(|member| member == id));
        Ok(pulls)
    }

    /// Newest first. A merge is untold until a digest has carried it.
    pub fn merged_since_or_untold(&self, since: Timestamp) -> Result<Vec<KnownPull>> {
        let sql = "SELECT * FROM pulls
                   WHERE status = 'merged'
                     AND (unixepoch(closed_at) >= :since
                          OR url IN (SELECT url FROM events WHERE kind = 'merged' AND NOT is_told))
                   ORDER BY closed_at DESC, number DESC, repo";
        self.select(sql, json!({"since": since.as_second()}))
    }

    pub fn reverted_pulls(&self) -> Result<Vec<KnownPull>> {
        self.select("SELECT * FROM pulls WHERE reverted_by IS NOT NULL", ())
    }

    /// Newest first.
    pub fn recent_attempts(&self, repo: Option<&str>, most: usize) -> Result<Vec<Attempt>> {
        let sql = "SELECT * FROM attempts WHERE :repo IS NULL OR repo = :repo ORDER BY id DESC LIMIT :most";
        self.select(sql, json!({"repo": repo, "most": most}))
    }

    /// Newest first.
    pub fn recent_events(&self, repo: Option<&str>, most: usize) -> Result<Vec<Event>> {
        let sql = "SELECT * FROM events WHERE :repo IS NULL OR repo = :repo ORDER BY id DESC LIMIT :most";
        self.select(sql, json!({"repo": repo, "most": most}))
    }

    /// Like [`Self::recent_events`], without the steps of an ordinary merge and without the owner's own commands.
    pub fn recent_news(&self, repo: Option<&str>, most: usize) -> Result<Vec<Event>> {
        let sql = "SELECT * FROM events
                   WHERE (:repo IS NULL OR repo = :repo)
                     AND kind NOT IN ('opened', 'merged', 'paused', 'resumed', 'retried', 'ignored')
                   ORDER BY id DESC LIMIT :most";
        self.select(sql, json!({"repo": repo, "most": most}))
    }

    pub fn spending_since(&self, repo: Option<&str>, first: Date) -> Result<Vec<Spent>> {
        let sql = "SELECT day, sum(usd) AS usd FROM spending
                   WHERE day >= :first AND (:repo IS NULL OR repo = :repo) GROUP BY day";
        self.select(sql, json!({"repo": repo, "first": first}))
    }

    /// Oldest first, starting with each repository's last measurement before `since`.
    pub fn coverage_since(&self, repo: Option<&str>, since: Timestamp) -> Result<Vec<Measured>> {
        self.select(include_str!("sql/coverage_since.sql"), json!({"repo": repo, "since": since}))
    }
}
