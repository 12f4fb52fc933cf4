//! What the gate could not read or did not see run is never taken for safe.

use serde_json::Value;

use crate::support::crew::Team;
use crate::support::{Greenkeep, Index, Repo, Say, Wheel};

const FEES: &str = "import os\n\n\ndef flat():\n    return 3\n";
const TEST_FEES: &str = "import fees\n\n\ndef test_flat():\n    assert fees.flat() == 3\n";

fn fees() -> Repo {
    Repo::python().file("fees.py", FEES).file("test_fees.py", TEST_FEES)
}

fn commit_bytes(repo: &Repo, path: &str, bytes: &[u8]) {
    std::fs::write(repo.root().join(path), bytes).unwrap();
    repo.commit(&format!("Write {path}"));
}

/// Source that ends in a comment of 16 MiB.
fn oversized(source: &str) -> Vec<u8> {
    format!("{source}#{}\n", "x".repeat(16 << 20)).into_bytes()
}

/// The verdict, and what each check that gave it said.
fn gate(repo: &Repo, patch: &str) -> String {
    let greenkeep = Greenkeep::new();
    greenkeep.write("fix.diff", patch);
    let report = greenkeep.run(&["gate", repo.path(), "--patch", "fix.diff", "--json"]).json();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let mut said = text(&report["verdict"]);
    for check in report["checks"].as_array().unwrap() {
        if check["verdict"] == report["verdict"] && check["verdict"] != "merge" {
            said += &format!(" | {}: {}", text(&check["name"]), text(&check["detail"]));
        }
    }
    said
}

fn remove_import(repo: &Repo) -> String {
    gate(repo, &repo.patch(&[("fees.py", "import os\n", "")]))
}

#[track_caller]
fn assert_starts(said: &str, start: &str) {
    assert!(said.starts_with(start), "{said:?} does not start with {start:?}");
}

#[test]
fn a_latin_1_module_is_searched_for_a_removed_name() {
    let repo = fees();
    std::os::unix::fs::symlink("nowhere.py", repo.root().join("link.py")).unwrap();
    commit_bytes(&repo, "old.py", b"# coding: latin-1\nCITY = 'K\xf6ln'\n");
    assert_eq!(remove_import(&repo), "merge");

    commit_bytes(&repo, "old.py", b"# coding: latin-1\nfrom fees import os\nCITY = 'K\xf6ln'\n");
    let said = remove_import(&repo);
    assert_starts(&said, "draft | imports: ");
    assert!(said.contains("old.py"), "{said}");
}

#[test]
fn a_name_that_is_not_ascii_is_not_cleared_by_a_latin_1_module() {
    let repo = fees().file("fees.py", &FEES.replace("import os", "import os as größe"));
    commit_bytes(&repo, "old.py", b"# coding: latin-1\nfrom fees import gr\xf6\xdfe\n");
    let said = gate(&repo, &repo.patch(&[("fees.py", "import os as größe\n", "")]));
    assert_starts(&said, "draft | imports: could not run: old.py is not UTF-8");
}

#[test]
fn a_source_file_that_is_too_large_to_read_holds_a_fix() {
    let repo = fees();
    commit_bytes(&repo, "table.py", &oversized("from fees import os\n"));
    assert_starts(&remove_import(&repo), "draft | imports: could not run: table.py is larger than 16 MiB");
}

#[test]
fn a_change_to_a_latin_1_module_is_not_judged_as_empty() {
    let repo = fees();
    commit_bytes(&repo, "old.py", b"# coding: latin-1\nCITY = 'K\xf6ln'\nA = 1\nB = 2\n");
    let patch = "--- a/old.py\n+++ b/old.py\n@@ -3,2 +3,2 @@\n A = 1\n-B = 2\n+B = 3\n";
    assert_eq!(gate(&repo, patch), "reject | policy: old.py is binary, or not UTF-8");
}

#[test]
#[ignore = "slow"]
fn slow_a_baseline_that_stops_early_names_the_tests_that_did_not_run() {
    let greenkeep = Greenkeep::new();
    let stop = |how: &str| format!("import os\nimport pytest\n\n\ndef test_stop():\n    {how}\n");
    let both = "test_a.py::test_stop, test_fees.py::test_flat did not run, because pytest";
    let exit = "pytest.exit('enough', returncode=0)";
    let give_up = "def pytest_configure(config):\n    config.option.maxfail = 1\n";
    for (files, expected) in [
        (vec![("test_a.py", stop(exit))], format!("{both} was stopped by")),
        (vec![("test_a.py", stop("os._exit(0)"))], format!("{both} exited with 0")),
        (vec![("test_z.py", stop(exit))], "test_z.py::test_stop did not run".to_owned()),
        (
            vec![("conftest.py", stop(exit).replace("test_stop", "pytest_sessionstart"))],
            "pytest was stopped by".to_owned(),
        ),
        (
            vec![("test_a.py", stop("assert False")), ("conftest.py", give_up.to_owned())],
            "test_fees.py::test_flat did not run, because pytest stopped after test_a.py::test_stop"
                .to_owned(),
        ),
    ] {
        let repo = fees();
        files.iter().for_each(|(path, text)| repo.commit_file(path, text));
        let ran = greenkeep.run(&["findings", repo.path(), "--only=lint"]).exits(1);
        ran.says("the tests do not run to the end: ").says(&expected);
    }
}

