//! Where a project builds or type-checks, it still must. A test runner strips types, and bundles nothing.

use anyhow::Result;

use crate::base::failure::Failure;
use crate::base::process::Status;
use crate::base::{mask, text};
use crate::pipeline::gate::checks::Check;
use crate::pipeline::gate::judge::Stage;
use crate::pipeline::gate::{Case, GateReport, could_not_run, passed};
use crate::toolchain::{StaticChecks, StaticResult};
use crate::work::{CheckResult, Verdict};

const NAME: &str = "static";

/// It needs an install, so it has no place among the checks that sort fixes on every run.
pub const CHECK: Check = Check { name: NAME, stage: Stage::WithTests, run: check };

fn check(case: &Case, report: &mut GateReport) -> Result<()> {
    let Some(checks) =
        case.workspace.toolchain.static_checks.as_deref().filter(|_| case.may_go_somewhere(report))
    else {
        report.does_not_apply(NAME);
        return Ok(());
    };
    match compare(case, checks) {
        Ok(results) => report.add_all(results),
        Err(error) if error.is_transient() => return Err(error),
        Err(error) => report.add(could_not_run(NAME, &text::one_line(&format!("{error:#}"), 300))),
    }
    Ok(())
}

fn compare(case: &Case, checks: &dyn StaticChecks) -> Result<Vec<CheckResult>> {
    let run = |tree| {
        case.workspace.checkout().switch_to(tree)?;
        case.workspace.install()?;
        checks.run_all()
    };
    let after = run(Some(case.change))?;
    let before = if after.iter().all(|result| result.output.success()) { Vec::new() } else { run(None)? };
    Ok(after.iter().enumerate().map(|(index, after)| decide(before.get(index), after)).collect())
}

/// A command that fails without the change can still show a new type error.
fn decide(before: Option<&StaticResult>, after: &StaticResult) -> CheckResult {
    let line = &after.command_line;
    let reject = |detail: String| CheckResult::new(NAME, Verdict::Reject, mask::apply(&detail));
    if after.output.success() {
        return passed(NAME, format!("`{line}` passes"));
    }
    let has_ended = |result: &StaticResult| matches!(result.output.status, Status::Exited(_));
    let Some(before) = before.filter(|before| has_ended(before) && has_ended(after)) else {
        let unfinished = before.filter(|_| has_ended(after)).unwrap_or(after);
        return could_not_run(
            NAME,
            &text::one_line(&format!("`{line}` {}", unfinished.output.complaint()), 300),
        );
    };
    let count =
        |result: &StaticResult, error: &String| result.type_errors.iter().filter(|it| *it == error).count();
    let new = after.type_errors.iter().filter(|error| count(after, error) > count(before, error));
    match text::list(new, 3) {
        errors if !errors.is_empty() => reject(format!("`{line}` has new errors: {errors}")),
        _ if before.output.success() => reject(format!("`{line}` {}", after.output.complaint())),
        // It got past the types that stopped it before, and nothing shows how the rest went then.
        _ if after.type_errors.is_empty() && !before.type_errors.is_empty() => {
            could_not_run(NAME, &format!("`{line}` fails in another way than without the change"))
        }
        _ => passed(NAME, format!("`{line}` fails without the change too, and has no new type error")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::process::Output;

    fn result(status: Status, errors: &[&str]) -> StaticResult {
        let output = Output { status, stdout: Vec::new(), stderr: Vec::new(), elapsed: Default::default() };
        let type_errors = errors.iter().map(|error| error.to_string()).collect();
        StaticResult { command_line: "check".to_owned(), output, type_errors }
    }

    #[test]
    fn only_what_the_change_breaks_counts_against_it() {
        let verdict = |before: StaticResult, after| decide(Some(&before), &after).verdict;
        let (passes, fails) = (|| result(Status::Exited(0), &[]), |errors| result(Status::Exited(1), errors));
        let hangs = || result(Status::TimedOut, &[]);
        assert_eq!(verdict(fails(&["a"]), passes()), Verdict::Merge);
        assert_eq!(verdict(fails(&["a", "b"]), fails(&["a"])), Verdict::Merge);
        assert_eq!(verdict(fails(&[]), fails(&[])), Verdict::Merge);
        assert_eq!(verdict(passes(), fails(&[])), Verdict::Reject);
        assert_eq!(verdict(fails(&["a"]), fails(&["b"])), Verdict::Reject);
        assert_eq!(verdict(fails(&["a"]), fails(&["a", "a"])), Verdict::Reject);
        assert_eq!(verdict(fails(&["a"]), fails(&[])), Verdict::Draft);
        assert_eq!(verdict(passes(), hangs()), Verdict::Draft);
        assert_eq!(verdict(hangs(), fails(&[])), Verdict::Draft);
    }
}
