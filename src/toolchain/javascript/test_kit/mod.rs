//! New test files for Vitest, Jest, Mocha and `node:test`: where they go, and what their assertions should expect.
//!
//! New tests always get a file of their own, since the hooks and mocks of an old file reach every test in it.

mod disturbances;
mod first_test;
mod nodes;
mod outline;
mod placement;
mod pruning;
mod recording;
mod style;
mod surroundings;

use std::rc::Rc;

use anyhow::{Result, bail};

use super::JavaScript;
use super::runner::{Framework, Invocation, declared, is_runner_settings};
use crate::toolchain::test_kit::{
    Function, Raised, Recording, Runner, Style, TestKit, Variables, WrittenTest,
};
use crate::toolchain::{Linter, TestRun};
use crate::work::{OldTests, Placement};
use nodes::File;
use style::Habits;

pub struct Kit {
    pub javascript: Rc<JavaScript>,
    pub linters: Vec<Rc<dyn Linter>>,
}

/// What would run a test at some path.
struct Home {
    invocation: Invocation,
    /// No script or test of the project starts that runner yet.
    is_first: bool,
}

impl Kit {
    fn read_base(&self, path: &str) -> String {
        self.javascript.context.checkout.read_base(path).ok().flatten().unwrap_or_default()
    }

    /// `None` if no runner that greenkeep knows would find it.
    fn home(&self, path: &str) -> Result<Option<Home>> {
        let project = &self.javascript.project;
        let suites = self.javascript.base_suites()?;
        if suites.known.is_empty() && suites.opaque.is_empty() {
            let framework = declared(project.package_of(path), project.root()).unwrap_or(Framework::Node);
            return Ok(Some(Home { invocation: Invocation::plain(framework, Vec::new()), is_first: true }));
        }
        let suite = suites.known.into_iter().find(|suite| suite.may_hold(path));
        Ok(suite.map(|suite| Home { invocation: suite.invocation, is_first: false }))
    }

    fn habits(&self, placement: &Placement) -> Habits {
        let framework = self.home(&placement.path).ok().flatten().map(|home| home.invocation.framework);
        let files = self.javascript.context.checkout.files().ok();
        let module =
            files.and_then(|files| placement::resolve(&placement.path, &placement.import_name, files));
        let sample =
            placement.sample.as_ref().or(module).map(|path| self.read_base(path)).unwrap_or_default();
        Habits::of(framework.unwrap_or(Framework::Node), &sample)
    }

    /// Whether the runner gives each test file its own modules and globals.
    fn isolates(&self, path: &str) -> bool {
        let Ok(Some(Home { invocation, .. })) = self.home(path) else { return false };
        let Ok(files) = self.javascript.context.checkout.files() else { return false };
        let mut settings =
            files.iter().filter(|path| is_runner_settings(path)).map(|path| self.read_base(path));
        match invocation.framework {
            Framework::Jest => true,
            // greenkeep drops the flag that turns it off, and the owner's runs do not.
            Framework::Node => {
                let scripts = &self.javascript.project.package_of(path).manifest.scripts;
                !scripts.values().any(|script| script.contains("test-isolation"))
            }
            Framework::Mocha => false,
            Framework::Vitest => {
                !invocation.to_string().contains("isolate") && !settings.any(|text| text.contains("isolate"))
            }
        }
    }
}