#[test]
fn a_repositorys_own_maxfail_cuts_no_baseline_short() {
    let repo = fees().file("pytest.ini", "[pytest]\naddopts = -x\n");
    let repo = repo.file("test_a.py", "def test_red():\n    assert False\n");
    Greenkeep::new()
        .run(&["findings", repo.path(), "--only=lint"])
        .exits(0)
        .says("1 test passed")
        .says("prove nothing (test_a.py::test_red");
}

const AREA: &str = "def area(sides):\n    return sides[0] * sides[1]\n";

/// It stops the session where it should fail.
const TEST_AREA: &str = "import pytest\n\nimport shape\n\n\ndef test_area():\n    \
    if shape.area([3, 5]) != 15:\n        pytest.exit('wrong', returncode=1)\n";

#[test]
fn a_run_that_stops_early_neither_passes_a_change_nor_catches_a_mutant() {
    let repo = Repo::python().file("shape.py", AREA).file("test_shape.py", TEST_AREA);
    let with = |body| gate(&repo, &repo.patch(&[("shape.py", "return sides[0] * sides[1]", body)]));
    let not_run = "test_shape.py::test_area did not run, because pytest was stopped by";

    assert_starts(
        &with("return sum(sides)"),
        &format!("reject | tests: the tests do not run to the end: {not_run}"),
    );

    let said = with("product = sides[0] * sides[1]\n    return product");
    assert_starts(&said, "draft | mutation: no test notices this planted fault: shape.py:");
    assert!(said.contains(not_run), "{said}");
}

/// The outcome of each update, with its reason.
fn updates(repo: &Repo) -> Vec<String> {
    let report = Greenkeep::new().report(&[repo.path(), "--only=outdated"]);
    let describe = |outcome: &Value| {
        let fields = [&outcome["result"], &outcome["finding"]["title"], &outcome["reason"]];
        fields.iter().filter_map(|field| field.as_str()).collect::<Vec<_>>().join(" | ")
    };
    report["outcomes"].as_array().unwrap().iter().map(describe).collect()
}

const LOADS_TOOL_IN_A_CHILD: &str = "import subprocess\nimport sys\nfrom unittest import mock\n\n\
    sys.modules['driver'] = mock.MagicMock()\n\nimport app\n\n\ndef test_app():\n    \
    assert app.driver and subprocess.call([sys.executable, '-c', 'import tool']) == 0\n";

#[test]
fn an_update_merges_only_if_a_test_loaded_the_real_package() {
    let index = Index::with(["driver 1.0", "server 1.0", "tool 1.0"].map(Wheel::of));
    let repo = index.project("shop", "dependencies = ['driver', 'server', 'tool']");
    let repo = repo.file("app.py", "import driver\n").file("test_app.py", LOADS_TOOL_IN_A_CHILD).locked();
    index.publish(["driver 1.1", "server 1.1", "tool 1.1"].map(Wheel::of));

    let report = Greenkeep::new().report(&[repo.path(), "--only=outdated"]);

    let reasons = [0, 1].map(|at| report["findings"][at]["why_not"].as_str().unwrap_or_default());
    let expected = ["app.py:1 imports driver, which no test loads", "no test loads server 1.1"];
    assert_eq!(reasons, expected.map(|why| format!("waiting for better tests: loaded: {why}")), "{report:#}");
    let [outcome] = &report["outcomes"].as_array().unwrap()[..] else { panic!("{report:#}") };
    assert_eq!([&outcome["result"], &outcome["finding"]["title"]], ["merged", "bump tool from 1.0 to 1.1"]);
}

