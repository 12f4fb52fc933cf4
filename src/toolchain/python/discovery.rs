//! Finds the folders below the top that are Python projects of their own.
//!
//! A manifest is not enough. Where the tests or the install of the project around a folder serve that folder,
//! splitting it off would lose them, so it stays part of that project.

use std::collections::BTreeSet;

use globset::GlobBuilder;
use toml::{Table, Value};

use super::TEST_NAMES;
use super::project::lookup;
use crate::toolchain::discovery::{Candidates, NoProject, has_placeholder, is_set_apart};
use crate::toolchain::folder::folders_above;
use crate::work::ownership;

/// A folder with one of these words in its name holds tests and their helpers.
const WORDS_FOR_TESTS: &[&str] = &["test", "tests", "e2e"];

/// How much a folder's files say about it, from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Manifest {
    None,
    /// Only what to install.
    Requirements,
    Project,
}

pub struct Tree<'a> {
    files: &'a BTreeSet<String>,
    /// A committed file's text. Empty if it cannot be read.
    read: &'a dyn Fn(&str) -> String,
    /// The owner's Python files.
    code: Vec<&'a str>,
}

impl<'a> Tree<'a> {
    pub fn new(files: &'a BTreeSet<String>, read: &'a dyn Fn(&str) -> String) -> Self {
        let is_code = |path: &&str| path.ends_with(".py") && !ownership::has_foreign_name(path);
        Self { files, read, code: files.iter().map(String::as_str).filter(is_code).collect() }
    }

    /// A top folder of another stack installs and tests no Python.
    pub fn subfolders(&self, is_top_python: bool) -> Candidates {
        let mut others = Vec::new();
        let mut candidates = Vec::new();
        let with_code: BTreeSet<&str> = self.code.iter().flat_map(|path| folders_above(path)).collect();
        for folder in with_code {
            if folder.is_empty() || self.manifest(folder) == Manifest::None {
                continue;
            }
            // Nobody takes `docs/` or `tests/` for a project because it lists what it needs.
            let is_by_its_name = folder.rsplit('/').nth(1).is_some_and(is_set_apart);
            if is_by_its_name && self.manifest(folder) == Manifest::Requirements {
                continue;
            }
            match self.ruled_out(folder) {
                Some(why) => others.push((folder.to_owned(), why)),
                None => candidates.push(folder),
            }
        }
        let mut projects: Vec<&str> = Vec::new();
        // A folder sorts before those in it, so the project around each is known by then.
        for &folder in &candidates {
            let around = projects.iter().copied().rfind(|outer| folder.starts_with(outer)).unwrap_or("");
            let why_not = if folders_above(folder).skip(1).any(|outer| self.is_member(folder, outer)) {
                Some(NoProject::Member)
            } else if is_top_python || !around.is_empty() {
                self.served_by(folder, around, &candidates)
            } else {
                None
            };
            match why_not {
                Some(why) => others.push((folder.to_owned(), why)),
                None => projects.push(folder),
            }
        }
        let mut found = Candidates { projects: projects.into_iter().map(str::to_owned).collect(), others };
        found.keep_within_limit(|folder| self.code_in(folder, &[]).any(is_test));
        found
    }

    pub fn top_declares_project(&self) -> bool {
        self.manifest("") == Manifest::Project
    }

    /// Whether the top folder has Python, or declares a project, apart from these projects below it.
    pub fn has_top_project(&self, subprojects: &[String]) -> bool {
        let subprojects: Vec<&str> = subprojects.iter().map(String::as_str).collect();
        self.top_declares_project() || self.code_in("", &subprojects).next().is_some()
    }

    fn ruled_out(&self, folder: &str) -> Option<NoProject> {
        let is_unfilled = self.pyproject(folder).is_none()
            && self.text(folder, "pyproject.toml").is_some_and(|text| has_placeholder(&text));
        if is_set_apart(folder) {
            Some(NoProject::ByItsPlace)
        } else {
            (folder.contains("{{") || is_unfilled).then_some(NoProject::Template)
        }
    }

    fn served_by(&self, folder: &str, around: &str, candidates: &[&str]) -> Option<NoProject> {
        let outer_manifest = self.manifest(around);
        let has_only_requirements = self.manifest(folder) == Manifest::Requirements;
        let outer_code: Vec<&str> = self.code_in(around, candidates).collect();
        if outer_code.is_empty() {
            // The outer manifest can only be about this code, and the requirements are an export of it.
            let is_export = outer_manifest == Manifest::Project && has_only_requirements;
            return is_export.then_some(NoProject::AllTheCode);
        }
        if has_only_requirements && has_only_tests(folder, &self.code) {
            return Some(NoProject::OnlyTests);
        }
        if has_only_requirements && outer_manifest != Manifest::None && self.has(folder, "__init__.py") {
            return Some(NoProject::ImportPackage);
        }
        let has_tests = self.code_in(folder, &[]).any(is_test);
        let may_be_covered = outer_manifest != Manifest::None || outer_code.into_iter().any(is_test);
        (!has_tests && may_be_covered).then_some(NoProject::NoTests)
    }

