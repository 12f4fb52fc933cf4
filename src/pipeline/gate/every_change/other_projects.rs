//! The repository's other projects must not be the worse for a change.
//!
//! One project can use another through a path dependency, the import path, a subprocess or a shared file, and
//! no manifest lists all of those. So every suite that can run does.

use anyhow::Result;

use super::dependents::{self, File, Role};
use super::{set_aside, suite, unfinished_suite};
use crate::base::text;
use crate::pipeline::baseline::Status;
use crate::pipeline::gate::checks::Check;
use crate::pipeline::gate::judge::Stage;
use crate::pipeline::gate::{Case, GateReport, could_not_run, passed};
use crate::toolchain::{self, RunEnding};
use crate::work::{CheckResult, Scope, Verdict, ownership};
use crate::workspace::Workspace;

const NAME: &str = "projects";

pub const CHECK: Check = Check { name: NAME, stage: Stage::WithTests, run: check };

fn check(case: &Case, report: &mut GateReport) -> Result<()> {
    if case.projects.repository.workspaces().len() == 1 || !case.may_go_somewhere(report) {
        report.does_not_apply(NAME);
        return Ok(());
    }
    let mut objections = Vec::from_iter(edit_of_another_project(case));
    let mut tested = Vec::new();
    let mut untestable = Vec::new();
    for other in case.projects.all().filter(|other| !other.workspace.is(case.workspace)) {
        // A test that passes can show harm, even in a suite that can prove nothing.
        if other.baseline.run.passed().next().is_some() {
            let other_case = Case { workspace: other.workspace, baseline: &other.baseline, ..*case };
            objections.extend(run_suite(&other_case, &mut report.flaky)?);
            tested.push(other.workspace.folder().name());
        }
        if matches!(other.baseline.status(), Status::Red | Status::Error) {
            untestable.push(other.workspace);
        }
    }
    // What needs no test here needs none there.
    if !untestable.is_empty() && !report.needs_no_test() {
        objections.extend(links_to_change(case, &untestable)?);
    }
    if objections.is_empty() {
        let fine = if tested.is_empty() {
            "no other project has a passing test that could break".to_owned()
        } else if untestable.is_empty() {
            format!("the tests in {} still pass", text::list(tested, 5))
        } else {
            format!("the tests that passed in {} still do", text::list(tested, 5))
        };
        report.add(passed(NAME, fine));
    }
    report.add_all(objections);
    Ok(())
}

/// A change's evidence is gathered with one project's tools and tests. An agent's is its report.
fn edit_of_another_project(case: &Case) -> Option<CheckResult> {
    let is_anothers =
        |path: &&str| case.projects.repository.owner(path).is_some_and(|owner| !owner.is(case.workspace));
    let path = case.change.paths().find(is_anothers).filter(|_| case.kind.rules().scope != Scope::Brief)?;
    let detail = format!(
        "{path} lies outside the project in {}, and only that project's tests judge this change",
        case.workspace.folder().name()
    );
    Some(CheckResult::new(NAME, Verdict::Draft, detail))
}

/// What one project's suite holds against the change.
fn run_suite(case: &Case, flaky: &mut Vec<String>) -> Result<Vec<CheckResult>> {
    let mut report = GateReport::starting_at(Verdict::Merge);
    if case.baseline.run.ending == RunEnding::Finished {
        suite::check(case, &mut report)?;
    } else {
        report.add(unfinished_suite::check(case)?);
    }
    set_aside::check(case, &mut report)?;
    flaky.append(&mut report.flaky);
    let objections = report.checks().iter().filter(|check| check.verdict < Verdict::Merge);
    let in_project = |check: &CheckResult| {
        CheckResult::new(NAME, check.verdict, case.projects.repository.about(case.workspace, &check.detail))
    };
    Ok(objections.map(in_project).collect())
}

/// An objection for each of these projects that has a changed file, or a file that may depend on one.
fn links_to_change(case: &Case, untestable: &[&Workspace]) -> Result<Vec<CheckResult>> {
    let changed: Vec<&str> = case.change.paths().collect();
    let links = dependents::find(&changed, &files_before_change(case)?)?;
    let mut objections = Vec::new();
    for folder in untestable.iter().map(|workspace| workspace.folder()) {
        let edited =
            changed.iter().find(|path| folder.owns(path)).map(|path| format!("{path} is part of it"));
        let own_links = links.iter().filter(|(path, _)| folder.owns(path)).map(|(_, link)| link);
        if let Some(link) = edited.as_ref().or(own_links.min_by_key(|link| link.len())) {
            let why = format!("the tests in {} do not run or do not pass, and {link}", folder.name());
            objections.push(could_not_run(NAME, &why));
        }
    }
    Ok(objections)
}

fn files_before_change<'a>(case: &Case<'a>) -> Result<Vec<File<'a>>> {
    case.workspace.reset()?;
    let checkout = case.workspace.checkout();
    let manifests = toolchain::pin_files(checkout)?;
    let mut files = Vec::new();
    for path in checkout.files()?.iter().filter(|path| !path.ends_with(".md")) {
        let own_path = case.projects.repository.owner(path).and_then(|owner| owner.folder().own_path(path));
        let is_source = case.workspace.toolchain.syntax().is_some_and(|syntax| syntax.reads(path));
        let role = if !is_source && manifests.iter().any(|manifest| manifest.path == *path) {
            Role::Manifest
        } else if case.projects.may_be_test(path) || ownership::is_peripheral(own_path.unwrap_or(path)) {
            Role::Unused
        } else {
            Role::Used
        };
        files.push(File { path, text: checkout.read_lossy(path).ok().flatten(), role });
    }
    Ok(files)
}
