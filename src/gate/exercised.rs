//! A green suite speaks for a bump only if the new versions were installed, and loaded where the source uses them.

use std::collections::BTreeSet;

use anyhow::Result;

use super::lock::Locks;
use super::{Case, Ruling, could_not_run, outcome};
use crate::baseline::Baseline;
use crate::failure::Failure;
use crate::text;
use crate::toolchain::packages::Pin;
use crate::toolchain::{Breadth, Installed, Reach, TestRun};
use crate::work::{CheckResult, Verdict};

/// Runs the tests with every extra and group if a moved package lies in one, and against a baseline to match.
pub fn with_the_moved_packages(
    case: &Case,
    ruling: &mut Ruling,
    tests: fn(&Case, &mut Ruling) -> Result<()>,
) -> Result<()> {
    let workspace = case.workspace;
    let (breadth, untraced) = (workspace.breadth.get(), workspace.untraced.borrow().clone());
    let restore = || {
        workspace.breadth.set(breadth);
        workspace.untraced.replace(untraced.clone());
    };
    let result = match wider_baseline(case) {
        Err(error) if error.is_passing() => Err(error),
        Ok(Some(wide)) if wide.run.is_green() => {
            let result = tests(&Case { baseline: wide, ..*case }, ruling);
            // The next baseline is measured with the usual packages.
            ruling.suite = None;
            result
        }
        wider => {
            let why = "a moved package needs every extra and group, and with those the tests fail before any change";
            ruling.add_all(wider.ok().flatten().map(|_| could_not_run("extras", why)));
            restore();
            // If it was the install that failed, the suite's check says so.
            tests(case, ruling)
        }
    };
    restore();
    result
}

fn wider_baseline<'a>(case: &Case<'a>) -> Result<Option<&'a Baseline>> {
    let (workspace, locks) = (case.workspace, Locks::of(case)?);
    workspace.apply(case.change)?;
    let missing = not_installed(&locks, &workspace.install()?).len();
    if missing == 0 || workspace.breadth.replace(Breadth::Everything) == Breadth::Everything {
        return Ok(None);
    }
    if not_installed(&locks, &workspace.install()?).len() == missing {
        return Ok(None);
    }
    case.baseline.with_everything(workspace).map(Some)
}

fn not_installed(locks: &Locks, installed: &Installed) -> Vec<Pin> {
    let moved: BTreeSet<&Pin> = locks.moves().iter().map(|it| &it.to.pin).collect();
    moved.into_iter().filter(|pin| !installed.has(pin)).cloned().collect()
}

pub fn check(case: &Case, run: &TestRun) -> Result<[CheckResult; 2]> {
    let locks = Locks::of(case)?;
    let missing = not_installed(&locks, &case.workspace.install()?);
    let missing = missing.iter().map(|pin| format!("{pin} is not installed here, so no test ran with it"));
    let installed =
        outcome("installed", Verdict::Draft, missing, format!("the suite ran with {}", locks.bump.target()));

    let mut sources = Vec::new();
    for path in case.baseline.source_files() {
        sources.push((path, case.workspace.checkout().read(path).ok().flatten().unwrap_or_default()));
    }
    let usage = Usage { locks: &locks, run, sources };
    let mut unloaded = BTreeSet::new();
    for step in locks.moves() {
        let name = step.to.pin.name.as_str();
        unloaded.extend(usage.unloaded_import(name)?);
        // The source may reach it only through another package.
        if locks.packages.modules(name)?.is_disjoint(&run.loaded) {
            for dependent in locks.after.dependents(name) {
                unloaded.extend(
                    usage.unloaded_import(dependent)?.map(|said| format!("{said} (it needs {name})")),
                );
            }
        }
    }
    let fine = format!(
        "of {}, the tests load all that the source imports",
        text::count(locks.moves().len(), "moved package")
    );
    Ok([installed, outcome("loaded", Verdict::Draft, unloaded, fine)])
}

struct Usage<'a> {
    locks: &'a Locks<'a>,
    run: &'a TestRun,
    /// Each path with its text.
    sources: Vec<(&'a str, String)>,
}

impl Usage<'_> {
    /// Where the source imports a module of this package that no test loaded.
    fn unloaded_import(&self, package: &str) -> Result<Option<String>> {
        let packages = self.locks.packages;
        // A child process's modules are not in the list, but its lines are in the coverage.
        let ran = |&(path, line): &(&str, u32)| {
            self.run.coverage.as_ref().is_some_and(|it| it.reach(path, line) > Reach::Never)
        };
        Ok(packages.modules(package)?.difference(&self.run.loaded).find_map(|module| {
            let imports: Vec<(&str, u32)> = (self.sources.iter())
                .flat_map(|(path, source)| {
                    packages.imports(source, module).into_iter().map(|line| (*path, line))
                })
                .collect();
            let (path, line) = imports.first().filter(|_| !imports.iter().any(ran))?;
            Some(format!("{path}:{line} imports {module}, which no test loads"))
        }))
    }
}
