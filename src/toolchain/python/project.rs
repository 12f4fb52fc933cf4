//! What a Python project declares about itself, however it is packaged.

use std::rc::Rc;

use anyhow::Result;
use pep440_rs::{Version, VersionSpecifiers};
use toml::{Table, Value};

use super::discovery::has_only_tests;
use super::interpreter::{ANY_SUPPORTED, OLDEST_MINOR};
use super::{TEST_NAMES, poetry};
use crate::base::failure::problem;
use crate::toolchain::discovery::is_set_apart;
use crate::toolchain::folder::folders_above;
use crate::toolchain::{ProjectContext, has_test_command};
use crate::work::ownership;

const MANIFESTS: &[&str] = &["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile"];
const OTHER_STACKS: &[&str] = &["package.json", "Cargo.toml", "go.mod", "pom.xml", "Gemfile"];

pub struct Project {
    /// Its folder in the repository: empty, or ending in a slash.
    pub prefix: String,
    /// Empty if it has no `pyproject.toml`.
    pub pyproject: Table,
    /// The path of its `uv.lock`, or of its workspace's.
    pub lock: Option<String>,
    pub has_setup_py: bool,
    pub has_pipfile: bool,
    /// From its own folder.
    pub requirement_files: Vec<String>,
    /// What to ask uv for, best first. Never empty.
    pub python_requests: Vec<String>,
}

impl Project {
    pub fn read(context: &Rc<ProjectContext>) -> Result<Option<Self>> {
        let checkout = &context.checkout;
        let prefix = context.settings.root_prefix();
        let files: Vec<&str> =
            checkout.files()?.iter().filter_map(|path| path.strip_prefix(&prefix)).collect();
        let has = |names: &[&str]| names.iter().any(|name| files.contains(name));
        if !has(MANIFESTS) && (has(OTHER_STACKS) || !files.iter().any(|path| path.ends_with(".py"))) {
            return Ok(None);
        }
        let own_files: Vec<&str> =
            checkout.files()?.iter().filter_map(|path| context.folder.own_path(path)).collect();
        let is_for_a_folder_of_tests = |file: &str| {
            let folder = file.strip_suffix("requirements.txt").filter(|folder| folder.ends_with('/'));
            folder.is_some_and(|folder| !is_set_apart(folder) && has_only_tests(folder, &own_files))
        };
        let mut project = Self {
            pyproject: read_toml(context, &format!("{prefix}pyproject.toml"))?,
            lock: None,
            has_setup_py: has(&["setup.py"]),
            has_pipfile: has(&["Pipfile"]),
            requirement_files: own_files
                .iter()
                .filter(|file| is_requirement_file(file) || is_for_a_folder_of_tests(file))
                .map(|file| file.to_string())
                .collect(),
            python_requests: Vec::new(),
            prefix,
        };
        project.lock = project.find_lock(context)?;
        if has(OTHER_STACKS) && project.only_serves_another_stack(context, &own_files) {
            return Ok(None);
        }
        project.python_requests = project.python_requests(context)?;
        Ok(Some(project))
    }

    /// As a `requirements.txt` for a few scripts does, beside a `package.json` with tests.
    fn only_serves_another_stack(&self, context: &Rc<ProjectContext>, files: &[&str]) -> bool {
        let is_code = |path: &&str| path.ends_with(".py") && !ownership::has_foreign_name(path);
        let code: Vec<&str> = files.iter().copied().filter(is_code).collect();
        let is_test = |path: &&str| {
            TEST_NAMES.matches(path) || matches!(path.rsplit('/').next(), Some("test.py" | "tests.py"))
        };
        let is_project = self.is_package()
            || self.lock.is_some()
            || self.get("project").is_some()
            || code.iter().any(is_test);
        code.is_empty() || !is_project && has_test_command(context)
    }

    /// The value at a dotted path in `pyproject.toml`.
    pub fn get(&self, path: &str) -> Option<&Value> {
        lookup(&self.pyproject, path)
    }

    /// The keys of the table at a dotted path.
    pub fn keys(&self, path: &str) -> Vec<&str> {
        self.get(path)
            .and_then(Value::as_table)
            .into_iter()
            .flat_map(Table::keys)
            .map(String::as_str)
            .collect()
    }

