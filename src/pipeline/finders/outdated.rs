//! Direct dependencies that have a newer release of the same major.

use anyhow::Result;
use jiff::Timestamp;

use super::{Found, updaters};
use crate::base::text;
use crate::pipeline::baseline::Status;
use crate::pipeline::context::Context;
use crate::toolchain::packages::{Age, Lock, Locked, Origin, Release};
use crate::work::{Bump, Finding, Kind, Pin, Subject, WhyNot};

/// Below this share of statements, a green suite says too little about an update.
const MIN_COVERAGE: f64 = 60.0;

pub fn find(context: &Context, found: &mut Found) -> Result<()> {
    let lock = context.workspace.base_lock()?;
    name_other_pins(context, lock, found)?;
    let Some((registry, lock)) = context.workspace.toolchain.registry.as_deref().zip(lock) else {
        return Ok(());
    };
    let is_direct = |locked: &&Locked| lock.is_direct(locked) && matches!(locked.origin, Origin::Index(_));
    let mut direct: Vec<&Locked> = lock.packages.iter().filter(is_direct).collect();
    // What the tests already run with is the cheapest to prove.
    direct.sort_by_key(|locked| !context.baseline.installed.has(&locked.pin));
    let checkout = context.workspace.checkout();
    let files = &context.workspace.toolchain.locks;
    for file in files.iter().filter(|_| !direct.is_empty()).collect::<Vec<_>>() {
        let Some(updater) = updaters::configured(checkout, file.path(), file.names())? else { continue };
        let note = format!("outdated dependencies are left to {updater}");
        if !found.notes.contains(&note) {
            found.notes.push(note);
        }
        let is_its = |pin: &Pin| files.pinning(checkout, pin).is_ok_and(|all| all[0].path() == file.path());
        direct.retain(|locked| !is_its(&locked.pin));
    }
    if direct.is_empty() {
        return Ok(());
    }
    let percent = context.baseline.percent().unwrap_or_default();
    // A red suite has no coverage to judge by. Its updates are listed, and wait.
    if percent < MIN_COVERAGE && context.baseline.status() != Status::Red {
        let detail =
            format!("outdated dependencies are left alone: coverage is {percent}%, under {MIN_COVERAGE}%");
        found.leave_unchecked(Kind::Outdated, detail);
        return Ok(());
    }
    let mut unlisted = Vec::new();
    for (Locked { pin, .. }, listing) in direct.iter().zip(registry.releases(&direct)?) {
        let Ok(releases) = listing.map_err(|why| unlisted.push(format!("{} ({why})", pin.name))) else {
            continue;
        };
        let Some((bump, why_not)) = update(lock, pin, &releases, context.config.min_release_age_days) else {
            continue;
        };
        if found.findings.iter().filter_map(Finding::bump).any(|fix| fix.target() == bump.target()) {
            continue;
        }
        let path = files.pinning(checkout, pin)?[0].path();
        let why_not = files.left_behind(pin).map(|file| WhyNot::UnusableLock(file.to_string())).or(why_not);
        let title = bump.to_string();
        let identity = [path, &pin.to_string(), &bump.to.to_string()];
        let subject = Subject::Package(Some(bump));
        let finding = Finding::new(&checkout.source.identity, Kind::Outdated, "deps", &identity, subject);
        found.findings.push(Finding { path: Some(path.to_owned()), title, why_not, ..finding });
    }
    if !unlisted.is_empty() {
        found.leave_unchecked(
            Kind::Outdated,
            format!("updates were not looked for: {}", text::list(unlisted, 3)),
        );
    }
    Ok(())
}

