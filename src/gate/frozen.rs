//! A fix is judged by the tests, so it must leave them as they are.

use super::code::File;
use super::{Case, outcome};
use crate::text;
use crate::toolchain::TestRun;
use crate::work::{CheckResult, Verdict};

pub fn check(case: &Case, files: &[File], run: &TestRun) -> CheckResult {
    let baseline = &case.baseline.run;
    let mut changes = Vec::new();
    for (id, test) in &run.tests {
        match baseline.tests.get(id) {
            None => changes.push(format!("{id} is a new test")),
            Some(old) if old.fixtures != test.fixtures => changes.push(format!("{id} has other fixtures")),
            Some(_) => {}
        }
    }
    changes.extend(
        baseline.tests.keys().filter(|id| !run.tests.contains_key(*id)).map(|id| format!("{id} is gone")),
    );
    changes.extend(files.iter().filter_map(|file| edited_test(case, file)));
    outcome(
        "frozen-tests",
        Verdict::Reject,
        changes,
        "the tests, their assertions and their fixtures are the same",
    )
}

fn edited_test(case: &Case, File { revision, difference }: &File) -> Option<String> {
    let (path, syntax) = (revision.path, case.workspace.toolchain.syntax()?);
    if syntax.embedded_tests(revision.before) != syntax.embedded_tests(revision.after) {
        return Some(format!("{path} has other examples in its documentation"));
    }
    if !case.is_test(path) {
        return None;
    }
    // A test that no longer calls the code still catches every mutant of itself.
    let dropped = Some(&difference.dropped_names).filter(|names| !names.is_empty());
    let dropped = dropped.map(|names| format!("{path} no longer uses {} there", text::list(names, 3)));
    difference.changed_assertion.map(|line| format!("{path}:{line} changes what is asserted")).or(dropped)
}