    /// A uv workspace has one lock and one environment, so it is one project with all its members.
    fn is_member(&self, folder: &str, outer: &str) -> bool {
        let Some(pyproject) = self.pyproject(outer) else { return false };
        let path = folder[outer.len()..].trim_end_matches('/');
        let is_listed = |key: &str| {
            let patterns = lookup(&pyproject, key).and_then(Value::as_array).into_iter().flatten();
            patterns.filter_map(Value::as_str).any(|pattern| {
                let pattern = pattern.trim_start_matches("./").trim_end_matches('/');
                let glob = GlobBuilder::new(pattern).literal_separator(true).build();
                glob.is_ok_and(|glob| glob.compile_matcher().is_match(path))
            })
        };
        is_listed("tool.uv.workspace.members") && !is_listed("tool.uv.workspace.exclude")
    }

    /// A `pyproject.toml` or a `setup.cfg` that only holds tools' settings counts for nothing.
    /// One that does not parse is taken for a project's, so that the owner hears of it.
    fn manifest(&self, folder: &str) -> Manifest {
        let tables = ["project", "build-system", "tool.poetry", "tool.uv.workspace"];
        let declares = |pyproject: Table| tables.iter().any(|table| lookup(&pyproject, table).is_some());
        let says = |name: &str, words: &str| self.text(folder, name).is_some_and(|text| text.contains(words));
        if self.has(folder, "pyproject.toml") && self.pyproject(folder).is_none_or(declares)
            // An application may have a module of that name.
            || says("setup.py", "setuptools")
            || says("setup.py", "distutils")
            || says("setup.cfg", "[metadata]")
        {
            Manifest::Project
        } else if ["requirements.txt", "requirements/base.txt", "Pipfile"]
            .iter()
            .any(|name| self.has(folder, name))
        {
            Manifest::Requirements
        } else {
            Manifest::None
        }
    }

    /// The Python files in a folder, without those in any of `others` that lies below it.
    fn code_in(&self, folder: &str, others: &[&str]) -> impl Iterator<Item = &'a str> {
        let is_below = move |path: &str, other: &str| other.len() > folder.len() && path.starts_with(other);
        let inside = self.code.iter().copied().filter(move |path| path.starts_with(folder));
        inside.filter(move |path| !others.iter().any(|other| is_below(path, other)))
    }

    fn pyproject(&self, folder: &str) -> Option<Table> {
        toml::from_str(&self.text(folder, "pyproject.toml")?).ok()
    }

    fn text(&self, folder: &str, name: &str) -> Option<String> {
        self.has(folder, name).then(|| (self.read)(&format!("{folder}{name}")))
    }

    fn has(&self, folder: &str, name: &str) -> bool {
        self.files.contains(&format!("{folder}{name}"))
    }
}

/// Whether a file's name shows that it belongs to Python, in a folder that another language shares.
pub fn is_its_file(path: &str) -> bool {
    path.ends_with(".py") || path.ends_with(".pyi") || super::may_hold_pins(path)
}

/// Whether the Python among these files that lies in a folder is tests and their helpers, and nothing else.
pub fn has_only_tests(folder: &str, files: &[&str]) -> bool {
    let code: Vec<&str> =
        files.iter().copied().filter(|path| path.starts_with(folder) && path.ends_with(".py")).collect();
    let name = folder.rsplit('/').nth(1).unwrap_or_default().to_lowercase();
    let is_named_so = name.split(['-', '_']).any(|word| WORDS_FOR_TESTS.contains(&word));
    let is_for_tests =
        |path: &&str| is_test(path) || TEST_NAMES.matches(path) || path.ends_with("/__init__.py");
    code.iter().any(|path| is_test(path)) && (is_named_so || code.iter().all(is_for_tests))
}

