//! Nothing reads as clean unless everything was looked at.

use serde_json::{Value, json};

use crate::support::hosted::{World, status, text};
use crate::support::{Advisories, Greenkeep, Index, Repo, Wheel, peer};

const FEES: &str = "def flat():\n    return 4\n";
const TEST: &str = "import fees\n\n\ndef test_flat():\n    assert fees.flat() == 4\n";
const PACKAGE_JSON: &str = r#"{"scripts": {"test": "true"}}"#;

fn tested(repo: Repo) -> Repo {
    repo.write("fees.py", FEES);
    repo.file("test_fees.py", TEST)
}

/// Each of these packages has a flaw that 1.1 fixes.
fn flaws_in(packages: &[&str]) -> Advisories {
    let advisories = Advisories::start();
    for (number, package) in (1..).zip(packages) {
        advisories.publish(&format!("PYSEC-2024-{number}"), package, "0", "1.1");
    }
    advisories
}

fn findings(report: &Value) -> Vec<String> {
    let findings = report["findings"].as_array().unwrap().iter();
    findings.map(|finding| format!("{}: {}", text(&finding["path"]), text(&finding["title"]))).collect()
}

fn vulnerable(path: &str, package: &str) -> String {
    format!("{path}: {package} 1.0 is vulnerable, fixed in 1.1: Trusts its input")
}

/// For a test that damages or reinstalls a tool, since the others share theirs.
fn with_own_tools() -> Greenkeep {
    let greenkeep = Greenkeep::new();
    std::fs::remove_file(greenkeep.cache().join("tools")).unwrap();
    greenkeep
}

#[test]
fn every_file_that_pins_is_audited_beside_a_clean_lock() {
    let index = Index::with([Wheel::of("alpha 1.0")]);
    let repo = tested(index.project("shop", "dependencies = ['alpha']")).locked();
    let from_powershell = "\u{feff}beta==1.0\r\n".encode_utf16().flat_map(u16::to_le_bytes);
    std::fs::write(repo.root().join("requirements.txt"), from_powershell.collect::<Vec<_>>()).unwrap();
    repo.write("bot/poetry.lock", "[[package]]\nname = 'gamma'\nversion = '1.0'\n");
    repo.commit_file("bot/Pipfile.lock", "<<<<<<< HEAD\n");

    let advisories = flaws_in(&["beta", "gamma"]);
    let greenkeep = Greenkeep::new().advisories(&advisories);
    let report = greenkeep.report(&["findings", "--only=vulnerable", repo.path()]);

    assert_eq!(
        findings(&report),
        [vulnerable("requirements.txt", "beta"), vulnerable("bot/poetry.lock", "gamma")]
    );
    let detail = "bot/Pipfile.lock was not audited: expected value at line 1 column 1";
    assert_eq!(report["unchecked"][0], json!({"kind": "vulnerable", "detail": detail}));
}

#[test]
fn pins_are_audited_when_they_do_not_install() {
    let index = Index::with([]);
    let repo = tested(index.project("shop", "dependencies = ['alpha==1.0', 'beta @ file:///nonexistent']"));
    let ran = Greenkeep::new().advisories(&flaws_in(&["alpha"])).run(&[repo.path()]).exits(1);
    ran.says("does not install").says("pyproject.toml alpha 1.0 is vulnerable, fixed in 1.1");
}

#[test]
fn the_top_gets_its_own_toolchain_and_what_that_leaves_out_is_named() {
    let repo = Repo::named("site").file("package.json", PACKAGE_JSON).file("requirements.txt", "");
    repo.write("backend/requirements.txt", "");
    repo.write("backend/app.py", "");
    repo.write("app.js", "");
    repo.commit_file("tools/deploy.py", "import os\n");
    let ran = Greenkeep::new().run(&[repo.path()]).exits(0);
    assert!(!ran.stdout.contains("Nothing to fix") && !ran.stdout.contains("0 findings"), "{}", ran.stdout);
    ran.says("1 test passed")
        .says("project backend: no tests")
        .says("Python in the top folder was not tested or linted")
        .says("JavaScript in the top folder was not linted, since it is tested by a command");

    repo.commit_file("requirements.txt", "alpha==1.0\n");
    let report = Greenkeep::new().advisories(&flaws_in(&["alpha"])).report(&["findings", repo.path()]);
    assert_eq!(findings(&report), [vulnerable("requirements.txt", "alpha")]);

    let python = tested(Repo::named("app").file("package.json", PACKAGE_JSON).file("requirements.txt", ""));
    python.commit_file("app.js", "");
    let ran = Greenkeep::new().run(&[python.path()]).exits(0).says("100% covered");
    ran.says("JavaScript in the top folder was not tested or linted");
}

