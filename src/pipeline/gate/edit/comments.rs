//! No test notices when an explanation is lost.

use crate::base::text;
use crate::pipeline::gate::{lines, outcome};
use crate::toolchain::syntax::{Comment, Syntax};
use crate::work::{Change, CheckResult, Verdict};

pub fn check(change: &Change, syntax: &dyn Syntax) -> CheckResult {
    let mut lost = Vec::new();
    for file in change.files.iter().filter(|file| syntax.reads(&file.path)) {
        let (before, after) = lines::texts(file);
        let hunks = lines::hunks(before, after);
        let mut old = syntax.comments(before);
        let mut new = syntax.comments(after);
        old.retain(|comment| hunks.iter().any(|hunk| hunk.old.contains(&comment.line)));
        new.retain(|comment| hunks.iter().any(|hunk| hunk.new.contains(&comment.line)));
        let went_with_its_code = |line: u32| {
            let text = before.lines().nth(line as usize - 1).unwrap_or_default();
            text.trim_start().starts_with(char::is_alphabetic)
                && hunks.iter().any(|hunk| hunk.new.is_empty() && hunk.old.contains(&line))
        };
        let directives =
            lost_directives(&old, &new).into_iter().filter(|(line, _)| !went_with_its_code(*line));
        let losses = lost_explanations(&old, &new).into_iter().chain(directives);
        lost.extend(losses.map(|(line, what)| format!("{}:{line} loses {what}", file.path)));
    }
    outcome("comments", Verdict::Reject, lost, "no comment is lost")
}

fn lost_explanations(old: &[Comment], new: &[Comment]) -> Vec<(u32, String)> {
    // Joined, so that a comment may be moved, or wrapped anew.
    let words = new.iter().flat_map(|comment| comment.explanation.split_whitespace());
    let mut said: String = words.flat_map(|word| [" ", word]).chain([" "]).collect();
    let mut lost = Vec::new();
    for comment in old.iter().filter(|comment| !comment.explanation.is_empty()) {
        let words = format!(" {} ", comment.explanation);
        match said.find(&words) {
            Some(at) => said.replace_range(at..at + words.len(), " \n "),
            None => lost.push((comment.line, format!("the comment \"{}\"", text::one_line(&words, 80)))),
        }
    }
    lost
}

fn lost_directives(old: &[Comment], new: &[Comment]) -> Vec<(u32, String)> {
    let mut kept: Vec<_> = new.iter().flat_map(|comment| &comment.directives).collect();
    let mut lost = Vec::new();
    for comment in old {
        for directive in comment.directives.iter().filter(|directive| !directive.removable) {
            match kept.iter().position(|other| *other == directive) {
                Some(index) => drop(kept.swap_remove(index)),
                None => {
                    lost.push((comment.line, format!("`{}`, which another tool may need", directive.text)))
                }
            }
        }
    }
    lost
}
