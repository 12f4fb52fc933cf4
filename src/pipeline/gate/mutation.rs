//! Whether the tests would notice if the code were wrong.

use std::collections::BTreeSet;
use std::time::Instant;

use anyhow::Result;

use super::code::{self, File};
use super::{Case, could_not_run, passed};
use crate::base::text;
use crate::toolchain::TestRun;
use crate::toolchain::syntax::Mutant;
use crate::work::{CheckResult, Verdict};
use crate::workspace::trials::{Fate, MutantRunner, MutatedFile, Until};

pub const NAME: &str = "mutation";

/// A change with more mutants than this is too large to prove.
pub const MOST_MUTANTS: usize = 80;

/// Of the list of survivors, so that a check's detail is shown whole wherever it goes.
const LONGEST_LIST: usize = 280;

/// A check, with the mutants that no test caught.
pub struct Trial {
    pub check: CheckResult,
    pub survivors: Vec<String>,
}

#[derive(Default)]
pub struct Tally {
    caught: usize,
    survivors: Vec<String>,
}

/// Every mutant of the new source must be caught. `run` is the traced suite on the changed tree.
pub fn all_caught(case: &Case, run: &TestRun) -> Result<Trial> {
    with_new_source(case, run, |mut runner, mutated_files| {
        if let Some(refusal) = too_many(mutated_files) {
            return Ok(refusal.into());
        }
        runner.probe(mutated_files)?;
        let mut tally = Tally::default();
        tally.until_survivor(&mut runner, mutated_files, "")?;
        Ok(tally.all_must_be_caught())
    })
}

/// The policy's `min_score` on a sample of `max_mutants` of the new source.
pub fn sampled(case: &Case, run: &TestRun) -> Result<Trial> {
    with_new_source(case, run, |runner, mutated_files| sample(case, runner, mutated_files))
}

/// `min_score` on a sample of the mutants of these lines of the changed tree, with only these tests.
pub fn of_lines(
    case: &Case,
    run: &TestRun,
    path: &str,
    lines: &BTreeSet<u32>,
    tests: &[String],
) -> Result<Trial> {
    case.workspace.apply(case.change)?;
    let source = case.workspace.checkout().read(path)?.unwrap_or_default();
    let plan = case.workspace.toolchain.syntax().map(|syntax| syntax.mutants(path, &source, lines));
    match (MutantRunner::new(case.workspace, Some(case.change), run), plan.transpose()) {
        (Err(why), _) => Ok(could_not_run(NAME, why).into()),
        (_, Err(why)) => Ok(could_not_run(NAME, &format!("in {path}, {why}")).into()),
        (Ok(runner), Ok(plan)) => {
            let mutated_file = MutatedFile { path, source: &source, plan: plan.unwrap_or_default() };
            sample(case, runner.only_with(tests), &[mutated_file])
        }
    }
}

fn with_new_source(
    case: &Case,
    run: &TestRun,
    try_them: impl FnOnce(MutantRunner, &[MutatedFile]) -> Result<Trial>,
) -> Result<Trial> {
    let (runner, files) =
        match (MutantRunner::new(case.workspace, Some(case.change), run), code::compare(case)?) {
            (Ok(runner), Ok(files)) => (runner, files),
            (Err(why), _) => return Ok(could_not_run(NAME, why).into()),
            (_, Err(why)) => return Ok(could_not_run(NAME, &why).into()),
        };
    let source: Vec<File> = files.into_iter().filter(|file| !case.is_test(file.revision.path)).collect();
    if !source.iter().any(needs_mutants) {
        return Ok(passed(NAME, "no source code changes, other than by known-safe rewrites").into());
    }
    try_them(runner, &added(&source))
}

pub fn needs_mutants(File { difference, .. }: &File) -> bool {
    !difference.added.points.is_empty() || !difference.removed.points.is_empty()
}

pub fn added<'a>(files: &[File<'a>]) -> Vec<MutatedFile<'a>> {
    let side = |file: &File<'a>| MutatedFile {
        path: file.revision.path,
        source: file.revision.after,
        plan: file.difference.added.clone(),
    };
    files.iter().map(side).collect()
}

pub fn removed<'a>(files: &[File<'a>]) -> Vec<MutatedFile<'a>> {
    let side = |file: &File<'a>| MutatedFile {
        path: file.revision.path,
        source: file.revision.before,
        plan: file.difference.removed.clone(),
    };
    files.iter().filter(|file| !file.revision.before.is_empty()).map(side).collect()
}

pub fn too_many<'a>(mutated_files: impl IntoIterator<Item = &'a MutatedFile<'a>>) -> Option<CheckResult> {
    let count: usize = mutated_files.into_iter().map(|mutated_file| mutated_file.plan.mutants.len()).sum();
    let detail =
        format!("the change needs {count} planted faults to prove, and at most {MOST_MUTANTS} are tried");
    (count > MOST_MUTANTS).then(|| CheckResult::new(NAME, Verdict::Draft, detail))
}

fn mutants<'s>(mutated_files: &'s [MutatedFile]) -> Vec<(&'s MutatedFile<'s>, &'s Mutant)> {
    mutated_files.iter().flat_map(|file| file.plan.mutants.iter().map(move |mutant| (file, mutant))).collect()
}

