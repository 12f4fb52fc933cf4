//! The owner's `setup` command, which prepares an installed project for its tests.

use anyhow::Result;

use super::{Access, ProjectContext, shell};
use crate::base::failure::problem;
use crate::base::process::Cmd;

/// It runs as a part of the install: with the network, and without the tests' variables. What it writes stays
/// for the tests, and is no part of any change.
pub fn run(context: &ProjectContext, equip: impl FnOnce(Cmd) -> Result<Cmd>) -> Result<()> {
    let Some(line) = context.settings.setup.as_deref().filter(|line| !line.trim().is_empty()) else {
        return Ok(());
    };
    let folder = &context.folder;
    // The command is then for the other language, and may need its environment.
    if folder.is_javascript && context.is_discovered && !folder.other_family.is_empty() {
        return Ok(());
    }
    let mut command = equip(shell(context, line, Access::Install))?.env("GREENKEEP_PROJECT", folder.id());
    if context.is_discovered {
        // The owner wrote one command for the whole repository.
        command = command.cwd(context.checkout.root());
    }
    let output = context.checkout.installing(|| command.run())?;
    if output.success() {
        return Ok(());
    }
    Err(problem(
        format!("the setup command `{line}` {}", output.complaint()),
        "correct `setup` in the config; it runs again after each install, so it must work twice",
    ))
}
