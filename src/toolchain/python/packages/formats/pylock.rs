//! `pylock.toml` (PEP 751). It does not say what it was made from, so uv writes only the entries that move.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use anyhow::{Context, Result};
use toml::{Table, Value};
use toml_edit::{ArrayOfTables, DocumentMut};

use super::super::normalized;
use super::super::pins::{Format, locks, parse_toml};
use super::declared::Declared;
use super::resolve::{Resolution, Resolver};
use super::{MadeFrom, ToolLock};
use crate::toolchain::packages::{Lock, LockFile, Locked, Names, Origin, Relock, Relocked, Version};
use crate::work::Pin;

/// What an entry says about one release. The rest, such as its marker, says when the package is needed.
const OF_A_RELEASE: &[&str] = &["version", "sdist", "wheels", "requires-python", "attestation-identities"];

struct Pylock {
    declared: Rc<Declared>,
    path: String,
}

pub const LOCK: ToolLock = ToolLock {
    name: "pylock.toml",
    has_variants: true,
    made_from: MadeFrom::Anything,
    pins: locks::pylock,
    open,
};

fn open(declared: &Rc<Declared>) -> Vec<Box<dyn LockFile>> {
    let paths = declared.files.iter().filter(|(_, file)| file.format == Format::ToolLock(&LOCK));
    paths.map(|(path, _)| Box::new(Pylock { declared: declared.clone(), path: path.clone() }) as _).collect()
}

impl LockFile for Pylock {
    fn names(&self) -> &'static Names {
        &Names { dependabot_ecosystems: &[], renovate_manager: "" }
    }

    fn path(&self) -> &str {
        &self.path
    }

    fn parse(&self, text: &str) -> Result<Lock> {
        let mut file: Table = parse_toml(text)?;
        let entries = file.remove("packages");
        let mut packages = Vec::new();
        // Files are named by their address, so a mirror's would stay in the lock.
        let mut hosts = BTreeSet::new();
        for entry in entries.iter().filter_map(Value::as_array).flatten() {
            let field = |key: &str| entry.get(key).and_then(Value::as_str);
            let origin = match (entry.get("vcs").or(entry.get("archive")), field("index")) {
                _ if entry.get("directory").is_some() => continue,
                (Some(place), _) => Origin::Elsewhere(place.to_string()),
                (None, Some(index)) => Origin::index(index),
                (None, None) => self.declared.indexes().origin(),
            };
            let version =
                field("version").and_then(|version| version.parse().ok()).unwrap_or(Version::pep440(&[0]));
            let pin = Pin { name: normalized(field("name").unwrap_or_default()), version };
            let mut locked = Locked::new(pin, origin);
            // uv's resolver does not know the markers for extras and groups.
            locked.condition = field("marker").filter(|marker| !names_a_group(marker)).map(str::to_owned);
            let wheels = entry.get("wheels").and_then(Value::as_array).into_iter().flatten();
            for artifact in wheels.chain(entry.get("sdist")) {
                let address = artifact.get("url").and_then(Value::as_str).unwrap_or_default();
                hosts.extend(address.split('/').nth(2));
                locked
                    .hashes
                    .extend(artifact.get("hashes").map(|hashes| (address.to_owned(), hashes.to_string())));
            }
            packages.push(locked);
        }
        Ok(Lock { options: format!("{file} {hosts:?}"), ..self.declared.lock_of(packages) })
    }

    fn locker(&self) -> Result<String> {
        Ok(format!("uv {}", self.declared.python.tools.uv()?.version))
    }

    fn relock(&self, request: &Relock) -> Result<Result<Relocked, String>> {
        if request.steps.is_empty() {
            return Ok(Ok(Relocked::of(request.text.to_owned())));
        }
        let resolver = Resolver {
            python: &self.declared.python,
            indexes: &self.declared.other_indexes,
            lock: request.lock,
        };
        let resolution = match resolver.resolve(request)? {
            Ok(resolution) => resolution,
            Err(why) => return Ok(Err(why)),
        };
        if let Some(why) = needed_from_elsewhere(&resolver, &resolution, request)? {
            return Ok(Err(why));
        }
        let pins: Vec<Pin> =
            resolution.steps.iter().map(|step| step.target()).chain(resolution.added.clone()).collect();
        let mut fresh: DocumentMut =
            match resolver.describe(&pins, &["--format=pylock.toml", "--universal"])? {
                Ok(text) => text.parse()?,
                Err(why) => return Ok(Err(why)),
            };
        let fresh = packages(&mut fresh)?;
        let fresh = |pin: &Pin| {
            fresh
                .iter()
                .find(|entry| is_entry_of(entry, pin))
                .with_context(|| format!("uv did not lock {pin}"))
        };
        let mut file: DocumentMut = request.text.parse()?;
        let entries = packages(&mut file)?;
        for entry in entries.iter_mut() {
            let Some(step) = resolution.steps.iter().find(|step| is_entry_of(entry, &step.from)) else {
                continue;
            };
            let new = fresh(&step.target())?;
            for key in OF_A_RELEASE {
                match new.get(key) {
                    Some(value) => entry[key] = value.clone(),
                    None => drop(entry.remove(key)),
                }
            }
        }
        for pin in &resolution.added {
            // Only the values: a table would bring along its place in the other file.
            entries.push(fresh(pin)?.iter().map(|(key, value)| (key, value.clone())).collect());
        }
        Ok(Ok(Relocked::of(file.to_string())))
    }
}

fn names_a_group(marker: &str) -> bool {
    marker.contains("extras") || marker.contains("dependency_groups")
}

/// Why a marker would have to change: a new version needs what only another group, extra or platform gets.
fn needed_from_elsewhere(
    resolver: &Resolver,
    resolution: &Resolution,
    request: &Relock,
) -> Result<Option<String>> {
    let mut file: DocumentMut = request.text.parse()?;
    let entries = packages(&mut file)?;
    let group_of = |pin: &Pin| {
        let entry = entries.iter().find(|entry| is_entry_of(entry, pin))?;
        entry.get("marker")?.as_str().filter(|marker| names_a_group(marker))
    };
    let groups: BTreeMap<&Pin, &str> = request
        .lock
        .packages
        .iter()
        .filter_map(|locked| Some((&locked.pin, group_of(&locked.pin)?)))
        .collect();
    for moved in resolution.steps.iter().map(|step| groups.get(&step.from)).collect::<BTreeSet<_>>() {
        let mut part = request.lock.clone();
        part.packages.retain(|locked| groups.get(&locked.pin).is_none_or(|group| Some(group) == moved));
        let added = match resolver.added_to(&part, resolution, request.limits)? {
            Ok(added) => added,
            Err(why) => return Ok(Some(why)),
        };
        if let Some(pin) = added.iter().find(|pin| request.lock.named(&pin.name).next().is_some()) {
            return Ok(Some(format!(
                "a new version needs {}, which it has only for another group, extra or platform",
                pin.name
            )));
        }
    }
    Ok(None)
}

fn packages(file: &mut DocumentMut) -> Result<&mut ArrayOfTables> {
    file.get_mut("packages")
        .and_then(|list| list.as_array_of_tables_mut())
        .context("it has no `[[packages]]`")
}

fn is_entry_of(entry: &toml_edit::Table, pin: &Pin) -> bool {
    let field = |key: &str| entry.get(key).and_then(|value| value.as_str()).unwrap_or_default();
    normalized(field("name")) == pin.name && field("version").parse().as_ref() == Ok(&pin.version)
}
