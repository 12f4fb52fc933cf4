//! What every lock format says: which versions there are, and which dependent gets which.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::addresses;
use super::manifests::{self, Manifests, PEERS};
use super::spec::Spec;
use crate::toolchain::packages::{Demand, Lock, Locked, Need, Origin, Range, Version};
use crate::work::Pin;

#[derive(Debug, Clone, Default)]
pub struct Graph {
    /// The version of the file's format.
    pub format: String,
    /// What else the lock records that a bump must leave alone.
    pub options: String,
    /// Without the repository's own packages. A pin is here as often as the lock has it.
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
    /// Those that the lock records, as names and ranges.
    pub overrides: Vec<(String, String)>,
}

#[derive(Debug, Clone)]
pub struct Node {
    /// With the package's own name, also where it is installed under an alias.
    pub pin: Pin,
    pub source: Source,
    /// Such as `sha512-…`, with spaces between several.
    pub integrity: String,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Source {
    /// With the address of its tarball, if the lock has that.
    Registry(Option<String>),
    Elsewhere(String),
}

#[derive(Debug, Clone)]
pub struct Edge {
    pub from: Dependent,
    /// The name under which the dependent loads it.
    pub key: String,
    /// `None` if the lock does not keep it.
    pub spec: Option<String>,
    pub is_peer: bool,
    pub to: Pin,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Dependent {
    /// One of the repository's own packages, by its folder from the lock's.
    Own(String),
    Package(Pin),
}

impl Node {
    /// With no valid version, it cannot have come from a registry.
    pub fn new(name: &str, version: &str, source: Source, integrity: &str) -> Self {
        let (version, source) = match (Version::semver(version), source) {
            (Some(parsed), source) => (parsed, source),
            (None, Source::Registry(_)) => (unknown_version(), Source::Elsewhere(version.to_owned())),
            (None, source) => (unknown_version(), source),
        };
        Self { pin: Pin { name: name.to_owned(), version }, source, integrity: integrity.to_owned() }
    }

    fn origin(&self) -> Origin {
        match &self.source {
            Source::Registry(tarball) => addresses::origin(tarball.as_deref(), &self.pin.name),
            Source::Elsewhere(place) => Origin::Elsewhere(place.clone()),
        }
    }

    /// One for each algorithm, so that a tool may add a stronger one.
    fn hashes(&self) -> impl Iterator<Item = (String, String)> {
        self.integrity.split_whitespace().map(|hash| {
            let algorithm = hash.split_once('-').map_or("checksum", |(algorithm, _)| algorithm);
            (format!("{} ({algorithm})", self.pin), hash.to_owned())
        })
    }
}

fn unknown_version() -> Version {
    Version::Semver((0_u64, 0, 0).into())
}

impl Source {
    /// For an address in a lock. It is a registry's if it is laid out like one.
    pub fn at(address: &str, name: &str) -> Self {
        match addresses::registry_of(address, name) {
            Some(_) => Self::Registry(Some(address.to_owned())),
            None => Self::Elsewhere(address.to_owned()),
        }
    }
}

impl Graph {
    pub fn has(&self, pin: &Pin) -> bool {
        self.nodes.iter().any(|node| node.pin == *pin)
    }

    pub fn edges_to<'a>(&'a self, pin: &'a Pin) -> impl Iterator<Item = &'a Edge> {
        self.edges.iter().filter(move |edge| edge.to == *pin)
    }

    pub fn lock(&self, manifests: &Manifests) -> Lock {
        let mut packages = BTreeMap::<&Pin, Locked>::new();
        for node in &self.nodes {
            let new = || Locked { is_indirect: true, ..Locked::new(node.pin.clone(), node.origin()) };
            let locked = packages.entry(&node.pin).or_insert_with(new);
            // One copy from another source must not hide behind the others.
            if node.source != Source::Registry(None) && locked.origin == addresses::origin(None, "") {
                locked.origin = node.origin();
            }
            if locked.origins().all(|known| *known != node.origin()) {
                locked.other_origins.push(node.origin());
            }
            locked.hashes.extend(node.hashes());
        }
        let mut direct = BTreeSet::new();
        for edge in &self.edges {
            let Some(needed) = packages.get_mut(&edge.to) else { continue };
            needed.demands.extend(edge.demands(manifests));
            match &edge.from {
                Dependent::Own(_) => {
                    needed.is_indirect = false;
                    direct.insert(edge.to.name.clone());
                }
                Dependent::Package(pin) => {
                    let need = Need { name: edge.to.name.clone(), version: Some(edge.to.version.clone()) };
                    if let Some(dependent) = packages.get_mut(pin) {
                        dependent.needs.insert(need);
                    }
                }
            }
        }
        let top = manifests.get("").unwrap_or(&Value::Null);
        for (name, spec) in manifests::overrides(top).iter().chain(&self.overrides) {
            for locked in packages.values_mut().filter(|locked| locked.pin.name == *name) {
                locked.demands.extend(demand(None, spec, &locked.pin));
            }
        }
        Lock {
            packages: packages.into_values().collect(),
            direct,
            runtimes: top["engines"]["node"].as_str().and_then(Range::semver),
            options: self.options.clone(),
            format: self.format.clone(),
            is_whole: true,
            is_nested: true,
            ..Lock::default()
        }
    }
}

impl Edge {
    /// Whether its range is a plain one in one of the manifests, which a bump can rewrite.
    pub fn is_rewritable(&self, manifests: &Manifests) -> bool {
        let (Dependent::Own(folder), Some(spec)) = (&self.from, self.spec.as_deref().map(Spec::new)) else {
            return false;
        };
        let Some(manifest) = manifests.get(folder) else { return false };
        let written = manifests::declared(manifest).get(self.key.as_str()).map(|written| Spec::new(written));
        written.is_some_and(|written| written.style().is_some() && written.range() == spec.range())
            && spec.range().is_some_and(|range| range.contains(&self.to.version))
    }

    fn demands(&self, manifests: &Manifests) -> Vec<Demand> {
        let spec = self.spec.as_deref().unwrap_or("none");
        let folder = match &self.from {
            Dependent::Package(pin) => return Vec::from_iter(demand(Some(pin), spec, &self.to)),
            Dependent::Own(folder) => folder,
        };
        let as_peer = manifests.get(folder).and_then(|manifest| manifest[PEERS][&self.key].as_str());
        let mut demands = Vec::from_iter(as_peer.and_then(|spec| demand(None, spec, &self.to)));
        let yields_to_a_fix = self.is_rewritable(manifests);
        // An exact version moves with the lock.
        if !yields_to_a_fix || Spec::new(spec).exact().is_none() {
            demands.extend(demand(None, spec, &self.to).map(|own| Demand { yields_to_a_fix, ..own }));
        }
        demands
    }
}

/// `None` for a range that the pin breaks already, which is overridden.
fn demand(dependent: Option<&Pin>, spec: &str, pin: &Pin) -> Option<Demand> {
    let range = Spec::new(spec).range().filter(|range| range.contains(&pin.version))?;
    Some(Demand { dependent: dependent.cloned(), range, yields_to_a_fix: false })
}
