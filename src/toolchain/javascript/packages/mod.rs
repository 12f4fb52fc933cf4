//! A JavaScript project's dependencies: its package manager locks them, and its registry lists and audits them.

mod addresses;
mod audit;
mod client;
mod files;
mod formats;
mod graph;
mod manifests;
mod moves;
mod pins;
mod releases;
mod spec;
mod uses;

use std::collections::BTreeSet;

use anyhow::Result;

pub use files::find_locks;
pub use pins::{may_hold_pins, pin_files};

use super::JavaScript;
use super::registries::Registries;
use crate::base::process;
use crate::toolchain::ProjectContext;
use crate::toolchain::packages::{Audits, Listing, Locked, Origin, Registry, Scheme, Use, in_parallel};
use crate::work::Pin;
use releases::Catalog;

impl Registry for JavaScript {
    fn scheme(&self) -> Scheme {
        Scheme::Semver
    }

    fn audit(&self, pins: &BTreeSet<Pin>) -> Result<Audits> {
        audit::run(&Catalog::new(&self.context, self.registries()?), pins)
    }

    fn releases(&self, packages: &[&Locked]) -> Result<Vec<Listing>> {
        let catalog = Catalog::new(&self.context, self.registries()?);
        in_parallel(packages, |package| {
            process::check_interrupted()?;
            match package.origin {
                Origin::Index(_) => Ok(catalog.releases(&package.pin.name)?),
                Origin::Elsewhere(_) => Ok(Err("it does not come from a registry".to_owned())),
            }
        })
    }

    fn uses(&self, paths: &[&str]) -> Result<Vec<Use>> {
        uses::look_up(self, paths)
    }

    fn install_scripts(&self) -> BTreeSet<(String, String)> {
        self.inventory().install_scripts
    }

    fn release_notes(&self, package: &Locked) -> Option<String> {
        let Pin { name, version } = &package.pin;
        let is_public = package.origin == addresses::origin(None, name)
            && self.registries().ok()?.address_for(name).is_none_or(addresses::is_public);
        is_public.then(|| format!("https://www.npmjs.com/package/{}/v/{version}", name.replace('@', "%40")))
    }
}

/// For a lock that lies in a project of another stack.
pub fn audit_pins(context: &ProjectContext, pins: &BTreeSet<Pin>) -> Result<Audits> {
    let registries = Registries::read(context, &context.folder.root);
    audit::run(&Catalog::new(context, &registries), pins)
}
