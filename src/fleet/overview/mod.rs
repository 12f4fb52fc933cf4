//! The one summary: what needs the owner, what merged, and where each repository stands. `status`, the digest and
//! the dashboard only print it.

mod backlog;
mod crashes;
mod health;
mod item;
mod merges;
mod sections;
mod standing;
#[cfg(test)]
mod tests;
mod vulnerable;

use anyhow::Result;
use serde::Serialize;

pub use health::{Health, LONGEST_SILENCE, Problem, RepoStatus};
pub use item::{Item, ItemSource};
pub use merges::{Merge, RECENT_DAYS};
pub use sections::{Line, MERGED, Section};
pub use standing::{Phase, Standing, Standings};
pub use vulnerable::Vulnerabilities;

use super::budget::{Balance, Budget};
use crate::config::{Config, Paths};
use crate::state::{Cause, Hold, PullStatus, State, pause};

#[derive(Debug, Serialize)]
pub struct Overview {
    /// The reason.
    pub paused: Option<String>,
    /// Everything was looked at, lately, and nothing needs the owner.
    pub all_clear: bool,
    /// Known vulnerabilities that greenkeep cannot fix. Oldest first.
    pub vulnerable: Vec<Item>,
    /// Worst first.
    pub problems: Vec<Problem>,
    pub budget: Balance,
    pub spent_usd: f64,
    pub max_usd: f64,
    pub in_flight: Vec<Item>,
    /// Pull requests that wait for a person, parked findings and likely crashes. Oldest first.
    pub needs_you: Vec<Item>,
    /// Of the last week, newest first.
    pub merged: Vec<Merge>,
    pub ignored: Vec<Item>,
    pub repos: Vec<RepoStatus>,
}

impl Overview {
    pub fn read(paths: &Paths, config: &Config, state: &State, budget: &Budget) -> Result<Self> {
        let paused = pause::reason(paths);
        let mut repos = health::read_all(config, state, paused.is_some())?;
        repos.retain(|repo| budget.covers(&repo.known.repo));

        let (mut needs_you, mut ignored) = parked_and_ignored(state)?;
        let mut in_flight = Vec::new();
        for pull in state.open_pulls()? {
            let list = if pull.status == PullStatus::InFlight { &mut in_flight } else { &mut needs_you };
            list.push(Item::of_pull(&pull));
        }
        ignored.extend(ignored_under_new_ids(state)?);
        for repo in &repos {
            if repo.health == Health::Retired {
                needs_you.retain(|item| item.repo != repo.known.repo);
                in_flight.retain(|item| item.repo != repo.known.repo);
                continue;
            }
            let is_known =
                |id: &str| needs_you.iter().chain(&in_flight).chain(&ignored).any(|item| item.id == id);
            let crashes = crashes::of_repo(state, &repo.known.repo, is_known)?;
            needs_you.extend(crashes);
        }
        needs_you.sort_by_key(|item| item.since);

        let vulnerable = weigh(Vulnerabilities::read(state)?, &mut repos);
        let (spent_usd, max_usd) = budget.dollars()?;
        let mut overview = Self {
            paused,
            all_clear: false,
            vulnerable,
            problems: problems(&repos),
            budget: budget.balance()?,
            spent_usd,
            max_usd,
            in_flight,
            needs_you,
            merged: merges::recent(state)?,
            ignored,
            repos,
        };
        overview.all_clear = overview.need_count() == 0
            && overview.tended().next().is_some()
            && overview.tended().all(RepoStatus::is_clear);
        Ok(overview)
    }

    /// The answer to "does anything need me?".
    pub fn headline(&self) -> String {
        match self.need_count() {
            0 if self.all_clear => "Nothing needs you".to_owned(),
            0 if self.tended().next().is_none() => "greenkeep has no repository to look after".to_owned(),
            0 if self.unchecked().next().is_some() => "Not everything was checked".to_owned(),
            0 => "A security fix is under way".to_owned(),
            1 => "One thing needs you".to_owned(),
            many => format!("{many} things need you"),
        }
    }

