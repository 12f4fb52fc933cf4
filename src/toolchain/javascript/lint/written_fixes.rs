//! Biome and oxlint report no edits. So each rule's safe fixes are written, taken back, and shared out among the complaints.

use std::collections::BTreeSet;
use std::ops::Range;

use anyhow::Result;
use similar::{Algorithm, DiffOp};

use super::places::Places;
use super::program::{Program, Texts};
use super::rules::INVALID_SYNTAX;
use crate::base::text::without_bom;
use crate::work::{Diagnostic, Edit};

/// Of two fixes that touch each other, a pass makes only one.
const MOST_PASSES: usize = 4;

/// `write` lets the program fix one rule in the given files of the work tree.
pub fn add(
    program: &Program,
    texts: &Texts,
    diagnostics: &mut [Diagnostic],
    write: impl Fn(&str, &Texts) -> Result<()>,
) -> Result<()> {
    let checkout = &program.context.checkout;
    let rules: BTreeSet<String> = diagnostics.iter().map(|diagnostic| diagnostic.rule.clone()).collect();
    for rule in rules.iter().filter(|rule| *rule != INVALID_SYNTAX) {
        let has_complaint = |path: &str| diagnostics.iter().any(|one| one.rule == *rule && one.path == path);
        let mut before = texts.clone();
        before.retain(|path, _| has_complaint(path));
        let after = write_until_settled(program, &before, |texts| write(rule, texts));
        for (path, text) in &before {
            if checkout.read(path).ok().flatten().as_ref() != Some(text) {
                checkout.write(path, text)?;
            }
        }
        for (path, after) in after? {
            let of_file = diagnostics.iter_mut().filter(|one| one.rule == *rule && one.path == path);
            share_out(&before[&path], &after, &mut of_file.collect::<Vec<_>>());
        }
    }
    Ok(())
}

fn write_until_settled(
    program: &Program,
    before: &Texts,
    write: impl Fn(&Texts) -> Result<()>,
) -> Result<Texts> {
    let mut texts = before.clone();
    for _ in 0..MOST_PASSES {
        write(&texts)?;
        let mut has_changed = false;
        for (path, text) in &mut texts {
            let now = program.context.checkout.read(path)?.unwrap_or_default();
            has_changed |= now != *text;
            *text = now;
        }
        if !has_changed {
            break;
        }
    }
    Ok(texts)
}

/// Whole lines, counted from 1, and the lines that replace them.
struct Hunk<'a> {
    old: Range<u32>,
    new: &'a [&'a str],
}

impl Hunk<'_> {
    fn touches(&self, complaint: &Diagnostic) -> bool {
        self.old.start <= complaint.end_line && complaint.line < self.old.end.max(self.old.start + 1)
    }
}

/// Gives each complaint the changes on its own lines. Complaints whose changes cannot be told apart get the same fix.
fn share_out(before: &str, after: &str, complaints: &mut [&mut Diagnostic]) {
    let after = Places::new(before).with_line_ends(without_bom(after));
    let old: Vec<&str> = without_bom(before).split_inclusive('\n').collect();
    let new: Vec<&str> = after.split_inclusive('\n').collect();
    let hunks: Vec<Hunk> = hunks(&old, &new).into_iter().flat_map(|hunk| by_line(hunk, complaints)).collect();
    let touched =
        |complaint: &Diagnostic| (0..hunks.len()).filter(|&at| hunks[at].touches(complaint)).collect();
    let touched: Vec<BTreeSet<usize>> = complaints.iter().map(|complaint| touched(complaint)).collect();
    let has_stray_hunk = (0..hunks.len()).any(|at| touched.iter().all(|own| !own.contains(&at)));
    for (complaint, own) in complaints.iter_mut().zip(&touched).filter(|(_, own)| !own.is_empty()) {
        let mut group = if has_stray_hunk { (0..hunks.len()).collect() } else { own.clone() };
        while let Some(other) =
            touched.iter().find(|other| !other.is_disjoint(&group) && !other.is_subset(&group))
        {
            group.extend(other);
        }
        let edit =
            |Hunk { old, new }: &Hunk| Edit { start: (old.start, 1), end: (old.end, 1), text: new.concat() };
        complaint.fix = Some(group.into_iter().map(|at| edit(&hunks[at])).collect());
    }
}

fn hunks<'a>(old: &[&str], new: &'a [&'a str]) -> Vec<Hunk<'a>> {
    let is_change = |operation: &DiffOp| !matches!(operation, DiffOp::Equal { .. });
    let mut hunks = Vec::new();
    let (mut old_at, mut new_at) = (0, 0);
    for run in
        similar::capture_diff_slices(Algorithm::Myers, old, new).chunk_by(|a, b| is_change(a) == is_change(b))
    {
        let old_end = old_at + run.iter().map(|operation| operation.old_range().len()).sum::<usize>();
        let new_end = new_at + run.iter().map(|operation| operation.new_range().len()).sum::<usize>();
        if is_change(&run[0]) {
            hunks.push(Hunk { old: old_at as u32 + 1..old_end as u32 + 1, new: &new[new_at..new_end] });
        }
        (old_at, new_at) = (old_end, new_end);
    }
    hunks
}

/// Neighbouring lines with a complaint each are fixed apart, so that an import which must stay holds no other.
fn by_line<'a>(hunk: Hunk<'a>, complaints: &[&mut Diagnostic]) -> Vec<Hunk<'a>> {
    let has_own =
        |line: u32| complaints.iter().any(|complaint| complaint.line == line && complaint.end_line == line);
    let lines_match = hunk.new.is_empty() || hunk.new.len() == hunk.old.len();
    if !lines_match || !hunk.old.clone().all(has_own) {
        return vec![hunk];
    }
    let new = hunk.new;
    let line = |(at, line)| Hunk { old: line..line + 1, new: new.get(at..=at).unwrap_or_default() };
    hunk.old.enumerate().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::super::program::diagnostic;
    use super::*;

    fn each_fixed(before: &str, after: &str, lines: &[u32]) -> Vec<Option<String>> {
        let mut complaints: Vec<_> =
            lines.iter().map(|&line| diagnostic("r", "", "a.js", (line, 1), (line, 2))).collect();
        share_out(before, after, &mut complaints.iter_mut().collect::<Vec<_>>());
        complaints.iter().map(|complaint| complaint.fixed(before)).collect()
    }

    #[test]
    fn each_complaint_gets_only_its_own_change() {
        let fixed = each_fixed("\u{feff}a\r\nb\r\nc\r\nd", "\u{feff}A\r\nB\nc\r\nD", &[1, 2, 3, 4]);
        let wanted = [Some("A\r\nb\r\nc\r\nd"), Some("a\r\nB\r\nc\r\nd"), None, Some("a\r\nb\r\nc\r\nD")];
        assert_eq!(fixed, wanted.map(|text| text.map(|text| format!("\u{feff}{text}"))));
        assert_eq!(each_fixed("a\nb\nc\n", "c\n", &[1, 2]), [Some("b\nc\n".into()), Some("a\nc\n".into())]);
    }

    #[test]
    fn a_change_away_from_every_complaint_makes_one_fix_of_all() {
        let after = "A\n-\nB\n-\nC\n";
        assert_eq!(each_fixed("a\n-\nb\n-\nc\n", after, &[1, 3]), [Some(after.into()), Some(after.into())]);
    }
}
