//! Chooses the Python that a project is tested with.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use pep440_rs::VersionSpecifiers;
use serde::Deserialize;

use super::tools::Tools;
use crate::base::failure::problem;
use crate::base::process::Cmd;

pub const ANY_SUPPORTED: &str = ">=3.8";
pub const OLDEST_MINOR: u64 = 8;
/// The last that is tried when pins need another Python. A project can still ask for a later one.
pub const NEWEST_MINOR: u64 = 14;

/// Where pyenv, asdf and mise keep their Pythons, in the home folder. uv sees only the one that is active.
const MANAGED_FOLDERS: &[&str] =
    &[".pyenv/versions", ".asdf/installs/python", ".local/share/mise/installs/python"];

const DESCRIBE: &str = "import json, sys; \
    print(json.dumps({'path': sys.executable, 'prefix': sys.base_prefix, 'version': sys.version}))";

#[derive(Debug, Deserialize)]
pub struct Interpreter {
    pub path: PathBuf,
    /// The folder that holds its standard library.
    pub prefix: PathBuf,
    version: String,
}

impl Interpreter {
    /// An installed interpreter for the first request that has one. Failing that, uv downloads one.
    pub fn choose(tools: &Tools, requests: &[String]) -> Result<Arc<Self>> {
        static CHOSEN: Mutex<BTreeMap<Vec<String>, Arc<Interpreter>>> = Mutex::new(BTreeMap::new());
        let mut chosen = CHOSEN.lock();
        // Asking uv takes a quarter of a second behind a version manager, and most ranges admit its default.
        let default = [ANY_SUPPORTED.to_owned()];
        if let Ok(range) = requests[0].parse::<VersionSpecifiers>() {
            if !chosen.contains_key(&default[..]) {
                chosen.insert(default.to_vec(), Self::at(&locate(tools, &default)?)?);
            }
            let version =
                chosen[&default[..]].version.split(' ').next().and_then(|version| version.parse().ok());
            if version.is_some_and(|version| range.contains(&version)) {
                return Ok(chosen[&default[..]].clone());
            }
        }
        if !chosen.contains_key(requests) {
            chosen.insert(requests.to_vec(), Self::at(&locate(tools, requests)?)?);
        }
        Ok(chosen[requests].clone())
    }

    fn at(path: &str) -> Result<Arc<Self>> {
        let described = Cmd::new(path).args(["-I", "-S", "-c", DESCRIBE]).read()?;
        Ok(Arc::new(serde_json::from_str(&described)?))
    }

    pub fn is_installed(tools: &Tools, request: &str) -> Result<bool> {
        Ok(find(tools, request)?.is_some())
    }

    /// Any installed Python of this minor version. A version manager's come first, since its shims are slow to ask.
    pub fn of_minor(tools: &Tools, minor: u64) -> Result<Option<Arc<Self>>> {
        let [usual, managed] = searches(tools, &format!("3.{minor}"))?;
        first_found([managed, usual])?.map(|path| Self::at(&path)).transpose()
    }

    /// 11 for Python 3.11.7.
    pub fn minor(&self) -> u64 {
        self.version.split('.').nth(1).and_then(|minor| minor.parse().ok()).unwrap_or_default()
    }

    pub fn stamp(&self) -> String {
        format!("{} {}", self.path.display(), self.version)
    }
}

fn locate(tools: &Tools, requests: &[String]) -> Result<String> {
    let own = tools.folder.join("python");
    for request in requests {
        if let Some(found) = find(tools, request)? {
            return Ok(found);
        }
    }
    let request = &requests[0];
    let install = tools.run_uv(["python", "install", "--no-bin", "--no-registry", "--", request])?;
    let installed = install.env("UV_PYTHON_INSTALL_DIR", &own).run()?;
    if !installed.success() {
        let message = format!("no Python {request} is installed, and uv {}", installed.complaint());
        return Err(problem(
            message,
            "install one, or choose another with `python = \"3.12\"` in the config",
        ));
    }
    find(tools, request)?.with_context(|| format!("uv cannot find the Python {request} that it installed"))
}

/// Among those that uv sees, then greenkeep's own, then those of a version manager.
fn find(tools: &Tools, request: &str) -> Result<Option<String>> {
    first_found(searches(tools, request)?)
}

fn searches(tools: &Tools, request: &str) -> Result<[Cmd; 2]> {
    let find = tools.run_uv(["python", "find", "--system", "--no-project", "--", request])?;
    let own = find.clone().env("UV_PYTHON_INSTALL_DIR", tools.folder.join("python"));
    let managed = managed_pythons().iter().rev().fold(own, |find, folder| find.prepend_path(folder));
    Ok([find, managed])
}

fn first_found(searches: [Cmd; 2]) -> Result<Option<String>> {
    for command in searches {
        let found = command.run()?;
        if found.success() {
            return Ok(Some(found.stdout_text().trim().to_owned()));
        }
    }
    Ok(None)
}

fn managed_pythons() -> Vec<PathBuf> {
    let home = std::env::home_dir().unwrap_or_default();
    let of_pyenv = std::env::var_os("PYENV_ROOT").map(|root| PathBuf::from(root).join("versions"));
    let roots = MANAGED_FOLDERS.iter().map(|folder| home.join(folder)).chain(of_pyenv);
    let versions =
        roots.filter(|root| root.is_absolute()).flat_map(|root| fs_err::read_dir(root).into_iter().flatten());
    let is_python_3 = |entry: &fs_err::DirEntry| entry.file_name().to_string_lossy().starts_with("3.");
    let mut folders: Vec<PathBuf> =
        versions.flatten().filter(is_python_3).map(|entry| entry.path().join("bin")).collect();
    folders.sort();
    folders.dedup();
    folders
}
