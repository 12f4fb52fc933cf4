//! A clone in which things run. It has a `Workspace` for each of its projects, which patchers and checks share.

mod repository;
pub mod trials;

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use parking_lot::RwLock;

pub use repository::Repository;

use crate::base::process::Protection;
use crate::base::trail::Trail;
use crate::config::RepoSettings;
use crate::git::Checkout;
use crate::toolchain::packages::Lock;
use crate::toolchain::{
    self, InstallScope, Installed, MutantBatch, MutantResult, ProjectContext, ProjectFolder, RunEnding,
    TestRequest, TestRun, Toolchain,
};
use crate::work::Change;

/// Suites share it, except for one that must run alone.
static RUNNING_SUITES: RwLock<()> = RwLock::new(());

/// One project of a clone, with its toolchain and sandbox.
pub struct Workspace {
    pub project: Rc<ProjectContext>,
    pub toolchain: Toolchain,
    pub trail: Rc<Trail>,
    /// What the baseline found that this project needs.
    pub install_scope: Cell<InstallScope>,
    pub untraced: RefCell<Vec<String>>,
    /// The tests and files that fail before any change, which runs leave out.
    pub set_aside: RefCell<Vec<String>>,
    has_given_up: Cell<bool>,
    /// Its base commit has a model's tests that are not merged, so every run is isolated.
    has_unmerged_tests: bool,
}

impl Workspace {
    fn new(project: ProjectContext, trail: Rc<Trail>) -> Result<Self> {
        let project = Rc::new(project);
        Ok(Self {
            toolchain: toolchain::detect(&project)?,
            project,
            trail,
            install_scope: Cell::default(),
            untraced: RefCell::default(),
            set_aside: RefCell::default(),
            has_given_up: Cell::new(false),
            has_unmerged_tests: false,
        })
    }

    /// This project in another clone, as it would be once these tests had merged.
    pub fn with_unmerged_tests(&self, tests: &Change) -> Result<Self> {
        let mut project = ProjectContext::clone(&self.project);
        project.checkout = Rc::new(self.checkout().after(tests)?);
        // Any number but 0 gives it a scratch folder in its own clone.
        let project = project.for_project(self.folder().clone(), 1)?;
        Ok(Self { has_unmerged_tests: true, ..Self::new(project, self.trail.clone())? })
    }

    pub fn folder(&self) -> &ProjectFolder {
        &self.project.folder
    }

    /// Whether both are the same project.
    pub fn is(&self, other: &Self) -> bool {
        self.folder() == other.folder()
    }

    pub fn checkout(&self) -> &Checkout {
        &self.project.checkout
    }

    pub fn settings(&self) -> &RepoSettings {
        &self.project.settings
    }

    /// The project's pins as one lock, as the base commit has them.
    pub fn base_lock(&self) -> Result<Option<&Lock>> {
        self.toolchain.locks.base(self.checkout())
    }

    /// Makes the work tree exactly the base commit plus this change.
    pub fn apply(&self, change: &Change) -> Result<()> {
        self.checkout().switch_to(Some(change))
    }

    /// Makes the work tree the base commit again.
    pub fn reset(&self) -> Result<()> {
        self.checkout().switch_to(None)
    }

    /// For a project that got no baseline, so that a slow failure is not repeated for each check.
    pub fn give_up_installing(&self) {
        self.has_given_up.set(true);
    }

    /// Installs what the work tree declares, unless that is installed already.
    pub fn install(&self) -> Result<Installed> {
        anyhow::ensure!(!self.has_given_up.get(), "the project could not be set up");
        self.toolchain.environment.install(self.install_scope.get())
    }

    /// Runs tests on the work tree as it is now. The log of a whole suite goes into the audit trail.
    pub fn test(&self, request: &TestRequest) -> Result<TestRun> {
        self.install()?;
        let Some(runner) = &self.toolchain.tests else {
            return Ok(TestRun::opaque(self.toolchain.test_names, self.checkout().files()?));
        };
        let untraced = [self.untraced.borrow().as_slice(), &request.untraced].concat();
        let left_out = if request.with_set_aside { Vec::new() } else { self.set_aside.borrow().clone() };
        let isolated = request.isolated || self.has_unmerged_tests;
        let edited = self.checkout().dirtied()?;
        let request = &TestRequest { untraced, left_out, isolated, ..request.clone() };
        let mut run = self.in_turn(|| runner.run(request))?;
        if matches!(run.ending, RunEnding::TimedOut | RunEnding::OverCap(_)) {
            self.project.empty_temporary_folder()?;
        }
        run.lacks_network = !run.is_green()
            && self.project.is_offline()
            && Protection::here().loopback.may_have_stopped(&run.log);
        run.dirtied = &self.checkout().dirtied()? - &edited;
        if request.only.is_none() {
            tracing::debug!("ran the whole suite of {}", self.checkout().source.name);
            self.trail.record("tests.log", &run.log);
        }
        Ok(run)
    }

    /// Tries mutants of the work tree together, isolated. Those that get no result need a run of their own.
    pub fn try_mutants(&self, batch: &MutantBatch, timeout: Duration) -> Result<Vec<Option<MutantResult>>> {
        self.install()?;
        let Some(runner) = &self.toolchain.tests else { return Ok(Vec::new()) };
        let tests: BTreeSet<&String> = batch.mutants.iter().flat_map(|mutant| &mutant.tests).collect();
        let request = TestRequest {
            only: Some(tests.into_iter().cloned().collect()),
            left_out: self.set_aside.borrow().clone(),
            stop_at_first_failure: true,
            timeout: Some(timeout),
            isolated: true,
            ..TestRequest::default()
        };
        let results = self.in_turn(|| runner.try_mutants(&request, batch))?;
        if results.is_empty() {
            // It may have been killed at a cap.
            self.project.empty_temporary_folder()?;
        }
        Ok(results)
    }

    fn in_turn<T>(&self, run_tests: impl FnOnce() -> T) -> T {
        let alone = self.settings().run_alone;
        let _turn = (alone.then(|| RUNNING_SUITES.write()), (!alone).then(|| RUNNING_SUITES.read()));
        run_tests()
    }
}
