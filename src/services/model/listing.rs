//! Source text for a prompt, and code out of an answer.

use std::collections::BTreeSet;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use super::{Unanswered, quote};
use crate::base::text;
use crate::base::text::without_bom;

/// The rest of a longer file is there to be read, and costs nothing until it is.
const MOST_LINES: usize = 900;
const LINES_BEFORE: usize = 150;

/// Quoted, with line numbers, and with `>` before the `marked` lines.
pub fn listing(path: &str, source: &str, marked: &BTreeSet<u32>) -> String {
    let lines: Vec<&str> = without_bom(source).lines().collect();
    let before_first_mark = marked.first().map_or(0, |&line| (line as usize).saturating_sub(LINES_BEFORE));
    let skipped = before_first_mark.min(lines.len().saturating_sub(MOST_LINES));
    let shown = (1..).zip(&lines).skip(skipped).take(MOST_LINES);
    let mark = |number| if marked.contains(&number) { '>' } else { ' ' };
    let text: String = shown.map(|(number, line)| format!("{}{number:4} {line}\n", mark(number))).collect();
    quote(&format!("{path}, {}", text::count(lines.len(), "line")), &text)
}

/// The longest fenced block that has one of these tags, or none. A tag may be cut short.
pub fn fenced_block(answer: &str, tags: &[&str]) -> Result<String, Unanswered> {
    let answer = answer.replace("\r\n", "\n");
    let mut blocks = Vec::new();
    let mut open = None::<String>;
    for event in Parser::new(&answer) {
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) => {
                let tag = info.split_whitespace().next().unwrap_or_default().to_lowercase();
                let fits = |known: &&str| known.starts_with(&tag) || tag.starts_with(known);
                open = tags.iter().any(fits).then(String::new);
            }
            Event::Text(text) => open.iter_mut().for_each(|block| block.push_str(&text)),
            Event::End(TagEnd::CodeBlock) => blocks.extend(open.take()),
            _ => {}
        }
    }
    let language = tags.first().unwrap_or(&"code");
    let none = || {
        Unanswered(format!("the answer has no fenced `{language}` block: {}", text::one_line(&answer, 200)))
    };
    blocks.into_iter().max_by_key(String::len).ok_or_else(none)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_file_is_the_longest_block_of_its_language() {
        let answer =
            "Run:\r\n```sh\r\na long command line\r\n```\r\n```\r\nx\r\n```\r\n````Ru\r\na\r\n```\r\n````";
        assert_eq!(fenced_block(answer, &["rust"]).unwrap(), "a\n```\n");
        assert_eq!(fenced_block("```json\n[1]\n```\n```js\na\n```", &["javascript", "jsx"]).unwrap(), "a\n");
        assert!(fenced_block("I cannot.", &["rust"]).unwrap_err().0.contains("I cannot."));
    }

    #[test]
    fn a_long_file_is_shown_around_its_marks() {
        let shown = listing("m", &"x\n".repeat(3000), &[2000].into());
        assert!(shown.contains("\n>2000 x\n") && shown.contains("\n 1851 x\n") && !shown.contains(" 1850 x"));
    }
}
