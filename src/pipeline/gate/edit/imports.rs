//! What gets loaded stays the same, and every name that other code may use is still there.

use anyhow::Result;

use crate::pipeline::gate::{Case, code, could_not_run, outcome};
use crate::work::{CheckResult, Verdict};

pub fn check(case: &Case) -> Result<CheckResult> {
    let files = match code::each_file(case, |syntax, file, sources| syntax.import_hazards(file, sources))? {
        Ok(files) => files,
        Err(why) => return Ok(could_not_run("imports", &why)),
    };
    let hazards = files
        .iter()
        .flat_map(|(file, hazards)| hazards.iter().map(|hazard| format!("in {}, {hazard}", file.path)));
    Ok(outcome(
        "imports",
        Verdict::Draft,
        hazards,
        "no import with side effects is removed or moved, and no name that other code needs is lost",
    ))
}
