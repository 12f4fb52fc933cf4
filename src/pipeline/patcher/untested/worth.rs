//! Keeps the sound tests that add coverage or catch a mutant, as many as the line budget allows.

use std::collections::BTreeSet;

use anyhow::{Context, Result};

use super::draft::Draft;
use crate::pipeline::patcher::Task;
use crate::toolchain::{Reach, TestRun};
use crate::work::UncoveredCode;
use crate::workspace::trials::{Contest, MutatedVersion, Survivor};

/// A fix's mutants are few, and may not be known yet, so a few more tests of its function stay.
const SPARES_FOR_A_FIX: usize = 6;

struct Candidate<'a> {
    name: &'a str,
    ids: Vec<String>,
    /// The uncovered lines that it runs.
    lines: BTreeSet<u32>,
}

/// `run` is traced, and the draft's tests passed in it.
pub fn keep_the_useful(task: &Task, draft: &mut Draft, run: &TestRun) -> Result<()> {
    let uncovered = draft.uncovered;
    let tests = draft.tests;
    let (before, after) =
        task.context.baseline.coverage().zip(run.coverage.as_ref()).context("no coverage was measured")?;
    let reaching: Vec<_> =
        uncovered.lines.iter().map(|&line| (line, after.tests_at(&uncovered.module, line))).collect();
    let ids = draft.ids(run);
    let candidates = ids.chunk_by(|a, b| tests.kit.name_in(a) == tests.kit.name_in(b)).map(|ids| {
        let run_by_it = reaching.iter().filter(|(_, tests)| ids.iter().any(|id| tests.contains(id.as_str())));
        Candidate {
            name: tests.kit.name_in(&ids[0]),
            ids: ids.to_vec(),
            lines: run_by_it.map(|reached| reached.0).collect(),
        }
    });
    let unrun = |line: &u32| {
        before.reach(&uncovered.module, *line) == Reach::Never
            && after.reach(&uncovered.module, *line) != Reach::AtImport
    };
    let wanted: BTreeSet<u32> = uncovered.lines.iter().copied().filter(unrun).collect();
    let (mut kept, mut spare) = cover(candidates.collect(), wanted.clone());

    let room = if uncovered.waiting.is_some() { SPARES_FOR_A_FIX } else { 0 };
    kept.extend(spare.extract_if(.., |candidate| !candidate.lines.is_empty()).take(room));
    let targets = targets(draft, &spare)?;
    let catchers = catchers(task, draft, &targets, &kept, &spare)?;
    kept.extend(spare.extract_if(.., |candidate| candidate.ids.iter().any(|id| catchers.contains(id))));
    // A sample cannot show that a test catches nothing.
    if uncovered.waiting.is_none() && !targets.iter().all(MutatedVersion::is_tried_in_full) {
        kept.extend(spare.extract_if(.., |candidate| !candidate.lines.is_empty()));
    }
    draft.drop(spare.iter().map(|candidate| {
        (candidate.name.to_owned(), "it runs no new line, and catches no new planted fault".to_owned())
    }))?;

    draft.tidy()?;
    while changed_lines(draft)? > task.context.policy.limits.max_diff_lines
        && let Some(least) = kept.pop()
    {
        draft
            .drop([(least.name.to_owned(), "the change would be longer than `max_diff_lines`".to_owned())])?;
        draft.tidy()?;
    }
    draft.missed = wanted
        .into_iter()
        .filter(|line| !kept.iter().any(|candidate| candidate.lines.contains(line)))
        .collect();
    Ok(())
}

/// With those of a fix that goes with the tests.
fn changed_lines(draft: &Draft) -> Result<usize> {
    let UncoveredCode { module, fixed, goes_with_the_fix, .. } = draft.uncovered;
    let change = match fixed.as_ref().filter(|_| *goes_with_the_fix) {
        Some(fixed) => draft.tests.tree_with(&draft.text, module, fixed)?,
        None => draft.tests.tree(&draft.text)?,
    };
    let is_changed_line = |line: &&str| line.starts_with(['+', '-']);
    // Each file's header has two such lines.
    Ok(change.diff.lines().filter(is_changed_line).count().saturating_sub(2 * change.files.len()))
}

/// Those that together run all of `wanted` that can be run, the most useful first, and the others.
fn cover(
    mut rest: Vec<Candidate<'_>>,
    mut wanted: BTreeSet<u32>,
) -> (Vec<Candidate<'_>>, Vec<Candidate<'_>>) {
    let mut chosen = Vec::new();
    loop {
        let gain = |index: &usize| rest[*index].lines.intersection(&wanted).count();
        let Some(best) = (0..rest.len()).rev().max_by_key(gain).filter(|best| gain(best) > 0) else {
            return (chosen, rest);
        };
        wanted = &wanted - &rest[best].lines;
        chosen.push(rest.remove(best));
    }
}

/// The mutants by which a spare test can earn its place.
fn targets(draft: &Draft, spare: &[Candidate]) -> Result<Vec<MutatedVersion>> {
    let lines: BTreeSet<u32> = spare.iter().flat_map(|candidate| candidate.lines.iter().copied()).collect();
    match draft.uncovered.fixed {
        _ if lines.is_empty() => Ok(Vec::new()),
        Some(_) => MutatedVersion::fix(draft.tests, draft.uncovered),
        None => MutatedVersion::lines(draft.tests, &draft.uncovered.module, &lines),
    }
}

/// The ids of the spare tests that catch a mutant which the old and the kept tests miss.
fn catchers(
    task: &Task,
    draft: &Draft,
    targets: &[MutatedVersion],
    kept: &[Candidate],
    spare: &[Candidate],
) -> Result<BTreeSet<String>> {
    let uncovered = draft.uncovered;
    let tests = draft.tests;
    let ids =
        |some: &[Candidate]| some.iter().flat_map(|candidate| candidate.ids.clone()).collect::<Vec<_>>();
    let known = &[uncovered.known_tests(&task.context.baseline.run), ids(kept)].concat();
    let new = &ids(spare);
    let catchers = |found: &[Survivor]| {
        found.iter().filter_map(|survivor| survivor.caught_by.clone()).collect::<BTreeSet<_>>()
    };
    let contest = Contest { tests, text: &draft.text, module: &uncovered.module, known, new };
    Ok(catchers(&contest.survivors(targets, |found| catchers(found).len() == new.len())?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_widest_test_comes_first_and_one_that_adds_no_line_is_spare() {
        let candidate = |(name, lines): (&'static str, &[u32])| Candidate {
            name,
            ids: Vec::new(),
            lines: lines.iter().copied().collect(),
        };
        let all: [(&str, &[u32]); 4] =
            [("part", &[1]), ("wide", &[1, 2]), ("twin", &[1, 2]), ("rare", &[3, 9])];
        let (chosen, spare) = cover(all.map(candidate).into(), [1, 2, 3, 4].into());
        let names =
            |some: &[Candidate]| some.iter().map(|candidate| candidate.name).collect::<Vec<_>>().join(" ");
        assert_eq!([names(&chosen), names(&spare)], ["wide rare", "part twin"]);
    }
}
