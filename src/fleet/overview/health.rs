//! How each repository stands: what is wrong there, and what nobody has looked at.

use std::collections::BTreeMap;

use anyhow::Result;
use clap::ValueEnum;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::backlog::Backlog;
use super::standing::Standings;
use crate::base::{mask, text};
use crate::config::{Config, STOP_FILE};
use crate::git::Source;
use crate::state::{KnownRepo, Searches, State, Visit, VisitResult};
use crate::work::{Kind, Remedy, Step};

/// A repository is due once a day, so two days without a run mean that none fires.
pub const LONGEST_SILENCE: SignedDuration = SignedDuration::from_hours(49);
/// A repository that was only ever named on the command line must not ask for attention for ever.
const RETIRED_AFTER: SignedDuration = SignedDuration::from_hours(8 * 24);

/// Worst first. Of several that apply, a repository has the first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Health {
    Vulnerable,
    TestsFail,
    Problem,
    Outage,
    NotTendedLately,
    Disabled,
    Stopped,
    NotTendedYet,
    Paused,
    /// It has a vulnerability that greenkeep is about to fix.
    FixUnderWay,
    PartlyChecked,
    Resting,
    NoTests,
    /// Each of its findings waits for the owner.
    Blocked,
    Healthy,
    /// It has left the config, or no run has named it for a while.
    Retired,
}

#[derive(Debug, Serialize)]
pub struct RepoStatus {
    #[serde(flatten)]
    pub known: KnownRepo,
    pub last_visit: Option<Visit>,
    pub health: Health,
    #[serde(flatten)]
    pub backlog: Backlog,
    /// One sentence for each thing that was not looked at, with the reason.
    pub unchecked: Vec<String>,
    /// What the owner must see to.
    #[serde(skip)]
    pub(super) problems: Vec<Problem>,
}

/// What keeps greenkeep from its work. An outage or a dead timer is one problem, however many repositories it hits.
#[derive(Debug, Clone, Serialize)]
pub struct Problem {
    pub repos: Vec<String>,
    pub health: Health,
    pub detail: String,
    pub remedy: Option<Remedy>,
}

#[derive(Clone, Copy, PartialEq)]
enum Listing {
    Enabled,
    Disabled,
    /// It is not in the config.
    Absent,
}

/// Every repository that the state or the config knows, by name.
pub fn read_all(config: &Config, state: &State, is_paused: bool) -> Result<Vec<RepoStatus>> {
    let mut repos: BTreeMap<String, (KnownRepo, Listing)> =
        state.repos()?.into_iter().map(|known| (known.repo.clone(), (known, Listing::Absent))).collect();
    for settings in &config.repos {
        let (repo, name) = match Source::resolve(&settings.path) {
            Ok(source) => (source.identity, source.name),
            Err(_) => (mask::apply(&settings.path), mask::apply(&settings.path)),
        };
        let blank = KnownRepo { repo: repo.clone(), name, ..KnownRepo::default() };
        let (_, listing) = repos.entry(repo).or_insert((blank, Listing::Absent));
        if *listing != Listing::Disabled {
            *listing = if settings.enabled { Listing::Enabled } else { Listing::Disabled };
        }
    }
    let standings = Standings::read(state)?;
    let mut statuses = Vec::new();
    for (known, listing) in repos.into_values() {
        statuses.push(RepoStatus::read(state, &standings, known, listing, is_paused)?);
    }
    statuses.sort_by(|a, b| a.known.name.cmp(&b.known.name));
    Ok(statuses)
}

impl RepoStatus {
    fn read(
        state: &State,
        standings: &Standings,
        known: KnownRepo,
        listing: Listing,
        is_paused: bool,
    ) -> Result<Self> {
        let searches = state.searches(&known.repo)?;
        let mut status = Self {
            last_visit: state.last_visit(&known.repo)?,
            backlog: Backlog::read(state, standings, &known.repo)?,
            known,
            health: Health::Healthy,
            unchecked: Vec::new(),
            problems: Vec::new(),
        };
        status.judge(&searches, listing, is_paused);
        Ok(status)
    }

