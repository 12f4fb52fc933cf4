//! The checks on a lock in which each dependent gets versions of its own, as npm's packages do.

use crate::base::text;
use crate::pipeline::gate::outcome;
use crate::toolchain::packages::{Contents, Listing, Lock, Locked, Move, Origin, Range, Release};
use crate::work::{CheckResult, Verdict};

pub fn checks(before: &Lock, after: &Lock, listed: &[(Move, Listing)]) -> [CheckResult; 3] {
    let moves: Vec<Move> = listed.iter().map(|(step, _)| *step).collect();
    [install_scripts(listed), sources(before, after, &moves), peers(before, after, listed)]
}

fn release<'a>(listing: &'a Listing, locked: &Locked) -> Option<&'a Release> {
    Release::find(listing.as_deref().ok()?, &locked.pin.version)
}

/// A package keeps its source, and a new one comes from an index that the lock uses already.
pub fn sources(before: &Lock, after: &Lock, moves: &[Move]) -> CheckResult {
    let is_known = |Move { from, to }: &&Move| match from {
        Some(from) => from.origin == to.origin,
        None => {
            matches!(to.origin, Origin::Index(_)) && before.packages.iter().any(|old| old.origin == to.origin)
        }
    };
    let new = moves.iter().filter(|step| !is_known(step));
    let new = new.map(|Move { to, .. }| format!("{} comes from a new source, {}", to.pin, to.origin));
    // A new copy of a version that the lock has already is no move.
    let copies =
        after.packages.iter().flat_map(|locked| locked.origins().map(move |origin| (locked, origin)));
    let is_new_copy = |(locked, origin): &(&Locked, &Origin)| {
        let is_moved = moves.iter().any(|step| step.to.pin == locked.pin && step.to.origin == **origin);
        let is_shared = matches!(origin, Origin::Index(_));
        let mut alike = before.packages.iter().filter(|old| is_shared || old.pin.name == locked.pin.name);
        let has_copies = !locked.other_origins.is_empty() || before.get(&locked.pin).is_some();
        has_copies && !is_moved && !alike.any(|old| old.origins().any(|known| known == *origin))
    };
    let copies = copies.filter(is_new_copy);
    let copies = copies.map(|(locked, origin)| format!("{} comes from a new source, {origin}", locked.pin));
    outcome("sources", Verdict::Draft, new.chain(copies), "no source is new")
}

/// Such a script runs on every machine that installs the project, whatever the tests show.
fn install_scripts(listed: &[(Move, Listing)]) -> CheckResult {
    let is_new = |(step, listing): &(Move, Listing)| {
        let script = |locked: &Locked| release(listing, locked)?.install_script.as_ref();
        let now = script(step.to).filter(|&now| step.from.and_then(script) != Some(now))?;
        Some(format!("{} has a new install script: {}", step.to.pin, text::one_line(now, 100)))
    };
    outcome("scripts", Verdict::Draft, listed.iter().filter_map(is_new), "no install script is new")
}

/// pnpm and Yarn only warn when a package gets another version of a peer than it asks for.
fn peers(before: &Lock, after: &Lock, listed: &[(Move, Listing)]) -> CheckResult {
    let mut faults = Vec::new();
    for (Move { from, to }, listing) in listed {
        let already = from.map(|from| unmet_peers(before, from, listing)).unwrap_or_default();
        for (name, range) in unmet_peers(after, to, listing) {
            if already.iter().all(|(known, _)| known != name) {
                let asked = text::one_line(&format!("{name}@{range}"), 100);
                faults.push(format!("{} asks for the peer {asked}, and gets another version", to.pin));
            }
        }
    }
    outcome("peers", Verdict::Draft, faults, "no peer leaves its range")
}

fn unmet_peers<'a>(lock: &Lock, package: &Locked, listing: &'a Listing) -> Vec<&'a (String, String)> {
    let is_unmet = |(name, range): &&(String, String)| {
        let mut offered: Vec<&Locked> = lock.named(name).collect();
        if lock.is_direct(package) && offered.iter().any(|peer| lock.is_direct(peer)) {
            offered.retain(|peer| lock.is_direct(peer));
        }
        let holds_none = |range: Range| offered.iter().all(|peer| !range.contains(&peer.pin.version));
        !offered.is_empty() && Range::semver(range).is_some_and(holds_none)
    };
    release(listing, package).into_iter().flat_map(|release| &release.peers).filter(is_unmet).collect()
}

/// A moved package, and how much a test run must show of it.
pub struct Duty<'a> {
    pub step: Move<'a>,
    pub must_be_loaded: bool,
}