/// Only what the lock holds is compared with the index.
fn name_other_pins(context: &Context, lock: Option<&Lock>, found: &mut Found) -> Result<()> {
    let is_unlocked = |pin: &Pin| lock.is_none_or(|lock| lock.get(pin).is_none());
    let mut files = context.projects.repository.pin_files(context.workspace)?;
    files.retain(|file| file.pins.exact.iter().any(is_unlocked));
    for skipped in context.workspace.toolchain.locks.skipped() {
        found.leave_unchecked(Kind::Outdated, format!("updates are held back: {skipped}"));
        files.retain(|file| file.path != skipped.path);
    }
    if !files.is_empty() {
        let paths = text::list(files.iter().map(|file| &file.path), 3);
        let detail = format!("updates were not looked for in {paths}, which greenkeep cannot rewrite");
        found.leave_unchecked(Kind::Outdated, detail);
    }
    Ok(())
}

/// The newest release that is old enough. Failing that, the next to be, and why it must wait.
fn update(lock: &Lock, current: &Pin, releases: &[Release], min_days: u32) -> Option<(Bump, Option<WhyNot>)> {
    let newer = (releases.iter().filter(|release| release.version > current.version))
        .filter(|release| !Release::crosses_major(releases, &current.version, &release.version))
        .filter(|release| lock.unmet(current, &release.version).next().is_none())
        .filter(|release| lock.objection(current, releases, release).is_none());
    let age = |release: &Release| release.age(min_days, Timestamp::now());
    let release = newer.clone().rfind(|release| age(release) == Age::OldEnough).or(newer.clone().next())?;
    let why_not = match age(release) {
        Age::OldEnough => None,
        Age::TooYoung => Some(WhyNot::TooYoung { version: release.version.to_string(), days: min_days }),
        Age::Unknown => Some(WhyNot::UnknownAge),
    };
    let bump = Bump {
        from: current.clone(),
        to: release.version.clone(),
        fixes: Vec::new(),
        min_age_days: min_days,
        crosses_major: false,
    };
    Some((bump, why_not))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn offered(current: &str, releases: &[Release], min_days: u32) -> Option<String> {
        let lock = Lock::of(&[current]);
        let (bump, why_not) = update(&lock, &lock.packages[0].pin, releases, min_days)?;
        Some(why_not.map_or(bump.to.to_string(), |why| why.to_string()))
    }

    #[test]
    fn an_update_stays_within_its_major_and_waits_for_its_age() {
        let releases = [("0.4.1", 90), ("0.5", 80), ("1.1", 8), ("1.2", 6), ("2.0", 9)]
            .map(|pair| Release::of(pair.0, pair.1));
        assert_eq!(offered("a 0.4", &releases, 7).unwrap(), "0.4.1");
        assert_eq!(offered("a 1.0", &releases, 7).unwrap(), "1.1");
        assert_eq!(offered("a 1.0", &releases, 0).unwrap(), "1.2");
        assert_eq!(offered("a 1.1", &releases, 7).unwrap(), "1.2 is younger than `min_release_age_days` (7)");
        assert_eq!(offered("a 1.2", &releases, 7), None);
        assert_eq!(offered("a 2023.7", &[Release::of("2024.2", 9)], 7).unwrap(), "2024.2");
    }

    #[test]
    fn a_release_of_unknown_age_is_taken_only_if_age_does_not_matter() {
        let undated = [Release { published: None, ..Release::of("1.1", 0) }];
        assert_eq!(offered("a 1.0", &undated, 7).unwrap(), WhyNot::UnknownAge.to_string());
        assert_eq!(offered("a 1.0", &undated, 0).unwrap(), "1.1");
    }

    #[test]
    fn an_update_is_of_the_same_build() {
        let releases = ["2.1+cpu", "2.2", "2.2+cu118"].map(|version| Release::of(version, 30));
        assert_eq!(offered("torch 2.0.1+cpu", &releases, 7).unwrap(), "2.1+cpu");
        assert_eq!(offered("torch 2.0.1", &releases, 7).unwrap(), "2.2");
        assert_eq!(offered("torch 2.0.1+rocm", &releases, 7), None);
    }
}
