//! `greenkeep doctor`.

use anyhow::Result;
use console::style;
use serde_json::json;

use super::setup::checkup::{self, Check, Health};
use super::{Exit, Global, output};
use crate::base::text;
use crate::config::Paths;

pub fn doctor(global: &Global) -> Result<Exit> {
    let mut checks: Vec<Check> = Vec::new();
    checkup::examine(&Paths::discover()?, global.config.as_deref(), |check| {
        if !global.json {
            if let Some(repo) =
                check.repo.as_ref().filter(|_| checks.last().is_none_or(|last| last.repo != check.repo))
            {
                output::print(&format!("\n{}\n", style(text::printable(repo)).bold()))?;
            }
            output::print(&describe(&check, &checks))?;
        }
        checks.push(check);
        Ok(())
    })?;
    if global.json {
        output::print_json(&json!({"checks": checks}))?;
    } else {
        output::print(&format!("\n{}\n", summary(&checks)))?;
    }
    let exit = |check: &Check| match check {
        Check { status: Health::Failed, name: "config", .. } => Exit::Usage,
        Check { status: Health::Failed, .. } => Exit::Problem,
        _ => Exit::Done,
    };
    Ok(checks.iter().map(exit).max().unwrap_or(Exit::Done))
}

fn summary(checks: &[Check]) -> String {
    let count = |status| checks.iter().filter(|check| check.status == status).count();
    let warnings = text::count(count(Health::Warning), "warning");
    let mut unchecked: Vec<&str> =
        checks.iter().filter(|check| check.is_skipped).filter_map(|check| check.repo.as_deref()).collect();
    unchecked.dedup();
    let unchecked = text::printable(&text::list(unchecked, 5));
    match count(Health::Failed) {
        failed if unchecked.is_empty() => format!("{failed} failed, {warnings}"),
        0 => format!("{warnings}; not fully checked: {unchecked}"),
        failed => format!("{failed} failed, {warnings}; not fully checked: {unchecked}"),
    }
}

fn describe(check: &Check, earlier: &[Check]) -> String {
    let mark = match check.status {
        Health::Ok => style("ok").green(),
        Health::Warning => style("warning").yellow(),
        Health::Failed => style("failed").red().bold(),
    };
    let fix = check.fix.iter().map(|fix| without_repeats(fix, earlier));
    let fix = fix.map(|fix| format!("{} {}", style("fix:").cyan(), text::printable(&fix)));
    let fix = output::indented(&fix.collect::<String>(), 20);
    format!("{mark:7} {:10}  {}\n{fix}", check.name, text::one_line(&check.detail, 400))
}

/// A list of steps is printed for the first repository that needs it.
fn without_repeats(fix: &str, earlier: &[Check]) -> String {
    let was_printed =
        |steps: &str| earlier.iter().flat_map(|check| &check.fix).any(|fix| fix.ends_with(steps));
    match fix.split_once('\n') {
        Some((first, steps)) if was_printed(steps) => format!("{first}, as above"),
        _ => fix.to_owned(),
    }
}
