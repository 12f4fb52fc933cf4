//! The tickets that a person labelled.

use std::collections::HashMap;

use anyhow::Result;

use super::trust::Standing;
use super::{Assignment, TrackerSession};
use crate::base::failure::Failure;
use crate::base::text;
use crate::config::Category;
use crate::pipeline::context::Context;
use crate::pipeline::finders::Found;
use crate::pipeline::publisher::OwnPull;
use crate::services::tracker::{Ticket, Tracker};
use crate::work::{Finding, Kind, Subject};

/// Each finding's ticket goes into `assignments`, by the finding's id.
pub fn find(
    context: &Context,
    session: &TrackerSession,
    assignments: &mut HashMap<String, Assignment>,
    found: &mut Found,
) -> Result<()> {
    let tickets = match session.waiting(context) {
        // A dry run on a checkout needs no remote, so it does not fail for want of one.
        Err(error)
            if !error.is_interruption()
                && !session.is_live()
                && context.workspace.settings().tracker.is_none() =>
        {
            let cause = text::one_line(&error.to_string(), 200);
            found.leave_unchecked(Kind::Ticket, format!("tickets were not looked for: {cause}"));
            return Ok(());
        }
        tickets => tickets?,
    };
    // With `--push` the pull requests are at hand, so the dashboard's table is renewed for free.
    let Some(tracker) = session.tracker(context)?.filter(|_| session.is_live() || !tickets.is_empty()) else {
        return Ok(());
    };
    let trust = session.trust(context)?;
    for ticket in tickets {
        let finding = finding_of(context, &ticket);
        session.catch_up(context, &finding.id, &ticket)?;
        assignments.insert(finding.id.clone(), assignment_of(&**tracker, ticket, trust.clone()));
        found.findings.push(finding);
    }
    Ok(())
}

/// The ticket of an open pull request. It is in review, and so not among those that wait.
pub fn of_pull(
    context: &Context,
    session: &TrackerSession,
    own: &OwnPull,
) -> Result<Option<(Finding, Assignment)>> {
    let (Some(origin), Some(tracker)) = (own.origin(), session.tracker(context)?) else { return Ok(None) };
    let ticket = tracker.ticket(&origin.rule)?;
    let project = Some(context.workspace.folder().id());
    // A tracker may have given the ticket another key since.
    let finding = Finding { id: own.marker.finding.clone(), project, ..finding_of(context, &ticket) };
    let is_its_own = |category: &Category| Some(category.to_string()) == own.marker.category;
    let category = Category::OF_TICKETS.into_iter().find(is_its_own);
    let assignment = assignment_of(&**tracker, ticket, session.trust(context)?);
    Ok(Some((finding, Assignment { category, ..assignment })))
}

fn finding_of(context: &Context, ticket: &Ticket) -> Finding {
    let finding = Finding::new(context.repo(), Kind::Ticket, &ticket.key, &[], Subject::Assigned);
    Finding { title: text::headline(&ticket.title, 200), ..finding }
}

fn assignment_of(tracker: &dyn Tracker, ticket: Ticket, trust: Vec<Standing>) -> Assignment {
    Assignment { closes: tracker.closing_line(&ticket), ticket, trust, declined: None, category: None }
}
