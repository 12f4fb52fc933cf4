//! Tells what a comment says to tools from what it says to people.

use std::sync::LazyLock;

use regex::Regex;

use super::tree;
use crate::toolchain::syntax::{Comment, Directive};

/// The tags that only document. A line that starts with any other `@` is taken to speak to some tool.
const DOCUMENTING_TAGS: &str = "
    abstract access alias arg argument async augments author borrows callback category class classdesc const
    constant constructor constructs copyright default defaultValue deprecated desc description emits enum event
    example exception exports extends external file fileoverview fires fixme func function generator global group
    implements import inheritDoc inheritdoc inner instance interface kind lends license link listens member memberof
    method mixes mixin module name namespace note override overload package packageDocumentation param private prop
    property protected public readonly remarks requires return returns satisfies see since static summary template
    this throws todo tutorial type typeParam typedef var variation version yield yields";

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

/// Turns rules off, where the gate's `lint` check would notice if that were still needed.
static FOR_A_LINTER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x) ^(?<word>(?:es|ox)lint-disable(?:-next-line|-line)?) (?:\s+(?<rules>.*?))?? (?:\s+--+(?:\s.*)?)?$
        | ^(?<biome>biome-ignore(?:-all|-start)?) \s+ (?<categories>[^:]*)",
    )
});

/// Makes any other tool look away.
static SILENCING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?x)
          @ts-(?:ignore|nocheck|expect-error) | @type\s*\{\s*(?:any|\*|\?)\s*\} | \$Flow\w+ | (?i:\bnosonar\b|\bnosemgrep\b)
        | ^(?:es|ox)lint\s+["'@\w/-]+\s*:.* | ^eslint-env\s.* | ^(?:jshint|jslint|jscs|tslint)[\s:].*
        | ^(?:globals?|exported)\s+[$\w]+(?:\s*:\s*\w+)?(?:\s*,\s*[$\w]+(?:\s*:\s*\w+)?)*\s*(?:,?$|--)
        | ^(?:c8|v8|istanbul|node:coverage|Stryker)\s+(?:ignore|disable|enable|restore)\b[^-:]*
        | ^[a-z][\w-]*[-:](?:ignore|disable|enable)[\w-]*(?:\s+[@\w]+[-/][^\s:]*)*
        | ^(?:lgtm|codeql)\s*\[.*"#,
    )
});

/// Sets how the file is run, compiled or bundled.
static SETTING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x) ^/\s*<.* | [\#@]__[A-Z_]+__ | ^[\#@]\s*source\w*URL=.* | ^/?\s*\#(?:if|else|elif|endif|include|define).*
        | ^(?:webpack|turbopack)[A-Z]\w*\s*:.* | ^=\s*require.* | ^==/?UserScript== | ^(?i:graphql|html|css|sql|glsl)$
        | @(?:jsx|vitest-|jest-|vite-|flow\b|noflow\b|internal\b|preserve\b|ngInject\b).*",
    )
});

/// A comment of several lines gives one entry for each, since a change may touch any of them.
pub fn read(source: &str) -> Vec<Comment> {
    let mut comments = Vec::new();
    for (first, bytes) in tree::comments(source) {
        let text = source[bytes.clone()].trim_end();
        if let Some(program) = text.strip_prefix('#') {
            comments.push(Comment {
                line: first,
                explanation: String::new(),
                directives: vec![setting(program)],
            });
            continue;
        }
        let start = comments.len();
        let lines: Vec<&str> = lines(text).collect();
        let whole = lines.join(" ").trim().to_owned();
        // Its rules go on over several lines, and any edit of them may turn off more.
        let is_long_directive = lines.len() > 1
            && ["eslint", "oxlint", "global "].iter().any(|word| whole.starts_with(word))
            && (FOR_A_LINTER.is_match(&whole) || SILENCING.is_match(&whole));
        for (line, words) in (first..).zip(lines) {
            comments.push(if is_long_directive {
                Comment { line, explanation: explanation(words), directives: vec![silencing(&whole, false)] }
            } else {
                comment(line, words, &source[bytes.end..])
            });
        }
        // Compilers read types only after `/**`, and minifiers keep only what starts with `/*!`.
        if text.starts_with("/*!") || text.starts_with("/**") && comments[start..].iter().any(has_tag) {
            let opening = &mut comments[start].explanation;
            *opening = format!("{} {opening}", &text[..3]).trim_end().to_owned();
        }
    }
    comments
}

fn has_tag(comment: &Comment) -> bool {
    comment.explanation.contains('@')
        || comment.directives.iter().any(|directive| directive.text.starts_with("@type"))
}

/// Without the signs that open, continue and close the comment.
fn lines(text: &str) -> impl Iterator<Item = &str> {
    let is_block = text.starts_with("/*");
    let inside = if is_block { text[2..].trim_end_matches("*/").trim_start_matches('!') } else { &text[2..] };
    inside
        .split('\n')
        .map(move |line| if is_block { line.trim().trim_start_matches('*').trim() } else { line.trim() })
}

