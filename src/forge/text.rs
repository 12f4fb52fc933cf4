//! Makes text from a repository, a ticket or a model inert on a forge: it can mention nobody, refer to
//! or close no issue, run no quick action, forge no hidden marker and leave no fence.

use std::sync::LazyLock;

use regex::{Captures, Regex};

/// GitLab and Gitea stop at 255 characters, and a draft's prefix needs room.
pub const MAX_TITLE: usize = 200;
/// GitHub stops at 65,536 characters and Jira at 32,767.
pub const MAX_BODY: usize = 60_000;

/// Shows as nothing, and ends every pattern that a forge looks for.
const BREAK: char = '\u{2060}';

/// One line of at most [`MAX_TITLE`] characters.
pub fn title(text: &str) -> String {
    cut(&plain(&one_line(text)), MAX_TITLE)
}

/// Markdown that shows `text` within one line, also in a table cell.
pub fn inline(text: &str, limit: usize) -> String {
    prose(&one_line(text), limit)
}

/// Markdown that shows about `limit` characters of `text`, keeping its lines.
pub fn prose(text: &str, limit: usize) -> String {
    let mut escaped = String::new();
    for character in plain(&cut(text, limit)).chars() {
        if "\\`~[]<&|$".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

/// A code span, for a path or a name.
pub fn code(text: &str, limit: usize) -> String {
    format!("`{}`", plain(&cut(&one_line(text), limit)).replace('`', "'").replace('|', "¦"))
}

/// A fenced block, for a diff or a log. Put it on lines of its own.
pub fn fenced(language: &str, text: &str, limit: usize) -> String {
    let text = plain(&cut(text, limit));
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end_matches('\n'))
}

/// For a commit message, which forges search for mentions and issues but do not render.
pub fn plain(text: &str) -> String {
    static ACTIVE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?mi)@\b|[#!]\d|\bGH-\d|<!--|^[ \t]*/\w|/(?:issues|pulls?|merge_requests|work_items)/\d")
            .expect("valid")
    });
    let text: String = text.chars().filter(|it| !it.is_control() || matches!(it, '\n' | '\t')).collect();
    let defuse = |found: &Captures| {
        let at = found[0].find(['@', '#', '!', '-', '/']).map_or(0, |at| at + 1);
        format!("{}{BREAK}{}", &found[0][..at], &found[0][at..])
    };
    ACTIVE.replace_all(&text, defuse).into_owned()
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn cut(text: &str, limit: usize) -> String {
    if text.chars().nth(limit).is_none() {
        return text.to_owned();
    }
    text.chars().take(limit.saturating_sub(1)).chain(['…']).collect()
}
