//! Programs that may read the changed file, or one of its functions, as text. Even layout matters to those.

use std::sync::LazyLock;

use regex::Regex;

use super::safe::Setting;
use super::tree::{self, Dialect, Node};
use crate::toolchain::analysis::scripts::{self, Naming};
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
    of_the_file.or_else(|| printer_of_functions(setting)).or_else(|| changed_description_of_an_api(setting))
}

fn has_ending(name: &str, endings: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, ending)| has_word(endings, ending))
}

/// It was built from other code, most of it other people's.
fn is_a_bundle(path: &str) -> bool {
    path.split('/').any(|folder| [".yarn", "dist"].contains(&folder))
}

/// One file may come by the path and another read it, so any of them may do the reading.
fn program_that_reads(Setting { new, repository, .. }: Setting) -> Option<String> {
    let mut programs = repository.files(|name| Dialect::of(name).is_some() || has_ending(name, PROGRAMS));
    programs.retain(|(path, _)| !is_a_bundle(path));
    let is_only_settings = |path: &str| path.contains(".config.") || path.contains("rc.");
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
            r"(?:{calls}|\bopen|\bexec(?:Sync)?)\(.*|\?raw|raw-loader|Get-Content|gulp\.src|go:embed|include_str"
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
        pattern(r"(?i)readdir|opendir|\bglob|listdir|iterdir|os\.walk|scandir|Get-ChildItem")
    });
    static ROOT: LazyLock<Regex> = LazyLock::new(|| pattern(r#"dirname\)|cwd\(\)\)|["'`]\.\.?/?["'`]"#));
    let is_named =
        |folder: &str| pattern(&format!(r#"["'`/]{}["'`/]"#, regex::escape(folder))).is_match(program);
    LISTS.is_match(program) && (ROOT.is_match(program) || scripts::folders(path).any(is_named))
}

fn script_that_reads(Setting { new, repository, .. }: Setting) -> Option<String> {
    static OWN_TOOL: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"\b(node|tsx|python3?) +[\w./-]*\w\.\w+ [^&|;]*$"));
    let file = &new.path;
    let all = repository.files(|name| {
        ["package.json", "Makefile", "Dockerfile", "justfile"].contains(&name)
            || has_ending(name, SCRIPTS) && !name.contains("lock")
    });
    let is_a_reader = |(_, text): &&(String, String)| {
        let commands = scripts::commands(text);
        let reads_a_list = commands.iter().any(|line| scripts::reads_unnamed_files(line));
        commands.iter().any(|line| {
            let is_read = |(at, naming): (usize, Naming)| {
                let is_an_argument = naming == Naming::Exact && OWN_TOOL.is_match(&line[..at]);
                scripts::has_text_tool(line) || reads_a_list || is_an_argument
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

/// A function becomes text for a bookmarklet, a worker or a page, or so that its parameters can be read.
fn printer_of_functions(Setting { old, repository, .. }: Setting) -> Option<String> {
    static OF_ANY: LazyLock<Regex> = LazyLock::new(|| {
        let parsed = r"\.toString\(\)\s*\.\w+\(\s*(/.{0,20}\\[({]|.[({].\))|Function\.prototype\.toString";
        let as_code = r"\(\$\{[^}]*\}\)\(|(const|let|var) [\w${}]+ = \$\{|\.toString\(\) *\+ *.\)\(";
        pattern(&format!("{parsed}|{as_code}"))
    });
    let names: Vec<String> = old.root().walk().filter_map(pattern_for_function).collect();
    let name = format!("(?:{})", if names.is_empty() { r"\.default".into() } else { names.join("|") });
    let by_name = Regex::new(&format!(r"{name}\.toString\(\)|\$\{{{name}\}}|\bString\({name}\)"));
    let prints =
        |text: &str| OF_ANY.is_match(text) || by_name.as_ref().ok().is_none_or(|it| it.is_match(text));
    let has_functions = old.root().walk().any(|node| node.is_function());
    let file = old.path.rsplit('/').next()?.split('.').next()?;
    let may_have_them = |text: &str| file == "index" || text.contains(file);
    let own = prints(&old.source).then_some(old.path.as_str());
    let mut others = repository.product().iter().filter(|(path, _)| !is_a_bundle(path));
    let path = own.or_else(|| Some(&others.find(|(_, text)| may_have_them(text) && prints(text))?.0));
    Some(format!("{} may use the text of this file's functions", path.filter(|_| has_functions)?))
}

/// How code names a function. A name that the file also gives to other values says nothing.
fn pattern_for_function(node: Node) -> Option<String> {
    let holder = || node.parent().and_then(|parent| parent.field("name").or(parent.field("key")));
    let name = node.field("name").or_else(holder).filter(|_| node.is_function() && !node.has("get"))?;
    let mut namesakes = node.tree.mentions(name.text()).into_iter().filter(|it| it.declarer().is_some());
    let is_its_own = name.is_variable() && namesakes.all(|other| other == name);
    Some(format!(r"{}\b{}", if is_its_own { r"(?:\w+\.)?" } else { r"\w+\." }, regex::escape(name.text())))
}

/// Such a comment holds YAML, whose indentation counts.
fn changed_description_of_an_api(Setting { old, new, .. }: Setting) -> Option<String> {
    let [old, new] = [old, new].map(|tree| {
        let comments = tree::comments(&tree.source).into_iter().map(|(_, bytes)| &tree.source[bytes]);
        Vec::from_iter(comments.filter(|text| text.contains("@swagger") || text.contains("@openapi")))
    });
    (old != new).then(|| "a comment that describes an API changes, and a program may read it".into())
}
