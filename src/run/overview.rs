//! Where the fleet stands now, for `status` and the digest.

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

use super::budget::{Balance, Budget};
use super::pause;
use crate::config::Paths;
use crate::state::{Cause, Hold, KnownPull, PullStatus, State};
use crate::work::Verdict;

#[derive(Debug, Serialize)]
pub struct Overview {
    /// The reason.
    pub paused: Option<String>,
    pub budget: Balance,
    pub spent_usd: f64,
    pub max_usd: f64,
    pub in_flight: Vec<Item>,
    /// Pull requests that wait for a person, and parked findings. Oldest first.
    pub needs_you: Vec<Item>,
    pub ignored: Vec<Item>,
}

#[derive(Debug, Serialize)]
pub struct Item {
    /// The finding's.
    pub id: String,
    pub repo: String,
    pub title: String,
    pub reason: String,
    pub url: Option<String>,
    pub since: Timestamp,
}

impl Overview {
    pub fn read(paths: &Paths, state: &State, budget: &Budget) -> Result<Self> {
        let (in_flight, waiting): (Vec<_>, Vec<_>) =
            state.open_pulls()?.into_iter().partition(|pull| pull.status == PullStatus::InFlight);
        let mut needs_you: Vec<Item> = waiting.into_iter().map(Item::from).collect();
        let mut ignored: Vec<Item> = Vec::new();
        // One that is parked only for a while comes back by itself.
        let is_listed =
            |it: &Hold| it.cause == Cause::Ignored || it.cause == Cause::Parked && it.until.is_none();
        for hold in state.holds(None)?.into_iter().filter(is_listed) {
            let finding = state.finding(&hold.finding)?;
            let is_gone = finding.as_ref().is_some_and(|finding| finding.gone_at.is_some());
            if is_gone || ignored.iter().any(|item| item.id == hold.finding) {
                continue;
            }
            let title = finding.map_or(hold.finding.clone(), |finding| finding.title);
            let (list, reason) = match hold.cause {
                Cause::Ignored => (&mut ignored, hold.reason),
                _ => (&mut needs_you, format!("parked: {}", hold.reason)),
            };
            list.push(Item {
                id: hold.finding,
                repo: hold.repo,
                title,
                reason,
                url: hold.url,
                since: hold.since,
            });
        }
        needs_you.sort_by_key(|item| item.since);
        let (spent_usd, max_usd) = budget.dollars()?;
        let in_flight = in_flight.into_iter().map(Item::from).collect();
        Ok(Self {
            paused: pause::reason(paths),
            budget: budget.balance()?,
            spent_usd,
            max_usd,
            in_flight,
            needs_you,
            ignored,
        })
    }

    pub fn budget_line(&self) -> String {
        let Self { budget: Balance { left, allowed, .. }, spent_usd, max_usd, .. } = self;
        format!(
            "Budget left today: {left} of {allowed} merges; ${spent_usd:.2} of ${max_usd:.2} spent on models"
        )
    }
}

impl Item {
    pub fn summary(&self) -> String {
        format!("{} ({})", crate::text::one_line(&self.title, 72), self.reason)
    }
}

impl From<KnownPull> for Item {
    fn from(pull: KnownPull) -> Self {
        let usual = match pull.verdict {
            Verdict::Merge => "it merges once its checks pass",
            Verdict::Propose => "ready for review",
            _ => "a draft",
        };
        let reason = pull.reason.unwrap_or_else(|| usual.to_owned());
        Self {
            id: pull.finding,
            repo: pull.repo,
            title: pull.title,
            reason,
            url: Some(pull.url),
            since: pull.opened_at,
        }
    }
}

#[cfg(test)]
mod tests {
    use jiff::SignedDuration;

    use super::*;
    use crate::config::Config;

    #[test]
    fn the_owner_is_not_asked_about_what_comes_back_by_itself_or_has_left_the_config() {
        let (state, now, month) =
            (State::in_memory(), crate::state::now(), SignedDuration::from_hours(31 * 24));
        for (repo, tended_at) in [("kept", now), ("left", now - month)] {
            state.enrol(repo, repo).unwrap();
            state.mark_tended(repo, tended_at).unwrap();
        }
        for (repo, id, until) in [("kept", "a", None), ("kept", "b", Some(now + month)), ("left", "c", None)]
        {
            state.hold(&Hold { until, ..Hold::new(repo, id, Cause::Parked, "why") }).unwrap();
        }
        state.prune().unwrap();
        let folder = tempfile::tempdir().unwrap();
        let paths = Paths { config: folder.path().to_owned(), ..Paths::discover().unwrap() };
        let overview = Overview::read(&paths, &state, &Budget::new(&Config::default(), &state)).unwrap();
        assert_eq!(overview.needs_you.iter().map(|item| &item.id).collect::<Vec<_>>(), ["a"]);
    }
}
