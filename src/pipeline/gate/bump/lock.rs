//! Compares the parsed locks before and after a bump. A resolver may do far more, or less, than it was asked.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::nested;
use crate::base::text;
use crate::pipeline::gate::{Case, GateReport, could_not_run, outcome};
use crate::toolchain::packages::{Age, Audits, Listing, Lock, Locked, Move, Origin, Registry, Release};
use crate::work::{Advisory, Bump, CheckResult, Finding, Pin, Verdict};

/// A change's bumps, with the locks on either side of it.
pub struct Locks<'a> {
    pub registry: &'a dyn Registry,
    pub bumps: Vec<&'a Bump>,
    files: Vec<Changed<'a>>,
    /// The changed files as one.
    pub before: Lock,
    pub after: Lock,
}

struct Changed<'a> {
    path: &'a str,
    before: Lock,
    after: Lock,
}

impl<'a> Locks<'a> {
    pub fn of(case: &Case<'a>) -> Result<Self> {
        let toolchain = &case.workspace.toolchain;
        let registry =
            toolchain.registry.as_deref().context("greenkeep cannot read this project's lock file")?;
        let bumps: Option<Vec<&Bump>> = case.findings.iter().map(Finding::bump).collect();
        let bumps =
            bumps.filter(|bumps| !bumps.is_empty()).context("no finding names a package to update")?;
        let mut files = Vec::new();
        for format in toolchain.locks.iter() {
            let Some(file) = case.change.file(format.path()) else { continue };
            let parse = |text: &Option<String>| {
                let lock = format.parse(text::without_bom(text.as_deref().unwrap_or_default()));
                lock.with_context(|| format!("{} cannot be read", file.path))
            };
            files.push(Changed {
                path: &file.path,
                before: parse(&file.before)?,
                after: parse(&file.after)?,
            });
        }
        anyhow::ensure!(!files.is_empty(), "the lock file is unchanged");
        let before = Lock::together(files.iter().map(|file| &file.before));
        let after = Lock::together(files.iter().map(|file| &file.after));
        Ok(Self { registry, bumps, files, before, after })
    }

    /// Each once, in however many files it is made.
    pub fn moves(&self) -> Vec<Move<'_>> {
        let mut seen = BTreeSet::new();
        let all = self.files.iter().flat_map(|file| file.before.moves_to(&file.after));
        all.filter(|step| seen.insert(step.to_string())).collect()
    }

    /// Each move with the releases of its package.
    pub fn listed(&self) -> Result<Vec<(Move<'_>, Listing)>> {
        let moves = self.moves();
        let listings = self.registry.releases(&moves.iter().map(|step| step.to).collect::<Vec<_>>())?;
        Ok(moves.into_iter().zip(listings).collect())
    }
}

/// Nothing of the new lock is installed until these have passed.
pub fn check(case: &Case, report: &mut GateReport) -> Result<()> {
    let locks = match Locks::of(case) {
        Ok(locks) => locks,
        Err(error) => {
            report.add(CheckResult::new("lock", Verdict::Reject, format!("{error:#}")));
            return Ok(());
        }
    };
    report.add(compare_files(case, &locks)?);
    if report.verdict() == Verdict::Reject {
        return Ok(());
    }
    for Changed { path, before, after } in
        locks.files.iter().filter(|file| file.before.format != file.after.format)
    {
        let detail = format!(
            "all of {path} is rewritten, from format {} to {}, which an older tool may not read",
            before.format, after.format
        );
        let check = CheckResult::new("format", case.kind.rules().if_untested, detail);
        let in_this_file = locks.bumps.iter().filter(|bump| before.get(&bump.from).is_some());
        report.blame.extend(in_this_file.map(|bump| (bump.from.name.clone(), check.clone())));
        report.add(check);
    }
    let edited = text::list(case.change.paths().filter(|path| !case.workspace.toolchain.locks.has(path)), 5);
    if !edited.is_empty() {
        let detail =
            format!("a model adapted {edited} to the new major version, and a person must review that");
        report.add(CheckResult::new("adapted", Verdict::Propose, detail));
    }
    let listed = locks.listed()?;
    let pins = listed.iter().flat_map(|(step, _)| step.from.into_iter().chain([step.to]));
    let audits = locks.registry.audit(&pins.map(|locked| locked.pin.clone()).collect())?;
    let checks = |listed: &[(Move, Listing)]| {
        let moves: Vec<Move> = listed.iter().map(|(step, _)| *step).collect();
        let mut checks = vec![
            versions(listed),
            releases(listed, &locks.bumps, Timestamp::now()),
            advisories(&moves, &audits, &locks.bumps),
        ];
        if locks.before.is_nested {
            checks.extend(nested::checks(&locks.before, &locks.after, listed));
        }
        checks
    };
    report.add_all(checks(&listed));
    for one in listed.chunks(1) {
        report.blame.extend(checks(one).into_iter().map(|check| (one[0].0.to.pin.name.clone(), check)));
    }
    Ok(())
}

