//! The evidence for a hunted bug: a test that fails before the fix and passes after, and the fix's mutants.

use anyhow::Result;

use super::stronger_tests;
use crate::config::Category;
use crate::pipeline::gate::edit::comments;
use crate::pipeline::gate::{Case, GateReport, could_not_run, lines, mutation, outcome};
use crate::toolchain::TestRun;
use crate::work::{Bug, CheckResult, Subject, Verdict};
use crate::workspace::trials::{NewTests, OnOldCode, Reproduction, reproduce};

const NAME: &str = "reproduction";

pub fn before_tests(case: &Case) -> Result<Vec<CheckResult>> {
    let (Some(bug), Some(syntax)) = (bug(case), case.workspace.toolchain.syntax()) else {
        return Ok(vec![could_not_run(NAME, "the finding names no bug that a test could reproduce")]);
    };
    let tests = NewTests::at(case.workspace, &bug.placement)?;
    let edited = case.change.files.iter().filter(|file| file.path != tests.path).filter(|file| {
        let (before, after) = lines::texts(file);
        file.path != bug.module || syntax.embedded_tests(before) != syntax.embedded_tests(after)
    });
    let mut faults: Vec<String> =
        edited.map(|file| format!("{} changes its existing tests", file.path)).collect();
    let disturbances = tests.disturbances(stronger_tests::text_of(case, tests));
    faults.extend(disturbances.iter().map(|(line, why)| format!("{}:{line}: {why}", tests.path)));
    let max_level = case.policy.categories.get(&Category::Bug).and_then(|rules| rules.max_level);
    let reproduction = match reproduce(tests, bug, stronger_tests::text_of(case, tests))? {
        OnOldCode::ShowsTheBug(reproduction) => level(&reproduction, max_level),
        OnOldCode::ShowsNothing(why) => CheckResult::new(NAME, Verdict::Reject, why),
    };
    let frozen = outcome("frozen-tests", Verdict::Reject, faults, "the existing tests are the same");
    Ok(vec![comments::check(case.change, syntax), frozen, reproduction])
}

pub fn after_tests(case: &Case, run: &TestRun, report: &mut GateReport) -> Result<()> {
    let Some(bug) = bug(case) else { return Ok(()) };
    let tests = NewTests::at(case.workspace, &bug.placement)?;
    let ids = tests.ids(stronger_tests::text_of(case, tests), run);
    report.add(stronger_tests::soundness(case, tests, &ids)?);
    if report.verdict() == Verdict::Reject {
        return Ok(());
    }
    // To merge by itself it must meet the bar of any other fix. Short of that it may still be worth a look.
    if report.verdict() == Verdict::Merge {
        let mut every = mutation::all_caught(case, run)?;
        let is_proven = every.check.verdict == Verdict::Merge;
        every.check.verdict = every.check.verdict.max(Verdict::Propose);
        report.add_trial(every);
        if is_proven {
            return Ok(());
        }
    }
    report.add_trial(stronger_tests::reject_if_weak(mutation::sampled(case, run)?));
    Ok(())
}

fn bug<'a>(case: &Case<'a>) -> Option<&'a Bug> {
    if let Subject::Bug(bug) = &case.finding()?.subject { Some(bug) } else { None }
}

/// The claim, the test and the fix all come from a model. Only a crash is wrong without its word for it.
fn level(Reproduction { message, is_crash }: &Reproduction, max_level: Option<Verdict>) -> CheckResult {
    let verdict = max_level.unwrap_or(if *is_crash { Verdict::Merge } else { Verdict::Propose });
    let what = if *is_crash { "crashes" } else { "fails the new test, and does not crash" };
    let policy = max_level.map(|level| format!("; the policy's `max_level` is {level}")).unwrap_or_default();
    CheckResult::new(NAME, verdict, format!("the old code {what} ({message}){policy}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use Verdict::{Merge, Propose};

    #[test]
    fn only_a_crash_merges_unless_the_policy_says_otherwise() {
        let verdict =
            |is_crash, most| level(&Reproduction { message: String::new(), is_crash }, most).verdict;
        assert_eq!([verdict(true, None), verdict(false, None)], [Merge, Propose]);
        assert_eq!([verdict(true, Some(Propose)), verdict(false, Some(Merge))], [Propose, Merge]);
    }
}
