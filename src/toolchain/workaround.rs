//! Ways to start a project that does not install or run as it is declared.

use std::fmt;

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::base::text;

/// One departure from what a project declares. The baseline chooses them, and every change is judged with the same.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Workaround {
    /// Another Python within the project's range, such as `3.9`.
    Python {
        version: String,
        reason: String,
    },
    /// A package at other versions than the project asks for. `versions` reads like `==1.1` or `>=2,<3`.
    Override {
        package: String,
        versions: String,
        reason: String,
    },
    Omit {
        package: String,
        reason: String,
    },
    /// A list frozen in conda names the folders in which these were built, on another machine.
    FromIndex {
        packages: Vec<String>,
    },
    /// The lock does not match the manifest, so it is brought up to date for the install alone.
    StaleLock {
        file: String,
    },
    ReleasesAsOf(Date),
    /// The variables in a committed example. `fills_blanks` gives a value to those that have none.
    ExampleVariables {
        file: String,
        fills_blanks: bool,
    },
    /// A folder that the tests import from, as an editor would have set it.
    ImportPath {
        folder: String,
    },
    /// The install scripts of dependencies are run. These are the packages that had one at the base.
    InstallScripts {
        packages: Vec<String>,
    },
    /// npm neither installs nor checks peer dependencies.
    LegacyPeers,
}

impl Workaround {
    pub fn changes_install(&self) -> bool {
        !matches!(self, Self::ExampleVariables { .. })
    }

    /// Whether the two decide the same thing, so that only one can hold.
    fn replaces(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::ImportPath { .. }, _) => self == other,
            _ if self.package().is_some() => self.package() == other.package(),
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }

    pub fn package(&self) -> Option<&str> {
        match self {
            Self::Override { package, .. } | Self::Omit { package, .. } => Some(package),
            _ => None,
        }
    }

    /// `current` with these added, sorted so that equal sets compare equal.
    pub fn combine(current: &[Self], added: Vec<Self>) -> Vec<Self> {
        let kept = current.iter().filter(|old| !added.iter().any(|new| new.replaces(old)));
        let mut all: Vec<Self> = kept.cloned().collect();
        all.extend(added);
        all.sort();
        all
    }
}

/// A sentence for the owner.
impl fmt::Display for Workaround {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Python { version, reason } => write!(f, "Python {version} is used, because {reason}"),
            Self::Override { package, versions, reason } => {
                write!(
                    f,
                    "{package}{versions} is installed in place of the project's choice, because {reason}"
                )
            }
            Self::Omit { package, reason } => write!(f, "{package} is not installed, because {reason}"),
            Self::FromIndex { packages } => write!(
                f,
                "the index is asked for {}, because the requirements name conda's build folders",
                text::list(packages, 3)
            ),
            Self::StaleLock { file } => {
                write!(f, "{file} does not match the project's dependencies, so an updated copy is installed")
            }
            Self::ReleasesAsOf(date) => {
                write!(f, "packages are installed as they were on {date}, because today's releases fail")
            }
            Self::ExampleVariables { file, fills_blanks: false } => {
                write!(f, "the tests get the variables in {file}, because they fail without them")
            }
            Self::ExampleVariables { file, fills_blanks: true } => write!(
                f,
                "the tests get the variables in {file}, with 1 for each blank, because they fail without them"
            ),
            Self::ImportPath { folder } => {
                write!(f, "{folder} is on the import path, because the tests import from it")
            }
            Self::InstallScripts { packages } => write!(
                f,
                "the install scripts of {} are run, because the tests fail without them",
                text::list(packages, 3)
            ),
            Self::LegacyPeers => {
                write!(f, "npm leaves peer dependencies out, because it cannot install the project with them")
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_later_choice_replaces_only_the_earlier_one_about_the_same_thing() {
        let python = |version: &str| Workaround::Python { version: version.into(), reason: String::new() };
        let omit = |package: &str| Workaround::Omit { package: package.into(), reason: String::new() };
        let path = |folder: &str| Workaround::ImportPath { folder: folder.into() };
        let newer =
            Workaround::Override { package: "a".into(), versions: "==2".into(), reason: String::new() };
        let current = [python("3.10"), newer, omit("b"), path("app/")];
        assert_eq!(
            Workaround::combine(&current, vec![python("3.9"), omit("a"), path("lib/")]),
            [python("3.9"), omit("a"), omit("b"), path("app/"), path("lib/")]
        );
    }
}
