//! The fifth stage: decides how far a change may go. Each check can only lower the verdict.

mod review;

use anyhow::Result;

use crate::baseline::Baseline;
use crate::config::Policy;
use crate::job::Job;
use crate::model::Models;
use crate::toolchain::{TestRequest, TestRun};
use crate::work::{Change, CheckResult, Finding, Judgement, Kind, Verdict, WhyNot};
use crate::workspace::Workspace;

pub struct Case<'a> {
    pub workspace: &'a Workspace,
    pub baseline: &'a Baseline,
    pub policy: &'a Policy,
    pub models: &'a Models,
    pub kind: Kind,
    pub finding: Option<&'a Finding>,
    pub change: &'a Change,
}

pub struct Ruling {
    pub judgement: Judgement,
    /// The traced run of the whole suite on the changed tree, if it came to one.
    pub suite: Option<TestRun>,
}

pub fn judge(case: &Case) -> Result<Ruling> {
    let mut judgement = Judgement::starting_at(case.kind.traits().best);
    case.workspace.apply(case.change)?;
    let run = case.workspace.test(&TestRequest { coverage: true, ..TestRequest::default() })?;
    let same = run.is_green() && run.passed().eq(case.baseline.run.passed());
    let verdict = if same { Verdict::Merge } else { Verdict::Reject };
    judgement.add(CheckResult::new("suite", verdict, format!("{} passed", run.passed().count())));
    review::check(case, &judgement)?.into_iter().for_each(|check| judgement.add(check));
    Ok(Ruling { judgement, suite: Some(run) })
}

/// Why no change for this finding could pass, found without starting anything.
pub fn foresee(job: &Job, finding: &Finding) -> Option<WhyNot> {
    finding.path.clone().filter(|path| job.policy.forbids(path)).map(WhyNot::ForbiddenPath)
}
