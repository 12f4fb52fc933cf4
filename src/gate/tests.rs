//! The checks that decide from text alone, and the rule that binds them all.

use super::*;
use crate::toolchain::PythonSyntax;
use crate::work::{Author, FileChange};

/// Each file is a path, its old text and its new.
pub fn change(files: &[(&str, &str, &str)]) -> Change {
    let file = |&(path, before, after): &(&str, &str, &str)| FileChange {
        path: path.into(),
        before: Some(before.into()),
        after: Some(after.into()),
        oddity: None,
    };
    Change {
        files: files.iter().map(file).collect(),
        diff: String::new(),
        tree: String::new(),
        author: Author::Unknown,
        pitch: Default::default(),
    }
}

#[test]
fn no_check_raises_a_verdict_whatever_the_order() {
    let all = [Verdict::Reject, Verdict::Shadow, Verdict::Draft, Verdict::Propose, Verdict::Merge];
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..1000 {
        let start = all[random.usize(..5)];
        let mut checks: Vec<CheckResult> = (0..random.usize(..8))
            .map(|_| match random.u8(..4) {
                0 => passed("a", "fine"),
                1 => could_not_run("b", "no tool"),
                _ => outcome("c", all[random.usize(..5)], vec!["bad".to_owned(); random.usize(..3)], "fine"),
            })
            .collect();
        let lowest = checks.iter().map(|check| check.verdict).fold(start, Verdict::min);
        random.shuffle(&mut checks);
        let mut judgement = Judgement::starting_at(start);
        for check in checks {
            let (before, did_not_run) = (judgement.verdict(), check.name == "b");
            judgement.add(check);
            assert!(judgement.verdict() <= before);
            assert!(!did_not_run || judgement.verdict() <= Verdict::Draft);
        }
        assert_eq!(judgement.verdict(), lowest);
    }
}

#[test]
fn a_suppression_may_stay_or_go_but_not_come_widen_or_move() {
    let verdict = |path, before, after| {
        suppressions::check(&change(&[(path, before, after)]), Some(&PythonSyntax)).verdict
    };
    for (before, after) in [
        ("x = 1\n", "x = 1  # NOQA\n"),
        ("x = 1\n", "x = 1  # why  # type: ignore[misc]\n"),
        ("x = 1\n", "x = 1  # pragma: no cover\n"),
        ("x = 1\n", "x = 1  # nosec B101\n"),
        ("x = 1\n", "# ruff: noqa: B006\nx = 1\n"),
        ("x = 1\n", "# ruff: disable[B006]\nx = 1\n"),
        ("x = 1\n", "# coding: latin-1\nx = 1\n"),
        ("x = 1  # noqa: E501\n", "x = 1  # noqa\n"),
        ("x = 1  # noqa: E501\n", "x = 1  # noqa: E501, B006\n"),
        ("x = 1  # noqa\ny = 2\nz = 3\n", "x = 1\ny = 2\nz = 3  # noqa\n"),
    ] {
        assert_eq!(verdict("a.py", before, after), Verdict::Reject, "{after}");
    }
    assert_eq!(verdict("a.ts", "f()\n", "// @ts-ignore\nf()\n"), Verdict::Reject);
    assert_eq!(verdict("a.py", "x = 1  # noqa: E501, B006\n", "x = 2  # noqa: B006\n"), Verdict::Merge);
    assert_eq!(verdict("a.py", "x = 1\n", "x = '# noqa'\n"), Verdict::Merge);
}

#[test]
fn an_explanation_may_move_or_be_wrapped_but_not_be_cut() {
    let verdict = |before, after| comments::check(&change(&[("a.py", before, after)]), &PythonSyntax).verdict;
    for (before, after) in [
        ("import os  # for the hook\nx = 1\n", "x = 1\n"),
        ("x = 1  # never above 40\n", "x = 1  # never above 4\n"),
        ("x = 1  # slow\ny = 2  # slow\n", "x = 1  # slow\ny = 2\n"),
        ("x = 1  # slow\ny = 2  # too slow here\n", "x = 1\ny = 2  # too slow here\n"),
        ("x = 1  # type: ignore\n", "x = 1\n"),
        ("#!/usr/bin/env python\nx = 1\n", "x = 1\n"),
    ] {
        assert_eq!(verdict(before, after), Verdict::Reject, "{before}");
    }
    for (before, after) in [
        ("x = 1  # noqa: E501 the meter's limit\n", "x = 1  # the meter's limit\n"),
        ("x = 1  # one two three\n", "# one two\n# three\nx = 1\n"),
        ("# -*- coding: utf-8 -*-\nx = 1  # noqa\n", "x = 1\n"),
        ("import os  # type: ignore\nx = 1\n", "x = 1\n"),
    ] {
        assert_eq!(verdict(before, after), Verdict::Merge, "{before}");
    }
}
