//! Takes the repositories through the pipeline, several at once.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, mpsc};

use anyhow::{Result, anyhow};

use super::{RepoReport, Run, Trouble, pipeline};
use crate::config::RepoSettings;
use crate::{clone, process};

/// Hands each report to `done`, in the order of `repos`. One broken repository never stops the others.
pub fn tend(run: &Run, repos: &[RepoSettings], mut done: impl FnMut(RepoReport) -> Result<()>) -> Result<()> {
    clone::sweep(&run.paths.clones());
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let jobs = run.config.jobs.unwrap_or(cores.min(4)).max(1).min(repos.len());
    let (senders, receivers): (Vec<_>, Vec<_>) = repos.iter().map(|_| mpsc::sync_channel(1)).unzip();
    let queue = Mutex::new(repos.iter().zip(senders));
    let next = || queue.lock().ok()?.next();
    std::thread::scope(|scope| {
        for _ in 0..jobs {
            scope.spawn(|| {
                while let Some((settings, sender)) = next() {
                    if process::check_interrupted().is_ok() {
                        let _ = sender.send(tend_one(run, settings));
                    }
                }
            });
        }
        let mut reports = receivers.into_iter().map_while(|receiver| receiver.recv().ok());
        reports.try_for_each(|report| process::check_interrupted().and_then(|()| done(report)))
    })?;
    super::cache::trim(&run.paths, run.config.max_cache_mb);
    process::check_interrupted()
}

fn tend_one(run: &Run, settings: &RepoSettings) -> RepoReport {
    let outcomes = (!run.options.only_find).then(Vec::new);
    let mut report = RepoReport { repo: settings.path.clone(), outcomes, ..RepoReport::default() };
    let result = catch_unwind(AssertUnwindSafe(|| pipeline::run(run, settings, &mut report)));
    if let Err(error) = result.unwrap_or_else(|_| Err(anyhow!("greenkeep crashed; this is a bug"))) {
        let trouble = Trouble::from(&error);
        // The fixed format has only `notes` for it.
        report.notes.push(trouble.message.clone());
        report.error = Some(trouble);
    }
    report
}