fn comment(line: u32, text: &str, following_code: &str) -> Comment {
    if let Some(found) = FOR_A_LINTER.captures(text) {
        let word = found.name("word").or(found.name("biome")).expect("one of the two matched");
        let rules = found.name("rules").or(found.name("categories"));
        let names =
            rules.map_or("", |rules| rules.as_str()).split([',', ' ']).filter(|name| !name.is_empty());
        let mut directives: Vec<_> =
            names.map(|name| silencing(&format!("{} {name}", word.as_str()), true)).collect();
        if directives.is_empty() {
            directives.push(silencing(word.as_str(), true));
        }
        return Comment { line, explanation: explanation(&text[rules.unwrap_or(word).end()..]), directives };
    }
    let mut directives: Vec<_> =
        SILENCING.find_iter(text).map(|found| silencing(found.as_str(), false)).collect();
    let rest = SILENCING.replace_all(text, " ");
    for found in SETTING.find_iter(&rest).map(|found| found.as_str()) {
        // It lets a bundler drop the call that follows, so it must stay with that call.
        let callee = following_code.split(['(', ';', '{']).next().filter(|_| found.ends_with("__"));
        directives.push(setting(&format!("{found} {}", callee.unwrap_or_default())));
    }
    let rest = SETTING.replace_all(&rest, " ");
    let tag = rest.strip_prefix('@').and_then(|rest| rest.split([' ', '{', ':', '\t']).next());
    if tag
        .is_some_and(|tag| !DOCUMENTING_TAGS.split_whitespace().any(|known| known.eq_ignore_ascii_case(tag)))
    {
        directives.push(setting(&rest));
        return Comment { line, explanation: String::new(), directives };
    }
    Comment { line, explanation: explanation(&rest), directives }
}

fn one_spaced(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}

fn explanation(text: &str) -> String {
    let says_something = text.contains(char::is_alphanumeric);
    if says_something { one_spaced(text.trim_start_matches(['-', ':', ' '])) } else { String::new() }
}

fn silencing(text: &str, removable: bool) -> Directive {
    Directive { text: one_spaced(text), removable, silences: true }
}

fn setting(text: &str) -> Directive {
    Directive { text: one_spaced(text), removable: false, silences: false }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each directive is marked `?` if it may be removed, `!` if it silences a tool, and `=` if it is a setting.
    fn described(source: &str) -> String {
        let describe = |Comment { line, explanation, directives }: Comment| {
            let mark = |directive: &Directive| match directive {
                Directive { removable: true, .. } => '?',
                Directive { silences: true, .. } => '!',
                _ => '=',
            };
            let marked =
                directives.iter().map(|directive| format!("[{}{}]", mark(directive), directive.text));
            format!("{line}:{}{explanation}", marked.collect::<String>())
        };
        read(source).into_iter().map(describe).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn directives_are_told_from_explanations() {
        #[rustfmt::skip]
        let cases = [
            ("'// not this'; // plain  words\r\n", "1:plain words"),
            ("// eslint-disable-line a, @b/c-d -- too slow", "1:[?eslint-disable-line a][?eslint-disable-line @b/c-d]too slow"),
            ("/* eslint-disable -- old code */", "1:[?eslint-disable]old code"),
            ("// oxlint-disable-next-line", "1:[?oxlint-disable-next-line]"),
            ("/* eslint-enable no-var */", "1:[!eslint-enable no-var]"),
            ("/* eslint no-var: 0 */", "1:[!eslint no-var: 0]"),
            ("/* global $, a: true */", "1:[!global $, a: true]"),
            ("// global state is reset here", "1:global state is reset here"),
            ("// biome-ignore lint/style/useConst: it is set later", "1:[?biome-ignore lint/style/useConst]it is set later"),
            ("// biome-ignore-end lint: x", "1:[!biome-ignore-end]lint: x"),
            ("// @ts-expect-error: wrong on purpose", "1:[!@ts-expect-error]wrong on purpose"),
            ("/* c8 ignore next 3 */", "1:[!c8 ignore next 3]"),
            ("/* v8 ignore next -- @preserve */", "1:[!v8 ignore next][=@preserve]"),
            ("// prettier-ignore", "1:[!prettier-ignore]"),
            ("f(/** @type {any} */ (a))", "1:[!@type {any}]/**"),
            ("#!/usr/bin/env node\r\n", "1:[=!/usr/bin/env node]"),
            ("/** @jsx h */", "1:[=@jsx h]"),
            ("// @vitest-environment jsdom", "1:[=@vitest-environment jsdom]"),
            ("// @ts-check", "1:[=@ts-check]"),
            ("// @grant none", "1:[=@grant none]"),
            ("/// <reference types=\"node\" />", "1:[=/ <reference types=\"node\" />]"),
            ("a = /*#__PURE__*/ new Map()", "1:[=#__PURE__ new Map]"),
            ("import(/* webpackChunkName: 'a' */ 'a')", "1:[=webpackChunkName: 'a']"),
            ("/*! MIT */", "1:/*! MIT"),
            ("/**\r\n * Adds.\r\n * @param {number} a\r\n */", "1:/** 2:Adds. 3:@param {number} a 4:"),
            ("/* eslint-disable\n  no-var */", "1:[!eslint-disable no-var]eslint-disable 2:[!eslint-disable no-var]no-var"),
            ("/**/ // ------", "1: 1:"),
        ];
        for (source, wanted) in cases {
            assert_eq!(described(source), wanted);
        }
    }
}
