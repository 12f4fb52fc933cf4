//! A green suite speaks for a bump only if every new version was installed, and the tests loaded it.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};

use super::lock::{self, Locks};
use super::{api, nested};
use crate::base::failure::Failure;
use crate::base::text;
use crate::pipeline::baseline::Baseline;
use crate::pipeline::gate::files::Files;
use crate::pipeline::gate::{Case, GateReport, could_not_run, outcome};
use crate::toolchain::packages::{Lock, Locked, Move, Origin, Use};
use crate::toolchain::{InstallScope, Installed, TestRun};
use crate::work::{CheckResult, Pin, Proof, Verdict, ownership};

type Tests = fn(&Case, &mut GateReport) -> Result<()>;

/// Runs the tests with every extra and group if a moved package lies in one, and against a baseline to match.
pub fn with_the_moved_packages(case: &Case, report: &mut GateReport, tests: Tests) -> Result<()> {
    let restore = || case.baseline.set_up(case.workspace);
    let loses_tests = |wide: &Baseline| {
        let fails_anyway = |id: &str| case.baseline.set_aside.tests().any(|known| known == id);
        !wide.run.is_green() || !wide.set_aside.tests().all(fails_anyway)
    };
    let wide = match wider_baseline(case) {
        Ok(Some(wide)) if loses_tests(wide) => {
            let why = "an updated package is installed only with every extra and group, and with those the tests already fail";
            report.add(could_not_run("extras", why));
            None
        }
        Ok(wide) => wide,
        Err(error) => {
            restore();
            report.add(failed_to_run("extras", error)?);
            None
        }
    };
    let Some(baseline) = wide else {
        restore();
        return modules_then_tests(case, report, tests);
    };
    let result = modules_then_tests(&Case { baseline, ..*case }, report, tests);
    // The next baseline is measured with the usual packages.
    report.suite = None;
    restore();
    result
}

/// A package may hold an install script that its registry does not list. Call it with the change installed.
fn add_unlisted_scripts(locks: &Locks, old: &BTreeSet<(String, String)>, report: &mut GateReport) {
    for (name, script) in locks.registry.install_scripts().difference(old) {
        let is_reported = |(blamed, check): &(String, CheckResult)| {
            blamed == name && check.name == "scripts" && check.verdict < Verdict::Merge
        };
        if report.blame.iter().any(is_reported) {
            continue;
        }
        let detail = text::one_line(&format!("{name} has a new install script: {script}"), 200);
        let check = CheckResult::new("scripts", Verdict::Draft, detail);
        report.blame.extend([(name.clone(), check.clone())]);
        report.add(check);
    }
}

fn modules_then_tests(case: &Case, report: &mut GateReport, tests: Tests) -> Result<()> {
    let locks = Locks::of(case)?;
    // In this order, each side is installed once.
    let before = api::uses(case, &locks, None);
    let old_scripts = locks.registry.install_scripts();
    report.add(lost_modules(case, &locks).or_else(|error| failed_to_run("modules", error))?);
    let uses = before.and_then(|before| Ok((before, api::uses(case, &locks, Some(case.change))?)));
    let (before, after) = match uses {
        Ok((before, after)) => {
            report.add(api::compare(&before, &after));
            add_unlisted_scripts(&locks, &old_scripts, report);
            (before, after)
        }
        Err(error) => {
            report.add(failed_to_run("api", error)?);
            (Vec::new(), Vec::new())
        }
    };
    if report.verdict() == Verdict::Reject {
        return blame_for_uses(case, &locks, &api::broken(&before, &after), report);
    }
    tests(case, report)?;
    let marked = api::newly_deprecated(&before, &after);
    let deprecations =
        report.suite.as_ref().and_then(|run| api::deprecations(&marked, &case.baseline.run, run));
    report.add_all(deprecations);
    if report.checks().iter().any(|check| check.name == "loaded" && check.verdict < Verdict::Merge) {
        report.set_proof(Proof::ForReview);
    }
    Ok(())
}

fn blame_for_uses(case: &Case, locks: &Locks, missing: &[&Use], report: &mut GateReport) -> Result<()> {
    for bump in &locks.bumps {
        let modules = case.workspace.toolchain.environment.modules(&bump.from.name)?;
        let is_its = |used: &&&Use| {
            modules.iter().any(|module| format!("{}.", used.name).starts_with(&format!("{module}.")))
        };
        if let Some(used) = missing.iter().find(is_its) {
            report.blame.push((bump.from.name.clone(), CheckResult::new("api", Verdict::Reject, &used.name)));
        }
    }
    Ok(())
}

/// An outage stays an error, since it says nothing about the change.
fn failed_to_run(check: &str, error: anyhow::Error) -> Result<CheckResult> {
    if error.is_transient() {
        return Err(error);
    }
    Ok(could_not_run(check, &text::one_line(&format!("{error:#}"), 200)))
}

