//! Makes a person's no last. An ignore, a decline or a revert names a finding's id, and edits can change that
//! id. So each also holds every finding that may be the refused one.

mod advisories;
mod origins;
mod successors;
#[cfg(test)]
mod tests;

use anyhow::Result;

pub use origins::note_listing;

use super::context::Context;
use super::publisher::History;
use crate::state::{Cause, Hold, KnownPull, PullStatus};
use crate::work::{Finding, Kind, Refusal, WhyNot};

/// Holds the findings that may be a refused one under another id.
pub fn hold_successors(
    context: &Context,
    history: &History,
    holds: &[Hold],
    findings: &mut [Finding],
) -> Result<()> {
    let refusals: Vec<&Hold> = holds.iter().filter(|hold| hold.cause.is_refusal()).collect();
    let origins = origins::of(context, history, &refusals, findings)?;
    let search = search(context);
    for hold in refusals {
        let Some(origin) = origins.get(&hold.finding) else { continue };
        for id in search.successors(hold, origin, findings)? {
            let Some(finding) = findings.iter_mut().find(|finding| finding.id == id) else { continue };
            let is_refused = matches!(finding.why_not, Some(WhyNot::Unwanted(_)));
            // `retry` of the successor is the owner's word that it is another finding.
            if !is_refused && !context.state.strikes(&id)?.forgives(hold.since) {
                finding.why_not =
                    Some(WhyNot::Unwanted(Refusal { reason: hold.reason_for_successor(), retry: Some(id) }));
            }
        }
    }
    Ok(())
}

/// Holds the findings that may be this pull request's under another id. Their fix would go past its reviewer.
pub fn hold_successors_of_pull(
    context: &Context,
    history: &History,
    pull: &KnownPull,
    findings: &mut [Finding],
) -> Result<()> {
    // A newer release replaces a bump that is still open.
    if pull.status != PullStatus::NeedsPerson || pull.kind.is_bump() {
        return Ok(());
    }
    for id in pull.findings() {
        if findings.iter().any(|finding| finding.id == *id) {
            continue;
        }
        let Some(origin) = history.origin_at(&pull.url, id) else { continue };
        let as_if_declined = Hold::new(context.repo(), id, Cause::Declined, "");
        let successors = search(context).successors(&as_if_declined, &origin, findings)?;
        for finding in findings.iter_mut().filter(|finding| successors.contains(&finding.id)) {
            if !matches!(finding.why_not, Some(WhyNot::Unwanted(_))) {
                finding.why_not = Some(WhyNot::Published(pull.url.clone()));
            }
        }
    }
    Ok(())
}

fn search<'a>(context: &'a Context) -> successors::Search<'a> {
    successors::Search {
        checkout: context.workspace.checkout(),
        kit: context.each_project().find_map(|project| project.workspace.toolchain.test_kit()),
    }
}

/// Whether a person has said no to new tests of this module. Ask after [`hold_successors`], which has the state
/// remember what only the forge knew.
pub fn has_refused_tests_of(context: &Context, module: &str) -> Result<bool> {
    let holds = context.state.holds(Some(context.repo()))?;
    let refusals: Vec<&Hold> = holds.iter().filter(|hold| hold.cause.is_refusal()).collect();
    let origins = origins::of(context, &History::default(), &refusals, &[])?;
    Ok(origins.values().any(|origin| origin.kind == Kind::Untested && origin.path.as_deref() == Some(module)))
}
