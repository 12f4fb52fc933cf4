//! Finds every file in a repository that pins Python packages, whatever its toolchain is.

pub mod locks;
mod manifests;
mod requirements;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use anyhow::Result;

pub use locks::OTHER_SOURCES;
pub use requirements::is_list_of_pins;

use super::formats::{TOOL_LOCKS, ToolLock};
use crate::base::text;
use crate::git::Checkout;
pub use crate::toolchain::folder::beside;
use crate::toolchain::packages::{PinFile, Pins};

/// Installed packages that were committed. Their own manifests are not the repository's.
const ENVIRONMENTS: &[&str] = &["node_modules", "site-packages"];
const TOOL_SETTINGS: &[&str] = &["uv.toml", "pdm.toml", "poetry.toml", "pip.conf", "pip.ini"];
/// How the name of a CI service's file or folder starts.
const CI_NAMES: &[&str] =
    &[".github", ".gitea", ".forgejo", ".gitlab", ".circleci", ".woodpecker", ".travis", "azure-pipelines"];

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Uv,
    ToolLock(&'static ToolLock),
    Pyproject,
    Pipfile,
    SetupPy,
    SetupCfg,
    Conda,
    Tox,
    /// A file of shell commands, which counts only if it pins something.
    Commands,
    /// A Python file, which counts only if its header pins something.
    Script,
    Requirements,
    /// A text file that counts only if it reads as a list of requirements.
    MaybeRequirements,
}

/// Whether a bump could rewrite a file of this name.
pub fn may_hold_pins(path: &str) -> bool {
    format_of(path).is_some_and(|format| {
        !matches!(format, Format::Script | Format::Commands | Format::Tox | Format::Conda)
    })
}

/// The committed files from which a package manager may take an address.
pub fn files_naming_indexes(checkout: &Checkout) -> Result<BTreeSet<String>> {
    let is_settings = |path: &str| TOOL_SETTINGS.contains(&path.rsplit('/').next().unwrap_or_default());
    let by_name = checkout.files()?.iter().filter(|path| may_hold_pins(path) || is_settings(path));
    // A file of any name may be included.
    let included = pin_files(checkout)?.into_iter().map(|file| file.path);
    Ok(by_name.cloned().chain(included.filter(|path| format_of(path).is_none())).collect())
}

/// Sorted by path.
pub fn pin_files(checkout: &Checkout) -> Result<Vec<PinFile>> {
    Ok(collect(checkout.files()?, |path| Ok(checkout.read_bytes(path)?.unwrap_or_default())))
}

fn collect(tracked: &BTreeSet<String>, read: impl Fn(&str) -> Result<Vec<u8>>) -> Vec<PinFile> {
    let mut queue: Vec<(&str, Format)> =
        tracked.iter().filter_map(|path| Some((path.as_str(), format_of(path)?))).collect();
    let mut done = BTreeSet::new();
    let mut files = Vec::new();
    while let Some((path, format)) = queue.pop() {
        if done.contains(path) {
            continue;
        }
        let text = read(path).map(|bytes| crate::base::text::decode(&bytes));
        if format == Format::MaybeRequirements && !text.as_deref().is_ok_and(requirements::is_list_of_pins) {
            continue;
        }
        let is_incidental = matches!(format, Format::Commands | Format::Script);
        // Most Python files have no header, and a large one is no script.
        if format == Format::Script && text.is_err() {
            continue;
        }
        let mut pins = text.and_then(|text| parse(format, &text)).unwrap_or_else(|error| Pins {
            faults: vec![text::one_line(&format!("{error:#}"), 200)],
            ..Pins::default()
        });
        if is_incidental && pins.exact.is_empty() && pins.faults.is_empty() {
            continue;
        }
        done.insert(path);
        for included in std::mem::take(&mut pins.includes) {
            match beside(path, &included).and_then(|path| tracked.get(&path)) {
                Some(path) => queue.push((path, Format::Requirements)),
                None => pins.faults.push(format!("it includes {included}, which is not a committed file")),
            }
        }
        files.push(PinFile { path: path.to_owned(), pins });
    }
    files.sort_by(|a, b| a.path.cmp(&b.path));
    files
}

pub fn format_of(path: &str) -> Option<Format> {
    let path = path.to_lowercase();
    let mut parts = path.rsplit('/');
    let name = parts.next()?;
    let folders: Vec<&str> = parts.collect();
    if folders.iter().any(|folder| ENVIRONMENTS.contains(folder)) {
        return None;
    }
    if let Some(lock) = TOOL_LOCKS.iter().find(|lock| lock.is_named(name)) {
        return Some(Format::ToolLock(lock));
    }
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    let is_text = ["txt", "in", "pip", "lock"].contains(&extension);
    let is_named_requirements = name.contains("requirements") || folders.first() == Some(&"requirements");
    let is_dockerfile =
        name.split(['.', '-', '_']).any(|word| ["dockerfile", "containerfile"].contains(&word));
    let is_workflow = ["yml", "yaml"].contains(&extension)
        && (name == "action.yml"
            || path.split('/').any(|part| CI_NAMES.iter().any(|ci| part.starts_with(ci))));
    match name {
        "uv.lock" => Some(Format::Uv),
        "pyproject.toml" => Some(Format::Pyproject),
        "pipfile" => Some(Format::Pipfile),
        "setup.py" => Some(Format::SetupPy),
        "setup.cfg" => Some(Format::SetupCfg),
        "environment.yml" | "environment.yaml" => Some(Format::Conda),
        "tox.ini" => Some(Format::Tox),
        _ if extension == "py" => Some(Format::Script),
        _ if name.ends_with(".py.lock") => Some(Format::Uv),
        _ if is_text && is_named_requirements => Some(Format::Requirements),
        _ if is_text || is_named_requirements && !is_workflow => Some(Format::MaybeRequirements),
        _ if is_dockerfile && extension != "md" || is_workflow => Some(Format::Commands),
        _ => None,
    }
}

pub fn parse(format: Format, text: &str) -> Result<Pins> {
    match format {
        Format::Uv => locks::uv(text),
        Format::ToolLock(lock) => (lock.pins)(text),
        Format::Pyproject => manifests::pyproject(text),
        Format::Pipfile => manifests::pipfile(text),
        Format::SetupPy => Ok(manifests::setup_py(text)),
        Format::SetupCfg => Ok(manifests::setup_cfg(text)),
        Format::Conda => manifests::conda(text),
        Format::Tox => Ok(manifests::tox(text)),
        Format::Commands => Ok(manifests::commands(text)),
        Format::Script => manifests::script(text),
        Format::Requirements | Format::MaybeRequirements => Ok(requirements::parse(text)),
    }
}

/// The error names the line and does not quote it, since an index's address may hold a login.
pub fn parse_toml<T: serde::de::DeserializeOwned>(text: &str) -> Result<T> {
    toml::from_str(text).map_err(|error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        anyhow::anyhow!("line {}: {}", before.matches('\n').count() + 1, error.message())
    })
}
