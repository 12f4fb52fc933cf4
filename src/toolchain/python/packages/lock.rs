//! Reads `uv.lock`.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};
use serde::Deserialize;
use toml::Table;

use super::normalized;
use crate::toolchain::packages::{Lock, Locked, Need, Origin, Version};
use crate::work::Pin;

type Groups = BTreeMap<String, Vec<Requirement>>;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct File {
    version: u32,
    requires_python: String,
    options: Table,
    manifest: Manifest,
    package: Vec<Package>,
}

/// What a workspace declares outside any package.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Manifest {
    requirements: Vec<Requirement>,
    dependency_groups: Groups,
    constraints: Vec<Requirement>,
    overrides: Vec<Requirement>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Package {
    name: String,
    version: Option<Version>,
    source: BTreeMap<String, String>,
    resolution_markers: Vec<String>,
    dependencies: Vec<Requirement>,
    optional_dependencies: Groups,
    dev_dependencies: Groups,
    sdist: Option<Artifact>,
    wheels: Vec<Artifact>,
    metadata: Metadata,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Metadata {
    requires_dist: Vec<Requirement>,
    requires_dev: Groups,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Requirement {
    name: String,
    specifier: Option<String>,
}

#[derive(Deserialize)]
struct Artifact {
    url: Option<String>,
    path: Option<String>,
    hash: Option<String>,
}

pub fn parse(text: &str) -> Result<Lock> {
    let file: File = toml::from_str(text)?;
    ensure!(file.version == 1, "its format is version {}, and only 1 is known", file.version);
    let is_own = |package: &&Package| {
        package.source.contains_key("editable") || package.source.contains_key("virtual")
    };
    let (own, others): (Vec<&Package>, Vec<&Package>) = file.package.iter().partition(is_own);
    let manifest = &file.manifest;
    let of_manifest = || manifest.requirements.iter().chain(manifest.dependency_groups.values().flatten());
    let declared = (own.iter().map(|package| &package.metadata))
        .flat_map(|metadata| metadata.requires_dist.iter().chain(metadata.requires_dev.values().flatten()))
        .chain(of_manifest())
        .chain(&manifest.constraints)
        .chain(&manifest.overrides);
    Ok(Lock {
        packages: others.into_iter().map(locked).collect(),
        direct: own
            .iter()
            .copied()
            .flat_map(needs)
            .chain(of_manifest().map(|needed| needed.name.clone()))
            .collect(),
        ranges: declared
            .filter_map(|needed| Some((needed.name.clone(), needed.specifier.as_ref()?.parse().ok()?)))
            .collect(),
        runtimes: file.requires_python.parse().ok(),
        cutoff: cutoff(&file.options).context("its `exclude-newer` is not a date or a time")?,
        options: options(file.options),
        format: String::new(),
        is_whole: true,
        is_nested: false,
    })
}

fn locked(package: &Package) -> Locked {
    let origin = match package.source.get("registry") {
        Some(index) => Origin::index(index),
        None => Origin::Elsewhere(package.source.values().cloned().collect::<Vec<_>>().join(" ")),
    };
    let hash = |it: &Artifact| {
        let place = it.url.as_deref().or(it.path.as_deref()).unwrap_or_default();
        Some((place.rsplit('/').next()?.to_owned(), it.hash.clone()?))
    };
    let markers: Vec<String> =
        package.resolution_markers.iter().map(|marker| format!("({marker})")).collect();
    // A source tree with a dynamic version has none here.
    let version = package.version.clone().unwrap_or(Version::pep440(&[0]));
    Locked {
        needs: needs(package).into_iter().map(Need::named).collect(),
        hashes: package.sdist.iter().chain(&package.wheels).filter_map(hash).collect(),
        condition: Some(markers.join(" or ")).filter(|condition| !condition.is_empty()),
        ..Locked::new(Pin { name: normalized(&package.name), version }, origin)
    }
}

fn needs(package: &Package) -> BTreeSet<String> {
    let grouped = package.optional_dependencies.values().chain(package.dev_dependencies.values()).flatten();
    package.dependencies.iter().chain(grouped).map(|needed| needed.name.clone()).collect()
}

fn cutoff(options: &Table) -> Result<Option<Timestamp>> {
    let option = |name: &str| options.get(name).and_then(toml::Value::as_str);
    let Some(span) = option("exclude-newer-span") else {
        return Ok(option("exclude-newer").map(str::parse).transpose()?);
    };
    Ok(Some(
        Timestamp::now().to_zoned_datetime(TimeZone::UTC).checked_sub(span.parse::<Span>()?)?.timestamp(),
    ))
}

/// Without the cutoffs that follow from a span, which move with every run of uv.
fn options(mut options: Table) -> String {
    if options.contains_key("exclude-newer-span") {
        options.remove("exclude-newer");
    }
    let per_package = options.get_mut("exclude-newer-package").and_then(toml::Value::as_table_mut);
    for cutoff in per_package.into_iter().flatten().filter_map(|(_, cutoff)| cutoff.as_table_mut()) {
        cutoff.remove("timestamp");
    }
    options.to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    const WORKSPACE: &str = r#"
        version = 1
        requires-python = ">=3.10"
        [options]
        exclude-newer = "0001-01-01T00:00:00Z"
        exclude-newer-span = "P7D"
        [manifest]
        constraints = [{ name = "beta", specifier = "<3" }]
        [manifest.dependency-groups]
        dev = [{ name = "tool" }]

        [[package]]
        name = "member"
        source = { editable = "libs/member" }
        [package.optional-dependencies]
        fast = [{ name = "alpha" }]
        [package.metadata]
        requires-dist = [{ name = "alpha", marker = "extra == 'fast'", specifier = ">=1,<2" }]

        [[package]]
        name = "alpha"
        version = "1.0"
        source = { registry = "http://index.invalid/simple/" }
        resolution-markers = ["os_name == 'nt'", "os_name == 'java'"]
        dependencies = [{ name = "beta" }]
        wheels = [{ url = "http://index.invalid/alpha-1.0-py3-none-any.whl", hash = "sha256:a", size = 1 }]

        [[package]]
        name = "beta"
        version = "2.0"
        source = { git = "http://git.invalid/beta#abc" }
    "#;

    #[test]
    fn members_extras_groups_and_constraints_all_count() {
        let lock = parse(&format!("\u{feff}{}", WORKSPACE.replace('\n', "\r\n"))).unwrap();
        let [alpha, beta] = &lock.packages[..] else { panic!("{lock:?}") };
        assert_eq!(lock.direct, ["alpha", "tool"].map(String::from).into());
        let ranges: Vec<String> = lock.ranges.iter().map(|(name, range)| format!("{name}{range}")).collect();
        assert_eq!(ranges, ["alpha>=1, <2", "beta<3"]);
        assert_eq!(alpha.condition.as_deref(), Some("(os_name == 'nt') or (os_name == 'java')"));
        assert_eq!(alpha.hashes["alpha-1.0-py3-none-any.whl"], "sha256:a");
        assert_eq!(beta.origin, Origin::Elsewhere("http://git.invalid/beta#abc".into()));
        assert_eq!(lock.dependents(&beta.pin), [&alpha.pin].into());
        assert_eq!(Timestamp::now().duration_since(lock.cutoff.unwrap()).as_hours(), 7 * 24);
        assert!(parse("version = 2").is_err());
    }
}
