//! The checks that stand alone. A new one is a file that defines a `Check`, and its line in this list.
//!
//! The checks that share a run of the suite or a set of mutants belong to a kind's evidence instead.

use anyhow::Result;

use super::judge::{Checks, Stage};
use super::{Case, GateReport, every_change, evidence};
use crate::work::{Kind, Verdict};

/// In the order in which they run. Those that run tests go after the evidence of the change's kind, and those of
/// any other stage before it.
#[rustfmt::skip]
const CHECKS: &[Check] = &[
    every_change::scope::CHECK,
    every_change::policy::CHECK,
    every_change::suppressions::CHECK,
    every_change::lint::CHECK,
    every_change::set_aside::CHECK,
    every_change::static_checks::CHECK,
    every_change::other_projects::CHECK,
];

pub struct Check {
    /// It must report under this name, or say that it does not apply. Otherwise the change is a draft.
    pub name: &'static str,
    pub stage: Stage,
    pub run: fn(&Case, &mut GateReport) -> Result<()>,
}

impl Checks for Case<'_> {
    fn kind(&self) -> Kind {
        self.kind
    }

    fn report(&self, stage: Stage, report: &mut GateReport) -> Result<()> {
        let listed = |report: &mut GateReport| run(stage, self, report);
        run_in_order(stage, report, listed, |report| evidence::run(stage, self, report))
    }
}

pub fn run(stage: Stage, case: &Case, report: &mut GateReport) -> Result<()> {
    for check in CHECKS.iter().filter(|check| check.stage == stage) {
        (check.run)(case, report)?;
        report.require(std::iter::once(check.name));
    }
    Ok(())
}

fn run_in_order(
    stage: Stage,
    report: &mut GateReport,
    listed: impl FnOnce(&mut GateReport) -> Result<()>,
    evidence: impl FnOnce(&mut GateReport) -> Result<()>,
) -> Result<()> {
    if stage == Stage::WithTests {
        evidence(report)?;
        return listed(report);
    }
    // A rejected change still reaches the review, and no check may run it.
    if report.verdict() > Verdict::Reject {
        listed(report)?;
    }
    evidence(report)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pipeline::gate::passed;

    fn order(stage: Stage, so_far: Verdict) -> String {
        let says = |name| {
            move |report: &mut GateReport| {
                report.add(passed(name, ""));
                Ok(())
            }
        };
        let mut report = GateReport::starting_at(so_far);
        run_in_order(stage, &mut report, says("listed"), says("evidence")).unwrap();
        report.checks().iter().map(|check| check.name.as_str()).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_listed_check_runs_in_whichever_stage_it_names() {
        for stage in [Stage::Rules, Stage::BeforeTests, Stage::Review] {
            assert_eq!(order(stage, Verdict::Merge), "listed evidence", "{stage:?}");
        }
        assert_eq!(order(Stage::WithTests, Verdict::Merge), "evidence listed");
        assert_eq!(order(Stage::Review, Verdict::Reject), "evidence");
    }
}
