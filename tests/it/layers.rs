//! Holds the table of who may import whom. `docs/architecture.md` gives its reasons.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

/// From the bottom up: a module, and what it may import beside itself. The longest name that fits a file counts,
/// and a row allows only what is listed above it, so there can be no cycle.
#[rustfmt::skip]
const TABLE: &[(&str, &str)] = &[
    ("base", ""),
    ("work", "base::text base::mask"),
    ("config", "base work"),
    ("git", "base work config"),
    ("state", "base work config"),
    ("services", "base work config git state"),
    ("toolchain", "base work config git state"),
    ("workspace", "base work config git toolchain"),
    ("pipeline::run", "base work config state services toolchain"),
    ("pipeline::clone", "base work config git toolchain workspace pipeline::run"),
    ("pipeline::baseline", "base work config git toolchain workspace"),
    ("pipeline::context", "base work config state services::model workspace pipeline::baseline"),
    ("pipeline::finders", "base work config git state services toolchain workspace pipeline::baseline pipeline::context"),
    ("pipeline::patcher", "base work config git state services toolchain workspace pipeline::baseline pipeline::context"),
    ("pipeline::gate", "base work config git services::model toolchain workspace pipeline::baseline"),
    ("pipeline::publisher", "base work config git state services pipeline::gate::GateReport"),
    ("pipeline", "base work config git state services toolchain workspace"),
    ("tickets", "base work config git state services toolchain workspace pipeline"),
    ("agents", "base work config git state services toolchain workspace pipeline"),
    ("fleet", "base work config git state services toolchain workspace pipeline tickets agents"),
    ("dashboard", "base work config git state services toolchain workspace pipeline tickets agents fleet"),
    ("cli", "base work config git state services toolchain workspace pipeline tickets agents fleet dashboard"),
];

/// No language imports another.
const LANGUAGES: &[&str] = &["toolchain::python", "toolchain::javascript", "toolchain::commands"];

fn is_within(path: &str, module: &str) -> bool {
    path.strip_prefix(module).is_some_and(|rest| rest.is_empty() || rest.starts_with("::"))
}

fn may_import(module: &str, import: &str) -> bool {
    // The doubles are the unit tests' stand-ins for services. They lie in `tests/`, and are no part of the program.
    if is_within(import, "doubles") {
        return true;
    }
    let language_of = |path| LANGUAGES.iter().find(|language| is_within(path, language));
    if let (Some(own), Some(other)) = (language_of(module), language_of(import)) {
        return own == other;
    }
    let rows = TABLE.iter().filter(|(name, _)| is_within(module, name));
    let Some((name, allowed)) = rows.max_by_key(|(name, _)| name.len()) else { return false };
    allowed.split_whitespace().chain([*name]).any(|layer| is_within(import, layer))
}

/// Names, `::` and single signs, without comments and literals.
fn tokens(source: &str) -> Vec<&str> {
    static TOKEN: std::sync::LazyLock<Regex> = std::sync::LazyLock::new(|| {
        let skipped =
            r####"//[^\n]*|b?r##".*?"##|b?r#".*?"#|b?r".*?"|b?"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'"####;
        Regex::new(&format!(r"(?s){skipped}|(\w+|::|\S)")).unwrap()
    });
    TOKEN.captures_iter(source).filter_map(|found| found.get(1)).map(|token| token.as_str()).collect()
}

/// Reads one path, or a tree such as `a::{b, c::d}`, and returns the tokens after it.
fn read_tree<'a>(
    mut tokens: &'a [&'a str],
    mut path: Vec<&'a str>,
    found: &mut BTreeSet<String>,
) -> &'a [&'a str] {
    loop {
        match tokens[0] {
            "{" => {
                while tokens[0] != "}" && tokens[1] != "}" {
                    tokens = read_tree(&tokens[1..], path.clone(), found);
                }
                return &tokens[if tokens[0] == "}" { 1 } else { 2 }..];
            }
            "crate" => path.clear(),
            "super" => drop(path.pop()),
            "self" | "*" => {}
            name => path.push(name),
        }
        if tokens.get(1) != Some(&"::") {
            found.insert(path.join("::"));
            return &tokens[if tokens.get(1) == Some(&"as") { 3 } else { 1 }..];
        }
        tokens = &tokens[2..];
    }
}

