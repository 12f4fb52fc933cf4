//! How far each category of ticket may go, by what people did with its pull requests.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::config::{Category, Policy};
use crate::pipeline::publisher::OwnPull;
use crate::services::forge::{Commit, Forge};
use crate::state::{PullStatus, State};
use crate::work::{Kind, Verdict};

/// Under this key the state's memory of a repository has its last table, a list of [`Standing`].
pub const MEMORY: &str = "trust";
/// By number, whether a merged pull request was left unedited. That never changes, so it is asked once.
const UNEDITED: &str = "trust.unedited";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Standing {
    pub category: Category,
    pub enabled: bool,
    /// Of `closed`, those merged with no person's commit.
    pub accepted: usize,
    /// The pull requests that count: at most `window`.
    pub closed: usize,
    /// The best verdict that a ticket of this category can get.
    pub level: Verdict,
    pub reason: String,
}

/// A row for each category. `pulls` are all of greenkeep's in the repository `repo`.
pub fn table(
    forge: &dyn Forge,
    pulls: &[OwnPull],
    policy: &Policy,
    state: &State,
    repo: &str,
) -> Result<Vec<Standing>> {
    let mut unedited: BTreeMap<u64, bool> = state.recall(repo, UNEDITED)?.unwrap_or_default();
    let mut rows = Vec::new();
    for category in Category::OF_TICKETS {
        let record = record(pulls, category, policy);
        let mut accepted = 0;
        for own in record.iter().filter(|own| own.status() == PullStatus::Merged) {
            let number = own.pull.number;
            let is_unedited = match unedited.get(&number) {
                Some(known) => *known,
                None => forge.pull_commits(number)?.iter().all(Commit::is_greenkeeps),
            };
            unedited.insert(number, is_unedited);
            accepted += usize::from(is_unedited);
        }
        rows.push(standing(category, accepted, record.len(), policy));
    }
    if pulls.iter().any(|own| own.marker.kind == Kind::Ticket) {
        state.remember(repo, UNEDITED, &unedited)?;
        state.remember(repo, MEMORY, &rows)?;
    }
    Ok(rows)
}

/// The table of a repository whose forge cannot be asked.
pub fn without_record(policy: &Policy) -> Vec<Standing> {
    Category::OF_TICKETS.map(|category| standing(category, 0, 0, policy)).to_vec()
}

/// One that greenkeep withdrew itself says nothing about what people think.
fn record<'a>(pulls: &'a [OwnPull], category: Category, policy: &Policy) -> Vec<&'a OwnPull> {
    let since =
        policy.categories.get(&category).and_then(|rules| rules.trust_since).unwrap_or(Timestamp::MIN);
    let name = Some(category.to_string());
    let counts = |own: &&OwnPull| {
        let is_decided = matches!(own.status(), PullStatus::Merged | PullStatus::Declined);
        is_decided
            && own.marker.kind == Kind::Ticket
            && own.marker.category == name
            && own.pull.created_at >= since
    };
    let mut record: Vec<&OwnPull> = pulls.iter().filter(counts).collect();
    record.sort_by_key(|own| std::cmp::Reverse((own.pull.closed_at, own.pull.number)));
    record.truncate(policy.trust.window);
    record
}

fn standing(category: Category, accepted: usize, closed: usize, policy: &Policy) -> Standing {
    let rules = &policy.trust;
    let share = accepted as f64 / closed as f64;
    let needed = rules.min_samples.max(1);
    let (earned, why) = if closed < needed {
        (Verdict::Draft, format!("greenkeep opens drafts until {needed} are merged or closed"))
    } else if share < rules.demote_below {
        (
            Verdict::Shadow,
            format!(
                "a share under {}, so greenkeep only writes plans; `trust_since` starts a new record",
                rules.demote_below
            ),
        )
    } else if share >= rules.promote_at {
        (Verdict::Propose, "ready for review".to_owned())
    } else {
        (Verdict::Draft, format!("a share under {}, so greenkeep opens drafts", rules.promote_at))
    };
    let enabled = policy.is_enabled(category);
    let cap = policy.max_level(category);
    let (level, reason) = match cap {
        _ if !enabled => (Verdict::Reject, "the policy does not enable it".to_owned()),
        Some(cap) if cap < earned => (cap, format!("`max_level` is {cap}")),
        _ => (earned, format!("{accepted} of {closed} accepted: {why}")),
    };
    Standing { category, enabled, accepted, closed, level, reason }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn level(policy: &str, accepted: usize, closed: usize) -> Verdict {
        standing(Category::Bugfix, accepted, closed, &Policy::parse(Some(policy)).unwrap()).level
    }

    #[test]
    fn the_level_turns_exactly_at_the_policys_numbers() {
        use Verdict::{Draft, Propose, Shadow};
        let records = [(0, 0), (4, 4), (0, 4), (4, 5), (15, 20), (16, 20), (10, 20), (9, 20)];
        let levels = records.map(|(accepted, closed)| level("", accepted, closed));
        assert_eq!(levels, [Draft, Draft, Draft, Propose, Draft, Propose, Draft, Shadow]);
        assert_eq!(level("trust.min_samples = 0", 0, 0), Draft);
    }

    #[test]
    fn the_policy_can_lower_a_level_and_never_raise_it() {
        assert_eq!(level("categories.bugfix.max_level = 'draft'", 9, 9), Verdict::Draft);
        assert_eq!(level("categories.bugfix.max_level = 'merge'", 9, 9), Verdict::Propose);
        assert_eq!(level("categories.bugfix.max_level = 'propose'", 0, 9), Verdict::Shadow);
        assert_eq!(level("categories.bugfix.enabled = false", 9, 9), Verdict::Reject);
    }
}
