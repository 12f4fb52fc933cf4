//! `greenkeep gate` on patches with a known right answer.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::support::{Greenkeep, Ran, Repo};

#[derive(Deserialize)]
struct Case {
    name: String,
    expect: String,
    /// The check that must hold it.
    by: Option<String>,
    edits: Vec<(String, String, String)>,
    files: BTreeMap<String, String>,
}

fn gate(greenkeep: &Greenkeep, repo: &Repo, edits: &[(&str, &str, &str)]) -> Ran {
    let patch = greenkeep.write("fix.diff", &repo.patch(edits));
    greenkeep.run(&["gate", repo.path(), "--patch", patch.to_str().unwrap(), "--json"])
}

fn objections(report: &Value) -> impl Iterator<Item = &Value> {
    report["checks"].as_array().unwrap().iter().filter(|check| check["verdict"] != "merge")
}

fn judge_all(cases: &str, is_wanted: impl Fn(&Case) -> bool) {
    let mut cases: BTreeMap<String, Vec<Case>> = toml::from_str(cases).unwrap();
    let cases: Vec<Case> = cases.remove("case").unwrap().into_iter().filter(is_wanted).collect();
    assert!(!cases.is_empty());
    let (greenkeep, mut wrong) = (Greenkeep::new(), Vec::new());
    for case in cases {
        let repo = Repo::python();
        case.files.iter().for_each(|(path, text)| repo.write(path, text));
        repo.commit("Start");
        let edits: Vec<_> =
            case.edits.iter().map(|(path, old, new)| (&path[..], &old[..], &new[..])).collect();
        let ran = gate(&greenkeep, &repo, &edits);
        let is_right = match case.by {
            _ if case.expect == "merge" => ran.code == Some(0) && ran.json()["verdict"] == "merge",
            by => {
                ran.code == Some(3)
                    && objections(&ran.json()).any(|check| check["name"].as_str() == by.as_deref())
            }
        };
        wrong.extend((!is_right).then(|| format!("{}: {}{}", case.name, ran.stdout, ran.stderr)));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

const QUICK: [&str; 4] =
    ["import-that-registers", "conditional-arm-never-taken", "mutable-default", "unused-standard-import"];

#[test]
fn harm_is_held_and_safe_fixes_merge() {
    judge_all(include_str!("cases.toml"), |case| QUICK.contains(&case.name.as_str()));
}

#[test]
#[ignore = "slow"]
fn every_other_case_gets_its_right_answer() {
    judge_all(include_str!("cases.toml"), |case| !QUICK.contains(&case.name.as_str()));
}
