//! What finders and patchers know about the project at hand. It holds no token, forge or tracker.

use super::baseline::{Baseline, Measured, Projects};
use crate::config::{Config, Policy};
use crate::services::model::Models;
use crate::state::State;
use crate::work::Finding;
use crate::workspace::Workspace;

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub config: &'a Config,
    pub workspace: &'a Workspace,
    pub baseline: &'a Baseline,
    /// All the repository's projects, this one too.
    pub projects: &'a Projects<'a>,
    pub policy: &'a Policy,
    /// With the spending cap of the current task.
    pub models: &'a Models,
    /// In a dry run, what is written to it is dropped.
    pub state: &'a State,
}

impl<'a> Context<'a> {
    /// The same, for each project that has a baseline.
    pub fn each_project(&self) -> impl Iterator<Item = Context<'a>> + use<'a> {
        let context = *self;
        let projects = self.projects.measured().iter();
        projects.map(move |project| context.in_project(project))
    }

    /// The same, for the project in which a finding is worked.
    pub fn of(&self, finding: &Finding) -> Context<'a> {
        let mut all = self.projects.all().map(|project| self.in_project(project));
        all.find(|project| project.has(finding)).unwrap_or(*self)
    }

    pub fn in_project(&self, Measured { workspace, baseline }: &'a Measured) -> Context<'a> {
        Context { workspace, baseline, ..*self }
    }

    pub fn has(&self, finding: &Finding) -> bool {
        finding.project == Some(self.workspace.folder().id())
    }

    /// The repository's identity, by which the state knows it.
    pub fn repo(&self) -> &str {
        &self.workspace.checkout().source.identity
    }
}
