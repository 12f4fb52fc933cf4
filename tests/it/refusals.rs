//! An ignore, a decline or a revert outlasts the edits that change a finding's id.

use serde_json::{Value, json};

use crate::support::hosted::{Hosted, World, text};
use crate::support::{Greenkeep, Repo};

const TWINS: &str = "def greet(loud):\n    if loud:\n        return f\"hi\"\n    return f\"hi\"\n";
const ONE_LEFT: &str = "def greet(loud):\n    if loud:\n        return f\"hi\"\n    return \"hi\"\n";
const OTHER: &str = "def part():\n    return f\"bye\"\n";

fn test_of(module: &str, function: &str) -> String {
    format!(
        "from {module} import {function}\nfrom other import part\n\n\ndef test_it():\n    \
         assert ({function}(True), {function}(False), part()) == (\"hi\", \"hi\", \"bye\")\n"
    )
}

fn project() -> Repo {
    Repo::python().file("a.py", TWINS).file("other.py", OTHER).file("test_it.py", &test_of("a", "greet"))
}

/// The same, with no room for two fixes in one change.
fn project_with_no_batches() -> Repo {
    project().file(".greenkeep/policy.toml", "limits.max_diff_lines = 2\n")
}

/// Fixes the second twin, and renames the file and perhaps the function.
fn rework(repo: &Repo, function: &str) {
    repo.git(&["mv", "a.py", "b.py"]);
    repo.commit("Rename");
    repo.write("b.py", &ONE_LEFT.replace("greet", function));
    repo.commit_file("test_it.py", &test_of("b", function));
}

