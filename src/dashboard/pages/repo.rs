//! One repository.

use anyhow::Result;
use maud::{Markup, html};

use super::parts::{self, Tone};
use super::summary::Summary;
use super::{Asked, Page, View, findings, health, history, overview};
use crate::dashboard::series::local_day;
use crate::tickets::trust::{self, Standing};

pub fn repo(view: &View, asked: &Asked) -> Result<Option<Page>> {
    let now = overview::read(view)?;
    let Some(status) = now.repos.iter().find(|status| status.known.repo == asked.id) else { return Ok(None) };
    let repo = &status.known;
    let backlog = &status.backlog;
    let id = Some(repo.repo.as_str());
    let summary = Summary { view, now: &now, repo: id };
    let body = html! {
        div.heading {
            h1 { (repo.name) " " (health::badge(status.health)) }
            p.muted {
                (repo.repo)
                @if let Some(visit) = &status.last_visit { " · last run " (parts::ago(visit.finished_at)) }
                @if let Some(until) = status.rests_until() { " · rests until " (local_day(until)) " or its next commit" }
            }
        }
        (summary.vulnerabilities())
        @if let Some(step) = &backlog.next_step {
            p.callout.warn {
                @if backlog.is_all_blocked() { "greenkeep can fix nothing here until you act. " }
                strong { "Next step: " } (parts::prose(&step.words()))
            }
        }
        @for note in status.last_visit.iter().flat_map(|visit| &visit.notes) { p.callout { (parts::prose(note)) } }
        dl.card.stats {
            (parts::stat("Tests", &health::passed(status), html! { "passed" }))
            (parts::stat("Coverage", &health::coverage(status), html! { "of statements" }))
            (parts::stat("Findings", &health::findings(status), html! { "open" @if backlog.blocked > 0 { ", " (backlog.blocked) " blocked" } }))
        }
        (summary.lead())
        div.section { h2 { "Findings" } @if status.finding_count().and(backlog.trend()).is_some() { p.muted { (backlog.count_with_trend()) } } }
        (findings::list(view, id, "")?)
        (history::charts(&history::read(view, &now, id, asked)?, id))
        (trust(view, &repo.repo)?)
        div.columns {
            section { h2 { "Recent events" } (history::events(view, &view.state.recent_events(id, 10)?)) }
            section { h2 { "Recent attempts" } (history::attempts(view, id, 10)?) }
        }
    };
    Ok(Some(Page::new(&repo.name, body)))
}

/// Nothing, until a ticket has been worked here.
fn trust(view: &View, repo: &str) -> Result<Markup> {
    let Some(table) = view.state.recall::<Vec<Standing>>(repo, trust::MEMORY)? else {
        return Ok(html! {});
    };
    Ok(html! {
        h2 { "Trust in work on tickets" }
        ul.card.rows.checks {
            @for it in &table {
                li {
                    @if it.enabled { (parts::verdict(it.level)) } @else { (parts::badge(Tone::Plain, "off")) }
                    strong { (it.category) } div.what.muted { (parts::prose(&it.reason)) }
                }
            }
        }
    })
}
