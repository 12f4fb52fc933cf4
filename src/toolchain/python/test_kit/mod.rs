//! New pytest files: where they go, what is in them, and what their assertions should expect.

mod imports;
mod joining;
mod on_load;
mod outline;
mod placement;
mod purity;
mod recording;
mod runner;
mod surroundings;

use anyhow::Result;

use super::Python;
use crate::toolchain::folder::folders_above;
use crate::toolchain::test_kit::{
    Function, Raised, Recording, Runner, Style, TestKit, Variables, WrittenTest,
};
use crate::toolchain::{Linter, TestRun};
use crate::work::{OldTests, Placement};

const WITHOUT_PYTEST: &str = "- This project has no pytest, which overrules the above: do not import it or use its \
    fixtures. Write `unittest.TestCase` classes, but with plain `assert` and not `assertEqual`. Check an error with \
    `self.assertRaises`, and `round` a float to six places.\n";
const SET_THE_PATH: &str = "- Set `sys.path` as the test file below does, and copy its statements exactly.\n";
const KEEP_THE_PATH: &str = "- Do not touch `sys.path`.\n";

impl TestKit for Python {
    fn block_tags(&self) -> &'static [&'static str] {
        &["python"]
    }

    fn guidance(&self, placement: &Placement) -> String {
        let path = if placement.sets_import_path && placement.old_tests.is_none() {
            SET_THE_PATH
        } else {
            KEEP_THE_PATH
        };
        [include_str!("guidance.md"), path, if placement.lacks_runner { WITHOUT_PYTEST } else { "" }].concat()
    }

    fn missing_dependency(&self, placement: &Placement, text: &str) -> Vec<(u32, String)> {
        // A bare import goes with the last test that needs it.
        let needs_pytest = |line: &str| line.contains("pytest") && line != "import pytest";
        let lines = (1..).zip(text.lines()).filter(|(_, line)| placement.lacks_runner && needs_pytest(line));
        lines.map(|(number, _)| (number, "it needs pytest, which the project lacks".to_owned())).collect()
    }

    fn place(&self, module: &str, function: Option<&str>, suite: &TestRun) -> Result<Option<Placement>> {
        let layout = placement::Layout {
            files: self.context.checkout.files()?,
            prefix: &self.project.prefix,
            is_package: self.project.is_package(),
            pytest_settings: &self.pytest_settings()?.concat(),
            suite,
        };
        let Some(mut placement) = layout.place(module, function) else { return Ok(None) };
        let read = |path: &String| self.context.checkout.read(path).ok().flatten().unwrap_or_default();
        let sample = placement.sample.as_ref().map(read).unwrap_or_default();
        let is_pytest_known = || {
            let manifest = format!("{}pyproject.toml", self.project.prefix);
            !layout.pytest_settings.is_empty()
                || suite.test_files.files.iter().chain([&manifest]).any(|path| read(path).contains("pytest"))
        };
        placement.lacks_runner = sample.contains("TestCase") && !is_pytest_known();
        placement.sets_import_path = sample.contains("sys.path");
        // Old tests that need these could not run in one file with tests that must not get them.
        if self.context.variable_names().next().is_some() || self.context.settings.network {
            placement.home = None;
        }
        if suite.tests.is_empty() {
            match runner::for_a_first_test(self)? {
                runner::Runner::Declared => {}
                runner::Runner::Added(path, text) => placement.manifest = Some((path, text)),
                runner::Runner::Lacking => placement.lacks_runner = true,
            }
        }
        Ok(Some(placement))
    }

    fn starter(&self, Placement { import_name, .. }: &Placement, style: Style) -> String {
        let (head, signature) = match style {
            Style::Bare => ("", ":"),
            Style::Thorough => (
                "\"\"\"Tests.\"\"\"\n\nfrom __future__ import annotations\n\n",
                " -> None:\n    \"\"\"Load it.\"\"\"",
            ),
        };
        let test =
            format!("def test_loads(){signature}\n    assert importlib.import_module(\"{import_name}\")");
        format!("{head}import importlib\n\n\n{test}\n")
    }

    fn functions(&self, source: &str) -> Vec<Function> {
        outline::functions(source)
    }

    fn pure_functions(&self, module: &str, source: &str) -> Result<Vec<Function>> {
        let files = self.context.checkout.files()?;
        Ok(purity::pure_functions(source, |import| files.iter().any(|path| import.may_load(module, path))))
    }

    fn related_files(&self, module: &str, source: &str, placement: &Placement) -> Result<Vec<String>> {
        let files = self.context.checkout.files()?;
        let fixtures = folders_above(&placement.path).map(|folder| format!("{folder}conftest.py"));
        let mut related: Vec<String> = fixtures.filter(|path| files.contains(path)).collect();
        let imports = imports::all(source);
        let own = files.iter().filter(|path| *path != module && self.context.folder.owns(path));
        related
            .extend(own.filter(|path| imports.iter().any(|import| import.may_load(module, path))).cloned());
        Ok(related)
    }

    fn tests(&self, text: &str) -> Vec<WrittenTest> {
        outline::tests(text)
    }

    fn name_in<'a>(&self, id: &'a str) -> &'a str {
        let name = id.split_once("::").map_or("", |(_, name)| name);
        name.split('[').next().unwrap_or(name)
    }

    fn without(&self, text: &str, names: &[&str]) -> String {
        outline::without(text, names)
    }

    fn join(&self, path: &str, old: &str, new: &str) -> Result<String> {
        let joined = joining::join(old, new);
        // This sorts the new imports in among the old, and must find nothing else to do.
        if self.ruff.fix_new_file(path, old)? == old {
            self.ruff.fix_new_file(path, &joined)
        } else {
            Ok(joined)
        }
    }

    fn disturbances(&self, old: &OldTests, joined: &str) -> Vec<(u32, String)> {
        let checkout = &self.context.checkout;
        let Ok(files) = checkout.files() else {
            return vec![(1, "the repository's fixtures cannot be listed".to_owned())];
        };
        let modules = files.iter().filter(|path| path.ends_with(".py"));
        let sources = modules.filter_map(|path| checkout.read_lossy(path).ok().flatten());
        let defined =
            sources.filter(|source| source.contains("fixture")).flat_map(|source| on_load::fixtures(&source));
        let used = old.fixtures.iter().map(String::as_str).collect();
        joining::disturbances(&old.text, joined, &used, &defined.collect())
    }

    fn disturbances_of_new_file(&self, placement: &Placement, file: &str) -> Vec<(u32, String)> {
        // A project without a sample has no test to disturb.
        let Some(sample) = &placement.sample else { return Vec::new() };
        let sample = self.context.checkout.read_base(sample).ok().flatten().unwrap_or_default();
        on_load::actions(file, &sample)
    }

    fn tidy(&self, path: &str, text: &str) -> Result<String> {
        // ruff cannot format what does not parse, and the lint that follows will say why.
        let fixed = self.ruff.fix_new_file(path, text)?;
        Ok(self.ruff.format(path, &fixed).unwrap_or(fixed))
    }

    fn record(&self, text: &str, run: Runner) -> Result<Recording> {
        recording::record(&self.context, text, run)
    }

    fn observe_failures(&self, text: &str, run: Runner) -> Result<(TestRun, Vec<Raised>)> {
        recording::failures(&self.context, text, run)
    }

    fn other_surroundings(&self) -> Result<Vec<Variables>> {
        surroundings::others(self)
    }

    fn what_varies(&self) -> &'static str {
        "hash seed, time zone, clock and folder"
    }

    fn plain_start(&self) -> Variables {
        surroundings::plain_start(self)
    }
}
