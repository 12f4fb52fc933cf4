//! What a plan issue says: where the finding is, what will change, and what must be proven.

use super::body;
use crate::services::forge::text::code;
use crate::work::{Batch, Kind, Subject};

const PLAN: &str = "**Plan**";
const ON_HOLD: &str = "**Plan, on hold until you answer**";

pub fn describe(batch: &Batch) -> String {
    let place = match batch.only() {
        // The title has the rest.
        Some(finding) => {
            let location = code(&finding.location(), 200);
            format!("greenkeep found this in {location}. Its id is {}.", code(&finding.id, 12))
        }
        None => body::findings(batch),
    };
    format!("{place}\n\n{}", steps(&change(batch), batch.kind))
}

/// For a finding that is known only from its pull request.
pub fn of_unknown_change(kind: Kind) -> String {
    steps("Make one small change that fixes it", kind)
}

/// The body with the heading that says whether the plan is being carried out.
pub fn with_state(body: &str, is_parked: bool) -> String {
    let [old, new] = if is_parked { [PLAN, ON_HOLD] } else { [ON_HOLD, PLAN] };
    body.lines().map(|line| if line == old { new } else { line }).collect::<Vec<_>>().join("\n")
}

fn steps(change: &str, kind: Kind) -> String {
    let proof = match kind {
        Kind::Lint => "the code still does what it did",
        Kind::Vulnerable | Kind::Outdated => "your tests load the new release, and still pass",
        Kind::Untested => "the new tests pass every time, and fail when faults are planted in the code",
        Kind::Readiness => "no code changes, and the package still builds",
        Kind::Bug => "the new test fails without the fix, and passes with it",
        Kind::Ticket | Kind::Agent => "your tests still pass",
    };
    let then = match kind {
        Kind::Bug => "It is yours to review, unless the policy lets such a fix merge",
        _ => "greenkeep merges it once your CI, if you have any, passes",
    };
    format!(
        "{PLAN}\n\n1. {change}.\n2. Prove that {proof}. Without that proof, greenkeep does not merge it.\n\
         3. Open a pull request. {then}.\n\n\
         To say no, close this issue."
    )
}

fn change(batch: &Batch) -> String {
    let finding = batch.first();
    let file = code(finding.path.as_deref().unwrap_or_default(), 200);
    match &finding.subject {
        Subject::Lint(_) if finding.lacks_linter_fix() => {
            format!("Have a model write the smallest edit of {file} that fixes it")
        }
        Subject::Lint(_) => "Apply the linter's own fix, and change nothing else".to_owned(),
        Subject::Package(_) => "Change the pinned version in each file that pins it".to_owned(),
        Subject::Untested(_) => {
            format!(
                "Have a model write tests that record what {file} does today, and leave that file as it is"
            )
        }
        Subject::Readiness(_) => format!("Add what is missing to {file}"),
        Subject::Bug(_) => format!("Have a model write a test that shows the bug, and then a fix of {file}"),
        Subject::Published | Subject::Assigned => "Make one small change that fixes it".to_owned(),
    }
}
