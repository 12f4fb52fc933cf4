//! A parsed lock, and which releases it could take.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use jiff::Timestamp;

use super::{Range, Release, Version};
use crate::work::Pin;

#[derive(Debug, Clone, Default)]
pub struct Lock {
    /// Without the repository's own. A name may occur at several versions, for other platforms or dependents.
    pub packages: Vec<Locked>,
    /// What the repository's own packages name, in any extra or group.
    pub direct: BTreeSet<String>,
    /// The versions that the repository asks for, by package.
    pub ranges: Vec<(String, Range)>,
    /// The versions of the language that it supports.
    pub runtimes: Option<Range>,
    /// The repository takes nothing that was published later.
    pub cutoff: Option<Timestamp>,
    /// The resolver's options, as far as the lock records them.
    pub options: String,
    /// The version of the file's format, if a tool's release decides it.
    pub format: String,
    /// The install follows it and nothing else.
    pub is_whole: bool,
    /// Each dependent gets a version of its own, as in `node_modules`, and may ask for it by its address.
    pub is_nested: bool,
}

#[derive(Debug, Clone)]
pub struct Locked {
    pub pin: Pin,
    pub origin: Origin,
    /// A nested lock may hold more copies of this version, from other sources.
    pub other_origins: Vec<Origin>,
    pub needs: BTreeSet<Need>,
    /// The ranges that were resolved to this version, where each dependent may get a version of its own.
    pub demands: Vec<Demand>,
    /// If the repository names this package, it gets another version of it.
    pub is_indirect: bool,
    /// By file name.
    pub hashes: BTreeMap<String, String>,
    /// Where this version applies, if not everywhere.
    pub condition: Option<String>,
    /// As a requirement has them: `[fast]`, or nothing.
    pub extras: String,
}

/// An edge from a package to one that it needs.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Need {
    pub name: String,
    /// `None` where the lock does not say which.
    pub version: Option<Version>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Demand {
    /// `None` for the project.
    pub dependent: Option<Pin>,
    pub range: Range,
    /// It is the project's own, and is rewritten for a security fix that lies outside it.
    pub yields_to_a_fix: bool,
}

impl Demand {
    /// Such as `the project asks for ms@^2.1.1`.
    pub fn sentence(&self, package: &str) -> String {
        let who = self.dependent.as_ref().map_or("the project".to_owned(), Pin::to_string);
        format!("{who} asks for {package}@{}", self.range)
    }
}

impl Need {
    pub fn named(name: String) -> Self {
        Self { name, version: None }
    }

    fn is_met_by(&self, pin: &Pin) -> bool {
        self.name == pin.name && self.version.as_ref().is_none_or(|version| *version == pin.version)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Origin {
    /// The first of these that has the package serves it.
    Index(Vec<String>),
    /// A git commit, a URL or a path.
    Elsewhere(String),
}

impl Locked {
    pub fn origins(&self) -> impl Iterator<Item = &Origin> {
        [&self.origin].into_iter().chain(&self.other_origins)
    }

    pub fn new(pin: Pin, origin: Origin) -> Self {
        Self {
            pin,
            origin,
            other_origins: Vec::new(),
            needs: BTreeSet::new(),
            demands: Vec::new(),
            is_indirect: false,
            hashes: BTreeMap::new(),
            condition: None,
            extras: String::new(),
        }
    }

    /// `versions` reads like `==1.0`.
    pub fn requirement(&self, versions: &str) -> String {
        let condition = self.condition.as_ref().map_or(String::new(), |condition| format!(" ; {condition}"));
        format!("{}{}{versions}{condition}", self.pin.name, self.extras)
    }
}

impl Origin {
    pub fn index(address: &str) -> Self {
        Self::Index(vec![address.trim_end_matches('/').to_owned()])
    }
}

impl Lock {
    /// Several files as one. A file's ranges count only for the packages that it has.
    pub fn together<'a>(locks: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut all = Self::default();
        for lock in locks {
            for locked in &lock.packages {
                all.add(locked.clone());
            }
            let has = |name: &str| lock.named(name).next().is_some();
            all.direct.extend(lock.direct.iter().filter(|name| has(name)).cloned());
            all.ranges.extend(lock.ranges.iter().filter(|(name, _)| has(name)).cloned());
            all.runtimes = all.runtimes.or(lock.runtimes.clone());
            all.cutoff = all.cutoff.or(lock.cutoff);
            all.is_whole |= lock.is_whole;
            all.is_nested |= lock.is_nested;
        }
        all
    }

    /// A pin is listed once, however often a file names it.
    pub fn add(&mut self, locked: Locked) {
        match self.packages.iter_mut().find(|known| known.pin == locked.pin) {
            Some(known) => known.needs.extend(locked.needs),
            None => self.packages.push(locked),
        }
    }

    /// A range that the pin itself breaks is one for another platform.
    pub fn ranges_of<'a>(&'a self, pin: &'a Pin) -> impl Iterator<Item = &'a Range> {
        let own =
            self.ranges.iter().filter(|(name, range)| *name == pin.name && range.contains(&pin.version));
        own.map(|(_, range)| range)
    }

    pub fn named<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a Locked> + Clone {
        self.packages.iter().filter(move |locked| locked.pin.name == name)
    }

    pub fn get(&self, pin: &Pin) -> Option<&Locked> {
        self.packages.iter().find(|locked| locked.pin == *pin)
    }

    pub fn needing<'a>(&'a self, pin: &'a Pin) -> impl Iterator<Item = &'a Locked> {
        self.packages.iter().filter(|locked| locked.needs.iter().any(|need| need.is_met_by(pin)))
    }

    /// Every package that needs this one, at any remove.
    pub fn dependents<'a>(&'a self, pin: &'a Pin) -> BTreeSet<&'a Pin> {
        let (mut found, mut pending) = (BTreeSet::new(), vec![pin]);
        while let Some(pin) = pending.pop() {
            pending.extend(self.needing(pin).map(|locked| &locked.pin).filter(|&pin| found.insert(pin)));
        }
        found
    }

    pub fn is_direct(&self, locked: &Locked) -> bool {
        self.direct.contains(&locked.pin.name) && !locked.is_indirect
    }

    /// The ranges that were resolved to `current`, and that do not hold `version`.
    pub fn unmet<'a>(
        &'a self,
        current: &Pin,
        version: &'a Version,
    ) -> impl Iterator<Item = &'a Demand> + use<'a> {
        let demands = self.get(current).into_iter().flat_map(|locked| &locked.demands);
        demands.filter(move |demand| !demand.range.contains(version))
    }

