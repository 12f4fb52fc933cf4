//! Moves packages in every file that pins them, and keeps what has to move with them modest.

use anyhow::{Context as _, Result};
use jiff::Timestamp;

use super::Patch;
use super::relock::{self, Rewritten};
use crate::base::failure::{Failure, Postponed};
use crate::base::text;
use crate::pipeline::context::Context;
use crate::services::forge::text::{code, inline};
use crate::toolchain::packages::{Age, Dependents, Limit, Move, Origin, Registry, Release, Step};
use crate::work::{Advisory, Author, Bump, Pin};

/// Each try with further limits costs one more run of the resolver.
const MOST_TRIES: usize = 12;
/// Keeps the description of a pull request well within a forge's limit.
const MOST_ADVISORIES_SHOWN: usize = 60;

/// There is at least one bump.
pub fn patch(context: &Context, bumps: &[&Bump]) -> Result<Patch> {
    let workspace = context.workspace;
    let registry = workspace.toolchain.registry.as_deref().context("there is no registry")?;
    let lock = workspace.base_lock()?.context("there is no lock")?;
    let steps = steps(&Dependents::new(registry, lock, bumps[0].min_age_days), bumps)?;
    let mut files = match relock::all(workspace, &steps, &[])? {
        Ok(files) => files,
        // In a frozen list, another package often caps one. That is no matter for the owner.
        Err(why) if bumps[0].fixes.is_empty() => return Ok(Patch::Blocked(why)),
        Err(why) => return Ok(Patch::Refused(why)),
    };
    if let Some(why) = relock::needless_moves(workspace, &files, &steps)? {
        return Ok(Patch::Refused(why));
    }
    // A package that has to move may go to its newest release, unless it is told otherwise.
    let mut limits = Vec::new();
    let mut tried = Vec::new();
    for tries in 0.. {
        let Wishes { limits: mut wished, too_young } = wishes(registry, &files, bumps)?;
        wished.retain(|wish| !tried.contains(wish) && tries < MOST_TRIES);
        // A flat lock's resolver fails on a limit that cannot be kept. In a nested lock it is passed over.
        if !lock.is_nested {
            wished.truncate(1);
        }
        if wished.is_empty() {
            match too_young {
                Some(why) => return Err(Postponed(why).into()),
                None => break,
            }
        }
        tried.extend(wished.iter().cloned());
        let with_wishes = [limits.clone(), wished].concat();
        if let Ok(within_limits) = relock::all(workspace, &steps, &with_wishes)? {
            (files, limits) = (within_limits, with_wishes);
        }
    }
    if files.is_empty() {
        return Ok(Patch::Refused("the project's package manager changed no version".to_owned()));
    }
    let mut lockers =
        files.iter().rev().map(|rewritten| rewritten.file.locker()).collect::<Result<Vec<_>>>()?;
    lockers.dedup();
    let contents: Vec<_> = files.iter().map(|rewritten| (rewritten.file.path(), rewritten.bytes())).collect();
    let mut change = workspace.checkout().change_from_bytes(&contents, Author::Tool(lockers.join(", ")))?;
    // The installed packages say where their release notes are. The gate needs this install anyway.
    workspace.reset()?;
    if let Err(error) = workspace.install()
        && error.is_transient()
    {
        return Err(error);
    }
    change.pull_text.section = section(registry, &files, bumps);
    if bumps.len() > 1 {
        let start = if bumps[0].fixes.is_empty() { "chore: deps: update" } else { "fix: bump vulnerable" };
        change.pull_text.title =
            Some(format!("{start} {}", text::list(bumps.iter().map(|bump| &bump.from.name), 3)));
    }
    Ok(Patch::Made(change))
}

/// The bumps, and the dependents that must move for a fix. Whatever stays in the way, the lock's tool names.
fn steps(dependents: &Dependents, bumps: &[&Bump]) -> Result<Vec<Step>> {
    let mut steps: Vec<Step> = bumps.iter().map(|&bump| bump.into()).collect();
    let mut along = Vec::new();
    for &fix in bumps.iter().filter(|bump| !bump.fixes.is_empty()) {
        along.extend(dependents.make_room(&fix.into())?.unwrap_or_default());
    }
    along.sort_by(|a, b| b.to.cmp(&a.to));
    for step in along {
        if steps.iter().all(|known| known.from != step.from) {
            steps.push(step);
        }
    }
    Ok(steps)
}

