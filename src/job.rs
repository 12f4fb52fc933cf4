//! What finders and patchers know about the repository at hand.

use crate::baseline::Baseline;
use crate::config::{Config, Policy, Secrets};
use crate::model::Models;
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
}
