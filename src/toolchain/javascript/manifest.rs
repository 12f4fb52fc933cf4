//! A `package.json`.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::Value;

use crate::base::failure::problem;
use crate::base::text::without_bom;

/// A field of the wrong type counts as missing, as it mostly does for npm.
#[derive(Debug, Clone, Default)]
pub struct Manifest {
    pub name: Option<String>,
    pub scripts: BTreeMap<String, String>,
    pub dependencies: BTreeMap<String, String>,
    pub dev_dependencies: BTreeMap<String, String>,
    pub optional_dependencies: BTreeMap<String, String>,
    pub peer_dependencies: BTreeMap<String, String>,
    pub raw: Value,
}

impl Manifest {
    /// `path` names the file in an error.
    pub fn parse(path: &str, text: &str) -> Result<Self> {
        let raw: Value = serde_json::from_str(without_bom(text))
            .map_err(|error| problem(format!("{path}: {error}"), "correct the file and commit it"))?;
        let table = |key: &str| {
            let entries = raw[key].as_object().into_iter().flatten();
            entries.filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned()))).collect()
        };
        Ok(Self {
            name: raw["name"].as_str().map(str::to_owned),
            scripts: table("scripts"),
            dependencies: table("dependencies"),
            dev_dependencies: table("devDependencies"),
            optional_dependencies: table("optionalDependencies"),
            peer_dependencies: table("peerDependencies"),
            raw,
        })
    }

    pub fn script(&self, name: &str) -> Option<&str> {
        self.scripts.get(name).map(String::as_str)
    }

    /// The names and ranges of the dependencies of every kind.
    pub fn all_dependencies(&self) -> impl Iterator<Item = (&str, &str)> {
        [&self.dependencies, &self.dev_dependencies, &self.optional_dependencies, &self.peer_dependencies]
            .into_iter()
            .flatten()
            .map(|(name, range)| (name.as_str(), range.as_str()))
    }

    pub fn depends_on(&self, package: &str) -> bool {
        self.all_dependencies().any(|(name, _)| name == package)
    }

    /// The patterns for the folders of its workspaces, as npm and Yarn take them.
    pub fn workspaces(&self) -> Vec<String> {
        let field = &self.raw["workspaces"];
        let patterns = field.as_array().or(field["packages"].as_array()).into_iter().flatten();
        patterns.filter_map(Value::as_str).map(str::to_owned).collect()
    }
}
