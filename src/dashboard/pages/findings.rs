//! Lists of findings, each with the reason that it waits and its remedy.

use anyhow::Result;
use jiff::Timestamp;
use maud::{Markup, html};

use super::parts::{self, Tone};
use super::{Asked, Page, View};
use crate::base::text;
use crate::fleet::{Phase, Standing};
use crate::state::KnownFinding;
use crate::work::Kind;

const MAX_FINDINGS_SHOWN: usize = 200;

pub fn badge(standing: &Standing) -> Markup {
    let tone = match standing.phase {
        Phase::Waiting if standing.is_blocked() => return parts::badge(Tone::Warn, "blocked"),
        Phase::Parked | Phase::Reverted => Tone::Bad,
        Phase::PullOpen => Tone::Warn,
        Phase::Workable | Phase::Merged => Tone::Good,
        Phase::Waiting | Phase::Declined | Phase::Ignored | Phase::Gone => Tone::Plain,
    };
    parts::badge(tone, standing.phase.words())
}

pub fn buttons(view: &View, id: &str, standing: &Standing) -> Markup {
    let label = if standing.phase == Phase::Ignored { "Stop ignoring" } else { "Retry" };
    html! {
        @if standing.can_retry { (parts::retry_button(id, label)) }
        @if standing.phase < Phase::Ignored { (parts::ignore_button(view, id)) }
    }
}

pub fn findings(view: &View, asked: &Asked) -> Result<Option<Page>> {
    let body = html! {
        div.section {
            div.heading { h1 { "Findings" } p.muted { "What the last runs found, why each waits, and what would unblock it. A search also finds what is fixed." } }
            form role="search" action="/findings" {
                input #search type="search" name="q" value=(asked.q) data-key="/" aria-label="Search the findings"
                    placeholder="Repository, rule, path, reason…";
            }
        }
        (list(view, None, &asked.q)?)
    };
    Ok(Some(Page::new("Findings", body)))
}

pub fn place(finding: &KnownFinding) -> Markup {
    html! {
        (finding.kind) " " (finding.rule)
        @if let Some(path) = &finding.path { " · " code { (path) @if let Some(line) = finding.line { ":" (line) } } }
    }
}

/// Whether every word is somewhere in the finding's row.
fn matches(view: &View, finding: &KnownFinding, standing: &Standing, search: &str) -> bool {
    let KnownFinding { id, repo, kind, rule, path, line, title, .. } = finding;
    let Standing { phase, reason, remedy, .. } = standing;
    let row = format!(
        "{} {} {reason} {} {id} {} {kind} {rule} · {}:{} {title}",
        phase.words(),
        if standing.is_blocked() { "blocked" } else { "" },
        remedy.as_ref().map_or("", |remedy| &remedy.text),
        view.name(repo),
        path.as_deref().unwrap_or_default(),
        line.map(|line| line.to_string()).unwrap_or_default(),
    );
    // Text that is copied from a page has lost its backticks.
    let plain = |words: &str| words.to_lowercase().replace('`', "");
    let row = plain(&row);
    plain(search).split_whitespace().all(|word| row.contains(word))
}

/// With no search, the open findings. A search also looks through those that are gone.
pub fn list(view: &View, repo: Option<&str>, search: &str) -> Result<Markup> {
    let search = search.trim();
    let mut rows = Vec::new();
    for known in view.repos.iter().filter(|known| repo.is_none_or(|repo| known.repo == repo)) {
        let open = view.state.current_findings(&known.repo)?;
        rows.extend(open.into_iter().map(|finding| (view.standings.of(&finding), finding)));
    }
    if !search.is_empty() {
        let merged = view.state.merged_since(Timestamp::UNIX_EPOCH)?;
        let gone = view.state.gone_findings()?;
        rows.extend(gone.into_iter().map(|finding| (Standing::of_gone(&finding, &merged), finding)));
    }
    rows.retain(|(standing, finding)| matches(view, finding, standing, search));
    rows.sort_by_key(|(standing, finding)| {
        let is_open_vulnerability =
            finding.kind == Kind::Vulnerable && standing.phase != Phase::Ignored && finding.gone_at.is_none();
        (!is_open_vulnerability, standing.phase, finding.kind)
    });
    if rows.is_empty() {
        return Ok(parts::nothing(if search.is_empty() {
            "No findings are recorded. The overview says whether everything was checked."
        } else {
            "No finding matches."
        }));
    }
    Ok(html! {
        ul.card.rows {
            @for (standing, finding) in rows.iter().take(MAX_FINDINGS_SHOWN) {
                li {
                    (badge(standing))
                    div.what {
                        a.title href=(parts::address("/finding", &finding.id)) { (parts::prose(&finding.title)) }
                        p.muted { @if repo.is_none() { (parts::repo_link(view, &finding.repo)) " · " } (place(finding)) }
                        @if standing.reason != standing.phase.words() {
                            p.reason { (parts::prose(&text::one_line(&standing.reason, 300))) }
                        }
                        @if standing.phase != Phase::Ignored { (parts::remedy(standing.remedy.as_ref())) }
                    }
                    div.actions { (buttons(view, &finding.id, standing)) }
                }
            }
        }
        @if rows.len() > MAX_FINDINGS_SHOWN {
            p.muted { (rows.len() - MAX_FINDINGS_SHOWN) " more are not shown. " a href="/findings" { "Search" } " to find one." }
        }
    })
}
