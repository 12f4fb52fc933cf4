//! The oldest Python that a project supports, and what that one lacks.

use std::fmt;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::names::has_word;
use super::repository::Repository;
use super::safe::Setting;
use super::tree::{Node, Tree};
use crate::toolchain::syntax::Remark;

/// The names that each minor version of Python 3 added to the standard library, of those that fixes use.
const NEWER_NAMES: [(u32, &str); 6] = [
    (8, "cached_property prod isqrt fmean Literal Final Protocol TypedDict missing_ok"),
    (9, "removeprefix removesuffix cache lcm zoneinfo graphlib Annotated is_relative_to with_stem randbytes"),
    (10, "pairwise bit_count aiter anext aclosing strict ParamSpec Concatenate TypeAlias TypeGuard NoneType"),
    (
        11,
        "tomllib UTC StrEnum TaskGroup ExceptionGroup add_note file_digest cbrt exp2 Self Never LiteralString \
         Required NotRequired Unpack TypeVarTuple assert_never assert_type",
    ),
    (12, "batched sumprod override Buffer"),
    (13, "ReadOnly TypeIs deprecated"),
];

/// What a project is taken to run on if it names no Python. Ubuntu 20.04 ships it.
const OLDEST_IN_USE: i64 = 8;
const PYTHON_2: i64 = -1;
/// It follows Python 3.4, and has only parts of what came later.
const MICROPYTHON: i64 = 4;

const BOARD_MODULES: &str = "board machine microbit micropython pyb pybricks rp2 uasyncio urequests utime";

#[derive(Clone, Copy)]
pub struct OldestPython<'r> {
    minor: i64,
    evidence: Evidence<'r>,
}

#[derive(Clone, Copy)]
enum Evidence<'r> {
    Declared,
    NamedIn(&'r str),
    Assumed,
}

impl<'r> OldestPython<'r> {
    /// Only a floor that is declared above the file raises it. Any version that any file names lowers it, since any
    /// of the repository's programs may import any of its modules.
    pub fn of(file: &Tree, repository: &'r Repository) -> Self {
        let named = repository.oldest_named_python();
        let assumed = || {
            let trees = || repository.trees().iter().chain([file]);
            let is_python_3 = named.is_some()
                || trees().any(needs_python_3)
                || repository.other_files().any(|(_, text)| text.contains("python3"));
            let is_for_python_2 = trees().any(allows_for_python_2)
                || repository.documents().any(|(path, text)| path.contains("README") && names_python_2(text));
            if is_python_3 && !is_for_python_2 { OLDEST_IN_USE } else { PYTHON_2 }
        };
        let floor = match declared_floor(&file.path, repository) {
            Some(minor) => Self { minor, evidence: Evidence::Declared },
            None => Self { minor: assumed(), evidence: Evidence::Assumed },
        };
        match named {
            Some((minor, path)) if *minor < floor.minor => {
                Self { minor: *minor, evidence: Evidence::NamedIn(path) }
            }
            _ => floor,
        }
    }

    pub fn has(self, minor: u32) -> bool {
        self.minor >= i64::from(minor)
    }

    /// Python 2 needs much of what Python 3 makes redundant.
    pub fn is_python_3(self) -> bool {
        self.has(0)
    }

    pub fn lacks(self, name: &str) -> bool {
        NEWER_NAMES.iter().any(|(minor, names)| has_word(names, name) && !self.has(*minor))
    }
}

/// Says which version it is and how that is known, so that the owner can correct it.
impl fmt::Display for OldestPython<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let version = if self.is_python_3() { format!("3.{}", self.minor) } else { "2".into() };
        match self.evidence {
            Evidence::Declared => write!(out, "the project supports Python {version}"),
            Evidence::NamedIn(path) => write!(out, "{path} points to Python {version}"),
            Evidence::Assumed => write!(out, "no `requires-python` rules out Python {version}"),
        }
    }
}

/// What the nearest packaging file above `path` requires.
pub fn declared_floor(path: &str, repository: &Repository) -> Option<i64> {
    static FLOOR: LazyLock<Regex> = LazyLock::new(|| {
        let key =
            r"^[^#\n]*(?:requires[-_]python|python_requires)|^\[tool\.poetry\.dependencies\][^\[]*?^python";
        Regex::new(&format!(r"(?mi)(?:{key})\s*=[^\n]*?(?:>=?|[~=]=|[\^~])\s*([23])(?:\.(\d+))?"))
            .expect("a valid pattern")
    });
    let folders = Path::new(path).ancestors().skip(1);
    let files =
        folders.flat_map(|folder| ["pyproject.toml", "setup.cfg", "setup.py"].map(|name| folder.join(name)));
    let mut texts = files.filter_map(|file| (repository.sources.read)(&file.to_string_lossy()));
    texts.find_map(|text| Some(minor_version(&FLOOR.captures(&text)?).unwrap_or(0)))
}

