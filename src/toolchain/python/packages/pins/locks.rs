//! The pins in each tool's lock. A local folder is the repository's own code, and is left out.

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Map, Value};
use toml::Table;

use super::super::{lock, normalized};
use super::parse_toml;
use crate::toolchain::packages::{Origin, Pins};
use crate::work::Pin;

/// The keys with which Pipenv and PDM name a source other than an index.
pub const OTHER_SOURCES: &[&str] = &["git", "hg", "svn", "bzr", "url", "file"];

#[derive(Deserialize)]
struct Package {
    name: String,
    version: Option<String>,
    #[serde(flatten)]
    rest: Table,
}

pub fn uv(text: &str) -> Result<Pins> {
    parse_toml::<Table>(text)?;
    let mut pins = Pins::default();
    for locked in lock::parse(text)?.packages {
        match locked.origin {
            Origin::Index(_) => pins.exact.insert(locked.pin),
            Origin::Elsewhere(_) => pins.from_elsewhere.insert(locked.pin.name),
        };
    }
    Ok(pins)
}

pub fn poetry_or_pdm(text: &str) -> Result<Pins> {
    #[derive(Deserialize)]
    struct File {
        #[serde(default)]
        package: Vec<Package>,
        metadata: Option<Table>,
    }
    let file: File = parse_toml(text)?;
    ensure!(file.metadata.is_some() || !file.package.is_empty(), "it has neither packages nor metadata");
    let mut pins = Pins::default();
    for package in file.package {
        let source = package.rest.get("source").and_then(|source| source.get("type")?.as_str());
        if source == Some("directory") || package.rest.contains_key("path") {
            continue;
        }
        // `legacy` is Poetry's word for an index other than PyPI.
        let is_from_elsewhere = source.is_some_and(|source| source != "legacy")
            || OTHER_SOURCES.iter().any(|key| package.rest.contains_key(*key));
        add(&mut pins, &package.name, package.version.as_deref(), is_from_elsewhere);
    }
    Ok(pins)
}

pub fn pylock(text: &str) -> Result<Pins> {
    #[derive(Deserialize)]
    #[serde(rename_all = "kebab-case")]
    struct File {
        lock_version: String,
        #[serde(default)]
        packages: Vec<Package>,
    }
    let file: File = parse_toml(text)?;
    let version = file.lock_version;
    ensure!(version.starts_with("1."), "its format is version {version}, and only 1 is known");
    let mut pins = Pins::default();
    for package in file.packages.iter().filter(|package| !package.rest.contains_key("directory")) {
        let is_from_elsewhere = package.rest.contains_key("vcs") || package.rest.contains_key("archive");
        add(&mut pins, &package.name, package.version.as_deref(), is_from_elsewhere);
    }
    Ok(pins)
}

/// Every key but `_meta` is a category of packages: `default`, `develop`, or one of the owner's.
pub fn pipfile_lock(text: &str) -> Result<Pins> {
    let file: Map<String, Value> = serde_json::from_str(text)?;
    let mut pins = Pins::default();
    for (category, packages) in file.iter().filter(|(key, _)| *key != "_meta") {
        let packages =
            packages.as_object().with_context(|| format!("`{category}` is not a list of packages"))?;
        for (name, package) in packages.iter().filter(|(_, package)| package.get("path").is_none()) {
            let version = package["version"].as_str().map(|version| version.trim_start_matches('='));
            add(&mut pins, name, version, OTHER_SOURCES.iter().any(|key| package.get(key).is_some()));
        }
    }
    Ok(pins)
}

fn add(pins: &mut Pins, name: &str, version: Option<&str>, is_from_elsewhere: bool) {
    let name = normalized(name);
    if is_from_elsewhere {
        pins.from_elsewhere.insert(name);
    } else if let Some(version) = version.and_then(|version| version.parse().ok()) {
        pins.exact.insert(Pin { name, version });
    } else {
        pins.faults.push(format!("{name} has no valid version"));
    }
}