/// The source may lean on a package that the bump drops, in code that no test runs.
fn lost_modules(case: &Case, locks: &Locks) -> Result<CheckResult> {
    let provided = |tree, lock: &Lock, other: &Lock| -> Result<BTreeSet<String>> {
        case.workspace.checkout().switch_to(tree)?;
        let installed = case.workspace.install()?;
        let mut modules = BTreeSet::new();
        for pin in lock.packages.iter().map(|locked| &locked.pin).filter(|pin| other.get(pin).is_none()) {
            let goes_away = locks.after.named(&pin.name).next().is_none();
            // In a nested lock, a package's one module is its name, and any of its versions keeps that.
            if lock.is_nested && !goes_away {
                continue;
            }
            ensure!(
                !goes_away || lock.is_nested || installed.has(pin),
                "{pin} is removed, and greenkeep cannot tell whether the code needs it, because it is not installed here"
            );
            modules.extend(case.workspace.toolchain.environment.modules(&pin.name)?);
        }
        Ok(modules)
    };
    let before = provided(None, &locks.before, &locks.after)?;
    let after = provided(Some(case.change), &locks.after, &locks.before)?;
    let import = first_import(case, before.difference(&after).map(String::as_str).collect())?;
    let lost = import.map(|import| format!("{import}, which is no longer installed"));
    Ok(outcome("modules", Verdict::Draft, lost, "no package that the code imports is removed"))
}

fn wider_baseline<'a>(case: &Case<'a>) -> Result<Option<&'a Baseline>> {
    let workspace = case.workspace;
    let locks = Locks::of(case)?;
    // What the usual install has at its old version, it will have at its new one.
    if locks.moves().iter().all(|step| step.from.is_some_and(|old| case.baseline.installed.has(&old.pin))) {
        return Ok(None);
    }
    workspace.apply(case.change)?;
    let missing = not_installed(&locks, &workspace.install()?).len();
    if missing == 0 || workspace.install_scope.replace(InstallScope::Everything) == InstallScope::Everything {
        return Ok(None);
    }
    if not_installed(&locks, &workspace.install()?).len() == missing {
        return Ok(None);
    }
    case.baseline.with_everything(workspace).map(Some)
}

fn not_installed(locks: &Locks, installed: &Installed) -> Vec<Pin> {
    let moved: BTreeSet<&Pin> = locks.moves().iter().map(|step| &step.to.pin).collect();
    moved.into_iter().filter(|pin| !installed.has(pin)).cloned().collect()
}

pub fn check(case: &Case, run: &TestRun, report: &mut GateReport) -> Result<()> {
    let locks = Locks::of(case)?;
    let environment = case.workspace.install()?;
    let duties = nested::duties(&locks.after, &locks.listed()?);
    let mut missing = Vec::new();
    for Move { from, to } in duties.iter().map(|duty| duty.step) {
        let pin = &to.pin;
        if !environment.has(pin) {
            missing.push((pin.name.clone(), format!("{pin} is not installed here, so no test ran with it")));
        } else if let Some(from) =
            from.filter(|_| !locks.before.is_nested && case.baseline.installed.has(pin))
        {
            let why = format!(
                "the tests ran with {pin} before too, so none ran with the file that pins {}",
                from.pin
            );
            missing.push((pin.name.clone(), why));
        }
    }
    if let Some(doubt) = environment.doubt_about_pins() {
        missing.extend(locks.bumps.iter().map(|bump| (bump.from.name.clone(), doubt.clone())));
    }
    let targets = text::list(locks.bumps.iter().map(|bump| bump.target().to_string()), 10);
    add_by_package(report, "installed", Verdict::Draft, missing, format!("the suite ran with {targets}"));

    let unpinned = unpinned_moves(case, &locks, &environment, report)?;
    let with_code: Vec<&Pin> =
        duties.iter().filter(|duty| duty.must_be_loaded).map(|duty| &duty.step.to.pin).collect();
    match unloaded(case, &locks, &with_code, &unpinned, run) {
        Ok(unloaded) => {
            let fine = match text::list(with_code.iter().map(|pin| &pin.name), 10) {
                names if names.is_empty() => "only types move, and none of them runs".to_owned(),
                names => format!("the tests load {names}"),
            };
            add_by_package(report, "loaded", case.kind.rules().if_untested, unloaded, fine);
        }
        Err(error) => report.add(failed_to_run("loaded", error)?),
    }
    Ok(())
}

/// Each fault has its package, so that a batch can go on without that one.
fn add_by_package(
    report: &mut GateReport,
    name: &str,
    verdict: Verdict,
    faults: Vec<(String, String)>,
    fine: String,
) {
    let all: BTreeSet<String> = faults.iter().map(|(_, fault)| fault.clone()).collect();
    report.add(outcome(name, verdict, all, fine));
    report
        .blame
        .extend(faults.into_iter().map(|(package, fault)| (package, CheckResult::new(name, verdict, fault))));
}

