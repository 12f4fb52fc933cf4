//! A fix is judged by the tests, so it must leave them as they are.

use crate::base::text;
use crate::pipeline::gate::code::File;
use crate::pipeline::gate::{Case, could_not_run, outcome};
use crate::toolchain::TestRun;
use crate::toolchain::syntax::Syntax;
use crate::work::{CheckResult, Verdict};

pub const NAME: &str = "frozen-tests";

pub fn check(case: &Case, files: &[File], run: &TestRun) -> CheckResult {
    let Some(syntax) = case.workspace.toolchain.syntax() else {
        return could_not_run(NAME, "greenkeep cannot analyse this project's language");
    };
    let baseline = &case.baseline.run;
    let mut changes = Vec::new();
    for (id, test) in &run.tests {
        let Some(old) = baseline.tests.get(id) else {
            changes.push(format!("{id} is a new test"));
            continue;
        };
        if old.fixtures.is_none() || test.fixtures.is_none() {
            return could_not_run(NAME, &format!("the fixtures of {id} were not recorded"));
        }
        if old.fixtures != test.fixtures {
            changes.push(format!("{id} has other fixtures"));
        }
    }
    changes.extend(
        baseline.tests.keys().filter(|id| !run.tests.contains_key(*id)).map(|id| format!("{id} is gone")),
    );
    changes.extend(files.iter().filter_map(|file| edited_test(case, syntax, file)));
    outcome(NAME, Verdict::Reject, changes, "the tests, their assertions and their fixtures are the same")
}

fn edited_test(case: &Case, syntax: &dyn Syntax, File { revision, difference }: &File) -> Option<String> {
    let path = revision.path;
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
