//! Reads what the pytest plugin wrote.

use std::collections::BTreeSet;
use std::path::Path;

use serde::Deserialize;

use super::project::folders_above;
use crate::process::{Output, Status};
use crate::toolchain::{RunEnding, TestFiles, TestResult, TestRun};
use crate::{mask, text};

pub const TEST_FOLDERS: &[&str] = &["test", "tests", "testing"];

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Record {
    Test(String, TestResult),
    TestFiles(BTreeSet<String>),
    Finished(BTreeSet<String>),
}

pub fn read(folder: &Path, output: &Output, tracked: &BTreeSet<String>) -> TestRun {
    let mut run = TestRun { elapsed: output.elapsed, log: output.log(), ..TestRun::default() };
    let file = Some(folder.join("results.jsonl")).filter(|file| file.is_file() && !file.is_symlink());
    let records = file.and_then(|file| std::fs::read_to_string(file).ok()).unwrap_or_default();
    let mut finished = false;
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
            Record::Finished(loaded) => (finished, run.loaded) = (true, loaded),
        }
    }
    const NO_TESTS: i32 = 5;
    run.ending = match output.status {
        Status::TimedOut => RunEnding::TimedOut,
        Status::Exited(0 | NO_TESTS) if finished => RunEnding::Finished,
        Status::Exited(1 | 2) if finished && run.failed().next().is_some() => RunEnding::Finished,
        _ => RunEnding::Broken(format!("pytest {}", output.complaint())),
    };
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

/// `pkg/test_cases.py` or `pkg/testing/` may be shipped code, so a name alone does not decide.
fn test_files(mut files: BTreeSet<String>, tracked: &BTreeSet<String>) -> TestFiles {
    let is_named = |folder: &&str| folder.rsplit('/').nth(1).is_some_and(|name| TEST_FOLDERS.contains(&name));
    let around_tests = files.iter().flat_map(|path| folders_above(path)).filter(is_named);
    let folders = around_tests.chain(["test/", "tests/"]).map(str::to_owned).collect();
    files.extend(tracked.iter().filter(|path| path.rsplit('/').next() == Some("conftest.py")).cloned());
    TestFiles { files, folders }
}
