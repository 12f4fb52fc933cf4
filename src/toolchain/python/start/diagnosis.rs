//! Finds the error that keeps a suite from passing, and the one step that would mend it.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use crate::base::text;
use crate::toolchain::folder::folders_above;
use crate::toolchain::python::TEST_NAMES;
use crate::toolchain::{Diagnosis, RunEnding, TestRun};
use crate::work::ownership;

/// The line that ends a traceback, with pytest's `E` or without.
static EXCEPTION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?:E\s+|INTERNALERROR> )?((?:\w+\.)*[A-Z]\w*[a-z]\w*: .*)"));
static NO_MODULE: LazyLock<Regex> = LazyLock::new(|| pattern(r"No module named '([\w.]+)'"));
static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
    let name = r"([A-Z][A-Z0-9]*_[A-Z0-9_]+|[A-Z]{4,})";
    let forms = [
        format!("KeyError: '{name}'"),
        format!(r"UndefinedValueError: {name}"),
        format!(r"\b{name}\b.* (?i:environment variable|env var|is not set|must be set)"),
        format!(r"(?i:environment variables?|env var)\W+{name}\b"),
        r"validation errors? for \w*(?:Settings|Config)\w* (\w+) [Ff]ield required".to_owned(),
    ];
    pattern(&forms.join("|"))
});
static FIXTURE: LazyLock<Regex> = LazyLock::new(|| pattern(r"fixture '(\w+)' not found"));

/// How code fails when a package, or Python itself, is no longer what it was written for.
#[rustfmt::skip]
const OF_OTHER_RELEASES: &[&str] = &[
    "ImportError", "ModuleNotFoundError", "AttributeError", "TypeError", "ValueError", "RuntimeError",
    "Deprecat", "Removed", "PydanticUserError", "PydanticImportError", "ArgumentError",
];
const TEMPLATE_WORDS: &[&str] = &["example", "sample", "template", "dist", "default"];

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("valid")
}

/// The distinct errors of a run, the commonest first.
pub fn errors(run: &TestRun) -> Vec<String> {
    let mut counts = BTreeMap::<&str, usize>::new();
    for message in run.tests.values().filter_map(|test| test.message.as_deref()) {
        *counts.entry(message).or_default() += 1;
    }
    let mut messages: Vec<&str> = counts.keys().copied().collect();
    messages.sort_by_key(|message| std::cmp::Reverse(counts[message]));
    let has_crashed = matches!(run.ending, RunEnding::Broken(_));
    let crash = last_exception(&run.log).filter(|_| has_crashed);
    crash.into_iter().chain(messages.into_iter().map(str::to_owned)).collect()
}

/// With the lines that follow it, where pydantic names the field.
fn last_exception(log: &str) -> Option<String> {
    let lines: Vec<&str> = log.lines().collect();
    let at = lines.iter().rposition(|line| EXCEPTION.is_match(line))?;
    let first = EXCEPTION.captures(lines[at])?[1].to_owned();
    let further = lines[at + 1..].iter().take(2).take_while(|line| !line.trim().is_empty());
    let further: String =
        further.map(|line| format!(" {}", line.strip_prefix("E ").unwrap_or(line))).collect();
    Some(text::one_line(&(first + &further), 300))
}

pub fn is_assertion(error: &str) -> bool {
    ["assert ", "AssertionError", "Failed: DID NOT"].iter().any(|start| error.starts_with(start))
}

pub fn suggests_other_releases(error: &str) -> bool {
    let class = error.split(':').next().unwrap_or_default();
    !is_assertion(error) && OF_OTHER_RELEASES.iter().any(|words| class.contains(words))
}

pub fn suggests_newer_python(error: &str) -> bool {
    error.starts_with("SyntaxError") || error.starts_with("ImportError") && error.contains("from 'typing'")
}

pub fn missing_module(error: &str) -> Option<&str> {
    Some(NO_MODULE.captures(error)?.get(1)?.as_str())
}

