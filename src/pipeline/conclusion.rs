//! The end of a visit: what sources propose, what waits for a model, and which trouble is the repository's error.

use anyhow::Result;

use super::baseline::newly_failing;
use super::context::Context;
use super::ending;
use super::report::RepoReport;
use super::run::Options;
use super::source::Sources;
use super::survey::Survey;
use crate::work::{Ending, Outcome, Slot, WhyNot};

/// Fails with the first problem, or else with an outage. Further problems become notes.
pub fn conclude(
    context: &Context,
    options: &Options,
    sources: &Sources,
    survey: Survey,
    is_dry_run: bool,
    report: &mut RepoReport,
) -> Result<()> {
    for source in sources.iter().filter(|source| !source.projects(context).is_empty()) {
        if !options.only_find && source.kinds().iter().any(|kind| survey.wanted.contains(kind)) {
            let proposed = source.propose(context, &mut report.notes);
            ending::charge(context, "").and(proposed)?;
        }
    }
    report_waiting_for_a_model(report);
    let mut red_suites = context.projects.red_suites();
    if !options.only.is_empty() && !options.only.iter().any(|kind| kind.rules().needs_green_baseline) {
        report.notes.extend(red_suites.drain(..).map(|red| red.to_string()));
    }
    report.notes.extend(context.projects.set_aside_notes());
    let broken = newly_failing(context.projects, is_dry_run)?;
    let mut problems =
        context.projects.failures().into_iter().chain(red_suites).chain(broken).chain(survey.problems);
    let first = problems.next().or(survey.outage.map(Into::into));
    problems.for_each(|error| report.note(&format!("{error:#}")));
    first.map_or(Ok(()), Err)
}

/// What a model would have been asked to do next.
fn report_waiting_for_a_model(report: &mut RepoReport) {
    let Some(outcomes) = &mut report.outcomes else { return };
    let waiting =
        report.findings.iter().filter(|finding| matches!(finding.why_not, Some(WhyNot::NeedsModel(_))));
    for finding in waiting.take(Slot::Upkeep.tries()) {
        if !outcomes.iter().any(|outcome| outcome.finding.id == finding.id) {
            let reason = finding.why_not.as_ref().map(WhyNot::to_string);
            outcomes.push(Outcome {
                reason,
                remedy: finding.remedy(),
                ..Outcome::new(finding, Ending::Waiting)
            });
        }
    }
}
