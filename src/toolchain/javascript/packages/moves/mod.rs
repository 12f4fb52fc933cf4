//! Moves packages in a lock with the project's own package manager.
//!
//! No manager has a command that takes one version of a package, wherever it is, to another. So each is made to ask
//! for exactly the new version, and then locks again with the real ranges, which that version meets.

mod npm;
mod pnpm;
mod scratch;
mod yarn;

use std::collections::BTreeSet;

use anyhow::Result;

use super::addresses;
use super::client::Server;
use super::files::Base;
use super::formats::Format;
use super::graph::{Dependent, Graph};
use super::manifests::Manifests;
use super::releases::Catalog;
use crate::toolchain::packages::{Limit, Relock, Step, Version};
use crate::work::Pin;
use scratch::Scratch;

/// A package moves after the dependents that are in its way, and may bring others that must be held back.
const MOST_ROUNDS: usize = 7;

/// Why the steps cannot be made.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Refusal(String);

/// The lock's new text, or why there is none.
pub fn relock(base: &Base, request: &Relock) -> Result<Result<String, String>> {
    match try_relock(base, request) {
        Ok(text) => Ok(Ok(text)),
        Err(error) => error.downcast().map(|Refusal(why)| Err(why)),
    }
}

fn try_relock(base: &Base, request: &Relock) -> Result<String> {
    let registries = base.javascript.registries()?;
    let catalog = Catalog::new(&base.javascript.context, registries);
    let asked = request.steps_in(request.lock);
    let before = base.format.read(request.text, &base.manifests)?;
    let scratch = Scratch::new(base, request.text)?;
    let make = |steps: &[Step]| match base.format {
        Format::Npm => npm::make(&scratch, &before, steps),
        Format::Pnpm => pnpm::make(&scratch, steps),
        Format::Yarn => yarn::make(&scratch, steps),
    };
    let mut steps = possible(&catalog, before.clone(), &base.manifests, asked.clone())?;
    if asked.is_empty() {
        make(&[])?;
    }
    for _ in 0..MOST_ROUNDS {
        if steps.is_empty() {
            break;
        }
        make(&steps)?;
        let now = scratch.graph()?;
        let mut dragged: BTreeSet<&Pin> = now.nodes.iter().map(|node| &node.pin).collect();
        dragged.retain(|pin| !before.has(pin) && asked.iter().all(|step| step.target() != **pin));
        let mut wanted: Vec<Step> = asked.iter().filter(|step| now.has(&step.from)).cloned().collect();
        for pin in dragged {
            // A dependent that moved may have taken the newest release in its range.
            let overshot = asked.iter().filter(|step| step.from.name == pin.name && step.to < pin.version);
            let overshot =
                overshot.map(|step| &step.to).find(|to| to.next_major() == pin.version.next_major());
            let to = match overshot {
                Some(to) => Some(to.clone()),
                None => within_limits(&catalog, &scratch, pin, request.limits)?,
            };
            wanted.extend(to.map(|to| Step { from: pin.clone(), to }));
        }
        let next = possible(&catalog, now, &scratch.manifests, wanted)?;
        steps = if next == steps { Vec::new() } else { next };
    }

    let mut after = scratch.graph()?;
    let unmade = asked.iter().find(|step| !after.has(&step.target()) || after.has(&step.from));
    if let Some(step) = unmade {
        fill_in_ranges(&catalog, &mut after, &step.from)?;
        let lock = after.lock(&scratch.manifests);
        let why = match lock.unmet(&step.from, &step.to).next() {
            Some(demand) => demand.sentence(&step.from.name),
            None => format!("the package manager does not put it in the place of {}", step.from.version),
        };
        return Err(Refusal(format!("{} cannot be locked, since {why}", step.target())).into());
    }
    let configured = |name: &str| Server::of(registries, name).address;
    let text = addresses::as_before(&scratch.lock_text()?, &after, &before, configured);
    Ok(if matches!(base.format, Format::Npm) { npm::indented_like(request.text, &text) } else { text })
}

/// The steps that no range is in the way of. The others may follow when their dependents have moved.
fn possible(
    catalog: &Catalog,
    mut graph: Graph,
    manifests: &Manifests,
    mut steps: Vec<Step>,
) -> Result<Vec<Step>> {
    for step in &steps {
        fill_in_ranges(catalog, &mut graph, &step.from)?;
    }
    let lock = graph.lock(manifests);
    steps.retain(|step| lock.unmet(&step.from, &step.to).all(|demand| demand.yields_to_a_fix));
    Ok(steps)
}

/// For a package that came along and breaks a limit, the newest release that will do.
fn within_limits(
    catalog: &Catalog,
    scratch: &Scratch,
    pin: &Pin,
    limits: &[Limit],
) -> Result<Option<Version>> {
    let is_forbidden = |pin: &Pin| limits.iter().any(|limit| limit.forbids(pin));
    if !is_forbidden(pin) {
        return Ok(None);
    }
    let mut graph = scratch.graph()?;
    fill_in_ranges(catalog, &mut graph, pin)?;
    let lock = graph.lock(&scratch.manifests);
    let releases = catalog.releases(&pin.name)?.unwrap_or_default();
    let will_do = releases.iter().rfind(|release| {
        release.version < pin.version
            && !is_forbidden(&pin.at(&release.version))
            && lock.unmet(pin, &release.version).next().is_none()
            && lock.objection(pin, &releases, release).is_none()
    });
    Ok(will_do.map(|release| release.version.clone()))
}

/// pnpm's lock does not say which ranges a package meets, and the registry does.
fn fill_in_ranges(catalog: &Catalog, graph: &mut Graph, pin: &Pin) -> Result<()> {
    for edge in graph.edges.iter_mut().filter(|edge| edge.to == *pin && edge.spec.is_none()) {
        let Dependent::Package(dependent) = &edge.from else { continue };
        let gist = catalog.gist(&dependent.name)?.ok();
        let spec = gist.as_ref().and_then(|gist| gist.spec(&dependent.version, &edge.key));
        let unknown =
            || Refusal(format!("the registry does not say which versions of {} {dependent} takes", pin.name));
        edge.spec = Some(spec.ok_or_else(unknown)?.to_owned());
    }
    Ok(())
}