/// The one folder from which this dotted name would import the project's own code.
pub fn folder_with_module<'a>(module: &str, files: &[&'a str]) -> Option<&'a str> {
    let path = module.replace('.', "/");
    let as_file = format!("{path}.py");
    let as_package = format!("{path}/");
    let is_source =
        |file: &&str| file.ends_with(".py") && !ownership::is_peripheral(file) && !TEST_NAMES.matches(file);
    let holder = |file: &'a str| {
        folders_above(file).find(|folder| {
            let rest = &file[folder.len()..];
            !folder.is_empty() && (rest == as_file || rest.starts_with(&as_package))
        })
    };
    let mut folders: Vec<&str> = files.iter().copied().filter(is_source).filter_map(holder).collect();
    folders.sort_unstable();
    folders.dedup();
    // In a package, `yaml.py` is more likely a wrapper of the missing package than what was meant.
    let is_package = |folder: &str| files.contains(&format!("{folder}__init__.py").as_str());
    let is_root = |folder: &&str| !is_package(folder) || folder.matches('/').count() == 1;
    folders.first().copied().filter(|_| folders.len() == 1).filter(is_root)
}

/// What is known of the project, to word a hint for it. Paths are from its folder.
pub struct Facts<'a> {
    pub files: &'a [&'a str],
    /// The way to that folder from where `setup` runs: empty, or ending in a slash.
    pub from_setup: &'a str,
    /// Where a dependency would be added.
    pub manifest: &'a str,
    /// Some of what it declares could not be installed.
    pub is_incomplete: bool,
}

/// An error that has a remedy goes before a commoner one that has none.
pub fn diagnose(run: &TestRun, facts: &Facts) -> Option<Diagnosis> {
    let errors = errors(run);
    let mendable = errors.iter().find_map(|error| Some((error, hint(error, facts)?)));
    match mendable {
        Some((error, hint)) => Some(Diagnosis { error: error.clone(), hint: Some(hint) }),
        None => Some(Diagnosis { error: errors.into_iter().next()?, hint: None }),
    }
}

fn hint(error: &str, facts: &Facts) -> Option<String> {
    let manifest = facts.manifest;
    let says = |phrases: &[&str]| phrases.iter().any(|words| error.contains(words));
    if is_assertion(error) {
        return None;
    }
    if let Some(module) = missing_module(error) {
        return Some(hint_for_module(module, facts));
    }
    if let Some(found) = VARIABLE.captures(error) {
        let name = found.iter().skip(1).flatten().next()?.as_str().to_uppercase();
        return Some(format!(
            "put `{name}=` with a value that will do for tests in `.env.example`, or in an `env_file`"
        ));
    }
    if let Some(found) = FIXTURE.captures(error) {
        return Some(format!(
            "if a pytest plugin provides the fixture `{}`, add it to {manifest}",
            &found[1]
        ));
    }
    if says(&["async def functions are not natively supported"]) {
        return Some(format!("add the pytest plugin that runs the async tests to {manifest}"));
    }
    if suggests_newer_python(error) {
        return Some(
            "if the code needs another Python, name it in `.python-version` or with `python`".to_owned(),
        );
    }
    if says(&["no such table", "FileNotFoundError"]) {
        let mut named = facts.files.iter().filter_map(|file| Some((file, made_from(file)?)));
        return Some(match named.find(|(_, made)| error.contains(&format!("{made}'"))) {
            Some((template, made)) => copy_hint(template, &made, facts),
            None => "if a command makes it, set `setup` to that command in the config".to_owned(),
        });
    }
    if says(&["cannot import name"]) && says(&["site-packages"]) {
        return Some(format!("pin a release of that package which has this name in {manifest}"));
    }
    let lowercase = error.to_lowercase();
    if ["token", "api key", "api_key", "secret", "credentials"].iter().any(|words| lowercase.contains(words))
    {
        return Some("if a variable holds it, put a value that will do for tests in `.env.example`, or in an `env_file`".to_owned());
    }
    None
}

/// It names no package, since an import's name may belong to a stranger on the index.
fn hint_for_module(module: &str, facts: &Facts) -> String {
    let wanted = format!("/{}.py", module.replace('.', "/"));
    for template in facts.files {
        if let Some(made) = made_from(template).filter(|made| format!("/{made}").ends_with(&wanted)) {
            return copy_hint(template, &made, facts);
        }
    }
    let add = format!("add the package that provides `{module}` to {}", facts.manifest);
    if facts.is_incomplete {
        return format!("{add}, or if the notes say that it was left out, pin a release that installs");
    }
    add
}