fn compare_files(case: &Case, locks: &Locks) -> Result<CheckResult> {
    let mut faults = Vec::new();
    for Changed { path, before, after } in &locks.files {
        faults.extend(
            compare(before, after, &locks.bumps).into_iter().map(|fault| format!("in {path}, {fault}")),
        );
    }
    for bump in &locks.bumps {
        let files = case.workspace.toolchain.locks.pinning(case.workspace.checkout(), &bump.from)?;
        let left = files.into_iter().filter(|file| case.change.file(file.path()).is_none());
        faults.extend(left.map(|file| format!("{} still pins {}", file.path(), bump.from)));
    }
    for from in locks.moves().iter().filter_map(|step| step.from) {
        faults.extend(case.workspace.toolchain.locks.left_behind(&from.pin).map(ToString::to_string));
    }
    let moves = text::list(locks.moves().iter().map(Move::to_string), 10);
    let fine = if locks.before.is_nested {
        moves
    } else {
        format!("{moves}; every package comes from the same place as before")
    };
    Ok(outcome("lock", Verdict::Reject, faults, fine))
}

/// What is wrong with one file's change.
fn compare(before: &Lock, after: &Lock, bumps: &[&Bump]) -> Vec<String> {
    let mut faults = Vec::new();
    for bump in bumps.iter().filter(|bump| before.get(&bump.from).is_some()) {
        if after.get(&bump.target()).is_none() || after.get(&bump.from).is_some() {
            faults.push(format!("{} did not move to {}", bump.from, bump.to));
        }
    }
    for new in &after.packages {
        let name = &new.pin.name;
        let origin = &new.origin;
        let is_same = |old: &Locked| old.origin == *origin;
        match before.named(name).next() {
            // A new release asked for it, and `sources` answers for that.
            _ if before.is_nested && before.get(&new.pin).is_none() => {}
            Some(old) if !before.named(name).any(is_same) => {
                faults.push(format!("{name} changes its source from {} to {origin}", old.origin));
            }
            None if !matches!(origin, Origin::Index(_)) || !before.packages.iter().any(is_same) => {
                faults.push(format!("{name} comes from a new source, {origin}"));
            }
            _ => {}
        }
        let old_hash = |file: &String| before.get(&new.pin)?.hashes.get(file);
        let replaced = new.hashes.iter().find(|(file, hash)| old_hash(file).is_some_and(|old| old != *hash));
        faults.extend(replaced.map(|(file, _)| format!("{file} has another hash than before")));
        // A package that comes inside another has none.
        let never_had_any = before.is_nested && before.get(&new.pin).is_some_and(|old| old.hashes.is_empty());
        if new.hashes.is_empty() && !never_had_any && before.named(name).any(|old| !old.hashes.is_empty()) {
            faults.push(format!("{name} loses its hashes"));
        } else if replaced.is_none() && before.get(&new.pin).is_some_and(|old| !keeps_hashes(old, new)) {
            faults.push(format!("{} loses a hash", new.pin));
        }
    }
    if before.options != after.options {
        faults
            .push("the lock file changes in more than its versions, as in the resolver's options".to_owned());
    }
    faults
}

fn keeps_hashes(old: &Locked, new: &Locked) -> bool {
    old.hashes.values().all(|hash| new.hashes.values().any(|kept| kept == hash))
}

