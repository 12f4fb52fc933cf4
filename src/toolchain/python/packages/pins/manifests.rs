//! The exact versions that a project's manifest asks for.

use std::sync::LazyLock;

use anyhow::{Context, Result};
use regex::Regex;
use toml::{Table, Value};

use super::locks::OTHER_SOURCES;
use super::{parse_toml, requirements};
use crate::toolchain::packages::Pins;
use crate::toolchain::python::poetry;

/// Where `pyproject.toml` lists requirements. `*` is any key.
const LISTS: &[&str] = &[
    "project.dependencies",
    "project.optional-dependencies.*",
    "dependency-groups.*",
    "build-system.requires",
    "tool.uv.dev-dependencies",
    "tool.uv.constraint-dependencies",
    "tool.uv.override-dependencies",
    "tool.pdm.dev-dependencies.*",
    "tool.hatch.envs.*.dependencies",
    "tool.hatch.envs.*.extra-dependencies",
];
const POETRY_TABLES: &[&str] =
    &["tool.poetry.dependencies", "tool.poetry.dev-dependencies", "tool.poetry.group.*.dependencies"];
/// Any other table of a `Pipfile` is a category of packages.
const PIPFILE_SETTINGS: &[&str] = &["source", "requires", "scripts", "pipenv"];

/// A requirement with an exact version, without its markers.
const EXACT: &str = r"([A-Za-z0-9][\w.-]* *(?:\[[\w, .-]*\])? *===? *[0-9][\w.!+*-]*)";

pub fn pyproject(text: &str) -> Result<Pins> {
    let file = Value::Table(parse_toml(text)?);
    let mut pins = Pins::default();
    for place in LISTS {
        let entries = values_at(&file, place).into_iter().filter_map(Value::as_array).flatten();
        // Hatch fills in `{root:uri}` and the like, which name local folders.
        for entry in entries.filter_map(Value::as_str).filter(|entry| !entry.contains('{')) {
            if !requirements::add_line(&mut pins, entry) {
                pins.faults.push(format!("an entry of `{place}` is not a valid requirement"));
            }
        }
    }
    for place in POETRY_TABLES {
        let tables = values_at(&file, place).into_iter().filter_map(Value::as_table);
        for (name, value) in tables.flatten().filter(|(name, _)| *name != "python") {
            // A list gives one constraint for each platform.
            let constraints = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            for constraint in constraints {
                if !requirements::add_line(&mut pins, &poetry::requirement(name, constraint)) {
                    pins.faults.push(format!("{name} has no valid version"));
                }
            }
        }
    }
    Ok(pins)
}

pub fn pipfile(text: &str) -> Result<Pins> {
    let file: Table = parse_toml(text)?;
    let categories = file.iter().filter(|(key, _)| !PIPFILE_SETTINGS.contains(&key.as_str()));
    let mut pins = Pins::default();
    for (name, value) in categories.filter_map(|(_, packages)| packages.as_table()).flatten() {
        if OTHER_SOURCES.iter().any(|key| value.get(key).is_some()) {
            pins.from_elsewhere.insert(super::super::normalized(name));
            continue;
        }
        let wanted = value.get("version").unwrap_or(value).as_str();
        let wanted = wanted.map(|wanted| if wanted == "*" { "" } else { wanted });
        if wanted.is_some_and(|wanted| !requirements::add_line(&mut pins, &format!("{name} {wanted}"))) {
            pins.faults.push(format!("{name} has no valid version"));
        }
    }
    Ok(pins)
}

/// The file is a program, so each string that reads as a pin counts.
pub fn setup_py(text: &str) -> Pins {
    static IN_QUOTES: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&format!(r#"["']{EXACT} *["';]"#)).expect("valid"));
    matching(&IN_QUOTES, text)
}

/// A pin has a line of its own, or follows its key.
pub fn setup_cfg(text: &str) -> Pins {
    static AS_VALUE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&format!(r"(?:^\s+|^[\w.-]+ *= *|; *){EXACT}")).expect("valid"));
    matching(&AS_VALUE, text)
}

