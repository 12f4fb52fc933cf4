//! One finding: each attempt's diff, and the gate's evidence on it.

use anyhow::Result;
use maud::{Markup, html};

use super::findings::{self, place};
use super::parts::{self, Tone};
use super::{Asked, Page, View, history};
use crate::fleet::Merge;
use crate::state::{Attempt, KnownPull, PullStatus};
use crate::work::Verdict;

const MAX_DIFF_LINES_SHOWN: usize = 2000;

pub fn finding(view: &View, asked: &Asked) -> Result<Option<Page>> {
    let finding = view.state.finding(&asked.id)?;
    let id = finding.as_ref().map_or(&asked.id, |finding| &finding.id);
    let attempts = view.state.attempts_at(id)?;
    let pulls = view.state.pulls_for(id)?;
    // A pull request that was recovered from the forge has no finding in the state.
    let known = finding
        .as_ref()
        .map(|finding| (&finding.title, &finding.repo))
        .or(pulls.first().map(|pull| (&pull.title, &pull.repo)));
    let Some((title, repo)) = known else { return Ok(None) };
    let standing = finding
        .as_ref()
        .filter(|finding| finding.gone_at.is_none())
        .map(|finding| view.standings.of(finding));
    let body = html! {
        div.heading {
            h1 { (parts::prose(title)) }
            p.muted {
                (parts::repo_link(view, repo)) " · "
                @if let Some(finding) = &finding { (place(finding)) " · found " (parts::ago(finding.first_seen)) " · " }
                code { (id) }
            }
        }
        ul.card.rows {
            @if let Some(standing) = &standing {
                li {
                    (findings::badge(standing))
                    div.what { (parts::prose(&standing.reason)) (parts::remedy(standing.remedy.as_ref())) }
                    div.actions { (findings::buttons(view, id, standing)) }
                }
            } @else if pulls.is_empty() {
                li { (parts::badge(Tone::Plain, "gone")) div.what { "The last run no longer found it." } }
            }
            @for it in &pulls { (pull(it)) }
        }
        @if attempts.is_empty() && pulls.is_empty() { h2 { "Attempts" } (parts::nothing("greenkeep has not tried to fix it yet.")) }
        @for it in &attempts { (attempt(view, it)) }
    };
    Ok(Some(Page::new(title, body)))
}

fn pull(pull: &KnownPull) -> Markup {
    let is_merged = pull.status == PullStatus::Merged;
    let status = match pull.status {
        PullStatus::InFlight | PullStatus::NeedsPerson => "open".to_owned(),
        status => parts::word(&status),
    };
    html! {
        li {
            @if is_merged { (parts::merge_badge(pull.reverted_by.is_some())) } @else { (parts::badge(Tone::Plain, &status)) }
            div.what {
                (parts::prose(&pull.title))
                p.muted {
                    (parts::ago(pull.closed_at.unwrap_or(pull.opened_at)))
                    @if is_merged { " · " (Merge::of(pull).evidence()) }
                    @if let (PullStatus::Withdrawn, Some(reason)) = (pull.status, &pull.reason) { " · " (parts::prose(reason)) }
                }
            }
            div.actions { (parts::outside_link(Some(&pull.url), &format!("Pull request {}", pull.number))) }
        }
    }
}

fn attempt(view: &View, attempt: &Attempt) -> Markup {
    html! {
        div.section {
            h2 { "Attempt " (attempt.number) " " (history::attempt_badge(view, &attempt.finding, attempt.verdict)) }
            p.muted {
                @if let Some(author) = &attempt.author { (author) " · " }
                (parts::dollars(attempt.cost_usd)) " · " (parts::ago(attempt.at))
            }
        }
        div.card {
            @if let Some(text) = &attempt.diff { (diff(text)) }
            ul.rows.checks aria-label="The gate's evidence" {
                @for check in &attempt.checks {
                    li {
                        @if check.verdict == Verdict::Merge { (parts::badge(Tone::Good, "ok")) }
                        @else { (parts::verdict(check.verdict)) }
                        strong { (check.name) } div.what.muted { (parts::prose(&check.detail)) }
                    }
                }
                @if attempt.checks.is_empty() {
                    li { div.what { (parts::prose(attempt.reason.as_deref().unwrap_or("The gate did not run."))) } }
                }
            }
        }
    }
}

fn diff(text: &str) -> Markup {
    let class = |line: &str| match line.as_bytes() {
        [b'd', ..] | [b'+', b'+', b'+', b' ', ..] | [b'-', b'-', b'-', b' ', ..] => "file",
        [b'+', ..] => "added",
        [b'-', ..] => "removed",
        [b'@', ..] => "hunk",
        _ => "same",
    };
    let lines: Vec<&str> =
        text.lines().filter(|line| !line.starts_with("diff --git ") && !line.starts_with("index ")).collect();
    html! {
        pre.diff tabindex="0" role="group" aria-label="The diff" {
            @for line in lines.iter().take(MAX_DIFF_LINES_SHOWN) { span class=(class(line)) { (line) "\n" } }
            @if lines.len() > MAX_DIFF_LINES_SHOWN {
                span.hunk { "… and " (lines.len() - MAX_DIFF_LINES_SHOWN) " more lines" }
            }
        }
    }
}
