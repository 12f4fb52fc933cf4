//! Who may read a source file as text: a `setup.py` that finds the version, a checksum, a program that prints its
//! own first lines. Whatever names the file counts, unless it plainly only runs it.

use super::super::names::{has_word, words};
use super::super::safe::Setting;
use super::super::tree::{Node, Tree};

/// A file's name right after one of these is run, checked or copied.
const RUNNERS: &str = "python python3 PYTHON py sys.executable pytest run dev COPY ADD +x ruff check flake8 black isort mypy pylint";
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
/// With one of these, even such a setting or a pattern for all Python files is a reader.
const TEXT_TOOLS: &str = "awk cat cmp cut diff egrep grep head perl rg sed sort tail tr wc for pattern regex search \
    md5sum shasum sha1sum sha256sum xgettext";
const SOURCE_GETTERS: &str = "getsource getsourcelines findsource getcomments linecache code_context extract_stack \
    format_stack";
/// These packages read the code of their callers.
const SOURCE_READERS: &str = "varname icecream";

/// The first file that may read the changed one, and notice this change.
pub fn find(setting: Setting<'_>) -> Option<&str> {
    let mut readers = among_other_files(setting).chain(with_its_checksum(setting)).chain(in_python(setting));
    readers.find(|path| !only_wants_the_version(path, setting))
}

/// Whether the command in this line starts the file at this place, and does no more with it.
pub fn is_only_run(line: &str, at: usize) -> bool {
    let before =
        line[..at].trim_end_matches(|letter: char| !letter.is_whitespace() && !"\"'=".contains(letter));
    let command = words(before)
        .filter(|word| !matches!(*word, "u" | "O" | "B") && !word.starts_with(char::is_numeric))
        .last();
    let is_argument_of_a_script = command == Some("py") && before.contains(".py");
    // The last word of a pattern for `sed` may be any.
    let is_an_argument =
        is_argument_of_a_script || words("awk grep perl sed").any(|tool| has_word(before, tool));
    command.is_some_and(|command| has_word(RUNNERS, command)) && !is_an_argument && !before.contains('<')
}

fn only_wants_the_version(reader: &str, setting: Setting) -> bool {
    reader.rsplit('/').next() == Some("setup.py") && facts(setting.old) == facts(setting.new)
}

/// What such a reader may look for: the assignments at the top of the file, and any line about a version.
fn facts(tree: &Tree) -> Vec<&str> {
    let assignments = tree.root().children().into_iter().filter(|statement| !statement.is_compound());
    assignments.map(|statement| statement.text()).chain(version_lines(tree)).collect()
}

fn version_lines(tree: &Tree) -> impl Iterator<Item = &str> {
    tree.source.lines().filter(|line| line.to_lowercase().contains("version"))
}

/// Each place where a text names the changed file, with whether it does so only by a pattern or by its ending.
fn places_of_name(text: &str, setting: Setting) -> Vec<(usize, bool)> {
    let file = setting.new.path.rsplit('/').next().unwrap_or_default();
    let mut places = Vec::new();
    let mut at = 0;
    for part in text.split_inclusive(|letter: char| !letter.is_alphanumeric() && !"_.*-".contains(letter)) {
        let name = part.trim_end_matches(|letter: char| !letter.is_alphanumeric());
        let fits = match name.split_once('*') {
            Some((start, end)) => !end.is_empty() && file.starts_with(start) && file.ends_with(end),
            None if name.is_empty() && part.starts_with('*') => {
                folder_of(setting).is_some_and(|folder| text[..at].ends_with(&format!("{folder}/")))
            }
            None => name == file || name == ".py",
        };
        places.extend(fits.then_some((at, name != file)));
        at += part.len();
    }
    places
}

/// The name of the folder that holds the changed file.
fn folder_of<'a>(setting: Setting<'a>) -> Option<&'a str> {
    setting.new.path.rsplit('/').nth(1)
}

/// A section of settings that names the file on one line, and what to look for in it on another.
fn is_searched_by_a_section(text: &str, setting: Setting) -> bool {
    let searches = |line: &str| {
        line.split_once('=').is_some_and(|(key, _)| has_word("search pattern regex", key.trim()))
    };
    text.split("\n[")
        .any(|section| section.lines().any(searches) && !places_of_name(section, setting).is_empty())
}