fn is_test(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    name != "conftest.py" && TEST_NAMES.matches(path) || name == "tests.py"
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_tree<T>(files: &str, ask: impl Fn(&Tree, Candidates) -> T) -> T {
        let files: BTreeSet<String> = files.split_whitespace().map(str::to_owned).collect();
        let read = |path: &str| {
            let text = match path {
                "mono/pyproject.toml" => {
                    "[tool.uv.workspace]\nmembers = ['./libs/*']\nexclude = ['libs/old']"
                }
                "styled/pyproject.toml" => "[tool.ruff]",
                "broken/pyproject.toml" => "[project",
                "scaffold/pyproject.toml" => "[project]\nname = {{ name }}",
                "built/setup.py" => "from setuptools import setup",
                _ => "[project]",
            };
            text.to_owned()
        };
        let tree = Tree::new(&files, &read);
        ask(&tree, tree.subfolders(!files.contains("package.json")))
    }

    /// The projects among these files, with `.` for the top.
    fn projects(files: &str) -> String {
        with_tree(files, |tree, found| {
            let top = tree.has_top_project(&found.projects).then(|| ".".to_owned());
            top.into_iter().chain(found.projects).collect::<Vec<_>>().join(" ")
        })
    }

    /// Why the one folder with a manifest among these files is no project.
    fn why_not(files: &str) -> NoProject {
        assert_eq!(projects(files), ".");
        with_tree(files, |_, found| {
            assert_eq!(found.others.len(), 1, "{files}");
            found.others[0].1
        })
    }

    #[test]
    fn a_folder_with_a_manifest_and_code_is_a_project() {
        assert_eq!(projects("package.json backend/requirements.txt backend/app.py"), "backend/");
        assert_eq!(projects("a/pyproject.toml a/a.py b/Pipfile b/b.py built/setup.py"), "a/ b/ built/");
        assert_eq!(projects("package.json requirements.txt a.py api/Pipfile api/app.py"), ". api/");
        assert_eq!(projects("deploy.py api/requirements.txt api/app.py"), ". api/");
        assert_eq!(projects("pyproject.toml a.py bot/Pipfile bot/bot.py bot/test_bot.py"), ". bot/");
        assert_eq!(projects("a/pyproject.toml a/a.py a/b/pyproject.toml a/b/test_b.py"), "a/ a/b/");
    }

    #[test]
    fn pins_alone_a_tools_settings_and_a_module_named_setup_make_no_project() {
        assert_eq!(
            projects("a.py ci/requirements.txt styled/pyproject.toml styled/test_a.py app/setup.py"),
            "."
        );
    }

    #[test]
    fn examples_fixtures_templates_and_vendored_code_are_no_projects() {
        for folder in ["examples/shop", "tests/fixtures/a", "docs", "a/Demo", "{{name}}", "vendor/six", ".ci"]
        {
            assert_eq!(
                projects(&format!("a.py {folder}/pyproject.toml {folder}/test_a.py")),
                ".",
                "{folder}"
            );
        }
    }

    #[test]
    fn a_folder_that_the_project_around_it_installs_or_tests_stays_part_of_that() {
        use NoProject::*;
        assert_eq!(why_not("tests/test_app.py app/requirements.txt app/main.py"), NoTests);
        assert_eq!(why_not("pyproject.toml a.py lib/pyproject.toml lib/b.py"), NoTests);
        assert_eq!(why_not("pyproject.toml app/requirements.txt app/main.py app/test_main.py"), AllTheCode);
        assert_eq!(why_not("Pipfile a.py app/Pipfile app/__init__.py app/b.py app/test_b.py"), ImportPackage);
        assert_eq!(why_not("a.py demo/b/Pipfile demo/b/b.py docs/requirements.txt docs/conf.py"), ByItsPlace);
    }

    #[test]
    fn a_folder_with_only_tests_stays_with_the_code_around_it() {
        for tests in [
            "qa/requirements.txt qa/test_a.py qa/conftest.py qa/__init__.py",
            "e2e/requirements.txt e2e/test_a.py e2e/pages.py",
            "api_tests/Pipfile api_tests/test_a.py api_tests/client.py",
        ] {
            assert_eq!(why_not(&format!("a.py {tests}")), NoProject::OnlyTests);
        }
        assert_eq!(projects("a/Pipfile a/a.py a/qa/requirements.txt a/qa/test_a.py"), "a/");
        // With no code around them, they run only as a project, and then they guard the others.
        assert_eq!(projects("a/Pipfile a/a.py qa/requirements.txt qa/test_a.py"), "a/ qa/");
    }

    #[test]
    fn a_manifest_that_does_not_parse_is_a_projects_unless_it_is_a_template() {
        assert_eq!(projects("a.py broken/pyproject.toml broken/b.py"), ". broken/");
        assert_eq!(why_not("a.py scaffold/pyproject.toml scaffold/b.py"), NoProject::Template);
    }

    #[test]
    fn a_workspace_is_one_project_with_its_members() {
        let package = |folder| format!("mono/{folder}/pyproject.toml mono/{folder}/test_a.py ");
        let packages: String = ["libs/a", "libs/b", "libs/old", "tool"].map(package).concat();
        assert_eq!(projects(&format!("mono/pyproject.toml {packages}")), "mono/ mono/libs/old/ mono/tool/");
        let others = with_tree(&format!("mono/pyproject.toml {packages}"), |_, found| found.others);
        assert_eq!(others, ["mono/libs/a/", "mono/libs/b/"].map(|folder| (folder.into(), NoProject::Member)));
    }

    #[test]
    fn of_too_many_projects_those_with_tests_go_first() {
        let scripts: String = (10..40).map(|day| format!("{day}/requirements.txt {day}/a.py ")).collect();
        let found = projects(&format!("{scripts} z/requirements.txt z/test_z.py"));
        assert!(found.starts_with(". 10/") && found.ends_with("20/ z/"), "{found}");
        let others = with_tree(&scripts, |_, found| found.others);
        assert_eq!((others.len(), &others[0]), (18, &("22/".to_owned(), NoProject::TooMany)));
    }
}
