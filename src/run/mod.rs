//! A run: the fleet, and the pipeline that each repository goes through.

mod cache;
mod fleet;
mod outside_patch;
mod pipeline;
mod report;

use crate::config::{Config, Paths, Secrets};
use crate::model::Models;
use crate::work::Kind;

pub use fleet::tend;
pub use outside_patch::judge_patch;
pub use pipeline::open_workspace;
pub use report::{RepoReport, Trouble};

/// What all repositories of a run share.
pub struct Run {
    pub paths: Paths,
    pub config: Config,
    pub secrets: Secrets,
    pub models: Models,
    pub options: Options,
}

#[derive(Debug, Clone, Default)]
pub struct Options {
    /// List the findings, and work on none.
    pub only_find: bool,
    pub keep: bool,
    /// Empty for every kind.
    pub only: Vec<Kind>,
}

impl Options {
    pub fn wants(&self, kind: Kind) -> bool {
        self.only.is_empty() || self.only.contains(&kind)
    }
}
