//! A repository with Python and JavaScript is two projects, even in one folder.

use serde_json::{Value, json};

use super::{run_with_node, with_node};
use crate::support::hosted::{World, text};
use crate::support::{Repo, peer};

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

#[test]
#[ignore = "needs Gitea and Node"]
fn slow_a_python_fix_and_a_typescript_fix_are_merged_in_one_repository() {
    let manifest = json!({
        "type": "module",
        "scripts": {"test": "node --test"},
        "devDependencies": {"typescript": "5.9.3"},
    });
    let price = "export function price(count: number): number {\n  if (!!count) {\n    return count * 2;\n  }\n  \
                 return 1;\n}\n";
    let test = "import assert from 'node:assert/strict';\nimport test from 'node:test';\n\
                import { price } from '../src/price.ts';\n\n\
                test('price', () => {\n  assert.deepEqual([price(3), price(0)], [6, 1]);\n});\n";
    let local = python()
        .file(".gitignore", "node_modules\n")
        .file("package.json", &manifest.to_string())
        .file("tsconfig.json", r#"{"compilerOptions": {"strict": true}, "include": ["src"]}"#)
        .file("src/price.ts", price)
        .file("test/price.test.ts", test);
    run_with_node(local.root(), "npm install --package-lock-only --prefer-offline --no-audit");
    local.commit("Lock the packages");
    let world = World::new().with_ci("success");
    let repo = world.host_repo("mixed", local, 0);
    let greenkeep = world.greenkeep(&[&repo], "").first_on_path(peer("GREENKEEP_TEST_NODE"));

    let report = greenkeep.report(&["--push", "--only=lint"]);
    assert_eq!(paths(&report), [".", "package.json"]);
    assert_eq!(repo.pull_states(), ["merged", "merged"], "{report:#}");
    repo.pull("main");
    assert!(!repo.local.read("fees.py").contains("import os"));
    assert_eq!(repo.local.read("src/price.ts"), price.replace("!!", ""));
    let bodies: String = repo.remote.pulls().iter().map(|pull| text(&pull["body"])).collect();
    for evidence in
        ["in the top folder still pass", "in the top folder (JavaScript) still pass", "tsc --noEmit"]
    {
        assert!(bodies.contains(evidence), "{evidence} is not in {bodies}");
    }
}
