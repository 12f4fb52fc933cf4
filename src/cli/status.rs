//! `greenkeep status`: where the fleet stands, from the state alone.

use anyhow::Result;
use console::style;
use jiff::Timestamp;

use super::{Exit, Global, output};
use crate::base::text;
use crate::fleet::{Budget, Line, MERGED, Overview, RECENT_DAYS, RepoStatus, Section};
use crate::state::State;

/// More would push the repositories off the screen.
const MOST_MERGES: usize = 5;

pub fn status(global: &Global) -> Result<Exit> {
    let run = global.load()?;
    let state = State::read_only(&run.paths.database())?;
    let overview = Overview::read(&run.paths, &run.config, &state, &Budget::new(&run.config, &state))?;
    if global.json { output::print_json(&overview) } else { output::print(&describe(&overview)) }?;
    Ok(Exit::Done)
}

fn describe(overview: &Overview) -> String {
    let mut sections = overview.sections();
    sections.push(Section::new("Ignored", overview.ignored.iter().map(Line::from)));
    sections.push(Section::new("Repositories", overview.repos.iter().map(repo)));

    let mut words = format!("{}\n", style(overview.headline()).bold());
    for Section { title, lines } in sections.iter().filter(|section| !section.lines.is_empty()) {
        let (title, shown) = match *title {
            MERGED => (format!("{title} in the last {RECENT_DAYS} days"), lines.len().min(MOST_MERGES)),
            _ => (title.to_string(), lines.len()),
        };
        words += &format!("\n{}\n", style(title).bold());
        for line in &lines[..shown] {
            words += &entry(overview, line);
        }
        if shown < lines.len() {
            words += &format!("  and {} more; `greenkeep status --json` lists all\n", lines.len() - shown);
        }
    }
    words += &format!("\n{}\n", overview.budget_line());
    if overview.repos.is_empty() {
        words += "To add a repository, run `greenkeep init` in its checkout.\n";
    } else if overview.repos.iter().all(|repo| repo.last_visit.is_none()) {
        words += "Only runs with `--push` are recorded, and there has been none yet.\n";
    }
    words
}

fn entry(overview: &Overview, line: &Line) -> String {
    let id = line.id.map(|id| format!(" [{}]", text::printable(id))).unwrap_or_default();
    let mut words = format!("  {}{}\n", text::printable(&overview.words(line)), style(id).dim());
    for detail in line.note.as_deref().into_iter().chain(line.url) {
        words += &format!("    {}\n", style(text::printable(detail)).dim());
    }
    words
}

fn repo(repo: &RepoStatus) -> Line<'_> {
    let local =
        |at: Timestamp| at.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%F %R").to_string();
    let mut parts = vec![repo.health.words().to_owned()];
    parts.extend(repo.finding_count().map(|_| repo.backlog.count_with_trend()));
    parts.extend(repo.last_visit.as_ref().map(|visit| format!("last run {}", local(visit.finished_at))));
    parts.extend(repo.known.merged_at.map(|at| format!("last merge {}", local(at))));
    parts.extend(repo.rests_until().map(|until| format!("rests until {}", local(until))));
    Line::of_repo(repo, parts.join("; "))
}
