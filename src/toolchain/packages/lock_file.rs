//! A committed file that pins packages, and the request to move some of them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use anyhow::Result;

use super::{Lock, Version};
use crate::work::{Bump, Pin};

/// One of a project's files with pins, with whatever rewrites it.
pub trait LockFile {
    fn names(&self) -> &'static Names;
    /// From the repository's top.
    fn path(&self) -> &str;
    /// Whether other files are made from it, so that it must be rewritten before them.
    fn is_manifest(&self) -> bool {
        false
    }
    /// The files whose pins its tool obeys. They must be rewritten before it.
    fn inputs(&self) -> BTreeSet<&str> {
        BTreeSet::new()
    }
    fn parse(&self, text: &str) -> Result<Lock>;
    /// Whether a step is left to be made in this file.
    fn is_affected(&self, request: &Relock) -> bool {
        !request.steps_in(request.lock).is_empty()
    }
    /// The file with the steps made and within the limits, or why there is none. The work tree holds the files that
    /// were rewritten before it. With no steps, the result shows what the tool changes by itself.
    fn relock(&self, request: &Relock) -> Result<Result<Relocked, String>>;
    /// The tool that writes the file, with its version.
    fn locker(&self) -> Result<String>;
}

/// What people and other tools call this package manager.
pub struct Names {
    pub dependabot_ecosystems: &'static [&'static str],
    pub renovate_manager: &'static str,
}

pub struct Relock<'a> {
    pub text: &'a str,
    /// That text, parsed.
    pub lock: &'a Lock,
    /// Some may be about other files, or already made.
    pub steps: &'a [Step],
    pub limits: &'a [Limit],
}

pub struct Relocked {
    pub text: String,
    /// What must also move in the files that are installed with this one.
    pub elsewhere: Vec<Step>,
}

/// One pin's move, whether it was asked for or comes along.
#[derive(Debug, Clone, PartialEq)]
pub struct Step {
    pub from: Pin,
    pub to: Version,
}

/// Versions that a package which moves along with a bump must keep clear of.
#[derive(Debug, Clone, PartialEq)]
pub enum Limit {
    Not(String, Vec<Version>),
    Below(String, Version),
}

impl Relock<'_> {
    pub fn steps_in(&self, lock: &Lock) -> Vec<Step> {
        self.steps.iter().filter(|step| lock.get(&step.from).is_some()).cloned().collect()
    }

    /// A range for each package of this file that has a step or a limit, such as `==1.1`.
    pub fn wanted_versions(&self) -> BTreeMap<String, String> {
        let steps =
            self.steps_in(self.lock).into_iter().map(|step| (step.from.name, format!("=={}", step.to)));
        let mut wanted = BTreeMap::<String, String>::new();
        for (name, range) in
            steps.chain(self.limits.iter().map(|limit| (limit.name().to_owned(), limit.range())))
        {
            wanted.entry(name).and_modify(|known| *known += &format!(",{range}")).or_insert(range);
        }
        wanted
    }

    /// The same as requirements. Where a package is locked at several versions, the others are held still.
    pub fn requirements(&self) -> Vec<String> {
        let steps = self.steps_in(self.lock);
        let mut requirements = Vec::new();
        for locked in &self.lock.packages {
            let pin = &locked.pin;
            if steps.iter().any(|step| step.from.name == pin.name) {
                let version =
                    steps.iter().find(|step| step.from == *pin).map_or(&pin.version, |step| &step.to);
                let condition = locked.condition.as_ref().filter(|_| self.lock.named(&pin.name).count() > 1);
                let condition = condition.map_or(String::new(), |condition| format!("; {condition}"));
                requirements.push(format!("{}=={version}{condition}", pin.name));
            }
        }
        requirements.extend(self.limits.iter().map(Limit::to_string));
        requirements
    }
}

impl Relocked {
    pub fn of(text: String) -> Self {
        Self { text, elsewhere: Vec::new() }
    }
}

impl Step {
    pub fn target(&self) -> Pin {
        self.from.at(&self.to)
    }
}

impl From<&Bump> for Step {
    fn from(bump: &Bump) -> Self {
        Self { from: bump.from.clone(), to: bump.to.clone() }
    }
}

impl Limit {
    pub fn forbids(&self, pin: &Pin) -> bool {
        match self {
            Self::Not(name, versions) => *name == pin.name && versions.contains(&pin.version),
            Self::Below(name, version) => *name == pin.name && pin.version >= *version,
        }
    }

    fn name(&self) -> &str {
        let (Self::Not(name, _) | Self::Below(name, _)) = self;
        name
    }

    fn range(&self) -> String {
        match self {
            Self::Below(_, version) => format!("<{version}"),
            Self::Not(_, versions) => {
                versions.iter().map(|version| format!("!={version}")).collect::<Vec<_>>().join(",")
            }
        }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}", self.name(), self.range())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_bumped_version_of_a_package_that_is_locked_twice_moves() {
        let mut lock = Lock::of(&["a 1.0", "a 2.0", "b 1.0"]);
        lock.packages[0].condition = Some("(os_name == 'nt')".into());
        lock.packages[1].condition = Some("(os_name != 'nt')".into());
        let steps = &[Step { from: lock.packages[0].pin.clone(), to: "1.1".parse().unwrap() }];
        let limits = &[Limit::Not("b".into(), vec!["1.1".parse().unwrap(), "1.2".parse().unwrap()])];
        let expected = ["a==1.1; (os_name == 'nt')", "a==2.0; (os_name != 'nt')", "b!=1.1,!=1.2"];
        assert_eq!(Relock { text: "", lock: &lock, steps, limits }.requirements(), expected);
    }
}
