//! A baseline is measured again when something that it depends on changes, and only then.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::support::{Greenkeep, Index, Repo, Wheel, peer};

const FEES: &str = "def flat():\n    return 3\n";
const TEST: &str = "import fees\n\n\ndef test_flat():\n    assert fees.flat() == 3\n";

fn fees() -> Repo {
    Repo::python().file("fees.py", FEES).file("test_fees.py", TEST)
}

/// The baseline's status, and whether it was measured or cached.
fn baseline(greenkeep: &Greenkeep, repo: &Repo) -> String {
    let report = greenkeep.run(&["findings", repo.path(), "--only=lint", "--json"]).json();
    let baseline = &report["repos"][0]["baseline"];
    let origin = if baseline["cached"] == true { "cached" } else { "measured" };
    format!("{}, {origin}", baseline["status"].as_str().unwrap())
}

fn age_baselines(greenkeep: &Greenkeep, hours: i64) {
    let cache = std::fs::read_dir(greenkeep.cache().join("repos")).unwrap().next().unwrap().unwrap().path();
    for file in std::fs::read_dir(cache.join("baselines")).unwrap().map(|entry| entry.unwrap().path()) {
        let mut entry: Value = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
        entry["baseline"]["measured_at"] = json!(Timestamp::now() - SignedDuration::from_hours(hours));
        std::fs::write(file, entry.to_string()).unwrap();
    }
}

#[test]
fn a_baseline_is_reused_until_the_commit_a_setting_or_the_week_changes() {
    let mut greenkeep = Greenkeep::new();
    let repo = fees();
    assert_eq!(baseline(&greenkeep, &repo), "green, measured");

    age_baselines(&greenkeep, 6 * 24);
    let again = greenkeep
        .run(&[repo.path(), "-v", "--only=lint"])
        .exits(0)
        .says("(cached)")
        .says("No findings in what was checked");
    assert!(!again.stderr.contains("-m pytest") && !again.stderr.contains("uv venv"), "{}", again.stderr);

    age_baselines(&greenkeep, 7 * 24);
    assert_eq!(baseline(&greenkeep, &repo), "green, measured");

    repo.commit_file("notes.txt", "new");
    assert_eq!(baseline(&greenkeep, &repo), "green, measured");

    greenkeep = greenkeep.config(&format!("repos = [{{ path = '{}', pytest_args = ['-q'] }}]", repo.path()));
    assert_eq!(baseline(&greenkeep, &repo), "green, measured");
}

#[test]
#[ignore = "slow"]
fn slow_ruffs_report_is_reused_only_while_the_commit_and_its_settings_stay() {
    let outside = tempfile::tempdir().unwrap();
    let repo = fees().file("unused.py", "import os\n");
    let config = format!("repos = [{{ path = '{}', read_paths = [{:?}] }}]", repo.path(), outside.path());
    let greenkeep = Greenkeep::new().config(&config);
    let look = || {
        let ran = greenkeep.run(&["findings", "--only=lint", "--json", "-v"]).exits(0);
        (ran.stderr.contains("running ruff check"), ran.json()["repos"][0]["findings"].take())
    };
    let count = || look().1.as_array().unwrap().len();
    let (has_run, findings) = look();
    assert!(has_run && findings[0]["rule"] == "F401", "{findings:#}");
    assert_eq!(look(), (false, findings));

    repo.commit_file("unused.py", "import os\nimport sys\n");
    assert_eq!(count(), 2);

    let shared = outside.path().join("ruff.toml");
    repo.commit_file("ruff.toml", &format!("extend = {shared:?}\n"));
    for (rule, expected) in [("F541", 0), ("F401", 2)] {
        std::fs::write(&shared, format!("lint.select = ['{rule}']\n")).unwrap();
        assert_eq!(count(), expected, "{rule}");
    }
}

#[test]
#[ignore = "slow"]
fn slow_a_red_baseline_is_tried_again_the_next_day() {
    let greenkeep = Greenkeep::new();
    let repo = fees().file("fees.py", "def flat():\n    return 4\n");
    assert_eq!(baseline(&greenkeep, &repo), "red, measured");
    assert_eq!(baseline(&greenkeep, &repo), "red, cached");
    age_baselines(&greenkeep, 24);
    assert_eq!(baseline(&greenkeep, &repo), "red, measured");
}

#[test]
#[ignore = "slow"]
fn slow_a_new_release_counts_at_once_without_a_lock_and_otherwise_when_it_is_locked() {
    let index = Index::with([Wheel::of("alpha 1.0")]);
    let test =
        "from importlib.metadata import version\n\n\ndef test_old():\n    assert version('alpha') == '1.0'\n";
    let project = |name| index.project(name, "dependencies = ['alpha<2']").file("test_alpha.py", test);
    let greenkeep = Greenkeep::new();
    let loose = project("loose");
    let locked = project("locked").locked();
    let both = |locked| [&loose, locked].map(|repo| baseline(&greenkeep, repo));
    assert_eq!(both(&locked), ["green, measured"; 2]);

    index.publish([Wheel::of("alpha 2.0")]);
    assert_eq!(both(&locked), ["green, cached"; 2]);

    index.publish([Wheel::of("alpha 1.1")]);
    assert_eq!(both(&locked), ["red, measured", "green, cached"]);
    assert_eq!(baseline(&greenkeep, &locked.locked_with(&["--upgrade"])), "red, measured");
}

#[test]
#[ignore = "needs another Python and another uv"]
fn slow_another_interpreter_or_another_uv_measures_again() {
    let mut greenkeep = Greenkeep::new();
    let repo = fees();
    assert_eq!(baseline(&greenkeep, &repo), "green, measured");
    for tool in ["GREENKEEP_TEST_OTHER_PYTHON", "GREENKEEP_TEST_OTHER_UV"] {
        greenkeep = greenkeep.first_on_path(peer(tool));
        assert_eq!(baseline(&greenkeep, &repo), "green, measured", "{tool}");
        assert_eq!(baseline(&greenkeep, &repo), "green, cached", "{tool}");
    }
}

#[test]
fn the_gates_run_of_a_merged_fix_is_the_next_baseline() {
    let greenkeep = Greenkeep::new();
    let repo = fees().file("fees.py", &format!("import os\n{FEES}"));
    baseline(&greenkeep, &repo);

    let fixed = greenkeep.run(&[repo.path(), "-v", "--only=lint"]).exits(0).says("merged F401");
    assert_eq!(fixed.stderr.matches("ran the whole suite").count(), 1);

    repo.commit_file("fees.py", FEES);
    assert_eq!(
        greenkeep.report(&["findings", repo.path(), "--only=lint"])["baseline"],
        json!({"status": "green", "passed": 1, "coverage": 100.0, "cached": true})
    );
}

#[test]
#[ignore = "slow"]
fn slow_suites_that_share_a_resource_take_turns_when_one_must_run_alone() {
    let shared = tempfile::tempdir().unwrap();
    let folder = shared.path().display();
    let test = format!(
        "import os\nimport time\n\n\ndef test_busy():\n    os.mkdir('{folder}/busy')\n    time.sleep(2)\n    \
         os.rmdir('{folder}/busy')\n"
    );
    let repos = [(); 2].map(|()| Repo::python().file("test_busy.py", &test));
    let entry = |repo: &Repo, alone| {
        format!("{{ path = '{}', write_paths = ['{folder}'], run_alone = {alone} }}", repo.path())
    };
    let config = format!("repos = [{}, {}]", entry(&repos[0], true), entry(&repos[1], false));
    Greenkeep::new().config(&config).run(&["findings", "--only=lint", "--jobs=2"]).exits(0);
}
