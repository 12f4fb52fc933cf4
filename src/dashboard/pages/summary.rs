//! The summary's rows, which the overview and a repository's page share.

use maud::{Markup, html};

use super::parts::{self, Tone};
use super::{View, health};
use crate::base::text;
use crate::fleet::{Health, Item, ItemSource, Line, Merge, Overview, Problem, RECENT_DAYS};
use crate::state::Cause;

const MOST_MERGES: usize = 5;

/// The whole summary, or one repository's part of it.
pub struct Summary<'a> {
    pub view: &'a View,
    pub now: &'a Overview,
    pub repo: Option<&'a str>,
}

impl Summary<'_> {
    /// Every page that shows the summary starts with these.
    pub fn vulnerabilities(&self) -> Markup {
        let items: Vec<&Item> = self.items(self.now.vulnerable.iter()).collect();
        html! {
            @if !items.is_empty() {
                ul.card.rows.urgent aria-label="Vulnerabilities that greenkeep cannot fix" {
                    @for item in items { (self.item(item, health::badge(Health::Vulnerable))) }
                }
            }
        }
    }

    /// What needs the owner, beside what merged, so that a long list does not push the other off the screen.
    pub fn lead(&self) -> Markup {
        let needs = self.needs();
        let in_flight: Vec<&Item> = self.items(self.now.in_flight.iter()).collect();
        let mut gaps = self.now.gaps();
        gaps.retain(|gap| gap.repos.iter().any(|repo| self.shows(repo)));
        html! {
            div.lead {
                @if !needs.is_empty() { section { h2 { "Needs you" } ul.card.rows { @for row in needs { (row) } } } }
                section { (self.merges()) }
            }
            div.lead {
                @if !in_flight.is_empty() {
                    section {
                        h2 { "Waiting for checks" }
                        ul.card.rows { @for item in in_flight { (self.item(item, parts::badge(Tone::Plain, "open"))) } }
                    }
                }
                @if !gaps.is_empty() {
                    section { h2 { "Not checked" } ul.card.rows { @for gap in &gaps { (self.gap(gap)) } } }
                }
            }
        }
    }

    fn shows(&self, repo: &str) -> bool {
        self.repo.is_none_or(|shown| shown == repo)
    }

    /// Newest first.
    fn items<'a>(
        &self,
        oldest_first: impl DoubleEndedIterator<Item = &'a Item>,
    ) -> impl Iterator<Item = &'a Item> {
        oldest_first.rev().filter(|item| self.shows(&item.repo))
    }

    fn needs(&self) -> Vec<Markup> {
        let mut rows = Vec::new();
        for problem in self.now.problems.iter().filter(|it| it.repos.iter().any(|repo| self.shows(repo))) {
            rows.push(self.problem(problem));
        }
        for item in self.items(self.now.waiting()) {
            let badge = match item.source {
                ItemSource::OpenPull => parts::badge(Tone::Warn, "review"),
                ItemSource::Hold(_) => parts::badge(Tone::Bad, "parked"),
                ItemSource::Finding => parts::badge(Tone::Bad, "likely crash"),
            };
            rows.push(self.item(item, badge));
        }
        rows
    }

    fn item(&self, item: &Item, badge: Markup) -> Markup {
        let is_pull = item.source == ItemSource::OpenPull;
        html! {
            li.stacked {
                div.meta { (badge) (self.repo_link(&item.repo)) (parts::ago(item.since)) }
                div.actions {
                    (parts::outside_link(item.url.as_deref(), if is_pull { "Pull request" } else { "Details" }))
                    @if matches!(item.source, ItemSource::Hold(cause) if cause != Cause::Reverted) {
                        (parts::retry_button(&item.id, "Retry"))
                    }
                    @if !is_pull { (parts::ignore_button(self.view, &item.id)) }
                }
                div.what {
                    a.title href=(parts::address("/finding", &item.id)) { (parts::prose(&item.title)) }
                    p.muted { (parts::prose(&text::one_line(item.reason.trim_start_matches("parked: "), 240))) }
                    (parts::remedy(item.remedy.as_ref()))
                }
            }
        }
    }

    fn problem(&self, problem: &Problem) -> Markup {
        let repos: Vec<&str> = problem.repos.iter().map(String::as_str).collect();
        html! {
            li.stacked {
                div.meta { (health::badge(problem.health)) @if self.repo.is_none() { span { (self.repo_links(&repos)) } } }
                div.what {
                    @if self.repo.is_none() { (parts::prose(&text::one_line(&problem.detail, 300))) }
                    @else { div.verbatim { (parts::prose(&problem.detail)) } }
                    (parts::remedy(problem.remedy.as_ref()))
                }
            }
        }
    }

    fn gap(&self, gap: &Line) -> Markup {
        html! {
            li { div.what {
                @if self.repo.is_none() { (self.repo_links(&gap.repos)) ": " }
                (parts::prose(&gap.text))
            } }
        }
    }

    fn merges(&self) -> Markup {
        let merges: Vec<&Merge> = self.now.merged.iter().filter(|merge| self.shows(&merge.repo)).collect();
        html! {
            div.section #merged {
                h2 { "Merged in the last " (RECENT_DAYS) " days" }
                @if merges.len() > MOST_MERGES { a href="/activity" { (merges.len() - MOST_MERGES) " more" } }
            }
            @if merges.is_empty() { (parts::nothing("Nothing was merged.")) }
            @else { ul.card.rows { @for merge in merges.into_iter().take(MOST_MERGES) { (self.merge(merge)) } } }
        }
    }

    fn merge(&self, merge: &Merge) -> Markup {
        html! {
            li.stacked {
                div.meta { (parts::merge_badge(merge.reverted_by.is_some())) (self.repo_link(&merge.repo)) (parts::ago(merge.at)) }
                div.actions { (parts::outside_link(Some(&merge.url), "Pull request")) }
                div.what {
                    a.title href=(parts::address("/finding", &merge.id)) { (parts::prose(&merge.title)) }
                    p.muted { (merge.evidence()) }
                }
            }
        }
    }

    /// Nothing on the repository's own page.
    fn repo_link(&self, repo: &str) -> Markup {
        html! { @if self.repo.is_none() { (parts::repo_link(self.view, repo)) } }
    }

    fn repo_links(&self, repos: &[&str]) -> Markup {
        html! {
            @for (at, repo) in repos.iter().enumerate() {
                @if at > 0 { ", " }
                a.repo href=(parts::address("/repo", repo)) { (self.now.name(repo)) }
            }
        }
    }
}
