//! Whether a change keeps to the files that its kind may touch.

use crate::pipeline::gate::checks::Check;
use crate::pipeline::gate::judge::Stage;
use crate::pipeline::gate::new_tests::stronger_tests;
use crate::pipeline::gate::{Case, lines, outcome};
use crate::work::{CheckResult, FileChange, Scope, Verdict};

pub const CHECK: Check = Check {
    name: "paths",
    stage: Stage::Rules,
    run: |case, report| {
        report.add(check(case));
        Ok(())
    },
};

fn check(case: &Case) -> CheckResult {
    let files = &case.change.files;
    let own: Vec<&str> = case.findings.iter().filter_map(|finding| finding.path.as_deref()).collect();
    let is_own = |file: &FileChange| own.contains(&file.path.as_str());
    let is_adaptation = |file: &FileChange| {
        case.finding().and_then(|finding| finding.bump()).is_some_and(|bump| bump.may_need_adapting())
            && case.workspace.toolchain.syntax().is_some_and(|syntax| syntax.reads(&file.path))
            && !case.is_test(&file.path)
    };
    let is_frozen = |file: &FileChange| {
        case.workspace.toolchain.linters.iter().any(|linter| linter.is_frozen(&file.path))
    };
    let only_adds_tests = |file: &FileChange| case.is_test(&file.path) && only_grows(file);
    let breach = |file: &FileChange| {
        let rule = match case.kind.rules().scope {
            Scope::FindingFile if is_frozen(file) => {
                "is a tool's settings or a snapshot, which a fix must leave alone"
            }
            Scope::FindingFile if own.is_empty() => return loose_patch_breach(case, file),
            Scope::FindingFile if !is_own(file) => "is not the finding's file",
            Scope::Lock if !case.workspace.toolchain.locks.has(&file.path) && !is_adaptation(file) => {
                "is not one of the project's lock files or manifests"
            }
            Scope::NewTests if !only_adds_tests(file) && !stronger_tests::is_placed(case, file) => {
                "changes in more than added tests"
            }
            Scope::FindingFileAndNewTest if !is_own(file) && !only_adds_tests(file) => {
                "is not the finding's file, and changes in more than added tests"
            }
            Scope::FindingFile | Scope::Lock | Scope::FindingFileAndNewTest if file.after.is_none() => {
                "is deleted"
            }
            // A brief's own paths are part of the agent's evidence.
            _ => return None,
        };
        Some(format!("{} {rule}", file.path))
    };
    let mut breaches: Vec<String> = files.iter().filter_map(breach).collect();
    breaches.extend(files.is_empty().then(|| "the change is empty".to_owned()));
    outcome("paths", Verdict::Reject, breaches, "only allowed files are touched")
}

fn only_grows(file: &FileChange) -> bool {
    let (before, _) = lines::texts(file);
    // Appending to a last line that has no line end changes that line.
    let unended = (!before.ends_with('\n')).then(|| before.lines().count() as u32);
    let keeps_text = file.after.as_ref().is_some_and(|after| after.starts_with(before));
    file.after.is_some() && lines::removed(file).iter().all(|line| Some(*line) == unended && keeps_text)
}

/// With no finding, a patch may change source files, or one test file.
fn loose_patch_breach(case: &Case, file: &FileChange) -> Option<String> {
    let is_code = case.workspace.toolchain.syntax().is_none_or(|syntax| syntax.reads(&file.path));
    let rule = match file {
        _ if !is_code => "is not source code",
        _ if case.is_test(&file.path) && case.change.files.len() > 1 => {
            "is test code, which a fix of other files must leave alone"
        }
        FileChange { before: None, .. } if case.is_test(&file.path) => {
            "is a new test file, which this kind of fix may not add"
        }
        FileChange { after: None, .. } => "is deleted, and no test can show that nothing needs it",
        _ => return None,
    };
    Some(format!("{} {rule}", file.path))
}
