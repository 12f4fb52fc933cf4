//! `--push` against a real Gitea, with a protected branch and a required check.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::{Value, json};

use crate::support::hosted::{CHECK, GREETING, World, status, text};
use crate::support::{Greenkeep, proxy};

const PUSH: [&str; 2] = ["--push", "--only=lint"];
const NO_WAIT: &str = "ci_wait_minutes = 0\nbudget = 2\nweekend_budget = 2";

/// cron's PATH, with the tools only where an installer puts them.
fn under_cron(greenkeep: Greenkeep) -> Greenkeep {
    let bin = greenkeep.write(".local/bin/.keep", "").parent().unwrap().to_owned();
    let python = std::process::Command::new("python3")
        .args(["-c", "import sys; print(sys._base_executable)"])
        .output();
    let python = String::from_utf8(python.unwrap().stdout).unwrap();
    std::os::unix::fs::symlink(python.trim(), bin.join("python3")).unwrap();
    std::os::unix::fs::symlink(which::which("uv").unwrap(), bin.join("uv")).unwrap();
    greenkeep.env("PATH", "/usr/bin:/bin")
}

#[test]
#[ignore = "needs Gitea"]
fn from_cron_a_fix_is_merged_once_its_check_passes_and_a_revert_pauses_everything() {
    let world = World::new();
    let repo = world.host("flow", 0);
    let greenkeep = under_cron(world.greenkeep(&[&repo], NO_WAIT));

    let outcome = &greenkeep.report(&PUSH)["outcomes"][0];
    assert_eq!(
        (&outcome["result"], &outcome["reason"]),
        (&json!("waiting"), &json!("CI has not finished: ci/test"))
    );
    let issue = &repo.remote.issues()[0];
    let pull = &repo.remote.pulls()[0];
    assert_eq!(issue["labels"][0]["name"], "greenkeep:plan");
    for words in ["F541", "| Check | Allows | Evidence |", "**Patched by** ruff", "$0.00", "Closes #1"] {
        assert!(text(&pull["body"]).contains(words), "{words} is not in {}", pull["body"]);
    }
    assert_eq!(status(&greenkeep)["budget"], json!({"allowed": 2, "merged": 0, "in_flight": 1, "left": 1}));
    assert!(world.take_messages()[0].contains("Waiting for checks:\n- flow"));

    repo.remote.post_status(&text(&pull["head"]["sha"]), CHECK, "success");
    world.configure(&greenkeep, &[&repo], "budget = 2\nweekend_budget = 2");
    assert_eq!(greenkeep.report(&PUSH)["outcomes"][0]["result"], "merged");
    assert_eq!(
        [repo.pull_states(), repo.issue_states(), repo.branches()],
        [["merged"], ["closed"], ["main"]]
    );
    repo.pull("main");
    assert_eq!(repo.local.read("greeting.py"), GREETING.replace("f\"", "\""));
    assert!(repo.git(&["log", "-1"]).contains("Greenkeep-Kind: lint"));
    assert_eq!(status(&greenkeep)["budget"], json!({"allowed": 2, "merged": 1, "in_flight": 0, "left": 1}));

    let requests = Arc::new(AtomicU32::new(0));
    let counted = requests.clone();
    world.intercept(move |_, reply| (counted.fetch_add(1, Ordering::SeqCst), reply).1);
    greenkeep.run(&PUSH).exits(0);
    assert_eq!((requests.load(Ordering::SeqCst), world.take_messages().len()), (0, 0));

    repo.git(&["revert", "--no-edit", "HEAD"]);
    repo.push("main");
    greenkeep.run(&["--push", "--only=lint", &repo.url]).exits(0).says("paused");
    let why = std::fs::read_to_string(greenkeep.home().join(".config/greenkeep/PAUSE")).unwrap();
    assert!(why.contains("F541") && why.contains("/pulls/2"), "{why}");
    let message = world.take_messages().concat();
    assert!(message.contains("Paused:\n- ") && message.contains("Merged:\n- flow"), "{message}");
    world.greenkeep(&[&repo], NO_WAIT).run(&PUSH).exits(0).says("paused");

    greenkeep.run(&["resume"]).exits(0);
    for machine in [greenkeep, world.greenkeep(&[&repo], NO_WAIT)] {
        let finding = &machine.report(&["--push", "--only=lint", &repo.url])["findings"][0];
        assert!(text(&finding["why_not"]).contains("reverted"), "{finding}");
        machine.run(&["retry", &text(&finding["id"])]).exits(2).says("never makes it again");
        assert_eq!(status(&machine)["paused"], Value::Null);
    }
    assert_eq!((repo.pull_states().len(), repo.issue_states()), (1, vec!["closed".to_owned(); 2]));
}

