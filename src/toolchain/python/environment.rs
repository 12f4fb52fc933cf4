//! The clone's virtual environment. Every uv command here may build, so each runs in the sandbox.

use std::ffi::OsStr;
use std::path::PathBuf;

use anyhow::{Context, Result};
use pep440_rs::Version;

use super::install_inputs::InstallInputs;
use super::project::Project;
use super::start::example_variables;
use super::tools::{BIN, must_install, reach_index};
use super::{Python, package_cache};
use crate::base::process::Cmd;
use crate::base::text;
use crate::toolchain::{Access, InstallScope, Installed, Workaround, setup};

/// They say where uv works and what it may write, which greenkeep decides.
#[rustfmt::skip]
const OVERRULED: &[&str] = &[
    "UV_PYTHON", "UV_SYSTEM_PYTHON", "UV_PROJECT", "UV_WORKING_DIR", "UV_CONFIG_FILE", "UV_ENV_FILE", "UV_FROZEN",
    "UV_LOCKED", "UV_NO_SYNC", "UV_NO_EDITABLE", "UV_MANAGED_PYTHON", "UV_PYTHON_INSTALL_DIR", "UV_LINK_MODE",
];

impl Python {
    pub(super) fn venv(&self) -> PathBuf {
        self.context.scratch().join("env")
    }

    /// A program that runs the repository's code, with the environment first on its PATH.
    pub(super) fn sandboxed(&self, program: impl AsRef<OsStr>, access: Access) -> Result<Cmd> {
        let command = self.in_environment(self.context.command(program, access, &[]))?;
        // Never an install: it has the network, and the example may name a real server.
        if !matches!(access, Access::Test | Access::Isolated) {
            return Ok(command);
        }
        for workaround in self.workarounds.borrow().iter() {
            if let Workaround::ExampleVariables { file, fills_blanks } = workaround {
                let example = self.context.checkout.read_lossy(file)?.unwrap_or_default();
                let variables = example_variables::parse(&example, *fills_blanks);
                return Ok(command.env("GREENKEEP_VARIABLES", serde_json::to_string(&variables)?));
            }
        }
        Ok(command)
    }

    pub(super) fn in_environment(&self, command: Cmd) -> Result<Cmd> {
        let command = command.reading([&self.interpreter()?.prefix, &self.tools.uv()?.path]);
        Ok(command.prepend_path(&self.venv().join(BIN)).env("VIRTUAL_ENV", self.venv()))
    }

