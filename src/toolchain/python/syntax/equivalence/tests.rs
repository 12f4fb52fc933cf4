use std::collections::BTreeMap;

use serde::Deserialize;

use super::super::PythonSyntax;
use super::super::repository::Repository;
use super::super::target::OldestPython;
use super::super::tree::Tree;
use super::*;
use crate::base::process::Cmd;
use crate::toolchain::syntax::{Revision, Sources, Syntax};

const FLOOR: &str = "requires-python = \">=3.10\"\n";
const ANYTHING: &str = "f(*load())";
const DATA: &str = "f([1.5], {'a': ('b', None)}, input().split())";
const INTS: &str = "f(1, 2, len(input()))";

fn module(body: &str, call: &str) -> String {
    format!("def f(a, b, c):\n  {}\n{call}\n", body.replace('\n', "\n  "))
}

fn proof(old: &str, new: &str, call: &str) -> Result<(), String> {
    let [old, new] = [old, new].map(|body| Tree::of_file("app.py", &module(body, call)).expect(body));
    let paths = ["app.py".to_owned()];
    let read = |path: &str| match path {
        "app.py" => Some(new.source.clone()),
        "pyproject.toml" => Some(FLOOR.to_owned()),
        _ => None,
    };
    let sources = Sources::new(&paths, &read);
    let repository = &Repository::new(&sources);
    let setting = Setting { old: &old, new: &new, repository, target: OldestPython::of(&old, repository) };
    prove(old.root().children()[0], new.root().children()[0], setting)
}

#[test]
fn each_example_is_proven_for_what_it_holds_for_and_no_more() {
    let examples: BTreeMap<String, Vec<[String; 2]>> = toml::from_str(include_str!("examples.toml")).unwrap();
    let mut wrong = Vec::new();
    for (group, expected) in [
        ("anything", [true, true, true]),
        ("data", [false, true, true]),
        ("ints", [false, false, true]),
        ("nothing", [false, false, false]),
    ] {
        for [old, new] in &examples[group] {
            for (call, is_proven) in [ANYTHING, DATA, INTS].into_iter().zip(expected) {
                for proof in [proof(old, new, call), proof(new, old, call)] {
                    if proof.is_ok() != is_proven {
                        wrong.push(format!("{old:?} to {new:?} for {call}: {proof:?}"));
                    }
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// Python itself says which of the pairs differ.
#[test]
fn no_careless_rewrite_that_differs_is_proven() {
    let python = Cmd::new("python3").args(["-I", "-W", "ignore", "-c", include_str!("careless.py")]);
    let pairs: Vec<(String, String, bool)> = serde_json::from_str(&python.read().unwrap()).unwrap();
    let (mut proven, mut differing) = (0, 0);
    for (old, new, differs) in pairs {
        let is_proven = [ANYTHING, DATA].iter().any(|call| proof(&old, &new, call).is_ok());
        assert!(!(is_proven && differs), "{old}\n\nwas taken to be\n\n{new}");
        proven += usize::from(is_proven);
        differing += usize::from(differs);
    }
    assert!(proven > 30 && differing > 30, "{proven} were proven, and {differing} differ");
}

#[derive(Deserialize)]
struct Case {
    name: String,
    expect: String,
    edits: Vec<(String, String, String)>,
    files: BTreeMap<String, String>,
}

/// `tests/it/gate/` runs the same cases whole.
#[test]
fn every_harmful_case_is_held_by_its_source_alone() {
    let text = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/gate/compared.toml"));
    let mut cases: BTreeMap<String, Vec<Case>> = toml::from_str(text).unwrap();
    let mut wrong = Vec::new();
    for case in cases.remove("case").unwrap() {
        let mut files = case.files.clone();
        files.entry("pyproject.toml".into()).or_insert(FLOOR.into());
        for (path, old, new) in &case.edits {
            assert!(files[path].contains(old), "{}", case.name);
            files.insert(path.clone(), files[path].replacen(old, new, 1));
        }
        let paths: Vec<String> = files.keys().cloned().collect();
        let read = |path: &str| files.get(path).cloned();
        let path = &case.edits[0].0;
        let revision = Revision { path, before: &case.files[path], after: &files[path] };
        let hazards = PythonSyntax.compare(&revision, &Sources::new(&paths, &read)).unwrap().hazards;
        if hazards.is_empty() != (case.expect == "merge") {
            wrong.push(format!("{}: {hazards:?}", case.name));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}
