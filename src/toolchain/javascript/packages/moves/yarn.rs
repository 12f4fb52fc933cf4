//! Yarn locks the new version under an alias. That entry then gets the old one's descriptors.

use anyhow::{Context, Result};
use serde_json::json;

use super::super::super::project::Manager;
use super::super::formats::yarn::{Entry, File};
use super::super::graph::Dependent;
use super::super::manifests;
use super::super::spec::{Spec, split_name};
use super::{Refusal, Scratch};
use crate::base::text;
use crate::toolchain::packages::Step;

const BERRY: &[&str] = &["install", "--mode=update-lockfile", "--no-immutable"];
/// It cannot lock without installing. With no `--force` it may leave an edited lock as it is.
const CLASSIC: &[&str] = &["install", "--force", "--ignore-scripts", "--non-interactive", "--no-bin-links"];

pub fn make(scratch: &Scratch, steps: &[Step]) -> Result<()> {
    let is_berry = scratch.base.javascript.project.manager == Manager::YarnBerry;
    let install = if is_berry { BERRY } else { CLASSIC };
    if steps.is_empty() {
        return scratch.run(install);
    }
    let before = scratch.lock_text()?;
    let mut manifests = scratch.manifests.clone();
    let top =
        manifests.get_mut("").and_then(|top| top.as_object_mut()).context("package.json is not an object")?;
    let for_development = top.entry("devDependencies").or_insert(json!({})).as_object_mut();
    let aliases = steps.iter().map(|step| (alias(step), format!("npm:{}", step.target()).into()));
    for_development.context("`devDependencies` is not an object")?.extend(aliases);
    scratch.run_with(&manifests, install)?;

    let locked = scratch.lock_text()?;
    let mut file = File::parse(&locked)?;
    for step in steps {
        let descriptors = descriptors_to_move(scratch, &before, step, is_berry)?;
        let own = format!("{}@npm:{}", alias(step), step.target());
        for entry in &mut file.entries {
            let is_new = entry.descriptors.contains(&own);
            entry.descriptors.retain(|descriptor| *descriptor != own && !descriptors.contains(descriptor));
            if is_new {
                entry.descriptors.extend(descriptors.iter().cloned());
            }
        }
    }
    // Berry lays a patch over whichever version its package has, when it finds no entry for it.
    let is_bumped = |entry: &Entry| {
        entry.node().is_some_and(|node| steps.iter().any(|step| step.from.name == node.pin.name))
    };
    file.entries.retain(|entry| !(entry.is_patch() && is_bumped(entry)));
    scratch.write_lock(&file.text())?;
    scratch.run(install)
}

/// Yarn 1 caches a package under its alias, so no two may share one.
fn alias(step: &Step) -> String {
    format!("greenkeep-bump-{}", text::short_hash([step.from.to_string(), step.to.to_string()]))
}

/// Those that got the old version and hold the new one, and the manifests' rewritten ranges.
fn descriptors_to_move(scratch: &Scratch, lock: &str, step: &Step, is_berry: bool) -> Result<Vec<String>> {
    let file = File::parse(lock)?;
    let old = file
        .entries
        .iter()
        .filter(|entry| !entry.is_patch() && entry.node().is_some_and(|node| node.pin == step.from));
    let mut descriptors: Vec<String> = old.flat_map(|entry| entry.descriptors.clone()).collect();
    for edge in scratch.base.format.read(lock, &scratch.base.manifests)?.edges_to(&step.from) {
        let Dependent::Own(folder) = &edge.from else { continue };
        let now = scratch
            .manifests
            .get(folder)
            .and_then(|now| manifests::declared(now).get(edge.key.as_str()).copied());
        let protocol = |spec: &str| if is_berry && !spec.contains(':') { "npm:" } else { "" };
        descriptors.extend(now.map(|spec| format!("{}@{}{spec}", edge.key, protocol(spec))));
    }
    // A tag such as `latest` has no range. Berry would also take a version that lies outside one.
    descriptors.retain(|descriptor| {
        let range = split_name(descriptor).and_then(|(_, spec)| Spec::new(spec).range());
        range.is_none_or(|range| range.contains(&step.to))
    });
    descriptors.sort();
    descriptors.dedup();
    if descriptors.is_empty() {
        return Err(Refusal(format!("{} lies outside every range that asks for it", step.target())).into());
    }
    Ok(descriptors)
}
