//! The error that best explains a run that is not green, and the step that would mend it.

use std::collections::BTreeMap;

use crate::base::text;
use crate::toolchain::{Diagnosis, RunEnding, TestRun};

/// Words of an error, and what to do about it. The first that fits is taken.
const HINTS: &[(&[&str], &str)] = &[
    (
        &["Unexpected .only", "`.only` forbidden"],
        "remove the `.only`, which keeps the other tests from running",
    ),
    (
        &["obsolete", "Obsolete snapshots"],
        "remove the obsolete snapshots with the runner's `-u`, and commit that",
    ),
    (
        &["was not written", "Snapshot `", "toMatchSnapshot", "ERR_INVALID_STATE"],
        "bring the snapshots up to date and commit them; greenkeep never writes one",
    ),
    (
        &["bad option", "ERR_UNKNOWN_FILE_EXTENSION", "ERR_UNKNOWN_BUILTIN_MODULE", "ERR_REQUIRE_ESM"],
        "the tests may need another version of Node; put that one first on greenkeep's PATH",
    ),
    (
        &["Could not locate the bindings file", "did not initialize yet", "failed to install correctly"],
        "a package needs its install script, which greenkeep does not run; run it with `setup`",
    ),
    (
        &[
            "Cannot find module",
            "Cannot find package",
            "Failed to resolve",
            "Failed to load url",
            ": not found",
        ],
        "declare the missing package in package.json, or make the missing file with `setup`",
    ),
    (&["ECONNREFUSED"], "the tests need a server; move those that do out of the `test` script"),
    (&["outside any test"], "await the promise, or catch the error, in the test that starts it"),
    (&["process.exit", "the process ended before"], "keep the tests from calling `process.exit`"),
    (&["error TS", "TSError"], "fix the type error"),
];

pub fn diagnose(run: &TestRun) -> Diagnosis {
    let mut counts = BTreeMap::<&str, usize>::new();
    run.tests
        .values()
        .flat_map(|test| &test.message)
        .for_each(|message| *counts.entry(message).or_default() += 1);
    let commonest = counts.into_iter().max_by_key(|(_, count)| *count).map(|(message, _)| message);
    let (error, general_hint) = match &run.ending {
        RunEnding::Finished => (commonest.unwrap_or_default(), "fix them, or skip them"),
        RunEnding::Incomplete(why) | RunEnding::Broken(why) => {
            (why.as_str(), "make the `test` script pass in a fresh clone")
        }
        RunEnding::TimedOut | RunEnding::OverCap(_) => {
            ("", "close the timers and servers that the tests leave open, or raise `timeout_minutes`")
        }
    };
    let known = HINTS.iter().find(|(words, _)| words.iter().any(|word| error.contains(word)));
    let is_the_sandbox = ["EACCES", "EPERM"].iter().any(|code| error.contains(code));
    let hint = match known {
        Some((_, hint)) => Some(*hint),
        None if is_the_sandbox => Some("if the sandbox stopped them, add to `read_paths` or `write_paths`"),
        // What is said of a missing network is the same for every language.
        None if ["ENOTFOUND", "EAI_AGAIN", "ENETUNREACH"].iter().any(|code| run.log.contains(code)) => None,
        None => Some(general_hint),
    };
    Diagnosis { error: text::one_line(error, 600), hint: hint.map(str::to_owned) }
}
