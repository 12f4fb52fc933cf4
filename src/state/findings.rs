//! Findings as they were last seen, and the attempts at them.

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::State;
use super::rows::{execute, masked};
use crate::base::failure::usage;
use crate::base::mask;
use crate::work::{CheckResult, Finding, Kind, Origin, Remedy, Verdict};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct KnownFinding {
    pub id: String,
    pub repo: String,
    pub kind: Kind,
    pub rule: String,
    pub path: Option<String>,
    pub line: Option<u32>,
    pub title: String,
    pub why_not: Option<String>,
    /// `None` if it was workable, or if an earlier release stored it.
    pub remedy: Option<Remedy>,
    pub first_seen: Timestamp,
    pub last_seen: Timestamp,
    pub gone_at: Option<Timestamp>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Attempt {
    pub repo: String,
    pub finding: String,
    pub at: Timestamp,
    pub number: u32,
    pub verdict: Verdict,
    #[serde(serialize_with = "masked")]
    pub reason: Option<String>,
    /// The tool or the model that wrote the change.
    pub author: Option<String>,
    pub cost_usd: f64,
    #[serde(serialize_with = "masked")]
    pub diff: Option<String>,
    #[serde(serialize_with = "masked")]
    pub checks: Vec<CheckResult>,
}

fn masked_remedy(remedy: Remedy) -> Remedy {
    remedy.step.remedy(mask::apply(&remedy.text))
}

impl State {
    /// Earlier findings of the `searched` kinds that are not among these are gone.
    pub fn save_findings(&self, repo: &str, findings: &[Finding], searched: &[Kind]) -> Result<()> {
        let at = super::now();
        self.transaction(|connection| {
            for kind in searched {
                let sql = "UPDATE findings SET gone_at = :at WHERE repo = :repo AND kind = :kind AND gone_at IS NULL";
                execute(connection, sql, json!({"at": at, "repo": repo, "kind": kind}))?;
            }
            for finding in findings {
                let row = json!({
                    "id": finding.id, "repo": repo, "kind": finding.kind, "rule": finding.rule, "at": at,
                    "path": finding.path, "line": finding.line, "title": mask::apply(&finding.title),
                    "why_not": finding.why_not.as_ref().map(|why| mask::apply(&why.to_string())),
                    "remedy": finding.remedy().map(masked_remedy),
                });
                execute(connection, include_str!("sql/save_finding.sql"), row)?;
            }
            Ok(())
        })
    }

    /// For a finding that was held after it was saved.
    pub fn set_reason(&self, finding: &str, reason: &str, remedy: Remedy) -> Result<()> {
        let sql = "UPDATE findings SET why_not = :why_not, remedy = :remedy WHERE id = :id";
        let row = json!({"id": finding, "why_not": mask::apply(reason), "remedy": masked_remedy(remedy)});
        self.execute(sql, row).map(drop)
    }

    pub fn mark_gone(&self, finding: &str) -> Result<()> {
        let sql = "UPDATE findings SET gone_at = :at WHERE id = :id AND gone_at IS NULL";
        self.execute(sql, json!({"id": finding, "at": super::now()})).map(drop)
    }

    /// The one finding whose id starts with what a person typed.
    pub fn finding(&self, typed: &str) -> Result<Option<KnownFinding>> {
        let start = typed.trim().trim_start_matches("greenkeep/").to_lowercase();
        let sql = "SELECT * FROM findings WHERE id >= :start AND id < :start || '~' AND :start != '' LIMIT 2";
        let mut found: Vec<KnownFinding> = self.select(sql, json!({"start": start}))?;
        match found.len() {
            0 | 1 => Ok(found.pop()),
            _ => Err(usage(format!("several findings' ids start with {start}"), "give more of the id")),
        }
    }

    /// Where a finding was last seen, with the commit of the visit that saw it.
    pub fn origin(&self, repo: &str, finding: &str) -> Result<Option<Origin>> {
        let sql = "SELECT kind, rule, title, path, line,
                          (SELECT head FROM visits WHERE repo = :repo AND finished_at >= last_seen
                           ORDER BY id LIMIT 1) AS 'commit'
                   FROM findings WHERE id = :id AND repo = :repo";
        let origin: Option<Origin> = self.select(sql, json!({"repo": repo, "id": finding}))?.pop();
        Ok(origin.map(Origin::with_release_from_title))
    }

    /// The change of a finding's latest attempt.
    pub fn last_diff(&self, finding: &str) -> Result<Option<String>> {
        let sql =
            "SELECT diff FROM attempts WHERE finding = :id AND diff IS NOT NULL ORDER BY id DESC LIMIT 1";
        self.value(sql, json!({"id": finding}))
    }

    pub fn save_attempt(&self, attempt: &Attempt) -> Result<()> {
        let sql =
            "INSERT INTO attempts VALUES (NULL, :repo, :finding, :at, :number, :verdict, :reason, :author,
                   :cost_usd, :diff, :checks)";
        self.execute(sql, attempt).map(drop)
    }
}
