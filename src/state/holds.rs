//! What counts against a finding, and what keeps it from being worked.

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::rows::{execute, masked};
use super::{Event, EventKind, KnownFinding, State};
use crate::base::failure::usage;
use crate::base::mask;
use crate::work::{Refusal, Remedy, Step};

/// Of several on one finding, the first is the one to show.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    Ignored,
    Reverted,
    Declined,
    Parked,
    WeakTests,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Hold {
    pub finding: String,
    pub cause: Cause,
    /// Empty if the finding was ignored before any run with `--push` saw it.
    pub repo: String,
    #[serde(serialize_with = "masked")]
    pub reason: String,
    pub since: Timestamp,
    pub until: Option<Timestamp>,
    pub url: Option<String>,
    /// Names the tests that were too weak. The hold ends when they change.
    pub tests: Option<String>,
    /// The mutants that those tests missed.
    #[serde(serialize_with = "masked")]
    pub survivors: Option<Vec<String>>,
    /// What would have a fix merge that the gate held. `None` for other causes, and from an earlier release.
    pub step: Option<Step>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
pub struct Strikes {
    /// One for each rejected attempt, oldest first.
    pub reasons: Vec<String>,
    pub retried_at: Option<Timestamp>,
}

impl Cause {
    /// Whether it is a person's no.
    pub fn is_refusal(self) -> bool {
        matches!(self, Self::Ignored | Self::Reverted | Self::Declined)
    }
}

impl Hold {
    pub fn new(repo: &str, finding: &str, cause: Cause, reason: impl Into<String>) -> Self {
        Self {
            finding: finding.to_owned(),
            cause,
            repo: repo.to_owned(),
            reason: reason.into(),
            since: super::now(),
            until: None,
            url: None,
            tests: None,
            survivors: None,
            step: None,
        }
    }

    /// The day on which it runs out, in the owner's time zone.
    pub fn last_day(&self) -> Option<jiff::civil::Date> {
        self.until.map(|until| until.to_zoned_datetime(jiff::tz::TimeZone::system()).date())
    }

    /// For an ignore, a decline or a revert.
    pub fn refusal(&self) -> Refusal {
        let retry = (self.cause != Cause::Reverted).then(|| self.finding.clone());
        Refusal { reason: self.reason.clone(), retry }
    }

    /// A fix that the gate held has a fuller one, stored with its finding.
    pub fn remedy(&self) -> Remedy {
        match self.cause {
            Cause::Ignored | Cause::Reverted | Cause::Declined => self.refusal().remedy(),
            Cause::Parked => Remedy::for_parked(&self.finding, self.last_day()),
            Cause::WeakTests => {
                let step = self.step.unwrap_or(Step::AddTests);
                step.remedy(step.words())
            }
        }
    }

    /// Why a finding with another id is held, when it may be the refused one.
    pub fn reason_for_successor(&self) -> String {
        format!("{} (as {}, which this finding may be)", self.reason, self.finding)
    }

    /// Whether the last run held this finding as such a successor, and no `retry` has freed it since.
    pub fn is_inherited_by(&self, finding: &KnownFinding) -> bool {
        finding.why_not.as_ref().is_some_and(|why_not| *why_not == self.reason_for_successor())
    }
}

impl Strikes {
    /// Whether `retry` came after something that happened at this time.
    pub fn forgives(&self, at: Timestamp) -> bool {
        self.retried_at.is_some_and(|retried| at <= retried)
    }
}

impl State {
    pub fn hold(&self, hold: &Hold) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO holds
                   VALUES (:finding, :cause, :repo, :reason, :since, :until, :url, :tests, :survivors, :step)";
        self.execute(sql, hold).map(drop)
    }

    pub fn release(&self, finding: &str, cause: Cause) -> Result<()> {
        let sql = "DELETE FROM holds WHERE finding = :finding AND cause = :cause";
        self.execute(sql, json!({"finding": finding, "cause": cause})).map(drop)
    }

    /// Those that have not run out, in one repository or in all.
    pub fn holds(&self, repo: Option<&str>) -> Result<Vec<Hold>> {
        let sql = "SELECT * FROM holds WHERE (:repo IS NULL OR repo IN (:repo, '')) AND (until IS NULL OR until > :now)";
        let mut holds: Vec<Hold> = self.select(sql, json!({"repo": repo, "now": super::now()}))?;
        holds.sort_by_key(|hold| (hold.cause, hold.since));
        Ok(holds)
    }

    pub fn strikes(&self, finding: &str) -> Result<Strikes> {
        let found = self.select("SELECT * FROM strikes WHERE finding = :id", json!({"id": finding}))?.pop();
        Ok(found.unwrap_or_default())
    }

    pub fn set_strikes(&self, finding: &str, reasons: &[String]) -> Result<()> {
        let reasons: Vec<String> = reasons.iter().map(|reason| mask::apply(reason)).collect();
        let sql = "INSERT INTO strikes VALUES (:id, :reasons, NULL)
                   ON CONFLICT DO UPDATE SET reasons = :reasons WHERE reasons != :reasons";
        self.execute(sql, json!({"id": finding, "reasons": reasons})).map(drop)
    }

    /// Gives a finding its attempts back, and has its repository tended by the next run. Returns its whole id.
    /// A batch's id stands for each of its findings.
    pub fn retry(&self, typed: &str) -> Result<String> {
        if let Some(batch) = self.batch(typed)? {
            for member in &batch.members {
                self.retry(member)?;
            }
            return Ok(batch.finding);
        }
        let (id, repo, title) = self.identify(typed)?;
        let holds: Vec<Hold> = self.select("SELECT * FROM holds WHERE finding = :id", json!({"id": id}))?;
        if holds.iter().any(|hold| hold.cause == Cause::Reverted) {
            let message = format!("the fix for {id} was reverted, so greenkeep never makes it again");
            return Err(usage(message, "if you want it after all, revert the revert"));
        }
        if repo.is_empty() && holds.is_empty() {
            return Err(unknown(typed));
        }
        self.forgive(&repo, &id)?;
        self.log(&Event::new(EventKind::Retried, title).in_repo(&repo).about(&id, None))?;
        Ok(id)
    }

    /// Lifts all that counts against a finding, and its repository's rest.
    pub fn forgive(&self, repo: &str, id: &str) -> Result<()> {
        self.transaction(|connection| {
            let row = json!({"id": id, "repo": repo, "at": super::now(), "none": []});
            execute(connection, "DELETE FROM holds WHERE finding = :id", &row)?;
            execute(connection, "INSERT OR REPLACE INTO strikes VALUES (:id, :none, :at)", &row)?;
            let wake =
                "UPDATE repos SET tended_at = NULL, rests_until = NULL, rests_at = NULL WHERE repo = :repo";
            execute(connection, wake, &row).map(drop)
        })?;
        // Something else may still block it, which only a run can tell.
        let remedy = Step::Wait.remedy("wait for that run, or start it now with `greenkeep --push`");
        self.set_reason(id, "the next run looks at it again", remedy)
    }

    /// Leaves a finding alone, for good or until a time. Returns its whole id.
    /// A batch's id stands for each of its findings.
    pub fn ignore(&self, typed: &str, until: Option<Timestamp>) -> Result<String> {
        if let Some(batch) = self.batch(typed)? {
            for member in &batch.members {
                self.ignore(member, until)?;
            }
            return Ok(batch.finding);
        }
        let (id, repo, title) = self.identify(typed)?;
        let reason = match until {
            Some(until) => {
                format!("ignored until {}", until.to_zoned_datetime(jiff::tz::TimeZone::system()).date())
            }
            None => "ignored".to_owned(),
        };
        let hold = Hold { until, ..Hold::new(&repo, &id, Cause::Ignored, &reason) };
        self.hold(&hold)?;
        self.set_reason(&id, &reason, hold.remedy())?;
        self.log(&Event::new(EventKind::Ignored, title).in_repo(&repo).about(&id, None))?;
        Ok(id)
    }

    /// A whole id is taken on trust, since a dry run shows findings that it does not record.
    fn identify(&self, typed: &str) -> Result<(String, String, String)> {
        let id = typed.trim().to_lowercase();
        match self.finding(typed)? {
            Some(finding) => Ok((finding.id, finding.repo, finding.title)),
            None if id.len() == 12 && id.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
                Ok((id.clone(), String::new(), id))
            }
            None => Err(unknown(typed)),
        }
    }
}

fn unknown(typed: &str) -> anyhow::Error {
    usage(format!("no finding has the id {typed:?}"), "`greenkeep status` and `greenkeep findings` show ids")
}
