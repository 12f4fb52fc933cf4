//! A finding or a pull request, as one entry of the summary.

use jiff::Timestamp;
use serde::Serialize;

use crate::base::text;
use crate::state::{Cause, Hold, KnownPull, PullStatus};
use crate::work::{Remedy, Verdict};

#[derive(Debug, Serialize)]
pub struct Item {
    /// The finding's, or the batch's.
    pub id: String,
    pub repo: String,
    pub title: String,
    pub reason: String,
    pub remedy: Option<Remedy>,
    pub url: Option<String>,
    pub since: Timestamp,
    #[serde(skip)]
    pub source: ItemSource,
}

/// What put an item on its list, which decides what the owner can do with it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ItemSource {
    Finding,
    OpenPull,
    Hold(Cause),
}

impl Item {
    pub(super) fn of_hold(hold: &Hold, title: String) -> Self {
        let prefix = if hold.cause == Cause::Parked { "parked: " } else { "" };
        Self {
            id: hold.finding.clone(),
            repo: hold.repo.clone(),
            title,
            reason: format!("{prefix}{}", hold.reason),
            remedy: Some(hold.remedy()),
            url: hold.url.clone(),
            since: hold.since,
            source: ItemSource::Hold(hold.cause),
        }
    }

    pub(super) fn of_pull(pull: &KnownPull) -> Self {
        let usual_reason = match pull.verdict {
            Verdict::Merge => "greenkeep merges it once its checks pass",
            Verdict::Propose => "the pull request is ready for review",
            _ => "the pull request is a draft",
        };
        let usual_remedy = (pull.status == PullStatus::NeedsPerson).then(|| Remedy::for_pull(pull.verdict));
        Self {
            id: pull.finding.clone(),
            repo: pull.repo.clone(),
            title: pull.title.clone(),
            reason: pull.reason.clone().unwrap_or_else(|| usual_reason.to_owned()),
            remedy: pull.remedy.clone().or(usual_remedy),
            url: Some(pull.url.clone()),
            since: pull.opened_at,
            source: ItemSource::OpenPull,
        }
    }

    pub fn summary(&self) -> String {
        format!("{} ({})", text::headline(&self.title, 160), text::one_line(&self.reason, 240))
    }
}
