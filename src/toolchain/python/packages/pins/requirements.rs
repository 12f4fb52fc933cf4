//! pip's requirements format. A range pins nothing.

use std::sync::LazyLock;

use pep440_rs::{Operator, VersionSpecifiers};
use regex::Regex;

use super::super::normalized;
use crate::toolchain::packages::{Pins, Range};
use crate::work::Pin;

const ARCHIVES: &[&str] = &[".whl", ".zip", ".tar.gz"];

static COMMENT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(^|\s)#.*").expect("valid"));
static INCLUDE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(?:-[rc]|--requirements?|--constraints?)[\s=]*(.+)").expect("valid"));
static EDITABLE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^(?:-e|--editable)[\s=]*").expect("valid"));
/// A name, its extras, and all that follows.
static NAMED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^([A-Za-z0-9][A-Za-z0-9._-]*)\s*(?:\[[^\]]*\])?\s*(.*)").expect("valid"));
/// Markers and options, such as `--hash`. A pin for another platform is audited too.
static TRAILER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(;|(^|\s)--).*").expect("valid"));

/// A line that cannot be read is a fault, and the others still count.
pub fn parse(text: &str) -> Pins {
    let mut pins = Pins::default();
    for (number, line) in logical_lines(text) {
        if !add_line(&mut pins, &line) {
            // The line is not quoted, since it may hold a login.
            pins.faults.push(format!("line {number} is not a valid requirement"));
        }
    }
    pins
}

/// Whether most lines are requirements, and one is a pin.
pub fn is_list_of_pins(text: &str) -> bool {
    if !text.contains("==") {
        return false;
    }
    let pins = parse(text);
    !pins.exact.is_empty() && pins.faults.len() * 2 <= logical_lines(text).len()
}

/// Without comments and blank lines, and joined where one ends in a backslash. Each has its first line's number.
fn logical_lines(text: &str) -> Vec<(usize, String)> {
    let mut lines: Vec<(usize, String)> = Vec::new();
    let mut is_continued = false;
    for (number, line) in (1..).zip(text.replace("\r\n", "\n").split(['\n', '\r'])) {
        let line = COMMENT.replace(line, "");
        let content = line.trim_end().trim_end_matches('\\');
        match lines.last_mut() {
            Some((_, earlier)) if is_continued => earlier.push_str(content),
            _ => lines.push((number, content.to_owned())),
        }
        is_continued = line.trim_end().ends_with('\\');
    }
    lines.retain(|(_, line)| !line.trim().is_empty());
    lines
}

/// Returns false if the line is nothing that pip would take.
pub fn add_line(pins: &mut Pins, line: &str) -> bool {
    let line = line.trim();
    if let Some(include) = INCLUDE.captures(line) {
        let target = include[1].trim_matches(['"', '\'']);
        if target.contains("://") {
            pins.faults.push("it includes a file by its URL".to_owned());
        } else {
            pins.includes.push(target.to_owned());
        }
        return true;
    }
    let line = EDITABLE.replace(line, "");
    if line.starts_with('-') {
        return true;
    }
    let named = NAMED.captures(&line);
    if let Some(named) = &named
        && let Some(address) = named[2].strip_prefix('@')
    {
        if !is_local_folder(address.trim()) {
            pins.from_elsewhere.insert(normalized(&named[1]));
        }
        return true;
    }
    let requirement = TRAILER.replace(&line, "");
    let requirement = requirement.trim();
    if is_local_folder(requirement) {
        return true;
    }
    if requirement.contains("://") || is_archive(requirement) {
        pins.from_elsewhere.insert(name_in_address(requirement));
        return true;
    }
    let Some(named) = named else { return false };
    let wanted = TRAILER.replace(&named[2], "");
    let Ok(specifiers) = wanted.trim().trim_matches(['(', ')']).parse::<VersionSpecifiers>() else {
        return false;
    };
    let name = normalized(&named[1]);
    let exact = specifiers
        .iter()
        .find(|specifier| matches!(specifier.operator(), Operator::Equal | Operator::ExactEqual));
    match exact {
        Some(exact) => {
            pins.exact.insert(Pin { name: name.clone(), version: exact.version().clone().into() });
        }
        None if specifiers.is_empty() => {}
        None => pins.ranges.push((name.clone(), Range::Pep440(specifiers))),
    }
    pins.named.insert(name);
    true
}

fn is_archive(address: &str) -> bool {
    ARCHIVES.iter().any(|ending| address.ends_with(ending))
}

fn is_local_folder(address: &str) -> bool {
    let is_path = address.starts_with('.') || address.contains('/') && !address.contains([':', ' ', '=']);
    (is_path || address.starts_with("file:")) && !is_archive(address)
}

/// The `egg` that it names, or else the last part of its path. Neither holds a login.
fn name_in_address(address: &str) -> String {
    let name = match address.split_once("#egg=") {
        Some((_, egg)) => egg,
        None => address.split(['?', '#']).next().and_then(|path| path.rsplit('/').next()).unwrap_or_default(),
    };
    name.split(['&', '@']).next().unwrap_or_default().trim_end_matches(".git").to_owned()
}
