//! Python projects: uv installs them, pytest and coverage test them, and ruff lints them.

mod boost;
mod compile;
mod discovery;
mod environment;
mod forks;
mod idioms;
mod install;
mod install_inputs;
mod installer;
mod interpreter;
mod package_cache;
mod packages;
mod packaging;
mod poetry;
mod project;
mod pytest;
mod questions;
mod results;
mod ruff;
mod ruff_cache;
mod start;
mod statements;
mod syntax;
mod test_kit;
mod throwaway;
mod tools;
mod traces;
mod worth;

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::{Arc, LazyLock};

use anyhow::Result;

use super::packages::LockFiles;
use super::syntax::{ImportEffects, ImportTrial, Revision, Syntax};
use super::throwaway::ThrowawayTests;
use super::{
    Access, Compiled, Environment, InstallScope, Installed, Language, MutantBatch, MutantResult,
    ProjectContext, TestNames, TestRequest, TestRun, TestRunner, Toolchain, Workaround,
};
use crate::base::process::Cmd;
use crate::base::text;
pub use discovery::{Tree, is_its_file};
use install_inputs::InstallInputs;
use interpreter::Interpreter;
pub use packages::{audit_ahead, audit_pins, files_naming_indexes, may_hold_pins, pin_files};
use project::Project;
use ruff::Ruff;
use start::install_failure::InstallFailure;
pub use syntax::PythonSyntax;
pub use tools::survey;
use tools::{BIN, Tools};

pub const STACK: &str = "Python";

pub static TEST_NAMES: LazyLock<TestNames> =
    LazyLock::new(|| TestNames::anywhere(&["test_*.py", "*_test.py", "conftest.py"], results::TEST_FOLDERS));

pub struct Python {
    context: Rc<ProjectContext>,
    tools: Tools,
    /// As the base commit declares it.
    project: Project,
    ruff: Rc<Ruff>,
    declared_interpreter: OnceCell<Arc<Interpreter>>,
    last_reprint: RefCell<Option<questions::Reprint>>,
    workarounds: RefCell<Vec<Workaround>>,
    /// What stopped the last install, or made it leave something out.
    install_failure: RefCell<Option<InstallFailure>>,
    /// What is in the environment, and what it was installed from.
    installed: RefCell<Option<(InstallInputs, Installed)>>,
}

/// `None` if the folder holds no Python project.
pub fn toolchain(context: &Rc<ProjectContext>) -> Result<Option<Toolchain>> {
    let Some(python) = Python::detect(context)? else { return Ok(None) };
    let python = Rc::new(python);
    Ok(Some(Toolchain {
        stack: python.stack(),
        test_names: &TEST_NAMES,
        environment: python.clone(),
        tests: Some(python.clone()),
        linters: vec![python.ruff.clone()],
        lint_command: None,
        static_checks: None,
        language: Some(python.clone()),
        locks: LockFiles::new(packages::find_locks(&python)?),
        registry: Some(python.clone()),
        test_kit: Some(python.clone()),
        packaging: Some(python),
    }))
}

impl Python {
    fn detect(context: &Rc<ProjectContext>) -> Result<Option<Self>> {
        let Some(project) = Project::read(context)? else { return Ok(None) };
        let tools = Tools::new(context.paths.tools());
        let ruff = Rc::new(Ruff::new(context, &tools, &project)?);
        Ok(Some(Self {
            context: context.clone(),
            tools,
            project,
            ruff,
            declared_interpreter: OnceCell::new(),
            last_reprint: RefCell::default(),
            workarounds: RefCell::default(),
            install_failure: RefCell::default(),
            installed: RefCell::default(),
        }))
    }

    /// The one that the environment is made with.
    fn interpreter(&self) -> Result<Arc<Interpreter>> {
        for workaround in self.workarounds.borrow().iter() {
            if let Workaround::Python { version, .. } = workaround {
                return Interpreter::choose(&self.tools, std::slice::from_ref(version));
            }
        }
        self.declared_interpreter()
    }

