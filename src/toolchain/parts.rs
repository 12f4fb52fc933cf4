//! The parts that a project is made of. One that it lacks is `None` or an empty list, and never passes a check.

use std::collections::BTreeSet;
use std::rc::Rc;

use anyhow::{Context, Result};

use super::packages::{LockFiles, Registry};
use super::packaging::Packaging;
use super::syntax::{ImportEffects, ImportTrial, Revision, Syntax};
use super::test_kit::TestKit;
use super::throwaway::ThrowawayTests;
use super::{
    Compiled, InstallScope, Installed, LintCommand, Linter, MutantBatch, MutantResult, Stack, StaticChecks,
    TestNames, TestRequest, TestRun, Workaround,
};
use crate::base::process::Cmd;

/// One project's tools.
pub struct Toolchain {
    pub stack: Stack,
    pub test_names: &'static TestNames,
    pub environment: Rc<dyn Environment>,
    pub tests: Option<Rc<dyn TestRunner>>,
    /// No two of them cover the same file.
    pub linters: Vec<Rc<dyn Linter>>,
    pub lint_command: Option<Box<dyn LintCommand>>,
    /// `None` if the project has no type checker and no build.
    pub static_checks: Option<Rc<dyn StaticChecks>>,
    /// With none, the checks that read source code cannot run.
    pub language: Option<Rc<dyn Language>>,
    /// With none, nothing is bumped.
    pub locks: LockFiles,
    pub registry: Option<Rc<dyn Registry>>,
    pub test_kit: Option<Rc<dyn TestKit>>,
    pub packaging: Option<Rc<dyn Packaging>>,
}

/// Where a project's packages are installed.
pub trait Environment {
    /// Names the interpreter, the tools and the settings on which a test's result depends.
    fn stamp(&self) -> Result<String>;
    /// Makes the environment match the work tree as it is now. It returns at once if it already does.
    fn install(&self, scope: InstallScope) -> Result<Installed>;
    /// What might get the last install or its `run` further, best first. With no run, the install failed.
    fn propose_workarounds(&self, run: Option<&TestRun>) -> Result<Vec<Vec<Workaround>>>;
    /// From now on, installs and tests use exactly these.
    fn set_workarounds(&self, workarounds: &[Workaround]) -> Result<()>;
    /// Names what the index now offers for an environment that no lock pins, without installing it.
    fn upstream(&self, installed: &Installed) -> Result<String>;
    /// Gives a command in the sandbox the programs of the installed environment.
    fn equip(&self, command: Cmd) -> Result<Cmd>;
    /// The modules that an installed package provides.
    fn modules(&self, package: &str) -> Result<BTreeSet<String>>;
    /// Whether an installed package has a part of this dotted name. `None` if the package cannot be found.
    fn has_module(&self, module: &str) -> Option<bool>;
    /// Loads a module of an installed package by itself, in the sandbox, and tells what that changes.
    fn try_import(&self, trial: &ImportTrial) -> Result<ImportEffects>;
}

pub trait TestRunner {
    /// Runs tests in the installed environment, on the work tree as it is now.
    fn run(&self, request: &TestRequest) -> Result<TestRun>;
    /// Tries mutants of the work tree with one start of the runner, if it can. `request` names all their tests.
    /// A mutant that gets `None`, or lies past the end of the answer, needs a run of its own.
    fn try_mutants(&self, _request: &TestRequest, _batch: &MutantBatch) -> Result<Vec<Option<MutantResult>>> {
        Ok(Vec::new())
    }
    /// Whether a file can change what the test command does, with no way to see that from its result.
    fn is_defined_by(&self, path: &str) -> bool;
}

pub trait Language {
    fn syntax(&self) -> &dyn Syntax;
    /// Each source, a path and a text, as the language's own parser prints it again. `None` for one that it cannot read.
    fn reprint(&self, sources: &[(&str, &str)]) -> Result<Vec<Option<String>>>;
    /// For each source text, whether the language accepts it. None of them is run.
    fn compiles(&self, sources: &[String]) -> Result<Vec<bool>>;
    /// Compiles both texts of each file for the oldest version that the project supports, and compares their names.
    fn compile_change(&self, files: &[Revision]) -> Result<Compiled>;
    fn throwaway_tests(&self) -> Option<&dyn ThrowawayTests>;
    /// The lines of a source file that import the module, or something in it.
    fn lines_importing(&self, source: &str, module: &str) -> Vec<u32>;
}

impl Toolchain {
    /// Whether a file, which may not exist yet, is named or placed like a test.
    pub fn looks_like_test(&self, path: &str) -> bool {
        self.test_names.matches(path)
    }

    pub fn linter_for(&self, path: &str) -> Option<&dyn Linter> {
        self.linters.iter().map(Rc::as_ref).find(|linter| linter.covers(path))
    }

    pub fn syntax(&self) -> Option<&dyn Syntax> {
        self.language.as_deref().map(Language::syntax)
    }

    pub fn compiles(&self, sources: &[String]) -> Result<Vec<bool>> {
        self.language.as_ref().context("greenkeep cannot analyse this project's language")?.compiles(sources)
    }

    pub fn test_kit(&self) -> Option<&dyn TestKit> {
        self.test_kit.as_deref()
    }

    pub fn packaging(&self) -> Option<&dyn Packaging> {
        self.packaging.as_deref()
    }
}
