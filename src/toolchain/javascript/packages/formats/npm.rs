//! `package-lock.json` and `npm-shrinkwrap.json`. They list each folder of `node_modules`.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use serde_json::{Map, Value, json};

use super::super::graph::{Dependent, Edge, Graph, Node, Source};
use super::super::manifests::{self, Manifests, PEERS};
use super::super::spec::split_name;
use crate::work::Pin;

pub fn read(text: &str, manifests: &Manifests) -> Result<Graph> {
    let mut file: Value = serde_json::from_str(text)?;
    let format = file["lockfileVersion"].as_u64().context("it has no `lockfileVersion`")?;
    let folders = match (format, file["packages"].take()) {
        (1, _) => {
            let mut folders =
                Map::from_iter([(String::new(), manifests.get("").cloned().unwrap_or_default())]);
            flatten(&file, "", &mut folders);
            folders
        }
        (2 | 3, Value::Object(folders)) => folders,
        (2 | 3, _) => bail!("it has no `packages`"),
        _ => bail!("its format is version {format}, and only 1 to 3 are known"),
    };
    let nodes: BTreeMap<&str, Node> =
        folders.iter().filter_map(|(path, entry)| Some((path.as_str(), node(path, entry)?))).collect();
    let mut edges = Vec::new();
    for (path, entry) in &folders {
        let from = nodes.get(path.as_str()).map(|node| Dependent::Package(node.pin.clone()));
        let from = from.unwrap_or_else(|| Dependent::Own(path.clone()));
        let needs = manifests::declared(entry).into_iter().map(|need| (need, false));
        for ((key, spec), is_peer) in needs.chain(manifests::section(entry, PEERS).map(|need| (need, true))) {
            let Some(found) = nearest(&folders, path, key) else { continue };
            let Some(to) = nodes.get(found.as_str()).map(|node| node.pin.clone()) else { continue };
            // A package that comes inside its dependent's tarball cannot move by itself.
            let is_bundled = folders[&found]["inBundle"] == true && matches!(from, Dependent::Package(_));
            let spec = if is_bundled { to.version.to_string() } else { spec.to_owned() };
            edges.push(Edge { from: from.clone(), key: key.to_owned(), spec: Some(spec), is_peer, to });
        }
    }
    Ok(Graph { format: format.to_string(), nodes: nodes.into_values().collect(), edges, ..Graph::default() })
}

/// `None` for one of the repository's own folders, or a link to one.
pub fn pin(path: &str, entry: &Value) -> Option<Pin> {
    node(path, entry).map(|node| node.pin)
}

fn node(path: &str, entry: &Value) -> Option<Node> {
    let (_, folder) = path.rsplit_once("node_modules/").filter(|_| entry["link"] != true)?;
    let field = |name: &str| entry[name].as_str().filter(|text| !text.is_empty());
    let name = field("name").unwrap_or(folder);
    let source = field("resolved").map_or(Source::Registry(None), |address| Source::at(address, name));
    Some(Node::new(
        name,
        field("version").unwrap_or_default(),
        source,
        field("integrity").unwrap_or_default(),
    ))
}

/// The folder in which Node finds a package from this one.
fn nearest(folders: &Map<String, Value>, from: &str, key: &str) -> Option<String> {
    let above = from.rmatch_indices('/').map(|(end, _)| &from[..end]);
    let nested = [from].into_iter().chain(above).map(|folder| format!("{folder}/node_modules/{key}"));
    nested.chain([format!("node_modules/{key}")]).find(|path| folders.contains_key(path))
}

/// Format 1 nests its packages. This lists them as the later formats do.
fn flatten(parent: &Value, prefix: &str, folders: &mut Map<String, Value>) {
    for (key, entry) in parent["dependencies"].as_object().into_iter().flatten() {
        let path = format!("{prefix}node_modules/{key}");
        let written = entry["version"].as_str().unwrap_or_default();
        let (name, version) = written.strip_prefix("npm:").and_then(split_name).unwrap_or((key, written));
        let flat = json!({
            "name": name,
            "version": version,
            "resolved": entry["resolved"],
            "integrity": entry["integrity"],
            "inBundle": entry["bundled"],
            "link": written.starts_with("file:") && entry["integrity"].is_null(),
            "dependencies": entry["requires"],
        });
        flatten(entry, &format!("{path}/"), folders);
        folders.insert(path, flat);
    }
}
