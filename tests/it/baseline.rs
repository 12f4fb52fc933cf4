//! Projects install and are measured however they are packaged.

use serde_json::{Value, json};

use crate::support::{Greenkeep, Repo};

const FEES: &str = "def flat():\n    return 3\n\n\ndef bulk():\n    return 2\n";
const TEST: &str = "import fees\n\n\ndef test_flat():\n    assert fees.flat() == 3\n";
const TEST_WITH_SIX: &str =
    "import fees\nimport six\n\n\ndef test_flat():\n    assert fees.flat() == 3 and six.PY3\n";
const PROJECT: &str = "[project]\nname = \"fees\"\nversion = \"1\"\n";

fn baseline(greenkeep: &Greenkeep, repo: &Repo) -> Value {
    greenkeep.report(&["findings", repo.path(), "--only=lint"])["baseline"].take()
}

#[track_caller]
fn assert_measured(greenkeep: &Greenkeep, repo: &Repo) {
    assert_eq!(
        baseline(greenkeep, repo),
        json!({"status": "green", "passed": 1, "coverage": 75.0, "cached": false})
    );
}

#[test]
#[ignore = "slow"]
fn slow_test_dependencies_are_found_wherever_they_are_declared() {
    let poetry =
        "[tool.poetry]\npackage-mode = false\n[tool.poetry.group.test.dependencies]\nsix = \"^1.16\"\n";
    let pdm = format!("{PROJECT}[tool.pdm.dev-dependencies]\ntest = [\"six\"]\n");
    let odd_group = format!("{PROJECT}[dependency-groups]\ntest = []\nhelpers = [\"six\"]\n");
    let pyproject = "pyproject.toml";
    for (path, text) in
        [(pyproject, poetry), (pyproject, &pdm), (pyproject, &odd_group), ("requirements-dev.txt", "six\r\n")]
    {
        let repo =
            Repo::named("fees").file(path, text).file("fees.py", FEES).file("test_fees.py", TEST_WITH_SIX);
        assert_measured(&Greenkeep::new(), &repo);
    }
}

#[test]
#[ignore = "slow"]
fn slow_a_setup_py_project_in_a_subfolder_is_built_and_its_coverage_plugin_hides_nothing() {
    let setup =
        "from setuptools import setup\n\nsetup(name='fees', py_modules=['fees'], package_dir={'': 'lib'})\n";
    let repo = Repo::named("mono")
        .file("app/setup.py", setup)
        .file("app/pytest.ini", "[pytest]\naddopts = --cov=fees --cov-fail-under=100 -n auto\n")
        .file("app/lib/fees.py", FEES)
        .file("app/testing/test_fees.py", TEST);
    let greenkeep =
        Greenkeep::new().config(&format!("repos = [{{ path = '{}', tests = 'app' }}]", repo.path()));
    assert_measured(&greenkeep, &repo);
}

#[test]
#[ignore = "slow"]
fn slow_a_unittest_suite_that_only_tox_knows_how_to_install_is_found() {
    let tests = "import unittest\nimport fees, six\n\n\nclass Fees(unittest.TestCase):\n    \
        def test_flat(self):\n        self.assertEqual(fees.flat(), 3)\n";
    let tox =
        "[testenv]\ndeps =\n    six  # needed\n    py27: no-such-package\ncommands = python -m unittest\n";
    let repo = Repo::python().file("tox.ini", tox).file("fees.py", FEES).file("tests.py", tests);
    assert_measured(&Greenkeep::new(), &repo);
}

#[test]
fn a_workspaces_members_are_installed() {
    let member = format!(
        "{PROJECT}[build-system]\nrequires = [\"flit_core\"]\nbuild-backend = \"flit_core.buildapi\"\n"
    );
    let repo = Repo::named("mono")
        .file("pyproject.toml", "[tool.uv.workspace]\nmembers = [\"packages/*\"]\n")
        .file("packages/fees/pyproject.toml", &member.replace("version", "description = \"Fees\"\nversion"))
        .file("packages/fees/src/fees.py", FEES)
        .file("packages/fees/tests/test_fees.py", TEST);
    assert_measured(&Greenkeep::new(), &repo);
}

#[test]
fn a_red_baseline_names_its_tests_and_only_an_exact_fix_is_tried() {
    let repo = Repo::python()
        .file("fees.py", "import os\n\n\ndef flat():\n    return 4\n")
        .file("test_fees.py", TEST);
    let ran = Greenkeep::new().run(&[repo.path(), "--json"]).exits(1);
    let report = ran
        .says("the tests fail before any change: ")
        .says(" (1 of 1: test_fees.py::test_flat)")
        .says("hint: ")
        .json();
    assert_eq!(report["repos"][0]["baseline"]["status"], "red");
    let message = report["repos"][0]["outcomes"][0]["commit_message"].as_str().unwrap();
    assert!(message.contains("Proof: exact") && message.contains("no test passes without the change"));

    let ran = Greenkeep::new().config("require_tests = true").run(&[repo.path(), "--json"]).exits(1);
    assert_eq!(ran.json()["repos"][0]["outcomes"], json!([]));
}

#[test]
fn a_test_that_breaks_under_tracing_runs_untraced_and_covers_nothing() {
    let shy = "import sys\n\nimport fees\n\n\ndef test_untraced():\n    assert fees.bulk() and sys.gettrace() is None\n";
    let repo = Repo::python().file("fees.py", FEES).file("test_a_shy.py", shy).file("test_fees.py", TEST);
    let measured = baseline(&Greenkeep::new(), &repo);
    assert_eq!(measured, json!({"status": "green", "passed": 2, "coverage": 75.0, "cached": false}));
}

#[test]
fn tests_that_run_none_of_the_repositorys_code_are_refused() {
    let test = "import six\n\n\ndef test_six():\n    assert six.PY3\n";
    let repo =
        Repo::python().file("requirements.txt", "six\n").file("lib/six.py", FEES).file("test_six.py", test);
    Greenkeep::new().run(&[repo.path()]).exits(1).says("ran none of the repository's own code");
}

#[test]
fn a_suite_that_exits_early_with_success_is_not_green() {
    let repo = Repo::python().file("test_exit.py", "import os\n\n\ndef test_exit():\n    os._exit(0)\n");
    Greenkeep::new().run(&[repo.path()]).exits(1).says("the tests do not run");
}

#[test]
fn vendored_and_generated_code_gets_no_findings_and_a_scan_fixes_nothing() {
    let repo = Repo::named("fees").file("ruff.toml", "fix = true\n[lint]\nselect = [\"F\"]\n");
    for path in ["own.py", "pkg/_vendor/a.py", "api_pb2.py", "marked.py"] {
        repo.write(path, "import os\n");
    }
    repo.write("made.py", "# Generated by a tool. DO NOT EDIT.\nimport os\n");
    repo.commit_file(".gitattributes", "marked.py linguist-generated\n");
    let report = Greenkeep::new().report(&["findings", repo.path(), "--only=lint"]);
    assert_eq!(report["baseline"]["status"], "no-tests");
    assert_eq!(
        report["findings"].as_array().unwrap().iter().map(|it| &it["path"]).collect::<Vec<_>>(),
        ["own.py"]
    );
    assert_eq!(report["findings"][0]["workable"], true);
}

#[test]
fn the_demo_merges_a_fix_with_no_account() {
    let report = Greenkeep::new().report(&["demo"]);
    assert_eq!(report["outcomes"][0]["result"], "merged");
    assert!(report["outcomes"][0]["commit_message"].as_str().unwrap().starts_with("fix: F401: "));
}
