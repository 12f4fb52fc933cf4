//! The second stage: how the tests go before any change, and which of them run each line.

mod cache;
mod last_result;
mod measure;
mod newly_failing;
mod projects;
mod set_aside;
mod start;

use std::path::PathBuf;
use std::sync::OnceLock;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::base::failure::{Failure, problem};
use crate::base::process::Protection;
use crate::base::text;
use crate::toolchain::{
    Coverage, InstallScope, Installed, ProjectFolder, RunEnding, TestRun, coverage_percent,
};
use crate::work::ownership;
use crate::workspace::Workspace;

pub use cache::remember_merged;
pub use last_result::LastResult;
pub use newly_failing::newly_failing;
pub use projects::{Measured, ProjectSummary, Projects};
pub use set_aside::SetAside;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Baseline {
    folder: ProjectFolder,
    /// Without the tests that are set aside.
    pub run: TestRun,
    pub set_aside: SetAside,
    pub installed: Installed,
    #[serde(rename = "breadth")]
    pub install_scope: InstallScope,
    /// Tests that pass only when they are not traced.
    pub untraced: Vec<String>,
    pub measured_at: Timestamp,
    /// Where the output of a suite that was not green is kept.
    log: Option<PathBuf>,
    #[serde(skip)]
    pub cached: bool,
    /// It stands in for one that could not be measured, or its tests pass without running the project's code.
    #[serde(default)]
    is_unusable: bool,
    #[serde(skip)]
    with_everything: OnceLock<Box<Baseline>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Green,
    Red,
    NoTests,
    /// There is no baseline: the clone or the install failed, or the tests run none of the code.
    Error,
}

/// A baseline as reports show it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Summary {
    pub status: Status,
    pub passed: usize,
    pub coverage: Option<f64>,
    pub cached: bool,
}

impl Default for Summary {
    fn default() -> Self {
        Self { status: Status::Error, passed: 0, coverage: None, cached: false }
    }
}

impl Baseline {
    /// From the cache if nothing that matters has changed, which needs no install.
    fn establish(workspace: &Workspace) -> Result<Self> {
        match cache::load(workspace)? {
            Some(baseline) => {
                baseline.set_up(workspace);
                Ok(baseline)
            }
            None => Self::renew(workspace),
        }
    }

    /// For a project whose tests cannot be run. It has no test and no coverage, and is never stored.
    fn absent(workspace: &Workspace) -> Result<Self> {
        let mut run = TestRun::opaque(workspace.toolchain.test_names, workspace.checkout().files()?);
        run.ending = RunEnding::Broken("the project could not be set up".to_owned());
        Ok(Self {
            folder: workspace.folder().clone(),
            run,
            set_aside: SetAside::default(),
            installed: Installed::default(),
            install_scope: InstallScope::default(),
            untraced: Vec::new(),
            measured_at: Timestamp::now(),
            log: None,
            cached: false,
            is_unusable: true,
            with_everything: OnceLock::new(),
        })
    }

    /// Measures again if the install differs from the cached one's.
    fn confirm(&mut self, workspace: &Workspace) -> Result<()> {
        if self.cached && workspace.install()? != self.installed {
            *self = Self::renew(workspace)?;
        }
        Ok(())
    }

    /// The same commit with every extra and group, measured once. It leaves the workspace set for that.
    pub fn with_everything(&self, workspace: &Workspace) -> Result<&Self> {
        workspace.install_scope.set(InstallScope::Everything);
        if let Some(wide) = self.with_everything.get() {
            wide.set_up(workspace);
            return Ok(wide);
        }
        let wide = measure::measure_without_search(workspace)?;
        Ok(self.with_everything.get_or_init(|| Box::new(wide)))
    }

    /// The same project in another clone, started in the same way. It is not stored.
    pub fn measure_again(&self, workspace: &Workspace) -> Result<Self> {
        workspace.toolchain.environment.set_workarounds(&self.installed.workarounds)?;
        workspace.install_scope.set(self.install_scope);
        measure::measure_without_search(workspace)
    }

    /// Makes the workspace install and run what this baseline did.
    pub fn set_up(&self, workspace: &Workspace) {
        workspace.install_scope.set(self.install_scope);
        workspace.untraced.replace(self.untraced.clone());
        workspace.set_aside.replace(self.set_aside.left_out());
    }

    fn renew(workspace: &Workspace) -> Result<Self> {
        let baseline = measure::measure(workspace)?;
        cache::store(workspace, &workspace.checkout().tree, &baseline)?;
        Ok(baseline)
    }

    pub fn status(&self) -> Status {
        match self.run.passed().next() {
            _ if self.is_unusable => Status::Error,
            _ if !self.run.is_green() => Status::Red,
            Some(_) => Status::Green,
            None => Status::NoTests,
        }
    }