    /// Whether it is built and installed, rather than run from its folder.
    pub fn is_package(&self) -> bool {
        let said =
            self.get("tool.uv.package").or(self.get("tool.poetry.package-mode")).and_then(Value::as_bool);
        said.unwrap_or(self.has_setup_py || self.get("build-system").or(self.get("tool.poetry")).is_some())
    }

    pub fn requires_python(&self) -> Option<VersionSpecifiers> {
        let of_poetry = || Some(poetry::specifiers(self.get("tool.poetry.dependencies.python")?.as_str()?));
        let declared = self.get("project.requires-python").and_then(Value::as_str).map(str::to_owned);
        declared.or_else(of_poetry)?.parse().ok().filter(|range: &VersionSpecifiers| !range.is_empty())
    }

    /// The lowest `3.x` that it supports.
    pub fn oldest_minor(&self) -> Option<u64> {
        self.requires_python()?;
        (7..30).find(|&minor| self.allows_minor(minor))
    }

    pub fn allows_minor(&self, minor: u64) -> bool {
        let range = self.requires_python();
        range
            .is_none_or(|range| [0, 99].iter().any(|&patch| range.contains(&Version::new([3, minor, patch]))))
    }

    fn find_lock(&self, context: &ProjectContext) -> Result<Option<String>> {
        // Discovery leaves a workspace's members to the workspace, so a lock further up is another project's.
        let depth = if context.is_discovered { 1 } else { usize::MAX };
        for folder in folders_above(&self.prefix).take(depth) {
            let lock = format!("{folder}uv.lock");
            if !context.checkout.files()?.contains(&lock) {
                continue;
            }
            let owner = read_toml(context, &format!("{folder}pyproject.toml"))?;
            let is_own = folder == self.prefix || self.pyproject.is_empty();
            return Ok((is_own || lookup(&owner, "tool.uv.workspace").is_some()).then_some(lock));
        }
        Ok(None)
    }

    fn python_requests(&self, context: &ProjectContext) -> Result<Vec<String>> {
        if let Some(chosen) = &context.settings.python {
            return Ok(vec![chosen.clone()]);
        }
        let read = |name: &str| context.checkout.read(&format!("{}{name}", self.prefix)).unwrap_or_default();
        let of_pipfile = || {
            let pipfile: Table = read("Pipfile")?.parse().ok()?;
            Some(lookup(&pipfile, "requires.python_version")?.as_str()?.to_owned())
        };
        let of_heroku = || Some(read("runtime.txt")?.replace("python-", ""));
        let pinned = read(".python-version").or_else(of_pipfile).or_else(of_heroku);
        // Only a version: uv would also take a path, and run it outside the sandbox.
        let pinned =
            pinned.and_then(|text| text.split_whitespace().find_map(|word| word.parse::<Version>().ok()));
        let minor = match pinned.as_ref().map(Version::release) {
            Some(&[3, minor, ..]) => Some(format!("3.{}", minor.max(OLDEST_MINOR))),
            _ => None,
        };
        let range = self
            .requires_python()
            .map_or(ANY_SUPPORTED.to_owned(), |range| format!("{range}, {ANY_SUPPORTED}"));
        Ok(minor.into_iter().chain([range]).collect())
    }
}

/// Empty if there is no such file.
pub fn read_toml(context: &ProjectContext, path: &str) -> Result<Table> {
    let text = context.checkout.read(path)?.unwrap_or_default();
    toml::from_str(&text)
        .map_err(|error| problem(format!("{path}: {error}"), "correct the file and commit it"))
}

pub fn lookup<'a>(table: &'a Table, path: &str) -> Option<&'a Value> {
    let mut keys = path.split('.');
    let first = table.get(keys.next()?)?;
    keys.try_fold(first, Value::get)
}

fn is_requirement_file(path: &str) -> bool {
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    let name = name.to_lowercase();
    name.ends_with(".txt")
        && (folder == "requirements"
            || (["", "test", "tests"].contains(&folder)
                && (name.contains("requirement") || name == "reqs.txt")))
}
