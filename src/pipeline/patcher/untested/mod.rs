//! Characterization tests. A model chooses the calls, and greenkeep records what they give.

mod draft;
mod worth;

use anyhow::Result;

use super::{Patch, Task, plan, test_file};
use crate::pipeline::context::Context;
use crate::services::model::{Request, Role, Tier, fenced_block, fill, listing, quote, unescaped};
use crate::toolchain::Reach;
use crate::work::{BugClaim, Change, Placement, UncoveredCode};
use crate::workspace::trials::{Contest, MutatedVersion, NewTests};
use draft::{Contradiction, Draft, Unfit};

const TEST_WRITER: Role = Role {
    name: "test writer",
    tier: Tier::Writer,
    instructions: include_str!("prompts/test_writer.md"),
    max_turns: 15,
};

/// Of the files that the writer is shown beside the module. The rest is there to be read.
const MOST_RELATED_BYTES: usize = 24 << 10;

pub fn patch(task: &Task, uncovered: &UncoveredCode) -> Result<Patch> {
    let workspace = task.context.workspace;
    let own_file = NewTests::at(workspace, &uncovered.placement)?;
    let home = home(task, uncovered)?;
    let mut tests = home.as_ref().map_or(Ok(own_file), |home| NewTests::at(workspace, home))?;
    if home.is_none()
        && let Some(obstacle) = test_file::obstacle(tests)?
    {
        return Ok(Patch::Blocked(obstacle));
    }
    let survivors = survivors(task, tests, uncovered)?;
    let never_runs = |&line: &u32| {
        task.context
            .baseline
            .coverage()
            .is_some_and(|coverage| coverage.reach(&uncovered.module, line) == Reach::Never)
    };
    if survivors.is_empty() && !uncovered.lines.iter().any(never_runs) {
        return Ok(Patch::Blocked(
            "the tests already run these lines, and no further test could prove the fix".to_owned(),
        ));
    }

    let checkout = workspace.checkout();
    let source = checkout.read_base(&uncovered.module)?.unwrap_or_default();
    let values = [
        ("file", &*test_file::instructions(task, tests)?),
        ("module", &listing(&uncovered.module, &source, &uncovered.lines)),
        ("related", &related_files(tests, &uncovered.module, &source)?),
        ("aim", &aim(task, uncovered, &survivors)?),
        ("last", &last_attempt(task)),
    ];
    let prompt = fill(include_str!("prompts/test_writer_task.md"), &values);
    let plan = plan::make(task, &prompt)?;
    let request = Request::new(TEST_WRITER, prompt + &plan.text);
    let answer = task.context.models.ask(&request, checkout.root(), &workspace.trail)?;
    let written = fenced_block(&answer.value, tests.kit.block_tags())?;
    if !fits(tests, &written)? {
        tests = own_file;
    }

    let mut draft = Draft::new(tests, uncovered, &written);
    let unfit = match draft.sift().and_then(|run| worth::keep_the_useful(task, &mut draft, &run)) {
        Ok(()) => None,
        Err(error) if error.is::<Contradiction>() => return Ok(Patch::Refused(error.to_string())),
        Err(error) => Some(error.downcast::<Unfit>()?),
    };
    let text = if unfit.is_some() { &written } else { &draft.text };
    let mut change = Change { author: answer.author, ..tests.tree(text)? };
    change.pull_text.section = draft.account();
    change.pull_text.planner = plan.author;
    change.pull_text.noticed_bugs = noticed_bugs(&answer.value);
    Ok(match unfit {
        Some(Unfit(reason)) => Patch::Unfit(change, reason),
        None => Patch::Made(change),
    })
}

/// Why no test could pass the gate, found without a model.
pub fn obstacle(task: &Task, uncovered: &UncoveredCode) -> Result<Option<String>> {
    match home(task, uncovered)? {
        Some(_) => Ok(None),
        None => test_file::obstacle(NewTests::at(task.context.workspace, &uncovered.placement)?),
    }
}

