//! pnpm takes an override for each dependent, and keeps the version when the override is gone.

use std::ops::Range;

use anyhow::Result;
use serde_json::{Map, Value, json};

use super::super::formats::pnpm;
use super::super::graph::Dependent;
use super::Scratch;
use crate::toolchain::packages::Step;

const LOCK_ONLY: &[&str] = &["install", "--lockfile-only", "--no-frozen-lockfile", "--ignore-scripts"];
const SETTINGS: &str = "pnpm-workspace.yaml";
/// From this major on, pnpm reads no settings from `package.json`.
const FIRST_WITHOUT_MANIFEST_SETTINGS: u32 = 11;

pub fn make(scratch: &Scratch, steps: &[Step]) -> Result<()> {
    if !steps.is_empty() {
        lock_exactly(scratch, steps)?;
    }
    scratch.run(LOCK_ONLY)
}

fn lock_exactly(scratch: &Scratch, steps: &[Step]) -> Result<()> {
    let (before, graph) = (scratch.lock_text()?, scratch.graph()?);
    let mut overrides = Map::new();
    for step in steps {
        // A peer follows what its dependent's own dependent has.
        for edge in graph.edges_to(&step.from).filter(|edge| !edge.is_peer) {
            let Dependent::Package(dependent) = &edge.from else { continue };
            let alias =
                if edge.key == edge.to.name { String::new() } else { format!("npm:{}@", edge.to.name) };
            let pinned = format!("{alias}{}", step.to);
            overrides.insert(format!("{dependent}>{}", edge.key), pinned.into());
        }
    }
    let mut manifests = scratch.pinned_manifests(&graph, steps);
    let real_settings = scratch.read(SETTINGS)?;
    let mut settings =
        real_settings.as_deref().map(pnpm::yaml).transpose()?.filter(Value::is_object).unwrap_or(json!({}));
    let release = scratch.base.javascript.manager_release()?.unwrap_or_default();
    let major: u32 = release.split('.').next().and_then(|major| major.parse().ok()).unwrap_or_default();
    if major >= FIRST_WITHOUT_MANIFEST_SETTINGS || settings["overrides"].is_object() {
        add_overrides(&mut settings, overrides);
        scratch.write(SETTINGS, Some(&format!("{settings:#}\n")))?;
    } else if let Some(top) = manifests.get_mut("").and_then(Value::as_object_mut) {
        add_overrides(top.entry("pnpm").or_insert(json!({})), overrides);
    }
    scratch.run_with(&manifests, LOCK_ONLY)?;
    scratch.write(SETTINGS, real_settings.as_deref())?;

    // If it saw that overrides are gone, it would resolve their packages anew.
    let mut locked = scratch.lock_text()?;
    if let Some(block) = overrides_block(&locked) {
        locked.replace_range(block, overrides_block(&before).map_or("", |block| &before[block]));
    }
    scratch.write_lock(&locked)
}

fn add_overrides(settings: &mut Value, mut overrides: Map<String, Value>) {
    if let Some(settings) = settings.as_object_mut().filter(|_| !overrides.is_empty()) {
        overrides.extend(settings.get("overrides").and_then(Value::as_object).cloned().unwrap_or_default());
        settings.insert("overrides".to_owned(), overrides.into());
    }
}

/// With the empty line after it.
fn overrides_block(lock: &str) -> Option<Range<usize>> {
    let start = lock.rfind("\noverrides:\n")? + 1;
    Some(start..lock[start..].find("\n\n").map_or(lock.len(), |length| start + length + 2))
}