    /// `needs_you`, without what `vulnerable` already shows.
    pub fn waiting(&self) -> impl DoubleEndedIterator<Item = &Item> {
        self.needs_you.iter().filter(|item| self.vulnerable.iter().all(|shown| shown.id != item.id))
    }

    /// The repositories in which something was not looked at.
    fn unchecked(&self) -> impl Iterator<Item = &RepoStatus> {
        self.repos.iter().filter(|repo| !repo.unchecked.is_empty())
    }

    pub fn name<'a>(&'a self, repo: &'a str) -> &'a str {
        self.repos.iter().find(|status| status.known.repo == repo).map_or(repo, |status| &status.known.name)
    }

    fn need_count(&self) -> usize {
        self.vulnerable.len()
            + usize::from(self.paused.is_some())
            + self.problems.len()
            + self.waiting().count()
    }

    fn tended(&self) -> impl Iterator<Item = &RepoStatus> {
        self.repos.iter().filter(|repo| repo.health != Health::Retired)
    }

    pub fn budget_line(&self) -> String {
        let Self { budget: Balance { left, allowed, .. }, spent_usd, max_usd, .. } = self;
        format!(
            "Budget left today: {left} of {allowed} merges; ${spent_usd:.2} of ${max_usd:.2} spent on models"
        )
    }
}

fn parked_and_ignored(state: &State) -> Result<(Vec<Item>, Vec<Item>)> {
    let mut parked = Vec::new();
    let mut ignored: Vec<Item> = Vec::new();
    // One that is parked only for a while comes back by itself.
    let is_listed =
        |hold: &Hold| hold.cause == Cause::Ignored || hold.cause == Cause::Parked && hold.until.is_none();
    for hold in state.holds(None)?.into_iter().filter(is_listed) {
        let finding = state.finding(&hold.finding)?;
        let is_gone = finding.as_ref().is_some_and(|finding| finding.gone_at.is_some());
        if is_gone || ignored.iter().any(|item| item.id == hold.finding) {
            continue;
        }
        let title = finding.map_or(hold.finding.clone(), |finding| finding.title);
        let list = if hold.cause == Cause::Ignored { &mut ignored } else { &mut parked };
        list.push(Item::of_hold(&hold, title));
    }
    Ok((parked, ignored))
}

fn ignored_under_new_ids(state: &State) -> Result<Vec<Item>> {
    let mut ignores = state.holds(None)?;
    ignores.retain(|hold| hold.cause == Cause::Ignored);
    let mut items = Vec::new();
    for finding in state.present_findings(None)? {
        let Some(hold) = ignores.iter().find(|hold| hold.is_inherited_by(&finding)) else { continue };
        items.push(Item {
            id: finding.id,
            repo: finding.repo,
            reason: hold.reason_for_successor(),
            ..Item::of_hold(hold, finding.title)
        });
    }
    Ok(items)
}

/// Lowers the health of each repository that has a vulnerability, and returns those that need the owner.
fn weigh(vulnerabilities: Vulnerabilities, repos: &mut [RepoStatus]) -> Vec<Item> {
    let Vulnerabilities { mut stuck, under_way } = vulnerabilities;
    stuck.retain(|item| {
        repos.iter().any(|repo| repo.known.repo == item.repo && repo.health != Health::Retired)
    });
    for repo in repos.iter_mut().filter(|repo| repo.health != Health::Retired) {
        if stuck.iter().any(|item| item.repo == repo.known.repo) {
            repo.lower(Health::Vulnerable);
        } else if under_way.contains(&repo.known.repo) {
            repo.lower(Health::FixUnderWay);
        }
    }
    stuck
}

/// Worst first.
fn problems(repos: &[RepoStatus]) -> Vec<Problem> {
    let mut grouped: Vec<Problem> = Vec::new();
    for problem in repos.iter().flat_map(|repo| &repo.problems) {
        let is_same = |known: &&mut Problem| known.detail == problem.detail && known.remedy == problem.remedy;
        match grouped.iter_mut().find(is_same) {
            Some(known) => known.repos.extend_from_slice(&problem.repos),
            None => grouped.push(problem.clone()),
        }
    }
    grouped.sort_by_key(|problem| problem.health);
    grouped
}
