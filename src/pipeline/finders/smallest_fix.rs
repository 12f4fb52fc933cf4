//! Chooses the smallest release that fixes a package's advisories. Only an audit of a release shows that it does.

use std::collections::BTreeMap;

use crate::toolchain::packages::{Audits, Dependents, Lock, Release, Step, Version};
use crate::work::{Advisory, Bump, Pin, WhyNot};

/// When the advisories' own word does not settle it, this many of the next releases are audited.
const MOST_TRIES: usize = 40;

pub struct Search<'a> {
    lock: &'a Lock,
    current: &'a Pin,
    advisories: &'a [Advisory],
    releases: &'a [Release],
    /// The newer releases that the repository can take, oldest first.
    candidates: Vec<&'a Version>,
    /// Those that another package rules out, each with the reason.
    ruled_out: BTreeMap<&'a Version, String>,
}

impl<'a> Search<'a> {
    pub fn new(
        lock: &'a Lock,
        current: &'a Pin,
        advisories: &'a [Advisory],
        releases: &'a [Release],
    ) -> Self {
        let newer = releases.iter().filter(|release| release.version > current.version);
        let takeable = newer.filter(|release| lock.objection(current, releases, release).is_none());
        Self {
            lock,
            current,
            advisories,
            releases,
            candidates: takeable.map(|release| &release.version).collect(),
            ruled_out: BTreeMap::new(),
        }
    }

    /// Keeps the candidates that the package's dependents take, or can be moved to take.
    pub fn ask_dependents(&mut self, dependents: &Dependents) -> anyhow::Result<()> {
        for &version in &self.candidates {
            if let Err(why) =
                dependents.make_room(&Step { from: self.current.clone(), to: version.clone() })?
            {
                self.ruled_out.insert(version, why);
            }
        }
        self.candidates.retain(|version| !self.ruled_out.contains_key(version));
        Ok(())
    }

    /// The release that the advisories point at. A fix in the same major may be missing from what they say.
    pub fn first_tries(&self) -> Vec<Pin> {
        let crosses = |to: &Version| Release::crosses_major(self.releases, &self.current.version, to);
        let within = self.candidates.iter().copied().rfind(|version| !crosses(version));
        let within = within.filter(|_| self.hinted().is_none_or(crosses));
        self.hinted().into_iter().chain(within).map(|version| self.current.at(version)).collect()
    }

    pub fn further_tries(&self, audits: &Audits) -> Vec<Pin> {
        let is_clean = |pin: &Pin| matches!(audits.get(pin), Some(Ok(left)) if left.is_empty());
        let clean: Vec<Pin> = self.first_tries().into_iter().filter(is_clean).collect();
        if self.hinted().is_some_and(|hinted| clean == [self.current.at(hinted)]) {
            return Vec::new();
        }
        let tries = self.candidates.iter().take(MOST_TRIES).chain(self.candidates.last());
        tries.map(|version| self.current.at(version)).collect()
    }

    /// Of the audited releases that bring no new advisory, the oldest that fixes most.
    pub fn best(&self, audits: &Audits, min_age_days: u32) -> Result<Bump, WhyNot> {
        let bump = |&to: &&Version| {
            let left = audits.get(&self.current.at(to))?.as_ref().ok()?;
            let fixes: Vec<Advisory> =
                self.advisories.iter().filter(|advisory| !advisory.is_among(left)).cloned().collect();
            let helps = !fixes.is_empty() && left.iter().all(|advisory| advisory.is_among(self.advisories));
            let crosses_major = Release::crosses_major(self.releases, &self.current.version, to);
            helps.then(|| Bump {
                from: self.current.clone(),
                to: to.clone(),
                fixes,
                min_age_days,
                crosses_major,
            })
        };
        let best = self
            .candidates
            .iter()
            .filter_map(bump)
            .min_by_key(|candidate| std::cmp::Reverse(candidate.fixes.len()));
        best.ok_or_else(|| self.why_none())
    }

    fn named_fixes(&self) -> impl Iterator<Item = &Version> {
        self.advisories
            .iter()
            .filter_map(|advisory| advisory.fixed_in.iter().filter(|fix| **fix > self.current.version).min())
    }

