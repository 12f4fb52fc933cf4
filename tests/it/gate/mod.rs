//! `greenkeep gate` on patches with a known right answer.

mod forks;

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::support::{Greenkeep, Index, Ran, Repo, Wheel};

#[derive(Deserialize)]
pub struct Case {
    pub name: String,
    expect: String,
    /// For any verdict but `merge`, the check that must give it.
    by: Option<String>,
    /// A check that must object as well, if less strongly.
    also: Option<String>,
    /// An expression whose value the patch changes.
    pub harm: Option<String>,
    pub edits: Vec<(String, String, String)>,
    pub files: BTreeMap<String, String>,
}

fn gate(greenkeep: &Greenkeep, repo: &Repo, edits: &[(&str, &str, &str)]) -> Ran {
    let patch = greenkeep.write("fix.diff", &repo.patch(edits));
    greenkeep.run(&["gate", repo.path(), "--patch", patch.to_str().unwrap(), "--json"])
}

fn objections(report: &Value) -> impl Iterator<Item = &Value> {
    report["checks"].as_array().unwrap().iter().filter(|check| check["verdict"] != "merge")
}

fn judge_all(is_wanted: impl Fn(&Case) -> bool) {
    let text = [
        include_str!("cases.toml"),
        include_str!("variants.toml"),
        include_str!("reviewed.toml"),
        include_str!("compared.toml"),
    ]
    .concat();
    let mut cases: BTreeMap<String, Vec<Case>> = toml::from_str(&text).unwrap();
    let cases: Vec<Case> = cases.remove("case").unwrap().into_iter().filter(is_wanted).collect();
    judge(&Greenkeep::new(), Repo::python, cases);
}

