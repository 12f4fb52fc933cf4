//! The linter's own safe fix, for one finding alone, or else a model's.

use anyhow::{Context, Result};

use super::{Patch, Task, lint_by_model};
use crate::toolchain::{Diagnostic, Linter};
use crate::work::Author;

pub fn patch(task: &Task, diagnostic: &Diagnostic) -> Result<Patch> {
    let checkout = task.job.workspace.checkout();
    let linter = task.job.workspace.toolchain.linter().context("there is no linter")?;
    let path = diagnostic.path.as_str();
    let before = checkout.read(path)?.unwrap_or_default();
    match (diagnostic.fixed(&before), task.earlier.last()) {
        (Some(after), None) => {
            let after = as_formatted(linter, path, &before, after);
            checkout.change_from_texts(&[(path, &after)], Author::Tool(linter.name()?)).map(Patch::Made)
        }
        // The linter would only make the same fix again.
        (Some(_), Some(last)) if task.job.models.unavailable().is_some() => {
            Ok(Patch::Refused(last.reason.clone()))
        }
        _ => lint_by_model::patch(task, linter, diagnostic),
    }
}

/// A repository that keeps a file formatted may well check that in CI.
pub(super) fn as_formatted(linter: &dyn Linter, path: &str, before: &str, after: String) -> String {
    match linter.format(path, before) {
        Ok(formatted) if formatted == before => linter.format(path, &after).unwrap_or(after),
        _ => after,
    }
}
