//! Scripts, settings and lists that may read the changed file. Whatever names it counts, unless it only runs it.

use std::sync::LazyLock;

use regex::Regex;

use super::super::names::has_word;
use super::super::safe::Setting;
use super::runners::is_only_run;
use crate::toolchain::analysis::scripts::{
    self, Naming, has_text_tool, lists_it, reads_unnamed_files, searches_all,
};
use crate::toolchain::analysis::words::has_any_word;

/// Settings that name modules for tools which do not take their text apart, by the end of their own name.
const SETTINGS: [&str; 14] = [
    ".flake8",
    "ruff.toml",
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
const READS_IN_OTHER_LANGUAGES: &str = "ReadAllText file_get_contents readFile readFileSync";
const SEARCH_KEYS: &str = "pattern regex search";

pub fn readers(setting: Setting<'_>) -> impl Iterator<Item = &str> {
    let repository = setting.repository;
    let scripts = repository.other_files().filter(move |(path, text)| is_a_reader(path, text, setting));
    let lists = repository.documents().filter(move |(path, text)| is_a_list(path, text, setting));
    // As in `install.py.sha256`.
    let is_beside_it =
        move |path: &&str| path.strip_prefix(&setting.new.path).is_some_and(|rest| rest.starts_with('.'));
    let companions = repository.sources.paths.iter().map(String::as_str).filter(is_beside_it);
    scripts.chain(lists).map(|(path, _)| path).chain(companions)
}

/// The first script, or document with a command, that reads the text of any file.
pub fn any_that_reads(setting: Setting<'_>) -> Option<&str> {
    let repository = setting.repository;
    let has_a_tool = |line: &String| has_text_tool(line) || has_any_word(line, READS_IN_OTHER_LANGUAGES);
    let script = repository.other_files().find(|(_, text)| scripts::commands(text).iter().any(has_a_tool));
    let (path, _) = script.or_else(|| repository.documents().find(|(_, text)| text.contains("sed -")))?;
    Some(path)
}

fn is_a_reader(path: &str, text: &str, setting: Setting) -> bool {
    let file = &setting.new.path;
    let is_settings = SETTINGS.iter().any(|end| path.ends_with(end));
    let commands = scripts::commands(text);
    // A list that one line makes may be read on any other.
    let reads_a_list = !is_settings && commands.iter().any(|line| reads_unnamed_files(line))
        || has_any_word(text, READS_IN_OTHER_LANGUAGES);
    let finds_a_new_version =
        is_settings && version_lines(&setting.old.source) != version_lines(&setting.new.source);
    let reads = |line: &str| {
        let has_tool = has_text_tool(line) || has_any_word(line, SEARCH_KEYS) || has_word(line, "for");
        let target = line.split_whitespace().last().unwrap_or_default().trim_matches(['"', '\'']);
        let new_name = target.rsplit(['/', ':', '\\']).next().unwrap_or_default().trim_end_matches('.');
        let gets_another_name = new_name.contains('.') && scripts::places(target, file).is_empty();
        let is_copied = has_any_word(line, "cp scp pscp copy rsync") && !gets_another_name;
        let is_reader = |(at, naming)| match naming {
            _ if is_handed_to_a_script(line, at) => true,
            Naming::Exact if !is_settings && !is_copied => !is_only_run(line, at),
            Naming::Exact if is_settings && is_in_a_task(line, at) && !is_only_run(line, at) => true,
            Naming::Exact => has_tool || reads_a_list || finds_a_new_version,
            Naming::Pattern if has_tool || reads_a_list => true,
            Naming::Pattern => {
                !is_settings && !is_copied && is_an_argument(line, at) && !is_only_run(line, at)
            }
        };
        scripts::places(line, file).into_iter().any(is_reader) && !only_finds_the_version(line, setting)
            || searches_all(line)
            || reads_a_list && lists_it(line, file)
    };
    commands.iter().any(|line| reads(line)) || is_searched_by_a_section(text, file)
}

/// Whether a command or a function gets the pattern at this place. One that stands alone only picks files for a tool.
fn is_an_argument(line: &str, at: usize) -> bool {
    static COMMAND: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"\w[ (]["' ]*[\w./*-]*$"#).expect("a valid pattern"));
    line[at..].starts_with('*') && COMMAND.is_match(&line[..at])
}

/// Whether a command in a setting's text gets the file, as in `backup = ". ./places.py"`.
fn is_in_a_task(line: &str, at: usize) -> bool {
    static TASK: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"^[^"']*["'][^"']*[^\s,"'] +[\w./-]*$"#).expect("a valid pattern"));
    TASK.is_match(&line[..at])
}

fn is_handed_to_a_script(line: &str, at: usize) -> bool {
    static SCRIPT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\b(python[\d.]*|py|uv run) +[\w./-]+\.py [^&|;`]*$").expect("a valid pattern")
    });
    SCRIPT.is_match(&line[..at])
}

/// As in `grep __version__ app.py`, where no line about a version changes.
fn only_finds_the_version(line: &str, setting: Setting) -> bool {
    static SEARCH: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?i)\b(grep( -[EPimo1]+)*|sed( -[Er]+)* -[Er]*[in][Einr]*( -[Einr]+)*|awk( -F\S+)?) ["']?(s?/)?\^?(# )?\\?\(?_*version"#)
            .expect("a valid pattern")
    });
    static SETTING: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i)^\s*version[\w-]*: *[\w./-]+\s*$").expect("a valid pattern"));
    (SEARCH.is_match(line) || SETTING.is_match(line))
        && scripts::places(line, &setting.new.path).len() == 1
        && !line.contains("\\|")
        && !line.contains(" -e ")
        && version_lines(&setting.old.source) == version_lines(&setting.new.source)
}

fn version_lines(source: &str) -> Vec<&str> {
    source.lines().filter(|line| line.to_lowercase().contains("version")).collect()
}

/// A section of settings that names the file on one line, and what to look for in it on another.
fn is_searched_by_a_section(text: &str, file: &str) -> bool {
    let searches =
        |line: &str| line.split_once('=').is_some_and(|(key, _)| has_word(SEARCH_KEYS, key.trim()));
    text.split("\n[")
        .any(|section| section.lines().any(searches) && !scripts::places(section, file).is_empty())
}

/// A document that has the file's checksum, has its name on a line alone, includes it, or has a command that reads it.
fn is_a_list(path: &str, text: &str, setting: Setting) -> bool {
    let file = &setting.new.path;
    let is_written_by_a_build = path.contains(".egg-info/");
    text.lines().any(|line| {
        let is_entry = path.ends_with(".txt") && format!("/{file}").ends_with(&format!("/{}", line.trim()));
        let is_included = ["include::", "--8<--", "{!", "{% include", "{include}", "{literalinclude}"]
            .iter()
            .any(|mark| line.contains(mark));
        let is_read = |(at, _)| {
            let is_a_tool = |word: &str| word.chars().all(char::is_alphanumeric) && has_text_tool(word);
            let is_piped =
                line[..at].split([' ', '\t', '`']).flat_map(|word| word.split("$(")).any(is_a_tool)
                    && !is_only_run(line, at)
                    && !only_finds_the_version(line, setting);
            let is_the_input = line[..at].trim_end_matches(|letter| letter != ' ').ends_with(" < ");
            is_included
                || is_piped
                || is_the_input
                || scripts::has_a_digest(line)
                || is_handed_to_a_script(line, at)
        };
        is_entry && !is_written_by_a_build || scripts::places(line, file).into_iter().any(is_read)
    })
}
