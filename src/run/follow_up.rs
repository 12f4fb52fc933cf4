//! The findings that depend on how the others stand: tests for a fix that waits, and a hunt when all is done.

use anyhow::Result;

use super::push::Push;
use super::{RepoReport, ending, recall};
use crate::baseline::Status;
use crate::failure::Failure;
use crate::job::Job;
use crate::work::{Finding, Kind, Slot, WhyNot};
use crate::{finders, gate};

/// Adds an `untested` finding for each serious one that only lacks evidence. It goes before the other tests.
pub fn tests_first(job: &Job, findings: &mut Vec<Finding>, stale: &[String]) -> Result<()> {
    let mut serious: Vec<Finding> = findings.iter().filter(|finding| finding.serious).cloned().collect();
    recall::hold(job, &mut serious, stale)?;
    for finding in &mut serious {
        finding.why_not = finding.why_not.take().or_else(|| gate::foresee(job, finding));
    }
    findings.splice(0..0, finders::tests_first(job, &serious)?);
    findings.sort_by_key(Finding::order);
    Ok(())
}

/// New bugs, if no other upkeep is left and a fix could land today.
pub fn hunt(job: &Job, push: Option<&mut Push>, report: &mut RepoReport) -> Result<Vec<Finding>> {
    let is_left = |finding: &Finding| {
        finding.kind.traits().slot == Slot::Upkeep
            && matches!(finding.why_not, None | Some(WhyNot::NotNow(_)))
    };
    if !finders::is_hunting(job)
        || report.findings.iter().any(is_left)
        || job.baseline.status() == Status::Red
        || job.models.unavailable().is_some()
        || push.map(|push| push.admit_kind(job, Kind::Bug)).transpose()?.flatten().is_some()
    {
        return Ok(Vec::new());
    }
    let job = &Job { models: &job.models.task(), ..*job };
    let bugs = finders::hunt(job, &mut report.notes);
    ending::charge(job, "")?;
    bugs.or_else(|error| if error.is_postponed() { Ok(Vec::new()) } else { Err(error) })
}
