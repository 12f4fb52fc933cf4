//! What moved between two locks.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::{Lock, Locked};
use crate::work::Pin;

/// A version that is new in the lock, or that takes another's place.
#[derive(Debug, Clone, Copy)]
pub struct Move<'a> {
    /// `None` for a new package.
    pub from: Option<&'a Locked>,
    pub to: &'a Locked,
}

impl Lock {
    pub fn moves_to<'a>(&'a self, after: &'a Self) -> Vec<Move<'a>> {
        if self.is_nested { by_dependents(self, after) } else { by_name(self, after) }
    }
}

/// Each version that went is paired with the nearest above it, and each that came with the nearest below.
fn by_name<'a>(before: &'a Lock, after: &'a Lock) -> Vec<Move<'a>> {
    let by_version = |locked: &&Locked| locked.pin.version.clone();
    let mut moves = Vec::new();
    for from in before.packages.iter().filter(|old| after.get(&old.pin).is_none()) {
        let all = after.named(&from.pin.name);
        let above = all.clone().filter(|new| new.pin > from.pin).min_by_key(by_version);
        moves.extend(above.or(all.max_by_key(by_version)).map(|to| Move { from: Some(from), to }));
    }
    for to in after.packages.iter().filter(|new| before.get(&new.pin).is_none()) {
        if moves.iter().all(|step| step.to.pin != to.pin) {
            let all = before.named(&to.pin.name);
            let below = all.clone().filter(|old| old.pin < to.pin).max_by_key(by_version);
            moves.push(Move { from: below.or(all.min_by_key(by_version)), to });
        }
    }
    moves
}

/// Two versions of a name may have nothing to do with each other. One moves to another only if the repository,
/// or a package, got the first before and gets the second now.
fn by_dependents<'a>(before: &'a Lock, after: &'a Lock) -> Vec<Move<'a>> {
    let by_pin = |lock: &'a Lock| -> BTreeMap<Pin, &'a Locked> {
        lock.packages.iter().map(|locked| (locked.pin.clone(), locked)).collect()
    };
    let (old, new) = (by_pin(before), by_pin(after));
    let direct = |lock: &Lock| -> BTreeSet<Pin> {
        lock.packages
            .iter()
            .filter(|locked| lock.is_direct(locked))
            .map(|locked| locked.pin.clone())
            .collect()
    };
    let mut pending = switches(&direct(before), &direct(after));
    for (pin, was) in &old {
        pending.extend(new.get(pin).into_iter().flat_map(|is| switches(&needed(was), &needed(is))));
    }
    let mut pairs = BTreeSet::new();
    while let Some((from, to)) = pending.pop() {
        if let Some((was, is)) = old.get(&from).zip(new.get(&to))
            && pairs.insert((from, to))
        {
            pending.extend(switches(&needed(was), &needed(is)));
        }
    }
    let mut moves: Vec<Move> =
        pairs.iter().map(|(from, to)| Move { from: Some(old[from]), to: new[to] }).collect();
    for to in
        new.values().filter(|to| !old.contains_key(&to.pin) && pairs.iter().all(|pair| pair.1 != to.pin))
    {
        // Its dependent is new, or unknown. It takes the place of a version that went, if there is one.
        let gone = before.named(&to.pin.name).filter(|from| !new.contains_key(&from.pin));
        let unpaired = gone.filter(|from| pairs.iter().all(|pair| pair.0 != from.pin));
        moves.push(Move { from: unpaired.max_by_key(|from| (from.pin < to.pin, &from.pin)), to });
    }
    moves
}

fn needed(locked: &Locked) -> BTreeSet<Pin> {
    let needs = locked.needs.iter().cloned();
    needs.filter_map(|need| Some(Pin { name: need.name, version: need.version? })).collect()
}

/// Each version that one dependent lost, with the one that it has of that name instead.
fn switches(before: &BTreeSet<Pin>, after: &BTreeSet<Pin>) -> Vec<(Pin, Pin)> {
    let instead = |from: &Pin| {
        let same_name = after.iter().filter(|to| to.name == from.name);
        let nearest = same_name.min_by_key(|to| (before.contains(to), *to < from))?;
        Some((from.clone(), nearest.clone()))
    };
    before.difference(after).filter_map(instead).collect()
}

impl fmt::Display for Move<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.from {
            Some(from) => write!(f, "{} to {}", from.pin, self.to.pin.version),
            None => write!(f, "{} (new)", self.to.pin),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::toolchain::packages::Need;

    fn said(before: &Lock, after: &Lock) -> Vec<String> {
        before.moves_to(after).iter().map(Move::to_string).collect()
    }

    #[test]
    fn versions_are_paired_also_where_a_package_is_locked_at_several() {
        let moves = |before, after| said(&Lock::of(before), &Lock::of(after));
        assert_eq!(moves(&["a 1", "b 1", "c 2"], &["a 1.0", "c 1", "d 1"]), ["c 2 to 1", "d 1 (new)"]);
        assert_eq!(moves(&["a 1", "a 2"], &["a 1.1", "a 2"]), ["a 1 to 1.1"]);
        assert_eq!(moves(&["a 1", "a 2"], &["a 2"]), ["a 1 to 2"]);
        assert_eq!(moves(&["a 1"], &["a 1", "a 2"]), ["a 1 to 2"]);
    }

    /// `a 1>x 2` is a direct package with the one that it needs.
    fn nested(chains: &[&str]) -> Lock {
        let mut lock = Lock { is_nested: true, ..Lock::default() };
        for chain in chains {
            let mut packages = Lock::of(&chain.split('>').collect::<Vec<_>>()).packages;
            if let Some(Pin { name, version }) = packages.get(1).map(|locked| locked.pin.clone()) {
                packages[0].needs.insert(Need { name, version: Some(version) });
            }
            lock.direct.insert(packages[0].pin.name.clone());
            packages.into_iter().for_each(|locked| lock.add(locked));
        }
        lock
    }

    #[test]
    fn in_a_nested_lock_a_version_moves_only_for_its_own_dependents() {
        let moves = |after| said(&nested(&["a 1>x 1", "b 1>x 2"]), &nested(after));
        assert_eq!(moves(&["a 1.1", "b 1>x 2"]), ["a 1 to 1.1"]);
        assert_eq!(moves(&["a 1.1>x 2", "b 1>x 2"]), ["a 1 to 1.1", "x 1 to 2"]);
        assert_eq!(moves(&["a 1>x 1", "b 1>x 2.1"]), ["x 2 to 2.1"]);
        assert_eq!(moves(&["a 1>x 1", "b 1>x 2", "c 1>x 3"]), ["c 1 (new)", "x 3 (new)"]);
    }
}
