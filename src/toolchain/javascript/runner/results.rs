//! Reads what the harness recorded of one start of a runner. An exit code alone proves nothing.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::base::process::{Output, Status};
use crate::base::{mask, text};
use crate::toolchain::{RunEnding, TestResult, TestRun};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Record {
    /// Tests that the runner set out to run.
    Collected(Vec<String>),
    Test(String, TestResult),
    /// One that belongs to no test, such as an unhandled rejection.
    Error(String),
    Finished,
}

/// A test that runs twice, as in two environments, has the worse of its results.
pub fn keep_worse(tests: &mut BTreeMap<String, TestResult>, id: String, result: TestResult) {
    if tests.get(&id).is_none_or(|twin| twin.status < result.status) {
        tests.insert(id, result);
    }
}

/// The ending of a command that was not left to end by itself.
pub fn stopped(name: &str, output: &Output) -> Option<RunEnding> {
    match output.status {
        Status::TimedOut => Some(RunEnding::TimedOut),
        Status::OverCap(cap) => Some(RunEnding::OverCap(cap)),
        Status::TooMuchOutput => Some(RunEnding::Broken(format!("{name} {}", output.complaint()))),
        Status::Exited(_) | Status::Killed => None,
    }
}

pub fn read(runner: &str, records: Vec<Record>, output: &Output, stops_at_failure: bool) -> TestRun {
    let mut run = TestRun { elapsed: output.elapsed, log: output.log(), ..TestRun::default() };
    let (mut collected, mut error, mut has_finished) = (Vec::new(), None, false);
    let clean = |message: String| text::one_line(&mask::apply(&message), 300);
    for record in records {
        match record {
            Record::Collected(ids) => collected.extend(ids),
            Record::Test(id, result) => {
                keep_worse(&mut run.tests, id, TestResult { message: result.message.map(clean), ..result });
            }
            Record::Error(message) => error = error.or(Some(clean(message))),
            Record::Finished => has_finished = true,
        }
    }
    let has_failure = run.failed().next().is_some();
    let has_result = |id: &&String| {
        run.tests.contains_key(*id) || id.split("::").next().is_some_and(|file| run.tests.contains_key(file))
    };
    let not_run = text::list(collected.iter().filter(|id| !has_result(id)), 3);
    let complaint = format!("{runner} {}", output.complaint());
    run.ending = if let Some(ending) = stopped(runner, output) {
        ending
    } else if has_failure && stops_at_failure {
        RunEnding::Finished
    } else if !not_run.is_empty() {
        RunEnding::Incomplete(format!("{not_run} did not run, because {complaint}"))
    } else if !has_finished && output.success() {
        RunEnding::Incomplete(format!("the process ended before {runner} had finished"))
    } else if let Some(error) = error.filter(|_| !has_failure && !output.success()) {
        RunEnding::Broken(format!("an error outside any test: {error}"))
    } else if has_finished && (output.success() || has_failure) {
        RunEnding::Finished
    } else {
        RunEnding::Broken(complaint)
    };
    run
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_run_is_finished_only_if_its_records_and_its_exit_code_agree() {
        let test = |status| format!(r#"{{"test":["f::a",{{"status":"{status}","seconds":0}}]}}"#);
        let (passed, failed) = (test("passed"), test("failed"));
        let (two, end, error) = (r#"{"collected":["f::a","f::b"]}"#, r#""finished""#, r#"{"error":"late"}"#);
        let cases: [(&[&str], i32, &str); 7] = [
            (&[&passed, end], 0, "Finished"),
            (&[&failed, &passed, end], 1, "Finished"),
            (&[&passed], 0, "Incomplete(\"the process ended before"),
            (&[two, &passed, end], 0, "Incomplete(\"f::b did not run"),
            (&[&passed, error, end], 1, "Broken(\"an error outside any test: late"),
            (&[&passed, end], 1, "Broken(\"jest exited with 1"),
            (&[], 127, "Broken(\"jest exited with 127"),
        ];
        for (lines, code, ending) in cases {
            let records = lines.iter().map(|line| serde_json::from_str(line).unwrap()).collect();
            let output = Output {
                status: Status::Exited(code),
                stdout: vec![],
                stderr: vec![],
                elapsed: Duration::ZERO,
            };
            let run = read("jest", records, &output, false);
            assert!(format!("{:?}", run.ending).starts_with(ending), "{lines:?}: {:?}", run.ending);
            assert_eq!(run.is_green(), code == 0 && ending == "Finished");
        }
    }
}
