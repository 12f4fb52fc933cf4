//! The linter's own safe fix, for one finding alone.

use anyhow::{Context, Result};

use super::{Patch, Task};
use crate::toolchain::Diagnostic;
use crate::work::{Author, Change};

pub fn patch(task: &Task, diagnostic: &Diagnostic) -> Result<Patch> {
    // The linter would only make the same fix again.
    if task.earlier.is_empty()
        && let Some(change) = linters_fix(task, diagnostic)?
    {
        return Ok(Patch::Made(change));
    }
    Ok(Patch::Refused(task.earlier.last().map_or("there is no safe fix".to_owned(), |it| it.reason.clone())))
}

fn linters_fix(task: &Task, diagnostic: &Diagnostic) -> Result<Option<Change>> {
    let workspace = task.job.workspace;
    let linter = workspace.toolchain.linter().context("there is no linter")?;
    let path = diagnostic.path.as_str();
    let before = workspace.checkout().read(path)?.unwrap_or_default();
    let Some(mut after) = diagnostic.fixed(&before) else { return Ok(None) };
    // A repository that keeps this file formatted may well check that in CI.
    if linter.format(path, &before).is_ok_and(|formatted| formatted == before) {
        after = linter.format(path, &after).unwrap_or(after);
    }
    workspace.checkout().change_from_texts(&[(path, &after)], Author::Tool(linter.name()?)).map(Some)
}
