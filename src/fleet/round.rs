//! A run with `--push`: look at every forge, tend each repository, wait for checks, tell the owner.

use std::fs::TryLockError;
use std::time::Duration;

use anyhow::Result;
use fs_err::File;
use parking_lot::Mutex;

use super::budget::Budget;
use super::digest::{self, Occasion};
use super::push::Push;
use super::roster::{self, Member};
use super::visits::Visits;
use super::{Shard, cache, parallel};
use crate::base::process;
use crate::config::RepoSettings;
use crate::pipeline::publisher;
use crate::pipeline::report::RepoReport;
use crate::pipeline::run::Run;
use crate::services::forge::{self, Filter};
use crate::state::{self, pause};

/// Why a run did nothing, or stopped early.
#[derive(Debug, thiserror::Error)]
pub enum Idle {
    #[error("greenkeep is paused: {0}\nRun `greenkeep resume` to go on.")]
    Paused(String),
    #[error("Another greenkeep run is in progress.")]
    Busy,
    #[error("No repository is due. Name one to work on it now.")]
    NothingDue,
}

/// Hands each report to `done`. Those that waited for a check come last.
pub fn push(
    run: &Run,
    repos: &[RepoSettings],
    is_scheduled: bool,
    shard: Option<Shard>,
    done: impl FnMut(RepoReport) -> Result<()>,
) -> Result<Option<Idle>> {
    let Some(_only_run) = take_lock(run, !is_scheduled || shard.is_some())? else {
        return Ok(Some(Idle::Busy));
    };
    let mut members = roster::resolve(repos);
    let mut budget = Budget::new(&run.config, &run.state);
    let mut others = Vec::new();
    if let Some(shard) = shard {
        let seat = shard.seat(members.iter().map(|member| member.identity.as_str()));
        (members, others) = members.into_iter().partition(|member| shard.has(&member.identity));
        budget = budget.for_shard(seat, members.iter().map(|member| member.identity.clone()).collect());
    }
    let is_empty_shard = members.is_empty();
    if is_scheduled {
        roster::keep_due(run, &mut members)?;
    }
    let occasion = if !is_scheduled {
        Occasion::Asked { started_at: state::now() }
    } else if members.iter().any(|member| member.is_due) && !run.config.is_boosted() {
        Occasion::CaughtUp
    } else {
        Occasion::Routine
    };
    if !members.is_empty() {
        if let Some(why) = paused_elsewhere(run, &others)? {
            return Ok(Some(Idle::Paused(why)));
        }
        let due: Vec<_> =
            members.iter().filter(|member| member.is_due).map(|member| member.settings).collect();
        parallel::with_lookups(run, due, || {
            let just_opened = Mutex::new(survey(run, &budget, &mut members)?);
            roster::sort(run, &mut members)?;
            Visits { run, budget: &budget, is_scheduled, started_at: state::now(), just_opened }
                .tend(&members, done)
        })?;
        run.state.prune()?;
        cache::trim(&run.paths, run.config.max_cache_mb);
    }
    if !is_empty_shard {
        digest::send(run, &budget, occasion)?;
    }
    if let Some(why) = pause::reason(&run.paths) {
        return Ok(Some(Idle::Paused(why)));
    }
    Ok(members.is_empty().then_some(Idle::NothingDue))
}

/// One run at a time, so that overlapping runs cannot both spend what is left.
fn take_lock(run: &Run, waits: bool) -> Result<Option<File>> {
    let file = File::create(run.paths.data.join("run.lock"))?;
    for round in 0.. {
        match file.try_lock() {
            Ok(()) => break,
            Err(TryLockError::WouldBlock) if !waits => return Ok(None),
            Err(TryLockError::WouldBlock) if round == 0 => tracing::info!("waiting for another run to end"),
            Err(TryLockError::WouldBlock) => process::sleep(Duration::from_millis(200))?,
            Err(TryLockError::Error(error)) => return Err(error.into()),
        }
    }
    Ok(Some(file))
}

/// A revert in another shard's repository pauses this one too. A forge that fails is that shard's to report.
fn paused_elsewhere(run: &Run, others: &[Member]) -> Result<Option<String>> {
    let notice = |member: &Member| {
        let remote = member.source.as_ref().ok()?.remote.as_ref()?;
        let forge = forge::connect(remote, &run.config.forges, &run.secrets).ok()??;
        publisher::notices(&*forge, Filter::Open).ok()?.pop()
    };
    let mut why = None;
    parallel::in_parallel(run, others, notice, |notice| {
        why = why.take().or(notice.map(|notice| format!("a merge was reverted: {}", notice.url)));
        Ok(())
    })?;
    Ok(why)
}

/// Before anything is spent, learns what the forges know: the day's merges and costs, and any revert.
/// A run's only repository is visited next, so it is returned as it was opened.
fn survey<'a>(run: &'a Run, budget: &'a Budget<'a>, members: &mut [Member]) -> Result<Option<Push<'a>>> {
    let is_alone = members.len() == 1;
    let just_opened = Mutex::new(None);
    let look = |member: &mut Member| {
        let mut report = RepoReport::default();
        parallel::guarded(&mut report, |_| {
            run.state.enrol(&member.identity, &member.name)?;
            if let Ok(source) = &member.source {
                let push = Push::open(run, budget, source)?;
                *just_opened.lock() = is_alone.then_some(push);
            }
            Ok(())
        });
        // With no state, what a forge that is down would have told is simply unknown.
        if run.state.is_new && report.error.as_ref().is_some_and(|trouble| trouble.outage) {
            budget.block_merges();
        }
        if let Some(trouble) = report.error {
            member.source = Err(trouble);
        }
    };
    parallel::in_parallel(run, members, look, Ok)?;
    let (spent, allowed) = budget.dollars()?;
    run.models.add_earlier_spending(spent + run.config.model.max_usd_per_day - allowed);
    let (spent, allowed) = budget.unpriced_tokens()?;
    run.models.add_earlier_tokens(
        spent.saturating_add(run.config.model.max_tokens_per_day.saturating_sub(allowed)),
    );
    Ok(just_opened.into_inner())
}