/// Every path that starts with one of `roots`, as seen from the top of the crate.
fn paths(module: &str, source: &str, roots: &[&str]) -> BTreeSet<String> {
    let tokens = tokens(source);
    let mut rest = &tokens[..];
    let mut found = BTreeSet::new();
    // For each open brace, the module that it starts, if any.
    let mut braces: Vec<Option<&str>> = Vec::new();
    loop {
        match rest {
            [] => return found,
            ["mod", name, "{", after @ ..] => {
                braces.push(Some(name));
                rest = after;
            }
            [root, "::", ..] if roots.contains(root) => {
                let mut start = Vec::new();
                if *root == "super" {
                    start.extend(module.split("::").chain(braces.iter().flatten().copied()));
                }
                rest = read_tree(rest, start, &mut found);
            }
            [token, after @ ..] => {
                match *token {
                    "{" => braces.push(None),
                    "}" => drop(braces.pop()),
                    _ => {}
                }
                rest = after;
            }
        }
    }
}

fn src() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

/// The name and the text of each module in a folder.
fn modules(folder: &Path) -> Vec<(String, String)> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            found.extend(modules(&path));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let stem = path.strip_prefix(src()).unwrap().with_extension("");
            let parts: Vec<&str> =
                stem.iter().map(|part| part.to_str().unwrap()).filter(|part| *part != "mod").collect();
            found.push((parts.join("::"), fs::read_to_string(&path).unwrap()));
        }
    }
    found
}

#[test]
fn each_module_imports_only_what_the_table_allows() {
    let mut breaches = Vec::new();
    let mut imports = 0;
    for (module, source) in modules(&src()).into_iter().filter(|(module, _)| module != "main") {
        for import in paths(&module, &source, &["crate", "super"]) {
            imports += 1;
            if !may_import(&module, &import) {
                breaches.push(format!("{module} imports {import}"));
            }
        }
    }
    assert!(imports > 1000, "only {imports} imports were read");
    assert!(breaches.is_empty(), "{breaches:#?}");
}

#[test]
fn the_table_has_every_folder_and_no_cycle() {
    let entries = fs::read_dir(src()).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let on_disk: BTreeSet<String> = entries.filter(|name| !name.starts_with('.')).collect();
    let folders = TABLE.iter().map(|(name, _)| *name).filter(|name| !name.contains("::"));
    assert_eq!(on_disk, folders.chain(["main.rs"]).map(str::to_owned).collect());
    for (index, (name, allowed)) in TABLE.iter().enumerate() {
        for layer in allowed.split_whitespace() {
            let is_below = TABLE[..index].iter().any(|(lower, _)| is_within(layer, lower));
            assert!(is_below, "{name} may import {layer}, which is not below it");
        }
    }
}

#[test]
fn the_values_in_work_do_no_io() {
    let forbidden = [
        "std::fs",
        "std::io",
        "std::env",
        "std::net",
        "std::process",
        "fs_err",
        "tempfile",
        "reqwest",
        "rusqlite",
    ];
    for (module, source) in modules(&src().join("work")) {
        for path in paths(&module, &source, &["std", "fs_err", "tempfile", "reqwest", "rusqlite"]) {
            assert!(!forbidden.iter().any(|name| is_within(&path, name)), "{module} uses {path}");
        }
    }
}

#[test]
fn a_breach_is_seen_however_it_is_written() {
    let source = r#"
        // crate::cli is only mentioned, as is "crate::fleet".
        use crate::{state::{self, State as Store}, work::Kind,};
        fn check() { let _ = ("crate::cli {", '{'); crate::services::forge::connect(); }
        mod tests { use super::*; use super::super::super::publisher; }
        use super::super::context::Context;
    "#;
    let module = "pipeline::gate::lint";
    let mut breaches = paths(module, source, &["crate", "super"]);
    breaches.retain(|import| !may_import(module, import));
    let expected = [
        "pipeline::context::Context",
        "pipeline::publisher",
        "services::forge::connect",
        "state",
        "state::State",
    ];
    assert_eq!(Vec::from_iter(breaches), expected);
    assert!(!may_import("toolchain::commands", "toolchain::python::Python"));
}
