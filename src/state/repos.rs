//! The repositories, and each run's visit to them.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::State;
use super::rows::masked;
use crate::work::{Kind, Remedy};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct KnownRepo {
    pub repo: String,
    pub name: String,
    pub tended_at: Option<Timestamp>,
    pub merged_at: Option<Timestamp>,
    pub rests_until: Option<Timestamp>,
    /// The head at which the rest began.
    pub rests_at: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum VisitResult {
    Done,
    Problem,
    Outage,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    pub found: u32,
    pub workable: u32,
}

/// One run's work on one repository.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Visit {
    pub repo: String,
    pub run_at: Timestamp,
    pub finished_at: Timestamp,
    pub result: VisitResult,
    #[serde(serialize_with = "masked")]
    pub problem: Option<String>,
    /// What to do about the problem.
    #[serde(serialize_with = "masked")]
    pub remedy: Option<Remedy>,
    pub head: Option<String>,
    /// The baseline's status, as in `--json`.
    pub baseline: Option<String>,
    pub passed: Option<u64>,
    pub coverage: Option<f64>,
    #[serde(serialize_with = "masked")]
    pub notes: Vec<String>,
    pub tally: BTreeMap<Kind, Tally>,
}

impl State {
    pub fn enrol(&self, repo: &str, name: &str) -> Result<()> {
        let sql = "INSERT INTO repos (repo, name) VALUES (:repo, :name)
                   ON CONFLICT DO UPDATE SET name = :name WHERE name != :name";
        self.execute(sql, json!({"repo": repo, "name": name})).map(drop)
    }

    pub fn repos(&self) -> Result<Vec<KnownRepo>> {
        self.select(include_str!("sql/repos.sql"), json!({"repo": null}))
    }

    /// Blank for one that was never tended.
    pub fn repo(&self, repo: &str) -> Result<KnownRepo> {
        Ok(self.select(include_str!("sql/repos.sql"), json!({"repo": repo}))?.pop().unwrap_or_default())
    }

    pub fn mark_tended(&self, repo: &str, at: Timestamp) -> Result<()> {
        self.execute("UPDATE repos SET tended_at = :at WHERE repo = :repo", json!({"repo": repo, "at": at}))
            .map(drop)
    }

    pub fn rest(&self, repo: &str, until: Timestamp, head: &str) -> Result<()> {
        let sql = "UPDATE repos SET rests_until = :until, rests_at = :head WHERE repo = :repo";
        self.execute(sql, json!({"repo": repo, "until": until, "head": head})).map(drop)
    }

    pub fn save_visit(&self, visit: &Visit) -> Result<()> {
        let sql = "INSERT INTO visits VALUES (NULL, :repo, :run_at, :finished_at, :result, :problem, :head,
                   :baseline, :passed, :coverage, :notes, :tally, :remedy)";
        self.execute(sql, visit).map(drop)
    }

    pub fn last_visit(&self, repo: &str) -> Result<Option<Visit>> {
        let sql = "SELECT * FROM visits WHERE repo = :repo ORDER BY id DESC LIMIT 1";
        Ok(self.select(sql, json!({"repo": repo}))?.pop())
    }

    /// Drops old history, so that the file stays small over years.
    pub fn prune(&self) -> Result<()> {
        self.transaction(|connection| Ok(connection.execute_batch(include_str!("sql/prune.sql"))?))
    }
}
