//! The crew revises its pull request. The manager reads the review, and the roles that edit get only its new plan.

use anyhow::Result;

use super::bench::Bench;
use super::{Stop, has_no_test_command, pull_text, triage};
use crate::config::Category;
use crate::pipeline::patcher::{Revised, Revision, Task};
use crate::services::model::{fill, quote};
use crate::tickets::roles::{INSPECTOR, JANITOR};
use crate::tickets::{Assignment, Rights, TestCode, TrackerSession};
use crate::work::Change;

pub fn revise(
    task: &Task,
    session: &TrackerSession,
    assignment: &Assignment,
    revision: &Revision,
) -> Result<Revised> {
    work(task, session, assignment, revision).or_else(|error| match error.downcast()? {
        Stop::Failed(reason) | Stop::Refused(reason) => Ok(Revised::Failed(reason)),
    })
}

fn work(
    task: &Task,
    session: &TrackerSession,
    assignment: &Assignment,
    revision: &Revision,
) -> Result<Revised> {
    let context = &task.context;
    context.workspace.checkout().switch_to(revision.change.as_ref())?;
    let (brief, reply) = triage::plan_revision(task, session, assignment, revision)?;
    let Some(brief) = brief else { return Ok(Revised::Unchanged { reply }) };
    session.note_brief(&brief);
    triage::check(context, &brief.plan)?;

    let tests = TestCode::of(context.workspace, context.baseline)?;
    let mut bench = Bench::new(context, session)?;
    if let Some(change) = &revision.change {
        bench.change = change.clone();
    }
    let prompt = |template: &str, so_far: &Change| {
        let diff = quote("diff", &so_far.diff);
        fill(
            template,
            &[("plan", &brief.plan.quoted()), ("diff", &diff), ("setbacks", &triage::setbacks(task))],
        )
    };
    let task = prompt(include_str!("prompts/revise_code_task.md"), &bench.change);
    bench.offer(JANITOR, &Rights::AllBut(tests.clone()), &task)?;
    let author = bench.change.author.clone();
    if brief.plan.category != Category::DocsGap && !has_no_test_command(context) {
        let task = prompt(include_str!("prompts/revise_tests_task.md"), &bench.change);
        bench.offer(INSPECTOR, &Rights::Only(tests), &task)?;
    }
    if revision.change.as_ref().is_some_and(|reviewed| reviewed.tree == bench.change.tree) {
        return Err(Stop::Failed("the model changed nothing, although it had planned a change".into()).into());
    }
    let change = Change { author, pull_text: pull_text(assignment, &brief), ..bench.change };
    Ok(Revised::Changed { change: Box::new(change), reply })
}
