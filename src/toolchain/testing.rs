//! What can be asked of a test runner, and what it answers.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Coverage, TestNames};
use crate::base::process::Cap;

#[derive(Debug, Clone, Default)]
pub struct TestRequest {
    /// Test ids, or paths of whole files, run in this order. `None` is the whole suite.
    pub only: Option<Vec<String>>,
    pub coverage: bool,
    /// Tests that fail when they are traced. They run, and cover nothing.
    pub untraced: Vec<String>,
    /// Test ids and files that do not run, whatever `only` says. The workspace fills it in.
    pub left_out: Vec<String>,
    /// Lets the tests run that the baseline set aside.
    pub with_set_aside: bool,
    pub stop_at_first_failure: bool,
    /// The default is the repository's `timeout_minutes`.
    pub timeout: Option<Duration>,
    /// Without the repository's variables, and with loopback only.
    pub isolated: bool,
    /// With half the usual memory, disk and processes.
    pub halve_caps: bool,
    pub env: Vec<(String, String)>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct TestRun {
    pub ending: RunEnding,
    /// By id: `path::name`, with the path from the repository's top. A file that did not load is a failed `path`.
    pub tests: BTreeMap<String, TestResult>,
    pub coverage: Option<Coverage>,
    pub test_files: TestFiles,
    /// The names of the modules that were loaded when the run ended.
    pub loaded: BTreeSet<String>,
    /// The modules that any of its processes loaded from an installed package. Only a traced run knows.
    pub loaded_from_packages: Option<BTreeSet<String>>,
    /// The deprecation warnings that name the repository's own code: a path, a line and the message.
    pub deprecations: BTreeSet<(String, u32, String)>,
    /// Tracked files that the run changed.
    pub dirtied: BTreeSet<String>,
    /// Something failed for want of a package, so a broader install may help.
    pub lacks_package: bool,
    /// Something failed, and the output reads as if the sandbox had kept it from the network.
    pub lacks_network: bool,
    /// One result, a command's exit code, stands for the whole suite.
    pub is_opaque: bool,
    pub diagnosis: Option<Diagnosis>,
    pub elapsed: Duration,
    #[serde(skip)]
    pub log: String,
}

#[derive(Debug, Serialize)]
pub struct MutantBatch {
    pub mutants: Vec<MutantRequest>,
    pub stops_at_survivor: bool,
}

#[derive(Debug, Serialize)]
pub struct MutantRequest {
    pub path: String,
    /// The whole file, with the mutant in it.
    pub text: String,
    /// They run in this order, until one fails.
    pub tests: Vec<String>,
    /// A mutant whose tests take longer is caught.
    pub seconds: f32,
}

#[derive(Debug, Deserialize)]
pub struct MutantResult {
    /// A test that fails with the mutant and passes without it.
    pub caught_by: Option<String>,
}

/// The error that best explains a run that is not green.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Diagnosis {
    pub error: String,
    /// The one step that would mend it, if the error is of a known kind.
    pub hint: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum RunEnding {
    /// The runner came to its end, and the tests' results tell the whole story.
    #[default]
    Finished,
    TimedOut,
    OverCap(Cap),
    /// It stopped early, so it proves nothing. The text names the collected tests that did not run.
    Incomplete(String),
    /// It could not start, or failed for a reason that no test shows.
    Broken(String),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TestResult {
    pub status: TestStatus,
    pub seconds: f32,
    /// `None` if the runner does not tell.
    pub fixtures: Option<Vec<String>>,
    /// The last line of a failure, such as `KeyError: 'tsv'`.
    pub message: Option<String>,
}

/// Ordered from best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TestStatus {
    Passed,
    /// Also a test that is marked as expected to fail, whichever way it went.
    Skipped,
    Failed,
}

/// Test code, by what the runner collected: tests, their settings and their helpers.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct TestFiles {
    pub files: BTreeSet<String>,
    /// Each ends in a slash.
    pub folders: BTreeSet<String>,
}

impl TestFiles {
    pub fn contains(&self, path: &str) -> bool {
        self.files.contains(path) || self.folders.iter().any(|folder| path.starts_with(folder))
    }
}

impl TestRun {
    /// With no result yet. No runner says which of the files are tests, so their names decide.
    pub fn opaque(names: &TestNames, files: &BTreeSet<String>) -> Self {
        let files = files.iter().filter(|path| names.matches(path)).cloned().collect();
        Self { test_files: TestFiles { files, ..TestFiles::default() }, is_opaque: true, ..Self::default() }
    }

    pub fn with_status(&self, status: TestStatus) -> impl Iterator<Item = &str> {
        self.tests.iter().filter(move |(_, result)| result.status == status).map(|(id, _)| id.as_str())
    }

    pub fn passed(&self) -> impl Iterator<Item = &str> {
        self.with_status(TestStatus::Passed)
    }

    pub fn failed(&self) -> impl Iterator<Item = &str> {
        self.with_status(TestStatus::Failed)
    }

    /// Also true of a run with no tests.
    pub fn is_green(&self) -> bool {
        self.ending == RunEnding::Finished && self.failed().next().is_none()
    }
}
