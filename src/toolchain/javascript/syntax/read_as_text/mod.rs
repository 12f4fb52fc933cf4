//! Programs that may read the changed file, or one of its functions, as text. Even layout matters to those.

mod functions;

use std::sync::LazyLock;

use regex::Regex;

use super::repository::Repository;
use super::safe::Setting;
use super::tree::{self, Dialect};
use crate::toolchain::analysis::scripts;
use crate::toolchain::analysis::spelling::is_only_respelled;
use crate::toolchain::analysis::words::has_word;

/// The endings of files, other than JavaScript, that hold code with which to read a file.
const PROGRAMS: &str = "astro cs go java lua php pl ps1 py rb rs svelte vue";
const SCRIPTS: &str = "bash bat cmd mk sh toml yaml yml";

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

pub fn refusal(setting: Setting) -> Option<String> {
    let reader = program_that_reads(setting).or_else(|| script_that_reads(setting));
    let reader = reader.or_else(|| page_with_its_checksum(setting));
    let of_the_file = reader.map(|path| format!("{path} may read this file as text"));
    of_the_file
        .or_else(|| {
            let path = any_reader_of_spelling(setting)?;
            Some(format!("only spelling changes, which is not worth the risk that {path} reads this file"))
        })
        .or_else(|| functions::printer(setting))
        .or_else(|| changed_settings_in_a_comment(setting))
        .or_else(|| first_letter_beyond_ascii(setting))
}

fn has_ending(name: &str, endings: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, ending)| has_word(endings, ending))
}

/// It was built from other code, most of it other people's.
fn is_a_bundle(path: &str) -> bool {
    path.split('/').any(|folder| [".yarn", "dist"].contains(&folder))
}

fn programs(repository: Repository) -> Vec<(String, String)> {
    let mut all = repository.files(|name| Dialect::of(name).is_some() || has_ending(name, PROGRAMS));
    all.retain(|(path, _)| !is_a_bundle(path));
    all
}

fn scripts(repository: Repository) -> Vec<(String, String)> {
    let is_prose =
        |name: &str| ["AUTHORS", "CHANGE", "LICENSE", "README"].iter().any(|start| name.starts_with(start));
    repository.files(|name| {
        name == "package.json"
            || !name.contains('.') && !is_prose(name)
            || has_ending(name, SCRIPTS) && !has_word(name, "lock")
    })
}

/// A change of spelling is worth so little that it waits for a person wherever anything reads a file or a function.
fn any_reader_of_spelling(Setting { old, new, repository }: Setting) -> Option<String> {
    if !is_only_respelled(&old.source, &new.source) {
        return None;
    }
    let reads = |text: &str| reads_files(text) || text.contains(".text()") || text.contains("javascript:");
    let has_a_tool =
        |text: &str| reads(text) || scripts::commands(text).iter().any(|line| scripts::has_text_tool(line));
    let program = programs(repository).into_iter().find(|(_, text)| reads(text));
    Some(program.or_else(|| scripts(repository).into_iter().find(|(_, text)| has_a_tool(text)))?.0)
}

/// One file may come by the path and another read it, so any of them may do the reading.
fn program_that_reads(Setting { new, repository, .. }: Setting) -> Option<String> {
    let programs = programs(repository);
    let is_only_settings =
        |path: &str| path.contains(".config.") || path.starts_with('.') || path.contains("/.");
    let has_a_reader = programs.iter().any(|(path, text)| reads_files(text) && !repository.is_test(path));
    let may_read_it = |(path, text): &&(String, String)| {
        let may_read =
            reads_files(text) || has_a_reader && !is_only_settings(path) && !repository.is_test(path);
        may_read && (names_it(text, &new.path) || *path == new.path && has_its_own_path(text))
            || reads_files(text) && lists_its_folder(text, &new.path)
    };
    programs.iter().find(may_read_it).map(|(path, _)| path.clone())
}

/// Whether it reads any file but one that it names as data.
fn reads_files(program: &str) -> bool {
    static READS: LazyLock<Regex> = LazyLock::new(|| {
        let calls = r"(?i:read_?(?:text_?)?file\w*)|createReadStream|Bun\.file|read_text|read_bytes|file_get_contents|File\.read";
        pattern(&format!(
            r"(?:{calls}|(?:^|[^.\w])open\b|execSync)\([^)\n]*|promisify\(\w*\.?readFile|\?raw|raw-loader|Get-Content|gulp\.src|go:embed|include_str"
        ))
    });
    static DATA: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"\.(csv|env|html|json|md|pem|sql|txt|ya?ml)["'`]"#));
    READS.find_iter(program).any(|read| !DATA.is_match(read.as_str()))
}