    /// What keeps the repository from replacing `current` with a release of the same package.
    pub fn objection(&self, current: &Pin, releases: &[Release], release: &Release) -> Option<String> {
        if let Some(range) = self.ranges_of(current).find(|range| !range.contains(&release.version)) {
            return Some(format!("the project asks for {}{range}", current.name));
        }
        // A package that is in the way may move too.
        let is_final = |demand: &&Demand| demand.dependent.is_none() && !demand.yields_to_a_fix;
        if let Some(demand) = self.unmet(current, &release.version).find(is_final) {
            return Some(demand.sentence(&current.name));
        }
        if !release.version.is_same_build(&current.version) {
            return Some(format!("it is another build than {}", current.version));
        }
        if release.yanked {
            return Some("it is yanked".to_owned());
        }
        let is_early = |release: &Release| release.is_preview || release.version.is_prerelease();
        let takes_early = current.version.is_prerelease()
            || Release::find(releases, &current.version).is_some_and(is_early);
        if is_early(release) && !takes_early {
            return Some("it is a pre-release".to_owned());
        }
        if self.cutoff.zip(release.published).is_some_and(|(cutoff, published)| published > cutoff) {
            return Some("it is newer than the project's cutoff date".to_owned());
        }
        let oldest = self.oldest_runtime(Release::find(releases, &current.version))?;
        let dropped = release.runtimes.as_ref().is_some_and(|range| !range.contains(&oldest));
        dropped.then(|| format!("it drops version {oldest} of the language, which the project supports"))
    }

    /// The oldest version of the language on which the repository uses this release.
    fn oldest_runtime(&self, release: Option<&Release>) -> Option<Version> {
        // npm's packages often claim versions of Node that nobody runs.
        if self.is_nested && self.runtimes.is_none() {
            return None;
        }
        let ranges = || self.runtimes.iter().chain(release.and_then(|release| release.runtimes.as_ref()));
        let bounds = ranges().flat_map(Range::bounds);
        bounds.filter(|version| ranges().all(|range| range.contains(version))).min()
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let place = match self {
            Self::Index(addresses) => addresses.join(" or "),
            Self::Elsewhere(place) => place.clone(),
        };
        f.write_str(&crate::base::text::one_line(&crate::base::mask::apply(&place), 200))
    }
}

#[cfg(test)]
impl Lock {
    /// From pins such as `alpha 1.0`, all of one index.
    pub fn of(pins: &[&str]) -> Self {
        let locked = |pin: &&str| {
            let (name, version) = pin.split_once(' ').unwrap();
            let pin = Pin { name: name.to_owned(), version: version.parse().unwrap() };
            Locked::new(pin, Origin::index("index"))
        };
        Self { packages: pins.iter().map(locked).collect(), ..Self::default() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_release_must_suit_the_ranges_the_cutoff_and_the_oldest_runtime_in_use() {
        let range = |text: &str| text.parse::<Range>().unwrap();
        let release =
            |version, runtimes| Release { runtimes: Some(range(runtimes)), ..Release::of(version, 30) };
        let mut lock = Lock { runtimes: Some(range(">=3.10")), ..Lock::of(&["a 1.0"]) };
        lock.ranges = vec![("a".into(), range("<1.5")), ("a".into(), range(">=2"))];
        lock.cutoff = Release::of("0", 10).published;
        let objection =
            |current, next| lock.objection(&lock.packages[0].pin, &[release("1.0", current)], &next);
        assert_eq!(objection(">=3.8", release("1.1", ">=3.10")), None);
        assert_eq!(objection(">=3.12", release("1.1", ">=3.11")), None);
        assert!(objection(">=3.8", release("1.1", ">=3.11")).unwrap().contains("drops version 3.10"));
        assert_eq!(objection(">=3.8", release("1.5", ">=3.8")).unwrap(), "the project asks for a<1.5");
        assert_eq!(objection(">=3.8", release("1.1rc1", ">=3.8")).unwrap(), "it is a pre-release");
        assert!(objection(">=3.8", Release::of("1.1", 9)).unwrap().contains("cutoff"));
    }
}