#[test]
#[ignore = "slow"]
fn nothing_to_fix_is_said_only_when_every_finder_read_every_file_and_a_damaged_tool_heals() {
    let greenkeep = with_own_tools();
    let repo = tested(Repo::python());
    greenkeep.run(&[repo.path()]).exits(0).says("0 findings").says("Nothing to fix.");

    std::fs::write(repo.root().join("old.py"), b"# coding: latin-1\n# caf\xe9\nimport os\n").unwrap();
    repo.commit("Add a file that is not UTF-8");
    greenkeep.run(&[repo.path()]).exits(0).says("not checked: old.py was not linted");

    let tools = std::fs::read_dir(greenkeep.cache().join("tools")).unwrap();
    let ruff = tools.map(|tool| tool.unwrap().path().join("bin/ruff")).find(|ruff| ruff.is_file()).unwrap();
    std::fs::write(ruff, "damaged").unwrap();
    repo.commit_file("new.py", "import os\n");
    greenkeep.run(&["findings", repo.path()]).exits(0).says("installing ruff").says("F401 new.py:1");

    repo.commit_file("ruff.toml", "line-length = 'long'\n");
    let ran = greenkeep.run(&[repo.path()]).exits(1).says("the lint finder failed").says("ruff settings");
    assert!(!ran.stdout.contains("Nothing to fix") && !ran.stdout.contains("0 findings"), "{}", ran.stdout);
}

#[test]
#[ignore = "slow"]
fn slow_a_suite_that_never_started_gives_no_coverage_and_doctor_fails_on_it() {
    let untested = "def rate(kind):\n    a = 1\n    b = 2\n    c = 3\n    return a + b + c + kind\n";
    let repo = Repo::python()
        .file("rates.py", untested)
        .file("test_rates.py", "raise OSError('no database')\n\n\ndef test_it():\n    pass\n");
    let greenkeep = Greenkeep::new();
    greenkeep.run(&["init", "--yes", repo.path()]).exits(1);
    let doctor = greenkeep.run(&["doctor"]).exits(1).says("the tests fail before any change");
    assert!(!doctor.stdout.contains("0 failed"), "{}", doctor.stdout);

    let report = greenkeep.run(&["findings", "--json", repo.path()]).exits(1).json()["repos"][0].take();
    assert_eq!((&report["baseline"]["coverage"], &report["findings"]), (&Value::Null, &json!([])));
    assert_eq!(report["unchecked"][0]["kind"], "untested");
}

#[test]
#[ignore = "needs Python 3.9"]
fn pins_are_audited_where_the_default_python_is_too_old_for_the_auditor() {
    let greenkeep = with_own_tools().first_on_path(peer("GREENKEEP_TEST_OLD_PYTHON"));
    let repo = Repo::named("site").file("package.json", "{}").file("requirements.txt", "alpha==1.0\n");
    let report = greenkeep.advisories(&flaws_in(&["alpha"])).report(&["findings", repo.path()]);
    assert_eq!(findings(&report), [vulnerable("requirements.txt", "alpha")]);
}

#[test]
#[ignore = "needs Gitea"]
fn slow_status_and_the_digest_lead_with_a_vulnerability_and_a_narrow_run_clears_nothing() {
    let world = World::new();
    let hosted = world.host_repo("clear", tested(Repo::python()).file("deploy/pins.txt", "alpha==1.0\n"), 0);
    let advisories = flaws_in(&["alpha"]);
    let greenkeep = world.greenkeep(&[&hosted], "").advisories(&advisories);
    let narrow_run = || greenkeep.run(&["--push", "--only=ticket", &hosted.url]).exits(0);

    narrow_run().says("`--only` leaves out these findings: vulnerable, lint");
    let ran =
        greenkeep.run(&["status"]).exits(0).says("no run has looked for these findings yet: vulnerable");
    assert!(ran.stdout.starts_with("Not everything was checked") && !ran.stdout.contains("0 findings"));
    world.take_messages();

    greenkeep.run(&["--push"]).exits(0);
    let digest = world.take_messages().concat();
    assert_eq!(digest.lines().nth(1), Some("Vulnerable:"), "{digest}");
    assert!(
        digest.contains("alpha 1.0 is vulnerable, fixed in 1.1") && !digest.contains("Quiet"),
        "{digest}"
    );

    narrow_run();
    let ran = greenkeep.run(&["status"]).exits(0).says("fixed in 1.1").says("vulnerable; 1 finding;");
    assert!(ran.stdout.starts_with("One thing needs you\n\nVulnerable\n"), "{}", ran.stdout);

    hosted.commit("main", "deploy/pins.txt", "alpha\n");
    greenkeep.run(&["--push", &hosted.url]).exits(0);
    assert_eq!(status(&greenkeep)["all_clear"], true);
    assert!(world.take_messages().is_empty(), "a run by hand with no news sends no digest");
}

#[test]
fn an_ignore_holds_the_advisories_of_its_day_and_no_later_one() {
    let repo = Repo::python().file("Dockerfile", "RUN pip install alpha==1.0\n");
    let advisories = flaws_in(&["alpha"]);
    let list = |greenkeep: &Greenkeep| {
        greenkeep.report(&["findings", "--only=vulnerable", repo.path()])["findings"][0].clone()
    };
    let is_ignored = |greenkeep: &Greenkeep| text(&list(greenkeep)["why_not"]).starts_with("ignored");
    let current = Greenkeep::new().advisories(&advisories);
    let id = text(&list(&current)["id"]);
    current.run(&["ignore", &id]).exits(0);

    advisories.publish("PYSEC-2024-2", "alpha", "0", "1.1");
    assert!(!is_ignored(&current));

    // 0.1 gave that same id to both advisories, and after a dry run it stored nothing else.
    let upgraded = Greenkeep::new().advisories(&advisories);
    upgraded.run(&["ignore", &id]).exits(0);
    assert!(is_ignored(&upgraded));
    advisories.publish("PYSEC-2024-3", "alpha", "0", "1.1");
    assert!(!is_ignored(&upgraded));
}
