//! Asks a registry's bulk advisory route, as `npm audit` does.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use super::client::Server;
use super::releases::Catalog;
use crate::base::{process, text};
use crate::toolchain::packages::{Audits, Range, Release, Version, in_parallel};
use crate::work::{Advisory, Pin};

const ROUTE: &str = "/-/npm/v1/security/advisories/bulk";
/// For where the packages come from a mirror that has no advisories.
const REGISTRY_VARIABLE: &str = "GREENKEEP_NPM_AUDIT_REGISTRY";
/// A release that every source of advisories knows to be vulnerable. Some mirrors answer any audit with nothing.
const CONTROL: (&str, &str) = ("minimist", "0.0.8");

/// By package. It has every advisory that one of the versions in the question has.
type Answer = BTreeMap<String, Vec<Listed>>;

#[derive(Deserialize)]
struct Listed {
    id: Value,
    url: Option<String>,
    title: Option<String>,
    severity: Option<String>,
    vulnerable_versions: String,
}

/// Each package's own registry is asked, so that a private name stays private and is not taken for a public one.
pub fn run(catalog: &Catalog, pins: &BTreeSet<Pin>) -> Result<Audits> {
    let chosen = std::env::var(REGISTRY_VARIABLE).ok().filter(|address| !address.is_empty());
    let mut by_server = BTreeMap::<Server, BTreeSet<Pin>>::new();
    for pin in pins {
        let server = match &chosen {
            Some(address) => Server::at(catalog.registries, address),
            None => Server::of(catalog.registries, &pin.name),
        };
        by_server.entry(server).or_default().insert(pin.clone());
    }
    let mut audits = Audits::new();
    for (server, pins) in by_server {
        audits
            .extend(catalog.lookups.audit_at(&server.key(ROUTE), &pins, |pins| ask(catalog, &server, pins))?);
    }
    Ok(audits)
}

fn ask(catalog: &Catalog, server: &Server, pins: &BTreeSet<Pin>) -> Result<Audits> {
    process::check_interrupted()?;
    let mut question = BTreeMap::from([(CONTROL.0, vec![CONTROL.1.to_owned()])]);
    for pin in pins {
        question.entry(&pin.name).or_default().push(pin.version.to_string());
    }
    let url = format!("{}{ROUTE}", server.address);
    let reply = server.ask("the advisory service", |client| client.post(&url).json(&question))?;
    let answer = match reply.refusal() {
        Some(why) => Err(why),
        None => serde_json::from_slice::<Answer>(&reply.body)
            .ok()
            .filter(|answer| answer.get(CONTROL.0).is_some_and(|listed| !listed.is_empty()))
            .ok_or_else(|| "the registry has no advisories".to_owned()),
    };
    let mut answer = match answer {
        Ok(answer) => answer,
        Err(why) => {
            let why = format!("{why}; {REGISTRY_VARIABLE} names another to ask");
            return Ok(pins.iter().map(|pin| (pin.clone(), Err(why.clone()))).collect());
        }
    };
    answer.retain(|name, listed| !listed.is_empty() && pins.iter().any(|pin| pin.name == *name));
    // The advisories name no fix, so the releases must show it. What is vulnerable is worth knowing without.
    let names: Vec<&String> = answer.keys().collect();
    let listings = in_parallel(&names, |name| Ok(catalog.releases(name).ok().and_then(Result::ok)))?;
    let releases: BTreeMap<&String, _> = names.into_iter().zip(listings).collect();
    let audit = |pin: &Pin| match answer.get(&pin.name) {
        Some(listed) => advisories(&pin.version, listed, releases[&pin.name].as_deref().unwrap_or_default()),
        None => Ok(Vec::new()),
    };
    Ok(pins.iter().map(|pin| (pin.clone(), audit(pin))).collect())
}

fn advisories(version: &Version, listed: &[Listed], releases: &[Release]) -> Result<Vec<Advisory>, String> {
    // A flaw is listed once for each series that has it.
    let mut flaws = BTreeMap::<String, (&Listed, Vec<Range>)>::new();
    for one in listed {
        let range = Range::semver(&one.vulnerable_versions.replace(',', " "));
        let range = range.ok_or_else(|| format!("the range of {} cannot be read", one.name()))?;
        flaws.entry(one.name()).or_insert((one, Vec::new())).1.push(range);
    }
    let mut advisories = Vec::new();
    for (id, (first, ranges)) in flaws {
        let has_it = |version: &Version| ranges.iter().any(|range| range.spans(version));
        if !has_it(version) {
            continue;
        }
        let mut later = releases.iter().map(|release| &release.version).filter(|later| *later > version);
        advisories.push(Advisory {
            id,
            aliases: BTreeSet::new(),
            summary: text::headline(first.title.as_deref().unwrap_or_default(), 200),
            severity: first.severity.as_deref().map(|severity| text::one_line(severity, 120)),
            fixed_in: Vec::from_iter(later.find(|later| !later.is_prerelease() && !has_it(later)).cloned()),
        });
    }
    Ok(advisories)
}

impl Listed {
    /// Its number changes when it is edited. The id in its address does not.
    fn name(&self) -> String {
        let in_address = self.url.as_deref().and_then(|url| url.rsplit('/').next());
        let name = in_address.filter(|name| name.starts_with("GHSA-")).map(str::to_owned);
        text::one_line(&name.unwrap_or_else(|| format!("NPM-{}", self.id.to_string().trim_matches('"'))), 40)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn said(version: &str, ranges: &[&str]) -> Result<Vec<String>, String> {
        let listed = ranges.iter().enumerate().map(|(number, range)| Listed {
            id: number.into(),
            url: Some("https://advisories.invalid/GHSA-a".to_owned()),
            title: None,
            severity: None,
            vulnerable_versions: (*range).to_owned(),
        });
        let releases = ["1.0.0", "1.0.1", "1.0.2-rc.1", "1.0.2", "2.0.0", "2.1.0"]
            .map(|version| Release { version: Version::semver(version).unwrap(), ..Release::of("1", 0) });
        let found = advisories(&Version::semver(version).unwrap(), &listed.collect::<Vec<_>>(), &releases)?;
        let fixes = |it: &Advisory| it.fixed_in.iter().map(Version::to_string).collect::<String>();
        Ok(found.iter().map(|it| format!("{} {}", it.id, fixes(it))).collect())
    }

    #[test]
    fn the_fix_is_the_next_release_that_no_range_of_the_flaw_holds() {
        assert_eq!(said("1.0.0", &["<=1.0.1", ">=2.0.0 <2.1.0"]).unwrap(), ["GHSA-a 1.0.2"]);
        assert_eq!(said("1.0.0", &["<2.0.0", ">= 2.0.0, < 2.1.0"]).unwrap(), ["GHSA-a 2.1.0"]);
        assert_eq!(said("1.0.2-rc.1", &["<1.0.2"]).unwrap(), ["GHSA-a 1.0.2"]);
        assert_eq!(said("1.0.0", &["*"]).unwrap(), ["GHSA-a "]);
        assert_eq!(said("2.1.0", &["<2.1.0"]).unwrap(), [""; 0]);
    }

    #[test]
    fn a_range_that_cannot_be_read_is_no_all_clear() {
        assert!(said("1.0.0", &["unknown"]).is_err());
    }
}