/// The words after `pip install`, up to the end of that command.
pub fn commands(text: &str) -> Pins {
    // A line goes on after a backslash, or in YAML and INI if the next one starts with a pin or an option.
    static CONTINUATION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&format!(r#"\\\s*\n|\n\s+(["']?{EXACT}|--?\w)"#)).expect("valid"));
    static INSTALL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"\bpip[\d.x]*\b[^\n;&|]*?\binstall\b((?:"[^"\n]*"|'[^'\n]*'|[^\n;&|])*)"#)
            .expect("valid")
    });
    static COMMENT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m)(^|[ \t])#.*").expect("valid"));
    static AS_WORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&format!(r#"[\s"']{EXACT}"#)).expect("valid"));
    let text = COMMENT.replace_all(text, "");
    let text = CONTINUATION.replace_all(&text, " $1");
    let arguments: Vec<String> = INSTALL.captures_iter(&text).map(|found| found[1].to_owned()).collect();
    matching(&AS_WORD, &arguments.join("\n"))
}

/// A pin in `deps` may follow a condition, as in `py39: idna==3.4`.
pub fn tox(text: &str) -> Pins {
    static IN_DEPS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(&format!(r"^(?:\s+|(?:deps|requires)\s*=\s*)(?:[\w{{}},!.\s-]+:\s*)?{EXACT}"))
            .expect("valid")
    });
    let mut pins = matching(&IN_DEPS, text);
    pins.exact.extend(commands(text).exact);
    pins
}

/// The header of PEP 723, which is TOML in comments.
pub fn script(text: &str) -> Result<Pins> {
    let lines = text.lines().map(str::trim_end).skip_while(|line| *line != "# /// script").skip(1);
    let header: Vec<&str> =
        lines.take_while(|line| *line != "# ///").map_while(|line| line.strip_prefix('#')).collect();
    let header = Value::Table(parse_toml(&header.join("\n")).context("its script header")?);
    let entries = values_at(&header, "dependencies").into_iter().filter_map(Value::as_array).flatten();
    let mut pins = Pins::default();
    for entry in entries.filter_map(Value::as_str) {
        if !requirements::add_line(&mut pins, entry) {
            pins.faults.push("an entry of `dependencies` is not a valid requirement".to_owned());
        }
    }
    Ok(pins)
}

fn matching(pattern: &Regex, text: &str) -> Pins {
    let mut pins = Pins::default();
    for line in text.lines().filter(|line| !line.trim_start().starts_with(['#', ';'])) {
        for found in pattern.captures_iter(line) {
            requirements::add_line(&mut pins, &found[1]);
        }
    }
    pins
}

/// Only the `pip` list names packages of a Python index.
pub fn conda(text: &str) -> Result<Pins> {
    if !text.contains("pip:") {
        return Ok(Pins::default());
    }
    // The parser's error quotes the file, which may hold a login.
    let file: serde_json::Value = serde_saphyr::from_str(text).ok().context("it is not valid YAML")?;
    let dependencies = file["dependencies"].as_array().into_iter().flatten();
    let entries = dependencies.filter_map(|dependency| dependency["pip"].as_array()).flatten();
    let mut pins = Pins::default();
    for entry in entries.filter_map(serde_json::Value::as_str) {
        if !requirements::add_line(&mut pins, entry) {
            pins.faults.push("an entry of `pip` is not a valid requirement".to_owned());
        }
    }
    Ok(pins)
}

fn values_at<'a>(file: &'a Value, place: &str) -> Vec<&'a Value> {
    let mut values = vec![file];
    for wanted in place.split('.') {
        let entries = values.into_iter().filter_map(Value::as_table).flatten();
        values = entries.filter(|(key, _)| wanted == "*" || *key == wanted).map(|(_, value)| value).collect();
    }
    values
}
