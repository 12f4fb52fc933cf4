//! Runs a project's tests with its own Vitest, Jest, Mocha or `node:test`, and follows each test.

mod builds;
mod counters;
mod diagnosis;
mod harness;
mod invocation;
mod launch;
mod results;
mod script;
mod suites;
mod test_files;
mod traces;
mod words;

use std::collections::BTreeSet;

use anyhow::Result;

pub(super) use invocation::{Framework, Invocation};
pub(super) use suites::declared;
pub(super) use test_files::is_runner_settings;

use super::JavaScript;
use crate::base::text;
use crate::toolchain::{RunEnding, TestRequest, TestRun, TestRunner, has_test_command};
use launch::Launch;
use suites::{Suites, Tree};
use traces::Traced;

impl TestRunner for JavaScript {
    fn run(&self, request: &TestRequest) -> Result<TestRun> {
        let files = self.files_now()?;
        let suites = self.suites_among(&files)?;
        let launch = Launch::new(self, request, &files)?;
        let mut run =
            TestRun { is_opaque: suites.known.is_empty() && !suites.opaque.is_empty(), ..TestRun::default() };
        // Such a command may also lint, so it never judges a mutant in place of a test, and never sees the counters.
        if request.only.is_none() || run.is_opaque {
            launch.opaque(&suites.opaque, &mut run)?;
        }
        if request.coverage && !run.is_opaque {
            self.run_traced(&launch, &suites, &files, &mut run)?;
        } else {
            launch.known(&suites.known, request, &mut run)?;
        }

        let collected =
            run.tests.keys().filter_map(|id| id.split("::").next()).filter(|path| files.contains(*path));
        // Vitest lets a module hold its own tests.
        let is_module = |path: &str| self.read_now(path).contains("import.meta.vitest");
        let mut tests: BTreeSet<&str> = collected.collect();
        tests.retain(|path| test_files::looks_like_test(path) || !is_module(path));
        if !suites.opaque.is_empty() {
            tests.extend(files.iter().map(String::as_str).filter(|path| test_files::looks_like_test(path)));
        }
        run.test_files = test_files::among(&files, tests.into_iter(), &self.context.folder.root);
        if !run.is_green() && request.only.is_none() {
            run.diagnosis = Some(diagnosis::diagnose(&run));
        }
        Ok(run)
    }

    fn is_defined_by(&self, path: &str) -> bool {
        let Ok(Suites { known, opaque }) = self.base_suites() else { return true };
        let builds = known.iter().flat_map(|suite| &suite.builds).map(|build| build.line.clone());
        let commands = known.iter().map(|suite| suite.invocation.to_string()).chain(builds);
        let commands: Vec<String> =
            commands.chain(opaque.into_iter().filter_map(|suite| suite.line)).collect();
        self.context.folder.owns(path) && test_files::defines_tests(path, &commands.join(" "))
    }
}

impl JavaScript {
    fn run_traced(
        &self,
        launch: &Launch,
        suites: &Suites,
        files: &BTreeSet<String>,
        run: &mut TestRun,
    ) -> Result<()> {
        let request = launch.request;
        let plain = TestRequest { coverage: false, ..request.clone() };
        let before = run.clone();
        let traced = Traced::plan(&self.context.checkout, files);
        let left_out = [&request.left_out[..], &request.untraced].concat();
        // A file that loads only without the counters must not stop the others.
        let stop_at_first_failure = request.stop_at_first_failure && request.untraced.is_empty();
        let counted = TestRequest { left_out, stop_at_first_failure, ..request.clone() };
        traced.during(|| launch.known(&suites.known, &counted, run))?;
        match run.ending {
            RunEnding::Finished => traced.add_to(run, &launch.harness),
            // The counters may be to blame. The tests can then still pass, and cover nothing.
            RunEnding::Broken(ref why) | RunEnding::Incomplete(ref why) if request.only.is_none() => {
                let why = text::one_line(why, 300);
                *run = before;
                launch.known(&suites.known, &plain, run)?;
                if run.is_green() {
                    let name = &self.context.checkout.source.name;
                    tracing::warn!("{name}: the tests pass only without coverage; with it, {why}");
                }
                return Ok(());
            }
            _ => return Ok(()),
        }
        let is_asked = |id: &String| {
            let is_it = |asked: &String| asked == id || id.split("::").next() == Some(asked.as_str());
            request.only.as_ref().is_none_or(|only| only.iter().any(is_it))
        };
        let untraced: Vec<String> = request.untraced.iter().filter(|id| is_asked(id)).cloned().collect();
        if !untraced.is_empty() {
            // Their file may load only without the counters, and will be judged now.
            run.tests
                .retain(|path, _| !untraced.iter().any(|id| id.split("::").next() == Some(path.as_str())));
            launch.known(&suites.known, &TestRequest { only: Some(untraced), ..plain }, run)?;
        }
        Ok(())
    }

    /// The project's files in the work tree, but for those that git ignores.
    fn files_now(&self) -> Result<BTreeSet<String>> {
        let checkout = &self.context.checkout;
        let mut files = checkout.files()?.clone();
        for path in checkout.differing()? {
            if checkout.root().join(&path).is_file() {
                files.insert(path);
            } else {
                files.remove(&path);
            }
        }
        files.retain(|path| {
            self.context.folder.owns(path) && !path.split('/').any(|part| part == "node_modules")
        });
        Ok(files)
    }

    /// Empty if the file cannot be read.
    fn read_now(&self, path: &str) -> String {
        self.context.checkout.read_lossy(path).ok().flatten().unwrap_or_default()
    }

    fn suites_among(&self, files: &BTreeSet<String>) -> Result<Suites> {
        let committed = self.context.checkout.files()?;
        let read = |path: &str| self.read_now(path);
        Ok(Tree { packages: &self.project.packages, files, committed, read: &read }.suites())
    }

    /// Whether only a command that greenkeep cannot follow runs the tests.
    pub(super) fn has_unknown_runner(&self) -> Result<bool> {
        let Suites { known, opaque } = self.base_suites()?;
        // Beside another language, a Makefile's tests are that one's.
        let has_other_command = || !self.context.folder.is_javascript && has_test_command(&self.context);
        Ok(known.is_empty() && (!opaque.is_empty() || has_other_command()))
    }

    pub(super) fn runner_stamp(&self) -> String {
        harness::stamp()
    }

    /// In words for the owner. `None` if there are no tests.
    pub(super) fn test_commands(&self) -> Option<String> {
        let suites = self.base_suites().ok()?;
        let known = suites.known.iter().map(|suite| suite.invocation.to_string());
        let opaque =
            suites.opaque.iter().map(|suite| suite.line.as_deref().unwrap_or("the test script").to_owned());
        let commands: BTreeSet<String> = known.chain(opaque).collect();
        (!commands.is_empty()).then(|| text::list(commands, 3))
    }

    pub(super) fn base_suites(&self) -> Result<Suites> {
        let mut files = self.context.checkout.files()?.clone();
        files.retain(|path| self.context.folder.owns(path));
        self.suites_among(&files)
    }
}
