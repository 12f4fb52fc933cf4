//! What it takes to turn a model's file of tests into one that is worth keeping.

use std::ops::RangeInclusive;

use anyhow::Result;
use serde::Deserialize;

use super::TestRun;
use crate::work::{OldTests, Placement};

pub type Variables = Vec<(String, String)>;

/// Runs a new test file that has this text, with these further variables.
pub type Runner<'a> = &'a dyn Fn(&str, Variables) -> Result<TestRun>;

pub trait TestKit {
    /// The tags that a fenced block in this language may have. A prompt asks for the first.
    fn block_tags(&self) -> &'static [&'static str];
    /// How to write the file, for a prompt.
    fn guidance(&self, placement: &Placement) -> String;
    /// The lines of a file that need what only greenkeep's runs provide, each with the reason.
    fn missing_dependency(&self, placement: &Placement, text: &str) -> Vec<(u32, String)>;
    /// Where new tests of a module, or of one function in it, belong. `None` if no test could load it.
    fn place(&self, module: &str, function: Option<&str>, suite: &TestRun) -> Result<Option<Placement>>;
    /// A file whose one test only loads the module.
    fn starter(&self, placement: &Placement, style: Style) -> String;

    /// The functions and methods of a source file, without those nested in them.
    fn functions(&self, source: &str) -> Vec<Function>;
    /// Those of them that seem to do no input or output.
    fn pure_functions(&self, module: &str, source: &str) -> Result<Vec<Function>>;
    /// What a writer of tests should have read: the shared fixtures, and the repository's modules that it imports.
    fn related_files(&self, module: &str, source: &str, placement: &Placement) -> Result<Vec<String>>;
    fn tests(&self, text: &str) -> Vec<WrittenTest>;
    /// The name of the [`WrittenTest`] that a test's id belongs to.
    fn name_in<'a>(&self, id: &'a str) -> &'a str;
    /// The file without these tests, and without the helpers that only they used.
    fn without(&self, text: &str, names: &[&str]) -> String;
    /// The text of an existing test file, with the tests of the file `new` added to it.
    fn join(&self, path: &str, old: &str, new: &str) -> Result<String>;
    /// Each way in which `joined` could make an old test do anything else, with its line.
    fn disturbances(&self, old: &OldTests, joined: &str) -> Vec<(u32, String)>;
    /// The same for a file of its own, whose top-level code may run before the suite's other tests do.
    fn disturbances_of_new_file(&self, placement: &Placement, file: &str) -> Vec<(u32, String)>;
    /// With the linter's safe fixes, and formatted.
    fn tidy(&self, path: &str, text: &str) -> Result<String>;

    /// Runs the file once, and replaces each wrong expected value with the one observed.
    fn record(&self, text: &str, run: Runner) -> Result<Recording>;
    /// Runs the file once, and tells where each failure came from.
    fn observe_failures(&self, text: &str, run: Runner) -> Result<(TestRun, Vec<Raised>)>;
    /// Unusual settings of the clock, the variables and the like. The first two differ most.
    fn other_surroundings(&self) -> Result<Vec<Variables>>;
    /// What differs between them, such as `time zone and clock`.
    fn what_varies(&self) -> &'static str;
    /// With these the runner finds code only where it would if a person started it.
    fn plain_start(&self) -> Variables;
}

#[derive(Debug, Clone, Copy)]
pub enum Style {
    Bare,
    /// With all that a strict linter could ask for.
    Thorough,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Function {
    pub name: String,
    pub lines: RangeInclusive<u32>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct WrittenTest {
    pub name: String,
    pub lines: RangeInclusive<u32>,
    /// Whether it checks anything that could turn out otherwise.
    pub asserts: bool,
}

pub struct Recording {
    pub text: String,
    pub corrections: Vec<Correction>,
    /// A test passes in it if a correction was all that it needed.
    pub run: TestRun,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Correction {
    /// Empty in a helper.
    pub test: String,
    pub guessed: String,
    pub observed: String,
}

/// The error with which a test failed.
#[derive(Debug, Clone, Deserialize)]
pub struct Raised {
    /// Its type, and then those that it derives from.
    pub types: Vec<String>,
    /// The last file of the repository that it passed through.
    pub origin: String,
    /// It was raised on purpose, as a failed assertion or a refusal of bad input does.
    pub is_deliberate: bool,
    pub is_assertion: bool,
}