fn among_other_files(setting: Setting<'_>) -> impl Iterator<Item = &str> {
    let reads = move |path: &str, line: &str| {
        let has_tool = words(TEXT_TOOLS).any(|tool| has_word(line, tool));
        let is_settings = SETTINGS.iter().any(|end| path.ends_with(end));
        let is_copied = words("cp scp pscp copy rsync").any(|command| has_word(line, command));
        let is_message = line.trim_start().starts_with("echo") && !line.contains(['`', '(']);
        let searches_all =
            has_word(line, "grep") && [" -r", " -R", "git grep"].iter().any(|it| line.contains(it));
        let is_reader = |(at, is_pattern)| {
            if is_settings || is_pattern || is_copied { has_tool } else { !is_only_run(line, at) }
        };
        let is_comment = ["#", "REM ", "//"].iter().any(|start| line.trim_start().starts_with(start));
        let is_about_the_version = line.contains("version")
            && !line.contains("$version")
            && version_lines(setting.old).next().is_some()
            && version_lines(setting.old).eq(version_lines(setting.new));
        !is_comment
            && !is_message
            && !is_about_the_version
            && (searches_all || places_of_name(line, setting).into_iter().any(is_reader))
    };
    let files = setting.repository.other_files();
    let has_reader = move |(path, text): &(&str, &str)| {
        let commands = text.replace("\\\r\n", " ").replace("\\\n", " ");
        commands.lines().any(|line| reads(path, line)) || is_searched_by_a_section(text, setting)
    };
    files.filter(has_reader).map(|(path, _)| path)
}

fn with_its_checksum(setting: Setting<'_>) -> impl Iterator<Item = &str> {
    let is_digest = |word: &str| word.len() >= 32 && word.chars().all(|digit| digit.is_ascii_hexdigit());
    let names_it = move |line: &str| {
        words(line).any(is_digest) && !line.contains("://") && !places_of_name(line, setting).is_empty()
    };
    let documents = setting.repository.documents();
    documents.filter(move |(_, text)| text.lines().any(names_it)).map(|(path, _)| path)
}

fn in_python(setting: Setting<'_>) -> impl Iterator<Item = &str> {
    let may_be_its_path = move |node: &Node| {
        let is_in_own_file = node.tree.path == setting.new.path;
        let has_any = |names| words(names).any(|name| has_word(&node.tree.source, name));
        let reads_files = || has_any("open read_text read_bytes");
        let is_its_folder = |text: &str| {
            folder_of(setting)
                .is_some_and(|folder| text.split('/').rfind(|part| !["", "*"].contains(part)) == Some(folder))
        };
        match (node.kind(), node.text()) {
            ("string_content", text) if is_its_folder(text) => {
                reads_files() && has_any("iterdir listdir scandir glob iglob rglob walk")
            }
            ("string_content", text) => places_of_name(text, setting).into_iter().any(|(at, _)| {
                let statement = node.statement();
                let at = node.bytes().start - statement.bytes().start + at;
                let is_for_a_test_runner = statement.text().contains("discover(");
                let may_be_a_command = nearest_call(*node).is_none_or(|call| {
                    let callee =
                        call.field("function").and_then(|callee| callee.full_name()).unwrap_or_default();
                    ["subprocess.", "os.", "pytest."].iter().any(|module| callee.starts_with(module))
                });
                let is_run = may_be_a_command && is_only_run(statement.text(), at);
                !statement.is_docstring() && !is_run && !is_for_a_test_runner && !is_message(*node)
            }),
            ("identifier", "__file__") => {
                let is_passed_on = node.parent().is_some_and(|it| it.parent_kind() == "argument_list");
                let is_read = node.role() == "attribute" && (is_passed_on || reads_files());
                (is_in_own_file || is_read) && !names_only_a_folder(*node) && !is_for_pytest(*node)
            }
            ("subscript", text) if text.ends_with("argv[0]") => {
                (is_in_own_file || reads_files()) && !is_message(*node) && !names_only_a_folder(*node)
            }
            ("assignment", text) if text.ends_with("argv") => reads_files(),
            _ => false,
        }
    };
    let naming = setting.repository.product_nodes().filter(may_be_its_path);
    let getters = words(SOURCE_GETTERS).flat_map(|name| setting.repository.product_mentions(name));
    let packages = setting.repository.imported().filter(|(module, _)| has_word(SOURCE_READERS, module));
    naming.chain(getters).map(|node| node.tree.path.as_str()).chain(packages.map(|(_, path)| path))
}

fn nearest_call(node: Node<'_>) -> Option<Node<'_>> {
    node.ancestors().take_while(|outer| !outer.is_statement()).find(|outer| outer.kind() == "call")
}

/// It is only shown to a person.
fn is_message(node: Node) -> bool {
    let callee = nearest_call(node).and_then(|call| call.field("function"));
    let name = callee.map_or("", |callee| callee.field("attribute").unwrap_or(callee).text());
    has_word("print exit debug info warning error", name) || name.ends_with("Error")
}

fn is_for_pytest(file: Node) -> bool {
    nearest_call(file).is_some_and(|call| call.calls(&["pytest.main"]))
}

/// `Path(__file__).parent` or `os.path.dirname(__file__)`.
fn names_only_a_folder(file: Node) -> bool {
    let mut around = file.ancestors().take_while(|outer| !outer.is_statement());
    around.any(|outer| {
        let member = outer.field("function").unwrap_or(outer);
        let name = member.field("attribute").unwrap_or(member).text();
        has_word("parent parents dirname", name)
    })
}