    fn hinted(&self) -> Option<&'a Version> {
        self.named_fixes()
            .filter_map(|fix| self.candidates.iter().copied().find(|version| *version >= fix))
            .max()
    }

    fn why_none(&self) -> WhyNot {
        let Some(fix) = self.named_fixes().min() else { return WhyNot::NoFixYet };
        let why = match Release::find(self.releases, fix) {
            Some(release) => self.lock.objection(self.current, self.releases, release),
            None => Some("the index does not list it".to_owned()),
        };
        let why = why.as_ref().or(self.ruled_out.get(fix));
        let why = why.map(String::as_str).unwrap_or("it has a known vulnerability too");
        WhyNot::NoRelease(format!("the fix is {fix}, but {why}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::toolchain::packages::Range;

    /// Each flaw has an id, the versions that have it, and the fixes that its advisory names.
    fn fix(range: &str, versions: &str, flaws: &[(&str, &str, &str)]) -> String {
        let lock = Lock { ranges: vec![("a".into(), range.parse().unwrap())], ..Lock::of(&["a 1.0"]) };
        let release = |name: &str| Release {
            yanked: name.ends_with('!'),
            ..Release::of(name.trim_end_matches('!'), 0)
        };
        let releases: Vec<Release> = versions.split(' ').map(release).collect();
        let audit = |pin: Pin| {
            let affecting =
                flaws.iter().filter(|flaw| flaw.1.parse::<Range>().unwrap().contains(&pin.version));
            let advisories = affecting.map(|&(id, _, fixes)| Advisory {
                id: id.into(),
                fixed_in: fixes.split_whitespace().map(|version| version.parse().unwrap()).collect(),
                ..Advisory::default()
            });
            (pin.clone(), Ok(advisories.collect::<Vec<_>>()))
        };
        let advisories = audit(lock.packages[0].pin.clone()).1.unwrap();
        let search = Search::new(&lock, &lock.packages[0].pin, &advisories, &releases);
        let mut audits: Audits = search.first_tries().into_iter().map(audit).collect();
        audits.extend(search.further_tries(&audits).into_iter().map(audit));
        search
            .best(&audits, 7)
            .map_or_else(|why| why.to_string(), |bump| format!("{} fixes {}", bump.to, bump.fixes.len()))
    }

    #[test]
    fn the_smallest_release_that_fixes_all_and_brings_nothing_new_is_taken() {
        let all = "1.1 1.2 1.3rc1 1.3 1.4 2.0 2.1";
        assert_eq!(fix("", all, &[("A", "<1.1", "1.1"), ("B", "<1.2", "1.2")]), "1.2 fixes 2");
        assert_eq!(fix("", all, &[("A", "<1.1", "1.1"), ("B", ">=1.1,<1.3", "1.3rc1")]), "1.3 fixes 1");
        assert_eq!(fix("", "1.1! 1.2 1.3", &[("A", "<1.1", "1.1")]), "1.2 fixes 1");
    }

    #[test]
    fn a_fix_that_the_advisory_does_not_name_is_found() {
        let all = "1.1 1.2 1.3 2.0 2.1";
        assert_eq!(fix("", all, &[("A", "<1.2", "0.9")]), "1.2 fixes 1");
        assert_eq!(fix("", all, &[("A", "<2.1,!=1.2,!=1.3", "2.1")]), "1.2 fixes 1");
    }

    #[test]
    fn what_can_be_fixed_is_and_otherwise_the_obstacle_is_named() {
        assert_eq!(fix("<2", "1.1 1.2 2.0", &[("A", "<1.1", "1.1"), ("B", "<2", "2.0")]), "1.1 fixes 1");
        assert_eq!(
            fix("==1.0", "1.1", &[("A", "<1.1", "1.1")]),
            "the fix is 1.1, but the project asks for a==1.0"
        );
        assert_eq!(fix("", "1.1!", &[("A", "<1.1", "1.1")]), "the fix is 1.1, but it is yanked");
        assert_eq!(fix("", "1.1", &[("A", ">0", "")]), "no release fixes it yet");
    }
}
