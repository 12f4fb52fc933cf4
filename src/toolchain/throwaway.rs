//! Throwaway tests: a changed function run beside its old version on generated inputs, apart from its program.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::syntax::{Revision, Sources};

pub trait ThrowawayTests {
    /// A test for each function that has a change which needs mutants, or one of the `rewritten` lines of the old
    /// text. Fails with the reason why some of that code cannot have one.
    fn plan(
        &self,
        file: &Revision,
        sources: &Sources,
        rewritten: &BTreeSet<u32>,
    ) -> Result<Vec<ThrowawayTest>, String>;

    /// By line, the parameters of the function that holds it, if by its file alone it could have such a test.
    fn parameters_at(&self, path: &str, source: &str, lines: &[u32]) -> BTreeMap<u32, Vec<Parameter>>;

    /// Runs isolated, and loads nothing of the repository.
    fn run(&self, test: &ThrowawayTest) -> Result<ThrowawayResult>;
}

#[derive(Debug, Serialize)]
pub struct ThrowawayTest {
    /// The function's name.
    pub name: String,
    pub parameters: Vec<Parameter>,
    pub old: Version,
    pub new: Version,
}

/// What the source says of the values that a parameter takes.
#[derive(Debug, Serialize)]
pub struct Parameter {
    pub name: String,
    /// Its declared type, or else the types that calls pass, as source text.
    pub types: Vec<String>,
    /// Its default and the literals that calls pass, as source text.
    pub examples: Vec<String>,
    pub is_optional: bool,
}

#[derive(Debug, Serialize)]
pub struct Version {
    /// Source that defines what the function needs.
    pub preamble: String,
    /// The function, with a probe on each piece of changed code.
    pub probed: String,
    /// Each probe's id, and the code that it stands for in words.
    pub points: Vec<(u64, String)>,
    /// The function's source with one fault in it, and that fault in words.
    pub mutants: Vec<(String, String)>,
}

#[derive(Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ThrowawayResult {
    /// The inputs reach all the changed code, find both versions alike, and catch every mutant.
    Alike { inputs: usize, mutants: usize },
    /// The call on which the versions differ, and how.
    Differs(String),
    /// Changed code that no input reaches.
    Unreached(String),
    /// A mutant that no input catches.
    Survivor(String),
    /// Why the comparison did not come to an end.
    Failed(String),
}

impl ThrowawayTest {
    pub fn mutant_count(&self) -> usize {
        self.old.mutants.len() + self.new.mutants.len()
    }
}