impl TestKit for Kit {
    fn block_tags(&self) -> &'static [&'static str] {
        let files = self.javascript.own_files().unwrap_or_default();
        if files.iter().any(|path| path.ends_with("tsconfig.json")) {
            &["typescript", "tsx", "javascript", "jsx"]
        } else {
            &["javascript", "jsx", "typescript", "tsx"]
        }
    }

    fn guidance(&self, placement: &Placement) -> String {
        self.habits(placement).guidance(self.isolates(&placement.path)) + include_str!("guidance.md")
    }

    fn missing_dependency(&self, _: &Placement, _: &str) -> Vec<(u32, String)> {
        // The runner is always the project's own, or Node's.
        Vec::new()
    }

    fn place(&self, module: &str, _function: Option<&str>, suite: &TestRun) -> Result<Option<Placement>> {
        let Some(Home { invocation, is_first }) = self.home(module)? else { return Ok(None) };
        let files = self.javascript.context.checkout.files()?;
        let package_of = |path: &str| self.javascript.project.package_of(path).folder.as_str();
        let package = package_of(module);
        let tests = suite.passed().filter_map(|id| Some(id.split_once("::")?.0));
        let tests = tests.filter(|path| suite.test_files.contains(path) && package_of(path) == package);
        let sample = placement::sample(module, tests);
        let finds_tests_anywhere = matches!(invocation.framework, Framework::Vitest | Framework::Jest);
        let path = placement::path(module, package, sample, finds_tests_anywhere, files);
        let sample_text = sample.map(|path| self.read_base(path)).unwrap_or_default();
        let import_name =
            placement::import_name(module, &path, &sample_text, invocation.framework == Framework::Node);
        let manifest = format!("{}package.json", self.javascript.context.folder.root);
        let with_script =
            || first_test::with_test_script(&self.read_base(&manifest), &invocation.to_string());
        let manifest = is_first.then(with_script).flatten().map(|text| (manifest.clone(), text));
        Ok(Some(Placement {
            path,
            import_name,
            manifest,
            sample: sample.map(str::to_owned),
            ..Placement::default()
        }))
    }

    fn starter(&self, placement: &Placement, _: Style) -> String {
        self.habits(placement).starter(&placement.import_name)
    }

    fn functions(&self, source: &str) -> Vec<Function> {
        outline::functions(source)
    }

    fn pure_functions(&self, _module: &str, source: &str) -> Result<Vec<Function>> {
        Ok(outline::pure_functions(source))
    }

    fn related_files(&self, module: &str, source: &str, _: &Placement) -> Result<Vec<String>> {
        let files = self.javascript.context.checkout.files()?;
        let imports = File::parse(source).imports();
        let mut related: Vec<String> = imports
            .iter()
            .filter_map(|import| placement::resolve(module, import.module, files))
            .cloned()
            .collect();
        related.dedup();
        Ok(related)
    }

    fn tests(&self, text: &str) -> Vec<WrittenTest> {
        outline::tests(text)
    }

    fn name_in<'a>(&self, id: &'a str) -> &'a str {
        id.split_once("::").map_or("", |(_, name)| name)
    }

    fn without(&self, text: &str, names: &[&str]) -> String {
        pruning::without(text, names)
    }

    fn join(&self, path: &str, _old: &str, _new: &str) -> Result<String> {
        bail!("{path} exists already, and new tests get a file of their own")
    }

    fn disturbances(&self, _: &OldTests, _joined: &str) -> Vec<(u32, String)> {
        vec![(1, "the file holds old tests, and new tests get a file of their own".to_owned())]
    }

    fn disturbances_of_new_file(&self, placement: &Placement, file: &str) -> Vec<(u32, String)> {
        disturbances::of(file, self.isolates(&placement.path))
    }

    fn tidy(&self, path: &str, text: &str) -> Result<String> {
        let text = pruning::without(text, &[]);
        // A formatter refuses what does not parse, and the checks that follow will say why.
        Ok(self.linters.first().and_then(|linter| linter.format(path, &text).ok()).unwrap_or(text))
    }

    fn record(&self, text: &str, run: Runner) -> Result<Recording> {
        recording::record(&self.javascript, text, run)
    }

    fn observe_failures(&self, text: &str, run: Runner) -> Result<(TestRun, Vec<Raised>)> {
        recording::failures(&self.javascript, text, run)
    }

    fn other_surroundings(&self) -> Result<Vec<Variables>> {
        Ok(surroundings::others(&self.javascript))
    }

    fn what_varies(&self) -> &'static str {
        "time zone, clock and locale"
    }

    fn plain_start(&self) -> Variables {
        // Every run starts the runner as the project's script does.
        Variables::new()
    }
}
