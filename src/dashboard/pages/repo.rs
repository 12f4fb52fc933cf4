//! One repository.

use anyhow::Result;
use maud::{Markup, html};

use super::health::Health;
use super::parts::{self, Tone};
use super::{Asked, Page, View, findings, history};
use crate::dashboard::series::local_day;
use crate::tickets::trust::{self, Standing};

pub fn repo(view: &View, asked: &Asked) -> Result<Option<Page>> {
    let Some(repo) = view.repos.iter().find(|repo| repo.repo == asked.id) else { return Ok(None) };
    let (health, id) = (Health::read(view, repo)?, Some(repo.repo.as_str()));
    let tallies = health.visit.iter().flat_map(|visit| visit.tally.values());
    let (found, workable) = tallies.fold((0, 0), |sum, it| (sum.0 + it.found, sum.1 + it.workable));
    let body = html! {
        div.heading {
            h1 { (repo.name) " " (parts::badge(health.tone, health.words)) }
            p.muted {
                (repo.repo)
                @if let Some(visit) = &health.visit { " · tended " (parts::ago(visit.finished_at)) }
                @if let Some(until) = repo.rests_until.filter(|until| *until > jiff::Timestamp::now()) {
                    " · rests until " (local_day(until)) " or its next commit"
                }
            }
        }
        @if let Some(problem) = health.problem() {
            p.callout.bad[health.tone == Tone::Bad] { (parts::prose(problem)) }
        }
        @for note in health.visit.iter().flat_map(|visit| &visit.notes) {
            @if Some(note.as_str()) != health.problem() { p.callout { (parts::prose(note)) } }
        }
        dl.card.stats {
            (parts::stat("Tests", &health.passed(), html! { "passed" }))
            (parts::stat("Coverage", &health.coverage(), html! { "of statements" }))
            (parts::stat("Findings", &found.to_string(), html! { "found, " (workable) " workable" }))
        }
        (history::charts(&history::read(view, id, asked)?, id))
        h2 { "Findings" }
        (findings::list(view, id, "")?)
        h2 { "Trust" }
        (trust(view, &repo.repo)?)
        div.columns {
            section { h2 { "Recent events" } (history::events(view, id, 10)?) }
            section { h2 { "Recent attempts" } (history::attempts(view, id, 10)?) }
        }
    };
    Ok(Some(Page::new(&repo.name, body)))
}

fn trust(view: &View, repo: &str) -> Result<Markup> {
    let Some(table) = view.state.recall::<Vec<Standing>>(repo, trust::MEMORY)? else {
        return Ok(parts::nothing(
            "No ticket has been worked here. `greenkeep trust` shows where each category starts.",
        ));
    };
    Ok(html! {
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