    fn judge(&mut self, searches: &Searches, listing: Listing, is_paused: bool) {
        let visit = self.last_visit.clone();
        let last_seen = visit.as_ref().map(|visit| visit.finished_at).max(self.known.tended_at);
        let is_silent_for = |span| last_seen.is_some_and(|at| Timestamp::now().duration_since(at) > span);
        let is_dropped = searches.was_in_config || last_seen.is_none() || is_silent_for(RETIRED_AFTER);
        if listing == Listing::Absent && is_dropped {
            self.health = Health::Retired;
            self.backlog.next_step = None;
            return;
        }
        if listing == Listing::Disabled {
            let sentence = "it is disabled in the config; once its tests pass, `greenkeep init` enables it";
            return self.add_unchecked(Health::Disabled, sentence.to_owned());
        }
        if searches.is_stopped {
            let sentence = format!("it has a {STOP_FILE} file; delete that file to let greenkeep work there");
            return self.add_unchecked(Health::Stopped, sentence);
        }
        let Some(visit) = visit else {
            return self
                .add_unchecked(Health::NotTendedYet, "no run with `--push` has looked at it yet".to_owned());
        };
        self.judge_visit(&visit);
        if is_silent_for(LONGEST_SILENCE) {
            let silence = format!("no run since {}", day(visit.finished_at));
            if listing == Listing::Enabled && !is_paused {
                let hint =
                    "check that your timer still starts `greenkeep --push`, and run `greenkeep doctor`";
                self.add_problem(Health::NotTendedLately, silence, Some(Step::FixSetup.remedy(hint)));
            } else {
                self.add_unchecked(Health::NotTendedLately, silence);
            }
        }
        for sentence in left_out(searches, visit.finished_at) {
            self.add_unchecked(Health::PartlyChecked, sentence);
        }
        if is_paused {
            self.lower(Health::Paused);
        }
    }

    fn judge_visit(&mut self, visit: &Visit) {
        let baseline = visit.baseline.as_deref();
        let failure = match visit.result {
            _ if baseline == Some("red") => Some(Health::TestsFail),
            VisitResult::Problem => Some(Health::Problem),
            VisitResult::Outage => Some(Health::Outage),
            VisitResult::Done => None,
        };
        if let Some(health) = failure {
            // A run for agents alone goes on with a red suite, and records no problem.
            let detail = visit.problem.as_deref().unwrap_or("the tests fail before any change");
            let usual = (health == Health::TestsFail)
                .then(|| Step::FixTests.remedy("make the tests pass on the default branch"));
            self.add_problem(health, detail.to_owned(), visit.remedy.clone().or(usual));
        }
        if self.rests_until().is_some() {
            self.lower(Health::Resting);
        }
        if baseline == Some("no-tests") {
            self.lower(Health::NoTests);
        }
        if self.backlog.is_all_blocked() {
            self.lower(Health::Blocked);
        }
    }

    pub fn rests_until(&self) -> Option<Timestamp> {
        let head = &self.last_visit.as_ref()?.head;
        self.known.rests_until.filter(|until| *until > Timestamp::now() && self.known.rests_at == *head)
    }

    /// Whether everything was looked at, lately, and nothing is wrong but ordinary findings.
    pub fn is_clear(&self) -> bool {
        matches!(self.health, Health::Healthy | Health::Blocked | Health::NoTests | Health::Resting)
    }

    /// `None` in place of a zero that would only mean that something was not looked at.
    pub fn finding_count(&self) -> Option<usize> {
        (self.backlog.findings > 0 || self.is_clear()).then_some(self.backlog.findings)
    }

    pub(super) fn lower(&mut self, health: Health) {
        self.health = self.health.min(health);
    }

    fn add_problem(&mut self, health: Health, detail: String, remedy: Option<Remedy>) {
        self.lower(health);
        self.problems.push(Problem { repos: vec![self.known.repo.clone()], health, detail, remedy });
    }

    fn add_unchecked(&mut self, health: Health, sentence: String) {
        self.lower(health);
        self.unchecked.push(sentence);
    }
}

impl Health {
    pub fn words(self) -> &'static str {
        match self {
            Self::Vulnerable => "vulnerable",
            Self::TestsFail => "tests fail",
            Self::Problem => "problem",
            Self::Outage => "outage",
            Self::NotTendedLately => "no recent run",
            Self::Disabled => "disabled",
            Self::Stopped => "stopped",
            Self::NotTendedYet => "no run yet",
            Self::Paused => "paused",
            Self::FixUnderWay => "fix under way",
            Self::PartlyChecked => "partly checked",
            Self::Resting => "resting",
            Self::NoTests => "no tests",
            Self::Blocked => "blocked",
            Self::Healthy => "healthy",
            Self::Retired => "not in the config",
        }
    }
}

fn left_out(searches: &Searches, last_visit: Timestamp) -> Vec<String> {
    let mut sentences = searches.projects.clone();
    sentences.extend(searches.kinds.values().flat_map(|search| search.unchecked.iter().cloned()));
    let mut neglected = BTreeMap::<String, Vec<String>>::new();
    for kind in Kind::value_variants().iter().filter(|kind| kind.rules().is_always_found) {
        let since = match searches.kinds.get(kind) {
            Some(search) if last_visit.duration_since(search.at) <= LONGEST_SILENCE => continue,
            Some(search) => format!("since {}", day(search.at)),
            None => "yet".to_owned(),
        };
        neglected.entry(since).or_default().push(kind.to_string());
    }
    for (since, kinds) in neglected {
        sentences.push(format!("no run has looked for these findings {since}: {}", text::list(kinds, 8)));
    }
    sentences
}

fn day(at: Timestamp) -> jiff::civil::Date {
    at.to_zoned_datetime(TimeZone::system()).date()
}
