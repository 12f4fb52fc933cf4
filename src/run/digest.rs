//! The one short message a day: merged, needs you, problems, budget left, and who was quiet.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use anyhow::Result;
use jiff::civil::Date;

use super::budget::Budget;
use super::overview::Overview;
use super::{notify, schedule};
use crate::config::{Paths, Secrets};
use crate::failure::Failure;
use crate::state::{Event, EventKind, State};
use crate::text;

const LAST_SENT: &str = "digest";
const MOST_LINES: usize = 6;
const LINE_WIDTH: usize = 150;

struct Digest {
    day: Date,
    events: Vec<Event>,
    overview: Overview,
    /// Repositories' names, by identity.
    names: BTreeMap<String, String>,
    tended: Vec<String>,
}

/// What makes a run send a digest although today's has gone out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Occasion {
    /// The owner started the run.
    Asked,
    /// It tended repositories that the day's first run could not. Any news is sent.
    CaughtUp,
    /// Only a new problem is sent. Other news waits for tomorrow's digest.
    Routine,
}

pub fn send(
    paths: &Paths,
    secrets: &Secrets,
    state: &State,
    budget: &Budget,
    occasion: Occasion,
) -> Result<()> {
    use EventKind::*;
    let (day, events) = (schedule::today(), state.untold_events()?);
    let has = |kinds: &[EventKind]| events.iter().any(|event| kinds.contains(&event.kind));
    let is_wanted = occasion == Occasion::Asked
        || state.recall(State::FLEET, LAST_SENT)? != Some(day)
        || has(&[Problem, Outage, Reverted])
        || occasion == Occasion::CaughtUp && has(&[Merged, Proposed, Parked]);
    if !is_wanted {
        return Ok(());
    }
    let repos = state.repos()?;
    let midnight = schedule::start_of_day(&jiff::ZonedDateTime::now());
    let digest = Digest {
        day,
        events,
        overview: Overview::read(paths, state, budget)?,
        tended: repos.iter().filter(|it| it.tended_at >= Some(midnight)).map(|it| it.repo.clone()).collect(),
        names: repos.into_iter().map(|known| (known.repo, known.name)).collect(),
    };
    if notify::send(paths, secrets, &digest.to_string()) {
        state.mark_told(digest.events.len())?;
        state.remember(State::FLEET, LAST_SENT, &day)?;
    }
    Ok(())
}

/// Tells the owner, once a day, why an unattended run could not start. The state may be what is broken.
pub fn send_failure(paths: &Paths, error: &anyhow::Error) {
    let hint = error.hint().map(|hint| format!("\nhint: {hint}")).unwrap_or_default();
    let message = format!("greenkeep cannot run, {}\n{error:#}{hint}", schedule::today());
    let (file, told) = (paths.state.join("last-failure"), text::short_hash([&message]));
    if std::fs::read_to_string(&file).is_ok_and(|last| last == told) {
        return;
    }
    if notify::send(paths, &Secrets::load(paths).unwrap_or_default(), &message) {
        let _ = std::fs::create_dir_all(&paths.state).and_then(|()| std::fs::write(file, told));
    }
}

impl Digest {
    fn line(&self, repo: Option<&str>, text: &str, url: Option<&str>) -> String {
        let name = repo.and_then(|repo| self.names.get(repo)).map(|name| format!("{name}: "));
        let url = url.map(|url| format!(" {url}")).unwrap_or_default();
        format!("- {}{}{url}", name.unwrap_or_default(), text::one_line(text, LINE_WIDTH))
    }

    fn news(&self, kinds: &[EventKind]) -> Vec<&Event> {
        self.events.iter().filter(|event| kinds.contains(&event.kind)).collect()
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        use EventKind::*;
        let Overview { paused, needs_you, in_flight, .. } = &self.overview;
        writeln!(f, "greenkeep, {}", self.day.strftime("%a %-d %b"))?;
        if let Some(why) = paused {
            writeln!(f, "Paused: {why}\nRun `greenkeep resume` to go on.")?;
        }
        let mut heard_of = BTreeSet::new();
        let mut section = |title: &str, items: Vec<(Option<&str>, String, Option<&str>)>| {
            heard_of.extend(items.iter().filter_map(|(repo, ..)| repo.map(str::to_owned)));
            let mut lines: Vec<String> =
                items.iter().map(|(repo, text, url)| self.line(*repo, text, *url)).collect();
            lines.dedup();
            if lines.len() > MOST_LINES {
                let more = lines.split_off(MOST_LINES - 1).len();
                lines.push(format!("- and {more} more; see `greenkeep status`"));
            }
            if lines.is_empty() { Ok(()) } else { writeln!(f, "{title}:\n{}", lines.join("\n")) }
        };
        let news = |kinds| {
            self.news(kinds).into_iter().map(|it| (it.repo.as_deref(), it.text.clone(), it.url.as_deref()))
        };
        let [needs_you, in_flight] = [needs_you, in_flight].map(|items| {
            items
                .iter()
                .rev()
                .map(|item| (Some(item.repo.as_str()), item.summary(), item.url.as_deref()))
                .collect()
        });
        section("Merged", news(&[Merged]).collect())?;
        section("Needs you", needs_you)?;
        section("Waiting for checks", in_flight)?;
        section("Problems", news(&[Problem, Outage]).collect())?;
        section("Reverted", news(&[Reverted]).collect())?;
        section("Declined", news(&[Declined]).collect())?;
        section("Notes", news(&[Rested, Note]).collect())?;
        write!(f, "{}", self.overview.budget_line())?;
        let quiet = self.tended.iter().filter(|repo| !heard_of.contains(*repo)).map(|repo| &self.names[repo]);
        match text::list(quiet, 20) {
            quiet if quiet.is_empty() => Ok(()),
            quiet => write!(f, "\nQuiet: {quiet}"),
        }
    }
}
