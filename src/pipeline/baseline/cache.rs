//! Keeps baselines between runs, so that an unchanged repository needs no install and no suite run.

use std::path::PathBuf;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{Baseline, SetAside, Status};
use crate::base::failure::Failure;
use crate::base::text;
use crate::toolchain::TestRun;
use crate::work::Change;
use crate::workspace::Workspace;

/// The head's, and those of a few changes that may become the head.
const KEPT_PER_PROJECT: usize = 3;

#[derive(Serialize, Deserialize)]
struct Entry<B> {
    /// What the index offered when the baseline was measured.
    upstream: String,
    baseline: B,
}

pub fn load(workspace: &Workspace) -> Result<Option<Baseline>> {
    let file = file(workspace, &workspace.checkout().tree)?;
    let entry =
        fs_err::read(&file).ok().and_then(|json| serde_json::from_slice::<Entry<Baseline>>(&json).ok());
    let Some(Entry { upstream, baseline }) = entry.filter(|entry| is_fresh(&entry.baseline)) else {
        return Ok(None);
    };
    match workspace.toolchain.environment.set_workarounds(&baseline.installed.workarounds) {
        Err(error) if error.is_transient() => return Err(error),
        // The Python that one names may be gone.
        Err(_) => return Ok(None),
        Ok(()) => {}
    }
    let has_drifted = match workspace.toolchain.environment.upstream(&baseline.installed) {
        // `confirm` still compares the install before any change is judged.
        Err(error) if error.outage().is_some() => false,
        now => now? != upstream,
    };
    if has_drifted && !resolves_the_same(workspace, &baseline)? {
        return Ok(None);
    }
    fs_err::File::open(&file).and_then(|file| file.set_modified(std::time::SystemTime::now())).ok();
    Ok(Some(Baseline { cached: true, ..baseline }))
}

/// A new release that the project's own ranges rule out changes nothing.
fn resolves_the_same(workspace: &Workspace, baseline: &Baseline) -> Result<bool> {
    let same = workspace.toolchain.environment.install(baseline.install_scope)? == baseline.installed;
    if same {
        store(workspace, &workspace.checkout().tree, baseline)?;
    }
    Ok(same)
}

fn is_fresh(baseline: &Baseline) -> bool {
    let day = |time: Timestamp| time.to_zoned_datetime(jiff::tz::TimeZone::system()).date();
    let then = baseline.measured_at;
    let now = Timestamp::now();
    // The cause of a failure may lie outside the repository, and pass.
    if baseline.status() == Status::Red || !baseline.set_aside.is_empty() {
        return day(then) == day(now);
    }
    then <= now && now.duration_since(then) < SignedDuration::from_hours(7 * 24)
}

/// Keeps the gate's traced run of the whole suite, which is the next baseline once the change has merged.
pub fn remember_merged(workspace: &Workspace, base: &Baseline, change: &Change, run: TestRun) -> Result<()> {
    // The change may have mended a test that was set aside, so those are tried again.
    if !run.is_green() || run.coverage.is_none() || !base.set_aside.is_empty() {
        return Ok(());
    }
    workspace.apply(change)?;
    let baseline = Baseline {
        folder: base.folder.clone(),
        run,
        set_aside: SetAside::default(),
        installed: workspace.install()?,
        install_scope: workspace.install_scope.get(),
        untraced: base.untraced.clone(),
        measured_at: Timestamp::now(),
        log: None,
        cached: false,
        is_unusable: base.is_unusable,
        with_everything: Default::default(),
    };
    workspace.reset()?;
    store(workspace, &change.tree, &baseline)
}

pub fn store(workspace: &Workspace, tree: &str, baseline: &Baseline) -> Result<()> {
    let entry = Entry { upstream: workspace.toolchain.environment.upstream(&baseline.installed)?, baseline };
    let folder = folder(workspace);
    fs_err::create_dir_all(&folder)?;
    let written = tempfile::NamedTempFile::new_in(&folder)?;
    fs_err::write(written.path(), serde_json::to_vec(&entry)?)?;
    written.persist(file(workspace, tree)?)?;

    let mut entries: Vec<_> = fs_err::read_dir(&folder)?.flatten().collect();
    entries.sort_by_cached_key(|entry| entry.metadata().and_then(|file| file.modified()).ok());
    for old in entries.iter().rev().skip(KEPT_PER_PROJECT) {
        let _ = fs_err::remove_file(old.path());
    }
    Ok(())
}

fn folder(workspace: &Workspace) -> PathBuf {
    let cache = workspace.project.paths.repo_cache(&workspace.checkout().source.slug());
    if workspace.project.is_discovered {
        return cache.join(format!("baselines-{}", text::short_hash([workspace.folder().id()])));
    }
    cache.join("baselines")
}

fn file(workspace: &Workspace, tree: &str) -> Result<PathBuf> {
    let toolchain = workspace.toolchain.environment.stamp()?;
    let project = workspace.project.stamp();
    let key = [env!("CARGO_PKG_VERSION"), tree, &workspace.checkout().tags, &toolchain, &project];
    Ok(folder(workspace).join(text::short_hash(key)).with_extension("json"))
}
