//! What the owner reads: why something waits, what to do about it, and the whole text of an issue and a pull request.

use std::time::Duration;

use insta::assert_snapshot;
use regex::Regex;
use serde_json::{Value, json};

use crate::javascript::{npm_project, with_node};
use crate::support::hosted::{GREETING, World, text};
use crate::support::{Greenkeep, Index, Repo, Wheel, proxy};

/// Without what differs between runs: the hidden marker, ids and the tools' versions.
fn page(thread: &Value) -> String {
    let page = format!("# {}\n\n{}", text(&thread["title"]), text(&thread["body"]));
    let page = Regex::new("<!-- greenkeep .* -->").unwrap().replace(&page, "<!-- marker -->");
    let page = Regex::new(r"\b[0-9a-f]{12}\b").unwrap().replace_all(&page, "ID");
    let page = Regex::new(r"on Python [^|]*").unwrap().replace(&page, "on Python N ");
    Regex::new(r"ruff [\d.]+").unwrap().replace(&page, "ruff N").into_owned()
}

#[test]
fn a_finding_that_waits_says_what_to_do_and_merges_once_that_is_done() {
    let repo = Repo::python().file("greeting.py", GREETING);
    let greenkeep = Greenkeep::new().config("require_tests = true");
    let remedy = "add a test that runs greeting.py:2";

    greenkeep.run(&["--only=lint", repo.path()]).exits(0).says(&format!("next: {remedy}"));
    greenkeep.run(&["findings", "--only=lint", repo.path()]).exits(0).says(&format!("next: {remedy}"));
    let report = greenkeep.report(&["findings", "--only=lint", repo.path()]);
    assert_eq!(report["findings"][0]["remedy"], json!({"step": "add-tests", "text": remedy}));

    repo.commit_file(
        "test_greeting.py",
        "from greeting import greet\n\n\ndef test_it():\n    assert greet()\n",
    );
    assert_eq!(greenkeep.report(&["--only=lint", repo.path()])["outcomes"][0]["result"], "merged");
}

#[test]
fn a_red_suite_is_reported_with_its_error() {
    let repo =
        Repo::python().file("test_a.py", "def test_it():\n    raise OSError('the printer is on fire')\n");
    let ran = Greenkeep::new().run(&["--only=lint", repo.path()]).exits(1);
    assert!(
        ran.stderr.contains("OSError: the printer is on fire (1 of 1: test_a.py::test_it)"),
        "{}",
        ran.stderr
    );

    let repo = Repo::named("made").file("Makefile", "test:\n\t@echo the printer is on fire; false\n");
    let ran = Greenkeep::new().run(&["--only=lint", repo.path()]).exits(1);
    assert!(
        ran.stderr.contains("the printer is on fire") && !ran.stderr.contains("pytest"),
        "{}",
        ran.stderr
    );
}

#[test]
#[ignore = "needs Node"]
fn a_red_javascript_suite_is_reported_with_its_error_and_no_advice_for_python() {
    let test = "import test from 'node:test';\n\ntest('it', () => {\n  throw new Error('the printer is on fire');\n});\n";
    let repo = npm_project(json!({"scripts": {"test": "node --test"}})).file("a.test.js", test);
    let ran = with_node().run(&["--only=lint", repo.path()]).exits(1);
    assert!(
        ran.stderr.contains("the printer is on fire") && !ran.stderr.contains("pytest"),
        "{}",
        ran.stderr
    );
}

#[test]
#[ignore = "slow"]
fn slow_a_package_that_is_damaged_in_the_cache_is_downloaded_again() {
    let index = Index::with([Wheel::of("alpha 1.0").source("RATE = 4\n")]);
    let repo = index
        .project("shop", "dependencies = ['alpha']")
        .file("fees.py", "import alpha\n\n\ndef flat():\n    return alpha.RATE\n")
        .file("test_fees.py", "import fees\n\n\ndef test_flat():\n    assert fees.flat() == 4\n");
    let greenkeep = Greenkeep::new();
    let run = || greenkeep.run(&["findings", "--only=lint", repo.path()]).exits(0).says("1 test passed");
    run();

    let mut cached = walkdir::WalkDir::new(greenkeep.cache().join("repos")).into_iter().flatten();
    let module = cached.find(|file| file.path().ends_with("alpha/__init__.py")).unwrap();
    std::fs::write(module.path(), "").unwrap();
    repo.commit_file("notes.txt", "A new commit is tested anew.\n");
    run().says("the cached packages are damaged (alpha/__init__.py has 0 of its 9 bytes)");
}

#[test]
#[ignore = "needs Gitea"]
fn a_plan_and_its_pull_request_read_like_this_and_a_checkout_that_lacks_the_merge_is_told() {
    let world = World::new().with_ci("success");
    let repo = world.host("words", 0);
    let greenkeep = world.greenkeep(&[&repo], "");
    assert_eq!(greenkeep.report(&["--push", "--only=lint"])["outcomes"][0]["result"], "merged");
    assert_snapshot!("plan_issue", page(&repo.remote.issues()[0]));
    assert_snapshot!("pull_request", page(&repo.remote.pulls()[0]));

    repo.local.git(&["config", "remote.origin.url", &repo.url]);
    let listing = greenkeep.run(&["findings", "--only=lint", repo.local.path()]).exits(0);
    listing.says("0 workable").says("its fix has merged").says("at least 1 commit behind its remote");
}

