//! Attempts, parking and spending with a model, and what a machine with no state recovers of them.

use serde_json::{Value, json};

use crate::support::hosted::{World, status, text};
use crate::support::{MessagesApi, Repo, Say, proxy};

const FLAWED: &str = "def add_tag(tag, tags=[]):";
const FIXED: &str = "def add_tag(tag, tags=None):\n    if tags is None:\n        tags = []";
const BODY: &str = "\n    tags.append(tag)\n    return tags\n";
const STRONG: &str = "    assert add_tag('a') == ['a']\n    assert add_tag('b', ['a']) == ['a', 'b']\n";
const PUSH: [&str; 2] = ["--push", "--only=lint"];

fn tests_of(module: &str, body: &str) -> String {
    format!("from {module} import add_tag\n\n\ndef test_{module}():\n{body}")
}

/// One finding in each module, which only a model can fix.
fn repo(modules: &[&str], test: &str) -> Repo {
    modules.iter().fold(Repo::python(), |repo, module| {
        let repo = repo.file(&format!("{module}.py"), &format!("{FLAWED}{BODY}"));
        repo.file(&format!("test_{module}.py"), &tests_of(module, test))
    })
}

fn each(report: &Value, list: &str, field: &str) -> Vec<String> {
    report[list].as_array().unwrap().iter().map(|item| text(&item[field])).collect()
}

#[test]
#[ignore = "needs Gitea"]
fn slow_the_token_caps_end_a_task_and_then_the_day_across_runs() {
    let model = proxy::serve(|_| {
        let usage = json!({"prompt_tokens": 5000, "completion_tokens": 1000});
        proxy::reply(
            200,
            &json!({"choices": [{"message": {"content": "no edit"}}], "usage": usage}).to_string(),
        )
    });
    let world = World::new();
    let repo = world.host_repo("tokens", repo(&["a"], STRONG), 0);
    let settings = format!(
        "model = {{ backend = 'openai', base_url = '{model}', max_tokens_per_task = 6000, max_tokens_per_day = 12000 }}"
    );
    let greenkeep = world.greenkeep(&[&repo], &settings);
    let run = || greenkeep.report(&[PUSH[0], PUSH[1], &repo.url]);
    for attempts in [1, 2] {
        let outcome = run()["outcomes"][0].take();
        assert_eq!(outcome["attempts"], attempts);
        assert!(text(&outcome["reason"]).contains("max_tokens_per_task"), "{outcome:#}");
    }
    let reasons = each(&run(), "findings", "why_not");
    assert!(reasons[0].contains("today's 12000 tokens are spent (max_tokens_per_day)"), "{reasons:?}");
}

#[test]
#[ignore = "needs Gitea and the Claude Code CLI"]
fn three_attempts_park_two_parks_rest_and_a_machine_with_no_state_knows_it_all() {
    let world = World::new();
    let api = MessagesApi::start();
    api.role("patcher", [Say::patch("@keeper closes #1.py", FLAWED, FIXED).using(1000)]);
    let repo = world.host_repo("park", repo(&["a", "b", "c"], STRONG), 0);
    let first = world.greenkeep(&[&repo], "").claude(&api);

    assert_eq!(each(&first.report(&PUSH), "outcomes", "result"), ["parked", "parked"]);
    assert_eq!((api.seen_for("patcher").len(), repo.issue_states()), (6, vec!["open".to_owned(); 2]));
    let said = text(&repo.remote.get("/issues/2/comments")[0]["body"]);
    assert!(said.contains("\n3. ") && said.contains("keeper") && !said.contains("@keeper"), "{said}");
    let timeline = repo.remote.get("/issues/1/timeline");
    assert!(!timeline.as_array().unwrap().iter().any(|event| text(&event["type"]).ends_with("_ref")));
    assert!(world.take_messages()[0].contains("parked: "));
    let spent = status(&first)["spent_usd"].as_f64().unwrap();
    assert!(spent > 0.05, "{spent}");

    let second = world.greenkeep(&[&repo], "").claude(&api);
    let reasons = each(&second.report(&PUSH), "findings", "why_not");
    assert!(
        reasons[0].starts_with("parked")
            && reasons[1].starts_with("parked")
            && reasons[2].contains("starts no new work")
    );
    assert!((status(&second)["spent_usd"].as_f64().unwrap() - spent).abs() < 1e-9);

    let label = repo
        .remote
        .get("/issues/2/labels")
        .as_array()
        .unwrap()
        .iter()
        .find(|label| label["name"] == "needs-human")
        .cloned();
    repo.remote.api("DELETE", &format!("/issues/2/labels/{}", label.unwrap()["id"]), Value::Null);
    let capped = world.greenkeep(&[&repo], "model.max_usd_per_day = 0.05").claude(&api);
    let reasons = each(&capped.report(&PUSH), "findings", "why_not");
    assert!(reasons[0].starts_with("parked") && reasons[1].contains("max_usd_per_day"), "{reasons:?}");
    assert_eq!(api.seen_for("patcher").len(), 6);
}

