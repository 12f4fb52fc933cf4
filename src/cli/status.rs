//! `greenkeep status`: where the fleet stands, from the state alone.

use anyhow::Result;
use console::style;
use jiff::Timestamp;
use serde::Serialize;

use super::{Exit, Global, output};
use crate::run::{Budget, Item, Overview};
use crate::state::{KnownRepo, State, Visit};
use crate::text;

#[derive(Serialize)]
struct Status {
    #[serde(flatten)]
    overview: Overview,
    repos: Vec<Repo>,
}

#[derive(Serialize)]
struct Repo {
    #[serde(flatten)]
    known: KnownRepo,
    last_visit: Option<Visit>,
}

pub fn status(global: &Global) -> Result<Exit> {
    let run = global.load()?;
    let state = State::read_only(&run.paths.database())?;
    let overview = Overview::read(&run.paths, &state, &Budget::new(&run.config, &state))?;
    let with_visit = |known: KnownRepo| Ok(Repo { last_visit: state.last_visit(&known.repo)?, known });
    let status =
        Status { overview, repos: state.repos()?.into_iter().map(with_visit).collect::<Result<_>>()? };
    if global.json { output::print_json(&status) } else { output::print(&describe(&status)) }?;
    Ok(Exit::Done)
}

fn describe(Status { overview, repos }: &Status) -> String {
    let mut words = String::new();
    if let Some(why) = &overview.paused {
        words += &format!("{} {why}\nRun `greenkeep resume` to go on.\n\n", style("Paused:").yellow().bold());
    }
    words += &format!("{}\n", overview.budget_line());
    let item = |item: &Item| {
        let name = repos
            .iter()
            .find(|repo| repo.known.repo == item.repo)
            .map(|repo| format!("{}: ", repo.known.name));
        let url = item.url.as_ref().map(|url| format!("{:14}{url}\n", "")).unwrap_or_default();
        format!("{}  {}{}\n{url}", item.id, name.unwrap_or_default(), text::one_line(&item.summary(), 300))
    };
    let Overview { needs_you, in_flight, ignored, .. } = overview;
    let items = |items: &[Item]| items.iter().map(item).collect::<String>();
    for (title, lines) in [
        ("Needs you", items(needs_you)),
        ("Waiting for checks", items(in_flight)),
        ("Ignored", items(ignored)),
        ("Repositories", repos.iter().map(repo).collect()),
    ] {
        if !lines.is_empty() {
            words += &format!("\n{}\n{}", style(title).bold(), output::indented(&text::printable(&lines), 2));
        }
    }
    if repos.is_empty() {
        words += "No run with --push has been recorded yet.\n";
    }
    words
}

fn repo(Repo { known, last_visit }: &Repo) -> String {
    let local =
        |at: Timestamp| at.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%F %R").to_string();
    let Some(visit) = last_visit else { return format!("{}: not tended yet\n", known.name) };
    let found: u32 = visit.tally.values().map(|tally| tally.found).sum();
    let seen =
        visit.problem.as_ref().map_or(text::count(found as usize, "finding"), |it| text::one_line(it, 200));
    let merged = known.merged_at.map(|at| format!("; last merge {}", local(at))).unwrap_or_default();
    let is_resting = |until: &Timestamp| *until > Timestamp::now() && known.rests_at == visit.head;
    let rest = known.rests_until.filter(is_resting).map(|until| format!("; rests until {}", local(until)));
    format!("{}: {seen} at {}{merged}{}\n", known.name, local(visit.finished_at), rest.unwrap_or_default())
}
