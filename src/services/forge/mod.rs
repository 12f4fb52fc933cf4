//! The site that hosts a repository: its issues, pull requests, checks and merges.
//!
//! Every call blocks. A read is retried briefly; a write never is, because a lost reply may hide a
//! write that happened: look again before repeating one. A rate limit, a 5xx or a network failure is
//! an [`Outage`](crate::base::failure::Outage). Text is sent as given, so pass what came from a repository
//! or a model through [`text`] first.

mod checks;
mod client;
mod connect;
mod gitea;
mod github;
mod gitlab;
mod remark;
#[cfg(test)]
pub mod tests;
pub mod text;
mod values;
mod wire;

use anyhow::Result;
use secrecy::SecretString;

pub use checks::*;
pub use connect::{ask_gh, connect, locate, token_variables, web_address};
pub use remark::{Line, Place, Remark};
pub use values::*;

use crate::base::failure::problem;
use crate::config::ForgeKind;

/// One repository on one forge, seen through one token.
pub trait Forge: Send + Sync {
    fn kind(&self) -> ForgeKind;
    /// `host/owner/name`, for messages.
    fn name(&self) -> String;
    /// Where git fetches and pushes over HTTP. It holds no credentials.
    fn clone_url(&self) -> String;
    /// The value of the `Authorization` header for [`clone_url`](Self::clone_url). Give it to git through the environment.
    fn git_authorization(&self) -> SecretString;
    /// The web page of a file on a branch.
    fn file_url(&self, branch: &str, path: &str) -> String;

    /// The login of the token's owner, as it appears in `author` fields. Asked once.
    fn user(&self) -> Result<String>;
    /// The address for greenkeep's commits here.
    fn commit_email(&self) -> Result<String> {
        Ok(crate::git::EMAIL.to_owned())
    }
    fn repository(&self) -> Result<Repository>;
    /// The rights that the token lacks here, in the words of the forge's token form. It changes nothing.
    fn missing_rights(&self, repository: &Repository) -> Result<Vec<&'static str>>;
    /// Whether the token says that it may change workflows, which greenkeep never needs.
    fn has_workflow_scope(&self) -> Result<bool> {
        Ok(false)
    }
    /// The other repositories of this one's owner, as far as the token sees them.
    fn siblings(&self) -> Result<Vec<Listed>>;
    /// Whether another user may push here, which tells a maintainer from a stranger.
    fn is_maintainer(&self, login: &str) -> Result<bool>;
    /// Whether the token cannot tell if this user may push. They then count as no maintainer.
    fn is_right_unknown(&self, _login: &str) -> Result<bool> {
        Ok(false)
    }
    fn protection(&self, branch: &str) -> Result<Protection>;
    /// The commit that a branch points at, or `None` if there is no such branch.
    fn branch_head(&self, branch: &str) -> Result<Option<String>>;
    /// Deleting a branch that is already gone succeeds.
    fn delete_branch(&self, branch: &str) -> Result<()>;

    /// Issues with a label, newest first, at most `limit`. Never pull requests.
    fn issues(&self, label: &str, filter: Filter, limit: usize) -> Result<Vec<Issue>>;
    fn issue(&self, number: u64) -> Result<Issue>;
    /// Labels that the repository lacks are created, here and wherever labels are put on.
    fn create_issue(&self, title: &str, body: &str, labels: &[&str]) -> Result<Issue>;

    /// Pull requests whose branch starts with `branch_prefix`, newest first, at most `limit`.
    /// Those from forks are left out, since anyone can name a branch there. Of closed ones, only the
    /// repository's newest [`MAX_SCANNED`] are looked at.
    fn pulls(&self, branch_prefix: &str, filter: Filter, limit: usize) -> Result<Vec<Pull>>;
    fn pull(&self, number: u64) -> Result<Pull>;
    fn create_pull(&self, new: &NewPull) -> Result<Pull>;
    /// Oldest first. They can still be read after the merge, when the branch is gone.
    fn pull_commits(&self, number: u64) -> Result<Vec<Commit>>;
    /// What anyone has said in a submitted review: first the words of those that do not approve, then all comments
    /// on the diff, each oldest first. A plain comment is no review.
    fn remarks(&self, number: u64) -> Result<Vec<Remark>>;
    /// Every check run, status and pipeline of a commit.
    fn checks(&self, sha: &str) -> Result<Checks>;
    /// The checks of a commit on the default branch, without those that only ran while it was the tip.
    fn checks_of_base(&self, sha: &str) -> Result<Checks> {
        self.checks(sha)
    }
    /// Whether [`checks`](Self::checks) leaves none out. If it may, [`merge`](Self::merge) stops for those.
    fn sees_every_check(&self, _sha: &str) -> Result<bool> {
        Ok(true)
    }
    /// Those of these workflow files that the forge will not run.
    fn disabled_workflows(&self, _paths: &[String]) -> Result<Vec<String>> {
        Ok(Vec::new())
    }
    /// Merges, only if the head is still `squash.sha`: by a squash, or where that is turned off, by a method that
    /// is allowed. It leaves the branch in place.
    /// Only checks that the branch's protection requires stop it: read [`checks`](Self::checks) first.
    fn merge(&self, number: u64, squash: &Squash) -> Result<Merge>;
    /// Whether an open pull request that joined the merge queue is no longer in it.
    fn has_left_queue(&self, _number: u64) -> Result<bool> {
        Ok(false)
    }

    /// Replaces the title and the body. A draft stays a draft.
    fn edit(&self, thread: Thread, title: &str, body: &str) -> Result<()>;
    /// Closing what is already closed succeeds.
    fn close(&self, thread: Thread) -> Result<()>;
    /// What people and programs wrote, oldest first, without the forge's own notes.
    fn comments(&self, thread: Thread) -> Result<Vec<Comment>>;
    fn comment(&self, thread: Thread, body: &str) -> Result<Comment>;
    fn edit_comment(&self, thread: Thread, comment: u64, body: &str) -> Result<()>;
    fn delete_comment(&self, thread: Thread, comment: u64) -> Result<()>;
    /// Creating a label that is already there succeeds.
    fn create_label(&self, label: &str) -> Result<()>;
    fn add_labels(&self, thread: Thread, labels: &[&str]) -> Result<()>;
    /// Removing a label that is not there succeeds.
    fn remove_label(&self, thread: Thread, label: &str) -> Result<()>;
    /// Who last put a label on an issue, if the forge remembers.
    fn labelled_by(&self, issue: u64, label: &str) -> Result<Option<String>>;
}

/// How far back [`Forge::pulls`] looks among closed pull requests.
pub const MAX_SCANNED: usize = 1000;

/// Fails with the names of the rights that the token lacks.
pub fn ensure_rights(forge: &dyn Forge, repository: &Repository) -> Result<()> {
    let missing = forge.missing_rights(repository)?.join(", ");
    if missing.is_empty() {
        return Ok(());
    }
    Err(problem(
        format!("the token lacks these rights in {}: {missing}", forge.name()),
        "give it those rights and access to this repository, or use another token (docs/forges.md)",
    ))
}