fn copy_hint(template: &str, made: &str, facts: &Facts) -> String {
    let [template, made] = [template, made].map(|path| format!("{}{path}", facts.from_setup));
    let command = shlex::try_join(["cp", &template, &made]).unwrap_or_default();
    format!("set `setup = {command:?}` in the config")
}

/// `config.py` for `config.example.py`, `config_sample.py` or `config.py.dist`.
fn made_from(template: &str) -> Option<String> {
    let (folder, name) = template.split_at(template.rfind('/').map_or(0, |slash| slash + 1));
    let marks = TEMPLATE_WORDS.iter().flat_map(|word| ['.', '_', '-'].map(|joint| format!("{joint}{word}")));
    let without = |mark: String| {
        let (before, after) = name.split_once(&mark)?;
        (after.is_empty() || after.starts_with('.')).then(|| format!("{folder}{before}{after}"))
    };
    marks.into_iter().find_map(without)
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILES: &[&str] =
        &["bot/config.example.py", "keys.json.sample", "bot/main.py", "tests/stubs/yaml.py"];
    const FACTS: Facts = Facts { files: FILES, from_setup: "", manifest: "Pipfile", is_incomplete: false };

    #[test]
    fn each_common_error_has_the_line_that_mends_it() {
        for (error, wanted) in [
            (
                "ModuleNotFoundError: No module named 'yaml'",
                "add the package that provides `yaml` to Pipfile",
            ),
            (
                "ModuleNotFoundError: No module named 'config'",
                r#"set `setup = "cp bot/config.example.py bot/config.py"`"#,
            ),
            (
                "FileNotFoundError: [Errno 2] No such file: 'keys.json'",
                r#"set `setup = "cp keys.json.sample keys.json"`"#,
            ),
            ("sqlite3.OperationalError: no such table: pots", "if a command makes it, set `setup`"),
            ("KeyError: 'BOT_TOKEN'", "put `BOT_TOKEN=`"),
            ("ImproperlyConfigured: Set the SECRET_KEY environment variable", "put `SECRET_KEY=`"),
            ("ValueError: Missing environment variable: API_KEY", "put `API_KEY=`"),
            ("ValidationError: 2 validation errors for Settings db_url Field required", "put `DB_URL=`"),
            ("aiogram.ValidationError: Token is invalid!", "if a variable holds it"),
            ("fixture 'mocker' not found", "if a pytest plugin provides the fixture `mocker`"),
            ("ImportError: cannot import name 'a' from 'b' (/env/site-packages/b.py)", "pin a release"),
        ] {
            let hint = hint(error, &FACTS).unwrap_or_default();
            assert!(hint.starts_with(wanted), "{error}: {hint}");
        }
        for error in ["KeyError: 'tsv'", "assert 'No module named 'a'' in out", "ZeroDivisionError: by zero"]
        {
            assert_eq!(hint(error, &FACTS), None, "{error}");
        }
    }

    #[test]
    fn a_suite_that_cannot_start_shows_the_exception_that_ended_it() {
        let log = "ImportError while loading conftest '/tree/conftest.py'.\napp/config.py:9: in <module>\n    Settings()\n\
            E   pydantic_core.ValidationError: 1 validation error for Settings\nE   token\nE     Field required\n";
        let run =
            TestRun { ending: RunEnding::Broken(String::new()), log: log.to_owned(), ..TestRun::default() };
        let diagnosis = diagnose(&run, &FACTS).unwrap();
        assert_eq!(
            diagnosis.error,
            "pydantic_core.ValidationError: 1 validation error for Settings token Field required"
        );
        assert!(diagnosis.hint.unwrap().starts_with("put `TOKEN=`"));
    }

    #[test]
    fn only_one_folder_of_the_projects_own_source_can_be_the_import_path() {
        assert_eq!(folder_with_module("main", FILES), Some("bot/"));
        assert_eq!(folder_with_module("db.rows", &["a/src/db/rows.py"]), Some("a/src/"));
        assert_eq!(folder_with_module("yaml", FILES), None);
        assert_eq!(folder_with_module("main", &["a/main.py", "b/main.py"]), None);
        assert_eq!(folder_with_module("yaml", &["a/formats/__init__.py", "a/formats/yaml.py"]), None);
    }
}
