//! `yarn.lock`, of Yarn 1 and of Berry. Each entry starts with the descriptors, such as `ms@^2.1.1`, that get it.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use percent_encoding::percent_decode_str;

use super::super::graph::{Dependent, Edge, Graph, Node, Source};
use super::super::manifests::{self, Manifests, PEERS};
use super::super::spec::{Spec, split_name};
use crate::work::Pin;

const METADATA: &str = "__metadata";

pub struct File<'a> {
    /// The comments before the first entry.
    heading: Vec<&'a str>,
    pub entries: Vec<Entry<'a>>,
}

pub struct Entry<'a> {
    pub descriptors: Vec<String>,
    /// Its indented lines.
    body: Vec<&'a str>,
}

pub fn read(text: &str, manifests: &Manifests) -> Result<Graph> {
    let file = File::parse(text)?;
    let mut graph = Graph { format: "1".to_owned(), ..Graph::default() };
    let mut pins = BTreeMap::<&str, Pin>::new();
    let mut dependents = Vec::new();
    for entry in &file.entries {
        if entry.is_metadata() {
            // Another cache key changes every checksum.
            graph.options = entry.field("cacheKey").unwrap_or_default().to_owned();
            graph.format = entry.field("version").unwrap_or_default().to_owned();
            continue;
        }
        let first = &entry.descriptors[0];
        ensure!(split_name(first).is_some(), "{first} names no package");
        ensure!(entry.field("version").is_some(), "{first} has no version");
        if let Some(folder) = entry.workspace() {
            dependents.push((Dependent::Own(folder.to_owned()), entry));
        } else if let Some(node) = entry.node() {
            pins.extend(entry.descriptors.iter().map(|descriptor| (descriptor.as_str(), node.pin.clone())));
            dependents.push((Dependent::Package(node.pin.clone()), entry));
            graph.nodes.push(node);
        }
    }
    let mut needs: Vec<(Dependent, &str, &str)> = Vec::new();
    for (from, entry) in &dependents {
        let all = entry.table("dependencies").chain(entry.table("optionalDependencies"));
        needs.extend(all.map(|(key, spec)| (from.clone(), key, spec)));
    }
    // Yarn 1 has no entry for the repository's own packages.
    for (folder, manifest) in manifests.iter().filter(|_| !file.is_berry()) {
        let all = manifests::declared(manifest).into_iter();
        needs.extend(all.map(|(key, spec)| (Dependent::Own(folder.clone()), key, spec)));
    }
    for (from, key, spec) in needs {
        let spellings = [format!("{key}@{spec}"), format!("{key}@npm:{spec}")];
        let Some(to) = spellings.iter().find_map(|descriptor| pins.get(descriptor.as_str())) else {
            continue;
        };
        let spec = Some(under_patch(spec).unwrap_or_else(|| spec.to_owned()));
        graph.edges.push(Edge { from, key: key.to_owned(), spec, is_peer: false, to: to.clone() });
    }
    // The lock does not say which version a peer gets. It is one that the range holds.
    for (from, entry) in dependents.iter().filter(|(from, _)| matches!(from, Dependent::Package(_))) {
        for (key, spec) in entry.table(PEERS) {
            let Some(range) = Spec::new(spec).range() else { continue };
            let fits = |node: &&Node| node.pin.name == key && range.contains(&node.pin.version);
            for node in graph.nodes.iter().filter(fits) {
                let (key, spec) = (key.to_owned(), Some(spec.to_owned()));
                graph.edges.push(Edge { from: from.clone(), key, spec, is_peer: true, to: node.pin.clone() });
            }
        }
    }
    Ok(graph)
}

/// The range in `patch:name@npm%3A1.0.0#file`.
fn under_patch(reference: &str) -> Option<String> {
    let inner = reference.strip_prefix("patch:")?.split('#').next()?;
    let inner = percent_decode_str(inner).decode_utf8_lossy();
    split_name(&inner).map(|(_, range)| range.to_owned())
}