#[derive(Default)]
struct Wishes {
    limits: Vec<Limit>,
    /// Why the bump has to wait, if this lock cannot be bettered.
    too_young: Option<String>,
}

fn wishes(registry: &dyn Registry, files: &[Rewritten], bumps: &[&Bump]) -> Result<Wishes> {
    let mut dragged = Vec::new();
    for rewritten in files {
        let is_known =
            |origin: &Origin| rewritten.before.packages.iter().any(|locked| locked.origin == *origin);
        let is_asked = |pin: &Pin| {
            let mut same_name = bumps.iter().filter(|bump| bump.from.name == pin.name);
            same_name.any(|bump| !rewritten.before.is_nested || bump.to == pin.version)
        };
        for moved in rewritten.moves() {
            if !is_asked(&moved.to.pin) && is_known(&moved.to.origin) {
                dragged.push((moved, rewritten.before.named(&moved.to.pin.name).count() == 1));
            }
        }
    }
    let listings = registry.releases(&dragged.iter().map(|(moved, _)| moved.to).collect::<Vec<_>>())?;
    let is_young = |release: &Release| release.age(bumps[0].min_age_days, Timestamp::now()) == Age::TooYoung;
    let mut wishes = Wishes::default();
    for ((Move { from, to }, is_locked_once), listing) in dragged.into_iter().zip(listings) {
        let (Ok(releases), pin) = (listing, &to.pin) else { continue };
        if Release::find(&releases, &pin.version).is_some_and(is_young) {
            let young =
                releases.iter().filter(|release| is_young(release)).map(|release| release.version.clone());
            wishes.limits.push(Limit::Not(pin.name.clone(), young.collect()));
            wishes.too_young = Some(format!("it needs {pin}, which is younger than `min_release_age_days`"));
        }
        if let Some(from) = from.filter(|_| is_locked_once).map(|locked| &locked.pin.version)
            && Release::crosses_major(&releases, from, &pin.version)
        {
            wishes.limits.push(Limit::Below(pin.name.clone(), from.next_major()));
        }
    }
    Ok(wishes)
}

/// Each bump with its release notes, and its advisories.
fn section(registry: &dyn Registry, files: &[Rewritten], bumps: &[&Bump]) -> String {
    let mut section = String::new();
    let most_each = (MOST_ADVISORIES_SHOWN / bumps.len()).clamp(1, 20);
    for bump in bumps {
        let target = files.iter().find_map(|rewritten| rewritten.after.get(&bump.target()));
        let notes = target.and_then(|locked| registry.release_notes(locked));
        let notes =
            notes.and_then(|address| link("release notes", &address)).map(|link| format!(" ({link})"));
        section += &format!(
            "- {} to {}{}\n",
            code(&bump.from.to_string(), 100),
            code(&bump.to.to_string(), 40),
            notes.unwrap_or_default()
        );
        section.extend(bump.fixes.iter().take(most_each).map(advisory_line));
        if bump.fixes.len() > most_each {
            section += &format!("  - Fixes {} more.\n", bump.fixes.len() - most_each);
        }
    }
    section
}

fn advisory_line(advisory: &Advisory) -> String {
    let id = code(&advisory.id, 40);
    let page = format!("https://osv.dev/vulnerability/{}", crate::base::rest::encode(&advisory.id));
    let severity =
        advisory.severity.as_deref().map_or("not rated by the service".to_owned(), |word| inline(word, 120));
    format!(
        "  - Fixes {} (severity: {severity}): {}\n",
        link(&id, &page).unwrap_or(id),
        inline(&advisory.summary, 300)
    )
}

/// `None` unless the address is a plain one, since a package's author chose it.
fn link(words: &str, address: &str) -> Option<String> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._~/:#%?=+".contains(c);
    (address.starts_with("https://") && address.len() <= 200 && address.chars().all(is_plain))
        .then(|| format!("[{words}]({address})"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_address_becomes_a_link() {
        assert_eq!(link("notes", "https://a.invalid/b#c").unwrap(), "[notes](https://a.invalid/b#c)");
        for address in ["javascript:x", "https://a.invalid/) Closes #1", "https://a.invalid/@someone"] {
            assert_eq!(link("notes", address), None);
        }
    }
}