    fn declared_interpreter(&self) -> Result<Arc<Interpreter>> {
        if let Some(found) = self.declared_interpreter.get() {
            return Ok(found.clone());
        }
        let found = Interpreter::choose(&self.tools, &self.project.python_requests)?;
        Ok(self.declared_interpreter.get_or_init(|| found).clone())
    }

    /// The project's committed files, from its folder.
    fn own_files(&self) -> Result<Vec<&str>> {
        Ok(self
            .context
            .checkout
            .files()?
            .iter()
            .filter_map(|path| self.context.folder.own_path(path))
            .collect())
    }

    fn stack(&self) -> super::Stack {
        let from = self.project.lock.as_deref().unwrap_or("what the project declares");
        let args = self.context.settings.pytest_args.iter().map(|arg| format!(" {arg}"));
        let commands = crate::config::CommandSettings {
            install: Some(format!("uv, from {from}")),
            test: Some(format!("pytest{}", args.collect::<String>())),
            lint: Some("ruff".to_owned()),
        };
        super::Stack { name: STACK, commands, is_built_in: true }
    }
}

impl Environment for Python {
    fn stamp(&self) -> Result<String> {
        let settings = &self.context.settings;
        let settings = format!("{:?}", (&settings.pytest_args, &settings.exclude_newer));
        let (uv, interpreter) = (self.tools.uv()?, self.declared_interpreter()?);
        Ok(text::short_hash([&uv.version, &interpreter.stamp(), &pytest::stamp(), &settings]))
    }

    fn install(&self, scope: InstallScope) -> Result<Installed> {
        self.ensure_installed(scope)
    }

    fn propose_workarounds(&self, run: Option<&TestRun>) -> Result<Vec<Vec<Workaround>>> {
        self.proposals(run)
    }

    fn set_workarounds(&self, workarounds: &[Workaround]) -> Result<()> {
        self.workarounds.replace(workarounds.to_vec());
        self.interpreter().map(drop)
    }

    fn upstream(&self, installed: &Installed) -> Result<String> {
        self.newest_releases(installed)
    }

    fn equip(&self, command: Cmd) -> Result<Cmd> {
        self.in_environment(command)
    }

    fn modules(&self, package: &str) -> Result<BTreeSet<String>> {
        packages::modules::of_installed(&self.site_packages()?, package)
    }

    fn has_module(&self, module: &str) -> Option<bool> {
        packages::modules::is_installed(&self.site_packages().ok()?, module)
    }

    fn try_import(&self, trial: &ImportTrial) -> Result<ImportEffects> {
        self.run_import_trial(trial)
    }
}

impl TestRunner for Python {
    fn run(&self, request: &TestRequest) -> Result<TestRun> {
        self.run_pytest(request)
    }

    fn try_mutants(&self, request: &TestRequest, batch: &MutantBatch) -> Result<Vec<Option<MutantResult>>> {
        self.try_mutants_in_forks(request, batch)
    }

    /// pytest reports each test, so a setting that drops one shows in the result.
    fn is_defined_by(&self, _path: &str) -> bool {
        false
    }
}

impl Language for Python {
    fn syntax(&self) -> &dyn Syntax {
        &PythonSyntax
    }

    fn reprint(&self, sources: &[(&str, &str)]) -> Result<Vec<Option<String>>> {
        self.reprint_sources(&Vec::from_iter(sources.iter().map(|(_, text)| *text)))
    }

    fn compile_change(&self, files: &[Revision]) -> Result<Compiled> {
        self.compile_on_oldest(files)
    }

    fn throwaway_tests(&self) -> Option<&dyn ThrowawayTests> {
        Some(self)
    }

    fn lines_importing(&self, source: &str, module: &str) -> Vec<u32> {
        syntax::lines_importing(source, module)
    }

    fn compiles(&self, sources: &[String]) -> Result<Vec<bool>> {
        let python = self.sandboxed(self.venv().join(BIN).join("python"), Access::Isolated)?;
        let asked =
            python.args(["-I", "-S", "-c", include_str!("compiles.py")]).stdin(serde_json::to_vec(sources)?);
        Ok(serde_json::from_slice(&asked.succeed()?.stdout)?)
    }
}
