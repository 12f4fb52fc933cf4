//! Code that will raise an error when it runs. The owner hears of it whether or not a fix can be proven.

use anyhow::Result;

use super::{Item, ItemSource};
use crate::state::{KnownFinding, State};
use crate::work::{Kind, Step};

/// A file of Python 2 would otherwise bury all else that needs the owner.
const MOST_PER_REPO: usize = 3;

/// The first in each file. `is_known` is true of a finding that the overview lists elsewhere.
pub fn of_repo(state: &State, repo: &str, is_known: impl Fn(&str) -> bool) -> Result<Vec<Item>> {
    let ids = state.searches(repo)?.likely_crashes;
    let mut crashes = state.present_findings(Some(repo))?;
    crashes
        .retain(|finding| finding.kind == Kind::Lint && ids.contains(&finding.id) && !is_known(&finding.id));
    crashes.sort_by(|a, b| (&a.path, a.line).cmp(&(&b.path, b.line)));
    let first_of_each_file = crashes.chunk_by(|a, b| a.path == b.path).map(|in_file| &in_file[0]);
    let shown: Vec<&KnownFinding> = first_of_each_file.take(MOST_PER_REPO).collect();
    let mut items: Vec<Item> = shown.into_iter().map(item).collect();
    let further = crashes.len() - items.len();
    if let Some(last) = items.last_mut().filter(|_| further > 0) {
        last.reason += &format!("; `greenkeep findings` lists {further} more");
    }
    Ok(items)
}

fn item(crash: &KnownFinding) -> Item {
    let path = crash.path.as_deref().unwrap_or_default();
    Item {
        id: crash.id.clone(),
        repo: crash.repo.clone(),
        title: crash.title.clone(),
        reason: format!("a likely crash at {path}:{}", crash.line.unwrap_or(1)),
        remedy: Some(
            Step::FixByHand.remedy(format!(
                "fix it by hand, or run `greenkeep ignore {}` if that code is fine",
                crash.id
            )),
        ),
        url: None,
        since: crash.first_seen,
        source: ItemSource::Finding,
    }
}
