//! What can be asked of a package manager, and what it answers.

mod dependents;
mod lock;
mod lock_file;
mod locks;
mod lookups;
mod moves;
mod release;
mod uses;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Result;

pub use dependents::Dependents;
pub use lock::{Demand, Lock, Locked, Need, Origin};
pub use lock_file::{Limit, LockFile, Names, Relock, Relocked, Step};
pub use locks::{FoundLocks, LockFiles, Skipped};
pub use lookups::{Lookups, in_parallel};
pub use moves::Move;
pub use release::{Age, Contents, Release};
pub use uses::{Use, UseState};

use crate::work::{Advisory, Pin};
pub use crate::work::{Range, Scheme, Version};

/// Where a project's packages come from, and what is known against them.
pub trait Registry {
    /// How its packages write their versions.
    fn scheme(&self) -> Scheme;
    /// Has an answer for every pin. It starts nothing for those that this run has audited already.
    fn audit(&self, pins: &BTreeSet<Pin>) -> Result<Audits>;
    /// What each package's own index lists, in the order given.
    fn releases(&self, packages: &[&Locked]) -> Result<Vec<Listing>>;
    /// What these source files use of packages, each looked up in the installed environment.
    fn uses(&self, paths: &[&str]) -> Result<Vec<Use>>;
    /// Each installed package's name with a script that installing it runs, where packages have such scripts.
    fn install_scripts(&self) -> BTreeSet<(String, String)> {
        BTreeSet::new()
    }
    /// The address of a package's release notes, by the word of its installed version, or else of its page on the index.
    fn release_notes(&self, package: &Locked) -> Option<String>;
}

/// A committed file that names versions of packages.
#[derive(Debug)]
pub struct PinFile {
    pub path: String,
    pub pins: Pins,
}

#[derive(Debug, Default)]
pub struct Pins {
    pub exact: BTreeSet<Pin>,
    /// What is asked of packages that are not pinned.
    pub ranges: Vec<(String, Range)>,
    /// Every package that a requirement names.
    pub named: BTreeSet<String>,
    /// Names of those that come from git or a URL, which no advisory service knows.
    pub from_elsewhere: BTreeSet<String>,
    /// Other files that this one takes in, from its own folder.
    pub includes: Vec<String>,
    /// Why the file, or a part of it, could not be read.
    pub faults: Vec<String>,
}

/// Releases from oldest to newest, or why the index does not list them.
pub type Listing = Result<Arc<[Release]>, String>;

/// The advisories against each pin, or why it was not audited.
pub type Audits = BTreeMap<Pin, Result<Vec<Advisory>, String>>;
