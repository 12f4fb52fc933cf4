//! A project's files with pins, and what its manifests ask for, as the base commit has them.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::super::indexes::Indexes;
use super::super::pins::{self, Format};
use crate::base::text;
use crate::toolchain::packages::{Lock, Locked, Pins, Range, Skipped};
use crate::toolchain::python::Python;
use crate::work::ownership;

/// A file in one of these is an example or a test's input, and its pins may be meant as they are.
const LEFT_ALONE: &[&str] = &["test", "tests", "testing", "fixtures", "testdata", "demo", "templates"];

pub struct Declared {
    pub python: Rc<Python>,
    /// By path.
    pub files: BTreeMap<String, BaseFile>,
    pub skipped: Vec<Skipped>,
    /// Those that uv does not find by itself.
    pub other_indexes: Indexes,
}

pub struct BaseFile {
    pub format: Format,
    pub text: String,
    pub pins: Pins,
    /// From the repository's top.
    pub includes: Vec<String>,
}

impl Declared {
    pub fn read(python: &Rc<Python>) -> Result<Self> {
        let checkout = &python.context.checkout;
        let prefix = &python.project.prefix;
        let mut queue = Vec::new();
        for own in python.own_files()? {
            if let Some(format) = pins::format_of(own).filter(|&format| is_tended(python, own, format)) {
                queue.push((format!("{prefix}{own}"), format));
            }
        }
        let mut files = BTreeMap::new();
        let mut skipped: Vec<Skipped> = Vec::new();
        while let Some((path, mut format)) = queue.pop() {
            let is_known = files.contains_key(&path) || skipped.iter().any(|file| file.path == path);
            if is_known || !checkout.files()?.contains(&path) {
                continue;
            }
            let bytes = checkout.read_bytes(&path).map(Option::unwrap_or_default);
            let text = bytes.as_deref().map(text::decode).unwrap_or_default();
            if format == Format::MaybeRequirements {
                if !pins::is_list_of_pins(&text) {
                    continue;
                }
                format = Format::Requirements;
            }
            let (bytes, pins) = match bytes.and_then(|bytes| Ok((bytes, pins::parse(format, &text)?))) {
                Ok(read) => read,
                Err(error) => {
                    skipped.push(Skipped {
                        path,
                        cause: text::one_line(&format!("{error:#}"), 200),
                        pins: None,
                    });
                    continue;
                }
            };
            let includes: Vec<String> =
                pins.includes.iter().filter_map(|included| pins::beside(&path, included)).collect();
            let own_includes = includes.iter().filter(|included| python.context.folder.owns(included));
            queue.extend(own_includes.map(|included| (included.clone(), Format::Requirements)));
            if text::decode_strictly(&bytes).is_some() {
                files.insert(path, BaseFile { format, text, pins, includes });
            } else if !pins.exact.is_empty() {
                skipped.push(Skipped { path, cause: "it is not UTF-8".to_owned(), pins: Some(pins.exact) });
            }
        }
        Ok(Self { python: python.clone(), files, skipped, other_indexes: python.indexes_of_other_tools()? })
    }

    /// The path of a file in the project's own folder, if it is there.
    pub fn find(&self, name: &str) -> Option<String> {
        Some(format!("{}{name}", self.python.project.prefix)).filter(|path| self.files.contains_key(path))
    }

    /// These files, and all that they take in with `-r` or `-c`, at any remove.
    pub fn with_includes(&self, paths: impl IntoIterator<Item = String>) -> BTreeSet<&str> {
        let mut found = BTreeSet::new();
        let mut pending = Vec::from_iter(paths);
        while let Some(path) = pending.pop() {
            if let Some((path, file)) = self.files.get_key_value(&path)
                && found.insert(path.as_str())
            {
                pending.extend(file.includes.iter().cloned());
            }
        }
        found
    }

    /// Where a package comes from unless its file says otherwise.
    pub fn indexes(&self) -> Indexes {
        self.other_indexes.clone().or(&self.python.indexes_of_uv())
    }

    /// Whether a person writes it, and a tool makes a lock from it.
    pub fn is_manifest(&self, path: &str) -> bool {
        self.files.get(path).is_some_and(|file| match file.format {
            Format::Pyproject | Format::Pipfile | Format::SetupPy | Format::SetupCfg => true,
            Format::Requirements => path.ends_with(".in"),
            _ => false,
        })
    }

    pub fn has_tool_lock(&self) -> bool {
        let is_lock = |file: &BaseFile| matches!(file.format, Format::ToolLock(_));
        self.python.project.lock.is_some() || self.files.values().any(is_lock)
    }

    /// A lock of these packages, with what the project asks of them.
    pub fn lock_of(&self, packages: Vec<Locked>) -> Lock {
        let manifests = self.files.iter().filter(|(path, _)| self.is_manifest(path));
        let direct: BTreeSet<String> = manifests.flat_map(|(_, file)| file.pins.named.clone()).collect();
        let mut lock = Lock {
            direct,
            ranges: self.files.values().flat_map(|file| file.pins.ranges.clone()).collect(),
            runtimes: self.runtimes(),
            ..Lock::default()
        };
        for package in packages {
            lock.add(package);
        }
        lock
    }

    /// An application seldom declares a range. It then has to run on the Python that it names, or is tested with.
    fn runtimes(&self) -> Option<Range> {
        let project = &self.python.project;
        if let Some(range) = project.requires_python() {
            return Some(Range::Pep440(range));
        }
        let requested = project.python_requests.first().and_then(|request| request.strip_prefix("3."));
        let requested = requested.and_then(|minor| minor.split('.').next()?.parse().ok());
        let named = requested.into_iter().chain(self.minor_in_dockerfile()).min();
        let minor: u64 = named.or_else(|| Some(self.python.declared_interpreter().ok()?.minor()))?;
        format!(">=3.{minor}").parse().ok()
    }

    fn minor_in_dockerfile(&self) -> Option<u64> {
        static IMAGE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(?im)^FROM\s.*\bpython:3\.(\d+)").expect("valid"));
        let path = format!("{}Dockerfile", self.python.project.prefix);
        let dockerfile = self.python.context.checkout.read_lossy(&path).ok()??;
        IMAGE.captures_iter(&dockerfile).filter_map(|image| image[1].parse().ok()).min()
    }
}

/// `path` is from the project's folder.
fn is_tended(python: &Python, path: &str, format: Format) -> bool {
    let is_at_top = !path.contains('/');
    let is_left_alone = |folder: &str| folder.starts_with('.') || LEFT_ALONE.contains(&folder);
    let is_in_use = is_at_top || !ownership::is_peripheral(path) && !path.split('/').any(is_left_alone);
    match format {
        Format::ToolLock(_) => is_at_top,
        Format::Pipfile | Format::SetupPy | Format::SetupCfg | Format::MaybeRequirements => is_at_top,
        Format::Pyproject => is_at_top || is_in_use && python.project.get("tool.uv.workspace").is_some(),
        Format::Requirements => is_in_use || python.project.requirement_files.iter().any(|file| file == path),
        Format::Uv | Format::Conda | Format::Tox | Format::Commands | Format::Script => false,
    }
}
