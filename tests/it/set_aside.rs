//! A red suite is a smaller green one.

use serde_json::json;

use crate::support::{Greenkeep, Index, Repo, Wheel};

const FEES: &str = "def flat():\n    return 4\n\n\ndef bulk():\n    return 2\n";
const TEST_FLAT: &str = "import fees\n\n\ndef test_flat():\n    assert fees.flat() == 4\n";
const TEST_BULK: &str = "\n\ndef test_bulk():\n    assert fees.bulk() == 1\n";

#[test]
fn failing_tests_are_named_and_cover_nothing_and_the_rest_prove_a_fix() {
    let repo = Repo::python();
    repo.write("fees.py", &format!("import os\n\n\n{FEES}"));
    repo.write("test_fees.py", &format!("{TEST_FLAT}{TEST_BULK}"));
    repo.write("rates.py", "RATE = 1\n");
    repo.write("test_rates.py", "import rates\n\n\ndef test_rate():\n    assert rates.RATE == 2\n");
    repo.commit_file("test_gone.py", "from fees import gone\n\n\ndef test_gone():\n    assert gone()\n");

    let ran = Greenkeep::new().run(&[repo.path(), "--only=lint", "--json"]).exits(0);
    let report = ran.says("they are set aside").json()["repos"][0].take();
    let failing = ["test_fees.py::test_bulk", "test_gone.py", "test_rates.py::test_rate"];
    assert_eq!(report["projects"][0]["set_aside"], json!(failing));
    // Neither `return 2` nor the module that only a failing test imports counts as covered.
    assert_eq!(
        report["baseline"],
        json!({"status": "green", "passed": 1, "coverage": 66.7, "cached": false})
    );
    let outcome = &report["outcomes"][0];
    assert_eq!(outcome["result"], "merged", "{outcome:#}");
    let checks = outcome["checks"].as_array().unwrap();
    let check = checks.iter().find(|check| check["name"] == "set-aside").unwrap();
    assert!(check["detail"].as_str().unwrap().ends_with(&failing.join(", ")), "{check}");
}

#[test]
#[ignore = "slow"]
fn slow_neither_an_xfail_nor_a_file_that_the_settings_name_covers_anything() {
    for pytest in ["pytest", "pytest==6.2.5"] {
        let repo = Repo::python();
        repo.write("requirements-dev.txt", &format!("{pytest}\n"));
        repo.write("pytest.ini", "[pytest]\naddopts = test_fees.py test_rates.py\n");
        repo.write("fees.py", FEES);
        let expected_to_fail = TEST_BULK.replace("def ", "@pytest.mark.xfail\ndef ");
        repo.write("test_fees.py", &format!("import pytest\n{TEST_FLAT}{expected_to_fail}"));
        repo.write("rates.py", "RATE = 1\n");
        repo.commit_file("test_rates.py", "import rates\n\n\ndef test_rate():\n    assert rates.RATE == 2\n");

        let report =
            Greenkeep::new().run(&["findings", repo.path(), "--only=lint", "--json"]).exits(0).json();
        // Of five statements, `return 2` and `RATE = 1` are left.
        assert_eq!(report["repos"][0]["baseline"]["coverage"], 60.0, "{pytest}: {report:#}");
    }
}

#[test]
fn a_test_that_is_set_aside_must_not_fail_in_a_new_way() {
    let test_source = "import fees\n\n\ndef test_line():\n    line = fees.flat.__code__.co_firstlineno\n    assert line == 0\n";
    let repo = Repo::python()
        .file("fees.py", FEES)
        .file("test_fees.py", TEST_FLAT)
        .file("test_line.py", test_source);
    let greenkeep = Greenkeep::new();
    let patch =
        greenkeep.write("fix.patch", &repo.patch(&[("fees.py", "def flat", "# In euros.\ndef flat")]));
    let ran = greenkeep.run(&["gate", repo.path(), "--patch", patch.to_str().unwrap()]).exits(3);
    ran.says("test_line.py::test_line fails in a new way: assert 2 == 0").says("verdict: draft");
}

#[test]
fn a_test_that_passed_at_the_last_run_is_a_problem_when_it_fails() {
    let repo = Repo::python().file("fees.py", &FEES.replace('2', "1"));
    repo.commit_file("test_fees.py", &format!("{TEST_FLAT}{TEST_BULK}"));
    let greenkeep = Greenkeep::new();
    let run = || greenkeep.run(&["findings", repo.path(), "--only=lint"]);
    run().exits(0);

    repo.commit_file("fees.py", FEES);
    run().exits(1).says("tests that passed at the last run fail now: test_fees.py::test_bulk");
    run().exits(0).says("1 set aside").says("test_fees.py::test_bulk");
}

#[test]
#[ignore = "slow"]
fn slow_each_lock_is_bumped_only_on_its_own_projects_passing_tests() {
    let index = Index::with([Wheel::of("alpha 1.0")]);
    let locked = index.project("shop", "dependencies = ['alpha']").locked();
    index.publish([Wheel::of("alpha 1.1")]);
    let repo = Repo::named("mono");
    // In `api` only a failing test loads the package.
    for (folder, answer) in [("api", 41), ("shop", 42)] {
        let test = format!("import alpha\n\n\ndef test_answer():\n    assert alpha.answer() == {answer}\n");
        repo.write(&format!("{folder}/test_answer.py"), &test);
        repo.write(&format!("{folder}/fees.py"), FEES);
        repo.write(&format!("{folder}/test_fees.py"), TEST_FLAT);
        for file in ["pyproject.toml", "uv.lock"] {
            repo.write(&format!("{folder}/{file}"), &locked.read(file));
        }
    }
    repo.commit("Start");

    let report = Greenkeep::new().report(&[repo.path(), "--only=outdated"]);

    let [api, shop] = &report["outcomes"].as_array().unwrap()[..] else { panic!("{report:#}") };
    assert_eq!([&api["finding"]["path"], &api["reason"]], ["api/uv.lock", "loaded: no test loads alpha 1.1"]);
    assert_eq!([&shop["finding"]["path"], &shop["result"]], ["shop/uv.lock", "merged"]);
}
