//! Tests that a model wrote never get the repository's variables or the network. Old tests that need
//! those get them in a run from which the model's are absent.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::base::text;
use crate::pipeline::gate::{Case, could_not_run, passed};
use crate::toolchain::{RunEnding, TestRequest, TestRun};
use crate::work::{Change, CheckResult};

const NAME: &str = "isolation";

/// Runs tests on a clean tree. There is a check only if some of them had to run apart.
pub fn test(
    case: &Case,
    tree: Option<&Change>,
    request: &TestRequest,
) -> Result<(TestRun, Option<CheckResult>)> {
    let run_without = |paths: &[&str], request: &TestRequest| {
        let checkout = case.workspace.checkout();
        checkout.switch_to(tree)?;
        paths.iter().try_for_each(|path| checkout.put_back(path))?;
        case.workspace.test(request)
    };
    let generated = case.generated_tests();
    if tree.is_none() || request.isolated || generated.is_empty() {
        return Ok((run_without(&[], request)?, None));
    }
    let open = TestRequest { stop_at_first_failure: false, ..request.clone() };
    let isolated = TestRequest { isolated: true, ..open.clone() };
    let mut run = run_without(&[], &isolated)?;
    let lost = lost(&case.baseline.run, &run, request);
    if lost.is_empty() && run.ending == RunEnding::Finished {
        return Ok((run, None));
    }
    // What is lost only with the new tests there, they broke. A run without them must not excuse that.
    let control = run_without(&generated, &isolated)?;
    if run.ending != RunEnding::Finished {
        return Ok(match control.ending {
            RunEnding::Finished => (run, None),
            _ => (run_without(&generated, &open)?, Some(unproven("the suite"))),
        });
    }
    if !lost.iter().any(|id| agree(&run, &control, id)) {
        return Ok((run, None));
    }
    let needy = overrule(&mut run, &control, run_without(&generated, &open)?);
    let is_shared = |id: &&String| run.is_opaque || generated.contains(&file_of(id));
    let check = match needy.iter().find(is_shared) {
        Some(id) => unproven(file_of(id)),
        None => {
            let needy = text::list(needy.iter().filter(|id| run.tests.contains_key(*id)), 3);
            passed(NAME, format!("only existing tests got your variables and the network: {needy}"))
        }
    };
    Ok((run, Some(check)))
}

fn unproven(what: &str) -> CheckResult {
    let why = format!(
        "{what} needs the repository's variables or the network, which greenkeep never gives to a test that a model wrote"
    );
    could_not_run(NAME, &why)
}

/// The old tests that were asked for, and went worse than in the baseline.
fn lost<'a>(baseline: &'a TestRun, run: &TestRun, request: &TestRequest) -> Vec<&'a str> {
    let only: Option<BTreeSet<&str>> =
        request.only.as_ref().map(|only| only.iter().map(String::as_str).collect());
    let is_asked =
        |id: &str| only.as_ref().is_none_or(|asked| asked.contains(id) || asked.contains(file_of(id)));
    let tests = baseline.tests.iter().filter(|(id, _)| is_asked(id));
    let worse = tests.filter(|(id, old)| run.tests.get(*id).is_none_or(|new| new.status > old.status));
    worse.map(|(id, _)| id.as_str()).collect()
}

/// Wherever the new tests made no difference, takes the result of the `open` run. Returns what that changed.
fn overrule(run: &mut TestRun, control: &TestRun, mut open: TestRun) -> BTreeSet<String> {
    let ids = run.tests.keys().chain(open.tests.keys());
    let ids: BTreeSet<String> = ids.filter(|id| agree(run, control, id)).cloned().collect();
    let changed = ids.iter().filter(|id| !agree(run, &open, id)).cloned().collect();
    for id in ids {
        run.tests.remove(&id);
        run.tests.extend(open.tests.remove_entry(&id));
    }
    run.dirtied.extend(open.dirtied);
    run.ending = open.ending;
    changed
}

fn agree(one: &TestRun, other: &TestRun, id: &str) -> bool {
    one.tests.get(id).map(|test| test.status) == other.tests.get(id).map(|test| test.status)
}

fn file_of(id: &str) -> &str {
    id.split("::").next().unwrap_or(id)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::toolchain::TestResult;
    use crate::toolchain::TestStatus::{Failed, Passed, Skipped};

    #[test]
    fn the_open_run_speaks_only_where_the_new_tests_made_no_difference() {
        let [passed, failed, skipped] = [Passed, Failed, Skipped].map(Some);
        // Isolated with the new tests, isolated without, open without, and what counts.
        for (id, statuses @ [.., counts]) in [
            ("new", [passed, None, None, passed]),
            ("new and failing", [failed, None, None, failed]),
            ("needy", [failed, failed, passed, passed]),
            ("needy and broken by the fix", [skipped, skipped, failed, failed]),
            ("a needy file", [failed, failed, None, None]),
            ("in a needy file", [None, None, passed, passed]),
            ("broken by a new test", [failed, passed, passed, failed]),
            ("deleted", [None, passed, passed, None]),
        ] {
            let [mut run, control, open, _] = statuses.map(|status| {
                let result = |status| TestResult { status, seconds: 0.0, fixtures: None, message: None };
                let tests = status.into_iter().map(|status| (id.to_owned(), result(status))).collect();
                TestRun { tests, ..TestRun::default() }
            });
            overrule(&mut run, &control, open);
            assert_eq!(run.tests.get(id).map(|test| test.status), counts, "{id}");
        }
    }
}
