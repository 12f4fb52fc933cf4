//! Records a visit for the dashboard, and logs what its owner should hear, once.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::Timestamp;

use super::roster::Member;
use crate::base::text;
use crate::pipeline::baseline::Summary;
use crate::pipeline::report::{RepoReport, Trouble};
use crate::pipeline::run::Run;
use crate::state::pause::Halted;
use crate::state::{self, Event, EventKind, Search, Searches, State, Tally, Visit, VisitResult};
use crate::work::{Ending, Finding, Kind, WhyNot};

pub fn record(run: &Run, member: &Member, report: &RepoReport, run_at: Timestamp) -> Result<()> {
    let state = &run.state;
    let repo = member.identity.as_str();
    if let Some(trouble) = &report.error {
        tell_trouble(state, repo, trouble)?;
    }
    record_findings(state, repo, report)?;
    for outcome in report.outcomes.iter().flatten().filter(|outcome| outcome.result == Ending::Merged) {
        for finding in outcome.batch.findings() {
            state.mark_gone(&finding.id)?;
        }
    }
    let was_in_config = run.config.repos.iter().any(|listed| listed.path == member.settings.path);
    let searches = Searches { was_in_config, ..state.searches(repo)? };
    state.save_searches(repo, &searches)?;
    // Until a run has looked for what tools find, a count of zero would mean nothing.
    if searches.kinds.keys().any(|kind| kind.rules().is_always_found) {
        state.record_debt(repo, state::today())?;
    }
    // A look at a waiting pull request is no visit.
    if report.head.is_none() && report.error.is_none() {
        return Ok(());
    }
    let mut tally = BTreeMap::<Kind, Tally>::new();
    for finding in &report.findings {
        let tally = tally.entry(finding.kind).or_default();
        tally.found += 1;
        tally.workable += u32::from(finding.why_not.is_none());
    }
    let problem = report.error.as_ref().map(|trouble| trouble.message.clone());
    let notes: Vec<String> = report.other_notes().cloned().collect();
    if report.head.is_some() {
        tell_notes(state, repo, &notes)?;
    }
    let baseline = report.head.as_ref().map(|_| &report.baseline);
    state.save_visit(&Visit {
        repo: repo.to_owned(),
        run_at,
        finished_at: state::now(),
        result: match &report.error {
            None => VisitResult::Done,
            Some(trouble) if trouble.outage => VisitResult::Outage,
            Some(_) => VisitResult::Problem,
        },
        problem,
        remedy: report.remedy(),
        head: report.head.clone(),
        baseline: serde_json::from_value(serde_json::to_value(baseline.map(|baseline| baseline.status))?)?,
        passed: baseline.map(|baseline| baseline.passed as u64),
        coverage: baseline.and_then(|baseline| baseline.coverage),
        notes,
        tally,
    })
}

/// A kind that this run did not look for keeps what the last search for it recorded.
pub fn record_findings(state: &State, repo: &str, report: &RepoReport) -> Result<()> {
    let at = state::now();
    let mut searches = state.searches(repo)?;
    let details_of = |kind: Option<Kind>| -> Vec<String> {
        let of_kind = report.unchecked.iter().filter(|unchecked| unchecked.kind == kind);
        of_kind.map(|unchecked| unchecked.detail.clone()).collect()
    };
    for &kind in &report.attempted {
        let is_queued = |finding: &&Finding| {
            finding.kind == kind && kind.rules().urgent && matches!(finding.why_not, Some(WhyNot::NotNow(_)))
        };
        let queued = report.findings.iter().filter(is_queued).map(|finding| finding.id.clone()).collect();
        searches.kinds.insert(kind, Search { at, unchecked: details_of(Some(kind)), queued });
    }
    if report.head.is_some() {
        searches.projects = details_of(None);
    }
    if report.attempted.contains(&Kind::Lint) {
        let crashes = report.findings.iter().filter(|finding| finding.is_likely_crash);
        searches.likely_crashes = crashes.map(|finding| finding.id.clone()).collect();
    }
    searches.is_stopped = report.halted == Some(Halted::Stopped.to_string());
    state.save_findings(repo, &report.findings, &report.searched)?;
    for outcome in report.outcomes.iter().flatten() {
        if let Some(why_not) = &outcome.why_not {
            state.set_reason(&outcome.finding.id, &why_not.to_string(), why_not.remedy(&outcome.finding))?;
        } else if let (Ending::Waiting, None, Some(reason), Some(remedy)) =
            (outcome.result, &outcome.url, &outcome.reason, &outcome.remedy)
        {
            for finding in outcome.batch.findings() {
                state.set_reason(&finding.id, reason, remedy.clone())?;
            }
        }
    }
    state.save_searches(repo, &searches)
}

/// For a report on a visit that only saw to pull requests.
pub fn recall_baseline(run: &Run, member: &Member, report: &mut RepoReport) -> Result<()> {
    if let Some(Visit { baseline: Some(status), passed, coverage, .. }) =
        run.state.last_visit(&member.identity)?
    {
        let status = serde_json::from_value(status.into())?;
        let passed = passed.unwrap_or(0) as usize;
        report.baseline = Summary { status, passed, coverage, cached: true };
    }
    Ok(())
}

/// Once a day. An outage is told for its service, not for each repository that it hit.
fn tell_trouble(state: &State, repo: &str, trouble: &Trouble) -> Result<()> {
    let today = state::today();
    let (is_new, event) = match &trouble.service {
        Some(service) => (
            state.remember(State::FLEET, &format!("outage of {service}"), &today)?,
            Event::new(EventKind::Outage, &trouble.message),
        ),
        None => (
            state.remember(repo, "problem", &(today, text::one_line(&trouble.message, 40)))?,
            Event::new(EventKind::Problem, &trouble.message).in_repo(repo),
        ),
    };
    if is_new { state.log(&event) } else { Ok(()) }
}

/// Those that the last visit did not have. A count that changed makes no new note.
fn tell_notes(state: &State, repo: &str, notes: &[String]) -> Result<()> {
    let gist =
        |note: &String| text::short_hash([note.replace(|character: char| character.is_ascii_digit(), "")]);
    let told: Vec<String> = state.recall(repo, "notes")?.unwrap_or_default();
    for note in notes.iter().filter(|note| !told.contains(&gist(note))) {
        state.log(&Event::new(EventKind::Note, note).in_repo(repo))?;
    }
    state.remember(repo, "notes", &notes.iter().map(gist).collect::<Vec<_>>()).map(drop)
}
