//! Each open target of the agents that the owner has turned on.

use std::sync::Arc;

use anyhow::Result;

use super::Found;
use crate::agents::{Agent, Files};
use crate::job::Job;
use crate::work::{Finding, Kind, Subject, WhyNot};

/// Far more than can be in open pull requests at once.
const MAX_LISTED: usize = 200;

pub fn find(job: &Job, found: &mut Found) -> Result<()> {
    let mut names = job.workspace.settings().agents.clone();
    // A run has room for one agent, so each in turn goes first for a day.
    let day = jiff::Timestamp::now().as_second() as usize / (24 * 60 * 60);
    let first = day.checked_rem(names.len()).unwrap_or(0);
    names.rotate_left(first);
    for name in names {
        // One broken agent does not stop the others.
        if let Err(error) = add_targets(job, &name, found) {
            found.problems.push(error);
        }
    }
    Ok(())
}

fn add_targets(job: &Job, name: &str, found: &mut Found) -> Result<()> {
    let checkout = job.workspace.checkout();
    let agent = Arc::new(Agent::load(Files::Committed(checkout), name)?);
    let assignments = agent.assignments();
    if assignments.is_empty() {
        found.notes.push(format!("{} has no open target; write each as `- [ ] target`", agent.queue_path));
        return Ok(());
    }
    let lack = agent.variables(&job.workspace.site, job.config, job.secrets).err();
    found.findings.extend(assignments.into_iter().take(MAX_LISTED).map(|assignment| Finding {
        path: assignment.target.as_ref().map(|_| agent.queue_path.clone()),
        line: assignment.target.as_ref().map(|target| target.line),
        title: assignment.name().to_owned(),
        why_not: lack.as_ref().map(|error| WhyNot::Lacking(error.to_string())),
        ..Finding::new(
            &checkout.source.identity,
            Kind::Agent,
            name,
            &[&assignment.identity()],
            Subject::Agent(assignment.clone()),
        )
    }));
    lack.map_or(Ok(()), Err)
}
