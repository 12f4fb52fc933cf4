//! A repository is a list of projects, and a change in one must not harm another.

use serde_json::{Value, json};

use crate::support::{Advisories, Greenkeep, Index, Repo, Wheel};

const FEES: &str = "def flat(count):\n    return count * 2\n";
const TEST_FEES: &str = "import fees\n\n\ndef test_flat():\n    assert fees.flat(3) == 6\n";
const PACKAGE: &str = "[project]\nname = 'fees'\nversion = '1'\ndescription = 'Fees'\n\
                       [build-system]\nrequires = ['flit_core']\nbuild-backend = 'flit_core.buildapi'\n";

fn repo_of(files: &[(&str, &str)]) -> Repo {
    let repo = Repo::named("mono");
    for (path, text) in files {
        repo.write(path, text);
    }
    repo.commit("Start");
    repo
}

fn column<'a>(rows: &'a Value, pointer: &str) -> Vec<&'a Value> {
    rows.as_array().unwrap().iter().map(|row| row.pointer(pointer).unwrap()).collect()
}

#[test]
fn a_repository_of_two_projects_is_tended_with_no_setting() {
    // Each has a module of the same name, so neither could be tested in the other's place.
    let repo = repo_of(&[
        ("pyproject.toml", "[project]\nname = 'shop'\nversion = '1'\n"),
        ("fees.py", FEES),
        ("test_fees.py", TEST_FEES),
        ("bot/requirements.txt", "six\n"),
        ("bot/fees.py", "import os\n\nimport six\n\n\ndef flat(count):\n    return count + six.PY3 * 3\n"),
        ("bot/test_fees.py", TEST_FEES),
        ("examples/hello/requirements.txt", "no-such-package-here\n"),
        ("examples/hello/hello.py", ""),
    ]);
    let greenkeep = Greenkeep::new();
    let report = greenkeep.report(&[repo.path(), "--only=lint"]);

    assert_eq!(column(&report["projects"], "/path"), [".", "bot"]);
    assert_eq!(
        report["baseline"],
        json!({"status": "green", "passed": 2, "coverage": 100.0, "cached": false})
    );
    assert_eq!(column(&report["findings"], "/project"), ["bot"]);
    let outcome = &report["outcomes"][0];
    assert_eq!(outcome["result"], "merged", "{outcome:#}");
    let check =
        json!({"name": "projects", "verdict": "merge", "detail": "the tests in the top folder still pass"});
    assert!(outcome["checks"].as_array().unwrap().contains(&check), "{outcome:#}");

    // The id is the one that the finding has where a setting names its folder.
    let told = greenkeep.config(&format!("repos = [{{ path = '{}', tests = 'bot' }}]", repo.path()));
    let alone = told.report(&["findings", repo.path(), "--only=lint"]);
    assert_eq!(column(&alone["projects"], "/path"), ["bot"]);
    assert_eq!(alone["findings"][0]["id"], report["findings"][0]["id"]);
}

#[test]
fn a_change_that_breaks_a_project_which_installs_a_copy_of_it_is_rejected() {
    // Only the other project's test can tell that a line moved.
    let test_shop =
        "import shop\n\n\ndef test_source():\n    assert shop.fees.flat.__code__.co_firstlineno == 1\n";
    let repo = repo_of(&[
        ("lib/pyproject.toml", PACKAGE),
        ("lib/fees.py", FEES),
        ("lib/test_fees.py", TEST_FEES),
        ("shop/requirements.txt", "../lib\n"),
        ("shop/shop.py", "import fees\n\nPRICE = fees.flat(1)\n"),
        ("shop/test_shop.py", test_shop),
    ]);
    let greenkeep = Greenkeep::new();
    let patch =
        greenkeep.write("fix.patch", &repo.patch(&[("lib/fees.py", "def flat", "# Doubled.\ndef flat")]));
    let ran = greenkeep.run(&["gate", repo.path(), "--patch", patch.to_str().unwrap()]).exits(3);
    ran.says("reject").says("in shop/, shop/test_shop.py::test_source fails");
}

#[test]
fn a_project_that_does_not_install_holds_only_the_changes_that_it_may_depend_on() {
    let with_unused_import = |source: &str| format!("import os\n\n\n{source}");
    let repo = repo_of(&[
        ("lib/requirements.txt", ""),
        ("lib/fees.py", &with_unused_import(FEES)),
        ("lib/test_fees.py", TEST_FEES),
        ("shop/requirements.txt", "./missing\n"),
        ("shop/shop.py", "import bills\n"),
        ("lib/bills.py", "import fees\n\nFLAT = fees.flat(1)\n"),
        ("tool/requirements.txt", ""),
        ("tool/rates.py", &with_unused_import(FEES)),
        ("tool/test_rates.py", &TEST_FEES.replace("fees", "rates")),
    ]);
    // An exact change would not wait for a project that cannot be tested.
    let greenkeep = Greenkeep::new().config("require_tests = true");
    let ran = greenkeep.run(&[repo.path(), "--only=lint", "--json"]).exits(1);
    let report = ran.says("in shop/, the project does not install").json()["repos"][0].take();
    assert_eq!(column(&report["projects"], "/baseline/status"), ["green", "error", "green"]);
    assert_eq!(column(&report["outcomes"], "/result"), ["waiting", "merged"]);
    let reason = report["outcomes"][0]["reason"].as_str().unwrap();
    assert!(
        reason.ends_with("shop.py names `bills`, and lib/bills.py names `fees`, which changes"),
        "{reason}"
    );
}

