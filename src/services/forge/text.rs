//! Makes text from a repository, a ticket or a model inert on a forge: it can mention nobody, refer to
//! or close no issue, run no quick action, skip no CI, forge no hidden marker and leave no fence.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::base::mask;
use crate::base::text::headline;

/// GitLab and Gitea stop at 255 characters, and a draft's prefix needs room.
pub const MAX_TITLE: usize = 200;

/// Shows as nothing, and ends every pattern that a forge looks for.
const BREAK: char = '\u{2060}';

/// One line of at most [`MAX_TITLE`] characters.
pub fn title(text: &str) -> String {
    headline(&plain(&one_line(text)), MAX_TITLE)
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

/// Like [`inline`], for greenkeep's own sentences: what they put between backticks is shown as code.
pub fn sentence(text: &str, limit: usize) -> String {
    let text = plain(&cut(&one_line(text), limit));
    let parts: Vec<&str> = text.split('`').collect();
    // Two spans that touch would not close.
    let is_paired = parts.len() % 2 == 1 && !text.contains("``");
    if !is_paired {
        return inline(&text, usize::MAX);
    }
    let show = |(index, part): (usize, &&str)| {
        if index % 2 == 0 { prose(part, usize::MAX) } else { code(part, usize::MAX) }
    };
    parts.iter().enumerate().map(show).collect()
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
        let patterns = [
            r"@\b|/profiles/",
            r"[#!]\d|\bGH-\d|/(?:issues|pulls?|merge_requests|work_items)/\d",
            // A tracker's key after a closing word, but not an advisory such as CVE-2026-1.
            r"\b(?:clos|fix|resolv|complet|implement)[a-z]*:?\s+[a-z][a-z0-9]*-\d+(?:[^-\w]|$)",
            r"^[ \t]*/\w",
            r"<!--",
            // A commit that skips CI would look like one of a repository that has none.
            r"\[(?:(?:skip|no)[ _-](?:ci|actions)|(?:ci|actions)[ _-]skip)\]|skip-checks:",
        ];
        Regex::new(&format!("(?mi){}", patterns.join("|"))).expect("valid")
    });
    let mut text = mask::apply(&crate::base::text::printable(text));
    let defuse = |found: &Captures| {
        let at = found[0].find(['@', '#', '!', '-', '/', '[']).map_or(0, |at| at + 1);
        format!("{}{BREAK}{}", &found[0][..at], &found[0][at..])
    };
    // One match can overlap the next.
    while ACTIVE.is_match(&text) {
        text = ACTIVE.replace_all(&text, defuse).into_owned();
    }
    text
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn cut(text: &str, limit: usize) -> String {
    // Half a secret would no longer be recognised.
    let text = mask::apply(text);
    if text.chars().nth(limit).is_none() {
        return text;
    }
    text.chars().take(limit.saturating_sub(1)).chain(['…']).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use pulldown_cmark::{Event, Parser, Tag};

    use super::*;
    use crate::services::model::unescaped;

    #[test]
    fn what_a_forge_would_act_on_is_broken_and_the_rest_is_kept() {
        let shown = |text| plain(text).replace(BREAK, "·");
        assert_eq!(
            shown("@all fixes #1, a/b!2, gh-3, x/issues/4"),
            "@·all fixes #·1, a/b!·2, gh-·3, x/·issues/4"
        );
        assert_eq!(
            shown("a\r\n /close\n<!-- m --> [Skip CI] @\0b"),
            "a\n /·close\n<!·-- m --> [·Skip CI] @·b"
        );
        assert_eq!(shown("Fixes ENG-1@a\n/GH-2"), "Fixes ENG-·1@·a\n/·GH-·2");
        let harmless = "a @ b # c != 1, src/a.py, fix: CVE-2026-1, ENG-1, x[0]";
        assert_eq!(plain(harmless), harmless);
    }

    #[test]
    fn a_title_is_one_short_line_and_a_cell_keeps_its_column() {
        assert_eq!(title(" a\n\tb "), "a b");
        assert_eq!(title(&"@é".repeat(300)).chars().count(), MAX_TITLE);
        assert_eq!(
            (inline("a|b\n[c](d)", 99).as_str(), code("a|`b`", 99).as_str()),
            (r"a\|b \[c\](d)", "`a¦'b'`")
        );
    }

    #[test]
    fn a_mutant_reads_as_code_on_a_forge_and_as_it_was_in_a_prompt() {
        let mutant = r"no test notices a[0]: `x[1] < 2` → `'\[' | y`";
        assert_eq!(sentence(mutant, 99), r"no test notices a\[0\]: `x[1] < 2` → `'\[' ¦ y`");
        assert_eq!(unescaped(&sentence(mutant, 99)), mutant);
        assert_eq!(unescaped(&inline(mutant, 99)), mutant);
        assert_eq!(sentence("one ` <b>", 99), r"one \` \<b>");
    }

    #[test]
    fn a_secret_is_hidden_before_it_could_be_cut_in_two() {
        mask::register("posted-secret-value");
        assert_eq!(prose("key posted-secret-value and more", 12), "key *** and…");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn no_text_leaves_its_place_or_stays_active(text in r"(@|#|1|a|/close|`|```|~~~|\n|\r| |<!--|<b>|\\|&#64;|\[a\]\(b\)){0,16}") {
            static ACTIVE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m)@[a1]|#1|^ */close|<!--").unwrap());
            let page = format!("{}\n\n{}\n\n{}\n\nEnd", prose(&text, 99), sentence(&text, 99), fenced("", &text, 99));
            prop_assert!(!ACTIVE.is_match(&page));
            let events: Vec<Event> = Parser::new(&page).collect();
            let is_markup = |event: &Event| matches!(event, Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Link { .. }));
            prop_assert!(!events.iter().any(is_markup));
            prop_assert_eq!(&events[events.len() - 2], &Event::Text("End".into()));
        }
    }
}