/// Whether a string names the file or a pattern for it, in any line but a comment or an import.
fn names_it(program: &str, path: &str) -> bool {
    static LOADS: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?m)\b(?:from|import|import\s*\(|require\s*\(|mock\s*\()\s*["'`][^"'`?!]*["'`]|^\s*(//|/?\*|#).*"#,
        )
    });
    LOADS.replace_all(program, "").lines().any(|line| {
        scripts::places(line, path).into_iter().any(|(at, _)| line[..at].contains(['"', '\'', '`', '/']))
    })
}

fn has_its_own_path(program: &str) -> bool {
    static OWN: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"__filename|import\.meta\.(filename|url|path)|argv\[1\]"));
    static ONLY_A_BASE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"dirname\(|createRequire\(|,\s*import\.meta\.url|[=!]==|(const|let|var) __filename =")
    });
    program.lines().any(|line| OWN.is_match(line) && !ONLY_A_BASE.is_match(line))
}

fn lists_its_folder(program: &str, path: &str) -> bool {
    static LISTS: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)ls-files|readdir|opendir|\bglob(?:[^a]|$)|listdir|iterdir|os\.walk|scandir|Get-ChildItem",
        )
    });
    static ROOT: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"dirname\)|readdir\w*\(__dirname,|ls-files|cwd\(\)\)|["'`]\.\.?/?["'`]"#));
    let is_named =
        |folder: &str| pattern(&format!(r#"["'`/]{}["'`/]"#, regex::escape(folder))).is_match(program);
    LISTS.is_match(program) && (ROOT.is_match(program) || scripts::folders(path).any(is_named))
}

fn script_that_reads(Setting { new, repository, .. }: Setting) -> Option<String> {
    static OWN_TOOL: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"\b(node|tsx|python3?) +[\w./-]*\w\.\w+ [^&|;]*$"));
    let file = &new.path;
    let all = scripts(repository);
    let is_a_reader = |(_, text): &&(String, String)| {
        let commands = scripts::commands(text);
        let reads_a_list = commands.iter().any(|line| scripts::reads_unnamed_files(line));
        commands.iter().any(|line| {
            let is_read = |(at, _)| {
                let is_an_argument = OWN_TOOL.is_match(&line[..at]) && !line.contains("node_modules");
                scripts::has_text_tool(line)
                    || reads_a_list
                    || is_an_argument
                    || reads_files(line)
                    || scripts::has_a_digest(line)
            };
            scripts::places(line, file).into_iter().any(is_read)
                || scripts::searches_all(line)
                || reads_a_list && scripts::lists_it(line, file)
        })
    };
    all.iter().find(is_a_reader).map(|(path, _)| path.clone())
}

fn page_with_its_checksum(Setting { new, repository, .. }: Setting) -> Option<String> {
    let has_it = |tag: &str| tag.contains("integrity") && !scripts::places(tag, &new.path).is_empty();
    repository.pages().into_iter().find(|(_, text)| text.split('>').any(has_it)).map(|(path, _)| path)
}

/// A page decodes a script as it does itself, which need not be as UTF-8.
fn first_letter_beyond_ascii(Setting { old, new, .. }: Setting) -> Option<String> {
    (old.source.is_ascii() && !new.source.is_ascii())
        .then(|| "the file is no longer ASCII, so its encoding now matters".into())
}

/// Their indentation and their comment marks count.
fn changed_settings_in_a_comment(Setting { old, new, .. }: Setting) -> Option<String> {
    let [old, new] = [old, new].map(|tree| {
        let comments = tree::comments(&tree.source).into_iter().map(|(_, bytes)| &tree.source[bytes]);
        Vec::from_iter(comments.filter(|text| {
            ["@openapi", "@swagger", "UserScript==", "sourceMappingURL"]
                .iter()
                .any(|mark| text.contains(mark))
        }))
    });
    (old != new).then(|| "a comment that a program reads changes".into())
}