    /// `None` for a red suite, since a test that failed or never started did not run all that it covers.
    pub fn coverage(&self) -> Option<&Coverage> {
        self.run.coverage.as_ref().filter(|_| self.run.is_green() && !self.is_unusable)
    }

    pub fn is_test(&self, path: &str) -> bool {
        self.run.test_files.contains(path)
    }

    /// The project's measured files that are neither tests nor by the wayside, as docs, examples and vendored code are.
    pub fn source_files(&self) -> impl Iterator<Item = &str> {
        let paths = self.coverage().into_iter().flat_map(Coverage::paths);
        let is_source =
            |path: &str| self.folder.own_path(path).is_some_and(|own| !ownership::is_peripheral(own));
        paths.filter(move |path| is_source(path) && !self.is_test(path))
    }

    /// The share of the source's statements that ran, from 0 to 100.
    pub fn percent(&self) -> Option<f64> {
        coverage_percent(self.source_statements())
    }

    /// Whether each of the source's statements ran.
    fn source_statements(&self) -> impl Iterator<Item = bool> {
        let statements =
            |path| self.coverage().into_iter().flat_map(move |coverage| coverage.statements(path));
        self.source_files().flat_map(statements).map(|(_, ran)| ran)
    }

    pub fn summary(&self) -> Summary {
        let passed = if self.is_unusable { 0 } else { self.run.passed().count() };
        Summary { status: self.status(), passed, coverage: self.percent(), cached: self.cached }
    }

    /// The error that a red baseline is.
    pub fn problem(&self) -> Option<anyhow::Error> {
        if self.is_unusable && self.run.is_green() {
            return Some(problem(
                "the tests pass, but ran none of the repository's own code",
                "they may import another copy of the package; have them load its source, which in Python takes an editable install",
            ));
        }
        self.explain(&self.run)
    }

    /// Names the tests that are set aside, with the way to get them back.
    pub fn set_aside_note(&self) -> Option<String> {
        let failures = &self.set_aside.failures;
        let advice = self.explain(failures)?.hint()?.to_owned();
        let mut tests = text::list(failures.failed(), 5);
        tests.extend(failures.diagnosis.iter().map(|diagnosis| format!(": {}", diagnosis.error)));
        Some(format!(
            "some tests fail before any change, so they are set aside and prove nothing ({tests}); {advice}"
        ))
    }

    /// `None` for a green run.
    fn explain(&self, run: &TestRun) -> Option<anyhow::Error> {
        let (message, advice) = match &run.ending {
            RunEnding::Finished if run.is_green() => return None,
            RunEnding::Finished => {
                let counts = format!("{} of {}", run.failed().count(), run.tests.len());
                // The error goes first, since a summary cuts a long message.
                let mut message = "the tests fail before any change".to_owned();
                message.extend(run.diagnosis.iter().map(|diagnosis| format!(": {}", diagnosis.error)));
                message += &format!(" ({counts}: {})", text::list(run.failed(), 3));
                (message, "fix them, or skip them")
            }
            RunEnding::TimedOut => (
                format!("the tests did not finish in {} s", run.elapsed.as_secs()),
                "raise `timeout_minutes`, or skip the slow tests",
            ),
            RunEnding::Incomplete(why) => (
                format!("the tests do not run to the end: {why}"),
                "keep the suite from stopping early, or skip the test that stops it",
            ),
            RunEnding::OverCap(cap) => {
                let hint =
                    format!("raise `{}` for this repository, or make the tests need less", cap.setting());
                return Some(problem(format!("the tests were stopped for {cap}"), hint));
            }
            RunEnding::Broken(why) => {
                let why = run.diagnosis.as_ref().map_or(why, |diagnosis| &diagnosis.error);
                (
                    format!("the tests do not run: {why}"),
                    "make them run in a fresh clone, or set `tests` to the folder that they run in",
                )
            }
        };
        let advice =
            if run.is_opaque { "fix them, or set `commands.test` or `timeout_minutes`" } else { advice };
        let denied =
            run.tests.values().flat_map(|test| &test.message).any(|it| it.contains("Permission denied"));
        let advice =
            if denied { "if the sandbox stopped them, add to `read_paths` or `write_paths`" } else { advice };
        let mut advice = advice.to_owned();
        if run.lacks_network {
            advice = Protection::here().loopback.advice();
            if run.is_opaque {
                advice += ", or move downloads to `commands.install`";
            }
        }
        if let Some(hint) = run.diagnosis.as_ref().and_then(|diagnosis| diagnosis.hint.clone()) {
            advice = hint;
        }
        let log = self.log.iter().map(|log| format!("; the full output is in {}", log.display()));
        Some(problem(message, advice + &log.collect::<String>()))
    }
}
