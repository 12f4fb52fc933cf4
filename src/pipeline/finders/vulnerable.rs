//! Packages with a known advisory, each with the smallest release that fixes it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::Found;
use super::audit::Inventory;
use super::smallest_fix::Search;
use crate::base::text;
use crate::config::Config;
use crate::pipeline::baseline::Status;
use crate::pipeline::context::Context;
use crate::toolchain::packages::{Dependents, Lock, Origin, Registry};
use crate::work::{Advisory, Bump, Finding, Kind, Pin, Subject, WhyNot};

/// Old pins are the likeliest both to be vulnerable and not to install, so the audit needs no install.
pub fn find(context: &Context, found: &mut Found) -> Result<()> {
    let Context { config, workspace, baseline, projects, .. } = *context;
    let installed = (baseline.status() != Status::Error).then_some(&baseline.installed);
    // A lock that cannot be read must not keep the other files from being audited.
    let (lock, mut ending) = match workspace.base_lock() {
        Ok(lock) => (lock, Ok(())),
        Err(error) => (None, Err(error)),
    };
    let unreadable = ending.as_ref().err().map(|error| WhyNot::UnusableLock(format!("{error:#}")));
    let mut inventory = Inventory::take(projects.repository, workspace, lock, installed, found)?;
    let vulnerable = inventory.audit(workspace, found)?;
    let repository = &workspace.checkout().source.identity;

    let mut in_a_lock = BTreeSet::new();
    if let (Some(registry), Some(lock)) = (workspace.toolchain.registry.as_deref(), lock) {
        let mut locked = vulnerable.clone();
        locked.retain(|pin, _| lock.get(pin).is_some_and(|locked| matches!(locked.origin, Origin::Index(_))));
        let fixes = fixes(config, registry, lock, &locked).unwrap_or_else(|error| {
            // What is vulnerable is worth knowing even so.
            let none = vec![Err(WhyNot::NoRelease(format!("{error:#}"))); locked.len()];
            ending = Err(error);
            none
        });
        for ((pin, advisories), fix) in locked.iter().zip(fixes) {
            let path = workspace.toolchain.locks.pinning(workspace.checkout(), pin)?[0].path();
            for mut finding in in_lock(repository, path, pin, advisories, &fix) {
                if let Some(file) = workspace.toolchain.locks.left_behind(pin) {
                    finding.hold(WhyNot::UnusableLock(file.to_string()));
                }
                found.findings.push(finding);
            }
            in_a_lock.insert(pin.clone());
        }
    }
    for (pin, advisories) in &vulnerable {
        let files = &inventory.pins[pin];
        if !in_a_lock.contains(pin) || !files.is_empty() {
            let mut finding = outside_lock(repository, files, pin, advisories);
            let skipped = workspace.toolchain.locks.left_behind(pin);
            let skipped = skipped.filter(|skipped| files.is_empty() || files.contains(&skipped.path));
            let skipped = skipped.map(|file| WhyNot::UnusableLock(file.to_string()));
            finding.why_not = unreadable.clone().or(skipped).or(finding.why_not);
            if found.findings.iter().all(|known| known.id != finding.id) {
                found.findings.push(finding);
            }
        }
    }
    ending
}

/// Every package's candidates are audited together, in at most two rounds.
fn fixes(
    config: &Config,
    registry: &dyn Registry,
    lock: &Lock,
    vulnerable: &BTreeMap<Pin, Vec<Advisory>>,
) -> Result<Vec<Result<Bump, WhyNot>>> {
    let listings =
        registry.releases(&vulnerable.keys().filter_map(|pin| lock.get(pin)).collect::<Vec<_>>())?;
    let mut searches: Vec<Result<Search, &String>> = (vulnerable.iter().zip(&listings))
        .map(|((pin, advisories), listing)| Ok(Search::new(lock, pin, advisories, listing.as_ref()?)))
        .collect();
    let dependents = Dependents::new(registry, lock, config.min_release_age_days);
    for search in searches.iter_mut().flatten() {
        search.ask_dependents(&dependents)?;
    }
    let mut audits = registry.audit(&searches.iter().flatten().flat_map(Search::first_tries).collect())?;
    let further = searches.iter().flatten().flat_map(|search| search.further_tries(&audits)).collect();
    audits.extend(registry.audit(&further)?);
    let fixes = searches.into_iter().map(|search| {
        search.map_err(|why| WhyNot::NoRelease(why.clone()))?.best(&audits, config.min_release_age_days)
    });
    Ok(fixes.collect())
}

/// The bump, if there is one, and the advisories that no bump fixes, if there are any.
fn in_lock(
    repository: &str,
    path: &str,
    pin: &Pin,
    all: &[Advisory],
    fix: &Result<Bump, WhyNot>,
) -> Vec<Finding> {
    let bump = match fix {
        Ok(bump) => bump,
        Err(why_not) => return vec![unfixable(repository, path, pin, all, why_not.clone())],
    };
    let identity = [path, &pin.to_string(), &bump.to.to_string()];
    let mut findings = vec![Finding {
        // The id leaves the rule out, so that one more advisory does not make the same bump a new finding.
        rule: bump.fixes[0].id.clone(),
        path: Some(path.to_owned()),
        title: format!("{bump}{}", further_ids(&bump.fixes)),
        serious: true,
        ..Finding::new(repository, Kind::Vulnerable, "", &identity, Subject::Package(Some(bump.clone())))
    }];
    let left: Vec<Advisory> =
        all.iter().filter(|advisory| !advisory.is_among(&bump.fixes)).cloned().collect();
    if !left.is_empty() {
        let why_not = format!("the best release that the project can take, {}, still has it", bump.to);
        findings.push(unfixable(repository, path, pin, &left, WhyNot::NoRelease(why_not)));
    }
    findings
}

