//! Versions of packages, their advisories, and a move from one to another.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Scheme, Version};

/// One version of one package.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Pin {
    pub name: String,
    pub version: Version,
}

#[derive(Debug, Clone, Default)]
pub struct Advisory {
    pub id: String,
    pub aliases: BTreeSet<String>,
    pub summary: String,
    /// As the service rates it, if it does.
    pub severity: Option<String>,
    /// Only a hint: it may be empty, or lack the fixes of some series.
    pub fixed_in: Vec<Version>,
}

/// A move of one locked package to another version.
#[derive(Debug, Clone)]
pub struct Bump {
    pub from: Pin,
    pub to: Version,
    /// What it must fix. Empty for a plain update.
    pub fixes: Vec<Advisory>,
    /// Of every release that it takes, other than a security fix itself.
    pub min_age_days: u32,
    pub crosses_major: bool,
}

impl Pin {
    pub fn at(&self, version: &Version) -> Self {
        Self { name: self.name.clone(), version: version.clone() }
    }
}

/// Ids and holds are made of this, so each ecosystem has a spelling of its own.
impl fmt::Display for Pin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.version.scheme() {
            Scheme::Pep440 => write!(f, "{} {}", self.name, self.version),
            Scheme::Semver => write!(f, "{}@{}", self.name, self.version),
        }
    }
}

impl Advisory {
    /// One flaw goes by several names, and a service may give it under any of them.
    pub fn is_among(&self, others: &[Self]) -> bool {
        others.iter().any(|other| self.names().any(|name| other.names().any(|known| known == name)))
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.aliases.iter().chain([&self.id])
    }
}

impl Bump {
    /// Only for such a bump may a change also edit the source.
    pub fn may_need_adapting(&self) -> bool {
        self.crosses_major && !self.fixes.is_empty()
    }

    pub fn target(&self) -> Pin {
        self.from.at(&self.to)
    }
}

impl fmt::Display for Bump {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.to.scheme() {
            Scheme::Pep440 => write!(f, "bump {} from {} to {}", self.from.name, self.from.version, self.to),
            Scheme::Semver => write!(f, "bump {} to {}", self.from, self.to),
        }
    }
}
