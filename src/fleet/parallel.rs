//! Takes the repositories through the pipeline, several at once.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;

use anyhow::{Result, anyhow};
use parking_lot::Mutex;

use super::{cache, sources};
use crate::base::failure::Failure;
use crate::base::{logfile, process};
use crate::config::RepoSettings;
use crate::pipeline::publish::DryRun;
use crate::pipeline::report::{RepoReport, Trouble};
use crate::pipeline::run::Run;
use crate::state::pause::Halted;
use crate::work::Kind;
use crate::{git, pipeline, toolchain};

/// A dry run. Hands each report to `done`, in the order of `repos`.
pub fn tend(run: &Run, repos: &[RepoSettings], done: impl FnMut(RepoReport) -> Result<()>) -> Result<()> {
    tidy(run);
    let tend_one = |settings: &RepoSettings| {
        let outcomes = (!run.options.only_find).then(Vec::new);
        let mut report = RepoReport { repo: settings.path.clone(), outcomes, ..RepoReport::default() };
        guarded(&mut report, |report| {
            pipeline::tend(run, settings, &sources::for_dry_run(run), &mut DryRun(run), report)
        });
        report
    };
    with_lookups(run, repos, || in_parallel(run, repos, tend_one, done))?;
    cache::trim(&run.paths, run.config.max_cache_mb);
    Ok(())
}

/// Begins the run's lookups for these repositories. The auditor is slow to start, so it starts beside `work`.
pub fn with_lookups<'a, T>(
    run: &Run,
    repos: impl IntoIterator<Item = &'a RepoSettings>,
    work: impl FnOnce() -> T,
) -> T {
    run.lookups.begin_run(repos.into_iter().map(|repo| repo.path.clone()));
    std::thread::scope(|scope| {
        if run.options.wants(Kind::Vulnerable) {
            scope.spawn(|| toolchain::audit_ahead(&run.paths, &run.lookups));
        }
        work()
    })
}

/// Removes what earlier runs left behind.
pub fn tidy(run: &Run) {
    git::sweep(&run.paths.clones());
    logfile::prune_trail(&run.paths.runs());
}

/// Starts the items in order, and hands their results to `done` in that order.
///
/// The threads are plain ones. A waiting rayon thread starts other items, and one that waits for its turn at the
/// budget would then block the item ahead of it.
pub fn in_parallel<T: Send, R: Send>(
    run: &Run,
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> R + Sync,
    mut done: impl FnMut(R) -> Result<()>,
) -> Result<()> {
    let mut queue = Vec::new();
    let mut receivers = Vec::new();
    for item in items {
        let (sender, receiver) = mpsc::sync_channel(1);
        queue.push((item, sender));
        receivers.push(receiver);
    }
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let jobs = run.config.jobs.unwrap_or(cores.min(4)).max(1).min(queue.len());
    let queue = Mutex::new(queue.into_iter());
    let next = || queue.lock().next();
    std::thread::scope(|scope| {
        for _ in 0..jobs {
            scope.spawn(|| {
                while let Some((item, sender)) = next() {
                    if process::check_interrupted().is_ok() {
                        let _ = sender.send(work(item));
                    }
                }
            });
        }
        let mut results = receivers.into_iter().map_while(|receiver| receiver.recv().ok());
        results.try_for_each(|result| process::check_interrupted().and_then(|()| done(result)))
    })?;
    process::check_interrupted()
}

/// Puts a failure into the report, so that one broken repository never stops the others.
pub fn guarded(report: &mut RepoReport, work: impl FnOnce(&mut RepoReport) -> Result<()>) {
    let result = catch_unwind(AssertUnwindSafe(|| work(report)));
    match result.unwrap_or_else(|_| Err(anyhow!("greenkeep crashed; this is a bug"))) {
        Err(error) if error.is::<Halted>() => report.halted = Some(error.to_string()),
        Err(error) if !error.is_interruption() => report.fail(Trouble::from(&error)),
        _ => {}
    }
}