/// Each case's files are added to a new `project`.
pub fn judge(greenkeep: &Greenkeep, project: fn() -> Repo, cases: Vec<Case>) {
    assert!(!cases.is_empty());
    let mut wrong = Vec::new();
    for case in cases {
        let repo = project();
        case.files.iter().for_each(|(path, text)| repo.write(path, text));
        repo.commit("Start");
        let edits: Vec<_> =
            case.edits.iter().map(|(path, old, new)| (&path[..], &old[..], &new[..])).collect();
        let ran = gate(greenkeep, &repo, &edits);
        let code = if case.expect == "merge" { 0 } else { 3 };
        let is_right = ran.code == Some(code) && {
            let report = ran.json();
            let deciding = objections(&report).find(|check| check["verdict"] == case.expect);
            let by = deciding.and_then(|check| check["name"].as_str());
            let objects = |name: &String| objections(&report).any(|check| check["name"] == *name);
            report["verdict"] == case.expect && by == case.by.as_deref() && case.also.iter().all(objects)
        };
        wrong.extend((!is_right).then(|| format!("{}: {}{}", case.name, ran.stdout, ran.stderr)));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// One for each check that decides. What the source alone shows of every case is tested in process.
const HARMFUL: [&str; 10] = [
    "import-that-registers",
    "imported-tests-vanish",
    "conditional-arm-never-taken",
    "boundary-untested",
    "explanation-deleted",
    "lint-silenced",
    "assertion-rewritten",
    "assertion-weakened",
    "none-test-on-a-null-object",
    "fromkeys-shares-a-list",
];
const SAFE: [&str; 5] = [
    "mutable-default",
    "unused-standard-import",
    "continuation-line-with-crlf",
    "tested-through-a-subprocess",
    "modern-hints-and-import",
];

#[test]
fn harm_is_held() {
    judge_all(|case| HARMFUL.contains(&case.name.as_str()));
}

#[test]
fn safe_fixes_merge() {
    judge_all(|case| SAFE.contains(&case.name.as_str()));
}

#[test]
#[ignore = "slow"]
fn slow_every_other_harm_is_held() {
    judge_all(|case| case.expect != "merge" && !HARMFUL.contains(&case.name.as_str()));
}

#[test]
#[ignore = "slow"]
fn slow_every_other_safe_fix_merges() {
    judge_all(|case| case.expect == "merge" && !SAFE.contains(&case.name.as_str()));
}

/// `state` lasts from one run of the suite to the next, so the test passes only in the baseline.
const FAILS_FROM_NOW_ON: &str = "import pathlib\n\nimport fees\n\n\ndef test_weather():\n    \
    state = pathlib.Path.home() / 'state'\n    was_there = state.exists()\n    state.touch()\n    \
    assert fees.flat() and not was_there\n";

#[test]
fn a_test_that_also_fails_without_the_change_is_named_and_holds_the_merge() {
    let repo = Repo::python().file("fees.py", "import os\n\n\ndef flat():\n    return 3\n");
    let repo = repo.file("test_fees.py", FAILS_FROM_NOW_ON);
    let report = gate(&Greenkeep::new(), &repo, &[("fees.py", "import os\n", "")]).exits(3).json();
    assert_eq!(report["verdict"], "draft");
    let objection = objections(&report).next().unwrap();
    assert_eq!(objection["name"], "flaky");
    assert!(objection["detail"].as_str().unwrap().starts_with("test_fees.py::test_weather seems flaky"));
}

#[test]
fn a_patch_that_cannot_be_used_is_wrong_usage() {
    let greenkeep = Greenkeep::new();
    let repo = Repo::python().file("fees.py", "RATE = 1\n");
    let stale = "--- a/fees.py\n+++ b/fees.py\n@@ -1 +1 @@\n-RATE = 2\n+RATE = 3\n";
    for (text, complaint) in
        [(" \n", "holds no patch"), ("hello\n", "does not apply"), (stale, "does not apply")]
    {
        greenkeep.write("fix.diff", text);
        greenkeep.run(&["gate", repo.path(), "--patch", "fix.diff"]).exits(2).says(complaint).says("hint:");
    }
    greenkeep.run(&["gate", repo.path(), "--patch", "missing.diff"]).exits(2).says("cannot be read");
}

#[test]
fn a_fix_takes_along_the_import_that_it_was_the_last_to_use() {
    let repo = Repo::python()
        .file("ruff.toml", "lint.select = ['F', 'UP045']\n")
        .file("fees.py", "from typing import Optional\n\n\ndef flat(n: Optional[int]):\n    return n\n")
        .file("test_fees.py", "import fees\n\n\ndef test_flat():\n    assert fees.flat(3) == 3\n");
    let outcome = &Greenkeep::new().report(&[repo.path(), "--only", "lint"])["outcomes"][0];
    assert_eq!(outcome["result"], "merged", "{outcome}");
    assert!(outcome["diff"].as_str().unwrap().contains("-from typing import Optional"));
}

#[test]
fn an_unused_package_is_dropped_only_if_loading_it_changes_nothing_else() {
    let index = Index::with([
        Wheel::of("host 1.0").source("FORMATS = {}\n"),
        Wheel::of("plugin 1.0").source("import host\n\nhost.FORMATS['avif'] = len\n"),
        Wheel::of("quiet 1.0").source("import re\n\nWORD = re.compile('[a-z]+')\n"),
    ]);
    let repo = index.project("shop", "dependencies = ['host', 'plugin', 'quiet']");
    repo.write(
        "app.py",
        "import host\nimport plugin\nimport quiet\n\n\ndef formats():\n    return list(host.FORMATS)\n",
    );
    let repo = repo
        .file("test_app.py", "import app\n\n\ndef test_formats():\n    assert app.formats() is not None\n");
    let greenkeep = Greenkeep::new();
    gate(&greenkeep, &repo, &[("app.py", "import quiet\n", "")]).exits(0);
    let held = gate(&greenkeep, &repo, &[("app.py", "import plugin\n", "")]).exits(3).json();
    let objection = objections(&held).next().unwrap()["detail"].as_str().unwrap();
    assert!(objection.ends_with("loading it changes `host.FORMATS`"), "{objection}");
}

#[test]
#[ignore = "slow"]
fn slow_an_unused_package_stays_if_it_works_through_c_or_loads_a_part_of_another() {
    let index = Index::with([
        Wheel::of("filters 1.0").source("import _ctypes, ctypes\n\nctypes.CDLL(_ctypes.__file__)\n"),
        Wheel::of("editor 1.0").source("import readline\n"),
        Wheel::of("entities 1.0").source("import codecs\n\ncodecs.register_error('entity', len)\n"),
        Wheel::of("host 1.0").source(""),
        Wheel::of("tree 1.0").module("host/tree").source("ROOT = 1\n"),
        Wheel::of("eager 1.0").source("import host.tree\n"),
    ]);
    let repo = index.project("shop", "dependencies = ['filters', 'editor', 'entities', 'host', 'tree', 'eager']").file(
        "app.py",
        "import filters\nimport editor\nimport entities\nimport host\nimport eager\n\n\ndef root():\n    return host.tree.ROOT\n",
    );
    let greenkeep = Greenkeep::new();
    for (import, reason) in [
        ("import filters\n", "changes a library of C code"),
        ("import editor\n", "changes the line editor"),
        ("import entities\n", "changes how codecs handle errors"),
        ("import eager\n", "app.py uses `host.tree` without importing it"),
    ] {
        let held = gate(&greenkeep, &repo, &[("app.py", import, "")]).exits(3).json();
        let objection = objections(&held).next().unwrap()["detail"].as_str().unwrap();
        assert!(objection.ends_with(reason), "{objection}");
    }
}
