//! The four test runners. Every project here is model-written.

use serde_json::{Value, json};

use super::{npm_project, with_node};
use crate::support::Repo;

const FEES: &str =
    "exports.fee = function (total) {\n  if (total > 100) {\n    return 2;\n  }\n  return 5;\n};\n";

/// Of two namesakes one fails, and only that one reaches `return 2`.
const TESTS: &str = "const assert = require('node:assert');\nconst { fee } = require('../fees.js');\n\
    describe('fee', () => {\n  it('is right', () => assert.equal(fee(1), 5));\n  \
    it('is right', () => assert.equal(fee(200), 3));\n  it.skip('later', () => fee(200));\n});\n";

struct Runner {
    script: &'static str,
    packages: Value,
    /// What a test file needs for `describe` and `it`.
    prelude: &'static str,
}

fn node_test() -> Runner {
    let prelude = "const { describe, it } = require('node:test');\n";
    Runner { script: "node --test --watch test/*.js", packages: json!({}), prelude }
}

fn installed_runners() -> [Runner; 3] {
    let jest = "jest --watchAll --coverage --coverageThreshold='{\"global\":{\"lines\":100}}'";
    [
        ("eslint . && vitest --globals --coverage", json!({"vitest": "5.1.2"})),
        (jest, json!({"jest": "30.5.2"})),
        ("c8 --100 mocha --bail --parallel", json!({"mocha": "12.0.3"})),
    ]
    .map(|(script, packages)| Runner { script, packages, prelude: "" })
}

impl Runner {
    fn project(&self, tests: &str) -> Repo {
        npm_project(
            json!({"type": "commonjs", "scripts": {"test": self.script}, "devDependencies": self.packages}),
        )
        .file("fees.js", FEES)
        .file("test/fees.test.js", &format!("{}{tests}", self.prelude))
    }

    fn sets_failures_aside(&self) {
        let repo = self.project(TESTS).file("test/gone.test.js", "require('../gone.js');\n");
        let report = with_node().report(&["findings", repo.path(), "--only=untested"]);
        let failing = json!(["test/fees.test.js::fee > is right #2", "test/gone.test.js"]);
        assert_eq!(report["projects"][0]["set_aside"], failing, "{}: {report:#}", self.script);
        let baseline = json!({"status": "green", "passed": 1, "coverage": 75.0, "cached": false});
        assert_eq!(report["baseline"], baseline, "{}", self.script);
    }

    /// The first test passes, so only the way in which the run ends can keep it from being green.
    fn never_takes_for_green(&self, trap: &str) {
        let good = "it('good', () => { require('../fees.js').fee(1); });";
        let repo = self.project(&format!(
            "{good}\n{trap}\nit('last', () => new Promise((go) => setTimeout(go, 50)));\n"
        ));
        let report = with_node().run(&["findings", repo.path(), "--only=untested", "--json"]).json()["repos"]
            [0]
        .take();
        let is_noticed = report["baseline"]["status"] == "red"
            || report["projects"][0]["set_aside"].as_array().is_some_and(|tests| !tests.is_empty());
        assert!(is_noticed, "{} with {trap}: {report:#}", self.script);
    }
}

const TRAPS: [&str; 2] = [
    "it('exits', () => { process.exit(0); });",
    "it('rejects', () => { Promise.reject(new Error('late')); });",
];

#[test]
#[ignore = "needs Node"]
fn a_failing_namesake_and_a_file_that_does_not_load_are_set_aside_and_cover_nothing() {
    node_test().sets_failures_aside();
}

#[test]
#[ignore = "needs Node"]
fn a_suite_that_exits_early_or_leaves_a_rejection_is_not_green() {
    TRAPS.iter().for_each(|trap| node_test().never_takes_for_green(trap));
}

#[test]
#[ignore = "needs Node"]
fn slow_vitest_jest_and_mocha_are_followed_in_the_same_way() {
    for runner in installed_runners() {
        runner.sets_failures_aside();
        TRAPS.iter().for_each(|trap| runner.never_takes_for_green(trap));
        if !runner.script.contains("mocha") {
            runner
                .never_takes_for_green("it('has no snapshot yet', () => { expect(1).toMatchSnapshot(); });");
        }
    }
}

fn built_project() -> Repo {
    let scripts = json!({"build": "rm -rf lib && cp -r src lib", "test": "node --test lib/*.test.js"});
    let tests = "import assert from 'node:assert';\nimport test from 'node:test';\nimport { fee } from './fees.js';\n\
                 test('flat', () => assert.equal(fee(1), 5));\ntest('wrong', () => assert.equal(fee(200), 3));\n";
    npm_project(json!({"scripts": scripts}))
        .file(".gitignore", "lib\nnode_modules\n")
        .file("src/fees.js", &FEES.replace("exports.fee", "export const fee"))
        .file("src/fees.test.js", tests)
}

