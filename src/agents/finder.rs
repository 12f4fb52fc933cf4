//! Each open target of the agents that the owner has turned on.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;

use super::{Agent, Assignment, Files};
use crate::base::failure::Failure;
use crate::config::Secrets;
use crate::pipeline::context::Context;
use crate::pipeline::finders::Found;
use crate::work::{Finding, Kind, Subject, WhyNot};

/// Far more than can be in open pull requests at once.
const MAX_LISTED: usize = 200;

/// Each finding's target goes into `known`, by the finding's id.
pub fn find(
    context: &Context,
    secrets: &Secrets,
    known: &mut HashMap<String, Assignment>,
    found: &mut Found,
) -> Result<()> {
    let mut names = context.workspace.settings().agents.clone();
    // A run has room for one agent, so each in turn goes first for a day.
    let day = jiff::Timestamp::now().as_second() as usize / (24 * 60 * 60);
    let first = day.checked_rem(names.len()).unwrap_or(0);
    names.rotate_left(first);
    for name in names {
        // One broken agent does not stop the others.
        if let Err(error) = add_targets(context, secrets, &name, known, found) {
            found.problems.push(error);
        }
    }
    Ok(())
}

fn add_targets(
    context: &Context,
    secrets: &Secrets,
    name: &str,
    known: &mut HashMap<String, Assignment>,
    found: &mut Found,
) -> Result<()> {
    let checkout = context.workspace.checkout();
    let agent = Arc::new(Agent::load(Files::Committed(checkout), name)?);
    let assignments = agent.assignments();
    if assignments.is_empty() {
        found.notes.push(format!("{} has no open target; write each as `- [ ] target`", agent.queue_path));
        return Ok(());
    }
    let missing_variables = agent.variables(&context.workspace.project, context.config, secrets).err();
    for assignment in assignments.into_iter().take(MAX_LISTED) {
        let finding = Finding {
            path: assignment.target.as_ref().map(|_| agent.queue_path.clone()),
            line: assignment.target.as_ref().map(|target| target.line),
            title: assignment.name().to_owned(),
            why_not: missing_variables.as_ref().map(|error| WhyNot::Lacking {
                reason: error.to_string(),
                hint: error.hint().unwrap_or("set the variables that the brief names").to_owned(),
            }),
            ..Finding::new(
                &checkout.source.identity,
                Kind::Agent,
                name,
                &[&assignment.identity()],
                Subject::Assigned,
            )
        };
        known.insert(finding.id.clone(), assignment);
        found.findings.push(finding);
    }
    missing_variables.map_or(Ok(()), Err)
}
