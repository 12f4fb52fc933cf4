//! The old and the new code, run side by side on inputs that no test tries.
//!
//! `n * 2` and `n + 4` agree on a test of 4, which also catches every mutant of each.

use anyhow::Result;

use crate::base::text;
use crate::pipeline::gate::code::{File, remarks};
use crate::pipeline::gate::{could_not_run, outcome, passed};
use crate::toolchain::syntax::{Comparison, Splice};
use crate::work::{CheckResult, Verdict};
use crate::workspace::trials::{MutantRunner, Observed};

pub const NAME: &str = "behaviour";

/// `None` if nothing could be compared, and the change is of a known form that needs no comparison.
pub fn check(runner: &MutantRunner, files: &[File]) -> Result<Option<CheckResult>> {
    let splices_of = |file: &File| -> Vec<Splice> {
        file.difference.comparisons.iter().filter_map(|comparison| comparison.splice.clone()).collect()
    };
    let splices: Vec<Vec<Splice>> = files.iter().map(splices_of).collect();
    let comparing = files.iter().zip(&splices).filter(|(_, splices)| !splices.is_empty());
    let comparing: Vec<_> =
        comparing.map(|(file, splices)| (file.revision.path, file.revision.after, &splices[..])).collect();
    let Observed { lines, cut_short } = runner.observe(&comparing)?;

    if let Some(line) = lines.iter().find(|line| line.starts_with('!')) {
        return Ok(Some(outcome(NAME, Verdict::Reject, [details(line)], "")));
    }
    if let Some(why) = cut_short {
        return Ok(Some(could_not_run(NAME, &why)));
    }
    let mut doubts = remarks(files, |difference| &difference.hazards);
    if doubts.is_empty() {
        let comparisons = files.iter().flat_map(|file| &file.difference.comparisons);
        doubts.extend(
            comparisons
                .filter(|comparison| comparison.is_required)
                .filter_map(|comparison| doubt(comparison, &lines)),
        );
    }
    if !doubts.is_empty() {
        return Ok(Some(outcome(NAME, Verdict::Draft, doubts, "")));
    }
    let agreed = lines.iter().filter(|line| line.starts_with('=')).count();
    let fine = format!("the old and the new code agree on {}", text::count(agreed, "input"));
    Ok((agreed > 0).then(|| passed(NAME, fine)))
}

/// Why the log does not show that a function's two versions agree.
fn doubt(Comparison { name, .. }: &Comparison, lines: &[String]) -> Option<String> {
    let why = match lines.iter().find(|line| line.starts_with(&format!("?{name} "))) {
        Some(line) => details(line),
        None if lines.contains(&format!("={name}")) => return None,
        None => "no test called it with arguments that both versions accept".to_owned(),
    };
    Some(format!(
        "`{name}` changes in a way that is not known to be safe, and cannot be compared with its old version: {why}"
    ))
}

fn details(line: &str) -> String {
    text::one_line(line.split_once(' ').map_or("", |(_, details)| details), 400)
}
