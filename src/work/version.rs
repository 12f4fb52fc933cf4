//! A package's version, and a range of versions, in each scheme that greenkeep knows.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// Marks a stored version as npm's. One with no mark is Python's, as in every release.
const SEMVER_MARK: &str = "semver:";

/// Versions of two schemes are never equal, so packages of one name in two ecosystems stay apart.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Version {
    Pep440(pep440_rs::Version),
    Semver(nodejs_semver::Version),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scheme {
    Pep440,
    Semver,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Range {
    Pep440(pep440_rs::VersionSpecifiers),
    Semver { written: String, range: Box<nodejs_semver::Range> },
}

impl Scheme {
    pub fn version(self, text: &str) -> Option<Version> {
        match self {
            Self::Pep440 => text.parse().ok().map(Version::Pep440),
            Self::Semver => text.parse().ok().map(Version::Semver),
        }
    }
}

impl Version {
    pub fn pep440(release: &[u64]) -> Self {
        Self::Pep440(pep440_rs::Version::new(release))
    }

    pub fn semver(text: &str) -> Option<Self> {
        Scheme::Semver.version(text)
    }

    pub fn scheme(&self) -> Scheme {
        match self {
            Self::Pep440(_) => Scheme::Pep440,
            Self::Semver(_) => Scheme::Semver,
        }
    }

    pub fn is_prerelease(&self) -> bool {
        match self {
            Self::Pep440(version) => version.any_prerelease(),
            Self::Semver(version) => version.is_prerelease(),
        }
    }

    /// Python's `+cpu` names another build of a release. After a `+`, npm's versions have only a remark.
    pub fn is_same_build(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Pep440(one), Self::Pep440(other)) => one.local() == other.local(),
            _ => true,
        }
    }

    pub fn without_build(&self) -> Self {
        match self {
            Self::Pep440(version) => Self::Pep440(version.clone().without_local()),
            Self::Semver(_) => self.clone(),
        }
    }

    /// The first version that may break things: `2` after `1.4`, and `0.5` after `0.4.1`.
    /// For npm it is also `0.0.4` after `0.0.3`.
    pub fn next_major(&self) -> Self {
        match self {
            Self::Pep440(version) => {
                let next = match version.release() {
                    [0, rest @ ..] => vec![0, rest.first().unwrap_or(&0).saturating_add(1)],
                    release => vec![release[0].saturating_add(1)],
                };
                Self::Pep440(pep440_rs::Version::new(next).with_epoch(version.epoch()))
            }
            Self::Semver(version) => {
                let next: (u64, u64, u64) = match (version.major(), version.minor(), version.patch()) {
                    (0, 0, patch) => (0, 0, patch + 1),
                    (0, minor, _) => (0, minor + 1, 0),
                    (major, ..) => (major + 1, 0, 0),
                };
                Self::Semver(next.into())
            }
        }
    }
}

impl Range {
    /// `None` for what is no range, such as a tag, a path or an address.
    pub fn semver(text: &str) -> Option<Self> {
        // The parser skips what it cannot read, and would find a range in `github:owner/name#v1`.
        if text.contains([':', '/', '#']) {
            return None;
        }
        Some(Self::Semver { written: text.to_owned(), range: Box::new(text.parse().ok()?) })
    }

    pub fn contains(&self, version: &Version) -> bool {
        match (self, version) {
            (Self::Pep440(range), Version::Pep440(version)) => range.contains(version),
            (Self::Semver { range, .. }, Version::Semver(version)) => range.satisfies(version),
            _ => false,
        }
    }

    /// The same, but a pre-release between the bounds counts in every scheme, as it does for an advisory.
    pub fn spans(&self, version: &Version) -> bool {
        match (self, version) {
            (Self::Semver { range, .. }, Version::Semver(version)) => {
                range.satisfies_with_prerelease(version, true)
            }
            _ => self.contains(version),
        }
    }

    /// Versions at which the range may begin.
    pub fn bounds(&self) -> Vec<Version> {
        match self {
            Self::Pep440(range) => range.iter().map(|bound| bound.version().clone().into()).collect(),
            Self::Semver { written, .. } => {
                let alternatives =
                    written.split("||").filter_map(|part| nodejs_semver::Range::parse(part).ok());
                alternatives.filter_map(|part| part.min_version()).map(Version::Semver).collect()
            }
        }
    }
}

impl From<pep440_rs::Version> for Version {
    fn from(version: pep440_rs::Version) -> Self {
        Self::Pep440(version)
    }
}

/// Reads Python's scheme. [`Scheme::version`] reads either.
impl FromStr for Version {
    type Err = pep440_rs::VersionParseError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().map(Self::Pep440)
    }
}

/// Reads Python's scheme.
impl FromStr for Range {
    type Err = pep440_rs::VersionSpecifiersParseError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().map(Self::Pep440)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Pep440(version) => version.fmt(f),
            Self::Semver(version) => version.fmt(f),
        }
    }
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Pep440(range) => range.fmt(f),
            Self::Semver { written, .. } => written.fmt(f),
        }
    }
}

impl Serialize for Version {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Pep440(version) => serializer.collect_str(version),
            Self::Semver(version) => serializer.collect_str(&format_args!("{SEMVER_MARK}{version}")),
        }
    }
}

impl<'de> Deserialize<'de> for Version {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        match text.strip_prefix(SEMVER_MARK) {
            Some(version) => version.parse().map(Self::Semver).map_err(de::Error::custom),
            None => text.parse().map_err(de::Error::custom),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn semver(text: &str) -> Version {
        Version::semver(text).unwrap()
    }

    #[test]
    fn a_stored_version_keeps_its_scheme_and_pythons_is_stored_as_ever() {
        let both = ["1.2.3".parse().unwrap(), semver("1.2.3")];
        let stored = serde_json::to_string(&both).unwrap();
        assert_eq!(stored, r#"["1.2.3","semver:1.2.3"]"#);
        assert_eq!(serde_json::from_str::<[Version; 2]>(&stored).unwrap(), both);
        assert_ne!(both[0], both[1]);
    }

    #[test]
    fn the_first_number_that_is_not_zero_is_npms_major() {
        let next = ["1.4.2", "0.4.1", "0.0.3"].map(|version| semver(version).next_major().to_string());
        assert_eq!(next, ["2.0.0", "0.5.0", "0.0.4"]);
    }

    #[test]
    fn only_an_advisorys_range_holds_the_pre_releases_between_its_bounds() {
        let range = Range::semver(">=1.0.0 <2.0.0").unwrap();
        assert!(range.spans(&semver("1.5.0-rc.1")) && !range.contains(&semver("1.5.0-rc.1")));
        assert!(!range.spans(&"1.5.0".parse().unwrap()));
        for other in ["latest", "github:owner/name#v1", "file:../1.0.0", "workspace:^1.0.0"] {
            assert_eq!(Range::semver(other), None, "{other}");
        }
    }
}
