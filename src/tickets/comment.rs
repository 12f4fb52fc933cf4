//! The comment with which the work on a ticket ends.

use super::TicketPlan;
use crate::services::forge::text::{code, inline};
use crate::services::tracker;
use crate::work::{Ending, Outcome};

pub const POSTPONED: &str = "greenkeep will come back to this ticket";

/// `is_transient` tells a cause that ends by itself, such as an outage, from one that needs a person.
pub fn closing(
    outcome: &Outcome,
    plan: Option<&TicketPlan>,
    label: &str,
    is_transient: bool,
) -> (String, tracker::Ending) {
    let reason = inline(outcome.reason.as_deref().unwrap_or("no reason was recorded"), 2000);
    let url = outcome.url.as_deref().unwrap_or_default();
    let opening = match outcome.result {
        Ending::Proposed | Ending::Merged => {
            return (
                format!("greenkeep opened a pull request, ready for review: {url}"),
                tracker::Ending::InReview,
            );
        }
        Ending::Drafted => {
            let words =
                format!("greenkeep opened a draft pull request: {url}\n\nWhy it is a draft: {reason}");
            return (words, tracker::Ending::InReview);
        }
        Ending::Waiting if is_transient => {
            return (format!("{POSTPONED}: {reason}"), tracker::Ending::Postponed);
        }
        Ending::Shadowed => "greenkeep changed nothing, and leaves you its plan",
        Ending::Waiting | Ending::Failed | Ending::Parked => "greenkeep could not finish this ticket",
    };
    let plan = plan.map(|plan| plan.markdown() + "\n\n").unwrap_or_default();
    let again = format!("To have it try again, put the {} label back.", code(label, 100));
    (format!("{opening}: {reason}\n\n{plan}{again}"), tracker::Ending::HandedBack)
}

pub fn already_open(url: &str) -> String {
    format!("greenkeep has opened a pull request for this: {url}\n\nClose that first to have it start again.")
}