/// The worst that is to be said of the packages that move with no file pinning them.
pub(super) fn unpinned(listed: &[(Move, Listing)], audits: &Audits, bumps: &[&Bump]) -> CheckResult {
    let moves: Vec<Move> = listed.iter().map(|(step, _)| *step).collect();
    let mut ages = releases(listed, bumps, Timestamp::now());
    // The next install may take another release, so this one must not park the bump for good.
    ages.verdict = ages.verdict.max(Verdict::Draft);
    let mut worst = advisories(&moves, audits, &[]);
    for check in [versions(listed), ages] {
        if check.verdict < worst.verdict {
            worst = check;
        }
    }
    let moved = text::list(moves.iter().map(Move::to_string), 5);
    CheckResult::new("unpinned", worst.verdict, format!("{} (no file pins {moved})", worst.detail))
}

fn versions(listed: &[(Move, Listing)]) -> CheckResult {
    let risk = |(step, listing): &(Move, Listing)| {
        let (from, to) = (&step.from?.pin.version, &step.to.pin.version);
        let crosses = Release::crosses_major(listing.as_deref().unwrap_or_default(), from, to);
        let risk =
            if crosses { Some("is a new major version") } else { (to < from).then_some("is a downgrade") };
        let risk = risk.or((!to.is_same_build(from)).then_some("is another build"));
        Some(format!("{step} {}", risk?))
    };
    outcome(
        "versions",
        Verdict::Draft,
        listed.iter().filter_map(risk),
        "no package changes its major version",
    )
}

fn releases(listed: &[(Move, Listing)], bumps: &[&Bump], now: Timestamp) -> CheckResult {
    let (mut faults, mut unknown) = (Vec::new(), Vec::new());
    for (Move { to, .. }, listing) in listed {
        let pin = &to.pin;
        let min_days = if fixed_by(pin, bumps).is_empty() { bumps[0].min_age_days } else { 0 };
        match Release::find(listing.as_deref().unwrap_or_default(), &pin.version) {
            None => unknown.push(format!("the index does not list {pin}")),
            Some(release) if release.yanked => faults.push(format!("{pin} is yanked")),
            Some(release) => match release.age(min_days, now) {
                Age::TooYoung => faults.push(format!("{pin} is younger than `min_release_age_days`")),
                Age::Unknown => unknown.push(format!("the index gives no upload time for {pin}")),
                Age::OldEnough => {}
            },
        }
    }
    if faults.is_empty() && !unknown.is_empty() {
        return could_not_run("releases", &text::list(unknown, 3));
    }
    outcome("releases", Verdict::Reject, faults, "no release is yanked or too young")
}

/// The advisories that a move to this pin must fix.
fn fixed_by(pin: &Pin, bumps: &[&Bump]) -> Vec<Advisory> {
    bumps.iter().filter(|bump| bump.target() == *pin).flat_map(|bump| bump.fixes.clone()).collect()
}

fn advisories(moves: &[Move], audits: &Audits, bumps: &[&Bump]) -> CheckResult {
    let (mut faults, mut unaudited) = (Vec::new(), Vec::new());
    for Move { from, to } in moves {
        let pin = &to.pin;
        let found = match audits.get(pin) {
            Some(Ok(found)) => found,
            Some(Err(why)) => {
                unaudited.push(format!("{pin} was not audited ({why})"));
                continue;
            }
            None => {
                unaudited.push(format!("{pin} was not audited"));
                continue;
            }
        };
        // Without an audit of the old version, every advisory counts as new.
        let old = from.and_then(|locked| audits.get(&locked.pin)?.as_deref().ok()).unwrap_or_default();
        let is_unfixed = |advisory: &Advisory| advisory.is_among(&fixed_by(pin, bumps));
        let bad = found.iter().filter(|advisory| is_unfixed(advisory) || !advisory.is_among(old));
        faults.extend(bad.map(|advisory| format!("{pin} has {}", advisory.id)));
    }
    if faults.is_empty() && !unaudited.is_empty() {
        return could_not_run("advisories", &text::list(unaudited, 3));
    }
    let mut seen = BTreeSet::new();
    let fixed = bumps.iter().flat_map(|bump| &bump.fixes).filter(|advisory| seen.insert(advisory.id.clone()));
    let mut said: Vec<String> = fixed.take(5).map(|advisory| format!("{} is gone", advisory.id)).collect();
    said.push("no new vulnerability is reported".to_owned());
    outcome("advisories", Verdict::Reject, faults, said.join("; "))
}

#[cfg(test)]
#[path = "lock_tests.rs"]
mod tests;