#[test]
fn the_top_keeps_its_own_suite_and_a_faulty_manifest_stops_only_its_project() {
    let repo = repo_of(&[
        ("package.json", "{}"),
        ("Makefile", "test:\n\ttrue\n"),
        ("requirements.txt", ""),
        ("deploy.py", ""),
        ("backend/requirements.txt", ""),
        ("backend/__init__.py", ""),
        ("backend/fees.py", &format!("import os\n\n\n{FEES}")),
        ("backend/test_fees.py", &TEST_FEES.replace("import fees", "from backend import fees")),
        ("bot/pyproject.toml", "[project"),
        ("bot/bot.py", ""),
        ("examples/hello/requirements.txt", ""),
        ("examples/hello/hello.py", ""),
    ]);
    let ran = Greenkeep::new().run(&["findings", repo.path(), "--only=lint", "--json"]).exits(1);
    let ran = ran.says("in bot/, bot/pyproject.toml: TOML parse error").says(
        "not a project of its own, since it lies in a hidden folder, or in one for examples, docs or tests: \
         examples/hello/",
    );
    let report = ran.says("in bot/, only the pinned versions were checked").json()["repos"][0].take();
    assert_eq!(column(&report["projects"], "/path"), [".", "backend", "bot"]);
    assert_eq!(column(&report["projects"], "/baseline/status"), ["green", "green", "error"]);
    assert_eq!(column(&report["findings"], "/project"), ["backend"]);
}

#[test]
#[ignore = "slow"]
fn slow_a_faulty_manifest_at_the_top_does_not_stop_the_projects_below() {
    for manifest in ["pyproject.toml", "package.json"] {
        let repo = repo_of(&[
            (manifest, "[project"),
            ("lib/requirements.txt", ""),
            ("lib/fees.py", &format!("import os\n\n\n{FEES}")),
            ("lib/test_fees.py", TEST_FEES),
        ]);
        let ran = Greenkeep::new().run(&[repo.path(), "--only=lint", "--json"]).exits(1);
        let report = ran.says(&format!("in the top folder, {manifest}: ")).json()["repos"][0].take();
        assert_eq!(column(&report["projects"], "/baseline/status"), ["error", "green"]);
        assert_eq!(column(&report["outcomes"], "/result"), ["merged"]);
    }
}

#[test]
#[ignore = "slow"]
fn slow_a_folder_of_tests_covers_the_code_around_it_with_its_own_requirements() {
    let repo = repo_of(&[
        ("requirements.txt", ""),
        ("fees.py", FEES),
        ("qa/requirements.txt", "six\n"),
        ("qa/test_fees.py", &format!("import six\n{TEST_FEES}")),
    ]);
    let report = Greenkeep::new().report(&["findings", repo.path(), "--only=lint"]);
    assert_eq!(column(&report["projects"], "/path"), ["."]);
    assert_eq!(
        report["baseline"],
        json!({"status": "green", "passed": 1, "coverage": 100.0, "cached": false})
    );
    let note = "not a project of its own, since it has only tests, which may cover the code around it: qa/";
    assert_eq!(report["notes"], json!([note]));
}

#[test]
#[ignore = "slow"]
fn slow_the_tests_that_pass_in_a_red_project_must_pass_again() {
    // No file of the red project names the changed one.
    let reads_source = "import shop\n\n\ndef test_source():\n    \
                        assert 'doubled' not in open('../lib/fees.' + 'p' + 'y').read()\n";
    let stops_early = "import pytest\n\n\ndef test_last():\n    pytest.exit('enough')\n";
    let repo = repo_of(&[
        ("lib/requirements.txt", ""),
        ("lib/fees.py", FEES),
        ("lib/test_fees.py", TEST_FEES),
        ("shop/requirements.txt", ""),
        ("shop/shop.py", "PRICE = 1\n"),
        ("shop/test_a.py", reads_source),
        ("shop/test_z.py", stops_early),
    ]);
    let greenkeep = Greenkeep::new();
    let judge = |comment: &str| {
        let patch = repo.patch(&[("lib/fees.py", "* 2", &format!("* 2  # {comment}"))]);
        greenkeep.run(&[
            "gate",
            repo.path(),
            "--patch",
            greenkeep.write("fix.patch", &patch).to_str().unwrap(),
        ])
    };
    judge("doubled").exits(3).says("in shop/, shop/test_a.py::test_source no longer passes");
    judge("twice").exits(0).says("the tests that passed in shop/ still do");
}

#[test]
#[ignore = "slow"]
fn slow_an_ignore_holds_a_vulnerability_when_the_folder_of_its_lock_becomes_a_project() {
    let index = Index::with([Wheel::of("alpha 1.0")]);
    let api = index.project("api", "dependencies = ['alpha']").locked();
    let repo = repo_of(&[
        ("api/pyproject.toml", &api.read("pyproject.toml")),
        ("api/uv.lock", &api.read("uv.lock")),
    ]);
    index.publish([Wheel::of("alpha 1.1")]);
    let advisories = Advisories::start();
    advisories.publish("PYSEC-2024-1", "alpha", "0", "1.1");
    let list = |greenkeep: &Greenkeep| {
        greenkeep.report(&["findings", "--only=vulnerable", repo.path()])["findings"][0].take()
    };
    let machines = [(); 2].map(|()| Greenkeep::new().advisories(&advisories));
    // The second machine knows nothing but the id.
    let before = list(&machines[0]);
    repo.write("api/fees.py", FEES);
    repo.commit_file("api/test_fees.py", TEST_FEES);
    for greenkeep in &machines {
        greenkeep.run(&["ignore", before["id"].as_str().unwrap()]).exits(0);
        let now = list(greenkeep);
        assert_eq!(now["title"], "bump alpha from 1.0 to 1.1");
        assert!(now["why_not"].as_str().is_some_and(|why| why.starts_with("ignored")), "{now:#}");
    }
}
