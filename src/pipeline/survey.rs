//! Asks each source for its findings, and decides which of them can be worked now.

use anyhow::Result;
use clap::ValueEnum;

use super::context::Context;
use super::finders::{self, Found};
use super::publish::Publish;
use super::report::RepoReport;
use super::run::Options;
use super::source::{Sources, WorkSource};
use super::{ending, follow_up, gate, proving, recall, refusals, stale_checkout};
use crate::base::failure::Outage;
use crate::work::{Finding, Kind, WhyNot};

/// What the search leaves for the end of the visit. The findings themselves are in the report.
pub struct Survey {
    /// The kinds that this run works on.
    pub wanted: Vec<Kind>,
    /// What the owner must mend before some of the work can be done.
    pub problems: Vec<anyhow::Error>,
    /// The first service that was down.
    pub outage: Option<Outage>,
}

/// Fills the report with the findings in the order of work. Each that must wait says why.
pub fn find(
    context: &Context,
    options: &Options,
    sources: &Sources,
    publish: &mut dyn Publish,
    report: &mut RepoReport,
) -> Result<Survey> {
    let published = &publish.published();
    let mut wanted = Kind::value_variants().to_vec();
    wanted.retain(|&kind| options.wants(kind) && publish.wants(kind));
    let is_wanted = |kind| wanted.contains(&kind);
    let wants_tests = is_wanted(Kind::Untested);

    // Tests are also aimed at the findings of other kinds.
    let found =
        search(context, sources, |kind| is_wanted(kind) || wants_tests && kind.rules().gets_tests_first);
    ending::charge(context, "")?;
    let found = found?;
    let searched = found.complete();
    report.notes.extend(found.notes);
    report.findings = found.findings;
    report.account_for(found.unchecked, is_wanted, options);
    if wants_tests {
        follow_up::tests_first(context, &mut report.findings, published)?;
    }
    report.findings.retain(|finding| is_wanted(finding.kind));
    report.searched = searched;
    report.searched.retain(|&kind| kind.rules().is_always_found && is_wanted(kind));

    publish.close_gone(&report.findings, &report.searched)?;
    for source in sources.iter() {
        source.catch_up(context, publish, &report.findings, &mut report.notes)?;
    }
    recall::hold(context, &mut report.findings, published)?;
    if publish.is_dry_run() {
        stale_checkout::hold_merged(context, report)?;
    }
    for finding in report.findings.iter_mut().filter(|finding| finding.why_not.is_none()) {
        finding.why_not = blocker(context, sources.of(finding.kind)?, publish, finding)?;
    }

    if is_wanted(Kind::Bug) && !options.only_find {
        let mut bugs = follow_up::hunt(context, publish, report)?;
        if wants_tests {
            follow_up::tests_first(context, &mut bugs, published)?;
        }
        recall::hold(context, &mut bugs, published)?;
        report.findings.extend(bugs);
    }
    if publish.is_dry_run() {
        refusals::note_listing(context, &report.findings, &report.searched)?;
    }
    Ok(Survey { wanted, problems: found.problems, outage: found.outage })
}

/// When one finder or one project fails, the others go on.
fn search(context: &Context, sources: &Sources, is_wanted: impl Fn(Kind) -> bool) -> Result<Found> {
    let mut found = Found::default();
    let repository = context.projects.repository;
    for source in sources.iter() {
        for project in source.projects(context) {
            let mut own = Found::default();
            for kind in source.kinds().into_iter().filter(|&kind| is_wanted(kind)) {
                let result = source.find(&project, kind, &mut own);
                own.conclude(kind, result, project.workspace)?;
            }
            found.absorb(repository, project.workspace, own);
        }
    }
    for failed in context.projects.failed() {
        let project = &context.in_project(&failed.project);
        let own = finders::find_without_baseline(project, &is_wanted)?;
        found.absorb(repository, project.workspace, own);
    }
    found.unchecked.extend(finders::untended(context)?);
    found.findings.sort_by_key(Finding::order);
    Ok(found)
}

/// Why a finding cannot be worked now: by the baseline, the gate, its source or the run's limits.
pub fn blocker(
    context: &Context,
    source: &dyn WorkSource,
    publish: &mut dyn Publish,
    finding: &Finding,
) -> Result<Option<WhyNot>> {
    let context = &context.of(finding);
    let mut of_gate = gate::blocker(context.baseline, context.policy, finding);
    if let Some(why_not) = &of_gate
        && proving::can_do_without_tests(context, finding, why_not)?
    {
        of_gate = None;
    }
    match of_gate.or_else(|| source.blocker(context, finding)) {
        Some(why_not) => Ok(Some(why_not)),
        None => publish.admit(context, finding),
    }
}
