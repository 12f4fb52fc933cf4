//! The baselines of all the projects in a repository. One that cannot be measured does not stop the others.

use anyhow::{Context, Result};
use serde::Serialize;

use super::{Baseline, LastResult, Status, Summary};
use crate::base::failure::Failure;
use crate::base::mask;
use crate::toolchain::coverage_percent;
use crate::workspace::{Repository, Workspace};

pub struct Projects<'a> {
    pub repository: &'a Repository,
    /// Both are in the repository's order, and one may be empty.
    measured: Vec<Measured<'a>>,
    failed: Vec<Failed<'a>>,
}

pub struct Measured<'a> {
    pub workspace: &'a Workspace,
    pub baseline: Baseline,
}

/// A project whose tests can prove nothing, as when it does not install. Only what needs no test can merge there.
pub struct Failed<'a> {
    /// Its baseline's status is `Error`.
    pub project: Measured<'a>,
    error: anyhow::Error,
}

/// A project as reports show it.
#[derive(Debug, Clone, Serialize)]
pub struct ProjectSummary {
    pub path: String,
    pub baseline: Summary,
    /// The tests that fail before any change, and the files that cannot be collected.
    pub set_aside: Vec<String>,
}

impl<'a> Projects<'a> {
    /// Fails if a service is down. What else keeps a project from being measured is among the `failures`.
    pub fn measure(repository: &'a Repository) -> Result<Self> {
        let result = Self::measure_each(repository);
        let saved = LastResult::save(repository, &result);
        result.and_then(|projects| saved.map(|()| projects))
    }

    fn measure_each(repository: &'a Repository) -> Result<Self> {
        let mut measured = Vec::new();
        let mut failed = Vec::new();
        for workspace in repository.workspaces() {
            match Baseline::establish(workspace) {
                Ok(baseline) => match baseline.problem().filter(|_| baseline.status() == Status::Error) {
                    Some(error) => failed.push(Failed { project: Measured { workspace, baseline }, error }),
                    None => measured.push(Measured { workspace, baseline }),
                },
                Err(error) if error.is_transient() || error.is_usage() => return Err(error),
                Err(error) => {
                    workspace.give_up_installing();
                    failed.push(Failed {
                        project: Measured { workspace, baseline: Baseline::absent(workspace)? },
                        error,
                    });
                }
            }
        }
        Ok(Self { repository, measured, failed })
    }

    /// Call this before a change is judged. It measures again where an install differs from the cached one.
    pub fn confirm(&mut self) -> Result<()> {
        self.measured.iter_mut().try_for_each(|project| project.baseline.confirm(project.workspace))
    }

    /// The measured projects, and then the failed ones.
    pub fn all(&self) -> impl Iterator<Item = &Measured<'a>> {
        self.measured.iter().chain(self.failed.iter().map(|failed| &failed.project))
    }

    pub fn first(&self) -> &Measured<'a> {
        self.all().next().expect("a repository has a project")
    }

    pub fn of(&self, workspace: &Workspace) -> Result<&Measured<'a>> {
        self.all()
            .find(|project| project.workspace.is(workspace))
            .context("the project is another repository's")
    }

    /// Why a project's tests cannot be run, or do not pass.
    pub fn problem_of(&self, workspace: &Workspace) -> Option<anyhow::Error> {
        if let Some(failed) = self.failed.iter().find(|failed| failed.project.workspace.is(workspace)) {
            return Some(self.repository.problem_in(workspace, &failed.error));
        }
        Some(self.repository.problem_in(workspace, &self.of(workspace).ok()?.baseline.problem()?))
    }

    pub fn measured(&self) -> &[Measured<'a>] {
        &self.measured
    }

    pub fn failed(&self) -> &[Failed<'a>] {
        &self.failed
    }

    /// By what any project's runner collected, or by its name and place.
    pub fn may_be_test(&self, path: &str) -> bool {
        self.all().any(|project| {
            project.baseline.is_test(path) || project.workspace.toolchain.looks_like_test(path)
        })
    }

    /// The errors that the red baselines are.
    pub fn red_suites(&self) -> Vec<anyhow::Error> {
        let problem = |project: &Measured| {
            Some(self.repository.problem_in(project.workspace, &project.baseline.problem()?))
        };
        self.measured.iter().filter_map(problem).collect()
    }

    /// Why each failed project has no baseline.
    pub fn failures(&self) -> Vec<anyhow::Error> {
        self.failed
            .iter()
            .map(|failed| self.repository.problem_in(failed.project.workspace, &failed.error))
            .collect()
    }

    /// For each project that has tests set aside, a sentence that names them.
    pub fn set_aside_notes(&self) -> Vec<String> {
        let note = |project: &Measured| {
            Some(self.repository.about(project.workspace, &project.baseline.set_aside_note()?))
        };
        self.measured.iter().filter_map(note).map(|note| mask::apply(&note)).collect()
    }

    pub fn first_problem(&self) -> Option<anyhow::Error> {
        self.failures().into_iter().chain(self.red_suites()).next()
    }

    /// The measured projects taken together. One red suite makes the whole red.
    pub fn summary(&self) -> Summary {
        if self.measured.is_empty() {
            return Summary::default();
        }
        let baselines = || self.measured.iter().map(|project| &project.baseline);
        let has = |status| baselines().any(|baseline| baseline.status() == status);
        let status = [Status::Red, Status::Green].into_iter().find(|&status| has(status));
        let statements = baselines().flat_map(Baseline::source_statements);
        Summary {
            status: status.unwrap_or(Status::NoTests),
            passed: baselines().map(|baseline| baseline.run.passed().count()).sum(),
            coverage: coverage_percent(statements).filter(|_| !has(Status::Red)),
            cached: baselines().all(|baseline| baseline.cached),
        }
    }

    pub fn summaries(&self) -> Vec<ProjectSummary> {
        let summary = |workspace: &Workspace| {
            let baseline = self.of(workspace).ok().map(|project| &project.baseline);
            let set_aside = baseline.into_iter().flat_map(|baseline| baseline.set_aside.tests());
            ProjectSummary {
                path: workspace.folder().id(),
                baseline: baseline.map(Baseline::summary).unwrap_or_default(),
                set_aside: set_aside.map(mask::apply).collect(),
            }
        };
        self.repository.workspaces().iter().map(summary).collect()
    }
}
