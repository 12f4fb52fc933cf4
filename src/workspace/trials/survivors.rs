//! The mutants that known tests miss, and which new test catches each.

use std::collections::BTreeSet;

use anyhow::{Context, Result};

use super::{MutantRunner, MutatedFile, NewTests, Until};
use crate::toolchain::syntax::{MutationPlan, Revision, Sources};
use crate::toolchain::{TestRequest, TestRun};
use crate::work::UncoveredCode;

/// Of each version of a module, so that a large one takes no longer than a minute or two.
const MOST_TRIED: usize = 40;

pub struct Survivor {
    pub name: String,
    /// The id of a new test.
    pub caught_by: Option<String>,
}

/// A version of a module, and its mutants that matter.
pub struct MutatedVersion {
    label: &'static str,
    source: String,
    plan: MutationPlan,
}

/// The old and the new tests, by id, that are set against the mutants.
pub struct Contest<'a> {
    pub tests: NewTests<'a>,
    pub text: &'a str,
    pub module: &'a str,
    pub known: &'a [String],
    pub new: &'a [String],
}

impl MutatedVersion {
    /// The mutants of these lines as they are. Code that cannot be parsed has none.
    pub fn lines(tests: NewTests, module: &str, lines: &BTreeSet<u32>) -> Result<Vec<Self>> {
        let syntax =
            tests.workspace.toolchain.syntax().context("greenkeep cannot analyse this project's language")?;
        let source = tests.workspace.checkout().read_base(module)?.unwrap_or_default();
        let plan = syntax.mutants(module, &source, lines).unwrap_or_default();
        Ok(vec![Self { label: "", source, plan }])
    }

    /// Whether a contest tries all its mutants.
    pub fn is_tried_in_full(&self) -> bool {
        self.plan.mutants.len() <= MOST_TRIED
    }

    /// The mutants by which the gate will judge the fix that waits, if there is one.
    pub fn fix(tests: NewTests, uncovered: &UncoveredCode) -> Result<Vec<Self>> {
        let (Some(fixed), Some(syntax)) = (&uncovered.fixed, tests.workspace.toolchain.syntax()) else {
            return Ok(Vec::new());
        };
        let checkout = tests.workspace.checkout();
        let source = checkout.read_base(&uncovered.module)?.unwrap_or_default();
        let paths = Vec::from_iter(checkout.files()?.iter().cloned());
        let read = |path: &str| checkout.read_lossy(path).ok().flatten();
        let sources = Sources::new(&paths, &read);
        let revision = Revision { path: &uncovered.module, before: &source, after: fixed };
        let difference = syntax.compare(&revision, &sources).unwrap_or_default();
        Ok(vec![
            Self { label: "in the fixed ", source: fixed.clone(), plan: difference.added },
            Self { label: "", source, plan: difference.removed },
        ])
    }
}

impl UncoveredCode {
    /// The existing tests that could notice a fault in it.
    pub fn known_tests(&self, suite: &TestRun) -> Vec<String> {
        let Some(coverage) = &suite.coverage else { return Vec::new() };
        let tests: BTreeSet<&str> = match self.fixed {
            Some(_) => coverage.tests_in(&self.module),
            None => self.lines.iter().flat_map(|&line| coverage.tests_at(&self.module, line)).collect(),
        };
        tests.into_iter().map(str::to_owned).collect()
    }
}

impl Contest<'_> {
    /// It stops as soon as those found so far are `enough`.
    pub fn survivors(
        &self,
        targets: &[MutatedVersion],
        enough: impl Fn(&[Survivor]) -> bool,
    ) -> Result<Vec<Survivor>> {
        let workspace = self.tests.workspace;
        let mut survivors = Vec::new();
        for MutatedVersion { label, source, plan } in
            targets.iter().filter(|version| !version.plan.mutants.is_empty())
        {
            let tree = self.tests.tree_with(self.text, self.module, source)?;
            let only = Some([self.known, self.new].concat());
            let timeout = Some(workspace.settings().timeout());
            let run = self
                .tests
                .run(&tree, TestRequest { only, timeout, coverage: true, ..TestRequest::default() })?;
            let runner =
                |tests| MutantRunner::new(workspace, Some(&tree), &run).map(|runner| runner.only_with(tests));
            let (Ok(mut known), Ok(mut new)) = (runner(self.known), runner(self.new)) else { continue };
            let mutated_files = [MutatedFile { path: self.module, source, plan: plan.clone() }];
            let mutated_file = &mutated_files[0];
            known.probe(&mutated_files)?;
            new.probe(&mutated_files)?;
            let mut drawn: Vec<_> =
                mutated_file.plan.mutants.iter().map(|mutant| (mutated_file, mutant)).collect();
            // Not the gate's seed: tests must not be chosen by the sample that then scores them.
            fastrand::Rng::with_seed(1).shuffle(&mut drawn);
            drawn.truncate(MOST_TRIED);
            let viable = known.viable(drawn)?;
            known.try_together(&viable, Until::End)?;
            new.try_together(&viable, Until::End)?;
            for (_, mutant) in viable {
                if known.catcher(mutated_file, mutant)?.is_none() {
                    let name = format!("{label}{}:{}: {}", self.module, mutant.line, mutant.description);
                    survivors.push(Survivor { name, caught_by: new.catcher(mutated_file, mutant)? });
                    if enough(&survivors) {
                        return Ok(survivors);
                    }
                }
            }
        }
        Ok(survivors)
    }
}