impl<'a> File<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        let mut file = Self { heading: Vec::new(), entries: Vec::new() };
        for (number, line) in (1..).zip(text.lines()) {
            let is_filler = line.trim().is_empty() || line.starts_with('#');
            match (file.entries.last_mut(), line.trim_end().strip_suffix(':')) {
                (None, _) if is_filler => file.heading.push(line),
                _ if is_filler => {}
                // YAML writes a very long key after `? `, and starts its value with `: `.
                _ if line.starts_with("? ") => file.entries.push(Entry::new(&line[2..])),
                (Some(entry), _) if line.starts_with("  ") || line.starts_with(": ") => entry.body.push(line),
                (_, Some(key)) if !line.starts_with(' ') => file.entries.push(Entry::new(key)),
                _ => bail!("line {number} is not part of an entry"),
            }
        }
        Ok(file)
    }

    pub fn is_berry(&self) -> bool {
        self.entries.iter().any(Entry::is_metadata)
    }

    /// In a form that Yarn reads, and then writes in its own.
    pub fn text(&self) -> String {
        let mut text: String = self.heading.iter().map(|line| format!("{line}\n")).collect();
        let separator = if self.is_berry() { ", " } else { "\", \"" };
        for entry in self.entries.iter().filter(|entry| !entry.descriptors.is_empty()) {
            let key = entry.descriptors.join(separator);
            text += &if entry.is_metadata() { format!("{key}:\n") } else { format!("\"{key}\":\n") };
            text.extend(entry.body.iter().map(|line| format!("  {}\n", &line[2..])));
            text.push('\n');
        }
        text
    }
}

impl<'a> Entry<'a> {
    fn new(key: &str) -> Self {
        Self {
            descriptors: key.split(", ").map(|part| unquoted(part).to_owned()).collect(),
            body: Vec::new(),
        }
    }

    fn is_metadata(&self) -> bool {
        self.descriptors == [METADATA]
    }

    /// Berry's entry for a package with a patch. The package has an entry of its own too.
    pub fn is_patch(&self) -> bool {
        self.resolution().is_some_and(|(_, reference)| reference.starts_with("patch:"))
    }

    fn workspace(&self) -> Option<&'a str> {
        let folder = self.resolution()?.1.strip_prefix("workspace:")?;
        Some(if folder == "." { "" } else { folder })
    }

    fn resolution(&self) -> Option<(&'a str, &'a str)> {
        split_name(self.field("resolution")?)
    }

    /// `None` for a folder of the repository.
    pub fn node(&self) -> Option<Node> {
        let version = self.field("version")?;
        let Some((name, reference)) = self.resolution() else {
            let (key, spec) = split_name(self.descriptors.first()?)?;
            let name = Spec::new(spec).aliased().unwrap_or(key);
            let source = match self.field("resolved").filter(|address| !address.is_empty()) {
                Some(address) => Source::at(address, name),
                None if spec.starts_with("file:") || spec.starts_with("link:") => return None,
                None => Source::Registry(None),
            };
            return Some(Node::new(name, version, source, self.field("integrity").unwrap_or_default()));
        };
        let source = match reference.split_once(':') {
            Some(("workspace" | "link" | "portal", _)) => return None,
            // Its own entry says where it comes from.
            Some(("patch", _)) => return Some(Node::new(name, version, Source::Registry(None), "")),
            Some(("npm", rest)) => match rest.split_once("::__archiveUrl=") {
                Some((_, address)) => Source::at(&percent_decode_str(address).decode_utf8_lossy(), name),
                None => Source::Registry(None),
            },
            _ => Source::Elsewhere(reference.to_owned()),
        };
        Some(Node::new(name, version, source, self.field("checksum").unwrap_or_default()))
    }

    fn field(&self, name: &str) -> Option<&'a str> {
        let mut own = self.body.iter().filter(|line| !is_nested(line)).map(|line| pair(line));
        own.find(|(key, _)| *key == name).map(|(_, value)| value)
    }

    fn table(&self, name: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
        let from_heading = self.body.iter().skip_while(move |line| is_nested(line) || pair(line).0 != name);
        from_heading.skip(1).take_while(|line| is_nested(line)).map(|line| pair(line))
    }
}

fn is_nested(line: &str) -> bool {
    line.starts_with("   ")
}

/// Reads `key "value"` and `key: value`.
fn pair(line: &str) -> (&str, &str) {
    let line = line[2..].trim();
    let (key, value) = line.split_once(' ').unwrap_or((line, ""));
    (unquoted(key.trim_end_matches(':')), unquoted(value))
}

fn unquoted(text: &str) -> &str {
    text.trim().trim_matches('"')
}