#[test]
#[ignore = "needs Gitea and the Claude Code CLI"]
fn slow_a_failing_check_costs_an_attempt_and_a_models_fix_is_carried_to_a_new_base() {
    let world = World::new().with_ci("failure");
    let api = MessagesApi::start();
    api.role("patcher", [Say::patch("a.py", FLAWED, FIXED)]).role("reviewer", [Say::review(true, "fine")]);
    let repo = world.host_repo("red", repo(&["a"], STRONG), 0);
    let machine = |settings| world.greenkeep(&[&repo], settings).claude(&api);

    assert_eq!(each(&machine("").report(&PUSH), "outcomes", "reason"), ["CI failed: ci/test"]);
    assert_eq!([repo.pull_states(), repo.issue_states(), repo.branches()], [["closed"], ["open"], ["main"]]);

    *world.ci.lock().unwrap() = None;
    assert_eq!(machine("ci_wait_minutes = 0").report(&PUSH)["outcomes"][0]["attempts"], 2);
    assert!(api.seen_for("patcher")[1].text.contains("CI failed: ci/test"));

    repo.commit("main", "notes.txt", "moved");
    *world.ci.lock().unwrap() = Some("success");
    let outcome = &machine("").report(&PUSH)["outcomes"][0];
    assert_eq!((&outcome["result"], &outcome["attempts"]), (&json!("merged"), &json!(2)));
    assert_eq!((api.seen_for("patcher").len(), api.seen_for("reviewer").len()), (2, 3));
    assert_eq!((repo.pull_states(), repo.issue_states().len()), (vec!["closed".into(), "merged".into()], 1));
}

#[test]
#[ignore = "needs Gitea and the Claude Code CLI"]
fn slow_a_fix_that_the_tests_cannot_prove_opens_nothing_and_waits_until_they_change() {
    let world = World::new().with_ci("success");
    let api = MessagesApi::start();
    api.role("patcher", [Say::patch("a.py", FLAWED, FIXED)]).role("reviewer", [Say::review(true, "fine")]);
    api.role("test writer", [Say::text("I cannot.")]);
    let repo = world.host_repo("weak", repo(&["a"], "    assert add_tag('a')\n"), 0);
    let greenkeep = world.greenkeep(&[&repo], "").claude(&api);
    let push = || greenkeep.report(&[&PUSH[..], &[&repo.url]].concat());

    assert_eq!(each(&push(), "outcomes", "result"), ["waiting"]);
    repo.commit("main", "notes.txt", "no test changed");
    assert!(each(&push(), "findings", "why_not")[0].starts_with("waiting for better tests"));
    assert_eq!(
        (api.seen_for("patcher").len(), repo.issue_states().len(), repo.pull_states().len()),
        (1, 0, 0)
    );

    repo.commit("main", "test_a.py", &tests_of("a", STRONG));
    assert_eq!(each(&push(), "outcomes", "result"), ["merged"]);
}