/// The module's existing test file, if a test that joins it can pass the gate.
fn home(task: &Task, uncovered: &UncoveredCode) -> Result<Option<Placement>> {
    let Context { workspace, baseline, policy, .. } = task.context;
    let path = uncovered.placement.home.as_ref();
    let is_text = |path: &str| workspace.checkout().read_base(path).is_ok();
    let Some(path) = path.filter(|path| !policy.forbids(path) && is_text(path)) else { return Ok(None) };
    let home = uncovered.placement.moved_to(path, workspace, &baseline.run)?;
    Ok(test_file::obstacle(NewTests::at(workspace, &home)?)?.is_none().then_some(home))
}

/// Whether the code around the new tests leaves the old ones alone. A test that does not is dropped by itself.
fn fits(tests: NewTests, written: &str) -> Result<bool> {
    let file = tests.file(&tests.kit.tidy(tests.path, written)?)?;
    let all = tests.kit.tests(&file);
    let is_in_a_test = |line: &u32| all.iter().any(|test| test.lines.contains(line));
    Ok(tests.disturbances(&file).iter().all(|(line, _)| is_in_a_test(line)))
}

fn related_files(tests: NewTests, module: &str, source: &str) -> Result<String> {
    let mut shown = String::new();
    for path in tests.kit.related_files(module, source, tests.placement)? {
        let text = tests.workspace.checkout().read_lossy(&path).unwrap_or_default().unwrap_or_default();
        if !text.trim().is_empty() && shown.len() + text.len() <= MOST_RELATED_BYTES {
            shown += &format!("\n{}\n", quote(&path, &text));
        }
    }
    Ok(if shown.is_empty() { shown } else { format!("\nThe shared fixtures, and what it imports:\n{shown}") })
}

fn noticed_bugs(answer: &str) -> Vec<BugClaim> {
    let claims = answer.lines().filter_map(|line| line.trim().strip_prefix("BUG:"));
    claims.filter_map(|json| serde_json::from_str(json).ok()).collect()
}

/// The mutants of the waiting fix that today's tests miss.
fn survivors(task: &Task, tests: NewTests, uncovered: &UncoveredCode) -> Result<Vec<String>> {
    let known = &uncovered.known_tests(&task.context.baseline.run);
    let contest = Contest { tests, text: "", module: &uncovered.module, known, new: &[] };
    Ok(contest
        .survivors(&MutatedVersion::fix(tests, uncovered)?, |_| false)?
        .into_iter()
        .map(|survivor| survivor.name)
        .collect())
}

fn aim(task: &Task, uncovered: &UncoveredCode, survivors: &[String]) -> Result<String> {
    let Some(waiting) = &uncovered.waiting else { return Ok(String::new()) };
    let mut aim = format!(
        "\nThis is being fixed, and your tests must pass before and after. Pin all that the function does \
         rightly, with and without each optional argument, and not the flaw:\n\n{}\n",
        quote("finding", waiting)
    );
    if let Some(fixed) = &uncovered.fixed {
        let checkout = task.context.workspace.checkout();
        let fix = checkout.change_from_texts(&[(&uncovered.module, fixed)], crate::work::Author::Unknown)?;
        let fix = quote("the fix", &fix.diff);
        aim += &format!("\n{fix}\n");
    }
    if !survivors.is_empty() {
        let faults = quote("faults", &survivors.join("\n"));
        aim += &format!("\nNo test notices these faults yet. Write one that fails for each:\n\n{faults}\n");
    }
    Ok(aim)
}

/// A retry corrects the last file, and does not start again.
fn last_attempt(task: &Task) -> String {
    let last = task.earlier.iter().rev().find_map(|rejected| rejected.change.as_ref());
    let (Some(change), Some(rejected)) = (last, task.earlier.last()) else { return task.earlier_attempts() };
    format!(
        "\nThe last attempt failed. It was undone, so write its good tests again, and add what is missing.\n\n{}\n{}\n{}\n",
        quote("why it failed", &rejected.reason),
        quote("what became of its tests", &unescaped(&change.pull_text.section)),
        quote("its change", &change.diff),
    )
}
