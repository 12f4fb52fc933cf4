//! Turns the state's history into one value for each local day.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};

use crate::state::{Measured, State};

pub struct History {
    /// Oldest first, ending today.
    pub days: Vec<Date>,
    pub merges: Vec<f64>,
    pub usd: Vec<f64>,
    pub measured: Vec<Measured>,
    debt: BTreeMap<String, BTreeMap<Date, usize>>,
}

pub fn local_day(at: Timestamp) -> Date {
    at.to_zoned_datetime(TimeZone::system()).date()
}

impl History {
    pub fn read(state: &State, repo: Option<&str>, length: u16) -> Result<Self> {
        let today = local_day(Timestamp::now());
        let days: Vec<Date> = (0..i32::from(length)).rev().map(|ago| today - ago.days()).collect();
        let since = days[0].to_zoned_datetime(TimeZone::system())?.timestamp();
        let merged =
            state.merged_since(since)?.into_iter().filter(|pull| repo.is_none_or(|repo| pull.repo == repo));
        Ok(Self {
            merges: sums(&days, merged.filter_map(|pull| Some((local_day(pull.closed_at?), 1.0)))),
            usd: sums(
                &days,
                state.spending_since(repo, days[0])?.into_iter().map(|spending| (spending.day, spending.usd)),
            ),
            measured: state.coverage_since(repo, since)?,
            debt: BTreeMap::new(),
            days,
        })
    }

    pub fn add_debt(&mut self, state: &State, repo: &str) -> Result<()> {
        self.debt.insert(repo.to_owned(), state.debt(repo)?);
        Ok(())
    }

    /// The open findings of one added repository, or of all. A day without a run keeps the last count.
    pub fn debt(&self, repo: Option<&str>) -> Vec<Option<f64>> {
        let sum_on = |day: &Date| {
            let shown = self.debt.iter().filter(|(known, _)| repo.is_none_or(|repo| *known == repo));
            let latest = shown.filter_map(|(_, counts)| counts.range(..=*day).next_back());
            latest.map(|(_, count)| *count as f64).reduce(|sum, count| sum + count)
        };
        self.days.iter().map(sum_on).collect()
    }

    /// The mean of each repository's latest measurement, or one repository's own.
    pub fn coverage(&self, repo: Option<&str>) -> Vec<Option<f64>> {
        let mut measured = self
            .measured
            .iter()
            .filter(|measurement| repo.is_none_or(|repo| measurement.repo == repo))
            .peekable();
        let mut latest = BTreeMap::new();
        let mean_on = |day: &Date| {
            while let Some(it) = measured.next_if(|measurement| local_day(measurement.at) <= *day) {
                latest.insert(&it.repo, it.coverage);
            }
            (!latest.is_empty()).then(|| latest.values().sum::<f64>() / latest.len() as f64)
        };
        self.days.iter().map(mean_on).collect()
    }
}

fn sums(days: &[Date], amounts: impl Iterator<Item = (Date, f64)>) -> Vec<f64> {
    let mut sums = vec![0.0; days.len()];
    for (day, amount) in amounts {
        if let Ok(at) = days.binary_search(&day) {
            sums[at] += amount;
        }
    }
    sums
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_day_without_a_run_keeps_each_repositorys_last_coverage_and_debt() {
        let day = |day| jiff::civil::date(2026, 3, day);
        let measured =
            [("a", 2, 50.0), ("a", 2, 60.0), ("b", 4, 90.0)].map(|(repo, on, coverage)| Measured {
                repo: repo.to_owned(),
                at: day(on).to_zoned_datetime(TimeZone::system()).unwrap().timestamp(),
                coverage,
            });
        let history = History {
            days: (1..=4).map(day).collect(),
            merges: vec![],
            usd: vec![],
            measured: measured.into(),
            debt: [("a".into(), [(day(2), 9), (day(4), 5)].into()), ("b".into(), [(day(3), 1)].into())]
                .into(),
        };
        assert_eq!(history.debt(None), [None, Some(9.0), Some(10.0), Some(6.0)]);
        assert_eq!(history.debt(Some("b")), [None, None, Some(1.0), Some(1.0)]);
        assert_eq!(history.coverage(None), [None, Some(60.0), Some(60.0), Some(75.0)]);
        assert_eq!(history.coverage(Some("b")), [None, None, None, Some(90.0)]);
    }
}
