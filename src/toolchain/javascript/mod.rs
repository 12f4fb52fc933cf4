//! JavaScript and TypeScript projects, with the machine's Node and the project's own package manager.

mod discovery;
mod install;
mod install_failure;
mod language;
mod lint;
mod manager;
mod manifest;
mod node;
mod node_modules;
mod package_load;
mod packages;
mod project;
mod registries;
mod runner;
mod static_checks;
mod syntax;
mod test_kit;
mod tools;

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::LazyLock;

use anyhow::Result;

pub use packages::{audit_pins, may_hold_pins, pin_files};

use super::packages::LockFiles;
use super::syntax::{ImportEffects, ImportTrial};
use super::{
    Environment, InstallScope, Installed, Linter, ProjectContext, Stack, TestNames, TestRun, Toolchain,
    Workaround,
};
use crate::base::process::Cmd;
use crate::base::text;
use crate::config::CommandSettings;
pub use discovery::{candidates, is_its_file};
use install::LastInstall;
use install_failure::Cause;
use node::Node;
pub use node::survey;
use project::Project;
use registries::Registries;
use tools::Tools;

pub const STACK: &str = "JavaScript";

#[rustfmt::skip]
pub static TEST_NAMES: LazyLock<TestNames> = LazyLock::new(|| TestNames::anywhere(
    &["{test,tests,test-*,*.test,*.spec,*-test,*_test,*.test-d}.{js,mjs,cjs,jsx,ts,mts,cts,tsx}", "*.snap", "*.snapshot"],
    &["test", "tests", "spec", "specs", "e2e", "__tests__", "__mocks__", "__fixtures__", "__snapshots__"],
));

pub struct JavaScript {
    context: Rc<ProjectContext>,
    /// As the base commit declares it.
    project: Project,
    tools: Tools,
    registries: OnceCell<Registries>,
    workarounds: RefCell<Vec<Workaround>>,
    /// What stopped the last install.
    install_failure: Cell<Option<Cause>>,
    last_install: RefCell<Option<LastInstall>>,
}

/// `None` if the folder holds no project of npm, pnpm or Yarn, or if only a command can run its tests.
pub fn toolchain(context: &Rc<ProjectContext>) -> Result<Option<Toolchain>> {
    let Some(javascript) = JavaScript::detect(context)? else { return Ok(None) };
    if javascript.has_unknown_runner()? {
        return Ok(None);
    }
    let javascript = Rc::new(javascript);
    let linters: Vec<Rc<dyn Linter>> = vec![Rc::new(lint::Linters::new(&javascript)?)];
    Ok(Some(Toolchain {
        stack: javascript.stack(),
        test_names: &TEST_NAMES,
        environment: javascript.clone(),
        tests: Some(javascript.clone()),
        linters: linters.clone(),
        lint_command: None,
        static_checks: javascript.has_static_checks()?.then(|| javascript.clone() as _),
        language: Some(Rc::new(language::Parser::new(&javascript))),
        locks: LockFiles::new(packages::find_locks(&javascript)),
        registry: Some(javascript.clone()),
        test_kit: Some(Rc::new(test_kit::Kit { javascript: javascript.clone(), linters })),
        packaging: None,
    }))
}

impl JavaScript {
    fn detect(context: &Rc<ProjectContext>) -> Result<Option<Self>> {
        let Some(project) = Project::read(context)? else { return Ok(None) };
        Ok(Some(Self {
            context: context.clone(),
            project,
            tools: Tools::new(context.paths.tools()),
            registries: OnceCell::new(),
            workarounds: RefCell::default(),
            install_failure: Cell::default(),
            last_install: RefCell::default(),
        }))
    }

    /// The project's committed files, from its folder.
    fn own_files(&self) -> Result<Vec<&str>> {
        let files = self.context.checkout.files()?;
        Ok(files.iter().filter_map(|path| self.context.folder.own_path(path)).collect())
    }

    fn stack(&self) -> Stack {
        let from = self.project.lock.as_deref().unwrap_or("what the project declares");
        let commands = CommandSettings {
            install: Some(format!("{}, from {from}", self.project.manager.program())),
            test: self.test_commands(),
            lint: Some("the project's own ESLint, Biome or oxlint, or else greenkeep's oxlint".to_owned()),
        };
        Stack { name: STACK, commands, is_built_in: true }
    }
}

impl Environment for JavaScript {
    /// The tree decides the package manager's version, or else Node's does.
    fn stamp(&self) -> Result<String> {
        Ok(text::short_hash([Node::find()?.stamp()?, self.registries()?.stamp(), self.runner_stamp()]))
    }

    fn install(&self, _: InstallScope) -> Result<Installed> {
        self.ensure_installed()
    }

    fn propose_workarounds(&self, run: Option<&TestRun>) -> Result<Vec<Vec<Workaround>>> {
        Ok(self.proposals(run).into_iter().map(|workaround| vec![workaround]).collect())
    }

    fn set_workarounds(&self, workarounds: &[Workaround]) -> Result<()> {
        self.workarounds.replace(workarounds.to_vec());
        Ok(())
    }

    /// With no lock, a new release shows when the baseline is confirmed, before any change is judged.
    fn upstream(&self, _: &Installed) -> Result<String> {
        Ok(String::new())
    }

    fn equip(&self, command: Cmd) -> Result<Cmd> {
        self.in_environment(command)
    }

    fn modules(&self, package: &str) -> Result<BTreeSet<String>> {
        Ok(BTreeSet::from([package.to_owned()]))
    }

    fn has_module(&self, _module: &str) -> Option<bool> {
        None
    }

    fn try_import(&self, trial: &ImportTrial) -> Result<ImportEffects> {
        let effects = Vec::from_iter(self.effect_of_loading(&trial.import)?);
        Ok(ImportEffects { effects, ..ImportEffects::default() })
    }
}
