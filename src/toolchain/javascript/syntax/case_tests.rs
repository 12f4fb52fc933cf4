//! What the source alone shows of each of the gate's cases. `tests/it/javascript/gate.rs` runs the same cases whole.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde::Deserialize;

use super::*;
use crate::toolchain::javascript::TEST_NAMES;

const CASES: &str = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/javascript/gate.toml"));

#[derive(Deserialize)]
struct Case {
    name: String,
    expect: String,
    by: Option<String>,
    edits: Vec<(String, String, String)>,
    files: BTreeMap<String, String>,
}

/// The verdict, the check that gives it, and why, if the tests pass either way.
fn judge(case: &Case) -> (&'static str, Option<&'static str>, String) {
    let [(path, old, new)] = &case.edits[..] else { panic!("{} has more than one edit", case.name) };
    if !JavaScriptSyntax.reads(path) {
        return ("reject", Some("paths"), format!("{path} is no source file"));
    }
    let mut files = case.files.clone();
    files.entry("package.json".into()).or_insert_with(|| r#"{"type": "module"}"#.into());
    files.insert(path.clone(), files[path].replacen(old, new, 1));
    let paths: Vec<String> = files.keys().cloned().collect();
    let read = |path: &str| files.get(path).cloned();
    let revision = Revision { path, before: &case.files[path], after: &files[path] };
    let imports = JavaScriptSyntax.import_hazards(&revision, &Sources::new(&paths, &read)).unwrap();
    let difference = JavaScriptSyntax.compare(&revision, &Sources::new(&paths, &read)).unwrap();
    if let Some(line) = difference.changed_assertion.filter(|_| TEST_NAMES.matches(path)) {
        return ("reject", Some("frozen-tests"), format!("line {line} changes what is asserted"));
    }
    let first = |remarks: &[Remark]| remarks.first().map(|remark| remark.description.clone());
    let in_order_of_the_gate = [
        // Its wording is tested with the imports.
        ("imports", imports.first().map(|_| "an import matters".to_owned())),
        ("known-safe", first(&difference.refusals)),
        ("mutation", first(&difference.slips)),
        ("behaviour", first(&difference.hazards)),
    ];
    match in_order_of_the_gate.into_iter().find_map(|(check, why)| Some((check, why?))) {
        Some((check, why)) => ("draft", Some(check), why),
        None => {
            let names = BTreeSet::from_iter(difference.rewrites.iter().map(|rewrite| rewrite.name));
            (
                "merge",
                None,
                format!("{} {names:?}", if difference.is_exact() { "exact" } else { "known safe" }),
            )
        }
    }
}

#[test]
fn the_source_of_every_case_gives_its_verdict_and_the_reason_on_record() {
    let mut cases: BTreeMap<String, Vec<Case>> = toml::from_str(CASES).unwrap();
    let mut record = String::new();
    let mut wrong = Vec::new();
    for case in cases.remove("case").unwrap() {
        let (verdict, by, why) = judge(&case);
        let line = format!("{}: {verdict}, {}: {why}", case.name, by.unwrap_or("proof"));
        writeln!(record, "{line}").unwrap();
        wrong.extend((verdict != case.expect || by != case.by.as_deref()).then_some(line));
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
    insta::assert_snapshot!(record);
}
