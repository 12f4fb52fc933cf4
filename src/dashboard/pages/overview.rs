//! The front page: does anything need me, and what was done?

use anyhow::Result;
use maud::{Markup, html};

use super::health::Health;
use super::parts::{self, Tone};
use super::{Asked, Page, View, history};
use crate::dashboard::chart;
use crate::dashboard::series::History;
use crate::run::{Budget, Item, Overview};
use crate::state::Cause;
use crate::text;

pub fn overview(view: &View, asked: &Asked) -> Result<Option<Page>> {
    if view.repos.is_empty() {
        return Ok(Some(Page::new("Overview", welcome(view))));
    }
    let now = Overview::read(&view.paths, &view.state, &Budget::new(&view.config, &view.state))?;
    let history = history::read(view, None, asked)?;
    let mut healths = view.repos.iter().map(|repo| Health::read(view, repo)).collect::<Result<Vec<_>>>()?;
    healths.sort_by_key(|health| health.tone);
    let last_run = healths.iter().filter_map(|health| Some(health.visit.as_ref()?.finished_at)).max();
    let ailing = healths.iter().filter(|health| health.tone == Tone::Bad).count();
    let parked: Vec<String> = view
        .state
        .holds(None)?
        .into_iter()
        .filter(|it| it.cause == Cause::Parked)
        .map(|it| it.finding)
        .collect();
    let body = html! {
        div.heading {
            h1 {
                @match now.needs_you.len() + ailing {
                    0 => "Nothing needs you",
                    1 => "One thing needs you",
                    many => { (many) " things need you" },
                }
            }
            p.muted {
                @if let Some(at) = last_run { "Last run " (parts::ago(at)) " · " }
                (now.budget.left) " of " (now.budget.allowed) " merges left today · "
                (parts::dollars(now.spent_usd)) " of " (parts::dollars(now.max_usd)) " spent on models"
            }
        }
        @if now.needs_you.len() + ailing > 0 {
            ul.card.rows aria-label="What needs you" {
                @for health in healths.iter().filter(|health| health.tone == Tone::Bad) {
                    li {
                        (parts::badge(health.tone, health.words))
                        div.what {
                            a.title href=(parts::address("/repo", &health.repo.repo)) { (health.repo.name) }
                            p.muted { (parts::prose(&text::one_line(health.problem().unwrap_or_default(), 200))) }
                        }
                    }
                }
                @for item in &now.needs_you {
                    @if parked.contains(&item.id) { (waiting(view, item, (Tone::Bad, "parked"), true)) }
                    @else { (waiting(view, item, (Tone::Warn, "review"), false)) }
                }
            }
        }
        @if !now.in_flight.is_empty() {
            h2 { "In flight" }
            ul.card.rows { @for item in &now.in_flight { (waiting(view, item, (Tone::Plain, "opened"), false)) } }
        }
        (history::charts(&history, None))
        h2 { "Repositories" }
        (table(view, &healths, &history)?)
        @for repo in view.config.repos.iter().filter(|repo| !repo.enabled) {
            p.muted.aside { code { (repo.path) } " is disabled. Once its tests pass, " code { "greenkeep init" } " enables it." }
        }
        div.section { h2 { "Recent events" } a href="/activity" { "All activity" } }
        (history::events(view, None, 6)?)
    };
    Ok(Some(Page::new("Overview", body)))
}

fn waiting(view: &View, item: &Item, (tone, words): (Tone, &str), is_parked: bool) -> Markup {
    html! {
        li {
            (parts::badge(tone, words))
            div.what {
                a.title href=(parts::address("/finding", &item.id)) { (parts::prose(&item.title)) }
                p.muted {
                    (parts::repo_link(view, &item.repo)) " · "
                    (parts::prose(&text::one_line(item.reason.trim_start_matches("parked: "), 200))) " · "
                    (parts::ago(item.since))
                }
            }
            div.actions {
                @if is_parked { (parts::retry_button(&item.id)) (parts::ignore_button(&item.id)) }
                @else { (parts::outside_link(item.url.as_deref(), "Pull request")) }
            }
        }
    }
}

fn table(view: &View, healths: &[Health], history: &History) -> Result<Markup> {
    let findings = view.state.present_findings(None)?;
    Ok(html! {
        div.card {
            table {
                thead { tr {
                    th { "Name" } th { "Health" } th.number.wide { "Tests" } th.number { "Coverage" } th.wide { "Trend" }
                    th.number.wide { "Findings" } th.number.wide { "Last merge" }
                } }
                tbody {
                    @for health in healths {
                        @let repo = &health.repo.repo;
                        tr {
                            th scope="row" { a.title href=(parts::address("/repo", repo)) { (health.repo.name) } }
                            td { (parts::badge(health.tone, health.words)) }
                            td.number.wide { (health.passed()) }
                            td.number { (health.coverage()) }
                            td.wide { (chart::sparkline(&history.coverage(Some(repo)))) }
                            td.number.wide { (findings.iter().filter(|it| it.repo == *repo).count()) }
                            td.number.wide.muted {
                                @if let Some(at) = health.repo.merged_at { (parts::ago(at)) } @else { "–" }
                            }
                        }
                    }
                }
            }
        }
    })
}

fn welcome(view: &View) -> Markup {
    let configured = view.config.repos.len();
    html! {
        section.welcome {
            img src="/icon.svg" alt="" width="56" height="56";
            h1 { "Nothing has been tended yet" }
            p.muted { "Merges, findings and costs show up here after the first run with " code { "--push" } "." }
            ol.card.steps {
                li.done[configured > 0] {
                    strong { "Add a repository" }
                    @if configured > 0 { p.muted { "Done: your config lists " (configured) "." } }
                    @else { p.muted { "Run " code { "greenkeep init" } " in its checkout." } }
                }
                li {
                    strong { "See what greenkeep would do" }
                    p.muted { "A dry run changes only a throwaway clone." }
                    form method="post" action="/api/dry-run" data-then="/dry-run" {
                        button.primary { @if configured > 0 { "Start a dry run" } @else { "Run the demo" } }
                    }
                }
                li {
                    strong { "Let it merge" }
                    p.muted {
                        "Run " code { "greenkeep --push" } ", or wait for your timer. "
                        code { "greenkeep doctor" } " checks the setup."
                    }
                }
            }
        }
    }
}
