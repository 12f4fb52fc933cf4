//! The crew works a ticket: the manager plans, the inspector writes tests, and the janitor changes the code.

mod bench;
mod revision;
mod triage;

use anyhow::Result;

pub use revision::revise;

use super::roles::{INSPECTOR, JANITOR};
use super::{Assignment, Brief, Rights, TestCode, TicketPlan, TrackerSession};
use crate::base::text;
use crate::config::Category;
use crate::pipeline::context::Context;
use crate::pipeline::patcher::{Patch, Task};
use crate::services::forge::text::code;
use crate::services::model::{fill, quote};
use crate::toolchain::TestRequest;
use crate::work::{Change, PullText, Verdict};
use bench::Bench;

/// Ends an attempt before it has a change.
#[derive(Debug, thiserror::Error)]
enum Stop {
    #[error("{0}")]
    Failed(String),
    #[error("{0}")]
    Refused(String),
}

pub fn patch(task: &Task, session: &TrackerSession, assignment: &Assignment) -> Result<Patch> {
    work(task, session, assignment).or_else(|error| match error.downcast()? {
        Stop::Failed(reason) => Ok(Patch::Failed(reason)),
        Stop::Refused(reason) => Ok(Patch::Refused(reason)),
    })
}

fn work(task: &Task, session: &TrackerSession, assignment: &Assignment) -> Result<Patch> {
    let context = &task.context;
    let brief = triage::plan(task, session, assignment)?;
    let plan = &brief.plan;
    let category = brief.plan.category;
    session.note_brief(&brief);
    triage::check(context, plan)?;
    if let Some(trust) = assignment
        .trust
        .iter()
        .find(|standing| standing.category == category && standing.level <= Verdict::Shadow)
    {
        let reason = format!("trust: {category} is at {} ({})", trust.level, trust.reason);
        return Ok(Patch::Planned(format!("{reason}; the plan is: {}", text::headline(&plan.title, 200))));
    }

    let tests = TestCode::of(context.workspace, context.baseline)?;
    let inspector = Rights::Only(tests.clone());
    let janitor = Rights::AllBut(tests);
    let mut bench = Bench::new(context, session)?;
    let quoted = plan.quoted();
    let setbacks = triage::setbacks(task);
    let prompt = |template: &str, more: &str| {
        fill(template, &[("plan", &quoted), ("setbacks", &setbacks), ("more", more)])
    };

    let mut failure = String::new();
    if context.policy.requires_repro_test(category) {
        bench.employ(INSPECTOR, &inspector, &prompt(include_str!("prompts/reproduce_task.md"), ""))?;
        failure = reproduce(task, &bench.change)?;
    }
    let author =
        bench.employ(JANITOR, &janitor, &prompt(include_str!("prompts/janitor_task.md"), &failure))?;
    if category != Category::DocsGap && !has_no_test_command(context) {
        let task = prompt(include_str!("prompts/cover_task.md"), &quote("diff", &bench.change.diff));
        bench.offer(INSPECTOR, &inspector, &task)?;
    }
    Ok(Patch::Made(Change { author, pull_text: pull_text(assignment, &brief), ..bench.change }))
}

fn has_no_test_command(context: &Context) -> bool {
    context.baseline.run.is_opaque && context.baseline.run.tests.is_empty()
}

/// Shows the janitor how the new tests fail. If they do not, the rest of the attempt would be wasted.
fn reproduce(task: &Task, tests: &Change) -> Result<String> {
    let workspace = task.context.workspace;
    let is_code = |path: &&str| workspace.toolchain.syntax().is_none_or(|syntax| syntax.reads(path));
    let only: Vec<String> = tests.paths().filter(is_code).map(str::to_owned).collect();
    workspace.apply(tests)?;
    let only = Some(only).filter(|files| !files.is_empty());
    let run = workspace.test(&TestRequest { only, isolated: true, ..TestRequest::default() })?;
    workspace.trail.record("reproduction.log", &run.log);
    // A file that does not load has reproduced nothing.
    if run.failed().any(|id| tests.file(id).is_none()) {
        let values = [
            ("diff", &*quote("tests", &tests.diff)),
            ("log", &quote("output", &text::last_lines(&run.log, 60))),
        ];
        return Ok(fill(include_str!("prompts/failing_test.md"), &values));
    }
    let fault = if run.is_green() {
        "passes on the old code, so it does not reproduce the bug".to_owned()
    } else {
        format!("does not run: {}", text::one_line(&text::last_lines(&run.log, 6), 400))
    };
    Err(Stop::Failed(format!("the model's new test {fault}")).into())
}

fn pull_text(assignment: &Assignment, brief: &Brief) -> PullText {
    let TicketPlan { category, title, .. } = &brief.plan;
    let ticket = &assignment.ticket;
    PullText {
        title: Some(format!("{}: {}", category.commit_type(), text::headline(title, 180))),
        section: format!(
            "**Ticket:** [{}]({})\n\n{}",
            code(&ticket.key, 40),
            ticket.url,
            brief.plan.markdown()
        ),
        category: Some(category.to_string()),
        closes: Some(assignment.closes.clone()),
        ..PullText::default()
    }
}
