use std::collections::BTreeMap;

use super::super::tests::{compare, compare_in};
use super::rules;
use crate::toolchain::syntax::Difference;

/// Whether every part of it is a known form whose preconditions hold.
fn is_known(difference: &Difference) -> bool {
    let has_unknown_part = difference.comparisons.iter().any(|comparison| comparison.is_required)
        || !difference.hazards.is_empty();
    difference.refusals.is_empty() && !has_unknown_part
}

#[test]
fn every_rewrite_is_recognised_and_its_near_misses_are_not() {
    let examples: BTreeMap<String, Vec<Vec<String>>> = toml::from_str(include_str!("examples.toml")).unwrap();
    let mut wrong = Vec::new();
    for rule in rules() {
        for example in examples.get(rule.name).unwrap_or_else(|| panic!("{} has no example", rule.name)) {
            let [old, safe, misses @ ..] = &example[..] else { panic!("{example:?} is too short") };
            assert!(!misses.is_empty(), "{example:?} has no near miss");
            let difference = compare(old, safe);
            let is_named = difference.rewrites.iter().any(|rewrite| rewrite.name == rule.name);
            let is_left_to_mutants = rule.forms.iter().any(|form| form.needs_mutants);
            if !is_known(&difference) || !is_named && !is_left_to_mutants {
                wrong.push(format!("{} misses {safe:?}: {:?}", rule.name, difference.refusals));
            }
            let pairs = misses.iter().map(|miss| miss.split_once("\n=>\n").unwrap_or((old, miss)));
            let passing = pairs.filter(|(old, new)| is_known(&compare(old, new)));
            wrong.extend(passing.map(|pair| format!("{pair:?} passes")));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_spelling_that_an_older_supported_python_lacks_is_not_safe() {
    let is_safe = |floor: &str, header: &str| {
        let project = format!("[project]\nrequires-python = \">={floor}\"\n");
        let text = |hint| format!("{header}from typing import Optional\ndef f(a: {hint}): pass");
        let files = [("pyproject.toml", project.as_str())];
        is_known(&compare_in(&files, &text("Optional[int]"), &text("int | None")))
    };
    assert!(is_safe("3.10", ""));
    assert!(!is_safe("3.9", ""));
    assert!(is_safe("3.9", "from __future__ import annotations\n"));
}

#[test]
fn a_recent_spelling_needs_a_project_that_names_its_python() {
    let text = |zone| format!("import datetime\ndef f(): return datetime.{zone}");
    let is_safe = |files| is_known(&compare_in(files, &text("timezone.utc"), &text("UTC")));
    assert!(!is_safe(&[("pyproject.toml", "")]));
    assert!(is_safe(&[("pyproject.toml", "[project]\nrequires-python = \">=3.11\"\n")]));
}
