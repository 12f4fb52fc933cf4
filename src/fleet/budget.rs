//! The day's merges. They are counted from the pull requests themselves, so none can count twice.

use std::collections::{BTreeSet, HashSet};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use jiff::{SignedDuration, ZonedDateTime};
use parking_lot::{Condvar, Mutex, MutexGuard};
use serde::Serialize;

use super::schedule;
use super::shard::Seat;
use crate::config::Config;
use crate::state::{self, KnownPull, PullStatus, State};

/// A pull request that greenkeep can no longer reach, as behind a STOP file, must not keep its place for ever.
const LONGEST_HOLD: SignedDuration = SignedDuration::from_hours(48);

pub struct Budget<'a> {
    config: &'a Config,
    state: &'a State,
    seat: Seat,
    /// A shard's own repositories. With none, all count.
    repos: Option<HashSet<String>>,
    /// The places in the fleet's order of the repositories that may yet open a pull request.
    queue: Mutex<BTreeSet<usize>>,
    queue_moved: Condvar,
    /// The places of those that had work, and found the budget spent.
    turned_away: Mutex<BTreeSet<usize>>,
    /// Merges that were asked for with no answer, and so may have happened.
    in_doubt: Mutex<u32>,
    is_unknown: AtomicBool,
    crowd: Mutex<()>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Balance {
    pub allowed: u32,
    pub merged: u32,
    pub in_flight: u32,
    pub left: u32,
}

/// A repository's place in the queue for the budget, until this is dropped.
pub struct Turn<'a> {
    budget: &'a Budget<'a>,
    place: usize,
}

impl<'a> Budget<'a> {
    pub fn new(config: &'a Config, state: &'a State) -> Self {
        Self {
            config,
            state,
            seat: Seat::ALONE,
            repos: None,
            queue: Mutex::default(),
            queue_moved: Condvar::new(),
            turned_away: Mutex::default(),
            in_doubt: Mutex::new(0),
            is_unknown: AtomicBool::new(false),
            crowd: Mutex::default(),
        }
    }

    pub fn for_shard(self, seat: Seat, repos: HashSet<String>) -> Self {
        Self { seat, repos: Some(repos), ..self }
    }

    pub fn balance(&self) -> Result<Balance> {
        let now = ZonedDateTime::now();
        let count = |pulls: Vec<KnownPull>, status| {
            pulls
                .iter()
                .filter(|pull| pull.is_budgeted && pull.status == status && self.covers(&pull.repo))
                .count() as u32
        };
        // In this order, one that merges meanwhile is counted twice and not missed.
        let mut open = self.state.open_pulls()?;
        open.retain(|pull| now.timestamp().duration_since(pull.opened_at) < LONGEST_HOLD);
        let in_flight = count(open, PullStatus::InFlight);
        let merged = count(self.state.merged_since(schedule::start_of_day(&now))?, PullStatus::Merged);
        let is_known = !self.is_unknown.load(Ordering::Relaxed);
        let allowed = if is_known { schedule::merges_allowed(self.config, &now, self.seat) } else { 0 };
        Ok(Balance { allowed, merged, in_flight, left: allowed.saturating_sub(merged + in_flight) })
    }

    /// Allows no merge in this run, since today's cannot be counted.
    pub fn block_merges(&self) {
        self.is_unknown.store(true, Ordering::Relaxed);
    }

    /// Hold this from a look at [`Self::crowding`] until the pull request is recorded.
    pub fn lock_crowd(&self) -> MutexGuard<'_, ()> {
        self.crowd.lock()
    }

    /// What models have cost today, and may cost.
    pub fn dollars(&self) -> Result<(f64, f64)> {
        let spent = self.state.spent_on(state::today())?.into_iter().filter(|(repo, _)| self.covers(repo));
        Ok((
            spent.fold(0.0, |sum, (_, usd)| sum + usd),
            self.config.model.max_usd_per_day * self.seat.fraction(),
        ))
    }

    /// The tokens that calls without a price have used today, and may use.
    pub fn unpriced_tokens(&self) -> Result<(u64, u64)> {
        let mut spent: u64 = 0;
        for known in self.state.repos()?.iter().filter(|known| self.covers(&known.repo)) {
            spent = spent.saturating_add(self.state.tokens_spent_on(state::today(), &known.repo)?);
        }
        Ok((spent, (self.config.model.max_tokens_per_day as f64 * self.seat.fraction()) as u64))
    }

    /// Why no further pull request may wait for a person, if none may.
    pub fn crowding(&self, repo: &str, most_in_repo: usize) -> Result<Option<String>> {
        let mut waiting = self.state.open_pulls()?;
        waiting.retain(|pull| {
            pull.status == PullStatus::NeedsPerson && !pull.kind.rules().urgent && self.covers(&pull.repo)
        });
        let here = waiting.iter().filter(|pull| pull.repo == repo).count();
        let most = self.seat.share(self.config.max_open_prs, 0).max(self.config.max_open_prs.min(1)) as usize;
        Ok(match waiting.len() {
            _ if here >= most_in_repo => {
                Some(format!("{here} in this repository, and the policy's `max_open_prs` allows no more"))
            }
            all if all >= most => Some(format!("{all} in all, and `max_open_prs` allows no more")),
            _ => None,
        })
    }

    /// Every repository joins the queue before any is worked, so that speed cannot beat `focus`.
    pub fn turn(&'a self, place: usize) -> Turn<'a> {
        self.queue.lock().insert(place);
        Turn { budget: self, place }
    }

    /// How many repositories of this run had work, and no place in the budget.
    pub fn turned_away(&self) -> usize {
        self.turned_away.lock().len()
    }

    /// Runs `merge` if the day has room for it, and one at a time. `holds_place` is for one in flight.
    pub fn spend<T>(&self, holds_place: bool, merge: impl FnOnce() -> Result<T>) -> Result<Option<T>> {
        let mut in_doubt = self.in_doubt.lock();
        let balance = self.balance()?;
        if balance.merged + *in_doubt >= balance.allowed || !holds_place && balance.left == 0 {
            return Ok(None);
        }
        merge().inspect_err(|_| *in_doubt += 1).map(Some)
    }

    /// Whether this machine tends the repository, as opposed to another shard.
    pub fn covers(&self, repo: &str) -> bool {
        self.repos.as_ref().is_none_or(|repos| repos.contains(repo))
    }
}

