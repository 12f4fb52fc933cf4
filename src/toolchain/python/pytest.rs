//! Runs pytest with greenkeep's plugin, which records each test's outcome and the lines that it ran.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::json;

use super::start::collection::Collection;
use super::start::{diagnosis, django};
use super::tools::{BIN, must_install};
use super::{Python, results, traces};
use crate::base::process::Cmd;
use crate::base::text;
use crate::toolchain::{Access, Diagnosis, Installed, RunEnding, TestRequest, TestRun, Workaround};

/// Older interpreters get the last release that supports them.
const RUNNERS: [&str; 2] = ["pytest<=9.2.0", "coverage<=7.18.0"];

const PLUGIN: &[(&str, &str)] = &[
    ("greenkeep_bounds.py", include_str!("plugin/greenkeep_bounds.py")),
    ("greenkeep_forks.py", include_str!("plugin/greenkeep_forks.py")),
    ("greenkeep_leftovers.py", include_str!("plugin/greenkeep_leftovers.py")),
    ("greenkeep_observe.py", include_str!("plugin/greenkeep_observe.py")),
    ("greenkeep_pytest.py", include_str!("plugin/greenkeep_pytest.py")),
    ("greenkeep_surroundings.py", include_str!("plugin/greenkeep_surroundings.py")),
    ("greenkeep_swap.py", include_str!("plugin/greenkeep_swap.py")),
    ("greenkeep_trace.py", include_str!("plugin/greenkeep_trace.py")),
    ("greenkeep_variables.py", include_str!("plugin/greenkeep_variables.py")),
];

/// Words in pytest's settings, and the plugin without which pytest refuses or ignores them.
const IMPLIED_PLUGINS: &[(&[&str], &str)] = &[
    (&["--cov"], "pytest-cov"),
    (&["-n auto", "-nauto", "-n=", "-n logical", "\"-n\"", "--numprocesses", "--dist"], "pytest-xdist"),
    (&["--benchmark-"], "pytest-benchmark"),
    (&["--timeout"], "pytest-timeout"),
    (&["asyncio_mode"], "pytest-asyncio"),
];

/// These plugins would hide the coverage, shuffle the tests or spend minutes on timing.
const SUBDUED_PLUGINS: &[(&str, &str)] = &[
    ("pytest-cov", "--no-cov"),
    ("pytest-xdist", "-n0"),
    ("pytest-benchmark", "--benchmark-disable"),
    ("pytest-randomly", "--randomly-seed=0"),
];

/// Files that can hold pytest's settings, and the words that show that they do.
const SETTINGS_FILES: &[(&str, &str)] = &[
    ("pytest.ini", ""),
    (".pytest.ini", ""),
    ("pytest.toml", ""),
    (".pytest.toml", ""),
    ("pyproject.toml", "[tool.pytest"),
    ("tox.ini", "[pytest]"),
    ("setup.cfg", "[tool:pytest]"),
];

pub fn stamp() -> String {
    text::short_hash(RUNNERS.into_iter().chain(PLUGIN.iter().map(|(_, source)| *source)))
}

impl Python {
    /// Puts pytest, coverage and the plugin at the end of the path, behind the project and its own choices.
    pub(super) fn add_test_tools(&self) -> Result<()> {
        let installed = self.installed_in_venv()?;
        let django = self.django(&installed, &self.collection()?)?;
        let settings = self.pytest_settings()?.concat();
        let implied =
            IMPLIED_PLUGINS.iter().filter(|(words, _)| words.iter().any(|word| settings.contains(word)));
        let mut missing: Vec<&str> = implied
            .map(|(_, plugin)| *plugin)
            .filter(|plugin| !installed.packages.contains_key(*plugin))
            .collect();
        if django.is_some() && !installed.packages.contains_key("pytest-django") {
            missing.push(django::plugin(&installed));
        }
        if !missing.is_empty() {
            self.add_plugins(&missing, &installed)?;
        }

        let project = self.context.project_folder();
        let mut folders = Vec::new();
        if project.join("src").is_dir() && !self.project.is_package() {
            folders.push(project.join("src"));
        }
        folders.extend(
            django.filter(|django| !django.folder.is_empty()).map(|django| project.join(django.folder)),
        );
        for workaround in self.workarounds.borrow().iter() {
            if let Workaround::ImportPath { folder } = workaround {
                folders.push(self.context.checkout.root().join(folder));
            }
        }
        folders.push(self.runners()?);
        // Python runs a line of this file that starts with `import`.
        folders.retain(|folder| !folder.to_string_lossy().contains(char::is_control));
        let folders: String = folders.iter().map(|folder| format!("{}\n", folder.display())).collect();
        let file = self.site_packages()?.join("zzz_greenkeep.pth");
        let _ = fs_err::remove_file(&file);
        Ok(fs_err::write(file, folders + "import greenkeep_variables, greenkeep_trace\n")?)
    }

    /// In releases that suit what is installed, so that no pin of the project's moves.
    fn add_plugins(&self, plugins: &[&str], installed: &Installed) -> Result<()> {
        let pins: String =
            installed.packages.iter().map(|(name, version)| format!("{name}=={version}\n")).collect();
        must_install(&self.uv(["pip", "install", "--constraints=-"])?.stdin(pins).args(plugins))
    }

    fn runners(&self) -> Result<PathBuf> {
        let interpreter = self.interpreter()?;
        self.tools.once("pytest", &[&interpreter.stamp(), &stamp()], |folder| {
            let install = ["pip", "install", "--compile-bytecode", "--only-binary=:all:"];
            let install = self.tools.run_uv(install)?.args(RUNNERS).arg("--python").arg(&interpreter.path);
            must_install(&install.arg("--target").arg(folder))?;
            fs_err::write(folder.join("pytest.ini"), "")?;
            Ok(PLUGIN.iter().try_for_each(|(name, source)| fs_err::write(folder.join(name), source))?)
        })
    }

