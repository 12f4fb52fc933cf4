//! How a script names a source file, and whether its commands may read that file as text.

use std::sync::LazyLock;

use regex::Regex;

use super::words::{has_any_word, words};

const TEXT_TOOLS: &str = "awk b2sum cat cksum cmp cut diff egrep findstr grep head md5 md5sum patch perl rg sed \
    sha1sum sha256sum sha512sum shasum sort tail tr wc";

#[derive(Clone, Copy, PartialEq)]
pub enum Naming {
    Exact,
    /// By a pattern, or by its ending.
    Pattern,
}

/// Each place where a text names the file at `path`.
pub fn places(text: &str, path: &str) -> Vec<(usize, Naming)> {
    let file = path.rsplit('/').next().unwrap_or_default();
    let mut places = Vec::new();
    let mut at = 0;
    for part in text.split_inclusive(|letter: char| !letter.is_alphanumeric() && !"_.*-".contains(letter)) {
        let name = part.trim_end_matches(|letter: char| !letter.is_alphanumeric());
        let is_for_compiled_files = text[at + name.len()..].starts_with("[co");
        let fits = match name.split_once('*') {
            Some((start, rest)) => {
                let end = rest.rsplit('*').next().unwrap_or(rest);
                !end.is_empty() && file.starts_with(start) && file.ends_with(end)
            }
            None if name.is_empty() && part.starts_with('*') => {
                folders(path).any(|folder| text[..at].ends_with(&format!("{folder}/")))
            }
            // As in `$APP.py` and `day%d.py`.
            None if text[..at].ends_with(['$', '%']) => {
                name.contains('.') && name.rsplit('.').next() == file.rsplit('.').next()
            }
            None => {
                let is_its_end = name.starts_with(['.', '_']) && name.contains('.') && file.ends_with(name);
                name == file || is_its_end
            }
        };
        if fits && !is_for_compiled_files {
            places.push((at, if name == file { Naming::Exact } else { Naming::Pattern }));
        }
        at += part.len();
    }
    places
}

/// The names of the folders on the way to the file.
pub fn folders(path: &str) -> impl Iterator<Item = &str> {
    path.rsplit('/').skip(1)
}

/// A script's lines, each with those that continue it, and without comments and messages.
pub fn commands(script: &str) -> Vec<String> {
    let joined = script.replace("\\\r\n", " ").replace("\\\n", " ");
    joined.lines().filter(|line| !is_for_people(line)).map(str::to_owned).collect()
}

pub fn has_a_digest(line: &str) -> bool {
    let is_digest = |word: &str| word.len() >= 32 && word.chars().all(|digit| digit.is_ascii_hexdigit());
    words(line).any(is_digest) && !line.contains("://")
}

pub fn has_text_tool(line: &str) -> bool {
    has_any_word(line, TEXT_TOOLS) || line.contains("Get-Content") || line.contains("Select-String")
}

/// A comment or a message.
fn is_for_people(line: &str) -> bool {
    let line = line.trim_start();
    ["#", "REM ", "//"].iter().any(|start| line.starts_with(start))
        || line.trim_start_matches('@').starts_with("echo") && !line.contains(['`', '(', '|', '>', ';', '&'])
}

/// A text tool that is given a variable, or what `find` and `xargs` hand it.
pub fn reads_unnamed_files(line: &str) -> bool {
    let has_open_operand = |command: &str| {
        let last = command.split('>').next().unwrap_or_default().split_whitespace().last();
        last.is_some_and(|last| last.contains('$') && !last.contains("MAKEFILE_LIST"))
            || has_any_word(command, "exec xargs")
    };
    let is_tool = |command: &str| has_text_tool(command) && has_open_operand(command);
    line.split("| ").flat_map(|part| part.split(';')).any(is_tool) || line.contains("done < \"$")
}

pub fn searches_all(line: &str) -> bool {
    static SEARCH: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r#"\b(git grep|rg |e?grep\b(?:"[^"]*"|'[^']*'|[^|&;])* (-[a-zA-Z]*[rR]|--recursive|\*(\s|$)))"#,
        )
        .expect("a valid pattern")
    });
    SEARCH.is_match(line)
}

/// Whether the line may list the file without naming it, as `find src -type f` does.
pub fn lists_it(line: &str, file: &str) -> bool {
    static LISTER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\b(find|ls|wildcard)[\s)`]|ls-files|\bin +(\./)?\*[\s;]").expect("a valid pattern")
    });
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"-name ["']?[\w.]+["']?(\s|$)|\*\.|-type d"#).expect("a valid pattern")
    });
    let is_for_others = NAME.is_match(line);
    LISTER.is_match(line) && !is_for_others && !is_elsewhere(line, file)
}

/// Whether the line's listing starts in a folder that does not hold the file.
fn is_elsewhere(line: &str, file: &str) -> bool {
    static FOLDER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\b(?:find|ls)(?: -\w+)* (?:\./)?(/?\w[\w-]*)").expect("a valid pattern")
    });
    FOLDER.captures(line).is_some_and(|found| folders(file).all(|folder| *folder != found[1]))
}