fn minor_version(found: &regex::Captures) -> Option<i64> {
    if &found[1] == "2" { Some(PYTHON_2) } else { found.get(2)?.as_str().parse().ok() }
}

/// With the path of the file that names it.
pub fn oldest_named(repository: &Repository) -> Option<(i64, String)> {
    let runtime = repository.documents().filter(|(path, _)| path.ends_with("runtime.txt"));
    let settings = repository.other_files().chain(runtime).map(|(path, text)| (named_in(path, text), path));
    let code = repository.trees().iter().map(|tree| (named_in_python(tree), tree.path.as_str()));
    settings
        .chain(code)
        .filter_map(|(versions, path)| Some((versions.into_iter().min()?, path.to_owned())))
        .min()
}

/// The versions that a setting, a container, a workflow or a script names.
fn named_in(path: &str, text: &str) -> Vec<i64> {
    // As in `python:3.9`, `python39`, `py39`, `Python :: 3.9` or `PYTHON_VERSION = ">=3.9"`, and in a list after that.
    static SETTING: LazyLock<Regex> = LazyLock::new(|| {
        let key = r"(?:^|[^.\w]|_)(?:python|py|pypy|pyenv (?:global|install|local)(?: -\w+)*)s?(?:[-_]?(?:ver(?:sion)?s?|requires))?";
        let value = r#"(?:[ \t"'=:<>~^@\[{(,-]|\n *- )*[23](?:\.?\d\d?)?\b(?:\.[\d*]+)?"#;
        Regex::new(&format!("(?i){key}((?:{value})+)")).expect("a valid pattern")
    });
    static VERSION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?:^|[^\d.])([23])(?:\.?(\d\d?))?\b").expect("a valid pattern"));
    // As in `opencv-python>=3.4` and `python3 2>/dev/null`.
    static OTHER_NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)([\w-]+)[-_](?:python|py)(?:\[[\w,]*\])?\s*(?:[<>~=]=|= *.\^)|\s2>")
            .expect("a valid pattern")
    });
    let name = path.rsplit('/').next().unwrap_or(path);
    // A lock names the versions of other projects' files.
    if has_word(name, "lock") || name.starts_with('.') && name.ends_with("ignore") {
        return Vec::new();
    }
    let lines = text.lines().filter(|line| !is_a_remark(line) && !has_a_marker(line));
    let prefix = if name == ".python-version" { "python " } else { "" };
    let text: String = lines.map(|line| format!("{prefix}{line}\n")).collect();
    let text = OTHER_NUMBER.replace_all(&text, |found: &regex::Captures| {
        let is_a_floor = found.get(1).is_some_and(|start| start.as_str().eq_ignore_ascii_case("requires"));
        if is_a_floor { found[0].to_owned() } else { "|".to_owned() }
    });
    let settings = SETTING.captures_iter(&text).filter_map(|found| found.get(1));
    let found = settings.flat_map(|setting| VERSION.captures_iter(setting.as_str()));
    found.filter_map(|found| minor_version(&found)).collect()
}

fn is_a_remark(line: &str) -> bool {
    let line = line.trim_start();
    line.starts_with('#') && !line.starts_with("#!") && !line.starts_with("# requires-python")
}

/// `tomli; python_version < "3.11"` says nothing of what the project runs on.
fn has_a_marker(line: &str) -> bool {
    line.contains("python_version") && line.contains([';', '<']) || line.contains("python_full_version")
}

fn named_in_python(tree: &Tree) -> Vec<i64> {
    static REFUSAL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"version_info(?:\[:2\])? *< *\(3, *(\d+)\):\s*(?:print|raise|sys\.exit)")
            .expect("a valid pattern")
    });
    let is_for_a_board = tree.imports().iter().any(|import| has_word(BOARD_MODULES, &import.module));
    let comments: Vec<&str> = tree.source.lines().filter(|line| line.starts_with('#')).collect();
    let is_packaging = ["setup.py", "noxfile.py"].iter().any(|name| tree.path.ends_with(name));
    let text = if is_packaging { tree.source.clone() } else { comments.join("\n") };
    let mut versions = named_in(&tree.path, &text);
    versions.extend(REFUSAL.captures_iter(&tree.source).filter_map(|found| found[1].parse::<i64>().ok()));
    versions.extend(is_for_a_board.then_some(MICROPYTHON));
    versions
}

fn needs_python_3(tree: &Tree) -> bool {
    const MODULES: &str = "asyncio configparser dataclasses pathlib queue statistics tkinter typing";
    let is_newer = |node: Node| {
        matches!(node.kind(), "async" | "named_expression" | "nonlocal_statement" | "type")
            || node.kind() == "string_start" && node.token().is_some_and(|prefix| prefix.contains('f'))
    };
    tree.source.contains("python3")
        || tree.root().walk().any(is_newer)
        || tree.imports().iter().any(|import| has_word(MODULES, &import.module))
}

