//! Any other stack: one command each to install, test and lint. Their exit codes are all that is known.

mod stacks;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use anyhow::{Result, bail};

use super::syntax::{ImportEffects, ImportTrial};
use super::timeouts::Timeouts;
use super::{
    Access, Diagnosis, Environment, InstallScope, Installed, LintCommand, ProjectContext, RunEnding, Stack,
    TestRequest, TestResult, TestRun, TestRunner, TestStatus, Toolchain, Workaround, setup,
};
use crate::base::failure::{Outage, problem};
use crate::base::process::{Cmd, Output, Pass, Status};
use crate::base::text;
use crate::config::CommandSettings;

pub use stacks::TEST_NAMES;

/// Where packages and compilers come from. One that holds a login reaches installs only.
const SOURCES: Pass = Pass::Named(&["npm_config_registry", "NPM_CONFIG_REGISTRY", "GOPROXY", "JAVA_HOME"]);

#[rustfmt::skip]
const NETWORK_FAULTS: &[&str] = &[
    "ENOTFOUND", "EAI_AGAIN", "ECONNREFUSED", "ECONNRESET", "ETIMEDOUT", "Could not resolve host",
    "spurious network error", "dial tcp",
];

/// What a POSIX shell exits with when it finds no such program.
const NOT_FOUND: Status = Status::Exited(127);

struct Commands {
    context: Rc<ProjectContext>,
    /// The owner's, or else what the base commit's files suggest. Any of them may be missing.
    lines: CommandSettings,
    /// The install runs a command of the owner's or a script of the project's, so any file may decide it.
    install_reads_anything: bool,
    /// What the last install was made from.
    installed: RefCell<Option<String>>,
}

/// The test command, or the lint command.
struct CommandLine {
    context: Rc<ProjectContext>,
    line: String,
}

pub fn toolchain(context: &Rc<ProjectContext>) -> Result<Toolchain> {
    let commands = Commands::detect(context)?;
    let lines = commands.lines.clone();
    let command = |line: &String| CommandLine { context: context.clone(), line: line.clone() };
    Ok(Toolchain {
        test_names: &TEST_NAMES,
        environment: Rc::new(commands),
        tests: lines.test.as_ref().map(|line| Rc::new(command(line)) as _),
        linters: Vec::new(),
        lint_command: lines.lint.as_ref().map(|line| Box::new(command(line)) as _),
        static_checks: None,
        language: None,
        locks: Default::default(),
        registry: None,
        test_kit: None,
        packaging: None,
        stack: Stack { name: "Shell commands", commands: lines, is_built_in: false },
    })
}

impl Commands {
    fn detect(context: &Rc<ProjectContext>) -> Result<Self> {
        let prefix = context.settings.root_prefix();
        let detected = stacks::detect(&|name| context.checkout.read_base(&format!("{prefix}{name}")))?;
        let given = context.settings.commands.clone().unwrap_or_default();
        let manifest = context.checkout.read_base(&format!("{prefix}package.json"))?;
        let install_reads_anything = given.install.is_some()
            || context.settings.setup.is_some()
            || manifest.is_some_and(|text| stacks::has_install_script(&text));
        let choose =
            |given: Option<String>, detected| given.or(detected).filter(|line| !line.trim().is_empty());
        let lines = CommandSettings {
            install: choose(given.install, detected.install),
            test: choose(given.test, detected.test),
            lint: choose(given.lint, detected.lint),
        };
        Ok(Self { context: context.clone(), lines, install_reads_anything, installed: RefCell::default() })
    }

    /// Names the work tree's edits to the files that may decide the install.
    fn install_inputs(&self) -> Result<String> {
        let checkout = &self.context.checkout;
        let may_decide = |path: &String| {
            if self.install_reads_anything { !path.ends_with(".md") } else { stacks::decides_install(path) }
        };
        let paths: Vec<String> = checkout.differing()?.into_iter().filter(may_decide).collect();
        Ok(checkout.fingerprint(&paths)?.unwrap_or_default())
    }

    fn run_install(&self, line: &str) -> Result<()> {
        let context = &self.context;
        let timeouts = Timeouts::of(context, &[line, &context.checkout.tree, &self.install_inputs()?]);
        let install = || timeouts.run_once(|| shell(context, line, Access::Install).run());
        let output = context.checkout.installing(install)?;
        if output.success() {
            return Ok(());
        }
        let message = format!("`{line}` {}", output.complaint());
        let log = output.log();
        if output.status == Status::TimedOut {
            return Err(problem(message, Timeouts::HINT));
        }
        if NETWORK_FAULTS.iter().any(|fault| log.contains(fault)) {
            return Err(Outage::error("the package index", message));
        }
        Err(problem(message, "install what it needs, or set `commands.install` for this repository"))
    }
}