/// One finding for all the files that pin it. Its id holds no path, so it outlives a renamed file.
fn outside_lock(repository: &str, files: &[String], pin: &Pin, advisories: &[Advisory]) -> Finding {
    let mut finding = unfixable(repository, "", pin, advisories, WhyNot::NotInLock);
    finding.path = files.first().cloned();
    if files.len() > 1 {
        finding.title += &format!(" (also pinned in {})", text::list(&files[1..], 3));
    }
    finding
}

fn unfixable(repository: &str, lock: &str, pin: &Pin, advisories: &[Advisory], why_not: WhyNot) -> Finding {
    let first = &advisories[0];
    let ids: Vec<String> = advisories.iter().map(|advisory| advisory.id.clone()).collect();
    let name = pin.to_string();
    // A new advisory makes a new finding, so that an ignore does not hide it.
    // Stored ids hold the path of a `uv.lock`, and of no other file.
    let mut identity = vec![if lock.ends_with("uv.lock") { lock } else { "" }, &name];
    identity.extend(ids.iter().map(String::as_str));
    Finding {
        rule: first.id.clone(),
        path: Some(lock.to_owned()),
        title: format!(
            "{pin} is vulnerable, {}: {}{}",
            fixed_in(pin, advisories),
            first.summary,
            further_ids(advisories)
        ),
        serious: true,
        why_not: Some(why_not),
        advisories: ids.clone(),
        ..Finding::new(repository, Kind::Vulnerable, "", &identity, Subject::Package(None))
    }
}

/// The oldest version that has each advisory's next fix, by the advisories' own word.
fn fixed_in(pin: &Pin, advisories: &[Advisory]) -> String {
    let next_fixes: Vec<_> = advisories
        .iter()
        .filter_map(|advisory| advisory.fixed_in.iter().filter(|fix| **fix > pin.version).min())
        .collect();
    match next_fixes.iter().max() {
        None => "with no fix known".to_owned(),
        Some(version) if next_fixes.len() < advisories.len() => format!("partly fixed in {version}"),
        Some(version) => format!("fixed in {version}"),
    }
}

fn further_ids(advisories: &[Advisory]) -> String {
    if advisories.len() == 1 {
        return String::new();
    }
    format!(" (also {})", text::list(advisories[1..].iter().map(|advisory| &advisory.id), 3))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn alpha() -> Pin {
        Pin { name: "alpha".to_owned(), version: "1.0".parse().unwrap() }
    }

    fn advisory(id: &str, fixes: &str) -> Advisory {
        let fixed_in = fixes.split_whitespace().map(|fix| fix.parse().unwrap()).collect();
        Advisory { id: id.to_owned(), summary: "Bad".to_owned(), fixed_in, ..Advisory::default() }
    }

    #[test]
    fn the_fixed_version_is_the_first_that_has_every_fix() {
        let said = |fixes: &[&str]| {
            fixed_in(&alpha(), &fixes.iter().map(|fixes| advisory("A", fixes)).collect::<Vec<_>>())
        };
        assert_eq!(said(&["0.9 1.1 2.1", "1.2"]), "fixed in 1.2");
        assert_eq!(said(&["1.1", ""]), "partly fixed in 1.1");
        assert_eq!(said(&["0.9"]), "with no fix known");
    }

    #[test]
    fn an_advisory_that_the_bump_leaves_is_a_finding_of_its_own() {
        let all = [advisory("A", "1.1"), advisory("B", "2.0")];
        let bump = Bump {
            from: alpha(),
            to: "1.1".parse().unwrap(),
            fixes: all[..1].to_vec(),
            min_age_days: 0,
            crosses_major: false,
        };
        let findings = in_lock("repo", "uv.lock", &alpha(), &all, &Ok(bump));
        let titles: Vec<&str> = findings.iter().map(|finding| finding.title.as_str()).collect();
        assert_eq!(titles, ["bump alpha from 1.0 to 1.1", "alpha 1.0 is vulnerable, fixed in 2.0: Bad"]);
    }

    /// Holds and the markers on forges store these ids.
    #[test]
    fn ids_are_those_of_the_first_release() {
        let all = [advisory("A", "1.1")];
        let id = |path, aim| text::short_hash(["repo", "vulnerable", "", path, "alpha 1.0", aim]);
        let in_lock = |fix| in_lock("repo", "uv.lock", &alpha(), &all, &fix).remove(0).id;
        let bump = Bump {
            from: alpha(),
            to: "1.1".parse().unwrap(),
            fixes: all.to_vec(),
            min_age_days: 0,
            crosses_major: false,
        };
        assert_eq!(in_lock(Ok(bump)), id("uv.lock", "1.1"));
        assert_eq!(in_lock(Err(WhyNot::RedBaseline)), id("uv.lock", "A"));
        assert_eq!(outside_lock("repo", &["requirements.txt".to_owned()], &alpha(), &all).id, id("", "A"));

        let more = outside_lock("repo", &[], &alpha(), &[advisory("A", "1.1"), advisory("B", "")]);
        assert_ne!(more.id, id("", "A"));
        assert_eq!(more.id_by_first_advisory(), Some(id("", "A")));
    }
}
