use anyhow::Result;

use crate::base::process::Output;
use crate::work::{Diagnostic, Worth};

pub trait Linter {
    /// Whether a scan of the whole repository takes in this file.
    fn covers(&self, path: &str) -> bool;
    /// Whether this source file is a tool's settings or a test's snapshot. Those judge a fix, so none may change them.
    fn is_frozen(&self, _path: &str) -> bool {
        false
    }
    /// The name and version, for a commit message.
    fn name(&self) -> Result<String>;
    /// Lints the work tree as it is now: these paths, or with none given, all of it.
    fn scan(&self, paths: &[&str]) -> Result<Vec<Diagnostic>>;
    /// For each complaint about one file, whether the code would raise an error if it ran.
    fn likely_crashes(&self, source: &str, diagnostics: &[Diagnostic]) -> Vec<bool>;
    /// What a fix for this rule gains, whatever the code around it.
    fn worth(&self, rule: &str) -> Worth;
    /// Whether a fix for this rule means restructuring code.
    fn is_hard(&self, rule: &str) -> bool;
    /// The rule's documentation, for a prompt.
    fn explain(&self, rule: &str) -> Result<String>;
    /// `text` as the repository's formatter would have it at `path`.
    fn format(&self, path: &str, text: &str) -> Result<String>;
}

/// A linter that only passes or fails as a whole.
pub trait LintCommand {
    fn command_line(&self) -> &str;
    /// Runs it in the installed environment, on the work tree as it is now.
    fn run(&self) -> Result<Output>;
}

/// A project's builds and type checkers, which see what its tests do not.
pub trait StaticChecks {
    /// Runs them all in the installed environment, on the work tree as it is now. The commands are always the same.
    fn run_all(&self) -> Result<Vec<StaticResult>>;
}

pub struct StaticResult {
    pub command_line: String,
    pub output: Output,
    /// Each with its file but not its line, so that it reads the same after an edit elsewhere.
    pub type_errors: Vec<String>,
}
