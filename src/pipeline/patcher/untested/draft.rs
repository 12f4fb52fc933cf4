//! A model's test file on its way to the gate: its values are corrected, and its unsound tests dropped.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use crate::base::text;
use crate::pipeline::patcher::test_file;
use crate::services::forge::text::{code, inline, sentence};
use crate::toolchain::test_kit::{Correction, Recording};
use crate::toolchain::{RunEnding, TestRequest, TestRun};
use crate::work::UncoveredCode;
use crate::workspace::trials::{NewTests, Steadiness};

/// How often a step is repeated after it has dropped tests.
const ROUNDS: usize = 3;

/// Nothing can be made of the file.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unfit(pub String);

/// A test that always passes on the old code fails with the fix that it was to prove.
#[derive(Debug, thiserror::Error)]
#[error("a test that was recorded on the old code fails with the fix: {0}")]
pub struct Contradiction(String);

pub struct Draft<'a> {
    pub tests: NewTests<'a>,
    pub uncovered: &'a UncoveredCode,
    pub text: String,
    /// The uncovered lines that no kept test runs.
    pub missed: BTreeSet<u32>,
    /// Why, by name.
    dropped: BTreeMap<String, String>,
    corrections: Vec<Correction>,
}

impl<'a> Draft<'a> {
    pub fn new(tests: NewTests<'a>, uncovered: &'a UncoveredCode, text: &str) -> Self {
        Self {
            tests,
            uncovered,
            text: text.to_owned(),
            missed: Default::default(),
            dropped: Default::default(),
            corrections: Default::default(),
        }
    }

    /// Returns a traced run, in which the tests that are left passed.
    pub fn sift(&mut self) -> Result<TestRun> {
        let idle = self.tests.kit.tests(&self.text).into_iter().filter(|test| !test.asserts);
        self.drop(idle.map(|test| (test.name, "it asserts nothing".to_owned())))?;
        let new = self.tests.written(&self.text);
        let taken = self.tests.kit.tests(&self.text).into_iter().filter(|test| !new.contains(test));
        self.drop(taken.map(|test| (test.name, "an old test has this name".to_owned())))?;
        let recorded = self.record()?;
        self.tidy()?;
        let steady = self.steady(&recorded)?;
        if let Some(fixed) = &self.uncovered.fixed {
            let tree = self.tests.tree_with(&self.text, &self.uncovered.module, fixed)?;
            let run = self.tests.run(&tree, TestRequest::default())?;
            let failure = |id: &String| Some(format!("{id}: {}", self.tests.fault(&run, id)?));
            match self.ids(&recorded).iter().find_map(failure) {
                Some(failure) if self.uncovered.goes_with_the_fix => {
                    return Err(Contradiction(failure).into());
                }
                _ => self.drop_failed(&recorded, &run, "it fails with the fix, so it pins the flaw")?,
            }
        }
        Ok(steady)
    }

    /// The ids that a run has for the tests that are left, in their order.
    pub fn ids(&self, run: &TestRun) -> Vec<String> {
        let mut ids = self.tests.ids(&self.text, run);
        ids.retain(|id| !self.dropped.contains_key(self.tests.kit.name_in(id)));
        ids
    }

    /// Each test is a name and a reason. It fails with [`Unfit`] if none is left.
    pub fn drop(&mut self, tests: impl IntoIterator<Item = (String, String)>) -> Result<()> {
        let tests: BTreeMap<String, String> = tests.into_iter().collect();
        if !tests.is_empty() {
            self.text =
                self.tests.kit.without(&self.text, &tests.keys().map(String::as_str).collect::<Vec<_>>());
            self.dropped.extend(tests);
        }
        if self.tests.kit.tests(&self.text).is_empty() {
            let reasons = text::list(self.dropped.iter().map(|(name, why)| format!("{name} ({why})")), 5);
            let reasons = if reasons.is_empty() { "the file has none".to_owned() } else { reasons };
            return Err(Unfit(format!("no test is worth keeping: {reasons}")).into());
        }
        Ok(())
    }