impl Turn<'_> {
    /// Whether this repository may start on a merge. It waits while those ahead of it may need what is left.
    pub fn is_granted(&self) -> Result<bool> {
        let mut queue = self.budget.queue.lock();
        loop {
            let left = self.budget.balance()?.left as usize;
            if left == 0 {
                self.budget.turned_away.lock().insert(self.place);
                return Ok(false);
            }
            if queue.range(..self.place).count() < left {
                return Ok(true);
            }
            self.budget.queue_moved.wait(&mut queue);
        }
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.budget.queue.lock().remove(&self.place);
        self.budget.queue_moved.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::work::{Kind, Verdict};

    fn pull(repo: usize, status: PullStatus, hours_ago: i64) -> KnownPull {
        let at = crate::state::now() - SignedDuration::from_hours(hours_ago);
        KnownPull {
            repo: repo.to_string(),
            number: 1,
            finding: String::new(),
            kind: Kind::Lint,
            category: None,
            title: String::new(),
            url: String::new(),
            verdict: Verdict::Merge,
            status,
            reason: None,
            remedy: None,
            proof: None,
            is_budgeted: true,
            opened_at: at,
            closed_at: (status == PullStatus::Merged).then_some(at),
            reverted_by: None,
            members: Vec::new(),
        }
    }

    fn config(budget: u32) -> Config {
        Config { budget, weekend_budget: budget, max_open_prs: 2, ..Config::default() }
    }

    #[test]
    fn parallel_jobs_spend_the_budget_in_the_fleets_order_and_no_further() {
        let config = config(4);
        let state = State::in_memory();
        state.save_pull(&pull(100, PullStatus::Merged, 0)).unwrap();
        state.save_pull(&pull(101, PullStatus::Merged, 26)).unwrap();
        state.save_pull(&KnownPull { is_budgeted: false, ..pull(102, PullStatus::Merged, 0) }).unwrap();
        state.save_pull(&pull(103, PullStatus::InFlight, 50)).unwrap();
        let budget = Budget::new(&config, &state);
        let turns: Vec<Turn> = (0..12).map(|place| budget.turn(place)).collect();
        std::thread::scope(|scope| {
            for turn in turns.into_iter().rev() {
                let state = &state;
                scope.spawn(move || {
                    // The odd ones find nothing that passes the gate.
                    if turn.is_granted().unwrap() && turn.place % 2 == 0 {
                        state.save_pull(&pull(turn.place, PullStatus::InFlight, 0)).unwrap();
                    }
                });
            }
        });
        let opened: BTreeSet<String> =
            state.open_pulls().unwrap().into_iter().map(|pull| pull.repo).collect();
        assert_eq!(Vec::from_iter(opened), ["0", "103", "2", "4"]);
        assert_eq!(budget.balance().unwrap(), Balance { allowed: 4, merged: 1, in_flight: 3, left: 0 });
    }

    #[test]
    fn yesterdays_pull_requests_merge_within_todays_budget_and_a_lost_answer_counts() {
        let config = config(2);
        let state = State::in_memory();
        (0..3).for_each(|repo| state.save_pull(&pull(repo, PullStatus::InFlight, 26)).unwrap());
        let budget = Budget::new(&config, &state);
        assert_eq!(budget.spend(false, || Ok(())).unwrap(), None);
        assert!(budget.spend(true, || state.save_pull(&pull(0, PullStatus::Merged, 0))).unwrap().is_some());
        assert!(budget.spend::<()>(true, || anyhow::bail!("no answer")).is_err());
        assert_eq!(budget.spend(true, || Ok(())).unwrap(), None);
    }

    #[test]
    fn pull_requests_that_wait_for_a_person_are_limited_but_vulnerabilities_do_not_count() {
        let config = config(1);
        let state = State::in_memory();
        state.save_pull(&pull(0, PullStatus::NeedsPerson, 0)).unwrap();
        state
            .save_pull(&KnownPull { kind: Kind::Vulnerable, ..pull(1, PullStatus::NeedsPerson, 0) })
            .unwrap();
        let budget = Budget::new(&config, &state);
        assert!(budget.crowding("0", 1).unwrap().is_some() && budget.crowding("1", 1).unwrap().is_none());
        state.save_pull(&pull(2, PullStatus::NeedsPerson, 0)).unwrap();
        assert!(budget.crowding("1", 1).unwrap().is_some());
    }
}
