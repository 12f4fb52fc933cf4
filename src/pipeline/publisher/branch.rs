//! greenkeep's branches on the remote. One whose tip a person made is never overwritten or deleted.

use anyhow::Result;

use super::{BRANCH_PREFIX, OwnPull, Publisher};
use crate::base::silence;
use crate::git::{self, Checkout, Git};
use crate::services::forge::PullState;
use crate::work::{Author, Change};

pub fn name(finding: &str) -> String {
    format!("{BRANCH_PREFIX}{finding}")
}

#[derive(PartialEq)]
pub(super) enum Pushed {
    Done,
    /// A person has pushed to it, so nothing was changed.
    BranchIsTaken,
}

impl Publisher<'_> {
    /// Whether a person has pushed to a finding's branch.
    pub fn is_branch_taken(&self, checkout: &Checkout, finding: &str) -> Result<bool> {
        self.fetch_tip(checkout, finding)?.map_or(Ok(false), |tip| Ok(!is_ours(checkout, &tip)?))
    }

    /// The tip of a finding's branch, unless a person made it.
    pub(super) fn own_tip(&self, checkout: &Checkout, finding: &str) -> Result<Option<String>> {
        let Some(tip) = self.fetch_tip(checkout, finding)? else { return Ok(None) };
        Ok(is_ours(checkout, &tip)?.then_some(tip))
    }

    /// A model's change from an open pull request, moved to the checkout's base. `None` if it does not apply
    /// there, and for a tool's, which is better made anew.
    pub fn carry_over(&self, checkout: &Checkout, own: &OwnPull) -> Result<Option<Change>> {
        let author = own.marker.gated.as_ref().map(|gated| gated.author.clone());
        let Some(author @ Author::Model { .. }) = author else { return Ok(None) };
        let Some(tip) = self.fetch_tip(checkout, &own.marker.finding)? else { return Ok(None) };
        Ok(checkout.change_from_patch(&patch_of(checkout, &tip)?, author).ok())
    }

    /// The diff of a pull request's commit. `None` if its branch is gone, or a person has pushed to it.
    pub fn own_patch(&self, checkout: &Checkout, own: &OwnPull) -> Result<Option<Vec<u8>>> {
        self.own_tip(checkout, &own.marker.finding)?.map(|tip| patch_of(checkout, &tip)).transpose()
    }

    pub(super) fn remote_tip(&self, finding: &str) -> Result<Option<String>> {
        let listing =
            self.reach(&self.mirror.git, &["ls-remote"], &format!("refs/heads/{}", name(finding)))?;
        Ok(listing.split_whitespace().next().map(str::to_owned))
    }

    pub(super) fn push(&self, checkout: &Checkout, finding: &str, commit: &str) -> Result<Pushed> {
        let tip = self.fetch_tip(checkout, finding)?;
        if let Some(tip) = &tip
            && !is_ours(checkout, tip)?
        {
            return Ok(Pushed::BranchIsTaken);
        }
        let branch = format!("refs/heads/{}", name(finding));
        // The lease fails the push if someone got in since the look.
        let lease = format!("--force-with-lease={branch}:{}", tip.unwrap_or_default());
        self.reach(&checkout.git, &["push", "--quiet", &lease], &format!("{commit}:{branch}"))?;
        Ok(Pushed::Done)
    }

    pub(super) fn delete_own_branch(&self, own: &OwnPull) -> Result<()> {
        let branch = name(&own.marker.finding);
        match self.forge.branch_head(&branch)? {
            Some(tip) if self.is_left_over(own, &tip) => self.forge.delete_branch(&branch),
            _ => Ok(()),
        }
    }

    /// Deletes what runs that were cut short left behind.
    pub(super) fn sweep_branches(&self) -> Result<()> {
        if self.history.pulls.is_empty() {
            return Ok(());
        }
        let listing =
            self.reach(&self.mirror.git, &["ls-remote"], &format!("refs/heads/{BRANCH_PREFIX}*"))?;
        for (tip, branch) in listing.lines().filter_map(|line| line.split_once("\trefs/heads/")) {
            let last = self.history.pulls.iter().find(|own| name(&own.marker.finding) == branch);
            if last.is_some_and(|own| self.is_left_over(own, tip)) {
                self.forge.delete_branch(branch)?;
            }
        }
        Ok(())
    }

    /// A declined branch stays, so that its pull request can be reopened.
    fn is_left_over(&self, own: &OwnPull, tip: &str) -> bool {
        let is_done = own.pull.state == PullState::Merged || own.marker.withdrawn.is_some();
        let is_reused = self.history.open_pull(&own.marker.finding).is_some();
        is_done && !is_reused && own.marker.gated.as_ref().is_some_and(|gated| gated.head == tip)
    }

    fn fetch_tip(&self, checkout: &Checkout, finding: &str) -> Result<Option<String>> {
        let local = format!("refs/published/{finding}");
        // As a pattern, a branch that is not there is no error.
        let refspec = format!("+refs/heads/{}*:{local}*", name(finding));
        self.reach(
            &checkout.git,
            &["fetch", "--quiet", "--prune", "--no-tags", "--no-write-fetch-head"],
            &refspec,
        )?;
        let tip = checkout.git.local(["for-each-ref", "--format=%(objectname)", &local]).read()?;
        Ok(Some(tip).filter(|tip| !tip.is_empty()))
    }

    fn reach(&self, git: &Git, command: &[&str], refs: &str) -> Result<String> {
        let args = [command, &["--", &self.mirror.origin, refs]].concat();
        // Only a branch's few commits travel.
        let command = git.remote(self.mirror.login.as_ref(), args).timeout(silence::LONGEST * 2);
        Ok(git::reach(&self.mirror.origin, &command)?.stdout_text())
    }
}

fn patch_of(checkout: &Checkout, commit: &str) -> Result<Vec<u8>> {
    let show = ["diff-tree", "--binary", "--no-commit-id", "--no-renames", "--no-ext-diff", "--no-textconv"];
    Ok(checkout.git.local(show).arg(commit).succeed()?.stdout)
}

/// greenkeep's commit always sits directly on the base, so the tip speaks for the branch.
fn is_ours(checkout: &Checkout, tip: &str) -> Result<bool> {
    let people = checkout.git.local(["log", "-1", "--format=%an%n%ae%n%cn%n%ce", tip]).read()?;
    let [author, author_email, committer, committer_email] = people.lines().collect::<Vec<_>>()[..] else {
        return Ok(false);
    };
    Ok(git::is_greenkeep(author, author_email) && git::is_greenkeep(committer, committer_email))
}
