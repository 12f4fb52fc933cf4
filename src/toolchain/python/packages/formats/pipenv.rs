//! `Pipfile.lock`. Pipenv moves more than it is asked to, so it locks the new versions apart from the project, and
//! only their entries are taken over.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use anyhow::{Context, Result};
use serde::Serialize;
use serde_json::ser::PrettyFormatter;
use serde_json::{Map, Value, json};

use super::super::normalized;
use super::super::pins::{OTHER_SOURCES, locks};
use super::declared::Declared;
use super::resolve::{Resolution, Resolver};
use super::tool::{self, TRIED_ON, Tool};
use super::{MadeFrom, ToolLock};
use crate::base::text;
use crate::toolchain::packages::{Lock, LockFile, Locked, Names, Origin, Relock, Relocked, Step, Version};
use crate::work::Pin;

const PIPENV: &str = "2026.14.2";
/// These names are private, which is safe only because the version is pinned.
const HASH_OF_PIPFILE: &str = "from pipenv.project import Project; print(Project().pipfile.calculate_hash())";

struct PipfileLock {
    declared: Rc<Declared>,
    path: String,
    pipenv: Tool,
}

pub const LOCK: ToolLock = ToolLock {
    name: "Pipfile.lock",
    has_variants: false,
    made_from: MadeFrom::OwnManifest,
    pins: locks::pipfile_lock,
    open,
};

fn open(declared: &Rc<Declared>) -> Vec<Box<dyn LockFile>> {
    let Some(path) = declared.find(LOCK.name) else { return Vec::new() };
    let pipenv = Tool {
        package: "pipenv",
        version: PIPENV.to_owned(),
        with: &[],
        as_of: TRIED_ON,
        python: ">=3.11".to_owned(),
    };
    vec![Box::new(PipfileLock { declared: declared.clone(), path, pipenv })]
}

/// Such as `default` and `develop`. Each can be installed by itself.
fn categories(file: &Value) -> impl Iterator<Item = (&String, &Map<String, Value>)> {
    let all = file.as_object().into_iter().flatten().filter(|(key, _)| *key != "_meta");
    all.filter_map(|(name, packages)| Some((name, packages.as_object()?)))
}

/// Each entry of each category, with its pin.
fn entries(file: &Value) -> impl Iterator<Item = (Pin, &Value)> {
    categories(file).flat_map(|(_, packages)| entries_in(packages))
}

fn entries_in(packages: &Map<String, Value>) -> impl Iterator<Item = (Pin, &Value)> {
    let of_others = packages.iter().filter(|(_, entry)| entry.get("path").is_none());
    of_others.map(|(name, entry)| (pin_of(name, entry), entry))
}

fn pin_of(name: &str, entry: &Value) -> Pin {
    let version = entry["version"].as_str().and_then(|version| version.trim_start_matches('=').parse().ok());
    Pin { name: normalized(name), version: version.unwrap_or(Version::pep440(&[0])) }
}

fn strings(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

impl LockFile for PipfileLock {
    fn names(&self) -> &'static Names {
        &Names { dependabot_ecosystems: &["pip"], renovate_manager: "pipenv" }
    }

    fn path(&self) -> &str {
        &self.path
    }

    fn parse(&self, text: &str) -> Result<Lock> {
        let file: Value = serde_json::from_str(text)?;
        let locked = |(pin, entry): (Pin, &Value)| {
            let places = OTHER_SOURCES.iter().filter_map(|key| entry[key].as_str());
            let place = places.collect::<Vec<_>>().join(" ");
            let is_from_index = place.is_empty() && entry["version"].is_string();
            let origin = if is_from_index {
                self.declared.indexes().origin_of(&pin.name)
            } else {
                Origin::Elsewhere(place)
            };
            Locked {
                hashes: strings(&entry["hashes"]).map(|hash| (hash.to_owned(), hash.to_owned())).collect(),
                condition: entry["markers"].as_str().map(str::to_owned),
                extras: format!("[{}]", strings(&entry["extras"]).collect::<Vec<_>>().join(","))
                    .replace("[]", ""),
                ..Locked::new(pin, origin)
            }
        };
        let options = format!("{} {}", file["_meta"]["sources"], file["_meta"]["requires"]);
        Ok(Lock { options, ..self.declared.lock_of(entries(&file).map(locked).collect()) })
    }

    fn locker(&self) -> Result<String> {
        Ok(self.pipenv.name())
    }

    fn relock(&self, request: &Relock) -> Result<Result<Relocked, String>> {
        if request.steps.is_empty() {
            return Ok(Ok(Relocked::of(request.text.to_owned())));
        }
        let python = &self.declared.python;
        let resolver = Resolver { python, indexes: &self.declared.other_indexes, lock: request.lock };
        let resolution = match resolver.resolve(request)? {
            Ok(resolution) => resolution,
            Err(why) => return Ok(Err(why)),
        };
        if let Some(deferred) = resolution.deferred(request) {
            return Ok(Ok(deferred));
        }
        let mut file: Value = serde_json::from_str(request.text)?;
        let added = match added_by_category(&resolver, &file, &resolution, request)? {
            Ok(added) => added,
            Err(why) => return Ok(Err(why)),
        };
        let unlocked = added.values().flatten().filter(|pin| request.lock.get(pin).is_none()).cloned();
        let fresh = match self
            .lock_apart(&file, resolution.steps.iter().map(Step::target).chain(unlocked).collect())?
        {
            Ok(fresh) => fresh,
            Err(why) => return Ok(Err(why)),
        };
        if let Err(why) = take_over(&mut file, &entries(&fresh).collect(), &resolution.steps, &added) {
            return Ok(Err(why));
        }
        if self.has_edited_pipfile()? {
            let command = self
                .pipenv
                .command(python, "python")
                .map(|python| python.args(["-I", "-c", HASH_OF_PIPFILE]));
            match tool::run(&self.pipenv.name(), command)? {
                Ok(hash) => file["_meta"]["hash"] = json!({"sha256": hash.trim()}),
                Err(why) => return Ok(Err(why)),
            }
        }
        Ok(Ok(Relocked::of(as_pipenv_writes(file)?)))
    }
}

