//! Puts every form into generated surroundings, and runs the old and the new code in Node on awkward values.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::super::tests::{compare_in, is_known, node};
use super::super::tree::Tree;
use super::Shape;
use super::rules::RULES;

/// Node cannot run these in a function.
const NOT_RUN: [&str; 2] = ["exports", "jsx"];

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\b_[A-Z]+\b").unwrap());

#[derive(Deserialize)]
struct Parts {
    expressions: Vec<String>,
    statements: Vec<String>,
    places: Vec<String>,
    surroundings: Vec<String>,
    worlds: BTreeMap<String, String>,
    shapes: BTreeMap<String, Vec<[String; 2]>>,
}

#[derive(Debug, Serialize)]
struct Case<'a> {
    rule: &'a str,
    world: &'a str,
    old: String,
    new: String,
    is_accepted: bool,
}

impl Parts {
    fn generate(&self, shape: [&str; 2], chance: &mut fastrand::Rng) -> [String; 2] {
        let mut pick = |all: &[String]| all[chance.usize(..all.len())].clone();
        let is_statement =
            shape[0].ends_with([';', '}']) || shape[0].starts_with("let ") || shape[0].starts_with("const ");
        let place = match shape[0] {
            clause if clause.starts_with("catch") => "try { throw a } $".to_owned(),
            _ if is_statement => "$;".to_owned(),
            _ => pick(&self.places).replace('$', "($)"),
        };
        // The surroundings get statements of their own.
        let around = pick(&self.surroundings).replace("_S", "_SS").replace("_T", "_ST").replace('$', &place);
        let mut chosen = BTreeMap::new();
        shape.map(|side| {
            let code = around.replace('$', side);
            let code = PLACEHOLDER.replace_all(&code, |found: &regex::Captures| {
                let choose = || match &found[0] {
                    "_X" => "x".to_owned(),
                    "_A" | "_B" | "_V" | "_REST" => format!("({})", pick(&self.expressions)),
                    _ => pick(&self.statements),
                };
                chosen.entry(found[0].to_owned()).or_insert_with(choose).clone()
            });
            format!("export function f(a, b, c) {{ {code} }}")
        })
    }

    fn cases(&self, tries_per_shape: usize) -> Vec<Case<'_>> {
        let mut chance = fastrand::Rng::with_seed(1);
        let mut cases = Vec::new();
        for rule in RULES {
            let patterns = rule.forms.iter().filter_map(|form| match form.shape {
                Shape::Patterns(old, new) => Some([old, new]),
                Shape::Node(_) | Shape::Run(_) => None,
            });
            let written =
                self.shapes.get(rule.name).into_iter().flatten().map(|[old, new]| [&old[..], &new[..]]);
            for shape in patterns.chain(written) {
                for world in self.worlds.values().cycle().take(tries_per_shape) {
                    let [old, new] = self.generate(shape, &mut chance);
                    if [&old, &new].iter().all(|code| Tree::of_file("a.mjs", code).is_ok()) {
                        let is_accepted = is_known(&compare_in(&[("world.mjs", world)], "a.mjs", &old, &new));
                        cases.push(Case { rule: rule.name, world, old, new, is_accepted });
                    }
                }
            }
        }
        cases
    }
}

#[test]
#[ignore = "needs Node"]
fn where_its_preconditions_hold_a_rewrite_changes_nothing() {
    check(16);
}

#[test]
#[ignore = "slow"]
fn slow_in_many_more_surroundings_too() {
    check(300);
}

fn check(tries_per_shape: usize) {
    let parts: Parts = toml::from_str(include_str!("parts.toml")).unwrap();
    let cases = parts.cases(tries_per_shape);
    let output =
        node(include_str!("compare.js")).stdin(serde_json::to_vec(&cases).unwrap()).succeed().unwrap();
    let results: Vec<Option<String>> = serde_json::from_slice(&output.stdout).unwrap();
    let ran: Vec<_> = cases.iter().zip(results).filter_map(|(case, result)| Some((case, result?))).collect();

    let harmful: Vec<_> = ran.iter().filter(|(case, how)| case.is_accepted && !how.is_empty()).collect();
    assert!(harmful.is_empty(), "{} differ, such as {:#?}", harmful.len(), &harmful[..harmful.len().min(25)]);

    // The test is worth something only if it tries every rule, and can tell a difference where a rule's needs fail.
    let tried: BTreeSet<&str> =
        ran.iter().filter(|(case, _)| case.is_accepted).map(|(case, _)| case.rule).collect();
    assert_eq!(
        Vec::from_iter(RULES.iter().map(|rule| rule.name).filter(|name| !tried.contains(name))),
        NOT_RUN
    );
    for rule in ["block-scope", "same-branches", "strict-equality", "function-form", "same-text"] {
        assert!(ran.iter().any(|(case, how)| case.rule == rule && !how.is_empty()), "{rule}");
    }
}
