//! The last stage: commit messages, plan issues, branches, pull requests and merges.
//!
//! A run may be killed between any two steps, so each step looks at the forge first and is safe to repeat.

mod answer;
mod awaited;
mod body;
mod branch;
pub mod ci;
mod hand_over;
mod history;
mod landing;
mod marker;
mod message;
mod overtaken;
mod plan;
mod plan_text;
mod pull;
mod rebase;
mod reconcile;
mod reverts;
mod reviews;
mod step;

use std::sync::Arc;

use anyhow::Result;

pub use answer::{MOST_ROUNDS, Reply};
pub use hand_over::{CHANGE_ASKED, HandOver, PERSON_PUSHED};
pub use history::{History, OwnPull, PlanIssue};
pub use marker::{Gated, Marker, Member};
pub use message::commit_message;
pub use overtaken::Overtaken;
pub use plan::Topic;
pub use pull::Submission;
pub use reverts::notices;
pub use step::Step;

use crate::base::failure::problem;
use crate::config::Paths;
use crate::git::{Login, Mirror, Source};
use crate::services::forge::{self, Forge, Repository};
use crate::state::State;

const BRANCH_PREFIX: &str = "greenkeep/";
const PLAN_LABEL: &str = "greenkeep:plan";
const NEEDS_HUMAN_LABEL: &str = "needs-human";

/// One repository on its forge. What it does there, it also records in the state.
pub struct Publisher<'a> {
    pub forge: Arc<dyn Forge>,
    /// Follows the remote's default branch.
    pub mirror: Mirror,
    pub history: History,
    pub repository: Repository,
    /// The repository's identity.
    pub repo: String,
    state: &'a State,
    /// In this run.
    parks: u32,
    /// The token's rights were tried in this run.
    has_rights: bool,
}

impl<'a> Publisher<'a> {
    /// Fetches the repository, and matches the state to what the forge holds.
    pub fn open(forge: Arc<dyn Forge>, source: &Source, paths: &Paths, state: &'a State) -> Result<Self> {
        let repository = forge.repository()?;
        ensure_usable(&forge.name(), &repository)?;
        let login = Login { url: forge.clone_url(), authorization: forge.git_authorization() };
        let mirror = Mirror::fetch(&paths.repo_cache(&source.slug()), &forge.clone_url(), Some(login))?;
        let history = History::read(&*forge, repository.has_issues)?;
        let mut publisher = Self {
            forge,
            mirror,
            history,
            repository,
            repo: source.identity.clone(),
            state,
            parks: 0,
            has_rights: false,
        };
        publisher.reconcile()?;
        Ok(publisher)
    }

    /// Fails if the token could not see a change through. Ask before any work is paid for.
    pub fn ensure_rights(&mut self) -> Result<()> {
        if !self.has_rights {
            forge::ensure_rights(&*self.forge, &self.repository)?;
            self.has_rights = true;
        }
        Ok(())
    }

    /// Whether the default branch has a file, as of the last fetch.
    pub fn base_has(&self, path: &str) -> Result<bool> {
        Ok(!self.mirror.git.local(["ls-tree", &self.mirror.head, "--", path]).read()?.is_empty())
    }
}

fn ensure_usable(name: &str, repository: &Repository) -> Result<()> {
    let (fault, hint) = match repository {
        Repository { is_archived: true, .. } => ("is archived", "take it out of the config"),
        Repository { can_push: false, .. } => ("is read-only for this token", "give the token write access"),
        Repository { has_pulls: false, .. } => {
            ("has pull requests turned off", "turn them on in its settings")
        }
        _ => return Ok(()),
    };
    Err(problem(format!("{name} {fault}"), hint))
}