fn sample(case: &Case, mut runner: MutantRunner, mutated_files: &[MutatedFile]) -> Result<Trial> {
    let rules = &case.policy.mutation;
    let mut drawn = mutants(mutated_files);
    // Seeded, so that judging a change again draws the same sample.
    fastrand::Rng::with_seed(0).shuffle(&mut drawn);
    drawn.truncate(rules.max_mutants.saturating_mul(3));
    runner.probe(mutated_files)?;
    let mut tally = Tally::default();
    let mut viable = runner.viable(drawn)?;
    viable.truncate(rules.max_mutants);
    runner.try_together(&viable, Until::End)?;
    for (mutated_file, mutant) in viable {
        tally.try_one(&mut runner, mutated_file, mutant, "")?;
    }
    Ok(tally.must_score(rules.min_score))
}

impl Tally {
    /// `label` goes before a survivor's place.
    pub fn until_survivor(
        &mut self,
        runner: &mut MutantRunner,
        mutated_files: &[MutatedFile],
        label: &str,
    ) -> Result<()> {
        if self.survivors.is_empty() {
            let (viable, started) = (runner.viable(mutants(mutated_files))?, Instant::now());
            runner.try_together(&viable, Until::FirstSurvivor)?;
            for (mutated_file, mutant) in viable {
                if !self.try_one(runner, mutated_file, mutant, label)? {
                    break;
                }
            }
            tracing::debug!("the mutants took {:.3} s", started.elapsed().as_secs_f32());
        }
        Ok(())
    }

    fn try_one(
        &mut self,
        runner: &mut MutantRunner,
        mutated_file: &MutatedFile,
        mutant: &Mutant,
        label: &str,
    ) -> Result<bool> {
        let fate = runner.try_mutant(mutated_file, mutant)?;
        let is_caught = matches!(fate, Fate::Caught(_));
        let mut name = format!("{label}{}:{}: {}", mutated_file.path, mutant.line, mutant.description);
        if let Fate::CutShort(why) = fate {
            name += &format!(" (with it, {why})");
        }
        tracing::debug!("{} {name}", if is_caught { "caught" } else { "missed" });
        self.caught += usize::from(is_caught);
        self.survivors.extend((!is_caught).then_some(name));
        Ok(is_caught)
    }

    pub fn all_must_be_caught(self) -> Trial {
        match self.survivors.first() {
            Some(survivor) => {
                let check = CheckResult::new(
                    NAME,
                    Verdict::Draft,
                    format!("no test notices this planted fault: {survivor}"),
                );
                Trial { check, survivors: self.survivors }
            }
            None => self.must_score(1.0),
        }
    }

    /// As many whole survivors as fit, and at least one.
    fn missed(&self) -> String {
        if self.survivors.is_empty() {
            return String::new();
        }
        let list = |most| text::list(&self.survivors, most);
        let most = (1..=self.survivors.len()).rfind(|&most| list(most).chars().count() <= LONGEST_LIST);
        format!("; they missed {}", list(most.unwrap_or(1)))
    }

    fn must_score(self, min_score: f64) -> Trial {
        let tried = self.caught + self.survivors.len();
        let score = format!("the tests caught {} of {}", self.caught, text::count(tried, "mutant"));
        let missed = self.missed();
        let draft = |detail: String| CheckResult::new(NAME, Verdict::Draft, detail);
        let check = match tried {
            0 => draft(
                "no fault can be planted in this code, so nothing shows that the tests would notice one"
                    .into(),
            ),
            _ if self.caught as f64 / tried as f64 >= min_score => passed(NAME, score + &missed),
            _ => draft(format!("{score}, under the `min_score` of {min_score}{missed}")),
        };
        Trial { check, survivors: self.survivors }
    }
}

impl From<CheckResult> for Trial {
    fn from(check: CheckResult) -> Self {
        Self { check, survivors: Vec::new() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn survivors_are_listed_whole_or_only_counted() {
        let survivor = format!("m.py:1: `{}` removed", "x".repeat(90));
        let tally = Tally { caught: 9, survivors: vec![survivor.clone(); 8] };
        assert_eq!(
            tally.must_score(0.5).check.detail,
            format!("the tests caught 9 of 17 mutants; they missed {survivor}, {survivor} and 6 more")
        );
    }

    #[test]
    fn the_score_must_reach_the_minimum_and_no_mutants_is_no_score() {
        let tally = |caught, missed| Tally { caught, survivors: vec!["m".into(); missed] };
        assert_eq!(tally(4, 4).must_score(0.5).check.verdict, Verdict::Merge);
        assert_eq!(tally(3, 4).must_score(0.5).check.verdict, Verdict::Draft);
        assert_eq!(tally(0, 0).must_score(0.0).check.verdict, Verdict::Draft);
        assert_eq!(tally(79, 1).all_must_be_caught().check.verdict, Verdict::Draft);
        assert_eq!(tally(0, 0).all_must_be_caught().check.verdict, Verdict::Draft);
    }
}