#[test]
#[ignore = "needs Gitea"]
fn a_moved_base_is_gated_again_and_what_a_person_does_is_respected() {
    let world = World::new();
    let repo = world.host("people", 0);
    let greenkeep = world.greenkeep(&[&repo], NO_WAIT);
    let push = || greenkeep.report(&["--push", "--only=lint", &repo.url]);
    let id = text(&push()["findings"][0]["id"]);
    let branch = format!("greenkeep/{id}");
    let head = || text(&repo.remote.pulls()[0]["head"]["sha"]);

    repo.remote.post_status(&head(), CHECK, "success");
    repo.commit("main", "notes.txt", "moved");
    assert_eq!(greenkeep.report(&PUSH)["outcomes"][0]["result"], "waiting");
    let base = repo.git(&["rev-parse", "HEAD"]);
    repo.pull(&branch);
    assert_eq!((repo.git(&["rev-parse", "HEAD^"]), repo.pull_states()), (base, vec!["open".to_owned()]));

    repo.remote.api("PATCH", "/pulls/2", json!({"state": "closed"}));
    assert!(text(&push()["findings"][0]["why_not"]).starts_with("a person closed"));
    assert_eq!([repo.pull_states(), repo.issue_states()], [["closed"], ["closed"]]);

    greenkeep.run(&["retry", &id[..6]]).exits(0);
    push();
    repo.commit(&branch, "mine.txt", "a person's");
    let theirs = head();
    repo.remote.post_status(&theirs, CHECK, "success");
    repo.commit("main", "notes.txt", "moved again");
    push();
    assert_eq!((head(), repo.pull_states()), (theirs, vec!["closed".to_owned(), "open".to_owned()]));
    assert!(text(&status(&greenkeep)["needs_you"][0]["reason"]).starts_with("a person pushed"));
    assert_eq!(status(&greenkeep)["budget"]["left"], 2);
}

#[test]
#[ignore = "needs Gitea"]
fn what_is_open_is_closed_when_its_finding_is_gone_but_not_when_nobody_could_look() {
    let world = World::new();
    let repo = world.host("gone", 0);
    let greenkeep = world.greenkeep(&[&repo], NO_WAIT);
    greenkeep.run(&PUSH).exits(0);

    repo.commit("main", "ruff.toml", "not toml");
    greenkeep.run(&["--push", "--only=lint", &repo.url]);
    greenkeep.run(&["--push", &repo.url, "--only", "outdated"]);
    assert_eq!([repo.pull_states(), repo.issue_states()], [["open"], ["open"]]);

    repo.commit("main", "ruff.toml", "");
    repo.commit("main", "greeting.py", &GREETING.replace("f\"", "\""));
    greenkeep.run(&["--push", "--only=lint", &repo.url]).exits(0);
    assert_eq!(
        [repo.pull_states(), repo.issue_states(), repo.branches()],
        [["closed"], ["closed"], ["main"]]
    );
}

#[test]
#[ignore = "needs Gitea"]
fn slow_a_required_approval_costs_no_attempt_and_the_merge_follows_it() {
    let world = World::new().with_ci("success");
    let repo = world.host("approval", 1);
    let greenkeep = world.greenkeep(&[&repo], "max_open_prs = 0");
    assert!(text(&greenkeep.report(&PUSH)["findings"][0]["why_not"]).contains("max_open_prs"));

    world.configure(&greenkeep, &[&repo], "");
    let outcome = &greenkeep.report(&["--push", "--only=lint", &repo.url])["outcomes"][0];
    assert_eq!((&outcome["result"], &outcome["attempts"]), (&json!("proposed"), &json!(1)));
    assert!(world.take_messages()[1].contains("it needs an approval"));

    repo.remote.api_as(
        &repo.remote.maintainer("reviewer"),
        "POST",
        "/pulls/2/reviews",
        json!({"event": "APPROVED"}),
    );
    assert_eq!(greenkeep.report(&PUSH)["outcomes"][0]["result"], "merged");
}

