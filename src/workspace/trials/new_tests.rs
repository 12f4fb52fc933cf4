//! Runs a file of tests that a model wrote. Always isolated.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::toolchain::test_kit::{TestKit, Variables, WrittenTest};
use crate::toolchain::{RunEnding, TestRequest, TestRun, TestStatus};
use crate::work::{Author, Change, OldTests, Placement};
use crate::workspace::Workspace;

const TIME_LIMIT: Duration = Duration::from_secs(90);

#[derive(Clone, Copy)]
pub struct NewTests<'a> {
    pub workspace: &'a Workspace,
    pub kit: &'a dyn TestKit,
    pub path: &'a str,
    pub placement: &'a Placement,
    /// A text is then the whole file, and not only what joins the old tests.
    is_whole_file: bool,
}

impl Placement {
    /// The same, in the file at `path`, whether or not the base commit has it.
    pub fn moved_to(&self, path: &str, workspace: &Workspace, suite: &TestRun) -> Result<Self> {
        let Some(text) = workspace.checkout().read_base(path)? else {
            return Ok(Self { path: path.to_owned(), ..self.clone() });
        };
        let its_tests = suite.tests.iter().filter(|(id, _)| id.split("::").next() == Some(path));
        let fixtures = its_tests.flat_map(|(_, test)| test.fixtures.iter().flatten().cloned()).collect();
        let old_tests = Some(OldTests { text, fixtures });
        Ok(Self { path: path.to_owned(), old_tests, sample: Some(path.to_owned()), ..self.clone() })
    }
}

pub struct Steadiness {
    /// The ids of the tests that did not always pass, each with what happened.
    pub unsteady: Vec<(String, String)>,
    /// Traced, and in the given order.
    pub run: TestRun,
}

impl<'a> NewTests<'a> {
    pub fn at(workspace: &'a Workspace, placement: &'a Placement) -> Result<Self> {
        let kit = workspace.toolchain.test_kit().context("greenkeep cannot write tests for this project")?;
        Ok(Self { workspace, kit, path: &placement.path, placement, is_whole_file: false })
    }

    /// The same, for texts that already hold the old tests of their file.
    pub fn whole_file(self) -> Self {
        Self { is_whole_file: true, ..self }
    }

    /// The text of the file once these tests are in it.
    pub fn file(&self, text: &str) -> Result<String> {
        match &self.placement.old_tests {
            Some(old) if !self.is_whole_file => self.kit.join(self.path, &old.text, text),
            _ => Ok(text.to_owned()),
        }
    }

    /// The base commit with these tests, and with what it takes to run them.
    pub fn tree(&self, text: &str) -> Result<Change> {
        self.tree_and(text, None)
    }

    /// The same, with another text for one module.
    pub fn tree_with(&self, text: &str, module: &str, source: &str) -> Result<Change> {
        self.tree_and(text, Some((module, source)))
    }

    fn tree_and(&self, text: &str, other: Option<(&str, &str)>) -> Result<Change> {
        let file = self.file(text)?;
        let mut texts = vec![(self.path, file.as_str())];
        texts.extend(self.placement.manifest.iter().map(|(path, text)| (path.as_str(), text.as_str())));
        texts.extend(other);
        self.workspace.checkout().change_from_texts(&texts, Author::Unknown)
    }

    /// The tests of a text that the file did not have before.
    pub fn written(&self, text: &str) -> Vec<WrittenTest> {
        let old = self.placement.old_tests.as_ref().map(|old| self.kit.tests(&old.text)).unwrap_or_default();
        let mut tests = self.kit.tests(text);
        tests.retain(|test| old.iter().all(|old| old.name != test.name));
        tests
    }

    /// Each way in which the whole text of the file could make an old test do anything else, with its line.
    pub fn disturbances(&self, file: &str) -> Vec<(u32, String)> {
        match &self.placement.old_tests {
            Some(old) => self.kit.disturbances(old, file),
            None => self.kit.disturbances_of_new_file(self.placement, file),
        }
    }

    /// Runs the new file, unless the request names tests.
    pub fn run(&self, tree: &Change, request: TestRequest) -> Result<TestRun> {
        self.workspace.apply(tree)?;
        let only = request.only.or_else(|| Some(vec![self.path.to_owned()]));
        let timeout = request.timeout.or(Some(TIME_LIMIT));
        self.workspace.test(&TestRequest { only, timeout, isolated: true, ..request })
    }

