//! What finders and patchers know about the repository at hand.

use crate::baseline::Baseline;
use crate::config::{Config, Policy, Secrets};
use crate::model::Models;
use crate::publisher::History;
use crate::state::State;
use crate::tickets::Desk;
use crate::workspace::Workspace;

#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub config: &'a Config,
    pub secrets: &'a Secrets,
    pub workspace: &'a Workspace,
    pub baseline: &'a Baseline,
    pub policy: &'a Policy,
    /// With the spending cap of the current task.
    pub models: &'a Models,
    /// In a dry run, what is written to it is dropped.
    pub state: &'a State,
    /// greenkeep's pull requests and plan issues before this run's work. Empty in a dry run.
    pub history: &'a History,
    pub desk: &'a Desk,
}

impl Job<'_> {
    /// The repository's identity, by which the state knows it.
    pub fn repo(&self) -> &str {
        &self.workspace.checkout().source.identity
    }
}
