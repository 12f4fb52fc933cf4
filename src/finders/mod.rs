//! The third stage: each finder lists what is wrong, and changes nothing.

mod agent;
mod hunt;
mod lint;
mod outdated;
mod readiness;
mod smallest_fix;
mod tickets;
mod untested;
mod updaters;
mod vulnerable;

use anyhow::Result;

pub use hunt::{hunt, is_hunting};
pub use untested::tests_first;

use crate::failure::{Failure, Outage};
use crate::job::Job;
use crate::text;
use crate::work::{Finding, Kind};

type Finder = fn(&Job, &mut Found) -> Result<()>;

const FINDERS: &[(Kind, Finder)] = &[
    (Kind::Vulnerable, vulnerable::find),
    (Kind::Lint, lint::find),
    (Kind::Outdated, outdated::find),
    (Kind::Untested, untested::find),
    (Kind::Readiness, readiness::find),
    (Kind::Bug, hunt::find),
    (Kind::Ticket, tickets::find),
    (Kind::Agent, agent::find),
];

#[derive(Default)]
pub struct Found {
    /// In the order of work.
    pub findings: Vec<Finding>,
    pub notes: Vec<String>,
    /// The kinds whose finder ran to its end. Only of those can a finding be called gone.
    pub complete: Vec<Kind>,
    /// What the owner must mend before some of the work can be done.
    pub problems: Vec<anyhow::Error>,
    /// The first service that was down.
    pub outage: Option<Outage>,
}

/// One finder's failure is a note, and the others go on.
pub fn find(job: &Job, wanted: impl Fn(Kind) -> bool) -> Result<Found> {
    let mut found = Found::default();
    for &(kind, finder) in FINDERS.iter().filter(|(kind, _)| wanted(*kind)) {
        match finder(job, &mut found) {
            Ok(()) => found.complete.push(kind),
            Err(error) if error.is_interruption() => return Err(error),
            Err(error) => {
                found.notes.push(format!(
                    "the {kind} finder failed: {}",
                    text::one_line(&format!("{error:#}"), 400)
                ));
                found.outage = found.outage.take().or(error.outage().cloned());
            }
        }
    }
    found.findings.sort_by_key(Finding::order);
    Ok(found)
}
