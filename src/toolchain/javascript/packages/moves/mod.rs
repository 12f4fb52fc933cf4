//! Moves packages in a lock with the project's own package manager.
//!
//! No manager has a command that takes one version of a package, wherever it is, to another. So each is made to ask
//! for exactly the new version, and then locks again with the real ranges, which that version meets.

mod npm;
mod pnpm;
mod scratch;
mod yarn;

use anyhow::{Result, ensure};

use super::addresses;
use super::client::Server;
use super::files::Base;
use super::formats::Format;
use super::graph::{Dependent, Graph};
use super::releases::Catalog;
use crate::toolchain::packages::{Limit, Relock, Step};
use crate::work::Pin;
use scratch::Scratch;

/// A package that is held back may bring others that must be.
const MOST_ROUNDS: usize = 4;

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
    let mut before = base.format.read(request.text, &base.manifests)?;
    for step in &asked {
        fill_in_ranges(&catalog, &mut before, &step.from)?;
    }
    let lock = before.lock(&base.manifests);
    for step in &asked {
        if let Some(demand) = lock.unmet(&step.from, &step.to).find(|demand| !demand.yields_to_a_fix) {
            let why = format!("{} asks for {}@{}", demand.by, step.from.name, demand.range);
            return Err(Refusal(format!("{} cannot be locked, since {why}", step.target())).into());
        }
    }

    let scratch = Scratch::new(base, request.text)?;
    let mut steps = asked.clone();
    for _ in 0..MOST_ROUNDS {
        match base.format {
            Format::Npm => npm::make(&scratch, &before, &steps)?,
            Format::Pnpm => pnpm::make(&scratch, &steps)?,
            Format::Yarn => yarn::make(&scratch, &steps)?,
        }
        let mut after = scratch.graph()?;
        let is_dragged = |pin: &Pin| !before.has(pin) && asked.iter().all(|step| step.target() != *pin);
        steps = held_back(&catalog, &scratch, &mut after, is_dragged, request.limits)?;
        if steps.is_empty() {
            break;
        }
    }
    let after = scratch.graph()?;
    for step in &asked {
        let why = || {
            Refusal(format!(
                "the package manager does not put {} in the place of {}",
                step.target(),
                step.from.version
            ))
        };
        ensure!(after.has(&step.target()) && !after.has(&step.from), why());
    }
    let configured = |name: &str| Server::of(registries, name).address;
    Ok(addresses::as_before(&scratch.lock_text()?, &after, &before, configured))
}

/// Takes each package that came along and breaks a limit back to the newest release that will do, if there is one.
fn held_back(
    catalog: &Catalog,
    scratch: &Scratch,
    after: &mut Graph,
    is_dragged: impl Fn(&Pin) -> bool,
    limits: &[Limit],
) -> Result<Vec<Step>> {
    let is_forbidden = |pin: &Pin| limits.iter().any(|limit| limit.forbids(pin));
    let mut pins: Vec<Pin> =
        after.nodes.iter().map(|node| node.pin.clone()).filter(is_forbidden).filter(is_dragged).collect();
    pins.sort();
    pins.dedup();
    let mut steps = Vec::new();
    for pin in pins {
        fill_in_ranges(catalog, after, &pin)?;
        let lock = after.lock(&scratch.manifests);
        let Ok(releases) = catalog.releases(&pin.name)? else { continue };
        let will_do = releases.iter().rfind(|release| {
            release.version < pin.version
                && !is_forbidden(&pin.at(&release.version))
                && lock.objection(&pin, &releases, release).is_none()
                && lock.unmet(&pin, &release.version).next().is_none()
        });
        steps.extend(will_do.map(|release| Step { from: pin.clone(), to: release.version.clone() }));
    }
    Ok(steps)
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
