//! The one short message a day: the summary, with only the merges and events that no earlier digest has named.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fmt;

use anyhow::Result;
use jiff::Timestamp;
use jiff::civil::Date;

use super::budget::Budget;
use super::overview::{Health, Line, Overview, RepoStatus, Section, Vulnerabilities};
use super::schedule;
use crate::base::failure::Failure;
use crate::base::text;
use crate::config::{Paths, Secrets};
use crate::pipeline::run::Run;
use crate::services::notify;
use crate::state::{self, Event, EventKind, State};

const TOLD_VULNERABILITIES: &str = "vulnerabilities told";
const LAST_SENT: &str = "digest";
const MOST_LINES: usize = 6;

pub(super) struct Digest {
    day: Date,
    /// A repository is called quiet only if it was tended since then.
    quiet_since: Timestamp,
    /// Those that no digest has carried.
    events: Vec<Event>,
    overview: Overview,
}

/// The kind of run that has ended, which decides whether a digest goes out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Occasion {
    /// The owner named its repositories. Any news is sent, and that does not count as the day's digest.
    Asked { started_at: Timestamp },
    /// It tended repositories that the day's first run could not. Any news is sent.
    CaughtUp,
    /// Once the day's digest is out, only a new problem or vulnerability is sent. Other news waits for tomorrow.
    Routine,
}

impl Occasion {
    pub(super) fn calls_for_digest(self, events: &[Event], is_first_today: bool) -> bool {
        use EventKind::*;
        let has = |kinds: &[EventKind]| events.iter().any(|event| kinds.contains(&event.kind));
        has(&[Problem, Outage, Reverted])
            || match self {
                Self::Asked { .. } => has(&[Merged, Proposed, Parked, Declined, Rested, Note]),
                Self::CaughtUp => is_first_today || has(&[Merged, Proposed, Parked]),
                Self::Routine => is_first_today,
            }
    }
}

pub fn send(run: &Run, budget: &Budget, occasion: Occasion) -> Result<()> {
    let Run { paths, config, secrets, state, .. } = run;
    let day = state::today();
    let events = state.untold_events()?;
    let vulnerable: BTreeSet<String> =
        Vulnerabilities::read(state)?.stuck.into_iter().map(|item| item.id).collect();
    let told = state.recall(State::FLEET, TOLD_VULNERABILITIES)?.unwrap_or_default();
    let is_first_today = state.recall(State::FLEET, LAST_SENT)? != Some(day);
    if vulnerable.is_subset(&told) && !occasion.calls_for_digest(&events, is_first_today) {
        return Ok(());
    }
    let digest = Digest::new(Overview::read(paths, config, state, budget)?, events, occasion);
    if notify::send(paths, secrets, &digest.to_string()) {
        state.mark_told(digest.events.len())?;
        state.remember(State::FLEET, TOLD_VULNERABILITIES, &vulnerable)?;
        if !matches!(occasion, Occasion::Asked { .. }) {
            state.remember(State::FLEET, LAST_SENT, &day)?;
        }
    }
    Ok(())
}

/// Tells the owner, once a day, why an unattended run could not start. The state may be what is broken.
pub fn send_failure(paths: &Paths, error: &anyhow::Error) {
    let hint = error.hint().map(|hint| format!("\nhint: {hint}")).unwrap_or_default();
    let message = format!("greenkeep cannot run, {}\n{error:#}{hint}", state::today());
    let file = paths.state.join("last-failure");
    let told = text::short_hash([&message]);
    if fs_err::read_to_string(&file).is_ok_and(|last| last == told) {
        return;
    }
    if notify::send(paths, &Secrets::load(paths).unwrap_or_default(), &message) {
        let _ = crate::base::private::write(&file, &told);
    }
}

impl Digest {
    pub fn new(mut overview: Overview, events: Vec<Event>, occasion: Occasion) -> Self {
        overview.merged.retain(|merge| {
            events
                .iter()
                .any(|event| event.kind == EventKind::Merged && event.url.as_ref() == Some(&merge.url))
        });
        let quiet_since = match occasion {
            Occasion::Asked { started_at } => started_at,
            _ => schedule::start_of_day(&jiff::ZonedDateTime::now()),
        };
        Self { day: state::today(), quiet_since, events, overview }
    }

    fn news(&self, title: &'static str, kinds: &[EventKind]) -> Section<'_> {
        // The summary has the problems that still stand.
        let is_in_summary = |event: &Event| self.overview.problems.iter().any(|it| it.detail == event.text);
        let events = self.events.iter().filter(|event| kinds.contains(&event.kind) && !is_in_summary(event));
        let mut section = Section::new(title, events.map(Line::from));
        section.lines.dedup();
        section
    }

    /// The repositories in which one step would unblock the most come first.
    fn backlogs(&self) -> Section<'_> {
        let mut repos: Vec<&RepoStatus> = self.overview.repos.iter().collect();
        repos.retain(|repo| repo.backlog.findings > 0 && repo.health != Health::Retired);
        repos.sort_by_key(|repo| Reverse(repo.backlog.next_step.as_ref().map(|step| step.findings)));
        Section::new(
            "Findings",
            repos.into_iter().map(|repo| Line::of_repo(repo, repo.backlog.count_with_trend())),
        )
    }

    fn write_section(&self, f: &mut fmt::Formatter, Section { title, lines }: &Section) -> fmt::Result {
        if lines.is_empty() {
            return Ok(());
        }
        writeln!(f, "{title}:")?;
        let shown = if lines.len() > MOST_LINES { MOST_LINES - 1 } else { lines.len() };
        for line in &lines[..shown] {
            let url = line.url.map(|url| format!(" {url}")).unwrap_or_default();
            writeln!(f, "- {}{url}", self.overview.words(line))?;
            if let Some(note) = &line.note {
                writeln!(f, "  {note}")?;
            }
        }
        match lines.len() - shown {
            0 => Ok(()),
            more => writeln!(f, "- and {more} more; see `greenkeep status`"),
        }
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        use EventKind::*;
        let overview = &self.overview;
        writeln!(f, "greenkeep, {}: {}", self.day.strftime("%a %-d %b"), overview.headline())?;
        let mut sections = overview.sections();
        sections.extend([
            self.news("Earlier problems", &[Problem, Outage]),
            self.news("Reverted", &[Reverted]),
            self.news("Declined", &[Declined]),
            self.news("Notes", &[Rested, Note]),
        ]);
        let lines = sections.iter().flat_map(|section| &section.lines);
        let heard_of: BTreeSet<&str> = lines.flat_map(|line| line.repos.iter().copied()).collect();
        for section in sections.iter().chain([&self.backlogs()]) {
            self.write_section(f, section)?;
        }
        write!(f, "{}", overview.budget_line())?;
        let quiet = overview.repos.iter().filter(|repo| {
            repo.is_clear()
                && repo.known.tended_at >= Some(self.quiet_since)
                && !heard_of.contains(repo.known.repo.as_str())
        });
        match text::list(quiet.map(|repo| &repo.known.name), 20) {
            quiet if quiet.is_empty() => Ok(()),
            quiet => write!(f, "\nQuiet: {quiet}"),
        }
    }
}

impl<'a> From<&'a Event> for Line<'a> {
    fn from(event: &'a Event) -> Self {
        Self {
            repos: Vec::from_iter(event.repo.as_deref()),
            text: event.text.clone(),
            url: event.url.as_deref(),
            ..Self::default()
        }
    }
}