#[test]
#[ignore = "needs Gitea"]
fn a_pause_or_a_stop_file_in_the_middle_of_a_run_prevents_the_merge() {
    let world = World::new().with_ci("success");
    let repo = world.host("stop", 0);
    let greenkeep = world.greenkeep(&[&repo], "");
    let pause_file = greenkeep.home().join(".config/greenkeep/PAUSE");
    world.intercept(move |request, reply| {
        if request.is_write() && request.path.ends_with("/pulls") {
            std::fs::write(&pause_file, "holiday").unwrap();
        }
        reply
    });
    greenkeep.run(&PUSH).exits(0).says("holiday");
    assert_eq!(repo.pull_states(), ["open"]);

    greenkeep.run(&["resume"]).exits(0);
    repo.commit("main", ".greenkeep/STOP", "");
    greenkeep.run(&PUSH).exits(0).says(".greenkeep/STOP");
    assert_eq!(repo.pull_states(), ["open"]);
}

#[test]
#[ignore = "needs Gitea"]
fn slow_an_outage_is_told_once_and_made_up_for_by_a_later_firing() {
    let world = World::new().with_ci("success");
    let repo = world.host("outage", 0);
    let greenkeep = world.greenkeep(&[&repo], "");
    world.intercept(|_, _| proxy::reply(503, "{}"));
    for _ in 0..2 {
        greenkeep.run(&PUSH).exits(75);
    }
    let messages = world.take_messages();
    assert!(messages.len() == 1 && messages[0].contains("unavailable"), "{messages:?}");

    world.intercept(|_, reply| reply);
    let outcome = &greenkeep.report(&PUSH)["outcomes"][0];
    assert_eq!((&outcome["result"], &outcome["attempts"]), (&json!("merged"), &json!(1)));
    assert!(world.take_messages()[0].contains("Merged:"));
}

#[test]
#[ignore = "needs Gitea"]
fn slow_fixes_that_a_red_base_holds_up_stop_at_max_open_prs() {
    let world = World::new().with_ci("failure");
    let repo = world.host("pile", 0);
    // Of another rule, so that it gets a pull request of its own.
    repo.commit("main", "other.py", "import os\n\n\ndef greet():\n    return \"hello\"\n");
    repo.commit("main", "test_other.py", &repo.local.read("test_greeting.py").replace("greeting", "other"));
    repo.remote.post_status(&repo.git(&["rev-parse", "HEAD"]), CHECK, "failure");
    let greenkeep = world.greenkeep(&[&repo], "max_open_prs = 1");
    let push = || greenkeep.report(&["--push", "--only=lint", &repo.url]);

    assert!(text(&push()["outcomes"][0]["reason"]).contains("as it does without this change"));
    assert!(text(&push()["findings"][1]["why_not"]).contains("max_open_prs"));
    assert_eq!(repo.pull_states(), ["open"]);
}

#[test]
#[ignore = "needs Gitea"]
fn a_verdict_of_the_first_release_is_judged_again_before_the_merge() {
    let world = World::new();
    let repo = world.host("upgraded", 0);
    let greenkeep = world.greenkeep(&[&repo], NO_WAIT);
    let pass_ci = || repo.remote.post_status(&text(&repo.remote.pulls()[0]["head"]["sha"]), CHECK, "success");
    greenkeep.run(&PUSH).exits(0);
    pass_ci();
    repo.edit_marker(2, |marker| {
        marker["gated"].as_object_mut().unwrap().remove("gate_version");
    });

    let outcome = &greenkeep.report(&PUSH)["outcomes"][0];
    assert_eq!(outcome["attempts"], 1, "{outcome}");
    let body = text(&repo.remote.pulls()[0]["body"]);
    assert!(body.contains("gate_version"), "{body}");

    pass_ci();
    world.configure(&greenkeep, &[&repo], "budget = 2\nweekend_budget = 2");
    greenkeep.run(&PUSH).exits(0);
    assert_eq!(repo.pull_states(), ["merged"]);
}