/// `b.py:3 ignored` for each finding: its place, and the first word of why it is not workable.
fn standing(report: &Value) -> Vec<String> {
    let line = |finding: &Value| {
        let why = finding["why_not"].as_str().unwrap_or("workable").split(' ').next().unwrap();
        format!("{}:{} {why}", text(&finding["path"]), finding["line"])
    };
    report["findings"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn an_id_from_a_dry_run_stays_ignored_through_edits_until_it_is_retried() {
    let repo = project();
    let greenkeep = Greenkeep::new();
    let list = || greenkeep.report(&["findings", "--only=lint", repo.path()]);
    let id = text(&list()["findings"][0]["id"]);
    greenkeep.run(&["ignore", &id]).exits(0);
    assert_eq!(standing(&list()), ["a.py:3 ignored", "a.py:4 workable", "other.py:2 workable"]);

    rework(&repo, "welcome");
    assert_eq!(standing(&list()), ["b.py:3 ignored", "other.py:2 workable"]);
    greenkeep.run(&["retry", &id]).exits(0);
    assert_eq!(standing(&list()), ["b.py:3 workable", "other.py:2 workable"]);
}

#[test]
#[ignore = "slow"]
fn slow_ignored_tests_of_a_module_do_not_come_back_with_a_fix() {
    let source = "def add(a, seen=[]):\n    seen.append(a)\n    print(seen)\n    print(a)\n    return seen\n";
    let repo = Repo::python().file("a.py", source);
    // A listing needs a model to be there, and asks it nothing.
    let greenkeep = Greenkeep::new().env("GREENKEEP_CLAUDE", "/bin/false");
    let list = || greenkeep.report(&["findings", "--only=lint,untested", repo.path()])["findings"].take();
    let before = list();
    assert_eq!((&before[0]["rule"], &before[0]["workable"]), (&json!("B006"), &json!(true)), "{before:#}");

    greenkeep.run(&["ignore", &text(&before[1]["id"])]).exits(0);
    assert_eq!(list()[0]["why_not"], "the repository has no tests to prove a fix");
}

#[test]
fn the_holds_of_a_format_1_database_outlast_edits() {
    // The id that greenkeep 0.1 gives to the first twin in this repository.
    let identity = "forge.invalid/sample/tidy";
    let id = "e82a87760b7f";
    let repo = project();
    repo.git(&["remote", "add", "origin", &format!("https://{identity}.git")]);
    let head = repo.git(&["rev-parse", "HEAD"]).trim().to_owned();
    rework(&repo, "greet");

    let at = "2026-01-01T00:00:00Z";
    let hold = |repo| {
        format!(
            "INSERT INTO holds (finding, cause, repo, reason, since) VALUES ('{id}', 'ignored', '{repo}', 'ignored', '{at}');"
        )
    };
    let after_a_push = format!(
        "INSERT INTO findings VALUES ('{id}', '{identity}', 'lint', 'F541', 'a.py', 3,
             'f-string without any placeholders', 'ignored', '{at}', '{at}', NULL);
         INSERT INTO visits VALUES (1, '{identity}', '{at}', '{at}', 'done', NULL, '{head}', 'green', 1, 100,
             CAST('[]' AS BLOB), CAST('{{}}' AS BLOB));
         {}",
        hold(identity)
    );
    let greenkeep = Greenkeep::new();
    // After a dry run, the hold has nothing but the id.
    for rows in [hold(""), after_a_push] {
        let file = greenkeep.write(".local/share/greenkeep/state.db", "");
        let format_1 = include_str!("../../src/state/migrations/001_initial.sql");
        let database = rusqlite::Connection::open(file).unwrap();
        database.execute_batch(&format!("{format_1} {rows} PRAGMA user_version = 1;")).unwrap();
        let report = greenkeep.report(&["findings", "--only=lint", repo.path()]);
        assert_eq!(standing(&report), ["b.py:3 ignored", "other.py:2 workable"], "{rows}");
    }
}

/// Leaves the markers of the pull request and its plan as greenkeep 0.1 wrote them.
fn downgrade_markers(repo: &Hosted) {
    for number in [1, 2] {
        repo.edit_marker(number, |marker| {
            marker.as_object_mut().unwrap().remove("origin").unwrap();
            marker.get_mut("gated").map(|gated| gated.as_object_mut().unwrap().remove("awaited"));
        });
    }
}

#[test]
#[ignore = "needs Gitea"]
fn a_machine_with_no_state_follows_a_decline_by_a_new_marker_or_an_old_one() {
    let world = World::new();
    let repo = world.host_repo("declined", project_with_no_batches(), 0);
    let push = |settings| world.greenkeep(&[&repo], settings).report(&["--push", "--only=lint", &repo.url]);
    push("ci_wait_minutes = 0");
    repo.remote.api("PATCH", "/pulls/2", json!({"state": "closed"}));
    rework(&repo.local, "welcome");
    repo.push("main");

    let is_only_the_declined_one_held = || {
        let report = push("budget = 0\nweekend_budget = 0");
        assert!(text(&report["findings"][0]["why_not"]).starts_with("a person closed"), "{report}");
        assert_eq!(report["findings"][1]["why_not"], "today's budget is spent");
    };
    is_only_the_declined_one_held();
    downgrade_markers(&repo);
    is_only_the_declined_one_held();
}

#[test]
#[ignore = "needs Gitea"]
fn slow_a_reverted_fix_is_not_made_again_after_its_twin_is_fixed() {
    let world = World::new().with_ci("success");
    let repo = world.host_repo("reverted", project_with_no_batches(), 0);
    let greenkeep = world.greenkeep(&[&repo], "budget = 1\nweekend_budget = 1");
    let push = ["--push", "--only=lint", &repo.url];
    assert_eq!(greenkeep.report(&push)["outcomes"][0]["result"], "merged");
    world.configure(&greenkeep, &[&repo], "budget = 2\nweekend_budget = 2");
    repo.pull("main");
    repo.git(&["revert", "--no-edit", "HEAD"]);
    repo.local.commit_file("a.py", ONE_LEFT);
    repo.push("main");
    greenkeep.run(&push).says("paused");
    greenkeep.run(&["resume"]).exits(0);

    let report = greenkeep.report(&push);
    assert!(text(&report["findings"][0]["why_not"]).contains("reverted"), "{report}");
    assert_eq!(report["outcomes"][0]["finding"]["path"], "other.py");
}

#[test]
#[ignore = "needs Gitea"]
fn slow_an_open_pull_request_is_withdrawn_when_its_findings_former_id_is_ignored() {
    let world = World::new();
    let repo = world.host_repo("former", project_with_no_batches(), 0);
    let greenkeep = world.greenkeep(&[&repo], "budget = 0\nweekend_budget = 0");
    let push = ["--push", "--only=lint", &repo.url];
    let former_id = text(&greenkeep.report(&push)["findings"][0]["id"]);
    rework(&repo.local, "greet");
    repo.push("main");
    world.configure(&greenkeep, &[&repo], "ci_wait_minutes = 0");
    greenkeep.report(&push);
    repo.edit_marker(2, |marker| {
        marker["at"] = json!(jiff::Timestamp::now() - jiff::SignedDuration::from_mins(1))
    });

    greenkeep.run(&["ignore", &former_id]).exits(0);
    *world.ci.lock().unwrap() = Some("success");
    greenkeep.report(&["--push", "--only=lint"]);
    assert_eq!(repo.pull_states(), ["closed"]);
}