    /// Formats the file, and drops each test that the gate would complain of.
    pub fn tidy(&mut self) -> Result<()> {
        loop {
            self.text = self.tests.kit.tidy(self.tests.path, &self.text)?;
            let written = self.tests.written(&self.tests.file(&self.text)?);
            let complaints = test_file::complaints(self.tests, &self.text)?;
            let blame = |(line, why): &(u32, String)| {
                written
                    .iter()
                    .find(|test| test.lines.contains(line))
                    .map(|test| (test.name.clone(), why.clone()))
            };
            match complaints.iter().map(blame).collect::<Option<Vec<_>>>() {
                Some(blamed) if blamed.is_empty() => return Ok(()),
                Some(blamed) => self.drop(blamed)?,
                None => {
                    return Err(Unfit(format!(
                        "the file is not clean: {}",
                        test_file::describe(&complaints)
                    ))
                    .into());
                }
            }
        }
    }

    /// For the reviewer, the pull request and a retry.
    pub fn account(&self) -> String {
        let kept = self.corrections.iter().filter(|correction| !self.dropped.contains_key(&correction.test));
        let corrected = kept.map(|correction| {
            format!(
                "- {}, where the model expected {}\n",
                code(&correction.observed, 300),
                code(&correction.guessed, 200)
            )
        });
        let dropped =
            self.dropped.iter().map(|(name, why)| format!("- {}: {}\n", code(name, 100), sentence(why, 300)));
        let waiting = self.uncovered.waiting.iter().map(|finding| format!("- {}\n", inline(finding, 300)));
        let missed = (!self.missed.is_empty()).then(|| format!("- {}\n", text::ranges(&self.missed)));
        let parts = [
            ("These tests must not pin the flaw", waiting.collect::<String>()),
            ("Values corrected to what the code gives today", corrected.collect()),
            ("Tests dropped", dropped.collect()),
            ("Lines still missed", missed.unwrap_or_default()),
        ];
        parts
            .iter()
            .filter(|(_, list)| !list.is_empty())
            .map(|(head, list)| format!("{head}:\n\n{list}\n"))
            .collect()
    }

    fn record(&mut self) -> Result<TestRun> {
        let tests = self.tests;
        for _ in 0..ROUNDS {
            let Recording { text, corrections, run } =
                tests.kit.record(&self.text, &|text, env| tests.run_text(text, env))?;
            if run.tests.contains_key(tests.path) {
                let why = tests.fault(&run, tests.path).unwrap_or_default();
                return Err(Unfit(format!("the file does not load: {why}")).into());
            }
            let ran: BTreeSet<&str> = run.tests.keys().map(|id| tests.kit.name_in(id)).collect();
            let unrun =
                tests.kit.tests(&self.text).into_iter().filter(|test| !ran.contains(test.name.as_str()));
            let unrun = unrun.map(|test| (test.name, tests.fault(&run, "").unwrap_or_default()));
            if run.ending == RunEnding::Finished {
                self.text = text;
                self.corrections = corrections;
                self.drop(unrun)?;
                self.drop_failed(&run, &run, "it fails")?;
                return Ok(run);
            }
            // The first test that has no result is the one that hung, or ended the process.
            self.drop(unrun.take(1))?;
        }
        Err(Unfit("the tests hang, or end the test runner".to_owned()).into())
    }

    fn drop_failed(&mut self, known: &TestRun, run: &TestRun, what: &str) -> Result<()> {
        let tests = self.tests;
        let ids = self.ids(known);
        let failure = |id: &String| {
            Some((tests.kit.name_in(id).to_owned(), format!("{what}: {}", tests.fault(run, id)?)))
        };
        self.drop(ids.iter().filter_map(failure))
    }

    fn steady(&mut self, recorded: &TestRun) -> Result<TestRun> {
        let kit = self.tests.kit;
        for round in 0..ROUNDS {
            let Steadiness { unsteady, run } =
                self.tests.steadiness(&self.tests.tree(&self.text)?, &self.ids(recorded))?;
            // Of tests that disturb each other, the first was recorded undisturbed, and may do well alone.
            let spared = usize::from(round == 0 && unsteady.len() > 1);
            let why = |said| format!("it varies with order, variables, or {}: {said}", kit.what_varies());
            self.drop(
                unsteady.iter().skip(spared).map(|(id, said)| (kit.name_in(id).to_owned(), why(said))),
            )?;
            if spared == 0 && run.coverage.is_some() {
                return Ok(run);
            }
        }
        Err(Unfit("the tests do not pass reliably".to_owned()).into())
    }
}
