//! What happened: charts, attempts and events.

use anyhow::Result;
use maud::{Markup, html};

use super::parts::{self, Tone};
use super::{Asked, Page, View};
use crate::base::failure::usage;
use crate::base::text;
use crate::dashboard::chart::Chart;
use crate::dashboard::series::History;
use crate::fleet::{Health, Overview};
use crate::state::{Event, EventKind};
use crate::work::Verdict;

const PERIODS: [u16; 3] = [30, 90, 365];

pub fn activity(view: &View, _: &Asked) -> Result<Option<Page>> {
    let body = html! {
        div.heading { h1 { "Activity" } p.muted { "What the latest runs with " code { "--push" } " did, and what you did." } }
        div.columns {
            section { h2 { "Events" } (events(view, &view.state.recent_events(None, 100)?)) }
            section { h2 { "Attempts" } (attempts(view, None, 100)?) }
        }
    };
    Ok(Some(Page::new("Activity", body)))
}

pub fn read(view: &View, now: &Overview, repo: Option<&str>, asked: &Asked) -> Result<History> {
    let days = match asked.days.trim() {
        "" => PERIODS[0],
        typed => typed.parse().map_err(|_| {
            usage(
                format!("days={typed} is not a number of days"),
                "write a number from 2 to 730, such as `days=90`",
            )
        })?,
    };
    let mut history = History::read(&view.state, repo, days.clamp(2, 730))?;
    for status in &now.repos {
        let is_counted = match repo {
            Some(repo) => repo == status.known.repo && status.finding_count().is_some(),
            None => status.health != Health::Retired,
        };
        if is_counted {
            history.add_debt(&view.state, &status.known.repo)?;
        }
    }
    Ok(history)
}

pub fn charts(history: &History, repo: Option<&str>) -> Markup {
    let chart = |title, headline, show| Chart { title, headline, days: &history.days, show };
    let coverage = history.coverage(repo);
    let latest =
        coverage.last().copied().flatten().map_or("–".to_owned(), |percent| format!("{percent:.1}%"));
    let debt = history.debt(repo);
    let open = debt.last().copied().flatten().map_or("–".to_owned(), |count| count.to_string());
    let merges = history.merges.iter().sum::<f64>() as usize;
    let here = repo.map_or("/?".to_owned(), |repo| parts::address("/repo", repo) + "&");
    html! {
        div.section {
            h2 { "The last " (history.days.len()) " days" }
            nav.periods aria-label="Period" {
                @for days in PERIODS {
                    @let is_shown = usize::from(days) == history.days.len();
                    a href={ (here) "days=" (days) } aria-current=[is_shown.then_some("true")] { (days) " d" }
                }
            }
        }
        div.charts {
            (chart("Merges, by day", merges.to_string(), |count| count.to_string()).bars(&history.merges, 2.0))
            (chart("Open findings", open, |count| count.to_string()).line(&debt))
            (chart("Model cost, by day", parts::dollars(history.usd.iter().sum()), parts::dollars).bars(&history.usd, 0.5))
            @let title = if repo.is_some() { "Coverage" } else { "Mean coverage" };
            (chart(title, latest, |percent| format!("{}%", (percent * 10.0).round() / 10.0)).line(&coverage))
        }
    }
}

pub fn events(view: &View, events: &[Event]) -> Markup {
    if events.is_empty() {
        return parts::nothing("Nothing is on record.");
    }
    let is_reverted = |event: &Event| view.reverted.iter().any(|pull| event.url.as_ref() == Some(&pull.url));
    let tone = |event: &Event| match event.kind {
        EventKind::Merged if is_reverted(event) => Tone::Plain,
        EventKind::Merged | EventKind::Resumed => Tone::Good,
        EventKind::Problem | EventKind::Parked | EventKind::Reverted => Tone::Bad,
        EventKind::Proposed | EventKind::Outage | EventKind::Paused | EventKind::Rested => Tone::Warn,
        _ => Tone::Plain,
    };
    html! {
        ul.card.rows {
            @for event in events {
                @let words = parts::prose(&text::one_line(&event.text, 300));
                li {
                    (parts::badge(tone(event), &parts::word(&event.kind)))
                    div.what {
                        @if let Some(id) = &event.finding { a.title href=(parts::address("/finding", id)) { (words) } }
                        @else { (words) }
                        p.muted {
                            @if let Some(repo) = event.repo.as_deref().filter(|repo| !repo.is_empty()) {
                                (parts::repo_link(view, repo)) " · "
                            }
                            (parts::ago(event.at))
                            @if event.kind == EventKind::Merged && is_reverted(event) { " · reverted since" }
                        }
                    }
                    div.actions { (parts::outside_link(event.url.as_deref(), "Open")) }
                }
            }
        }
    }
}

pub fn attempts(view: &View, repo: Option<&str>, most: usize) -> Result<Markup> {
    let attempts = view.state.recent_attempts(repo, most)?;
    if attempts.is_empty() {
        return Ok(parts::nothing("No fix has been tried yet."));
    }
    Ok(html! {
        ul.card.rows {
            @for attempt in &attempts {
                @let title = title_of(view, &attempt.finding)?;
                li {
                    (attempt_badge(view, &attempt.finding, attempt.verdict))
                    div.what {
                        a.title href=(parts::address("/finding", &attempt.finding)) { (parts::prose(&title)) }
                        p.muted {
                            (parts::repo_link(view, &attempt.repo)) " · attempt " (attempt.number) " · "
                            (parts::ago(attempt.at))
                        }
                    }
                }
            }
        }
    })
}

/// The gate's verdict, unless a person has reverted the merge since.
pub fn attempt_badge(view: &View, id: &str, verdict: Verdict) -> Markup {
    let is_reverted = verdict >= Verdict::Propose && view.reverted.iter().any(|pull| pull.finding == id);
    if is_reverted { parts::merge_badge(true) } else { parts::verdict(verdict) }
}

/// A batch is known only by its pull request.
fn title_of(view: &View, id: &str) -> Result<String> {
    if let Some(finding) = view.state.finding(id)? {
        return Ok(finding.title);
    }
    Ok(view.state.pulls_for(id)?.pop().map_or(id.to_owned(), |pull| pull.title))
}
