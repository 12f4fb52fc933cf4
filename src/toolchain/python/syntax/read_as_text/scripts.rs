//! Scripts, settings and lists that may read the changed file. Whatever names it counts, unless it only runs it.

use std::sync::LazyLock;

use regex::Regex;

use super::super::names::{has_word, words};
use super::super::safe::Setting;
use super::naming::{self, Naming, is_only_run};

/// Settings that name modules for tools which do not take their text apart, by the end of their own name.
const SETTINGS: [&str; 12] = [
    "pyproject.toml",
    "setup.cfg",
    ".ini",
    ".iml",
    "workspace.xml",
    "ignore",
    "gitattributes",
    "editorconfig",
    "launch.json",
    "vercel.json",
    "coveragerc",
    "MANIFEST.in",
];
/// With one of these, even such a setting, a copy or a pattern for many files is a reader.
const TEXT_TOOLS: &str = "awk b2sum cat cksum cmp cut diff egrep findstr grep head md5 md5sum patch perl rg sed \
    sha1sum sha256sum sha512sum shasum sort tail tr wc";
const SEARCH_KEYS: &str = "pattern regex search";

pub fn readers(setting: Setting<'_>) -> impl Iterator<Item = &str> {
    let repository = setting.repository;
    let scripts = repository.other_files().filter(move |(path, text)| is_a_reader(path, text, setting));
    let lists = repository.documents().filter(move |(path, text)| is_a_list(path, text, setting));
    scripts.chain(lists).map(|(path, _)| path)
}

fn is_a_reader(path: &str, text: &str, setting: Setting) -> bool {
    let file = &setting.new.path;
    let is_settings = SETTINGS.iter().any(|end| path.ends_with(end));
    let joined = text.replace("\\\r\n", " ").replace("\\\n", " ");
    let commands: Vec<&str> = joined.lines().filter(|line| !is_for_people(line)).collect();
    // A list that one line makes may be read on any other.
    let reads_a_list = !is_settings && commands.iter().any(|line| reads_unnamed_files(line));
    let reads = |line: &str| {
        let has_tool = has_any(TEXT_TOOLS, line) || has_any(SEARCH_KEYS, line) || has_word(line, "for");
        let is_copied = has_any("cp scp pscp copy rsync", line);
        let is_reader = |(at, naming)| match naming {
            Naming::Exact if !is_settings && !is_copied => !is_only_run(line, at),
            Naming::Exact => has_tool,
            Naming::Pattern => has_tool || reads_a_list,
        };
        naming::places(line, file).into_iter().any(is_reader) && !only_finds_the_version(line, setting)
            || searches_all(line)
            || reads_a_list && lists_it(line, file)
    };
    commands.iter().any(|line| reads(line)) || is_searched_by_a_section(text, file)
}

fn has_any(names: &str, line: &str) -> bool {
    words(names).any(|name| has_word(line, name))
}

/// A comment or a message.
fn is_for_people(line: &str) -> bool {
    let line = line.trim_start();
    ["#", "REM ", "//"].iter().any(|start| line.starts_with(start))
        || line.starts_with("echo") && !line.contains(['`', '(', '|', '>', ';', '&'])
}

/// A text tool that is given a variable, or what `find` and `xargs` hand it.
fn reads_unnamed_files(line: &str) -> bool {
    let has_open_operand = |command: &str| {
        let last = command.split('>').next().unwrap_or_default().split_whitespace().last();
        last.is_some_and(|last| last.contains('$') && !last.contains("MAKEFILE_LIST"))
            || has_any("exec xargs", command)
    };
    let is_tool = |command: &str| has_any(TEXT_TOOLS, command) && has_open_operand(command);
    line.split("| ").flat_map(|part| part.split(';')).any(is_tool) || line.contains("done < \"$")
}

fn searches_all(line: &str) -> bool {
    static SEARCH: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\b(git grep|rg |e?grep\b[^|]* (-[a-zA-Z]*[rR]|--recursive|\*(\s|$)))")
            .expect("a valid pattern")
    });
    SEARCH.is_match(line)
}

/// Whether the line may list the file without naming it, as `find src -type f` does.
fn lists_it(line: &str, file: &str) -> bool {
    static LISTER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\b(find|ls|wildcard)[\s)`]|ls-files|\bin +(\./)?\*[\s;]").expect("a valid pattern")
    });
    let is_for_others = line.contains("-name") || line.contains("*.") || line.contains("-type d");
    LISTER.is_match(line) && !is_for_others && !is_elsewhere(line, file)
}

/// Whether the line's listing starts in a folder that does not hold the file.
fn is_elsewhere(line: &str, file: &str) -> bool {
    static FOLDER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\b(?:find|ls)(?: -\w+)* (?:\./)?(/?\w[\w-]*)").expect("a valid pattern")
    });
    FOLDER.captures(line).is_some_and(|found| naming::folders(file).all(|folder| *folder != found[1]))
}

/// As in `grep __version__ app.py`, where no line about a version changes.
fn only_finds_the_version(line: &str, setting: Setting) -> bool {
    static SEARCH: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?i)\b(grep( -[EPimo1]+)*|sed( -[Einr]+)*|awk( -F\S+)?) ["']?(s?/)?\^?\\?\(?_*version"#)
            .expect("a valid pattern")
    });
    static SETTING: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i)^\s*version[\w-]*: *[\w./-]+\s*$").expect("a valid pattern"));
    let about_it = |source: &str| -> Vec<String> {
        source.lines().filter(|line| line.to_lowercase().contains("version")).map(str::to_owned).collect()
    };
    (SEARCH.is_match(line) || SETTING.is_match(line))
        && naming::places(line, &setting.new.path).len() == 1
        && !line.contains("\\|")
        && !line.contains(" -e ")
        && about_it(&setting.old.source) == about_it(&setting.new.source)
}

/// A section of settings that names the file on one line, and what to look for in it on another.
fn is_searched_by_a_section(text: &str, file: &str) -> bool {
    let searches =
        |line: &str| line.split_once('=').is_some_and(|(key, _)| has_word(SEARCH_KEYS, key.trim()));
    text.split("\n[")
        .any(|section| section.lines().any(searches) && !naming::places(section, file).is_empty())
}

/// A text file that has the file's checksum, or has its path on a line alone.
fn is_a_list(path: &str, text: &str, setting: Setting) -> bool {
    let file = &setting.new.path;
    let is_digest = |word: &str| word.len() >= 32 && word.chars().all(|digit| digit.is_ascii_hexdigit());
    let is_written_by_a_build = path.contains(".egg-info/");
    text.lines().any(|line| {
        let is_entry = path.ends_with(".txt") && line.trim() == file && !is_written_by_a_build;
        is_entry
            || words(line).any(is_digest) && !line.contains("://") && !naming::places(line, file).is_empty()
    })
}
