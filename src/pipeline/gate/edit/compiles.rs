//! The tests run on one version of the language, and say nothing of an older one that the project supports.

use anyhow::Result;

use crate::base::failure::Failure;
use crate::base::text;
use crate::pipeline::gate::{Case, could_not_run, lines, outcome, passed};
use crate::toolchain::Compiled;
use crate::toolchain::syntax::Revision;
use crate::work::{CheckResult, Verdict};

const NAME: &str = "compiles";

/// For a change that tests will run.
pub fn check(case: &Case) -> Result<CheckResult> {
    compile(case, |compiled| passed(NAME, format!("the changed files compile on {}", compiled.compiler)))
}

/// For a change that no test need run, so that nothing else would show a name that lost its meaning.
pub fn with_the_same_names(case: &Case) -> Result<CheckResult> {
    compile(case, |Compiled { compiler, files }| {
        let mut rebound = Vec::new();
        for (Revision { path, .. }, file) in revisions(case).iter().zip(files) {
            rebound.extend(file.rebound.iter().map(|sentence| format!("in {path}, {sentence}")));
        }
        let fine = format!("every name means what it did, and the changed files compile on {compiler}");
        outcome(NAME, Verdict::Draft, rebound, fine)
    })
}

/// `decide` is asked only if every file compiles, with the change and without.
fn compile(case: &Case, decide: impl FnOnce(&Compiled) -> CheckResult) -> Result<CheckResult> {
    let Some(language) = &case.workspace.toolchain.language else {
        return Ok(could_not_run(NAME, "greenkeep cannot analyse this project's language"));
    };
    let revisions = revisions(case);
    match language.compile_change(&revisions) {
        Ok(compiled) => Ok(fault(&revisions, &compiled).unwrap_or_else(|| decide(&compiled))),
        Err(error) if error.is_transient() => Err(error),
        Err(error) => Ok(could_not_run(NAME, &text::one_line(&format!("{error:#}"), 300))),
    }
}

fn revisions<'a>(case: &Case<'a>) -> Vec<Revision<'a>> {
    let syntax = case.workspace.toolchain.syntax();
    let code = case.change.files.iter().filter(|file| syntax.is_some_and(|syntax| syntax.reads(&file.path)));
    code.map(|file| {
        let (before, after) = lines::texts(file);
        Revision { path: &file.path, before, after }
    })
    .collect()
}

fn fault(revisions: &[Revision], Compiled { compiler, files }: &Compiled) -> Option<CheckResult> {
    if files.len() != revisions.len() {
        return Some(could_not_run(NAME, "the compiler did not report on every file"));
    }
    revisions.iter().zip(files).find_map(|(Revision { path, .. }, file)| {
        if let Some(error) = &file.old_error {
            return Some(could_not_run(
                NAME,
                &format!("{path} does not compile without the change: {error}"),
            ));
        }
        let error = file.new_error.as_ref()?;
        Some(outcome(NAME, Verdict::Reject, [format!("{path}, {error} (on {compiler})")], ""))
    })
}
