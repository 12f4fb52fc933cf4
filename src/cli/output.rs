//! Results go to stdout, and complaints to stderr. Secrets are masked in both.

use std::io::Write;

use anyhow::Result;
use console::style;
use serde::Serialize;

use super::{Exit, Global, logging};
use crate::base::logfile::LogFile;
use crate::base::{mask, text};
use crate::work::{CheckResult, Verdict};

/// Pass foreign text through [`text::printable`] before styling it.
pub fn print(words: &str) -> Result<()> {
    Ok(logging::suspended(|| std::io::stdout().write_all(mask::apply(words).as_bytes()))?)
}

/// Prints an object with the `schema` field that every report starts with.
pub fn print_json(fields: &impl Serialize) -> Result<()> {
    #[derive(Serialize)]
    struct Versioned<T> {
        schema: u32,
        #[serde(flatten)]
        fields: T,
    }
    print(&(serde_json::to_string_pretty(&Versioned { schema: 1, fields })? + "\n"))
}

/// The result of a command that has one thing to say.
pub fn answer(global: &Global, fields: &impl Serialize, words: &str) -> Result<Exit> {
    if global.json { print_json(fields) } else { print(&format!("{}\n", text::printable(words))) }?;
    Ok(Exit::Done)
}

pub fn complain(message: &str, hint: Option<&str>) {
    tracing::error!(target: LogFile::ONLY, "{}", text::printable(message));
    let mut words = format!("{} {}\n", style("error:").red().bold().for_stderr(), text::printable(message));
    if let Some(hint) = hint {
        words += &format!("{} {}\n", style("hint:").cyan().bold().for_stderr(), text::printable(hint));
    }
    let _ = logging::suspended(|| std::io::stderr().write_all(mask::apply(&words).as_bytes()));
}

/// A line for each check.
pub fn checks(checks: &[CheckResult]) -> String {
    let width = checks.iter().map(|check| check.name.len()).max().unwrap_or_default();
    let line = |check: &CheckResult| {
        let mark = match check.verdict {
            Verdict::Merge => style("ok".to_owned()).green(),
            Verdict::Reject => style(check.verdict.to_string()).red(),
            _ => style(check.verdict.to_string()).yellow(),
        };
        format!("{mark:7} {:width$}  {}\n", check.name, text::one_line(&check.detail, 800))
    };
    checks.iter().map(line).collect()
}

pub fn diff(diff: &str) -> String {
    const MOST_LINES: usize = 120;
    let diff = text::printable(diff);
    let lines: Vec<&str> =
        diff.lines().filter(|line| !line.starts_with("diff --git ") && !line.starts_with("index ")).collect();
    let coloured = lines.iter().take(MOST_LINES).map(|&line| match line.chars().next() {
        _ if line.starts_with("+++ ") || line.starts_with("--- ") => style(line).bold(),
        Some('+') => style(line).green(),
        Some('-') => style(line).red(),
        Some('@') => style(line).cyan(),
        _ => style(line),
    });
    let more = lines.len().checked_sub(MOST_LINES + 1).map(|more| format!("… and {} more lines\n", more + 1));
    coloured.map(|line| format!("{line}\n")).chain(more).collect()
}

pub fn indented(words: &str, spaces: usize) -> String {
    words.lines().map(|line| format!("{:spaces$}{line}", "").trim_end().to_owned() + "\n").collect()
}
