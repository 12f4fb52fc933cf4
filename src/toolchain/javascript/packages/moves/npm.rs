//! npm trusts the ranges in its lock, and replaces a package that does not meet them.

use anyhow::Result;
use serde_json::Value;

use super::super::formats::npm;
use super::super::graph::{Dependent, Edge, Graph, Source};
use super::super::manifests::{PEERS, SECTIONS};
use super::super::spec::Spec;
use super::Scratch;
use crate::toolchain::packages::Step;

const LOCK_ONLY: &[&str] =
    &["install", "--package-lock-only", "--package-lock", "--ignore-scripts", "--prefer-online"];

/// One range of one package in the lock, as it was and as it is for the first run.
struct Edit<'a> {
    edge: &'a Edge,
    section: &'static str,
    real: String,
    pinned: String,
}

/// `original` is the lock as the repository has it.
pub fn make(scratch: &Scratch, original: &Graph, steps: &[Step]) -> Result<()> {
    // Some locks leave out the addresses. Each keeps to its own custom, whatever the settings say.
    let has_addresses = original.nodes.iter().any(|node| matches!(node.source, Source::Registry(Some(_))));
    let addresses = format!("--omit-lockfile-registry-resolved={}", !has_addresses);
    let in_format = |format: &'static str| [LOCK_ONLY, &[&addresses, "--lockfile-version", format]].concat();
    if !steps.is_empty() {
        if original.format == "1" {
            // That format has too little for npm to trust it.
            let is_first_round = scratch.graph()?.nodes.iter().all(|node| original.has(&node.pin));
            let manifests = if is_first_round { &scratch.base.manifests } else { &scratch.manifests };
            scratch.run_with(manifests, &in_format("3"))?;
        }
        let graph = scratch.graph()?;
        let edits = edits(&graph, steps);
        rewrite(scratch, &edits, |edit| (&edit.real, &edit.pinned))?;
        scratch.run_with(&scratch.pinned_manifests(&graph, steps), &in_format("3"))?;
        rewrite(scratch, &edits, |edit| (&edit.pinned, &edit.real))?;
    }
    scratch.run(&in_format(["1", "2"].into_iter().find(|old| *old == original.format).unwrap_or("3")))
}

fn edits<'a>(graph: &'a Graph, steps: &'a [Step]) -> Vec<Edit<'a>> {
    let mut edits = Vec::new();
    for step in steps {
        for edge in graph.edges_to(&step.from) {
            let real = edge.spec.clone().unwrap_or_default();
            let pinned = Spec::new(&real).pinned_at(&step.to);
            let sections = if edge.is_peer { &[PEERS][..] } else { &SECTIONS[..] };
            edits.extend(sections.iter().map(|section| Edit {
                edge,
                section,
                real: real.clone(),
                pinned: pinned.clone(),
            }));
        }
    }
    edits
}

/// `change` gives the range to look for, and the one to put in its place.
fn rewrite<'a>(
    scratch: &Scratch,
    edits: &'a [Edit],
    change: fn(&'a Edit) -> (&'a String, &'a String),
) -> Result<()> {
    let text = scratch.lock_text()?;
    let mut file: Value = serde_json::from_str(&text)?;
    for (path, entry) in file["packages"].as_object_mut().into_iter().flatten() {
        let Some(dependent) = npm::pin(path, entry).map(Dependent::Package) else { continue };
        for edit in edits.iter().filter(|edit| edit.edge.from == dependent) {
            let (from, to) = change(edit);
            let range = entry.get_mut(edit.section).and_then(|section| section.get_mut(&edit.edge.key));
            if let Some(range) = range.filter(|range| range.as_str() == Some(from)) {
                *range = to.as_str().into();
            }
        }
    }
    scratch.write_lock(&format!("{file:#}\n"))
}

/// npm indents a lock like its `package.json`, which could change every line.
pub fn indented_like(original: &str, text: &str) -> String {
    fn indentation(line: &str) -> &str {
        &line[..line.len() - line.trim_start().len()]
    }
    let [wanted, found] = [original, text].map(|text| indentation(text.lines().nth(1).unwrap_or_default()));
    let indent = |line: &str| {
        let depth = indentation(line).len().checked_div(found.len()).unwrap_or_default();
        wanted.repeat(depth) + line.trim_start()
    };
    text.split_inclusive('\n').map(indent).collect()
}
