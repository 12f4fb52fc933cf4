//! Starts the builds and the runners of one request, within its time, and adds up their results.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::builds::Build;
use super::harness::{Harness, Wishes};
use super::invocation::Framework;
use super::results;
use super::suites::{OpaqueSuite, Suite};
use super::test_files;
use crate::base::process::{Cmd, Output};
use crate::base::text;
use crate::toolchain::javascript::JavaScript;
use crate::toolchain::{Access, Environment, RunEnding, TestRequest, TestResult, TestRun, TestStatus, shell};

pub struct Launch<'a> {
    javascript: &'a JavaScript,
    pub request: &'a TestRequest,
    pub harness: Harness,
    files: &'a BTreeSet<String>,
    access: Access,
    started: Instant,
}

fn is_over(request: &TestRequest, run: &TestRun) -> bool {
    run.ending != RunEnding::Finished || request.stop_at_first_failure && !run.is_green()
}

impl<'a> Launch<'a> {
    pub fn new(
        javascript: &'a JavaScript,
        request: &'a TestRequest,
        files: &'a BTreeSet<String>,
    ) -> Result<Self> {
        let access = if request.isolated { Access::Isolated } else { Access::Test };
        let harness = Harness::install(&javascript.context)?;
        Ok(Self { javascript, request, harness, files, access, started: Instant::now() })
    }

    pub fn opaque(&self, suites: &[OpaqueSuite], run: &mut TestRun) -> Result<()> {
        for OpaqueSuite { folder, line } in suites {
            let name = line.as_ref().map_or("the test script".to_owned(), |line| format!("`{line}`"));
            let id = if folder.is_empty() { name } else { format!("{name} in {folder}") };
            if is_over(self.request, run) || self.request.left_out.contains(&id) {
                continue;
            }
            let output = match line {
                Some(line) => self.in_shell(folder, line)?.run()?,
                None => {
                    self.prepare(self.javascript.manager(self.access)?.args(["run", "test"]), folder).run()?
                }
            };
            note(run, &output);
            if let Some(ending) = results::stopped(&id, &output) {
                run.ending = ending;
                continue;
            }
            let result = TestResult {
                status: if output.success() { TestStatus::Passed } else { TestStatus::Failed },
                seconds: output.elapsed.as_secs_f32(),
                fixtures: Some(Vec::new()),
                message: (!output.success()).then(|| text::one_line(&output.complaint(), 600)),
            };
            run.tests.insert(id, result);
        }
        Ok(())
    }

    /// `request` is the launch's own, or a part of it.
    pub fn known(&self, suites: &[Suite], request: &TestRequest, run: &mut TestRun) -> Result<()> {
        let place = |suite: &Suite| {
            request.only.as_ref().map_or(Some(0), |only| only.iter().position(|name| suite.may_hold(name)))
        };
        let mut wanted: Vec<&Suite> = suites.iter().filter(|suite| place(suite).is_some()).collect();
        wanted.sort_by_key(|suite| place(suite));
        let mut built = Vec::new();
        for suite in wanted {
            for build in &suite.builds {
                if !is_over(request, run) && !built.contains(&build) {
                    self.build(build, run)?;
                    built.push(build);
                }
            }
            if is_over(request, run) {
                break;
            }
            let part = self.start(suite, request)?;
            part.tests.into_iter().for_each(|(id, result)| results::keep_worse(&mut run.tests, id, result));
            run.elapsed += part.elapsed;
            run.log += &part.log;
            run.ending = part.ending;
        }
        Ok(())
    }

    /// No test has judged a mutant that does not build, so that run is incomplete and not broken.
    fn build(&self, Build { folder, line }: &Build, run: &mut TestRun) -> Result<()> {
        let output = self.in_shell(folder, line)?.run()?;
        note(run, &output);
        if !output.success() {
            run.ending = RunEnding::Incomplete(format!("the build `{line}` {}", output.complaint()));
        }
        Ok(())
    }

