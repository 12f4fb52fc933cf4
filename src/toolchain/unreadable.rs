//! The toolchain of a project whose manifest is faulty. Its install fails with that fault, and it has no other part.

use std::collections::BTreeSet;
use std::rc::Rc;

use anyhow::Result;

use super::syntax::{ImportEffects, ImportTrial};
use super::{Environment, InstallScope, Installed, Stack, TestRun, Toolchain, Workaround, python};
use crate::base::failure::{Failure, problem};
use crate::base::process::Cmd;
use crate::config::CommandSettings;

pub const STACK: &str = "A faulty manifest";

struct Unreadable {
    message: String,
    hint: String,
}

pub fn toolchain(error: &anyhow::Error) -> Toolchain {
    let hint = error.hint().unwrap_or("correct the file and commit it").to_owned();
    Toolchain {
        stack: Stack { name: STACK, commands: CommandSettings::default(), is_built_in: true },
        test_names: &python::TEST_NAMES,
        environment: Rc::new(Unreadable { message: format!("{error:#}"), hint }),
        tests: None,
        linters: Vec::new(),
        lint_command: None,
        static_checks: None,
        language: None,
        locks: Default::default(),
        registry: None,
        test_kit: None,
        packaging: None,
    }
}

impl Toolchain {
    /// Then the parts that it lacks say nothing about the project.
    pub fn is_unreadable(&self) -> bool {
        self.stack.name == STACK
    }
}

impl Unreadable {
    fn fail<T>(&self) -> Result<T> {
        Err(problem(&self.message, &self.hint))
    }
}

impl Environment for Unreadable {
    fn stamp(&self) -> Result<String> {
        self.fail()
    }

    fn install(&self, _: InstallScope) -> Result<Installed> {
        self.fail()
    }

    fn propose_workarounds(&self, _: Option<&TestRun>) -> Result<Vec<Vec<Workaround>>> {
        self.fail()
    }

    fn set_workarounds(&self, _: &[Workaround]) -> Result<()> {
        self.fail()
    }

    fn upstream(&self, _: &Installed) -> Result<String> {
        self.fail()
    }

    fn equip(&self, _: Cmd) -> Result<Cmd> {
        self.fail()
    }

    fn modules(&self, _package: &str) -> Result<BTreeSet<String>> {
        self.fail()
    }

    fn has_module(&self, _module: &str) -> Option<bool> {
        None
    }

    fn try_import(&self, _: &ImportTrial) -> Result<ImportEffects> {
        self.fail()
    }
}