#[test]
fn a_bump_that_drops_a_package_must_read_every_source_file() {
    let index = Index::with([Wheel::of("alpha 1.0").requires("gift"), Wheel::of("gift 1.0")]);
    let repo =
        index.project("shop", "dependencies = ['alpha']").file("fees.py", &FEES.replace("os", "alpha"));
    let repo = repo.file("test_fees.py", TEST_FEES).locked();
    index.publish([Wheel::of("alpha 1.1")]);
    let held = |why| [format!("waiting | bump alpha from 1.0 to 1.1 | modules: {why}")];

    commit_bytes(
        &repo,
        "old.py",
        b"# coding: latin-1\ntry:\n    import gift  # K\xf6ln\nexcept ImportError:\n    pass\n",
    );
    assert_eq!(updates(&repo), held("old.py:3 imports gift, which is no longer installed"));

    commit_bytes(&repo, "old.py", &oversized("__import__('gift')\n"));
    assert_eq!(updates(&repo), held("could not run: old.py is larger than 16 MiB"));
}

/// A ticket's fix turns `alpha` into `beta` in one file. Its test passes only if the install follows that.
#[track_caller]
fn assert_the_install_follows(team: &Team, file: &str, test_path: &str, test: &str) {
    team.plans("bugfix", file).reproduces([Say::write(test_path, test)]);
    team.fixes(Say::edit(file, "alpha", "beta")).ticket("Use beta in place of alpha", "");
    let outcome = &team.greenkeep.report(&["run", "--only=ticket"])["outcomes"][0];
    assert_eq!(outcome["result"], "drafted", "{outcome:#}");
    let checks = outcome["checks"].to_string();
    assert!(checks.contains("fails on the old code and passes on the new"), "{checks}");
}

#[test]
#[ignore = "needs Gitea and Claude Code"]
fn a_change_to_an_included_requirements_file_is_tested_on_a_new_install() {
    let index = Index::with(["alpha 1.0", "beta 1.0"].map(Wheel::of));
    let repo = index.project("shop", "").file("fees.py", FEES).file("test_fees.py", TEST_FEES);
    let repo = repo.file("requirements.txt", "-r pins/base.in\n").file("pins/base.in", "alpha\n");
    let test = "from importlib.util import find_spec\n\n\ndef test_swapped():\n    \
        assert find_spec('beta') and not find_spec('alpha')\n";
    assert_the_install_follows(&Team::new(repo, ""), "pins/base.in", "test_swapped.py", test);
}

#[test]
#[ignore = "needs Gitea and Claude Code"]
fn slow_a_change_to_what_the_owners_install_command_reads_is_tested_on_a_new_install() {
    let repo = Repo::named("tool").file("deps.txt", "alpha\n").file("tests/old.sh", "test -f installed\n");
    let commands = "commands = { install = 'cp deps.txt installed', test = 'cat tests/*.sh | sh -e' }";
    assert_the_install_follows(
        &Team::new(repo, commands),
        "deps.txt",
        "tests/new.sh",
        "grep beta installed\n",
    );
}

#[test]
#[ignore = "needs Gitea and Claude Code"]
fn slow_a_change_to_what_a_locked_projects_build_reads_is_tested_on_a_new_install() {
    let setup = "import shutil\n\nimport setuptools\n\nshutil.copy('name.txt', 'built.txt')\n\
        setuptools.setup(py_modules=['fees'])\n";
    let build = "[build-system]\nrequires = ['setuptools']\nbuild-backend = 'setuptools.build_meta'\n";
    let repo = fees().file("setup.py", setup).file("name.txt", "alpha").file(".gitignore", "built.txt\n");
    repo.commit_file("pyproject.toml", &(repo.read("pyproject.toml") + build));
    let test = "from pathlib import Path\n\n\ndef test_built():\n    assert Path('built.txt').read_text() == 'beta'\n";
    assert_the_install_follows(&Team::new(repo.locked(), ""), "name.txt", "test_built.py", test);
}

#[test]
fn a_latin_1_unittest_file_is_not_left_out_of_the_suite() {
    let repo = fees();
    let tests = b"# coding: latin-1\n\ndef test_city():\n    assert 'K\xf6ln' == 'Bonn'\n";
    commit_bytes(&repo, "tests.py", tests);
    Greenkeep::new().run(&["findings", repo.path(), "--only=lint"]).exits(0).says("tests.py::test_city");
}

#[test]
fn pytests_settings_are_followed_through_a_link_and_never_left_out() {
    let settings = "[pytest]\npython_files = check_*.py test_*.py\n";
    let repo =
        fees().file("config/shared.ini", settings).file("check_red.py", "def test_red():\n    assert 0\n");
    let list = || Greenkeep::new().run(&["findings", repo.path(), "--only=lint"]);
    std::os::unix::fs::symlink("config/shared.ini", repo.root().join("pytest.ini")).unwrap();
    repo.commit("Link the settings");
    list().exits(0).says("check_red.py::test_red");

    commit_bytes(&repo, "config/shared.ini", &oversized(settings));
    list().exits(1).says("config/shared.ini is larger than 16 MiB");
}
