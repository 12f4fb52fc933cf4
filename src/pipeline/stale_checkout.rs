//! A dry run reads the owner's checkout, which may lack what has merged on the forge since their last pull.

use anyhow::Result;
use jiff::Timestamp;

use super::context::Context;
use super::report::RepoReport;
use crate::base::text;
use crate::work::WhyNot;

/// Holds each finding whose fix has merged and is not in the checkout, and notes that the checkout is behind.
/// It asks no remote: it goes by greenkeep's own record, and by the owner's last fetch.
pub fn hold_merged(context: &Context, report: &mut RepoReport) -> Result<()> {
    let checkout = context.workspace.checkout();
    if checkout.source.folder.is_none() {
        return Ok(());
    }
    let mut pulls = context.state.merged_since(Timestamp::UNIX_EPOCH)?;
    pulls.retain(|pull| pull.repo == context.repo() && pull.reverted_by.is_none());
    let mut missing = 0;
    for pull in pulls {
        let findings = report.findings.iter_mut();
        let fixed: Vec<_> = findings.filter(|finding| pull.findings().contains(&finding.id)).collect();
        if !fixed.is_empty() && !checkout.has_fix_of(&pull.finding)? {
            missing += 1;
            for finding in fixed {
                finding.why_not = Some(WhyNot::Merged(pull.url.clone()));
            }
        }
    }
    let behind = checkout.source.commits_behind()?.max(missing);
    if behind > 0 {
        let commits = text::count(behind, "commit");
        report.note(&format!("this checkout is at least {commits} behind its remote; run `git pull`"));
    }
    Ok(())
}
