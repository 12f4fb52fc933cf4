//! Reads what the pytest plugin wrote.

use std::collections::BTreeSet;
use std::path::Path;

use serde::Deserialize;

use crate::base::process::{Output, Status};
use crate::base::{mask, text};
use crate::toolchain::folder::folders_above;
use crate::toolchain::{RunEnding, TestFiles, TestRequest, TestResult, TestRun};

pub const TEST_FOLDERS: &[&str] = &["test", "tests", "testing"];
const MOST_DEPRECATIONS: usize = 500;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Record {
    Test(String, TestResult),
    TestFiles(BTreeSet<String>),
    Collected(Vec<String>),
    Deprecation(String, u32, String),
    Interrupted(String),
    Finished(BTreeSet<String>),
}

/// How far pytest says that it got. Its exit code does not tell.
#[derive(Default)]
struct Progress {
    /// The tests that it set out to run, in order.
    collected: Option<Vec<String>>,
    /// What ended the session, such as `pytest.exit`.
    interruption: Option<String>,
    finished: bool,
}

pub fn read(folder: &Path, request: &TestRequest, output: &Output, tracked: &BTreeSet<String>) -> TestRun {
    let mut run = TestRun { elapsed: output.elapsed, log: output.log(), ..TestRun::default() };
    let file = Some(folder.join("results.jsonl")).filter(|file| file.is_file() && !file.is_symlink());
    let records = file.and_then(|file| fs_err::read_to_string(file).ok()).unwrap_or_default();
    let mut progress = Progress::default();
    // The last line of a run that was killed may be cut short.
    for record in records.lines().map_while(|line| serde_json::from_str(line).ok()) {
        match record {
            Record::Test(id, mut result) => {
                result.message = result.message.map(|message| text::one_line(&mask::apply(&message), 300));
                if run.tests.get(&id).is_none_or(|twin| twin.status < result.status) {
                    run.tests.insert(id, result);
                }
            }
            Record::TestFiles(collected) => run.test_files = test_files(collected, tracked),
            Record::Collected(tests) => progress.collected = Some(tests),
            Record::Deprecation(path, line, message) => {
                if tracked.contains(&path) && run.deprecations.len() < MOST_DEPRECATIONS {
                    run.deprecations.insert((path, line, text::one_line(&mask::apply(&message), 200)));
                }
            }
            Record::Interrupted(cause) => progress.interruption = Some(cause),
            Record::Finished(loaded) => {
                progress.finished = true;
                run.loaded = loaded;
            }
        }
    }
    run.ending = ending(&run, &progress, request, output);
    let wants = [
        "ModuleNotFoundError",
        "unrecognized arguments",
        "' not found",
        "Unknown config option",
        "required plugins",
    ];
    run.lacks_package = !run.is_green() && wants.iter().any(|words| run.log.contains(words));
    run
}

fn ending(run: &TestRun, progress: &Progress, request: &TestRequest, output: &Output) -> RunEnding {
    const NO_TESTS: i32 = 5;
    let broken = || RunEnding::Broken(format!("pytest {}", output.complaint()));
    match output.status {
        Status::TimedOut => return RunEnding::TimedOut,
        Status::OverCap(cap) => return RunEnding::OverCap(cap),
        Status::Exited(_) | Status::Killed => {}
        _ => return broken(),
    }
    let failure = run.failed().next();
    let claims_success = matches!(output.status, Status::Exited(0 | NO_TESTS));
    let reports_failure = failure.is_some() && matches!(output.status, Status::Exited(1 | 2));
    if progress.finished && reports_failure && request.stop_at_first_failure {
        return RunEnding::Finished;
    }

    let cause = match (&progress.interruption, failure) {
        (Some(cause), _) => format!("pytest was stopped by {}", text::one_line(&mask::apply(cause), 200)),
        (None, Some(test)) if progress.finished => format!("pytest stopped after {test} failed"),
        (None, _) => format!("pytest {}", output.complaint()),
    };
    let collected = progress.collected.iter().flatten();
    let not_run = text::list(collected.filter(|id| !run.tests.contains_key(*id)), 3);
    if !not_run.is_empty() {
        return RunEnding::Incomplete(format!("{not_run} did not run, because {cause}"));
    }
    let is_whole = progress.finished && progress.collected.is_some() && progress.interruption.is_none();
    if claims_success && !is_whole {
        RunEnding::Incomplete(cause)
    } else if claims_success || progress.finished && reports_failure {
        RunEnding::Finished
    } else {
        broken()
    }
}

/// `pkg/test_cases.py` or `pkg/testing/` may be shipped code, so a name alone does not decide.
fn test_files(mut files: BTreeSet<String>, tracked: &BTreeSet<String>) -> TestFiles {
    let is_named = |folder: &&str| folder.rsplit('/').nth(1).is_some_and(|name| TEST_FOLDERS.contains(&name));
    let around_tests = files.iter().flat_map(|path| folders_above(path)).filter(is_named);
    let folders = around_tests.chain(["test/", "tests/"]).map(str::to_owned).collect();
    files.extend(tracked.iter().filter(|path| path.rsplit('/').next() == Some("conftest.py")).cloned());
    TestFiles { files, folders }
}
