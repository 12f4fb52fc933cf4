//! Declares pytest in a project that gets its first test.

use anyhow::Result;
use toml_edit::{Array, DocumentMut, Item};

use crate::toolchain::folder::folders_above;
use crate::toolchain::python::Python;
use crate::toolchain::python::packages::TOOL_LOCKS;

const MANIFESTS: &[&str] = &["pyproject.toml", "setup.py", "setup.cfg", "Pipfile"];

pub enum Runner {
    Declared,
    /// A file's path, and its text with pytest added.
    Added(String, String),
    /// Adding it would put a lock out of date, so the tests do without it.
    Lacking,
}

pub fn for_a_first_test(python: &Python) -> Result<Runner> {
    let (project, checkout) = (&python.project, &python.context.checkout);
    let prefix = &project.prefix;
    let read = |name: &str| checkout.read_base(&format!("{prefix}{name}"));
    let names = MANIFESTS.iter().copied().chain(project.requirement_files.iter().map(String::as_str));
    for name in names {
        if checkout.read_lossy(&format!("{prefix}{name}"))?.is_some_and(|text| requires_pytest(&text)) {
            return Ok(Runner::Declared);
        }
    }
    let files = checkout.files()?;
    let locks: Vec<&str> = TOOL_LOCKS.iter().map(|lock| lock.name).chain(["uv.lock"]).collect();
    let has_lock = |folder: &str| locks.iter().any(|name| files.contains(&format!("{folder}{name}")));
    if folders_above(prefix).any(has_lock) {
        return Ok(Runner::Lacking);
    }
    let (name, text) = if project.get("project").is_some() && project.requirement_files.is_empty() {
        ("pyproject.toml", with_dev_group(&read("pyproject.toml")?.unwrap_or_default()))
    } else {
        let mut existing = project.requirement_files.iter();
        let name = existing.find(|name| name.contains("dev") || name.contains("test"));
        let name = name.map_or("requirements-dev.txt", String::as_str);
        (name, read(name).ok().and_then(|text| with_requirement(text.unwrap_or_default())))
    };
    Ok(text.map_or(Runner::Lacking, |text| Runner::Added(format!("{prefix}{name}"), text)))
}

/// As opposed to only having settings for it.
fn requires_pytest(manifest: &str) -> bool {
    manifest.lines().any(|line| line.contains("pytest") && !line.trim_start().starts_with(['[', '#']))
}

fn with_dev_group(pyproject: &str) -> Option<String> {
    // The library would rewrite every line end.
    let mut document: DocumentMut = Some(pyproject).filter(|text| !text.contains('\r'))?.parse().ok()?;
    let groups = document.entry("dependency-groups").or_insert(toml_edit::table()).as_table_like_mut()?;
    groups.entry("dev").or_insert(Item::Value(Array::new().into())).as_array_mut()?.push("pytest");
    Some(document.to_string())
}

/// `None` for a file that a tool has compiled.
fn with_requirement(mut requirements: String) -> Option<String> {
    if requirements.contains("--hash") || requirements.contains("# via") {
        return None;
    }
    if !requirements.is_empty() && !requirements.ends_with('\n') {
        requirements.push('\n');
    }
    Some(requirements + "pytest\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pytest_is_added_and_the_rest_is_kept() {
        let project = "[project]  # Ours.\nname = 'a'\n";
        let group = "\n[dependency-groups]\ndev = [\"pytest\"]\n";
        assert_eq!(with_dev_group(project).unwrap(), format!("{project}{group}"));
        let groups = "[dependency-groups]\ndev = [\"ruff\"]\n";
        assert_eq!(with_dev_group(groups).unwrap(), groups.replace("\"]", "\", \"pytest\"]"));
        assert_eq!(with_requirement("ruff".to_owned()).unwrap(), "ruff\npytest\n");
        assert_eq!(with_requirement("ruff==1 --hash=sha256:0\n".to_owned()), None);
        assert!(requires_pytest("dev = ['pytest>=8']") && !requires_pytest("[tool.pytest.ini_options]"));
    }
}
