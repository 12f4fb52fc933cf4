//! `greenkeep doctor`.

use anyhow::Result;
use console::style;
use serde_json::json;

use super::{Exit, Global, output};
use crate::config::Paths;
use crate::setup::checkup::{self, Check, Health};
use crate::text;

pub fn doctor(global: &Global) -> Result<Exit> {
    let mut checks: Vec<Check> = Vec::new();
    checkup::examine(&Paths::discover()?, global.config.as_deref(), |check| {
        if !global.json {
            if let Some(repo) =
                check.repo.as_ref().filter(|_| checks.last().is_none_or(|last| last.repo != check.repo))
            {
                output::print(&format!("\n{}\n", style(text::printable(repo)).bold()))?;
            }
            output::print(&describe(&check))?;
        }
        checks.push(check);
        Ok(())
    })?;
    let count = |status| checks.iter().filter(|check| check.status == status).count();
    if global.json {
        output::print_json(&json!({"checks": checks}))?;
    } else {
        output::print(&format!(
            "\n{} failed, {}\n",
            count(Health::Failed),
            text::count(count(Health::Warning), "warning")
        ))?;
    }
    let exit = |check: &Check| match check {
        Check { status: Health::Failed, name: "config", .. } => Exit::Usage,
        Check { status: Health::Failed, .. } => Exit::Problem,
        _ => Exit::Done,
    };
    Ok(checks.iter().map(exit).max().unwrap_or(Exit::Done))
}

fn describe(check: &Check) -> String {
    let mark = match check.status {
        Health::Ok => style("ok").green(),
        Health::Warning => style("warning").yellow(),
        Health::Failed => style("failed").red().bold(),
    };
    let fix = check.fix.iter().map(|fix| format!("{} {}", style("fix:").cyan(), text::printable(fix)));
    let fix = output::indented(&fix.collect::<String>(), 20);
    format!("{mark:7} {:10}  {}\n{fix}", check.name, text::one_line(&check.detail, 400))
}
