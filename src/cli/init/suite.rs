//! The stack, its commands, and one run of the suite. That run is cached for the first real one.

use anyhow::Result;

use super::Init;
use crate::base::failure::usage;
use crate::base::text;
use crate::config::CommandSettings;
use crate::pipeline::baseline::{Projects, Status};
use crate::pipeline::clone::open_repository;
use crate::pipeline::publish::mirror_to_read;
use crate::toolchain;
use crate::workspace::Workspace;

impl Init<'_> {
    pub(super) fn try_suite(&mut self) -> Result<()> {
        let mirror = mirror_to_read(&self.run, &self.source)?;
        let repository = loop {
            let repository =
                open_repository(&self.run, &self.settings, &self.source, &mirror, &mut Vec::new())?;
            for workspace in repository.workspaces() {
                self.say("stack", describe(workspace))?;
            }
            if self.ask.confirm("Are these commands right?", true)? {
                break repository;
            }
            self.edit_commands(repository.first())?;
        };
        let projects = Projects::measure(&repository)?;
        projects.first_problem().map_or(Ok(()), Err)?;
        for note in projects.set_aside_notes() {
            self.say("tests", note)?;
        }
        let summary = projects.summary();
        let covered = summary.coverage.map(|percent| format!(", {percent}% covered")).unwrap_or_default();
        match summary.status {
            Status::NoTests => self.say("tests", "there are none, so only fixes that need no test can merge"),
            _ => self.say("tests", format!("{} passed{covered}", text::count(summary.passed, "test"))),
        }
    }

    fn edit_commands(&mut self, workspace: &Workspace) -> Result<()> {
        let stack = &workspace.toolchain.stack;
        let folder =
            self.ask.text("The folder to install and test in (blank for the top)", &self.settings.tests)?;
        if folder.starts_with(['/', '~']) || folder.split(['/', '\\']).any(|part| part == "..") {
            return Err(usage(
                format!("{folder} is outside the repository"),
                "give a path from its top folder",
            ));
        }
        if folder != self.settings.tests {
            // Another folder may hold another stack.
            self.settings.tests = folder;
        } else if stack.takes_test_arguments() {
            let given = shlex::try_join(self.settings.pytest_args.iter().map(String::as_str))?;
            let typed = shlex::split(&self.ask.text("Further arguments for the tests", &given)?);
            self.settings.pytest_args =
                typed.ok_or_else(|| usage("a quote is left open", "write them as in a shell"))?;
        } else {
            if stack.is_built_in {
                self.say("stack", "with commands of your own, greenkeep only audits, and works on tickets")?;
            }
            let CommandSettings { install, test, lint } = &toolchain::shell_commands(&workspace.project);
            let ask = |name: &str, line: &Option<String>| {
                self.ask
                    .text(&format!("The {name} command (blank for none)"), line.as_deref().unwrap_or(""))
                    .map(Some)
            };
            self.settings.commands = Some(CommandSettings {
                install: ask("install", install)?,
                test: ask("test", test)?,
                lint: ask("lint", lint)?,
            });
        }
        Ok(())
    }
}

fn describe(workspace: &Workspace) -> String {
    let stack = &workspace.toolchain.stack;
    let CommandSettings { install, test, lint } = &stack.commands;
    let lines = [("install", install), ("test", test), ("lint", lint)]
        .map(|(name, line)| format!("\n  {name:8} {}", line.as_deref().unwrap_or("(none)")));
    format!("{}, in {}{}", stack.name, workspace.folder().name(), lines.concat())
}