    /// uv in the project's folder.
    pub(super) fn uv<'a>(&self, args: impl IntoIterator<Item = &'a str>) -> Result<Cmd> {
        Ok(self.with_uv_settings(self.sandboxed(&self.tools.uv()?.path, Access::Install)?).args(args))
    }

    /// For the owner's command, in which `uv pip install` and `uv run` work on this environment.
    fn with_uv(&self, command: Cmd) -> Result<Cmd> {
        let folder = self.tools.uv()?.path.parent().context("uv lies in no folder")?;
        let command = self.in_environment(command.prepend_path(folder))?;
        Ok(self.with_uv_settings(command).env("UV_NO_SYNC", "1"))
    }

    /// With the user's `UV_*` variables, except for logins.
    fn with_uv_settings(&self, command: Cmd) -> Cmd {
        let is_login = |name: &str, value: &str| {
            ["PASSWORD", "USERNAME", "TOKEN"].iter().any(|word| name.contains(word)) || value.contains('@')
        };
        let variables = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        let of_user = variables.filter(|(name, value)| {
            name.starts_with("UV_") && !OVERRULED.contains(&name.as_str()) && !is_login(name, value)
        });
        command
            .envs(of_user)
            .env("UV_CACHE_DIR", self.context.package_cache())
            .env("UV_PROJECT_ENVIRONMENT", self.venv())
            .envs([("UV_PYTHON_DOWNLOADS", "never"), ("UV_NO_PROGRESS", "1")])
    }

    pub(super) fn ensure_installed(&self, scope: InstallScope) -> Result<Installed> {
        let inputs = self.install_inputs(scope)?;
        let current = self.installed.borrow().clone().filter(|(from, _)| *from == inputs);
        let installed = match current {
            Some((_, installed)) => installed,
            None => self.install_anew(&inputs)?,
        };
        Ok(Installed { workarounds: self.workarounds.borrow().clone(), ..installed })
    }

    fn install_anew(&self, inputs: &InstallInputs) -> Result<Installed> {
        let last = self.installed.take().map(|(from, _)| from);
        self.install_failure.take();
        if !self.venv().exists() {
            package_cache::discard_if_damaged(&self.context.package_cache())?;
        }
        let was_built_from_others = last.as_ref().is_none_or(|last| last.other_files != inputs.other_files);
        let rebuild = self.venv().exists() && was_built_from_others;
        if rebuild || last.is_some_and(|last| last.workarounds != inputs.workarounds) {
            // `uv pip install` would keep a package that is no longer asked for.
            fs_err::remove_dir_all(self.venv())?;
        }
        if !self.venv().exists() {
            let venv = self.uv(["venv", "--quiet", "--no-project", "--python"])?;
            must_install(&venv.arg(&self.interpreter()?.path).arg(self.venv()))?;
        }
        let edited = if inputs.other_files.is_some() { Project::read(&self.context)? } else { None };
        let project = edited.as_ref().unwrap_or(&self.project);
        let shortfall =
            self.context.checkout.installing(|| self.install_packages(project, inputs.scope, rebuild))?;
        self.seed_as_it_was()?;
        self.add_test_tools()?;
        setup::run(&self.context, |command| self.with_uv(command))?;
        let installed = Installed { shortfall, ..self.installed_in_venv()? };
        // Taken again, since a build may have rewritten one of its inputs.
        self.installed.replace(Some((self.install_inputs(inputs.scope)?, installed.clone())));
        Ok(installed)
    }

    pub(super) fn site_packages(&self) -> Result<PathBuf> {
        let in_lib = fs_err::read_dir(self.venv().join("lib")).into_iter().flatten().flatten();
        let mut folders = in_lib.map(|entry| entry.path()).chain([self.venv().join("Lib")]);
        let folder = folders.find_map(|folder| folder.join("site-packages").canonicalize().ok());
        // The repository's code could point it anywhere with a link.
        folder
            .filter(|folder| folder.starts_with(self.context.scratch()))
            .context("the environment has no site-packages")
    }

    pub(super) fn installed_in_venv(&self) -> Result<Installed> {
        let mut installed = Installed::default();
        for entry in fs_err::read_dir(self.site_packages()?)?.flatten() {
            let folder = entry.file_name().to_string_lossy().into_owned();
            let Some((name, version)) =
                folder.strip_suffix(".dist-info").and_then(|stem| stem.split_once('-'))
            else {
                continue;
            };
            let name = super::packages::normalized(name);
            let origin = entry.path().join("direct_url.json");
            if !origin.is_file() {
                installed.packages.insert(name, version.to_owned());
            } else if !fs_err::read_to_string(origin)?.contains("\"dir_info\"") {
                installed.from_elsewhere.insert(name);
            }
        }
        Ok(installed)
    }

    /// The newest release of each installed package, and the next one of each that a cap holds back.
    /// While these stay the same, so does the resolution.
    pub(super) fn newest_releases(&self, installed: &Installed) -> Result<String> {
        if self.project.lock.is_some() || self.cutoff().is_some() || installed.packages.is_empty() {
            return Ok(String::new());
        }
        let newest = self.pins("highest", installed.packages.keys().map(|name| format!("{name}\n")))?;
        let held_back = newest.lines().filter_map(|line| {
            let (name, newest) = line.split_once("==")?;
            let version = installed.packages.get(name)?;
            let is_behind = version.parse::<Version>().ok()? < newest.parse().ok()?;
            is_behind.then(|| format!("{name}>={version},!={version}\n"))
        });
        let next = self.pins("lowest", held_back)?;
        Ok(text::short_hash([newest, next]))
    }

    fn pins(&self, resolution: &str, requirements: impl Iterator<Item = String>) -> Result<String> {
        let requirements: String = requirements.collect();
        if requirements.is_empty() {
            return Ok(String::new());
        }
        let compile = self.uv(["pip", "compile", "-", "--no-deps", "--no-header", "--no-annotate"])?;
        let compile = compile.args(["--resolution", resolution, "--python"]).arg(&self.interpreter()?.path);
        Ok(reach_index(&compile.stdin(requirements))?.stdout_text())
    }
}