impl PipfileLock {
    fn lock_apart(&self, file: &Value, pins: BTreeSet<Pin>) -> Result<Result<Value, String>> {
        let python = &self.declared.python;
        let mut packages = Map::new();
        for pin in pins {
            let mut wanted = json!({"version": format!("=={}", pin.version)});
            if let Some(index) =
                entries(file).find(|(old, _)| old.name == pin.name).and_then(|(_, old)| old.get("index"))
            {
                wanted["index"] = index.clone();
            }
            packages.insert(pin.name, wanted);
        }
        let folder = tempfile::tempdir_in(python.context.scratch())?;
        let sources = file["_meta"]["sources"].as_array().cloned().unwrap_or_default();
        fs_err::write(
            folder.path().join("Pipfile"),
            toml::to_string(&json!({"source": sources, "packages": packages}))?,
        )?;
        let mirror = python.indexes_of_uv().default_address().to_owned();
        let command = self.pipenv.command_apart(python, "pipenv").map(|pipenv| {
            let quiet = [("PIPENV_DONT_LOAD_ENV", "1"), ("PIPENV_NOSPIN", "1"), ("PIPENV_VERBOSITY", "-1")];
            pipenv.arg("lock").cwd(folder.path()).envs(quiet).env("PIPENV_PYPI_MIRROR", mirror)
        });
        if let Err(why) = tool::run(&self.pipenv.name(), command)? {
            return Ok(Err(why));
        }
        let written =
            Some(folder.path().join("Pipfile.lock")).filter(|file| file.is_file() && !file.is_symlink());
        Ok(Ok(serde_json::from_slice(&fs_err::read(written.context("Pipenv wrote no lock")?)?)?))
    }

    fn has_edited_pipfile(&self) -> Result<bool> {
        let Some(path) = self.declared.find("Pipfile") else { return Ok(false) };
        let now = self.declared.python.context.checkout.read_bytes(&path)?.unwrap_or_default();
        Ok(text::decode(&now) != self.declared.files[&path].text)
    }
}

/// What each category that changes lacks afterwards.
fn added_by_category(
    resolver: &Resolver,
    file: &Value,
    resolution: &Resolution,
    request: &Relock,
) -> Result<Result<BTreeMap<String, Vec<Pin>>, String>> {
    let mut added = BTreeMap::new();
    for (category, packages) in categories(file) {
        let pins: BTreeSet<Pin> = entries_in(packages).map(|(pin, _)| pin).collect();
        if resolution.steps.iter().any(|step| pins.contains(&step.from)) {
            let mut part = request.lock.clone();
            part.packages.retain(|locked| pins.contains(&locked.pin));
            match resolver.added_to(&part, resolution, request.limits)? {
                Ok(pins) => added.insert(category.clone(), pins),
                Err(why) => return Ok(Err(why)),
            };
        }
    }
    Ok(Ok(added))
}

/// An entry keeps its markers, since they come from what needs it. So a copy for another category has none.
fn take_over(
    file: &mut Value,
    fresh: &BTreeMap<Pin, &Value>,
    steps: &[Step],
    added: &BTreeMap<String, Vec<Pin>>,
) -> Result<(), String> {
    let fresh = |pin: &Pin| fresh.get(pin).copied().ok_or_else(|| format!("Pipenv did not lock {pin}"));
    let categories = file.as_object_mut().into_iter().flatten().filter(|(key, _)| *key != "_meta");
    for (name, entry) in categories.filter_map(|(_, packages)| packages.as_object_mut()).flatten() {
        if let Some(step) = steps.iter().find(|step| step.from == pin_of(name, entry)) {
            let new = fresh(&step.target())?;
            entry["version"] = new["version"].clone();
            entry["hashes"] = new["hashes"].clone();
        }
    }
    for (category, pins) in added {
        for pin in pins {
            let known = entries(file)
                .find(|(known, _)| known == pin)
                .and_then(|(_, entry)| entry.as_object().cloned());
            file[category][&pin.name] = match known {
                Some(mut entry) => {
                    entry.retain(|key, _| key != "markers" && key != "extras");
                    entry.into()
                }
                None => fresh(pin)?.clone(),
            };
        }
    }
    Ok(())
}

fn as_pipenv_writes(mut file: Value) -> Result<String> {
    file.sort_all_objects();
    let mut bytes = Vec::new();
    file.serialize(&mut serde_json::Serializer::with_formatter(
        &mut bytes,
        PrettyFormatter::with_indent(b"    "),
    ))?;
    Ok(String::from_utf8(bytes)? + "\n")
}
