//! `pdm.lock`. PDM's overrides beat every range, so uv first works out what else has to move.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use anyhow::{Context, Result};
use serde::Deserialize;
use toml::{Table, Value};

use super::super::normalized;
use super::super::pins::{OTHER_SOURCES, locks, parse_toml};
use super::declared::Declared;
use super::poetry::Artifact;
use super::resolve::Resolver;
use super::tool::{self, ANY_PYTHON, TRIED_ON, Tool};
use super::{MadeFrom, ToolLock};
use crate::toolchain::packages::{Lock, LockFile, Locked, Names, Need, Origin, Relock, Relocked, Version};
use crate::work::Pin;

#[derive(Deserialize)]
struct File {
    #[serde(default)]
    package: Vec<Package>,
    #[serde(default)]
    metadata: Table,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    version: Option<Version>,
    marker: Option<String>,
    #[serde(default)]
    groups: Vec<String>,
    #[serde(default)]
    dependencies: Vec<String>,
    #[serde(default)]
    files: Vec<Artifact>,
    #[serde(flatten)]
    rest: Table,
}

struct PdmLock {
    declared: Rc<Declared>,
    path: String,
    pdm: Tool,
}

pub const LOCK: ToolLock = ToolLock {
    name: "pdm.lock",
    has_variants: false,
    made_from: MadeFrom::Pyproject,
    pins: locks::poetry_or_pdm,
    open,
};

fn open(declared: &Rc<Declared>) -> Vec<Box<dyn LockFile>> {
    let Some(path) = declared.find(LOCK.name) else { return Vec::new() };
    let format = parse_toml::<File>(&declared.files[&path].text).map(|file| file.format());
    // The lock names only its format. No release that writes one before 4.5.0 can be asked for a version.
    let (version, with, as_of): (_, &[&str], _) = if format.is_ok_and(|format| format.as_str() <= "4.5.0") {
        ("2.24.2", &["hishel<0.2", "httpx<1"], "2025-06-01")
    } else {
        ("2.29.4", &["hishel<2"], TRIED_ON)
    };
    let pdm =
        Tool { package: "pdm", version: version.to_owned(), with, as_of, python: ANY_PYTHON.to_owned() };
    vec![Box::new(PdmLock { declared: declared.clone(), path, pdm })]
}

impl File {
    fn format(&self) -> String {
        self.metadata.get("lock_version").and_then(Value::as_str).unwrap_or_default().to_owned()
    }
}

impl LockFile for PdmLock {
    fn names(&self) -> &'static Names {
        &Names { dependabot_ecosystems: &[], renovate_manager: "pep621" }
    }

    fn path(&self) -> &str {
        &self.path
    }

    fn parse(&self, text: &str) -> Result<Lock> {
        let file: File = parse_toml(text)?;
        let format = file.format();
        let options = file.metadata.get("groups").map(Value::to_string).unwrap_or_default();
        let mut packages = Vec::new();
        for package in file.package.into_iter().filter(|package| !package.rest.contains_key("path")) {
            let places =
                OTHER_SOURCES.iter().chain(&["revision"]).filter_map(|key| package.rest.get(*key)?.as_str());
            let place = places.collect::<Vec<_>>().join(" ");
            let origin =
                if place.is_empty() { self.declared.indexes().origin() } else { Origin::Elsewhere(place) };
            let name_in = |requirement: &String| {
                normalized(
                    requirement
                        .split(|c: char| !c.is_alphanumeric() && !"._-".contains(c))
                        .next()
                        .unwrap_or_default(),
                )
            };
            let pin = Pin {
                name: normalized(&package.name),
                version: package.version.unwrap_or(Version::pep440(&[0])),
            };
            packages.push(Locked {
                needs: package.dependencies.iter().map(name_in).map(Need::named).collect(),
                hashes: package.files.into_iter().map(|artifact| (artifact.file, artifact.hash)).collect(),
                condition: package.marker,
                ..Locked::new(pin, origin)
            });
        }
        Ok(Lock { options, format, ..self.declared.lock_of(packages) })
    }

    fn locker(&self) -> Result<String> {
        Ok(self.pdm.name())
    }

    fn relock(&self, request: &Relock) -> Result<Result<Relocked, String>> {
        let python = &self.declared.python;
        let pdm = || {
            let pdm = self.pdm.command(python, "pdm")?.env("PDM_PYTHON", &python.interpreter()?.path);
            let index = python.indexes_of_uv().default_address().to_owned();
            anyhow::Ok(pdm.envs([
                ("PDM_CHECK_UPDATE", "false"),
                ("PDM_NON_INTERACTIVE", "1"),
                ("PDM_PYPI_URL", &index),
            ]))
        };
        let mut runs = Vec::new();
        if request.steps.is_empty() {
            runs.push(["lock", "--update-reuse"].map(str::to_owned).to_vec());
        } else {
            let resolver = Resolver { python, indexes: &self.declared.other_indexes, lock: request.lock };
            let resolution = match resolver.resolve(request)? {
                Ok(resolution) => resolution,
                Err(why) => return Ok(Err(why)),
            };
            if let Some(deferred) = resolution.deferred(request) {
                return Ok(Ok(deferred));
            }
            let added =
                resolution.added.into_iter().filter(|pin| request.lock.named(&pin.name).next().is_none());
            let pins = resolution.steps.iter().map(|step| step.target()).chain(added);
            let overrides = python.context.scratch().join("pdm-overrides.txt");
            // The repository's code may have put a link there.
            let _ = fs_err::remove_file(&overrides);
            fs_err::write(
                &overrides,
                pins.map(|pin| format!("{}=={}\n", pin.name, pin.version)).collect::<String>(),
            )?;
            let names = resolution.steps.into_iter().map(|step| step.from.name).collect();
            for (group, names) in by_group(request.text, &names)? {
                let options = [format!("--override={}", overrides.display()), format!("--group={group}")];
                let start = ["update", "--no-sync"].map(str::to_owned);
                runs.push(start.into_iter().chain(options).chain(names).collect());
            }
        }
        for args in runs {
            let command = pdm().map(|pdm| pdm.args(args).arg("--skip=:all"));
            if let Err(why) = tool::run(&self.pdm.name(), command)? {
                return Ok(Err(why));
            }
        }
        Ok(Ok(Relocked::of(python.context.checkout.read(&self.path)?.context("PDM removed the lock")?)))
    }
}

/// PDM updates the packages of one group at a time.
fn by_group(text: &str, names: &BTreeSet<String>) -> Result<BTreeMap<String, BTreeSet<String>>> {
    let mut groups = BTreeMap::<String, BTreeSet<String>>::new();
    for package in parse_toml::<File>(text)?.package {
        let name = normalized(&package.name);
        if names.contains(&name) {
            let group = package.groups.into_iter().next().unwrap_or("default".to_owned());
            groups.entry(group).or_default().insert(name);
        }
    }
    Ok(groups)
}
