//! Looks up what the source uses of its packages, before and after a bump. It can find harm, and never proves safety.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::lock::Locks;
use crate::base::text;
use crate::pipeline::gate::{Case, outcome, passed};
use crate::toolchain::TestRun;
use crate::toolchain::packages::UseState::{Deprecated, Missing, Present, Raises, Unknown};
use crate::toolchain::packages::{Use, UseState};
use crate::work::{Change, CheckResult, Verdict, ownership};

/// The uses in the base commit, or in that with a change. Tests speak for themselves, and are left out.
pub fn uses(case: &Case, locks: &Locks, tree: Option<&Change>) -> Result<Vec<Use>> {
    let workspace = case.workspace;
    workspace.checkout().switch_to(tree)?;
    workspace.install()?;
    let files = workspace.checkout().files()?;
    let environments = ownership::virtualenvs(files.iter().map(String::as_str));
    let is_source = |path: &&str| {
        workspace.folder().own_path(path).is_some_and(|own| !ownership::is_peripheral(own))
            && workspace.toolchain.syntax().is_some_and(|syntax| syntax.reads(path))
            && !case.is_test(path)
            && !environments.iter().any(|folder| path.starts_with(folder))
    };
    locks.registry.uses(&files.iter().map(String::as_str).filter(is_source).collect::<Vec<_>>())
}

/// The uses that the change breaks. A model's edit may have brought some that were not there before.
pub fn broken<'a>(before: &[Use], after: &'a [Use]) -> Vec<&'a Use> {
    changed(before, after, |was, is| match was {
        Some(Present | Deprecated) => matches!(is, Missing | Raises),
        Some(Missing | Raises | Unknown) => false,
        None => is == Missing,
    })
}

pub fn newly_deprecated<'a>(before: &[Use], after: &'a [Use]) -> Vec<&'a Use> {
    changed(before, after, |was, is| is == Deprecated && was != Some(Deprecated))
}

/// At most one to a line.
fn changed<'a>(
    before: &[Use],
    after: &'a [Use],
    counts: impl Fn(Option<UseState>, UseState) -> bool,
) -> Vec<&'a Use> {
    let earlier: BTreeMap<&str, UseState> =
        before.iter().map(|used| (used.name.as_str(), used.state)).collect();
    let mut places = BTreeSet::new();
    let changed = after.iter().filter(|used| counts(earlier.get(used.name.as_str()).copied(), used.state));
    changed.filter(|used| places.insert((&used.path, used.line))).collect()
}

pub fn compare(before: &[Use], after: &[Use]) -> CheckResult {
    let describe = |used: &Use| {
        format!(
            "{}:{} uses {}, which no longer works ({})",
            used.path,
            used.line,
            used.name,
            text::one_line(&used.detail, 120)
        )
    };
    let names = |is_checked: bool| {
        let has_answer = |used: &&Use| matches!(used.state, Present | Deprecated) == is_checked;
        after.iter().filter(has_answer).map(|used| &used.name).collect::<BTreeSet<_>>().len()
    };
    let mut fine = format!(
        "looked up {} that the code uses from the updated packages, and each still exists",
        text::count(names(true), "name")
    );
    if names(false) > 0 {
        fine += &format!("; {} could not be looked up", names(false));
    }
    outcome("api", Verdict::Reject, broken(before, after).into_iter().map(describe), fine)
}

/// Shown to the reader. It holds nothing back, since the code still works.
pub fn deprecations(marked: &[&Use], baseline: &TestRun, run: &TestRun) -> Option<CheckResult> {
    let mut said: Vec<String> =
        marked.iter().map(|used| format!("{}:{}: {}", used.path, used.line, used.detail)).collect();
    for (path, line, message) in &run.deprecations {
        let is_known = baseline.deprecations.iter().any(|known| known.0 == *path && known.2 == *message);
        let words = format!("{path}:{line}: {message}");
        if !is_known && !said.contains(&words) {
            said.push(words);
        }
    }
    let said = text::list(said.iter().map(|words| text::one_line(words, 160)), 3);
    (!said.is_empty()).then(|| passed("deprecations", format!("new: {said}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(before: Option<UseState>, after: UseState) -> Verdict {
        let used =
            |state| Use { path: "a.py".into(), line: 1, name: "a.b".into(), state, detail: String::new() };
        compare(&Vec::from_iter(before.map(used)), &[used(after)]).verdict
    }

    #[test]
    fn only_what_the_change_breaks_rejects() {
        for before in [Some(Present), Some(Deprecated), None] {
            assert_eq!(verdict(before, Missing), Verdict::Reject);
        }
        assert_eq!(verdict(Some(Present), Raises), Verdict::Reject);
        for (before, after) in [
            (Missing, Missing),
            (Raises, Raises),
            (Unknown, Missing),
            (Present, Unknown),
            (Present, Deprecated),
        ] {
            assert_eq!(verdict(Some(before), after), Verdict::Merge);
        }
    }
}