/// A package's builds for each platform are left out. That package speaks for them, as one of Python's does for its wheels.
pub fn duties<'a>(after: &Lock, listed: &[(Move<'a>, Listing)]) -> Vec<Duty<'a>> {
    let moves_with_its_package = |build: &Locked| {
        let is_its_package = |dependent: &Locked| {
            dependent.pin.version == build.pin.version
                && listed.iter().any(|(step, _)| step.to.pin == dependent.pin)
        };
        let dependents: Vec<&Locked> = after.needing(&build.pin).collect();
        !after.is_direct(build) && !dependents.is_empty() && dependents.into_iter().all(is_its_package)
    };
    let mut duties = Vec::new();
    for (step, listing) in listed {
        let contents = release(listing, step.to).map_or(Contents::Code, |release| release.contents);
        if contents != Contents::PlatformBuild || !moves_with_its_package(step.to) {
            duties.push(Duty { step: *step, must_be_loaded: contents != Contents::Types });
        }
    }
    duties
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::toolchain::packages::{Need, Version};
    use crate::work::Pin;

    fn said(check: CheckResult) -> String {
        format!("{} {}", check.verdict, check.detail)
    }

    /// The first package is direct, and needs the others.
    fn lock(pins: &[&str]) -> Lock {
        let mut lock = Lock { is_nested: true, ..Lock::default() };
        for (name, version) in pins.iter().map(|pin| pin.split_once('@').unwrap()) {
            let pin = Pin { name: name.to_owned(), version: Version::semver(version).unwrap() };
            match lock.packages.first_mut() {
                Some(first) => first.needs.insert(Need::named(name.to_owned())),
                None => lock.direct.insert(name.to_owned()),
            };
            lock.add(Locked::new(pin, Origin::index("index")));
        }
        lock
    }

    #[test]
    fn a_new_or_changed_install_script_is_for_a_person() {
        let (before, after) = (Lock::of(&["a 1.0"]), Lock::of(&["a 1.1"]));
        let with = |old: Option<&str>, new: Option<&str>| {
            let release = |version, script: Option<&str>| Release {
                install_script: script.map(str::to_owned),
                ..Release::of(version, 30)
            };
            let releases = [release("1.0", old), release("1.1", new)];
            said(install_scripts(&[(before.moves_to(&after)[0], Ok(releases.into()))]))
        };
        assert_eq!(with(None, Some("node a.js")), "draft a 1.1 has a new install script: node a.js");
        assert!(with(Some("node a.js"), Some("node b.js")).starts_with("draft"));
        assert!(with(Some("node a.js"), Some("node a.js")).starts_with("merge"));
        assert!(with(Some("node a.js"), None).starts_with("merge"));
    }

    #[test]
    fn a_new_source_cannot_hide_behind_a_version_that_the_lock_has() {
        let before = lock(&["a@1.0.0", "b@1.0.0"]);
        let mut after = lock(&["a@1.1.0", "b@1.0.0"]);
        assert!(said(sources(&before, &after, &before.moves_to(&after))).starts_with("merge"));
        after.packages[1].other_origins.push(Origin::Elsewhere("git".to_owned()));
        let check = said(sources(&before, &after, &before.moves_to(&after)));
        assert!(check.starts_with("draft b@1.0.0 comes from a new source"), "{check}");
    }

    #[test]
    fn only_a_peer_that_the_bump_leaves_unmet_is_for_a_person() {
        let (before, after) = (lock(&["a@1.0.0", "b@1.0.0"]), lock(&["a@1.1.0", "b@1.0.0"]));
        let with = |old: &str, new: &str| {
            let release = |version, peer: &str| Release {
                peers: Vec::from_iter(peer.split_once('@').map(|(name, range)| (name.into(), range.into()))),
                ..Release::new(Version::semver(version).unwrap())
            };
            let releases = [release("1.0.0", old), release("1.1.0", new)];
            said(peers(&before, &after, &[(before.moves_to(&after)[0], Ok(releases.into()))]))
        };
        assert_eq!(
            with("b@^1", "b@^1.1"),
            "draft a@1.1.0 asks for the peer b@^1.1, and gets another version"
        );
        for (old, new) in [("b@^1", "b@^1"), ("b@^2", "b@^2.1"), ("", "absent@^1")] {
            assert!(with(old, new).starts_with("merge"), "{old} {new}");
        }
    }

    #[test]
    fn a_platforms_build_needs_no_test_only_where_it_moves_with_its_package() {
        let before = lock(&["a@1.0.0", "build@1.0.0", "other-build@2.0.0", "types@1.0.0"]);
        let with = |own: &str| {
            let after = lock(&[own, "build@1.1.0", "other-build@2.1.0", "types@1.1.0"]);
            let listing = |locked: &Locked| {
                let contents = match &locked.pin.name[..] {
                    "a" => Contents::Code,
                    "types" => Contents::Types,
                    _ => Contents::PlatformBuild,
                };
                Ok([Release { contents, ..Release::new(locked.pin.version.clone()) }].into())
            };
            let listed: Vec<_> =
                before.moves_to(&after).into_iter().map(|step| (step, listing(step.to))).collect();
            let said = |duty: &Duty| format!("{} {}", duty.step.to.pin.name, duty.must_be_loaded);
            duties(&after, &listed).iter().map(said).collect::<Vec<_>>()
        };
        assert_eq!(with("a@1.1.0"), ["a true", "other-build true", "types false"]);
        assert_eq!(with("a@1.0.0"), ["build true", "other-build true", "types false"]);
    }
}
