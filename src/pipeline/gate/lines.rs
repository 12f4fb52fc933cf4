//! Which lines a change touches.

use std::collections::BTreeSet;
use std::ops::Range;
use std::time::Duration;

use similar::{DiffTag, TextDiff};

use crate::work::FileChange;

/// Lines of the old text that were replaced by lines of the new. Both count from 1, and one may be empty.
#[derive(Debug, PartialEq, Eq)]
pub struct Hunk {
    pub old: Range<u32>,
    pub new: Range<u32>,
}

pub fn texts(file: &FileChange) -> (&str, &str) {
    (file.before.as_deref().unwrap_or_default(), file.after.as_deref().unwrap_or_default())
}

/// Only `\n` ends a line, as for git.
fn split(text: &str) -> Vec<&str> {
    text.split_inclusive('\n').collect()
}

pub fn hunks(before: &str, after: &str) -> Vec<Hunk> {
    let old = split(before);
    let new = split(after);
    // Past the timeout the answer is still right, though it may not be the shortest.
    let diff = TextDiff::configure().timeout(Duration::from_secs(2)).diff_slices(&old, &new);
    let (mut hunks, mut next): (Vec<Hunk>, _) = (Vec::new(), (1, 1));
    for step in diff.ops() {
        let start = next;
        next = (start.0 + step.old_range().len() as u32, start.1 + step.new_range().len() as u32);
        match hunks.last_mut() {
            _ if step.tag() == DiffTag::Equal => {}
            Some(last) if (last.old.end, last.new.end) == start => (last.old.end, last.new.end) = next,
            _ => hunks.push(Hunk { old: start.0..next.0, new: start.1..next.1 }),
        }
    }
    hunks
}

/// How many are removed plus how many are added.
pub fn changed(file: &FileChange) -> usize {
    let (before, after) = texts(file);
    changed_between(before, after)
}

pub fn changed_between(before: &str, after: &str) -> usize {
    hunks(before, after).iter().map(|hunk| hunk.old.len() + hunk.new.len()).sum()
}

/// By their numbers in the old text.
pub fn removed(file: &FileChange) -> BTreeSet<u32> {
    let (before, after) = texts(file);
    hunks(before, after).into_iter().flat_map(|hunk| hunk.old).collect()
}

/// By their numbers in the new text, with their text.
pub fn added(file: &FileChange) -> Vec<(u32, &str)> {
    let (before, after) = texts(file);
    let lines = split(after);
    hunks(before, after).into_iter().flat_map(|hunk| hunk.new).map(|n| (n, lines[n as usize - 1])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn random_text(random: &mut fastrand::Rng) -> String {
        let pieces = ["a\n", "b\n", "a\r\n", "\n", "é", "\r", "\u{c}", "\u{feff}", "\u{2028}"];
        (0..random.usize(..14)).map(|_| pieces[random.usize(..pieces.len())]).collect()
    }

    #[test]
    fn the_lines_outside_the_hunks_are_the_same_and_in_the_same_places() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..2000 {
            let before = random_text(&mut random);
            let after = random_text(&mut random);
            let old = split(&before);
            let new = split(&after);
            let hunks = hunks(&before, &after);
            let mut rebuilt = old.clone();
            for hunk in hunks.iter().rev() {
                assert!(!hunk.old.is_empty() || !hunk.new.is_empty());
                let indexes = |lines: &Range<u32>| lines.start as usize - 1..lines.end as usize - 1;
                rebuilt.splice(indexes(&hunk.old), new[indexes(&hunk.new)].iter().copied());
            }
            assert_eq!(rebuilt.concat(), after, "from {before:?}");
            assert!(hunks.windows(2).all(|pair| pair[0].old.end < pair[1].old.start));
            assert_eq!(hunks.is_empty(), before == after);
        }
    }

    #[test]
    fn one_changed_line_is_one_line_on_each_side() {
        assert_eq!(hunks("a\r\nb\r\nc", "a\r\nx\r\nc"), [Hunk { old: 2..3, new: 2..3 }]);
    }
}
