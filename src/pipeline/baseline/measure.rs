use std::cell::RefCell;
use std::collections::BTreeMap;

use anyhow::Result;

use super::set_aside::{self, SetAside};
use super::start::{self, Startable};
use super::{Baseline, Status};
use crate::toolchain::{InstallScope, RunEnding, TestRequest, TestRun, Workaround};
use crate::workspace::Workspace;

/// It leaves the workspace set to the workarounds that the project needs.
pub fn measure(workspace: &Workspace) -> Result<Baseline> {
    tracing::info!("{}: installing and running the tests", name(workspace));
    workspace.untraced.take();
    workspace.set_aside.take();
    let trials = Trials { workspace, scopes: RefCell::default() };
    let best = start::search(&trials, workspace.settings().timeout())?;
    workspace.toolchain.environment.set_workarounds(&best.workarounds)?;
    let run = best.result?;
    workspace.install_scope.set(trials.scopes.borrow()[&best.workarounds]);
    complete(workspace, run)
}

/// With the workarounds that the workspace has now.
pub fn measure_without_search(workspace: &Workspace) -> Result<Baseline> {
    tracing::info!("{}: installing and running the tests", name(workspace));
    workspace.untraced.take();
    workspace.set_aside.take();
    let baseline = complete(workspace, with_enough_installed(workspace)?)?;
    baseline.problem().filter(|_| baseline.is_unusable).map_or(Ok(baseline), Err)
}

fn name(workspace: &Workspace) -> String {
    let mut name = workspace.checkout().source.name.clone();
    if workspace.folder().id() != "." {
        name += &format!(", {}", workspace.folder().name());
    }
    name
}

struct Trials<'a> {
    workspace: &'a Workspace,
    /// How much each trial had installed.
    scopes: RefCell<BTreeMap<Vec<Workaround>, InstallScope>>,
}

impl Startable for Trials<'_> {
    fn try_with(&self, workarounds: &[Workaround], before: Option<&TestRun>) -> Result<TestRun> {
        let workspace = self.workspace;
        if !workarounds.is_empty() {
            let sentences: Vec<String> = workarounds.iter().map(Workaround::to_string).collect();
            tracing::debug!("{}: trying again: {}", name(workspace), sentences.join("; "));
        }
        workspace.toolchain.environment.set_workarounds(workarounds)?;
        let run = match before {
            Some(before) if fails_as_before(workspace, before)? => before.clone(),
            _ => with_enough_installed(workspace)?,
        };
        self.scopes.borrow_mut().insert(workarounds.to_vec(), workspace.install_scope.get());
        Ok(run)
    }

    fn shortfall(&self) -> Option<String> {
        self.workspace.install().ok()?.shortfall
    }

    fn proposals(&self, run: Option<&TestRun>) -> Result<Vec<Vec<Workaround>>> {
        self.workspace.toolchain.environment.propose_workarounds(run)
    }
}

/// Runs only the tests that failed, which spares a long suite with one stale test.
fn fails_as_before(workspace: &Workspace, before: &TestRun) -> Result<bool> {
    if before.ending != RunEnding::Finished || before.passed().next().is_none() {
        return Ok(false);
    }
    workspace.reset()?;
    let only = Some(before.failed().map(str::to_owned).collect());
    let again = workspace.test(&TestRequest { only, ..TestRequest::default() })?;
    Ok(again.passed().next().is_none() && start::errors(&again) == start::errors(before))
}

fn with_enough_installed(workspace: &Workspace) -> Result<TestRun> {
    let run = whole_suite(workspace)?;
    if !run.lacks_package || workspace.install_scope.get() == InstallScope::Everything {
        return Ok(run);
    }
    tracing::info!(
        "{}: the tests need a missing package, so every extra and group is installed",
        name(workspace)
    );
    workspace.install_scope.set(InstallScope::Everything);
    whole_suite(workspace)
}

fn complete(workspace: &Workspace, mut run: TestRun) -> Result<Baseline> {
    let untraced = pass_untraced(workspace, &run)?;
    if !untraced.is_empty() {
        workspace.untraced.replace(untraced);
        run = whole_suite(workspace)?;
    }
    let log = (!run.is_green()).then(|| workspace.trail.record("baseline.log", &run.log));
    let baseline_of = |run, set_aside| -> Result<Baseline> {
        workspace.reset()?;
        Ok(Baseline {
            log: log.clone(),
            folder: workspace.folder().clone(),
            run,
            set_aside,
            installed: workspace.install()?,
            install_scope: workspace.install_scope.get(),
            untraced: workspace.untraced.borrow().clone(),
            measured_at: jiff::Timestamp::now(),
            cached: false,
            is_unusable: false,
            with_everything: Default::default(),
        })
    };
    if let Some((smaller, set_aside)) = set_aside::shrink(workspace, &run)? {
        let baseline = baseline_of(smaller, set_aside)?;
        // If what is left runs none of the code, the failures are what the owner needs to hear of.
        if !is_shadowed(&baseline) {
            return Ok(baseline);
        }
    }
    workspace.set_aside.take();
    let baseline = baseline_of(run, SetAside::default())?;
    Ok(Baseline { is_unusable: is_shadowed(&baseline), ..baseline })
}

pub(super) fn whole_suite(workspace: &Workspace) -> Result<TestRun> {
    workspace.reset()?;
    workspace.test(&TestRequest { coverage: true, ..TestRequest::default() })
}

/// The failed tests that pass when they are not traced. Tracing can break a test of recursion depth or of timing.
fn pass_untraced(workspace: &Workspace, run: &TestRun) -> Result<Vec<String>> {
    let failed: Vec<String> = run.failed().map(str::to_owned).collect();
    if failed.is_empty() || run.is_opaque || run.ending != RunEnding::Finished {
        return Ok(Vec::new());
    }
    workspace.reset()?;
    let again = workspace.test(&TestRequest { only: Some(failed), ..TestRequest::default() })?;
    Ok(again.passed().map(str::to_owned).collect())
}

/// Tests that import a published copy of the package stay green whatever is changed in the clone.
fn is_shadowed(baseline: &Baseline) -> bool {
    let Some(coverage) = baseline.coverage().filter(|_| baseline.status() == Status::Green) else {
        return false;
    };
    let mut own = coverage.paths().filter(|path| !baseline.is_test(path));
    baseline.percent().is_some() && !own.any(|path| coverage.statements(path).any(|(_, ran)| ran))
}