#[test]
#[ignore = "needs Gitea"]
fn a_pull_request_that_waits_for_a_person_says_what_they_can_do() {
    let world = World::new().with_ci("success");
    let repo = world.host("approval", 1);
    let report = world.greenkeep(&[&repo], "").report(&["--push", "--only=lint"]);
    let remedy = "approve it; greenkeep merges it after that";
    assert_eq!(report["outcomes"][0]["remedy"], json!({"step": "review", "text": remedy}));
    let body = text(&repo.remote.pulls()[0]["body"]);
    let expected = format!("> **greenkeep needs you:** it needs an approval. **What to do:** {remedy}.");
    assert_eq!(body.lines().next().unwrap(), expected);
}

#[test]
#[ignore = "needs Gitea"]
fn slow_a_postponed_finding_keeps_its_reason_and_remedy() {
    let passes_once = "import pathlib\n\nimport fees\n\n\ndef test_weather():\n    \
                       (pathlib.Path.home() / 'ran').touch(exist_ok=False)\n    assert fees.flat()\n";
    let repo = Repo::python().file("fees.py", "import os\n\n\ndef flat():\n    return 3\n");
    let world = World::new().with_ci("success");
    let repo = world.host_repo("postponed", repo.file("test_fees.py", passes_once), 0);
    let greenkeep = world.greenkeep(&[&repo], "");
    assert_eq!(greenkeep.report(&["--push", "--only=lint"])["outcomes"][0]["result"], "waiting");

    let database =
        rusqlite::Connection::open(greenkeep.home().join(".local/share/greenkeep/state.db")).unwrap();
    let sql = "SELECT why_not || remedy FROM findings WHERE rule = 'F401'";
    let stored: String = database.query_row(sql, [], |row| row.get(0)).unwrap();
    assert!(stored.contains("seems flaky") && stored.contains("wait for a later run"), "{stored}");
}

#[test]
#[ignore = "needs Gitea"]
fn slow_a_parked_plan_says_that_it_is_on_hold_and_how_to_retry_or_ignore() {
    let model = proxy::serve(|request| {
        let choices = json!([{"message": {"content": "It looks fine to me."}}]);
        proxy::reply(
            200,
            &json!({"choices": choices, "usage": {"prompt_tokens": request.body.len()}}).to_string(),
        )
    });
    let local = Repo::python()
        .file("tags.py", "def add_tag(tag, tags=[]):\n    tags.append(tag)\n    return tags\n")
        .file(
            "test_tags.py",
            "from tags import add_tag\n\n\ndef test_it():\n    assert add_tag('a') == ['a']\n",
        );
    let world = World::new();
    let repo = world.host_repo("parked", local, 0);
    let greenkeep =
        world.greenkeep(&[&repo], &format!("model = {{ backend = 'openai', base_url = '{model}' }}"));

    let outcome = &greenkeep.report(&["--push", "--only=lint"])["outcomes"][0];
    assert_eq!((&outcome["result"], &outcome["remedy"]["step"]), (&json!("parked"), &json!("retry")));
    assert_snapshot!("parked_plan_issue", page(&repo.remote.issues()[0]));
}

#[test]
#[ignore = "slow"]
fn slow_a_forge_that_never_answers_is_an_outage_and_is_asked_only_once() {
    let (sender, requests) = std::sync::mpsc::channel();
    let url = proxy::serve(move |request| {
        sender.send(request.path.clone()).ok();
        std::thread::sleep(Duration::from_secs(600));
        None
    });
    let config = format!("jobs = 1\nforges = [{{ kind = 'gitea', url = '{url}', token_env = 'TOKEN' }}]");
    let machine = || Greenkeep::new().config(&config).env("TOKEN", "made-up-token");
    let [first, second] = ["a", "b"].map(|name| format!("{url}/you/{name}.git"));

    std::thread::scope(|scope| {
        scope.spawn(|| machine().run(&["findings", &first]).exits(75).says("is unavailable: git"));
        machine().run(&["--push", &first, &second]).exits(75).says("did not answer within 60 s");
    });
    assert_eq!(requests.try_iter().filter(|path| path.starts_with("/api/")).count(), 1);
}

#[test]
#[ignore = "needs Node"]
fn slow_a_registry_that_never_answers_is_an_outage() {
    let url = proxy::serve(|_| {
        std::thread::sleep(Duration::from_secs(600));
        None
    });
    let repo = npm_project(json!({"dependencies": {"alpha": "1.0.0"}}));
    // An install that ran into this limit would be the project's problem, with exit code 1.
    let config = format!("repos = [{{ path = '{}', timeout_minutes = 4 }}]", repo.path());
    let greenkeep = with_node().config(&config).env("npm_config_registry", &url);
    greenkeep.run(&["--only=lint", repo.path()]).exits(75).says("the package index is unavailable");
}
