//! `pnpm-lock.yaml`, formats 5, 6 and 9. It keeps no range of a package's own dependencies.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::{Value, json};

use super::super::graph::{Dependent, Edge, Graph, Node, Source};
use super::super::manifests::{self, PEERS, SECTIONS};
use super::super::spec::split_name;
use crate::base::text;
use crate::work::Pin;

/// The parts that say how the lock was made.
const OPTIONS: &[&str] =
    &["settings", "overrides", "patchedDependencies", "packageExtensionsChecksum", "pnpmfileChecksum"];

pub fn read(text: &str) -> Result<Graph> {
    // Since pnpm 11, a first document may lock pnpm itself.
    let (for_pnpm, own) = text.split_at(text.rfind("\n---").map_or(0, |start| start + 1));
    let file = yaml(own)?;
    let format = file["lockfileVersion"].to_string().replace('"', "");
    let major = format.split('.').next().unwrap_or_default();
    ensure!(
        ["5", "6", "9"].contains(&major),
        "its format is version {format}, and only 5, 6 and 9 are known"
    );

    let mut graph = Graph::default();
    let mut pins = BTreeMap::<&str, Pin>::new();
    // Format 9 has an entry here for each set of peers, and the rest of a package in `packages`.
    let instances = entries(&file[if major == "9" { "snapshots" } else { "packages" }]);
    let described = |id: &str| &file["packages"][if major == "9" { without_peers(id) } else { id }];
    for (id, _) in entries(&file["packages"]).into_iter().chain(instances.clone()) {
        let package = file["packages"].get(id).unwrap_or_else(|| described(id));
        if package["resolution"]["type"] != "directory" {
            let node = node(id, package, major == "5").with_context(|| format!("{id} names no package"))?;
            pins.insert(id, node.pin.clone());
            graph.nodes.push(node);
        }
    }
    let find = |key: &str, reference: &str| {
        let ids =
            [format!("{key}@{reference}"), format!("/{key}@{reference}"), format!("/{key}/{reference}")];
        ids.iter().map(String::as_str).chain([reference]).find_map(|id| pins.get(id)).cloned()
    };
    for (id, instance) in instances {
        let Some(from) = pins.get(id) else { continue };
        for (key, reference) in manifests::declared(instance) {
            let Some(to) = find(key, reference) else { continue };
            let spec = described(id)[PEERS][key].as_str().map(str::to_owned);
            let from = Dependent::Package(from.clone());
            graph.edges.push(Edge { from, key: key.to_owned(), is_peer: spec.is_some(), spec, to });
        }
    }
    let importers = file.get("importers").map_or_else(|| vec![(".", &file)], entries);
    for (folder, importer) in importers {
        for (key, entry) in SECTIONS.iter().flat_map(|section| entries(&importer[section])) {
            let reference = entry["version"].as_str().or(entry.as_str());
            let Some(to) = reference.and_then(|reference| find(key, reference)) else { continue };
            let spec = entry["specifier"].as_str().or(importer["specifiers"][key].as_str());
            let spec = spec.map(|spec| through_catalog(&file, key, spec).to_owned());
            let from = Dependent::Own(if folder == "." { "" } else { folder }.to_owned());
            graph.edges.push(Edge { from, key: key.to_owned(), spec, is_peer: false, to });
        }
    }
    manifests::add_overrides(&file["overrides"], "", &mut graph.overrides);
    let options: Vec<&Value> = OPTIONS.iter().map(|name| &file[name]).collect();
    graph.options = json!([options, for_pnpm.replace('\r', "")]).to_string();
    Ok(Graph { format, ..graph })
}

/// The error's first line names the place. The others would quote the file.
pub fn yaml(text: &str) -> Result<Value> {
    serde_saphyr::from_str(text).map_err(|error| {
        anyhow!("{}", text::one_line(error.to_string().lines().next().unwrap_or_default(), 200))
    })
}

fn entries(table: &Value) -> Vec<(&str, &Value)> {
    table.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value)).collect()
}

fn without_peers(id: &str) -> &str {
    id.split('(').next().unwrap_or(id)
}

/// An id reads `name@1.0.0(peer@1.0.0)`, with a slash before it in format 6, or `/name/1.0.0_peer@1.0.0` in format 5.
fn node(id: &str, package: &Value, is_format_5: bool) -> Option<Node> {
    let plain = without_peers(id).trim_start_matches('/');
    let in_id = if is_format_5 {
        plain.rsplit_once('/').map(|(name, rest)| (name, rest.split('_').next().unwrap_or(rest)))
    } else {
        split_name(plain)
    };
    let name = package["name"].as_str().or(in_id.map(|(name, _)| name))?;
    let version = package["version"].as_str().or(in_id.map(|(_, version)| version))?;
    let resolution = &package["resolution"];
    let source = match resolution["tarball"].as_str() {
        Some(tarball) => Source::at(tarball, name),
        None if resolution.get("type").is_some() => Source::Elsewhere(plain.to_owned()),
        None => Source::Registry(None),
    };
    Some(Node::new(name, version, source, resolution["integrity"].as_str().unwrap_or_default()))
}

fn through_catalog<'a>(file: &'a Value, key: &str, spec: &'a str) -> &'a str {
    let Some(catalog) = spec.strip_prefix("catalog:") else { return spec };
    let catalog = if catalog.is_empty() { "default" } else { catalog };
    file["catalogs"][catalog][key]["specifier"].as_str().unwrap_or(spec)
}
