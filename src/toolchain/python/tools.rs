//! greenkeep's own tools, installed once into its cache. A repository's code can read them, and not write them.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::Result;
use pep440_rs::Version;

use super::interpreter::Interpreter;
use crate::base::failure::{Outage, problem};
use crate::base::process::{Cmd, Output, Pass, Status, find_program};
use crate::base::text;
use crate::toolchain::tools_folder;

const PINNED_UV: &str = "uv==0.13.15";
/// An older uv on PATH is passed over.
const OLDEST_UV: [u64; 2] = [0, 9];

pub const BIN: &str = if cfg!(windows) { "Scripts" } else { "bin" };

#[derive(Clone)]
pub struct Tools {
    pub folder: PathBuf,
}

pub struct Uv {
    pub path: PathBuf,
    pub version: String,
}

impl Tools {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    /// The user's uv, or else one of greenkeep's own.
    pub fn uv(&self) -> Result<&'static Uv> {
        static UV: OnceLock<Uv> = OnceLock::new();
        if let Some(uv) = UV.get() {
            return Ok(uv);
        }
        let uv = match find_program("uv").and_then(|path| Uv::at(&path)) {
            Some(uv) => uv,
            None => self.own_uv()?,
        };
        Ok(UV.get_or_init(|| uv))
    }

    fn own_uv(&self) -> Result<Uv> {
        let hint = "install uv with your package manager, or install Python with pip so that greenkeep can";
        let folder = self.once("uv", &[PINNED_UV], |folder| {
            let python = find_program("python3").or_else(|| find_program("python"));
            let python = python.ok_or_else(|| problem("neither uv nor Python is installed", hint))?;
            let pip = Cmd::new(python).pass(Pass::Home).pass(Pass::Named(&["PIP_*"])).cwd(&self.folder);
            let install = ["-m", "pip", "install", "--only-binary=:all:", PINNED_UV, "--target"];
            let output = reach_index(&pip.args(install).arg(folder))?;
            if output.success() { Ok(()) } else { Err(problem(format!("pip {}", output.complaint()), hint)) }
        })?;
        Uv::at(&folder.join("bin/uv")).ok_or_else(|| problem("the installed uv does not run", hint))
    }

    /// uv with the user's settings, away from any repository.
    pub fn run_uv<'a>(&self, args: impl IntoIterator<Item = &'a str>) -> Result<Cmd> {
        fs_err::create_dir_all(&self.folder)?;
        let uv = Cmd::new(&self.uv()?.path).pass(Pass::Home).pass(Pass::Named(&["UV_*", "PYENV_*"]));
        Ok(uv.env("UV_LINK_MODE", "copy").cwd(&self.folder).timeout(Duration::from_secs(900)).args(args))
    }

    /// The path of a program that `requirement` provides. `python` is the range that it needs, if it has one.
    pub fn program(&self, name: &str, requirement: &str, python: Option<&str>) -> Result<PathBuf> {
        let folder = self.once(name, &[requirement], |folder| {
            let mut venv = self.run_uv(["venv", "--quiet", "--no-project"])?;
            if let Some(range) = python {
                venv = venv.arg("--python").arg(&Interpreter::choose(self, &[range.to_owned()])?.path);
            }
            must_install(&venv.arg(folder))?;
            let install =
                ["pip", "install", "--compile-bytecode", "--only-binary=:all:", requirement, "--python"];
            must_install(&self.run_uv(install)?.arg(folder))
        })?;
        Ok(folder.join(BIN).join(name))
    }

    /// A folder that `make` fills the first time that it is asked for, also when runs overlap or die.
    pub fn once(&self, name: &str, key: &[&str], make: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        let lost_its_python = |folder: &Path| {
            let python = folder.join(BIN).join("python");
            python.is_symlink() && !python.exists()
        };
        tools_folder::fill_once(&self.folder, name, key, lost_its_python, make)
    }
}

/// What there is to work on Python projects with. Nothing is installed.
pub fn survey() -> Result<String> {
    let python = find_program("python3").or_else(|| find_program("python"));
    let python = python.and_then(|path| Cmd::new(path).pass(Pass::Home).arg("--version").read().ok());
    match (find_program("uv").and_then(|path| Uv::at(&path)), python) {
        (Some(uv), Some(python)) => Ok(format!("uv {}, {python}", uv.version)),
        (Some(uv), None) => Ok(format!("uv {}, which downloads Python when it is needed", uv.version)),
        (None, Some(python)) => Ok(format!("{python}, whose pip puts {PINNED_UV} into greenkeep's cache")),
        (None, None) => Err(problem(
            "neither uv nor Python is installed",
            "run `sudo apt install python3-pip`, `brew install uv` or `winget install astral-sh.uv`",
        )),
    }
}

impl Uv {
    /// The program that `path` leads to, since the sandbox must be told where it really is.
    fn at(path: &Path) -> Option<Self> {
        let mut path = path.canonicalize().ok()?;
        // A shim of mise is a link to mise itself.
        if path.file_stem().is_some_and(|name| name == "mise") {
            let named = Cmd::new(&path).pass(Pass::Home).args(["which", "uv"]).read().ok()?;
            path = Path::new(&named).canonicalize().ok()?;
        }
        let said = Cmd::new(&path).pass(Pass::Home).arg("--version").read().ok()?;
        let version = said.strip_prefix("uv ")?.split(' ').next()?;
        let is_recent = version.parse::<Version>().ok()? >= Version::new(OLDEST_UV);
        is_recent.then(|| Self { path, version: version.to_owned() })
    }
}

/// Runs uv or pip. An index that is down is an outage; any other failure is left to the caller.
pub fn reach_index(command: &Cmd) -> Result<Output> {
    #[rustfmt::skip]
    const DOWN: &[&str] = &[
        "error sending request", "Request failed after", "HTTP status server error", "429 Too Many Requests",
        "network timeout", "NewConnectionError",
    ];
    let output = command.run()?;
    let log = output.log();
    if matches!(output.status, Status::Exited(1..)) && DOWN.iter().any(|words| log.contains(words)) {
        return Err(Outage::error("the package index", text::one_line(&text::last_lines(&log, 5), 400)));
    }
    Ok(output)
}

pub fn must_install(command: &Cmd) -> Result<()> {
    let output = reach_index(command)?;
    anyhow::ensure!(output.success(), "`{command}` {}", output.complaint());
    Ok(())
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn a_shim_that_links_to_its_manager_is_never_taken_for_uv() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let program = |name: &str, script: &str| {
            fs_err::write(root.join(name), format!("#!/bin/sh\n{script}\n")).unwrap();
            fs_err::set_permissions(root.join(name), PermissionsExt::from_mode(0o755)).unwrap();
            root.join(name)
        };
        let real = program("real", "echo 'uv 0.13.1 (abc)'");
        let dispatch = format!(
            "case \"$0 $1\" in */uv\\ *) exec '{0}' ;; *\\ which) echo '{0}' ;; *) echo 'manager 2.70' ;; esac",
            real.display()
        );
        for (manager, expected) in [("mise", Some(real.clone())), ("snap", None)] {
            let shim = tempfile::tempdir().unwrap();
            symlink(program(manager, &dispatch), shim.path().join("uv")).unwrap();
            assert_eq!(Uv::at(&shim.path().join("uv")).map(|uv| uv.path), expected, "{manager}");
        }
    }
}
