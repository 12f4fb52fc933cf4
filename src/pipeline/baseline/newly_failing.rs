//! A test that has failed for ages is set aside quietly. One that passed at the last run is news.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Projects;
use super::set_aside::file_of;
use crate::base::failure::problem;
use crate::base::text;

const LAST_RUN: &str = "passed.json";
/// Kept apart, so that a dry run does not keep the news from the next scheduled run.
const LAST_PUSH: &str = "passed-at-push.json";

/// The problem that such tests are, if there is one. It also records what passes now, for the next run.
pub fn newly_failing(projects: &Projects, is_dry_run: bool) -> Result<Option<anyhow::Error>> {
    let repository = projects.repository;
    let folder = repository.first().project.paths.repo_cache(&repository.checkout().source.slug());
    let record = fs_err::read(folder.join(if is_dry_run { LAST_RUN } else { LAST_PUSH })).ok();
    let passed_then: BTreeSet<String> =
        record.and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default();

    let baselines = || projects.measured().iter().map(|project| &project.baseline);
    let passed_now =
        serde_json::to_vec(&Vec::from_iter(baselines().flat_map(|baseline| baseline.run.passed())))?;
    fs_err::write(folder.join(LAST_RUN), &passed_now)?;
    if !is_dry_run {
        fs_err::write(folder.join(LAST_PUSH), &passed_now)?;
    }

    let failing = baselines().flat_map(|baseline| baseline.set_aside.tests());
    let broken: Vec<&str> = failing.filter(|id| had_passed(id, &passed_then)).collect();
    if broken.is_empty() {
        return Ok(None);
    }
    let message = format!("tests that passed at the last run fail now: {}", text::list(broken, 3));
    Ok(Some(problem(
        message,
        "fix them; until then greenkeep leaves them out, and checks each change with the other tests",
    )))
}

/// `failing` is a test, or a file or folder that could not be collected.
fn had_passed(failing: &str, passed: &BTreeSet<String>) -> bool {
    if failing.contains("::") {
        return passed.contains(failing);
    }
    let folder = format!("{failing}/");
    passed.iter().any(|id| file_of(id) == failing || id.starts_with(&folder))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_or_folder_that_no_longer_loads_is_news_and_a_new_test_is_not() {
        let passed = BTreeSet::from(["tests/test_a.py::test_one".to_owned()]);
        for failing in ["tests/test_a.py::test_one", "tests/test_a.py", "tests"] {
            assert!(had_passed(failing, &passed), "{failing}");
        }
        for failing in ["tests/test_a.py::test_two", "tests/test_b.py", "test"] {
            assert!(!had_passed(failing, &passed), "{failing}");
        }
    }
}
