//! An agent's work on one target. The model edits; greenkeep runs, measures and keeps the records.

mod bench;
mod ignored;
mod record;
mod relay;
mod rounds;
mod session;
mod step;

use anyhow::Result;

use super::{Patch, Task};
use crate::agents::Assignment;
use session::Session;

pub fn patch(task: &Task, assignment: &Assignment) -> Result<Patch> {
    let mut session = Session::start(&task.job, assignment)?;
    session.tell(&task.earlier_attempts(), "");
    let (record, step, author) = session.work()?;
    record.write(task.job.workspace.checkout(), assignment, &step, author).map(Patch::Made)
}
