//! One repository's way through the six stages: clone, baseline, finders, patcher, gate and publisher.

mod attempts;
pub mod baseline;
mod batches;
mod bump_batches;
pub mod clone;
mod conclusion;
pub mod context;
mod ending;
pub mod finders;
mod follow_up;
pub mod gate;
mod held_fix;
pub mod outside_patch;
pub mod patcher;
pub mod proving;
pub mod publish;
pub mod publisher;
mod queue;
mod recall;
mod refusals;
pub mod report;
pub mod revisions;
pub mod run;
pub mod source;
mod stale_checkout;
mod survey;

use anyhow::Result;

use crate::config::{Policy, RepoSettings, STOP_FILE};
use crate::git::Source;
use crate::pipeline::baseline::{Measured, Projects};
use crate::pipeline::context::Context;
use crate::services::model::Models;
use crate::state::pause::Halted;
use crate::workspace::Repository;
use publish::Publish;
use report::RepoReport;
use run::Run;
use source::Sources;

pub fn tend(
    run: &Run,
    settings: &RepoSettings,
    sources: &Sources,
    publish: &mut dyn Publish,
    report: &mut RepoReport,
) -> Result<()> {
    let repository = &open_clone(run, settings, publish, report)?;
    let policy = &repository.policy()?.under(&run.config);
    let mut projects = Projects::measure(repository)?;
    report.set_baselines(&projects);
    report.head = Some(repository.checkout().head.clone());

    let options = &run.options;
    let models = &run.models.with_fresh_cost_meter();
    let mut survey =
        survey::find(&context(run, &projects, policy, models), options, sources, publish, report)?;

    let has_reviews = publish.reviews().is_some_and(|reviews| !reviews.waiting().is_empty());
    if !options.only_find && (has_reviews || report.findings.iter().any(|finding| finding.why_not.is_none()))
    {
        projects.confirm()?;
        report.set_baselines(&projects);
        let context = &context(run, &projects, policy, models);
        if let Some(reviews) = publish.reviews() {
            revisions::work(context, sources, reviews, &mut survey, report)?;
        }
        queue::work(context, sources, publish, report)?;
    }
    conclusion::conclude(
        &context(run, &projects, policy, models),
        options,
        sources,
        survey,
        publish.is_dry_run(),
        report,
    )
}

/// That of the first project. The others' are made from it.
fn context<'a>(run: &'a Run, projects: &'a Projects, policy: &'a Policy, models: &'a Models) -> Context<'a> {
    let Measured { workspace, baseline } = projects.first();
    Context { config: &run.config, workspace, baseline, projects, policy, models, state: &run.state }
}

fn open_clone(
    run: &Run,
    settings: &RepoSettings,
    publish: &dyn Publish,
    report: &mut RepoReport,
) -> Result<Repository> {
    let source = Source::resolve(&settings.path)?;
    report.repo.clone_from(&source.name);
    let mirror = publish.mirror(&run.paths, &source)?;
    if publish.is_dry_run() && source.has_uncommitted_work()? {
        report.notes.push("uncommitted work is left out: greenkeep works on the last commit".to_owned());
    }
    let repository = clone::open_repository(run, settings, &source, &mirror, &mut report.notes)?;
    if !run.options.only_find && repository.checkout().files()?.contains(STOP_FILE) {
        return Err(Halted::Stopped.into());
    }
    Ok(repository)
}
