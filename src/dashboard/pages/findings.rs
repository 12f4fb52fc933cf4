//! Lists of findings, each with the reason that it waits.

use anyhow::Result;
use maud::{Markup, html};

use super::parts::{self, Tone};
use super::{Asked, Page, View};
use crate::base::text;
use crate::state::{Cause, Hold, KnownFinding, KnownPull};

const MAX_FINDINGS_SHOWN: usize = 200;

/// Where a finding stands, and what a person can do about it.
pub struct Standing {
    pub tone: Tone,
    pub word: String,
    pub reason: String,
    cause: Option<Cause>,
    /// It is held because it may be a refused finding. Retry says that it is another.
    is_successor: bool,
}

impl Standing {
    /// `holds` and `open_pulls` may be of any findings.
    pub fn of(finding: &KnownFinding, holds: &[Hold], open_pulls: &[KnownPull]) -> Self {
        let hold = holds.iter().find(|hold| hold.finding == finding.id);
        let pull = open_pulls.iter().find(|pull| pull.findings().contains(&finding.id));
        let (tone, word, reason) = match (hold, pull, &finding.why_not) {
            (Some(hold), ..) => {
                let tone = if hold.cause == Cause::Parked { Tone::Bad } else { Tone::Plain };
                let is_bump = hold.cause == Cause::WeakTests && finding.kind.is_bump();
                let word = if is_bump { "unproven".into() } else { parts::word(&hold.cause) };
                (tone, word, hold.reason.as_str())
            }
            (_, Some(pull), _) => {
                (Tone::Warn, "open".into(), pull.reason.as_deref().unwrap_or("its pull request is open"))
            }
            (.., Some(why)) => (Tone::Plain, "waits".into(), why.as_str()),
            _ => (Tone::Good, "workable".into(), "it waits for its turn and for room in the budget"),
        };
        let is_successor = holds.iter().any(|hold| hold.is_inherited_by(finding));
        Self { tone, word, reason: reason.to_owned(), cause: hold.map(|hold| hold.cause), is_successor }
    }

    pub fn buttons(&self, id: &str) -> Markup {
        html! {
            @if self.cause.map_or(self.is_successor, |cause| cause != Cause::Reverted) { (parts::retry_button(id)) }
            @if !matches!(self.cause, Some(Cause::Ignored | Cause::Reverted)) { (parts::ignore_button(id)) }
        }
    }
}

pub fn findings(view: &View, asked: &Asked) -> Result<Option<Page>> {
    let body = html! {
        div.section {
            div.heading { h1 { "Findings" } p.muted { "What the last runs found, and why each waits." } }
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

/// Those that hold every word of `search`.
pub fn list(view: &View, repo: Option<&str>, search: &str) -> Result<Markup> {
    let holds = view.state.holds(repo)?;
    let pulls = view.state.open_pulls()?;
    let search = search.to_lowercase();
    let mut rows: Vec<_> = view
        .state
        .present_findings(repo)?
        .into_iter()
        .map(|finding| (Standing::of(&finding, &holds, &pulls), finding))
        .collect();
    rows.retain(|(Standing { word, reason, .. }, KnownFinding { id, repo, kind, rule, path, title, .. })| {
        let all = format!(
            "{word} {reason} {id} {} {kind} {rule} {} {title}",
            view.name(repo),
            path.as_deref().unwrap_or("")
        );
        search.split_whitespace().all(|word| all.to_lowercase().contains(word))
    });
    rows.sort_by_key(|(standing, finding)| (standing.tone == Tone::Plain, standing.tone, finding.kind));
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
                    (parts::badge(standing.tone, &standing.word))
                    div.what {
                        a.title href=(parts::address("/finding", &finding.id)) { (parts::prose(&finding.title)) }
                        p.muted { @if repo.is_none() { (parts::repo_link(view, &finding.repo)) " · " } (place(finding)) }
                        @if standing.reason != standing.word {
                            p.reason { (parts::prose(&text::one_line(&standing.reason, 300))) }
                        }
                    }
                    div.actions { (standing.buttons(&finding.id)) }
                }
            }
        }
        @if rows.len() > MAX_FINDINGS_SHOWN {
            p.muted { (rows.len() - MAX_FINDINGS_SHOWN) " more are not shown. " a href="/findings" { "Search" } " to find one." }
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::state::State;
    use crate::work::{Finding, Kind, Subject, WhyNot};

    #[test]
    fn a_finding_that_may_be_a_refused_one_can_be_retried() {
        let holds = [Hold::new("shop", "0123456789ab", Cause::Reverted, "reverted")];
        let can_retry = |why_not| {
            let state = State::in_memory();
            let blank = Finding::new("shop", Kind::Outdated, "", &[], Subject::Package(None));
            state.save_findings("shop", &[Finding { why_not: Some(why_not), ..blank }], &[]).unwrap();
            let finding = &state.present_findings(None).unwrap()[0];
            Standing::of(finding, &holds, &[]).buttons(&finding.id).into_string().contains("/api/retry")
        };
        assert!(can_retry(WhyNot::Unwanted(crate::work::Refusal {
            reason: holds[0].reason_for_successor(),
            retry: None
        })));
        assert!(!can_retry(WhyNot::RedBaseline));
    }
}