    /// Traced, on the base commit.
    pub fn run_text(&self, text: &str, env: Variables) -> Result<TestRun> {
        self.run(&self.tree(text)?, TestRequest { env, coverage: true, ..TestRequest::default() })
    }

    /// The ids of the new tests in a run, in the order in which they are written.
    pub fn ids(&self, text: &str, run: &TestRun) -> Vec<String> {
        let written = self.written(text);
        let is_own = |id: &&String| id.strip_prefix(self.path).is_some_and(|rest| rest.starts_with("::"));
        let mut ids: Vec<String> = run.tests.keys().filter(is_own).cloned().collect();
        let position = |id: &String| written.iter().position(|test| test.name == self.kit.name_in(id));
        ids.retain(|id| self.placement.old_tests.is_none() || position(id).is_some());
        ids.sort_by_key(position);
        ids
    }

    /// Runs tests backwards and forwards in turn, each time in other surroundings.
    pub fn steadiness(&self, tree: &Change, ids: &[String]) -> Result<Steadiness> {
        self.steadiness_in(&self.kit.other_surroundings()?, tree, ids)
    }

    pub fn steadiness_in(&self, all: &[Variables], tree: &Change, ids: &[String]) -> Result<Steadiness> {
        let mut faults = vec![None; ids.len()];
        let mut run = TestRun::default();
        for (env, left) in all.iter().zip((0..all.len()).rev()) {
            let only = Some(if left % 2 == 0 { ids.to_vec() } else { ids.iter().rev().cloned().collect() });
            let request =
                TestRequest { only, env: env.clone(), coverage: left == 0, ..TestRequest::default() };
            run = self.run(tree, request)?;
            for (id, fault) in ids.iter().zip(&mut faults) {
                *fault = fault.take().or_else(|| self.fault(&run, id));
            }
            if matches!(run.ending, RunEnding::TimedOut | RunEnding::OverCap(_)) {
                break;
            }
        }
        let unsteady = ids.iter().zip(faults).filter_map(|(id, why)| Some((id.clone(), why?))).collect();
        Ok(Steadiness { unsteady, run })
    }

    /// Why the tests would fail for a person who starts the runner in the usual way, unless the old ones do too.
    pub fn fault_when_started_plainly(&self, tree: &Change, ids: &[String]) -> Result<Option<String>> {
        let run = |tree: &Change, path: &str| {
            let only = Some(vec![path.to_owned()]);
            let env = self.kit.plain_start();
            self.run(tree, TestRequest { only, env, ..TestRequest::default() })
        };
        let own = run(tree, self.path)?;
        let Some(why) = ids.iter().find_map(|id| self.fault(&own, id)) else { return Ok(None) };
        let old_file =
            self.placement.old_tests.as_ref().map(|old| self.whole_file().tree(&old.text)).transpose()?;
        let is_unusual = |sample: &str| {
            run(old_file.as_ref().unwrap_or(tree), sample).map(|old| {
                old.tests.contains_key(sample)
                    || matches!(old.ending, RunEnding::Incomplete(_) | RunEnding::Broken(_))
            })
        };
        let is_excused = self.placement.sample.as_deref().map_or(Ok(false), is_unusual)?;
        Ok((!is_excused).then(|| format!("would fail when the test runner is started plainly: {why}")))
    }

    /// Why a test did not pass in a run, if it did not.
    pub fn fault(&self, run: &TestRun, id: &str) -> Option<String> {
        let Some(result) = run.tests.get(id).or(run.tests.get(self.path)) else {
            return Some(match &run.ending {
                RunEnding::Finished => "the test runner does not collect it".to_owned(),
                RunEnding::TimedOut => "it does not finish in time".to_owned(),
                RunEnding::OverCap(cap) => format!("it was stopped for {cap}"),
                RunEnding::Incomplete(why) | RunEnding::Broken(why) => why.clone(),
            });
        };
        match result.status {
            TestStatus::Passed => None,
            TestStatus::Skipped => Some("it is skipped".to_owned()),
            TestStatus::Failed => Some(result.message.clone().unwrap_or_else(|| "it fails".to_owned())),
        }
    }

    /// The lines of a text that name the clone's folder, which is gone after this run.
    pub fn machine_paths(&self, text: &str) -> BTreeSet<u32> {
        let clone = self.workspace.checkout().folder.file_name().unwrap_or_default().to_string_lossy();
        (1..).zip(text.lines()).filter(|(_, line)| line.contains(&*clone)).map(|(number, _)| number).collect()
    }
}
