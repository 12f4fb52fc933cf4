use std::collections::BTreeMap;

use super::super::tests::{compare, compare_in};
use super::{Form, rules};

#[test]
fn every_rewrite_is_recognised_and_its_near_misses_are_not() {
    let examples: BTreeMap<String, Vec<Vec<String>>> = toml::from_str(include_str!("examples.toml")).unwrap();
    let mut wrong = Vec::new();
    for rule in rules()
        .filter(|rule| !rule.forms.iter().all(|form| matches!(form, Form::Idiom(..) | Form::IdiomIf(..))))
    {
        for example in examples.get(rule.name).unwrap_or_else(|| panic!("{} has no example", rule.name)) {
            let [old, safe, misses @ ..] = &example[..] else { panic!("{example:?} is too short") };
            assert!(!misses.is_empty(), "{example:?} has no near miss");
            let needs_mutants = |old, new| {
                let difference = compare(old, new);
                difference.added.mutants.len() + difference.removed.mutants.len() > 0
            };
            let is_named = compare(old, safe).rewrites.iter().any(|rewrite| rewrite.name == rule.name);
            if !is_named || needs_mutants(old, safe) {
                wrong.push(format!("{} misses {safe:?}", rule.name));
            }
            let pairs = misses.iter().map(|miss| miss.split_once("\n=>\n").unwrap_or((old, miss)));
            wrong.extend(
                pairs.filter(|(old, new)| !needs_mutants(old, new)).map(|pair| format!("{pair:?} passes")),
            );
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
        compare_in(&files, &text("Optional[int]"), &text("int | None")).added.mutants.is_empty()
    };
    assert!(is_safe("3.10", ""));
    assert!(!is_safe("3.9", ""));
    assert!(is_safe("3.9", "from __future__ import annotations\n"));
}