/// Packages that no file pins may come or move with a bump. They are checked like the others.
fn unpinned_moves(case: &Case, locks: &Locks, now: &Installed, report: &mut GateReport) -> Result<Vec<Pin>> {
    // No file says where they come from. The indexes of what needs them are the likeliest.
    let mut indexes = Vec::new();
    for locked in locks.moves().iter().map(|step| step.to).chain(&locks.after.packages) {
        let Origin::Index(addresses) = &locked.origin else { continue };
        for address in addresses {
            if !indexes.contains(address) {
                indexes.push(address.clone());
            }
        }
    }
    let unpinned = |installed: &Installed| {
        let packages = installed
            .packages
            .iter()
            .filter(|(name, _)| locks.after.named(name).chain(locks.before.named(name)).next().is_none());
        let pins = packages.filter_map(|(name, version)| {
            Some(Pin { name: name.clone(), version: locks.registry.scheme().version(version)? })
        });
        Lock {
            packages: pins.map(|pin| Locked::new(pin, Origin::Index(indexes.clone()))).collect(),
            ..Lock::default()
        }
    };
    let before = unpinned(&case.baseline.installed);
    let after = unpinned(now);
    let moves = before.moves_to(&after);
    if moves.is_empty() {
        return Ok(Vec::new());
    }
    let pins = moves.iter().flat_map(|step| step.from.into_iter().chain([step.to]));
    let audits = locks.registry.audit(&pins.map(|locked| locked.pin.clone()).collect())?;
    let listings = locks.registry.releases(&moves.iter().map(|step| step.to).collect::<Vec<_>>())?;
    let listed: Vec<_> = moves.iter().copied().zip(listings).collect();
    report.add(lock::unpinned(&listed, &audits, &locks.bumps));
    Ok(moves.iter().map(|step| step.to.pin.clone()).collect())
}

/// A package that the source never imports may still be in use: a server, or a driver that a URL names.
fn unloaded(
    case: &Case,
    locks: &Locks,
    moved: &[&Pin],
    unpinned: &[Pin],
    run: &TestRun,
) -> Result<Vec<(String, String)>> {
    let loaded =
        run.loaded_from_packages.as_ref().context("the modules that the tests loaded were not recorded")?;
    let mut unloaded = Vec::new();
    for pin in moved.iter().copied().chain(unpinned) {
        let modules = case.workspace.toolchain.environment.modules(&pin.name)?;
        // Another version of the same name may be the one that is loaded.
        let is_any_loaded = if locks.after.is_nested {
            loaded.contains(&pin.to_string())
        } else {
            modules.iter().any(|module| is_loaded(module, loaded))
        };
        if let Some(import) = unloaded_import(case, &modules, loaded)? {
            unloaded.push((pin.name.clone(), import));
        } else if !unpinned.contains(pin) && !is_any_loaded {
            unloaded.push((pin.name.clone(), why_unloaded(case, locks, pin, loaded)?));
        }
    }
    Ok(unloaded)
}

/// Points at the code that lacks a test, if the source reaches the package through another.
fn why_unloaded(case: &Case, locks: &Locks, pin: &Pin, loaded: &BTreeSet<String>) -> Result<String> {
    for dependent in locks.after.dependents(pin) {
        let modules = case.workspace.toolchain.environment.modules(&dependent.name)?;
        if let Some(import) = unloaded_import(case, &modules, loaded)? {
            return Ok(format!("{import} (it needs {})", pin.name));
        }
    }
    Ok(format!("no test loads {pin}"))
}

/// A package may put a wrapper in its own place, and then only its parts are seen.
fn is_loaded(module: &str, loaded: &BTreeSet<String>) -> bool {
    let prefix = format!("{module}.");
    loaded.contains(module) || loaded.iter().any(|name| name.starts_with(&prefix))
}

/// Where the source imports one of these modules that no test loaded.
fn unloaded_import(
    case: &Case,
    modules: &BTreeSet<String>,
    loaded: &BTreeSet<String>,
) -> Result<Option<String>> {
    let unloaded = modules.iter().filter(|module| !is_loaded(module, loaded));
    let import = first_import(case, unloaded.map(String::as_str).collect())?;
    Ok(import.map(|import| format!("{import}, which no test loads")))
}

/// Such as `app.py:3 imports yaml`. It fails if there is none to be seen and a source file cannot be read.
fn first_import(case: &Case, modules: Vec<&str>) -> Result<Option<String>> {
    if modules.is_empty() {
        return Ok(None);
    }
    let language = case
        .workspace
        .toolchain
        .language
        .as_ref()
        .context("greenkeep cannot analyse this project's language")?;
    let syntax = language.syntax();
    let files = Files::of(case, syntax)?;
    // Another project's source counts, since this one may depend on it.
    let is_test = |path: &str| case.projects.measured().iter().any(|project| project.baseline.is_test(path));
    for path in files.paths() {
        if !syntax.reads(path) || is_test(path) || ownership::is_peripheral(path) {
            continue;
        }
        let Some(source) = files.read(path) else { continue };
        for module in &modules {
            if let Some(line) = language.lines_importing(&source, module).first() {
                return Ok(Some(format!("{path}:{line} imports {module}")));
            }
        }
    }
    files.all_were_read().map_err(anyhow::Error::msg)?;
    Ok(None)
}