#[test]
#[ignore = "needs Node"]
fn tests_that_run_from_build_output_cover_the_source_and_see_each_change() {
    let (repo, greenkeep) = (built_project(), with_node());
    let report = greenkeep.report(&["findings", repo.path(), "--only=untested"]);
    assert_eq!(report["projects"][0]["set_aside"], json!(["src/fees.test.js::wrong"]), "{report:#}");
    assert_eq!(report["baseline"]["coverage"], 75.0);
    let patch = greenkeep.write("fix.patch", &repo.patch(&[("src/fees.js", "return 5", "return 6")]));
    greenkeep
        .run(&["gate", repo.path(), "--patch", patch.to_str().unwrap()])
        .says("src/fees.test.js::flat fails");
}

#[test]
#[ignore = "needs Node"]
fn slow_code_with_no_semicolons_is_covered_and_a_file_that_loads_only_without_counters_holds_no_fix() {
    let head =
        "import assert from 'node:assert'\nimport test from 'node:test'\nimport { fee } from './fees.ts'\n";
    let fees = "const name = 'flat'\ntype Fee = number\nexport const fee = (): Fee => name.length\n";
    let repo = npm_project(json!({"scripts": {"test": "node --test"}}))
        .file("fees.ts", fees)
        .file("a.test.ts", &format!("{head}assert.ok(String(fee).length < 40)\ntest('loads', () => {{}})\n"))
        .file("b.test.ts", &format!("{head}test('flat', () => assert.equal(fee(), 4))\n"));
    let greenkeep = with_node();
    let report = greenkeep.report(&["findings", repo.path(), "--only=untested"]);
    assert_eq!(
        report["baseline"],
        json!({"status": "green", "passed": 2, "coverage": 100.0, "cached": false})
    );
    let patch = greenkeep.write("fix.patch", &repo.patch(&[("fees.ts", "'flat'", "\"flat\"")]));
    greenkeep.run(&["gate", repo.path(), "--patch", patch.to_str().unwrap()]).exits(0).says("2 tests passed");
}

#[test]
#[ignore = "needs Node"]
fn a_test_that_reads_the_source_as_text_passes_without_the_counters() {
    let tests = "const assert = require('node:assert');\nconst { fee } = require('../fees.js');\n\
                 it('flat', () => assert.equal(fee(1), 5));\n\
                 it('short', () => assert.ok(fee(200) && String(fee).length < 80));\n";
    let report = with_node().report(&["findings", node_test().project(tests).path(), "--only=untested"]);
    assert_eq!(
        report["baseline"],
        json!({"status": "green", "passed": 2, "coverage": 75.0, "cached": false})
    );
}

#[test]
#[ignore = "needs Node"]
fn a_suite_that_cannot_start_is_explained() {
    let tests = "import 'node:test';\nimport 'left-pad';\n";
    for (scripts, error, hint) in [
        (json!({"test": "node --test"}), "Cannot find package 'left-pad'", "declare the missing package"),
        (json!({"test": "vitest"}), "vitest: not found", "declare the missing package"),
        (
            json!({"pretest": "cp no.json a.json", "test": "node --test"}),
            "the build `cp no.json",
            "fresh clone",
        ),
    ] {
        let repo = npm_project(json!({"scripts": scripts})).file("fees.js", FEES).file("a.test.js", tests);
        with_node().run(&["findings", repo.path(), "--only=untested"]).exits(1).says(error).says(hint);
    }
}

#[test]
#[ignore = "needs Node"]
fn slow_a_snapshot_is_never_written_and_a_change_to_one_is_rejected() {
    let runner = Runner { script: "node --test --test-update-snapshots", ..node_test() };
    let snapshot = "test/fees.test.js.snapshot";
    let repo = runner
        .project("it('flat', (t) => t.assert.snapshot(require('../fees.js').fee(1)));\n")
        .file(snapshot, "exports[`flat 1`] = `\n5\n`;\n");
    let greenkeep = with_node();
    let gate = |edits: &[(&str, &str, &str)]| {
        let patch = greenkeep.write("fix.patch", &repo.patch(edits));
        greenkeep.run(&["gate", repo.path(), "--patch", patch.to_str().unwrap()])
    };
    let dearer = ("fees.js", "return 5", "return 6");
    gate(&[dearer]).exits(3).says("test/fees.test.js::flat fails");
    gate(&[dearer, (snapshot, "5", "6")]).exits(3).says("test/fees.test.js.snapshot is not source code");
}
