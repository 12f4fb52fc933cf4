//! Packages with a known advisory, each with the smallest release that fixes it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::Found;
use super::smallest_fix::Search;
use crate::failure::Failure;
use crate::job::Job;
use crate::text;
use crate::toolchain::packages::{Advisory, Bump, Lock, Locked, Origin, Packages, Pin};
use crate::work::{Finding, Kind, Subject, WhyNot};

pub fn find(job: &Job, found: &mut Found) -> Result<()> {
    let Some(packages) = job.workspace.toolchain.packages() else { return Ok(()) };
    let lock = packages.base_lock()?;
    let vulnerable = audit(job, packages, lock, &mut found.notes)?;
    let none = |why: WhyNot| vec![Err(why); vulnerable.len()];
    let (fixes, ending) = match lock.map(|lock| fixes(job, packages, lock, &vulnerable)) {
        None => (none(WhyNot::NoLock(packages.names().lock_file)), Ok(())),
        Some(Ok(fixes)) => (fixes, Ok(())),
        // What is vulnerable is worth knowing even so.
        Some(Err(error)) => (none(WhyNot::NoRelease(format!("{error:#}"))), Err(error)),
    };
    let findings =
        vulnerable.iter().zip(fixes).map(|((pin, all), fix)| finding(job, packages, pin, all, fix));
    found.findings.extend(findings);
    ending
}

/// Audits what is locked, or with no lock what is installed. The rest is noted as not audited.
fn audit(
    job: &Job,
    packages: &dyn Packages,
    lock: Option<&Lock>,
    notes: &mut Vec<String>,
) -> Result<BTreeMap<Pin, Vec<Advisory>>> {
    let (mut pins, mut skipped) = (BTreeSet::new(), BTreeMap::<String, Vec<String>>::new());
    let mut skip = |name: &str, why: &str| skipped.entry(why.to_owned()).or_default().push(name.to_owned());
    let installed = &job.baseline.installed;
    match lock {
        Some(lock) => lock.packages.iter().for_each(|Locked { pin, origin, .. }| match origin {
            Origin::Index(_) => drop(pins.insert(pin.clone())),
            Origin::Elsewhere(_) => skip(&pin.name, "not from an index"),
        }),
        None => {
            installed.from_elsewhere.iter().for_each(|name| skip(name, "not from an index"));
            installed.packages.iter().for_each(|(name, version)| match version.parse() {
                Ok(version) => drop(pins.insert(Pin { name: name.clone(), version })),
                Err(_) => skip(name, "no valid version"),
            });
        }
    }
    let audits = packages.audit(&pins);
    let mut vulnerable = BTreeMap::new();
    for pin in &pins {
        match audits.as_ref().map(|audits| &audits[pin]) {
            Ok(Ok(advisories)) if advisories.is_empty() => {}
            Ok(Ok(advisories)) => drop(vulnerable.insert(pin.clone(), advisories.clone())),
            Ok(Err(why)) => skip(&pin.name, why),
            Err(error) if error.outage().is_some() => skip(&pin.name, "a service is down"),
            Err(_) => skip(&pin.name, "the auditor failed"),
        }
    }
    let all = lock.map_or(installed.packages.len() + installed.from_elsewhere.len(), |it| it.packages.len());
    notes.extend(skipped.iter().map(|(why, names)| {
        let (all, some) = (text::count(all, "package"), text::list(names, 5));
        format!("{} of {all} not audited: {some} ({why})", names.len())
    }));
    audits.map(|_| vulnerable)
}

/// Every package's candidates are audited together, in at most two rounds.
fn fixes(
    job: &Job,
    packages: &dyn Packages,
    lock: &Lock,
    vulnerable: &BTreeMap<Pin, Vec<Advisory>>,
) -> Result<Vec<Result<Bump, WhyNot>>> {
    let listings =
        packages.releases(&vulnerable.keys().filter_map(|pin| lock.get(pin)).collect::<Vec<_>>())?;
    let searches: Vec<Result<Search, &String>> = (vulnerable.iter().zip(&listings))
        .map(|((pin, advisories), listing)| Ok(Search::new(lock, pin, advisories, listing.as_ref()?)))
        .collect();
    let mut audits = packages.audit(&searches.iter().flatten().flat_map(Search::first_tries).collect())?;
    let further = searches.iter().flatten().flat_map(|search| search.further_tries(&audits)).collect();
    audits.extend(packages.audit(&further)?);
    let fixes = searches
        .into_iter()
        .map(|search| search.map_err(String::clone)?.best(&audits, job.config.min_release_age_days));
    Ok(fixes.map(|fix| fix.map_err(WhyNot::NoRelease)).collect())
}

fn finding(
    job: &Job,
    packages: &dyn Packages,
    pin: &Pin,
    all: &[Advisory],
    fix: Result<Bump, WhyNot>,
) -> Finding {
    let advisories = fix.as_ref().map_or(all, |bump| &bump.fixes);
    let (first, others) = (&advisories[0], text::list(advisories[1..].iter().map(|it| &it.id), 3));
    let others = if others.is_empty() { others } else { format!(" (also {others})") };
    let (title, aim) = match &fix {
        Ok(bump) => (format!("{bump}{others}"), bump.to.to_string()),
        Err(_) => (format!("{pin} is vulnerable: {}{others}", first.summary), first.id.clone()),
    };
    let path = packages.lock_path();
    let identity = [path.unwrap_or_default(), &pin.to_string(), &aim];
    let repository = &job.workspace.checkout().source.identity;
    let subject = Subject::Package(fix.clone().ok());
    Finding {
        // The id leaves the rule out, so that one more advisory does not make the same bump a new finding.
        rule: first.id.clone(),
        path: path.map(str::to_owned),
        title,
        serious: true,
        why_not: fix.as_ref().err().cloned(),
        ..Finding::new(repository, Kind::Vulnerable, "", &identity, subject)
    }
}