    fn start(&self, suite: &Suite, request: &TestRequest) -> Result<TestRun> {
        let context = &self.javascript.context;
        let invocation = &suite.invocation;
        // Probes and mutants run so. What only the compiler notices of them, no test has checked.
        let checks_types = request.only.is_none() || !request.isolated;
        let is_built = suite.builds.iter().any(|build| build.folder == suite.folder);
        self.harness.ask(&Wishes {
            root: context.checkout.root(),
            only: request.only.as_deref(),
            left_out: &request.left_out,
            foreign_folders: suite.foreign_folders.iter().chain(&context.folder.nested).collect(),
            sources: is_built.then(|| self.files.iter().filter(|path| test_files::is_source(path)).collect()),
            stops_at_failure: request.stop_at_first_failure,
            checks_types,
        })?;

        let folder = format!("{}{}", suite.folder, invocation.folder.as_deref().unwrap_or_default());
        let mut command = self
            .in_shell(&folder, &invocation.command_line(&self.harness.folder, request)?)?
            .envs(invocation.variables.iter().cloned());
        if request.coverage {
            let own = invocation.variables.iter().rfind(|(name, _)| name == "NODE_OPTIONS");
            let given = context.variable("NODE_OPTIONS").filter(|_| !request.isolated);
            let options = own.map(|(_, value)| value.as_str()).or(given).unwrap_or_default();
            let trace = serde_json::to_string(&self.harness.folder.join("trace.cjs"))?;
            command = command
                .env("GREENKEEP_TRACE", "1")
                .env("NODE_OPTIONS", format!("--require {trace} {options}"));
        }
        if invocation.framework == Framework::Vitest {
            let vitest = self.javascript.installed_package(&suite.folder, "vitest");
            command = command.envs(vitest.map(|vitest| ("GREENKEEP_VITEST", vitest)));
        }
        let output = command.run()?;
        let records = self.harness.records("results.jsonl");
        let mut run =
            results::read(invocation.framework.name(), records, &output, request.stop_at_first_failure);
        if !checks_types && request.stop_at_first_failure {
            excuse_type_errors(&mut run);
        }
        Ok(run)
    }

    fn in_shell(&self, folder: &str, line: &str) -> Result<Cmd> {
        let command = self.javascript.equip(shell(&self.javascript.context, line, self.access))?;
        Ok(self.prepare(command, folder))
    }

    /// As a package manager starts a script in CI, where no runner watches or writes a snapshot.
    fn prepare(&self, command: Cmd, folder: &str) -> Cmd {
        let context = &self.javascript.context;
        let folder = context.checkout.root().join(folder);
        let limit = self.request.timeout.unwrap_or(context.settings.timeout());
        command
            .prepend_path(&folder.join("node_modules").join(".bin"))
            .cwd(folder)
            .env("CI", "true")
            // Tests of coloured output fail with it.
            .without("NO_COLOR")
            .envs(self.request.env.iter().cloned())
            .halve_caps(self.request.halve_caps)
            .timeout(limit.saturating_sub(self.started.elapsed()).max(Duration::from_secs(1)))
    }
}

fn note(run: &mut TestRun, output: &Output) {
    run.elapsed += output.elapsed;
    run.log += &output.log();
}

/// ts-jest and ts-node check types as they load a file, and a mutant may change a type that its importers rely on.
fn excuse_type_errors(run: &mut TestRun) {
    let is_type_error = |text: &str| text.contains("error TS") || text.contains("TSError");
    let mut messages = run.tests.values().flat_map(|test| &test.message);
    let is_broken_by_types = matches!(run.ending, RunEnding::Broken(_)) && is_type_error(&run.log);
    if is_broken_by_types || messages.any(|message| is_type_error(message)) {
        run.tests.retain(|_, test| test.status != TestStatus::Failed);
        run.ending = RunEnding::Incomplete("the code does not pass the type check".to_owned());
    }
}
