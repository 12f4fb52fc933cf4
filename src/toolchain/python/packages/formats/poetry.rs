//! `poetry.lock`, rewritten by the release of Poetry that wrote it.

use std::rc::Rc;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use regex::Regex;
use serde::Deserialize;
use toml::{Table, Value};

use super::super::normalized;
use super::super::pins::{locks, parse_toml};
use super::declared::Declared;
use super::tool::{self, ANY_PYTHON, TRIED_ON, Tool};
use super::{MadeFrom, ToolLock};
use crate::toolchain::packages::{Lock, LockFile, Locked, Names, Need, Origin, Relock, Relocked, Version};
use crate::work::Pin;

/// For a lock that names no writer, or one too old to run: the last releases that write formats 2.0 and 2.1.
const FOR_OLD_FORMATS: &str = "1.8.5";
const FOR_THE_NEWEST_FORMAT: &str = "2.5.3";
const OLDEST_THAT_RUNS: [u64; 2] = [1, 5];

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
    version: Version,
    source: Option<Table>,
    #[serde(default)]
    dependencies: Table,
    #[serde(default)]
    files: Vec<Artifact>,
}

#[derive(Deserialize)]
pub struct Artifact {
    #[serde(alias = "url")]
    pub file: String,
    pub hash: String,
}

struct PoetryLock {
    declared: Rc<Declared>,
    path: String,
    poetry: Tool,
}

pub const LOCK: ToolLock = ToolLock {
    name: "poetry.lock",
    has_variants: false,
    made_from: MadeFrom::Pyproject,
    pins: locks::poetry_or_pdm,
    open,
};

fn open(declared: &Rc<Declared>) -> Vec<Box<dyn LockFile>> {
    let Some(path) = declared.find(LOCK.name) else { return Vec::new() };
    let text = &declared.files[&path].text;
    let poetry = Tool {
        package: "poetry",
        version: writer(text),
        with: &[],
        as_of: TRIED_ON,
        python: ANY_PYTHON.to_owned(),
    };
    vec![Box::new(PoetryLock { declared: declared.clone(), path, poetry })]
}

fn writer(text: &str) -> String {
    static NAMED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\A#.* by Poetry (\d+\.\d+\.\d+) ").expect("valid"));
    let named = NAMED.captures(text).and_then(|found| found[1].parse::<Version>().ok());
    match named.filter(|version| *version >= Version::pep440(&OLDEST_THAT_RUNS)) {
        Some(version) => version.to_string(),
        None if text.contains("lock-version = \"2.1\"") => FOR_THE_NEWEST_FORMAT.to_owned(),
        None => FOR_OLD_FORMATS.to_owned(),
    }
}

impl LockFile for PoetryLock {
    fn names(&self) -> &'static Names {
        &Names { dependabot_ecosystems: &["pip"], renovate_manager: "poetry" }
    }

    fn path(&self) -> &str {
        &self.path
    }

    fn parse(&self, text: &str) -> Result<Lock> {
        let file: File = parse_toml(text)?;
        let usual = self.declared.python.indexes_of_uv().origin();
        let mut packages = Vec::new();
        for package in file.package {
            let field = |key: &str| package.source.as_ref()?.get(key)?.as_str();
            let origin = match field("type") {
                None => usual.clone(),
                Some("directory") => continue,
                Some("legacy") => Origin::index(field("url").unwrap_or_default()),
                Some(_) => Origin::Elsewhere(
                    ["url", "resolved_reference"].map(|key| field(key).unwrap_or_default()).join(" "),
                ),
            };
            packages.push(Locked {
                needs: package.dependencies.keys().map(|name| Need::named(normalized(name))).collect(),
                hashes: package.files.into_iter().map(|artifact| (artifact.file, artifact.hash)).collect(),
                ..Locked::new(Pin { name: normalized(&package.name), version: package.version }, origin)
            });
        }
        let said = |key: &str| file.metadata.get(key).and_then(Value::as_str).unwrap_or_default().to_owned();
        Ok(Lock {
            options: said("python-versions"),
            format: said("lock-version"),
            ..self.declared.lock_of(packages)
        })
    }

    fn locker(&self) -> Result<String> {
        Ok(self.poetry.name())
    }

    /// Poetry cannot be asked for a version. So it locks with one more group, and then again without it.
    fn relock(&self, request: &Relock) -> Result<Result<Relocked, String>> {
        let python = &self.declared.python;
        let checkout = &python.context.checkout;
        let path = format!("{}pyproject.toml", python.project.prefix);
        let Some(manifest) = checkout.read(&path)? else { return Ok(Err(format!("there is no {path}"))) };
        let wanted =
            request.wanted_versions().into_iter().map(|(name, range)| format!("\"{name}\" = \"{range}\"\n"));
        let group = format!("\n[tool.poetry.group.greenkeep.dependencies]\n{}", wanted.collect::<String>());
        for text in [format!("{manifest}{group}"), manifest] {
            checkout.write(&path, &text)?;
            // Poetry 1 would otherwise move everything, and Poetry 2 does not know the option.
            let keep = self.poetry.version.starts_with("1.").then_some("--no-update");
            let command = self.poetry.command(python, "poetry");
            let command =
                command.map(|poetry| poetry.args(["lock", "--no-interaction", "--no-plugins"]).args(keep));
            if let Err(why) = tool::run(&self.poetry.name(), command)? {
                return Ok(Err(why));
            }
        }
        Ok(Ok(Relocked::of(checkout.read(&self.path)?.context("Poetry removed the lock")?)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_writer_is_the_one_that_line_one_names_or_else_one_of_the_same_format() {
        let lock = |by: &str, format: &str| {
            writer(&format!(
                "# This file is automatically @generated by {by} and so on.\nlock-version = \"{format}\"\n"
            ))
        };
        assert_eq!(lock("Poetry 2.1.4", "2.1"), "2.1.4");
        assert_eq!(lock("Poetry 1.4.2", "2.0"), FOR_OLD_FORMATS);
        assert_eq!(lock("Poetry", "2.1"), FOR_THE_NEWEST_FORMAT);
    }
}