/// A command line for the system's shell, in the sandbox, with this repository's package caches.
pub fn shell(context: &ProjectContext, line: &str, access: Access) -> Cmd {
    let (program, flag) = if cfg!(windows) { ("cmd", "/C") } else { ("sh", "-c") };
    let cache = context.package_cache();
    let rustup = std::env::var_os("RUSTUP_HOME").map(Into::into);
    let rustup = rustup.unwrap_or_else(|| std::env::home_dir().unwrap_or_default().join(".rustup"));
    let npm = if access == Access::Install { &cache } else { &context.scratch() };
    context
        .command(program, access, &[cache.clone(), rustup.clone()])
        .args([flag, line])
        .pass(SOURCES)
        .envs([("CI", "true"), ("NO_COLOR", "1"), ("GOFLAGS", "-modcacherw")])
        .env("npm_config_update_notifier", "false")
        .env("npm_config_cache", npm.join("npm"))
        .env("GOMODCACHE", cache.join("go"))
        .env("CARGO_HOME", cache.join("cargo"))
        .env("CARGO_TARGET_DIR", context.scratch().join("target"))
        .env("RUSTUP_HOME", rustup)
}

impl Environment for Commands {
    fn stamp(&self) -> Result<String> {
        Ok(text::short_hash([format!("{:?}", self.lines)]))
    }

    fn install(&self, _: InstallScope) -> Result<Installed> {
        let has_steps = self.lines.install.is_some() || self.context.settings.setup.is_some();
        if has_steps && self.installed.borrow().as_ref() != Some(&self.install_inputs()?) {
            self.installed.take();
            if let Some(line) = &self.lines.install {
                self.run_install(line)?;
            }
            setup::run(&self.context, Ok)?;
            self.installed.replace(Some(self.install_inputs()?));
        }
        Ok(Installed::default())
    }

    fn propose_workarounds(&self, _: Option<&TestRun>) -> Result<Vec<Vec<Workaround>>> {
        Ok(Vec::new())
    }

    fn set_workarounds(&self, workarounds: &[Workaround]) -> Result<()> {
        anyhow::ensure!(
            workarounds.is_empty(),
            "a command installs this project, so it takes no workarounds"
        );
        Ok(())
    }

    fn upstream(&self, _: &Installed) -> Result<String> {
        Ok(String::new())
    }

    fn equip(&self, command: Cmd) -> Result<Cmd> {
        Ok(command)
    }

    fn modules(&self, package: &str) -> Result<BTreeSet<String>> {
        bail!("the modules of {package} are unknown, since a command installed it")
    }

    fn has_module(&self, _module: &str) -> Option<bool> {
        None
    }

    fn try_import(&self, _trial: &ImportTrial) -> Result<ImportEffects> {
        anyhow::bail!("greenkeep cannot try out an import in this project")
    }
}

impl TestRunner for CommandLine {
    /// There is no way to choose tests, so every request runs them all.
    fn run(&self, request: &TestRequest) -> Result<TestRun> {
        let line = &self.line;
        let mut run = TestRun::opaque(&TEST_NAMES, self.context.checkout.files()?);
        let access = if request.isolated { Access::Isolated } else { Access::Test };
        let timeout = request.timeout.unwrap_or(self.context.settings.timeout());
        let output = shell(&self.context, line, access)
            .envs(request.env.clone())
            .timeout(timeout)
            .halve_caps(request.halve_caps)
            .run()?;
        (run.elapsed, run.log) = (output.elapsed, output.log());
        match output.status {
            Status::TimedOut => run.ending = RunEnding::TimedOut,
            Status::OverCap(cap) => run.ending = RunEnding::OverCap(cap),
            NOT_FOUND | Status::Killed | Status::TooMuchOutput => {
                run.ending = RunEnding::Broken(format!("`{line}` {}", output.complaint()));
            }
            Status::Exited(_) => {
                let result = result_of(&output);
                run.diagnosis = result.message.clone().map(|error| Diagnosis { error, hint: None });
                run.tests = [(format!("`{line}`"), result)].into();
            }
        }
        Ok(run)
    }

    fn is_defined_by(&self, path: &str) -> bool {
        let Some(path) = path.strip_prefix(&self.context.folder.root) else { return false };
        let mut words = self.line.split_whitespace();
        let is_named = words.any(|word| word.trim_start_matches("./") == path) && !TEST_NAMES.matches(path);
        is_named || ["package.json", "Makefile", "Cargo.toml"].contains(&path)
    }
}

impl LintCommand for CommandLine {
    fn command_line(&self) -> &str {
        &self.line
    }

    fn run(&self) -> Result<Output> {
        shell(&self.context, &self.line, Access::Isolated).run()
    }
}

fn result_of(output: &Output) -> TestResult {
    TestResult {
        status: if output.success() { TestStatus::Passed } else { TestStatus::Failed },
        seconds: output.elapsed.as_secs_f32(),
        fixtures: None,
        message: (!output.success()).then(|| text::one_line(&output.complaint(), 600)),
    }
}
