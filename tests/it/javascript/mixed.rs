//! A repository with Python and JavaScript is two projects, even in one folder.

use serde_json::{Value, json};

use super::with_node;
use crate::support::Repo;

const FEES: &str = "import os\n\n\ndef flat(count):\n    return count * 2\n";
const TEST_FEES: &str = "import fees\n\n\ndef test_flat():\n    assert fees.flat(3) == 6\n";

fn python() -> Repo {
    Repo::python().file("fees.py", FEES).file("test_fees.py", TEST_FEES)
}

fn paths(report: &Value) -> Vec<&Value> {
    report["projects"].as_array().unwrap().iter().map(|project| &project["path"]).collect()
}

#[test]
#[ignore = "needs Node"]
fn slow_python_keeps_its_findings_and_its_setup_when_javascript_joins_it() {
    let repo = python();
    let list = |settings: &str| {
        let config = format!("repos = [{{ path = '{}', {settings} }}]", repo.path());
        with_node().config(&config).report(&["findings", "--only=lint"])
    };
    let setup = "setup = 'test -n \"$VIRTUAL_ENV\"'";
    let alone = list(setup);
    for folder in ["", "web/", "examples/hello/", "worker/"] {
        repo.write(&format!("{folder}package.json"), "{}");
        repo.write(&format!("{folder}index.js"), "exports.one = 1;\n");
    }
    repo.write("web/package-lock.json", r#"{"lockfileVersion": 3, "packages": {}}"#);
    repo.commit_file("worker/bun.lock", "{}");

    let mixed = list(setup);
    assert_eq!(paths(&mixed), [".", "package.json", "web"]);
    assert_eq!((&mixed["findings"], &mixed["projects"][0]), (&alone["findings"], &alone["projects"][0]));
    let note = "not a project of its own, since greenkeep does not know its package manager or its test runner: worker/";
    assert!(mixed["notes"].as_array().unwrap().contains(&json!(note)), "{mixed:#}");

    assert_eq!(paths(&list("tests = '.'")), ["."]);
    assert_eq!(paths(&list("commands = { test = 'true' }")), ["."]);
}
