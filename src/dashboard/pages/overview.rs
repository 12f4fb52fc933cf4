//! The front page: does anything need me, and what was done?

use anyhow::Result;
use maud::{Markup, html};

use super::summary::Summary;
use super::{Asked, Page, View, health, history, parts};
use crate::base::text;
use crate::dashboard::chart;
use crate::dashboard::series::History;
use crate::fleet::{Budget, Overview, RepoStatus};

pub fn overview(view: &View, asked: &Asked) -> Result<Option<Page>> {
    if view.repos.is_empty() {
        return Ok(Some(Page::new("Overview", welcome(view))));
    }
    let now = read(view)?;
    let history = history::read(view, &now, None, asked)?;
    let last_run = now.repos.iter().filter_map(|repo| Some(repo.last_visit.as_ref()?.finished_at)).max();
    let news = view.state.recent_news(None, 5)?;
    let summary = Summary { view, now: &now, repo: None };
    let body = html! {
        div.heading {
            h1 { (now.headline()) }
            p.muted {
                @if let Some(at) = last_run { "Last run " (parts::ago(at)) " · " }
                (now.budget.left) " of " (now.budget.allowed) " merges left today · "
                (parts::dollars(now.spent_usd)) " of " (parts::dollars(now.max_usd)) " spent on models"
            }
        }
        (summary.vulnerabilities())
        // On a phone, the list of merges starts below all that needs the owner.
        @if let Some(merge) = now.merged.iter().find(|merge| merge.reverted_by.is_none()) {
            p.narrow.muted {
                "Last merge, in " (now.name(&merge.repo)) ": "
                a href="#merged" { (parts::prose(&text::headline(&merge.title, 100))) }
            }
        }
        (summary.lead())
        h2 { "Repositories" }
        (table(&now, &history))
        (history::charts(&history, None))
        div.section { h2 { "Other events" } a href="/activity" { "All activity" } }
        (history::events(view, &news))
    };
    Ok(Some(Page::new("Overview", body)))
}

pub fn read(view: &View) -> Result<Overview> {
    Overview::read(&view.paths, &view.config, &view.state, &Budget::new(&view.config, &view.state))
}

fn table(now: &Overview, history: &History) -> Markup {
    let mut repos: Vec<&RepoStatus> = now.repos.iter().collect();
    repos.sort_by_key(|repo| repo.health);
    html! {
        div.card {
            table.repos {
                thead { tr {
                    th { "Name" } th.health { "Health" } th.number.wide { "Findings" } th.wide { "Trend" }
                    th.number.wide { "Coverage" } th.number.wide { "Last merge" }
                } }
                @for repo in repos {
                    @let id = repo.known.repo.as_str();
                    tbody {
                        tr {
                            th scope="row" { a.title href=(parts::address("/repo", id)) { (repo.known.name) } }
                            td.health { (health::badge(repo.health)) }
                            td.number.wide { (health::findings(repo)) }
                            td.wide.muted {
                                @if let Some(trend) = repo.finding_count().and(repo.backlog.trend()) {
                                    div.trend { (chart::sparkline(&history.debt(Some(id)))) (trend) }
                                } @else { "–" }
                            }
                            td.number.wide { (health::coverage(repo)) }
                            td.number.wide.muted {
                                @if let Some(at) = repo.known.merged_at { (parts::ago(at)) } @else { "–" }
                            }
                        }
                        tr { td.below.muted colspan="6" {
                            @if repo.finding_count().is_some() { p.narrow { (repo.backlog.count_with_trend()) } }
                            @if let Some(step) = &repo.backlog.next_step { p { "Next step: " (parts::prose(&step.words())) } }
                        } }
                    }
                }
            }
        }
    }
}

fn welcome(view: &View) -> Markup {
    let configured = view.config.repos.len();
    html! {
        section.welcome {
            img src="/icon.svg" alt="" width="56" height="56";
            h1 { "greenkeep has not run yet" }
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
