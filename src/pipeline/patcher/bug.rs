//! A test that shows a claimed bug, and then its fix. No fix is paid for until the test fails as claimed.

use anyhow::Result;

use super::{Patch, Task, edits, lint, plan, test_file};
use crate::services::forge::text::prose;
use crate::services::model::{Request, Role, Tier, fenced_block, fill, listing, quote};
use crate::work::Bug;
use crate::workspace::trials::{NewTests, OnOldCode, reproduce};

const TEST_WRITER: Role = Role {
    name: "test writer",
    tier: Tier::Writer,
    instructions: include_str!("prompts/reproducer.md"),
    max_turns: 15,
};

const PATCHER: Role = Role {
    name: "patcher",
    tier: Tier::Writer,
    instructions: include_str!("prompts/bug_fixer.md"),
    max_turns: 15,
};

pub fn patch(task: &Task, bug: &Bug) -> Result<Patch> {
    let workspace = task.context.workspace;
    let module = bug.module.as_str();
    let checkout = workspace.checkout();
    let tests = NewTests::at(workspace, &bug.placement)?;
    if let Some(obstacle) = test_file::obstacle(tests)? {
        return Ok(Patch::Blocked(obstacle));
    }
    let file = test_file::instructions(task, tests)?;
    let before = checkout.read(module)?.unwrap_or_default();
    let values = [
        ("claim", &*quote("claim", &bug.claim.to_string())),
        ("module", &listing(module, &before, &bug.lines.clone().collect())),
        ("earlier", &task.earlier_attempts()),
    ];
    let brief = fill(include_str!("prompts/bug_task.md"), &values);
    let plan = plan::make(task, &format!("A test that shows this bug, and the fix.\n\n{brief}"))?;
    let ask = |role, more: &str| {
        task.context.models.ask(
            &Request::new(role, format!("{brief}{}\n{more}", plan.text)),
            checkout.root(),
            &workspace.trail,
        )
    };

    let answer = ask(TEST_WRITER, &file)?;
    let text = tests.kit.tidy(tests.path, &fenced_block(&answer.value, tests.kit.block_tags())?)?;
    let shown = match test_file::complaints(tests, &text)? {
        complaints if complaints.is_empty() => reproduce(tests, bug, &text)?,
        complaints => OnOldCode::ShowsNothing(format!(
            "the test file is not clean: {}",
            test_file::describe(&complaints)
        )),
    };
    let failure = match shown {
        OnOldCode::ShowsTheBug(reproduction) => quote("how it fails", &reproduction.message),
        OnOldCode::ShowsNothing(why) => {
            return Ok(Patch::Unfit(checkout.change_from_texts(&[(tests.path, &text)], answer.author)?, why));
        }
    };

    workspace.reset()?;
    let answer =
        ask(PATCHER, &format!("This new test must pass:\n\n{}\n{failure}", quote(tests.path, &text)))?;
    let mut edited = edits::apply(&answer.value, |path| Ok((path == module).then(|| before.clone())))?;
    let Some(mut after) = edited.remove(module).filter(|after| *after != before) else {
        return Ok(Patch::Failed("the edit changes nothing".to_owned()));
    };
    if let Some(linter) = workspace.toolchain.linter_for(module) {
        after = lint::as_formatted(linter, module, &before, after);
    }
    let mut change = checkout.change_from_texts(&[(module, &after), (tests.path, &text)], answer.author)?;
    change.pull_text.section =
        format!("A model claims, and another could not refute:\n\n{}", prose(&bug.claim.to_string(), 2000));
    change.pull_text.planner = plan.author;
    Ok(Patch::Made(change))
}
