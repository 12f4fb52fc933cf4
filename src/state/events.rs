//! What happened, in the owner's terms. Digests are made from these.

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::State;
use super::rows::masked;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EventKind {
    Opened,
    Merged,
    /// A pull request now waits for a person.
    Proposed,
    Shadowed,
    Declined,
    Withdrawn,
    Parked,
    Rested,
    Reverted,
    Problem,
    Outage,
    Paused,
    Resumed,
    Retried,
    Ignored,
    /// Something to tell the owner once.
    Note,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Event {
    pub at: Timestamp,
    pub kind: EventKind,
    pub repo: Option<String>,
    pub finding: Option<String>,
    #[serde(serialize_with = "masked")]
    pub text: String,
    pub url: Option<String>,
}

impl Event {
    pub fn new(kind: EventKind, text: impl Into<String>) -> Self {
        Self { at: super::now(), kind, repo: None, finding: None, text: text.into(), url: None }
    }

    pub fn in_repo(self, repo: &str) -> Self {
        Self { repo: Some(repo.to_owned()), ..self }
    }

    pub fn about(self, finding: &str, url: Option<&str>) -> Self {
        Self { finding: Some(finding.to_owned()), url: url.map(str::to_owned), ..self }
    }
}

impl State {
    pub fn log(&self, event: &Event) -> Result<()> {
        let sql = "INSERT INTO events (at, kind, repo, finding, text, url)
                   VALUES (:at, :kind, :repo, :finding, :text, :url)";
        self.execute(sql, event).map(drop)
    }

    /// Those that no digest has carried, oldest first.
    pub fn untold_events(&self) -> Result<Vec<Event>> {
        self.select("SELECT * FROM events WHERE NOT is_told ORDER BY id", ())
    }

    /// Marks the oldest `count` of the untold events.
    pub fn mark_told(&self, count: usize) -> Result<()> {
        let sql = "UPDATE events SET is_told = 1
                   WHERE id IN (SELECT id FROM events WHERE NOT is_told ORDER BY id LIMIT :count)";
        self.execute(sql, json!({"count": count})).map(drop)
    }
}
