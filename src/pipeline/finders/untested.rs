//! Modules that the tests barely run, and functions whose fix waits for tests.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use anyhow::Result;

use super::Found;
use crate::base::failure::Postponed;
use crate::base::text;
use crate::pipeline::context::Context;
use crate::toolchain::test_kit::TestKit;
use crate::work::{Author, Change, Finding, Kind, Placement, Subject, UncoveredCode, WhyNot};

const FEWEST_STATEMENTS: usize = 5;

pub fn find(context: &Context, found: &mut Found) -> Result<()> {
    let Some(kit) = context.workspace.toolchain.test_kit() else { return Ok(()) };
    let Some(coverage) = context.baseline.coverage() else {
        let why = "untested code was not looked for: only a suite that passes shows what is covered";
        return Err(Postponed(why.to_owned()).into());
    };
    let missed = |module| coverage.statements(module).filter(|(_, ran)| !ran).map(|(lines, _)| lines);
    let modules =
        own_modules(context, |module| missed(module).count() * 2 > coverage.statements(module).count())?;
    // Plain logic first: its tests need no stand-ins, and pin the most.
    let mut ranked = Vec::new();
    for module in modules {
        let pure =
            kit.pure_functions(module, &context.workspace.checkout().read(module)?.unwrap_or_default())?;
        let is_pure = |line: &u32| pure.iter().any(|function| function.lines.contains(line));
        let in_pure = missed(module).filter(|lines| is_pure(lines.start())).count();
        let is_mostly_pure = in_pure * 2 > missed(module).count();
        ranked.push((Reverse((is_mostly_pure, in_pure, missed(module).count())), module));
    }
    ranked.sort();
    for (_, module) in ranked {
        let Some(placement) = place(context, kit, module)? else { continue };
        let lines: BTreeSet<u32> = missed(module).flatten().collect();
        let functions = kit.functions(&context.workspace.checkout().read(module)?.unwrap_or_default());
        let can_be_called =
            functions.iter().any(|function| lines.range(function.lines.clone()).next().is_some());
        let missed = missed(module).count();
        let all = coverage.statements(module).count();
        let title = format!("add tests for {module}, where {missed} of {all} statements never run");
        let uncovered = UncoveredCode {
            module: module.to_owned(),
            lines,
            placement,
            waiting: None,
            fixed: None,
            goes_with_the_fix: false,
        };
        let mut finding = Finding { title, ..finding(context, "coverage", "", uncovered) };
        if !can_be_called {
            finding.hold(WhyNot::NothingToCall);
        }
        found.findings.push(finding);
    }
    Ok(())
}

fn place(context: &Context, kit: &dyn TestKit, module: &str) -> Result<Option<Placement>> {
    let Some(mut placement) = kit.place(module, None, &context.baseline.run)? else { return Ok(None) };
    if placement.manifest.take_if(|(path, _)| context.policy.forbids(path)).is_some() {
        placement.lacks_runner = true;
    }
    Ok(Some(placement))
}

/// The owner's own source files that are large enough to work on, and that `wanted` accepts.
pub(super) fn own_modules<'a>(
    context: &Context<'a>,
    wanted: impl Fn(&'a str) -> bool,
) -> Result<Vec<&'a str>> {
    let checkout = context.workspace.checkout();
    let coverage = context.baseline.coverage();
    let tracked = checkout.files()?;
    let mut modules: Vec<&str> = (context.baseline.source_files())
        .filter(|path| tracked.contains(*path) && !context.policy.forbids(path))
        .filter(|path| {
            coverage.is_some_and(|coverage| coverage.statements(path).count() >= FEWEST_STATEMENTS)
        })
        .filter(|path| !context.workspace.toolchain.looks_like_test(path) && wanted(path))
        .collect();
    let foreign = crate::git::ownership::foreign(checkout, modules.iter().copied())?;
    modules.retain(|path| !foreign.contains(*path));
    Ok(modules)
}

/// Tests that pin what a function does, for each hunted bug in one that the tests hardly run.
pub fn tests_first(context: &Context, findings: &[Finding]) -> Result<Vec<Finding>> {
    let lacks_evidence = |finding: &&Finding| {
        matches!(finding.why_not, Some(WhyNot::NoTests | WhyNot::NotCovered(_) | WhyNot::WeakTests(_)))
    };
    let checkout = context.workspace.checkout();
    let mut aimed = Vec::new();
    for held in findings.iter().filter(lacks_evidence) {
        let Some(mut uncovered) = aim(context, held)? else { continue };
        if let Some(WhyNot::WeakTests(_)) = held.why_not {
            // A draft that no longer applies is of no use.
            let draft = context.state.last_diff(&held.id)?;
            let draft =
                draft.and_then(|diff| checkout.change_from_patch(diff.as_bytes(), Author::Unknown).ok());
            uncovered.fixed = draft.and_then(|change| change.file(&uncovered.module)?.after.clone());
        }
        aimed.push(evidence(context, held, uncovered));
    }
    Ok(aimed)
}

/// The tests that would go with a finding's fix, as a finding. `None` if no test can be aimed at it.
pub fn tests_for_a_fix(context: &Context, held: &Finding, fix: Option<&Change>) -> Result<Option<Finding>> {
    let Some(uncovered) = aim(context, held)? else { return Ok(None) };
    let fixed = fix.and_then(|fix| fix.file(&uncovered.module)?.after.clone());
    let tests = evidence(context, held, UncoveredCode { fixed, goes_with_the_fix: true, ..uncovered });
    Ok(Some(tests).filter(|tests| tests.why_not.is_none()))
}

/// At the function that holds the finding.
fn aim(context: &Context, held: &Finding) -> Result<Option<UncoveredCode>> {
    let module = held.path.as_deref().filter(|path| context.baseline.source_files().any(|own| own == *path));
    let (Some(kit), Some(module), Some(line)) = (context.workspace.toolchain.test_kit(), module, held.line)
    else {
        return Ok(None);
    };
    let functions = kit.functions(&context.workspace.checkout().read_base(module)?.unwrap_or_default());
    let Some(function) = functions.into_iter().find(|function| function.lines.contains(&line)) else {
        return Ok(None);
    };
    // A module's first tests get a file that later ones can join.
    let Some(placement) = place(context, kit, module)? else { return Ok(None) };
    Ok(Some(UncoveredCode {
        module: module.to_owned(),
        lines: function.lines.collect(),
        placement,
        waiting: Some(format!("{} {} {}", held.rule, held.location(), held.title)),
        fixed: None,
        goes_with_the_fix: false,
    }))
}

fn evidence(context: &Context, held: &Finding, uncovered: UncoveredCode) -> Finding {
    let title = format!("add tests that can prove a fix of {} in {}", held.rule, uncovered.module);
    Finding {
        title: text::headline(&title, 200),
        line: held.line,
        serious: true,
        ..finding(context, "evidence", &held.id, uncovered)
    }
}

/// The new file's name is part of the id: once that file is merged, what is still missed is a new finding.
/// Tests that join an old file leave the id as it is.
fn finding(context: &Context, rule: &str, aimed_at: &str, uncovered: UncoveredCode) -> Finding {
    let module = uncovered.module.clone();
    let test_path = uncovered.placement.path.clone();
    let subject = Subject::Untested(Box::new(uncovered));
    let finding =
        Finding::new(context.repo(), Kind::Untested, rule, &[&module, &test_path, aimed_at], subject);
    let why_not = context.policy.forbids(&test_path).then_some(WhyNot::ForbiddenPath(test_path));
    Finding { path: Some(module), why_not, ..finding }
}
