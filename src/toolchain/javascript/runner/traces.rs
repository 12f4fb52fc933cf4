//! A traced run: the work tree gets counters for its duration, and what they recorded becomes coverage.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;

use super::counters::{self, Counted};
use super::harness::Harness;
use super::test_files;
use crate::git::Checkout;
use crate::toolchain::coverage::Builder;
use crate::toolchain::{TestRun, TestStatus};
use crate::work::ownership;

/// A larger file is a bundle or data.
const MOST_BYTES: usize = 400 << 10;
/// Tests often read what is in these as text.
const DATA_FOLDERS: &[&str] = &["fixture", "fixtures", "node_modules", "testdata"];

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Record {
    /// A test, and the number of each file and counter that it reached.
    Ran(String, Vec<(usize, usize)>),
    /// The folders of packages.
    Loaded(Vec<PathBuf>),
}

struct File {
    path: String,
    source: String,
    counted: Counted,
}

/// The work tree with counters. A file that has none is not measured, so no change to it counts as run.
pub struct Traced<'a> {
    checkout: &'a Checkout,
    files: Vec<File>,
}

impl<'a> Traced<'a> {
    pub fn plan(checkout: &'a Checkout, paths: &BTreeSet<String>) -> Self {
        let mut files = Vec::new();
        // A new test file comes last, so that the others keep their numbers, and the runner's cache its worth.
        let (old, new): (Vec<_>, Vec<_>) =
            paths.iter().partition(|path| checkout.files().is_ok_and(|files| files.contains(*path)));
        for path in old.into_iter().chain(new).filter(|path| is_measured(path, paths)) {
            let Ok(Some(source)) = checkout.read(path) else { continue };
            let counted = (source.len() <= MOST_BYTES).then(|| counters::add(path, &source, files.len()));
            files.extend(counted.flatten().map(|counted| File { path: path.clone(), source, counted }));
        }
        Self { checkout, files }
    }

    pub fn during<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let changed = || self.files.iter().filter(|file| file.counted.text != file.source);
        let written = changed().try_for_each(|file| self.checkout.write(&file.path, &file.counted.text));
        let result = written.and_then(|()| work());
        for file in changed() {
            // What a test has rewritten stays so, and is seen as that.
            if self.checkout.read(&file.path).is_ok_and(|text| text.as_ref() == Some(&file.counted.text)) {
                self.checkout.write(&file.path, &file.source)?;
            }
        }
        result
    }

    /// What a skipped test ran is left out. A failed test's statements stay, since a bug's reproduction needs them.
    pub fn add_to(&self, run: &mut TestRun, harness: &Harness) {
        let mut builder = Builder::new();
        let mut ran = BTreeMap::<(usize, usize), Vec<u32>>::new();
        let mut folders = BTreeSet::new();
        for record in harness.records("trace.jsonl") {
            match record {
                Record::Ran(test, counters) => {
                    if run.tests.get(&test).map_or(test.is_empty(), |test| test.status != TestStatus::Skipped)
                    {
                        let test = builder.test(&test);
                        counters.into_iter().for_each(|counter| ran.entry(counter).or_default().push(test));
                    }
                }
                Record::Loaded(loaded) => folders.extend(loaded),
            }
        }
        for (number, file) in self.files.iter().enumerate() {
            let statements = file.counted.statements.iter().map(|statement| {
                (statement.lines.clone(), ran.get(&(number, statement.counter)).cloned().unwrap_or_default())
            });
            builder.add_statements(&file.path, statements);
        }
        run.coverage = Some(builder.finish());
        let own = folders.iter().filter(|folder| folder.starts_with(self.checkout.root()));
        run.loaded_from_packages = Some(own.filter_map(|folder| names_of(folder)).flatten().collect());
    }
}

fn is_measured(path: &str, all: &BTreeSet<String>) -> bool {
    let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
    // Deeper down, a name such as `app.config.ts` is the program's own code.
    let configures_a_tool = name.contains(".config.") && all.contains(&format!("{folder}package.json"));
    test_files::is_source(path)
        && !configures_a_tool
        && !test_files::is_runner_settings(path)
        && !ownership::has_foreign_name(path)
        && !path.split('/').any(|folder| DATA_FOLDERS.contains(&folder) || folder.starts_with('.'))
}

/// `name` and `name@version`, since a project may hold several versions of one package.
fn names_of(folder: &Path) -> Option<[String; 2]> {
    #[derive(Deserialize)]
    struct Manifest {
        name: String,
        version: String,
    }
    let file = Some(folder.join("package.json")).filter(|file| file.is_file())?;
    let text = fs_err::read_to_string(file).ok()?;
    let Manifest { name, version } = serde_json::from_str(crate::base::text::without_bom(&text)).ok()?;
    Some([format!("{name}@{version}"), name])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tools_settings_and_test_data_are_not_measured() {
        let all = BTreeSet::from(["web/package.json".to_owned()]);
        let measured = ["web/src/app.config.ts", "web/test/a.js"];
        let others = ["web/eslint.config.mjs", "web/.babelrc.js", "web/test/fixtures/a.js", "web/a.d.ts"];
        assert_eq!(measured.map(|path| is_measured(path, &all)), [true; 2]);
        assert_eq!(others.map(|path| is_measured(path, &all)), [false; 4]);
    }
}
