//! What models cost, by local day, repository and finding.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::civil::Date;
use serde::Deserialize;
use serde_json::json;

use super::State;

impl State {
    /// `finding` is empty for what a finder spent.
    pub fn spend(&self, day: Date, repo: &str, finding: &str, usd: f64) -> Result<()> {
        let sql = "INSERT INTO spending VALUES (:day, :repo, :finding, :usd) ON CONFLICT DO UPDATE SET usd = usd + :usd";
        self.execute(sql, json!({"day": day, "repo": repo, "finding": finding, "usd": usd})).map(drop)
    }

    /// Takes in a total that the forge knows, which may already be counted here.
    pub fn spent_at_least(&self, day: Date, repo: &str, finding: &str, usd: f64) -> Result<()> {
        let sql = "INSERT INTO spending VALUES (:day, :repo, :finding, :usd)
                   ON CONFLICT DO UPDATE SET usd = :usd WHERE usd < :usd";
        self.execute(sql, json!({"day": day, "repo": repo, "finding": finding, "usd": usd})).map(drop)
    }

    /// By repository.
    pub fn spent_on(&self, day: Date) -> Result<BTreeMap<String, f64>> {
        self.totals("SELECT repo AS key, sum(usd) AS usd FROM spending WHERE day = :of GROUP BY repo", day)
    }

    /// By day.
    pub fn spent_for(&self, finding: &str) -> Result<BTreeMap<Date, f64>> {
        self.totals("SELECT day AS key, usd FROM spending WHERE finding = :of", finding)
    }

    fn totals<K: Ord + serde::de::DeserializeOwned>(
        &self,
        sql: &str,
        of: impl serde::Serialize,
    ) -> Result<BTreeMap<K, f64>> {
        #[derive(Deserialize)]
        struct Total<K> {
            key: K,
            usd: f64,
        }
        let totals: Vec<Total<K>> = self.select(sql, json!({"of": of}))?;
        Ok(totals.into_iter().map(|total| (total.key, total.usd)).collect())
    }
}