fn names_python_2(text: &str) -> bool {
    static NAME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i)\bpython ?2\b").expect("a valid pattern"));
    NAME.is_match(text)
}

fn allows_for_python_2(tree: &Tree) -> bool {
    static SIGN: LazyLock<Regex> = LazyLock::new(|| {
        let test = r"version_info(\[0\]|\.major)? *(== *2|[<>]=? *\(?[23](, ?0?)?\)?[^\w,. ]|== *3)";
        Regex::new(&format!(
            r"{test}|\b(PY2|Python 2|basestring|from six|import six|raw_input|urllib2|xrange)\b"
        ))
        .expect("a valid pattern")
    });
    SIGN.is_match(&tree.source) || tree.root().walk().any(|node| node.kind() == "print_statement")
}

/// Before Python 3.10, brackets around several managers are an error, or make one tuple of them.
pub fn new_brackets_in_with(setting: Setting) -> Option<Remark> {
    let lines = |tree: &Tree| -> Vec<u32> {
        let has_brackets = |node: &Node| {
            let header = || node.text().split_once("with").map_or("", |(_, header)| header);
            node.kind() == "with_statement" && header().trim_start().starts_with('(')
        };
        tree.root().walk().filter(has_brackets).map(|node| node.line()).collect()
    };
    let new = lines(setting.new);
    let is_unsafe = new.len() > lines(setting.old).len() && !setting.target.has(10);
    let description = format!("brackets in a `with` need Python 3.10, and {}", setting.target);
    is_unsafe.then(|| Remark { line: new[0], description })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::toolchain::syntax::Sources;

    fn oldest(files: &[(&str, &str)]) -> i64 {
        let paths: Vec<String> = files.iter().map(|(path, _)| path.to_string()).collect();
        let read = |path: &str| files.iter().find(|file| file.0 == path).map(|file| file.1.to_owned());
        OldestPython::of(
            &Tree::of_file("app.py", "").unwrap(),
            &Repository::new(&Sources::new(&paths, &read)),
        )
        .minor
    }

    #[test]
    fn the_oldest_python_that_any_file_names_counts() {
        let declared = ("pyproject.toml", "requires-python = \">=3.12\"\n");
        for (other, minor) in [
            (("api.Dockerfile", "FROM python:3.9-slim\n"), 9),
            (("app.yaml", "runtime: python310\n"), 10),
            (("ci.yml", "python-version: ['3.12', '3.7']\n"), 7),
            (("ci.yml", "python:\n  - \"3.12\"\n  - \"3.7\"\n"), 7),
            (("mise.toml", "python = \"3.9.*\"\n"), 9),
            (("setup.py", "REQUIRES_PYTHON = '>=3.9.0'\n"), 9),
            (("tox.ini", "envlist = py{312,39}\n"), 9),
            (("cron.sh", "python2 job.py\n"), PYTHON_2),
            (("run.sh", "python3 job.py 2\n"), 12),
            (("run.sh", "command -v python3 2>/dev/null\n"), 12),
            (("setup.py", "needs = ['discord-py>=2.3', 'opencv_python == 3.4']\n"), 12),
            (("Pipfile", "markdown-it-py = \"^3.0\"\n"), 12),
            (("pixi.toml", "requires-python = \"^3.9\"\n"), 9),
            (("setup.cfg", "tomli; python_version < '3.11'\n"), 12),
            (("compat.py", "import sys\nPY2 = sys.version_info[0] == 2\n"), 12),
        ] {
            assert_eq!(oldest(&[declared, other]), minor, "{other:?}");
        }
    }

    #[test]
    fn only_a_declared_floor_raises_it() {
        assert_eq!(oldest(&[(".python-version", "3.12\n")]), OLDEST_IN_USE);
        assert_eq!(oldest(&[("web/pyproject.toml", "requires-python = '>=3.12'\n")]), OLDEST_IN_USE);
        assert_eq!(oldest(&[("pyproject.toml", "[tool.poetry.dependencies]\npython = '^3.12'\n")]), 12);
        assert_eq!(oldest(&[(".python-version", "3.7\n")]), 7);
    }

    #[test]
    fn with_no_floor_the_code_shows_whether_it_runs_on_python_2() {
        assert_eq!(oldest(&[("a.py", "a: int = 1\n")]), OLDEST_IN_USE);
        assert_eq!(oldest(&[("a.py", "a = 1\n")]), PYTHON_2);
        assert_eq!(oldest(&[("a.py", "import sys, typing\nsys.version_info.major == 2\n")]), PYTHON_2);
        assert_eq!(oldest(&[("a.py", "import sys, typing\nif sys.version_info < (3,): pass\n")]), PYTHON_2);
    }
}
