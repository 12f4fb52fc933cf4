//! No test notices when an explanation is lost.

use super::{lines, outcome};
use crate::text;
use crate::toolchain::syntax::Syntax;
use crate::work::{Change, CheckResult, Verdict};

pub fn check(change: &Change, syntax: &dyn Syntax) -> CheckResult {
    let mut lost = Vec::new();
    for file in change.files.iter().filter(|file| syntax.reads(&file.path)) {
        let (before, after) = lines::texts(file);
        let (old, new) = (syntax.comments(before), syntax.comments(after));
        // Joined, so that a comment may be moved, or wrapped anew.
        let mut said: String = new
            .iter()
            .map(|comment| comment.explanation.as_str())
            .filter(|it| !it.is_empty())
            .flat_map(|it| [" ", it])
            .chain([" "])
            .collect();
        let mut longest_first: Vec<_> =
            old.iter().filter(|comment| !comment.explanation.is_empty()).collect();
        longest_first.sort_by_key(|comment| std::cmp::Reverse(comment.explanation.len()));
        for comment in longest_first {
            let words = format!(" {} ", comment.explanation);
            match said.find(&words) {
                Some(at) => said.replace_range(at..at + words.len(), " \n "),
                None => {
                    let quote = text::one_line(&comment.explanation, 80);
                    lost.push(format!("{}:{} loses the comment \"{quote}\"", file.path, comment.line));
                }
            }
        }
        let mut kept: Vec<_> = new.iter().flat_map(|comment| &comment.directives).collect();
        let hunks = lines::hunks(before, after);
        let is_deleted = |line| hunks.iter().any(|hunk| hunk.new.is_empty() && hunk.old.contains(&line));
        for (line, directive) in
            old.iter().flat_map(|it| it.directives.iter().map(|directive| (it.line, directive)))
        {
            let follows_code = before
                .lines()
                .nth(line as usize - 1)
                .is_some_and(|it| it.trim_start().starts_with(char::is_alphabetic));
            match kept.iter().position(|other| *other == directive) {
                Some(index) => drop(kept.swap_remove(index)),
                None if directive.removable || follows_code && is_deleted(line) => {}
                None => lost.push(format!(
                    "{}:{line} loses `{}`, which another tool may need",
                    file.path, directive.text
                )),
            }
        }
    }
    outcome("comments", Verdict::Reject, lost, "every explanation survives")
}
