//! Audits every pin in a project, and names what could not be audited.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::Found;
use crate::base::failure::Failure;
use crate::base::text;
use crate::toolchain::packages::{Lock, Origin, Scheme};
use crate::toolchain::{self, Installed, Workaround};
use crate::work::{Advisory, Kind, Pin};
use crate::workspace::{Repository, Workspace};

const NOT_FROM_AN_INDEX: &str = "not from an index";

/// What a project depends on.
#[derive(Default)]
pub struct Inventory {
    /// Each with the files that pin it, other than those that greenkeep bumps.
    pub pins: BTreeMap<Pin, Vec<String>>,
    /// Names, by the reason that they are not audited.
    skipped: BTreeMap<String, BTreeSet<String>>,
}

impl Inventory {
    /// What is installed counts only where no lock says it all.
    pub fn take(
        repository: &Repository,
        workspace: &Workspace,
        lock: Option<&Lock>,
        installed: Option<&Installed>,
        found: &mut Found,
    ) -> Result<Self> {
        let mut inventory = Self::default();
        if let Some(lock) = lock {
            inventory.add_lock(lock);
        }
        let mut workarounds = installed.into_iter().flat_map(|installed| &installed.workarounds);
        let is_stale = workarounds.any(|workaround| matches!(workaround, Workaround::StaleLock { .. }));
        match installed {
            _ if lock.is_some_and(|lock| lock.is_whole) && !is_stale => {}
            Some(installed) => {
                let registry = workspace.toolchain.registry.as_ref();
                inventory
                    .add_installed(installed, registry.map_or(Scheme::Pep440, |registry| registry.scheme()));
            }
            None => found.leave_unchecked(
                Kind::Vulnerable,
                "only pinned packages were audited, since the project was not installed".to_owned(),
            ),
        }
        for file in repository.pin_files(workspace)? {
            if !file.pins.faults.is_empty() {
                let extent = if file.pins.exact.is_empty() { "not" } else { "only partly" };
                let faults = text::list(&file.pins.faults, 3);
                found.leave_unchecked(
                    Kind::Vulnerable,
                    format!("{} was {extent} audited: {faults}", file.path),
                );
            }
            for name in &file.pins.from_elsewhere {
                inventory.skip(name, NOT_FROM_AN_INDEX);
            }
            let is_bumped = workspace.toolchain.locks.has(&file.path);
            for pin in file.pins.exact {
                let moves = is_bumped && lock.is_some_and(|lock| lock.get(&pin).is_some());
                inventory.pins.entry(pin).or_default().extend((!moves).then(|| file.path.clone()));
            }
        }
        Ok(inventory)
    }

    /// The pins that have advisories.
    pub fn audit(
        &mut self,
        workspace: &Workspace,
        found: &mut Found,
    ) -> Result<BTreeMap<Pin, Vec<Advisory>>> {
        let pins: BTreeSet<Pin> = self.pins.keys().cloned().collect();
        let all = pins.len() + self.skipped.values().map(BTreeSet::len).sum::<usize>();
        let mut by_scheme = BTreeMap::<Scheme, BTreeSet<Pin>>::new();
        for pin in pins {
            by_scheme.entry(pin.version.scheme()).or_default().insert(pin);
        }
        let (mut vulnerable, mut failures) = (BTreeMap::new(), Vec::new());
        for (&scheme, pins) in &by_scheme {
            let audits = match &workspace.toolchain.registry {
                Some(registry) if registry.scheme() == scheme => registry.audit(pins),
                _ => toolchain::audit_pins(&workspace.project, scheme, pins),
            };
            for pin in pins {
                match audits.as_ref().map(|audits| &audits[pin]) {
                    Ok(Ok(advisories)) if advisories.is_empty() => {}
                    Ok(Ok(advisories)) => drop(vulnerable.insert(pin.clone(), advisories.clone())),
                    Ok(Err(why)) => self.skip(&pin.name, why),
                    Err(error) if error.outage().is_some() => self.skip(&pin.name, "a service is down"),
                    Err(_) => self.skip(&pin.name, "the auditor failed"),
                }
            }
            failures.extend(audits.err());
        }
        for (why, names) in &self.skipped {
            let share = format!("{} of {}", names.len(), text::count(all, "package"));
            found.leave_unchecked(
                Kind::Vulnerable,
                format!("{share} not audited: {} ({why})", text::list(names, 5)),
            );
        }
        // What one ecosystem's audit found is worth knowing when the other's fails.
        for error in failures {
            found.conclude(Kind::Vulnerable, Err(error), workspace)?;
        }
        Ok(vulnerable)
    }

    fn add_lock(&mut self, lock: &Lock) {
        for locked in &lock.packages {
            match locked.origin {
                Origin::Index(_) => drop(self.pins.insert(locked.pin.clone(), Vec::new())),
                Origin::Elsewhere(_) => self.skip(&locked.pin.name, NOT_FROM_AN_INDEX),
            }
        }
    }

    fn add_installed(&mut self, installed: &Installed, scheme: Scheme) {
        for name in &installed.from_elsewhere {
            self.skip(name, NOT_FROM_AN_INDEX);
        }
        for (name, versions) in &installed.packages {
            for version in versions.split(' ') {
                match scheme.version(version) {
                    Some(version) => drop(self.pins.insert(Pin { name: name.clone(), version }, Vec::new())),
                    None => self.skip(name, "no valid version"),
                }
            }
        }
    }

    fn skip(&mut self, name: &str, why: &str) {
        self.skipped.entry(why.to_owned()).or_default().insert(name.to_owned());
    }
}
