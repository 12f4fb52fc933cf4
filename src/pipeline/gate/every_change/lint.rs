//! The finding is gone, and the linter reports nothing new.

use anyhow::Result;

use crate::base::failure::Failure;
use crate::pipeline::gate::checks::Check;
use crate::pipeline::gate::judge::Stage;
use crate::pipeline::gate::{Case, GateReport, could_not_run, lines, outcome, passed};
use crate::toolchain::LintCommand;
use crate::work::{Change, CheckResult, Diagnostic, Finding, Verdict};

pub const CHECK: Check = Check { name: "lint", stage: Stage::BeforeTests, run: check };

fn check(case: &Case, report: &mut GateReport) -> Result<()> {
    let toolchain = &case.workspace.toolchain;
    let mut results = Vec::new();
    if !toolchain.linters.is_empty() {
        results.push(by_linters(case)?);
    }
    if let Some(command) = &toolchain.lint_command {
        results.push(by_command(case, &**command)?);
    }
    if results.is_empty() {
        results.push(could_not_run("lint", "no lint command is known"));
    }
    report.add_all(results.into_iter().map(|result| excusing(case, result)));
    Ok(())
}

fn by_linters(case: &Case) -> Result<CheckResult> {
    let paths: Vec<&str> = case.change.paths().collect();
    let scan = |tree| -> Result<Vec<Diagnostic>> {
        case.workspace.checkout().switch_to(tree)?;
        let mut diagnostics = Vec::new();
        for linter in &case.workspace.toolchain.linters {
            diagnostics.extend(linter.scan(&paths)?);
        }
        Ok(diagnostics)
    };
    let before = scan(None)?;
    let after = scan(Some(case.change))?;
    let targets: Vec<&Diagnostic> = case.findings.iter().filter_map(Finding::diagnostic).collect();
    Ok(decide(case.change, &targets, &before, &after))
}

/// An exit code cannot tell new complaints from old ones, so the base must pass.
fn by_command(case: &Case, check: &dyn LintCommand) -> Result<CheckResult> {
    let line = check.command_line();
    let run = |tree| {
        case.workspace.checkout().switch_to(tree)?;
        case.workspace.install()?;
        check.run()
    };
    let after = match run(Some(case.change)) {
        Err(error) if !error.is_transient() => return Ok(could_not_run("lint", &format!("{error:#}"))),
        after => after?,
    };
    Ok(if after.success() {
        passed("lint", format!("`{line}` passes"))
    } else if run(None)?.success() {
        CheckResult::new("lint", Verdict::Reject, format!("`{line}` {}", after.complaint()))
    } else {
        could_not_run("lint", &format!("`{line}` fails without the change too"))
    })
}

/// Lines move and messages quote code, so complaints are counted by file and rule.
fn decide(
    change: &Change,
    targets: &[&Diagnostic],
    before: &[Diagnostic],
    after: &[Diagnostic],
) -> CheckResult {
    let alike = |a: &Diagnostic, b: &Diagnostic| a.path == b.path && a.rule == b.rule;
    let count = |all: &[Diagnostic], one: &Diagnostic| all.iter().filter(|other| alike(one, other)).count();
    let texts = |one: &Diagnostic| change.file(&one.path).map(lines::texts).unwrap_or_default();
    let line = |text: &'_ str, one: &Diagnostic| {
        text.lines().nth(one.line as usize - 1).map(|text_line| text_line.trim().to_owned())
    };
    let mut problems = Vec::new();
    for target in targets {
        let (old_text, new_text) = texts(target);
        let twins = |all: &[Diagnostic], text| {
            all.iter()
                .filter(|other| alike(other, target) && line(text, other) == line(old_text, target))
                .count()
        };
        let alike_targets = targets.iter().filter(|other| alike(other, target));
        let twin_targets =
            alike_targets.clone().filter(|other| line(old_text, other) == line(old_text, target));
        if count(after, target) + alike_targets.count() > count(before, target)
            || twins(after, new_text) + twin_targets.count() > twins(before, old_text)
        {
            problems.push(format!("{} is still reported in {}", target.rule, target.path));
        }
    }
    problems.dedup();
    let mut more: Vec<&Diagnostic> =
        after.iter().filter(|one| count(after, one) > count(before, one)).collect();
    // Of those, the ones that read as before are the least likely to be the new ones.
    let was_there = |one: &Diagnostic| {
        let (old_text, new_text) = texts(one);
        before.iter().any(|old| {
            alike(old, one) && old.message == one.message && line(old_text, old) == line(new_text, one)
        })
    };
    if !more.iter().all(|one| was_there(one)) {
        more.retain(|one| !was_there(one));
    }
    problems.extend(
        more.iter().map(|new| format!("{}:{} has a new {}: {}", new.path, new.line, new.rule, new.message)),
    );
    let fine = targets.first().map_or("the linter reports nothing new".into(), |first| {
        format!("{} is gone, and the linter reports nothing new", first.rule)
    });
    outcome("lint", Verdict::Reject, problems, fine)
}

/// A lint command that is missing or already broken is reported. It would otherwise make every run a draft.
fn excusing(case: &Case, lint: CheckResult) -> CheckResult {
    let is_excused = lint.verdict == Verdict::Draft && !case.kind.rules().needs_green_baseline;
    if is_excused { CheckResult { verdict: Verdict::Propose, ..lint } } else { lint }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pipeline::gate::tests::change;

    fn at(rule: &str, line: u32) -> Diagnostic {
        let rule = rule.into();
        let message = "bad".into();
        let path = "a.py".into();
        Diagnostic { rule, message, path, line, end_line: line, column: 1, serious: true, fix: None }
    }

    #[test]
    fn fixing_another_line_or_trading_one_complaint_for_another_rejects() {
        let change = change(&[("a.py", "one\ntwo\n", "\none\nfixed\n")]);
        let before = [at("B006", 1), at("B006", 2)];
        let detail =
            |target, after: &[Diagnostic]| decide(&change, &[&before[target]], &before, after).detail;
        assert_eq!(detail(1, &[at("B006", 2)]), "B006 is gone, and the linter reports nothing new");
        assert_eq!(detail(0, &[at("B006", 2)]), "B006 is still reported in a.py");
        assert_eq!(detail(1, &[at("B006", 2), at("B006", 3)]), "B006 is still reported in a.py");
        assert_eq!(detail(1, &[at("B006", 2), at("F821", 3)]), "a.py:3 has a new F821: bad");

        let both = decide(&change, &[&before[0], &before[1]], &before, &[at("B006", 2)]);
        assert_eq!(both.detail, "B006 is still reported in a.py");
    }
}
