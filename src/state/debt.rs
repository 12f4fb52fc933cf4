//! How many findings each repository has had, day by day.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::ToSpan;
use jiff::civil::Date;

use super::{KnownFinding, State};

const KEY: &str = "debt";
const KEPT_YEARS: i64 = 2;

impl State {
    /// The findings that count as open. A ticket is never marked as gone, so it counts only if the last search
    /// for tickets saw it.
    pub fn current_findings(&self, repo: &str) -> Result<Vec<KnownFinding>> {
        let searches = self.searches(repo)?;
        let mut findings = self.present_findings(Some(repo))?;
        findings.retain(|finding| {
            finding.kind.rules().is_always_found
                || searches.kinds.get(&finding.kind).is_none_or(|search| finding.last_seen >= search.at)
        });
        Ok(findings)
    }

    /// The number of open findings at the end of each day that had a run.
    pub fn debt(&self, repo: &str) -> Result<BTreeMap<Date, usize>> {
        Ok(self.recall(repo, KEY)?.unwrap_or_default())
    }

    pub fn record_debt(&self, repo: &str, day: Date) -> Result<()> {
        let mut debt = self.debt(repo)?.split_off(&(day - KEPT_YEARS.years()));
        debt.insert(day, self.current_findings(repo)?.len());
        self.remember(repo, KEY, &debt).map(drop)
    }
}
