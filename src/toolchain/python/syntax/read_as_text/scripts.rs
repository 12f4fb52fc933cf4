//! Scripts, settings and lists that may read the changed file. Whatever names it counts, unless it only runs it.

use std::sync::LazyLock;

use regex::Regex;

use super::super::names::{has_word, words};
use super::super::safe::Setting;
use super::runners::is_only_run;
use crate::toolchain::analysis::scripts::{
    self, Naming, has_text_tool, lists_it, reads_unnamed_files, searches_all,
};
use crate::toolchain::analysis::words::has_any_word;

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
    let commands = scripts::commands(text);
    // A list that one line makes may be read on any other.
    let reads_a_list = !is_settings && commands.iter().any(|line| reads_unnamed_files(line));
    let reads = |line: &str| {
        let has_tool = has_text_tool(line) || has_any_word(line, SEARCH_KEYS) || has_word(line, "for");
        let is_copied = has_any_word(line, "cp scp pscp copy rsync");
        let is_reader = |(at, naming)| match naming {
            Naming::Exact if !is_settings && !is_copied => !is_only_run(line, at),
            _ => has_tool || reads_a_list,
        };
        scripts::places(line, file).into_iter().any(is_reader) && !only_finds_the_version(line, setting)
            || searches_all(line)
            || reads_a_list && lists_it(line, file)
    };
    commands.iter().any(|line| reads(line)) || is_searched_by_a_section(text, file)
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
        && scripts::places(line, &setting.new.path).len() == 1
        && !line.contains("\\|")
        && !line.contains(" -e ")
        && about_it(&setting.old.source) == about_it(&setting.new.source)
}

/// A section of settings that names the file on one line, and what to look for in it on another.
fn is_searched_by_a_section(text: &str, file: &str) -> bool {
    let searches =
        |line: &str| line.split_once('=').is_some_and(|(key, _)| has_word(SEARCH_KEYS, key.trim()));
    text.split("\n[")
        .any(|section| section.lines().any(searches) && !scripts::places(section, file).is_empty())
}

/// A text file that has the file's checksum, or has its path on a line alone.
fn is_a_list(path: &str, text: &str, setting: Setting) -> bool {
    let file = &setting.new.path;
    let is_digest = |word: &str| word.len() >= 32 && word.chars().all(|digit| digit.is_ascii_hexdigit());
    let is_written_by_a_build = path.contains(".egg-info/");
    text.lines().any(|line| {
        let is_entry = path.ends_with(".txt") && line.trim() == file && !is_written_by_a_build;
        is_entry
            || words(line).any(is_digest) && !line.contains("://") && !scripts::places(line, file).is_empty()
    })
}