    /// The sections that configure pytest, in the project's folder or above it.
    pub(super) fn pytest_settings(&self) -> Result<Vec<String>> {
        let mut sections = Vec::new();
        for folder in crate::toolchain::folder::folders_above(&self.project.prefix) {
            for (name, heading) in SETTINGS_FILES {
                let text = self
                    .context
                    .checkout
                    .read_linked(&format!("{folder}{name}"))
                    .context("cannot read pytest's settings")?;
                let section = text.as_deref().and_then(|text| text.split_once(heading)).map(|(_, rest)| rest);
                sections.extend(section.map(|rest| {
                    rest.split("\n[").next().filter(|_| !heading.is_empty()).unwrap_or(rest).to_owned()
                }));
            }
        }
        Ok(sections)
    }

    pub(super) fn run_pytest(&self, request: &TestRequest) -> Result<TestRun> {
        let folder = tempfile::tempdir_in(self.context.scratch())?;
        let checkout = &self.context.checkout;
        let pytest = self.pytest(request, folder.path())?;
        let mut run = results::read(folder.path(), request, &pytest.run()?, checkout.files()?);
        if request.coverage && run.ending == RunEnding::Finished {
            run.coverage = Some(traces::read(folder.path(), checkout, &run.tests)?);
            run.loaded_from_packages = traces::loaded_from_packages(folder.path())?;
        }
        if !run.is_green() && request.only.is_none() {
            run.diagnosis = self.diagnose(&run)?;
        }
        Ok(run)
    }

    /// The command for one run, whose request and results lie in `folder`.
    pub(super) fn pytest(&self, request: &TestRequest, folder: &Path) -> Result<Cmd> {
        let installed =
            self.installed.borrow().as_ref().map(|(_, installed)| installed.clone()).unwrap_or_default();
        let collection = self.collection()?;
        let django_settings = self.django(&installed, &collection)?.and_then(|django| django.settings);
        let wishes = json!({"only": request.only, "left_out": request.left_out, "untraced": request.untraced, "as_manage_py": django_settings.is_some()});
        fs_err::write(folder.join("request.json"), wishes.to_string())?;
        let access = if request.isolated { Access::Isolated } else { Access::Test };
        let mut pytest = self
            .sandboxed(self.venv().join(BIN).join("python"), access)?
            .args(["-m", "pytest", "-p", "greenkeep_pytest"])
            .args(self.pytest_args(request, folder, &installed)?)
            .args(self.collection_args(&collection)?)
            .args(django_settings.iter().flat_map(|module| django::pytest_args(module)))
            .env("GREENKEEP_ROOT", self.context.checkout.root())
            .env("GREENKEEP_RUN", folder)
            .envs(request.coverage.then_some(("GREENKEEP_TRACE", folder)))
            .env("PYTHONHASHSEED", "0")
            .halve_caps(request.halve_caps)
            .envs(request.env.iter().cloned());
        if let Some(timeout) = request.timeout {
            pytest = pytest.timeout(timeout);
        }
        Ok(pytest)
    }

    fn diagnose(&self, run: &TestRun) -> Result<Option<Diagnosis>> {
        let facts = diagnosis::Facts {
            files: &self.own_files()?,
            from_setup: if self.context.is_discovered { &self.project.prefix } else { "" },
            manifest: self.project.manifest(),
            is_incomplete: self.install_failure.borrow().is_some()
                || self
                    .workarounds
                    .borrow()
                    .iter()
                    .any(|workaround| matches!(workaround, Workaround::Omit { .. })),
        };
        Ok(diagnosis::diagnose(run, &facts))
    }

    /// They follow the repository's `addopts`, which stay in force.
    fn pytest_args(
        &self,
        request: &TestRequest,
        folder: &Path,
        installed: &Installed,
    ) -> Result<Vec<String>> {
        let mut args = self.context.settings.pytest_args.clone();
        args.extend(["--color=no", "--continue-on-collection-errors"].map(str::to_owned));
        args.push(format!("--maxfail={}", u8::from(request.stop_at_first_failure)));
        let root = self.context.checkout.root();
        for nested in &self.context.folder.nested {
            args.push(format!("--ignore={}", root.join(nested).display()));
        }
        // A new cache each time, or `--last-failed` would choose the tests.
        args.push(format!("--override-ini=cache_dir={}", folder.join("cache").display()));
        let has = |plugin: &str| installed.packages.contains_key(plugin);
        args.extend(
            SUBDUED_PLUGINS.iter().filter(|(plugin, _)| has(plugin)).map(|(_, flag)| flag.to_string()),
        );
        let settings = self.pytest_settings()?;
        if settings.is_empty() && self.context.settings.pytest_args.is_empty() {
            // Or pytest would look for settings in the folders above the clone.
            let empty = self.runners()?.join("pytest.ini").display().to_string();
            args.extend(["-c", &empty, "--rootdir=.", "--confcutdir=."].map(str::to_owned));
        }
        Ok(args)
    }

    fn collection_args(&self, collection: &Collection) -> Result<Vec<String>> {
        let mut args: Vec<String> =
            collection.ignored.iter().map(|path| format!("--ignore={path}")).collect();
        if !collection.further_names.is_empty() && !self.pytest_settings()?.concat().contains("python_files")
        {
            let names: String = collection.further_names.iter().map(|name| format!(" {name}")).collect();
            args.push(format!("--override-ini=python_files=test_*.py *_test.py{names}"));
        }
        Ok(args)
    }
}
