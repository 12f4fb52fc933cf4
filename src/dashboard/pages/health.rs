//! How a repository stood at the last visit.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use super::View;
use super::parts::Tone;
use crate::state::{KnownRepo, Visit, VisitResult};

/// A repository that has left the config must not ask for attention for ever.
const STALE_AFTER: SignedDuration = SignedDuration::from_hours(8 * 24);

pub struct Health<'a> {
    pub repo: &'a KnownRepo,
    pub visit: Option<Visit>,
    pub tone: Tone,
    pub words: &'static str,
}

impl<'a> Health<'a> {
    pub fn read(view: &View, repo: &'a KnownRepo) -> Result<Self> {
        let visit = view.state.last_visit(&repo.repo)?;
        let rests = repo.rests_until.is_some_and(|until| until > Timestamp::now());
        let is_stale =
            visit.as_ref().is_some_and(|it| Timestamp::now().duration_since(it.finished_at) > STALE_AFTER);
        let (tone, words) = match visit.as_ref().map(|visit| (visit.result, visit.baseline.as_deref())) {
            None => (Tone::Plain, "not tended yet"),
            Some(_) if is_stale => (Tone::Warn, "not tended lately"),
            Some((_, Some("red"))) => (Tone::Bad, "tests fail"),
            Some((VisitResult::Problem, _)) => (Tone::Bad, "problem"),
            Some((VisitResult::Outage, _)) => (Tone::Warn, "outage"),
            Some(_) if rests => (Tone::Warn, "resting"),
            Some((_, Some("no-tests"))) => (Tone::Warn, "no tests"),
            Some((_, Some("green"))) => (Tone::Good, "healthy"),
            Some(_) => (Tone::Plain, "not tested"),
        };
        Ok(Self { repo, visit, tone, words })
    }

    pub fn problem(&self) -> Option<&str> {
        self.visit.as_ref()?.problem.as_deref()
    }

    pub fn passed(&self) -> String {
        self.visit.as_ref().and_then(|visit| visit.passed).map_or("–".to_owned(), |count| count.to_string())
    }

    pub fn coverage(&self) -> String {
        self.visit
            .as_ref()
            .and_then(|visit| visit.coverage)
            .map_or("–".to_owned(), |it| format!("{it:.1}%"))
    }
}
