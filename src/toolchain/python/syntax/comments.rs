//! Tells what a comment says to tools from what it says to people.

use std::sync::LazyLock;

use regex::Regex;

use super::tree::{self, Node, Tree};
use crate::toolchain::syntax::{Comment, Directive};

static DIRECTIVE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x)
        \#\s*(?<lint>(?i:(?:(?:ruff|flake8)\s*:\s*)?noqa))(?:\s*:\s*(?<codes>(?:[A-Z]+[0-9]+[,\s]*)+))?
      | ^\#.*?coding[:=]\s*(?<coding>[-\w.]+)(?:\s*-\*-)?
      | ^\#!.*
      | \#\s*(?i:
            (?:type|pyright|ty|pyrefly|ruff)\s*:\s*(?:ignore|disable|file-ignore)(?:\[[^\]]*\])?
          | pragma[:\s]?\s*(?:no\s*(?:cover|branch|mutate)|allowlist\s+secret)
          | (?:nosec|nosemgrep|nosonar|pyre-ignore|pyre-fixme|noinspection)\b
          | (?:pylint|mypy|pyright|pytype|isort|fmt|yapf|ruff)\s*:\s*[-\w]+(?:\s*[=:]\s*[-\w]+(?:\s*,\s*[-\w]+)*)?
        )";
    Regex::new(pattern).expect("a valid pattern")
});

pub fn read(source: &str) -> Vec<Comment> {
    tree::comments(source).into_iter().map(|(line, text)| comment(line, text)).collect()
}

fn comment(line: u32, text: &str) -> Comment {
    let mut directives = Vec::new();
    for found in DIRECTIVE.captures_iter(text) {
        let mut add = |text: String, removable| {
            directives.push(Directive { silences: !text.starts_with('!'), text, removable });
        };
        match (found.name("lint"), found.name("codes"), found.name("coding")) {
            (Some(lint), Some(codes), _) => {
                super::names::words(codes.as_str())
                    .for_each(|code| add(format!("{}: {code}", lint.as_str()), true));
            }
            (Some(lint), None, _) => add(lint.as_str().to_owned(), true),
            (_, _, Some(coding)) => {
                let is_default = coding.as_str().to_lowercase().replace(['-', '_'], "") == "utf8";
                add(format!("coding: {}", coding.as_str()), is_default);
            }
            _ => add(found[0].trim_start_matches(['#', ' ']).to_owned(), false),
        }
    }
    let rest = DIRECTIVE.replace_all(text, " ").replace('#', " ");
    let explanation = rest.split_whitespace().collect::<Vec<_>>().join(" ");
    let explanation = explanation.trim_start_matches(['-', ':', ' ']);
    let says_something = explanation.contains(char::is_alphanumeric);
    Comment {
        line,
        explanation: if says_something { explanation.to_owned() } else { String::new() },
        directives,
    }
}

/// Each doctest example, from its `>>>` to the next blank line.
pub fn doctests(tree: &Tree) -> Vec<String> {
    let texts = tree.root().walk().filter(Node::is_docstring).flat_map(|docstring| docstring.walk());
    let mut examples = Vec::new();
    for text in texts.filter(|node| node.kind() == "string_content") {
        let mut inside = false;
        for line in text.text().lines().map(str::trim) {
            inside = line.starts_with(">>>") || inside && !line.is_empty();
            examples.extend(inside.then(|| line.to_owned()));
        }
    }
    examples
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn directives_are_told_from_explanations() {
        let cases: [(&str, &str, &[&str]); 9] = [
            (
                "# noqa: E501, B006 the meter rejects more",
                "the meter rejects more",
                &["noqa: E501", "noqa: B006"],
            ),
            ("#NOQA", "", &["NOQA"]),
            ("# slow  # type: ignore[misc] - see above", "slow - see above", &["type: ignore[misc]"]),
            ("# ruff: noqa: F401", "", &["ruff: noqa: F401"]),
            ("# pragma: no cover", "", &["pragma: no cover"]),
            ("# pylint: disable=a-b,c why", "why", &["pylint: disable=a-b,c"]),
            ("# -*- coding: utf-8 -*-", "", &["coding: utf-8"]),
            ("# ------", "", &[]),
            ("# plain words", "plain words", &[]),
        ];
        for (text, explanation, directives) in cases {
            let found = &read(&format!("x = '# not this'  {text}\r\n"))[0];
            assert_eq!(found.explanation, explanation);
            assert_eq!(
                found.directives.iter().map(|directive| &directive.text).collect::<Vec<_>>(),
                directives
            );
        }
    }
}
