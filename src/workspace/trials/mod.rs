//! Runs tests on altered copies of the code: with probes, or with one mutant. Always isolated.
//!
//! Patchers use it to choose among new tests, and the gate to judge.

mod new_tests;
mod reproduction;
mod survivors;
mod together;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

pub use new_tests::{NewTests, Steadiness};
pub use reproduction::{OnOldCode, Reproduction, reproduce};
pub use survivors::{Contest, MutatedVersion, Survivor};
pub use together::Until;

use super::Workspace;
use crate::base::text;
use crate::toolchain::syntax::{Mutant, MutationPlan, ProbePoint, Splice, Syntax};
use crate::toolchain::{Coverage, Reach, RunEnding, TestRequest, TestRun, TestStatus};
use crate::work::Change;

/// A list of tests that takes less is checked unmutated as a whole, once.
const CHEAP_SECONDS: f32 = 1.0;

/// Tests of each probe point, when code is only watched.
const MOST_OBSERVED: usize = 20;

pub struct MutatedFile<'a> {
    pub path: &'a str,
    pub source: &'a str,
    pub plan: MutationPlan,
}

/// What became of a mutant.
pub enum Fate {
    /// By the first test that failed. If the run hung or could not start, by the first that has no result.
    Caught(String),
    Survived,
    /// The run stopped early with no failed test, which is no catch. The text says how.
    CutShort(String),
}

/// What instrumented code logged.
#[derive(Default)]
pub struct Observed {
    pub lines: Vec<String>,
    /// Why there may have been more to see.
    pub cut_short: Option<String>,
}

pub struct MutantRunner<'a> {
    workspace: &'a Workspace,
    syntax: &'a dyn Syntax,
    /// `None` is the base commit.
    tree: Option<&'a Change>,
    /// A traced run of the suite on that tree.
    run: &'a TestRun,
    coverage: &'a Coverage,
    /// The tests that may serve as evidence. One that fails with no mutant is struck off.
    trusted_tests: BTreeSet<&'a str>,
    /// By probe point: the tests to try on its mutants, in order.
    reaching: BTreeMap<u64, Vec<String>>,
    /// The probe points that run while the tests load, even if only in a subprocess.
    run_on_load: BTreeSet<u64>,
    /// Lists of tests that have passed with no mutant.
    controls: Vec<Vec<String>>,
    /// The mutants that were tried together.
    tried: Vec<together::Tried>,
}

