//! Telling a tool to look away is no fix.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::pipeline::gate::checks::Check;
use crate::pipeline::gate::judge::Stage;
use crate::pipeline::gate::{could_not_run, lines, outcome};
use crate::toolchain::syntax::{Directive, Syntax};
use crate::work::{Change, CheckResult, NonTextChange, Verdict};

/// For files whose comments cannot be told from their code.
static COMMON: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?://|/\*|#)\s*(?:noqa|eslint-disable|biome-ignore|@ts-(?:ignore|nocheck|expect-error)|nolint|NOLINT|rubocop:disable|shellcheck disable|(?:istanbul|c8) ignore)|#!?\[allow\(|@SuppressWarnings";
    Regex::new(pattern).expect("a valid pattern")
});

pub const CHECK: Check = Check {
    name: "suppressions",
    stage: Stage::Rules,
    run: |case, report| {
        report.add(check(case.change, case.workspace.toolchain.syntax()));
        Ok(())
    },
};

pub fn check(change: &Change, syntax: Option<&dyn Syntax>) -> CheckResult {
    if let Some(file) = change.files.iter().find(|file| file.non_text == Some(NonTextChange::Binary)) {
        return could_not_run("suppressions", &format!("{} is binary, or not UTF-8", file.path));
    }
    let mut added = Vec::new();
    for file in change.files.iter().filter(|file| !is_prose(&file.path)) {
        let (before, after) = lines::texts(file);
        let syntax = syntax.filter(|syntax| syntax.reads(&file.path));
        let old = directives(before, syntax);
        let mut new = directives(after, syntax);
        // A new script needs its first line, and a new test may need to name its environment.
        new.retain(|(_, directive)| directive.silences || file.before.is_some());
        // Counted by hunk: a line may keep its own through an edit, but one must not move to other code.
        for hunk in lines::hunks(before, after) {
            let within = |all: &'_ [(u32, Directive)], lines: &Range<u32>| {
                let inside = all.iter().filter(|(line, _)| lines.contains(line));
                inside.map(|(line, directive)| (*line, directive.text.clone())).collect::<Vec<_>>()
            };
            let mut had = within(&old, &hunk.old);
            for (line, text) in within(&new, &hunk.new) {
                match had.iter().position(|(_, old)| *old == text) {
                    Some(index) => drop(had.swap_remove(index)),
                    None => added.push(format!("{}:{line} adds `{text}`", file.path)),
                }
            }
        }
    }
    outcome("suppressions", Verdict::Reject, added, "the change silences no linter or other check")
}

fn is_prose(path: &str) -> bool {
    [".md", ".rst", ".txt"].iter().any(|ending| path.ends_with(ending))
}

fn directives(text: &str, syntax: Option<&dyn Syntax>) -> Vec<(u32, Directive)> {
    let Some(syntax) = syntax else {
        let directive = |text: &str| Directive { text: text.to_owned(), removable: false, silences: true };
        let found = |(line, text)| COMMON.find_iter(text).map(move |found| (line, directive(found.as_str())));
        return (1..).zip(text.lines()).flat_map(found).collect();
    };
    let comments = syntax.comments(text).into_iter();
    comments
        .flat_map(|comment| comment.directives.into_iter().map(move |directive| (comment.line, directive)))
        .collect()
}
