//! A green suite speaks for a bump only if the new versions were installed, and loaded where the source uses them.

use std::collections::BTreeSet;

use anyhow::Result;

use super::lock::Locks;
use super::{Case, Ruling, could_not_run, outcome};
use crate::baseline::Baseline;
use crate::failure::Failure;
use crate::text;
use crate::toolchain::packages::{Lock, Packages, Pin};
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
    match lost_modules(case) {
        Err(error) if error.is_passing() => return Err(error),
        Err(error) => ruling.add_all([could_not_run("modules", &text::one_line(&format!("{error:#}"), 200))]),
        Ok(check) => ruling.add_all([check]),
    }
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

/// The source may lean on a package that the bump drops, in code that no test runs.
fn lost_modules(case: &Case) -> Result<CheckResult> {
    let (workspace, locks) = (case.workspace, Locks::of(case)?);
    let provided = |tree, lock: &Lock, other: &Lock| -> Result<BTreeSet<String>> {
        workspace.checkout().switch_to(tree)?;
        workspace.install()?;
        let differing = lock.packages.iter().filter(|it| other.get(&it.pin).is_none());
        let modules = differing.map(|it| locks.packages.modules(&it.pin.name));
        Ok(modules.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    };
    let before = provided(None, &locks.before, &locks.after)?;
    let after = provided(Some(case.change), &locks.after, &locks.before)?;
    let sources = Sources::of(case, locks.packages);
    let lost = before.difference(&after).filter_map(|module| {
        let (path, line) = *sources.importing(module).first()?;
        Some(format!("{path}:{line} imports {module}, which is no longer installed"))
    });
    Ok(outcome("modules", Verdict::Draft, lost, "nothing that the source imports goes away"))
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

    let sources = Sources::of(case, locks.packages);
    let mut unloaded = BTreeSet::new();
    for step in locks.moves() {
        let name = step.to.pin.name.as_str();
        unloaded.extend(sources.unloaded_import(name, run)?);
        // The source may reach it only through another package.
        if locks.packages.modules(name)?.is_disjoint(&run.loaded) {
            for dependent in locks.after.dependents(name) {
                unloaded.extend(
                    sources.unloaded_import(dependent, run)?.map(|said| format!("{said} (it needs {name})")),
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

struct Sources<'a> {
    packages: &'a dyn Packages,
    /// Each path with its text.
    files: Vec<(&'a str, String)>,
}

impl<'a> Sources<'a> {
    fn of(case: &Case<'a>, packages: &'a dyn Packages) -> Self {
        let read = |path| Some((path, case.workspace.checkout().read(path).ok()??));
        Self { packages, files: case.baseline.source_files().filter_map(read).collect() }
    }

    fn importing(&self, module: &str) -> Vec<(&'a str, u32)> {
        let lines = |source| self.packages.imports(source, module).into_iter();
        self.files.iter().flat_map(|(path, source)| lines(source).map(|line| (*path, line))).collect()
    }

    /// Where the source imports a module of this package that no test loaded.
    fn unloaded_import(&self, package: &str, run: &TestRun) -> Result<Option<String>> {
        // A child process's modules are not in the list, but its lines are in the coverage.
        let ran = |&(path, line): &(&str, u32)| {
            run.coverage.as_ref().is_some_and(|it| it.reach(path, line) > Reach::Never)
        };
        Ok(self.packages.modules(package)?.difference(&run.loaded).find_map(|module| {
            let imports = self.importing(module);
            let (path, line) = imports.first().filter(|_| !imports.iter().any(ran))?;
            Some(format!("{path}:{line} imports {module}, which no test loads"))
        }))
    }
}