impl<'a> MutantRunner<'a> {
    /// Fails with the reason why this toolchain cannot do it.
    pub fn new(
        workspace: &'a Workspace,
        tree: Option<&'a Change>,
        run: &'a TestRun,
    ) -> Result<Self, &'static str> {
        let syntax =
            workspace.toolchain.syntax().ok_or("greenkeep cannot analyse this project's language")?;
        let coverage = run.coverage.as_ref().ok_or("greenkeep cannot measure this project's coverage")?;
        let trusted_tests = run.passed().collect();
        let (reaching, run_on_load, controls, tried) = Default::default();
        Ok(Self {
            workspace,
            syntax,
            tree,
            run,
            coverage,
            trusted_tests,
            reaching,
            run_on_load,
            controls,
            tried,
        })
    }

    pub fn only_with(mut self, tests: &[String]) -> Self {
        self.trusted_tests.retain(|id| tests.iter().any(|test| test == id));
        self
    }

    /// Learns which passing tests reach each probe point, and returns those that nothing reaches.
    pub fn probe<'s>(&mut self, mutated_files: &'s [MutatedFile]) -> Result<Vec<(&'s str, &'s ProbePoint)>> {
        let points =
            || mutated_files.iter().flat_map(|file| file.plan.points.iter().map(|point| (file.path, point)));
        let coverage = self.coverage;
        let candidates = points().filter(|(_, point)| !point.probe.is_empty()).flat_map(|(path, point)| {
            match coverage.reach(path, point.statement) {
                Reach::InTests | Reach::Never => coverage.tests_at(path, point.statement),
                Reach::AtImport | Reach::NoCode => self.trusted_tests.clone(),
            }
        });
        let hits = self.hits(mutated_files, self.in_order(candidates.collect::<BTreeSet<_>>()))?;
        let mut unreached = Vec::new();
        for (path, point) in points() {
            let tests = hits.get(&point.id).into_iter().flatten().map(String::as_str);
            let on_load = if point.probe.is_empty() {
                coverage.reach(path, point.statement) != Reach::Never
            } else {
                tests.clone().any(str::is_empty)
            };
            let mut tests =
                self.in_order(if point.probe.is_empty() { coverage.tests_in(path) } else { tests.collect() });
            if on_load {
                self.run_on_load.insert(point.id);
                // What runs on import may matter to any test.
                let first: BTreeSet<&str> = tests.iter().map(String::as_str).collect();
                let others =
                    self.in_order(self.trusted_tests.iter().copied().filter(|id| !first.contains(id)));
                tests.extend(others);
            }
            if tests.is_empty() || point.probe.is_empty() && !on_load {
                unreached.push((path, point));
            } else {
                self.reaching.insert(point.id, tests);
            }
        }
        Ok(unreached)
    }

    /// By probe point, the tests that hit its probe. The empty name stands for no test.
    fn hits(
        &mut self,
        mutated_files: &[MutatedFile],
        tests: Vec<String>,
    ) -> Result<BTreeMap<u64, BTreeSet<String>>> {
        let mut hits = BTreeMap::<u64, BTreeSet<String>>::new();
        if tests.is_empty() {
            return Ok(hits);
        }

        let probed = mutated_files.iter().map(|mutated_file| {
            let probes: Vec<Splice> =
                mutated_file.plan.points.iter().flat_map(|point| point.probe.clone()).collect();
            (mutated_file.path, self.instrument(mutated_file.source, &probes))
        });
        let (run, log) = self.logged(&probed.collect::<Vec<_>>(), &tests)?;
        self.strike_off(&run);

        // A test that was skipped or cut short may have reached a probe point, but has checked nothing.
        let passed: BTreeSet<&str> = run.passed().collect();
        for (point, test) in log.lines().filter_map(|line| line.split_once(' ')) {
            if let Ok(point) = point.parse()
                && (test.is_empty() || passed.contains(test))
            {
                hits.entry(point).or_default().insert(test.to_owned());
            }
        }
        Ok(hits)
    }

    /// The lines that some splices log under the quickest of the tests that `probe` found.
    /// Each file is a path, its text and its splices.
    pub fn observe(&self, files: &[(&str, &str, &[Splice])]) -> Result<Observed> {
        let reaching = self.reaching.values().flat_map(|tests| tests.iter().take(MOST_OBSERVED));
        let tests = self.in_order(reaching.map(String::as_str).collect::<BTreeSet<_>>());
        if files.is_empty() || tests.is_empty() {
            return Ok(Observed::default());
        }
        let texts = files.iter().map(|(path, source, splices)| (*path, self.instrument(source, splices)));
        let (run, log) = self.logged(&texts.collect::<Vec<_>>(), &tests)?;
        let cut_short = match run.ending {
            RunEnding::Finished => None,
            RunEnding::TimedOut => Some("the tests did not finish in time".to_owned()),
            RunEnding::OverCap(cap) => Some(format!("the tests were stopped for {cap}")),
            RunEnding::Incomplete(why) | RunEnding::Broken(why) => Some(text::one_line(&why, 300)),
        };
        Ok(Observed { lines: log.lines().map(str::to_owned).collect(), cut_short })
    }

    fn logged(&self, texts: &[(&str, String)], tests: &[String]) -> Result<(TestRun, String)> {
        let _ = fs_err::remove_file(self.log());
        let run = self.test(texts, tests, false, self.limit(tests) * 4)?;
        // The repository's code could have put a link or a pipe there.
        let log = Some(self.log()).filter(|log| log.is_file() && !log.is_symlink());
        // There is no file until something is logged.
        let log = log.map(fs_err::read).transpose()?.unwrap_or_default();
        Ok((run, String::from_utf8_lossy(&log).into_owned()))
    }

    /// The mutants that compile. The others count for nothing.
    pub fn viable<'s>(
        &self,
        mutants: Vec<(&'s MutatedFile<'s>, &'s Mutant)>,
    ) -> Result<Vec<(&'s MutatedFile<'s>, &'s Mutant)>> {
        let texts = mutants
            .iter()
            .map(|(file, mutant)| Splice::apply_all(file.source, std::slice::from_ref(&mutant.splice)));
        let compiles = self.workspace.toolchain.compiles(&texts.collect::<Vec<_>>())?;
        Ok(mutants
            .into_iter()
            .zip(compiles)
            .filter_map(|(mutant, compiles)| compiles.then_some(mutant))
            .collect())
    }

    /// The test that catches a mutant, if one does.
    pub fn catcher(&mut self, mutated_file: &MutatedFile, mutant: &Mutant) -> Result<Option<String>> {
        Ok(match self.try_mutant(mutated_file, mutant)? {
            Fate::Caught(test) => Some(test),
            Fate::Survived | Fate::CutShort(_) => None,
        })
    }

    /// It is caught if tests fail with it, and the same tests pass without it. Call `probe` first.
    pub fn try_mutant(&mut self, mutated_file: &MutatedFile, mutant: &Mutant) -> Result<Fate> {
        if let Some(fate) = self.known_fate(mutated_file, mutant) {
            return Ok(fate);
        }
        let mutated =
            [(mutated_file.path, self.instrument(mutated_file.source, std::slice::from_ref(&mutant.splice)))];
        for _ in 0..3 {
            let tests = self.tests_of(mutant);
            if tests.is_empty() {
                break;
            }
            let mut run = self.test(&mutated, &tests, true, self.limit(&tests))?;
            if matches!(run.ending, RunEnding::TimedOut | RunEnding::Broken(_)) {
                // A busy machine must not pass for an endless loop, or for a mutant that breaks the start.
                run = self.test(&mutated, &tests, true, self.limit(&tests) * 2)?;
            }
            if run.is_green() {
                break;
            }
            if let RunEnding::Incomplete(why) = &run.ending
                && run.failed().next().is_none()
            {
                return Ok(Fate::CutShort(text::one_line(why, 200)));
            }
            if let RunEnding::OverCap(cap) = run.ending
                && !self.stays_well_below_caps(mutated_file, &tests)?
            {
                return Ok(Fate::CutShort(format!(
                    "the tests were stopped for {cap}, and come near that with no mutant"
                )));
            }
            let failed_at = tests.iter().position(|id| run.failed().any(|failed| failed == id));
            let needed = failed_at.map_or(tests.len(), |index| index + 1);
            if self.passes_unmutated(mutated_file, &tests, needed)? {
                let unfinished = tests.iter().position(|id| !run.tests.contains_key(id));
                return Ok(Fate::Caught(tests[failed_at.or(unfinished).unwrap_or(0)].clone()));
            }
        }
        Ok(Fate::Survived)
    }

    fn tests_of(&self, mutant: &Mutant) -> Vec<String> {
        let reaching = self.reaching.get(&mutant.point).into_iter().flatten();
        reaching.filter(|id| self.trusted_tests.contains(id.as_str())).cloned().collect()
    }

    /// Tests that come near a cap can pass it by chance, which must not count as catching a runaway mutant.
    fn stays_well_below_caps(&self, mutated_file: &MutatedFile, tests: &[String]) -> Result<bool> {
        let checkout = self.workspace.checkout();
        checkout.switch_to(self.tree)?;
        checkout.write(mutated_file.path, &self.instrument(mutated_file.source, &[]))?;
        let request = TestRequest {
            only: Some(tests.to_vec()),
            timeout: Some(self.limit(tests) * 2),
            isolated: true,
            halve_caps: true,
            ..TestRequest::default()
        };
        Ok(self.workspace.test(&request)?.ending == RunEnding::Finished)
    }

    /// The control for a catch by the first `needed` of `tests`. It has the helpers that a mutant has.
    fn passes_unmutated(
        &mut self,
        mutated_file: &MutatedFile,
        tests: &[String],
        needed: usize,
    ) -> Result<bool> {
        if self.controls.iter().any(|passed| passed.starts_with(&tests[..needed])) {
            return Ok(true);
        }
        let tests = if self.seconds(tests) < CHEAP_SECONDS { tests } else { &tests[..needed] };
        let run = self.test(
            &[(mutated_file.path, self.instrument(mutated_file.source, &[]))],
            tests,
            false,
            self.limit(tests),
        )?;
        self.strike_off(&run);
        let passed: BTreeSet<&str> = run.passed().collect();
        let unproven: Vec<&String> = tests.iter().filter(|id| !passed.contains(id.as_str())).collect();
        if run.is_green() {
            // They are skipped, or not collected, when they run isolated.
            self.trusted_tests.retain(|id| !unproven.iter().any(|test| test == id));
        }
        let all_pass = run.is_green() && unproven.is_empty();
        self.controls.extend(all_pass.then(|| tests.to_vec()));
        Ok(all_pass)
    }

    fn test(
        &self,
        texts: &[(&str, String)],
        tests: &[String],
        stop: bool,
        limit: Duration,
    ) -> Result<TestRun> {
        let checkout = self.workspace.checkout();
        checkout.switch_to(self.tree)?;
        texts.iter().try_for_each(|(path, text)| checkout.write(path, text))?;
        let only = Some(tests.to_vec());
        let timeout = Some(limit);
        let request = TestRequest {
            only,
            timeout,
            stop_at_first_failure: stop,
            isolated: true,
            ..TestRequest::default()
        };
        self.workspace.test(&request)
    }

    fn strike_off(&mut self, run: &TestRun) {
        let failed: BTreeSet<&str> = run.failed().collect();
        self.trusted_tests
            .retain(|id| !failed.contains(id) && !failed.contains(id.split("::").next().unwrap_or(id)));
    }

    fn in_order<'t>(&self, tests: impl IntoIterator<Item = &'t str>) -> Vec<String> {
        fastest_first(self.run, tests.into_iter().filter(|id| self.trusted_tests.contains(id)))
    }

    fn seconds(&self, tests: &[String]) -> f32 {
        tests.iter().filter_map(|id| self.run.tests.get(id)).map(|test| test.seconds).sum()
    }

    /// Some times what these tests took, with the suite's time to start.
    fn limit(&self, tests: &[String]) -> Duration {
        let all: f32 = self.run.tests.values().map(|test| test.seconds).sum();
        let start = (self.run.elapsed.as_secs_f32() - all).max(0.0);
        Duration::from_secs_f32(5.0 + 3.0 * (start + self.seconds(tests)))
    }

    fn instrument(&self, source: &str, splices: &[Splice]) -> String {
        self.syntax.instrument(source, splices, &self.log())
    }

    fn log(&self) -> PathBuf {
        self.workspace.project.scratch().join("probes.log")
    }
}

/// Those of `tests` that passed in `run`. A file's tests stay together, since they share fixtures.
pub fn fastest_first<'a>(run: &TestRun, tests: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let mut files = std::collections::BTreeMap::<&str, Vec<(f32, &str)>>::new();
    for id in tests {
        let test = run.tests.get(id).filter(|test| test.status == TestStatus::Passed);
        files
            .entry(id.split("::").next().unwrap_or(id))
            .or_default()
            .extend(test.map(|test| (test.seconds, id)));
    }
    let mut files: Vec<_> = files.into_values().filter(|tests| !tests.is_empty()).collect();
    let mean = |tests: &[(f32, &str)]| tests.iter().map(|test| test.0).sum::<f32>() / tests.len() as f32;
    files.sort_by(|a, b| mean(a).total_cmp(&mean(b)));
    files.iter_mut().for_each(|tests| tests.sort_by(|a, b| a.0.total_cmp(&b.0)));
    files.into_iter().flatten().map(|(_, id)| id.to_owned()).collect()
}
