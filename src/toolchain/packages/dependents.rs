//! In a nested lock, a fix may lie outside the range of a package that needs it. That package then moves too.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use jiff::Timestamp;

use super::{Age, Lock, Locked, Range, Registry, Release, Step, Version};
use crate::work::Pin;

/// How long a chain of dependents may be.
const MOST_REMOVES: usize = 4;

pub struct Dependents<'a> {
    registry: &'a dyn Registry,
    lock: &'a Lock,
    min_age_days: u32,
    /// Empty for a package that the index does not list.
    releases: RefCell<BTreeMap<String, Arc<[Release]>>>,
}

impl<'a> Dependents<'a> {
    pub fn new(registry: &'a dyn Registry, lock: &'a Lock, min_age_days: u32) -> Self {
        Self { registry, lock, min_age_days, releases: RefCell::default() }
    }

    /// The steps that make room for this one, or the range that nothing gets past.
    pub fn make_room(&self, step: &Step) -> Result<Result<Vec<Step>, String>> {
        self.make_room_within(step, MOST_REMOVES)
    }

    fn make_room_within(&self, step: &Step, removes: usize) -> Result<Result<Vec<Step>, String>> {
        let mut steps = Vec::new();
        for dependent in self.lock.needing(&step.from).filter(|_| self.lock.is_nested) {
            let ranges = self.ranges(dependent, &step.from)?;
            let Some(unmet) = ranges.iter().find(|range| !range.contains(&step.to)) else { continue };
            match self.move_of(dependent, step, removes)? {
                Some(further) => steps.extend(further),
                None => return Ok(Err(format!("{} asks for {}@{unmet}", dependent.pin, step.from.name))),
            }
        }
        Ok(Ok(steps))
    }

    /// By the lock's word, or else by the index's.
    fn ranges(&self, dependent: &Locked, pin: &Pin) -> Result<Vec<Range>> {
        let demands = self.lock.get(pin).into_iter().flat_map(|locked| &locked.demands);
        let own = demands.filter(|demand| demand.dependent.as_ref() == Some(&dependent.pin));
        let ranges: Vec<Range> = own.map(|demand| demand.range.clone()).collect();
        if !ranges.is_empty() {
            return Ok(ranges);
        }
        let releases = self.releases_of(dependent)?;
        let release = Release::find(&releases, &dependent.pin.version);
        Ok(release.into_iter().flat_map(|release| ranges_holding(release, &pin.name, &pin.version)).collect())
    }

    /// To its smallest release of the same major that takes the new version, with what that needs in turn.
    fn move_of(&self, dependent: &Locked, step: &Step, removes: usize) -> Result<Option<Vec<Step>>> {
        let Some(removes) = removes.checked_sub(1) else { return Ok(None) };
        let (from, releases) = (&dependent.pin, self.releases_of(dependent)?);
        let will_do = |release: &&Release| {
            release.version > from.version
                && !Release::crosses_major(&releases, &from.version, &release.version)
                && ranges_holding(release, &step.from.name, &step.to).next().is_some()
                && release.age(self.min_age_days, Timestamp::now()) == Age::OldEnough
                && self.lock.objection(from, &releases, release).is_none()
        };
        for release in releases.iter().filter(will_do) {
            let own = Step { from: from.clone(), to: release.version.clone() };
            if let Ok(further) = self.make_room_within(&own, removes)? {
                return Ok(Some([further, vec![own]].concat()));
            }
        }
        Ok(None)
    }

    fn releases_of(&self, package: &Locked) -> Result<Arc<[Release]>> {
        if let Some(known) = self.releases.borrow().get(&package.pin.name) {
            return Ok(known.clone());
        }
        let releases = self.registry.releases(&[package])?.remove(0).unwrap_or_default();
        self.releases.borrow_mut().insert(package.pin.name.clone(), releases.clone());
        Ok(releases)
    }
}

fn ranges_holding(release: &Release, name: &str, version: &Version) -> impl Iterator<Item = Range> {
    let written = release.needs.iter().filter(move |(needed, _)| needed == name);
    written.filter_map(|(_, range)| Range::semver(range)).filter(|range| range.contains(version))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::toolchain::packages::{Audits, Listing, Need, Origin, Scheme, Use};

    /// Each release is a pin, the range of the one package that it needs, and its age.
    struct Listed(&'static [(&'static str, &'static str, i64)]);

    fn pin(text: &str) -> Pin {
        let (name, version) = text.split_once('@').unwrap();
        Pin { name: name.to_owned(), version: Version::semver(version).unwrap() }
    }

    impl Registry for Listed {
        fn scheme(&self) -> Scheme {
            Scheme::Semver
        }

        fn releases(&self, packages: &[&Locked]) -> Result<Vec<Listing>> {
            let own = self.0.iter().filter(|(release, ..)| pin(release).name == packages[0].pin.name);
            let releases = own.map(|(release, need, days)| Release {
                version: pin(release).version,
                needs: Vec::from_iter(need.split_once('@').map(|(name, range)| (name.into(), range.into()))),
                ..Release::of("1", *days)
            });
            Ok(vec![Ok(releases.collect())])
        }

        fn audit(&self, _: &BTreeSet<Pin>) -> Result<Audits> {
            unreachable!()
        }

        fn uses(&self, _: &[&str]) -> Result<Vec<Use>> {
            unreachable!()
        }

        fn release_notes(&self, _: &Locked) -> Option<String> {
            unreachable!()
        }
    }

    #[test]
    fn a_chain_of_exact_versions_moves_as_little_as_it_can_and_never_to_a_young_release_or_a_new_major() {
        let registry = Listed(&[
            ("top@1.0.0", "middle@1.0.0", 90),
            ("top@1.1.0", "middle@^1.2.0", 90),
            ("middle@1.0.0", "leaf@~1.0.0", 90),
            ("middle@1.1.0", "leaf@1.1.0", 90),
            ("middle@1.2.0", "leaf@1.1.0", 90),
            ("middle@1.3.0", "leaf@1.2.0", 1),
            ("middle@2.0.0", "leaf@1.2.0", 90),
        ]);
        let mut lock = Lock { is_nested: true, ..Lock::default() };
        for (own, needed) in [("top@1.0.0", "middle@1.0.0"), ("middle@1.0.0", "leaf@1.0.0")] {
            let Pin { name, version } = pin(needed);
            let needs = [Need { name, version: Some(version) }].into();
            lock.add(Locked { needs, ..Locked::new(pin(own), Origin::index("index")) });
        }
        let room_for = |to| {
            let step = Step { from: pin("leaf@1.0.0"), to: Version::semver(to).unwrap() };
            let steps = Dependents::new(&registry, &lock, 7).make_room(&step).unwrap()?;
            Ok::<_, String>(steps.iter().map(|step| step.target().to_string()).collect::<Vec<_>>().join(" "))
        };
        assert_eq!(room_for("1.0.5").unwrap(), "");
        assert_eq!(room_for("1.1.0").unwrap(), "top@1.1.0 middle@1.2.0");
        assert_eq!(room_for("1.2.0").unwrap_err(), "middle@1.0.0 asks for leaf@~1.0.0");
    }
}
